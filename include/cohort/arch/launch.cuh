// The shape of the launch and this thread's place in it. Before sm_90 a cluster is one block.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail::arch {

struct xyz {
  unsigned x, y, z;
};

template <class Triple>
COHORT_DEVICE xyz to_xyz(const Triple& triple) {
  return {triple.x, triple.y, triple.z};
}

COHORT_DEVICE xyz thread_index() { return {threadIdx.x, threadIdx.y, threadIdx.z}; }
COHORT_DEVICE xyz block_index() { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
COHORT_DEVICE xyz block_shape() { return {blockDim.x, blockDim.y, blockDim.z}; }
COHORT_DEVICE xyz grid_shape() { return {gridDim.x, gridDim.y, gridDim.z}; }

#if (defined(COHORT_SIMULATOR) && COHORT_SIM_ARCH >= 900) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900)
COHORT_DEVICE xyz cluster_index() { return to_xyz(__clusterIdx()); }
COHORT_DEVICE xyz cluster_shape() { return to_xyz(__clusterDim()); }
COHORT_DEVICE xyz grid_shape_in_clusters() { return to_xyz(__clusterGridDimInClusters()); }
COHORT_DEVICE unsigned blocks_in_cluster() { return __clusterSizeInBlocks(); }
COHORT_DEVICE unsigned block_rank_in_cluster() { return __clusterRelativeBlockRank(); }

// The address, in another block of the cluster, of what this block has at `shared`.
template <class T>
COHORT_DEVICE T* in_block(T* shared, unsigned block_rank) {
  return static_cast<T*>(__cluster_map_shared_rank(shared, block_rank));
}
#else
COHORT_DEVICE xyz cluster_index() { return block_index(); }
COHORT_DEVICE xyz cluster_shape() { return {1, 1, 1}; }
COHORT_DEVICE xyz grid_shape_in_clusters() { return grid_shape(); }
COHORT_DEVICE unsigned blocks_in_cluster() { return 1; }
COHORT_DEVICE unsigned block_rank_in_cluster() { return 0; }

template <class T>
COHORT_DEVICE T* in_block(T* shared, unsigned /*block_rank*/) {
  return shared;
}
#endif

// The start of a kernel in a programmatic dependent launch. It waits until the kernel before has ended, and then lets
// the blocks of the next kernel start, and wait in turn.
COHORT_DEVICE void follow_earlier_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace cohort::detail::arch
