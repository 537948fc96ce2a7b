// partition_by in one call from the host.
#include <catch2/matchers/catch_matchers.hpp>

#include "lengths.cuh"
#include "select/parts.cuh"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;
using triple = std::array<short, 3>;

TEST_CASE("the whole GPU splits a table into few parts or many") {
  cohort::whole_gpu gpu;
  unsigned turn = 0;
  for (const std::size_t n : lengths()) {
    for (const int count : {2, std::min(256, static_cast<int>(several_rounds / 780)), 300, 65'536}) {
      if (count == 65'536 && n != 1 && n < several_rounds / 2) continue;
      const unsigned multiple = std::array{1U, 16U, 3U}[++turn % 3];
      CAPTURE(n, count, multiple, turn);
      const std::vector<int> labels = parts::draw_labels(turn, n, count);
      std::vector<triple> wide(n);
      std::ranges::transform(labels, wide.begin(), [](int label) { return triple{1, static_cast<short>(label), 2}; });
      const parts::split expected(labels, count, multiple);
      const test::buffer<std::int64_t> offsets(count + 1);
      const test::buffer<int> origins(expected.origins.size(), parts::gap);
      const test::buffer<triple> moved(origins.size(), triple{});
      cohort::partition_by(gpu, all_of(test::buffer{labels}), all_of(offsets),
                           cohort::column{cohort::positions, all_of(origins)},
                           cohort::column{test::buffer{wide}.data(), moved.data()}, cohort::pad_to{multiple});
      CHECK(test::first_mismatch(offsets.to_host(), expected.offsets) == test::same);
      CHECK(test::first_mismatch(origins.to_host(), expected.origins) == test::same);
      CHECK(test::first_mismatch(moved.to_host(), expected.of(wide, triple{})) == test::same);
    }
  }
}

TEST_CASE("labels may come in runs of any length, also of rows that are left out") {
  const cohort::whole_gpu gpu;
  const int count = GENERATE(5, 700);
  std::vector<int> labels;
  while (labels.size() < several_rounds) {
    const auto length = 1 + test::random_value<std::size_t>(0, several_rounds / 6) / (1U << test::random_bits() % 20);
    labels.insert(labels.end(), length, test::random_value<int>(-count / 4, count + count / 4));
  }
  const parts::split expected(labels, count, 1);
  const test::buffer<std::int64_t> offsets(count + 1);
  const test::buffer<int> origins(expected.origins.size(), parts::gap);
  cohort::partition_by(gpu, all_of(test::buffer{labels}), all_of(offsets),
                       cohort::column{cohort::positions, all_of(origins)});
  CHECK(test::first_mismatch(offsets.to_host(), expected.offsets) == test::same);
  CHECK(test::first_mismatch(origins.to_host(), expected.origins) == test::same);
}

struct last_digit {
  __host__ __device__ int operator()(int x) const { return x % 10; }
};

TEST_CASE("a split by a transform is ready for segments, and a wrong one throws") {
  cohort::whole_gpu gpu;
  const auto numbers = test::random_vector<int>(several_rounds, 0, 99);
  const test::buffer in{numbers};
  const test::buffer<int> out(numbers.size(), 0);
  const test::buffer<int> offsets(11, -1);
  const auto split = [&](cohort::range<int*> bounds, cohort::range<int*> from, cohort::range<int*> to,
                         std::size_t multiple) {
    cohort::partition_by(gpu, all_of(in), bounds, cohort::column{from, to}, cohort::transform{last_digit{}},
                         cohort::pad_to{multiple});
  };
  CHECK_THROWS_WITH(split(all_of(offsets, 10), all_of(in), all_of(out), 1),
                    ContainsSubstring("one more than the parts"));
  CHECK_THROWS_WITH(split(all_of(offsets), all_of(in), all_of(out), 0), ContainsSubstring("a pad_to from 1"));
  CHECK_THROWS_WITH(split(all_of(offsets), all_of(in), all_of(out), 1U << 30),
                    ContainsSubstring("offsets of partition_by are too narrow"));
  CHECK_THROWS_WITH(split(all_of(offsets), all_of(in, 1), all_of(out), 1),
                    ContainsSubstring("shorter than the labels"));
  CHECK_THROWS_WITH(split(all_of(offsets), all_of(in), all_of(out), 2),
                    ContainsSubstring("room for every row and the most padding"));
  CHECK_THROWS_WITH(split(all_of(offsets), all_of(in), all_of(in), 1), ContainsSubstring("must lie apart"));
  CHECK(offsets.to_host() == std::vector<int>(11, -1));

  split(all_of(offsets), all_of(in), all_of(out), 1);
  const test::buffer<int> sums(10);
  cohort::reduce(gpu, cohort::segments{all_of(out), all_of(offsets)}, sums.data());
  std::vector<int> expected(10);
  for (const int x : numbers) expected[x % 10] += x;
  CHECK(sums.to_host() == expected);
}

}  // namespace
}  // namespace host
