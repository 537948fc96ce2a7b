// Reducing segments of a few elements, one to a lane. That takes fewer instructions than a scan of each row.
#pragma once

#include <cohort/fold/fold.cuh>
#include <cohort/ragged/load_balance.cuh>

namespace cohort::detail {

// Folds the segments at the start of a share, a batch of one for each lane at a time, for as long as they are short. It
// moves the share's start past them. The first lane gets the fold of the first, and the others are reported.
template <class T, class Lanes, class Input, class Offsets, class Lift, class Op, class Report>
COHORT_DEVICE partial<T> reduce_short_segments(const Lanes& lanes, const Input& in, const Offsets& offsets,
                                               path_interval<typename Offsets::position>& share, const Lift& lift,
                                               const Op& op, Report& report) {
  using position = typename Offsets::position;
  // Beyond these, as measured on an H200, the lanes' loads touch too many cache lines.
  constexpr unsigned longest = 32;
  constexpr unsigned longest_batch = 18 * warp_size;
  constexpr unsigned in_flight = 4;
  constexpr unsigned segments_ahead = 8 * warp_size;
  const unsigned rank = lanes.thread_rank();
  const position limit = share.end.position;
  const uint64_t first_segment = share.begin.segment;
  const auto end_of = [&](uint64_t s) { return s < share.end.segment ? offsets.unbounded(s + 1) : limit; };
  partial<T> first{detail::blank<T>(), false};
  position next_end = end_of(first_segment + rank);

  COHORT_NO_UNROLL
  while (detail::lanes_agree(lanes, share.end.segment - share.begin.segment >= lanes.size())) {
    const uint64_t s = share.begin.segment + rank;
    const position done = share.begin.position;
    if constexpr (checked) offsets.check(s);
    const position end = min_of(max_of(next_end, done), limit);
    const position earlier_end = detail::read_lane(lanes, end, max_of(rank, 1) - 1);
    const position begin = rank == 0 ? done : min_of(earlier_end, end);
    if (detail::count_lanes(lanes, end - begin > longest || end - done > longest_batch) > 0) break;
    share.begin = {share.begin.segment + lanes.size(), detail::read_lane(lanes, end, lanes.size() - 1)};
    next_end = end_of(s + lanes.size());
    if (rank == 0 && s + segments_ahead < share.end.segment) offsets.prefetch(s + segments_ahead);
    if (limit - done > 3 * longest_batch)
      detail::prefetch_elements(rank, in, uint64_t{done} + 2 * longest_batch,
                                static_cast<unsigned>(share.begin.position - done));

    const auto length = static_cast<unsigned>(end - begin);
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
