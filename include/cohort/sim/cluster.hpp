// The cluster built-ins: position, the split barrier, and the shared memory of other blocks.
#pragma once

#include <cohort/sim/block_barriers.hpp>
#include <cohort/sim/scheduler.hpp>
#include <cohort/sim/shared_memory.hpp>

namespace cohort::sim::detail {

inline thread_state& calling_cluster_thread(const char* name) {
  thread_state& self = calling_thread();
  require_arch(self, name, 900);
  return self;
}

inline dim3 cluster_extent(const char* name) {
  const unwatched scope;
  calling_cluster_thread(name);
  return current_grid->shape.cluster;
}

inline void count_cluster_arrival(cluster_state& cluster) {
  if (--cluster.awaited_threads > 0 || cluster.alive_threads == 0) return;
  for (unsigned rank = 0; rank < cluster.block_count; ++rank) {
    release_exited_threads(*cluster.blocks[rank], cluster.arrivals[cluster.phase % 2]);
    for (thread_state& thread : cluster.blocks[rank]->threads) {
      if (thread.doing == activity::cluster_wait) wake(thread);
    }
  }
  ++cluster.phase;
  cluster.awaited_threads = cluster.alive_threads;
  note_progress();
}

inline void leave_cluster_barrier(const thread_state& self) {
  cluster_state& cluster = *self.block->cluster;
  --cluster.alive_threads;
  if (!self.has_arrived || self.arrival_phase != cluster.phase) count_cluster_arrival(cluster);
}

enum class ordering { all_memory, nothing };

inline void cluster_arrive(ordering orders = ordering::all_memory) {
  const unwatched scope;
  thread_state& self = calling_cluster_thread("__cluster_barrier_arrive");
  cluster_state& cluster = *self.block->cluster;
  if (self.has_arrived) misuse(self, "__cluster_barrier_arrive was called twice with no wait between");
  use_patience(self, cost_of_work);
  self.has_arrived = true;
  self.arrival_phase = cluster.phase;
  if (orders == ordering::all_memory) cluster.arrivals[cluster.phase % 2].release(self.identity());
  count_cluster_arrival(cluster);
}

inline void cluster_wait() {
  const unwatched scope;
  thread_state& self = calling_cluster_thread("__cluster_barrier_wait");
  cluster_state& cluster = *self.block->cluster;
  if (!self.has_arrived) misuse(self, "__cluster_barrier_wait was called with no arrive before it");
  // Even the last to arrive gives way to threads of higher priority.
  self.doing = activity::cluster_wait;
  if (self.arrival_phase != cluster.phase) wake(self);
  suspend(self);
  self.has_arrived = false;
  cluster.arrivals[self.arrival_phase % 2].acquire(self.identity());
}

inline void store_unwatched(std::uint64_t* word, std::uint64_t value) {
  const unwatched scope;
  *static_cast<volatile std::uint64_t*>(word) = value;
  note_progress();
}

inline void* map_shared_rank(const void* address, unsigned rank) {
  const unwatched scope;
  thread_state& self = calling_cluster_thread("__cluster_map_shared_rank");
  const cluster_state& cluster = *self.block->cluster;
  if (rank >= cluster.block_count) {
    misuse(self, "__cluster_map_shared_rank names block %u of a cluster of %u", rank, cluster.block_count);
  }
  const block_state* owner = shared_owner(cluster, address);
  if (!owner) misuse(self, "__cluster_map_shared_rank needs an address in shared memory");
  block_state& target = *cluster.blocks[rank];
  if (!target.alive_warps) {
    misuse(self, "access to the shared memory of block %u of the cluster, which has exited; sync the cluster first",
           rank);
  }
  return map_shared(*owner, address, target);
}

}  // namespace cohort::sim::detail

inline dim3 __clusterDim() { return cohort::sim::detail::cluster_extent("__clusterDim"); }

inline unsigned __clusterSizeInBlocks() {
  const dim3 extent = cohort::sim::detail::cluster_extent("__clusterSizeInBlocks");
  return extent.x * extent.y * extent.z;
}

inline dim3 __clusterGridDimInClusters() {
  const dim3 extent = cohort::sim::detail::cluster_extent("__clusterGridDimInClusters");
  return {gridDim.x / extent.x, gridDim.y / extent.y, gridDim.z / extent.z};
}

inline dim3 __clusterIdx() {
  const dim3 extent = cohort::sim::detail::cluster_extent("__clusterIdx");
  return {blockIdx.x / extent.x, blockIdx.y / extent.y, blockIdx.z / extent.z};
}

inline dim3 __clusterRelativeBlockIdx() {
  const dim3 extent = cohort::sim::detail::cluster_extent("__clusterRelativeBlockIdx");
  return {blockIdx.x % extent.x, blockIdx.y % extent.y, blockIdx.z % extent.z};
}

inline unsigned __clusterRelativeBlockRank() {
  const dim3 extent = cohort::sim::detail::cluster_extent("__clusterRelativeBlockRank");
  return blockIdx.x % extent.x + extent.x * (blockIdx.y % extent.y + extent.y * (blockIdx.z % extent.z));
}

inline void __cluster_barrier_arrive() { cohort::sim::detail::cluster_arrive(); }
inline void __cluster_barrier_wait() { cohort::sim::detail::cluster_wait(); }

inline void* __cluster_map_shared_rank(const void* address, unsigned rank) {
  return cohort::sim::detail::map_shared_rank(address, rank);
}
