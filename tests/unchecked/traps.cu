// The mistakes that trap in every build. This program has no run-time checks, whatever the others have.
#undef COHORT_CHECKS
#define COHORT_CHECKS 0

#include <cohort/cohort.cuh>

#include "support/test.cuh"

namespace unchecked_tests {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::range;
using cuda::std::span;

enum class mistake : unsigned char {
  only_checked,
  shuffle_of_one_unit,
  many_results,
  above_max_k,
  narrow_indices,
  narrow_origins,
  wide_bins,
  grid_sync,
  grid_sum,
  small_workspace
};

__global__ void make(mistake made, int* memory) {
  const cohort::this_block block{cohort::max_block_size<128>()};
  const cohort::this_grid grid;
  const auto* bytes = reinterpret_cast<const unsigned char*>(memory);
  int keys[3] = {};
  signed char origins[3] = {};
  switch (made) {
    case mistake::only_checked: static_cast<void>(cohort::shuffle_up(cohort::tile<32>(block), 0, -1)); break;
    case mistake::shuffle_of_one_unit: *memory = cohort::shuffle(block, 0, 1); break;
    case mistake::many_results:
    case mistake::narrow_indices: {
      const range data{bytes, made == mistake::many_results ? 4096 : (std::uint64_t{1} << 32) + 1};
      *memory = cohort::top_k(block, data, made == mistake::many_results ? 2049 : 1, memory, memory);
      break;
    }
    case mistake::above_max_k:
      *memory = cohort::top_k(cohort::this_warp{}, 0, 2, memory, memory, cohort::max_k<1>);
      break;
    case mistake::narrow_origins:
      cohort::argsort(cohort::tile<64>(block), keys, origins, cohort::scratch{span{cohort::dynamic_shared(), 8192}});
      break;
    case mistake::wide_bins:
      cohort::histogram(block, 0, span{memory, 4}, cohort::even_bins{0, __extension__ __int128{1} << 106});
      break;
    case mistake::grid_sync: grid.sync(); break;
    default: *memory = cohort::reduce(grid, 1, cohort::workspace{span{memory, made == mistake::grid_sum ? 1024U : 4U}});
  }
}

std::string failure_of(mistake made, bool cooperative = false) {
  const test::buffer<int> memory(1024, 0);
  return test::failure_of({.block = 64, .shared_bytes = 8192, .cooperative = cooperative}, make, made, memory.data());
}

__global__ void count_in_first_block(int* out) {
  __shared__ int counts[4];
  const cohort::this_cluster cluster;
  cluster.sync();
  cohort::histogram(cluster, 1, span{cohort::detail::arch::in_block(counts, 0), 4});
  *out = counts[1];
}

__global__ void sync_grid() { cohort::this_grid{}.sync(); }

}  // namespace

TEST_CASE("this program has no run-time checks", "[always-traps]") { CHECK(failure_of(mistake::only_checked).empty()); }

TEST_CASE("limits trap in every build", "[always-traps]") {
  CHECK_THAT(failure_of(mistake::shuffle_of_one_unit), ContainsSubstring("only rank 0 exists"));
  CHECK_THAT(failure_of(mistake::above_max_k), ContainsSubstring("k is above the call's max_k"));
  CHECK_THAT(failure_of(mistake::many_results), ContainsSubstring("at most max_top_k (2,048) results"));
  CHECK_THAT(failure_of(mistake::narrow_indices), ContainsSubstring("the indices of top_k are too narrow"));
  CHECK_THAT(failure_of(mistake::narrow_origins), ContainsSubstring("the indices of argsort are too narrow"));
  CHECK_THAT(failure_of(mistake::wide_bins), ContainsSubstring("can span at most 2^64 - 1 values"));
}

TEST_CASE("what would hang a grid traps in every build", "[always-traps]") {
  CHECK_THAT(failure_of(mistake::grid_sync), ContainsSubstring("only in a cooperative launch"));
  CHECK_THAT(failure_of(mistake::grid_sum), ContainsSubstring("only in a cooperative launch"));
  CHECK_THAT(failure_of(mistake::small_workspace, true), ContainsSubstring("the workspace is too small"));
}

TEST_CASE("a grid that cannot be resident traps after a cooperative launch on its stream", "[always-traps]") {
  test::launch({.grid = 2, .block = 32, .cooperative = true}, sync_grid);
  CHECK_THAT(test::failure_of({.grid = 10'000, .block = 32}, sync_grid), ContainsSubstring("a cooperative launch"));
  CHECK_THAT(test::failure_of({.grid = 2'000, .block = 512}, sync_grid), ContainsSubstring("a cooperative launch"));
}

TEST_CASE("a cluster's counts in one block's shared memory trap in every build", "[always-traps]") {
  if (!test::has_clusters()) SKIP("no clusters");
  const test::buffer<int> out(1);
  CHECK_THAT(test::failure_of({.grid = 2, .block = 32, .cluster = 2}, count_in_first_block, out.data()),
             ContainsSubstring("a cluster's counts cannot be mapped from one block"));
}

}  // namespace unchecked_tests
