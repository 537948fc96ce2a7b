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
  bool overlaps = false;  // a programmatic dependent launch: the kernel must call `follow_earlier_kernel`
};

#ifdef COHORT_SIMULATOR

// The simulator's device. It is small, so that a short range already takes several blocks and rounds. Its memory is the
// host's.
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

  // The schedule changes from launch to launch: one block or several are resident at a time, and they run forward, in
  // reverse or shuffled.
  template <class... Args>
  static void launch(void (*kernel)(Args...), launch_config config, cudaStream_t /*stream*/, const Args&... args) {
    if (!fixed_seed) fixed_seed = 0;
    // The first two orders are forward and reverse; the last is shuffled.
    constexpr int order_cycle = 3;
    constexpr int residency_cycle = 5;
    const uint64_t turn = next_seed();
    sim::launch({.grid = config.blocks,
                 .block = config.threads,
                 .shared_bytes = config.shared_bytes,
                 .seed = turn % order_cycle < 2 ? turn % order_cycle : turn,
                 .resident = turn % residency_cycle < 2 ? 1U : static_cast<unsigned>(turn % residency_cycle)},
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

  // Whether a kernel can use this address. Memory that a graph allocates does not exist during capture and looks like
  // unregistered host memory, so any such address passes then. Registered host memory may have another address on the
  // device, and passes only if the two are equal.
  [[nodiscard]] bool reaches(const void* address, bool is_capturing) const {
    if (address == nullptr) return false;
    cudaPointerAttributes found{};
    require_success(cudaPointerGetAttributes(&found, address), "cannot query a pointer");
    return found.type == cudaMemoryTypeUnregistered ? is_capturing || attribute(cudaDevAttrPageableMemoryAccess) != 0
                                                    : found.devicePointer == address;
  }

  // The static shared memory of a kernel, including what the user's functions declare.
  template <class... Args>
  static size_t static_shared_bytes(void (*kernel)(Args...)) {
    return attributes_of(kernel).sharedSizeBytes;
  }

  template <class... Args>
  void launch(void (*kernel)(Args...), launch_config config, cudaStream_t stream, const Args&... args) const {
    const cudaFuncAttributes found =
        config.shared_bytes > 0 || config.overlaps ? attributes_of(kernel) : cudaFuncAttributes{};

    // The limit on dynamic shared memory is always set to the maximum. Otherwise one host thread could lower it while
    // another launches the same kernel.
    const auto most = static_cast<int>(shared_bytes_a_block - found.sharedSizeBytes);
    if (config.shared_bytes > 0 && found.maxDynamicSharedSizeBytes < most) {
      detail::require_success(::cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, most),
                              "cannot give the kernel its shared memory");
    }

    // Only code compiled for sm_90 or later may overlap the kernel before it, since older code would not wait for it.
    constexpr int first_overlapping_ptx = 90;
    cudaLaunchAttribute overlap{};
    overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    overlap.val.programmaticStreamSerializationAllowed = 1;
    const unsigned attributes = config.overlaps && found.ptxVersion >= first_overlapping_ptx ? 1U : 0U;
    const cudaLaunchConfig_t native{config.blocks, config.threads, config.shared_bytes, stream, &overlap, attributes};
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

// The shape of a launch over `count` elements, `each` to a thread. It uses small blocks until every SM has one, and
// only then makes the blocks larger.
inline launch_config spread(const device& target, uint64_t count, size_t each, unsigned most_threads,
                            unsigned most_blocks) {
  constexpr unsigned small_block = 8 * warp_size;
  const uint64_t wanted = max_of(ceil_div(count, each), 1);
  const uint64_t even = max_of(round_up(ceil_div(wanted, target.sms), warp_size), small_block);
  const auto threads = static_cast<unsigned>(min_of(even, min_of(most_threads, device::most_threads)));
  return {static_cast<unsigned>(min_of(ceil_div(wanted, threads), most_blocks)), threads};
}

}  // namespace cohort::detail
