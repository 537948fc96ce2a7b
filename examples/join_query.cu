// A query with a filter, a join, a sum by group and a top 10, after query 3 of TPC-H:
//
//   SELECT key FROM orders JOIN lines USING (key) WHERE placed < today AND shipped > today
//   GROUP BY key ORDER BY SUM(cents) DESC, placed LIMIT 10
//
// The lines ascend by key, so the join is two searches. The host waits for no call, and the query can be one CUDA
// graph.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdio>
#include <random>
#include <tuple>
#include <vector>

constexpr int orders = 3'000;
constexpr int lines = 4 * orders;
constexpr int today = 200;
constexpr int wanted = 10;

struct tables {
  int order_key[orders];
  int placed[orders];
  int line_key[lines];
  int shipped[lines];
  int cents[lines];

  int open;  // how many orders pass the filter; the next five arrays have a row for each
  int key[orders];
  int date[orders];
  int first_line[orders];
  int end_line[orders];
  long long revenue[orders];
  int best_row[wanted];
  int best_key[wanted];
};

struct is_before_today {
  __device__ bool operator()(int date) const { return date < today; }
};

struct cents_to_ship {
  __device__ int operator()(cuda::std::tuple<int, int> line) const {
    const auto [shipped, cents] = line;
    return shipped > today ? cents : 0;
  }
};

// At least `wanted` orders must pass the filter.
void top_orders(const cohort::whole_gpu& gpu, tables& t) {
  using namespace cohort;
  compact(gpu, range{t.placed}, is_before_today{}, t.date, column{t.order_key, t.key}, into{&t.open});
  const count_at open{&t.open, orders};
  lower_bound(gpu, range{t.line_key}, range{t.key, open}, t.first_line);
  upper_bound(gpu, range{t.line_key}, range{t.key, open}, t.end_line);
  const segments lines_of_order{range{zip{t.shipped, t.cents}, lines}, range{t.first_line, open}, t.end_line};
  reduce(gpu, lines_of_order, t.revenue, transform{cents_to_ship{}});
  top_k(gpu, range{zip{t.revenue, t.date}, open}, wanted, discard, t.best_row, descending_in<1>, into{discard});
  gather(gpu, range{t.best_row}, column{t.key, t.best_key});
}

int main() try {
  const cohort::whole_gpu gpu;
  tables* t = nullptr;
  cudaMallocManaged(&t, sizeof(tables));
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data on every run
  const auto below = [&](unsigned bound) { return static_cast<int>(engine() % bound); };
  for (int order = 0; order < orders; ++order) {
    t->order_key[order] = 7 * order;
    t->placed[order] = below(2 * today);
  }
  std::ranges::generate(t->line_key, [&] { return 7 * below(orders); });
  std::ranges::sort(t->line_key);
  std::vector<long long> revenue(orders);
  for (int line = 0; line < lines; ++line) {
    const int order = t->line_key[line] / 7;
    t->shipped[line] = t->placed[order] + below(100);
    t->cents[line] = 1000 * below(10);
    if (t->shipped[line] > today) revenue[order] += t->cents[line];
  }
  std::vector<std::tuple<long long, int, int>> ranking;
  for (int order = 0; order < orders; ++order) {
    if (t->placed[order] < today) ranking.emplace_back(-revenue[order], t->placed[order], t->order_key[order]);
  }
  std::ranges::sort(ranking);

  top_orders(gpu, *t);

  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (int i = 0; i < wanted; ++i) right = right && t->best_key[i] == std::get<2>(ranking[i]);
  std::printf("the top %d of %zu open orders: %s\n", wanted, ranking.size(), right ? "correct" : "WRONG");
  cudaFree(t);
  return right ? 0 : 1;
} catch (const cohort::gpu_error& error) {
  std::printf("%s\n", error.what());
  return 1;
}
