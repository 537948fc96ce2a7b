// Synchronizers choose the barrier of a part of a group. <cohort/barrier.cuh> adds one that fits any set of threads.
#pragma once

#include <cohort/group/block_barriers.cuh>
#include <cohort/group/part_members.cuh>
#include <cohort/group/team.cuh>

namespace cohort::inline COHORT_ABI {

// For members that lie in one warp.
struct lane_synchronizer {};

// The barrier of the whole level. Every thread of the level must be in some group, and all groups sync together.
struct level_synchronizer {};

// For whole warps. It uses the hardware's named barriers: FirstId for the first sibling, and the following ids for the
// others. If the parent has siblings too, ids go by position in the block, so that parts of different parents never
// share one.
template <unsigned FirstId>
struct interwarp_synchronizer {
  static_assert(FirstId >= 1 && FirstId <= detail::last_barrier_id,
                "cohort: barrier ids run from 1 to 15, as 0 is the block's own; pass a FirstId in that range");
};

namespace detail {

struct cheapest_synchronizer {};
struct parents_synchronizer {};

// Specialised for each synchronizer. `promises` is what the user promises by choosing it, and `names_ids` says whether
// the user chose barrier ids. `make(synchronizer, members, parent team)` returns the barrier; its `Facts` are the
// mapping's, and its `Level` is the parent's.
template <class Synchronizer>
struct barrier_maker {};

// The defaults for a `barrier_maker`.
struct plain_maker {
  static constexpr promise promises = promise::nothing;
  static constexpr bool names_ids = false;

  // What the group holds for as long as its barrier lives.
  template <class Team>
  struct owner {
    COHORT_DEVICE explicit owner(const Team& /*team*/) {}
  };
};

// Whether this thread's part may be used to make a barrier. A user's mapping need not return a meaningful part for a
// thread that it leaves out. Contiguous parts are plain arithmetic in any thread, and are cheaper without the test.
template <class Members>
COHORT_DEVICE bool is_described(const Members& members) {
  return Members::contiguous || members.member();
}

template <class Members>
COHORT_DEVICE lane_barrier make_lane_barrier(const Members& members) {
  return {{}, Members::whole_warps || !detail::is_described(members) ? all_lanes : members.lanes()};
}

template <>
struct barrier_maker<lane_synchronizer> : plain_maker {
  static constexpr promise promises = promise::one_warp;

  template <class Facts, class Level, class Members, class Parent>
  COHORT_DEVICE static lane_barrier make(lane_synchronizer /*chosen*/, const Members& members,
                                         const Parent& /*parent*/) {
    static_assert(Members::within_block && (!is_static(Members::span) || Members::span <= warp_size),
                  "cohort: lane_synchronizer cannot reach across warps; pass interwarp_synchronizer<FirstId> for "
                  "whole warps, or barrier_synchronizer for other threads");
    if (!members.member()) return {};
    COHORT_CHECK(
        members.thread_at(0) / warp_size == members.thread_at(members.template count<thread_level>() - 1) / warp_size,
        "lane_synchronizer cannot reach across warps; pass interwarp_synchronizer<FirstId> for whole warps, "
        "or barrier_synchronizer for other threads");
    return detail::make_lane_barrier(members);
  }
};

template <class Facts, class Members, class Parent>
COHORT_DEVICE void require_exhaustive(const Members& members, const Parent& parent) {
  static_assert(!Facts::leaves_rest,
                "cohort: groups that share a barrier need an exhaustive mapping, since every thread must arrive; use "
                "a generic_group with a barrier of its own");
  COHORT_CHECK(members.member() || !parent.member(),
               "groups that share a barrier need an exhaustive mapping, since every thread must arrive; use a "
               "generic_group with a barrier of its own");
}

template <>
struct barrier_maker<parents_synchronizer> : plain_maker {
  template <class Facts, class Level, class Members, class Parent>
  COHORT_DEVICE static borrowed_barrier<typename Parent::barrier_type, Parent::whole_warps || Parent::warps_in_step>
  make(parents_synchronizer /*chosen*/, const Members& members, const Parent& parent) {
    detail::require_exhaustive<Facts>(members, parent);
    return {parent};
  }
};

template <>
struct barrier_maker<level_synchronizer> : plain_maker {
  template <class Facts, class Level, class Members, class Parent>
  COHORT_DEVICE static conditional_t<Facts::whole, level_barrier<Level>, borrowed_barrier<level_barrier<Level>>> make(
      level_synchronizer /*chosen*/, const Members& members, const Parent& parent) {
    detail::require_exhaustive<Facts>(members, parent);
    COHORT_CHECK(
        parent.size() == (level_members<Level, typename Members::hierarchy_type>::template count<thread_level>()),
        "level_synchronizer needs a parent that is the whole level; use virtual_group to share a smaller "
        "parent's barrier");
    return {};
  }
};

template <class Barrier, class Members>
COHORT_DEVICE Barrier make_named_barrier(const Members& members, unsigned offset) {
  return {{}, offset, round_up(members.template count<thread_level>(), warp_size)};
}

template <unsigned FirstId>
struct barrier_maker<interwarp_synchronizer<FirstId>> : plain_maker {
  static constexpr promise promises = promise::whole_warps;
  static constexpr bool names_ids = true;

  // Where ids go by position, there is one for every `run` threads of the block. That keeps them distinct: disjoint
  // groups start in different warps, and contiguous groups of equal size start at least that size apart.
  template <class Members>
  static constexpr size_t run = is_static(Members::span) && Members::contiguous ? Members::span : warp_size;

  template <class Facts, class Members, class Parent>
  COHORT_CONSTEXPR static unsigned last_id() {
    constexpr size_t by_position = ceil_div(size_t{Members::shape::max_block}, run<Members>);
    constexpr size_t most = Parent::only_child ? min_of(Facts::count, by_position) : by_position;
    return static_cast<unsigned>(min_of(FirstId + max_of(most, 1) - 1, last_barrier_id));
  }

  template <class Facts, class Level, class Members, class Parent,
            class Barrier = named_barrier<FirstId, last_id<Facts, Members, Parent>()>>
  COHORT_DEVICE static Barrier make(interwarp_synchronizer<FirstId> /*chosen*/, const Members& members,
                                    const Parent& parent) {
    static_assert(Members::within_block && (!is_static(Members::span) || Members::span % warp_size == 0),
                  "cohort: interwarp_synchronizer needs whole warps of one block; count the mapping in warps, or pass "
                  "barrier_synchronizer");
    static_assert(!is_static(Facts::count) || FirstId + Facts::count - 1 <= last_barrier_id,
                  "cohort: too many groups for barrier ids 1 to 15; lower FirstId, make fewer groups, or pass "
                  "barrier_synchronizer");
    static_assert(
        !Parent::only_child || !is_static(Facts::count) || (Barrier::barrier_ids & Parent::static_ids_taken) == 0,
        "cohort: these barrier ids overlap those of an enclosing group; pass a FirstId above "
        "barrier_ids_v of the parent");

    if (!detail::is_described(members)) return {};
    const unsigned offset =
        Parent::only_child ? members.part.index : members.thread_at(0) / static_cast<unsigned>(run<Members>);
    if (members.member()) {
      COHORT_CHECK(is_whole_warps(members),
                   "interwarp_synchronizer needs whole warps of one block; count the mapping in warps, or pass "
                   "barrier_synchronizer");
      COHORT_CHECK(FirstId + max_of(offset, members.part.count - 1) <= last_barrier_id,
                   "too many groups for barrier ids 1 to 15; lower FirstId, make fewer groups, or pass "
                   "barrier_synchronizer");
      COHORT_CHECK((parent.ids_taken >> (FirstId + offset) & 1U) == 0,
                   "these barrier ids overlap those of an enclosing group; pass a FirstId above barrier_ids_v of the "
                   "parent");
    }
    return detail::make_named_barrier<Barrier>(members, offset);
  }

  // Whether this thread's warp is a member from its first lane to its last.
  template <class Members>
  COHORT_DEVICE static bool is_whole_warps(const Members& members) {
    using own_warp = level_members<warp_level, typename Members::hierarchy_type>;
    const unsigned rank = members.template rank<thread_level>();
    const unsigned lanes = own_warp::template count<thread_level>();
    const unsigned last = rank / warp_size * warp_size + lanes - 1;
    return rank % warp_size == own_warp::template rank<thread_level>() &&
           last < members.template count<thread_level>() && members.thread_at(last) == own_warp::thread_at(lanes - 1);
  }
};

template <>
struct barrier_maker<cheapest_synchronizer> : plain_maker {
  // Picks the cheapest safe barrier. Only the type of the result matters.
  template <class Facts, class Level, class Members, class Parent>
  COHORT_CONSTEXPR static auto choose() {
    constexpr size_t span = Members::span;
    constexpr bool is_tile =
        Members::whole_warps && Members::contiguous && is_power_of_two(span) && Members::alignment % span == 0;
    // Aligned power-of-two runs of warps are numbered as a binary heap whose root is the block: halves take ids 1 and
    // 2, quarters 3 to 6, and so on. So no two share an id, however they nest or overlap.
    constexpr size_t tiles_at_depth = is_tile ? next_power_of_two(Members::shape::max_block) / span : 0;
    constexpr size_t last = is_tile ? tiles_at_depth - 1 + ceil_div(size_t{Members::shape::max_block}, span) - 1 : 0;

    if constexpr (Members::within_warp) {
      return lane_barrier{};
    } else if constexpr (Facts::whole) {
      return typename Parent::barrier_type{};
    } else if constexpr (Facts::size == 1) {
      return level_barrier<typename Members::unit_type>{};
    } else if constexpr (Members::grid_blocks) {
      return grid_part_barrier<typename Members::shape>{};
    } else if constexpr (Members::cluster_blocks) {
      static_assert(
          allows_automatic_scratch || !Members::cluster_blocks,
          "cohort: COHORT_EXPLICIT_SCRATCH forbids the shared memory of a barrier for a part of a cluster; pass "
          "barrier_synchronizer");
      return cluster_part_barrier<typename Members::shape>{};
    } else if constexpr (is_tile && tiles_at_depth <= 1) {
      return level_barrier<block_level>{};
    } else if constexpr (is_tile && last <= last_barrier_id) {
      static_assert(!Parent::named_by_user,
                    "cohort: a kernel that names barrier ids passes them to every multi-warp group; pass "
                    "interwarp_synchronizer<FirstId> here too");
      return named_barrier<tiles_at_depth - 1, last>{};
    } else {
      static_assert(!is_tile,
                    "cohort: too many tiles of this size could fit in the block for barrier ids 1 to 15; describe the "
                    "block with block_dims or max_block_size, or pass interwarp_synchronizer<FirstId>");
      static_assert(is_tile || !Members::whole_warps,
                    "cohort: only aligned power-of-two tiles get barrier ids automatically; pass "
                    "interwarp_synchronizer<FirstId>");
      static_assert(
          Members::within_block,
          "cohort: only consecutive whole blocks of a cluster or grid get a barrier automatically; count the part "
          "in cohort::block, with group_by, group_as, take or slice, or pass barrier_synchronizer");
      static_assert(Members::whole_warps || !Members::within_block,
                    "cohort: no barrier is known to be safe for these threads; pass barrier_synchronizer (any "
                    "threads), lane_synchronizer (one warp) or interwarp_synchronizer<FirstId> (whole warps), or use "
                    "virtual_group");
      return level_barrier<Level>{};
    }
  }

  template <class Facts, class Level, class Members, class Parent,
            class Barrier = decltype(choose<Facts, Level, Members, Parent>())>
  COHORT_DEVICE static Barrier make(cheapest_synchronizer /*chosen*/, const Members& members, const Parent& parent) {
    if constexpr (Members::within_warp) {
      return detail::make_lane_barrier(members);
    } else if constexpr (Facts::whole) {
      return parent;
    } else if constexpr (Facts::size != 1 && (Members::grid_blocks || Members::cluster_blocks)) {
      if constexpr (Members::cluster_blocks && !cuda::std::is_base_of_v<Barrier, Parent>) {
        if (parent.member()) {
          Barrier::clear(parent.blocks());
          parent.sync();
        }
      }
      return {{}, members.blocks()};
    } else if constexpr (Barrier::barrier_ids != 0) {
      return detail::make_named_barrier<Barrier>(members, members.thread_at(0) / static_cast<unsigned>(Members::span));
    } else {
      return {};
    }
  }
};

}  // namespace detail

template <class S>
concept group_synchronizer = requires { detail::barrier_maker<S>::promises; };

}  // namespace cohort::inline COHORT_ABI
