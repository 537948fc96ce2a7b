// Compacting a tile with CUB's scan.
#include <cub/block/block_scan.cuh>

#include "compact.cuh"

namespace bench::compaction {
namespace {

// Staged, the values are scattered into shared memory and leave it in order.
template <cub::BlockScanAlgorithm Algorithm, bool Staged>
__global__ void __launch_bounds__(threads) cub_compact(compact_job work) {
  using scanner = cub::BlockScan<unsigned, threads, Algorithm>;
  __shared__ typename scanner::TempStorage storage;
  __shared__ unsigned stage[Staged ? compact_job::tile : 1];
  unsigned* kept = work.kept + std::size_t{blockIdx.x} * compact_job::tile;
  unsigned* target = Staged ? stage : kept;
  const auto own = reinterpret_cast<const pack<unsigned, items>*>(work.values)[grid_rank()];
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

const peers<compact_job> for_compact{[](row& r, const compact_job& work) {
  r.peer("raking", work.launcher(cub_compact<cub::BLOCK_SCAN_RAKING, false>));
  r.peer("raking, staged", work.launcher(cub_compact<cub::BLOCK_SCAN_RAKING, true>));
  r.peer("warp scans", work.launcher(cub_compact<cub::BLOCK_SCAN_WARP_SCANS, false>));
  r.peer("warp scans, staged", work.launcher(cub_compact<cub::BLOCK_SCAN_WARP_SCANS, true>));
}};

}  // namespace
}  // namespace bench::compaction
