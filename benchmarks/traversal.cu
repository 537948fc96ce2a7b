// Breadth-first search in one cooperative kernel, of a graph whose degrees follow a power law and of one like a road
// map. The peer is written by hand.
#include <cooperative_groups.h>

#include <cohort/ragged.cuh>
#include <cohort/scan.cuh>
#include <numeric>

#include "harness.cuh"

namespace bench::traversal {
namespace {

constexpr int unseen = -1;
constexpr std::size_t most_levels = 1 << 14;
constexpr unsigned threads = 512;

struct job {
  const int* offsets;
  const int* edges;
  int* levels;
  int* queue;
  int* sizes;  // of each level, and then for the peer the number of its pieces
  int* starts;
  int2* pieces;

  [[nodiscard]] __device__ bool claims(int vertex, int level) const {
    return levels[vertex] == unseen && atomicCAS(levels + vertex, unseen, level) == unseen;
  }
};

template <unsigned BlocksAnSm>
__global__ void __launch_bounds__(threads, BlocksAnSm) with_cohort(job work, cuda::std::span<std::byte> memory) {
  const cohort::this_grid grid{cohort::block_dims<threads>()};
  const cohort::transform degree{[&](int vertex) { return work.offsets[vertex + 1] - work.offsets[vertex]; }};
  int* frontier = work.queue;
  for (int level = 1, size = 1; size > 0; frontier += size, size = work.sizes[level++]) {
    int edges = 0;
    cohort::exclusive_scan(grid, cohort::range{frontier, size}, work.starts, degree, cohort::total{edges},
                           cohort::workspace{memory});
    if (grid.thread_rank() == 0) work.starts[size] = edges;
    grid.sync();
    cohort::expand(grid, cohort::range{work.starts, size + 1}, [&](std::size_t i, std::size_t k, std::size_t /*at*/) {
      const int vertex = work.edges[work.offsets[frontier[i]] + k];
      if (work.claims(vertex, level)) frontier[size + atomicAdd(work.sizes + level, 1)] = vertex;
    });
    grid.sync();
  }
}

// A thread follows the edges of a small vertex. Whoever finds a large one cuts its edges into pieces, each for a warp.
__global__ void __launch_bounds__(threads) by_hand(job work) {
  constexpr int small = 8;
  constexpr int piece = 256;
  const auto grid = cooperative_groups::this_grid();
  const auto rank = static_cast<int>(grid.thread_rank());
  const auto all = static_cast<int>(grid.size());
  int2 begin{0, 0};  // of this level's vertices and pieces
  int2 end{0, 0};
  int level = 0;
  const auto enqueue = [&](int vertex) {
    const int first = work.offsets[vertex];
    const int last = work.offsets[vertex + 1];
    if (last - first <= small) {
      work.queue[end.x + atomicAdd(work.sizes + level, 1)] = vertex;
      return;
    }
    int at = end.y + atomicAdd(work.sizes + most_levels + level, (last - first + piece - 1) / piece);
    for (int edge = first; edge < last; edge += piece) work.pieces[at++] = {edge, min(edge + piece, last)};
  };
  const auto follow = [&](int first, int last, int step) {
    for (int edge = first; edge < last; edge += step) {
      if (work.claims(work.edges[edge], level)) enqueue(work.edges[edge]);
    }
  };
  if (rank == 0) enqueue(0);
  do {
    grid.sync();
    begin = end;
    end = {end.x + work.sizes[level], end.y + work.sizes[most_levels + level]};
    ++level;
    for (int i = begin.x + rank; i < end.x; i += all)
      follow(work.offsets[work.queue[i]], work.offsets[work.queue[i] + 1], 1);
    for (int i = begin.y + rank / 32; i < end.y; i += all / 32)
      follow(work.pieces[i].x + rank % 32, work.pieces[i].y, 32);
  } while (end.x > begin.x || end.y > begin.y);
}

// The roads are 70% of a square lattice, with its whole first row. The other graph is R-MAT. A loop stands for no link.
__device__ int2 link_of(bool is_road, std::size_t number) {
  if (is_road) {
    constexpr int side = 2048;
    const auto from = static_cast<int>(number / 2);
    const bool has_next = (number % 2 == 0 ? from / side : from % side) + 1 < side;
    const bool exists = has_next && (from < side || random_bits(number, 1) % 10 < 7);
    return {from, exists ? from + (number % 2 == 0 ? side : 1) : from};
  }
  constexpr unsigned bits = 21;
  uint2 ends{0, 0};
  for (unsigned bit = 0; bit < bits; ++bit) {
    const unsigned luck = random_bits(number, bit) % 100;
    ends = {2 * ends.x + (luck >= 76 ? 1 : 0), 2 * ends.y + ((luck >= 57 && luck < 76) || luck >= 95 ? 1 : 0)};
  }
  const auto shuffled = [](unsigned vertex) {
    vertex = vertex * 0x9e3779b1U % (1U << bits);
    return static_cast<int>(vertex ^ vertex >> 11);
  };
  return {shuffled(ends.x), shuffled(ends.y)};
}

std::vector<int> levels_on_host(const std::vector<int>& offsets, const std::vector<int>& edges) {
  std::vector<int> levels(offsets.size() - 1, unseen);
  std::vector<int> queue{0};
  levels[0] = 0;
  for (std::size_t i = 0; i < queue.size(); ++i) {
    for (int at = offsets[queue[i]]; at < offsets[queue[i] + 1]; ++at) {
      if (levels[edges[at]] != unseen) continue;
      levels[edges[at]] = levels[queue[i]] + 1;
      queue.push_back(edges[at]);
    }
  }
  return levels;
}

void compare(bool is_road) {
  const std::string name = std::string("breadth-first search, ") + (is_road ? "roads" : "power law");
  if (!wanted("jobs/" + name)) return;
  const std::size_t vertices = is_road ? 1 << 22 : 1 << 21;
  const std::size_t links = vertices * (is_road ? 2 : 16);
  const buffer<int> offsets(vertices + 1);
  const buffer<int> edges(2 * links);
  offsets.clear();
  for_each_index(links, [is_road, degrees = offsets.data()] __device__(std::size_t i) {
    const int2 link = link_of(is_road, i);
    if (link.x == link.y) return;
    atomicAdd(degrees + link.x, 1);
    atomicAdd(degrees + link.y, 1);
  });
  std::vector<int> ends = offsets.to_host();
  std::inclusive_scan(ends.begin(), ends.end(), ends.begin());
  require(cudaMemcpy(offsets.data(), ends.data(), offsets.bytes(), cudaMemcpyHostToDevice));
  for_each_index(links, [is_road, next = offsets.data(), out = edges.data()] __device__(std::size_t i) {
    const int2 link = link_of(is_road, i);
    if (link.x == link.y) return;
    out[atomicSub(next + link.x, 1) - 1] = link.y;
    out[atomicSub(next + link.y, 1) - 1] = link.x;
  });
  const std::vector<int> expected = levels_on_host(offsets.to_host(), edges.to_host());

  const buffer<int> levels(vertices);
  const buffer<int> queue(vertices + 1);
  const buffer<int> sizes(2 * most_levels);
  const buffer<int> starts(vertices + 1);
  const buffer<int2> pieces(2 * vertices);
  const buffer<std::byte> memory(cohort::workspace_bytes<cohort::exclusive_scan, int>(4 * sm_count()));
  memory.clear();
  const job work{offsets.data(), edges.data(), levels.data(), queue.data(), sizes.data(), starts.data(), pieces.data()};
  const auto search = [&](auto kernel, unsigned blocks_an_sm, auto... more) {
    return [=, &levels, &sizes] {
      require(cudaMemsetAsync(work.levels, 0xff, levels.bytes(), stream()));
      require(cudaMemsetAsync(work.sizes, 0, sizes.bytes(), stream()));
      for (int* first : {work.levels, work.queue}) require(cudaMemsetAsync(first, 0, sizeof(int), stream()));
      launch({.blocks = blocks_an_sm * sm_count(), .threads = threads, .cooperative = true, .queue = stream()}, kernel,
             work, more...);
    };
  };
  int resident = 0;
  require(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, by_hand, threads, 0));
  whole_job(name, is_road ? 0.85 : 0.95, [&](row& r) {
    r.calls = 1;
    r.reset = [&] { levels.clear(); };
    r.check = [&](side /*who*/) { return levels.to_host() == expected; };
    const cuda::std::span lent{memory.data(), memory.size()};
    r.ours("1/SM", search(with_cohort<1>, 1, lent));
    if (!is_road) {  // the syncs of a road map's many levels are quicker between fewer blocks
      r.ours("2/SM", search(with_cohort<2>, 2, lent));
      if (resident >= 4) {
        r.ours("3/SM", search(with_cohort<3>, 3, lent));
        r.ours("4/SM", search(with_cohort<4>, 4, lent));
      }
    }
    r.peer("by hand, 1/SM", search(by_hand, 1));
    r.peer("by hand, " + std::to_string(resident) + "/SM", search(by_hand, resident));
  });
}

void run() {
  compare(false);
  compare(true);
}

const topic registered{"0 whole jobs: traversal", run};

}  // namespace
}  // namespace bench::traversal
