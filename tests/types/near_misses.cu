// Calls that are close to a refusal or a trap, and are right.
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"  // the compensated sum is warned of
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#ifdef __NVCC__
#pragma nv_diag_suppress 1444
#endif

#include <algorithm>
#include <cohort/cohort.cuh>
#include <cuda/std/complex>

#include "support/test.cuh"

namespace near_miss_tests {
namespace {

struct compensated {
  __device__ compensated(float value, float lost = 0) : sum(value), error(lost) {}
  float sum;
  float error;
};

struct stats {
  __device__ stats(float greatest, float total) : max(greatest), sum(total) {}
  __device__ explicit stats(float x) : max(x), sum(x) {}
  float max;
  float sum;
};

__global__ void fold(const float* ones, double* out) {
  const cohort::this_block block;
  const int t = static_cast<int>(block.thread_rank());
  float* same_memory = const_cast<float*>(ones);
  const cohort::range hundred{same_memory, ones + 100};
  const auto add = [](auto a, auto b) { return compensated{a.sum + b.sum, a.error + b.error}; };
  const auto join = [](stats a, stats b) { return stats{fmaxf(a.max, b.max), a.sum + b.sum}; };
  int key = 63 - t;
  cohort::sort(block, key, cohort::by{[](int a, int b) { return a < b ? 1 : 0; }});
  __shared__ volatile unsigned counts[2];
  cohort::histogram(block, t % 2, counts);

  const double found[] = {
      cohort::reduce(block, hundred, add, cohort::init{compensated{0}}).sum,
      cohort::reduce(block, hundred, join, cohort::init{stats{-1e9F, 0}}).sum,
      cohort::reduce(block, cuda::std::complex<float>{1, 2}, cohort::init{cuda::std::complex<double>{}}).imag(),
      static_cast<double>(cohort::reduce(block, t == 9 ? 7 : 0, cuda::std::logical_or<>{})),
      static_cast<double>(cohort::reduce(block, t < 3, cuda::std::not_equal_to<>{})),
      static_cast<double>(cohort::reduce(block, t, [](int /*a*/, int b) { return b; })),
      static_cast<double>(key),
      static_cast<double>(counts[1])};
  if (t < 8) out[t] = found[t];
}

template <class Group>
__global__ void select_in_place(int* data, unsigned size, unsigned k, int* indices) {
  static_cast<void>(cohort::top_k(Group{}, cohort::range{data, size}, k, data, indices));
}

template <class Group>
void check_in_place(unsigned threads, unsigned k) {
  CAPTURE(threads, k);
  auto values = test::random_vector<int>(200, 0, 9999);
  std::sort(values.begin(), values.begin() + k);  // the best lie where the results go
  std::for_each(values.begin(), values.begin() + k, [](int& value) { value += 10'000; });
  const test::buffer data{values};
  const test::buffer<int> indices(k);
  test::launch({.block = threads}, select_in_place<Group>, data.data(), 200, k, indices.data());
  std::reverse(values.begin(), values.begin() + k);
  CHECK(data.to_host() == values);
}

// The first call sees all of the workspace, and the second only what it needs.
__global__ void use_two_lengths(cuda::std::span<std::byte> memory, unsigned* out) {
  const cohort::this_grid grid;
  unsigned sum = 0;
  for (unsigned round = 0; round < 3; ++round) {
    sum += cohort::reduce(grid, round, cohort::workspace{memory});
    const auto least = memory.first(cohort::workspace_bytes<cohort::reduce, unsigned>(gridDim.x));
    sum += cohort::reduce(grid, 1U, cohort::workspace{least});
  }
  out[grid.thread_rank()] = sum;
}

__global__ void sync_after_exits(int* out) {
  if (threadIdx.x >= 40) return;
  __shared__ int message;
  if (threadIdx.x == 0) message = 7;
  cohort::this_block{}.sync_aligned();
  out[threadIdx.x] = message;
}

}  // namespace

TEST_CASE("accumulators, operators, comparisons and counters that resemble mistakes work") {
  const test::buffer<float> ones(100, 1);
  const test::buffer<double> out(8);
  test::launch({.block = 64}, fold, ones.data(), out.data());
  CHECK(out.to_host() == std::vector<double>{100, 100, 128, 1, 1, 63, 6, 32});
}

TEST_CASE("top_k may write its values over its range") {
  check_in_place<cohort::this_warp<>>(32, 4);
  check_in_place<cohort::this_warp<>>(32, 32);
  check_in_place<cohort::this_block<>>(64, 4);
  check_in_place<cohort::this_block<>>(64, 150);
}

TEST_CASE("one workspace may be passed with two lengths") {
  const test::buffer<std::byte> memory(3 * cohort::workspace_bytes<cohort::reduce, unsigned>(5) + 16, {});
  const test::buffer<unsigned> out(200);
  test::launch({.grid = 5, .block = 40, .cooperative = true}, use_two_lengths, {memory.data(), memory.size()},
               out.data());
  CHECK(out.to_host() == std::vector<unsigned>(200, 1200));
}

TEST_CASE("a block's own sync, unlike a collective, lets threads have exited") {
  const test::buffer<int> out(40);
  test::launch({.block = 100}, sync_after_exits, out.data());
  CHECK(out.to_host() == std::vector(40, 7));
}

}  // namespace near_miss_tests
