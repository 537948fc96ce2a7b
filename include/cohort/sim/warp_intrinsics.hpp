// Shuffles, votes, matches, reductions and __syncwarp. Only __syncwarp orders memory.
#pragma once

#include <cohort/sim/types.hpp>
#include <cohort/sim/warp.hpp>
#include <concepts>
#include <cstdint>

namespace cohort::sim::detail {

inline void complete_sync(thread_state* lanes, unsigned members) {
  race_clock clock;
  for (const unsigned lane : set_bits{members}) clock.release(lanes[lane].identity());
  for (const unsigned lane : set_bits{members}) clock.acquire(lanes[lane].identity());
}

inline void complete_shuffle(thread_state* lanes, unsigned members) {
  const std::uint64_t garbage = garbage_byte() * 0x0101010101010101u;
  for (const unsigned lane : set_bits{members}) {
    const unsigned source = lanes[lane].source_lane;
    lanes[lane].result = members >> source & 1 ? lanes[source].operand : garbage;
  }
}

inline unsigned lanes_holding(std::uint64_t value, const thread_state* lanes, unsigned members) {
  unsigned holders = 0;
  for (const unsigned lane : set_bits{members}) holders |= unsigned{lanes[lane].operand == value} << lane;
  return holders;
}

inline void tell_all(std::uint64_t result, thread_state* lanes, unsigned members) {
  for (const unsigned lane : set_bits{members}) lanes[lane].result = result;
}

inline void complete_ballot(thread_state* lanes, unsigned members) {
  tell_all(lanes_holding(1, lanes, members), lanes, members);
}

inline void complete_match_any(thread_state* lanes, unsigned members) {
  for (const unsigned lane : set_bits{members}) lanes[lane].result = lanes_holding(lanes[lane].operand, lanes, members);
}

inline void complete_match_all(thread_state* lanes, unsigned members) {
  const bool all_match = lanes_holding(lanes[lowest_bit(members)].operand, lanes, members) == members;
  tell_all(all_match ? members : 0, lanes, members);
}

// Operands are widened by their own signedness, so signed 64-bit arithmetic serves both int and unsigned.
using lane_fold = std::int64_t (*)(std::int64_t, std::int64_t);

inline std::int64_t fold_add(std::int64_t a, std::int64_t b) { return a + b; }
inline std::int64_t fold_min(std::int64_t a, std::int64_t b) { return b < a ? b : a; }
inline std::int64_t fold_max(std::int64_t a, std::int64_t b) { return a < b ? b : a; }
inline std::int64_t fold_and(std::int64_t a, std::int64_t b) { return a & b; }
inline std::int64_t fold_or(std::int64_t a, std::int64_t b) { return a | b; }
inline std::int64_t fold_xor(std::int64_t a, std::int64_t b) { return a ^ b; }

template <lane_fold Fold>
void complete_fold(thread_state* lanes, unsigned members) {
  auto total = static_cast<std::int64_t>(lanes[lowest_bit(members)].operand);
  for (const unsigned lane : set_bits{members & (members - 1)}) {
    total = Fold(total, static_cast<std::int64_t>(lanes[lane].operand));
  }
  tell_all(static_cast<std::uint64_t>(total), lanes, members);
}

namespace operations {
inline constexpr warp_operation sync{"__syncwarp", complete_sync};
inline constexpr warp_operation shuffle{"__shfl_sync", complete_shuffle};
inline constexpr warp_operation shuffle_up{"__shfl_up_sync", complete_shuffle};
inline constexpr warp_operation shuffle_down{"__shfl_down_sync", complete_shuffle};
inline constexpr warp_operation shuffle_xor{"__shfl_xor_sync", complete_shuffle};
inline constexpr warp_operation ballot{"__ballot_sync", complete_ballot};
inline constexpr warp_operation any{"__any_sync", complete_fold<fold_or>};
inline constexpr warp_operation all{"__all_sync", complete_fold<fold_and>};
inline constexpr warp_operation match_any{"__match_any_sync", complete_match_any};
inline constexpr warp_operation match_all{"__match_all_sync", complete_match_all};
inline constexpr warp_operation reduce_add{"__reduce_add_sync", complete_fold<fold_add>};
inline constexpr warp_operation reduce_min{"__reduce_min_sync", complete_fold<fold_min>};
inline constexpr warp_operation reduce_max{"__reduce_max_sync", complete_fold<fold_max>};
inline constexpr warp_operation reduce_and{"__reduce_and_sync", complete_fold<fold_and>};
inline constexpr warp_operation reduce_or{"__reduce_or_sync", complete_fold<fold_or>};
inline constexpr warp_operation reduce_xor{"__reduce_xor_sync", complete_fold<fold_xor>};
}  // namespace operations

// As PTX's shfl.sync: only five bits of the selector count, and a lane with no partner reads itself.
inline unsigned shuffle_source(const warp_operation& kind, unsigned lane, unsigned selector, unsigned width) {
  const unsigned first = lane & ~(width - 1);
  const unsigned last = first + width - 1;
  selector %= warp_lanes;
  if (&kind == &operations::shuffle_up) return lane >= first + selector ? lane - selector : lane;
  if (&kind == &operations::shuffle_down) return lane + selector <= last ? lane + selector : lane;
  if (&kind == &operations::shuffle_xor) return (lane ^ selector) <= last ? lane ^ selector : lane;
  return first + (selector & (width - 1));
}

inline std::uint64_t shuffle_bits(const warp_operation& kind, unsigned mask, std::uint64_t bits, unsigned selector,
                                  int width) {
  const unwatched scope;
  thread_state& self = calling_thread();
  if (width < 1 || width > warpSize || (width & (width - 1))) {
    misuse(self, "the width of %s must be a power of two up to 32, not %d", kind.name, width);
  }
  self.source_lane = shuffle_source(kind, self.lane, selector, static_cast<unsigned>(width));
  return meet(self, kind, mask, bits);
}

template <lane_value T>
auto shuffle_value(const warp_operation& kind, unsigned mask, T value, unsigned selector, int width) {
  return detail::from_bits<decltype(detail::promote(value))>(
      detail::shuffle_bits(kind, mask, detail::to_bits(detail::promote(value)), selector, width));
}

template <one_of<int, unsigned> T>
T reduce_lanes(const warp_operation& kind, unsigned mask, T value) {
  const unwatched scope;
  thread_state& self = calling_thread();
  require_arch(self, kind.name, 800);
  return static_cast<T>(meet(self, kind, mask, static_cast<std::uint64_t>(std::int64_t{value})));
}

}  // namespace cohort::sim::detail

#define COHORT_SIM_SHUFFLE(name, operation, Selector)                                                                 \
  template <cohort::sim::detail::lane_value T>                                                                        \
  auto name(unsigned mask, T value, Selector selector, int width = warpSize) {                                        \
    namespace detail = cohort::sim::detail;                                                                           \
    return detail::shuffle_value(detail::operations::operation, mask, value, static_cast<unsigned>(selector), width); \
  }

COHORT_SIM_SHUFFLE(__shfl_sync, shuffle, int)
COHORT_SIM_SHUFFLE(__shfl_up_sync, shuffle_up, unsigned)
COHORT_SIM_SHUFFLE(__shfl_down_sync, shuffle_down, unsigned)
COHORT_SIM_SHUFFLE(__shfl_xor_sync, shuffle_xor, int)
#undef COHORT_SIM_SHUFFLE

#define COHORT_SIM_REDUCE(operation, Type)                                                             \
  inline Type __##operation##_sync(unsigned mask, Type value) {                                        \
    return cohort::sim::detail::reduce_lanes(cohort::sim::detail::operations::operation, mask, value); \
  }

COHORT_SIM_REDUCE(reduce_add, int)
COHORT_SIM_REDUCE(reduce_min, int)
COHORT_SIM_REDUCE(reduce_max, int)
COHORT_SIM_REDUCE(reduce_add, unsigned)
COHORT_SIM_REDUCE(reduce_min, unsigned)
COHORT_SIM_REDUCE(reduce_max, unsigned)
COHORT_SIM_REDUCE(reduce_and, unsigned)
COHORT_SIM_REDUCE(reduce_or, unsigned)
COHORT_SIM_REDUCE(reduce_xor, unsigned)
#undef COHORT_SIM_REDUCE

inline void __syncwarp(unsigned mask = 0xffffffff) {
  cohort::sim::detail::meet(cohort::sim::detail::operations::sync, mask, 0);
}

inline unsigned __activemask() { return cohort::sim::detail::active_mask(); }

inline unsigned __ballot_sync(unsigned mask, int predicate) {
  namespace detail = cohort::sim::detail;
  return static_cast<unsigned>(detail::meet(detail::operations::ballot, mask, predicate != 0));
}

inline int __any_sync(unsigned mask, int predicate) {
  namespace detail = cohort::sim::detail;
  return static_cast<int>(detail::meet(detail::operations::any, mask, predicate != 0));
}

inline int __all_sync(unsigned mask, int predicate) {
  namespace detail = cohort::sim::detail;
  return static_cast<int>(detail::meet(detail::operations::all, mask, predicate != 0));
}

template <cohort::sim::detail::number T>
unsigned __match_any_sync(unsigned mask, T value) {
  namespace detail = cohort::sim::detail;
  return static_cast<unsigned>(detail::meet(detail::operations::match_any, mask, detail::to_bits(+value)));
}

template <cohort::sim::detail::number T>
unsigned __match_all_sync(unsigned mask, T value, int* all_match) {
  namespace detail = cohort::sim::detail;
  const auto members =
      static_cast<unsigned>(detail::meet(detail::operations::match_all, mask, detail::to_bits(+value)));
  *all_match = members != 0;
  return members;
}
