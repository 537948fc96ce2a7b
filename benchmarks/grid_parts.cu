// Parts of a grid, beside the other ways to give a few long rows to many blocks.
#include <cohort/load_store.cuh>
#include <cohort/reduce.cuh>

#include "harness.cuh"

namespace bench::grid_parts {
namespace {

constexpr unsigned threads = 512;
constexpr unsigned rows = 4;
using hierarchy = cohort::hierarchy<cohort::block_dims<threads>>;
using grid_type = cohort::this_grid<hierarchy>;

enum class way : unsigned char { parts, whole_grid, clusters };

struct job {
  const float* in;
  float* out;
  unsigned length;
  cuda::std::span<std::byte> memory;
};

template <way Way, class Visit>
__device__ void for_each_row(Visit visit) {
  const grid_type grid;
  if constexpr (Way == way::parts) {
    const cohort::generic_group part{cohort::block, grid, cohort::group_by{gridDim.x / rows}};
    visit(part, part.rank(grid));
  } else if constexpr (Way == way::clusters) {
    const cohort::this_cluster<hierarchy> cluster;
    visit(cluster, cluster.rank(grid));
  } else {
    for (unsigned line = 0; line < rows; ++line) visit(grid, line);
  }
}

template <way Way>
__global__ void __launch_bounds__(threads, 2) softmax(job work) {
  for_each_row<Way>([&](const auto& g, std::size_t line) {
    const cohort::workspace memory{work.memory};
    const cohort::range in{work.in + line * work.length, work.length};
    const float most = cohort::reduce(g, in, cohort::maximum, memory);
    const float sum = cohort::reduce(g, in, cohort::transform{[=](float x) { return __expf(x - most); }}, memory);
    cohort::copy(g, in, work.out + line * work.length,
                 cohort::transform{[=](float x) { return __expf(x - most) / sum; }});
  });
}

// The sum of the exponentials of some numbers, each less the greatest.
struct scaled_sum {
  float most;
  float sum;
};

// One pass finds both the greatest number and the sum.
template <way Way>
__global__ void __launch_bounds__(threads, 2) online_softmax(job work) {
  const auto add = [](scaled_sum a, scaled_sum b) {
    const float factor = __expf(-fabsf(a.most - b.most));
    return scaled_sum{fmaxf(a.most, b.most), a.most > b.most ? a.sum + b.sum * factor : b.sum + a.sum * factor};
  };
  for_each_row<Way>([&](const auto& g, std::size_t line) {
    const cohort::range in{work.in + line * work.length, work.length};
    const scaled_sum all = cohort::reduce(g, in, add, cohort::transform{[](float x) { return scaled_sum{x, 1}; }},
                                          cohort::commutative, cohort::workspace{work.memory});
    cohort::copy(g, in, work.out + line * work.length,
                 cohort::transform{[=, scale = 1 / all.sum](float x) { return __expf(x - all.most) * scale; }});
  });
}

constexpr unsigned chained = 200;

// Each sum depends on the last, and comes to the group's size.
template <way Way>
__global__ void __launch_bounds__(threads, 2) chain_sums(job work) {
  bool is_first = true;
  for_each_row<Way>([&](const auto& g, std::size_t /*line*/) {
    if (!cuda::std::exchange(is_first, false)) return;
    const auto size = static_cast<float>(g.size());
    float sum = size;
    for (unsigned i = 0; i < chained; ++i) sum = cohort::reduce(g, sum - size + 1, cohort::workspace{work.memory});
    work.out[grid_rank()] = sum - size;
  });
}

// The whole grid sums all the rows at once, so both sides read the same.
template <way Way>
__global__ void __launch_bounds__(threads, 2) sum_rows(job work) {
  for_each_row<Way>([&](const auto& g, std::size_t line) {
    if (Way == way::whole_grid && line > 0) return;
    const cohort::range in{work.in + line * work.length, Way == way::parts ? work.length : rows * work.length};
    const float sum = cohort::reduce(g, in, cohort::workspace{work.memory});
    if (g.thread_rank() == 0) work.out[line] = sum;
  });
}

action on_grid(void (*kernel)(job), const job& work, unsigned blocks_an_sm) {
  const unsigned blocks = blocks_an_sm * sm_count() / rows * rows;
  return [=] { launch({.blocks = blocks, .threads = threads, .cooperative = true}, kernel, work); };
}

void run() {
  if (!wanted("grid parts/")) return;
  constexpr unsigned length = 1U << 22;
  const buffer<float> in(std::size_t{rows} * length);
  const buffer<float> out(in.size());
  const buffer<std::byte> memory(cohort::workspace_bytes<cohort::reduce, scaled_sum>(2 * sm_count()));
  memory.clear();
  const job work{in.data(), out.data(), length, {memory.data(), memory.size()}};
  for_each_index(in.size(), [x = in.data()] __device__(std::size_t i) { x[i] = 1 + random_normal(i); });
  double total = 0;
  cuda::std::array<double, rows> exponentials{};
  for (std::size_t i = 0; const float x : in.to_host()) {
    total += x;
    exponentials[i++ / length] += std::exp(x);
  }

  row latency("grid parts/sum latency", nanoseconds_each(chained), {.of_peer = 1});
  latency.reset = [&] { out.spoil(); };
  latency.check = [&](side /*who*/) {
    return holds_for_all(rows * threads, [work] __device__(std::size_t i) { return work.out[i] == 0; });
  };
  latency.ours("a quarter of the grid", on_grid(chain_sums<way::parts>, work, 1));
  latency.peer("ours, the whole grid", on_grid(chain_sums<way::whole_grid>, work, 1));
  latency.report();

  row sums("grid parts/sums of 4 rows of 2^22", microseconds, {.of_peer = level_with_peer});
  sums.reset = [&] { out.clear(); };
  sums.check = [&](side /*who*/) {
    const auto found = out.to_host();
    return std::abs(found[0] + found[1] + found[2] + found[3] - total) < 1e-4 * total;
  };
  sums.ours("a part each", on_grid(sum_rows<way::parts>, work, 2));
  sums.peer("ours, one sum on the whole grid", on_grid(sum_rows<way::whole_grid>, work, 2));
  sums.report();

  row r("grid parts/softmax of 4 rows of 2^22", microseconds, {.of_peer = 1});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) {
    return holds_for_all(in.size(), [work, exponentials] __device__(std::size_t i) {
      return fabs(work.out[i] * exponentials[i / length] / exp(double{work.in[i]}) - 1) < 1e-3;
    });
  };
  r.ours("a part each", on_grid(softmax<way::parts>, work, 2));
  r.ours("a part each, online", on_grid(online_softmax<way::parts>, work, 2));
  r.peer("ours, the grid takes them in turn", on_grid(softmax<way::whole_grid>, work, 2));
  r.peer("ours, the grid takes them in turn, online", on_grid(online_softmax<way::whole_grid>, work, 2));
  if (has_clusters()) {
    for (const auto kernel : {softmax<way::clusters>, online_softmax<way::clusters>}) {
      require(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
      r.peer("ours, a cluster of 16 each",
             [&] { launch({.blocks = 16 * rows, .threads = threads, .cluster = 16}, kernel, work); });
    }
  }
  r.report();
}

const topic registered{"7 parts of a grid", run};

}  // namespace
}  // namespace bench::grid_parts
