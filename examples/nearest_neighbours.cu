// The k nearest points to each query, by brute force. A warp takes a query, and no distance is ever stored.
#include <algorithm>
#include <cohort/select.cuh>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

constexpr unsigned k = 10;
constexpr unsigned threads = 128;

struct point {
  float x, y, z;
};

__host__ __device__ float squared_distance(const point& a, const point& b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

// The queries are the first points.
__global__ void __launch_bounds__(threads) find_nearest(const point* points, unsigned count, unsigned* nearest) {
  const cohort::this_warp warp{cohort::block_dims<threads>()};
  const std::size_t number = warp.rank(cohort::grid);
  const point query = points[number];
  cohort::top_k_accumulator<float, k> best{warp, k, cohort::smallest};
  for (unsigned first = 0; first < count; first += 32) {
    const unsigned at = min(first + warp.thread_rank(), count - 1);
    best.add(squared_distance(query, points[at]), at, cohort::valid{count - first});
  }
  best.finish(cohort::discard, nearest + number * k);
}

int main() {
  constexpr unsigned count = 5003;
  constexpr unsigned queries = 2 * threads / 32;
  point* points = nullptr;
  unsigned* nearest = nullptr;
  cudaMallocManaged(&points, count * sizeof(point));
  if (cudaMallocManaged(&nearest, queries * k * sizeof(unsigned)) != cudaSuccess) return std::puts("no memory"), 1;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  const auto coordinate = [&] { return static_cast<float>(engine() % 32); };  // with ties
  std::generate_n(points, count, [&] { return point{coordinate(), coordinate(), coordinate()}; });

#ifdef COHORT_SIMULATOR
  cohort::sim::launch({.grid = queries * 32 / threads, .block = threads}, find_nearest, points, count, nearest);
#else
  find_nearest<<<queries * 32 / threads, threads>>>(points, count, nearest);
#endif
  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (unsigned query = 0; right && query < queries; ++query) {
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0U);
    std::ranges::stable_sort(order, {}, [&](unsigned at) { return squared_distance(points[query], points[at]); });
    right = std::equal(order.begin(), order.begin() + k, nearest + query * k);
  }
  std::printf("the %u nearest of %u points to %u queries: %s\n", k, count, queries, right ? "correct" : "WRONG");
  cudaFree(points);
  cudaFree(nearest);
  return right ? 0 : 1;
}
