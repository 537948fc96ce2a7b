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

#define COHORT_ROOM_RULE "the output is too short; give it room for a result for each segment"
#define COHORT_APART_RULE "the results of segments must lie apart from their data and offsets"

template <ragged_data Form, class Output>
COHORT_HOST_DEVICE bool meets_form(const Form& form, const Output& out, uint64_t count) {
  return detail::extent_of(form.data, 0).meets(detail::extent_of(detail::start_of(out), count)) ||
         detail::meets_offsets(form, out, count);
}

// Checks the call, and gives `reduce_segments` its arguments. `Job` has a `value`, `op`, `lift`, and `write(out,
// segment, fold, offsets)`.
template <class Group, class Form, class Output, class Job, class... Options>
COHORT_DEVICE void run_on_segments(const Group& g, const Form& form, Output& output, const Job& job,
                                   const Options&... options) {
  using T = typename Job::value;
  const auto team = detail::team_with_own_barrier(g);
  detail::arrange_data(team, form.data, options...);
  const auto offsets = detail::offsets_of(team, form);
  const auto out = detail::as_output(team, output);
  COHORT_REQUIRE(detail::has_room(out, offsets.count), COHORT_ROOM_RULE);
  COHORT_CHECK(!detail::meets_form(form, out, offsets.count), COHORT_APART_RULE);
  const auto in = detail::without_padding(form, detail::start_of(detail::as_seen(form.data, options...)));
  const auto report = [&](uint64_t s, const partial<T>& folded) {
    job.write(detail::start_of(out), s, folded, offsets);
  };
  if constexpr (may_have_short_rows<team_t<Group>, remove_cvref_t<decltype(offsets)>>) {
    if (arch::warp_agrees(offsets.length <=
                          warp_size * items_in_reduced_rows<team_t<Group>, remove_cvref_t<decltype(in)>, T>))
      return detail::reduce_short_rows<T>(team, in, offsets, job.lift, job.op, report);
  }
  detail::reduce_segments<T>(team, in, offsets, job.lift, job.op, report,
                             detail::memory_for<segments_layout<team_t<Group>, T>>(team, options...));
}

template <class Traits>
struct folding_job {
  using value = typename Traits::value;

  typename Traits::op op;
  partial<value> start;
  lift_element<Traits> lift{};

  template <class Output, class Offsets>
  COHORT_DEVICE void write(const Output& out, uint64_t s, const partial<value>& folded,
                           const Offsets& /*offsets*/) const {
    const partial<value> all = detail::join(start, folded, op);
    constexpr bool has_identity = folds_nothing<typename Traits::op, value>;
    COHORT_CHECK(all.any || has_identity, "an empty segment has no answer with this operator; pass init{v}");
    const value result = detail::choose(all.any, all.value, detail::fold_of_nothing<typename Traits::op, value>());
    if (all.any || has_identity) detail::write_element(out, s, detail::convert<typename Traits::result>(result));
  }
};

// The traits of a fold whose results go to `Output`, and the widest value that it may have with any.
template <class Data, class Output, class... Args>
using traits_into = fold_traits<typename scanned_as<Data, start_t<Output>, Args...>::type, Args...>;

template <class Data, class... Extra>
using widest_written_t = scan_verb<scan_kind::inclusive>::swept_t<widest_folded_t<flat_t<Data>, Extra...>>;

template <>
struct in_segments<reduce_verb> : verb_base {
  COHORT_USAGE("reduce(group, segments or rows, out[, op], options...)")

  template <class Form, class... Extra>
  using grid_value = open_fold<widest_written_t<Form, Extra...>>;

  template <class Group, class Form, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Form, Extra...>>;

  template <group Group, ragged_data Form, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Args&... args) const {
    static_assert(
        detail::only_options<kinds::operand | kinds::init | kinds::commutative | kinds::transform | kinds::memory,
                             Args...>(),
        "cohort: with segments, the options of reduce are init, commutative, transform, scratch and workspace");
    detail::check_output(detail::team_of(g), detail::as_memory(output));
    using traits = traits_into<flat_t<Form>, Output, Args...>;
    detail::run_on_segments(
        g, form, output, folding_job<traits>{traits::operator_in(args...), detail::initial<traits>(args...)}, args...);
  }
};

template <extreme End, class T>
struct extreme_job {
  using value = indexed<T, uint64_t>;
  static constexpr bool index_is_lane = false;

  struct with_position {
    COHORT_DEVICE value operator()(const T& element, uint64_t position) const { return {element, position}; }
  };

  keep_best<End, T, uint64_t, index_is_lane> op{};
  with_position lift{};

  // To an integer, or to an `indexed` of any index.
  template <class Output, class Offsets>
  COHORT_DEVICE static void write(const Output& out, uint64_t s, const partial<value>& best, const Offsets& offsets) {
    using target = iterated_t<Output>;
    const uint64_t index = best.any ? best.value.index - offsets[s] : ~uint64_t{0};
    if constexpr (integer<target>) {
      detail::write_element(out, s, narrowed<target>(index));
    } else if constexpr (requires { target::index; }) {
      detail::write_element(out, s,
                            target{detail::convert<decltype(target::value)>(
                                       detail::choose(best.any, best.value.value, detail::blank<T>())),
                                   narrowed<decltype(target::index)>(index)});
    } else {
      static_assert(integer<target>, "cohort: with segments, arg_max and arg_min write integers, or indexed<T, Index>");
    }
  }

 private:
  template <class Index>
  COHORT_DEVICE static Index narrowed(uint64_t index) {
    constexpr uint64_t most = ~uint64_t{0} >> (64 - detail::value_bits<Index>());
    COHORT_REQUIRE(index + 1 <= most,
                   "the indices of arg_max or arg_min are too narrow for a segment; use a wider integer");
    return static_cast<Index>(index);
  }
};

template <extreme End>
struct in_segments<arg_extreme_verb<End>> : verb_base {
  COHORT_USAGE("arg_max(group, segments or rows, out, options...), and arg_min likewise")

  template <class Form, class... Extra>
  using grid_value = open_fold<indexed<element_t<seen_t<flat_t<Form>, Extra...>>, uint64_t>>;

  template <class Group, class Form, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Form, Extra...>>;

  template <group Group, ragged_data Form, any_data Output, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Options&... options) const {
    static_assert(detail::only_options<kinds::transform | kinds::memory, Options...>(),
                  "cohort: with segments, the options of arg_max and arg_min are transform, scratch and workspace");
    detail::run_on_segments(g, form, output, extreme_job<End, element_t<seen_t<flat_t<Form>, Options...>>>{},
                            options...);
  }
};

}  // namespace cohort::detail
