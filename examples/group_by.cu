// SELECT customer, SUM(cents), MAX(cents), COUNT(*) FROM sales GROUP BY customer
// The table is sorted by customer, and one pass then folds each run three ways. The host waits for neither call.
#include <cohort/gpu.cuh>
#include <cstdio>
#include <map>
#include <random>

constexpr unsigned sales = 10'000;

struct tables {
  unsigned customer[sales];
  int cents[sales];

  unsigned groups;
  unsigned buyer[sales];
  long long spent[sales];  // a sum is as wide as its destination, so this one does not wrap
  int most[sales];
  int count[sales];
};

void group_by_customer(const cohort::whole_gpu& gpu, tables& t) {
  using namespace cohort;
  sort_by_key(gpu, range{t.customer}, t.cents);
  reduce_by_key(gpu, range{t.customer}, zip{t.cents, t.cents, repeat{1}}, t.buyer, zip{t.spent, t.most, t.count},
                per_field{plus, maximum, plus}, into{&t.groups});
}

struct totals {
  long long spent;
  int most;
  int count;

  bool operator==(const totals&) const = default;
};

int main() try {
  const cohort::whole_gpu gpu;
  tables* t = nullptr;
  cudaMallocManaged(&t, sizeof(tables));
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  std::map<unsigned, totals> expected;
  for (unsigned sale = 0; sale < sales; ++sale) {
    t->customer[sale] = 1'000'000 / (1 + engine() % 3000);
    t->cents[sale] = static_cast<int>(engine() % 2'000'000'000);
    totals& all = expected[t->customer[sale]];
    all = {all.spent + t->cents[sale], std::max(all.most, t->cents[sale]), all.count + 1};
  }

  group_by_customer(gpu, *t);

  bool right = cudaDeviceSynchronize() == cudaSuccess && t->groups == expected.size();
  for (unsigned row = 0; const auto& [customer, all] : expected) {
    right = right && t->buyer[row] == customer && all == totals{t->spent[row], t->most[row], t->count[row]};
    ++row;
  }
  std::printf("%u sales to %zu customers: %s\n", sales, expected.size(), right ? "correct" : "WRONG");
  cudaFree(t);
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
