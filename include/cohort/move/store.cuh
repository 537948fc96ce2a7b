// store, which writes a group's items to a range.
#pragma once

#include <cohort/move/tile.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct store_verb : verb_base {
  COHORT_USAGE("store(group, range, items[, striped])")

  template <group Group, any_data Range, any_data Items, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& to, const Items& data, const Options&... options) const {
    static_assert(!given<kinds::transform, Options...>,
                  "cohort: transform is for a range that is read; apply the function to the items yourself");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_range<Items>(team, to, options...);
    detail::check_output(kernel_checks(team), to, 0);
    detail::write_all_items(team, to.first, data, where);
  }
};

}  // namespace detail

// store(g, range, items[, striped]): the inverse of `load`. What it writes is visible to the group after its next sync.
COHORT_CONSTANT detail::store_verb store{};

}  // namespace cohort::inline COHORT_ABI
