// fill, which writes one value to every element of a range.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/call/verb.cuh>
#include <cohort/move/runs.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct fill_verb : verb_base {
  COHORT_USAGE("fill(group, range, value)")

  template <group Group, any_data Range, any_data Value, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& to, const Value& value,
                                const Options&... /*options*/) const {
    static_assert(memory_range<Range>, "cohort: fill writes a range; pass range{pointer, count}");
    static_assert(detail::only_options<kinds::memory, Options...>(), "cohort: fill takes a range and a value");
    const auto team = detail::team_with_own_barrier(g);
    detail::check_output(kernel_checks(team), to, 0);
    detail::check_same(team, to);
    auto out = detail::start_of(to);
    using T = conditional_t<cuda::std::is_pointer_v<decltype(out)>, element_t<Range>, whole_value_t<Value>>;
    detail::copy_elements(team, repeat<T>{detail::convert<T>(detail::whole_value(value))}, to.count, out);
  }
};

}  // namespace detail

// fill(g, range, value): sets every element to the value, converted, in vectors at any alignment. Every member calls
// with the same value, and nothing is synced: what is written is visible after the group's next sync.
COHORT_CONSTANT detail::fill_verb fill{};

}  // namespace cohort::inline COHORT_ABI
