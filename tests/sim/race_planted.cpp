// ThreadSanitizer must find each planted race, and name both source lines and both CUDA threads. That it reports
// nothing in correct kernels is checked by running all the other tests in the same build.
#include "support.hpp"

#include <cohort/reduce.cuh>

#include "child.hpp"

using namespace sim_test;

namespace {

constexpr int write_line = __LINE__ + 1;
[[gnu::noinline]] void write(volatile int& slot) { slot = 1; }
constexpr int read_line = __LINE__ + 1;
[[gnu::noinline]] int read(const volatile int& slot) { return slot; }
constexpr int add_line = __LINE__ + 1;
[[gnu::noinline]] void add(int& slot) { slot += 1; }

auto names_line(int line) { return ContainsSubstring("race_planted.cpp:" + std::to_string(line) + " "); }

// Each thread writes a slot, calls `between`, and reads its partner's.
template <std::invocable Between>
void exchange_with(unsigned distance, Between between) {
  sim::launch({.block = child_parameter()}, [=] {
    __shared__ int slots[1024];
    write(slots[threadIdx.x]);
    between();
    read(slots[threadIdx.x ^ distance]);
  });
}

}  // namespace

TEST_CASE("planted: dropped block sync", "[.]") {
  exchange_with(32, [] { __syncwarp(); });
}

TEST_CASE("planted: dropped warp sync", "[.]") {
  exchange_with(1, [] {});
}

TEST_CASE("planted: shuffle as a barrier", "[.]") {
  exchange_with(1, [] { __shfl_xor_sync(all_lanes, __ballot_sync(all_lanes, 1), 1); });
}

TEST_CASE("planted: warp sync with too small a mask", "[.]") {
  exchange_with(16, [] { __syncwarp(0xffffu << (threadIdx.x & 16)); });
}

TEST_CASE("planted: named barrier for too few warps", "[.]") {
  exchange_with(32, [] { __barrier_sync_count(1, 32); });
}

TEST_CASE("planted: dropped sync before reuse", "[.]") {
  sim::launch({.block = child_parameter()}, [] {
    __shared__ int slot;
    for (int round = 0; round < 2; ++round) {
      if (threadIdx.x == 0) write(slot);
      __syncthreads();
      if (round == 0 && threadIdx.x == blockDim.x - 1) read(slot);
    }
  });
}

TEST_CASE("a missing barrier is a race") {
  const std::string bug =
      GENERATE("dropped block sync", "dropped warp sync", "shuffle as a barrier", "warp sync with too small a mask",
               "named barrier for too few warps", "dropped sync before reuse");
  const unsigned threads = GENERATE(64u, 1024u);
  CAPTURE(bug, threads);
  CHECK_THAT(child_output("planted: " + bug, threads), ContainsSubstring("data race") && names_line(write_line) &&
                                                           names_line(read_line) &&
                                                           ContainsSubstring("'thread (0, 0, 0) of block (0, 0, 0)'"));
}

TEST_CASE("planted: plain add in a block", "[.]") {
  sim::launch({.block = child_parameter()}, [] {
    __shared__ int total;
    add(total);
  });
}

TEST_CASE("planted: plain add across blocks", "[.]") {
  int total = 0;
  sim::launch({.grid = 2, .block = child_parameter()}, [&] {
    if (threadIdx.x == 0) add(total);
  });
}

TEST_CASE("planted: lock with no fences", "[.]") {
  int lock = 0;
  int total = 0;
  sim::launch({.block = child_parameter()}, [&] {
    while (atomicCAS(&lock, 0, 1) != 0) {
    }
    add(total);
    atomicExch(&lock, 0);
  });
}

TEST_CASE("a plain += is a race") {
  const std::string bug = GENERATE("plain add in a block", "plain add across blocks", "lock with no fences");
  const unsigned threads = GENERATE(64u, 1024u);
  CAPTURE(bug, threads);
  CHECK_THAT(child_output("planted: " + bug, threads), ContainsSubstring("data race") && names_line(add_line));
}

#if COHORT_SIM_ARCH >= 900

TEST_CASE("planted: dropped cluster sync before exit", "[.]") {
  sim::launch({.grid = 2, .cluster = 2, .seed = child_parameter()}, [] {
    __shared__ int slot;
    const int* remote = in_block(&slot, 0);
    sync_cluster();
    if (blockIdx.x == 1) read(*remote);
  });
}

TEST_CASE("planted: cluster reduction as a barrier", "[.]") {
  int global = 0;
  sim::launch({.grid = 2, .block = 64, .cluster = 2}, [&] {
    if (blockIdx.x == 0 && threadIdx.x == 0) write(global);
    static_cast<void>(cohort::reduce(cohort::this_cluster{}, 1));
    if (blockIdx.x == 1 && threadIdx.x == 0) read(global);
  });
}

TEST_CASE("a cluster's reduction does not order global memory") {
  CHECK_THAT(child_output("planted: cluster reduction as a barrier"),
             ContainsSubstring("data race") && names_line(write_line) && names_line(read_line));
}

TEST_CASE("an access that is not ordered before its block's exit is a race, whichever comes first") {
  CHECK_THAT(child_output("planted: dropped cluster sync before exit", GENERATE(0u, 1u)),
             ContainsSubstring("shared_memory_ends_as_its_block_exits") && names_line(read_line));
}

#endif
