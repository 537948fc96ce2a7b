// Breadth-first search in one cooperative kernel. At each level the grid's threads divide the frontier's edges evenly,
// whatever the degrees of its vertices.
#include <algorithm>
#include <cohort/ragged.cuh>
#include <cohort/scan.cuh>
#include <cstdio>
#include <queue>
#include <random>
#include <vector>

using std::size_t;
constexpr int unseen = -1;
constexpr unsigned threads = 512;

struct search {
  const int* offsets;  // of each vertex's edges
  const int* edges;
  int* levels;  // 0 for the source, and otherwise unseen
  int* queue;   // the source, and room for the other vertices
  int* sizes;   // of each level: zeros, one more than the vertices
  int* starts;  // room for one more than the vertices
  cuda::std::span<int> workspace;
};

__global__ void __launch_bounds__(threads) breadth_first(search s) {
  const cohort::this_grid grid{cohort::max_block_size<threads>()};
  const cohort::transform degree{[&](int vertex) { return s.offsets[vertex + 1] - s.offsets[vertex]; }};
  int* frontier = s.queue;
  for (int level = 1, size = 1; size > 0; frontier += size, size = s.sizes[level++]) {
    int edges = 0;
    cohort::exclusive_scan(grid, cohort::range{frontier, size}, s.starts, degree, cohort::total{edges},
                           cohort::workspace{s.workspace});
    if (grid.thread_rank() == 0) s.starts[size] = edges;
    grid.sync();
    cohort::expand(grid, cohort::range{s.starts, size + 1}, [&](size_t i, size_t edge, size_t /*position*/) {
      const int vertex = s.edges[s.offsets[frontier[i]] + edge];
      if (atomicCAS(s.levels + vertex, unseen, level) == unseen)
        frontier[size + atomicAdd(s.sizes + level, 1)] = vertex;
    });
    grid.sync();
  }
}

int* managed(const std::vector<int>& values) {
  int* memory = nullptr;
  cudaMallocManaged(&memory, values.size() * sizeof(int));
  std::ranges::copy(values, memory);
  return memory;
}

int* zeros(size_t count) { return managed(std::vector<int>(count)); }

int main() {
  constexpr int vertices = 1000;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::vector<int> offsets{0};
  std::vector<int> edges;
  for (int vertex = 0; vertex < vertices; ++vertex) {
    for (auto degree = vertices / (1 + engine() % vertices); degree > 0; --degree)
      edges.push_back(static_cast<int>(engine() % vertices));
    offsets.push_back(static_cast<int>(edges.size()));
  }
  std::vector<int> expected(vertices, unseen);
  expected[0] = 0;

  int blocks = 3;
#ifndef COHORT_SIMULATOR
  cudaDeviceGetAttribute(&blocks, cudaDevAttrMultiProcessorCount, 0);
#endif
  const size_t words = cohort::workspace_bytes<cohort::exclusive_scan, int>(blocks) / sizeof(int);
  search s{managed(offsets),    managed(edges),      managed(expected),    zeros(vertices),
           zeros(vertices + 1), zeros(vertices + 1), {zeros(words), words}};
#ifdef COHORT_SIMULATOR
  cohort::sim::launch({.grid = static_cast<unsigned>(blocks), .block = 64, .cooperative = true}, breadth_first, s);
#else
  void* arguments[] = {&s};
  cudaLaunchCooperativeKernel(breadth_first, blocks, threads, arguments);
#endif
  cudaDeviceSynchronize();
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }

  for (std::queue<int> waiting({0}); !waiting.empty(); waiting.pop()) {
    for (int at = offsets[waiting.front()]; at < offsets[waiting.front() + 1]; ++at) {
      if (expected[edges[at]] != unseen) continue;
      expected[edges[at]] = expected[waiting.front()] + 1;
      waiting.push(edges[at]);
    }
  }
  const bool right = std::equal(expected.begin(), expected.end(), s.levels);
  std::printf("%d vertices in %d levels: %s\n", vertices, std::ranges::max(expected) + 1, right ? "correct" : "WRONG");
  for (const int* memory :
       std::initializer_list<const int*>{s.offsets, s.edges, s.levels, s.queue, s.sizes, s.starts, s.workspace.data()})
    cudaFree(const_cast<int*>(memory));
  return right ? 0 : 1;
}
