// Scans and reductions of one value for each thread, within a warp. Only the first `active` members have data.
#pragma once

#include <cohort/fold/fold.cuh>

namespace cohort::detail {

// Who needs the result of a reduction.
enum class result_in : unsigned char { all, root };

// An inclusive Kogge-Stone scan, in rank order or from the last active rank down. At most `Limit` members are active.
template <direction Order, unsigned Limit = warp_size, class Team, class T, class Op, class Active>
COHORT_DEVICE T scan_lanes(const Team& team, T value, const Op& op, Active active) {
  constexpr unsigned farthest = is_same_v<Op, latest> ? 1 : min_of(Team::max_size, Limit);
  const unsigned rank = team.thread_rank();
  const unsigned count = detail::count_active(team, active);
  lane_ladder<Order, Team> ladder(team);
  COHORT_UNROLL
  for (unsigned distance = 1; distance < farthest; distance *= 2) {
    const T earlier = ladder.read(value, distance);
    const bool has_earlier =
        Order == direction::backward ? rank + distance < count : rank >= distance && detail::is_among(rank, active);
    detail::fold_if(has_earlier, value, earlier, value, op);
  }
  return value;
}

// A butterfly reduction of each aligned `Width` lanes. All of them get a result with the same bits.
template <unsigned Width, class T, class Op>
COHORT_DEVICE T butterfly(unsigned mask, T value, const Op& op) {
  COHORT_UNROLL
  for (unsigned distance = Width / 2; distance > 0; distance /= 2) {
    value = op(value, detail::move_lanes<lane_move::butterfly>(mask, value, distance));
  }
  if constexpr (is_same_v<T, double>) {
    // Which NaN comes from two doubles depends on their order, so every NaN is replaced by the same one.
    if (value != value) value = detail::from_ordered<T>(highest_ordered<T>);  // NOLINT(misc-redundant-expression)
  }
  return value;
}

// Whether two 32-bit `redux` instructions can do the fold. The first finds the extreme of the upper halves, and the
// second that of the lower halves in the lanes that tie.
template <class Op, class T>
concept splits_for_redux = is_same_v<T, uint64_t> && (is_same_v<Op, minimum_op> || is_same_v<Op, maximum_op>);

// Whether an operator has its own, faster way to fold a whole warp: `op.fold_warp(value, takes_part)`.
template <class Op, class T>
concept folds_warps = requires(const Op& op, const T& value) { op.fold_warp(value, true); };

// Reduces a team within a warp. The last branch serves any operator and team; the others are shortcuts.
template <result_in Who = result_in::all, unsigned Limit = warp_size, class Team, class T, class Op, class Active>
COHORT_DEVICE T reduce_lanes(const Team& team, const T& value, const Op& op, Active active) {
  if constexpr (Team::kind == reach::self) {
    return value;
  } else if constexpr (Team::whole_warps && has_redux<Op, T>) {
    return detail::redux_warp<Op>(detail::or_identity<Op>(value, team.thread_rank(), active));
  } else if constexpr (Team::whole_warps && arch::has_redux && splits_for_redux<Op, T>) {
    const T own = detail::or_identity<Op>(value, team.thread_rank(), active);
    const unsigned high = detail::redux_warp<Op>(static_cast<unsigned>(own >> 32));
    const unsigned low =
        detail::redux_warp<Op>(own >> 32 == high ? static_cast<unsigned>(own) : detail::identity<unsigned>(op));
    return T{high} << 32 | low;
  } else if constexpr (Team::whole_warps && folds_warps<Op, T>) {
    return op.fold_warp(value, detail::is_among(team.thread_rank(), active));
  } else if constexpr (Team::lane_tile && plain_fold<Op, T> && Limit == warp_size) {
    return detail::butterfly<Team::static_size>(team.mask(), detail::or_identity<Op>(value, team.thread_rank(), active),
                                                op);
  } else {
    if constexpr (Team::whole_warps && plain_fold<Op, T> && Limit == warp_size && !is_static(Team::static_size)) {
      if (team.no_warp_is_short()) [[likely]] {
        return detail::butterfly<warp_size>(all_lanes, detail::or_identity<Op>(value, team.thread_rank(), active), op);
      }
    }
    const T from_here_on = detail::scan_lanes<direction::backward, Limit>(team, value, flipped<Op>{op}, active);
    return Who == result_in::root ? from_here_on : detail::read_lane(team, from_here_on, 0);
  }
}

}  // namespace cohort::detail
