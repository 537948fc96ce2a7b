// The total that each customer has spent: a table is sorted by customer, and each run is added up, all in place.
#include <cohort/gpu.cuh>
#include <cstdio>
#include <map>
#include <random>

// Leaves each customer and their total at the start of the columns, and returns how many there are.
std::size_t total_by_customer(cohort::whole_gpu& gpu, cohort::range<unsigned*> customers, int* cents) {
  cohort::sort_by_key(gpu, customers, cents);
  return cohort::reduce_by_key(gpu, customers, cents, customers, cents);
}

int main() try {
  constexpr unsigned sales = 10'000;
  cohort::whole_gpu gpu;
  unsigned* customers = nullptr;
  int* cents = nullptr;
  cudaMallocManaged(&customers, sales * sizeof(unsigned));
  cudaMallocManaged(&cents, sales * sizeof(int));
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::map<unsigned, int> expected;
  for (unsigned sale = 0; sale < sales; ++sale) {
    customers[sale] = 1'000'000 / (1 + engine() % 3000);
    cents[sale] = static_cast<int>(engine() % 10'000);
    expected[customers[sale]] += cents[sale];
  }

  const std::size_t count = total_by_customer(gpu, {customers, sales}, cents);

  bool right = count == expected.size();
  for (unsigned row = 0; const auto& [customer, total] : expected) {
    right = right && customers[row] == customer && cents[row] == total;
    ++row;
  }
  std::printf("%u sales to %zu customers: %s\n", sales, count, right ? "correct" : "WRONG");
  cudaFree(customers);
  cudaFree(cents);
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
