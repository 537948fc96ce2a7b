// The compaction of a tile.
#include "compact.cuh"

#include <cohort/load_store.cuh>
#include <cohort/select.cuh>

namespace bench::compaction {
namespace {

template <class... Layout>
__global__ void __launch_bounds__(threads) compact_tiles(compact_job work) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const std::size_t first = std::size_t{blockIdx.x} * compact_job::tile;
  unsigned values[items];
  bool flags[items];
  cohort::load(block, cohort::range{work.values + first, compact_job::tile}, values, Layout{}...);
#pragma unroll
  for (unsigned k = 0; k < items; ++k) flags[k] = values[k] < work.bound;
  const auto count = cohort::compact(block, values, flags, work.kept + first, Layout{}...);
  if (block.thread_rank() == 0) work.counts[blockIdx.x] = count;
}

bool is_compacted(const compact_job& work) {
  return holds_for_all(work.tiles, [=] __device__(std::size_t tile) {
    const std::size_t first = tile * compact_job::tile;
    std::size_t next = first;
    for (std::size_t i = first; i < first + compact_job::tile; ++i) {
      if (work.values[i] < work.bound && work.kept[next++] != work.values[i]) return false;
    }
    return next - first == work.counts[tile];
  });
}

void compare_compact(unsigned percent) {
  const std::string name = "compact/256x8, " + std::to_string(percent) + "% kept";
  if (!wanted(name)) return;
  const buffer<unsigned> values(std::size_t{1} << 26);
  const buffer<unsigned> kept(values.size());
  const buffer<unsigned> counts(values.size() / compact_job::tile);
  for_each_index(values.size(), [out = values.data()] __device__(std::size_t i) { out[i] = random_bits(i); });
  const compact_job work{values.data(), kept.data(), counts.data(), counts.size(), ~0U / 100 * percent};
  row r(name, billions_a_second(values.size()), {.of_peer = 0.98});
  r.reset = [&] {
    kept.spoil();
    counts.spoil();
  };
  r.check = [&](side /*who*/) { return is_compacted(work); };
  r.ours("blocked", work.launcher(compact_tiles<>));
  r.ours("striped", work.launcher(compact_tiles<decltype(cohort::striped)>));
  run_peers(r, work);
  r.report();
}

void run() {
  for (const unsigned percent : {5U, 50U, 95U}) compare_compact(percent);
}

const topic registered{"6 compact", run};

}  // namespace
}  // namespace bench::compaction
