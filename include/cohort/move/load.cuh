// From memory into items.
#pragma once

#include <cohort/move/tile.cuh>

namespace cohort {
namespace detail {

struct load_verb : verb_base {
  COHORT_USAGE("load(group, range, items, options...)")

  template <group Group, any_data Range, any_data Items, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& from, Items&& data, const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_range<Items>(team, from, options...);
    detail::check_reachable(team, from);
    const auto found =
        detail::read_items<item_count<Items>>(detail::start_of(detail::as_seen(from, options...)), where);
    constexpr unsigned run = decltype(where)::run;
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Items>; ++k) {
      if constexpr (number<element_t<decltype(found)>> && number<element_t<Items>>) {
        // With no branch round it, the conversion can move past a later load instead of waiting for this one.
        const auto converted = detail::convert<element_t<Items>>(found[k]);
        if (k % run < where.held_from(k / run * run)) detail::set_item(data, k, converted);
      } else if (where.holds(k)) {
        detail::set_item(data, k, detail::convert<element_t<Items>>(found[k]));
      }
    }
  }
};

}  // namespace detail

// load(g, range, items[, striped]): item k gets the element at its position, converted. A short range leaves the other
// items alone. Runs of items move in accesses of up to 16 bytes when the range is aligned for that. Nothing is synced.
COHORT_CONSTANT detail::load_verb load{};

}  // namespace cohort
