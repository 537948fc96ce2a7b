// The seed of whatever a call from the host leaves to chance: the samples of a sort, and the simulator's schedule.
#pragma once

#include <chrono>
#include <cohort/arch/version.cuh>
#include <cstdint>
#include <optional>

namespace cohort::inline COHORT_ABI::detail {

// A test sets this, and this thread's seeds then count up from it.
inline thread_local std::optional<std::uint64_t> fixed_seed;

// A test sets this to give the selections other margins, in standard deviations, so that their brackets miss.
inline thread_local std::optional<float> fixed_margin;

// Otherwise it differs from call to call, so that no input is slow every time.
inline std::uint64_t next_seed() {
  if (fixed_seed) return (*fixed_seed)++;
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

}  // namespace cohort::inline COHORT_ABI::detail
