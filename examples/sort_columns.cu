// Sorts a whole table by one of its columns, in place. Rows with equal keys keep their order.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

void sort_table(cohort::whole_gpu& gpu, std::size_t rows, unsigned* keys, int* ids, float* weights, double* times) {
  cohort::sort_by_key(gpu, cohort::range{keys, rows}, ids, weights, times);
}

template <class T>
T* to_device(const std::vector<T>& host) {
  T* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

// Frees the column, having checked that it is `given` in that order.
template <class T>
bool follows(T* device, const std::vector<T>& given, const std::vector<int>& order) {
  std::vector<T> found(given.size());
  cudaMemcpy(found.data(), device, found.size() * sizeof(T), cudaMemcpyDeviceToHost);
  cudaFree(device);
  return std::ranges::equal(found, order, {}, {}, [&](int row) { return given[row]; });
}

int main() try {
#ifdef COHORT_SIMULATOR
  constexpr unsigned rows = 20'003;
#else
  constexpr unsigned rows = 1'000'003;
#endif
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::vector<unsigned> keys(rows);
  std::vector<int> ids(rows);
  std::vector<float> weights(rows);
  std::vector<double> times(rows);
  std::iota(ids.begin(), ids.end(), 0);
  for (unsigned i = 0; i < rows; ++i) {
    keys[i] = engine() % rows;
    weights[i] = static_cast<float>(engine()) / 3;
    times[i] = i * 0.001;
  }
  std::vector<int> order = ids;
  std::ranges::stable_sort(order, {}, [&](int row) { return keys[row]; });

  unsigned* on_keys = to_device(keys);
  int* on_ids = to_device(ids);
  float* on_weights = to_device(weights);
  double* on_times = to_device(times);
  cohort::whole_gpu gpu;
  sort_table(gpu, rows, on_keys, on_ids, on_weights, on_times);

  const bool checks[] = {follows(on_keys, keys, order), follows(on_ids, ids, order),
                         follows(on_weights, weights, order), follows(on_times, times, order)};
  const bool right = std::ranges::count(checks, false) == 0;
  std::printf("%u rows of four columns: %s\n", rows, right ? "correct" : "WRONG");
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
