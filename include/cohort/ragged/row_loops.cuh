// Reading a warp's share of ragged data, a row of N elements a lane at a time.
#pragma once

#include <cohort/ragged/load_balance.cuh>
#include <cohort/ragged/row_scan.cuh>

namespace cohort::detail {

// How many values of so many bytes a lane holds of a row.
COHORT_CONSTEXPR unsigned row_items(size_t bytes) { return bytes <= 8 ? 4 : bytes <= 16 ? 2 : 1; }

// N elements, from where `elements_before_run` has found the start of a vector if there are any.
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

// Calls `visit(row, where, elements)` for the rows from `begin` up to `end`, and at least once. The first is short, so
// that the others are aligned. Those between it and the last are whole, and need no test of any position; the next is
// always being loaded, and a later one brought into the cache.
template <unsigned N, class Lanes, class Input, class Position, class Visit>
COHORT_DEVICE void for_each_row(const Lanes& lanes, const Input& in, Position begin, Position end, Visit& visit) {
  constexpr unsigned prefetched = 2;
  constexpr bool full = true;
  const auto source = detail::source_in(in);
  const unsigned rank = lanes.thread_rank();
  const unsigned width = lanes.size() * N;
  const unsigned skew = detail::elements_before_run<min_of<size_t>(N, detail::elements_per_vector<Input>())>(source);
  unsigned most = width - static_cast<unsigned>((begin % width + width - skew) % width);
  COHORT_NO_UNROLL
  while (true) {
    const ragged_tile<Position> row{begin, static_cast<unsigned>(min_of<Position>(end - begin, most)),
                                    end - begin <= most};
    const arrangement<unsigned, N, N, !full> some{rank, lanes.size(), row.count};
    visit(row, some, detail::read_items<N>(detail::advanced(in, begin), some));
    if (detail::lanes_agree(lanes, row.is_last)) return;
    begin += most;
    most = width;
    if (detail::lanes_agree(lanes, end - begin <= width)) continue;

    auto own = detail::advanced(source, uint64_t{begin} + rank * N);
    auto loaded = detail::read_aligned<N>(own);
    COHORT_NO_UNROLL
    for (bool more = true; more; begin += width) {
      const auto elements = loaded;
      more = detail::lanes_agree(lanes, end - begin > 2 * width);
      detail::prefetch_elements(0, own, prefetched * width, end - begin > (prefetched + 1) * width ? 1 : 0);
      detail::overwrite(own, detail::advanced(own, width));
      if (more) detail::overwrite(loaded, detail::read_aligned<N>(own));
      visit(ragged_tile<Position>{begin, width, false}, arrangement<unsigned, N, N, full>{rank, lanes.size(), width},
            detail::seen_through(in, elements, uint64_t{begin} + rank * N));
    }
  }
}

// The same for all the rows of a share. Gaps are never read, and one that fills whole rows is skipped.
template <unsigned N, class Lanes, class Input, class Offsets, class Visit>
COHORT_DEVICE void for_each_row(const Lanes& lanes, const Input& in, const Offsets& offsets,
                                const path_interval<typename Offsets::position>& share, Visit& visit) {
  using position = typename Offsets::position;
  position begin = share.begin.position;
  const position end = share.end.position;
  if constexpr (!has_gaps<Offsets>) {
    detail::for_each_row<N>(lanes, in, begin, end, visit);
  } else {
    const auto source = detail::source_in(in);
    const unsigned skew = detail::elements_before_run<min_of<size_t>(N, detail::elements_per_vector<Input>())>(source);
    end_cursor ahead(lanes, offsets, share);
    COHORT_NO_UNROLL
    while (true) {
      const bool starts_in_gap = ahead.is_in_gap();
      if (starts_in_gap)
        begin = ahead.next() < share.end.segment ? min_of(max_of(offsets[ahead.next() + 1], begin), end) : end;
      const unsigned most = lanes.size() * N - static_cast<unsigned>((begin % N + N - skew) % N);
      const ragged_tile<position> row{begin, static_cast<unsigned>(min_of<position>(end - begin, most)),
                                      end - begin <= most};

      // An item lies in a gap if an odd number of ends come before it.
      unsigned odd = 0;
      COHORT_NO_UNROLL
      while (ahead.has_end_in(row)) odd ^= ahead.template heads_after<N, operation::bit_xor>(ahead.take(row));
      const unsigned borders = odd;
      COHORT_UNROLL
      for (unsigned distance = 1; distance < N; distance *= 2) odd ^= odd << distance;
      unsigned flips = starts_in_gap ? 1 : 0;
      if constexpr (Lanes::kind != reach::self)
        flips += arch::popcount(detail::flagged_lanes(lanes, (odd >> (N - 1) & 1U) != 0) & low_bits(lanes.lane()));
      row_with_gaps<N> where{{lanes.thread_rank(), lanes.size(), row.count}, 0, borders};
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
      visit(row, where, detail::seen_where(in, loaded, where, begin));
      if (detail::lanes_agree(lanes, row.is_last)) return;
      begin += most;
    }
  }
}

}  // namespace cohort::detail
