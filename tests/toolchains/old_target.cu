// Built as nvcc builds with no -arch: for sm_75, and without checks. A later GPU compiles it on the fly.
#undef COHORT_CHECKS
#define COHORT_CHECKS 0

#include <cohort/gpu.cuh>

#include "support/test.cuh"

namespace old_target_tests {
namespace {

__global__ void sum_cluster(int* out) { *out = cohort::reduce(cohort::this_cluster{cohort::cluster_dims<1>()}, 1); }

}  // namespace

TEST_CASE("a cluster of one block needs no target with clusters") {
  const test::buffer<int> out(1);
  test::launch({.block = 32}, sum_cluster, out.data());
  CHECK(out.to_host()[0] == 32);
}

TEST_CASE("a call from the host is right in code for an older GPU") {
  const std::size_t size = GENERATE(20'000, 3'000'000);
  const test::buffer<short> ones(size, 1);
  const test::buffer<int> out(size);
  cohort::inclusive_scan(cohort::whole_gpu{}, cohort::range{ones.data(), size}, out.data());
  CHECK(cohort::reduce(cohort::whole_gpu{}, cohort::range{out.data(), size}, cohort::init{0LL}) ==
        static_cast<long long>(size * (size + 1) / 2));
}

}  // namespace old_target_tests
