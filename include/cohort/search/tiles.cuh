// Walking the merge path of two sorted ranges in tiles, which is what merge and the search for sorted needles share.
#pragma once

#include <cohort/call/order.cuh>
#include <cohort/ragged/merge_path.cuh>

namespace cohort::detail {

#define COHORT_UNSORTED_RULE "a range is not sorted; sort it first, with the same options for its order"

template <class Team, class Iterator, class Less>
COHORT_DEVICE void check_sorted([[maybe_unused]] const Team& team, [[maybe_unused]] const range<Iterator>& data,
                                [[maybe_unused]] const Less& less) {
  if constexpr (checked) {
    for (uint64_t at = team.thread_rank() + 1; at < data.count; at += team.size())
      COHORT_CHECK(!less(detail::read_element(data.first, at), detail::read_element(data.first, at - 1)),
                   COHORT_UNSORTED_RULE);
  }
}

// Consecutive elements of each range, which together are consecutive in the merged order.
struct path_tile {
  stretch a;
  stretch b;
};

// How many of the first `steps` of the merged order come from `a`.
template <class Index, class Lanes, class A, class B, class Before>
COHORT_DEVICE Index taken_from_first(const Lanes& lanes, const range<A>& a, const range<B>& b, Index steps,
                                     const Before& is_before) {
  const cuda::std::array<Index, 1> low{static_cast<Index>(steps - min_of<uint64_t>(steps, b.count))};
  const cuda::std::array<Index, 1> high{static_cast<Index>(min_of<uint64_t>(steps, a.count))};
  return detail::search_path(lanes, low, high, [&](unsigned /*search*/, Index taken) {
    return is_before(detail::read_element(a.first, taken - 1), detail::read_element(b.first, steps - taken));
  })[0];
}

// Calls `visit(tile)` for the share of this thread's lanes, with up to `Each` elements a lane. `is_before(x, y)` says
// whether x of `a` comes before y of `b`. Whatever it says, the tiles lie within the ranges.
template <unsigned Each, class Team, class A, class B, class Before, class Visit>
COHORT_DEVICE void for_each_path_tile(const Team& team, const range<A>& a, const range<B>& b, const Before& is_before,
                                      Visit visit) {
  const auto lanes = detail::lanes_of(team);
  const unsigned width = lanes.size() * Each;
  const auto share = detail::share_of_path(team, a.count + b.count, Each);
  if (detail::lanes_agree(lanes, share[0] == share[1])) return;
  uint64_t from_a = detail::taken_from_first(lanes, a, b, share[0], is_before);
  COHORT_NO_UNROLL
  for (uint64_t done = share[0]; detail::lanes_agree(lanes, done < share[1]); done += width) {
    const range rest_of_a{detail::advanced(a.first, from_a), a.count - from_a};
    const range rest_of_b{detail::advanced(b.first, done - from_a), b.count - (done - from_a)};
    const auto steps = static_cast<unsigned>(min_of(share[1] - done, width));
    const unsigned taken = detail::taken_from_first(lanes, rest_of_a, rest_of_b, steps, is_before);

    visit(path_tile{{from_a, taken}, {done - from_a, steps - taken}});
    from_a += taken;
  }
}

}  // namespace cohort::detail
