// The usual ways to find a warp's top 8, the batched top-k of CUB 3.6, and compacting a tile with CUB's scan.
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_merge_sort.cuh>
#if CUB_VERSION >= 300600
#include <cub/device/device_batched_topk.cuh>
#include <cuda/iterator>
#endif

#include "select.cuh"

namespace bench::selections {
namespace {

template <class T>
__device__ pack<T, items> load_blocked(const T* all) {
  return reinterpret_cast<const pack<T, items>*>(all)[grid_rank()];
}

// Each round finds the best score by a butterfly of shuffles, and strikes it out.
__global__ void __launch_bounds__(threads) arg_max_rounds(top_k_job work) {
  const unsigned lane = threadIdx.x % 32;
  auto scores = load_blocked(work.scores);
  float own_value = 0;
  unsigned own_index = 0;
#pragma unroll
  for (unsigned round = 0; round < short_k; ++round) {
    float value = scores.values[0];
    unsigned index = lane * items;
#pragma unroll
    for (unsigned k = 1; k < items; ++k) {
      index = scores.values[k] > value ? lane * items + k : index;
      value = fmaxf(value, scores.values[k]);
    }
#pragma unroll
    for (int distance = 16; distance > 0; distance /= 2) {
      const float other = __shfl_xor_sync(~0U, value, distance);
      const unsigned other_index = __shfl_xor_sync(~0U, index, distance);
      index = other > value || (other == value && other_index < index) ? other_index : index;
      value = fmaxf(value, other);
    }
#pragma unroll
    for (unsigned k = 0; k < items; ++k) scores.values[k] = index == lane * items + k ? -INFINITY : scores.values[k];
    own_value = lane == round ? value : own_value;
    own_index = lane == round ? index : own_index;
  }
  if (lane >= short_k) return;
  work.values[grid_rank() / 32 * short_k + lane] = own_value;
  work.indices[grid_rank() / 32 * short_k + lane] = own_index;
}

struct descending {
  __device__ bool operator()(float a, float b) const { return a > b; }
};

__global__ void __launch_bounds__(threads) cub_warp_sort(top_k_job work) {
  static_assert(items == short_k, "the first lane holds the answer");
  using sorter = cub::WarpMergeSort<float, items, 32, unsigned>;
  __shared__ sorter::TempStorage storage[threads / 32];
  auto scores = load_blocked(work.scores);
  pack<unsigned, items> indices;
#pragma unroll
  for (unsigned k = 0; k < items; ++k) indices.values[k] = threadIdx.x % 32 * items + k;
  sorter(storage[threadIdx.x / 32]).StableSort(scores.values, indices.values, descending{});
  if (threadIdx.x % 32 != 0) return;
  reinterpret_cast<pack<float, items>*>(work.values)[grid_rank() / 32] = scores;
  reinterpret_cast<pack<unsigned, items>*>(work.indices)[grid_rank() / 32] = indices;
}

// Staged, the values are scattered into shared memory and leave it in order.
template <cub::BlockScanAlgorithm Algorithm, bool Staged>
__global__ void __launch_bounds__(threads) cub_compact(compact_job work) {
  using scanner = cub::BlockScan<unsigned, threads, Algorithm>;
  __shared__ typename scanner::TempStorage storage;
  __shared__ unsigned stage[Staged ? compact_job::tile : 1];
  unsigned* kept = work.kept + std::size_t{blockIdx.x} * compact_job::tile;
  unsigned* target = Staged ? stage : kept;
  const auto own = load_blocked(work.values);
  unsigned place = 0;
  unsigned count = 0;
#pragma unroll
  for (const unsigned value : own.values) place += value < work.bound ? 1 : 0;
  scanner(storage).ExclusiveSum(place, place, count);
#pragma unroll
  for (const unsigned value : own.values) {
    if (value < work.bound) target[place++] = value;
  }
  if constexpr (Staged) {
    __syncthreads();
    for (unsigned i = threadIdx.x; i < count; i += threads) kept[i] = stage[i];
  }
  if (threadIdx.x == 0) work.counts[blockIdx.x] = count;
}

#if CUB_VERSION >= 300600
template <class T>
auto rows_of(T* first, unsigned length) {
  return cuda::make_strided_iterator(cuda::make_counting_iterator(first), length);
}

// It sorts its results, but need not break ties as cohort does.
template <int Length, int K>
void enter_batched(row& r, const top_k_job& work) {
  namespace execution = cuda::execution;
  if (work.length != Length || work.k != K) return;
  const cuda::std::execution::env needs{execution::require(
      execution::determinism::not_guaranteed, execution::tie_break::unspecified, execution::output_ordering::sorted)};
  std::size_t bytes = 0;
  const auto select = [&](void* storage) {
    require(cub::DeviceBatchedTopK::MaxPairs(storage, bytes, rows_of(work.scores, Length), rows_of(work.values, K),
                                             cuda::make_constant_iterator(cuda::make_counting_iterator(0U)),
                                             rows_of(work.indices, K), cuda::args::constant<Length>{},
                                             cuda::args::constant<K>{}, cuda::args::immediate{std::int64_t{work.rows}},
                                             needs));
  };
  select(nullptr);
  const buffer<unsigned char> storage(bytes + 1);
  r.peer("DeviceBatchedTopK", [&] { select(storage.data()); });
}
#endif

const peers<top_k_job> for_top_k{[](row& r, const top_k_job& work) {
#if CUB_VERSION >= 300600
  enter_batched<short_row, short_k>(r, work);
  if (has_clusters()) enter_batched<long_row, long_k>(r, work);
#endif
  if (work.length != short_row) return;
  r.peer("8 rounds of shuffles", work.warp_launcher(arg_max_rounds));
  r.peer("WarpMergeSort", work.warp_launcher(cub_warp_sort));
}};

const peers<compact_job> for_compact{[](row& r, const compact_job& work) {
  r.peer("raking", work.launcher(cub_compact<cub::BLOCK_SCAN_RAKING, false>));
  r.peer("raking, staged", work.launcher(cub_compact<cub::BLOCK_SCAN_RAKING, true>));
  r.peer("warp scans", work.launcher(cub_compact<cub::BLOCK_SCAN_WARP_SCANS, false>));
  r.peer("warp scans, staged", work.launcher(cub_compact<cub::BLOCK_SCAN_WARP_SCANS, true>));
}};

}  // namespace
}  // namespace bench::selections
