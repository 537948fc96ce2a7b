// Random programs of verbs on different groups, back to back in one kernel with no barrier between. They find what a
// call leaves behind for the next: scratch that is still being read, a barrier id in use, or a warp in pieces.
#include <cohort/barrier.cuh>
#include <map>

#include "steps.cuh"
#include "support/items.cuh"

namespace mixed {
namespace {

enum class kind : unsigned char {
  block,
  lane_runs,
  labelled,
  strided,
  three_warps,
  tile,
  in_step,
  cluster,
  grid,
  part_of_cluster,
  part_of_grid,
  count
};

constexpr unsigned all_verbs = own_barrier | below_grid | in_block;

constexpr unsigned abilities_of(kind k) {
  if (k == kind::in_step) return below_grid;
  if (k == kind::cluster || k == kind::part_of_cluster) return own_barrier | below_grid;
  return k == kind::grid || k == kind::part_of_grid ? unsigned{own_barrier} : all_verbs;
}

struct layout {
  unsigned threads;  // of a block
  unsigned cluster;
  unsigned blocks;
  unsigned run;     // the size of `lane_runs`, and of `in_step`
  unsigned stride;  // of `strided`
};

__host__ __device__ unsigned label_of(unsigned thread) { return scramble(thread, 1) % 3; }

struct instruction {
  kind group;
  unsigned step;   // of the first sibling, if the siblings are blocks
  unsigned pause;  // the threads with this label sleep first, which splits their warps
  unsigned run;    // the blocks in a part of a cluster or grid
};

// Equal for the threads of the launch that form one group.
std::pair<unsigned, unsigned> group_of(const instruction& next, const layout& shape, unsigned thread) {
  const unsigned block = thread / shape.threads;
  const unsigned t = thread % shape.threads;
  switch (next.group) {
    case kind::block: return {block, 0};
    case kind::lane_runs: return {block, t / 32 * 32 + t % 32 / shape.run};
    case kind::labelled: return {block, t / 32 * 32 + label_of(t)};
    case kind::strided: return {block, t % shape.stride};
    case kind::three_warps: return {block, t / 96};
    case kind::tile: return {block, t / 128};
    case kind::in_step: return {block, t / shape.run};
    case kind::cluster: return {block / shape.cluster, 0};
    case kind::part_of_cluster: return {block / shape.cluster, block % shape.cluster / next.run};
    case kind::part_of_grid: return {0, block / next.run};
    default: return {0, 0};
  }
}

using hierarchy = cohort::hierarchy<cohort::max_block_size<256>>;

template <kind Kind>
constexpr unsigned abilities = abilities_of(Kind);

// `tasks` and `results` have an entry for each instruction and thread.
__global__ void __launch_bounds__(256)
    run_program(layout shape, cuda::std::span<const instruction> program, const task* tasks, digest* results) {
  using cohort::generic_group;
  using cohort::gpu_thread;
  const cohort::this_block<hierarchy> block;
  const cohort::this_warp<hierarchy> warp;
  const cohort::this_grid<hierarchy> grid;
  const generic_group strided{gpu_thread, block, cohort::stride_by{shape.stride},
                              test::makers::shared_barriers<test::makers::strided_threads>()};
  const unsigned label = label_of(block.thread_rank());

  auto at = grid.thread_rank();
  for (const instruction next : program) {
    const auto run_on = [&]<kind Kind>(std::integral_constant<kind, Kind> /*kind*/, const auto& make_group) {
      if (next.group == Kind) results[at] = steps::run<abilities<Kind>>(tasks[at].step, make_group(), tasks[at]);
    };
#define COHORT_ON(name, ...) run_on(std::integral_constant<kind, kind::name>{}, [&] { return __VA_ARGS__; })
    if (label == next.pause) __nanosleep(500);
    COHORT_ON(block, block);
    COHORT_ON(lane_runs, generic_group{gpu_thread, warp, cohort::group_by{shape.run, cohort::ragged}});
    COHORT_ON(labelled, generic_group{gpu_thread, warp, cohort::labeled_partition{label}});
    COHORT_ON(strided, cohort::group_view{strided});
    COHORT_ON(three_warps, generic_group{cohort::warp, block, cohort::group_by{3, cohort::ragged},
                                         cohort::interwarp_synchronizer<3>{}});
    COHORT_ON(tile, cohort::tile<128>(block));
    COHORT_ON(in_step, cohort::virtual_group{gpu_thread, block, cohort::group_by{shape.run, cohort::ragged}});
    COHORT_ON(cluster, cohort::this_cluster<hierarchy>{});
    COHORT_ON(grid, grid);
    const cohort::group_by runs{next.run, cohort::ragged};
    COHORT_ON(part_of_cluster, generic_group{cohort::block, cohort::this_cluster<hierarchy>{}, runs});
    COHORT_ON(part_of_grid, generic_group{cohort::block, grid, runs});
#undef COHORT_ON
    at += grid.size();
  }
}

unsigned below(unsigned bound) { return test::random_value<unsigned>(0, bound - 1); }

unsigned random_step(kind group) {
  while (true) {
    if (const unsigned step = below(steps::count); steps::suits(step, abilities_of(group))) return step;
  }
}

std::vector<instruction> random_program(unsigned length, std::initializer_list<kind> left_out) {
  std::vector<instruction> program;
  while (program.size() < length) {
    instruction next{static_cast<kind>(below(static_cast<unsigned>(kind::count))), below(steps::count), below(9),
                     1 + below(3)};
    // One verb on two groups in turn is the likeliest to meet itself in scratch.
    if (!program.empty() && below(3) == 0) next.step = program.back().step;
    if (steps::suits(next.step, abilities_of(next.group)) && std::ranges::count(left_out, next.group) == 0) {
      program.push_back(next);
    }
  }
  return program;
}

void check_program(unsigned threads, unsigned length, std::initializer_list<kind> left_out) {
  const unsigned cluster = test::has_clusters() ? 1 + below(3) : 1;
  const layout shape{threads, cluster, cluster * (1 + below(cluster == 1 ? 4 : 2)), 1 + below(32),
                     1 + below(std::min(threads, 8U))};
  const unsigned everyone = shape.blocks * threads;
  const std::vector<instruction> program = random_program(length, left_out);
  const test::buffer<unsigned> memory(length * everyone * items);
  const test::buffer<std::byte> workspace(cohort::workspace_bytes<cohort::partition_by>(shape.blocks), {});

  std::vector<task> tasks(length * everyone);
  digests expected(tasks.size());
  unsigned* free_memory = memory.data();
  for (unsigned i = 0; i < length; ++i) {
    std::map<std::pair<unsigned, unsigned>, std::vector<unsigned>> groups;
    for (unsigned t = 0; t < everyone; ++t) groups[group_of(program[i], shape, t)].push_back(i * everyone + t);
    for (const auto& [name, members] : groups) {
      const auto size = static_cast<unsigned>(members.size());
      task work{program[i].step, test::random_bits(), size, free_memory, {workspace.data(), workspace.size()}};
      if (program[i].group >= kind::part_of_cluster && name.second > 0) work.step = random_step(program[i].group);
      const digests answers = steps::model(work.step, work);
      for (unsigned r = 0; r < size; ++r) {
        tasks[members[r]] = work;
        expected[members[r]] = answers[r];
      }
      free_memory += size * items;
    }
  }

  const test::buffer instructions{program};
  const test::buffer on_device{tasks};
  const test::buffer<digest> results(tasks.size());
  test::launch({.grid = shape.blocks,
                .block = threads,
                .cluster = cluster,
                .shared_bytes = cohort::scratch_bytes<cohort::top_k, cohort::this_cluster<hierarchy>, float>(),
                .cooperative = true},
               run_program, shape, {instructions.data(), length}, on_device.data(), results.data());

  const std::ptrdiff_t wrong = test::first_mismatch(results.to_host(), expected);
  const instruction blamed = program[std::max<std::ptrdiff_t>(wrong, 0) / everyone];
  CAPTURE(threads, cluster, shape.blocks, shape.run, shape.stride, blamed.group, blamed.run,
          tasks[std::max<std::ptrdiff_t>(wrong, 0)].step);
  CHECK(wrong == test::same);
}

const unsigned length = test::size_for(50, 200, 400);

}  // namespace

TEST_CASE("random programs of verbs on mixed groups agree with the host's model") {
  for (const unsigned threads : {1U, 2 + below(31), 33 + below(64)})
    check_program(threads, length, {kind::tile, kind::part_of_cluster});
  check_program(128, length, {kind::three_warps, kind::part_of_cluster});
}

// racecheck knows neither. tests/toolchains/named_barriers.cu shows that its reports for such barriers are false.
TEST_CASE("the same with parts of a cluster, and named barriers of different sizes", "[no-racecheck]") {
  for (const unsigned threads : {1U, 2 + below(95)}) check_program(threads, length, {kind::tile});
  check_program(97 + below(160), length, {kind::tile});
  check_program(128, length, {});
  check_program(256, length, {});
}

}  // namespace mixed
