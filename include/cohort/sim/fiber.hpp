// A fiber is a stack with its saved registers and its identity for the sanitizers.
#pragma once

#include <sys/mman.h>

#include <cohort/sim/config.hpp>
#include <cohort/sim/sanitizers.hpp>
#include <cohort/sim/switch.hpp>
#include <cstddef>

// Address space for each CUDA thread's stack, a multiple of 64 KiB. Only the pages that it touches take memory.
#ifndef COHORT_SIM_STACK_BYTES
#define COHORT_SIM_STACK_BYTES (1 << 20)
#endif

namespace cohort::sim::detail {

// An OS thread's own stack is a fiber too. Its bounds are known only to AddressSanitizer, once it has been left.
struct fiber {
  registers state{};
  actor identity = nullptr;
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
};

// Gives a fiber a stack, above a guard that turns an overflow into a fault. It lasts as long as the process.
inline void allocate_fiber(fiber& fresh, std::size_t index) {
  // A frame can step over a guard that is smaller than itself. This one is 8 times the most that a GPU gives a thread.
  constexpr std::size_t guard_bytes = 4 << 20;
  constexpr std::size_t bytes = guard_bytes + COHORT_SIM_STACK_BYTES;
  void* memory = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  char* stack = static_cast<char*>(memory) + guard_bytes;
  if (memory == MAP_FAILED || mprotect(stack, COHORT_SIM_STACK_BYTES, PROT_READ | PROT_WRITE) != 0) {
    refuse("the system has no room for another thread's stack");
  }
  fresh.stack = stack;
  // Staggered tops keep the stacks of a warp out of each other's cache sets and TLB sets.
  fresh.stack_bytes = COHORT_SIM_STACK_BYTES - index % 16 * 4096 - index % 13 * 256;
  fresh.identity = create_actor();
}

inline void restart_fiber(fiber& idle, void (*entry)()) {
  prepare_registers(idle.state, static_cast<char*>(const_cast<void*>(idle.stack)), idle.stack_bytes, entry);
}

// Makes a fiber reusable although its frames will never unwind.
inline void abandon_fiber(fiber& suspended) {
  make_addressable(suspended.stack, suspended.stack_bytes);
  suspended.identity = replace_actor(suspended.identity);
}

#if COHORT_SIM_ASAN
inline fiber* last_left = nullptr;
#endif

// The first thing that a fiber does when it starts or resumes.
COHORT_SIM_UNINSTRUMENTED inline void finish_switch([[maybe_unused]] void* fake_stack) {
#if COHORT_SIM_ASAN
  __sanitizer_finish_switch_fiber(fake_stack, &last_left->stack, &last_left->stack_bytes);
#endif
}

enum class leaving { for_now, for_good };

COHORT_SIM_UNINSTRUMENTED inline void switch_fibers(fiber& from, fiber& to, [[maybe_unused]] leaving how) {
  void* fake_stack = nullptr;
#if COHORT_SIM_ASAN
  last_left = &from;
  __sanitizer_start_switch_fiber(how == leaving::for_good ? nullptr : &fake_stack, to.stack, to.stack_bytes);
#elif COHORT_SIM_TSAN
  __tsan_switch_to_fiber(to.identity, __tsan_switch_to_fiber_no_sync);
#endif
  switch_registers(from.state, to.state);
  finish_switch(fake_stack);
}

}  // namespace cohort::sim::detail
