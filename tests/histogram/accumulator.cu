// histogram_accumulator: its scratch, several at once, weights and repeated flushes.
#include "model.cuh"

namespace {

using std::int64_t, std::size_t;
using test::distribution;

// Flushes three times; the last time there is nothing to flush. Threads add different numbers of samples.
template <class Counter, class Weight>
__global__ void accumulate(const int* samples, const Weight* weights, unsigned size, test::region counts,
                           test::region scratch) {
  const test::region lent = scratch.copy_to(cohort::dynamic_shared<unsigned char>());
  {
    cohort::histogram_accumulator sums{cohort::this_block{}, counts.as<Counter>(),
                                       cohort::scratch{lent.as<unsigned char>()}};
    for (unsigned parity = 0; parity < 3; ++parity) {
      for (unsigned i = threadIdx.x; i < size; i += blockDim.x) {
        if ((static_cast<unsigned>(samples[i]) + i / 7) % 2 == parity) sums.add(samples[i], weights[i]);
      }
      sums.flush();
    }
  }
  lent.copy_to(scratch.start);
}

template <class Scalar, unsigned Width, class Counter, class Weight>
void check_sums(distribution shape, unsigned bins, size_t scratch_size) {
  CAPTURE(shape, bins, scratch_size);
  const auto samples = test::draw<int>(shape, 1000, bins);
  const auto weights = test::draw_weights<Scalar>(samples.size() * Width);
  auto expected = test::draw_weights<Scalar>(bins * Width);
  const test::guarded counts{expected};
  for (size_t i = 0; i < weights.size(); ++i) {
    const int sample = samples[i / Width];
    if (test::is_bin(sample, bins)) test::add_to(expected[sample * Width + i % Width], weights[i]);
  }
  const test::guarded_scratch scratch{scratch_size};
  test::launch({.block = 70, .shared_bytes = scratch.view().footprint()}, accumulate<Counter, Weight>,
               test::buffer{samples}.data(), reinterpret_cast<const Weight*>(test::buffer{weights}.data()),
               samples.size(), counts.view(), scratch.view());
  CHECK(counts.to_host() == expected);
  CHECK(scratch.was_used() == (scratch_size >= 1000 || (bins == 3 && scratch_size > 0)));
}

constexpr int64_t heavy = 0x1'9000'0001;

// `early` gets what has reached the first four sums before the flush.
__global__ void accumulate_late(const int* samples, unsigned half, int64_t* sums, int64_t* early) {
  const cohort::this_block block;
  cohort::histogram_accumulator cached{block, cuda::std::span{sums, half}};
  for (unsigned first = 0; first < 2 * half; first += blockDim.x) {
    if (first + threadIdx.x < 2 * half) cached.add(samples[first + threadIdx.x], int64_t{heavy});
    block.sync();  // or a thread that is paused in an eviction could hold its slot to the end
  }
  if (threadIdx.x == 0) *early = sums[0] + sums[1] + sums[2] + sums[3];
  cached.flush();
}

// The first takes more than its usual scratch, and the second what is left. Each thread adds runs of one sample.
__global__ void accumulate_two_large(const int* samples, unsigned size, unsigned* counts, unsigned many_bins) {
  const cohort::this_block block;
  cohort::histogram_accumulator first{block, cuda::std::span{counts, many_bins}};
  cohort::histogram_accumulator second{block, cuda::std::span{counts + many_bins, many_bins}};
  for (unsigned i = threadIdx.x; i < size; i += blockDim.x) {
    for (unsigned again = 0; again <= i % 3; ++again) first.add(samples[i]);
    second.add(samples[i]);
  }
  first.flush();
  second.flush();
}

constexpr unsigned bins = 40;

// Three of one type are alive at once, with a histogram between their additions, and then three more.
__global__ void accumulate_together(const int* samples, unsigned size, unsigned* out) {
  const cohort::this_grid grid;
  const auto counts = [&](unsigned index) { return cuda::std::span<unsigned, bins>{out + index * bins, bins}; };
  for (unsigned round = 0; round < 2; ++round) {
    cohort::histogram_accumulator first{grid, counts(0)};
    cohort::histogram_accumulator second{grid, counts(1)};
    cohort::histogram_accumulator third{grid, counts(2)};
    for (auto i = grid.thread_rank(); i < size; i += grid.size()) {
      first.add(samples[i]);
      second.add(samples[i] + 1);
      third.add(samples[i] + 2);
    }
    second.flush();
    cohort::histogram_add(grid, cohort::range{samples, size}, counts(3), cohort::bin_by{[](int x) { return x + 3; }});
    third.flush();
    first.flush();
  }
}

// `seen` gets the first counter as it is before the flush.
__global__ void accumulate_in_turn(unsigned* counts, unsigned* seen) {
  const cohort::this_block block;
  constexpr float edges[] = {0, 0.5F, 1};
  for (unsigned round = 0; round < 4; ++round) {
    cohort::histogram_accumulator halves{block, cuda::std::span{counts, 2}, cohort::edge_bins{edges}};
    halves.add(static_cast<float>(block.thread_rank()) / 8);
    block.sync();
    if (block.thread_rank() == 0) seen[round] = counts[0];
    halves.flush();
  }
}

__global__ void accumulate_between_temporaries(unsigned* counts) {
  const cohort::this_block block;
  cohort::histogram_accumulator listed{block, cuda::std::span{counts, 3}, cohort::edge_bins{{0, 1, 10, 100}}};
  cohort::histogram_accumulator wrapped{block, cuda::std::span{counts + 3, 2},
                                        cohort::edge_bins{cuda::std::array{2.5F, 5.0F, 30.0F}}};
  listed.add(block.thread_rank());
  wrapped.add(block.thread_rank());
  listed.flush();
  wrapped.flush();
}

// Each thread adds (1, 0.5) to bin 0, then (1, its rank) to the bin of its rank's parity.
__global__ void accumulate_in_c_arrays(double* out) {
  const cohort::this_block block;
  __shared__ double sums[2][2];
  const double weight[] = {1, 0.5};
  cohort::histogram(block, 0, sums, cohort::weights{cohort::as_value{weight}});
  cohort::histogram_accumulator by_parity{block, sums};
  by_parity.add(block.thread_rank() % 2, {1, static_cast<double>(block.thread_rank())});
  by_parity.flush();
  block.sync();
  if (block.thread_rank() < 4) out[block.thread_rank()] = sums[block.thread_rank() / 2][block.thread_rank() % 2];
}

}  // namespace

TEST_CASE("counters and weights may be C arrays, and an accumulator's weight a braced list") {
  const test::buffer<double> sums(4);
  test::launch({.block = 40}, accumulate_in_c_arrays, sums.data());
  CHECK(sums.to_host() == std::vector<double>{40 + 20, 20 + 380, 20, 400});
}

TEST_CASE("an accumulator keeps edges that were temporaries") {
  const test::buffer<unsigned> counts(5, 0);
  test::launch({.block = 40}, accumulate_between_temporaries, counts.data());
  CHECK(counts.to_host() == std::vector<unsigned>{1, 9, 30, 2, 25});
}

TEST_CASE("an accumulator sums weights with any amount of scratch") {
  for (const distribution shape : test::distributions) {
    for (const unsigned count : {3, 500}) {
      for (const size_t scratch : {0, 100, 1900, 4100, 17000}) {
        check_sums<int, 1, int, int>(shape, count, scratch);
        check_sums<int64_t, 1, int64_t, int64_t>(shape, count, scratch);
        check_sums<float, 2, cuda::std::array<float, 2>, float[2]>(shape, count, scratch);
      }
    }
  }
}

TEST_CASE("frequent bins that come late are summed in scratch too") {
  constexpr unsigned many = 20'000;
  auto samples = test::random_vector<int>(many, 0, many - 1);
  const auto frequent = test::random_vector<int>(many, 0, 3);
  samples.insert(samples.end(), frequent.begin(), frequent.end());
  std::vector<int64_t> expected(many);
  for (const int sample : samples) expected[sample] += heavy;
  const test::buffer<int64_t> sums(many, 0);
  const test::buffer<int64_t> early(1);
  test::launch({.block = 70}, accumulate_late, test::buffer{samples}.data(), many, sums.data(), early.data());
  CHECK(sums.to_host() == expected);
  CHECK(early.to_host()[0] < heavy * many / 10);
}

TEST_CASE("accumulators that are alive at once keep apart") {
  for (const distribution shape : test::distributions) {
    const auto samples = test::draw<int>(shape, 2000, bins);
    std::vector<unsigned> expected(4 * bins);
    for (int shift = 0; shift < 4; ++shift) {
      for (const int sample : samples) {
        if (test::is_bin(sample + shift, bins)) expected[shift * bins + sample + shift] += 2;
      }
    }
    const test::buffer<unsigned> counts(expected.size(), 0);
    test::launch({.grid = 3, .block = 65}, accumulate_together, test::buffer{samples}.data(), samples.size(),
                 counts.data());
    CHECK(counts.to_host() == expected);
  }
}

TEST_CASE("two accumulators count exactly in more bins than their scratch holds") {
  const unsigned many_bins = GENERATE(2100U, 65536U);
  for (const distribution shape : test::distributions) {
    const auto samples = test::draw<int>(shape, 5000, many_bins);
    std::vector<unsigned> expected(2 * size_t{many_bins});
    for (unsigned i = 0; i < samples.size(); ++i) {
      if (!test::is_bin(samples[i], many_bins)) continue;
      expected[samples[i]] += 1 + i % 3;
      ++expected[many_bins + samples[i]];
    }
    const test::buffer<unsigned> counts(expected.size(), 0);
    test::launch({.block = 65}, accumulate_two_large, test::buffer{samples}.data(), samples.size(), counts.data(),
                 many_bins);
    CHECK(counts.to_host() == expected);
  }
}

TEST_CASE("an accumulator gives its scratch back, so that the next also counts privately") {
  const test::buffer<unsigned> counts(2, 0);
  const test::buffer<unsigned> seen(4);
  for (unsigned before = 0; before < 48; before += 16) {
    test::launch({.block = 40}, accumulate_in_turn, counts.data(), seen.data());
    CHECK(seen.to_host() == std::vector{before, before + 4, before + 8, before + 12});
    CHECK(counts.to_host() == std::vector{before + 16, before + 16});
  }
}
