// The jobs, data and checks of the histogram benchmarks.
#pragma once

#include <type_traits>

#include "harness.cuh"

namespace bench::histograms {

constexpr std::size_t usual_bytes = std::size_t{1} << 30;
constexpr unsigned threads = 1024;

enum class distribution : unsigned char { uniform, skewed, constant, smooth, padded, late, drifting, sorted };
// In the last four, the frequent bins change along the data.
constexpr distribution distributions[] = {distribution::uniform,  distribution::skewed, distribution::constant,
                                          distribution::smooth,   distribution::padded, distribution::late,
                                          distribution::drifting, distribution::sorted};

inline std::string name_of(distribution shape) {
  constexpr const char* names[] = {"uniform", "skewed", "constant", "smooth", "padded", "late", "drifting", "sorted"};
  return names[static_cast<int>(shape)];
}

__device__ inline unsigned draw_bin(distribution shape, std::size_t i, std::size_t size, unsigned bins) {
  switch (shape) {
    case distribution::uniform: return random_bits(i) % bins;
    case distribution::skewed: return (random_bits(i) & random_bits(i, 1) & random_bits(i, 2)) % bins;
    case distribution::constant: return 77 % bins;
    case distribution::padded: return i < size / 2 ? random_bits(i) % bins : 0;
    case distribution::late: return i < size / 8 ? random_bits(i) % bins : (77 + random_bits(i) % 4) % bins;
    case distribution::drifting:
      return (random_bits(i * 16 / size, 1) + (random_bits(i) & random_bits(i, 2)) % 256) % bins;
    case distribution::sorted: return i * bins / size;
    default: return (random_bits(i / 1024) + random_bits(i, 1) % 8) % bins;
  }
}

// An integer sample is its own bin, and floats fall into even bins from `low` to `high`. `counts` holds `bins` for each
// channel. Only a weighted job has counts that are not `unsigned`.
template <class Sample, class Count = unsigned>
struct job {
  static constexpr bool is_weighted = !std::is_same_v<Count, unsigned>;

  const Sample* samples;
  std::size_t size;
  Count* counts;
  unsigned bins;
  unsigned channels = 1;
  float low = 0;
  float high = 0;
  const Count* weights = nullptr;

  [[nodiscard]] __host__ __device__ unsigned counters() const { return bins * channels; }
  [[nodiscard]] std::size_t bytes() const { return size * (sizeof(Sample) + (is_weighted ? sizeof(Count) : 0)); }

  // Clears the counts and launches a kernel that adds to them; both are timed.
  action launcher(const launch_shape& shape, void (*kernel)(job)) const {
    return [*this, shape, kernel] {
      require(cudaMemsetAsync(counts, 0, counters() * sizeof(Count)));
      launch(shape, kernel, *this);
    };
  }
};

// Calls `visit` on each of `count` vectors in some thread of the grid, with two loads in flight.
template <class Vector, class Visit>
__device__ void visit_vectors(const void* memory, std::size_t count, Visit visit) {
  const auto* vectors = static_cast<const Vector*>(memory);
  std::size_t i = grid_rank();
  for (; i + grid_size() < count; i += 2 * grid_size()) {
    const Vector first = vectors[i];
    const Vector second = vectors[i + grid_size()];
    visit(first);
    visit(second);
  }
  if (i < count) visit(Vector{vectors[i]});
}

template <class Vector>
__global__ void __launch_bounds__(threads) read_only(const void* memory, std::size_t count, unsigned* sink) {
  unsigned folded = 0;
  visit_vectors<Vector>(memory, count, [&](Vector v) { folded ^= v.x ^ v.y ^ v.z ^ v.w; });
  if (folded == 0x12345) *sink = folded;
}

template <class Sample, class Count>
__device__ unsigned counter_of(const job<Sample, Count>& work, std::size_t i) {
  if constexpr (std::is_floating_point_v<Sample>) {
    const double x = work.samples[i];
    if (x < work.low || x >= work.high) return work.counters();
    return min(static_cast<unsigned>((x - work.low) * work.bins / (double{work.high} - work.low)), work.bins - 1);
  } else {
    return static_cast<unsigned>(i) % work.channels * work.bins + work.samples[i];
  }
}

// The answer to check against. Merging runs, and counting the low bins in shared memory, keeps crowded bins quick.
template <class Sample, class Count>
__global__ void count_plainly(job<Sample, Count> work) {
  constexpr unsigned low_bins = 4096;
  __shared__ Count low_counts[low_bins];
  for (unsigned bin = threadIdx.x; bin < low_bins; bin += blockDim.x) low_counts[bin] = 0;
  __syncthreads();
  unsigned current = 0;
  Count run = 0;
  const auto flush = [&] {
    if (current < low_bins) {
      atomicAdd(low_counts + current, run);
    } else if (current < work.counters()) {
      atomicAdd(work.counts + current, run);
    }
    run = 0;
  };
  for (std::size_t i = grid_rank(); i < work.size; i += grid_size()) {
    const unsigned next = counter_of(work, i);
    if (next != current) flush();
    current = next;
    run += work.is_weighted ? work.weights[i] : 1;
  }
  flush();
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < min(low_bins, work.counters()); bin += blockDim.x) {
    atomicAdd(work.counts + bin, low_counts[bin]);
  }
}

// Whether each count is within `slack` of the expected one; sums of floats may also be off by rounding.
template <class Count>
bool counts_agree(const Count* got, const Count* expected, unsigned counters, Count slack) {
  return holds_for_all(counters, [=] __device__(std::size_t bin) {
    const Count error = got[bin] > expected[bin] ? got[bin] - expected[bin] : expected[bin] - got[bin];
    return error <= slack + (std::is_floating_point_v<Count> ? expected[bin] / 1000 : 0);
  });
}

template <class Sample>
void fill(Sample* samples, std::size_t size, distribution shape, unsigned bins) {
  for_each_index(size,
                 [=] __device__(std::size_t i) { samples[i] = static_cast<Sample>(draw_bin(shape, i, size, bins)); });
}

// A row that checks the counts of `work`.
template <class Sample, class Count>
class checked_row : public row {
 public:
  checked_row(const std::string& name, const job<Sample, Count>& work, floors goal)
      : row(name, gigabytes_a_second(work.bytes()), goal), work_(work), expected_(work.counters()) {
    auto plain = work;
    plain.counts = expected_.data();
    plain.launcher({sm_count() * 8, 256}, count_plainly<Sample, Count>)();
    reset = [this] { require(cudaMemsetAsync(work_.counts, 0xff, expected_.bytes())); };
    check = [this](side who) {
      // CUB finds a float's bin in single precision, so a few samples near the edges move.
      const std::size_t slack = std::is_floating_point_v<Sample> && who == side::peer ? work_.size / 10'000 : 0;
      return counts_agree<Count>(work_.counts, expected_.data(), work_.counters(), static_cast<Count>(slack));
    };
  }

  // Any weights must follow the samples in memory.
  void time_reading() {
    const buffer<unsigned> sink(1);
    limit("read only", [&] {
      launch({sm_count() * 2, threads}, read_only<uint4>, work_.samples, work_.bytes() / sizeof(uint4), sink.data());
    });
  }

 private:
  job<Sample, Count> work_;
  buffer<Count> expected_;
};

// A separate histogram of each 128 x 4 bytes. The block sums them in registers, so that all are checked.
struct tile_job {
  static constexpr unsigned threads = 128;
  static constexpr unsigned items = 4;
  static constexpr unsigned bins = 256;

  job<std::uint8_t> whole;
  bool by_sorting;

  action launcher(void (*kernel)(job<std::uint8_t>)) const {
    return whole.launcher({sm_count() * 64, threads}, kernel);
  }
};

// `count_tile(samples, counts)` must leave the counts whole, and safe to read.
template <class CountTile>
__device__ void count_each_tile(const job<std::uint8_t>& work, CountTile count_tile) {
  using samples = pack<std::uint8_t, tile_job::items>;
  __shared__ unsigned counts[tile_job::bins];
  unsigned sums[tile_job::bins / tile_job::threads] = {};
  visit_vectors<samples>(work.samples, work.size / tile_job::items, [&](samples own) {
    count_tile(own.values, counts);
#pragma unroll
    for (unsigned k = 0; k < tile_job::bins / tile_job::threads; ++k) {
      sums[k] += counts[k * tile_job::threads + threadIdx.x];
    }
  });
#pragma unroll
  for (unsigned k = 0; k < tile_job::bins / tile_job::threads; ++k) {
    atomicAdd(work.counts + k * tile_job::threads + threadIdx.x, sums[k]);
  }
}

}  // namespace bench::histograms
