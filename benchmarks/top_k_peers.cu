// The ways in which people write a top-k by hand, and that of CUB 3.6.
#include <cooperative_groups.h>

#include <cub/warp/warp_merge_sort.cuh>
#if CUB_VERSION >= 300600
#include <cub/device/device_batched_topk.cuh>
#include <cuda/iterator>
#endif

#include "top_k.cuh"
#include "warp_queue.cuh"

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

// A gate and its expert are one word, so a round is one reduction.
__global__ void __launch_bounds__(threads) packed_rounds(gates_job work) {
  const unsigned lane = threadIdx.x % 32;
  const auto gates = load_blocked(reinterpret_cast<const unsigned short*>(work.scores));
  unsigned words[items];
#pragma unroll
  for (unsigned k = 0; k < items; ++k) {
    const unsigned gate = gates.values[k];
    words[k] = (gate ^ (gate >> 15 != 0 ? 0xffff : 0x8000)) << 16 | (0xffff - lane * items - k);
  }
  unsigned own = 0;
#pragma unroll
  for (unsigned round = 0; round < short_k; ++round) {
    unsigned best = words[0];
#pragma unroll
    for (const unsigned word : words) best = max(best, word);
#if __CUDA_ARCH__ >= 800
    best = __reduce_max_sync(~0U, best);
#else
    for (int distance = 16; distance > 0; distance /= 2) best = max(best, __shfl_xor_sync(~0U, best, distance));
#endif
#pragma unroll
    for (unsigned& word : words) word = word == best ? 0 : word;
    own = lane == round ? best : own;
  }
  if (lane >= short_k) return;
  const std::size_t at = grid_rank() / 32 * short_k + lane;
  reinterpret_cast<unsigned short*>(work.values)[at] = own >> 16 ^ (own >> 31 != 0 ? 0x8000 : 0xffff);
  work.indices[at] = 0xffff - own % 0x10000;
}

// `Threads` share a row in each block of a cluster. Their warps queue the best, and the first then takes the others'.
template <unsigned K, unsigned Threads>
__global__ void __launch_bounds__(Threads < 128 ? 128 : Threads) queues_by_hand(top_k_job work, unsigned blocks) {
  constexpr unsigned in_flight = 4;
  const unsigned sharers = blocks * Threads;
  const std::size_t line = grid_rank() / sharers;
  const unsigned rank = grid_rank() % sharers;
  const auto* vectors = reinterpret_cast<const pack<float, 4>*>(work.scores + line * work.length);
  warp_queue<K> queue;
  for (unsigned first = 0; first < work.length / 4; first += in_flight * sharers) {
    pack<float, 4> loaded[in_flight];
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) loaded[j] = vectors[min(first + j * sharers + rank, work.length / 4 - 1)];
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) {
      const unsigned at = first + j * sharers + rank;
      const float* x = loaded[j].values;
      if (!queue.wants_any(merit(fmaxf(fmaxf(x[0], x[1]), fmaxf(x[2], x[3])), 4 * at))) continue;
      for (unsigned e = 0; e < 4; ++e) queue.offer(at < work.length / 4 ? merit(x[e], 4 * at + e) : 0);
    }
  }
  if constexpr (Threads > 32) {
    __shared__ std::uint64_t lists[Threads / 32][K];
    const unsigned lane = threadIdx.x % 32;
    const auto post = [&] {
      queue.for_each([&](unsigned i, std::uint64_t best) { lists[threadIdx.x / 32][i] = best; });
    };
    post();
    __syncthreads();
    for (unsigned i = 0; threadIdx.x < 32 && i < K; ++i)
      queue.offer(lane > 0 && lane < Threads / 32 ? lists[lane][i] : 0);
#if __CUDA_ARCH__ >= 900 && defined(__NVCC__)  // cooperative_groups has no cluster for clang
    if (blocks > 1) {
      const auto cluster = cooperative_groups::this_cluster();
      if (threadIdx.x < 32) post();
      cluster.sync();
      for (unsigned other = 1; rank < 32 && other < blocks; ++other) {
        for (unsigned i = lane; i < (K + 31) / 32 * 32; i += 32)
          queue.offer(i < K ? cluster.map_shared_rank(lists[0], other)[i] : 0);
      }
      cluster.sync();
    }
#endif
  }
  if (rank >= 32) return;
  queue.for_each([&](unsigned i, std::uint64_t best) {
    work.values[line * K + i] = score_of(best);
    work.indices[line * K + i] = index_of(best);
  });
}

template <unsigned K>
void enter_queues(row& r, const top_k_job& work) {
  if (work.k != K) return;
  const auto enter = [&](const char* label, auto kernel, unsigned each, unsigned blocks) {
    const unsigned size = std::max(each, 128U);
    r.peer(label, [&] {
      launch(on_stream(std::size_t{work.rows} * blocks * each / size, size, blocks), kernel, work, blocks);
    });
  };
  if (work.rows > 1000) return enter("queues by hand, a warp", queues_by_hand<K, 32>, 32, 1);
  enter("queues by hand, 256 threads", queues_by_hand<K, 256>, 256, 1);
  enter("queues by hand, 512 threads", queues_by_hand<K, 512>, 512, 1);
  if (work.rows > 1 || !has_clusters()) return;
  enter("queues by hand, 8 x 256 threads", queues_by_hand<K, 256>, 256, 8);
  enter("queues by hand, 8 x 512 threads", queues_by_hand<K, 512>, 512, 8);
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
  const cuda::std::execution::env needs{
      execution::require(execution::determinism::not_guaranteed, execution::tie_break::unspecified,
                         execution::output_ordering::sorted),
      cuda::stream_ref{stream()}};
  enter_cub(r,
            "DeviceBatchedTopK of CCCL " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION),
            [&](void* storage, std::size_t& bytes) {
              return cub::DeviceBatchedTopK::MaxPairs(
                  storage, bytes, rows_of(work.scores, Length), rows_of(work.values, K),
                  cuda::make_constant_iterator(cuda::make_counting_iterator(0U)), rows_of(work.indices, K),
                  cuda::args::constant<Length>{}, cuda::args::constant<K>{},
                  cuda::args::immediate{std::int64_t{work.rows}}, needs);
            });
}
#endif

const peers<top_k_job> for_top_k{[](row& r, const top_k_job& work) {
#if CUB_VERSION >= 300600
  enter_batched<short_row, short_k>(r, work);
  enter_batched<4096, 8>(r, work);
  enter_batched<4096, 32>(r, work);
  if (has_clusters()) {
    enter_batched<long_row, long_k>(r, work);
    enter_batched<vocabulary, 8>(r, work);
    enter_batched<vocabulary, 32>(r, work);
    enter_batched<vocabulary, 50>(r, work);
  }
#endif
  if (work.length == short_row) {
    r.peer("8 rounds of shuffles", work.warp_launcher(arg_max_rounds));
    r.peer("WarpMergeSort", work.warp_launcher(cub_warp_sort));
    return;
  }
  enter_queues<8>(r, work);
  enter_queues<32>(r, work);
  enter_queues<50>(r, work);
}};

const peers<gates_job> for_gates{
    [](row& r, const gates_job& work) { r.peer("packed words by hand", work.warp_launcher(packed_rounds)); }};

}  // namespace
}  // namespace bench::selections
