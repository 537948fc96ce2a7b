// Ranges, with each kind of private counter: the size of the scratch picks none, copies, 16-bit counters or the cache.
#include <cuda_fp16.h>

#include "model.cuh"

namespace {

using std::int16_t, std::int64_t, std::int8_t, std::size_t, std::uint16_t, std::uint64_t, std::uint8_t;
using test::distribution;

struct unweighted {};

// The types of one kernel. Counters and weights are arrays if `Width` is not 1.
template <class Sample, class Counter, class Weight = unweighted, unsigned Width = 1, unsigned Channels = 1>
struct types {
  using sample = Sample;
  using counter = Counter;
  using weight = Weight;
  static constexpr unsigned width = Width;
  static constexpr unsigned channels = Channels;
  static constexpr bool weighted = !std::is_same_v<Weight, unweighted>;

  template <class T>
  using widened = std::conditional_t<Width == 1, T, cuda::std::array<T, Width>>;
};

struct setup {
  unsigned bins = 0;
  size_t scratch = 0;
  unsigned threads = 96;
  unsigned offset = 0;  // of the samples from an aligned address, in elements
  bool shared_counts = false;
};

template <class Types>
__global__ void count_range(const typename Types::sample* samples, const typename Types::weight* weights, size_t size,
                            test::region counts, test::region scratch, bool shared_counts) {
  auto* memory = cohort::dynamic_shared<unsigned char>();
  const test::region lent = scratch.copy_to(memory);
  const test::region used = shared_counts ? counts.copy_to(memory + lent.footprint()) : counts;
  const auto add = [&](const auto&... options) {
    cohort::histogram_add(cohort::this_block{}, cohort::range{samples, size},
                          used.as<typename Types::template widened<typename Types::counter>>(),
                          cohort::scratch{lent.as<unsigned char>()}, options...);
  };
  if constexpr (Types::weighted) {
    const auto* first = reinterpret_cast<const typename Types::template widened<typename Types::weight>*>(weights);
    add(cohort::weights{cohort::range{first, size}}, cohort::channels<Types::channels>);
  } else if constexpr (Types::channels > 1) {
    add(cohort::channels<Types::channels>);
  } else {
    add();
  }
  lent.copy_to(scratch.start);
  if (shared_counts) used.copy_to(counts.start);
}

template <class T>
test::buffer<T> shifted(std::vector<T> values, unsigned offset) {
  values.insert(values.begin(), offset, T{});
  return test::buffer{values};
}

// Adds to counters that are not zero. Returns whether the scratch was used.
template <class Types>
bool check_range(const std::vector<typename Types::sample>& samples, const setup& with) {
  using counter = typename Types::counter;
  CAPTURE(samples.size(), with.bins, with.scratch, with.threads, with.offset, with.shared_counts);
  std::vector<typename Types::weight> weights;
  if constexpr (Types::weighted) weights = test::draw_weights<typename Types::weight>(samples.size() * Types::width);
  std::vector<counter> expected = test::draw_weights<counter>(with.bins * Types::channels * Types::width);
  const test::guarded counts{expected};
  for (size_t i = 0; i < samples.size(); ++i) {
    if (!test::is_bin(samples[i], with.bins)) continue;
    counter* target = &expected[(i % Types::channels * with.bins + static_cast<size_t>(samples[i])) * Types::width];
    if constexpr (Types::weighted) {
      for (unsigned c = 0; c < Types::width; ++c) test::add_to(target[c], weights[i * Types::width + c]);
    } else {
      test::add_to(*target, 1);
    }
  }

  const unsigned weights_offset = with.offset / 2;
  const test::guarded_scratch scratch{with.scratch};
  const size_t shared_bytes = scratch.view().footprint() + (with.shared_counts ? counts.view().footprint() : 0);
  test::launch({.block = with.threads, .shared_bytes = shared_bytes}, count_range<Types>,
               shifted(samples, with.offset).data() + with.offset,
               shifted(weights, weights_offset).data() + weights_offset, samples.size(), counts.view(), scratch.view(),
               with.shared_counts);
  CHECK(counts.to_host() == expected);
  return scratch.was_used();
}

using narrow_counts = types<uint16_t, unsigned>;
using wide_counts = types<int, int64_t>;
using byte_counts = types<uint8_t, int>;
using colour_counts = types<uint8_t, unsigned, unweighted, 1, 3>;
using wide_weights = types<uint16_t, int64_t, int64_t>;

using plain_cases = std::tuple<narrow_counts, wide_counts, byte_counts, types<int64_t, unsigned>, colour_counts>;
using weighted_cases = std::tuple<wide_weights, types<int, uint64_t, int8_t, 1, 2>, types<int, float, __half>,
                                  types<int64_t, double, float, 2>, types<int, int, int, 3>>;

// A copy for each lane, as far as the automatic pool goes.
template <class Counts, class... Weights>
constexpr size_t scratch_for_range(size_t bins) {
  return cohort::scratch_bytes<cohort::histogram_add, cohort::this_block<>, cohort::range<int*>, Counts, Weights...>(
      96, bins);
}

static_assert(scratch_for_range<cuda::std::span<uint64_t>>(8) == 8 * 32 * sizeof(unsigned));
static_assert(scratch_for_range<uint64_t[8], cohort::weights<cohort::range<int*>>>(8) == 8 * 32 * sizeof(uint64_t));
static_assert(scratch_for_range<cuda::std::span<unsigned>>(65536) == 32768);

// Sample i is i % period: an iterator with no memory behind it.
struct cycle {
  using value_type = unsigned;
  uint64_t position;
  unsigned period;

  __device__ unsigned operator[](std::ptrdiff_t i) const { return period == 1 ? 0 : (position + i) % period; }
  __device__ cycle operator+(std::ptrdiff_t i) const { return {position + i, period}; }
};

__global__ void count_cycle(unsigned period, uint64_t size, test::region counts) {
  cohort::histogram_add(cohort::this_grid{}, cohort::range{cycle{0, period}, size}, counts.as<uint64_t>());
}

}  // namespace

TEMPLATE_LIST_TEST_CASE("a range is counted with any amount of scratch", "", plain_cases) {
  for (const distribution shape : test::distributions) {
    for (const unsigned bins : {1, 33, 256, 1001}) {
      const auto samples = test::draw<typename TestType::sample>(shape, 2503, bins);
      for (const size_t scratch : {0, 24, 512, 1100, 2048, 6200, 33000}) {
        CAPTURE(shape);
        check_range<TestType>(samples,
                              {.bins = bins, .scratch = scratch, .shared_counts = test::random_bits() % 4 == 0});
      }
    }
  }
}

TEMPLATE_LIST_TEST_CASE("weights are summed with any amount of scratch", "", weighted_cases) {
  for (const distribution shape : test::distributions) {
    for (const unsigned bins : {5, 300}) {
      const auto samples = test::draw<typename TestType::sample>(shape, 1301, bins);
      for (const size_t scratch : {0, 200, 1300, 5200, 20000}) {
        CAPTURE(shape);
        check_range<TestType>(samples, {.bins = bins,
                                        .scratch = scratch,
                                        .offset = test::random_value<unsigned>(0, 7),
                                        .shared_counts = test::random_bits() % 4 == 0});
      }
    }
  }
}

TEMPLATE_TEST_CASE("a range may have any alignment and length", "", byte_counts, colour_counts, wide_weights) {
  for (const unsigned offset : {0, 1, 2, 3, 8, 15}) {
    for (const size_t size : {0, 1, 14, 16, 17, 509, 512}) {
      const auto samples = test::draw<typename TestType::sample>(distribution::uniform, size, 4);
      check_range<TestType>(samples, {.bins = 4, .scratch = 64, .threads = 1 + offset * 3, .offset = offset});
    }
  }
}

TEMPLATE_TEST_CASE("vectors that are nearly flat are counted sample by sample", "", byte_counts, narrow_counts,
                   wide_counts) {
  constexpr size_t length = 16 / sizeof(typename TestType::sample);
  std::vector<typename TestType::sample> samples;
  for (size_t odd_one = 0; odd_one < length; ++odd_one) {
    for (size_t k = 0; k < length; ++k) samples.push_back(k == odd_one ? 9 : 7);
    for (size_t k = 0; k < length; ++k) samples.push_back(k % (odd_one + 1));
  }
  samples.resize(1024, 7);
  for (const size_t scratch : {1024, 2048}) CHECK(check_range<TestType>(samples, {.bins = 1001, .scratch = scratch}));
}

// One thread counts in order, so the carry out of a low half finds its neighbour full.
TEMPLATE_TEST_CASE("16-bit private counters overflow in both halves", "", narrow_counts, wide_counts) {
  using sample = typename TestType::sample;
  constexpr unsigned bins = 1001;
  std::vector<sample> samples(0xffff, 7);
  samples.insert(samples.end(), 0x10003, 6);
  for (unsigned i = 0; i < 0x20010; ++i) samples.push_back(10 + i % 2);
  samples.insert(samples.end(), 0x10001, bins - 1);
  CHECK(check_range<TestType>(samples, {.bins = bins, .scratch = 2048, .threads = GENERATE(1U, 96U)}));
}

TEST_CASE("65,536 bins are counted in 16 bits each, or through the cache") {
  for (const distribution shape : test::distributions) {
    for (const size_t scratch : {size_t{32} << 10, test::has_clusters() ? size_t{128} << 10 : size_t{60} << 10}) {
      CAPTURE(shape);
      const auto samples = test::draw<uint16_t>(shape, 9000, 65536);
      CHECK(check_range<narrow_counts>(samples, {.bins = 65536, .scratch = scratch, .threads = 256}));
    }
  }
}

// With 64 slots for 2^24 bins a count has 14 bits. Runs of one bin overflow it, and the bins between them evict it.
TEMPLATE_TEST_CASE("cached counts survive overflow and eviction", "", (types<int, unsigned>), wide_counts) {
  constexpr unsigned bins = 1U << 24;
  std::vector<int> samples;
  for (const int frequent : {0, 64, static_cast<int>(bins - 1)}) {
    samples.insert(samples.end(), 40000, frequent);
    for (unsigned i = 0; i < 3000; ++i) {
      samples.push_back(test::random_bits() % 2 == 0 ? frequent : test::random_value<int>(0, 999) * 16001);
    }
  }
  CHECK(check_range<TestType>(samples, {.bins = bins, .scratch = 256, .threads = 256}));
}

TEST_CASE("a grid adds an iterator's samples with no cooperative launch") {
  const unsigned bins = GENERATE(5, 10000, 40000);
  constexpr unsigned size = 50001;
  const unsigned period = bins + 2;
  std::vector<uint64_t> expected(bins);
  const test::guarded counts{expected};
  test::launch({.grid = {3, 2}, .block = 50}, count_cycle, period, size, counts.view());
  for (unsigned bin = 0; bin < bins; ++bin) expected[bin] = (size + period - 1 - bin) / period;
  CHECK(counts.to_host() == expected);
}

TEST_CASE("a 64-bit counter passes 2^32") {
  const test::guarded counts{std::vector<uint64_t>{0xffffffff, 5}};
  test::launch({.block = 64}, count_cycle, 1, 256, counts.view());
  CHECK(counts.to_host() == std::vector<uint64_t>{0x100000000 + 255, 5});
}

#ifndef COHORT_SIMULATOR
// One block sees them all, so that its private counters would wrap.
TEST_CASE("more than 2^32 equal samples are counted exactly", "[large]") {
  constexpr uint64_t size = (uint64_t{1} << 32) + 12345;
  std::vector<uint64_t> expected(8000);  // only one private copy fits
  const test::guarded counts{expected};
  test::launch({.block = 512}, count_cycle, 1, size, counts.view());
  expected[0] = size;
  CHECK(counts.to_host() == expected);
}
#endif
