// invoke_one, in which one member runs a function on behalf of the group. Every member calls invoke_one.
#pragma once

#include <cohort/shuffle/broadcast.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct invoke_one_verb : verb_base {
  COHORT_USAGE("invoke_one(group, f), where f takes no arguments")

  template <class Group, class Result>
  using scratch_layout = broadcast_verb::scratch_layout<Group, Result>;

  template <class Result>
  using grid_value = Result;

  template <group Group, class Function, class... Options>
    requires cuda::std::is_invocable_v<Function&>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Function&& function, const Options&... options) const {
    static_assert(detail::only_options<kinds::memory, Options...>(),
                  "cohort: the options of invoke_one are scratch and workspace");
    using result = remove_cvref_t<decltype(function())>;
    const bool chosen = detail::team_of(g).is_root();
    if constexpr (cuda::std::is_void_v<result>) {
      if (chosen) function();
    } else {
      return broadcast_verb{}(g, chosen ? result{function()} : detail::blank<result>(), options...);
    }
  }
};

}  // namespace detail

// invoke_one(g, f): the first thread calls `f()`, and every member gets its result. If `f` returns void, nothing is
// synced.
COHORT_CONSTANT detail::invoke_one_verb invoke_one{};

}  // namespace cohort::inline COHORT_ABI
