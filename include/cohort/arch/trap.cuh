// Stopping a kernel with a message.
#pragma once

#include <cohort/arch/config.cuh>

#if !defined(COHORT_SIMULATOR) && !defined(__CUDACC_RTC__)
#include <cstdio>
#endif

namespace cohort::detail::arch {

#ifdef COHORT_SIMULATOR
inline void trap(const char* message) { sim::detail::fail(message); }

inline void trap_if_in_kernel(const char* message) {
  if (sim::detail::running != nullptr) trap(message);
}
#else
// Prints from the first active lane, and traps. The message is the format itself, since an argument to printf would
// give every calling kernel a stack frame.
__device__ inline __noinline__ void print_and_trap([[maybe_unused]] const char* message) {
#ifdef __CUDA_ARCH__
  const unsigned together = __activemask();
  unsigned below = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wformat-security"
#endif
  if ((together & below) == 0) printf(message);
#ifdef __clang__
#pragma clang diagnostic pop
#endif
  __syncwarp(together);
  __trap();
#endif
}

// The second trap shows the assembler that this never returns. After a call that might, it would no longer take a warp
// to be converged.
COHORT_DEVICE void trap(const char* message) {
  print_and_trap(message);
#ifdef __CUDA_ARCH__
  __trap();
#endif
}

COHORT_HOST_DEVICE void trap_if_in_kernel([[maybe_unused]] const char* message) {
#ifdef __CUDA_ARCH__
  trap(message);
#endif
}
#endif

}  // namespace cohort::detail::arch
