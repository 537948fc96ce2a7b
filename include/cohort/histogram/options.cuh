// The options that say what a histogram adds, and how. binning.cuh has those that say where.
#pragma once

#include <cohort/call/options.cuh>

namespace cohort {

// What each sample adds instead of 1. It has the shape of the data; for counters that are arrays, each weight is an
// array of the same length.
template <class Data>
struct weights {
  static constexpr unsigned cohort_option = detail::kinds::weights;
  const Data& data;
};

template <class Data>
weights(const Data&) -> weights<Data>;

// Receives, for each item, its counter as it was before that item, or -1 if it was dropped.
template <class Items>
struct ranks {
  static constexpr unsigned cohort_option = detail::kinds::ranks;
  Items& items;
};

template <class Items>
ranks(Items&) -> ranks<Items>;

namespace detail {

template <size_t Count>
struct channel_count : flag_option<kinds::channels> {
  static constexpr size_t count = Count;
};

struct atomic_method : flag_option<kinds::method> {};
struct sorting_method : flag_option<kinds::method> {};

}  // namespace detail

// Position p is counted in histogram p % Count, of `Count` laid end to end.
template <detail::size_t Count>
  requires(Count > 0)
COHORT_CONSTANT detail::channel_count<Count> channels{};

// Add with atomics, in private counters first where that is faster. This is the default.
COHORT_CONSTANT detail::atomic_method by_atomics{};

// Sort the items, then find the runs. Ranks are then stable, and floating-point sums repeatable.
COHORT_CONSTANT detail::sorting_method by_sorting{};

}  // namespace cohort
