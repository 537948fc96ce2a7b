// The cluster's barrier, and words that its blocks send each other. Before sm_90 a cluster is one block.
#pragma once

#include <cohort/arch/barriers.cuh>

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
#define COHORT_CLUSTER_ASM(code) \
  rejoin_warp();                 \
  asm volatile(code ::: "memory")
#else
#define COHORT_CLUSTER_ASM(code) void()
#endif

namespace cohort::detail::arch {

inline constexpr unsigned largest_cluster = 16;

// The two halves of the cluster's barrier. A cluster of one block uses the block's barrier instead. Outside a cluster
// launch the assembler would make that substitution itself, but with a barrier that synccheck takes for an aligned one.
COHORT_DEVICE void arrive_cluster() {
  if (blocks_in_cluster() == 1) return;
#ifdef COHORT_SIMULATOR
  __cluster_barrier_arrive();
#endif
  COHORT_CLUSTER_ASM("barrier.cluster.arrive;");
}

COHORT_DEVICE void wait_cluster() {
  if (blocks_in_cluster() == 1) return sync_block();
#ifdef COHORT_SIMULATOR
  __cluster_barrier_wait();
#endif
  COHORT_CLUSTER_ASM("barrier.cluster.wait;");
}

// A lighter cluster barrier, which orders only what each block has done to its own shared memory, and so need not wait
// for other accesses in flight. It does not ensure that reads of another block's shared memory have finished.
COHORT_DEVICE void sync_cluster_shared() {
  if (blocks_in_cluster() == 1) return sync_block();
#ifdef COHORT_SIMULATOR
  __cluster_barrier_arrive();
  __cluster_barrier_wait();
#endif
  COHORT_CLUSTER_ASM("fence.release.sync_restrict::shared::cta.cluster;"
                     "barrier.cluster.arrive.relaxed;"
                     "barrier.cluster.wait;");
}

// Two arrivals for use with `send_word`. `arrive_cluster_relaxed` orders no memory, and `arrive_cluster_shared` orders
// what the block has done to its own shared memory. ThreadSanitizer cannot order one kind of memory alone, so in the
// simulator neither orders any, and `send_word` is hidden from it.
COHORT_DEVICE void arrive_cluster_relaxed() {
  if (blocks_in_cluster() == 1) return;
#ifdef COHORT_SIMULATOR
  sim::detail::cluster_arrive(sim::detail::ordering::nothing);
#endif
  COHORT_CLUSTER_ASM("barrier.cluster.arrive.relaxed;");
}

COHORT_DEVICE void arrive_cluster_shared() {
  COHORT_CLUSTER_ASM("fence.release.sync_restrict::shared::cta.cluster;");
  arrive_cluster_relaxed();
}

// Writes a word of another block's shared memory while that block polls it with `poll_word`. Neither orders any other
// access.
COHORT_DEVICE void send_word(uint64_t* shared, [[maybe_unused]] unsigned block_rank, uint64_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("{ .reg .b32 to; mapa.shared::cluster.u32 to, %0, %1; st.relaxed.cluster.shared::cluster.b64 [to], %2; }"
               :
               : "r"(shared_address(shared)), "r"(block_rank), "l"(value)
               : "memory");
#elif defined(COHORT_SIMULATOR)
  sim::detail::store_unwatched(in_block(shared, block_rank), value);
#else
  *static_cast<volatile uint64_t*>(shared) = value;
#endif
}

COHORT_DEVICE uint64_t poll_word(const uint64_t* shared) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  uint64_t value = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("ld.relaxed.cluster.shared.b64 %0, [%1];" : "=l"(value) : "r"(shared_address(shared)) : "memory");
  return value;
#else
  return *static_cast<const volatile uint64_t*>(shared);
#endif
}

// Like `send_word` and `poll_word`, but with release and acquire, for barriers: what the block did before
// `signal_block` is visible after a `read_signal` that sees the value.
COHORT_DEVICE void signal_block([[maybe_unused]] unsigned* shared,
                                [[maybe_unused]] unsigned block_rank,  // NOLINT(readability-non-const-parameter)
                                [[maybe_unused]] unsigned value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("{ .reg .b32 to; mapa.shared::cluster.u32 to, %0, %1; st.release.cluster.shared::cluster.b32 [to], %2; }"
               :
               : "r"(shared_address(shared)), "r"(block_rank), "r"(value)
               : "memory");
#elif defined(COHORT_SIMULATOR)
  __atomic_store_n(in_block(shared, block_rank), value, __ATOMIC_RELEASE);
#endif
}

COHORT_DEVICE unsigned read_signal(const unsigned* shared) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  unsigned value = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("ld.acquire.cluster.shared.b32 %0, [%1];" : "=r"(value) : "r"(shared_address(shared)) : "memory");
  return value;
#elif defined(COHORT_SIMULATOR)
  return __atomic_load_n(shared, __ATOMIC_ACQUIRE);
#else
  return *shared;
#endif
}

}  // namespace cohort::detail::arch

#undef COHORT_CLUSTER_ASM
