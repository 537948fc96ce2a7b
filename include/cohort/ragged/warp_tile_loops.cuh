// The loops that read a warp's interval of ragged data, one warp tile at a time. Each lane holds N consecutive elements
// of a warp tile.
#pragma once

#include <cohort/ragged/load_balance.cuh>
#include <cohort/ragged/segmented_scan.cuh>

namespace cohort::detail {

// How many values of `bytes` each a lane holds of a warp tile: 4, 2 or 1.
COHORT_CONSTEXPR unsigned warp_tile_items(size_t bytes) {
  constexpr size_t bytes_a_lane = 32;
  return bytes <= bytes_a_lane / 4 ? 4 : bytes <= bytes_a_lane / 2 ? 2 : 1;
}

// Reads N consecutive elements. If the iterator allows vector loads, `first` must be aligned for them, as
// `elements_before_run` arranges.
template <unsigned N, class Iterator>
COHORT_DEVICE cuda::std::array<iterated_t<Iterator>, N> read_aligned(const Iterator& first) {
  if constexpr (is_zip<Iterator>) {
    return detail::read_elements<N>(first, 0);
  } else if constexpr (detail::elements_per_vector<Iterator>() > 1) {
    return detail::read_cell<cuda::std::array<iterated_t<Iterator>, N>>(first);
  } else {
    return detail::generate<N>([&](unsigned k) { return detail::read_element(first, k); });
  }
}

// Calls `visit(warp_tile, where, elements)` for each warp tile of the positions from `begin` up to `end`, and at least
// once. The first warp tile ends early, so that the others are aligned. Those between the first and the last are whole,
// and need no bounds tests. While one of them is visited, the next is being loaded.
template <unsigned N, class Lanes, class Input, class Position, class Visit>
COHORT_DEVICE void for_each_warp_tile(const Lanes& lanes, const Input& in, Position begin, Position end, Visit& visit) {
  // With one vector a lane, too few bytes are in flight, so a later warp tile is prefetched. With more that is slower.
  constexpr bool prefetches = N * sizeof(iterated_t<source_t<Input>>) <= arch::vector_bytes;
  constexpr unsigned ahead = 2;  // warp tiles
  constexpr bool full = true;
  const auto source = detail::source_in(in);
  const unsigned rank = lanes.thread_rank();
  const unsigned width = lanes.size() * N;
  const unsigned skew = detail::elements_before_run<min_of<size_t>(N, detail::elements_per_vector<Input>())>(source);
  unsigned most = width - static_cast<unsigned>((begin % width + width - skew) % width);
  COHORT_NO_UNROLL
  while (true) {
    const ragged_warp_tile<Position> warp_tile{begin, static_cast<unsigned>(min_of<Position>(end - begin, most)),
                                               end - begin <= most};
    const arrangement<unsigned, N, N, !full> some{rank, lanes.size(), warp_tile.count};
    visit(warp_tile, some, detail::read_items<N>(detail::advanced(in, begin), some));
    if (detail::lanes_agree(lanes, warp_tile.is_last)) return;
    begin += most;
    most = width;
    if (detail::lanes_agree(lanes, end - begin <= width)) continue;

    auto own = detail::advanced(source, uint64_t{begin} + rank * N);
    auto loaded = detail::read_aligned<N>(own);
    COHORT_NO_UNROLL
    for (bool more = true; more; begin += width) {
      const auto elements = loaded;
      more = detail::lanes_agree(lanes, end - begin > 2 * width);
      if (prefetches) detail::prefetch_elements(0, own, ahead * width, end - begin > (ahead + 1) * width ? 1 : 0);
      detail::overwrite(own, detail::advanced(own, width));
      if (more) detail::overwrite(loaded, detail::read_aligned<N>(own));
      visit(ragged_warp_tile<Position>{begin, width, false},
            arrangement<unsigned, N, N, full>{rank, lanes.size(), width},
            detail::seen_through(in, elements, uint64_t{begin} + rank * N));
    }
  }
}

// The same for the whole of an interval of the merge path. Gaps are never read, and a warp tile that would start in a
// gap starts at its end instead.
template <unsigned N, class Lanes, class Input, class Offsets, class Visit>
COHORT_DEVICE void for_each_warp_tile(const Lanes& lanes, const Input& in, const Offsets& offsets,
                                      const path_interval<typename Offsets::position>& interval, Visit& visit) {
  using position = typename Offsets::position;
  position begin = interval.begin.position;
  const position end = interval.end.position;
  if constexpr (!has_gaps<Offsets>) {
    detail::for_each_warp_tile<N>(lanes, in, begin, end, visit);
  } else {
    const auto source = detail::source_in(in);
    const unsigned skew = detail::elements_before_run<min_of<size_t>(N, detail::elements_per_vector<Input>())>(source);
    end_cursor ahead(lanes, offsets, interval);
    COHORT_NO_UNROLL
    while (true) {
      const bool starts_in_gap = ahead.is_in_gap();
      if (starts_in_gap)
        begin = ahead.next() < interval.end.segment ? min_of(max_of(offsets[ahead.next() + 1], begin), end) : end;
      const unsigned most = lanes.size() * N - static_cast<unsigned>((begin % N + N - skew) % N);
      const ragged_warp_tile<position> warp_tile{begin, static_cast<unsigned>(min_of<position>(end - begin, most)),
                                                 end - begin <= most};

      // Each end switches between a segment and a gap. So the parity of the ends before an item, together with
      // `starts_in_gap`, says whether the item lies in a gap.
      unsigned odd = 0;
      COHORT_NO_UNROLL
      while (ahead.has_end_in(warp_tile))
        odd ^= ahead.template heads_after<N, operation::bit_xor>(ahead.take(warp_tile));
      const unsigned borders = odd;
      COHORT_UNROLL
      for (unsigned distance = 1; distance < N; distance *= 2) odd ^= odd << distance;
      unsigned flips = starts_in_gap ? 1 : 0;
      if constexpr (Lanes::kind != reach::self)
        flips += arch::popcount(detail::flagged_lanes(lanes, (odd >> (N - 1) & 1U) != 0) & low_bits(lanes.lane()));
      arrangement_with_gaps<N> where{{lanes.thread_rank(), lanes.size(), warp_tile.count}, 0, borders};
      where.present = (flips % 2 == 0 ? ~odd : odd) & low_bits(where.held_from(0));

      const uint64_t own = uint64_t{begin} + where.position(0);
      auto loaded = detail::blank<cuda::std::array<iterated_t<source_t<Input>>, N>>();
      if (where.present == low_bits(N)) {
        detail::overwrite(loaded, detail::read_elements<N>(source, own));
      } else {
        COHORT_UNROLL
        for (unsigned k = 0; k < N; ++k) {
          if (where.holds(k)) detail::overwrite(loaded[k], detail::read_element(source, own + k));
        }
      }
      visit(warp_tile, where, detail::seen_where(in, loaded, where, begin));
      if (detail::lanes_agree(lanes, warp_tile.is_last)) return;
      begin += most;
    }
  }
}

}  // namespace cohort::detail
