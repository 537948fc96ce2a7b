// The temporary device memory of one call from the host. It comes from the caller's workspace, from memory tied to the
// graph that is being captured, from the caller's memory resource, or from cohort's pool for the device.
#pragma once

#include <cohort/call/scratch.cuh>
#include <cohort/gpu/device_memory.cuh>
#include <concepts>

namespace cohort::detail {

// The alignment of each temporary array, which is that of cudaMalloc.
inline constexpr size_t array_alignment = 256;

// The bytes that a dry run has asked for, as arrays and as tile states.
struct memory_needs {
  size_t arrays = 0;
  size_t states = 0;

  // The size of a caller's workspace that holds both, with room to align its start.
  [[nodiscard]] size_t lent_bytes() const { return arrays + states == 0 ? 0 : arrays + states + array_alignment; }
};

template <class Resource>
concept memory_resource = requires(Resource& resource, cudaStream_t stream, void* memory, size_t size) {
  { resource.allocate(stream, size, size) } -> std::convertible_to<void*>;
  resource.deallocate(stream, memory, size, size);
};

// A type-erased reference to a memory resource. It is empty if `object` is null.
struct resource_ref {
  resource_ref() = default;

  template <memory_resource Resource>
  explicit resource_ref(Resource* resource)
      : object(const_cast<cuda::std::remove_const_t<Resource>*>(resource)),
        allocate([](void* self, cudaStream_t stream, size_t bytes) -> void* {
          return static_cast<Resource*>(self)->allocate(stream, bytes, array_alignment);
        }),
        deallocate([](void* self, cudaStream_t stream, void* memory, size_t bytes) {
          static_cast<Resource*>(self)->deallocate(stream, memory, bytes, array_alignment);
        }) {}

  void* object = nullptr;
  void* (*allocate)(void*, cudaStream_t, size_t) = nullptr;
  void (*deallocate)(void*, cudaStream_t, void*, size_t) = nullptr;
};

// Where a call gets memory if the caller lends no workspace: from the user's resource if there is one, or else from
// cohort's own memory.
struct memory_source {
  device_memory* own;
  resource_ref users;
};

// The memory of one call. What it allocates is freed, in stream order, when it is destroyed.
class call_workspace {
 public:
  // `lent` is the call's `workspace`, or null.
  call_workspace(const memory_source& source, cudaStream_t stream, const capture& graph, memory_needs needs,
                 const workspace* lent)
      : block_{source, stream} {
    if (needs.lent_bytes() == 0) return;
    if (lent != nullptr) {
      if (lent->bytes < needs.lent_bytes()) {
        throw gpu_error(cudaErrorInvalidValue, "the workspace is too small: it has " + std::to_string(lent->bytes) +
                                                   " bytes, and workspace_bytes asks for " +
                                                   std::to_string(needs.lent_bytes()));
      }
      divide(lent->data + (0 - reinterpret_cast<size_t>(lent->data)) % array_alignment, needs);
    } else if (graph.is_active()) {
      // A resource would hand the memory out again while the graph still needs it.
      if (needs.arrays > 0) arrays = source.own->for_graph(graph, stream, memory_use::arrays, needs.arrays);
      if (needs.states > 0) states = source.own->for_graph(graph, stream, memory_use::tile_states, needs.states);
    } else {
      if (source.users.object == nullptr && needs.states > 0)
        states = source.own->states_of_stream(stream, needs.states);
      if (states != nullptr) needs.states = 0;
      if (needs.lent_bytes() > 0) divide(block_.allocate(needs.arrays + needs.states), needs);
    }
  }

  void* arrays = nullptr;
  void* states = nullptr;

 private:
  struct owned_block {
    const memory_source& source;
    cudaStream_t stream;
    void* memory = nullptr;
    size_t bytes = 0;

    owned_block(const memory_source& from, cudaStream_t queue) : source(from), stream(queue) {}
    owned_block(const owned_block&) = delete;
    owned_block& operator=(const owned_block&) = delete;

    void* allocate(size_t size) {
      const resource_ref& users = source.users;
      bytes = size;
      memory =
          users.object != nullptr ? users.allocate(users.object, stream, size) : source.own->allocate(stream, size);
      if (memory == nullptr)
        throw gpu_error(cudaErrorMemoryAllocation, "cannot allocate a workspace: the resource gave null");
      return memory;
    }

    ~owned_block() {
      const resource_ref& users = source.users;
      if (memory == nullptr) return;
      users.object != nullptr ? users.deallocate(users.object, stream, memory, bytes)
                              : source.own->release(stream, memory);
    }
  };

  void divide(void* memory, const memory_needs& needs) {
    arrays = memory;
    if (needs.states == 0) return;
    states = static_cast<unsigned char*>(memory) + needs.arrays;
    zero_on(block_.stream, states, needs.states);
  }

  owned_block block_;
};

}  // namespace cohort::detail
