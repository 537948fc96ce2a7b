// Finds a sample's counter: the binner gives the bin, and the sample's position gives the channel.
#pragma once

#include <cohort/histogram/even_bins.cuh>
#include <cohort/histogram/options.cuh>

namespace cohort::detail {

template <class... Options>
class counter_finder {
  static constexpr auto channels =
      static_cast<unsigned>(picked_t<kinds::channels, Options..., channel_count<1>>::count);

 public:
  COHORT_DEVICE counter_finder(unsigned counters, const Options&... options)
      : bins_(counters / channels), binner_(detail::pick<kinds::bins>(options..., absent{}), bins_) {
    COHORT_REQUIRE(counters % channels == 0, COHORT_CHANNELS_RULE);
  }

  // Runs the binner's checks that are too long for one thread. Every member calls.
  template <class Team>
  COHORT_DEVICE void check([[maybe_unused]] const Team& team) const {
    if constexpr (checked && requires { binner_.check(0, 1); }) binner_.check(team.thread_rank(), team.size());
  }

  // Calls `count(counter)` unless the sample is dropped. The sample's position is `position + offset`.
  template <class Sample, class Index, class Count>
  COHORT_DEVICE void operator()(const Sample& sample, Index position, unsigned offset, Count count) const {
    const unsigned bin = binner_(sample);
    if (bin < bins_) count(counter_of(bin, position, offset));
  }

  // Calls `count(counter, amount)` for consecutive samples, where that is so cheap that a branch around each call would
  // cost more. Dropped samples are added to counter 0 and subtracted again, so the counters must be private and must
  // wrap around.
  template <size_t N, class Sample, class Count>
  COHORT_DEVICE void without_branches(const cuda::std::array<Sample, N>& samples, uint64_t position,
                                      Count count) const {
    constexpr int longest_batch = 8;  // samples that share one test for dropped ones
    constexpr auto batch = static_cast<unsigned>(min_of(N, longest_batch));
    const auto batches = detail::from_bytes<cuda::std::array<cuda::std::array<Sample, batch>, N / batch>>(samples);
    COHORT_UNROLL
    for (unsigned first = 0; first < N; first += batch) {
      const auto bins = detail::bins_of(binner_, batches[first / batch]);
      cuda::std::array<unsigned, batch> found;
      unsigned highest = 0;
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        found[k] = counter_of(bins[k], position, first + k);
        highest = max_of(highest, bins[k]);
      }
      if (highest >= bins_) [[unlikely]] {
        int dropped = 0;
        COHORT_UNROLL
        for (unsigned k = 0; k < batch; ++k) {
          if (bins[k] < bins_) continue;
          found[k] = 0;
          ++dropped;
        }
        count(0, -dropped);
      }
      COHORT_UNROLL
      for (const unsigned counter : found) count(counter, 1);
    }
  }

 private:
  template <class Index>
  COHORT_DEVICE unsigned counter_of(unsigned bin, Index position, unsigned offset) const {
    return (static_cast<unsigned>(position % channels) + offset) % channels * bins_ + bin;
  }

  unsigned bins_;
  binner<picked_t<kinds::bins, Options..., absent>> binner_;
};

}  // namespace cohort::detail
