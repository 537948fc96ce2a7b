// CUB's sorts of 2,048 keys a block and of 256 a warp, and its tile sort followed by a hand-written gather.
#include "sort_peers.cuh"

namespace bench::sorts {
namespace {

template <class Key>
void enter_tiles(row& r, const job<Key>& work) {
  enter_block_sorts<usual_tile>(r, work);
  enter_radix<256, 8, 5>(r, work);
  enter_radix<256, 8, 5, 4>(r, work);
  enter_radix<128, 16, 5>(r, work);
  enter_radix<128, 16, 5, 5>(r, work);
  enter_radix<128, 16, 5, 6>(r, work);
  enter_radix<128, 16, 5, 8>(r, work);
  enter_merge<512, 4>(r, work);
}

__global__ void __launch_bounds__(threads_with_warps) cub_warps(job<unsigned> work) {
  constexpr unsigned items = warp_tile / 32;
  using sorter = cub::WarpMergeSort<unsigned, items>;
  __shared__ sorter::TempStorage storage[threads_with_warps / 32];
  auto keys = load_blocked<unsigned, items>(work.keys);
  sorter(storage[threadIdx.x / 32]).Sort(keys.values, ascending{});
  store_blocked(work.sorted, keys);
}

template <unsigned Threads, int Bits, bool Staged>
__global__ void __launch_bounds__(Threads) cub_sort_and_gather(table_job work) {
  constexpr unsigned items = usual_tile / Threads;
  using sorter = radix_sorter<unsigned, Threads, items, Bits>;
  __shared__ union {
    typename sorter::TempStorage sort;
    pack<unsigned, items> column[Threads];
  } storage;
  auto keys = load_blocked<unsigned, items>(work.keys);
  auto positions = blocked_positions<Threads, items>();
  sorter(storage.sort).SortBlockedToStriped(keys.values, positions.values);
  store_striped<Threads>(work.sorted, keys);
#pragma unroll
  for (unsigned c = 0; c < columns; ++c) {
    const unsigned* source = work.from[c] + tile_start<Threads, items>();
    pack<unsigned, items> own;
    if constexpr (Staged) {
      own = load_blocked<unsigned, items>(work.from[c]);
      __syncthreads();
      storage.column[threadIdx.x] = own;
      __syncthreads();
      source = reinterpret_cast<const unsigned*>(storage.column);
    }
#pragma unroll
    for (unsigned k = 0; k < items; ++k) own.values[k] = source[positions.values[k]];
    store_striped<Threads>(work.to[c], own);
  }
}

template <bool Staged>
void enter_gathers(row& r, const table_job& work) {
  const std::string way = Staged ? " staged" : "";
  r.peer("4-bit 256x8" + way, work.launcher(cub_sort_and_gather<256, 4, Staged>, 256));
  r.peer("5-bit 256x8" + way, work.launcher(cub_sort_and_gather<256, 5, Staged>, 256));
  r.peer("5-bit 128x16" + way, work.launcher(cub_sort_and_gather<128, 5, Staged>, 128));
}

const peers<job<float>> for_floats{enter_tiles<float>};

const peers<job<unsigned>> for_integers{[](row& r, const job<unsigned>& work) {
  if (work.positions != nullptr) return enter_tiles(r, work);
  r.peer("merge 32x8", work.launcher(cub_warps, 32));
}};

const peers<table_job> for_tables{[](row& r, const table_job& work) {
  enter_gathers<false>(r, work);
  if (work.peer_may_stage) enter_gathers<true>(r, work);
}};

}  // namespace
}  // namespace bench::sorts
