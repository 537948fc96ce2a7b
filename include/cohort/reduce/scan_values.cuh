// Scanning one value a thread on any team.
#pragma once

#include <cohort/reduce/across_blocks.cuh>

namespace cohort::detail {

// Which results of a scan the caller will read. Shuffles cannot be optimised away, so the others are never issued.
// Without `LastSync`, which is for whole warps, the caller syncs before the scratch is used again.
template <bool Inclusive, bool Reverse, bool Total, bool LastSync = true>
struct scan_mode {
  static constexpr bool last_sync = LastSync;
  static constexpr bool inclusive = Inclusive;
  static constexpr bool reverse = Reverse;
  static constexpr bool total = Total;
};

// A lane's prefix, given its inclusive one.
template <class Mode, class Team, class T, class Op, class Active>
COHORT_DEVICE partial<T> lane_prefix(const Team& team, const T& value, const T& inclusive, const Op& /*op*/,
                                     Active active) {
  const unsigned rank = team.thread_rank();
  if constexpr (Mode::inclusive) {
    return {inclusive, detail::is_among(rank, active)};
  } else if constexpr (is_same_v<Op, plus_op> && plain_fold<Op, T> && !floating<T>) {
    return {static_cast<T>(static_cast<ordered_t<T>>(inclusive) - static_cast<ordered_t<T>>(value)), true};
  } else {
    const bool has_earlier =
        Mode::reverse ? rank + 1 < detail::count_active(team, active) : rank > 0 && detail::is_among(rank, active);
    return {Team::kind == reach::self ? value : lane_ladder<Mode::reverse, Team>(team).read(inclusive, 1), has_earlier};
  }
}

// The rank at which a scan ends.
template <class Mode, class Team, class Active>
COHORT_DEVICE unsigned last_step(const Team& team, Active active) {
  return Mode::reverse ? 0 : greater(detail::count_active(team, active), 1) - 1;
}

// Each warp scans its lanes and posts its total, then folds the totals of the warps before it.
template <class Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> scan_warps(const Team& team, const T& value, const Op& op, Active active, Memory memory) {
  const auto posted = detail::warp_slots<T>(team, memory);
  const warp_team<Team> own_warp{};
  const unsigned warp = team.thread_rank() / warp_size;
  const unsigned lane = team.lane();
  const unsigned warps = ceil_div(detail::count_active(team, active), warp_size);
  const auto lanes = detail::active_within(active, warp * warp_size, own_warp.size());

  const T inclusive = detail::scan_lanes<Mode::reverse>(own_warp, value, op, lanes);
  if (lane == detail::last_step<Mode>(own_warp, lanes)) posted.set(warp, inclusive);
  const partial<T> in_warp = detail::lane_prefix<Mode>(own_warp, value, inclusive, op, lanes);
  team.sync_aligned();

  scanned<T> result{{value, false}, value};
  const auto is_earlier = [&](unsigned other) { return Mode::reverse ? other > warp && other < warps : other < warp; };
  if constexpr (has_redux<Op, T> && !floating<T>) {
    // One total a lane. A short warp may have fewer lanes than there are warps, but in reverse none is before it.
    const T nothing = detail::identity<T>(op);
    T earlier = nothing;
    T all = nothing;
    if (Mode::total ? lane < warps : is_earlier(lane)) all = posted.get(lane);
    if (!Mode::total || is_earlier(lane)) earlier = all;
    if ((Mode::total || !Mode::reverse) && !team.no_warp_is_short()) [[unlikely]] {
      // The bounds are the same in the whole block, so no warp has to reconverge.
      const unsigned few = Team::shape::block_size() % warp_size;
      COHORT_NO_UNROLL
      for (unsigned first = few; first * warp_size < Team::shape::block_size(); first += few) {
        const unsigned other = first + lane;
        if (own_warp.size() != few || other >= warps) continue;
        all = op(all, posted.get(other));
        if (is_earlier(other)) earlier = op(earlier, posted.get(other));
      }
    }
    if constexpr (Mode::last_sync) team.sync_aligned();
    result.prefix = {detail::redux_warp<Op>(earlier), true};
    if constexpr (Mode::total) result.total = detail::redux_warp<Op>(all);
  } else {
    partial<T> running{value, false};
    for (unsigned step = 0; step < warps; ++step) {
      const unsigned other = Mode::reverse ? warps - 1 - step : step;
      if (other == warp) detail::overwrite(result.prefix, running);
      detail::overwrite(running, detail::join(running, {posted.get(other), true}, op));
    }
    detail::overwrite(result.total, running.value);
    if constexpr (Mode::last_sync) team.sync_aligned();
  }
  detail::overwrite(result.prefix, detail::join(result.prefix, in_warp, op));
  return result;
}

// The scan of the first `active` members' values. The prefixes of the others are meaningless, but are made from data.
template <class Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> scan_values(const Team& team, const T& value, const Op& op, Active active,
                                     [[maybe_unused]] Memory memory) {
  if constexpr (plain_fold<Op, T> && !is_same_v<Active, everyone>) {
    return detail::scan_values<Mode>(team, detail::or_identity<Op>(value, team.thread_rank(), active), op, everyone{},
                                     memory);
  } else if constexpr (Team::within_warp) {
    const T inclusive = detail::scan_lanes<Mode::reverse>(team, value, op, active);
    scanned<T> result{detail::lane_prefix<Mode>(team, value, inclusive, op, active), value};
    if constexpr (Mode::total)
      detail::overwrite(result.total, detail::read_lane(team, inclusive, detail::last_step<Mode>(team, active)));
    return result;
  } else if constexpr (Team::kind == reach::warps) {
    return detail::scan_warps<Mode>(team, value, op, active, memory);
  } else if constexpr (Team::kind == reach::threads) {
    return detail::scan_threads<Mode::inclusive, Mode::reverse>(team, value, op, active, memory);
  } else {
    const board<T, Team> posted(memory);
    const scanned<T> in_block = detail::scan_values<scan_mode<Mode::inclusive, Mode::reverse, true>>(
        block_team<Team>{}, value, op, detail::active_in_block(team, active), memory);
    const scanned<T> blocks =
        detail::combine_blocks<true, Mode::total, Mode::reverse>(team, posted, in_block.total, op, active, memory);
    return {detail::join(blocks.prefix, in_block.prefix, op), blocks.total};
  }
}

}  // namespace cohort::detail
