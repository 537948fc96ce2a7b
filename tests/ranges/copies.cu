// copy and fill, transform in the verbs that only a kernel calls, and the mistakes that trap.
#include <algorithm>
#include <numeric>

#include "movers/iterators.cuh"
#include "slices.cuh"

namespace ranges {
namespace {

using Catch::Matchers::ContainsSubstring;

// Each block has its own pair of alignments.
__global__ void copy_through_shared(const unsigned char* from, unsigned char* to, unsigned count, unsigned stride) {
  const cohort::this_block block;
  unsigned char* middle = cohort::dynamic_shared<unsigned char>() + blockIdx.x / 16;
  cohort::copy(block, cohort::range{from + blockIdx.x % 16, count}, middle);
  block.sync();
  cohort::copy(block, cohort::range{middle, count}, to + blockIdx.x * stride);
}

TEST_CASE("bytes are copied between global and shared memory at every pair of alignments") {
  const unsigned count = GENERATE(0, 1, 15, 17, 33, 48, 64, 900);
  const unsigned stride = count + 3;
  const auto given = test::random_vector<unsigned char>(count + 15);
  const test::buffer from{given};
  const test::buffer<unsigned char> to(256 * stride);
  test::launch({.grid = 256, .block = 7, .shared_bytes = count + 15}, copy_through_shared, from.data(), to.data(),
               count, stride);
  std::vector<unsigned char> expected(to.size(), test::poison);
  for (unsigned block = 0; block < 256; ++block)
    std::copy_n(given.begin() + block % 16, count, expected.begin() + block * stride);
  CHECK(test::first_mismatch(to.to_host(), expected) == test::same);
}

struct plus_position {
  __device__ float operator()(short x, std::uint64_t position) const { return x + static_cast<float>(position); }
};

struct converting_body {
  const slice* parts;
  const short* from;
  double* to;
  short* filled;
  int* sparse;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    cohort::copy(g, part.of(from), to + part.first, cohort::transform{plus_position{}});
    cohort::fill(g, part.of(filled), 7);
    cohort::copy(g, cohort::range{test::squares{}, part.count}, test::every_other{sparse + 2 * part.first});
  }
};

TEMPLATE_LIST_TEST_CASE("copy converts, transforms and takes iterators, and fill stays in its range", "", some_groups) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn++);
    const auto given = test::random_vector<short>(parts.total);
    const test::buffer on_device{parts.list};
    const test::buffer from{given};
    const test::buffer<double> to(parts.total, -0.5);
    const test::buffer<short> filled(parts.total, 1);
    const test::buffer<int> sparse(2 * parts.total, -1);
    groups.run(converting_body{on_device.data(), from.data(), to.data(), filled.data(), sparse.data()});

    std::vector<double> sums(parts.total, -0.5);
    std::vector<short> sevens(parts.total, 1);
    std::vector<int> squares(2 * parts.total, -1);
    for (const auto [first, count] : parts.list) {
      for (int p = 0; p < static_cast<int>(count); ++p) {
        sums[first + p] = given[first + p] + p;
        sevens[first + p] = 7;
        squares[2 * (first + p)] = p * p;
      }
    }
    CHECK(test::first_mismatch(to.to_host(), sums) == test::same);
    CHECK(test::first_mismatch(filled.to_host(), sevens) == test::same);
    CHECK(test::first_mismatch(sparse.to_host(), squares) == test::same);
  }
}

__global__ void load_and_select(const short* from, unsigned count, float* loaded, float* best, int* where) {
  const cohort::this_block block{cohort::block_dims<64>()};
  const cohort::transform shifted{plus_position{}};
  float own[8] = {};
  cohort::load(block, cohort::range{from, count}, own, shifted);
  cohort::store(block, cohort::range{loaded, 512}, own);
  (void)cohort::top_k(block, cohort::range{from, count}, 20, best, where, shifted);
}

TEST_CASE("load and top_k see a range through transform") {
  constexpr unsigned count = 501;
  const auto given = test::random_vector<short>(count, -99, 99);
  const test::buffer from{given};
  const test::buffer<float> loaded(512);
  const test::buffer<float> best(20);
  const test::buffer<int> where(20);
  test::launch({.block = 64}, load_and_select, from.data(), count, loaded.data(), best.data(), where.data());
  std::vector<float> seen(512);
  for (int p = 0; p < static_cast<int>(count); ++p) seen[p] = static_cast<float>(given[p] + p);
  CHECK(loaded.to_host() == seen);
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](int a, int b) { return seen[a] > seen[b]; });
  order.resize(20);
  CHECK(where.to_host() == order);
  CHECK(best.to_host()[19] == seen[order[19]]);
}

enum class mistake : unsigned char {
  short_output,
  short_flags,
  short_kept,
  short_rejected,
  overlap,
  ahead,
  own_counter,
  append_in_place
};

__global__ void commit(mistake which, int* memory) {
  const cohort::this_warp warp;
  const cohort::range data{memory, 100};
  const cohort::range few{memory + 100, which == mistake::short_kept ? 1 : 99};
  unsigned own = 0;
  if (which == mistake::short_output || which == mistake::overlap) {
    cohort::inclusive_scan(warp, data, which == mistake::overlap ? cohort::range{memory + 1, 100} : few);
  } else if (which == mistake::short_flags) {
    (void)cohort::compact(warp, data, few, memory);
  } else if (which == mistake::own_counter || which == mistake::append_in_place) {
    const bool is_own = which == mistake::own_counter;
    cohort::compact(warp, data, is_below{1}, is_own ? memory + 100 : memory, cohort::unordered,
                    cohort::append_at{is_own ? &own : reinterpret_cast<unsigned*>(memory + 199)});
  } else {
    (void)cohort::compact(warp, data, is_below{which == mistake::short_kept ? 1 : 0},
                          which == mistake::ahead ? cohort::range{memory + 1, 100} : few, cohort::rejected{few});
  }
}

std::string failure_of(mistake which) {
  const test::buffer<int> memory(200, 0);
  return test::failure_of({.block = 32}, commit, which, memory.data());
}

TEST_CASE("an output or flags of known length must be long enough", "[always-traps]") {
  CHECK_THAT(failure_of(mistake::short_output), ContainsSubstring("the output is shorter than the range"));
  CHECK_THAT(failure_of(mistake::short_flags), ContainsSubstring("one flag for each element"));
  CHECK_THAT(failure_of(mistake::short_kept), ContainsSubstring("an output of compact is too short"));
  CHECK_THAT(failure_of(mistake::short_rejected), ContainsSubstring("an output of compact is too short"));
}

TEST_CASE("an output may be the range, but may not overlap it", "[trap]") {
  CHECK_THAT(failure_of(mistake::overlap), ContainsSubstring("the output overlaps the range"));
  CHECK_THAT(failure_of(mistake::ahead), ContainsSubstring("starts inside the range"));
  CHECK_THAT(failure_of(mistake::append_in_place), ContainsSubstring("with append_at, the output of compact cannot"));
  CHECK_THAT(failure_of(mistake::own_counter), ContainsSubstring("append_at adds to its counter atomically"));
}

}  // namespace
}  // namespace ranges
