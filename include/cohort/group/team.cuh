// A team is the implementation of a group: its members (which threads), a barrier (how they wait) and its siblings (the
// other groups of the same parent). It owns nothing and is trivially copyable. Collectives work on teams, and always
// count them in threads, whatever the group's unit.
#pragma once

#include <cohort/group/barriers.cuh>
#include <cohort/group/levels.cuh>

namespace cohort::detail {

// How a collective reaches the other members.
enum class reach : unsigned char {
  self,     // one thread
  lanes,    // by shuffles
  warps,    // by shuffles, then shared memory
  threads,  // by shared memory alone
  cluster,  // by remote shared memory
  grid,     // by global memory
  none      // a part of a cluster or grid that is not consecutive whole blocks
};

// The siblings of a `this_*` group are the other units of its level: for a warp, the other warps.
struct level_siblings {
  static constexpr bool only_child = true;
  static constexpr bool named_by_user = false;
  static constexpr unsigned static_ids_taken = 0;
  static constexpr unsigned ids_taken = 0;

  template <class Level, class Parent>
  static constexpr bool accepts_parent = counted_in<Parent, Level>;

  template <class Level, class Parent, class Hierarchy>
  static constexpr size_t static_siblings = members_t<Parent, Hierarchy>::template static_count<Level>;

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE static auto count_siblings(const Parent& parent, Hierarchy h) {
    return Level::count(parent, h);
  }

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE static auto sibling_rank(const Parent& parent, Hierarchy h) {
    return Level::rank(parent, h);
  }
};

template <class Members, class Barrier, class Siblings = level_siblings>
struct team : Members, Barrier, Siblings {
  using members_type = Members;
  using barrier_type = Barrier;
  using typename Members::index_type;

  static constexpr size_t static_size = Members::template static_count<thread_level>;
  static constexpr reach kind = Members::grid_blocks      ? reach::grid
                                : Members::cluster_blocks ? reach::cluster
                                : !Members::within_block  ? reach::none
                                : static_size == 1        ? reach::self
                                : Members::within_warp    ? reach::lanes
                                : Members::whole_warps    ? reach::warps
                                                          : reach::threads;
  // Whether the members are a power-of-two number of consecutive lanes that starts at a multiple of that number. The
  // `width` argument of a shuffle instruction splits a warp in the same way.
  static constexpr bool lane_tile = kind == reach::lanes && Members::contiguous && is_static(static_size) &&
                                    is_power_of_two(static_size) && Members::alignment % static_size == 0;

  COHORT_DEVICE index_type size() const { return this->template count<thread_level>(); }
  COHORT_DEVICE index_type thread_rank() const { return this->template rank<thread_level>(); }
  COHORT_DEVICE bool is_root() const { return thread_rank() == 0; }
  COHORT_DEVICE static unsigned lane() { return Members::shape::thread_rank() % warp_size; }

  // Whether every warp has 32 lanes, for a team of whole warps. The answer is the same in the whole block, which makes
  // a branch on it cheap.
  COHORT_DEVICE static bool no_warp_is_short() {
    return Members::full_warps || Members::shape::block_size() % warp_size == 0;
  }

  // The mask for warp instructions. Where the whole warp takes part it is a constant, which spares a convergence test.
  COHORT_DEVICE unsigned mask() const {
    if constexpr (Members::whole_warps || Barrier::warps_in_step) {
      return all_lanes;
    } else {
      return this->lanes();
    }
  }
};

template <class Level, class Hierarchy>
using level_team = team<level_members<Level, Hierarchy>, level_barrier<Level>>;

// This thread's block, as a team.
template <class Team>
using block_team = level_team<block_level, typename Team::hierarchy_type>;

// The members that a team has in this block, as a team.
template <class Team>
using local_team = conditional_t<Team::within_block, Team, block_team<Team>>;

template <class Team>
COHORT_DEVICE local_team<Team> local_part([[maybe_unused]] const Team& team) {
  if constexpr (Team::within_block) {
    return team;
  } else {
    return {};
  }
}

template <class Team>
COHORT_DEVICE typename Team::index_type blocks_in([[maybe_unused]] const Team& team) {
  if constexpr (Team::within_block) {
    return 1;
  } else {
    return team.template count<block_level>();
  }
}

// The address, in block `rank` of a team in a cluster, of what this block has at `shared`.
template <class Team, class T>
COHORT_DEVICE T* in_block_of(const Team& team, T* shared, unsigned rank) {
  return arch::in_block(shared, team.blocks().first + rank);
}

// Lets the blocks of a team in a cluster read what each has written to its own shared memory.
template <class Team>
COHORT_DEVICE void publish_shared([[maybe_unused]] const Team& team) {
  if constexpr (Team::whole_cluster) {
    arch::sync_cluster_shared();
  } else {
    team.sync_aligned();
  }
}

// A warp that is known to have 32 lanes, whatever the hierarchy says.
template <class Hierarchy>
struct full_warp_members : level_members<warp_level, Hierarchy> {
  static constexpr bool full_warps = true;

  template <class Unit>
  static constexpr size_t static_count = is_same_v<Unit, thread_level> ? warp_size : 1;

  template <class Unit>
  COHORT_DEVICE static unsigned count() {
    return static_count<Unit>;
  }

  COHORT_DEVICE static unsigned lanes() { return all_lanes; }
};

template <class Team>
using full_warp_team = team<full_warp_members<typename Team::hierarchy_type>, level_barrier<warp_level>>;

// This thread's warp in a team of whole warps.
template <class Team>
using warp_team =
    conditional_t<Team::full_warps, full_warp_team<Team>, level_team<warp_level, typename Team::hierarchy_type>>;

// The team of a group that is about to run a collective. It checks that the group and the caller may do so.
template <group Group>
COHORT_DEVICE team_t<Group> team_of(const Group& g) {
  static_assert(
      team_t<Group>::kind != reach::none,
      "cohort: a part of a cluster or grid takes collectives only if it is consecutive whole blocks; count it "
      "in cohort::block, with group_by, group_as, take or slice, or use a tile");
  COHORT_CHECK(access::team(g).member(), "only members may call a collective; test gpu_thread.is_part_of(group) first");
  return access::team(g);
}

// The same for verbs whose number of syncs depends on the data or on the group's size. Siblings that share a barrier
// could then sync different numbers of times, so they are refused.
template <group Group>
COHORT_DEVICE team_t<Group> team_with_own_barrier(const Group& g) {
  static_assert(!team_t<Group>::shares_barrier,
                "cohort: a group that shares its parent's barrier takes only shuffles, votes, and reduce and scan of "
                "values or items; use a generic_group with a barrier of its own");
  return detail::team_of(g);
}

}  // namespace cohort::detail
