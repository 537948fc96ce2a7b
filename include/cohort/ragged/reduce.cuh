// One result for each segment: reduce, arg_max and arg_min of `segments` or `rows`.
//
// Every member calls, with the same arguments. The results are visible after the group's next sync. Groups larger than
// a warp sync.
#pragma once

#include <cohort/ragged/short_rows.cuh>
#include <cohort/reduce/arg_extreme.cuh>
#include <cohort/reduce/reduce.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

// Checks a form, and an output that gets one result for each of its segments.
COHORT_RULES_FOR(ragged_data Form, class Output)
COHORT_HOST_DEVICE auto check_segment_results(const Checks& checks, const Form& form, const Output& out) {
  detail::check_form(checks, form);
  const uint64_t count = detail::segments_in(form);
  COHORT_RULE(checks, detail::has_room(out, count),
              "the output is too short; give it room for a result for each segment");
  detail::check_output(checks, out, count);
  COHORT_RULE(checks,
              !detail::overlaps<overlap::any>(detail::first_of(out, count), form.data) &&
                  !detail::meets_offsets(form, out, count),
              "the results of segments must lie apart from their data and offsets");
}

// Reduces each segment of a form on a team. A `Job` has these members:
//
//   value, op                          the type that is folded, and the operator
//   lift(element, position)            makes a `value` of an element
//   write(out, segment, fold, start)   writes a segment's result, given the position at which the segment starts
//   needs_start                        whether `write` uses that position
//   fold(team, data, start)            folds one whole range, for the long rows of ragged/host/rows.cuh
template <class Team, class Form, class Output, class Job, class Memory, class... Options>
COHORT_DEVICE void run_on_segments(const Team& team, const Form& form, const Output& out, const Job& job,
                                   const Memory& memory, const Options&... options) {
  using T = typename Job::value;
  const auto offsets = detail::bounds_with_gaps(form);
  const auto first = detail::as_seen(form.data, options...).first;
  if constexpr (!has_offsets<Form> && local_team<Team>::full_warps && Team::max_size >= warp_size) {
    if (arch::warp_agrees(form.length <= longest_short_row<Team, remove_cvref_t<decltype(first)>, T>))
      return detail::reduce_short_rows(team, first, detail::offsets_of(form), form.stride, job, detail::start_of(out));
  }
  const auto report = [&](uint64_t s, const partial<T>& folded) {
    if (detail::is_gap(offsets, s)) return;
    job.write(detail::start_of(out), has_gaps<remove_cvref_t<decltype(offsets)>> ? s / 2 : s, folded,
              Job::needs_start ? offsets[s] : 0);
  };
  detail::reduce_segments<T>(team, first, offsets, job.lift, job.op, report, memory);
}

template <class Verb, class Group, class Form, class Output, class... Args>
COHORT_DEVICE auto reduce_in_kernel(const Group& g, const Form& form, const Output& out, const Args&... args) {
  const auto team = detail::team_with_own_barrier(g);
  Verb::check(kernel_checks(team), form, out, args...);
  detail::arrange_form(team, form, args...);
  const auto job = Verb::template job_for<Form, Output>(args...);
  using layout = segments_layout<team_t<Group>, typename decltype(job)::value>;
  detail::run_on_segments(team, form, out, job, detail::memory_for<layout>(team, args...), args...);
}

// The job of `reduce`. `start` is the call's `init`, if it has one.
template <class Traits>
struct folding_job {
  static constexpr bool needs_start = false;
  using value = typename Traits::value;

  typename Traits::op op;
  partial<value> start;
  lift_element<Traits> lift{};

  // Folds a range that is not empty with a whole team. The result is in the team's first thread.
  template <class Team, class Iterator>
  COHORT_DEVICE value fold(const Team& team, const range<Iterator>& data, uint64_t /*start*/) const {
    return detail::reduce_data<Traits, result_in::root>(team, data, absent{}, op, detail::memory_in());
  }

  template <class Output>
  COHORT_DEVICE void write(const Output& out, uint64_t s, const partial<value>& folded, uint64_t /*start*/) const {
    const partial<value> all = detail::join(start, folded, op);
    COHORT_REQUIRE((all.any || folds_nothing<typename Traits::op, value>),
                   "an empty segment has no answer with this operator; pass init{v}");
    const value result = detail::choose(all.any, all.value, detail::fold_of_nothing<typename Traits::op, value>());
    detail::write_element(out, s, detail::convert<typename Traits::result>(result));
  }
};

template <>
struct in_segments<reduce_verb> : verb_base {
  COHORT_USAGE("reduce(group, segments or rows, out[, op], options...)")

  template <class Form, class... Extra>
  using grid_value = open_fold<widest_written_t<flat_t<Form>, Extra...>>;

  template <class Group, class Form, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Form, Extra...>>;

  template <class Form, class Output, class... Args>
  using folded_t = typename fold_types<flat_t<Form>, written_to<Output>, Args...>::value;

  template <group Group, ragged_data Form, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Args&... args) const {
    detail::reduce_in_kernel<in_segments>(g, form, detail::as_output(output), args...);
  }

  COHORT_RULES_FOR(ragged_data Form, any_data Output, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const Form& form, const Output& out,
                                       const Args&... /*args*/) {
    static_assert(
        detail::only_options<
            kinds::of<kinds::operand, kinds::init, kinds::commutative, kinds::transform, kinds::memory>, Args...>(),
        "cohort: with segments, the options of reduce are init, commutative, transform, scratch and workspace");
    detail::check_segment_results(checks, form, out);
  }

  template <class Form, class Output, class... Args>
  COHORT_DEVICE static auto job_for(const Args&... args) {
    using traits = fold_traits<flat_t<Form>, written_to<Output>, Args...>;
    return folding_job<traits>{traits::operator_in(args...), detail::initial<traits>(args...)};
  }
};

#define COHORT_SEGMENT_INDEX_RULE "the indices of arg_max or arg_min are too narrow for a segment; use a wider integer"

// The type of the index in an output of arg_max or arg_min, whose elements are integers or `indexed` pairs. The index
// of an empty segment has all its bits set.
template <class Target>
struct index_in {
  using type = Target;
};

template <class T, class Index>
struct index_in<indexed<T, Index>> {
  using type = Index;
};

// The job of arg_max and arg_min. It folds elements with their positions in the range, and writes an index that counts
// from the start of the segment.
template <class T, class Keeper>
struct extreme_job {
  static constexpr bool needs_start = true;
  using value = indexed<T, uint64_t>;

  struct with_position {
    COHORT_DEVICE value operator()(const T& element, uint64_t position) const { return {element, position}; }
  };

  Keeper op;
  with_position lift{};

  template <class Team, class Iterator>
  COHORT_DEVICE value fold(const Team& team, const range<Iterator>& data, uint64_t start) const {
    const value best = detail::find_extreme<result_in::root>(team, data, absent{}, op, detail::memory_in());
    return {best.value, start + best.index};
  }

  template <class Output>
  COHORT_DEVICE static void write(const Output& out, uint64_t s, const partial<value>& best, uint64_t start) {
    using target = iterated_t<Output>;
    const uint64_t index = best.any ? best.value.index - start : ~uint64_t{0};
    COHORT_REQUIRE(detail::counts_to<typename index_in<target>::type>(index + 1), COHORT_SEGMENT_INDEX_RULE);
    if constexpr (requires { target::index; }) {
      const T found = detail::choose(best.any, best.value.value, detail::blank<T>());
      detail::write_element(
          out, s, target{detail::convert<decltype(target::value)>(found), static_cast<decltype(target::index)>(index)});
    } else {
      detail::write_element(out, s, index);
    }
  }
};

template <extreme End>
struct in_segments<arg_extreme_verb<End>> : verb_base {
  COHORT_USAGE("arg_max(group, segments or rows, out, options...), and arg_min likewise")

  template <class Form, class... Extra>
  using grid_value = open_fold<indexed<element_t<seen_t<flat_t<Form>, Extra...>>, uint64_t>>;

  template <class Group, class Form, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Form, Extra...>>;

  template <class Form, class Output, class... Options>
  using folded_t = indexed<element_t<seen_t<flat_t<Form>, Options...>>, uint64_t>;

  template <group Group, ragged_data Form, any_data Output, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Options&... options) const {
    detail::reduce_in_kernel<in_segments>(g, form, detail::as_output(output), options...);
  }

  COHORT_RULES_FOR(ragged_data Form, any_data Output, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const Form& form, const Output& out,
                                       const Options&... /*options*/) {
    static_assert(
        detail::only_options<kinds::of<kinds::comparison, kinds::transform, kinds::memory>, Options...>(),
        "cohort: with segments, the options of arg_max and arg_min are by{less}, transform, scratch and workspace");
    detail::check_segment_results(checks, form, out);
    using index = typename index_in<destination_t<Output>>::type;
    static_assert(integer<index> || discarded<Output>,
                  "cohort: with segments, arg_max and arg_min write integers, or indexed<T, Index>");
    if constexpr (!has_offsets<Form>)
      COHORT_RULE(checks, detail::counts_to<index>(min_of(form.length, form.data.count)), COHORT_SEGMENT_INDEX_RULE);
  }

  template <class Form, class Output, class... Options>
  COHORT_DEVICE static auto job_for(const Options&... options) {
    using T = element_t<seen_t<flat_t<Form>, Options...>>;
    auto keeper = detail::keeper_for<End, T, uint64_t>(options...);
    return extreme_job<T, decltype(keeper)>{keeper};
  }
};

}  // namespace cohort::detail
