// Sorting within segments, against std::stable_sort of each.
#include <catch2/matchers/catch_matchers.hpp>

#include "host/lengths.cuh"
#include "shapes.cuh"
#include "support/keys.cuh"

namespace ragged {
namespace {

using Catch::Matchers::ContainsSubstring;
using host::all_of;

// Where each row comes from, counted from the start of the table. Those outside the segments stay.
std::vector<unsigned> order_within(const test::key_type& type, const test::key_list& keys,
                                   const std::vector<int>& offsets, bool descending) {
  std::vector<unsigned> order(keys.size());
  std::iota(order.begin(), order.end(), 0U);
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
    if (offsets[s + 1] - offsets[s] < 2) continue;
    const test::key_list part(keys.begin() + offsets[s], keys.begin() + offsets[s + 1]);
    std::ranges::transform(test::stable_order(type, part, descending), order.begin() + offsets[s],
                           [&](unsigned from) { return from + offsets[s]; });
  }
  return order;
}

TEST_CASE("each segment is sorted, for every mix of lengths and distribution of keys") {
  cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<float>();
  for (unsigned turn = 0; turn < test::distributions + 8; ++turn) {
    const unsigned mix = turn < 8 ? turn : 3 + turn % 5;
    const auto [name, keys] = test::draw_keys(type, turn < 8 ? 0 : turn, host::several_rounds / (mix == 4 ? 2 : 8));
    const auto offsets = draw_offsets<int>(mix, keys.size());
    CAPTURE(name, mix, keys.size());
    const test::packed memory(keys, type.bytes);
    const test::buffer bounds{offsets};
    const test::buffer<unsigned> indices(keys.size(), ~0U);
    const cohort::segments form{cohort::range{reinterpret_cast<float*>(memory.at(0)), keys.size()}, all_of(bounds)};
    cohort::argsort(gpu, form, indices.data(), cohort::descending_if{turn % 2 == 1});

    const auto order = order_within(type, keys, offsets, turn % 2 == 1);
    test::key_list sorted(keys.size());
    std::ranges::transform(order, sorted.begin(), [&](unsigned from) { return keys[from]; });
    std::vector<unsigned> expected(keys.size(), ~0U);
    for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
      for (int at = offsets[s]; at < offsets[s + 1]; ++at) expected[at] = order[at] - offsets[s];
    }
    CHECK(test::first_mismatch(memory.to_host(), sorted) == test::same);
    CHECK(test::first_mismatch(indices.to_host(), expected) == test::same);
  }
}

struct outside_gaps {
  unsigned* saw_gap;

  __device__ double operator()(double key) const {
    if (key < 0) atomicAdd(saw_gap, 1U);
    return key;
  }
};

// Some of the keys differ only in their lowest bits.
TEST_CASE("the gaps between segments are neither read nor written") {
  const cohort::whole_gpu gpu;
  for (unsigned mix = 0; mix < mixes; ++mix) {
    CAPTURE(mix);
    const std::size_t count = host::several_rounds / 5;
    const auto offsets = draw_offsets<int>(mix, count);
    std::vector<int> begins;
    std::vector<long long> ends;
    std::vector<double> keys(count, -1);
    std::vector<int> order(count, -1);
    std::vector<double> sorted = keys;
    for (std::size_t s = 0; s + 1 < offsets.size(); s += test::random_value<std::size_t>(1, 2)) {
      begins.push_back(offsets[s]);
      ends.push_back(offsets[s + 1]);
      const auto own = std::span{keys}.subspan(offsets[s], offsets[s + 1] - offsets[s]);
      std::ranges::generate(own,
                            [] { return test::random_value<int>(0, 60) + 0x1p-44 * test::random_value<int>(0, 3); });
      const auto ranks = std::span{order}.subspan(offsets[s], own.size());
      std::iota(ranks.begin(), ranks.end(), 0);
      std::ranges::stable_sort(ranks, {}, [&](int at) { return own[at]; });
      std::ranges::transform(ranks, sorted.begin() + offsets[s], [&](int at) { return own[at]; });
    }
    const test::buffer memory{keys};
    const test::buffer<int> indices(count, -1);
    const test::buffer<unsigned> saw_gap(1, 0);
    cohort::argsort(gpu, cohort::segments{all_of(memory), all_of(test::buffer{begins}), test::buffer{ends}.data()},
                    indices.data(), cohort::transform{outside_gaps{saw_gap.data()}});
    CHECK(test::first_mismatch(indices.to_host(), order) == test::same);
    CHECK(test::first_mismatch(memory.to_host(), sorted) == test::same);
    CHECK(saw_gap.to_host()[0] == 0);
  }
}

struct by_remainder {
  __host__ __device__ bool operator()(int a, int b) const { return a % 1000 < b % 1000; }
};

TEST_CASE("rows are sorted by a user's order, with a column that goes elsewhere, and their padding is left alone") {
  cohort::whole_gpu gpu;
  const std::size_t length = GENERATE(1U, 7U, host::several_rounds / 60, host::several_rounds / 15);
  const std::size_t stride = length + GENERATE(0U, 3U);
  auto keys = test::random_vector<int>((host::several_rounds / 7 / stride - 1) * stride + length, 0, 1'000'000);
  CAPTURE(length, stride, keys.size());
  const test::buffer on_keys{keys};
  const test::buffer from{keys};
  const test::buffer<int> to(keys.size(), -1);
  const auto sort = [&](const auto& form) {
    cohort::sort_by_key(gpu, form, cohort::column{from.data(), to.data()}, cohort::by{by_remainder{}});
  };
  if (stride == length) {
    sort(cohort::rows{all_of(on_keys), length});
  } else {
    sort(cohort::rows{all_of(on_keys), length, stride});
  }

  CHECK(test::first_mismatch(from.to_host(), keys) == test::same);
  std::vector<int> moved(keys.size(), -1);
  for (std::size_t at = 0; at < keys.size(); at += stride) {
    std::ranges::stable_sort(std::span{keys}.subspan(at, length), by_remainder{});
    std::copy_n(&keys[at], length, &moved[at]);
  }
  CHECK(test::first_mismatch(on_keys.to_host(), keys) == test::same);
  CHECK(test::first_mismatch(to.to_host(), moved) == test::same);
}

TEST_CASE("an argsort of padded rows that keeps its keys writes only the indices of the rows") {
  cohort::whole_gpu gpu;
  const std::vector<float> scores{2, 9, 4, 100, 7, 7, 8, 100};
  const test::buffer keys{scores};
  const test::buffer<unsigned> indices(scores.size(), 55U);
  cohort::argsort(gpu, cohort::rows{all_of(keys), 3, 4}, indices.data(), cohort::keep_keys, cohort::descending);
  CHECK(keys.to_host() == scores);
  CHECK(indices.to_host() == std::vector<unsigned>{1, 2, 0, 55, 2, 0, 1, 55});
}

TEST_CASE("a sort that would overwrite its offsets is refused") {
  cohort::whole_gpu gpu;
  const test::buffer<int> keys(20, 1);
  const cohort::segments form{cohort::range{reinterpret_cast<float*>(keys.data()), 20}, all_of(keys)};
  const test::buffer<unsigned> indices(20);
  CHECK_THROWS_WITH(cohort::argsort(gpu, form, indices.data(), cohort::descending_if{true}),
                    ContainsSubstring("apart from its offsets"));
}

}  // namespace
}  // namespace ragged
