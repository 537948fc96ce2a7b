// What thrust::device_ptr gives for an element stands for the element.
#include <thrust/device_ptr.h>

#include <algorithm>
#include <cohort/cohort.cuh>
#include <numeric>

#include "support/test.cuh"

namespace proxy_tests {
namespace {

__global__ void use_references(thrust::device_ptr<int> data, int* out) {
  const cohort::this_block block;
  const unsigned t = block.thread_rank();
  out[2 * t] = cohort::reduce(block, data[t]);
  out[2 * t + 1] = cohort::broadcast(block, data[t], 5);
  cohort::sort(block, data[t]);
}

}  // namespace

TEST_CASE("the value behind a device_reference travels, not its address") {
  auto values = test::random_vector<int>(64, -999, 999);
  const test::buffer data{values};
  const test::buffer<int> out(128);
  test::launch({.block = 64}, use_references, thrust::device_ptr<int>{data.data()}, out.data());

  std::vector<int> expected;
  for (int t = 0; t < 64; ++t)
    expected.insert(expected.end(), {std::accumulate(values.begin(), values.end(), 0), values[5]});
  CHECK(out.to_host() == expected);
  std::ranges::sort(values);
  CHECK(data.to_host() == values);
}

}  // namespace proxy_tests
