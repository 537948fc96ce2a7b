// CUB's stable sorts of a tile with its positions, each with the cheapest loads and stores for its layout.
#pragma once

#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "sort.cuh"

namespace bench::sorts {

struct ascending {
  template <class Key>
  __device__ bool operator()(Key a, Key b) const {
    return a < b;
  }
};

// A thread's blocked items, in vector accesses.
template <class T, unsigned Items>
__device__ pack<T, Items> load_blocked(const T* all) {
  return reinterpret_cast<const pack<T, Items>*>(all)[grid_rank()];
}

template <class T, unsigned Items>
__device__ void store_blocked(T* all, const pack<T, Items>& own) {
  reinterpret_cast<pack<T, Items>*>(all)[grid_rank()] = own;
}

template <unsigned Threads, class T, unsigned Items>
__device__ void store_striped(T* all, const pack<T, Items>& own) {
  T* first = all + tile_start<Threads, Items>() + threadIdx.x;
#pragma unroll
  for (unsigned k = 0; k < Items; ++k) first[k * Threads] = own.values[k];
}

template <unsigned Threads, unsigned Items>
__device__ pack<unsigned, Items> blocked_positions() {
  pack<unsigned, Items> positions;
#pragma unroll
  for (unsigned k = 0; k < Items; ++k) positions.values[k] = threadIdx.x % Threads * Items + k;
  return positions;
}

template <class Sorter>
__device__ typename Sorter::TempStorage* dynamic_storage() {
  extern __shared__ uint4 sorter_memory[];
  return reinterpret_cast<typename Sorter::TempStorage*>(sorter_memory);
}

template <class Key, unsigned Threads, unsigned Items, int Bits>
using radix_sorter = cub::BlockRadixSort<Key, Threads, Items, unsigned, Bits>;

template <class Key, unsigned Threads, unsigned Items>
using merge_sorter = std::conditional_t<Threads <= 32, cub::WarpMergeSort<Key, Items, Threads, unsigned>,
                                        cub::BlockMergeSort<Key, Threads, Items, unsigned>>;

template <class Key, unsigned Threads, unsigned Items, int Bits, unsigned Resident>
__global__ void __launch_bounds__(Threads, Resident) cub_radix(job<Key> work) {
  using sorter = radix_sorter<Key, Threads, Items, Bits>;
  auto keys = load_blocked<Key, Items>(work.keys);
  auto positions = blocked_positions<Threads, Items>();
  sorter(*dynamic_storage<sorter>()).SortBlockedToStriped(keys.values, positions.values);
  store_striped<Threads>(work.sorted, keys);
  store_striped<Threads>(work.positions, positions);
}

template <class Key, unsigned Threads, unsigned Items>
__global__ void __launch_bounds__(Threads <= 32 ? threads_with_warps : Threads) cub_merge(job<Key> work) {
  using sorter = merge_sorter<Key, Threads, Items>;
  auto keys = load_blocked<Key, Items>(work.keys);
  auto positions = blocked_positions<Threads, Items>();
  sorter(dynamic_storage<sorter>()[Threads <= 32 ? threadIdx.x / Threads : 0])
      .StableSort(keys.values, positions.values, ascending{});
  store_blocked(work.sorted, keys);
  store_blocked(work.positions, positions);
}

// Each times one shape, if it is a shape of the job's tiles.
template <unsigned Threads, unsigned Items, int Bits, unsigned Resident = 0, class Key>
void enter_radix(row& r, const job<Key>& work) {
  constexpr std::size_t bytes = sizeof(typename radix_sorter<Key, Threads, Items, Bits>::TempStorage);
  if (work.tile != Threads * Items || !fits_in_a_block(bytes)) return;
  r.peer(std::to_string(Bits) + "-bit radix " + shape_label(Threads, Items, Resident),
         work.launcher(cub_radix<Key, Threads, Items, Bits, Resident>, Threads, bytes));
}

template <unsigned Threads, unsigned Items, class Key>
void enter_merge(row& r, const job<Key>& work) {
  constexpr std::size_t bytes = sizeof(typename merge_sorter<Key, Threads, Items>::TempStorage) *
                                (Threads <= 32 ? threads_with_warps / Threads : 1);
  if (work.tile != Threads * Items || !fits_in_a_block(bytes)) return;
  r.peer("merge " + shape_label(Threads, Items), work.launcher(cub_merge<Key, Threads, Items>, Threads, bytes));
}

template <unsigned Tile, class Key>
void enter_block_sorts(row& r, const job<Key>& work) {
  enter_radix<Tile / 8, 8, 4>(r, work);
  enter_radix<Tile / 16, 16, 4>(r, work);
  enter_radix<Tile / 16, 16, 6>(r, work);
  enter_merge<Tile / 8, 8>(r, work);
}

template <class Key>
void enter_sweep(row& r, const sweep_job<Key>& work) {
  enter_merge<4, 8>(r, work);
  if constexpr (sizeof(Key) == 4) {
    enter_merge<2, 16>(r, work);
    enter_merge<4, 16>(r, work);
  }
  enter_merge<8, 4>(r, work);
  enter_merge<8, 8>(r, work);
  enter_merge<16, 4>(r, work);
  enter_merge<16, 8>(r, work);
  enter_merge<32, 4>(r, work);
  enter_merge<32, 8>(r, work);
  enter_radix<64, 4, 4>(r, work);
  enter_merge<32, 16>(r, work);
  enter_merge<64, 8>(r, work);
  enter_radix<64, 8, 4>(r, work);
  enter_block_sorts<1024>(r, work);
  enter_block_sorts<2048>(r, work);
  enter_block_sorts<4096>(r, work);
  enter_block_sorts<8192>(r, work);
}

}  // namespace bench::sorts
