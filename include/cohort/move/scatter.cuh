// scatter, which writes columns to the positions that a map gives. columns.cuh has the rules.
#pragma once

#include <cohort/move/columns.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct scatter_verb : verb_base {
  COHORT_USAGE("scatter(group, map, column{from, to}..., options...)")

  template <group Group, any_data Map, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Map& map, const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    [[maybe_unused]] const auto where = detail::arrange_map<indexed_side::to>(team, map, args...);
    if constexpr (memory_range<Map>) {
      detail::move_by_range<indexed_side::to>(team, detail::as_seen(map, args...), args...);
    } else {
      (detail::move_directly<indexed_side::to, map_form::items>(team, map, where, 0, args), ...);
    }
  }
};

}  // namespace detail

// scatter(g, map, column{from, to}..., options...): to[map[i]] = from[i]. No two entries may be equal.
COHORT_CONSTANT detail::scatter_verb scatter{};

}  // namespace cohort::inline COHORT_ABI
