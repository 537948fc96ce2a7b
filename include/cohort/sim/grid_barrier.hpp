// The barrier of a cooperative launch.
#pragma once

#include <cohort/sim/scheduler.hpp>

namespace cohort::sim::detail {

inline bool is_cooperative() {
  const unwatched scope;
  calling_thread();
  return current_grid->shape.cooperative;
}

// An address that no other running launch has.
inline std::uint64_t grid_record() {
  const unwatched scope;
  return reinterpret_cast<std::uint64_t>(&*current_grid);
}

inline void complete_grid_sync(grid_state& grid) {
  for (block_state* block : grid.resident) {
    for (thread_state& thread : block->threads) {
      grid.arrivals.acquire(thread.identity());
      wake(thread);
    }
  }
  grid.arrivals.reset();
  grid.arrived_threads = 0;
  note_progress();
}

// Every thread of the grid must call it.
inline void grid_sync() {
  const unwatched scope;
  thread_state& self = calling_thread();
  grid_state& grid = *current_grid;
  if (!grid.shape.cooperative) misuse(self, "a grid sync needs a cooperative launch; set .cooperative = true");
  self.doing = activity::grid_sync;
  grid.arrivals.release(self.identity());
  if (++grid.arrived_threads == grid.resident.size() * self.block->threads.size()) complete_grid_sync(grid);
  suspend(self);
}

}  // namespace cohort::sim::detail
