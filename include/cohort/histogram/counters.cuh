// The counters that the caller passes as `counts`: the types that they may have, and how a team clears and adds to
// them.
#pragma once

#include <cohort/base/convert.cuh>
#include <cohort/call/rules.cuh>
#include <cohort/group/team.cuh>

namespace cohort::detail {

// Describes a counter or a weight as `count` scalars.
template <class T>
struct components {
  using scalar = native_t<cuda::std::remove_cv_t<T>>;
  static constexpr size_t count = 1;
};

template <class T, size_t N>
struct components<cuda::std::array<T, N>> {
  using scalar = native_t<cuda::std::remove_cv_t<T>>;
  static constexpr size_t count = N;
};

// An array or a span of fixed size keeps its size in its type. Any other memory of known length becomes a span.
template <class Counts>
COHORT_HOST_DEVICE decltype(auto) as_counts(Counts& counts) {
  if constexpr (!items<Counts> && memory_range<memory_t<Counts>> && cuda::std::is_pointer_v<start_t<Counts>>) {
    const auto memory = detail::as_memory(counts);
    return cuda::std::span{memory.first, memory.count};
  } else {
    return (counts);
  }
}

template <class Counts>
using counts_t = remove_cvref_t<decltype(detail::as_counts(cuda::std::declval<Counts&>()))>;

template <class Counts>
concept counter_array = items<Counts> || form_of<Counts> == form::dynamic_span;

#define COHORT_COUNTERS_RULE "a histogram has from 1 to 2^31 - 1 counters"

// Whether a call clears the counts first. If it does, they start at zero and no other group is adding to them.
enum class old_counts : unsigned char { cleared, kept };

// The weight of every sample in a call without weights.
struct one {};

template <class Counts>
struct counter_traits {
  static_assert(counter_array<Counts>,
                "cohort: counts are memory with a length; pass an array, a span or range{pointer, bins}");
  using scalar = typename components<element_t<Counts>>::scalar;
  static constexpr size_t width = components<element_t<Counts>>::count;
  static_assert(cuda::std::is_arithmetic_v<scalar> && (sizeof(scalar) == 4 || sizeof(scalar) == 8),
                "cohort: a counter is a 32- or 64-bit integer, a float or a double, or an array of them");
  using amount = cuda::std::array<scalar, width>;

  template <class Weight>
  COHORT_DEVICE static amount amount_of([[maybe_unused]] const Weight& weight) {
    amount result{};
    if constexpr (is_same_v<Weight, one>) {
      static_assert(integer<scalar> && width == 1, "cohort: floating-point and array counters are for weights; pass "
                                                   "weights{w}, or count in one flat array of integers");
      result[0] = 1;
    } else {
      using given_scalar = typename components<Weight>::scalar;
      static_assert(components<Weight>::count == width && number<given_scalar>,
                    "cohort: a weight has the shape of a counter; give numbers, or arrays of the counters' length");
      static_assert(floating<scalar> || !floating<given_scalar>,
                    "cohort: integer counters would truncate floating-point weights; use float or double counters");
      const auto scalars = detail::from_bytes<cuda::std::array<given_scalar, width>>(weight);
      COHORT_UNROLL
      for (size_t c = 0; c < width; ++c) result[c] = detail::convert<scalar>(scalars[c]);
    }
    return result;
  }
};

// An XOR swizzle against bank conflicts. Real data favours some values of a slot's low five bits, which choose its
// bank, so the next five bits are mixed in. A slot stays within its aligned 32, and a second swizzle undoes the first.
COHORT_DEVICE unsigned spread_over_banks(unsigned slot, unsigned mask = warp_size - 1) {
  return slot ^ (slot / warp_size & mask);
}

// A team's handle on the caller's counters. If a cluster's counters are in shared memory, each block has its own copy,
// and `add` goes to every copy.
template <class Team, class Counts>
class counters : public counter_traits<Counts> {
  using traits = counter_traits<Counts>;

 public:
  using traits::width;
  using typename traits::amount;
  using typename traits::scalar;

  template <class Given>
  COHORT_DEVICE counters([[maybe_unused]] const Team& team, Given&& counts) {
    if constexpr (Team::cluster_blocks) blocks_ = team.blocks();
    static_assert(!cuda::std::is_const_v<cuda::std::remove_reference_t<decltype(counts[0])>>,
                  "cohort: the counts are const; pass counters that can be written");
    size_t length = item_count<Counts>;
    if constexpr (cuda::std::is_array_v<remove_cvref_t<Given>>) {
      data_ = as_scalars(counts);
    } else {
      data_ = as_scalars(counts.data());
      length = counts.size();
    }
    COHORT_CHECK(length > 0 && length * width < 1U << 31, COHORT_COUNTERS_RULE);
    COHORT_CHECK(Team::kind != reach::grid || !(arch::is_shared(data_) || arch::is_remote_shared(data_)),
                 "a grid's counts must be in global memory, where every block can reach them");
    COHORT_REQUIRE(Team::kind != reach::cluster || !arch::is_remote_shared(data_),
                   "a cluster's counts cannot be mapped from one block; pass each block's own shared array, which gets "
                   "all the counts, or global memory");
    COHORT_CHECK(
        !arch::is_local(data_),
        "counts are added to atomically, so they cannot be a thread's own variable; pass shared or global memory");
    bins_ = static_cast<unsigned>(length);
  }

  COHORT_DEVICE unsigned bins() const { return bins_; }
  COHORT_DEVICE scalar* data() const { return data_; }
  COHORT_DEVICE bool in_every_block() const { return Team::kind == reach::cluster && arch::is_shared(data_); }

  // Returns the old value.
  COHORT_DEVICE scalar add(unsigned bin, unsigned component, scalar value) const {
    scalar* counter = data_ + (bin * static_cast<unsigned>(width) + component);
    if (!in_every_block()) return arch::atomic_add(counter, value);
    for (unsigned block = 1; block < blocks_.count; ++block) {
      arch::atomic_add(arch::in_block(counter, blocks_.first + block), value);
    }
    return arch::atomic_add(arch::in_block(counter, blocks_.first), value);
  }

  COHORT_DEVICE void add(unsigned bin, const amount& value) const {
    COHORT_UNROLL
    for (unsigned c = 0; c < width; ++c) add(bin, c, value[c]);
  }

  // Adds to this block's copy only. The bins are stored swizzled, until `total_blocks` puts them back in order.
  COHORT_DEVICE void add_in_own_block(unsigned bin, const amount& value) const {
    arch::assume(arch::is_shared(data_));
    bin = partner_of(bin);
    COHORT_UNROLL
    for (unsigned c = 0; c < width; ++c) arch::atomic_add(data_ + (bin * static_cast<unsigned>(width) + c), value[c]);
  }

  // Replaces each block's counters with the sum over all the blocks. They are complete after the next sync.
  COHORT_DEVICE void total_blocks(const Team& team) const {
    const unsigned blocks = blocks_.count;
    team.sync_aligned();
    const auto total_at = [&](unsigned at) {
      conditional_t<floating<scalar>, scalar, unsigned_of<sizeof(scalar)>> total = 0;
      for (unsigned block = 0; block < blocks; ++block) total += *detail::in_block_of(team, data_ + at, block);
      return static_cast<scalar>(total);
    };
    for (unsigned at = team.thread_rank(); at < bins_ * width; at += team.size()) {
      const auto other = static_cast<unsigned>(partner_of(at / width) * width + at % width);
      if (other < at) continue;
      const scalar own = total_at(other);
      const scalar others = total_at(at);
      for (unsigned block = 0; block < blocks; ++block) {
        *detail::in_block_of(team, data_ + at, block) = own;
        *detail::in_block_of(team, data_ + other, block) = others;
      }
    }
  }

  // Syncs a cluster whose counters are in shared memory. Call it before the first addition and after the last, since a
  // block must be running while others add to it.
  COHORT_DEVICE void meet_blocks([[maybe_unused]] const Team& team) const {
    if constexpr (Team::kind == reach::cluster) {
      if (in_every_block()) team.sync();
    }
  }

  COHORT_DEVICE void clear(const Team& team) const {
    using index = typename Team::index_type;
    const index first = in_every_block() ? Team::shape::thread_rank() : team.thread_rank();
    const index stride = in_every_block() ? Team::shape::block_size() : team.size();
    team.sync_aligned();
    // The loop's bounds are the same in all threads, so with static sizes the compiler removes the loop.
    const unsigned scalars = bins_ * static_cast<unsigned>(width);
    for (index done = 0; done < scalars; done += stride) {
      if (done + first < scalars) data_[done + first] = 0;
    }
    team.sync_aligned();
  }

 private:
  // The bin with which `bin` swaps places under the swizzle. Bins after the last whole 32 stay in place.
  COHORT_DEVICE unsigned partner_of(unsigned bin) const {
    return bin < bins_ / warp_size * warp_size ? spread_over_banks(bin) : bin;
  }

  // Atomics and syncs order every access, so volatile adds nothing.
  COHORT_DEVICE static scalar* as_scalars(const volatile void* counts) {
    return static_cast<scalar*>(const_cast<void*>(counts));
  }

  scalar* data_;
  unsigned bins_;
  block_span blocks_{0, 1};  // in a cluster
};

// Converts a counter's value to the type of the caller's ranks, and traps if it does not fit.
template <class Rank, class Scalar>
COHORT_DEVICE Rank as_rank(Scalar counter) {
  COHORT_REQUIRE(static_cast<Scalar>(static_cast<Rank>(counter)) == counter,
                 "a counter has outgrown the type of ranks; use a wider integer");
  return static_cast<Rank>(counter);
}

}  // namespace cohort::detail
