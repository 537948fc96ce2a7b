// histogram and histogram_add, which count data into bins.
//
// Every member calls, with the same counts and options. The data is a value a thread, items or a range. `counts` is an
// array or span in shared or global memory. Bins are half-open; a sample outside them, or NaN, is dropped and touches
// no memory. A grid's counts are in global memory; if a cluster's are in shared memory, every block gets them all.
#pragma once

#include <cohort/histogram/sorting.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// The scratch for counting with atomics: as many private counters as help, up to the size of the automatic pool. The
// call also works with less.
template <class Team, class Data, class Counts, adding What>
struct atomics_layout {
  COHORT_CONSTEXPR static size_t bytes(unsigned /*threads*/, size_t bins) {
    using memory = private_memory<Team, counters<Team, Counts>, item_count<Counts>, What>;
    return memory::useful(min_of(bins, item_count<Counts>), memory_range<Data> ? large_pool : small_pool);
  }
};

template <class Group, class Data, class Counts, adding What>
struct histogram_scratch {
  using type = atomics_layout<team_t<Group>, Data, Counts, What>;
};

// Items in a group within a block may be counted with by_sorting, so they get the scratch that sorting needs.
template <class Group, class Data, class Counts, adding What>
  requires(!memory_range<Data> && team_t<Group>::within_block)
struct histogram_scratch<Group, Data, Counts, What> {
  using type = typename run_counter<Counts, item_count<Data>, old_counts::kept>::template layout<Group>;
};

template <old_counts Old>
struct histogram_verb : verb_base {
  COHORT_USAGE("histogram(group, data, counts, options...), and histogram_add likewise")

  template <class Group, class Data, class Counts, class... Extra>
  using scratch_layout = typename histogram_scratch<Group, Data, counts_t<Counts>, adding_for<Extra...>>::type;

  template <group Group, any_data Data, any_data Counts, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Data& data, Counts&& counts, const Options&... options) const {
    detail::check_length<Data>();
    static_assert(
        detail::only_options<kinds::of<kinds::bins, kinds::channels, kinds::weights, kinds::ranks, kinds::method,
                                       kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
                             Options...>(),
        "cohort: the options of a histogram are even_bins, edge_bins, bin_by, channels, weights, ranks, "
        "by_atomics, by_sorting, valid, striped, transform and scratch");
    using team_type = team_t<Group>;
    using sink = counters<team_type, counts_t<Counts>>;
    constexpr bool sorts = has_option<by_sorting, Options...>;
    static_assert(!sorts || (!memory_range<Data> && team_type::within_block),
                  "cohort: by_sorting needs items in a group inside a block; load the range, or leave the method out");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_data(team, data, options...);
    const sink totals(team, detail::as_counts(counts));
    check_companions(team, data, totals, options...);

    if constexpr (Old == old_counts::cleared) {
      totals.clear(team);
    } else {
      totals.meet_blocks(team);
    }
    if constexpr (sorts) {
      detail::memory_for<scratch_layout<Group, Data, counts_t<Counts>>>(team, options...);
      run_counter<counts_t<Counts>, item_count<Data>, Old>::count(g, data, where, totals, options...);
    } else {
      detail::count_by_atomics<Old>(team, detail::as_seen(data, options...), where, totals, options...);
    }
    if constexpr (Old == old_counts::cleared) {
      team.sync_aligned();
    } else {
      totals.meet_blocks(team);
    }
  }

  COHORT_RULES_FOR(class Iterator, class Counter, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data, const range<Counter*>& counts,
                                       const Options&... options) {
    COHORT_CHECKED_RULE(checks, !detail::overlaps<overlap::any>(counts, data),
                        "a histogram's counts overlap its samples; count into other memory");
    detail::check_weights(checks, data.count, options...);
  }

 private:
  // Checks the arguments that go with the data: the bins, the counts, the weights and the ranks.
  template <class Team, class Data, class Counters, class... Options>
  COHORT_DEVICE static void check_companions([[maybe_unused]] const Team& team, [[maybe_unused]] const Data& data,
                                             [[maybe_unused]] const Counters& counts,
                                             [[maybe_unused]] const Options&... options) {
    if constexpr (checked && given<kinds::bins, Options...>)
      counter_finder<Options...>(counts.bins(), options...).check(team);
    if constexpr (memory_range<Data>) {
      check(kernel_checks(team), data, range{counts.data(), counts.bins() * Counters::width}, options...);
    } else if constexpr (given<kinds::weights, Options...>) {
      using held = decltype(detail::pick<kinds::weights>(options...).data);
      static_assert(item_count<held> == item_count<Data> && !memory_range<held>,
                    "cohort: weights have the shape of the data: as many items, or a range; one array of weights for "
                    "one sample is spelled as_value{w}");
    }
    if constexpr (given<kinds::ranks, Options...>) {
      using results = decltype(detail::pick<kinds::ranks>(options...).items);
      static_assert(!memory_range<Data> && item_count<results> == item_count<Data> && integer<element_t<results>> &&
                        integer<typename Counters::scalar> && Counters::width == 1,
                    "cohort: ranks needs items, integer counters, and one integer for each item");
    }
  }
};

}  // namespace detail

// histogram(g, data, counts, options...): syncs, clears the counts, counts the data, and syncs.
COHORT_CONSTANT detail::histogram_verb<detail::old_counts::cleared> histogram{};

// histogram_add(g, data, counts, options...): adds to the counts atomically. They are complete after the group's next
// sync or when the kernel ends, so a grid needs no cooperative launch.
COHORT_CONSTANT detail::histogram_verb<detail::old_counts::kept> histogram_add{};

}  // namespace cohort::inline COHORT_ABI
