// A sparse matrix in compressed rows, times a vector. No mix of row lengths slows it down.
#include <cohort/gpu.cuh>
#include <cstdio>
#include <random>
#include <span>

struct sparse_matrix {
  cohort::range<const int*> offsets;  // one more than the rows
  cohort::range<const float*> entries;
  const int* columns;
};

struct times_vector {
  const int* columns;
  const float* vector;

  __device__ float operator()(float entry, std::size_t at) const { return entry * vector[columns[at]]; }
};

void multiply(cohort::whole_gpu& gpu, const sparse_matrix& matrix, const float* vector, float* out) {
  cohort::reduce(gpu, cohort::segments{matrix.entries, matrix.offsets}, out,
                 cohort::transform{times_vector{matrix.columns, vector}});
}

template <class T>
T* managed(std::size_t count) {
  T* memory = nullptr;
  cudaMallocManaged(&memory, count * sizeof(T));
  return memory;
}

int main() try {
  constexpr int size = 2000;
  cohort::whole_gpu gpu;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  const auto below = [&](unsigned bound) { return static_cast<int>(engine() % bound); };
  int* offsets = managed<int>(size + 1);
  offsets[0] = 0;
  for (int row = 0; row < size; ++row) offsets[row + 1] = offsets[row] + size / (1 + below(size)) - 1;
  auto* entries = managed<float>(offsets[size]);
  int* columns = managed<int>(offsets[size]);
  auto* vector = managed<float>(size);
  auto* product = managed<float>(size);
  for (float& entry : std::span(entries, offsets[size])) entry = static_cast<float>(below(9));
  for (int& column : std::span(columns, offsets[size])) column = below(size);
  for (float& x : std::span(vector, size)) x = static_cast<float>(below(9));

  multiply(gpu, {{offsets, size + 1}, {entries, offsets[size]}, columns}, vector, product);

  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (int row = 0; right && row < size; ++row) {
    float sum = 0;
    for (int at = offsets[row]; at < offsets[row + 1]; ++at) sum += entries[at] * vector[columns[at]];
    right = product[row] == sum;
  }
  std::printf("%d rows with %d entries: %s\n", size, offsets[size], right ? "correct" : "WRONG");
  for (void* memory : std::initializer_list<void*>{offsets, entries, columns, vector, product}) cudaFree(memory);
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
