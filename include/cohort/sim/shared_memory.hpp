// Shared memory: the static kind is a worker's thread-local storage, and the dynamic kind is on the heap.
#pragma once

#include <cohort/sim/scheduler.hpp>
#include <concepts>
#include <cstddef>
#include <cstdlib>
#include <cstring>

namespace cohort::sim::detail {

inline constexpr std::size_t dynamic_shared_alignment = 128;
inline constexpr std::size_t max_static_shared_bytes = 48 << 10;

inline void allocate_dynamic_shared(block_state& block, std::size_t bytes) {
  std::free(block.dynamic_shared.begin);
  block.dynamic_shared = {};
  void* memory = nullptr;
  if (posix_memalign(&memory, dynamic_shared_alignment, bytes) != 0) refuse("the system has no room for shared memory");
  block.dynamic_shared = {static_cast<char*>(memory), bytes};
}

inline void fill_with_garbage(region memory) {
  if (memory.bytes) std::memset(memory.begin, garbage_byte(), memory.bytes);
}

// The address just past dynamic shared memory counts, so that an empty span there is shared too.
inline bool in_dynamic_shared(const block_state& block, const void* address) {
  return block.dynamic_shared.offset_of(address) <= block.dynamic_shared.bytes;
}

// The part of a block's shared memory that holds the address, or null.
inline const region* shared_region(const block_state& block, const void* address) {
  if (in_dynamic_shared(block, address)) return &block.dynamic_shared;
  for (const region& module : block.os_thread.storage) {
    if (module.contains(address)) return &module;
  }
  return nullptr;
}

inline block_state* shared_owner(const cluster_state& cluster, const void* address) {
  // The end of one block's dynamic shared memory may be the start of another's.
  for (unsigned rank = 0; rank < cluster.block_count; ++rank) {
    if (cluster.blocks[rank]->dynamic_shared.contains(address)) return cluster.blocks[rank];
  }
  for (unsigned rank = 0; rank < cluster.block_count; ++rank) {
    if (shared_region(*cluster.blocks[rank], address)) return cluster.blocks[rank];
  }
  return nullptr;
}

// Records that another block can reach the variable at `address`. Its size is unknown, but bounded.
inline void lend_static_shared(block_state& block, const region& module, char* address) {
  region& lent = block.lent_static_shared;
  const std::size_t rest = module.bytes - module.offset_of(address);
  char* begin = address;
  char* end = address + (rest < max_static_shared_bytes ? rest : max_static_shared_bytes);
  if (module.contains(lent.begin)) {
    if (lent.begin < begin) begin = lent.begin;
    if (lent.begin + lent.bytes > end) end = lent.begin + lent.bytes;
  }
  lent = {begin, static_cast<std::size_t>(end - begin)};
}

// The address in `target` that corresponds to one in the shared memory of `owner`.
inline void* map_shared(const block_state& owner, const void* address, block_state& target) {
  const region* from = shared_region(owner, address);
  if (from == &owner.dynamic_shared) return target.dynamic_shared.begin + from->offset_of(address);
  const region& module = target.os_thread.storage.at(static_cast<std::size_t>(from - owner.os_thread.storage.data()));
  char* mapped = module.begin + from->offset_of(address);
  lend_static_shared(target, module, mapped);
  return mapped;
}

// Lets the sanitizers catch another block's access through a pointer that it mapped before this block exited.
inline void retire_shared_memory(block_state& block) {
  if (block.cluster->block_count == 1) return;
  const actor owner = block.threads[0].identity();
  block.exits.acquire(owner);
  fill_with_garbage(block.dynamic_shared);
  for (const region& memory : {block.dynamic_shared, block.lent_static_shared}) {
    if (memory.bytes) shared_memory_ends_as_its_block_exits(owner, memory.begin, memory.bytes);
  }
  block.exits.release(owner);
}

inline void reclaim_shared_memory(block_state& block) {
  make_addressable(block.dynamic_shared.begin, block.dynamic_shared.bytes);
  make_addressable(block.lent_static_shared.begin, block.lent_static_shared.bytes);
  block.lent_static_shared = {};
  block.poisoned.clear();
}

inline void* dynamic_shared_memory() {
  const unwatched scope;
  return calling_thread().block->dynamic_shared.begin;
}

inline std::size_t dynamic_shared_bytes() {
  const unwatched scope;
  return calling_thread().block->dynamic_shared.bytes;
}

// Fills a static __shared__ array with garbage, the first time that each block asks.
inline void poison_once(void* shared, std::size_t bytes) {
  const unwatched scope;
  block_state& block = *calling_thread().block;
  for (const void* known : block.poisoned) {
    if (known == shared) return;
  }
  block.poisoned.push_back(shared);
  fill_with_garbage({static_cast<char*>(shared), bytes});
}

enum class memory_space { global, local, shared, remote_shared };

inline memory_space space_of(const void* address) {
  const unwatched scope;
  const thread_state& self = calling_thread();
  if (const block_state* owner = shared_owner(*self.block->cluster, address)) {
    return owner == self.block ? memory_space::shared : memory_space::remote_shared;
  }
  const region stack{static_cast<char*>(const_cast<void*>(self.context->stack)), self.context->stack_bytes};
  return stack.contains(address) ? memory_space::local : memory_space::global;
}

}  // namespace cohort::sim::detail

inline unsigned __isShared(const void* address) {
  return cohort::sim::detail::space_of(address) == cohort::sim::detail::memory_space::shared;
}

inline unsigned __isClusterShared(const void* address) {
  return __isShared(address) ||
         cohort::sim::detail::space_of(address) == cohort::sim::detail::memory_space::remote_shared;
}

inline unsigned __isGlobal(const void* address) {
  return cohort::sim::detail::space_of(address) == cohort::sim::detail::memory_space::global;
}

inline unsigned __isLocal(const void* address) {
  return cohort::sim::detail::space_of(address) == cohort::sim::detail::memory_space::local;
}

template <std::copy_constructible T>
T __ldg(const T* address) {
  return *address;
}
