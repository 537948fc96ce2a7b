// Checks for misuse that compare the members of a group: lanes that have exited, arguments that differ, and scratch
// that two groups use at once. They run only in checked builds, and order no memory unless their comment says so.
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/call/data.cuh>
#include <cohort/group/team.cuh>

namespace cohort::detail {

// Whether a member can tell which lanes of its warp are members too.
template <class Team>
inline constexpr bool knows_its_lanes = Team::kind != reach::self && Team::kind != reach::threads;

template <class Team>
COHORT_DEVICE unsigned members_in_warp([[maybe_unused]] const Team& team) {
  if constexpr (Team::within_warp) {
    return team.lanes();
  } else {
    return warp_team<Team>{}.lanes();
  }
}

// Checks that no member in this warp has exited. Whole warps that have exited are found by the block's barrier.
template <class Team>
COHORT_DEVICE void check_all_call([[maybe_unused]] const Team& team) {
  if constexpr (checked && knows_its_lanes<Team>) {
    const unsigned lanes = detail::members_in_warp(team);
    check_none_exited(arch::ballot(lanes, true) == lanes);
  }
}

// Checks that the members within each warp pass the same argument.
template <class Team>
COHORT_DEVICE void check_same([[maybe_unused]] const Team& team, [[maybe_unused]] uint64_t argument) {
  if constexpr (checked && knows_its_lanes<Team>) {
    const unsigned lanes = detail::members_in_warp(team);
    const unsigned alike = arch::lanes_matching(lanes, argument);
    const unsigned present = arch::ballot(lanes, true);
    COHORT_CHECK(
        alike == present,
        "members disagree on an argument; a range, valid{n}, descending_if and the k of top_k must be the same "
        "in all of them");
  }
}

template <class Team, class Iterator>
COHORT_DEVICE void check_same(const Team& team, const range<Iterator>& data) {
  uint64_t digest = data.count;
  if constexpr (cuda::std::is_pointer_v<decltype(data.first)>)
    digest += reinterpret_cast<uint64_t>(data.first) * golden_ratio;
  detail::check_same(team, digest);
}

// Checks the scratch that the caller gave: it must not be a thread's own variable, nor in use by another group. In a
// group smaller than the block, the root writes a signature into the scratch, gives siblings time to do the same, and
// checks that its signature is still there. That group then syncs.
template <class Team>
COHORT_DEVICE void check_scratch([[maybe_unused]] const Team& team, [[maybe_unused]] unsigned char* scratch,
                                 [[maybe_unused]] size_t bytes) {
  if constexpr (checked) {
    const bool is_own = bytes > 0 && arch::is_local(scratch);
    COHORT_CHECK(!is_own || team.size() == 1, "scratch cannot be a thread's own variable; declare it __shared__");
    if constexpr (!local_team<Team>::whole_block) {
      if (bytes >= sizeof(unsigned) && !is_own && team.is_root()) {
        auto* word = reinterpret_cast<unsigned*>(scratch);
        const unsigned signature = (Team::shape::thread_rank() + 1) * golden_ratio;
        const unsigned before = arch::atomic_exchange(word, signature);
        arch::stand_aside();
        COHORT_CHECK(arch::atomic_exchange(word, before) == signature,
                     "this scratch is in use by another group; give each sibling scratch of its own");
      }
      team.sync();
    }
  }
}

}  // namespace cohort::detail
