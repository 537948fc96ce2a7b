// Builds the team of a part from its parent, a mapping and a synchronizer. generic_group, virtual_group and tile use
// it.
#pragma once

#include <cohort/group/group_base.cuh>
#include <cohort/group/synchronizers.cuh>

namespace cohort::detail {

// What a part passes down to the groups that nest in it, so that they can avoid its barrier ids. `only_child` says that
// neither it nor any enclosing part has siblings, and `named_by_user` that the user chose the ids of one of them.
template <class Parent, class Facts, class Maker, class Barrier>
struct lineage {
  static constexpr bool only_child = Parent::only_child && Facts::count == 1;
  static constexpr bool named_by_user = Parent::named_by_user || Maker::names_ids;
  // The ids that are known at compile time to be taken. Without a static count, a barrier's mask is only an upper
  // bound, so it is left out here and `ids_taken` is checked at run time.
  static constexpr unsigned static_ids_taken =
      Parent::static_ids_taken | (is_static(Facts::count) && Parent::only_child ? Barrier::barrier_ids : 0);

  unsigned ids_taken;
};

// The siblings of a part are the groups that its mapping makes of the same parent.
template <class Lineage, class ParentMembers, size_t StaticCount>
struct part_siblings : Lineage {
  typename ParentMembers::index_type index;
  typename ParentMembers::index_type sibling_count;

  template <class Level, class Parent>
  static constexpr bool accepts_parent =
      cuda::std::is_base_of_v<ParentMembers, members_t<Parent, typename ParentMembers::hierarchy_type>>;

  template <class Level, class Parent, class Hierarchy>
  static constexpr size_t static_siblings = StaticCount;

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE auto count_siblings(const Parent& /*parent*/, Hierarchy /*h*/) const {
    return sibling_count;
  }

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE auto sibling_rank(const Parent& /*parent*/, Hierarchy /*h*/) const {
    return index;
  }
};

// The siblings of a `tile<N>`. It starts at a multiple of N, so it has a rank in any group that holds it, and not only
// in its parent.
template <class Lineage, size_t N>
struct tile_siblings : Lineage {
  template <class Level, class Parent>
  static constexpr bool accepts_parent = counted_in<Parent, thread_level>;

  template <class Level, class Parent, class Hierarchy>
  static constexpr size_t static_siblings = is_static(members_t<Parent, Hierarchy>::template static_count<thread_level>)
                                                ? members_t<Parent, Hierarchy>::template static_count<thread_level> / N
                                                : dynamic_extent;

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE static auto count_siblings(const Parent& parent, Hierarchy h) {
    return thread_level::count(parent, h) / static_cast<unsigned>(N);
  }

  template <class Level, class Parent, class Hierarchy>
  COHORT_DEVICE static auto sibling_rank(const Parent& parent, Hierarchy h) {
    return thread_level::rank(parent, h) / static_cast<unsigned>(N);
  }
};

// Works out the types of a part's members, barrier and siblings, and builds its team. `Tile` is N for a `tile<N>`, and
// 0 for any other part.
template <class Unit, class Level, class Parent, class Mapping, class Synchronizer, size_t Tile = 0>
struct part_builder {
  using maker = barrier_maker<Synchronizer>;
  using parent_members = typename Parent::members_type;
  using facts = mapping_facts<Mapping, Parent::template static_count<Unit>>;
  using members = divided_t<Unit, maker::promises, parent_members, Mapping>;
  using barrier = decltype(maker::template make<facts, Level>(
      cuda::std::declval<Synchronizer>(), cuda::std::declval<members>(), cuda::std::declval<Parent>()));
  using heritage = lineage<Parent, facts, maker, barrier>;
  using siblings =
      conditional_t<Tile == 0, part_siblings<heritage, parent_members, facts::count>, tile_siblings<heritage, Tile>>;
  using type = team<members, barrier, siblings>;
  using owner = typename maker::template owner<type>;

  COHORT_DEVICE static type build(const Parent& parent, const Mapping& mapping, const Synchronizer& synchronizer) {
    const members where = detail::divide<Unit, maker::promises>(static_cast<const parent_members&>(parent), mapping);
    const barrier wait_at = maker::template make<facts, Level>(synchronizer, where, parent);
    heritage passed_down{parent.ids_taken};
    if constexpr (barrier::barrier_ids != 0) {
      // Mark as taken the lowest ids of the barrier's mask, one for each sibling, and this part's own id. The rest of
      // the mask may be for the parts of the parent's siblings.
      const unsigned first = arch::lowest_bit(barrier::barrier_ids);
      passed_down.ids_taken |=
          (low_bits(where.part.count) << first & barrier::barrier_ids) | 1U << ((first + wait_at.offset) % 32);
    }
    if constexpr (Tile == 0) {
      return {where, wait_at, siblings{passed_down, where.part.index, where.part.count}};
    } else {
      return {where, wait_at, siblings{passed_down}};
    }
  }
};

template <class Unit, class Level, class Builder>
class part_group : public group_base<Unit, Level, typename Builder::type> {
 protected:
  COHORT_DEVICE explicit part_group(const typename Builder::type& team)
      : group_base<Unit, Level, typename Builder::type>(team), owner_(team) {}

 private:
  typename Builder::owner owner_;
};

// The builder for a part counted in `Unit`s of a group.
template <class Unit, class Parent, class Mapping, class Synchronizer>
struct checked_builder {
  static_assert(unit_same_as_or_below<Unit, unit_t<Parent>>,
                "cohort: a group cannot be split in a unit above its own; pass a lower unit, or split the block");
  using type = part_builder<Unit, typename Parent::level_type, team_t<Parent>, Mapping, Synchronizer>;
};

template <class Unit, class Parent, class Mapping, class Synchronizer>
using builder_t = typename checked_builder<Unit, Parent, Mapping, Synchronizer>::type;

}  // namespace cohort::detail
