// Sorting keys alone. sorting_verb.cuh has the rules.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort {
namespace detail {

struct sort_verb : sorting_verb {
  COHORT_USAGE("sort(group, keys, options...)")

  template <group Group, any_data Keys, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, const Options&... options) const {
    if constexpr (memory_range<Keys>) {
      run_on_range<sort_carries::nothing>(g, keys, options...);
    } else {
      run<sort_carries::nothing>(g, keys, options...);
    }
  }
};

}  // namespace detail

// sort(g, keys, options...): least first.
COHORT_CONSTANT detail::sort_verb sort{};

}  // namespace cohort
