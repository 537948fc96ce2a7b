// Scope guards for the state of the host thread that a call changes while it lasts: the NVTX range, the current device
// and the stream capture mode.
#pragma once

#include <cohort/gpu/device.cuh>

#ifndef COHORT_SIMULATOR
#include <cuda.h>
#endif

// NVTX 3 cannot be included after NVTX 2.
#if __has_include(<nvtx3/nvToolsExt.h>) && !defined(NVTX_DISABLE) && !defined(CCCL_DISABLE_NVTX) && \
    (!defined(NVTX_VERSION) || NVTX_VERSION == 3)
#include <nvtx3/nvToolsExt.h>
#define COHORT_WITH_NVTX(call) call
#else
#define COHORT_WITH_NVTX(call)
#endif

namespace cohort::detail {

struct profiler_range {
  explicit profiler_range([[maybe_unused]] const char* name) { COHORT_WITH_NVTX(nvtxRangePushA(name)); }
  profiler_range(const profiler_range&) = delete;
  profiler_range& operator=(const profiler_range&) = delete;
  ~profiler_range() { COHORT_WITH_NVTX(nvtxRangePop()); }
};

#undef COHORT_WITH_NVTX

#ifdef COHORT_SIMULATOR

struct device_scope {
  explicit device_scope(const device& /*target*/) {}
};

#else

// Makes a device's primary context current, and restores the previous context when it is destroyed. It uses the driver
// API because the runtime can only switch back to a device, which would create a context there even if this thread has
// never used it.
class pushed_context {
 public:
  explicit pushed_context(int id) : id_(id) {
    CUcontext context = nullptr;
    require(from_driver<decltype(cuDevicePrimaryCtxRetain)>("cuDevicePrimaryCtxRetain")(&context, id));
    require(from_driver<decltype(cuCtxPushCurrent)>("cuCtxPushCurrent")(context));
  }

  pushed_context(const pushed_context&) = delete;
  pushed_context& operator=(const pushed_context&) = delete;

  ~pushed_context() {
    CUcontext popped = nullptr;
    pop_(&popped);
    release_(id_);
  }

 private:
  template <class Function>
  static Function* from_driver(const char* name) {
    constexpr int driver_api_version = 12'000;
    void* found = nullptr;
    require_success(cudaGetDriverEntryPointByVersion(name, &found, driver_api_version, cudaEnableDefault),
                    "cannot reach the driver");
    return reinterpret_cast<Function*>(found);
  }

  static void require(CUresult status) {
    require_success(static_cast<cudaError_t>(status), "cannot switch to the device");
  }

  int id_;
  decltype(cuCtxPopCurrent)* pop_ = from_driver<decltype(cuCtxPopCurrent)>("cuCtxPopCurrent");
  decltype(cuDevicePrimaryCtxRelease)* release_ =
      from_driver<decltype(cuDevicePrimaryCtxRelease)>("cuDevicePrimaryCtxRelease");
};

// Makes a device the current one. It also relaxes this thread's capture mode, so that the thread can allocate and wait
// without invalidating any thread's stream capture.
class device_scope {
 public:
  explicit device_scope(const device& target) {
    if (target.id != current_device()) context_.emplace(target.id);
    require_success(cudaThreadExchangeStreamCaptureMode(&mode_), "cannot use the device");
  }

  device_scope(const device_scope&) = delete;
  device_scope& operator=(const device_scope&) = delete;
  ~device_scope() { static_cast<void>(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  std::optional<pushed_context> context_;
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

#endif

}  // namespace cohort::detail
