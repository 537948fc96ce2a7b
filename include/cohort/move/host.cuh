// copy, fill, for_each, gather and scatter from the host. Each launches the device verb on a grid, whose blocks never
// wait for each other.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/move/copy.cuh>
#include <cohort/move/fill.cuh>
#include <cohort/move/for_each.cuh>
#include <cohort/move/gather.cuh>
#include <cohort/move/scatter.cuh>

namespace cohort::detail {

template <class Verb>
struct moving_on_host : host_verb {
  static constexpr int accesses_in_flight = 4;  // for each thread

  template <class Iterator, class... Args>
  static void run(call_context& context, const range<Iterator>& data, const Args&... args) {
    constexpr size_t at_once = one_of<Verb, copy_verb, fill_verb, for_each_verb>
                                   ? ceil_div(arch::vector_bytes, sizeof(iterated_t<Iterator>))
                                   : 1;
    context.launch<on_grid<Verb>>(on_grid<Verb>::config(context.target, data, accesses_in_flight * at_once), data,
                                  args...);
  }
};

template <>
struct on_host<copy_verb> : moving_on_host<copy_verb> {
  static constexpr const char* name = "cohort::copy";

  template <class Iterator, any_data Output, option... Options>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Output& out,
                    const Options&... /*options*/) {
    detail::check_mapped(checks, data, out);
  }
};

template <>
struct on_host<fill_verb> : moving_on_host<fill_verb> {
  static constexpr const char* name = "cohort::fill";

  // The value to fill with is passed unchanged, even if it is of a type that other verbs take for memory.
  template <class Arg>
  static auto argument(Arg& arg) {
    if constexpr (option<Arg> || memory_range<Arg>) {
      return host_verb::argument(arg);
    } else {
      return arg;
    }
  }

  template <class Iterator, any_data Value, option... Options>
  static void check(const host_checks& /*checks*/, const range<Iterator>& /*to*/, const Value& /*value*/,
                    const Options&... /*options*/) {}
};

template <>
struct on_host<for_each_verb> : moving_on_host<for_each_verb> {
  static constexpr const char* name = "cohort::for_each";

  template <class Iterator, any_data Function, option... Options>
  static void check(const host_checks& /*checks*/, const range<Iterator>& /*data*/, const Function& /*function*/,
                    const Options&... /*options*/) {}
};

template <one_of<gather_verb, scatter_verb> Verb>
struct on_host<Verb> : moving_on_host<Verb> {
  static constexpr indexed_side side = is_same_v<Verb, gather_verb> ? indexed_side::from : indexed_side::to;
  static constexpr const char* name = side == indexed_side::from ? "cohort::gather" : "cohort::scatter";

  template <class Iterator, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& map, const Args&... args) {
    constexpr bool may_be_in_place = false;
    detail::check_map<range<Iterator>, Args...>();
    (detail::check_column<side>(checks, args, map.count, may_be_in_place, args...), ...);
  }
};

}  // namespace cohort::detail
