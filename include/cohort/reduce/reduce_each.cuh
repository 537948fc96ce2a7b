// reduce_each, which does several reductions at once and gives every member all the results. The rules of a call are
// those of `reduce`.
#pragma once

#include <cohort/reduce/many.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct reduce_each_verb : many_folds_verb {
  COHORT_USAGE("reduce_each(group, items[, op], options...), where the items are an array")

  template <group Group, items Items, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Items&& data, const Args&... args) const {
    using steps = many_folds<team_t<Group>, remove_cvref_t<Items>, written_in_place<Items>, Args...>;
    const auto team = detail::team_of(g);
    const auto active = steps::active(team, args...);
    const auto results = detail::reduce_many(team, steps::lifted(data), steps::traits::operator_in(args...), active,
                                             detail::memory_for<scratch_layout<Group, Items, Args...>>(team, args...));
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Items>; ++k) {
      detail::set_item(data, k, detail::convert<element_t<Items>>(steps::finished(results[k], active, args...)));
    }
  }
};

}  // namespace detail

// reduce_each(g, items[, op], options...): replaces item k, in every member, with the fold of all members' item k.
// Here `valid{n}` counts threads.
COHORT_CONSTANT detail::reduce_each_verb reduce_each{};

}  // namespace cohort::inline COHORT_ABI
