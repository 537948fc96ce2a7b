// Run-time checks. A message states the rule that was broken and how to keep it.
#pragma once

#include <cohort/arch/trap.cuh>

#ifndef COHORT_CHECKS
#if defined(__CUDACC_DEBUG__) || defined(COHORT_SIMULATOR)
#define COHORT_CHECKS 1
#else
#define COHORT_CHECKS 0
#endif
#endif

// Traps if the condition is false, in every build. It is for mistakes that would otherwise hang or pass unnoticed, at
// places where the test costs nothing.
#define COHORT_REQUIRE(condition, message) \
  ((condition) ? void() : ::cohort::detail::arch::trap("cohort: " message "\n"))

// The same in checked builds only. Other builds do not evaluate the condition.
#define COHORT_CHECK(condition, message) COHORT_REQUIRE(!::cohort::detail::checked || (condition), message)

namespace cohort::detail {

inline constexpr bool checked = COHORT_CHECKS != 0;

}  // namespace cohort::detail
