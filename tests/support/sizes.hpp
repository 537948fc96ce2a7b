// How large a test's data is. The simulator and compute-sanitizer are both thousands of times slower than a GPU.
#pragma once

#include <cstdlib>

namespace test {

// tests/harness/sanitize sets COHORT_TEST_SANITIZED.
template <class T>
T size_for([[maybe_unused]] T simulator, [[maybe_unused]] T sanitizer, [[maybe_unused]] T gpu) noexcept {
#ifdef COHORT_SIMULATOR
  return simulator;
#else
  return std::getenv("COHORT_TEST_SANITIZED") != nullptr ? sanitizer : gpu;
#endif
}

}  // namespace test
