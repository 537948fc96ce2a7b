// Options and scratch. Lanes, and calls that are lent scratch, compile when automatic shared memory is forbidden.
#define COHORT_EXPLICIT_SCRATCH
#include <cohort/shuffle.cuh>

__global__ void kernel(int* out) {
  const cohort::group_view threads{cohort::gpu_thread, cohort::this_block{cohort::block_dims<64>()}};
  __shared__ cohort::scratch_for<cohort::shuffle, decltype(threads), int> memory;
  const cohort::scratch lent{memory};
  out[0] = cohort::shuffle(cohort::tile<32>(threads), 1, 0);
  out[1] = cohort::shuffle(threads, 1, 0, lent);
  out[2] = cohort::broadcast(cohort::this_cluster{}, 1, lent);
#if AUTOMATIC_SCRATCH  // error: COHORT_EXPLICIT_SCRATCH forbids automatic shared memory
  *out = cohort::shuffle(threads, 1, 0);
#elif PART_OF_A_CLUSTER        // error: forbids the shared memory of a barrier for a part of a cluster
  cohort::generic_group{cohort::block, cohort::this_cluster{}, cohort::group_by<2>{}}.sync();
#elif GIVEN_TWICE              // error: an option is given twice
  *out = cohort::shuffle(threads, 1, 0, lent, lent);
#elif SHUFFLE_OPTION           // error: the only option of a shuffle is scratch
  *out = cohort::shuffle(threads, 1, 0, lent, cohort::valid{3});
#elif BROADCAST_OPTION         // error: the options of broadcast are scratch and workspace
  *out = cohort::broadcast(threads, 1, cohort::striped, lent);
#elif INVOKE_ONE_OPTION        // error: the options of invoke_one are scratch and workspace
  cohort::invoke_one(threads, [] {}, cohort::striped);
#elif TOO_LITTLE               // error: too little scratch
  *out = cohort::shuffle(threads, 1LL, 0, lent);
#elif BARE_POINTER             // error: scratch needs to know its size
  *out = cohort::shuffle(threads, 1, 0, cohort::scratch{out});
#elif TEMPORARY_POINTER        // one error: a span such as cuda::std::span{dynamic_shared(), bytes}
  *out = cohort::shuffle(threads, 1, 0, cohort::scratch{cohort::dynamic_shared()});
#elif POINTER_AS_WORKSPACE     // error: a workspace needs to know its size
  *out = cohort::broadcast(cohort::this_grid{}, 1, lent, cohort::workspace{out});
#elif SCRATCH_OF_A_CLUSTER     // error: shared memory serves a group inside a block
  cohort::per_thread<int>::take(cohort::this_cluster{}, lent).set(0, 1);
#elif WARPS_OF_LANES           // error: per_warp needs whole warps; use per_thread
  cohort::per_warp<int>::take(cohort::tile<8>(threads), lent).set(0, 1);
#elif TOO_LITTLE_FOR_OWN_VERB  // error: too little scratch
  cohort::per_thread<int, 2>::take(threads, lent).set(0, 1);
#endif
}
