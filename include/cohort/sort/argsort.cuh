// Sorting keys, and telling where they came from. sorting_verb.cuh has the rules.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort {
namespace detail {

struct argsort_verb : sorting_verb {
  COHORT_USAGE("argsort(group, keys, indices, options...)")

  template <group Group, any_data Keys, any_data Indices, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Indices&& indices, const Options&... options) const {
    using index = element_t<Indices>;
    static_assert(item_count<Indices> == item_count<Keys> && integer<index>,
                  "cohort: argsort needs one integer index for each key");
    const auto order = run<sort_carries::origins>(g, keys, options...);
    const unsigned count = order.target.count;
    COHORT_REQUIRE(count == 0 || is_below(count - 1, uint64_t{1} << min_of(detail::value_bits<index>(), 32)),
                   "the indices of argsort are too narrow for the positions; use a wider integer");
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Keys>; ++k) {
      if (order.target.holds(k)) detail::set_item(indices, k, static_cast<index>(order.origins[k]));
    }
  }
};

}  // namespace detail

// argsort(g, keys, indices, options...): sorts the keys, and writes the position that each came from.
COHORT_CONSTANT detail::argsort_verb argsort{};

}  // namespace cohort
