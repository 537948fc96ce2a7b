// argsort: sorts keys, and tells where each came from. sorting_verb.cuh has the contract of all the sorts.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct argsort_verb : sorting_verb {
  COHORT_USAGE("argsort(group, keys, indices, options...)")

  template <group Group, any_data Keys, any_data Indices, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Indices&& indices, const Options&... options) const {
    if constexpr (memory_range<Keys>) {
      const auto out = detail::as_output(indices);
      check(kernel_checks(g), keys, keys.count, out, options...);
      const auto order = run_on_range<sort_carries::origins>(g, keys, options...);
      detail::write_held_items(detail::start_of(out), order.origins, order.target);
    } else {
      using index = element_t<Indices>;
      static_assert(item_count<Indices> == item_count<Keys>, "cohort: argsort needs one integer index for each key");
      const auto order = run<sort_carries::origins>(g, keys, options...);
      check_width<index>(kernel_checks(g), order.target.count);
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Keys>; ++k) {
        if (order.target.holds(k)) detail::set_item(indices, k, static_cast<index>(order.origins[k]));
      }
    }
  }

  COHORT_RULES_FOR(class Iterator, any_data Indices, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& keys, uint64_t longest,
                                       const Indices& indices, const Options&... options) {
    check_table<kinds::keep_keys, Options...>(checks, keys, detail::key_column(keys, options...),
                                              column{position_iterator{}, indices});
    if constexpr (number<destination_t<Indices>> || cuda::std::is_pointer_v<start_t<Indices>>)
      check_width<destination_t<Indices>>(checks, longest);
  }

 private:
  COHORT_EITHER_SIDE
  template <class Index, class Checks>
  COHORT_HOST_DEVICE static auto check_width(const Checks& checks, uint64_t count) {
    static_assert(integer<Index>, "cohort: argsort needs one integer index for each key");
    COHORT_RULE(checks, detail::can_number<Index>(count),
                "the indices of argsort are too narrow for the positions; use a wider integer");
  }
};

}  // namespace detail

// argsort(g, keys, indices, options...): sorts the keys, and writes the position that each came from.
COHORT_CONSTANT detail::argsort_verb argsort{};

}  // namespace cohort::inline COHORT_ABI
