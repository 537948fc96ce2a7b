// cohort's top_k and compact. One peer of the long rows is torch.topk, which torch_peers.py times.
#include "select.cuh"

#include <cohort/load_store.cuh>
#include <cohort/select.cuh>

namespace bench::selections {
namespace {

constexpr unsigned long_threads = 1024;

template <bool InRegisters>
__global__ void __launch_bounds__(threads) top_of_short_rows(top_k_job work) {
  const auto warp = cohort::tile<32>(cohort::this_block{cohort::block_dims<threads>()});
  const std::size_t line = grid_rank() / 32;
  float* values = work.values + line * short_k;
  unsigned* indices = work.indices + line * short_k;
  float scores[items];
  cohort::load(warp, cohort::range{work.scores + line * short_row, short_row}, scores);
  if constexpr (!InRegisters) {
    static_cast<void>(cohort::top_k(warp, scores, short_k, values, indices));
  } else if (const auto best = cohort::top_k(warp, scores, short_k)) {
    values[warp.thread_rank()] = best->value;
    indices[warp.thread_rank()] = best->index;
  }
}

template <class Group>
__device__ void top_of_row(const Group& group, const top_k_job& work, std::size_t line) {
  static_cast<void>(cohort::top_k(group, cohort::range{work.scores + line * work.length, work.length}, work.k,
                                  work.values + line * work.k, work.indices + line * work.k));
}

__global__ void __launch_bounds__(long_threads) top_in_blocks(top_k_job work) {
  top_of_row(cohort::this_block{cohort::block_dims<long_threads>()}, work, blockIdx.x);
}

template <unsigned Blocks>
__global__ void __launch_bounds__(long_threads) top_in_clusters(top_k_job work) {
  const cohort::hierarchy shape{cohort::cluster_dims<Blocks>(), cohort::block_dims<long_threads>()};
  top_of_row(cohort::this_cluster{shape}, work, blockIdx.x / Blocks);
}

// Each result follows the one before it strictly, and just k - 1 scores beat the last. A peer's ties may fall
// either way.
bool is_top_k(const top_k_job& work, side who) {
  return holds_for_all(std::size_t{work.rows} * work.k, [=] __device__(std::size_t i) {
    const float* scores = work.scores + i / work.k * work.length;
    const unsigned index = work.indices[i];
    const float value = work.values[i];
    const auto beats_it = [&](float other, unsigned at) {
      return other > value || (other == value && at < index && who == side::ours);
    };
    if (index >= work.length || scores[index] != value) return false;
    const bool follows = i % work.k == 0 || beats_it(work.values[i - 1], work.indices[i - 1]) ||
                         (who == side::peer && work.values[i - 1] == value);
    if (!follows) return false;
    if (i % work.k + 1 < work.k) return true;
    unsigned better = 0;
    for (unsigned at = 0; at < work.length; ++at) better += beats_it(scores[at], at) ? 1 : 0;
    return who == side::ours ? better + 1 == work.k : better < work.k;
  });
}

void enter_top_k(row& r, const top_k_job& work) {
  if (work.length == short_row) {
    r.ours("returned", work.warp_launcher(top_of_short_rows<true>));
    r.ours("written", work.warp_launcher(top_of_short_rows<false>));
    return;
  }
  r.ours("block", [&] { launch({work.rows, long_threads}, top_in_blocks, work); });
  if (!has_clusters()) return;
  r.ours("cluster of 8", [&] { launch({work.rows * 8, long_threads, 0, 8}, top_in_clusters<8>, work); });
  require(cudaFuncSetAttribute(top_in_clusters<16>, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  r.ours("cluster of 16", [&] { launch({work.rows * 16, long_threads, 0, 16}, top_in_clusters<16>, work); });
}

// The scores are normal, or normal and rounded down to halves, or one of sixteen equally likely values.
enum class spread : unsigned char { random, ties, sixteen };

void compare_top_k(const std::string& title, unsigned rows, unsigned length, unsigned k, double floor, spread kind) {
  const std::string name = "top-k/" + title +
                           (kind == spread::random ? " random"
                            : kind == spread::ties ? " ties"
                                                   : " sixteen");
  if (!wanted(name)) return;
  const buffer<float> scores(std::size_t{rows} * length);
  const buffer<float> values(std::size_t{rows} * k);
  const buffer<unsigned> indices(values.size());
  for_each_index(scores.size(), [kind, out = scores.data()] __device__(std::size_t i) {
    out[i] = kind == spread::random ? random_normal(i)
             : kind == spread::ties ? floorf(random_normal(i) * 2) / 2
                                    : static_cast<float>(random_bits(i) % 16);
  });
  const top_k_job work{scores.data(), values.data(), indices.data(), rows, length, k};
  row r(name, microseconds, {.of_peer = floor});
  r.reset = [&] {
    values.spoil();
    indices.spoil();
  };
  r.check = [&](side who) { return is_top_k(work, who); };
  enter_top_k(r, work);
  run_peers(r, work);
  r.report();
}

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
  for (const spread kind : {spread::random, spread::ties, spread::sixteen}) {
    compare_top_k("8 of 256 a warp", 1U << 18, short_row, short_k, 1.5, kind);
    compare_top_k("2048 of 131072, 1 row", 1, long_row, long_k, 4, kind);
    compare_top_k("2048 of 131072, 128 rows", 128, long_row, long_k, 2, kind);
  }
  for (const unsigned percent : {5U, 50U, 95U}) compare_compact(percent);
}

const topic registered{"6 select", run};

}  // namespace
}  // namespace bench::selections
