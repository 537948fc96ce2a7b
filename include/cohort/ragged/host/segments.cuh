// Reductions and scans within segments, and expand, from the host.
#pragma once

#include <cohort/ragged/expand.cuh>
#include <cohort/ragged/host/look_back.cuh>
#include <cohort/ragged/host/rows.cuh>
#include <cohort/ragged/scan.cuh>
#include <cohort/reduce/host/reduce.cuh>
#include <cohort/scan/host/scan.cuh>

namespace cohort::detail {

// The kernel of a segmented reduction or scan that folds values of type `T`. On an H200, a reduction of segments of
// about 32 elements is a tenth faster with one large block an SM, and a scan is a little faster with four small ones.
template <class Verb, needs_carry When, class T>
struct segments_body {
  static constexpr size_t largest_small_value = 16;  // bytes
  static constexpr bool is_small = sizeof(T) <= largest_small_value;
  static constexpr unsigned large_block = 1024;
  static constexpr unsigned small_block = 256;
  static constexpr unsigned threads_an_sm = is_small ? 1024 : 512;
  static constexpr unsigned threads =
      block_threads(When == needs_carry::at_an_end && is_small ? large_block : small_block);
  static constexpr unsigned blocks_an_sm = threads_an_sm / threads;
  using block = team_t<block_of<threads>>;
  using team = look_back_team<When, threads>;

  template <class Form, class Output, class... Args>
  COHORT_DEVICE static void run(const tile_states& states, const Form& form, const Output& out, const Args&... args) {
    detail::check_form(kernel_checks(block{}), form);
    const unsigned blocks = team::blocks_for(form, sizeof(T));
    if (arch::block_index().x >= blocks) return;
    if constexpr (When == needs_carry::always) {
      Verb::run_on_form(team(states, blocks), absent{}, form, out, args...);
    } else {
      detail::run_on_segments(team(states, blocks), form, out, Verb::template job_for<Form, Output>(args...), absent{},
                              args...);
    }
  }

  template <class Form, class Output, class... Args>
  static void launch(call_context& context, const Form& form, const Output& out, const Args&... args) {
    const unsigned blocks = team::blocks_for(form, sizeof(T));
    context.launch<segments_body>({blocks, threads}, context.states_for<open_fold<T>>(blocks), form, out, args...);
  }
};

// reduce, arg_max and arg_min.
template <class Plain>
struct on_host<in_segments<Plain>> : host_verb {
  using verb = in_segments<Plain>;
  static constexpr const char* name = on_host<Plain>::name;

  template <ragged_data Form, any_data Output, class... Args>
  static auto check(const host_checks& checks, const Form& form, const Output& out, const Args&... args) {
    verb::check(checks, form, out, args...);
  }

  template <ragged_data Form, any_data Output, class... Args>
  static void run(call_context& context, const Form& form, const Output& out, const Args&... args) {
    if constexpr (!has_offsets<Form> &&
                  (!is_same_v<Plain, reduce_verb> || fold_types<flat_t<Form>, Args...>::commutes)) {
      detail::reduce_rows<verb>(context, form, out, args...);
    } else {
      segments_body<verb, needs_carry::at_an_end, typename verb::template folded_t<Form, Output, Args...>>::launch(
          context, form, out, args...);
    }
  }
};

template <scan_kind Kind>
struct on_host<in_segments<scan_verb<Kind>>> : mapping_on_host<in_segments<scan_verb<Kind>>> {
  using verb = in_segments<scan_verb<Kind>>;
  using mapping_on_host<verb>::check;
  using mapping_on_host<verb>::run;
  static constexpr const char* name = scan_name<Kind>;

  template <ragged_data Form, any_data Output, class... Args>
  static auto check(const host_checks& checks, const Form& form, const Output& out, const Args&... args) {
    verb::check(checks, form, out, args...);
  }

  template <ragged_data Form, any_data Output, class... Args>
  static void run(call_context& context, const Form& form, const Output& out, const Args&... args) {
    segments_body<verb, needs_carry::always, typename verb::template folded_t<Form, Output, Args...>>::launch(
        context, form, out, args...);
  }
};

template <>
struct on_host<expand_verb> : host_verb {
  static constexpr const char* name = "cohort::expand";

  struct body {
    static constexpr unsigned threads = block_threads(256);
    static constexpr unsigned blocks_an_sm = 8;

    template <class... Args>
    COHORT_DEVICE static void run(const Args&... args) {
      expand_verb{}(this_grid<hierarchy<block_dims<threads>>>{}, args...);
    }
  };

  template <class Iterator, any_data Function, option... Options>
  static void check(const host_checks& /*checks*/, const range<Iterator>& /*offsets*/, const Function& /*function*/,
                    const Options&... /*options*/) {}

  // The host cannot tell how many positions there are, so it fills the device.
  template <class... Args>
  static void run(call_context& context, const Args&... args) {
    context.launch<body>({context.target.sms * body::blocks_an_sm, body::threads}, args...);
  }
};

}  // namespace cohort::detail
