// Groups and values that cannot be shuffled.
#include <cohort/shuffle.cuh>

struct owner {
  __device__ ~owner() { *resource = 0; }
  int* resource;
};

struct huge {
  char bytes[2048];
};

__global__ void kernel(int* out) {
  const cohort::this_grid grid;
  const auto lanes = cohort::tile<32>(grid);
  *out = cohort::shuffle_up(lanes, *out, 1);
#if SHIFT_ONE_UNIT  // error: pass group_view{gpu_thread, group}
  *out = cohort::shuffle_up(cohort::this_warp{}, 1, 1);
#elif SHUFFLE_GRID             // error: a grid cannot shuffle
  *out = cohort::shuffle(cohort::group_view{cohort::block, grid}, 1, 0);
#elif NO_WORKSPACE             // error: pass workspace{span}
  *out = cohort::broadcast(grid, 1);
#elif PART_OF_GRID             // error: only if it is consecutive whole blocks; count it in cohort::block
  *out = cohort::broadcast(cohort::virtual_group{cohort::block, grid, cohort::stride_by<2>{}}, 1);
#elif WARPS_OF_CLUSTER         // error: only if it is consecutive whole blocks; count it in cohort::block
  *out = cohort::broadcast(cohort::virtual_group{cohort::warp, cohort::this_cluster{}, cohort::group_by<2>{}}, 1);
#elif OWNING_VALUE             // error: the type must own nothing
  *out = *cohort::shuffle(lanes, owner{out}, 0).resource;
#elif HUGE_VALUE               // error: bound the block with max_block_size
  *out = cohort::broadcast(cohort::this_block{}, huge{}).bytes[0];
#elif NO_RANK                  // error: the call is shuffle(group, value, integer rank)
  *out = cohort::shuffle(lanes, 1);
#elif FLOAT_RANK               // error: the call is broadcast(group, value[, integer rank])
  *out = cohort::broadcast(lanes, 1, 0.0F);
#elif FUNCTION_WITH_ARGUMENTS  // error: where f takes no arguments
  cohort::invoke_one(lanes, [](int) {}, 1);
#endif
}
