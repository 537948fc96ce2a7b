// Scratch and workspace of exactly the size that the host computes are enough, and less is reported.
#define COHORT_EXPLICIT_SCRATCH
#include <cohort/vote.cuh>

#include "folds.cuh"

using namespace folds;
using Catch::Matchers::ContainsSubstring;

namespace {

// More strictly aligned than scratch is.
struct alignas(32) wide {
  unsigned first;
  unsigned last;
};

struct join_ends {
  __device__ wide operator()(const wide& a, const wide& b) const { return {a.first, b.last}; }
};

// The bytes that each call is lent.
struct needs {
  std::size_t reduce_wide;
  std::size_t scan_wide;
  std::size_t reduce_bytes;
  std::size_t reduce_each;
  std::size_t arg_max;
  std::size_t vote;

  [[nodiscard]] std::size_t most() const {
    return std::max({reduce_wide, scan_wide, reduce_bytes, reduce_each, arg_max, vote});
  }
};

template <class Group>
needs needs_of(unsigned threads) {
  return {cohort::scratch_bytes<cohort::reduce, Group, wide>(threads),
          cohort::scratch_bytes<cohort::inclusive_scan, Group, wide>(threads),
          cohort::scratch_bytes<cohort::reduce, Group, std::uint8_t, cohort::init<unsigned>>(threads),
          cohort::scratch_bytes<cohort::reduce_each, Group, unsigned[3]>(threads),
          cohort::scratch_bytes<cohort::arg_max, Group, unsigned>(threads),
          cohort::scratch_bytes<cohort::find_first, Group>(threads)};
}

// Each call's scratch ends where the group's share of dynamic shared memory does.
struct loan {
  needs bytes;
  std::size_t end;
};

using results = cuda::std::array<unsigned, 6>;

struct lending_body {
  const loan* loans;
  results* out;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    const loan own = loans[at.group];
    const unsigned in_block = at.size < blockDim.x * blockDim.y * blockDim.z ? at.size : cohort::this_block{}.size();
    // The scratch is free on return, so the members may overwrite it at once.
    const auto with_scratch = [&](std::size_t bytes, auto call) {
      const cuda::std::span<unsigned char> memory{cohort::dynamic_shared<unsigned char>() + own.end - bytes, bytes};
      const unsigned result = call(cohort::scratch{memory});
      for (std::size_t i = at.rank % in_block; i < bytes; i += in_block) memory[i] = 0xee;
      g.sync();
      return result;
    };
    const wide ends{at.rank + 1, at.rank};
    out[at.slot()] = {
        with_scratch(own.bytes.reduce_wide,
                     [&](auto scratch) { return cohort::reduce(g, ends, join_ends{}, scratch, at.workspace()).last; }),
        with_scratch(own.bytes.scan_wide,
                     [&](auto scratch) {
                       const wide prefix = cohort::inclusive_scan(g, ends, join_ends{}, scratch, at.workspace());
                       return prefix.first + prefix.last;
                     }),
        with_scratch(own.bytes.reduce_bytes,
                     [&](auto scratch) {
                       return cohort::reduce(g, std::uint8_t{100}, cohort::init{0U}, scratch, at.workspace());
                     }),
        with_scratch(own.bytes.reduce_each,
                     [&](auto scratch) {
                       unsigned items[3] = {1, 2, 4};
                       cohort::reduce_each(g, items, scratch, at.workspace());
                       return items[0] + items[1] + items[2];
                     }),
        with_scratch(own.bytes.arg_max,
                     [&](auto scratch) { return cohort::arg_max(g, at.rank, scratch, at.workspace()).value; }),
        with_scratch(own.bytes.vote, [&](auto scratch) {
          return static_cast<unsigned>(*cohort::find_first(g, at.rank >= at.size / 2, scratch, at.workspace()));
        })};
  }
};

using block_of_100 = cohort::this_block<cohort::hierarchy<cohort::block_dims<100>>>;

__global__ void share_a_union(float* values) {
  __shared__ union {
    cohort::scratch_for<cohort::reduce, block_of_100, float> reduce;
    cohort::scratch_for<cohort::exclusive_scan, block_of_100, float> scan;
  } memory;
  const block_of_100 block;
  const float sum = cohort::reduce(block, values[threadIdx.x], cohort::scratch{memory.reduce});
  values[threadIdx.x] = cohort::exclusive_scan(block, sum, cohort::scratch{memory.scan});
}

// Adds the grid's size to each thread's value, three times over.
__global__ void count_grid(double* values, cuda::std::span<std::byte> global, unsigned offset, unsigned bytes) {
  const cohort::this_grid grid;
  const cohort::scratch scratch{cuda::std::span{cohort::dynamic_shared<std::byte>() + offset, bytes}};
  for (int round = 0; round < 3; ++round) {
    values[grid.thread_rank()] += cohort::reduce(grid, 1.0, scratch, cohort::workspace{global});
  }
}

// A launch of count_grid that is right until a test spoils it.
struct grid_call {
  static constexpr unsigned blocks = 6;
  static constexpr unsigned threads = 40;
  static constexpr unsigned scratch = cohort::scratch_bytes<cohort::reduce, cohort::this_grid<>, double>(threads);
  static constexpr std::size_t workspace = cohort::workspace_bytes<cohort::reduce, double>(blocks);

  test::config launch{.grid = blocks, .block = threads, .shared_bytes = scratch, .cooperative = true};
  test::buffer<double> values{blocks * threads, 0};
  test::buffer<std::byte> global{workspace, std::byte{0}};

  [[nodiscard]] std::string failure(std::size_t global_bytes, unsigned scratch_offset, unsigned scratch_bytes) const {
    return test::failure_of(launch, count_grid, values.data(), {global.data(), global_bytes}, scratch_offset,
                            scratch_bytes);
  }
};

}  // namespace

TEMPLATE_TEST_CASE("exactly the stated scratch is enough, and is free on return", "", makers::block,
                   makers::strided_warps, makers::strided_threads, makers::cluster) {
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const unsigned threads = test::volume(groups.launch_config().block);
    std::vector<loan> loans;
    std::vector<results> expected;
    for (const auto [first, size] : groups) {
      const needs bytes = needs_of<typename TestType::group>(std::min(size, threads));
      loans.push_back({bytes, bytes.most() + (first % threads == 0 ? 0 : loans.back().end)});
      for (unsigned r = 0; r < size; ++r)
        expected.push_back({size - 1, 1 + r, 100 * size, 7 * size, size - 1, size / 2});
    }
    const test::buffer on_device{loans};
    const test::buffer<results> out(groups.slots());

    groups.run(lending_body{on_device.data(), out.data()}, loans.back().end);

    CHECK(first_difference(out, expected) == nowhere);
  }
}

TEST_CASE("scratch_for is trivial, so calls may share a union") {
  const test::buffer<float> values(100, 1);
  test::launch({.block = 100}, share_a_union, values.data());
  std::vector<float> expected(100);
  for (unsigned r = 0; r < 100; ++r) expected[r] = 100.0F * static_cast<float>(r);
  CHECK(values.to_host() == expected);
}

TEST_CASE("exactly the stated workspace is enough, launch after launch") {
  const grid_call call;
  for (int launch = 0; launch < 3; ++launch) {
    test::launch(call.launch, count_grid, call.values.data(), {call.global.data(), call.workspace}, 0, call.scratch);
  }
  CHECK(call.values.to_host() == std::vector<double>(240, 9 * 240));
}

TEST_CASE("a grid traps rather than hangs", "[trap]") {
  grid_call call;
  const std::size_t without_parts = call.workspace / 2;
  CHECK_THAT(call.failure(without_parts - 1, 0, call.scratch), ContainsSubstring("workspace is too small"));
  call.launch.cooperative = false;
  CHECK_THAT(call.failure(call.workspace, 0, call.scratch), ContainsSubstring("only in a cooperative launch"));
}

TEST_CASE("scratch that is too small or misaligned is reported", "[trap]") {
  const grid_call call;
  CHECK_THAT(call.failure(call.workspace, 0, call.scratch - 1), ContainsSubstring("too little scratch"));
  CHECK_THAT(call.failure(call.workspace, 4, call.scratch), ContainsSubstring("scratch must be aligned"));
}
