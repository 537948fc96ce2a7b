// Groups that are a part of another group: generic_group, virtual_group, tile and coalesced_group.
#pragma once

#include <cohort/group/part_group.cuh>

namespace cohort::inline COHORT_ABI {

// The part of `parent` that `mapping` puts the caller in, counted in `Unit`s. Every member of the parent may construct
// it; for those that the mapping leaves out, `is_part_of` is false. With no synchronizer, the cheapest safe one is
// chosen.
template <hierarchy_level Unit, group Parent, group_mapping Mapping,
          group_synchronizer Synchronizer = detail::cheapest_synchronizer>
class generic_group : public detail::part_group<Unit, typename Parent::level_type,
                                                detail::builder_t<Unit, Parent, Mapping, Synchronizer>> {
  using builder = detail::builder_t<Unit, Parent, Mapping, Synchronizer>;

 public:
  template <hierarchy_level Named>
    requires detail::is_same_v<detail::level_t<Named>, Unit>
  COHORT_DEVICE generic_group(Named /*unit*/, const Parent& parent, const Mapping& mapping,
                              const Synchronizer& synchronizer = {})
      : detail::part_group<Unit, typename Parent::level_type, builder>(
            builder::build(detail::access::team(parent), mapping, synchronizer)) {}
};

template <hierarchy_level Unit, group Parent, group_mapping Mapping,
          group_synchronizer Synchronizer = detail::cheapest_synchronizer>
generic_group(Unit, const Parent&, Mapping, Synchronizer = {})
    -> generic_group<detail::level_t<Unit>, Parent, Mapping, Synchronizer>;

template <group Mistaken, group Parent, group_mapping Mapping, class Synchronizer = detail::cheapest_synchronizer>
generic_group(const Mistaken&, const Parent&, Mapping, Synchronizer = {})
    -> generic_group<typename detail::not_a_unit<Mistaken>::type, Parent, Mapping, Synchronizer>;

// A part with its own ranks that waits at its parent's barrier. The mapping must leave no unit out, and all siblings
// make each sync and each collective call together.
template <hierarchy_level Unit, group Parent, group_mapping Mapping>
class virtual_group : public generic_group<Unit, Parent, Mapping, detail::parents_synchronizer> {
 public:
  template <hierarchy_level Named>
  COHORT_DEVICE virtual_group(Named unit, const Parent& parent, const Mapping& mapping)
      : generic_group<Unit, Parent, Mapping, detail::parents_synchronizer>(unit, parent, mapping) {}
};

template <hierarchy_level Unit, group Parent, group_mapping Mapping>
virtual_group(Unit, const Parent&, Mapping) -> virtual_group<detail::level_t<Unit>, Parent, Mapping>;

template <group Mistaken, group Parent, group_mapping Mapping>
virtual_group(const Mistaken&, const Parent&, Mapping)
    -> virtual_group<typename detail::not_a_unit<Mistaken>::type, Parent, Mapping>;

namespace detail {

// The team that `tile<N>` splits. That is the parent's, or the caller's block if the parent spans blocks.
template <class Parent>
using tile_source = conditional_t<team_t<Parent>::cluster_blocks || team_t<Parent>::grid_blocks,
                                  block_team<team_t<Parent>>, team_t<Parent>>;

template <size_t N, class Parent, class Synchronizer>
struct tile_traits {
  using source = tile_source<Parent>;
  static_assert(N > 0 && (warp_size % N == 0 || N % warp_size == 0),
                "cohort: a tile's size divides 32 or is a multiple of it; for other sizes use generic_group with "
                "group_by");
  static_assert(source::within_block && source::contiguous && source::alignment % min_of(N, warp_size) == 0,
                "cohort: a tile needs a parent of consecutive threads that starts at a multiple of the tile's size, "
                "or of 32; use generic_group with group_by");
  static_assert(N <= source::max_size, "cohort: this tile is larger than its parent can be; split a larger group");
  using level = conditional_t<N <= warp_size, warp_level, block_level>;
  using source_level = conditional_t<is_same_v<source, team_t<Parent>>, typename Parent::level_type, block_level>;
  using builder = part_builder<thread_level, source_level, source, group_by<N>, Synchronizer, N>;
  using base = part_group<thread_level, level, builder>;
};

template <size_t N, class Parent, class Synchronizer>
class tile_group : public tile_traits<N, Parent, Synchronizer>::base {
  using traits = tile_traits<N, Parent, Synchronizer>;

 public:
  COHORT_DEVICE tile_group(const Parent& parent, const Synchronizer& synchronizer)
      : traits::base(traits::builder::build(source_of(parent), {}, synchronizer)) {}

 private:
  COHORT_DEVICE static typename traits::source source_of([[maybe_unused]] const Parent& parent) {
    if constexpr (is_same_v<typename traits::source, team_t<Parent>>) {
      return whole_tiles(access::team(parent));
    } else {
      return whole_tiles({});
    }
  }

  COHORT_DEVICE static typename traits::source whole_tiles(const typename traits::source& source) {
    COHORT_CHECK(!source.member() || source.size() % N == 0,
                 "a tile's size must divide its parent's; launch a multiple of it, or use generic_group with "
                 "group_by{n, ragged}");
    return source;
  }
};

}  // namespace detail

// A group of N consecutive threads of `parent`. N must divide the parent's size.
template <detail::size_t N, group Parent, group_synchronizer Synchronizer = detail::cheapest_synchronizer>
[[nodiscard]] COHORT_DEVICE detail::tile_group<N, Parent, Synchronizer> tile(const Parent& parent,
                                                                             const Synchronizer& synchronizer = {}) {
  return {parent, synchronizer};
}

namespace detail {

template <class Hierarchy>
struct coalesced_traits {
  using warp = level_team<warp_level, Hierarchy>;
  using members = part_members<thread_level, typename warp::members_type, lane_part, no_facts, promise::nothing>;
  using heritage = lineage<warp, no_facts, plain_maker, lane_barrier>;
  using type = team<members, lane_barrier, part_siblings<heritage, typename warp::members_type, 1>>;

  COHORT_DEVICE static type build(unsigned lanes) {
    launch_shape<Hierarchy>::check();
    return {{{}, detail::part_of_lanes(lanes, warp::lane(), 0, 1)}, {{}, lanes}, {{0}, 0, 1}};
  }
};

// Specialised for another library's group type, with `of(handle)` to give its lanes. cooperative_groups.cuh does so.
template <class Handle>
struct foreign_lanes {};

template <class Handle>
concept names_lanes = requires { &foreign_lanes<Handle>::of; };

}  // namespace detail

// The lanes that happen to be executing this instruction together. Lanes that took the same branch may still be split
// over several such groups; to name them all, use binary_partition.
template <class Hierarchy = hierarchy<>>
class coalesced_group
    : public detail::group_base<thread_level, warp_level, typename detail::coalesced_traits<Hierarchy>::type> {
  using traits = detail::coalesced_traits<Hierarchy>;

 public:
  COHORT_DEVICE coalesced_group()
      : detail::group_base<thread_level, warp_level, typename traits::type>(
            traits::build(detail::arch::active_lanes())) {}

  // The lanes of a cooperative_groups::coalesced_group, all of which make it together.
  template <detail::names_lanes Handle>
  COHORT_DEVICE explicit coalesced_group(const Handle& handle)
      : detail::group_base<thread_level, warp_level, typename traits::type>(
            traits::build(detail::foreign_lanes<Handle>::of(handle))) {}

  template <detail::describes<warp_level> Source>
    requires detail::is_same_v<detail::hierarchy_t<warp_level, Source>, Hierarchy>
  COHORT_DEVICE explicit coalesced_group(const Source& /*source*/) : coalesced_group() {}
};

template <detail::describes<warp_level> Source>
coalesced_group(const Source&) -> coalesced_group<detail::hierarchy_t<warp_level, Source>>;

}  // namespace cohort::inline COHORT_ABI
