#include "support.hpp"

using namespace sim_test;

TEST_CASE("__syncthreads orders shared memory at any block size") {
  const unsigned size = GENERATE(1u, 33u, 1024u);
  const auto reverse = [] {
    __shared__ unsigned ranks[1024];
    ranks[threadIdx.x] = threadIdx.x;
    __syncthreads();
    return ranks[blockDim.x - 1 - threadIdx.x];
  };
  CHECK(results({.grid = 3, .block = size, .seed = COHORT_EACH_SEED()}, reverse) ==
        table(3 * size, [=](unsigned i) { return size - 1 - i % size; }));
}

TEST_CASE("__syncthreads counts votes") {
  const sim::config shape{.block = 70, .seed = COHORT_EACH_SEED()};
  CHECK(results(shape, [] { return __syncthreads_count(threadIdx.x & 2); }) == values(70, 34));
  CHECK(results(shape, [] { return __syncthreads_and(threadIdx.x + 1); }) == values(70, 1));
  CHECK(results(shape, [] { return __syncthreads_and(threadIdx.x != 69); }) == values(70, 0));
  CHECK(results(shape, [] { return __syncthreads_or(threadIdx.x == 69); }) == values(70, 1));
  CHECK(results(shape, [] { return __syncthreads_or(0); }) == values(70, 0));
}

TEST_CASE("exited threads count as arrived at __syncthreads") {
  const auto kernel = [] {
    __shared__ int parting;
    if (threadIdx.x == 99) parting = 1000;
    if (threadIdx.x >= 40) return 0;
    const int count = __syncthreads_count(1);
    return count + parting;
  };
  CHECK(results({.block = 100, .seed = COHORT_EACH_SEED()}, kernel) ==
        table(100, [](unsigned i) { return i < 40 ? 1040 : 0; }));
}

TEST_CASE("threads cannot meet in different kinds of __syncthreads") {
  const unsigned voters = GENERATE(5u, 32u);
  const auto kernel = [voters] { threadIdx.x < voters ? static_cast<void>(__syncthreads_count(1)) : __syncthreads(); };
  CHECK_THAT(failure({.block = 64}, kernel), ContainsSubstring("different kinds of __syncthreads"));
}

TEST_CASE("named barriers are independent, and a partial warp counts as 32") {
  const auto kernel = [] {
    __shared__ unsigned rounds[2];
    const unsigned half = threadIdx.x / 64;
    unsigned sum = 0;
    for (unsigned round = 1; round <= 2 + half; ++round) {
      if (threadIdx.x % 64 == 33) rounds[half] = round;
      __barrier_sync_count(1 + half, 64);
      sum += rounds[half];
      sim::detail::barrier_sync(1 + half, 64);
    }
    return sum;
  };
  CHECK(results({.block = 100, .seed = COHORT_EACH_SEED()}, kernel) ==
        table(100, [](unsigned i) { return i < 64 ? 3 : 6; }));
}

TEST_CASE("a warp that only arrives does not wait") {
  const auto kernel = [] {
    __shared__ unsigned question[32], answer[32];
    const unsigned lane = threadIdx.x % 32;
    if (threadIdx.x < 32) {
      question[lane] = lane;
      sim::detail::barrier_arrive(15, 64);
      sim::detail::barrier_sync(3, 64);
      return answer[lane];
    }
    sim::detail::barrier_sync(15, 64);
    answer[lane] = 2 * question[lane];
    sim::detail::barrier_arrive(3, 64);
    return 0u;
  };
  CHECK(results({.block = 64, .seed = COHORT_EACH_SEED()}, kernel) ==
        table(64, [](unsigned i) { return i < 32 ? 2 * i : 0; }));
}

TEST_CASE("a cooperative grid syncs, and each block keeps its own shared memory") {
  std::vector<unsigned> slots(5);
  const auto rotate = [&] {
    __shared__ unsigned carried;
    if (threadIdx.x == 0) carried = blockIdx.x;
    for (int round = 0; round < 3; ++round) {
      if (threadIdx.x == 0) slots[blockIdx.x] = carried;
      sim::detail::grid_sync();
      if (threadIdx.x == 39) carried = slots[(blockIdx.x + 1) % 5];
      sim::detail::grid_sync();
    }
    return carried;
  };
  CHECK(results({.grid = 5, .block = 40, .cooperative = true, .seed = COHORT_EACH_SEED()}, rotate) ==
        table(200, [](unsigned i) { return (i / 40 + 3) % 5; }));
  CHECK(results({.cooperative = true}, sim::detail::is_cooperative) == values{1});
  CHECK(results({}, sim::detail::is_cooperative) == values{0});
}
