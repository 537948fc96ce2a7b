// Finds whether any member has its flag set, with a warp ballot or a voting barrier where the team can use one.
#pragma once

#include <cohort/reduce/values.cuh>

namespace cohort::detail {

// The mask of the team's lanes whose flag is set.
template <class Team>
COHORT_DEVICE unsigned flagged_lanes(const Team& team, bool flag) {
  const unsigned flagged = arch::ballot(team.mask(), flag);
  return Team::whole_warps ? flagged : flagged & team.lanes();
}

// Whether the block's barrier instruction can carry the vote itself.
template <class Team>
inline constexpr bool votes_at_barrier = Team::whole_block && !Team::shares_barrier && !Team::within_warp;

template <class Team, class Memory>
COHORT_DEVICE bool any_thread([[maybe_unused]] const Team& team, bool flag, [[maybe_unused]] const Memory& memory) {
  if constexpr (Team::within_warp) {
    return detail::flagged_lanes(team, flag) != 0;
  } else if constexpr (votes_at_barrier<Team>) {
    if constexpr (checked) team.sync_aligned();
    return arch::sync_block_any(flag);
  } else {
    return detail::reduce_values(team, flag, maximum_op{}, everyone{}, memory);
  }
}

}  // namespace cohort::detail
