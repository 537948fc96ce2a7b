// cohort's histogram of a whole array: the plain call from the host, and a grid's with automatic scratch and with two
// sizes of the caller's.
#pragma once

#include <cohort/gpu.cuh>

#include "histogram.cuh"

namespace bench::histograms {

// `Counters` may be dynamic_extent. `SharedKb` is the dynamic shared memory lent as scratch, if any.
template <class Sample, class Count, std::size_t Counters, unsigned Channels, unsigned SharedKb>
__global__ void __launch_bounds__(threads, SharedKb > 100 ? 1 : 2) count_samples(job<Sample, Count> work) {
  const auto add = [&](const auto&... options) {
    const cohort::this_grid grid{cohort::block_dims<threads>()};
    const cohort::range samples{work.samples, work.size};
    const cuda::std::span<Count, Counters> counts{work.counts, work.counters()};
    if constexpr (std::is_floating_point_v<Sample>) {
      cohort::histogram_add(grid, samples, counts, cohort::even_bins{work.low, work.high}, options...);
    } else if constexpr (job<Sample, Count>::is_weighted) {
      cohort::histogram_add(grid, samples, counts, cohort::weights{cohort::range{work.weights, work.size}}, options...);
    } else if constexpr (Channels > 1) {
      cohort::histogram_add(grid, samples, counts, cohort::channels<Channels>, options...);
    } else {
      cohort::histogram_add(grid, samples, counts, options...);
    }
  };
  if constexpr (SharedKb == 0) {
    add();
  } else {
    add(cohort::scratch{cuda::std::span{cohort::dynamic_shared<unsigned char>(), std::size_t{SharedKb} * 1024}});
  }
}

template <std::size_t Counters, unsigned Channels, class Sample, class Count>
void count_from_host(const job<Sample, Count>& work) {
  cohort::whole_gpu gpu;
  const cohort::range samples{work.samples, work.size};
  const cuda::std::span<Count, Counters> counts{work.counts, work.counters()};
  if constexpr (std::is_floating_point_v<Sample>) {
    cohort::histogram(gpu, samples, counts, cohort::even_bins{work.low, work.high});
  } else if constexpr (job<Sample, Count>::is_weighted) {
    cohort::histogram(gpu, samples, counts, cohort::weights{cohort::range{work.weights, work.size}});
  } else if constexpr (Channels > 1) {
    cohort::histogram(gpu, samples, counts, cohort::channels<Channels>);
  } else {
    cohort::histogram(gpu, samples, counts);
  }
}

// Calls `enter(label, launch)` for each configuration.
template <std::size_t Counters, unsigned Channels = 1, class Sample, class Count, class Enter>
void for_each_configuration(const job<Sample, Count>& work, Enter enter) {
  enter("whole_gpu", [work] { count_from_host<Counters, Channels>(work); });
  enter("auto", work.launcher({sm_count() * 2, threads}, count_samples<Sample, Count, Counters, Channels, 0>));
  if constexpr (Counters > 256) {
    constexpr std::size_t half = std::size_t{100} * 1024;
    if ((work.counters() <= 256 && !work.is_weighted) || !fits_in_a_block(2 * half)) return;
    enter("100K",
          work.launcher({sm_count() * 2, threads, half}, count_samples<Sample, Count, Counters, Channels, 100>));
    const auto alone = count_samples<Sample, Count, Counters, Channels, 200>;
    enter("200K", work.launcher({sm_count(), threads, 2 * half}, alone));
    if (work.counters() * sizeof(Count) > 2 * half && has_clusters()) {
      enter("200K cluster", work.launcher({sm_count() / 2 * 2, threads, 2 * half, 2}, alone));
    }
  }
}

// Times cohort, the peers and the limit on one job.
template <std::size_t Counters, unsigned Channels = 1, class Sample, class Count>
void compare(const std::string& name, const job<Sample, Count>& work, floors goal) {
  checked_row r(name, work, goal);
  for_each_configuration<Counters, Channels>(work, [&](const char* label, const action& go) { r.ours(label, go); });
  run_peers(r, work);
  r.time_reading();
  r.report();
}

// A row for each distribution of integer samples. `goal(shape)` gives its floors.
template <class Sample, std::size_t Counters, unsigned Channels = 1, class Goal>
void compare_integers(const std::string& title, unsigned bins, Goal goal) {
  for (const distribution shape : distributions) {
    const std::string name = title + " " + name_of(shape);
    if (!wanted(name)) continue;
    const buffer<Sample> samples(usual_bytes / sizeof(Sample));
    const buffer<unsigned> counts(std::size_t{bins} * Channels);
    fill(samples.data(), samples.size(), shape, bins);
    compare<Counters, Channels>(name, job<Sample>{samples.data(), samples.size(), counts.data(), bins, Channels},
                                goal(shape));
  }
}

}  // namespace bench::histograms
