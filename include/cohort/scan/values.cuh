// The scan of one value a thread on any team. It picks the algorithm for a warp or a block; a cluster or grid scans
// within each block, and then across the blocks' totals.
#pragma once

#include <cohort/scan/across_blocks.cuh>
#include <cohort/scan/in_block.cuh>

namespace cohort::detail {

// Scans the values of the first `active` members. The other members get meaningless prefixes, which are still computed
// from real data.
template <scan_mode Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> scan_values(const Team& team, const T& value, const Op& op, Active active,
                                     [[maybe_unused]] const Memory& memory) {
  if constexpr (plain_fold<Op, T> && !is_same_v<Active, everyone>) {
    return detail::scan_values<Mode>(team, detail::or_identity<Op>(value, team.thread_rank(), active), op, everyone{},
                                     memory);
  } else if constexpr (Team::within_warp) {
    return detail::scan_in_warp<Mode>(team, value, op, active);
  } else if constexpr (Team::kind == reach::warps) {
    return detail::scan_warps<Mode>(team, value, op, active, memory);
  } else if constexpr (Team::kind == reach::threads) {
    return detail::scan_threads<Mode>(team, value, op, active, memory);
  } else {
    const block_team<Team> block{};
    mailboxes<T, Team> boxes(team, memory);
    const Memory rest = fold_layout<Team, T>::memory_in(block, memory);
    constexpr scan_mode with_total{.inclusive = Mode.inclusive, .order = Mode.order, .total = true};
    const scanned<T> in_block =
        detail::scan_values<with_total>(block, value, op, detail::active_in_block(team, active), rest);
    const scanned<T> blocks = detail::combine_blocks<Mode>(team, boxes, in_block.total, op, active, rest);
    return {detail::join(blocks.prefix, in_block.prefix, op), blocks.total};
  }
}

}  // namespace cohort::detail
