// A device as the host sees it: its size, which memory it reaches, and how to launch on it.
#pragma once

#include <cohort/base/math.cuh>
#include <cohort/gpu/error.cuh>
#include <cohort/gpu/seed.cuh>

namespace cohort::detail {

// No launch is cooperative or has clusters, so one free SM is enough for any.
struct launch_config {
  unsigned blocks;
  unsigned threads;
  size_t shared_bytes = 0;
  bool overlaps = false;  // whether the kernel calls `follow_earlier_kernel`
};

#ifdef COHORT_SIMULATOR

// Small, so that a short range already takes several blocks and rounds. Its memory is the host's.
struct device {
  static constexpr bool is_simulated = true;
  static constexpr unsigned most_threads = 96;
  unsigned sms = 3;
  size_t shared_bytes_a_block = sim::detail::max_shared_bytes;
  size_t shared_bytes_an_sm = sim::detail::max_shared_bytes;

  static bool reaches(const void* address, bool /*is_capturing*/) { return address != nullptr; }

  template <class... Args>
  static size_t static_shared_bytes(void (* /*kernel*/)(Args...)) {
    return 0;
  }

  // Launches take turns at holding one block at a time or several, forward, in reverse and shuffled.
  template <class... Args>
  static void launch(void (*kernel)(Args...), launch_config config, cudaStream_t /*stream*/, const Args&... args) {
    if (!fixed_seed) fixed_seed = 0;
    const uint64_t turn = next_seed();
    sim::launch({.grid = config.blocks,
                 .block = config.threads,
                 .shared_bytes = config.shared_bytes,
                 .seed = turn % 3 < 2 ? turn % 3 : turn,
                 .resident = turn % 5 < 2 ? 1U : static_cast<unsigned>(turn % 5)},
                kernel, args...);
  }
};

#else

inline int current_device() {
  int id = 0;
  require_success(cudaGetDevice(&id), "no device can be used");
  return id;
}

struct device {
  static constexpr bool is_simulated = false;
  static constexpr unsigned most_threads = largest_block;
  int id = current_device();
  unsigned sms = attribute(cudaDevAttrMultiProcessorCount);
  size_t shared_bytes_a_block = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin);
  size_t shared_bytes_an_sm = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor);

  [[nodiscard]] unsigned attribute(cudaDeviceAttr which) const {
    int value = 0;
    require_success(cudaDeviceGetAttribute(&value, which, id), "cannot query the device");
    return static_cast<unsigned>(value);
  }

  // What a graph allocates does not exist yet, and so looks like the host's memory. Registered memory may have another
  // address on the device.
  [[nodiscard]] bool reaches(const void* address, bool is_capturing) const {
    if (address == nullptr) return false;
    cudaPointerAttributes found{};
    require_success(cudaPointerGetAttributes(&found, address), "cannot query a pointer");
    return found.type == cudaMemoryTypeUnregistered ? is_capturing || attribute(cudaDevAttrPageableMemoryAccess) != 0
                                                    : found.devicePointer == address;
  }

  // It includes that of a user's functions.
  template <class... Args>
  static size_t static_shared_bytes(void (*kernel)(Args...)) {
    return attributes_of(kernel).sharedSizeBytes;
  }

  template <class... Args>
  void launch(void (*kernel)(Args...), launch_config config, cudaStream_t stream, const Args&... args) const {
    const cudaFuncAttributes found =
        config.shared_bytes > 0 || config.overlaps ? attributes_of(kernel) : cudaFuncAttributes{};

    // Always the most, or one host thread could lower it under another's launch.
    const auto most = static_cast<int>(shared_bytes_a_block - found.sharedSizeBytes);
    if (config.shared_bytes > 0 && found.maxDynamicSharedSizeBytes < most) {
      detail::require_success(::cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
                              "cannot give the kernel its shared memory");
    }

    // Code that was compiled for an older GPU would not wait.
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t native{config.blocks, config.threads, config.shared_bytes,
                                    stream,        &overlap,       config.overlaps && found.ptxVersion >= 90 ? 1U : 0U};
    detail::require_success(::cudaLaunchKernelEx(&native, kernel, args...), "the launch failed");
  }

 private:
  template <class... Args>
  static cudaFuncAttributes attributes_of(void (*kernel)(Args...)) {
    cudaFuncAttributes found{};
    detail::require_success(::cudaFuncGetAttributes(&found, kernel), "the program has no code for this device");
    return found;
  }
};

#endif

// Spreads `count` elements, `each` to a thread, over the SMs before it makes the blocks larger.
inline launch_config spread(const device& target, uint64_t count, size_t each, unsigned most_threads,
                            unsigned most_blocks) {
  constexpr unsigned small_block = 8 * warp_size;
  const uint64_t wanted = max_of(ceil_div(count, each), 1);
  const uint64_t even = max_of(round_up(ceil_div(wanted, target.sms), warp_size), small_block);
  const auto threads = static_cast<unsigned>(min_of(even, min_of(most_threads, device::most_threads)));
  return {static_cast<unsigned>(min_of(ceil_div(wanted, threads), most_blocks)), threads};
}

}  // namespace cohort::detail
