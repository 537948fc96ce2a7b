// compact from the host. The stable form is a sweep with decoupled look-back. With `append_at`, a grid runs the same
// code as in a user's kernel.
#pragma once

#include <cohort/partition/compact.cuh>
#include <cohort/scan/host/sweep.cuh>

namespace cohort::detail {

template <>
struct on_host<compact_verb> : packing_on_host<compact_verb> {
  static constexpr const char* name = "cohort::compact";

  template <class Iterator, any_data Keep, any_data Output, class... Options>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Keep& keep, const Output& out,
                    const Options&... options) {
    packing_on_host::check(checks, data, keep, out, options...);
    if constexpr (given<kinds::append_at, Options...>)
      checks.writes(range{detail::pick<kinds::append_at>(options...).counter, 1}, "the counter of append_at");
  }

  template <class Iterator, class... Args>
  static auto run(call_context& context, const range<Iterator>& data, const Args&... args) {
    if constexpr (given<kinds::append_at, Args...>) {
      using body = on_grid<compact_verb>;
      constexpr size_t each = appended_items<element_t<seen_t<range<Iterator>, Args...>>>;
      context.launch<body>(body::config(context.target, data, each), data, args...);
    } else {
      return packing_on_host::run(context, data, args...);
    }
  }
};

}  // namespace cohort::detail
