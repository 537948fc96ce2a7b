// The reduction of segments of a few elements, each of which one lane folds serially. That takes fewer instructions
// than a segmented scan of each warp tile.
#pragma once

#include <cohort/fold/fold.cuh>
#include <cohort/ragged/load_balance.cuh>

namespace cohort::detail {

// Folds the segments at the start of `interval` in batches of one segment a lane, until a batch is too long or too few
// segments remain. It moves the start of `interval` past them. The first segment may have begun in an earlier interval,
// so its fold is returned, in the first lane. The other folds go to `report`. A gap is skipped, however long it is.
template <class T, class Lanes, class Input, class Offsets, class Lift, class Op, class Report>
COHORT_DEVICE partial<T> reduce_short_segments(const Lanes& lanes, const Input& in, const Offsets& offsets,
                                               path_interval<typename Offsets::position>& interval, const Lift& lift,
                                               const Op& op, Report& report) {
  using position = typename Offsets::position;
  // The most elements in a segment and in a batch. Beyond these, as measured on an H200, the lanes' loads touch too
  // many cache lines.
  constexpr unsigned longest = 32;
  constexpr unsigned longest_batch = 18 * warp_size;
  constexpr unsigned in_flight = 4;
  constexpr unsigned segments_ahead = 8 * warp_size;  // offsets are prefetched this far ahead, and elements one batch
  const unsigned rank = lanes.thread_rank();
  const position limit = interval.end.position;
  const uint64_t first_segment = interval.begin.segment;
  const auto end_of = [&](uint64_t s) { return s < interval.end.segment ? offsets.unbounded(s + 1) : limit; };
  partial<T> first{detail::blank<T>(), false};
  position next_end = end_of(first_segment + rank);

  COHORT_NO_UNROLL
  while (detail::lanes_agree(lanes, interval.end.segment - interval.begin.segment >= lanes.size())) {
    const uint64_t s = interval.begin.segment + rank;
    const position done = interval.begin.position;
    if constexpr (checked) offsets.check(s);
    const position end = min_of(max_of(next_end, done), limit);
    const position earlier_end = detail::read_lane(lanes, end, max_of(rank, 1) - 1);
    const position begin = rank == 0 ? done : min_of(earlier_end, end);
    const position span = detail::is_gap(offsets, s) ? 0 : end - begin;
    if (detail::count_lanes(lanes, span > longest || (!has_gaps<Offsets> && end - done > longest_batch)) > 0) break;
    interval.begin = {interval.begin.segment + lanes.size(), detail::read_lane(lanes, end, lanes.size() - 1)};
    next_end = end_of(s + lanes.size());
    if (rank == 0 && s + segments_ahead < interval.end.segment) offsets.prefetch(s + segments_ahead);
    const bool is_dense = !has_gaps<Offsets> || interval.begin.position - done <= longest_batch;
    if (is_dense && limit - done > 2 * longest_batch)
      detail::prefetch_elements(rank, in, uint64_t{done} + longest_batch,
                                static_cast<unsigned>(interval.begin.position - done));

    const auto length = static_cast<unsigned>(span);
    const auto own = detail::advanced(detail::source_in(in), begin);
    partial<T> folded = detail::empty_fold<T>(op);
    COHORT_NO_UNROLL
    for (unsigned at = 0; detail::count_lanes(lanes, at < length) > 0; at += in_flight) {
      auto loaded = detail::blank<cuda::std::array<iterated_t<source_t<Input>>, in_flight>>();
      COHORT_UNROLL
      for (unsigned k = 0; k < in_flight; ++k) {
        if (at + k < length) detail::overwrite(loaded[k], detail::read_element(own, uint64_t{at} + k));
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < in_flight; ++k) {
        if (at + k >= length) continue;
        const uint64_t place = uint64_t{begin} + at + k;
        const T value = lift(detail::seen_through(in, detail::copy_items<1>(loaded, k), place)[0], place);
        detail::overwrite(folded, detail::join(folded, {value, true}, op));
      }
    }
    folded.any = length > 0;
    if (s == first_segment) {
      detail::overwrite(first, folded);
    } else {
      report(s, folded);
    }
  }
  return first;
}

}  // namespace cohort::detail
