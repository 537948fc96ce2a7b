// The options that say what a histogram adds, and by which method. Those that choose a sample's bin are in binning.cuh
// and even_bins.cuh.
#pragma once

#include <cohort/call/rules.cuh>

namespace cohort::detail::kinds {
struct channels;
struct weights;
struct ranks;
struct method;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

namespace detail {

// The form in which `weights` is passed from the host to a kernel. It holds no reference.
template <class Memory>
struct weights_in_memory {
  using cohort_option = kinds::weights;
  Memory data;
};

// The weights of a range's `count` elements.
template <class... Options>
COHORT_HOST_DEVICE auto weights_of_range(uint64_t count, const Options&... options) {
  using given_type = decltype(picked_t<kinds::weights, Options...>::data);
  static_assert(indexable<given_type> && !items<given_type>,
                "cohort: weights have the shape of the data: as many items, or for a range memory; to compute them, "
                "pass a transform iterator");
  return detail::known_range(detail::as_memory(detail::pick<kinds::weights>(options...).data), count);
}

COHORT_RULES_FOR(class... Options)
COHORT_HOST_DEVICE auto check_weights([[maybe_unused]] const Checks& checks, [[maybe_unused]] uint64_t count,
                                      [[maybe_unused]] const Options&... options) {
  if constexpr (given<kinds::weights, Options...>) {
    const auto all = detail::weights_of_range(count, options...);
    COHORT_RULE(checks, all.count == count, "a range of weights must be as long as the range of samples or keys");
    checks.reads(all, "the weights");
  }
}

}  // namespace detail

// What each sample adds instead of 1. It has the shape of the data; for counters that are arrays, each weight is an
// array of the same length.
template <class Data>
struct weights {
  using cohort_option = detail::kinds::weights;
  const Data& data;

  COHORT_HOST_DEVICE auto from_host() const {
    return detail::weights_in_memory<detail::memory_t<const Data>>{detail::as_memory(data)};
  }
};

template <class Data>
weights(const Data&) -> weights<Data>;

// Receives, for each item, the value that its counter had before the item was added, or -1 if the item was dropped.
template <class Items>
struct ranks {
  using cohort_option = detail::kinds::ranks;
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

// The counts are `Count` histograms laid end to end, and the sample at position p goes to histogram p % Count.
template <detail::size_t Count>
  requires(Count > 0)
COHORT_CONSTANT detail::channel_count<Count> channels{};

// Add with atomics, in private counters first where that is faster. This is the default.
COHORT_CONSTANT detail::atomic_method by_atomics{};

// Sort the items, then find the runs. Ranks are then stable, and floating-point sums repeatable.
COHORT_CONSTANT detail::sorting_method by_sorting{};

}  // namespace cohort::inline COHORT_ABI
