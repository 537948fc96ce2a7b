// The scan of one value a thread across the warps of a block. Each function syncs a fixed number of times, because
// virtual groups of different sizes must keep step.
#pragma once

#include <cohort/fold/scratch.cuh>
#include <cohort/scan/in_warp.cuh>

namespace cohort::detail {

// A raking scan in shared memory, for a team that need not be whole warps. Each thread stores its value in a slot, and
// one thread scans each 32 slots serially. Every thread then folds the totals of the sets of 32 before its own with its
// prefix in that set.
template <scan_mode Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> scan_threads(const Team& team, const T& value, const Op& op, Active active, Memory memory) {
  const auto posted = fold_layout<Team, T>::in(team, memory);
  const unsigned count = detail::count_active(team, active);
  const auto rank_at = [&](unsigned step) { return Mode.is_backward() ? count - 1 - step : step; };
  const bool takes_part = team.thread_rank() < count;
  const unsigned step = rank_at(team.thread_rank());

  posted.set(team.thread_rank(), value);
  team.sync_aligned();
  if (takes_part && step % warp_size == 0) {
    T running = value;
    for (unsigned s = step + 1; s < min_of(count, step + warp_size); ++s) {
      detail::overwrite(running, op(running, posted.get(rank_at(s))));
      posted.set(rank_at(s), running);
    }
  }
  team.sync_aligned();
  const auto fold_first = [&](unsigned steps) {
    partial<T> folded{value, false};
    for (unsigned s = 0; s < steps; s += warp_size) {
      detail::overwrite(folded,
                        detail::join(folded, {posted.get(rank_at(min_of(steps, s + warp_size) - 1)), true}, op));
    }
    return folded;
  };
  const scanned<T> result{fold_first(takes_part ? step + (Mode.inclusive ? 1 : 0) : 0), fold_first(count).value};
  team.sync_aligned();
  return result;
}

// Each warp scans its lanes and posts its total, then folds the totals of the warps before it.
template <scan_mode Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> scan_warps(const Team& team, const T& value, const Op& op, Active active, Memory memory) {
  const auto posted = warp_fold_layout<T>::posted::in(team, memory);
  const warp_team<Team> own_warp{};
  const unsigned warp = team.thread_rank() / warp_size;
  const unsigned lane = team.lane();
  const unsigned warps = ceil_div(detail::count_active(team, active), warp_size);
  const auto lanes = detail::active_within(active, warp * warp_size, own_warp.size());

  const T inclusive = detail::scan_lanes<Mode.order>(own_warp, value, op, lanes);
  if (lane == detail::last_step<Mode>(own_warp, lanes)) posted.set(warp, inclusive);
  const partial<T> in_warp = detail::lane_prefix<Mode>(own_warp, value, inclusive, op, lanes);
  team.sync_aligned();

  scanned<T> result{{value, false}, value};
  const auto is_earlier = [&](unsigned other) {
    return Mode.is_backward() ? other > warp && other < warps : other < warp;
  };
  if constexpr (has_redux<Op, T> && !floating<T>) {
    // Each lane reads one warp's total, and `redux` folds them. A short last warp may have fewer lanes than there are
    // warps, so it loops over the rest. For a backward prefix it need not, because no warp comes before it.
    const T nothing = detail::identity<T>(op);
    T earlier = nothing;
    T all = nothing;
    if (Mode.total ? lane < warps : is_earlier(lane)) all = posted.get(lane);
    if (!Mode.total || is_earlier(lane)) earlier = all;
    if ((Mode.total || !Mode.is_backward()) && !team.no_warp_is_short()) [[unlikely]] {
      // The loop's bounds are the same in the whole block, so no warp has to reconverge.
      const unsigned few = Team::shape::block_size() % warp_size;
      COHORT_NO_UNROLL
      for (unsigned first = few; first * warp_size < Team::shape::block_size(); first += few) {
        const unsigned other = first + lane;
        if (own_warp.size() != few || other >= warps) continue;
        all = op(all, posted.get(other));
        if (is_earlier(other)) earlier = op(earlier, posted.get(other));
      }
    }
    if constexpr (Mode.last_sync) team.sync_aligned();
    result.prefix = {detail::redux_warp<Op>(earlier), true};
    if constexpr (Mode.total) result.total = detail::redux_warp<Op>(all);
  } else {
    partial<T> running{value, false};
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned other = Mode.is_backward() ? warps - 1 - step : step;
      if (other == warp) detail::overwrite(result.prefix, running);
      detail::overwrite(running, detail::join(running, {posted.get(other), true}, op));
    }
    detail::overwrite(result.total, running.value);
    if constexpr (Mode.last_sync) team.sync_aligned();
  }
  detail::overwrite(result.prefix, detail::join(result.prefix, in_warp, op));
  return result;
}

}  // namespace cohort::detail
