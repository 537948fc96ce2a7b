#include <algorithm>
#include <cohort/gpu.cuh>

#include "queries.cuh"

namespace bench::queries {
namespace {

using cohort::column, cohort::count_at, cohort::into, cohort::range, cohort::transform, cohort::whole_gpu, cohort::zip;
using three_ints = cuda::std::tuple<int, int, int>;

void with_cohort(const whole_gpu& gpu, const filtered_sum& job) {
  const lines_table& lines = job.lines;
  const auto revenue = [job] __device__(three_ints line, std::size_t at) -> money {
    const auto [shipped, discount, quantity] = line;
    return job.of(shipped, discount, quantity, at);
  };
  cohort::reduce(gpu, range{zip{lines.shipped, lines.discount, lines.quantity}, lines.rows}, transform{revenue},
                 into{job.total});
}

template <class Grid, class Add>
__device__ void for_each_line(const Grid& grid, const lines_table& t, Add add) {
  const range all{zip{t.shipped, t.flag, t.status, t.quantity, t.price, t.discount, t.tax}, t.rows};
  cohort::for_each(grid, all, [&](const auto& line) {
    const auto [shipped, flag, status, quantity, price, discount, tax] = line;
    add(summary::group_of(shipped, flag, status), summary::terms_of(quantity, price, discount, tax));
  });
}

__global__ void __launch_bounds__(512, 2) summarise_by_accumulator(summary job) {
  const cohort::this_grid grid{cohort::block_dims<512>()};
  cohort::histogram_accumulator totals{grid,
                                       cuda::std::span<summary::sums, summary::groups>{job.totals, summary::groups}};
  for_each_line(grid, job.lines, [&](int group, const summary::sums& terms) { totals.add(group, terms); });
  totals.flush();
}

__global__ void __launch_bounds__(256, 2) summarise_in_registers(summary job) {
  const cohort::this_grid grid{cohort::block_dims<256>()};
  money totals[summary::groups * summary::terms] = {};
  for_each_line(grid, job.lines, [&](int group, const summary::sums& terms) {
#pragma unroll
    for (int i = 0; i < summary::groups * summary::terms; ++i) {
      if (group == i / summary::terms) totals[i] += terms[i % summary::terms];
    }
  });
  cohort::reduce_scatter(cohort::this_block{grid.hierarchy()}, totals, [&](unsigned i, money total) {
    atomicAdd(reinterpret_cast<unsigned long long*>(job.totals) + i, total);
  });
}

void with_cohort(const whole_gpu& gpu, const group_by& job) {
  cohort::sort_by_key(gpu, range{job.keys, job.rows}, column{job.values, job.sorted_values}, into{job.sorted_keys},
                      cohort::bits{0, job.key_bits});
  cohort::reduce_by_key(gpu, range{job.sorted_keys, job.rows}, zip{job.sorted_values, cohort::repeat{1U}}, job.distinct,
                        zip{job.sums, job.counts}, into{job.groups});
}

void with_cohort(const whole_gpu& gpu, const top_orders& job) {
  const auto& [lines, orders, best, kept, keys, dates, begins, ends, revenue, by_hand] = job;
  const auto is_open = [job] __device__(cuda::std::tuple<int, int> order) -> bool {
    return job.is_open(cuda::std::get<0>(order), cuda::std::get<1>(order));
  };
  const auto unshipped = []
      __device__(three_ints line) -> money { return cuda::std::apply(top_orders::unshipped, line); };
  cohort::compact(gpu, range{zip{orders.date, orders.customer}, orders.rows}, is_open, zip{dates, cohort::discard},
                  column{orders.key, keys}, into{kept});
  const count_at open{kept, orders.rows};
  cohort::lower_bound(gpu, range{lines.order, lines.rows}, range{keys, open}, begins);
  cohort::upper_bound(gpu, range{lines.order, lines.rows}, range{keys, open}, ends);
  const range amounts{zip{lines.shipped, lines.price, lines.discount}, lines.rows};
  cohort::reduce(gpu, cohort::segments{amounts, range{begins, open}, ends}, revenue, transform{unshipped});
  cohort::top_k(gpu, range{zip{revenue, dates}, open}, job.k, cohort::discard, begins, cohort::descending_in<1>,
                into{cohort::discard});
  cohort::gather(gpu, range{begins, job.k}, column{keys, best});
}

__device__ void add_to(money* total, money amount) { atomicAdd(reinterpret_cast<unsigned long long*>(total), amount); }

__host__ __device__ int key_of(std::size_t order) { return static_cast<int>(order / 8 * 32 + order % 8 + 1); }

// Seven orders in a row have from one line to seven.
__device__ std::size_t order_of(std::size_t line) {
  std::size_t order = line / 28 * 7;
  for (std::size_t rest = line % 28, length = 1; rest >= length; rest -= length++) ++order;
  return min(order, std::size_t{orders_table::rows - 1});
}

class database {
  static constexpr unsigned customers = orders_table::rows / 10;
  static constexpr std::size_t n = lines_table::rows;
  static constexpr std::size_t m = orders_table::rows;
  buffer<int> numbers_{6 * n + 3 * m};
  buffer<unsigned char> bytes_{2 * n + customers};
  int* at_ = numbers_.data();

 public:
  const lines_table lines{at_,         at_ + n,     at_ + 2 * n,   at_ + 3 * n,
                          at_ + 4 * n, at_ + 5 * n, bytes_.data(), bytes_.data() + n};
  const orders_table orders{at_ + 6 * n, at_ + 6 * n + m, at_ + 6 * n + 2 * m, bytes_.data() + 2 * n};

  void draw() const {
    for_each_index(m, [t = orders] __device__(std::size_t i) {
      t.key[i] = key_of(i);
      t.date[i] = static_cast<int>(random_bits(i, 1) % 2406);
      t.customer[i] = static_cast<int>(random_bits(i, 2) % customers);
      if (i < customers) t.segment[i] = random_bits(i, 3) % 5;
    });
    for_each_index(n, [t = lines, dates = orders.date] __device__(std::size_t i) {
      constexpr int last_return = 1263;
      const auto below = [i](unsigned bound, unsigned stream) {
        return static_cast<int>(random_bits(i, stream) % bound);
      };
      t.order[i] = key_of(order_of(i));
      t.shipped[i] = dates[order_of(i)] + 1 + below(121, 4);
      t.quantity[i] = 1 + below(50, 5);
      t.price[i] = t.quantity[i] * (90'000 + below(120'000, 6));
      t.discount[i] = below(11, 7);
      t.tax[i] = below(9, 8);
      t.status[i] = t.shipped[i] > last_return ? 1 : 0;
      t.flag[i] = t.shipped[i] + below(30, 9) >= last_return ? 1 : 2 * below(2, 10);
    });
  }
};

void compare_filtered_sum(const whole_gpu& gpu, const lines_table& lines) {
  const buffer<money> expected(1);
  const buffer<money> total(1);
  const filtered_sum job{lines, total.data()};
  expected.clear();
  for_each_index(lines.rows, [job, sum = expected.data()] __device__(std::size_t i) {
    if (const money x = job.of(job.lines.shipped[i], job.lines.discount[i], job.lines.quantity[i], i)) add_to(sum, x);
  });
  whole_job("query: filter and sum 60M rows", 1, [&](row& r) {
    r.reset = [&] { total.spoil(); };
    r.check = [&](side /*who*/) { return same(total, expected); };
    r.ours("whole_gpu", [&] { with_cohort(gpu, job); });
    run_peers(r, job);
  });
}

void compare_summary(const lines_table& lines) {
  constexpr unsigned copies = 4096;
  const buffer<summary::sums> spread(copies * summary::groups);
  const buffer<summary::sums> totals(summary::groups);
  spread.clear();
  for_each_index(lines.rows, [t = lines, sums = spread.data()] __device__(std::size_t i) {
    const int group = summary::group_of(t.shipped[i], t.flag[i], t.status[i]);
    const summary::sums terms = summary::terms_of(t.quantity[i], t.price[i], t.discount[i], t.tax[i]);
    for (int term = 0; term < summary::terms && group >= 0; ++term)
      add_to(&sums[i % copies * summary::groups + group][term], terms[term]);
  });
  std::vector<summary::sums> expected(summary::groups);
  for (std::size_t i = 0; const summary::sums& some : spread.to_host()) {
    summary::sums& all = expected[i++ % summary::groups];
    std::transform(some.begin(), some.end(), all.begin(), all.begin(), std::plus{});
  }

  const summary job{lines, totals.data()};
  const auto launcher = [&](auto kernel, unsigned threads) {
    return [&, kernel, threads] {
      require(cudaMemsetAsync(job.totals, 0, totals.bytes(), stream()));
      launch(on_stream(2 * sm_count(), threads), kernel, job);
    };
  };
  whole_job("query: 8 aggregates by 6 keys", 0.95, [&](row& r) {
    r.reset = [&] { totals.spoil(); };
    r.check = [&](side /*who*/) { return totals.to_host() == expected; };
    r.ours("accumulator", launcher(summarise_by_accumulator, 512));
    r.ours("registers", launcher(summarise_in_registers, 256));
    run_peers(r, job);
  });
}

void compare_top_orders(const whole_gpu& gpu, const lines_table& lines, const orders_table& orders) {
  const buffer<money> revenue(orders.rows);
  const buffer<int> best(top_orders::k);
  const buffer<unsigned> kept(1);
  const buffer<int> keys(orders.rows);
  const buffer<int> dates(orders.rows);
  const buffer<unsigned> begins(orders.rows);
  const buffer<unsigned> ends(orders.rows);
  top_orders job{lines,        orders,        best.data(), kept.data(),    keys.data(),
                 dates.data(), begins.data(), ends.data(), revenue.data(), false};
  revenue.clear();
  for_each_index(lines.rows, [job] __device__(std::size_t i) {
    const std::size_t order = order_of(i);
    job.dates[order] = job.orders.date[order];
    if (job.is_open(job.orders.date[order], job.orders.customer[order]))
      add_to(job.revenue + order, job.unshipped(job.lines.shipped[i], job.lines.price[i], job.lines.discount[i]));
  });
  std::vector<std::tuple<money, int, int>> ranking;
  const auto days = dates.to_host();
  for (std::size_t order = 0; const money amount : revenue.to_host()) {
    if (amount > 0) ranking.emplace_back(-amount, days[order], key_of(order));
    ++order;
  }
  std::ranges::sort(ranking);
  std::vector<int> expected;
  for (unsigned i = 0; i < job.k; ++i) expected.push_back(std::get<2>(ranking[i]));

  for (const bool by_hand : {false, true}) {
    job.by_hand = by_hand;
    whole_job(by_hand ? "query: join and top 10" : "query: join and top 10, against CUB alone", by_hand ? 0 : 1.2,
              [&](row& r) {
                r.reset = [&] { best.spoil(); };
                r.check = [&](side /*who*/) { return best.to_host() == expected; };
                r.ours("whole_gpu", [&] { with_cohort(gpu, job); });
                run_peers(r, job);
              });
  }
}

void compare_group_by(const whole_gpu& gpu) {
  constexpr std::size_t n = group_by::rows;
  constexpr std::size_t possible = std::size_t{1} << group_by::key_bits;
  const buffer<unsigned> keys(3 * n);
  const buffer<int> values(2 * n);
  const buffer<money> sums(n + possible);
  const buffer<unsigned> counts(n + possible);
  const buffer<unsigned> groups(2);
  const group_by job{keys.data(),         values.data(), keys.data() + n, values.data() + n,
                     keys.data() + 2 * n, sums.data(),   counts.data(),   groups.data()};
  sums.clear();
  counts.clear();
  groups.clear();
  for_each_index(n, [job, key = keys.data(), value = values.data()] __device__(std::size_t i) {
    key[i] = key_of(random_bits(i, 1) % 15'300'000);
    value[i] = static_cast<int>(random_bits(i, 2) % 1'000'000'000);
    add_to(job.sums + n + key[i], value[i]);
    if (atomicAdd(job.counts + n + key[i], 1) == 0) atomicAdd(job.groups + 1, 1);
  });
  const auto is_right = [job] __device__(std::size_t g) {
    const std::size_t at = n + job.distinct[g] % possible;
    return job.groups[0] == job.groups[1] && job.sums[g] == job.sums[at] && job.counts[g] == job.counts[at] &&
           (g == 0 || job.distinct[g - 1] < job.distinct[g]);
  };
  whole_job("query: sum and count of 15M groups", 1.15, [&](row& r) {
    r.reset = [&] { require(cudaMemset(job.counts, 0, n * sizeof(unsigned))); };
    r.check = [&](side /*who*/) { return holds_for_all(groups.to_host()[1], is_right); };
    r.ours("whole_gpu", [&] { with_cohort(gpu, job); });
    run_peers(r, job);
  });
}

void run() {
  if (!wanted("jobs/query")) return;
  const whole_gpu gpu{stream()};
  compare_group_by(gpu);
  const database tables;
  tables.draw();
  compare_filtered_sum(gpu, tables.lines);
  compare_summary(tables.lines);
  compare_top_orders(gpu, tables.lines, tables.orders);
}

const topic registered{"0 whole jobs: queries", run};

}  // namespace
}  // namespace bench::queries
