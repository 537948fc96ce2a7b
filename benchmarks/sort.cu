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

void run() {
  compare_tiles<unsigned>("uniform", distribution::uniform, 3);
  compare_tiles<float>("normal floats", distribution::normal, 2.5);
  compare_tiles<unsigned>("few distinct", distribution::few_distinct, 0.95);
  compare_tiles<unsigned>("all equal", distribution::all_equal, 0.95);
  compare_tiles<unsigned>("sorted", distribution::sorted, 0.95);
  compare_tiles<unsigned>("clustered", distribution::clustered, 0.95);
  compare_tiles<unsigned>("heavy-tailed", distribution::heavy_tailed, 0.95);
  compare<unsigned>("sort/256 a warp, keys only", usual_size, warp_tile, distribution::uniform, false, 2.5,
                    [](row& r, const job<unsigned>& work) {
                      r.ours("32x8", work.launcher(sort_warps, 32));
                      run_peers(r, work);
                    });
}

const topic registered{"3 sort", run};

}  // namespace
}  // namespace bench::sorts
