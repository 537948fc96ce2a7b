// The plans of the verbs on ragged data.
#pragma once

#include <cohort/gpu/plans.cuh>
#include <cohort/ragged/expand.cuh>
#include <cohort/ragged/reduce_by_key.cuh>
#include <cohort/ragged/scan.cuh>
#include <cohort/ragged/unique.cuh>

namespace cohort::detail {

template <ragged_data Form>
void check_form([[maybe_unused]] const device& target, const Form& form) {
  if constexpr (requires { form.offsets; }) {
    detail::require_reachable(target, form.offsets, 0, "the offsets");
  } else {
    detail::refuse_unless(detail::is_well_formed(form), COHORT_ROWS_RULE);
  }
}

// Blocks of a size that the compiler knows, so that every warp is known to be whole.
template <template <class> class Group, launch_kind Kind, size_t ValueBytes>
struct walking_blocks : launch_base<Group, min_of(ValueBytes <= 16 ? 1024U : 512U, device::most_threads), Kind> {
  using group = Group<hierarchy<block_dims<walking_blocks::threads>>>;

  template <class Form, class... Args>
  static bool suits(const device& target, const Form& form, const Args&... /*args*/) {
    return blocks_for(form) <= target.cluster_blocks;
  }

  template <class Form, class... Args>
  static launch_config config(const device& target, const Form& form, const Args&... /*args*/) {
    return {static_cast<unsigned>(min_of(blocks_for(form), target.sms)), walking_blocks::threads};
  }

 private:
  // A warp takes at least two rows.
  template <class Form>
  static uint64_t blocks_for(const Form& form) {
    const uint64_t length = form.data.count + detail::segments_in(form) * weight_of_an_end;
    return max_of(ceil_div(length, walking_blocks::threads * 2 * row_items(ValueBytes)), 1);
  }
};

template <class Verb, class Form, class... Args>
struct segments_plan : plan_base<in_segments<Verb>, Form, Args...> {
  static constexpr size_t bytes = sizeof(decltype(in_segments<Verb>::template grid_value<Form, Args...>::value));
  using first = walking_blocks<this_cluster, launch_kind::cluster, bytes>;
  using second = walking_blocks<this_grid, launch_kind::cooperative, bytes>;
};

template <class Verb, ragged_data Form, any_data Output, class... Args>
struct plan<in_segments<Verb>, Form, Output, Args...> : segments_plan<Verb, Form, Output, Args...> {
  static void check(const device& target, const Form& form, const Output& output, const Args&... /*args*/) {
    detail::check_form(target, form);
    const auto out = detail::as_memory(output);
    if constexpr (one_of<Verb, scan_verb<scan_kind::inclusive>, scan_verb<scan_kind::exclusive>>) {
      detail::check_mapped(target, form.data, output);
      detail::refuse_unless(!detail::meets_offsets(form, out, form.data.count), COHORT_SCAN_APART_RULE);
    } else {
      const uint64_t count = detail::segments_in(form);
      detail::refuse_unless(detail::has_room(out, count), COHORT_ROOM_RULE);
      detail::require_reachable(target, detail::start_of(out), count, "the output");
      detail::refuse_unless(!detail::meets_form(form, out, count), COHORT_APART_RULE);
    }
  }
};

template <size_t MarkBytes, size_t ValueBytes>
struct run_work {
  template <class Team>
  static constexpr size_t each = detail::run_items<Team>(MarkBytes, ValueBytes);
};

// A sweep that finds runs takes the registers of a smaller block.
template <class Verb, class Work, class Data, class... Args>
struct runs_plan : plan_base<Verb, Data, Args...> {
  using first = one_cluster<Work, 512>;
  using second = resident_grid<Work, 512>;
};

template <scan_kind Kind, class Iterator, any_data Output, class... Args>
struct plan<in_segments<scan_verb<Kind>>, range<Iterator>, Output, Args...>
    : runs_plan<in_segments<scan_verb<Kind>>,
                run_work<sizeof(iterated_t<start_t<decltype(picked_t<kinds::heads, Args...>::marks)>>),
                         sizeof(widest_folded_t<range<Iterator>, Args...>)>,
                range<Iterator>, Output, Args...> {
  static void check(const device& target, const range<Iterator>& data, const Output& out, const Args&... args) {
    detail::check_mapped(target, data, out);
    const auto option = detail::pick<kinds::heads>(args...);
    const auto marks = detail::as_memory(option.marks);
    detail::refuse_unless(detail::has_room(marks, data.count), COHORT_MARKS_RULE);
    detail::require_reachable(target, marks, data.count, "the flags or keys");
    detail::refuse_unless(!detail::extent_of(detail::start_of(detail::as_memory(out)), data.count)
                               .meets(detail::extent_of(detail::start_of(marks), data.count)),
                          COHORT_SCAN_APART_RULE);
  }
};

template <class Output, class Own, class Other>
void check_run_output(const device& target, const Output& output, const Own& own, const Other& other, uint64_t count) {
  const auto out = detail::as_memory(output);
  detail::refuse_unless(detail::has_room(out, count), "an output for runs that is a range needs room for every "
                                                      "element; pass a pointer if you know that there are fewer runs");
  detail::require_reachable(target, out, min_of(count, 1), "the output");
  detail::refuse_unless(!detail::clashes_with_runs(out, own, other, count), COHORT_RUNS_RULE);
}

template <class Iterator, any_data Values, any_data Keys, any_data Folds, class... Args>
struct plan<reduce_by_key_verb, range<Iterator>, Values, Keys, Folds, Args...>
    : runs_plan<reduce_by_key_verb,
                run_work<sizeof(iterated_t<Iterator>),
                         sizeof(widest_folded_t<reduce_by_key_verb::values_range<Values>, Args...>)>,
                range<Iterator>> {
  using result = uint64_t;

  static void check(const device& target, const range<Iterator>& keys, const Values& given, const Keys& keys_out,
                    const Folds& values_out, const Args&... /*args*/) {
    const auto values = detail::as_memory(given);
    detail::refuse_unless(detail::has_room(values, keys.count), COHORT_VALUES_RULE);
    detail::require_reachable(target, values, keys.count, "the values");
    detail::check_run_output(target, keys_out, keys, values, keys.count);
    detail::check_run_output(target, values_out, values, keys, keys.count);
  }

  template <class... Passed>
  static void prepare(cudaStream_t /*stream*/, const Passed&... /*passed*/) {}
};

template <class Iterator, any_data Output, class... Args>
struct plan<unique_verb, range<Iterator>, Output, Args...>
    : runs_plan<unique_verb, sweep_work<sizeof(element_t<seen_t<range<Iterator>, Args...>>)>, range<Iterator>, Output,
                Args...> {
  using result = uint64_t;

  static void check(const device& target, const range<Iterator>& data, const Output& out,
                    [[maybe_unused]] const Args&... args) {
    if constexpr (given<kinds::transform, Args...>) {
      detail::check_run_output(target, out, absent{}, data, data.count);
    } else {
      detail::check_run_output(target, out, data, absent{}, data.count);
    }
    if constexpr (given<kinds::run_lengths, Args...>) {
      auto lengths = detail::pick<kinds::run_lengths>(args...).out;
      detail::refuse_unless(detail::holds_lengths<decltype(lengths)>(data.count), COHORT_LENGTHS_RULE);
      detail::check_run_output(target, lengths, absent{}, data, data.count);
    }
  }
};

// The host cannot tell how many positions there are, so it fills the device.
struct expanding_blocks : launch_base<this_grid, min_of(256U, device::most_threads), launch_kind::plain> {
  using group = this_grid<hierarchy<block_dims<threads>>>;
  static constexpr unsigned resident = 8;

  template <class... Args>
  static launch_config config(const device& target, const Args&... /*args*/) {
    return {target.sms * 8, threads};
  }
};

template <class Iterator, any_data Function, class... Args>
struct plan<expand_verb, range<Iterator>, Function, Args...>
    : plan_base<expand_verb, range<Iterator>, Function, Args...> {
  using first = expanding_blocks;
  using second = first;
};

}  // namespace cohort::detail
