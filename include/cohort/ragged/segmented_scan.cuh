// The segmented scan with head flags. A head is the first position of a segment, where the fold starts again. Here are
// the scan for the lanes of one warp, and an operator that makes any other scan a segmented one.
#pragma once

#include <cohort/scan/items.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// The summary of an interval of positions that later positions need: the fold of the segment that it leaves open.
template <class T>
struct open_fold {
  T value;      // the fold since the interval's last head
  bool any;     // whether `value` holds anything
  bool is_cut;  // whether the interval has a head, which cuts off all that came before

  COHORT_DEVICE partial<T> fold() const { return {value, any}; }
};

// The segmented version of `Op`, which joins the `open_fold`s of two neighbouring intervals.
template <class Op>
struct restarting {
  Op op;

  template <class T>
  COHORT_DEVICE open_fold<T> operator()(const open_fold<T>& a, const open_fold<T>& b) const {
    const partial<T> joined = detail::join({a.value, a.any && !b.is_cut}, b.fold(), op);
    return {joined.value, joined.any, a.is_cut || b.is_cut};
  }
};

// The carry into a warp's interval: the fold of the elements of its first segment that lie in earlier intervals. The
// whole team calls, and the lanes of each warp pass the `open_fold` of their own interval.
template <class Team, class Lanes, class T, class Op, class Memory>
COHORT_DEVICE partial<T> fold_before(const Team& team, const Lanes& lanes, const open_fold<T>& own, const Op& op,
                                     [[maybe_unused]] const Memory& memory) {
  if constexpr (Team::within_warp) {
    return {own.value, false};
  } else {
    const open_fold<T> once{own.value, own.any && lanes.is_root(), own.is_cut && lanes.is_root()};
    partial<open_fold<T>> prefix{once, false};
    if constexpr (requires { team.look_back(once, restarting<Op>{op}); }) {
      detail::overwrite(prefix, team.look_back(once, restarting<Op>{op}));
    } else {
      detail::overwrite(prefix,
                        detail::scan_values<scan_mode{}>(team, once, restarting<Op>{op}, everyone{}, memory).prefix);
    }
    return detail::read_lane(lanes, partial<T>{prefix.value.value, prefix.any && prefix.value.any}, 0);
  }
}

// A mask of the `Count` items from `first` on, with a bit set for each that holds no data. Callers flag those as heads,
// so that the operator never sees them.
template <unsigned Count, class Arrangement>
COHORT_DEVICE unsigned empty_items(const Arrangement& where, unsigned first = 0) {
  return low_bits(Count) & ~0U << where.held_from(first);
}

inline constexpr bool is_not_full = false;

// The blocked arrangement of a warp tile in which any item may lie in a gap between segments.
template <unsigned N>
struct arrangement_with_gaps : arrangement<unsigned, N, N, is_not_full> {
  unsigned present;  // a bit for each item that holds data
  unsigned borders;  // a bit for each item at which a gap starts or ends

  COHORT_DEVICE bool holds(unsigned k) const { return (present >> k & 1U) != 0; }
};

// The same mask where there are gaps. It also has the first item after each gap, which is a head.
template <unsigned Count>
COHORT_DEVICE unsigned empty_items(const arrangement_with_gaps<Count>& where) {
  return (low_bits(Count) & ~where.present) | where.borders;
}

// The segmented inclusive scan of N consecutive values a lane. Bit k of `heads` starts it again at the lane's item k.
// `carry` is the fold of the open segment before the first lane's values.
template <class Lanes, class T, size_t N, class Op>
COHORT_DEVICE cuda::std::array<T, N> scan_with_heads([[maybe_unused]] const Lanes& lanes, cuda::std::array<T, N> values,
                                                     unsigned heads, const partial<T>& carry, const Op& op) {
  COHORT_UNROLL
  for (unsigned k = 1; k < N; ++k) {
    if ((heads >> k & 1U) == 0) detail::overwrite(values[k], op(values[k - 1], values[k]));
  }
  const unsigned rank = lanes.thread_rank();
  T running = values[N - 1];
  bool is_cut = heads != 0;
  if constexpr (Lanes::kind != reach::self) {
    // A Kogge-Stone scan of the lanes, in which each reaches back only as far as the nearest lane that has a head.
    const unsigned up_to_here = all_lanes >> (warp_size - 1 - lanes.lane());
    const unsigned cuts = detail::flagged_lanes(lanes, is_cut) & up_to_here;
    const unsigned nearest = arch::highest_bit(cuts);
    const unsigned farthest =
        min_of(rank, Lanes::contiguous ? lanes.lane() - nearest
                                       : arch::popcount(lanes.lanes() & up_to_here & ~low_bits(nearest + 1)));
    lane_ladder<direction::forward, Lanes> ladder(lanes);
    COHORT_UNROLL
    for (unsigned distance = 1; distance < Lanes::max_size; distance *= 2) {
      const T earlier = ladder.read(running, distance);
      if (distance <= farthest) detail::overwrite(running, op(earlier, running));
    }
    is_cut = cuts != 0;
  }

  // The carry is applied last, so that the steps above need not wait for the scan that produces it.
  if (carry.any && !is_cut) detail::overwrite(running, op(carry.value, running));
  if constexpr (N > 1) {
    T before = carry.value;
    if constexpr (Lanes::kind != reach::self)
      detail::overwrite(
          before, detail::choose(rank > 0, lane_ladder<direction::forward, Lanes>(lanes).read(running, 1), before));
    COHORT_UNROLL
    for (unsigned k = 0; k + 1 < N; ++k) {
      if ((rank > 0 || carry.any) && (heads & low_bits(k + 1)) == 0)
        detail::overwrite(values[k], op(before, values[k]));
    }
  }
  detail::overwrite(values[N - 1], running);
  return values;
}

// The value at `position`, where each lane holds N consecutive values. Each lane may ask for a different position.
template <class Lanes, class T, size_t N>
COHORT_DEVICE T value_at(const Lanes& lanes, const cuda::std::array<T, N>& values, unsigned position) {
  T found = detail::read_lane(lanes, values[0], position / N);
  COHORT_UNROLL
  for (unsigned k = 1; k < N; ++k)
    detail::overwrite(found,
                      detail::choose(position % N == k, detail::read_lane(lanes, values[k], position / N), found));
  return found;
}

// Shifts the team's items by one position: each gets the value that precedes it in the `Order` of a scan, and the first
// gets `first`.
template <direction Order = direction::forward, class Team, class T, size_t N, class Arrangement, class Memory = absent>
COHORT_DEVICE cuda::std::array<T, N> predecessors(const Team& team, cuda::std::array<T, N> values,
                                                  const Arrangement& where, const T& first, const Memory& memory = {}) {
  detail::scan_items<lifted_traits<T, latest>, scan_mode{.order = Order}>(team, values, where, {first, true}, latest{},
                                                                          memory);
  return values;
}

// Turns the segmented inclusive scan `scanned` into the results that a verb writes: it shifts them if the scan is
// exclusive, and joins `start`, the scan's `init`, in front. `carry` is the inclusive result just before the items.
template <class Traits, bool Inclusive, class Lanes, class T, size_t N, class Arrangement>
COHORT_DEVICE auto scan_results([[maybe_unused]] const Lanes& lanes, cuda::std::array<T, N> scanned,
                                const Arrangement& where, unsigned heads, [[maybe_unused]] const T& carry,
                                const partial<T>& start, const typename Traits::op& op) {
  if constexpr (!Inclusive)
    detail::overwrite(scanned, detail::predecessors(lanes, scanned, where.template as<Arrangement::run>(), carry));
  return detail::generate<N>([&](unsigned k) {
    const bool any = where.holds(k) && (Inclusive || (heads >> k & 1U) == 0);
    return detail::convert<typename Traits::result>(detail::join(start, {scanned[k], any}, op).value);
  });
}

}  // namespace cohort::detail
