// reduce_scatter, which does several reductions at once and gives each result to one member. The rules of a call are
// those of `reduce`.
#pragma once

#include <cohort/reduce/many.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct reduce_scatter_verb : many_folds_verb {
  COHORT_USAGE("reduce_scatter(group, items, f[, op], options...), where the items are an array")

  template <group Group, items Items, any_data Receiver, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Items& data, Receiver&& receive, const Args&... args) const {
    using steps = many_folds<team_t<Group>, Items, written_as<void>, Args...>;
    const auto team = detail::team_of(g);
    const auto active = steps::active(team, args...);
    detail::scatter_many(
        team, steps::lifted(data), steps::traits::operator_in(args...), active,
        detail::memory_for<scratch_layout<Group, Items, Args...>>(team, args...),
        [&](unsigned k, const typename steps::value& folded) {
          receive(k, detail::convert<typename steps::traits::result>(steps::finished(folded, active, args...)));
        });
  }
};

}  // namespace detail

// reduce_scatter(g, items, f[, op], options...): for each k, folds all members' item k, and calls `f(k, result)` in one
// member. `f` must not sync or call a collective.
COHORT_CONSTANT detail::reduce_scatter_verb reduce_scatter{};

}  // namespace cohort::inline COHORT_ABI
