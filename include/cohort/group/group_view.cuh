// A copyable handle on a group, which may count the same threads in a lower unit: a block as warps, for example.
#pragma once

#include <cohort/group/group_base.cuh>

namespace cohort::inline COHORT_ABI {

// The same threads, level, siblings and barrier as a `Group`, counted in `Unit`s. It owns nothing, and must not outlive
// a group that owns a barrier.
template <hierarchy_level Unit, group Group>
  requires unit_same_as_or_below<Unit, detail::unit_t<Group>>
class group_view : public detail::group_base<detail::level_t<Unit>, typename Group::level_type, detail::team_t<Group>> {
  using base = detail::group_base<detail::level_t<Unit>, typename Group::level_type, detail::team_t<Group>>;

 public:
  COHORT_DEVICE group_view(const Group& g)  // NOLINT(*-explicit-*): the same group converts freely
    requires detail::is_same_v<detail::level_t<Unit>, detail::unit_t<Group>>
      : base(detail::access::team(g)) {}

  template <hierarchy_level Named>
    requires detail::is_same_v<detail::level_t<Named>, detail::level_t<Unit>>
  COHORT_DEVICE explicit group_view(Named /*unit*/, const Group& g) : base(detail::access::team(g)) {}

  template <hierarchy_level Named, class Other>
    requires detail::is_same_v<detail::level_t<Named>, detail::level_t<Unit>> && unit_same_as_or_below<Unit, Other>
  COHORT_DEVICE explicit group_view(Named /*unit*/, const group_view<Other, Group>& view)
      : base(detail::access::team(view)) {}
};

namespace detail {

template <class Group>
struct viewed {
  using type = Group;
};

template <class Unit, class Group>
struct viewed<group_view<Unit, Group>> {
  using type = Group;
};

}  // namespace detail

template <group Group>
group_view(const Group&) -> group_view<detail::unit_t<Group>, typename detail::viewed<Group>::type>;

template <hierarchy_level Unit, group Group>
  requires unit_same_as_or_below<Unit, detail::unit_t<Group>>
group_view(Unit, const Group&) -> group_view<detail::level_t<Unit>, typename detail::viewed<Group>::type>;

template <group Mistaken, group Group>
group_view(const Mistaken&, const Group&) -> group_view<typename detail::not_a_unit<Mistaken>::type, Group>;

}  // namespace cohort::inline COHORT_ABI
