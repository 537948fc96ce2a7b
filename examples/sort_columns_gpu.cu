// Sorts three whole arrays by one array of keys. A group sorts only its own tile, so CUB finds the order, and a gather
// applies it. Random reads are what cost, so the columns are first packed into rows: one read then serves all three.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <cub/device/device_radix_sort.cuh>
#include <numeric>
#include <random>
#include <vector>

struct alignas(16) row {
  int id;
  float weight;
  double time;
};

// One row of the columns, which a packed row can be assigned to.
struct row_reference {
  int& id;
  float& weight;
  double& time;

  __device__ void operator=(const row& from) const {
    id = from.id;
    weight = from.weight;
    time = from.time;
  }
};

// The columns, as an iterator over their rows.
struct columns {
  int* ids;
  float* weights;
  double* times;

  __device__ columns operator+(std::ptrdiff_t i) const { return {ids + i, weights + i, times + i}; }
  __device__ row_reference operator[](std::ptrdiff_t i) const { return {ids[i], weights[i], times[i]}; }
};

__global__ void pack(columns table, unsigned size, row* rows, unsigned* positions) {
  const auto i = cohort::this_grid{}.thread_rank();
  if (i >= size) return;
  rows[i] = {table.ids[i], table.weights[i], table.times[i]};
  positions[i] = i;
}

// Writes the keys in order to `sorted_keys`, and rearranges the table to match. Equal keys keep their order.
void sort_columns(const unsigned* keys, unsigned* sorted_keys, columns table, unsigned size) {
  constexpr unsigned threads = 256;
  row* rows = nullptr;
  unsigned* positions = nullptr;
  unsigned* order = nullptr;
  void* temporary = nullptr;
  std::size_t bytes = 0;
  cudaMalloc(&rows, size * sizeof(row));
  cudaMalloc(&positions, size * sizeof(unsigned));
  cudaMalloc(&order, size * sizeof(unsigned));
  cub::DeviceRadixSort::SortPairs(nullptr, bytes, keys, sorted_keys, positions, order, size);
  cudaMalloc(&temporary, bytes);

  pack<<<size / threads + 1, threads>>>(table, size, rows, positions);
  cub::DeviceRadixSort::SortPairs(temporary, bytes, keys, sorted_keys, positions, order, size);
  cohort::gather(cohort::whole_gpu{}, cohort::range{order, size}, cohort::column{rows, table});

  for (void* memory : std::initializer_list<void*>{rows, positions, order, temporary}) cudaFree(memory);
}

template <class T>
T* to_device(const std::vector<T>& host) {
  T* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

// Copies back and frees.
template <class T>
std::vector<T> to_host(T* device, std::size_t size) {
  std::vector<T> host(size);
  cudaMemcpy(host.data(), device, size * sizeof(T), cudaMemcpyDeviceToHost);
  cudaFree(device);
  return host;
}

int main() {
  constexpr unsigned size = 1000003;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::vector<unsigned> keys(size);
  std::vector<int> ids(size);
  std::vector<float> weights(size);
  std::vector<double> times(size);
  std::iota(ids.begin(), ids.end(), 0);
  for (unsigned i = 0; i < size; ++i) {
    keys[i] = engine() % size;
    weights[i] = static_cast<float>(engine()) / 3;
    times[i] = static_cast<double>(engine()) / 7;
  }

  unsigned* device_keys = to_device(keys);
  unsigned* device_sorted_keys = to_device(keys);
  const columns table{to_device(ids), to_device(weights), to_device(times)};
  sort_columns(device_keys, device_sorted_keys, table, size);
  const std::vector sorted_keys = to_host(device_sorted_keys, size);
  const std::vector sorted_ids = to_host(table.ids, size);
  const std::vector sorted_weights = to_host(table.weights, size);
  const std::vector sorted_times = to_host(table.times, size);
  cudaFree(device_keys);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }

  std::stable_sort(ids.begin(), ids.end(), [&](int a, int b) { return keys[a] < keys[b]; });
  bool right = sorted_ids == ids;
  for (unsigned i = 0; i < size; ++i) {
    const int from = ids[i];
    right =
        right && sorted_keys[i] == keys[from] && sorted_weights[i] == weights[from] && sorted_times[i] == times[from];
  }
  std::printf("%u rows of three columns: %s\n", size, right ? "correct" : "WRONG");
  return right ? 0 : 1;
}
