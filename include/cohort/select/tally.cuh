// What the threads of a selection add up after each pass.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/select/units.cuh>

namespace cohort::detail {

// A saturating sum that many threads add to. Shared atomics are quick only for 32 bits.
struct alignas(8) wide_counter {
  unsigned low;
  unsigned high;

  COHORT_DEVICE static wide_counter of(uint64_t units) {
    return {static_cast<unsigned>(units), static_cast<unsigned>(units >> 32)};
  }

  COHORT_DEVICE uint64_t value() const { return uint64_t{high} << 32 | low; }

  COHORT_DEVICE void add(uint64_t units) {
    const auto lower = static_cast<unsigned>(units);
    const unsigned carry = arch::atomic_add(&low, lower) > ~lower ? 1 : 0;
    const uint64_t upper = (units >> 32) + carry;
    if (upper != 0 && (arch::atomic_add(&high, static_cast<unsigned>(upper)) + upper) >> 32 != 0)
      arch::atomic_exchange(&high, ~0U);
  }

  // All the lanes of a warp call. The sum of a warp's 32-bit values must not wrap.
  template <class Block, class Value>
  COHORT_DEVICE void add_from_warp(const Block& block, Value value) {
    using op = conditional_t<sizeof(Value) == sizeof(unsigned), plus_op, saturating_plus>;
    const Value sum = detail::reduce_lanes<result_in::root>(warp_team<Block>{}, value, op{}, everyone{});
    if (block.lane() == 0 && sum != 0) add(sum);
  }
};

// A pass has a bracket of two cuts. The mass of an element is its weight in units, or else 1.
struct pass_tally {
  wide_counter ahead;  // elements before the bracket
  wide_counter inside;
  wide_counter ahead_mass;  // these three only with weights
  wide_counter inside_mass;
  wide_counter expected;  // the size of the sample, in `sample_unit`s, if chance had no part
  wide_counter prints;    // its low word is 0 if the elements ahead are those that have been delivered
  unsigned held;          // in the candidate lists
  unsigned lost;          // how many candidate lists were too short
};

// The mass that a sampled element stands for, at least.
inline constexpr unsigned sample_unit = 256;

}  // namespace cohort::detail
