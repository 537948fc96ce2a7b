// Asynchronous copies from global to shared memory (cp.async), which take no registers and run while the thread goes
// on.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail::arch {

// Starts a copy of `Bytes`, which is 4, 8 or 16. Both addresses must be aligned to that. Before sm_80 the copy is
// synchronous. It gives no cache hint, since ptxas before 13.4 can leave the hint's descriptor unset.
template <size_t Bytes>
COHORT_DEVICE void start_copy(void* shared, const void* global) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  const auto to = static_cast<unsigned>(__cvta_generic_to_shared(shared));
  if constexpr (Bytes == vector_bytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global) : "memory");
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(Bytes) : "memory");
  }
#else
  ::memcpy(__builtin_assume_aligned(shared, Bytes), __builtin_assume_aligned(global, Bytes), Bytes);
#endif
}

// Waits for this thread's copies. Other threads see them after a sync.
COHORT_DEVICE void await_copies() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

}  // namespace cohort::detail::arch
