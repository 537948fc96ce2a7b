// The sums that the threads of a selection add up after each pass over the data.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/select/masses.cuh>

namespace cohort::detail {

// A saturating 64-bit sum that many threads add to. It is kept as two words, because atomics on shared memory are quick
// only for 32 bits.
struct alignas(8) wide_counter {
  unsigned low;
  unsigned high;

  COHORT_DEVICE static wide_counter of(uint64_t amount) {
    return {static_cast<unsigned>(amount), static_cast<unsigned>(amount >> 32)};
  }

  COHORT_DEVICE uint64_t value() const { return uint64_t{high} << 32 | low; }

  COHORT_DEVICE void add(uint64_t amount) {
    const auto lower = static_cast<unsigned>(amount);
    const unsigned carry = arch::atomic_add(&low, lower) > ~lower ? 1 : 0;
    const uint64_t upper = (amount >> 32) + carry;
    if (upper != 0 && (arch::atomic_add(&high, static_cast<unsigned>(upper)) + upper) >> 32 != 0)
      arch::atomic_exchange(&high, ~0U);
  }

  // Adds the values of a warp, all of whose lanes call. If they have 32 bits, their sum must not wrap.
  template <class Block, class Value>
  COHORT_DEVICE void add_from_warp(const Block& block, Value value) {
    using op = conditional_t<sizeof(Value) == sizeof(unsigned), plus_op, saturating_plus>;
    const Value sum = detail::reduce_lanes<result_in::root>(warp_team<Block>{}, value, op{}, everyone{});
    if (block.lane() == 0 && sum != 0) add(sum);
  }
};

// What a pass found, relative to its bracket (see bracket.cuh). The mass of an element is its weight as an integer (see
// masses.cuh), or 1 if there are no weights.
struct pass_tally {
  wide_counter ahead;       // elements before the bracket
  wide_counter inside;      // elements inside the bracket
  wide_counter ahead_mass;  // this and the next two are used only with weights
  wide_counter inside_mass;
  wide_counter expected;  // the expected mass of the sample that a thinned pass holds
  wide_counter prints;    // a checksum, whose low word is 0 if the elements ahead are the results delivered so far
  unsigned held;          // entries in the candidate lists
  unsigned lost;          // how many candidate lists overflowed
};

// The least mass of an entry in a weighted sample. An element that is so heavy that it is sure to be sampled has more.
inline constexpr unsigned sample_mass = 256;

}  // namespace cohort::detail
