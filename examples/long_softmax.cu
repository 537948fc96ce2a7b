// Softmax of a few rows that are too long for a cluster. Each row takes its own part of a cooperative grid, so the rows
// proceed at their own pace and every SM has work.
#include <algorithm>
#include <cmath>
#include <cohort/load_store.cuh>
#include <cohort/reduce.cuh>
#include <cstdio>
#include <random>
#include <vector>

constexpr unsigned threads = 512;

struct matrix {
  float* values;
  unsigned rows;
  std::size_t columns;
};

// The grid has the same number of blocks for each row. All the parts pass the one workspace.
__global__ void __launch_bounds__(threads) softmax(matrix m, cuda::std::span<unsigned char> memory) {
  const cohort::this_grid grid{cohort::max_block_size<threads>()};
  const cohort::generic_group part{cohort::block, grid, cohort::group_by{gridDim.x / m.rows}};
  const cohort::range row{m.values + part.rank(grid) * m.columns, m.columns};
  const cohort::workspace workspace{memory};

  const float greatest = cohort::reduce(part, row, cohort::maximum, workspace);
  const auto weight = [=](float x) { return __expf(x - greatest); };
  const float sum = cohort::reduce(part, row, cohort::transform{weight}, workspace);
  part.sync();  // a reduction is no barrier, and the row is about to change
  cohort::for_each(part, row, [=](float& x) { x = weight(x) / sum; });
}

// The GPU must have an SM for each row.
cudaError_t run_softmax(matrix m) {
  int sms = 6;
#ifndef COHORT_SIMULATOR
  cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
#endif
  const unsigned blocks = sms / m.rows * m.rows;
  const std::size_t bytes = cohort::workspace_bytes<cohort::reduce, float>(blocks);
  unsigned char* memory = nullptr;
  cudaMalloc(&memory, bytes);
  cudaMemset(memory, 0, bytes);
  cuda::std::span workspace{memory, bytes};
#ifdef COHORT_SIMULATOR
  cohort::sim::launch({.grid = blocks, .block = 64, .cooperative = true}, softmax, m, workspace);
#else
  void* arguments[] = {&m, &workspace};
  cudaLaunchCooperativeKernel(softmax, blocks, threads, arguments);
#endif
  cudaDeviceSynchronize();
  cudaFree(memory);
  return cudaGetLastError();
}

int main() {
  matrix m{nullptr, 3, 300'001};
  std::vector<float> input(m.rows * m.columns);
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::ranges::generate(input, [&] { return std::normal_distribution<float>{0, 3}(engine); });
  cudaMallocManaged(&m.values, input.size() * sizeof(float));
  std::ranges::copy(input, m.values);

  if (const cudaError_t status = run_softmax(m); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }

  bool right = true;
  for (std::size_t row = 0; row < input.size(); row += m.columns) {
    const auto power = [&](std::size_t i) { return std::exp(double{input[row + i]}); };
    double sum = 0;
    for (std::size_t i = 0; i < m.columns; ++i) sum += power(i);
    for (std::size_t i = 0; i < m.columns; ++i)
      right = right && std::abs(m.values[row + i] * sum / power(i) - 1) < 1e-3;
  }
  std::printf("%u rows of %zu: %s\n", m.rows, m.columns, right ? "correct" : "WRONG");
  cudaFree(m.values);
  return right ? 0 : 1;
}
