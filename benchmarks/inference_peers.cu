// Nearest neighbours, top-p sampling and expert alignment by hand, and CUB's sort for a split and a median.
#include <cooperative_groups.h>

#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/warp/warp_scan.cuh>

#include "inference.cuh"
#include "warp_queue.cuh"

namespace bench::inference {
namespace {

template <unsigned K>
__global__ void __launch_bounds__(neighbours_job::threads) queue_neighbours(neighbours_job work) {
  constexpr unsigned in_flight = 4;
  const std::size_t number = grid_rank() / 32;
  const float4 query = work.queries[number];
  warp_queue<K> queue;
  for (unsigned first = threadIdx.x % 32; first < work.point_count; first += in_flight * 32) {
    float scores[in_flight];
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) scores[j] = -distance(query, work.points[first + 32 * j]);
    if (!queue.wants_any(merit(fmaxf(fmaxf(scores[0], scores[1]), fmaxf(scores[2], scores[3])), first))) continue;
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) queue.offer(merit(scores[j], first + 32 * j));
  }
  queue.for_each([&](unsigned i, std::uint64_t best) { work.nearest[number * K + i] = index_of(best); });
}

// Draws among the tokens above a pivot, until one lies in the nucleus. Each pass gives both the mass above the last
// token and the sums for the next draw.
__global__ void __launch_bounds__(sampling_job::threads) sample_by_rejection(sampling_job work) {
  constexpr unsigned threads = sampling_job::threads;
  using scanner = cub::BlockScan<float, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ scanner::TempStorage block_storage;
  __shared__ cub::WarpScan<float>::TempStorage warp_storage;
  __shared__ unsigned owner;
  __shared__ unsigned token;
  __shared__ float remainder;
  const float* all = work.probabilities + std::size_t{blockIdx.x} * work.length;
  const auto* vectors = reinterpret_cast<const pack<float, 4>*>(all);
  float pivot = 0;
  const auto mass_of = [&](const pack<float, 4>& vector) {
    float sum = 0;
    for (const float p : vector.values) sum += p > pivot ? p : 0;
    return sum;
  };
  for (unsigned round = 0;; ++round) {
    float own = 0;
#pragma unroll 8
    for (unsigned at = threadIdx.x; at < work.length / 4; at += threads) own += mass_of(pack<float, 4>{vectors[at]});
    float before = 0;
    float mass = 0;
    if (threadIdx.x == 0) owner = 0;
    scanner(block_storage).ExclusiveSum(own, before, mass);
    if (round > 0 && mass < sampling_job::top_p) break;
    const float target = random_fraction(blockIdx.x, round + 1) * mass;
    if (own > 0 && before <= target) atomicMax(&owner, threadIdx.x);
    __syncthreads();
    if (threadIdx.x == owner) remainder = target - before;
    __syncthreads();
    if (threadIdx.x < 32) {  // a row has at most 32 vectors for each thread
      const unsigned at = owner + threadIdx.x * threads;
      const pack<float, 4> vector = at < work.length / 4 ? vectors[at] : pack<float, 4>{};
      cub::WarpScan<float>(warp_storage).ExclusiveSum(mass_of(vector), before);
      unsigned last = 0;
      for (unsigned e = 0; e < 4; ++e) {
        if (vector.values[e] <= pivot || before > remainder) continue;
        last = 4 * at + e;
        before += vector.values[e];
      }
      for (int distance = 16; distance > 0; distance /= 2) last = max(last, __shfl_xor_sync(~0U, last, distance));
      if (threadIdx.x == 0) token = last;
    }
    __syncthreads();
    pivot = all[token];
  }
  if (threadIdx.x == 0) work.tokens[blockIdx.x] = token;
}

// Each warp counts `Rows` choices a lane and keeps their ranks. Several blocks exchange their totals across a grid
// sync.
template <unsigned Threads, unsigned Rows>
__global__ void __launch_bounds__(Threads) align_by_hand(alignment_job work, unsigned* of_blocks) {
  constexpr unsigned experts = alignment_job::experts;
  using scanner = cub::BlockScan<unsigned, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename scanner::TempStorage storage;
  __shared__ unsigned counts[Threads / 32][experts];
  __shared__ unsigned starts[experts];
  const unsigned lane = threadIdx.x % 32;
  const unsigned first = grid_rank() / 32 * Rows * 32 + lane;
  unsigned* own = counts[threadIdx.x / 32];
  unsigned chosen[Rows];
  unsigned ranks[Rows];
#pragma unroll
  for (unsigned j = 0; j < Rows; ++j) chosen[j] = work.chosen[first + 32 * j];
  for (unsigned e = lane; e < experts; e += 32) own[e] = 0;
#pragma unroll
  for (unsigned j = 0; j < Rows; ++j) {
    unsigned alike = ~0U;
#pragma unroll
    for (unsigned bit = 1; bit < experts; bit *= 2) {
      const unsigned set = __ballot_sync(~0U, (chosen[j] & bit) != 0);
      alike &= (chosen[j] & bit) != 0 ? set : ~set;
    }
    __syncwarp();
    ranks[j] = own[chosen[j]] + __popc(alike & ((1U << lane) - 1));
    __syncwarp();
    if (alike >> lane == 1) own[chosen[j]] = ranks[j] + 1;
  }
  __syncthreads();
  unsigned total = 0;
  unsigned earlier = 0;
  if (threadIdx.x < experts) {
    for (auto& of_warp : counts) total += cuda::std::exchange(of_warp[threadIdx.x], total);
    if (gridDim.x > 1) of_blocks[blockIdx.x * experts + threadIdx.x] = total;
  }
  if (gridDim.x > 1) {
    cooperative_groups::this_grid().sync();
    total = 0;
#pragma unroll 16
    for (unsigned block = 0; block < gridDim.x && threadIdx.x < experts; ++block) {
      earlier = block == blockIdx.x ? total : earlier;
      total += of_blocks[block * experts + threadIdx.x];
    }
  }
  total = (total + alignment_job::multiple - 1) / alignment_job::multiple * alignment_job::multiple;
  unsigned start = 0;
  scanner(storage).ExclusiveSum(total, start);
  if (threadIdx.x < experts) starts[threadIdx.x] = start + earlier;
  if (grid_rank() < experts) work.offsets[threadIdx.x + 1] = start + total;
  if (grid_rank() == 0) work.offsets[0] = 0;
  __syncthreads();
#pragma unroll
  for (unsigned j = 0; j < Rows; ++j) work.positions[starts[chosen[j]] + own[chosen[j]] + ranks[j]] = first + 32 * j;
}

template <unsigned Threads, unsigned Rows>
void enter_alignment(row& r, const alignment_job& work) {
  const unsigned blocks = work.count / (Threads * Rows);
  if (blocks == 0 || blocks > sm_count()) return;
  const buffer<unsigned> of_blocks(std::size_t{blocks} * alignment_job::experts);
  const launch_shape shape{.blocks = blocks, .threads = Threads, .cooperative = blocks > 1, .queue = stream()};
  r.peer("by hand, " + shape_label(Threads, Rows),
         [&] { launch(shape, align_by_hand<Threads, Rows>, work, of_blocks.data()); });
}

const peers<neighbours_job> for_neighbours{[](row& r, const neighbours_job& work) {
  r.peer("a queue by hand", work.launcher(work.k == 10 ? queue_neighbours<10> : queue_neighbours<100>));
}};

const peers<sampling_job> for_sampling{[](row& r, const sampling_job& work) {
  r.peer("rejection by hand", [&] { launch(on_stream(work.rows, sampling_job::threads), sample_by_rejection, work); });
}};

const peers<alignment_job> for_alignment{[](row& r, const alignment_job& work) {
  enter_alignment<256, 2>(r, work);
  enter_alignment<256, 8>(r, work);
  enter_alignment<1024, 4>(r, work);
  enter_alignment<1024, 8>(r, work);
  enter_alignment<1024, 16>(r, work);
}};

const peers<split_job> for_split{[](row& r, const split_job& work) {
  enter_cub(r, "DeviceRadixSort on 8 bits", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(storage, bytes, work.keys, work.out, static_cast<int>(work.count), 24, 32);
  });
}};

const peers<median_job> for_median{[](row& r, const median_job& work) {
  const buffer<float> sorted(work.count);
  enter_cub(r, "DeviceRadixSort", [&](void* storage, std::size_t& bytes) {
    require(cub::DeviceRadixSort::SortKeys(storage, bytes, work.values, sorted.data(), static_cast<int>(work.count)));
    return cudaMemcpyAsync(work.median, sorted.data() + work.count / 2, sizeof(float), cudaMemcpyDeviceToDevice);
  });
}};

}  // namespace
}  // namespace bench::inference
