// Reduces one value for each thread, on any team. Every path syncs a fixed number of times, because virtual groups of
// different sizes share a barrier and must stay in step.
#pragma once

#include <cohort/reduce/raking.cuh>
#include <cohort/scan/across_blocks.cuh>
#include <cohort/scan/in_block.cuh>

namespace cohort::detail {

#define COHORT_NO_ANSWER_RULE "a reduction of no data has no answer; pass init{v}"

// The block reduction for any operator: each warp folds its lanes, and the first warp folds the warps' results.
template <class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE T reduce_warp_by_warp(const Team& team, const T& value, const Op& op, Active active, Memory memory) {
  const auto posted = warp_fold_layout<T>::posted::in(team, memory);
  const auto results = warp_fold_layout<T>::results::in(team, memory);
  const warp_team<Team> own_warp{};
  const unsigned warp = team.thread_rank() / warp_size;
  const unsigned lane = team.lane();

  const T of_warp = detail::reduce_lanes<result_in::root>(
      own_warp, value, op, detail::active_within(active, warp * warp_size, own_warp.size()));
  if (lane == 0) posted.set(warp, of_warp);
  team.sync_aligned();
  if (warp == 0) {
    const unsigned warps = ceil_div(detail::count_active(team, active), warp_size);
    constexpr unsigned most_warps = ceil_div(Team::max_size, warp_size);
    const T total =
        detail::reduce_lanes<result_in::all, most_warps>(own_warp, posted.get(lane < warps ? lane : 0), op, warps);
    if (lane * warp_size < team.size()) results.set(lane, total);
  }
  team.sync_aligned();
  const T total = results.get(warp);
  detail::finish_reading(team, memory);
  return total;
}

// The fold of the first `active` members' values, in rank order. It is meaningless if there are none.
template <result_in Who = result_in::all, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE T reduce_values(const Team& team, const T& value, const Op& op, Active active,
                              [[maybe_unused]] const Memory& memory) {
  constexpr scan_mode only_total{.prefix = false, .total = true};
  if constexpr (Team::within_warp) {
    return detail::reduce_lanes<Who>(team, value, op, active);
  } else if constexpr (!Team::within_block) {
    const block_team<Team> block{};
    mailboxes<T, Team> boxes(team, memory);
    const Memory rest = fold_layout<Team, T>::memory_in(block, memory);
    const T of_block =
        detail::reduce_values<result_in::root>(block, value, op, detail::active_in_block(team, active), rest);
    return detail::combine_blocks<only_total>(team, boxes, of_block, op, active, rest).total;
  } else if constexpr (Team::kind == reach::threads) {
    return detail::scan_threads<only_total>(team, value, op, active, memory).total;
  } else if constexpr (plain_fold<Op, T> && Team::static_size <= few_warps * warp_size) {
    return detail::reduce_few_warps(team, detail::or_identity<Op>(value, team.thread_rank(), active), op, memory);
  } else if constexpr (plain_fold<Op, T> && sizeof(T) == sizeof(unsigned)) {
    return raking<Team, T, Op>::run(team, detail::or_identity<Op>(value, team.thread_rank(), active), memory);
  } else {
    return detail::reduce_warp_by_warp(team, value, op, active, memory);
  }
}

}  // namespace cohort::detail
