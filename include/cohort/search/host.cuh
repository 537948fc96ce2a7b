// lower_bound, upper_bound and merge from the host. Each kernel calls the device verb on its whole grid. Those verbs
// never make one block wait for another, so an ordinary launch is enough.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/search/bounds.cuh>
#include <cohort/search/merge.cuh>

namespace cohort::detail {

template <class Verb>
struct searching_on_host : host_verb {
  static constexpr unsigned blocks_an_sm = 4;
  using body = on_grid<Verb, blocks_an_sm>;

  template <class A, class B, any_data Output, option... Options>
  static auto check(const host_checks& checks, const range<A>& a, const range<B>& b, const Output& out,
                    const Options&... options) {
    Verb::check(checks, a, b, out, options...);
  }

 protected:
  // The launch for a merge path of `length` steps. Each warp starts with a search over the whole of both ranges, which
  // is slow, so there is only one wave of blocks.
  static launch_config config_for_path(const device& target, uint64_t length) {
    constexpr unsigned steps_a_thread = 15;

    return body::config(target, length, steps_a_thread, body::blocks_an_sm);
  }
};

template <bound Side>
struct on_host<bound_verb<Side>> : searching_on_host<bound_verb<Side>> {
  static constexpr const char* name = Side == bound::lower ? "cohort::lower_bound" : "cohort::upper_bound";

  template <class A, class B, class... Args>
  static void run(call_context& context, const range<A>& sorted, const range<B>& needles, const Args&... args) {
    using body = typename on_host::body;
    const launch_config config = has_option<sorted_needles, Args...>
                                     ? on_host::config_for_path(context.target, sorted.count + needles.count)
                                     : body::config(context.target, needles, 1);
    context.launch<body>(config, sorted, needles, args...);
  }
};

template <>
struct on_host<merge_verb> : searching_on_host<merge_verb> {
  static constexpr const char* name = "cohort::merge";

  template <class A, class B, class... Args>
  static void run(call_context& context, const range<A>& a, const range<B>& b, const Args&... args) {
    context.launch<body>(config_for_path(context.target, a.count + b.count), a, b, args...);
  }
};

}  // namespace cohort::detail
