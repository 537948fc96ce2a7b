// The hardware's barriers for lanes, warps, a block and the grid. Each orders memory among the threads that meet at it.
#pragma once

#include <cohort/arch/launch.cuh>

namespace cohort::detail::arch {

COHORT_DEVICE void sync_lanes(unsigned mask) { __syncwarp(mask); }

// The three aligned barriers below must be reached by every thread of the block from the same place in the code. This
// lets the simulator check that.
COHORT_DEVICE void note_call_site() {
#ifdef COHORT_SIMULATOR
  sim::detail::note_aligned_barrier();
#endif
}

COHORT_DEVICE void sync_block_aligned() {
  note_call_site();
  __syncthreads();
}

COHORT_DEVICE bool sync_block_any(bool flag) {
  note_call_site();
  return __syncthreads_or(flag ? 1 : 0) != 0;
}

COHORT_DEVICE unsigned sync_block_count(bool flag) {
  note_call_site();
  return __syncthreads_count(flag ? 1 : 0);
}

// Reconverges the warp under -G, before each barrier that it may reach diverged. Otherwise some of its lanes could pass
// two such barriers while the others passed one.
COHORT_DEVICE void rejoin_warp() {
#ifdef __CUDACC_DEBUG__
  __syncwarp();
#endif
}

#ifdef COHORT_SIMULATOR

inline void sync_block() { __syncthreads(); }
inline void sync_named(unsigned id, unsigned threads) { sim::detail::barrier_sync(id, threads); }

template <unsigned Id>
void sync_named(unsigned threads) {
  sync_named(Id, threads);
}

inline uint64_t grid_record() { return sim::detail::grid_record(); }
inline bool is_cooperative() { return sim::detail::is_cooperative(); }
inline bool grid_may_be_resident() { return true; }
inline void pause() { sim::detail::yield(); }
inline void stand_aside() { sim::detail::yield(); }
inline void sync_grid() { sim::detail::grid_sync(); }

#else

// The block's barrier, for threads that may reach it from different places in the code.
COHORT_DEVICE void sync_block() {
  rejoin_warp();
  asm volatile("barrier.sync 0;" ::: "memory");
}

// Waits at named barrier `id` for `threads` threads, a multiple of 32. An id in a register makes the kernel reserve all
// 16 barriers.
COHORT_DEVICE void sync_named(unsigned id, unsigned threads) {
  rejoin_warp();
  asm volatile("barrier.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

template <unsigned Id>
COHORT_DEVICE void sync_named(unsigned threads) {
  rejoin_warp();
  asm volatile("barrier.sync %0, %1;" ::"n"(Id), "r"(threads) : "memory");
}

// The driver gives a cooperative launch a two-word record, whose address is in envreg1 and envreg2. Its second word is
// the grid's barrier: each sync adds exactly 2^31, so the top bit flips when the last block arrives. cooperative_groups
// treats the word the same way, so a kernel may mix the two.
COHORT_DEVICE uint64_t grid_record() {
  uint64_t address = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("{ .reg .b32 high, low; mov.u32 high, %%envreg1; mov.u32 low, %%envreg2; mov.b64 %0, {low, high}; }"
      : "=l"(address));
  return address;
}

COHORT_DEVICE bool is_cooperative() { return grid_record() != 0; }

// False if the grid has more blocks than can be resident at once, as far as the hardware tells. `is_cooperative` is not
// enough: a stream keeps the record of its last cooperative launch for the plain launches after it, and one with too
// many blocks would wait for ever.
COHORT_DEVICE bool grid_may_be_resident() {
  constexpr unsigned most_blocks_an_sm = 32;
  unsigned sms = 0;          // NOLINT(misc-const-correctness): the asm writes it
  unsigned warps_an_sm = 0;  // NOLINT(misc-const-correctness)
  asm("mov.u32 %0, %%nsmid; mov.u32 %1, %%nwarpid;" : "=r"(sms), "=r"(warps_an_sm));
  const uint64_t blocks = uint64_t{gridDim.x} * gridDim.y * gridDim.z;
  const unsigned warps = (blockDim.x * blockDim.y * blockDim.z + warp_size - 1) / warp_size;
  return blocks <= sms * most_blocks_an_sm && static_cast<unsigned>(blocks) <= sms * (warps_an_sm / warps);
}

// Called in each round of a loop that polls memory. It does nothing on a GPU; in the simulator it lets other threads
// run.
COHORT_DEVICE void pause() {}

// Gives other threads time to run.
COHORT_DEVICE void stand_aside() {
  constexpr int nanoseconds = 1000;
  __nanosleep(nanoseconds);
}

COHORT_DEVICE void sync_grid() {
  constexpr unsigned top_bit = 0x80000000U;
  sync_block();
  if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
    const bool first = (blockIdx.x | blockIdx.y | blockIdx.z) == 0;
    const unsigned increment = first ? top_bit - (gridDim.x * gridDim.y * gridDim.z - 1) : 1;
    unsigned before = 0;  // NOLINT(misc-const-correctness): the asm writes it
    unsigned now = 0;     // NOLINT(misc-const-correctness)
    asm volatile("atom.add.release.gpu.u32 %0, [%1 + 4], %2;"
                 : "=r"(before)
                 : "l"(grid_record()), "r"(increment)
                 : "memory");
    do {  // NOLINT(bugprone-infinite-loop): the asm writes `now`
      asm volatile("ld.acquire.gpu.u32 %0, [%1 + 4];" : "=r"(now) : "l"(grid_record()) : "memory");
    } while (((before ^ now) & top_bit) == 0);
  }
  sync_block();
}

#endif

#ifdef __CUDA_ARCH__
COHORT_DEVICE unsigned shared_address(const void* generic) {
  return static_cast<unsigned>(__cvta_generic_to_shared(generic));
}
#endif

// Ends the life of a block-scope cuda::barrier. The hardware keeps state for one in shared memory until it is told to
// drop it.
COHORT_DEVICE void invalidate_barrier([[maybe_unused]] void* barrier) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if (__isShared(barrier)) asm volatile("mbarrier.inval.shared.b64 [%0];" ::"r"(shared_address(barrier)) : "memory");
#endif
}

}  // namespace cohort::detail::arch
