// Tiles of 2,048 32-bit keys with their positions, on each distribution; and 256 keys a warp.
#include "sort_ours.cuh"

namespace bench::sorts {
namespace {

template <class Key>
void compare_tiles(const char* title, distribution shape, double floor) {
  compare<Key>(std::string("sort/2048 ") + title, usual_size, usual_tile, shape, true, floor,
               [](row& r, const job<Key>& work) {
                 enter_argsort<256, 8>(r, work);
                 enter_argsort<256, 8, 4>(r, work);
                 enter_argsort<256, 8, 5>(r, work);
                 enter_argsort<256, 8>(r, work, cohort::striped);
                 enter_argsort<256, 8, 6>(r, work);
                 run_peers(r, work);
               });
}

__global__ void __launch_bounds__(threads_with_warps) sort_warps(job<unsigned> work) {
  constexpr unsigned items = warp_tile / 32;
  const auto warp = group_of_size<32, threads_with_warps>();
  const std::size_t first = tile_start<32, items>();
  unsigned keys[items];
  cohort::load(warp, cohort::range{work.keys + first, warp_tile}, keys);
  cohort::sort(warp, keys);
  cohort::store(warp, cohort::range{work.sorted + first, warp_tile}, keys);
}

__global__ void __launch_bounds__(256, 4) sort_in_any_block(job<unsigned> work) {
  constexpr unsigned items = usual_tile / 256;
  const cohort::this_block block{cohort::max_block_size<256>()};
  const std::size_t first = std::size_t{blockIdx.x} * work.tile;
  unsigned keys[items] = {};
  unsigned positions[items];
  cohort::load(block, cohort::range{work.keys + first, work.tile}, keys);
  cohort::argsort(block, keys, positions, cohort::to_striped);
  cohort::store(block, cohort::range{work.sorted + first, work.tile}, keys, cohort::striped);
  cohort::store(block, cohort::range{work.positions + first, work.tile}, positions, cohort::striped);
}

void compare_short_warp() {
  constexpr std::size_t size = std::size_t{255} << 16;
  compare<unsigned>("run-time/sort in 255 threads", size, 255 * 8, distribution::uniform, true, 1 / 1.2,
                    [](row& r, const job<unsigned>& work) {
                      r.ours("255x8", work.launcher(sort_in_any_block, 255));
                      job<unsigned> whole_warps = work;
                      whole_warps.tile = usual_tile;
                      r.check = [whole_warps](side /*who*/) { return is_sorted(whole_warps); };
                      r.peer("ours, 256x8", whole_warps.launcher(sort_in_any_block, 256));
                    });
}

void run() {
  compare_short_warp();
  compare_tiles<unsigned>("uniform", distribution::uniform, 3);
  compare_tiles<float>("normal floats", distribution::normal, 2.5);
  compare_tiles<unsigned>("few distinct", distribution::few_distinct, 1.4);
  compare_tiles<unsigned>("all equal", distribution::all_equal, 0.95);
  compare_tiles<unsigned>("sorted", distribution::sorted, 0.95);
  compare_tiles<unsigned>("clustered", distribution::clustered, 1.4);
  compare_tiles<unsigned>("heavy-tailed", distribution::heavy_tailed, 1.4);
  compare<unsigned>("sort/256 a warp, keys only", usual_size, warp_tile, distribution::uniform, false, 2.5,
                    [](row& r, const job<unsigned>& work) {
                      r.ours("32x8", work.launcher(sort_warps, 32));
                      run_peers(r, work);
                    });
}

const topic registered{"3 sort", run};

}  // namespace
}  // namespace bench::sorts
