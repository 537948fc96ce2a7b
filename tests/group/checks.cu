// Misuse of a group that only the launch reveals stops the kernel with the rule.
#include <cohort/barrier.cuh>

#include "support/test.cuh"

namespace group_tests {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::generic_group;
using cohort::gpu_thread;
using cohort::interwarp_synchronizer;

enum class mistake : unsigned char {
  block_shape,
  block_bound,
  cluster_shape,
  grid_shape,
  grid_sync,
  tile_size,
  group_size,
  take_size,
  slice_size,
  listed_sizes,
  outsider_rank,
  lanes_across_warps,
  split_warps,
  too_many_ids,
  nested_ids,
  too_few_barriers,
  virtual_with_rest,
  level_of_a_part,
  short_warps_of_grid,
  wrong_part,
};

using barrier = cuda::barrier<cuda::thread_scope_block>;

struct everyone_is_first {
  __device__ cohort::part operator()(unsigned /*rank*/, unsigned /*units*/) const { return {}; }
};

// Leaves units out without its type saying so.
struct first_units {
  __device__ cohort::part operator()(unsigned rank, unsigned units) const { return cohort::take{count}(rank, units); }

  int count;
};

template <class Mapping>
__device__ auto lanes(const Mapping& mapping) {
  return generic_group{gpu_thread, cohort::this_warp{}, mapping};
}

template <unsigned FirstId, class Parent>
__device__ auto warps(const Parent& parent, int n) {
  return generic_group{cohort::warp, parent, cohort::group_by{n}, interwarp_synchronizer<FirstId>{}};
}

__global__ void __launch_bounds__(1024) commit(mistake which, int n, unsigned* out) {
  const cohort::this_block block;
  const cohort::barrier_synchronizer barriers{cuda::std::span{cohort::dynamic_shared<barrier>(), 2}};
  switch (which) {
    case mistake::block_shape: return cohort::this_warp{cohort::block_dims<32, 2>()}.sync();
    case mistake::block_bound: return cohort::this_block{cohort::max_block_size<63>()}.sync();
    case mistake::cluster_shape: return cohort::this_block{cohort::cluster_dims<2>()}.sync();
    case mistake::grid_shape: return cohort::this_block{cohort::grid_dims<2>()}.sync();
    case mistake::grid_sync: return cohort::this_grid{}.sync();
    case mistake::tile_size: return cohort::tile<32>(block).sync();
    case mistake::group_size: return lanes(cohort::group_by{n}).sync();
    case mistake::take_size: return lanes(cohort::take{n}).sync();
    case mistake::slice_size: return lanes(cohort::slice<8, 16>{}).sync();
    case mistake::listed_sizes: return lanes(cohort::group_as{8, n}).sync();
    case mistake::outsider_rank: out[threadIdx.x] = gpu_thread.rank(lanes(cohort::take{n})); return;
    case mistake::lanes_across_warps:
      return generic_group{gpu_thread, block, cohort::group_by{n}, cohort::lane_synchronizer{}}.sync();
    case mistake::split_warps:
      return generic_group{gpu_thread, block, cohort::group_by{n}, interwarp_synchronizer<1>{}}.sync();
    case mistake::too_many_ids: return warps<1>(block, n).sync();
    case mistake::nested_ids: return warps<2>(warps<1>(block, n), 1).sync();
    case mistake::too_few_barriers: return generic_group{gpu_thread, block, cohort::group_by{n}, barriers}.sync();
    case mistake::virtual_with_rest: return cohort::virtual_group{gpu_thread, block, first_units{n}}.sync();
    case mistake::level_of_a_part: return cohort::tile<8>(cohort::tile<16>(block), cohort::level_synchronizer{}).sync();
    case mistake::short_warps_of_grid:
      return generic_group{cohort::warp, cohort::this_grid{}, cohort::group_by<1>{}}.sync();
    case mistake::wrong_part: return lanes(everyone_is_first{}).sync();
  }
}

void check(mistake which, unsigned threads, int n, const char* rule) {
  const test::buffer<unsigned> out(threads);
  CHECK_THAT(test::failure_of({.block = threads, .shared_bytes = 2 * sizeof(barrier)}, commit, which, n, out.data()),
             ContainsSubstring(rule));
}

TEST_CASE("a description must be the launch's", "[trap]") {
  check(mistake::block_shape, 64, 0, "the declared block_dims are not the launch's");
  check(mistake::block_bound, 64, 0, "larger than the declared max_block_size");
  check(mistake::cluster_shape, 1, 0,
        test::has_clusters() ? "the declared cluster_dims are not the launch's" : "needs code for sm_90 or later");
  check(mistake::grid_shape, 1, 0, "the declared grid_dims are not the launch's");
}

TEST_CASE("a grid syncs only in a cooperative launch", "[trap]") {
  check(mistake::grid_sync, 40, 0, "only in a cooperative launch");
}

TEST_CASE("a mapping must fit its parent", "[trap]") {
  check(mistake::tile_size, 48, 0, "a tile's size must divide its parent's");
  check(mistake::group_size, 32, -4, "pass a positive size");
  check(mistake::take_size, 32, 33, "take and slice must stay inside the parent");
  check(mistake::slice_size, 23, 0, "take and slice must stay inside the parent");
  check(mistake::listed_sizes, 32, 25, "together they must fit in the parent");
  check(mistake::listed_sizes, 32, 23, "must add up to the parent's size");
  check(mistake::short_warps_of_grid, 48, 0, "launch blocks whose size is a multiple of 32");
  check(mistake::wrong_part, 2, 0, "a mapping returned a part that does not hold the caller");
}

TEST_CASE("only a member has a rank or syncs", "[trap]") {
  check(mistake::outsider_rank, 32, 5, "only a member has a rank in a group;");
  check(mistake::take_size, 32, 5, "or may sync it");
}

TEST_CASE("a synchronizer must fit its groups", "[trap]") {
  check(mistake::lanes_across_warps, 48, 24, "lane_synchronizer cannot reach across warps");
  check(mistake::split_warps, 96, 48, "interwarp_synchronizer needs whole warps");
  check(mistake::too_many_ids, 1024, 2, "too many groups for barrier ids 1 to 15");
  check(mistake::nested_ids, 128, 2, "overlap those of an enclosing group");
  check(mistake::too_few_barriers, 21, 7, "too few barriers");
  check(mistake::virtual_with_rest, 40, 7, "need an exhaustive mapping");
  check(mistake::level_of_a_part, 32, 0, "level_synchronizer needs a parent that is the whole level");
}

}  // namespace
}  // namespace group_tests
