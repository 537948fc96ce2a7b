// 128-bit integers, whose upper half must never be dropped.
#include <algorithm>
#include <cohort/cohort.cuh>
#include <numeric>

#include "support/test.cuh"

namespace wide_tests {
namespace {

__extension__ using wide = __int128;

constexpr unsigned threads = 64;
constexpr wide two_to_64 = wide{1} << 64;

__global__ void count_samples(wide offset, unsigned* counts) {
  const cohort::this_block block;
  const wide sample = offset + block.thread_rank();
  const unsigned edges[] = {0, 32, 64};
  const auto two = [&](unsigned i) { return cuda::std::span{counts + 2 * i, 2}; };
  cohort::histogram(block, sample, two(0));
  cohort::histogram(block, sample, two(1), cohort::even_bins{0ULL, 64ULL});
  cohort::histogram(block, sample, two(2), cohort::edge_bins{edges});
  cohort::histogram(block, sample, two(3), cohort::even_bins{two_to_64, two_to_64 + 64});
}

std::vector<unsigned> counts_from(wide offset) {
  const test::buffer<unsigned> counts(8);
  test::launch({.block = threads}, count_samples, offset, counts.data());
  return counts.to_host();
}

__global__ void order(wide* keys, unsigned* origins, wide* best, unsigned* best_at) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  wide items[2] = {};
  unsigned from[2] = {};
  cohort::load(block, cohort::range{keys, 2 * threads}, items);
  static_cast<void>(cohort::top_k(block, items, 3, best, best_at));
  cohort::argsort(block, items, from);
  cohort::store(block, cohort::range{keys, 2 * threads}, items);
  cohort::store(block, cohort::range{origins, 2 * threads}, from);
}

}  // namespace

TEST_CASE("a 128-bit sample is binned by all its bits") {
  CHECK(counts_from(0) == std::vector<unsigned>{1, 1, 32, 32, 32, 32, 0, 0});
  CHECK(counts_from(two_to_64) == std::vector<unsigned>{0, 0, 0, 0, 0, 0, 32, 32});
  CHECK(counts_from(-two_to_64) == std::vector<unsigned>(8));
}

TEST_CASE("sorts and top_k take 128-bit keys") {
  std::vector<wide> input(2 * threads);
  for (wide& key : input) key = test::random_value<int>(-3, 3) * two_to_64 + test::random_value<int>(-3, 3);
  const test::buffer keys{input};
  const test::buffer<unsigned> origins(input.size());
  const test::buffer<wide> best(3);
  const test::buffer<unsigned> best_at(3);
  test::launch({.block = threads}, order, keys.data(), origins.data(), best.data(), best_at.data());

  std::vector<unsigned> expected(input.size());
  std::iota(expected.begin(), expected.end(), 0U);
  auto best_first = expected;
  std::ranges::stable_sort(expected, [&](unsigned a, unsigned b) { return input[a] < input[b]; });
  std::ranges::stable_sort(best_first, [&](unsigned a, unsigned b) { return input[a] > input[b]; });
  CHECK(origins.to_host() == expected);
  CHECK(std::ranges::equal(keys.to_host(), expected, [&](wide key, unsigned from) { return key == input[from]; }));
  CHECK(best_at.to_host() == std::vector(best_first.begin(), best_first.begin() + 3));
}

}  // namespace wide_tests
