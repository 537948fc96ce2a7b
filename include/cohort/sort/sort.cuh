// sort: sorts keys alone. sorting_verb.cuh has the contract of all the sorts.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct sort_verb : sorting_verb {
  COHORT_USAGE("sort(group, keys, options...)")

  template <group Group, any_data Keys, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, const Options&... options) const {
    if constexpr (memory_range<Keys>) {
      check(kernel_checks(g), keys, keys.count, options...);
      run_on_range<sort_carries::nothing>(g, keys, options...);
    } else {
      run<sort_carries::nothing>(g, keys, options...);
    }
  }

  // `longest` is the most keys that are sorted together: the longest segment, or else the whole range.
  COHORT_RULES_FOR(class Iterator, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& keys, uint64_t /*longest*/,
                                       const Options&... options) {
    check_table<kinds::none, Options...>(checks, keys, detail::key_column(keys, options...));
  }
};

}  // namespace detail

// sort(g, keys, options...): least first.
COHORT_CONSTANT detail::sort_verb sort{};

}  // namespace cohort::inline COHORT_ABI
