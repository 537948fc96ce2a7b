// Memory instructions: tests of the address space, prefetches, shared memory, atomics, and ordered loads and stores.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail::arch {

COHORT_DEVICE bool is_shared(const void* address) { return __isShared(address) != 0; }

COHORT_DEVICE bool is_global(const void* address) { return __isGlobal(address) != 0; }

// Returns an address in global memory, made opaque so that the compiler computes it once and not again for each use. It
// is cast to bytes and back, since nvcc 13.0 fails on a pointer to a struct of one byte.
template <class T>
COHORT_DEVICE const T* fixed_global(const T* address) {
  const unsigned char* bytes = opaque(reinterpret_cast<const unsigned char*>(address));
  assume(is_global(bytes));
  return reinterpret_cast<const T*>(bytes);
}

// Whether it is the shared memory of another block of the cluster.
COHORT_DEVICE bool is_remote_shared([[maybe_unused]] const void* address) {
#if defined(COHORT_SIMULATOR) || (defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900)
  return __isClusterShared(address) != 0 && !is_shared(address);
#else
  return false;
#endif
}

// Whether it is in local memory, as a thread's own variables are.
COHORT_DEVICE bool is_local(const volatile void* address) { return __isLocal(const_cast<const void*>(address)) != 0; }

inline constexpr unsigned cache_line = 128;

// Starts to bring a line of global memory into the L2 cache. It does nothing for shared memory.
COHORT_DEVICE void prefetch([[maybe_unused]] const volatile void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.L2 [%0];" ::"l"(address));
#endif
}

// The same for `bytes` of global memory, which a whole warp asks for together.
COHORT_DEVICE void prefetch_span([[maybe_unused]] unsigned lane, [[maybe_unused]] const volatile void* first,
                                 [[maybe_unused]] unsigned bytes) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  const size_t begin = (reinterpret_cast<size_t>(first) + vector_bytes - 1) / vector_bytes * vector_bytes;
  const auto whole = static_cast<unsigned>((bytes - vector_bytes) / vector_bytes * vector_bytes);
  if (lane == 0 && bytes >= 2 * vector_bytes)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(begin), "r"(whole));
#elif defined(__CUDA_ARCH__)
  for (unsigned at = lane * cache_line; at < bytes; at += warp_size * cache_line)
    prefetch(static_cast<const volatile unsigned char*>(first) + at);
#endif
}

// A static array in shared memory. There is one for each distinct `Tag` and size, which all calls that ask for it
// share.
template <class Tag, size_t Bytes>
COHORT_DEVICE unsigned char* static_shared() {
  __shared__ __align__(16) unsigned char memory[Bytes];
#ifdef COHORT_SIMULATOR
  sim::detail::poison_once(memory, Bytes);
#endif
  return memory;
}

COHORT_DEVICE size_t dynamic_shared_bytes() {
#ifdef COHORT_SIMULATOR
  return sim::detail::dynamic_shared_bytes();
#else
  unsigned bytes = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
  return bytes;
#endif
}

// Returns the old value. Signed integers wrap like unsigned ones. This is atomicAdd rather than cuda::atomic_ref
// because only the former becomes the increment instruction, which merges lanes that hit one counter.
template <class T>
COHORT_DEVICE T atomic_add(T* counter, T amount) {
  if constexpr (static_cast<T>(0.5) != 0) {
    return ::atomicAdd(counter, amount);
  } else if constexpr (sizeof(T) == sizeof(unsigned)) {
    return static_cast<T>(atomicAdd(reinterpret_cast<unsigned*>(counter), static_cast<unsigned>(amount)));
  } else {
    using wide = unsigned long long;
    return static_cast<T>(atomicAdd(reinterpret_cast<wide*>(counter), static_cast<wide>(amount)));
  }
}

// These return the old value.
COHORT_DEVICE unsigned atomic_and(unsigned* word, unsigned bits) { return atomicAnd(word, bits); }
COHORT_DEVICE unsigned atomic_or(unsigned* word, unsigned bits) { return atomicOr(word, bits); }
COHORT_DEVICE unsigned atomic_min(unsigned* word, unsigned value) { return atomicMin(word, value); }
COHORT_DEVICE unsigned atomic_max(unsigned* word, unsigned value) { return atomicMax(word, value); }
COHORT_DEVICE unsigned atomic_exchange(unsigned* word, unsigned desired) { return atomicExch(word, desired); }

COHORT_DEVICE unsigned compare_and_swap(unsigned* word, unsigned expected, unsigned desired) {
  return atomicCAS(word, expected, desired);
}

COHORT_DEVICE uint64_t compare_and_swap(uint64_t* word, uint64_t expected, uint64_t desired) {
  return atomicCAS(reinterpret_cast<unsigned long long*>(word), expected, desired);
}

// An atomic addition with acquire and release in the block, so it orders accesses as a lock would. Returns the old
// value.
COHORT_DEVICE unsigned add_in_order(unsigned* word, unsigned amount) {  // NOLINT(readability-non-const-parameter)
#ifdef COHORT_SIMULATOR
  return __atomic_fetch_add(word, amount, __ATOMIC_ACQ_REL);
#else
  unsigned before = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("atom.acq_rel.cta.add.u32 %0, [%1], %2;" : "=r"(before) : "l"(word), "r"(amount) : "memory");
  return before;
#endif
}

// Reads a word of shared memory that other threads may be changing atomically.
COHORT_DEVICE unsigned peek_shared(const unsigned* word) {
#ifdef COHORT_SIMULATOR
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#else
  return *static_cast<const volatile unsigned*>(word);
#endif
}

// A load and a store of a word in global memory that other blocks may be accessing. Neither orders any other access.
COHORT_DEVICE uint64_t load_relaxed(const uint64_t* word) {
#ifdef COHORT_SIMULATOR
  return __atomic_load_n(word, __ATOMIC_RELAXED);
#else
  uint64_t value = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("ld.relaxed.gpu.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
#endif
}

COHORT_DEVICE void store_relaxed(uint64_t* word, uint64_t value) {  // NOLINT(readability-non-const-parameter)
#ifdef COHORT_SIMULATOR
  __atomic_store_n(word, value, __ATOMIC_RELAXED);
#else
  asm volatile("st.relaxed.gpu.b64 [%0], %1;" ::"l"(word), "l"(value) : "memory");
#endif
}

// For a barrier between blocks: what was done before `add_releasing` is visible after a `load_acquiring` that sees the
// sum.
COHORT_DEVICE void add_releasing(uint64_t* word, uint64_t amount) {  // NOLINT(readability-non-const-parameter)
#ifdef COHORT_SIMULATOR
  __atomic_fetch_add(word, amount, __ATOMIC_RELEASE);
#else
  asm volatile("red.release.gpu.add.u64 [%0], %1;" ::"l"(word), "l"(amount) : "memory");
#endif
}

COHORT_DEVICE uint64_t load_acquiring(const uint64_t* word) {
#ifdef COHORT_SIMULATOR
  return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#else
  uint64_t value = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm volatile("ld.acquire.gpu.b64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
#endif
}

// A fence at device scope. If one block fences before a relaxed store, and another after the load that sees it, then
// what the first did before its fence is visible to the second.
COHORT_DEVICE void fence_device() {
#ifdef COHORT_SIMULATOR
  static unsigned all_fences = 0;  // ThreadSanitizer knows no fences
  __atomic_fetch_add(&all_fences, 1, __ATOMIC_ACQ_REL);
#else
  asm volatile("fence.acq_rel.gpu;" ::: "memory");
#endif
}

}  // namespace detail::arch

// The launch's dynamic shared memory, aligned to 16 bytes. Unlike `extern __shared__`, it also works in the simulator.
template <class T = cuda::std::byte>
[[nodiscard]] COHORT_DEVICE T* dynamic_shared() {
#ifdef COHORT_SIMULATOR
  return static_cast<T*>(sim::detail::dynamic_shared_memory());
#else
  extern __shared__ __align__(16) unsigned char cohort_dynamic_shared[];
  return reinterpret_cast<T*>(cohort_dynamic_shared);
#endif
}

}  // namespace cohort::inline COHORT_ABI
