// The entry point of every test executable. Exits with 0 (passed), 1 (failed) or 77 (skipped).
#include <catch2/catch_get_random_seed.hpp>
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_case_info.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
#include <cohort/gpu/seed.cuh>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "current_case.hpp"
#include "runtime.hpp"

namespace {

constexpr int skipped = 77;

// Catch2's own exit status cannot tell "all skipped" from "four assertions failed".
Catch::Counts test_cases;

struct listener : Catch::EventListenerBase {
  using EventListenerBase::EventListenerBase;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    test::detail::current_case = {.name = info.name, .seed = Catch::getSeed()};
    cohort::detail::fixed_seed = Catch::getSeed();
  }
  void testRunEnded(const Catch::TestRunStats& stats) override { test_cases = stats.totals.testCases; }
};

}  // namespace

CATCH_REGISTER_LISTENER(listener)

int main(int argc, char** argv) {
  Catch::Session session;
  session.configData().rngSeed = 1;
  if (session.applyCommandLine(argc, argv) != 0) return EXIT_FAILURE;

#ifndef COHORT_SIMULATOR
  int gpus = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&gpus); status != cudaSuccess) {
    const char* required = std::getenv("COHORT_REQUIRE_GPU");
    std::printf("no GPU: %s\n", cudaGetErrorString(status));
    return required != nullptr && std::string_view{required} == "1" ? EXIT_FAILURE : skipped;
  }
#endif

  const int status = session.run();
  if (test_cases.skipped > 0 && test_cases.skipped == test_cases.total()) return skipped;
  return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
