// Sorting a range inside a block, and comparing only some bits.
#include <algorithm>
#include <numeric>

#include "slices.cuh"

namespace ranges {
namespace {

using Catch::Matchers::ContainsSubstring;

struct sorting_body {
  const slice* parts;
  int* keys;
  double* values;
  short* positions;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    cohort::argsort(g, part.of(keys), part.of(positions), cohort::bits{2, 5}, cohort::keep_keys);
    g.sync();
    cohort::sort_by_key(g, part.of(keys), values + part.first, cohort::bits{2, 5}, cohort::descending);
  }
};

TEMPLATE_TEST_CASE("a range is sorted by some of its bits", "", makers::lane_runs, test::bounded_block<256>,
                   makers::strided_threads) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn++, cohort::max_sort_length<typename TestType::group, int>(1));
    auto keys = test::random_vector<int>(parts.total);
    std::vector<double> values(keys.begin(), keys.end());
    std::vector<short> positions(parts.total);
    const test::buffer on_device{parts.list};
    const test::buffer on_keys{keys};
    const test::buffer on_values{values};
    const test::buffer on_positions{positions};
    groups.run(sorting_body{on_device.data(), on_keys.data(), on_values.data(), on_positions.data()});

    for (const slice part : parts.list) {
      std::iota(part.in(positions).begin(), part.in(positions).end(), 0);
      std::ranges::stable_sort(part.in(positions), {}, [&](short at) { return part.in(keys)[at] & 28; });
      std::ranges::stable_sort(part.in(keys), std::greater{}, [](int key) { return key & 28; });
    }
    CHECK(test::first_mismatch(on_positions.to_host(), positions) == test::same);
    CHECK(test::first_mismatch(on_keys.to_host(), keys) == test::same);
    CHECK(test::first_mismatch(on_values.to_host(), {keys.begin(), keys.end()}) == test::same);
  }
}

__global__ void sort_elsewhere(const float* keys, unsigned count, float* sorted, unsigned values, int last_bit) {
  const cohort::this_warp warp{cohort::block_dims<32>()};
  cohort::sort_by_key(warp, cohort::range{keys, count}, cohort::range{sorted + count, values}, cohort::into{sorted});
  int own = static_cast<int>(count);
  cohort::sort(warp, own, cohort::bits{0, last_bit});
}

constexpr unsigned longest = 512;

std::string failure_of(unsigned count, unsigned values, int last_bit) {
  const test::buffer<float> memory(3 * count, 0);
  return test::failure_of({.block = 32}, sort_elsewhere, memory.data(), count, memory.data() + count, values, last_bit);
}

TEST_CASE("a warp sorts its longest range into other memory") {
  auto keys = test::random_vector<float>(longest);
  const test::buffer from{keys};
  const test::buffer<float> to(2 * longest, 0);
  test::launch({.block = 32}, sort_elsewhere, from.data(), longest, to.data(), longest, 32);
  CHECK(from.to_host() == keys);
  std::ranges::sort(keys);
  keys.resize(to.size());
  CHECK(to.to_host() == keys);
}

TEST_CASE("a range to sort must fit its group, and its values must be as long", "[always-traps]") {
  CHECK_THAT(failure_of(longest + 1, longest + 1, 32), ContainsSubstring("too long for this group to sort"));
  CHECK_THAT(failure_of(9, 8, 32), ContainsSubstring("shorter than the keys"));
}

TEST_CASE("the bits to compare lie in the key", "[trap]") {
  CHECK_THAT(failure_of(9, 9, 33), ContainsSubstring("the width of the key"));
}

}  // namespace
}  // namespace ranges
