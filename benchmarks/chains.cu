// What chains of calls on tables are made of: zips, columns, searches, merges and counts on the device.
#include <cohort/gpu.cuh>

#include "chains.cuh"

namespace bench::chains {
namespace {

using cohort::into;
using cohort::range;
using cohort::zip;

constexpr int rows = 1 << 25;

struct revenue_of_row {
  __device__ unsigned operator()(cuda::std::tuple<unsigned, unsigned, unsigned, unsigned> row) const {
    return cuda::std::apply(revenue, row);
  }
};

struct is_kept {
  unsigned below;

  __device__ bool operator()(unsigned key) const { return key < below; }
  __device__ bool operator()(cuda::std::tuple<unsigned, unsigned, unsigned> row) const {
    return cuda::std::get<0>(row) < below;
  }
};

void draw_inputs(unsigned* to) {
  for_each_index(5 * std::size_t{rows}, [to] __device__(std::size_t i) {
    const auto at = static_cast<unsigned>(i % rows);
    to[i] = i < 3 * std::size_t{rows}   ? random_bits(i)
            : i < 4 * std::size_t{rows} ? 128 * (at - random_bits(at / 4) % 2 * (at % 4))
                                        : 128 * at + random_bits(i) % 128;
  });
}

// The peer runs first, and what it leaves in the outputs is the answer.
class table {
 public:
  table() { draw_inputs(in_.data()); }

  template <class Call>
  void compare(const std::string& name, task what, floors goal, Call call, unsigned kept_below = 0) const {
    compare(name, what, goal, kept_below, [&](row& r, const job& work) {
      run_peers(r, work);
      r.ours("whole_gpu", [&] { call(gpu_, work); });
    });
  }

  // A call whose count on the device is a tenth of its most, beside the same with that count known.
  template <class Call>
  void compare_counted(const std::string& title, Call call) const {
    // A tenth more and 5 us are allowed, on calls of about 15.
    compare("count_at/" + title, task::copy, {0.7}, 1U << 31, [&](row& r, const job& work) {
      const buffer<int> count(1);
      cohort::fill(gpu_, range{count.data(), 1}, rows / 10);
      r.peer("cohort, with the count known", [&] { call(gpu_, work, rows / 10); });
      r.ours("whole_gpu", [&] { call(gpu_, work, cohort::count_at{count.data(), rows}); });
    });
  }

 private:
  void compare(const std::string& name, task what, floors goal, unsigned kept_below,
               const std::function<void(row&, const job&)>& enter) const {
    if (!wanted(name)) return;
    const auto input = [&](std::size_t i) { return in_.data() + i * rows; };
    const auto output = [&](std::size_t i) { return out_.data() + 2 * i * rows; };
    row r(name, microseconds, goal);
    r.reset = [&] { out_.spoil(); };
    r.check = [&](side who) {
      if (who == side::peer) require(cudaMemcpy(expected_.data(), out_.data(), out_.bytes(), cudaMemcpyDeviceToDevice));
      return same(out_, expected_);
    };
    enter(r, {what, rows, input(0), input(1), input(2), input(3), input(4), output(0), output(1), output(2), output(3),
              kept_below});
    r.report();
  }

  cohort::whole_gpu gpu_;
  buffer<unsigned> in_{5 * std::size_t{rows}};
  buffer<unsigned> out_{6 * std::size_t{rows} + 1};
  buffer<unsigned> expected_{out_.size()};
};

using gpu_type = const cohort::whole_gpu&;

void compare_zips(const table& t) {
  constexpr floors goal{1.1};
  t.compare("zip/filtered sum of 4 columns", task::filtered_sum, goal, [](gpu_type gpu, const job& w) {
    cohort::reduce(gpu, range{zip{w.a, w.b, w.c, w.needles}, w.size}, cohort::transform{revenue_of_row{}}, into{w.x});
  });
  t.compare("zip/sums of 2 columns", task::sums, goal,
            [](gpu_type gpu, const job& w) { cohort::reduce(gpu, range{zip{w.a, w.b}, w.size}, into{zip{w.x, w.y}}); });
  t.compare("zip/scan of 2 columns", task::scan, goal, [](gpu_type gpu, const job& w) {
    cohort::inclusive_scan(gpu, range{zip{w.a, w.b}, w.size}, zip{w.x, w.y});
  });
  t.compare("zip/copy of 3 columns", task::copy, goal, [](gpu_type gpu, const job& w) {
    cohort::copy(gpu, range{zip{w.a, w.b, w.c}, w.size}, zip{w.x, w.y, w.z});
  });
  t.compare("zip/sum and count by key", task::sum_and_count, goal, [](gpu_type gpu, const job& w) {
    cohort::reduce_by_key(gpu, range{w.keys, w.size}, zip{w.a, cohort::repeat{1U}}, w.x, zip{w.y, w.z}, into{w.count});
  });
  for (const unsigned percent : {2, 50}) {
    const std::string kept = std::string(" ") + std::to_string(percent) + "%";
    const unsigned below = ~0U / 100 * percent;
    t.compare(
        "zip/compact 3 columns" + kept, task::compact, goal,
        [](gpu_type gpu, const job& w) {
          cohort::compact(gpu, range{zip{w.a, w.b, w.c}, w.size}, is_kept{w.kept_below}, zip{w.x, w.y, w.z},
                          into{w.count});
        },
        below);
    t.compare(
        "zip/compact with 2 columns" + kept, task::compact, goal,
        [](gpu_type gpu, const job& w) {
          cohort::compact(gpu, range{w.a, w.size}, is_kept{w.kept_below}, w.x,
                          cohort::column{zip{w.b, w.c}, zip{w.y, w.z}}, into{w.count});
        },
        below);
  }
}

void compare_searches(const table& t) {
  constexpr floors goal{1.0};
  t.compare("sorted/lower_bound of random needles", task::search, goal, [](gpu_type gpu, const job& w) {
    cohort::lower_bound(gpu, range{w.keys, w.size}, range{w.a, w.size}, w.x);
  });
  t.compare("sorted/lower_bound of sorted needles", task::sorted_search, goal, [](gpu_type gpu, const job& w) {
    cohort::lower_bound(gpu, range{w.keys, w.size}, range{w.needles, w.size}, w.x, cohort::sorted_needles);
  });
  t.compare("sorted/merge", task::merge, goal, [](gpu_type gpu, const job& w) {
    cohort::merge(gpu, range{w.keys, w.size}, range{w.needles, w.size}, w.x);
  });
  t.compare("array/for_each", task::for_each, goal,
            [](gpu_type gpu, const job& w) { cohort::for_each(gpu, range{w.a, w.size}, store_hash{w.x, w.b}); });
}

void compare_counts(const table& t) {
  t.compare_counted("sum",
                    [](gpu_type gpu, const job& w, auto count) { cohort::reduce(gpu, range{w.a, count}, into{w.x}); });
  t.compare_counted(
      "scan", [](gpu_type gpu, const job& w, auto count) { cohort::inclusive_scan(gpu, range{w.a, count}, w.x); });
  t.compare_counted("copy", [](gpu_type gpu, const job& w, auto count) { cohort::copy(gpu, range{w.a, count}, w.x); });
  t.compare_counted("compact", [](gpu_type gpu, const job& w, auto count) {
    cohort::compact(gpu, range{w.a, count}, is_kept{w.kept_below}, w.x, into{w.count});
  });
  t.compare_counted("histogram", [](gpu_type gpu, const job& w, auto count) {
    cohort::histogram(gpu, range{w.a, count}, range{w.x, 256}, cohort::even_bins{0U, ~0U});
  });
  t.compare_counted("sort", [](gpu_type gpu, const job& w, auto count) {
    cohort::sort_by_key(gpu, range{w.a, count}, cohort::column{w.b, w.y}, into{w.x});
  });
  t.compare_counted("merge", [](gpu_type gpu, const job& w, auto count) {
    cohort::merge(gpu, range{w.keys, count}, range{w.needles, count}, w.x);
  });
}

void run() {
  const table t;
  compare_zips(t);
  compare_searches(t);
  compare_counts(t);
}

const topic registered{"9 with tables", run};

}  // namespace
}  // namespace bench::chains
