// The intrinsics, CUB and cooperative_groups on values in registers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/warp/warp_reduce.cuh>
#include <cuda/functional>
#if CUB_VERSION >= 300500
#include <cub/warp/warp_reduce_batched.cuh>
#endif

#include "registers.cuh"

namespace bench::registers {
namespace {

namespace cg = cooperative_groups;

constexpr unsigned all_lanes = ~0U;

template <unsigned Width, bool WholeWarp>
__global__ void __launch_bounds__(threads) intrinsic_shuffle(const unsigned* seeds, unsigned* results) {
  const unsigned mask = WholeWarp ? all_lanes : all_lanes >> (32 - Width) << (lane() / Width * Width);
  chain<unsigned>(seeds, results,
                  [&](unsigned x) { return __shfl_sync(mask, x, static_cast<int>(x % Width), Width) + lane(); });
}

__global__ void __launch_bounds__(threads) cg_scattered_shuffle(const unsigned* seeds, unsigned* results) {
  const bool member = is_scattered_member(seeds[threadIdx.x]);
  const auto part = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), member);
  if (member) chain<unsigned>(seeds, results, [&](unsigned x) { return part.shfl(x, x % 8) + lane(); });
}

__global__ void __launch_bounds__(threads) cg_scattered_sum(const unsigned* seeds, unsigned* results) {
  const bool member = is_scattered_member(seeds[threadIdx.x]);
  const auto part = cg::binary_partition(cg::tiled_partition<32>(cg::this_thread_block()), member);
  if (!member) return;
  chain<float>(seeds, results, [&](float x) { return plus_lane(cg::reduce(part, x, cg::plus<float>()) * warp_scale); });
}

template <unsigned Width>
__global__ void __launch_bounds__(threads) cg_sum(const unsigned* seeds, unsigned* results) {
  const auto tile = cg::tiled_partition<Width>(cg::this_thread_block());
  constexpr float scale = Width == 32 ? warp_scale : block_scale;
  chain<float>(seeds, results, [&](float x) { return plus_lane(cg::reduce(tile, x, cg::plus<float>()) * scale); });
}

__global__ void __launch_bounds__(threads) cg_max(const unsigned* seeds, unsigned* results) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  chain<float>(seeds, results, [&](float x) { return plus_lane(cg::reduce(warp, x, cg::greater<float>()) * 0.5F); });
}

__global__ void __launch_bounds__(threads) cg_grid_sync(const unsigned* seeds, unsigned* results) {
  const auto grid = cg::this_grid();
  chain<unsigned>(seeds, results, [&](unsigned x) {
    grid.sync();
    return x + 1;
  });
}

template <class T>
__device__ cub::WarpReduce<T> warp_reducer() {
  __shared__ typename cub::WarpReduce<T>::TempStorage storage[threads / 32];
  return cub::WarpReduce<T>(storage[threadIdx.x / 32]);
}

// CUB answers in the first thread only.
template <class T>
__device__ T from_first_lane(T value) {
  return __shfl_sync(all_lanes, value, 0);
}

__global__ void __launch_bounds__(threads) cub_warp_sum(const unsigned* seeds, unsigned* results) {
  chain<float>(seeds, results,
               [](float x) { return plus_lane(from_first_lane(warp_reducer<float>().Sum(x)) * warp_scale); });
}

__global__ void __launch_bounds__(threads) cub_warp_max(const unsigned* seeds, unsigned* results) {
  chain<float>(seeds, results, [](float x) {
    return plus_lane(from_first_lane(warp_reducer<float>().Reduce(x, cuda::maximum<>{})) * 0.5F);
  });
}

__global__ void __launch_bounds__(threads) cub_warp_arg_max(const unsigned* seeds, unsigned* results) {
  using pair = cub::KeyValuePair<int, float>;
  chain<float>(seeds, results, [](float x) {
    const pair best = warp_reducer<pair>().Reduce(pair(static_cast<int>(lane()), x), cub::ArgMax());
    return from_first_lane(best.value) * 0.5F + static_cast<float>(lane() ^ from_first_lane(best.key));
  });
}

__global__ void __launch_bounds__(threads) cub_batch_sums(const unsigned* seeds, unsigned* results) {
  chain<float>(seeds, results, [](float x) {
    float received = 0;
#pragma unroll
    for (unsigned k = 0; k < batch; ++k) received += warp_reducer<float>().Sum(x + static_cast<float>(k));
    return plus_lane((lane() == 0 ? received : 0) * batch_scale);
  });
}

#if CUB_VERSION >= 300500
// Lane k gets sum k.
__global__ void __launch_bounds__(threads) cub_batched_sums(const unsigned* seeds, unsigned* results) {
  using reducer = cub::WarpReduceBatched<float, batch>;
  __shared__ reducer::TempStorage storage[threads / 32];
  chain<float>(seeds, results, [&](float x) {
    cuda::std::array<float, batch> terms;
#pragma unroll
    for (unsigned k = 0; k < batch; ++k) terms[k] = x + static_cast<float>(k);
    const float sum = reducer(storage[threadIdx.x / 32]).Sum(terms);
    return plus_lane((lane() < batch ? sum : 0) * batch_scale);
  });
}
#endif

__device__ float next_value(float sum) { return plus_lane(sum * block_scale); }
__device__ unsigned next_value(unsigned sum) { return sum + lane(); }

template <class T, cub::BlockReduceAlgorithm Algorithm>
__global__ void __launch_bounds__(threads) cub_block_sum(const unsigned* seeds, unsigned* results) {
  using reducer = cub::BlockReduce<T, threads, Algorithm>;
  __shared__ typename reducer::TempStorage storage;
  __shared__ T answer;
  chain<T>(seeds, results, [&](T x) {
    const T sum = reducer(storage).Sum(x);
    if (threadIdx.x == 0) answer = sum;
    __syncthreads();
    return next_value(answer);
  });
}

// CUB has no reverse scan. Its forward scan stands in, with the threads numbered backwards at no cost.
template <cub::BlockScanAlgorithm Algorithm, bool Backwards>
__global__ void __launch_bounds__(threads) cub_scan(const unsigned* seeds, unsigned* results) {
  using scanner = cub::BlockScan<unsigned, threads, Algorithm>;
  __shared__ typename scanner::TempStorage storage;
  const int offset = Backwards ? static_cast<int>(threads) - 1 - 2 * static_cast<int>(threadIdx.x) : 0;
  chain<unsigned>(seeds + offset, results + offset, [&](unsigned x) {
    scanner(storage).InclusiveSum(x, x);
    __syncthreads();
    return x;
  });
}

struct contender {
  task what;
  const char* label;
  kernel chained;
};

const contender contenders[] = {
    {task::warp_shuffle, "__shfl_sync", intrinsic_shuffle<32, true>},
    {task::tile_shuffle, "__shfl_sync, tile's mask", intrinsic_shuffle<8, false>},
    {task::in_step_shuffle, "__shfl_sync, full mask", intrinsic_shuffle<8, true>},
    {task::scattered_shuffle, "cooperative_groups", cg_scattered_shuffle},
    {task::warp_sum, "cooperative_groups", cg_sum<32>},
    {task::warp_sum, "CUB", cub_warp_sum},
    {task::warp_max, "cooperative_groups", cg_max},
    {task::warp_max, "CUB", cub_warp_max},
    {task::warp_arg_max, "CUB", cub_warp_arg_max},
    {task::block_sum, "cooperative_groups", cg_sum<threads>},
    {task::block_sum, "CUB warp reductions", cub_block_sum<float, cub::BLOCK_REDUCE_WARP_REDUCTIONS>},
    {task::block_sum, "CUB raking", cub_block_sum<float, cub::BLOCK_REDUCE_RAKING>},
    {task::block_sum, "CUB raking commutative", cub_block_sum<float, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>},
    {task::block_integer_sum, "CUB warp reductions", cub_block_sum<unsigned, cub::BLOCK_REDUCE_WARP_REDUCTIONS>},
    {task::block_integer_sum, "CUB raking", cub_block_sum<unsigned, cub::BLOCK_REDUCE_RAKING>},
    {task::block_integer_sum, "CUB raking commutative",
     cub_block_sum<unsigned, cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>},
    {task::half_block_sum, "cooperative_groups", cg_sum<threads / 2>},
    {task::scattered_sum, "cooperative_groups", cg_scattered_sum},
    {task::batch_sums, "16 CUB calls", cub_batch_sums},
#if CUB_VERSION >= 300500
    {task::batch_sums, "WarpReduceBatched", cub_batched_sums},
#endif
    {task::scan, "CUB raking", cub_scan<cub::BLOCK_SCAN_RAKING, false>},
    {task::scan, "CUB raking memoize", cub_scan<cub::BLOCK_SCAN_RAKING_MEMOIZE, false>},
    {task::scan, "CUB warp scans", cub_scan<cub::BLOCK_SCAN_WARP_SCANS, false>},
    {task::reverse_scan, "CUB forward raking", cub_scan<cub::BLOCK_SCAN_RAKING, true>},
    {task::reverse_scan, "CUB forward memoize", cub_scan<cub::BLOCK_SCAN_RAKING_MEMOIZE, true>},
    {task::reverse_scan, "CUB forward warp scans", cub_scan<cub::BLOCK_SCAN_WARP_SCANS, true>},
    {task::grid_sum, "one bare grid sync", cg_grid_sync},
};

const peers<job> registered{[](row& r, const job& work) {
  for (const contender& c : contenders) {
    if (c.what == work.what) r.peer(c.label, work.launcher(c.chained));
  }
}};

}  // namespace
}  // namespace bench::registers
