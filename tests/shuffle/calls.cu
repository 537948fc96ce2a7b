// Calls as a kernel makes them: on this_* groups, back to back, across a grid, and wrongly.
#include <algorithm>
#include <cohort/shuffle.cuh>
#include <cstdint>
#include <numeric>

#include "support/test.cuh"

namespace user {

// Each would lose overload resolution to cohort's verb, if argument-dependent lookup found that.
struct anything {
  template <class T>
  __device__ anything(const T& /*value*/) {}
};

__device__ int shuffle(anything, anything, anything) { return -1; }
__device__ int shuffle_up(anything, anything, anything) { return -2; }
__device__ int shuffle_down(anything, anything, anything) { return -3; }
__device__ int shuffle_xor(anything, anything, anything) { return -4; }
__device__ int broadcast(anything, anything) { return -5; }
__device__ int invoke_one(anything, anything) { return -6; }

__global__ void call_unqualified(int* out) {
  const auto g = cohort::tile<1>(cohort::this_block{});
  out[0] = shuffle(g, 1, 0);
  out[1] = shuffle_up(g, 1, 0);
  out[2] = shuffle_down(g, 1, 0);
  out[3] = shuffle_xor(g, 1, 0);
  out[4] = broadcast(g, 1);
  out[5] = invoke_one(g, [] { return 1; });
}

}  // namespace user

namespace shuffle_tests {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::gpu_thread;
using cohort::group_view;

// Runs a kernel that writes a few numbers in each thread, and compares them with `expected(thread)`.
template <class Expected>
void check(const test::config& shape, void (*kernel)(unsigned*), Expected expected) {
  std::vector<unsigned> all;
  for (unsigned thread = 0; thread < shape.grid.x * shape.block.x; ++thread) {
    for (const unsigned value : expected(thread)) all.push_back(value);
  }
  const test::buffer<unsigned> out(all.size(), 0);
  test::launch(shape, kernel, out.data());
  CHECK(out.to_host() == all);
}

TEST_CASE("argument-dependent lookup never finds a verb") {
  const test::buffer<int> out(6);
  test::launch({}, user::call_unqualified, out.data());
  CHECK(out.to_host() == std::vector{-1, -2, -3, -4, -5, -6});
}

__global__ void on_single_units(unsigned* out) {
  const unsigned t = threadIdx.x;
  const cohort::this_thread thread;
  const cohort::this_warp warp;
  const cohort::this_block block;
  out += 10 * t;
  out[0] = cohort::shuffle(thread, t, 0);
  out[1] = cohort::shuffle_down(thread, t, 1);
  out[2] = cohort::broadcast(thread, t);
  out[3] = cohort::shuffle(warp, t, 0);
  out[4] = cohort::shuffle(group_view{block}, t, 0);
  out[5] = cohort::shuffle(cohort::this_grid{}, t, 0);
  out[6] = cohort::broadcast(warp, t, warp.size() - 1);
  out[7] = cohort::broadcast(block, t, block.size() - 1);
  cohort::invoke_one(warp, [&] { ++out[8]; });
  out[9] = cohort::invoke_one(block, [&] { return ++out[8]; });
}

TEST_CASE("a this_* group shuffles as one unit and broadcasts by thread") {
  const unsigned threads = GENERATE(1, 33, 1024);
  check({.block = threads}, on_single_units, [&](unsigned t) {
    const unsigned invoked = (t % 32 == 0 ? 1 : 0) + (t == 0 ? 1 : 0);
    return std::vector{t, t, t, t, t, t, std::min(t | 31, threads - 1), threads - 1, invoked, 2U};
  });
}

__global__ void step_far(unsigned* out) {
  const auto lanes = cohort::tile<8>(cohort::this_block{});
  const group_view threads{gpu_thread, cohort::this_block{}};
  constexpr std::uint64_t far = (std::uint64_t{1} << 32) + 1;
  out += 6 * threadIdx.x;
  out[0] = cohort::shuffle_up(lanes, threadIdx.x, 33);
  out[1] = cohort::shuffle_down(lanes, threadIdx.x, far);
  out[2] = cohort::shuffle_xor(lanes, threadIdx.x, 9);
  out[3] = cohort::shuffle_up(threads, threadIdx.x, ~0U);
  out[4] = cohort::shuffle_down(threads, threadIdx.x, ~0U);
  out[5] = cohort::shuffle_xor(threads, threadIdx.x, far);
}

TEST_CASE("a step that leaves the group is no step") {
  check({.block = 40}, step_far, [](unsigned t) { return std::vector(6, t); });
}

__global__ void from_scattered_lanes(unsigned* out) {
  const unsigned lane = threadIdx.x;
  const bool chosen = lane == 1 || lane == 4 || lane == 9 || lane == 30;
  const cohort::generic_group g{gpu_thread, cohort::this_warp{}, cohort::binary_partition{chosen}};
  if (chosen) out[lane] = cohort::shuffle(g, lane, 2);
}

TEST_CASE("rank 2 of lanes 1, 4, 9 and 30 is lane 9") {
  check({.block = 32}, from_scattered_lanes,
        [](unsigned t) { return std::vector{t == 1 || t == 4 || t == 9 || t == 30 ? 9U : 0U}; });
}

__host__ __device__ unsigned calls_in_tile(unsigned thread, unsigned size) { return (thread / size * 5 + 3) % 4; }

// Tiles make different numbers of calls, so some warps are in a larger group's call while others are in a smaller's.
__global__ void overlap(unsigned* out) {
  const cohort::this_block block{cohort::max_block_size<512>()};
  unsigned value = threadIdx.x;
  const auto mix = [&](const auto& g, unsigned times) {
    for (unsigned i = 0; i < times; ++i) {
      value = 3 * cohort::shuffle(g, value, (g.thread_rank() + 37) % g.size()) + cohort::broadcast(g, value, 33);
    }
  };
  for (int pass = 0; pass < 2; ++pass) {
    mix(cohort::tile<64>(block), calls_in_tile(threadIdx.x, 64));
    mix(cohort::tile<128>(block), calls_in_tile(threadIdx.x, 128));
    mix(group_view{gpu_thread, block}, 1);
  }
  out[threadIdx.x] = value;
}

// racecheck reports false races here, as it does for tests/toolchains/named_barriers.cu.
// The simulator's ThreadSanitizer build checks this case.
TEST_CASE("tiles of 64 and 128 and the block share scratch in turn", "[no-racecheck]") {
  const unsigned threads = GENERATE(256, 384, 512);
  std::vector<unsigned> values(threads);
  std::iota(values.begin(), values.end(), 0U);
  for (const unsigned size : {64U, 128U, threads, 64U, 128U, threads}) {
    for (unsigned first = 0; first < threads; first += size) {
      for (unsigned i = 0; i < (size == threads ? 1 : calls_in_tile(first, size)); ++i) {
        const auto old = values;
        for (unsigned r = 0; r < size; ++r) values[first + r] = 3 * old[first + (r + 37) % size] + old[first + 33];
      }
    }
  }
  check({.block = threads}, overlap, [&](unsigned t) { return std::vector{values[t]}; });
}

// The scratch is overwritten as soon as each call returns.
__global__ void share_a_union(unsigned* out) {
  const group_view threads{gpu_thread, cohort::this_block{cohort::block_dims<96>()}};
  __shared__ union {
    cohort::scratch_for<cohort::shuffle, decltype(threads), unsigned> shuffle;
    cohort::scratch_for<cohort::broadcast, decltype(threads), unsigned> broadcast;
    unsigned own[96];
  } shared;
  const unsigned t = threadIdx.x;
  out[2 * t] = cohort::shuffle_xor(threads, t, 64, cohort::scratch{shared.shuffle});
  shared.own[95 - t] = 0;
  threads.sync();
  out[2 * t + 1] = cohort::broadcast(threads, t + 7, cohort::scratch{shared.broadcast});
  shared.own[95 - t] = 0;
}

TEST_CASE("lent scratch is free again on return") {
  check({.block = 96}, share_a_union, [](unsigned t) { return std::vector{t / 32 == 1 ? t : t ^ 64, 7U}; });
}

// One block is late, and every block exits right after the call.
__global__ void first_and_last_act(unsigned* out) {
  const group_view blocks{cohort::block, cohort::this_cluster{}};
  const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (blockIdx.x % 8 == 5) __nanosleep(200'000);
  out[thread] = blockIdx.x < 8 ? cohort::shuffle_xor(blocks, thread, 5) : cohort::broadcast(blocks, thread, 5 * 40 + 1);
}

TEST_CASE("a cluster's exchange may be the kernel's first and last act") {
  if (!test::has_clusters()) SKIP("no clusters");
  for (int schedule = 0; schedule < 3; ++schedule) {
    check({.grid = 16, .block = 40, .cluster = 8}, first_and_last_act,
          [](unsigned t) { return std::vector{t < 320 ? (t / 40 ^ 5) * 40 + t % 40 : 320 + 5 * 40 + 1}; });
  }
}

struct wide {
  std::uint64_t words[3];
};

constexpr unsigned grid_rounds = 5;

__global__ void across_grid(cuda::std::span<std::byte> memory, std::uint64_t* sums) {
  const cohort::this_grid grid;
  const cohort::workspace workspace{memory};
  const std::uint64_t own = grid.thread_rank();
  std::uint64_t sum = cohort::invoke_one(grid, [] { return 'a'; }, workspace);
  for (unsigned round = 1; round <= grid_rounds; ++round) {
    const wide got = cohort::broadcast(grid, wide{{own, round, own * round}}, round * 61 % grid.size(), workspace);
    sum += got.words[0] + got.words[1] + got.words[2];
    if (round == 2) grid.sync();
  }
  sums[own] = sum;
}

TEST_CASE("a grid broadcasts back to back, launch after launch, through one workspace") {
  const unsigned blocks = GENERATE(1, 2, 7);
  const unsigned threads = blocks * 45;
  std::uint64_t sum = 'a';
  for (unsigned round = 1; round <= grid_rounds; ++round) sum += round * 61 % threads * (1 + round) + round;

  const test::buffer memory(cohort::workspace_bytes<cohort::broadcast, wide>(blocks), std::byte{0});
  for (int launch = 0; launch < 3; ++launch) {
    const test::buffer<std::uint64_t> sums(threads);
    test::launch({.grid = blocks, .block = {15, 3}, .cooperative = true}, across_grid, {memory.data(), memory.size()},
                 sums.data());
    CHECK(sums.to_host() == std::vector(threads, sum));
  }
}

TEST_CASE("a grid's broadcast needs a cooperative launch and enough aligned workspace", "[trap]") {
  const std::size_t enough = cohort::workspace_bytes<cohort::broadcast, wide>(4);
  const std::size_t without_parts = enough / 2;
  const test::buffer memory(enough + 8, std::byte{0});
  const test::buffer<std::uint64_t> sums(4);
  const auto failure = [&](bool cooperative, std::size_t offset, std::size_t bytes) {
    return test::failure_of({.grid = 4, .cooperative = cooperative}, across_grid, {memory.data() + offset, bytes},
                            sums.data());
  };
  CHECK_THAT(failure(false, 0, enough), ContainsSubstring("only in a cooperative launch"));
  CHECK_THAT(failure(true, 0, without_parts - 1), ContainsSubstring("the workspace is too small"));
  CHECK_THAT(failure(true, 8, enough), ContainsSubstring("a workspace must be aligned to 16 bytes"));
}

enum class mistake : unsigned char { single_unit, rank, distance, source, outsider, scratch_size, scratch_place };

__global__ void commit(mistake which, int n, int* out) {
  const group_view threads{gpu_thread, cohort::this_block{}};
  const cohort::generic_group few{gpu_thread, cohort::this_warp{}, cohort::take<4>{}};
  const auto lend = [](int offset, std::size_t bytes) {
    return cohort::scratch{cuda::std::span{cohort::dynamic_shared() + offset, bytes}};
  };
  int& result = out[threadIdx.x];
  switch (which) {
    case mistake::single_unit: result = cohort::shuffle(cohort::this_warp{}, 1, n); break;
    case mistake::rank: result = cohort::shuffle(threads, 1, n); break;
    case mistake::distance: result = cohort::shuffle_up(threads, 1, n); break;
    case mistake::source: result = cohort::broadcast(threads, 1, n); break;
    case mistake::outsider: result = cohort::broadcast(few, 1); break;
    case mistake::scratch_size: result = cohort::shuffle(threads, 1, 0, lend(0, n)); break;
    case mistake::scratch_place: result = cohort::shuffle(threads, 1, 0, lend(n, 256)); break;
  }
}

TEST_CASE("a wrong call stops the kernel with the rule", "[trap]") {
  const test::buffer<int> out(40);
  const auto failure = [&](mistake which, int n) {
    return test::failure_of({.block = 40, .shared_bytes = 512}, commit, which, n, out.data());
  };
  CHECK_THAT(failure(mistake::single_unit, 1), ContainsSubstring("pass group_view{gpu_thread, group}"));
  CHECK_THAT(failure(mistake::rank, 40), ContainsSubstring("the rank of a shuffle is out of range"));
  CHECK_THAT(failure(mistake::distance, -1), ContainsSubstring("cannot be negative"));
  CHECK_THAT(failure(mistake::source, -1), ContainsSubstring("the rank of a broadcast is out of range"));
  CHECK_THAT(failure(mistake::outsider, 0), ContainsSubstring("only members may call a collective"));
  CHECK_THAT(failure(mistake::scratch_size, 159), ContainsSubstring("too little scratch"));
  CHECK_THAT(failure(mistake::scratch_place, 8), ContainsSubstring("scratch must be aligned to 16 bytes"));
}

}  // namespace
}  // namespace shuffle_tests
