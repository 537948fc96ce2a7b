// The remaining verbs each take a zip once, as a range, a column or an output.
#include <cohort/gpu.cuh>

#include "host/lengths.cuh"

namespace tables::other_verbs {
namespace {

using cohort::column;
using cohort::range;
using cohort::zip;
using host::all_of;
using ints = std::vector<int>;
using row = cuda::std::tuple<int, short>;

struct sum_of_row {
  __device__ int operator()(row r) const { return cuda::std::get<0>(r) + cuda::std::get<1>(r); }
};

struct small_table {
  test::buffer<int> a{ints{3, 1, 1, 3, 0, 1}};
  test::buffer<short> b{std::vector<short>{0, 2, 2, 1, 0, 0}};
  test::buffer<int> x{6, -1};
  test::buffer<int> y{6, -1};
  decltype(range{zip{a.data(), b.data()}, 6}) rows{zip{a.data(), b.data()}, 6};
  zip<int*, int*> out{x.data(), y.data()};

  [[nodiscard]] bool holds(const ints& first, const ints& second) const {
    return x.to_host() == first && y.to_host() == second;
  }
};

TEST_CASE("the movers take zips") {
  const cohort::whole_gpu gpu;
  const small_table t;
  const test::buffer map{ints{5, 4, 3, 0, 1, 2}};
  cohort::fill(gpu, range{t.out, 5}, cuda::std::tuple{7, 8.0});
  CHECK(t.holds({7, 7, 7, 7, 7, -1}, {8, 8, 8, 8, 8, -1}));
  cohort::gather(gpu, all_of(map), column{t.rows, t.out});
  CHECK(t.holds({1, 0, 3, 3, 1, 1}, {0, 0, 1, 0, 2, 2}));
  cohort::scatter(gpu, all_of(map), column{t.rows, t.out});
  CHECK(t.holds({3, 0, 1, 1, 1, 3}, {1, 0, 0, 2, 2, 0}));
  cohort::partition_by(gpu, all_of(t.b), range{map.data(), 4}, column{t.rows, t.out});
  CHECK(t.holds({3, 0, 1, 3, 1, 1}, {0, 0, 0, 1, 2, 2}));
}

TEST_CASE("differences, runs and segments take zips") {
  const cohort::whole_gpu gpu;
  const small_table t;
  cohort::adjacent_difference(gpu, t.rows, t.out);
  CHECK(t.holds({3, -2, 0, 2, -3, 1}, {0, 2, 0, -1, -1, 0}));
  cohort::adjacent_difference(gpu, range{t.rows.first + 1, 1}, zip{cohort::discard, t.y.data()});
  CHECK(t.y.to_host()[0] == 2);
  CHECK(cohort::unique(gpu, t.rows, t.out) == 5);
  CHECK(t.holds({3, 1, 3, 0, 1, 1}, {0, 2, 1, 0, 0, 0}));
  cohort::reduce(gpu, cohort::rows{t.rows, 2}, t.out, cohort::per_field{cohort::maximum, cohort::plus});
  CHECK(t.holds({3, 3, 1, 0, 1, 1}, {2, 3, 0, 0, 0, 0}));
  cohort::inclusive_scan(gpu, cohort::rows{t.rows, 3}, t.out, cohort::reverse);
  CHECK(t.holds({5, 2, 1, 4, 1, 1}, {4, 4, 2, 1, 0, 0}));
}

TEST_CASE("votes, histograms and selections take zips") {
  const cohort::whole_gpu gpu;
  const small_table t;
  CHECK(cohort::find_first(gpu, range{t.rows.first + 4, 2}, sum_of_row{}) == 1);
  cohort::histogram(gpu, t.rows, all_of(t.x), cohort::transform{sum_of_row{}});
  CHECK(t.x.to_host() == ints{1, 1, 0, 3, 1, 0});
  CHECK((cohort::nth(gpu, t.rows, 1, cohort::descending_in<0>) == row{3, 1}));
  CHECK(cohort::top_k(gpu, t.rows, 3, zip{t.x.data(), cohort::discard}, t.y.data(), cohort::max_k<4>) == 3);
  CHECK(t.holds({3, 3, 1, 3, 1, 0}, {3, 0, 1, -1, -1, -1}));
}

__global__ void sort_in_a_warp(int* a, short* b) {
  cohort::sort(cohort::this_warp{}, range{zip{a, b}, 6}, cohort::descending_in<0>);
}

TEST_CASE("a sort in a kernel takes a zip of keys") {
  const small_table t;
  test::launch({.block = 32}, sort_in_a_warp, t.a.data(), t.b.data());
  CHECK(t.a.to_host() == ints{3, 3, 1, 1, 1, 0});
  CHECK(t.b.to_host() == std::vector<short>{0, 1, 0, 2, 2, 0});
}

TEST_CASE("the type that takes the number of runs does not change their folds") {
  constexpr unsigned count = 1000;
  std::vector<float> fractions(count);
  for (unsigned i = 0; i < count; ++i) fractions[i] = 1.0F / static_cast<float>(i + 1);
  const test::buffer<float> values{fractions};
  ints by_hundreds(count);
  for (unsigned i = 0; i < count; ++i) by_hundreds[i] = static_cast<int>(i / 100);
  const test::buffer<int> keys{by_hundreds};
  test::buffer<float> waited{count, 0.0F};
  test::buffer<float> chained{count, 0.0F};
  test::buffer<std::uint64_t> runs{1, 0};
  cohort::whole_gpu gpu;
  CHECK(cohort::reduce_by_key(gpu, all_of(keys), values.data(), cohort::discard, waited.data()) == 10);
  cohort::reduce_by_key(gpu, all_of(keys), values.data(), cohort::discard, chained.data(), cohort::into{runs.data()});
  CHECK(chained.to_host() == waited.to_host());
  CHECK(runs.to_host()[0] == 10);
}

}  // namespace
}  // namespace tables::other_verbs
