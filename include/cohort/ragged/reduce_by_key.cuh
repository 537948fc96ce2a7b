// One fold for each run of equal keys.
//
// Every member calls, with the same arguments, and gets the number of runs. Either output may be its own input, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/reduce.cuh>
#include <cohort/ragged/runs.cuh>

namespace cohort {
namespace detail {

#define COHORT_VALUES_RULE "reduce_by_key needs a value for each key"

struct reduce_by_key_verb : counting_verb {
  COHORT_USAGE("reduce_by_key(group, range of keys, values, keys_out, values_out[, op], options...)")

  template <class Values>
  using values_range = range<start_t<const Values>>;

  template <class Keys, class Values, class... Extra>
  using grid_value = run_summary<widest_written_t<values_range<Values>, Extra...>>;

  template <class Group, class Keys, class Values, class... Extra>
  using scratch_layout = relay_layout<team_t<Group>, grid_value<Keys, Values, Extra...>>;

  template <group Group, class Iterator, any_data Values, any_data Keys, any_data Folds, class... Args>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& keys, const Values& values,
                                                     Keys&& keys_out, Folds&& values_out, const Args&... args) const {
    static_assert(
        detail::only_options<kinds::operand | kinds::init | kinds::commutative | kinds::transform | kinds::memory,
                             Args...>(),
        "cohort: the options of reduce_by_key are init, commutative, transform, scratch and workspace");
    const auto team = detail::team_with_own_barrier(g);
    const auto folds = detail::as_output(team, values_out);
    COHORT_REQUIRE(detail::has_room(detail::as_memory(values), keys.count), COHORT_VALUES_RULE);
    const values_range<Values> data{detail::start_of(detail::as_memory(values)), keys.count};
    detail::arrange_data(team, keys);
    detail::arrange_data(team, data, args...);
    using traits = traits_into<values_range<Values>, Folds, Args...>;
    return detail::write_runs<traits>(team, keys, data, detail::start_of(detail::as_seen(data, args...)),
                                      detail::as_output(team, keys_out), folds, traits::operator_in(args...),
                                      detail::initial<traits>(args...), args...);
  }
};

}  // namespace detail

// reduce_by_key(g, keys, values, keys_out, values_out[, op], options...): for each run of equal keys, its first key and
// the fold of `init` and its values. `keys` is a range, and `transform` applies to the values.
COHORT_CONSTANT detail::reduce_by_key_verb reduce_by_key{};

}  // namespace cohort
