// Sorting keys, and telling where they came from. sorting_verb.cuh has the rules.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort {
namespace detail {

struct argsort_verb : sorting_verb {
  COHORT_USAGE("argsort(group, keys, indices, options...)")

  template <group Group, any_data Keys, any_data Indices, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Indices&& indices, const Options&... options) const {
    if constexpr (memory_range<Keys>) {
      auto out = detail::output_for(g, keys, indices);
      if constexpr (cuda::std::is_pointer_v<decltype(out)>) check_width<iterated_t<decltype(out)>>(keys.count);
      const auto order = run_on_range<sort_carries::origins, kinds::keep_keys>(g, keys, options...);
      detail::write_held_items(out, order.origins, order.target);
    } else {
      using index = element_t<Indices>;
      static_assert(item_count<Indices> == item_count<Keys>, "cohort: argsort needs one integer index for each key");
      const auto order = run<sort_carries::origins>(g, keys, options...);
      check_width<index>(order.target.count);
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Keys>; ++k) {
        if (order.target.holds(k)) detail::set_item(indices, k, static_cast<index>(order.origins[k]));
      }
    }
  }

  template <class Index>
  COHORT_CONSTEXPR static bool can_index(uint64_t count) {
    static_assert(integer<Index>, "cohort: argsort needs one integer index for each key");
    return count == 0 || (count - 1) >> min_of(detail::value_bits<Index>(), 63) == 0;
  }

 private:
  template <class Index>
  COHORT_DEVICE static void check_width(uint64_t count) {
    COHORT_REQUIRE(can_index<Index>(count),
                   "the indices of argsort are too narrow for the positions; use a wider integer");
  }
};

}  // namespace detail

// argsort(g, keys, indices, options...): sorts the keys, and writes the position that each came from.
COHORT_CONSTANT detail::argsort_verb argsort{};

}  // namespace cohort
