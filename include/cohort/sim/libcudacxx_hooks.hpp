// Makes cuda::atomic, cuda::barrier and their kin yield to other CUDA threads instead of holding the OS thread.
//
// Under a host compiler libcu++ waits with the compiler's atomic built-ins, sched_yield and nanosleep. Those public
// names are wrapped here by macros, which change nothing outside a kernel.
#pragma once

#include <sched.h>
#include <time.h>

#include <cohort/sim/atomics.hpp>
#include <cohort/sim/scheduler.hpp>

namespace cohort::sim::detail {

template <class T>
T* before_atomic(T* address, access kind, bool writes) {
  pace_atomic(kind);
  detail::order_atomic(address, writes);
  return address;
}

inline void thread_fence([[maybe_unused]] int order) {
  if (running) return fence();
#if !COHORT_SIM_TSAN  // ThreadSanitizer has no fences, and g++ warns of any.
  __atomic_thread_fence(order);
#endif
}

}  // namespace cohort::sim::detail

// These two are global because callers may write ::nanosleep.
inline int cohort_sim_sched_yield() {
  if (!cohort::sim::detail::running) return sched_yield();
  cohort::sim::detail::yield();
  return 0;
}

inline int cohort_sim_nanosleep(const timespec* duration, timespec* remaining) {
  return cohort::sim::detail::running ? cohort_sim_sched_yield() : nanosleep(duration, remaining);
}

#define sched_yield() cohort_sim_sched_yield()
#define nanosleep(...) cohort_sim_nanosleep(__VA_ARGS__)

#define COHORT_SIM_HOOK(address, kind, writes) \
  ::cohort::sim::detail::before_atomic(address, ::cohort::sim::detail::access::kind, writes)

#define __atomic_load(address, ...) __atomic_load(COHORT_SIM_HOOK(address, poll, false), __VA_ARGS__)
#define __atomic_exchange(address, ...) __atomic_exchange(COHORT_SIM_HOOK(address, poll, true), __VA_ARGS__)
#define __atomic_compare_exchange(address, ...) \
  __atomic_compare_exchange(COHORT_SIM_HOOK(address, poll, true), __VA_ARGS__)
#define __atomic_store(address, ...) __atomic_store(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_fetch_add(address, ...) __atomic_fetch_add(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_fetch_sub(address, ...) __atomic_fetch_sub(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_fetch_and(address, ...) __atomic_fetch_and(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_fetch_or(address, ...) __atomic_fetch_or(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_fetch_xor(address, ...) __atomic_fetch_xor(COHORT_SIM_HOOK(address, change, true), __VA_ARGS__)
#define __atomic_thread_fence(order) ::cohort::sim::detail::thread_fence(order)
