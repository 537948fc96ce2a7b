// Device memory that is allocated, zeroed and freed in the order of a stream.
#pragma once

#include <cohort/gpu/error.cuh>
#include <cuda/std/span>
#include <memory>

namespace cohort::detail {

inline void zero_on(cudaStream_t stream, void* memory, size_t bytes) {
  require_success(cudaMemsetAsync(memory, 0, bytes, stream), "cannot clear device memory");
}

class stream_memory {
 public:
  stream_memory() = default;

  stream_memory(cudaStream_t stream, size_t bytes) : bytes_(bytes) {
    void* memory = nullptr;
    require_success(cudaMallocAsync(&memory, bytes, stream), "cannot allocate a workspace");
    data_ = {memory, release{stream, nullptr}};
  }

  [[nodiscard]] cuda::std::span<unsigned char> span() const {
    return {static_cast<unsigned char*>(data_.get()), data_ ? bytes_ : 0};
  }

  // Marks the end of its use so far. It is then freed after that point, even if the stream is gone or being captured.
  void keep() {
#ifndef COHORT_SIMULATOR
    auto& [stream, last_use] = data_.get_deleter();
    if (last_use == nullptr)
      require_success(cudaEventCreateWithFlags(&last_use, cudaEventDisableTiming), "cannot create an event");
    require_success(cudaEventRecord(last_use, stream), "cannot record an event");
#endif
  }

 private:
  struct release {
    cudaStream_t stream;
    cudaEvent_t last_use;

    // Errors are ignored: the context that had the memory is lost by then.
    void operator()(void* memory) const {
      if (last_use == nullptr) return static_cast<void>(cudaFreeAsync(memory, stream));
#ifndef COHORT_SIMULATOR
      cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
      cudaThreadExchangeStreamCaptureMode(&mode);
      if (cudaStream_t own = nullptr; cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking) == cudaSuccess) {
        if (cudaStreamWaitEvent(own, last_use) == cudaSuccess) cudaFreeAsync(memory, own);
        cudaStreamDestroy(own);
      }
      cudaEventDestroy(last_use);
      cudaThreadExchangeStreamCaptureMode(&mode);
#endif
    }
  };

  std::unique_ptr<void, release> data_{nullptr, release{nullptr, nullptr}};
  size_t bytes_ = 0;
};

}  // namespace cohort::detail
