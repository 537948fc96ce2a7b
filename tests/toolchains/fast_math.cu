// Built with --use_fast_math, which flushes denormals, as CuPy's compiler always does. The rules for NaN, zeros and
// denormals must not change. The host works without the flag.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cohort/cohort.cuh>
#include <limits>
#include <numeric>

#include "support/test.cuh"

namespace fast_math_tests {
namespace {

using limits = std::numeric_limits<float>;
const float nan = limits::quiet_NaN();
const float tiny = limits::denorm_min();

// Sets that a kernel which compared flushed values would take for ties.
std::vector<float> awkward_floats(unsigned count, int kind) {
  const std::vector<std::vector<float>> sets = {
      {0.0F, -0.0F},
      {0.0F, -0.0F, tiny, -tiny, 3 * tiny, -3 * tiny},
      {-0.0F, -tiny, -3 * tiny, -1.0F},
      {0.0F, -0.0F, tiny, -tiny, limits::min(), 1.0F, -1.0F, limits::infinity(), -limits::infinity(), nan, -nan}};
  std::vector<float> values(count);
  for (float& value : values) {
    if (kind < std::ssize(sets)) {
      value = sets[kind][test::random_value<std::size_t>(0, sets[kind].size() - 1)];
    } else {  // distinct keys on both sides of the least normal number, or of 1
      value = static_cast<float>(test::random_value<int>(-10'000'000, 10'000'000)) * (kind == 4 ? tiny : 2e-7F);
    }
  }
  return values;
}

constexpr int kinds = 6;

bool comes_before(float a, float b) { return std::isnan(b) ? !std::isnan(a) : a < b; }

std::vector<unsigned> bits_of(const std::vector<float>& values) {
  std::vector<unsigned> bits;
  for (const float value : values) bits.push_back(std::bit_cast<unsigned>(value));
  return bits;
}

__global__ void halve(float* value) { *value *= 0.5F; }

TEST_CASE("this file is built to flush denormals") {
  const test::buffer<float> value(1, limits::min());
  test::launch({}, halve, value.data());
  CHECK(value.to_host()[0] == 0);
}

template <unsigned Threads, unsigned Items>
__global__ void order(float* keys, unsigned* origins) {
  const cohort::this_block block{cohort::block_dims<Threads>()};
  float own[Items] = {};
  unsigned from[Items] = {};
  cohort::load(block, cohort::range{keys, Threads * Items}, own);
  cohort::argsort(block, own, from);
  cohort::store(block, cohort::range{keys, Threads * Items}, own);
  cohort::store(block, cohort::range{origins, Threads * Items}, from);
}

template <unsigned Threads, unsigned Items>
void check_sort(int kind) {
  CAPTURE(Threads, kind);
  const auto input = awkward_floats(Threads * Items, kind);
  const test::buffer keys{input};
  const test::buffer<unsigned> origins(input.size());
  test::launch({.block = Threads}, order<Threads, Items>, keys.data(), origins.data());

  std::vector<unsigned> expected(input.size());
  std::iota(expected.begin(), expected.end(), 0U);
  std::stable_sort(expected.begin(), expected.end(), [&](auto a, auto b) { return comes_before(input[a], input[b]); });
  CHECK(origins.to_host() == expected);
  const auto bits = bits_of(input);
  for (unsigned& position : expected) position = bits[position];
  CHECK(bits_of(keys.to_host()) == expected);
}

TEST_CASE("under fast math a sort orders denormals, ties zeros, puts NaN last and keeps every bit") {
  for (int kind = 0; kind < kinds; ++kind) {
    check_sort<32, 2>(kind);
    check_sort<256, 8>(kind);
  }
}

__global__ void find_extremes(const float* values, cohort::indexed<float>* found) {
  const cohort::this_block block;
  const auto greatest = cohort::arg_max(block, values[threadIdx.x]);
  const auto least = cohort::arg_min(block, values[threadIdx.x]);
  if (threadIdx.x == 0) {
    found[0] = greatest;
    found[1] = least;
  }
}

TEST_CASE("under fast math arg_max and arg_min tell denormals from zero and find the first NaN") {
  const unsigned threads = GENERATE(5, 32, 100);
  for (int kind = 0; kind < kinds; ++kind) {
    CAPTURE(threads, kind);
    const auto input = awkward_floats(threads, kind);
    const test::buffer values{input};
    const test::buffer<cohort::indexed<float>> found(2);
    test::launch({.block = threads}, find_extremes, values.data(), found.data());

    const auto first_nan = std::ranges::find_if(input, [](float x) { return std::isnan(x); });
    const std::array ordinary{std::ranges::max_element(input), std::ranges::min_element(input)};
    for (int i = 0; i < 2; ++i) {
      const auto expected = first_nan != input.end() ? first_nan : ordinary[i];
      const auto [value, index] = found.to_host()[i];
      CHECK(index == expected - input.begin());
      CHECK(bits_of({value}) == bits_of({*expected}));
    }
  }
}

constexpr unsigned bins = 10;

__global__ void count(const float* samples, unsigned size, double low, double high, unsigned* counts) {
  cohort::histogram(cohort::this_block{}, cohort::range{samples, size}, cuda::std::span<unsigned, bins>{counts, bins},
                    cohort::even_bins{low, high});
}

TEST_CASE("under fast math even_bins drops NaN and puts a denormal sample on its own side of an edge") {
  const auto [low, high] =
      GENERATE(table<double, double>({{0, 1}, {-1, 0}, {-1, 1}, {0x1p-149, 1}, {-0x5p-149, 0x5p-149}, {0, 0x1p-126}}));
  for (int kind = 0; kind < kinds; ++kind) {
    CAPTURE(low, high, kind);
    const auto input = awkward_floats(300, kind);
    const test::buffer samples{input};
    const test::buffer<unsigned> counts(bins);
    test::launch({.block = 64}, count, samples.data(), 300, low, high, counts.data());

    std::vector<unsigned> expected(bins);
    for (const double x : input) {
      if (!(x >= low && x < high)) continue;
      ++expected[std::min(static_cast<unsigned>((x - low) * bins / (high - low)), bins - 1)];
    }
    CHECK(counts.to_host() == expected);
  }
}

__global__ void count_by_edges(const float* samples, unsigned* counts) {
  const cohort::this_block block;
  const float edges[] = {-1, 0, 1};
  const double wide_edges[] = {-1, 0, 1};
  cohort::histogram(block, samples[threadIdx.x], cuda::std::span{counts, 2}, cohort::edge_bins{edges});
  cohort::histogram(block, samples[threadIdx.x], cuda::std::span{counts + 2, 2}, cohort::edge_bins{wide_edges});
  cohort::histogram(block, samples[threadIdx.x], cuda::std::span{counts + 4, 1});
}

TEST_CASE("under fast math a negative denormal is below an edge at zero, and below bin 0") {
  const test::buffer<float> samples{{-1e-40F, -tiny, -0.0F, tiny, 0.0F}};
  const test::buffer<unsigned> counts(5);
  test::launch({.block = 5}, count_by_edges, samples.data(), counts.data());
  CHECK(counts.to_host() == std::vector<unsigned>{2, 3, 2, 3, 3});
}

}  // namespace
}  // namespace fast_math_tests
