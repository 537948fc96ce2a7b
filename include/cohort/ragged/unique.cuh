// The first of each run of equal elements.
//
// Every member calls, with the same arguments, and gets the number of runs. The output may be the range itself, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/runs.cuh>

namespace cohort {

// Where `unique` writes the length of each run, as integers that hold the range's count.
template <class Memory>
struct run_lengths {
  static constexpr unsigned cohort_option = detail::kinds::run_lengths;

  COHORT_EITHER_SIDE
  template <detail::any_data Given>
  COHORT_HOST_DEVICE explicit run_lengths(Given&& memory) : out(detail::as_memory(memory)) {}

  Memory out;
};

template <detail::any_data Given>
run_lengths(Given&&) -> run_lengths<detail::memory_t<Given>>;

namespace detail {

template <class T>
struct ones {
  using value_type = T;

  COHORT_DEVICE T operator[](cuda::std::ptrdiff_t /*at*/) const { return 1; }
  COHORT_DEVICE ones operator+(cuda::std::ptrdiff_t /*count*/) const { return {}; }
};

#define COHORT_LENGTHS_RULE "the integers of run_lengths are too narrow for the range's count; use wider ones"

template <class Lengths>
COHORT_CONSTEXPR bool holds_lengths(uint64_t count) {
  using length = iterated_t<start_t<Lengths>>;
  static_assert(integer<length> && sizeof(length) <= sizeof(uint64_t), "cohort: run_lengths takes memory for integers");
  return count >> min_of(detail::value_bits<length>(), 63) == 0;
}

struct unique_verb : counting_verb {
  COHORT_USAGE("unique(group, range, out, options...)")

  template <class... Data>
  using grid_value = run_summary<uint64_t>;

  template <class Group, class... Data>
  using scratch_layout = runs_layout<team_t<Group>, uint64_t>;

  template <group Group, class Iterator, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                                     const Options&... options) const {
    static_assert(detail::only_options<kinds::run_lengths | kinds::transform | kinds::memory, Options...>(),
                  "cohort: the options of unique are run_lengths, transform, scratch and workspace");
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, options...);
    const auto out = detail::as_output(team, output);
    const auto keys = detail::as_seen(data, options...);
    if constexpr (given<kinds::transform, Options...>) {
      COHORT_CHECK(!detail::extent_of(data, 0).meets(detail::extent_of(detail::start_of(out), 1)),
                   "with transform, the output of unique must lie apart from the range");
    }
    if constexpr (given<kinds::run_lengths, Options...>) {
      const auto given_lengths = detail::pick<kinds::run_lengths>(options...).out;
      const auto lengths = detail::as_output(team, given_lengths);
      COHORT_REQUIRE(detail::holds_lengths<decltype(lengths)>(data.count), COHORT_LENGTHS_RULE);
      using count = ordered_t<iterated_t<start_t<decltype(lengths)>>>;
      return detail::write_runs<fold_traits<count>>(team, keys, ones<count>{}, ones<count>{}, out, lengths, {},
                                                    {0, false}, options...);
    } else {
      return detail::write_runs<fold_traits<unsigned>>(team, keys, absent{}, absent{}, out, absent{}, {}, {0, false},
                                                       options...);
    }
  }
};

}  // namespace detail

// unique(g, range, out, options...): with `run_lengths{out2}`, a run-length encoding.
COHORT_CONSTANT detail::unique_verb unique{};

}  // namespace cohort
