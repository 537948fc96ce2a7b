// The simulator in its process: after a fork, under the host's floating-point settings, and with a stack that
// overflows.
#include "support.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <csignal>

using namespace sim_test;

namespace {

// How a forked child ends that runs `body`, as waitpid tells it. One that hangs is ended by an alarm.
template <std::invocable Body>
[[maybe_unused]] int status_of_child(Body body) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGSEGV, SIG_DFL);
    alarm(60);
    _exit(body() ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

// NOLINTNEXTLINE(clang-diagnostic-unknown-attributes): as a build without the flag compiles it
[[gnu::noinline, gnu::optimize("no-stack-clash-protection"), maybe_unused]] char large_frame() {
  volatile char frame[3 << 19];
  frame[0] = 1;
  return frame[0];
}

}  // namespace

// The sanitizers do not follow a fork from a process with threads, and report an overflow themselves.
#if !COHORT_SIM_TSAN && !COHORT_SIM_ASAN

TEST_CASE("a forked child can launch several blocks after its parent has") {
  const auto ranks_are_right = [] {
    return results({.grid = 3, .block = 2, .cooperative = true}, block_rank) == values{0, 0, 1, 1, 2, 2};
  };
  REQUIRE(ranks_are_right());
  CHECK(status_of_child(ranks_are_right) == 0);
  CHECK(ranks_are_right());
}

TEST_CASE("a frame larger than the stack faults, and does not reach another thread's") {
  const int status = status_of_child([] {
    sim::launch({.block = 4}, [] {
      if (threadIdx.x == 1) large_frame();
    });
    return true;
  });
  CHECK((WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV));
}

#endif

TEST_CASE("kernels round to nearest, whatever the host has set") {
  std::fesetround(FE_UPWARD);
  const values modes = results({.grid = 2, .cooperative = true}, [] { return std::fegetround(); });
  const int afterwards = std::fegetround();
  std::fesetround(FE_TONEAREST);
  CHECK(modes == values(2, FE_TONEAREST));
  CHECK(afterwards == FE_UPWARD);
}
