// The seeds for the random choices of a call from the host: the samples of sorts and selections, and the simulator's
// schedule.
#pragma once

#include <chrono>
#include <cohort/arch/version.cuh>
#include <cstdint>
#include <optional>

namespace cohort::inline COHORT_ABI::detail {

// A test sets this, and this thread's seeds then count up from it.
inline thread_local std::optional<std::uint64_t> fixed_seed;

// A test sets this to change the margin, in standard deviations, that a selection leaves between its pivots and the
// wanted rank. That can make the pivots miss the rank.
inline thread_local std::optional<float> fixed_margin;

// Unless `fixed_seed` is set, the seed comes from the clock, so that no input is slow every time.
inline std::uint64_t next_seed() {
  if (fixed_seed) return (*fixed_seed)++;
  return static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
}

}  // namespace cohort::inline COHORT_ABI::detail
