// Histograms from the host. Counts that must be cleared are zeroed first, so both verbs run as `histogram_add`.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/histogram/histogram.cuh>
#include <cuda/std/limits>

namespace cohort::detail {

// Two blocks share an SM if each can hold a copy of every counter. With more bins, one block has the SM to itself.
enum class sm_use : unsigned char { shared, alone };

template <class Counts, adding What, sm_use Use>
struct histogram_body {
  static constexpr unsigned threads = 1024;
  static constexpr unsigned blocks_an_sm = Use == sm_use::shared ? 2 : 1;
  static constexpr int chunks_a_thread = 4;  // the fewest that are worth a thread
  static constexpr int usable_eighths = 7;   // of an SM's shared memory; the rest is left as L1 cache
  // The most scratch for each of a block's samples: if a copy of the counters fits, and if it does not.
  static constexpr int copy_bytes_a_sample = 4;
  static constexpr int cache_bytes_a_sample = 16;
  using copies = replicated_counts<counter_traits<Counts>, What>;

  template <class Data, class... Options>
  COHORT_DEVICE static void run(const Data& data, const Counts& counts, const Options&... options) {
    const size_t bytes = arch::dynamic_shared_bytes();
    // This removes the code for the other kinds of private counter, which would take registers.
    if constexpr (Use == sm_use::shared) arch::assume(copies::fits(static_cast<unsigned>(counts.size()), bytes));
    histogram_verb<old_counts::kept>{}(this_grid<hierarchy<max_block_size<threads>>>{}, data, counts, options...,
                                       scratch{cuda::std::span{cohort::dynamic_shared(), bytes}});
  }

  // The most dynamic shared memory that a block may have. `taken` is the kernel's static shared memory.
  static size_t most_scratch(const device& target, size_t taken) {
    const size_t most =
        min_of(target.shared_bytes_an_sm / 8 * usable_eighths / blocks_an_sm, target.shared_bytes_a_block);
    return (max_of(most, taken) - taken) / arch::vector_bytes * arch::vector_bytes;
  }

  // A block with few samples gets less scratch, since it must clear and drain all of it.
  template <class Data>
  static launch_config config(const device& target, size_t taken, const Data& data, size_t bins) {
    launch_config launch =
        detail::spread(target, data.count, chunks_a_thread * item_count<chunk_t<decltype(data.first)>>, threads,
                       target.sms * blocks_an_sm);
    const size_t most = most_scratch(target, taken);
    const uint64_t samples = data.count / launch.blocks;
    const size_t one_copy = padded(copies::bytes_a_copy(bins));
    launch.shared_bytes = one_copy <= most
                              ? copies::bytes_used(bins, max_of(min_of(copy_bytes_a_sample * samples, most), one_copy))
                              : min_of(cache_bytes_a_sample * samples, most);
    return launch;
  }
};

template <old_counts Old>
struct on_host<histogram_verb<Old>> : host_verb {
  static constexpr const char* name = Old == old_counts::cleared ? "cohort::histogram" : "cohort::histogram_add";

  template <class Iterator, any_data Counts, class... Options>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Counts& counts,
                    const Options&... options) {
    static_assert(
        memory_range<Counts> && cuda::std::is_pointer_v<start_t<Counts>>,
        "cohort: on whole_gpu the counts are device memory with a length; pass a span or range{pointer, bins}");
    constexpr size_t channels = picked_t<kinds::channels, Options..., channel_count<1>>::count;
    COHORT_RULE(checks, counts.count > 0 && counts.count * counter_traits<counts_t<const Counts>>::width < 1U << 31,
                COHORT_COUNTERS_RULE);
    COHORT_RULE(checks, counts.count % channels == 0, COHORT_CHANNELS_RULE);
    checks.writes(counts, "the counts");
    histogram_verb<Old>::check(checks, data, counts, options...);
    check_bins(checks, detail::pick<kinds::bins>(options..., absent{}), counts.count / channels);
  }

  template <class Iterator, class Counter, class... Options>
  static void run(call_context& context, const range<Iterator>& data, const range<Counter*>& given,
                  const Options&... options) {
    if (context.is_dry()) return;
    using counts = cuda::std::span<Counter>;
    using shared = histogram_body<counts, adding_for<Options...>, sm_use::shared>;
    using alone = histogram_body<counts, adding_for<Options...>, sm_use::alone>;
    const size_t taken = device::static_shared_bytes(kernel<shared, range<Iterator>, counts, Options...>);
    const counts totals{given.first, given.count};
    if (Old == old_counts::cleared) context.zero(totals.data(), totals.size_bytes());
    if (shared::copies::fits(totals.size(), shared::most_scratch(context.target, taken))) {
      context.launch<shared>(shared::config(context.target, taken, data, totals.size()), data, totals, options...);
    } else {
      context.launch<alone>(alone::config(context.target, taken, data, totals.size()), data, totals, options...);
    }
  }

 private:
  template <class Bins>
  static void check_bins([[maybe_unused]] const host_checks& checks, [[maybe_unused]] const Bins& option,
                         [[maybe_unused]] size_t bins) {
    if constexpr (requires { option.edges; }) {
      if constexpr (memory_range<decltype(option.edges)>) checks.reads(option.edges, "the edges of the bins");
      COHORT_RULE(checks, detail::as_memory(option.edges).count == bins + 1, COHORT_EDGES_RULE);
    } else if constexpr (requires { requires cuda::std::is_arithmetic_v<decltype(option.high - option.low)>; }) {
      const long double span = static_cast<long double>(option.high) - static_cast<long double>(option.low);
      COHORT_RULE(
          checks, span > 0 && span * bins <= cuda::std::numeric_limits<double>::max(),
          "even_bins needs finite bounds with low below high, and (high - low) * bins within the range of double");
    }
  }
};

}  // namespace cohort::detail
