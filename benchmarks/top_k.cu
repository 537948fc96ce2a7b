// top_k of rows. One peer is torch.topk, which torch_peers.py times.
#include "top_k.cuh"

#include <cohort/gpu.cuh>

namespace bench::selections {
namespace {

template <class Score, bool InRegisters>
__global__ void __launch_bounds__(threads) top_of_short_rows(rows_job<Score> work) {
  const auto warp = cohort::tile<32>(cohort::this_block{cohort::block_dims<threads>()});
  const std::size_t line = grid_rank() / 32;
  Score* values = work.values + line * short_k;
  unsigned* indices = work.indices + line * short_k;
  Score scores[items];
  cohort::load(warp, cohort::range{work.scores + line * short_row, short_row}, scores);
  if constexpr (!InRegisters) {
    static_cast<void>(cohort::top_k(warp, scores, short_k, values, indices));
  } else if (const auto best = cohort::top_k(warp, scores, short_k)) {
    values[warp.thread_rank()] = best->value;
    indices[warp.thread_rank()] = best->index;
  }
}

template <template <class> class Group, unsigned Threads, class Score = float, class... Options>
__global__ void __launch_bounds__(Threads) top_of_rows(rows_job<Score> work) {
  const Group<cohort::hierarchy<cohort::block_dims<Threads>>> group;
  const std::size_t line = group.rank(cohort::grid);
  static_cast<void>(cohort::top_k(group, cohort::range{work.scores + line * work.length, work.length}, work.k,
                                  work.values + line * work.k, work.indices + line * work.k, Options{}...));
}

// With room to hold a large k, and its margin, after one pass.
constexpr unsigned lent_bytes = 96 * 1024;

template <template <class> class Group>
__global__ void __launch_bounds__(1024) top_of_rows_in_scratch(top_k_job work) {
  const Group<cohort::hierarchy<cohort::block_dims<1024>>> group;
  const std::size_t line = group.rank(cohort::grid);
  static_cast<void>(cohort::top_k(group, cohort::range{work.scores + line * work.length, work.length}, work.k,
                                  work.values + line * work.k, work.indices + line * work.k,
                                  cohort::scratch{cuda::std::span{cohort::dynamic_shared(), lent_bytes}}));
}

template <template <class> class Group>
void enter_with_scratch(row& r, const std::string& label, const top_k_job& work, launch_shape shape) {
  const auto kernel = top_of_rows_in_scratch<Group>;
  require(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, lent_bytes));
  require(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  shape.shared_bytes = lent_bytes;
  r.ours(label + ", lent 96 KB", [&] { launch(shape, kernel, work); });
}

// Each result follows the one before it strictly, and just k - 1 scores beat the last. A peer's ties may fall
// either way.
template <class Score>
bool is_top_k(const rows_job<Score>& work, side who) {
  return holds_for_all(std::size_t{work.rows} * work.k, [=] __device__(std::size_t i) {
    const Score* scores = work.scores + i / work.k * work.length;
    const unsigned index = work.indices[i];
    const Score value = work.values[i];
    const auto beats_it = [&](Score other, unsigned at) {
      return other > value || (other == value && at < index && who == side::ours);
    };
    if (index >= work.length || scores[index] != value) return false;
    const bool follows = i % work.k == 0 || beats_it(work.values[i - 1], work.indices[i - 1]) ||
                         (who == side::peer && work.values[i - 1] == value);
    if (!follows) return false;
    if (i % work.k + 1 < work.k) return true;
    unsigned better = 0;
#pragma unroll 16
    for (unsigned at = 0; at < work.length; ++at) better += beats_it(scores[at], at) ? 1 : 0;
    return who == side::ours ? better + 1 == work.k : better < work.k;
  });
}

// Normal; rounded down to halves; one of sixteen values; sorted; all equal; one in a thousand above -inf.
enum class spread : unsigned char { random, ties, sixteen, rising, equal, masked };
constexpr const char* spread_names[] = {"random", "ties", "sixteen", "rising", "equal", "masked"};

template <class Score>
class selection {
 public:
  selection(unsigned rows, unsigned length, unsigned k)
      : scores_(std::size_t{rows} * length),
        values_(std::size_t{rows} * k),
        indices_(values_.size()),
        work{scores_.data(), values_.data(), indices_.data(), rows, length, k} {}

  void draw(spread kind) const {
    for_each_index(scores_.size(), [kind, length = work.length, out = scores_.data()] __device__(std::size_t i) {
      const float normal = random_normal(i);
      const float scores[] = {normal,
                              floorf(normal * 2) / 2,
                              static_cast<float>(random_bits(i) % 16),
                              static_cast<float>(i % length),
                              1,
                              random_bits(i, 1) % 1000 == 0 ? normal : -INFINITY};
      out[i] = static_cast<Score>(scores[static_cast<int>(kind)]);
    });
  }

  void draw_bits(std::uint64_t mask) const {
    for_each_index(scores_.size(), [mask, out = scores_.data()] __device__(std::size_t i) {
      out[i] = static_cast<Score>((std::uint64_t{random_bits(i)} << 32 | random_bits(i, 1)) & mask);
    });
  }

  [[nodiscard]] row make_row(const std::string& name, double floor, timing method) const {
    row r(name, microseconds, {.of_peer = floor});
    r.method = method;
    r.reset = [this] {
      values_.spoil();
      indices_.spoil();
    };
    r.check = [this](side who) { return is_top_k(work, who); };
    return r;
  }

 private:
  buffer<Score> scores_;
  buffer<Score> values_;
  buffer<unsigned> indices_;

 public:
  const rows_job<Score> work;
};

void enter_ours(row& r, const top_k_job& work) {
  using cohort::this_block, cohort::this_cluster, cohort::this_warp;
  if (work.length == short_row) {
    r.ours("returned", work.warp_launcher(top_of_short_rows<float, true>));
    r.ours("written", work.warp_launcher(top_of_short_rows<float, false>));
    return;
  }
  cohort::whole_gpu gpu{stream()};
  const cohort::rows lines{cohort::range{work.scores, std::size_t{work.rows} * work.length}, work.length};
  r.ours("whole_gpu", [&] { cohort::top_k(gpu, lines, work.k, work.values, work.indices); });
  if (work.rows > 1000) return r.ours("warp", work.warp_launcher(top_of_rows<this_warp, threads>));
  r.ours("block", [&] { launch(on_stream(work.rows, 1024), top_of_rows<this_block, 1024>, work); });
  if (!has_clusters()) return;
  if (work.k == long_k) enter_with_scratch<this_block>(r, "block", work, on_stream(work.rows, 1024));
  if (work.rows > 1) return;
  if (work.k == long_k) enter_with_scratch<this_cluster>(r, "cluster of 16", work, on_stream(16, 1024, 16));
  const auto kernel = top_of_rows<this_cluster, 1024>;
  require(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  r.ours("cluster of 16", [&] { launch(on_stream(16, 1024, 16), kernel, work); });
}

// Scores that are hostile to a threshold may take three times as long as random ones.
void compare(unsigned k, unsigned length, unsigned rows, double floor, std::initializer_list<spread> kinds) {
  const std::string title =
      std::to_string(k) + " of " + std::to_string(length) +
      (length == short_row ? " a warp" : ", " + std::to_string(rows) + (rows == 1 ? " row" : " rows"));
  if (!wanted("top-k/" + title)) return;
  const selection<float> job(rows, length, k);
  double usual = 0;
  for (const spread kind : kinds) {
    const std::string name = title + " " + spread_names[static_cast<int>(kind)];
    const bool has_floor = kind <= spread::sixteen || (kind == spread::masked && rows == 1);
    job.draw(kind);
    row r = job.make_row("top-k/" + name, has_floor ? floor : 0, rows == 1 ? timing::in_graph : timing::queued);
    enter_ours(r, job.work);
    run_peers(r, job.work);
    r.report();
    if (kind == spread::random) usual = r.best(side::ours)->value;
    if (kind <= spread::sixteen) continue;
    row hostile("hostile/top " + name, microseconds, {.of_peer = 1.0 / 3});
    hostile.record(*r.best(side::ours));
    hostile.record({side::peer, "random scores", usual, true});
    hostile.report();
  }
}

void compare_gates() {
  const std::string name = "top-k/8 of 256 bfloat16 gates, 16384 tokens";
  if (!wanted(name)) return;
  const selection<__nv_bfloat16> job(16384, short_row, short_k);
  job.draw(spread::random);
  row r = job.make_row(name, 1, timing::in_graph);
  r.ours("returned", job.work.warp_launcher(top_of_short_rows<__nv_bfloat16, true>));
  run_peers(r, job.work);
  r.report();
}

// The plain path and narrow 64-bit keys, beside a block's selection of random keys.
void compare_with_block() {
  using cohort::this_block;
  if (!wanted("plain/top")) return;
  const selection<float> job(128, long_row, long_k);
  job.draw(spread::random);
  const auto in_blocks = [](auto kernel, const auto& work) { return [=] { launch({work.rows, 1024}, kernel, work); }; };
  row plain = job.make_row("plain/top 2048 of 131072, 128 rows, a warp each", 0, timing::queued);
  plain.ours("queues", job.work.warp_launcher(top_of_rows<cohort::this_warp, threads>));
  plain.peer("a block each", in_blocks(top_of_rows<this_block, 1024>, job.work));
  plain.report();

  const selection<std::int64_t> wide(128, long_row, long_k);
  row r = wide.make_row("plain/top 2048 of 131072, 128 rows, 64-bit keys below 2^20", 0.5, timing::queued);
  wide.draw_bits((1U << 20) - 1);
  r.ours("block", in_blocks(top_of_rows<this_block, 1024, std::int64_t>, wide.work));
  wide.draw_bits(~std::uint64_t{0});
  r.peer("keys of any size", in_blocks(top_of_rows<this_block, 1024, std::int64_t>, wide.work));
  r.report();
}

void run() {
  using enum spread;
  compare(short_k, short_row, 1U << 18, 1.5, {random, ties, sixteen});
  compare(long_k, long_row, 1, 4, {random, ties, sixteen});
  compare(long_k, long_row, 128, 2, {random, ties, sixteen});
  const std::initializer_list<spread> kinds{random, rising, equal, masked};
  compare(8, 4096, 8192, 1, kinds);
  compare(32, 4096, 8192, 1.2, kinds);
  compare(8, vocabulary, 256, 1, kinds);
  compare(32, vocabulary, 256, 1.1, kinds);
  compare(8, vocabulary, 1, 1, kinds);
  compare(50, vocabulary, 1, 1.2, kinds);
  compare_gates();
  compare_with_block();
}

const topic registered{"6 top-k", run};

}  // namespace
}  // namespace bench::selections
