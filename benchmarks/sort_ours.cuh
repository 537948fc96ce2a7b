// cohort's argsort of a tile, from global memory to global memory.
#pragma once

#include <cohort/load_store.cuh>
#include <cohort/sort.cuh>

#include "groups.cuh"
#include "sort.cuh"

namespace bench::sorts {

// The dynamic shared memory to lend, where automatic scratch would not fit.
template <class Key, unsigned Threads, unsigned Items>
constexpr std::size_t bytes_to_lend() {
  if constexpr (Threads <= 32) {
    return 0;
  } else {
    using block = cohort::this_block<cohort::hierarchy<cohort::block_dims<Threads>>>;
    constexpr std::size_t bytes = cohort::scratch_bytes<cohort::argsort, block, Key[Items], unsigned[Items]>(Threads);
    return bytes > std::size_t{48} * 1024 ? bytes : 0;
  }
}

// `Layout` is nothing for blocked loads, or the type of cohort::striped.
template <class Key, unsigned Threads, unsigned Items, unsigned Resident, std::size_t Lent, class... Layout>
__global__ void __launch_bounds__(Threads <= 32 ? threads_with_warps : Threads, Resident) argsort_tiles(job<Key> work) {
  const auto group = group_of_size<Threads, threads_with_warps>();
  const std::size_t first = tile_start<Threads, Items>();
  Key keys[Items];
  unsigned positions[Items];
  const auto sort_tile = [&](const auto&... memory) {
    cohort::load(group, cohort::range{work.keys + first, Threads * Items}, keys, Layout{}...);
    // A warp sorts into the blocked layout, which a run of all the items is; a block can deliver either.
    constexpr unsigned run = Threads <= 32 ? Items : 1;
    cohort::argsort(group, keys, positions, Layout{}..., cohort::to_striped_by<run>, memory...);
    cohort::store(group, cohort::range{work.sorted + first, Threads * Items}, keys, cohort::striped_by<run>);
    cohort::store(group, cohort::range{work.positions + first, Threads * Items}, positions, cohort::striped_by<run>);
  };
  if constexpr (Lent == 0) {
    sort_tile();
  } else {
    sort_tile(cohort::scratch{cuda::std::span{cohort::dynamic_shared<unsigned char>(), Lent}});
  }
}

// Times one shape, if it is a shape of the job's tiles. `Resident` is the blocks an SM that the kernel's launch bounds
// ask for.
template <unsigned Threads, unsigned Items, unsigned Resident = 0, class Key, class... Layout>
void enter_argsort(row& r, const job<Key>& work, Layout... /*layout*/) {
  constexpr std::size_t lent = bytes_to_lend<Key, Threads, Items>();
  if (work.tile != Threads * Items || !fits_in_a_block(lent)) return;
  r.ours(shape_label(Threads, Items, Resident) + (sizeof...(Layout) > 0 ? " striped" : ""),
         work.launcher(argsort_tiles<Key, Threads, Items, Resident, lent, Layout...>, Threads, lent));
}

template <class Key>
void sweep() {
  for (unsigned tile = 32; tile <= 8192; tile *= 2) {
    const std::string name = "sort" + std::to_string(sizeof(Key) * 8) + "/" + std::to_string(tile) + " keys a group";
    compare<Key>(name, usual_size / 2, tile, distribution::uniform, true, 1, [](row& r, const job<Key>& work) {
      enter_argsort<4, 8>(r, work);
      if constexpr (sizeof(Key) == 4) {
        enter_argsort<2, 16>(r, work);
        enter_argsort<4, 16>(r, work);
      }
      enter_argsort<8, 4>(r, work);
      enter_argsort<8, 8>(r, work);
      enter_argsort<16, 4>(r, work);
      enter_argsort<32, 2>(r, work);
      enter_argsort<64, 2>(r, work);
      enter_argsort<32, 4>(r, work);
      enter_argsort<32, 8>(r, work);
      enter_argsort<64, 4>(r, work);
      enter_argsort<64, 8>(r, work);
      enter_argsort<128, 8>(r, work);
      enter_argsort<256, 8>(r, work);
      enter_argsort<512, 8>(r, work);
      enter_argsort<1024, 8>(r, work);
      if constexpr (sizeof(Key) < 8) enter_argsort<512, 16>(r, work);  // wider keys would not fit in registers
      run_peers(r, sweep_job<Key>{work});
    });
  }
}

}  // namespace bench::sorts
