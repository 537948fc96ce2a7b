// for_each, which calls a function on each element of a range.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct for_each_verb : verb_base {
  COHORT_USAGE("for_each(group, range, function[, transform{f}])")

  template <group Group, class Iterator, any_data Function, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& data, Function function,
                                const Options&... options) const {
    static_assert(detail::only_options<kinds::of<kinds::transform, kinds::memory>, Options...>(),
                  "cohort: the only option of for_each is transform");
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, options...);
    const auto seen = detail::as_seen(data, options...);
    using T = element_t<decltype(seen)>;
    if constexpr (cuda::std::is_invocable_v<Function&, T>) {
      detail::for_each_element(team, seen, absent{}, [&](const T& element, uint64_t /*at*/) { function(element); });
    } else if constexpr (cuda::std::is_invocable_v<Function&, T, uint64_t>) {
      // Neighbouring positions go to neighbouring threads, so that the function's own accesses coalesce.
      constexpr unsigned in_flight = 4;
      detail::for_each_element<in_flight, 1>(team, seen, absent{},
                                             [&](const T& element, uint64_t at) { function(element, at); });
    } else {
      using reference = decltype(seen.first[0]);
      constexpr bool takes_position = !cuda::std::is_invocable_v<Function&, reference>;
      static_assert(
          !takes_position || cuda::std::is_invocable_v<Function&, reference, uint64_t>,
          "cohort: the function of for_each takes an element, or an element and its position; only that of an array "
          "can be changed through a reference");
      for (uint64_t at = team.thread_rank(); at < seen.count; at += team.size()) {
        if constexpr (takes_position) {
          function(seen.first[static_cast<cuda::std::ptrdiff_t>(at)], at);
        } else {
          function(seen.first[static_cast<cuda::std::ptrdiff_t>(at)]);
        }
      }
    }
  }
};

}  // namespace detail

// for_each(g, range, f): calls `f(x)`, or else `f(x, position)`, exactly once for each element, in no particular order
// or thread. Every member calls, and nothing is synced.
COHORT_CONSTANT detail::for_each_verb for_each{};

}  // namespace cohort::inline COHORT_ABI
