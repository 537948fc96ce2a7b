// The verbs and options that call a function of the user's on keys or elements: equal_by, by in arg_max, and for_each.
#include <algorithm>
#include <cmath>
#include <cohort/gpu.cuh>
#include <functional>
#include <numeric>

#include "host/lengths.cuh"

namespace tables::functions {
namespace {

using cohort::range;
using host::all_of;

// Neither symmetric nor transitive.
struct rises {
  __host__ __device__ bool operator()(int previous, int current) const { return previous < current; }
};

__global__ void count_in_items(const int* keys, int* out) {
  const cohort::this_block block;
  const unsigned t = block.thread_rank();
  out[t] = cohort::inclusive_scan(block, 1, cohort::by_key{keys[t]}, cohort::equal_by{rises{}});
}

TEST_CASE("equal_by says whether a run goes on") {
  const cohort::whole_gpu gpu;
  const cohort::equal_by goes_on{rises{}};
  for (const std::size_t n : host::lengths()) {
    INFO(n);
    const auto keys = test::random_vector<int>(n / 2, 0, 99);
    std::vector<int> firsts;
    std::vector<int> lengths;
    std::vector<int> so_far;
    for (std::size_t i = 0; i < keys.size(); ++i) {
      if (i == 0 || !rises{}(keys[i - 1], keys[i])) {
        firsts.push_back(keys[i]);
        lengths.push_back(0);
      }
      so_far.push_back(++lengths.back());
    }
    std::vector<int> to_come;
    for (int length : lengths) {
      while (length > 0) to_come.push_back(length--);
    }
    const test::buffer in{keys};
    const test::buffer<int> out(firsts.size());
    const test::buffer<int> each(keys.size());
    const range ones{cohort::repeat{1}, keys.size()};
    CHECK(cohort::unique(gpu, all_of(in), out.data(), goes_on) == firsts.size());
    CHECK((out.to_host() == firsts));
    CHECK(cohort::reduce_by_key(gpu, all_of(in), ones, cohort::discard, out.data(), goes_on) == firsts.size());
    CHECK((out.to_host() == lengths));
    cohort::inclusive_scan(gpu, ones, each.data(), cohort::by_key{in.data()}, goes_on, cohort::reverse);
    CHECK((each.to_host() == to_come));
    if (keys.size() < 70) continue;
    test::launch({.block = 70}, count_in_items, in.data(), each.data());
    CHECK(std::equal(so_far.begin(), so_far.begin() + 70, each.to_host().begin()));
  }
}

struct by_magnitude {
  __host__ __device__ bool operator()(int a, int b) const { return a * a < b * b; }
};

__global__ void best_of_items(const int* keys, unsigned* out) {
  const cohort::this_block block;
  const int own[] = {keys[2 * block.thread_rank()], keys[2 * block.thread_rank() + 1]};
  const auto best = cohort::arg_max(block, own, cohort::by{by_magnitude{}});
  if (block.thread_rank() == 0) *out = best.index;
}

TEST_CASE("arg_max and arg_min take an order, and the lowest index still wins a tie") {
  const cohort::whole_gpu gpu;
  const cohort::by order{by_magnitude{}};
  const auto keys = test::random_vector<int>(host::several_rounds / 3 / 100 * 100, -500, 500);
  const test::buffer in{keys};
  CHECK(cohort::arg_min(gpu, all_of(in), order).index ==
        static_cast<std::size_t>(std::ranges::min_element(keys, by_magnitude{}) - keys.begin()));

  std::vector<unsigned> expected;
  for (auto row = keys.begin(); row != keys.end(); row += 100)
    expected.push_back(std::max_element(row, row + 100, by_magnitude{}) - row);
  const test::buffer<unsigned> out(expected.size());
  cohort::arg_max(gpu, cohort::rows{all_of(in), 100}, out.data(), order);
  CHECK((out.to_host() == expected));
  test::launch({.block = 50}, best_of_items, in.data() + 100, out.data());
  CHECK(out.to_host()[0] == expected[1]);
}

TEST_CASE("with a standard comparison, arg_max and arg_min place NaN as the sorts do") {
  const cohort::whole_gpu gpu;
  const test::buffer keys{std::vector<float>{2, NAN, 1, 3, NAN}};
  CHECK(cohort::arg_min(gpu, all_of(keys), cohort::by{std::less{}}).index == 2);
  CHECK(cohort::arg_min(gpu, all_of(keys), cohort::by{std::greater{}}).index == 1);
  CHECK(cohort::arg_max(gpu, all_of(keys), cohort::by{std::greater{}}).index == 2);
}

struct tally {
  unsigned* counts;

  __device__ void operator()(short x) const { atomicAdd(counts + x, 1U); }
};

struct add_to {
  int* sums;

  __device__ void operator()(cuda::std::tuple<short, int> row, std::uint64_t at) const {
    sums[at] += cuda::std::get<0>(row) * cuda::std::get<1>(row);
  }
};

struct negate {
  __device__ void operator()(int& x) const { x = -x; }
};

template <class Data>
__global__ void for_each_in_a_block(Data data, tally count) {
  cohort::for_each(cohort::this_block{}, data, count);
}

TEST_CASE("for_each calls its function once for each element, which it may change") {
  const cohort::whole_gpu gpu;
  for (const std::size_t n : host::lengths()) {
    INFO(n);
    const auto values = test::random_vector<short>(n / 4 + 1, 0, 999);
    std::vector<unsigned> counts(1000);
    std::vector<int> sums;
    for (const short x : std::span{values}.subspan(1)) {
      counts[x] += 2;
      sums.push_back(-1 - 3 * x);
    }
    const test::buffer in{values};
    const test::buffer<unsigned> counted(1000, 0);
    const test::buffer<int> out(sums.size(), 1);
    cohort::for_each(gpu, all_of(in, 1), tally{counted.data()});
    test::launch({.block = 75}, for_each_in_a_block<range<short*>>, all_of(in, 1), tally{counted.data()});
    cohort::for_each(gpu, range{cohort::zip{in.data() + 1, cohort::repeat{3}}, sums.size()}, add_to{out.data()});
    cohort::for_each(gpu, all_of(out), negate{});
    CHECK((counted.to_host() == counts));
    CHECK((out.to_host() == sums));
  }
}

}  // namespace
}  // namespace tables::functions
