// A cluster's counts in shared memory, with more bins than its scratch holds.
#include "model.cuh"

namespace {

using test::distribution;

enum class start : unsigned char { cleared, kept };

// Each block's counters start from its own rank.
template <class Counter, start Start>
__global__ void count_in_cluster(const int* samples, const float* weights, unsigned size, unsigned bins,
                                 unsigned scratch_size, Counter* out) {
  const cohort::this_cluster cluster;
  auto* memory = cohort::dynamic_shared<unsigned char>();
  const cohort::scratch scratch{cuda::std::span{memory, scratch_size}};
  const cuda::std::span counts{reinterpret_cast<Counter*>(memory + scratch_size), bins};
  for (unsigned bin = threadIdx.x; bin < bins; bin += blockDim.x) counts[bin] = static_cast<Counter>(blockIdx.x);
  const auto count = [&](const auto&... options) {
    if constexpr (Start == start::cleared) {
      cohort::histogram(cluster, cohort::range{samples, size}, counts, scratch, options...);
    } else {
      cohort::histogram_add(cluster, cohort::range{samples, size}, counts, scratch, options...);
    }
  };
  if constexpr (std::is_floating_point_v<Counter>) {
    count(cohort::weights{cohort::range{weights, size}});
  } else {
    count();
  }
  for (unsigned bin = threadIdx.x; bin < bins; bin += blockDim.x) out[blockIdx.x * bins + bin] = counts[bin];
}

template <class Counter, start Start>
void check_cluster(distribution shape, unsigned blocks, unsigned scratch_size) {
  constexpr unsigned bins = 1001;
  constexpr unsigned size = 3001;
  CAPTURE(shape, blocks, scratch_size, Start);
  const auto samples = test::draw<int>(shape, size, bins);
  const auto weights = test::draw_weights<float>(size);
  std::vector<Counter> expected;
  for (unsigned block = 0; block < blocks; ++block) {
    expected.resize(expected.size() + bins, static_cast<Counter>(Start == start::kept ? block : 0));
    for (unsigned i = 0; i < size; ++i) {
      if (!test::is_bin(samples[i], bins)) continue;
      expected[block * bins + samples[i]] += std::is_floating_point_v<Counter> ? static_cast<Counter>(weights[i]) : 1;
    }
  }
  const test::buffer<Counter> out(expected.size());
  test::launch({.grid = blocks, .block = 70, .cluster = blocks, .shared_bytes = scratch_size + bins * sizeof(Counter)},
               count_in_cluster<Counter, Start>, test::buffer{samples}.data(), test::buffer{weights}.data(), size, bins,
               scratch_size, out.data());
  CHECK(out.to_host() == expected);
}

}  // namespace

TEMPLATE_TEST_CASE("every block of a cluster gets counts that outgrow its scratch", "", int, std::uint64_t, float) {
  for (const distribution shape : test::distributions) {
    for (const unsigned scratch_size : {0, 1024, 2048}) {
      const unsigned blocks = test::has_clusters() ? test::random_value<unsigned>(1, 5) : 1;
      check_cluster<TestType, start::cleared>(shape, blocks, scratch_size);
      check_cluster<TestType, start::kept>(shape, blocks, scratch_size);
    }
  }
}
