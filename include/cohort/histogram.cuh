// Histograms.
//
// Every member calls, with the same counts and options. The data is a value a thread, items or a range. `counts` is an
// array or span in shared or global memory. Bins are half-open; a sample outside them, or NaN, is dropped and touches
// no memory. A grid's counts are in global memory; if a cluster's are in shared memory, every block gets them all.
#pragma once

#include <cohort/histogram/accumulator.cuh>
#include <cohort/histogram/sorting.cuh>

namespace cohort {
namespace detail {

// With `Whole` the counts are cleared first, and the group syncs at the end.
template <bool Whole>
struct histogram_verb : verb_base {
  COHORT_USAGE("histogram(group, data, counts, options...), and histogram_add likewise")

  // As much as helps, up to the size of the automatic pool. Less will do, except for by_sorting.
  template <class Team, class Data, class Counts, class... Extra>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t bins) {
    using memory = tally_memory<Team, counters<Team, Counts>, item_count<Counts>, given<kinds::weights, Extra...>>;
    bins = lesser(bins, item_count<Counts>);
    if constexpr (memory_range<Data>) {
      return memory::useful(bins, large_pool);
    } else if constexpr (Team::within_block) {
      return run_counter<Counts, item_count<Data>>::template scratch_size<Team>(threads);
    } else {
      return memory::useful(bins, small_pool);
    }
  }

  template <group Group, any_data Data, any_data Counts, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Data& data, Counts&& counts, const Options&... options) const {
    detail::check_length<Data>();
    static_assert(detail::only_options<kinds::bins | kinds::channels | kinds::weights | kinds::ranks | kinds::method |
                                           kinds::valid | kinds::layout | kinds::memory,
                                       Options...>(),
                  "cohort: the options of a histogram are even_bins, edge_bins, bin_by, channels, weights, ranks, "
                  "by_atomics, by_sorting, valid, striped and scratch");
    using team_type = team_t<Group>;
    using sink = counters<team_type, remove_cvref_t<Counts>>;
    constexpr bool sorts = (is_same_v<Options, sorting_method> || ...);
    static_assert(!sorts || (!memory_range<Data> && team_type::within_block),
                  "cohort: by_sorting needs items in a group inside a block; load the range, or leave the method out");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::place_data(team, data, options...);
    const sink totals(counts);
    check_companions(team, data, totals, options...);

    if constexpr (Whole) {
      totals.clear(team);
    } else {
      totals.meet_blocks();
    }
    if constexpr (sorts) {
      detail::memory_for<histogram_verb, Data, remove_cvref_t<Counts>>(team, options...);
      run_counter<remove_cvref_t<Counts>, item_count<Data>>::template count<Whole>(g, data, where, totals, options...);
    } else {
      detail::count_by_atomics(team, data, where, totals, options...);
    }
    if constexpr (Whole) {
      team.sync_aligned();
    } else {
      totals.meet_blocks();
    }
  }

 private:
  template <class Team, class Data, class Counters, class... Options>
  COHORT_DEVICE static void check_companions([[maybe_unused]] const Team& team, [[maybe_unused]] const Data& data,
                                             [[maybe_unused]] const Counters& counts,
                                             [[maybe_unused]] const Options&... options) {
    if constexpr (checked && given<kinds::bins, Options...>)
      counter_finder<Options...>(counts.bins(), options...).check(team);
    if constexpr (memory_range<Data>) {
      COHORT_CHECK(!detail::extent_of(data, 0).meets(detail::extent_of(counts.data(), counts.bins() * Counters::width)),
                   "a histogram's counts overlap its samples; count into other memory");
    }
    if constexpr (given<kinds::weights, Options...>) {
      [[maybe_unused]] const auto& given_weights = detail::pick<kinds::weights>(options...).data;
      static_assert(item_count<decltype(given_weights)> == item_count<Data> &&
                        memory_range<decltype(given_weights)> == memory_range<Data>,
                    "cohort: weights have the shape of the data: as many items, or a range; one array of weights for "
                    "one sample is spelled as_value{w}");
      if constexpr (memory_range<Data>) {
        COHORT_CHECK(given_weights.count == data.count, "a range of weights must be as long as the range of samples");
        detail::check_reachable(team, given_weights);
      }
    }
    if constexpr (given<kinds::ranks, Options...>) {
      using results = decltype(detail::pick<kinds::ranks>(options...).items);
      static_assert(!memory_range<Data> && item_count<results> == item_count<Data> && integer<element_t<results>> &&
                        integer<typename Counters::scalar> && Counters::width == 1,
                    "cohort: ranks needs items, integer counters, and one integer for each item");
    }
  }
};

struct histogram_clear_verb : verb_base {
  COHORT_USAGE("histogram_clear(group, counts)")

  template <group Group, any_data Counts, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Counts&& counts, const Options&... /*options*/) const {
    static_assert(detail::only_options<kinds::memory, Options...>(), "cohort: histogram_clear takes only the counts");
    counters<team_t<Group>, remove_cvref_t<Counts>>(counts).clear(detail::team_with_own_barrier(g));
  }
};

}  // namespace detail

// histogram(g, data, counts, options...): syncs, clears the counts, counts the data, and syncs.
COHORT_CONSTANT detail::histogram_verb<true> histogram{};

// histogram_clear(g, counts): syncs, zeroes the counts, and syncs.
COHORT_CONSTANT detail::histogram_clear_verb histogram_clear{};

// histogram_add(g, data, counts, options...): adds to the counts atomically. They are whole after the group's next sync
// or when the kernel ends, so a grid needs no cooperative launch.
COHORT_CONSTANT detail::histogram_verb<false> histogram_add{};

}  // namespace cohort
