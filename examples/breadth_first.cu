// Breadth-first search, a level at a time. The threads share out a frontier's edges evenly, whatever the degrees.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <queue>
#include <random>
#include <vector>

constexpr int unseen = -1;

struct search {
  const int* offsets;  // of each vertex's edges
  const int* edges;
  int* levels;
  int* starts;   // room for one more than the vertices
  int* reached;  // room for the edges
};

struct degree_of {
  const int* offsets;

  __device__ int operator()(int vertex) const { return offsets[vertex + 1] - offsets[vertex]; }
};

struct follow_edge {
  search state;
  const int* frontier;
  int level;

  __device__ void operator()(std::size_t i, std::size_t rank, std::size_t at) const {
    const int vertex = state.edges[state.offsets[frontier[i]] + rank];
    state.reached[at] = atomicCAS(state.levels + vertex, unseen, level) == unseen ? vertex : unseen;
  }
};

struct is_new {
  __device__ bool operator()(int vertex) const { return vertex != unseen; }
};

// Replaces the frontier with the next, and returns its size.
std::size_t step(cohort::whole_gpu& gpu, const search& state, cohort::range<int*> frontier, int level) {
  const cohort::transform degrees{degree_of{state.offsets}};
  cohort::exclusive_scan(gpu, frontier, state.starts, degrees, cohort::total{state.starts + frontier.count});
  cohort::expand(gpu, cohort::range{state.starts, frontier.count + 1}, follow_edge{state, frontier.first, level});
  const int edges = cohort::reduce(gpu, frontier, degrees);
  return cohort::compact(gpu, cohort::range{state.reached, edges}, is_new{}, frontier.first);
}

int* managed(const std::vector<int>& values) {
  int* memory = nullptr;
  cudaMallocManaged(&memory, values.size() * sizeof(int));
  std::ranges::copy(values, memory);
  return memory;
}

int main() try {
  constexpr int vertices = 1000;
  cohort::whole_gpu gpu;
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

  const search state{managed(offsets), managed(edges), managed(expected), managed(offsets), managed(edges)};
  int* frontier = managed(std::vector<int>(vertices, 0));
  int level = 0;
  for (std::size_t size = 1; size > 0;) size = step(gpu, state, {frontier, size}, ++level);

  for (std::queue<int> waiting({0}); !waiting.empty(); waiting.pop()) {
    for (int at = offsets[waiting.front()]; at < offsets[waiting.front() + 1]; ++at) {
      if (expected[edges[at]] != unseen) continue;
      expected[edges[at]] = expected[waiting.front()] + 1;
      waiting.push(edges[at]);
    }
  }
  const bool right = std::equal(expected.begin(), expected.end(), state.levels);
  std::printf("%d vertices in %d levels: %s\n", vertices, level, right ? "correct" : "WRONG");
  for (const int* memory : std::initializer_list<const int*>{state.offsets, state.edges, state.levels, state.starts,
                                                             state.reached, frontier})
    cudaFree(const_cast<int*>(memory));
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
