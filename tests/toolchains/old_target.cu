// Built as nvcc builds with no -arch: for sm_75, and without checks. A later GPU compiles it on the fly.
#undef COHORT_CHECKS
#define COHORT_CHECKS 0

#include <cohort/reduce.cuh>

#include "support/test.cuh"

namespace old_target_tests {
namespace {

__global__ void sum_cluster(int* out) { *out = cohort::reduce(cohort::this_cluster{cohort::cluster_dims<4>()}, 1); }

}  // namespace

TEST_CASE("a cluster in code for a GPU without clusters traps, and names the flag", "[always-traps]") {
  const test::buffer<int> out(1);
  CHECK_THAT(test::failure_of({.grid = 4, .block = 32}, sum_cluster, out.data()),
             Catch::Matchers::ContainsSubstring("compile with -arch=sm_90"));
}

}  // namespace old_target_tests
