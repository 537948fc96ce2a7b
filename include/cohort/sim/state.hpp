// The simulated machine: threads, warps, blocks, clusters and the grid.
#pragma once

#include <cohort/sim/config.hpp>
#include <cohort/sim/fiber.hpp>
#include <cohort/sim/worker.hpp>
#include <cstdint>
#include <exception>
#include <vector>

namespace cohort::sim::detail {

inline constexpr unsigned warp_lanes = 32;
inline constexpr unsigned max_block_warps = max_block_threads / warp_lanes;
inline constexpr unsigned barrier_ids = 16;

inline unsigned lowest_bit(unsigned mask) { return static_cast<unsigned>(__builtin_ctz(mask)); }

// Visits the set bits of a mask, lowest first.
struct set_bits {
  unsigned mask;

  set_bits begin() const { return *this; }
  set_bits end() const { return {0}; }
  unsigned operator*() const { return lowest_bit(mask); }
  void operator++() { mask &= mask - 1; }
  bool operator!=(const set_bits& other) const { return mask != other.mask; }
};

struct thread_state;
struct warp_state;
struct block_state;
struct cluster_state;

enum class activity : unsigned char {
  unstarted,
  runnable,
  spinning,
  warp_operation,
  active_mask,
  barrier_sync,
  barrier_arrive,
  cluster_wait,
  grid_sync,
  exited,
};

enum class barrier_vote : unsigned char { none, count, all, any };

// An intrinsic at which lanes meet. `complete` turns the members' operands into their results.
struct warp_operation {
  const char* name;
  void (*complete)(thread_state* lanes, unsigned members);
};

struct thread_state {
  fiber* context = nullptr;
  warp_state* warp = nullptr;
  block_state* block = nullptr;
  uint3 index{};
  unsigned lane = 0;
  unsigned priority = 0;  // 32 times the warp's place in the schedule, plus the lane's. Lowest runs first.
  unsigned patience_used = 0;
  activity doing = activity::unstarted;
  bool has_fenced = false;

  // Operands and result of the operation that the thread is in.
  const warp_operation* operation = nullptr;
  unsigned mask = 0;
  unsigned source_lane = 0;
  unsigned barrier_id = 0;
  unsigned barrier_threads = 0;
  barrier_vote vote = barrier_vote::none;
  std::uint64_t call_site = 0;  // Of a barrier that all must reach from one place, if it is known.
  std::uint64_t operand = 0;
  std::uint64_t result = 0;

  // Between the two halves of a cluster barrier.
  bool has_arrived = false;
  unsigned arrival_phase = 0;

  actor identity() const { return context->identity; }
};

struct warp_state {
  thread_state* lanes = nullptr;
  unsigned rank = 0;
  // Masks of lanes.
  unsigned alive = 0;
  unsigned in_operation = 0;
  unsigned in_active_mask = 0;
  unsigned in_barrier = 0;  // Waiting for the rest of the warp, which arrives as one.
};

// A set of a block's threads, by priority.
struct thread_queue {
  unsigned warps = 0;
  unsigned lanes[max_block_warps]{};

  bool empty() const { return warps == 0; }
  void push(unsigned priority) {
    warps |= 1u << priority / warp_lanes;
    lanes[priority / warp_lanes] |= 1u << priority % warp_lanes;
  }
  unsigned pop() {
    const unsigned warp = lowest_bit(warps);
    const unsigned lane = lowest_bit(lanes[warp]);
    lanes[warp] &= lanes[warp] - 1;
    if (lanes[warp] == 0) warps &= warps - 1;
    return warp * warp_lanes + lane;
  }
};

struct barrier_state {
  unsigned arrived_warps = 0;
  unsigned waiting_warps = 0;
  unsigned threads = 0;
  bool whole_block = false;  // As __syncthreads: warps that have exited count as arrived.
  unsigned votes = 0;
  const thread_state* first = nullptr;  // The first to arrive, if it still waits.
  race_clock clock;
};

// The place where one block at a time is resident.
struct block_state {
  worker os_thread;
  cluster_state* cluster = nullptr;
  uint3 index{};

  std::vector<thread_state> threads;
  std::uint16_t rank_by_priority[max_block_threads]{};
  warp_state warps[max_block_warps];
  unsigned warp_count = 0;
  unsigned alive_warps = 0;  // A mask.
  thread_queue runnable;
  thread_queue spinning;
  barrier_state barriers[barrier_ids];
  race_clock exits;

  region dynamic_shared;
  region lent_static_shared;  // Covers what other blocks have mapped.
  std::vector<const void*> poisoned;
};

struct cluster_state {
  block_state* blocks[max_cluster_blocks]{};
  unsigned block_count = 0;
  race_clock start;

  unsigned alive_threads = 0;
  unsigned awaited_threads = 0;
  unsigned phase = 0;
  race_clock arrivals[2];  // By the parity of the phase.
};

struct grid_state {
  config shape;
  void (*run_kernel)(const void*) = nullptr;
  const void* kernel = nullptr;

  std::vector<block_state*> resident;  // In order of priority.
  std::uint64_t idle_spins = 0;
  std::exception_ptr failure;

  unsigned arrived_threads = 0;
  race_clock arrivals;
};

// Set for the length of a launch.
inline grid_state* current_grid = nullptr;

// Null outside a kernel.
inline thread_local thread_state* running = nullptr;

// Fills what CUDA leaves undefined. As a number of any type it is huge, and its sign changes with the seed.
inline unsigned char garbage_byte() { return current_grid->shape.seed % 2 ? 0xfb : 0x7b; }

}  // namespace cohort::sim::detail
