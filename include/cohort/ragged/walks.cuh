// Reducing and scanning segments. The lanes of each warp walk their share, and the team meets once, for the segments
// that cross from one share into the next. Nothing depends on timing, so floats repeat.
#pragma once

#include <cohort/ragged/row_loops.cuh>
#include <cohort/ragged/short_segments.cuh>

namespace cohort::detail {

template <class Team, class T>
using segments_layout = fold_layout<Team, open_fold<T>>;

template <class Input, class T>
inline constexpr unsigned items_in_rows = row_items(max_of(sizeof(T), sizeof(iterated_t<source_t<Input>>)));

template <class Team>
inline constexpr bool fills_gpu = Team::grid_blocks;

// A grid has the registers to reduce longer rows, which pays unless the segments are very short.
template <class Team, class Input, class T>
inline constexpr unsigned items_in_reduced_rows =
    items_in_rows<Input, T> *
    (fills_gpu<Team> && max_of(sizeof(T), sizeof(iterated_t<source_t<Input>>)) <= sizeof(unsigned) ? 2 : 1);

// `lift(element, position)` of the items that hold data.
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

// Folds rows that have no head.
template <class T, class Lanes, class Lift, class Op>
struct row_folder {
  Lanes lanes;
  Lift lift;
  Op op;
  partial<T> carry{detail::blank<T>(), false};  // the fold since the last end

  template <class Row, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const Row& row, const Arrangement& where, const Elements& elements) {
    const T own = detail::fold_own<lifted_traits<T, Op>>(detail::lift_items<T>(elements, where, row.begin, lift), where,
                                                         0, Arrangement::run, op);
    detail::overwrite(carry,
                      detail::join(carry, {detail::reduce_lanes(lanes, own, op, where.active()), where.count > 0}, op));
  }
};

template <class T, class Lanes, class Lift, class Op, class Offsets, class Report>
struct row_reducer : row_folder<T, Lanes, Lift, Op> {
  end_cursor<Lanes, Offsets> cursor;
  Report report;
  partial<T> held_back;     // of the share's first segment, which may have begun in another
  unsigned first_reported;  // of a batch

  // A lane finds its segment's fold at the last element. The lane after those has the fold of what is left.
  template <class Row, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const Row& row, const Arrangement& where, const Elements& elements) {
    if (!cursor.has_end_in(row)) return row_folder<T, Lanes, Lift, Op>::operator()(row, where, elements);
    const Lanes& team = this->lanes;
    const unsigned rank = team.thread_rank();
    const auto values = detail::lift_items<T>(elements, where, row.begin, this->lift);
    unsigned heads = detail::empty_items<Arrangement::run>(where);
    unsigned done = 0;
    COHORT_NO_UNROLL
    while (true) {
      const auto ends = cursor.take(row);
      heads |= cursor.template heads_after<Arrangement::run>(ends);
      const T last =
          detail::value_at(team, detail::scan_row(team, values, heads, this->carry, this->op), max_of(ends.end, 1) - 1);
      const unsigned earlier_end = detail::read_lane(team, ends.end, max_of(rank, 1) - 1);
      const unsigned begin = rank == 0 ? done : earlier_end;
      const partial<T> folded{last, ends.end > begin};
      detail::overwrite(held_back, detail::choose(first_reported == 1, folded, held_back));
      if (rank >= first_reported && rank < ends.ended) report(ends.first + rank, folded);
      first_reported = 0;
      done = detail::read_lane(team, ends.end, ends.ended - 1);
      const bool is_full = detail::lanes_agree(team, ends.ended == team.size());
      if (is_full && cursor.has_end_in(row)) continue;

      // With no lane to spare, one more scan finds it.
      T rest = detail::read_lane(team, last, min_of(ends.ended, team.size() - 1));
      if (is_full && detail::lanes_agree(team, done < row.count))
        detail::overwrite(
            rest, detail::value_at(team, detail::scan_row(team, values, heads, this->carry, this->op), row.count - 1));
      return detail::overwrite(this->carry, {rest, done < row.count && !cursor.is_in_gap()});
    }
  }
};

// Calls `report(segment, fold)` once for each segment, in neighbouring lanes for neighbours.
template <class T, class Team, class Input, class Offsets, class Lift, class Op, class Report, class Memory>
COHORT_DEVICE void reduce_segments(const Team& team, const Input& in, const Offsets& offsets, const Lift& lift,
                                   const Op& op, Report report, const Memory& memory) {
  const auto lanes = detail::lanes_of(team);
  auto share = detail::own_interval(team, offsets);
  const uint64_t first_segment = share.begin.segment;
  partial<T> first{detail::blank<T>(), false};
  if constexpr (fills_gpu<Team> && !has_gaps<Offsets>)
    detail::overwrite(first, detail::reduce_short_segments<T>(lanes, in, offsets, share, lift, op, report));
  row_reducer<T, lanes_t<Team>, Lift, Op, Offsets, Report> walker{
      {lanes, lift, op}, {lanes, offsets, share}, report, first, share.begin.segment == first_segment ? 1U : 0U};
  detail::for_each_row<items_in_reduced_rows<Team, Input, T>>(lanes, in, offsets, share, walker);
  const bool ends_some = first_segment < share.end.segment;
  const partial<T> before =
      detail::fold_before(team, lanes, open_fold<T>{walker.carry.value, walker.carry.any, ends_some}, op, memory);
  if (ends_some && lanes.is_root()) report(first_segment, detail::join(before, walker.held_back, op));
}

template <class Traits, bool Inclusive, class Lanes, class Offsets, class Output>
struct row_scanner {
  using T = typename Traits::value;

  Lanes lanes;
  end_cursor<Lanes, Offsets> cursor;
  Output out;
  partial<T> start;
  typename Traits::op op;
  partial<T> carry;

  template <class Row, class Arrangement, class Elements>
  COHORT_DEVICE void operator()(const Row& row, const Arrangement& where, const Elements& elements) {
    constexpr unsigned n = Arrangement::run;
    unsigned heads = detail::empty_items<n>(where) | (lanes.is_root() && !carry.any ? 1U : 0U);
    unsigned done = 0;
    COHORT_NO_UNROLL
    while (cursor.has_end_in(row)) {
      const auto ends = cursor.take(row);
      heads |= cursor.template heads_after<n>(ends);
      done = detail::read_lane(lanes, ends.end, ends.ended - 1);
    }
    const auto scanned = detail::scan_row(
        lanes, detail::lift_items<T>(elements, where, row.begin, lift_element<Traits>{}), heads, carry, op);
    const auto results = detail::scan_results<Traits, Inclusive>(lanes, scanned, where, heads, carry.value, start, op);
    if constexpr (has_gaps<Offsets>) {
      detail::write_items(detail::advanced(out, row.begin), results, where, [&](unsigned k) { return where.holds(k); });
    } else {
      detail::write_held_items(detail::advanced(out, row.begin), results, where);
    }
    const T last = Arrangement::full ? detail::read_lane(lanes, scanned[n - 1], lanes.size() - 1)
                                     : detail::value_at(lanes, scanned, max_of(row.count, 1) - 1);
    detail::overwrite(carry, {last, done < row.count && !cursor.is_in_gap()});
  }
};

// Each share first folds what follows its last end, and so reads that twice.
template <class Traits, bool Inclusive, class Team, class Input, class Offsets, class Output, class Memory>
COHORT_DEVICE void scan_segments(const Team& team, const Input& in, const Offsets& offsets, const Output& out,
                                 const partial<typename Traits::value>& start, const typename Traits::op& op,
                                 const Memory& memory) {
  using T = typename Traits::value;
  constexpr unsigned n = items_in_rows<Input, T>;
  const auto lanes = detail::lanes_of(team);
  const auto share = detail::own_interval(team, offsets);
  const bool ends_some = share.begin.segment < share.end.segment;
  row_folder<T, lanes_t<Team>, lift_element<Traits>, typename Traits::op> tail{lanes, {}, op};
  if constexpr (!Team::within_warp) {
    const auto first = ends_some ? min_of(max_of(offsets[share.end.segment], share.begin.position), share.end.position)
                                 : share.begin.position;
    detail::for_each_row<n>(lanes, in, detail::is_gap(offsets, share.end.segment) ? share.end.position : first,
                            share.end.position, tail);
  }
  row_scanner<Traits, Inclusive, lanes_t<Team>, Offsets, Output> walker{
      lanes, {lanes, offsets, share},
      out,   start,
      op,    detail::fold_before(team, lanes, open_fold<T>{tail.carry.value, tail.carry.any, ends_some}, op, memory)};
  detail::for_each_row<n>(lanes, in, offsets, share, walker);
}

}  // namespace cohort::detail
