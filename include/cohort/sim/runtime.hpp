// Stand-ins for the few runtime calls that a small program needs. Device memory is host memory.
#pragma once

#include <cohort/sim/keywords.hpp>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace cohort::sim::detail::runtime {

inline thread_local cudaError_t last_error = cudaSuccess;

template <class T>
cudaError_t allocate(T** pointer, std::size_t bytes) {
  if (!pointer) return last_error = cudaErrorInvalidValue;
  *pointer = nullptr;
  if (bytes == 0) return cudaSuccess;
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, bytes) != 0) return last_error = cudaErrorMemoryAllocation;
  *pointer = static_cast<T*>(std::memset(memory, 0x7b, bytes));
  return cudaSuccess;
}

inline cudaError_t deallocate(void* pointer) {
  std::free(pointer);
  return cudaSuccess;
}

inline cudaError_t copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind) {
  if (bytes == 0) return cudaSuccess;
  if (!to || !from) return last_error = cudaErrorInvalidValue;
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}

inline cudaError_t fill(void* to, int value, std::size_t bytes) {
  if (bytes == 0) return cudaSuccess;
  if (!to) return last_error = cudaErrorInvalidValue;
  std::memset(to, value, bytes);
  return cudaSuccess;
}

// A launch has finished, or thrown, by the time it returns.
inline cudaError_t synchronize() { return cudaSuccess; }

inline cudaError_t create_stream(cudaStream_t* stream, unsigned /*flags*/ = 0) {
  if (!stream) return last_error = cudaErrorInvalidValue;
  *stream = nullptr;
  return cudaSuccess;
}

// So a stream orders nothing, and each call on one is the plain call.
inline cudaError_t use_stream(cudaStream_t) { return cudaSuccess; }

template <class T>
cudaError_t allocate_on(T** pointer, std::size_t bytes, cudaStream_t) {
  return runtime::allocate(pointer, bytes);
}

inline cudaError_t deallocate_on(void* pointer, cudaStream_t) { return deallocate(pointer); }

inline cudaError_t copy_on(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t = nullptr) {
  return copy(to, from, bytes, kind);
}

inline cudaError_t fill_on(void* to, int value, std::size_t bytes, cudaStream_t = nullptr) {
  return fill(to, value, bytes);
}

inline cudaError_t take_last_error() { return std::exchange(last_error, cudaSuccess); }

inline const char* error_string(cudaError_t status) {
  switch (status) {
    case cudaSuccess: return "no error";
    case cudaErrorInvalidValue: return "invalid argument";
    case cudaErrorMemoryAllocation: return "out of memory";
    default: return "unrecognized error code";
  }
}

}  // namespace cohort::sim::detail::runtime

// Macros define no symbols, so other files of the program may use the real runtime.
#define cudaMalloc cohort::sim::detail::runtime::allocate
#define cudaMallocManaged cohort::sim::detail::runtime::allocate
#define cudaFree cohort::sim::detail::runtime::deallocate
#define cudaMemcpy cohort::sim::detail::runtime::copy
#define cudaMemset cohort::sim::detail::runtime::fill
#define cudaDeviceSynchronize cohort::sim::detail::runtime::synchronize
#define cudaStreamCreate cohort::sim::detail::runtime::create_stream
#define cudaStreamCreateWithFlags cohort::sim::detail::runtime::create_stream
#define cudaStreamDestroy cohort::sim::detail::runtime::use_stream
#define cudaStreamSynchronize cohort::sim::detail::runtime::use_stream
#define cudaMallocAsync cohort::sim::detail::runtime::allocate_on
#define cudaFreeAsync cohort::sim::detail::runtime::deallocate_on
#define cudaMemcpyAsync cohort::sim::detail::runtime::copy_on
#define cudaMemsetAsync cohort::sim::detail::runtime::fill_on
#define cudaGetLastError cohort::sim::detail::runtime::take_last_error
#define cudaGetErrorString cohort::sim::detail::runtime::error_string
