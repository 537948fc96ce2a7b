// Walking the merge path of two sorted ranges (see ragged/merge_path.cuh), for merge and for searches with sorted
// needles. The lanes of each warp take an equal interval of the path and cut it into tiles. They search for the end of
// each tile as they reach it.
#pragma once

#include <cohort/call/order.cuh>
#include <cohort/ragged/merge_path.cuh>

namespace cohort::detail {

#define COHORT_UNSORTED_RULE "a range is not sorted; sort it first, with the same options for its order"

// In checked builds, traps if `data` is not sorted by `less`.
template <class Team, class Iterator, class Less>
COHORT_DEVICE void check_sorted([[maybe_unused]] const Team& team, [[maybe_unused]] const range<Iterator>& data,
                                [[maybe_unused]] const Less& less) {
  if constexpr (checked) {
    for (uint64_t at = team.thread_rank() + 1; at < data.count; at += team.size())
      COHORT_CHECK(!less(detail::read_element(data.first, at), detail::read_element(data.first, at - 1)),
                   COHORT_UNSORTED_RULE);
  }
}

// A tile of the merge path: an interval of each range, whose elements together are consecutive in the merged order.
struct path_tile {
  interval a;
  interval b;
};

// The merge path search: how many of the first `steps` elements of the merged order come from `a`. The lanes first try
// the consecutive numbers around `guess`, one each, which ends the search if the guess is close.
template <class Index, class Lanes, class A, class B, class Before>
COHORT_DEVICE Index taken_from_first(const Lanes& lanes, const range<A>& a, const range<B>& b, Index steps, Index guess,
                                     const Before& is_before) {
  const auto takes = [&](unsigned /*search*/, Index taken) {
    return is_before(detail::read_element(a.first, taken - 1), detail::read_element(b.first, steps - taken));
  };
  auto low = static_cast<Index>(steps - min_of<uint64_t>(steps, b.count));
  auto high = static_cast<Index>(min_of<uint64_t>(steps, a.count));
  const Index width = lanes.size();
  if (detail::lanes_agree(lanes, high - low > width)) {
    const Index start = min_of<Index>(max_of<Index>(guess, low + width / 2) - width / 2, high - width);
    const unsigned passed = detail::count_lanes(lanes, takes(0, start + 1 + lanes.thread_rank()));
    if (passed > 0) low = start + passed;
    if (passed < width) high = start + passed;
  }
  return detail::search_path(lanes, cuda::std::array<Index, 1>{low}, {high}, takes)[0];
}

// Calls `visit(tile)` for each tile in the interval that belongs to the caller's lanes. A tile has up to `Each`
// elements a lane. `is_before(x, y)` says whether x of `a` comes before y of `b`. The tiles lie within the ranges even
// if those are not sorted.
template <unsigned Each, class Team, class A, class B, class Before, class Visit>
COHORT_DEVICE void for_each_path_tile(const Team& team, const range<A>& a, const range<B>& b, const Before& is_before,
                                      Visit visit) {
  const auto lanes = detail::lanes_of(team);
  const unsigned width = lanes.size() * Each;
  const auto own_steps = detail::interval_of_path(team, a.count + b.count, Each);
  if (detail::lanes_agree(lanes, own_steps[0] == own_steps[1])) return;
  const double of_a = static_cast<double>(a.count) / static_cast<double>(a.count + b.count);
  uint64_t from_a = detail::taken_from_first(
      lanes, a, b, own_steps[0], static_cast<uint64_t>(of_a * static_cast<double>(own_steps[0])), is_before);
  auto guess = static_cast<unsigned>(of_a * width);
  COHORT_NO_UNROLL
  for (uint64_t done = own_steps[0]; detail::lanes_agree(lanes, done < own_steps[1]); done += width) {
    const range rest_of_a{detail::advanced(a.first, from_a), a.count - from_a};
    const range rest_of_b{detail::advanced(b.first, done - from_a), b.count - (done - from_a)};
    const auto steps = static_cast<unsigned>(min_of(own_steps[1] - done, width));
    // Prefetch the elements that the tile will probably have, so that they arrive during the search. Fetched any
    // earlier, they would be evicted before they are used.
    if (rest_of_a.count >= width) detail::prefetch_elements(lanes.thread_rank(), rest_of_a.first, 0, guess);
    if (rest_of_b.count >= width) detail::prefetch_elements(lanes.thread_rank(), rest_of_b.first, 0, width - guess);
    const unsigned taken = detail::taken_from_first(lanes, rest_of_a, rest_of_b, steps, guess, is_before);
    guess = (guess + taken) / 2;

    visit(path_tile{{from_a, taken}, {done - from_a, steps - taken}});
    from_a += taken;
  }
}

}  // namespace cohort::detail
