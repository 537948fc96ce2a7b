// A device as the host sees it: its size, which memory it reaches, and how to launch on it.
#pragma once

#include <cohort/gpu/error.cuh>

namespace cohort::detail {

struct launch_config {
  unsigned blocks;
  unsigned threads;
  size_t shared_bytes = 0;
  unsigned clusters = 1;  // each of so many blocks
};

// Blocks that wait for each other need a cooperative launch, or else to be one cluster.
enum class launch_kind : unsigned char { plain, cooperative, cluster };

#ifdef COHORT_SIMULATOR

// Small, so that a short range already takes several blocks and rounds. Its memory is the host's.
struct device {
  struct made_current {
    explicit made_current(const device& /*target*/) {}
  };

  unsigned sms = 3;
  static constexpr unsigned most_threads = 96;
  unsigned cluster_blocks = arch::has_clusters ? 2 : 1;
  size_t shared_bytes_a_block = sim::detail::max_shared_bytes;
  size_t shared_bytes_an_sm = sim::detail::max_shared_bytes;
  bool is_capturing = false;

  static bool reaches(const void* address) { return address != nullptr; }
  static void look_at(cudaStream_t /*stream*/) {}

  template <class... Args>
  static void launch(void (*kernel)(Args...), launch_kind kind, launch_config config, cudaStream_t /*stream*/,
                     const Args&... args) {
    sim::launch({.grid = config.blocks * config.clusters,
                 .block = config.threads,
                 .cluster = kind == launch_kind::cluster ? config.blocks : 1,
                 .shared_bytes = config.shared_bytes,
                 .cooperative = kind == launch_kind::cooperative},
                kernel, args...);
  }
};

#else

inline int current_device() {
  int id = 0;
  require_success(cudaGetDevice(&id), "no device can be used");
  return id;
}

// An empty kernel tells which of the program's targets the device runs.
template <class = void>
__global__ void probe_target() {}

inline bool is_built_for_clusters() {
  cudaFuncAttributes attributes{};
  require_success(cudaFuncGetAttributes(&attributes, probe_target<>), "the program has no code for this device");
  return attributes.ptxVersion >= 90;
}

struct device {
  // Makes a device the current one for as long as this lives.
  class made_current {
   public:
    explicit made_current(const device& target) : before_(current_device()), switches_(target.id != before_) {
      if (switches_) require_success(cudaSetDevice(target.id), "cannot switch to the device");
    }

    made_current(const made_current&) = delete;
    made_current& operator=(const made_current&) = delete;

    ~made_current() {
      if (switches_) static_cast<void>(cudaSetDevice(before_));
    }

   private:
    int before_;
    bool switches_;
  };

  int id = current_device();
  unsigned sms = attribute(cudaDevAttrMultiProcessorCount);
  static constexpr unsigned most_threads = largest_block;
  unsigned cluster_blocks = is_built_for_clusters() ? 8 : 1;
  size_t shared_bytes_a_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  size_t shared_bytes_an_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  bool is_capturing = false;  // whether the stream of the present call is

  [[nodiscard]] unsigned attribute(cudaDeviceAttr which) const {
    int value = 0;
    require_success(cudaDeviceGetAttribute(&value, which, id), "cannot query the device");
    return static_cast<unsigned>(value);
  }

  // What a graph allocates does not exist yet, and so looks like the host's memory.
  [[nodiscard]] bool reaches(const void* address) const {
    if (address == nullptr) return false;
    cudaPointerAttributes found{};
    require_success(cudaPointerGetAttributes(&found, address), "cannot query a pointer");
    return found.type == cudaMemoryTypeUnregistered ? is_capturing || attribute(cudaDevAttrPageableMemoryAccess) != 0
                                                    : found.devicePointer != nullptr;
  }

  void look_at(cudaStream_t stream) {
    cudaStreamCaptureStatus status{};
    require_success(cudaStreamIsCapturing(stream, &status), "cannot query the stream");
    is_capturing = status != cudaStreamCaptureStatusNone;
  }

  // Every kernel here takes any number of blocks. A context that has only a part of the SMs does not say how many, but
  // refuses a launch that is too large.
  template <class... Args>
  void launch(void (*kernel)(Args...), launch_kind kind, launch_config config, cudaStream_t stream,
              const Args&... args) const {
    if (config.shared_bytes > 0) {
      // Always the most, or one host thread could lower it under another's launch.
      detail::require_success(::cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                     static_cast<int>(shared_bytes_a_block)),
                              "cannot give the kernel its shared memory");
    }
    const auto try_with = [&](unsigned blocks) {
      cudaLaunchAttribute attribute{};
      if (kind == launch_kind::cooperative) {
        attribute.id = cudaLaunchAttributeCooperative;
        attribute.val.cooperative = 1;
      } else if (kind == launch_kind::cluster && blocks > 1) {
        attribute.id = cudaLaunchAttributeClusterDimension;
        attribute.val.clusterDim = {blocks, 1, 1};
      }
      const cudaLaunchConfig_t native{
          blocks * config.clusters, config.threads, config.shared_bytes, stream, &attribute, 1};
      return ::cudaLaunchKernelEx(&native, kernel, args...);
    };
    cudaError_t status = try_with(config.blocks);
    while ((status == cudaErrorCooperativeLaunchTooLarge || status == cudaErrorInvalidClusterSize) &&
           config.blocks > 1) {
      static_cast<void>(cudaGetLastError());
      config.blocks = config.blocks * 7 / 8;
      status = try_with(config.blocks);
    }
    require_success(status, "the launch failed");
  }
};

#endif

}  // namespace cohort::detail
