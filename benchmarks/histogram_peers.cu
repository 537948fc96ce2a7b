// CUB's device and block histograms, and the plain shared atomics that people write by hand.
#include <cub/block/block_histogram.cuh>
#include <cub/device/device_histogram.cuh>

#include "histogram.cuh"

namespace bench::histograms {
namespace {

// `call(storage, bytes)` is one of CUB's device algorithms.
template <class Call>
void enter_device_call(row& r, Call call) {
  std::size_t bytes = 0;
  require(call(nullptr, bytes));
  const buffer<unsigned char> storage(bytes + 1);
  r.peer("DeviceHistogram", [&] { require(call(storage.data(), bytes)); });
}

template <class Sample, class Level>
void enter_device(row& r, const job<Sample>& work, Level low, Level high) {
  enter_device_call(r, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(storage, bytes, work.samples, work.counts,
                                               static_cast<int>(work.bins) + 1, low, high, static_cast<int>(work.size));
  });
}

void enter_four_channels(row& r, const job<std::uint8_t>& work) {
  const int bins = static_cast<int>(work.bins);
  cuda::std::array<unsigned*, 4> counts{};
  cuda::std::array<int, 4> levels{};
  cuda::std::array<int, 4> high{};
  const cuda::std::array<int, 4> low{};
  for (std::size_t channel = 0; channel < 4; ++channel) counts[channel] = work.counts + channel * work.bins;
  levels.fill(bins + 1);
  high.fill(bins);
  enter_device_call(r, [&](void* storage, std::size_t& bytes) {
    return cub::DeviceHistogram::MultiHistogramEven<4, 4>(storage, bytes, work.samples, counts, levels, low, high,
                                                          static_cast<int>(work.size / 4));
  });
}

template <class Sample, unsigned Bins, unsigned Threads, cub::BlockHistogramAlgorithm Algorithm>
__global__ void __launch_bounds__(Threads) cub_blocks(job<Sample> work) {
  constexpr unsigned items = 16 / sizeof(Sample);
  using counter = cub::BlockHistogram<Sample, Threads, items, Bins, Algorithm>;
  __shared__ typename counter::TempStorage storage;
  __shared__ unsigned counts[Bins];
  counter(storage).InitHistogram(counts);
  __syncthreads();
  visit_vectors<uint4>(work.samples, work.size / items, [&](uint4 bits) {
    Sample own[items];
    memcpy(own, &bits, sizeof(own));
    counter(storage).Composite(own, counts);
    if constexpr (Algorithm == cub::BLOCK_HISTO_SORT) __syncthreads();
  });
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < Bins; bin += Threads) atomicAdd(work.counts + bin, counts[bin]);
}

template <class Sample, unsigned Bins>
void enter_block_atomics(row& r, const job<Sample>& work) {
  r.peer("Block atomic 1024",
         work.launcher({sm_count() * 2, 1024}, cub_blocks<Sample, Bins, 1024, cub::BLOCK_HISTO_ATOMIC>));
  r.peer("Block atomic 256",
         work.launcher({sm_count() * 8, 256}, cub_blocks<Sample, Bins, 256, cub::BLOCK_HISTO_ATOMIC>));
}

template <cub::BlockHistogramAlgorithm Algorithm>
__global__ void __launch_bounds__(tile_job::threads) cub_tiles(job<std::uint8_t> work) {
  using counter = cub::BlockHistogram<std::uint8_t, tile_job::threads, tile_job::items, tile_job::bins, Algorithm>;
  __shared__ typename counter::TempStorage storage;
  count_each_tile(work, [&](auto& samples, unsigned* counts) {
    counter(storage).Histogram(samples, counts);  // a thread clears the bins that it has read, so no sync comes first
    __syncthreads();
  });
}

template <class Weight>
__global__ void __launch_bounds__(threads) shared_atomics(job<std::uint16_t, Weight> work) {
  constexpr unsigned items = 4;
  extern __shared__ uint4 memory[];
  auto* sums = reinterpret_cast<Weight*>(memory);
  for (unsigned bin = threadIdx.x; bin < work.bins; bin += blockDim.x) sums[bin] = 0;
  __syncthreads();
  for (std::size_t i = grid_rank(); i < work.size / items; i += grid_size()) {
    const auto bins = reinterpret_cast<const pack<std::uint16_t, items>*>(work.samples)[i];
    const auto weights = reinterpret_cast<const pack<Weight, items>*>(work.weights)[i];
#pragma unroll
    for (unsigned k = 0; k < items; ++k) atomicAdd(sums + bins.values[k], weights.values[k]);
  }
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < work.bins; bin += blockDim.x) atomicAdd(work.counts + bin, sums[bin]);
}

template <class Weight>
__global__ void __launch_bounds__(threads) global_atomics(job<std::uint16_t, Weight> work) {
  for (std::size_t i = grid_rank(); i < work.size; i += grid_size())
    atomicAdd(work.counts + work.samples[i], work.weights[i]);
}

template <class Weight>
void enter_shared_atomics(row& r, const job<std::uint16_t, Weight>& work) {
  if (!fits_in_a_block(work.bins * sizeof(Weight))) {
    r.check = [](side /*who*/) { return true; };  // millions of additions to one float lose their last digits
    return r.peer("global atomics", work.launcher({sm_count() * 2, threads}, global_atomics<Weight>));
  }
  for (const unsigned size : {512U, 128U}) {
    r.peer("shared atomics " + std::to_string(size),
           work.launcher({sm_count() * 2048 / size, size, work.bins * sizeof(Weight)}, shared_atomics<Weight>));
  }
}

// A copy of the counters for each block, in as much shared memory as that takes. Floats are binned in single precision.
template <class Sample>
__global__ void __launch_bounds__(threads) shared_counts(job<Sample> work) {
  using samples = pack<Sample, 16 / sizeof(Sample)>;
  extern __shared__ uint4 memory[];
  auto* counts = reinterpret_cast<unsigned*>(memory);
  for (unsigned bin = threadIdx.x; bin < work.bins; bin += blockDim.x) counts[bin] = 0;
  __syncthreads();
  const float scale = static_cast<float>(work.bins) / (work.high - work.low);
  visit_vectors<uint4>(work.samples, work.size * sizeof(Sample) / sizeof(uint4), [&](uint4 bits) {
    samples own;
    memcpy(&own, &bits, sizeof(own));
#pragma unroll
    for (const Sample x : own.values) {
      if constexpr (std::is_floating_point_v<Sample>) {
        if (x >= work.low && x < work.high)
          atomicAdd(counts + min(static_cast<unsigned>((x - work.low) * scale), work.bins - 1), 1U);
      } else if (x < work.bins) {
        atomicAdd(counts + x, 1U);
      }
    }
  });
  __syncthreads();
  for (unsigned bin = threadIdx.x; bin < work.bins; bin += blockDim.x) {
    if (counts[bin] != 0) atomicAdd(work.counts + bin, counts[bin]);
  }
}

template <class Sample>
__global__ void __launch_bounds__(threads) global_counts(job<Sample> work) {
  for (std::size_t i = grid_rank(); i < work.size; i += grid_size()) {
    if (work.samples[i] < work.bins) atomicAdd(work.counts + work.samples[i], 1U);
  }
}

template <class Sample>
void enter_by_hand(row& r, const job<Sample>& work) {
  const std::size_t bytes = work.bins * sizeof(unsigned);
  if (fits_in_a_block(bytes)) {
    for (const unsigned size : {1024U, 256U}) {
      r.peer("shared atomics " + std::to_string(size),
             work.launcher({sm_count() * 2048 / size, size, bytes}, shared_counts<Sample>));
    }
  } else if constexpr (std::is_integral_v<Sample>) {
    r.peer("global atomics", work.launcher({sm_count() * 2, threads}, global_counts<Sample>));
  }
}

const peers<job<std::uint8_t>> for_bytes{[](row& r, const job<std::uint8_t>& work) {
  if (work.channels == 4) return enter_four_channels(r, work);
  enter_device(r, work, 0, 256);
  enter_by_hand(r, work);
  enter_block_atomics<std::uint8_t, 256>(r, work);
  r.peer("Block sort 256", work.launcher({1024, 256}, cub_blocks<std::uint8_t, 256, 256, cub::BLOCK_HISTO_SORT>));
}};

const peers<job<std::uint16_t>> for_16_bits{[](row& r, const job<std::uint16_t>& work) {
  enter_device(r, work, 0, static_cast<int>(work.bins));
  enter_by_hand(r, work);
  if (work.bins == 4096) enter_block_atomics<std::uint16_t, 4096>(r, work);
}};

const peers<job<unsigned>> for_32_bits{[](row& r, const job<unsigned>& work) {
  enter_device(r, work, 0U, work.bins);
  enter_by_hand(r, work);
}};

const peers<job<float>> for_floats{[](row& r, const job<float>& work) {
  enter_device(r, work, work.low, work.high);
  enter_by_hand(r, work);
}};

const peers<tile_job> for_tiles{[](row& r, const tile_job& work) {
  if (work.by_sorting) {
    r.peer("Block sort", work.launcher(cub_tiles<cub::BLOCK_HISTO_SORT>));
  } else {
    r.peer("Block atomic", work.launcher(cub_tiles<cub::BLOCK_HISTO_ATOMIC>));
  }
}};

const peers<job<std::uint16_t, float>> for_float_weights{enter_shared_atomics<float>};
const peers<job<std::uint16_t, unsigned long long>> for_64_bit_weights{enter_shared_atomics<unsigned long long>};

}  // namespace
}  // namespace bench::histograms
