// Streams, graphs and green contexts that a test owns.
#pragma once

#include <cuda.h>

#include <memory>

#include "jobs.cuh"
#include "support/runtime.hpp"
#include "support/test.cuh"

namespace process {

using test::detail::check;

struct stream {
  stream() { check(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking)); }
  stream(const stream&) = delete;
  ~stream() { cudaStreamDestroy(handle); }

  cudaStream_t handle = nullptr;
};

using graph = std::unique_ptr<CUgraph_st, decltype(&cudaGraphDestroy)>;
using instance = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

template <class Calls>
graph capture(cudaStream_t queue, Calls calls) {
  cudaGraph_t made = nullptr;
  check(cudaStreamBeginCapture(queue, cudaStreamCaptureModeGlobal));
  calls(cohort::whole_gpu{queue});
  check(cudaStreamEndCapture(queue, &made));
  return {made, cudaGraphDestroy};
}

inline instance instantiate(const graph& from, unsigned long long flags = 0) {
  cudaGraphExec_t made = nullptr;
  check(cudaGraphInstantiateWithFlags(&made, from.get(), flags));
  return {made, cudaGraphExecDestroy};
}

template <class Function>
Function* from_driver(const char* name) {
  void* found = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &found, 12'050, cudaEnableDefault));
  return reinterpret_cast<Function*>(found);
}

#define CALL_DRIVER(name, ...) check(static_cast<cudaError_t>(from_driver<decltype(name)>(#name)(__VA_ARGS__)))

}  // namespace process
