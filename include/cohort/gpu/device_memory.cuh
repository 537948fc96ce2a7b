// The device memory that calls from the host use when the caller gives none: a memory pool, tile states for each
// stream, and memory for captured graphs. The process has one `device_memory` for each device, which is never
// destroyed. It holds no stream and no event, and so outlasts a reset of the device.
#pragma once

#include <atomic>
#include <cohort/gpu/scopes.cuh>
#include <list>
#include <map>
#include <mutex>
#include <thread>

namespace cohort::detail {

// The capture that a stream is in, if any.
struct capture {
  cudaGraph_t graph = nullptr;
  unsigned long long id = 0;

  [[nodiscard]] bool is_active() const { return graph != nullptr; }
};

enum class memory_use : unsigned char { arrays, tile_states };

inline void zero_on(cudaStream_t stream, void* memory, size_t bytes) {
  require_success(cudaMemsetAsync(memory, 0, bytes, stream), "cannot clear device memory");
}

#ifdef COHORT_SIMULATOR

inline capture capture_of(cudaStream_t /*stream*/) { return {}; }

// Each call gets memory of the exact size, so that AddressSanitizer guards it.
struct device_memory {
  static device_memory& of(const device& /*target*/) {
    static device_memory only;
    return only;
  }

  static void hold() {}
  static void let_go() {}
  static void collect(bool /*is_capturing*/) {}

  static void* allocate(cudaStream_t stream, size_t bytes) {
    void* memory = nullptr;
    require_success(cudaMallocAsync(&memory, bytes, stream), "cannot allocate a workspace");
    return memory;
  }

  static void release(cudaStream_t stream, void* memory) { cudaFreeAsync(memory, stream); }
  static void* states_of_stream(cudaStream_t /*stream*/, size_t /*bytes*/) { return nullptr; }
  static void* for_graph(const capture& /*into*/, cudaStream_t /*stream*/, memory_use /*use*/, size_t /*bytes*/) {
    return nullptr;
  }
};

#else

inline capture capture_of(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  capture found;
  require_success(cudaStreamGetCaptureInfo(stream, &status, &found.id, &found.graph), "cannot query the stream");
  if (status == cudaStreamCaptureStatusInvalidated)
    require_success(cudaErrorStreamCaptureInvalidated, "cannot use the stream");
  return status == cudaStreamCaptureStatusActive ? found : capture{};
}

class device_memory {
 public:
  // The size of a stream's own tile states. It is enough for every fold, and for a scan of 2^26 floats. A longer call
  // allocates and clears its own states, which adds little to its time.
  static constexpr size_t stream_state_bytes = size_t{64} << 10;
  static constexpr size_t most_streams = 256;

  static device_memory& of(const device& target) {
    static auto* all = new std::map<int, device_memory>;
    static auto* guard = new std::mutex;
    const std::lock_guard lock(*guard);
    if (const auto found = all->find(target.id); found != all->end()) return found->second;
    return all->try_emplace(target.id, target, target.attribute(cudaDevAttrMemoryPoolsSupported) != 0).first->second;
  }

  device_memory(const device& target, bool has_pools) : device_(target) {
    if (!has_pools) return;
    cudaMemPoolProps properties{};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, target.id};
    require_success(cudaMemPoolCreate(&pool_, &properties), "cannot create a memory pool");
  }

  [[nodiscard]] cudaMemPool_t pool() const { return pool_; }

  // Between `hold` and the last `let_go`, the pool keeps freed memory for the next call. With no holder, freed memory
  // goes back to the device at the next synchronisation.
  void hold() {
    const std::lock_guard lock(mutex_);
    if (holders_++ == 0) keep_up_to(~uint64_t{0});
  }

  void let_go() noexcept {
    try {
      const device_scope scope(device_);
      if (pool_ != nullptr) collect(false);
      const std::lock_guard lock(mutex_);
      if (--holders_ == 0) keep_up_to(0);
    } catch (const gpu_error&) {  // NOLINT(bugprone-empty-catch): CUDA has shut down, and has taken the memory with it
    }
  }

  // Allocation and release are stream-ordered. On a device without pools, `release` must wait until the device is idle.
  void* allocate(cudaStream_t stream, size_t bytes) const {
    void* memory = nullptr;
    require_success(
        pool_ != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream) : cudaMalloc(&memory, bytes),
        "cannot allocate a workspace");
    return memory;
  }

  void release(cudaStream_t stream, void* memory) const noexcept {
    if (pool_ == nullptr && cudaStreamSynchronize(stream) != cudaSuccess) return;
    static_cast<void>(pool_ != nullptr ? cudaFreeAsync(memory, stream) : cudaFree(memory));
  }

  // The tile states that a stream keeps for good, or null if `bytes` is too large or too many streams have some.
  // Launches on one stream run in turn and leave the states ready for the next, so a short call is a single launch. The
  // states are found by the stream's id, which is never used again, even after a reset.
  void* states_of_stream(cudaStream_t stream, size_t bytes) {
    if (bytes > stream_state_bytes) return nullptr;
    unsigned long long id = 0;
    require_success(cudaStreamGetId(stream, &id), "cannot query the stream");
    const std::lock_guard lock(mutex_);
    auto found = stream_states_.find(id);
    if (found == stream_states_.end()) {
      if (stream_states_.size() == most_streams) return nullptr;
      found = stream_states_.emplace(id, stream_states{allocate(stream, stream_state_bytes)}).first;
    }
    // The states are cleared long before their 32-bit stamp could wrap round.
    constexpr unsigned calls_between_clears = 1U << 24;
    stream_states& own = found->second;
    if (own.calls % calls_between_clears == 0) zero_on(stream, own.memory, stream_state_bytes);
    ++own.calls;
    return own.memory;
  }

  // Memory that lasts as long as the graph, its clones and its instances. Calls that one stream adds to a graph run in
  // turn, so they share it. Tile states are zero before the graph's first launch.
  void* for_graph(const capture& into, cudaStream_t stream, memory_use use, size_t bytes) {
    const graph_owner owner{into.id, stream, std::this_thread::get_id(), use};
    {
      const std::lock_guard lock(mutex_);
      for (const graph_memory& held : graph_memory_) {
        if (held.owner == owner && held.bytes >= bytes) return held.memory;
      }
    }
    std::list<graph_memory> added;
    graph_memory& fresh = added.emplace_back(this, owner, bytes);
    {
      const side_stream side;
      fresh.memory = allocate(side.handle, bytes);
      if (use == memory_use::tile_states) zero_on(side.handle, fresh.memory, bytes);
      require_success(cudaStreamSynchronize(side.handle), "cannot allocate a workspace");
    }
    cudaUserObject_t object = nullptr;
    require_success(cudaUserObjectCreate(&object, &fresh, abandon, 1, cudaUserObjectNoDestructorSync),
                    "cannot tie a workspace to the graph");
    const std::lock_guard lock(mutex_);
    graph_memory_.splice(graph_memory_.begin(), added);
    require_success(cudaGraphRetainUserObject(into.graph, object, 1, cudaGraphUserObjectMove),
                    "cannot tie a workspace to the graph");
    return fresh.memory;
  }

  // Frees the memory of graphs that have been destroyed. `abandon` only marks it, since the destructor of a user object
  // may not call CUDA.
  void collect(bool is_capturing) {
    if ((is_capturing && pool_ == nullptr) || !has_abandoned_.exchange(false)) return;
    const side_stream side;
    const std::lock_guard lock(mutex_);
    graph_memory_.remove_if([&](const graph_memory& held) {
      const bool is_abandoned = held.is_abandoned;
      if (is_abandoned) release(side.handle, held.memory);
      return is_abandoned;
    });
  }

 private:
  struct stream_states {
    void* memory;
    unsigned calls = 0;
  };

  // Identifies the calls that may share a graph's memory. It includes the thread because the handle cudaStreamPerThread
  // names a different stream in each thread, and a capturing stream will not tell its id.
  struct graph_owner {
    unsigned long long capture_id;
    cudaStream_t stream;
    std::thread::id thread;
    memory_use use;

    bool operator==(const graph_owner&) const = default;
  };

  struct graph_memory {
    graph_memory(device_memory* from, const graph_owner& user, size_t size) : source(from), owner(user), bytes(size) {}

    device_memory* source;
    graph_owner owner;
    size_t bytes;
    void* memory = nullptr;
    std::atomic<bool> is_abandoned = false;
  };

  struct side_stream {
    side_stream() {
      require_success(cudaStreamCreateWithFlags(&handle, cudaStreamNonBlocking), "cannot create a stream");
    }
    side_stream(const side_stream&) = delete;
    side_stream& operator=(const side_stream&) = delete;
    ~side_stream() { static_cast<void>(cudaStreamDestroy(handle)); }

    cudaStream_t handle = nullptr;
  };

  static void abandon(void* memory) {
    auto* held = static_cast<graph_memory*>(memory);
    device_memory* source = held->source;
    held->is_abandoned = true;
    source->has_abandoned_ = true;
  }

  void keep_up_to(uint64_t bytes) const {
    if (pool_ != nullptr)
      require_success(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &bytes),
                      "cannot use the memory pool");
  }

  device device_;
  cudaMemPool_t pool_ = nullptr;
  std::mutex mutex_;
  unsigned holders_ = 0;
  std::map<unsigned long long, stream_states> stream_states_;
  std::list<graph_memory> graph_memory_;
  std::atomic<bool> has_abandoned_ = false;
};

#endif

}  // namespace cohort::detail
