// One cluster's histogram into shared counts, with more bins than automatic scratch holds, beside one that just fits.
#include <cohort/histogram.cuh>

#include "histogram.cuh"

namespace bench::histograms {
namespace {

constexpr unsigned blocks = 8;
constexpr unsigned fitting_bins = 8192;

__global__ void __launch_bounds__(threads) count_in_cluster(job<unsigned> work) {
  const cohort::this_cluster cluster{cohort::block_dims<threads>()};
  const cuda::std::span counts{cohort::dynamic_shared<unsigned>(), work.bins};
  cohort::histogram(cluster, cohort::range{work.samples, work.size}, counts);
  for (unsigned bin = cluster.thread_rank(); bin < work.bins; bin += cluster.size()) work.counts[bin] = counts[bin];
}

// Returns the speed. Without a `baseline`, the row is not reported.
double count(const std::string& name, unsigned bins, distribution shape, double baseline = 0) {
  const buffer<unsigned> samples(std::size_t{1} << 23);
  const buffer<unsigned> counts(bins);
  fill(samples.data(), samples.size(), shape, bins);
  const job<unsigned> work{samples.data(), samples.size(), counts.data(), bins};
  checked_row r(name, work, {.of_peer = 0.5});
  r.ours("auto", work.launcher({blocks, threads, counts.bytes(), blocks}, count_in_cluster));
  if (baseline != 0) {
    r.record({side::peer, "ours, 8,192 bins", baseline, true});
    r.report();
  }
  return r.best(side::ours) == nullptr ? 0 : r.best(side::ours)->value;
}

void run() {
  for (const unsigned bins : {8224U, 40000U}) {
    for (const distribution shape : distributions) {
      const std::string name = "cluster/" + std::to_string(bins) + " " + name_of(shape);
      if (has_clusters() && wanted(name)) count(name, bins, shape, count(name, fitting_bins, shape));
    }
  }
}

const topic registered{"2 histogram with a cluster", run};

}  // namespace
}  // namespace bench::histograms
