// histogram_clear, which zeroes a histogram's counts. Every member calls.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/histogram/counters.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct histogram_clear_verb : verb_base {
  COHORT_USAGE("histogram_clear(group, counts)")

  template <group Group, any_data Counts, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Counts&& counts, const Options&... /*options*/) const {
    static_assert(detail::only_options<kinds::memory, Options...>(), "cohort: histogram_clear takes only the counts");
    const auto team = detail::team_with_own_barrier(g);
    counters<team_t<Group>, counts_t<Counts>>(team, detail::as_counts(counts)).clear(team);
  }
};

}  // namespace detail

// histogram_clear(g, counts): syncs, zeroes the counts, and syncs.
COHORT_CONSTANT detail::histogram_clear_verb histogram_clear{};

}  // namespace cohort::inline COHORT_ABI
