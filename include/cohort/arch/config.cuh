// What the compiler and the target are: the macros and constants that every other header builds on.
#pragma once

#if !defined(__cpp_concepts) || __cpp_concepts < 201907L
#error "cohort needs C++20; compile with -std=c++20"
#endif

#include <cohort/arch/version.cuh>
#include <cuda/std/cstddef>
#include <cuda/std/cstdint>

// Marks a device function. Inlining is forced except under -G, where it would treble the time to compile. With -rdc it
// is forced even then, as a function that is compiled apart may use more registers than a kernel's launch bounds allow.
#if defined(__CUDACC_DEBUG__) && !defined(__CUDACC_RDC__)
#define COHORT_DEVICE __device__ inline
#else
#define COHORT_DEVICE __device__ __forceinline__
#endif

#define COHORT_HOST_DEVICE __host__ COHORT_DEVICE

// Comes before a COHORT_HOST_DEVICE template that calls a user's function, which may exist on one side only.
#if defined(__NVCC__) && !defined(__CUDACC_RTC__)
#define COHORT_EITHER_SIDE _Pragma("nv_exec_check_disable")
#else
#define COHORT_EITHER_SIDE
#endif

#define COHORT_CONSTEXPR __host__ __device__ constexpr

// [[nodiscard]] for a device function that returns `auto`. nvcc's host pass can make it void (in 12.9, and under -rdc),
// and g++ then warns. The device pass still reports a discarded result.
#if defined(__NVCC__) && !defined(__CUDA_ARCH__)
#define COHORT_NODISCARD
#else
#define COHORT_NODISCARD [[nodiscard]]
#endif

// Device code may only refer to an object at namespace scope that is itself declared __device__.
#ifdef __CUDA_ARCH__
#define COHORT_CONSTANT __device__ constexpr
#else
#define COHORT_CONSTANT inline constexpr
#endif

// For a type through which any object may be accessed. MSVC assumes that of every type.
#ifdef _MSC_VER
#define COHORT_MAY_ALIAS
#else
#define COHORT_MAY_ALIAS __attribute__((may_alias))
#endif

#ifdef COHORT_SIMULATOR
#define COHORT_UNROLL
#define COHORT_NO_UNROLL
#define COHORT_UNROLL_BY(times)
#else
#define COHORT_UNROLL _Pragma("unroll")
#define COHORT_NO_UNROLL _Pragma("unroll 1")
#define COHORT_PRAGMA(words) _Pragma(#words)
#define COHORT_UNROLL_BY(times) COHORT_PRAGMA(unroll times)
#endif

// The launch bounds of one of our kernels: `threads` in a block, and `blocks` on an SM, or as many as the target has
// room for.
#define COHORT_LAUNCH_BOUNDS(threads, blocks) \
  __launch_bounds__(threads, ::cohort::detail::arch::blocks_that_fit(threads, blocks))

// Other headers reopen this as cohort::detail.
namespace cohort::inline COHORT_ABI::detail {

using cuda::std::size_t;
using cuda::std::uint64_t;

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned all_lanes = 0xffffffffU;
inline constexpr unsigned largest_block = 1024;
inline constexpr unsigned last_barrier_id = 15;

namespace arch {

// The compute capability being compiled for. It picks instructions, never a type or a size: those must agree
// between the host and device passes.
#if defined(COHORT_SIMULATOR)
inline constexpr int version = COHORT_SIM_ARCH;
#elif defined(__CUDA_ARCH__)
inline constexpr int version = __CUDA_ARCH__;
#else
inline constexpr int version = 750;
#endif

// The widest access, and so the alignment of all scratch.
inline constexpr size_t vector_bytes = 16;

inline constexpr bool has_redux = version >= 800;
inline constexpr bool has_nan_max = version >= 800;
inline constexpr bool has_clusters = version >= 900;

// Binaries for the other targets also run on GPUs that are slow at doubles.
inline constexpr bool has_fast_doubles = version == 900;

inline constexpr unsigned threads_an_sm = version == 750 ? 1024
                                          : version == 800 || version == 900 || version == 1000 || version == 1030
                                              ? 2048
                                              : 1536;

// How many of the `wanted` blocks of `threads` threads fit on an SM. Under -G it is 1, as the functions that a kernel
// calls are then not held to its bounds.
COHORT_CONSTEXPR unsigned blocks_that_fit([[maybe_unused]] unsigned threads, [[maybe_unused]] unsigned wanted) {
#ifdef __CUDACC_DEBUG__
  return 1;
#else
  return wanted * threads <= threads_an_sm ? wanted : threads_an_sm / threads;
#endif
}

// Whether any target of this build has clusters, as far as the compiler tells.
COHORT_CONSTEXPR bool builds_clusters() {
#ifdef __CUDA_ARCH_LIST__
  constexpr int targets[] = {__CUDA_ARCH_LIST__};  // in ascending order
  return targets[sizeof(targets) / sizeof(int) - 1] >= 900;
#else
  return true;
#endif
}

// Call this before calling a constexpr function of the host library. In a kernel that needs --expt-relaxed-constexpr,
// and without the flag nvcc silently drops the code around such a call in a COHORT_EITHER_SIDE function. This stops the
// build instead, by calling an undefined function whose name is the error message.
#if defined(__NVCC__) && defined(__CUDA_ARCH__) && !defined(__CUDACC_RELAXED_CONSTEXPR__)
extern "C" __device__ void cohort_in_a_kernel_use_cuda_std_span_or_compile_with_expt_relaxed_constexpr();
COHORT_HOST_DEVICE void need_host_constexpr() {
  cohort_in_a_kernel_use_cuda_std_span_or_compile_with_expt_relaxed_constexpr();
}
#else
COHORT_HOST_DEVICE void need_host_constexpr() {}
#endif

// Lets the optimiser rely on a fact that it cannot see.
COHORT_DEVICE void assume([[maybe_unused]] bool fact) {
#ifdef __CUDA_ARCH__
  __builtin_assume(fact);
#endif
}

// Lets the optimiser rely on `factor` dividing `number`. Host code may call it too.
COHORT_HOST_DEVICE void assume_multiple([[maybe_unused]] uint64_t number, [[maybe_unused]] uint64_t factor) {
#ifdef __CUDA_ARCH__
  __builtin_assume(number % factor == 0);
#endif
}

template <size_t Bytes, class T>
COHORT_HOST_DEVICE T* assume_aligned(T* address) {
#ifdef __CUDA_ARCH__
  address = static_cast<T*>(__builtin_assume_aligned(const_cast<const cuda::std::remove_cv_t<T>*>(address), Bytes));
#endif
  return address;
}

// Hides from the optimiser how a value was made, where it would otherwise rework the arithmetic into more instructions.
COHORT_DEVICE unsigned opaque(unsigned value) {
#ifdef __CUDA_ARCH__
  asm("" : "+r"(value));
#endif
  return value;
}

template <class T>
COHORT_DEVICE T* opaque(T* address) {
#ifdef __CUDA_ARCH__
  asm("" : "+l"(address));
#endif
  return address;
}

// Like `opaque`, but the compiler also cannot hoist it out of a loop. What is computed from the result stays in the
// loop, and so holds no registers between iterations.
COHORT_DEVICE unsigned pinned(unsigned value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

// std::launder, which NVRTC lacks.
template <class T>
COHORT_DEVICE T* launder(T* object) {
#ifdef __CUDACC_RTC__
  return object;
#else
  return __builtin_launder(object);
#endif
}

}  // namespace arch
}  // namespace cohort::inline COHORT_ABI::detail
