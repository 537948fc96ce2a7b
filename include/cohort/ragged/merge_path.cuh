// The merge path (Green, McColl and Bader), which divides the merging of two sorted sequences evenly among warps. Of
// the first d results, some number come from the first sequence and the rest from the second. A search finds that
// number for any d, so each warp can start on its own interval of the results.
#pragma once

#include <cohort/transport/warp_tiles.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// How many of the lanes pass a true `flag`.
template <class Lanes>
COHORT_DEVICE unsigned count_lanes([[maybe_unused]] const Lanes& lanes, bool flag) {
  if constexpr (Lanes::kind == reach::self) {
    return flag ? 1 : 0;
  } else {
    return arch::popcount(detail::flagged_lanes(lanes, flag));
  }
}

// Runs one or two searches, in which all the lanes take part. Search i returns the greatest n from `low[i]` to
// `high[i]` for which `takes(i, n)` holds, or `low[i]` if there is none. In each step every lane probes one n, so a
// whole warp narrows a search by a factor of 33.
template <class Lanes, class Index, size_t N, class Takes>
COHORT_DEVICE cuda::std::array<Index, N> search_path(const Lanes& lanes, cuda::std::array<Index, N> low,
                                                     cuda::std::array<Index, N> high, Takes takes) {
  COHORT_NO_UNROLL
  while (detail::lanes_agree(lanes, low[0] < high[0] || low[N - 1] < high[N - 1])) {
    const auto steps =
        detail::generate<N>([&](unsigned i) -> Index { return (high[i] - low[i]) / (lanes.size() + 1) + 1; });
    const auto passed = detail::generate<N>([&](unsigned i) {
      const Index probe = low[i] + (lanes.thread_rank() + 1) * steps[i];
      const bool is_taken = takes(i, min_of(probe, high[i]));
      return (probe <= high[i]) & is_taken;
    });
    COHORT_UNROLL
    for (unsigned i = 0; i < N; ++i) {
      low[i] += detail::count_lanes(lanes, passed[i]) * steps[i];
      high[i] = min_of(high[i], low[i] + steps[i] - 1);
    }
  }
  return low;
}

// The start and the end of the interval that belongs to the caller's lanes, on a path of `length` steps. Every thread
// of the team brings an equal quota of steps, which is a multiple of `step`.
template <class Team>
COHORT_DEVICE cuda::std::array<uint64_t, 2> interval_of_path(const Team& team, uint64_t length, unsigned step = 1) {
  const auto lanes = detail::lanes_of(team);
  const uint64_t each = round_up(ceil_div(length, team.size()), step);
  const uint64_t first_rank = team.thread_rank() - lanes.thread_rank();
  return detail::generate<2>([&](unsigned i) { return min_of((first_rank + i * lanes.size()) * each, length); });
}

}  // namespace cohort::detail
