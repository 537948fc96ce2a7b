// The segmented reduction and scan, balanced by the merge path (see ragged/load_balance.cuh). The lanes of each warp
// walk their interval a warp tile at a time, with a carry. One scan across the team joins the segments that cross from
// one interval into the next. The order of folding does not depend on timing, so floating-point results are
// reproducible.
#pragma once

#include <cohort/ragged/short_segments.cuh>
#include <cohort/ragged/warp_tile_loops.cuh>

namespace cohort::detail {

template <class Team, class T>
using segments_layout = fold_layout<Team, open_fold<T>>;

// How many elements a lane holds of a warp tile in a scan.
template <class Input, class T>
inline constexpr unsigned items_to_scan = warp_tile_items(max_of(sizeof(T), sizeof(iterated_t<source_t<Input>>)));

// Whether a team is made of the blocks of a grid.
template <class Team>
inline constexpr bool fills_gpu = Team::grid_blocks;

// A grid has the registers to reduce longer warp tiles of small values, which pays unless the segments are very short.
inline constexpr unsigned grid_items_factor = 2;

// How many elements a lane holds of a warp tile in a reduction.
template <class Team, class Input, class T>
inline constexpr unsigned items_to_reduce =
    items_to_scan<Input, T> *
    (fills_gpu<Team> && max_of(sizeof(T), sizeof(iterated_t<source_t<Input>>)) <= sizeof(unsigned) ? grid_items_factor
                                                                                                   : 1);

// Converts a lane's elements to the values that are folded, by `lift(element, position)`. The value of an item that
// holds no data is meaningless.
template <class T, class Elements, class Arrangement, class Lift>
COHORT_DEVICE auto lift_items(const Elements& elements, const Arrangement& where, uint64_t begin, const Lift& lift) {
  return detail::generate<item_count<Elements>>([&](unsigned k) -> T {
    return (cuda::std::is_arithmetic_v<element_t<Elements>> && cuda::std::is_arithmetic_v<T>) || where.holds(k)
               ? lift(elements[k], begin + where.position(k))
               : detail::blank<T>();
  });
}

template <class Traits>
struct lift_element {
  template <class Element>
  COHORT_DEVICE typename Traits::value operator()(const Element& element, uint64_t /*position*/) const {
    return Traits::lift(detail::convert<typename Traits::element>(element));
  }
};

// A visitor that folds warp tiles in which no segment ends into `carry`.
template <class T, class Lanes, class Lift, class Op>
struct warp_tile_folder {
  Lanes lanes;
  Lift lift;
  Op op;
  partial<T> carry{detail::blank<T>(), false};  // the fold since the last end

  template <class WarpTile, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const WarpTile& warp_tile, const Arrangement& where, const Elements& elements) {
    const T own = detail::fold_own<lifted_traits<T, Op>>(detail::lift_items<T>(elements, where, warp_tile.begin, lift),
                                                         where, 0, Arrangement::run, op);
    detail::overwrite(carry,
                      detail::join(carry, {detail::reduce_lanes(lanes, own, op, where.active()), where.count > 0}, op));
  }
};

// The visitor of a segmented reduction. It reports the fold of each segment that ends in a warp tile, except for the
// interval's first segment.
template <class T, class Lanes, class Lift, class Op, class Offsets, class Report>
struct segment_reducer : warp_tile_folder<T, Lanes, Lift, Op> {
  end_cursor<Lanes, Offsets> cursor;
  Report report;
  partial<T> held_back;     // the fold of the interval's first segment, which may have begun in an earlier interval
  unsigned first_reported;  // the first lane of a batch that reports: 1 until `held_back` is set, and then 0

  // After a segmented scan, each lane that holds an end reads its segment's fold from that segment's last element. The
  // first lane with no end reads the warp tile's last element, and so gets the fold of the segment left open.
  template <class WarpTile, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const WarpTile& warp_tile, const Arrangement& where, const Elements& elements) {
    if (!cursor.has_end_in(warp_tile))
      return warp_tile_folder<T, Lanes, Lift, Op>::operator()(warp_tile, where, elements);
    const Lanes& team = this->lanes;
    const unsigned rank = team.thread_rank();
    const auto values = detail::lift_items<T>(elements, where, warp_tile.begin, this->lift);
    unsigned heads = detail::empty_items<Arrangement::run>(where);
    unsigned done = 0;
    COHORT_NO_UNROLL
    while (true) {
      const auto ends = cursor.take(warp_tile);
      heads |= cursor.template heads_after<Arrangement::run>(ends);
      const T last = detail::value_at(team, detail::scan_with_heads(team, values, heads, this->carry, this->op),
                                      max_of(ends.end, 1) - 1);
      const unsigned earlier_end = detail::read_lane(team, ends.end, max_of(rank, 1) - 1);
      const unsigned begin = rank == 0 ? done : earlier_end;
      const partial<T> folded{last, ends.end > begin};
      detail::overwrite(held_back, detail::choose(first_reported == 1, folded, held_back));
      if (rank >= first_reported && rank < ends.ended) report(ends.first + rank, folded);
      first_reported = 0;
      done = detail::read_lane(team, ends.end, ends.ended - 1);
      const bool is_full = detail::lanes_agree(team, ends.ended == team.size());
      if (is_full && cursor.has_end_in(warp_tile)) continue;

      // Find the fold of the open segment. If every lane held an end, none has read it, so the scan is repeated.
      T rest = detail::read_lane(team, last, min_of(ends.ended, team.size() - 1));
      if (is_full && detail::lanes_agree(team, done < warp_tile.count))
        detail::overwrite(rest,
                          detail::value_at(team, detail::scan_with_heads(team, values, heads, this->carry, this->op),
                                           warp_tile.count - 1));
      return detail::overwrite(this->carry, {rest, done < warp_tile.count && !cursor.is_in_gap()});
    }
  }
};

// Calls `report(segment, fold)` once for each segment. Neighbouring segments are reported by neighbouring lanes.
template <class T, class Team, class Input, class Offsets, class Lift, class Op, class Report, class Memory>
COHORT_DEVICE void reduce_segments(const Team& team, const Input& in, const Offsets& offsets, const Lift& lift,
                                   const Op& op, Report report, const Memory& memory) {
  const auto lanes = detail::lanes_of(team);
  auto interval = detail::own_interval(team, offsets);
  const uint64_t first_segment = interval.begin.segment;
  partial<T> first{detail::blank<T>(), false};
  if constexpr (fills_gpu<Team>)
    detail::overwrite(first, detail::reduce_short_segments<T>(lanes, in, offsets, interval, lift, op, report));
  segment_reducer<T, lanes_t<Team>, Lift, Op, Offsets, Report> walker{
      {lanes, lift, op}, {lanes, offsets, interval}, report, first, interval.begin.segment == first_segment ? 1U : 0U};
  detail::for_each_warp_tile<items_to_reduce<Team, Input, T>>(lanes, in, offsets, interval, walker);
  const bool ends_some = first_segment < interval.end.segment;
  const partial<T> before =
      detail::fold_before(team, lanes, open_fold<T>{walker.carry.value, walker.carry.any, ends_some}, op, memory);
  if (ends_some && lanes.is_root()) report(first_segment, detail::join(before, walker.held_back, op));
}

// The visitor of a segmented scan. It turns the ends in each warp tile into head flags, scans it, and writes the
// results. `start` is the scan's `init`, and `carry` is the fold of the open segment so far.
template <class Traits, bool Inclusive, class Lanes, class Offsets, class Output>
struct segment_scanner {
  using T = typename Traits::value;

  Lanes lanes;
  end_cursor<Lanes, Offsets> cursor;
  Output out;
  partial<T> start;
  typename Traits::op op;
  partial<T> carry;

  template <class WarpTile, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const WarpTile& warp_tile, const Arrangement& where, const Elements& elements) {
    constexpr unsigned n = Arrangement::run;
    unsigned heads = detail::empty_items<n>(where) | (lanes.is_root() && !carry.any ? 1U : 0U);
    unsigned done = 0;
    COHORT_NO_UNROLL
    while (cursor.has_end_in(warp_tile)) {
      const auto ends = cursor.take(warp_tile);
      heads |= cursor.template heads_after<n>(ends);
      done = detail::read_lane(lanes, ends.end, ends.ended - 1);
    }
    const auto scanned = detail::scan_with_heads(
        lanes, detail::lift_items<T>(elements, where, warp_tile.begin, lift_element<Traits>{}), heads, carry, op);
    const auto results = detail::scan_results<Traits, Inclusive>(lanes, scanned, where, heads, carry.value, start, op);
    if constexpr (has_gaps<Offsets>) {
      detail::write_items(detail::advanced(out, warp_tile.begin), results, where,
                          [&](unsigned k) { return where.holds(k); });
    } else {
      detail::write_held_items(detail::advanced(out, warp_tile.begin), results, where);
    }
    const T last = Arrangement::full ? detail::read_lane(lanes, scanned[n - 1], lanes.size() - 1)
                                     : detail::value_at(lanes, scanned, max_of(warp_tile.count, 1) - 1);
    detail::overwrite(carry, {last, done < warp_tile.count && !cursor.is_in_gap()});
  }
};

// Scans each segment into `out`. The carries must be known before any result is written, so each warp first folds the
// elements after the last end in its interval, and the team scans those folds. These elements are thus read twice: once
// to fold them, and once to scan them.
template <class Traits, bool Inclusive, class Team, class Input, class Offsets, class Output, class Memory>
COHORT_DEVICE void scan_segments(const Team& team, const Input& in, const Offsets& offsets, const Output& out,
                                 const partial<typename Traits::value>& start, const typename Traits::op& op,
                                 const Memory& memory) {
  using T = typename Traits::value;
  constexpr unsigned n = items_to_scan<Input, T>;
  const auto lanes = detail::lanes_of(team);
  const auto interval = detail::own_interval(team, offsets);
  const bool ends_some = interval.begin.segment < interval.end.segment;
  warp_tile_folder<T, lanes_t<Team>, lift_element<Traits>, typename Traits::op> tail{lanes, {}, op};
  if constexpr (!Team::within_warp) {
    const auto first =
        ends_some ? min_of(max_of(offsets[interval.end.segment], interval.begin.position), interval.end.position)
                  : interval.begin.position;
    detail::for_each_warp_tile<n>(lanes, in,
                                  detail::is_gap(offsets, interval.end.segment) ? interval.end.position : first,
                                  interval.end.position, tail);
  }
  segment_scanner<Traits, Inclusive, lanes_t<Team>, Offsets, Output> walker{
      lanes, {lanes, offsets, interval},
      out,   start,
      op,    detail::fold_before(team, lanes, open_fold<T>{tail.carry.value, tail.carry.any, ends_some}, op, memory)};
  detail::for_each_warp_tile<n>(lanes, in, offsets, interval, walker);
}

}  // namespace cohort::detail
