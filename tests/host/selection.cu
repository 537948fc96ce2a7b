// Compaction, votes, histograms and moves in one call from the host, and what a wrong call throws.
#include <algorithm>
#include <catch2/matchers/catch_matchers.hpp>
#include <numeric>

#include "lengths.cuh"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;
using cuda::std::span;

struct position_of {
  __device__ unsigned operator()(int /*x*/, std::uint64_t position) const { return static_cast<unsigned>(position); }
};

TEST_CASE("the whole GPU compacts by a predicate or by flags") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    INFO(n);
    auto numbers = test::random_vector<int>(n, 0, 3);
    const test::buffer in{numbers};

    std::vector<unsigned> positions;
    for (unsigned p = 0; p < n; ++p) {
      if (numbers[p] != 0) positions.push_back(p);
    }
    positions.push_back(~0U);  // stays as it is, and gives the output an address when nothing is kept
    const test::buffer<unsigned> found(positions.size(), ~0U);
    const test::buffer<int> count(1);
    cohort::compact(gpu, all_of(in), all_of(in), found.data(), cohort::transform{position_of{}},
                    cohort::into{count.data()});
    CHECK(count.to_host()[0] == static_cast<int>(positions.size() - 1));
    CHECK(test::first_mismatch(found.to_host(), positions) == test::same);

    std::erase_if(numbers, [](int x) { return x >= 2; });
    const test::buffer<int> exact(numbers.size());
    CHECK(cohort::compact(gpu, all_of(in), is_below{2}, all_of(exact)) == numbers.size());
    CHECK(test::first_mismatch(exact.to_host(), numbers) == test::same);
    REQUIRE(cohort::compact(gpu, all_of(in), is_below{2}, all_of(in)) == numbers.size());
    CHECK(std::ranges::equal(std::span{in.to_host().data(), numbers.size()}, numbers));
  }
}

TEST_CASE("what does not fit behind append_at is counted and dropped") {
  const test::buffer<int> in(several_rounds, 5);
  const test::buffer<int> out(100, 1);
  const test::buffer<unsigned long long> counter(1, 2);
  cohort::compact(cohort::whole_gpu{}, all_of(in), is_below{9}, span{out.data(), 99}, cohort::unordered,
                  cohort::append_at{counter.data()});
  std::vector<int> expected(100, 5);
  expected[0] = expected[1] = expected[99] = 1;
  CHECK(out.to_host() == expected);
  CHECK(counter.to_host()[0] == several_rounds + 2);
}

TEST_CASE("the whole GPU votes") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    const auto numbers = test::random_vector<int>(n, 0, static_cast<int>(n));
    const test::buffer in{numbers};
    const is_below passes{GENERATE(0, 3, 1 << 30)};
    INFO(n << " below " << passes.bound);
    CHECK(cohort::count_if(gpu, all_of(in), passes) ==
          static_cast<std::uint64_t>(std::ranges::count_if(numbers, passes)));
    CHECK(cohort::all_of(gpu, all_of(in), passes) == std::ranges::all_of(numbers, passes));
    CHECK(cohort::none_of(gpu, all_of(in), passes) == std::ranges::none_of(numbers, passes));
    const test::buffer<int> first(1);
    cohort::find_first(gpu, all_of(in), passes, cohort::into{first.data()});
    const auto expected = std::ranges::find_if(numbers, passes);
    CHECK(first.to_host()[0] == (expected == numbers.end() ? -1 : expected - numbers.begin()));
  }
}

struct halved {
  __device__ std::int64_t operator()(int x) const { return x / 2; }
};

TEST_CASE("the whole GPU counts into few bins or many") {
  cohort::whole_gpu gpu;
  const int bins = GENERATE(1, 300, 40'000, 70'000, 300'000);
  for (const std::size_t n : {std::size_t{0}, std::size_t{77}, 2 * several_rounds}) {
    INFO(n << " samples, " << bins << " bins");
    const auto samples = test::random_vector<int>(n, -3, 2 * bins + 3);
    const test::buffer in{samples};
    const test::buffer<unsigned> counts(bins);
    cohort::histogram(gpu, all_of(in), span{counts.data(), counts.size()}, cohort::transform{halved{}});
    cohort::histogram_add(gpu, all_of(in), span{counts.data(), counts.size()}, cohort::weights{all_of(in)},
                          cohort::even_bins{0, 2 * bins});
    std::vector<unsigned> expected(bins);
    for (const int x : samples) {
      if (x >= -1 && x < 2 * bins) expected[x / 2] += 1 + std::max(x, 0);
    }
    CHECK(test::first_mismatch(counts.to_host(), expected) == test::same);
  }
}

TEST_CASE("the whole GPU fills, copies, gathers and scatters") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    INFO(n);
    const auto order = test::permutation(n);
    const auto values = test::random_vector<short>(n);
    const test::buffer map{order};
    const test::buffer from{values};
    const test::buffer<short> gathered(n);
    const test::buffer<short> scattered(n);
    const test::buffer<short> both(2 * n + 1);
    cohort::gather(gpu, all_of(map), cohort::column{from.data(), gathered.data()});
    cohort::scatter(gpu, all_of(map), cohort::column{all_of(gathered), all_of(scattered)});
    cohort::fill(gpu, all_of(both), 4);
    cohort::copy(gpu, all_of(gathered), both.data() + 1);
    std::vector<short> expected(2 * n + 1, 4);
    std::ranges::transform(order, expected.begin() + 1, [&](unsigned at) { return values[at]; });
    CHECK(test::first_mismatch(both.to_host(), expected) == test::same);
    CHECK(test::first_mismatch(scattered.to_host(), values) == test::same);
  }
}

TEST_CASE("a lent workspace may hold anything, and serves any shorter range") {
  cohort::whole_gpu gpu;
  const test::buffer<int> in(several_rounds, 1);
  const std::size_t bytes = gpu.workspace_bytes(cohort::count_if, all_of(in), is_below{2});
  for (const std::size_t n : lengths())
    CHECK(bytes >= gpu.workspace_bytes(cohort::count_if, cohort::range{in.data(), n}, is_below{2}));
  CHECK(gpu.workspace_bytes(cohort::copy, all_of(in), in.data()) == 0);
  const test::buffer garbage{test::random_vector<unsigned char>(bytes)};
  const auto count = [&](std::size_t lent) {
    return cohort::count_if(gpu, all_of(in), is_below{2}, cohort::workspace{span{garbage.data(), lent}});
  };
  CHECK_THROWS_WITH(count(bytes - 1),
                    ContainsSubstring("the workspace is too small: it has " + std::to_string(bytes - 1)));
  CHECK(count(bytes) == several_rounds);
  CHECK_THROWS_WITH(cohort::count_if(gpu, all_of(in), is_below{2}, cohort::workspace{span{garbage.data() + 1, 16}}),
                    ContainsSubstring("aligned to 16 bytes"));
}

struct first_of {
  __device__ int operator()(int a, int /*b*/) const { return a; }
};

TEST_CASE("a wrong call throws its cause, writes nothing and leaves the object usable") {
  cohort::whole_gpu gpu;
  const test::buffer<int> in(1000, 1);
  const test::buffer<int> out(1000, 7);
  const test::buffer<unsigned> counts(10, 7);
  const test::buffer<signed char> narrow(1);
  int* const null = nullptr;
  const auto data = all_of(in);
  const auto few = all_of(out, 1);
  const cohort::range none{in.data(), 0};
  const span bins{counts.data(), 10};

  CHECK_THROWS_WITH(cohort::copy(gpu, cohort::range{null, 5}, out.data()), ContainsSubstring("cannot reach the range"));
  CHECK_THROWS_WITH(cohort::copy(gpu, cohort::range{in.data(), -1}, out.data()), ContainsSubstring("negative count"));
  CHECK_THROWS_WITH(cohort::fill(gpu, cohort::range{out.data(), 1ULL << 62}, 0), ContainsSubstring("check the count"));
  CHECK_THROWS_WITH(cohort::copy(gpu, data, null), ContainsSubstring("cannot reach the output"));
  CHECK_THROWS_WITH(cohort::copy(gpu, data, few), ContainsSubstring("the output is shorter than the range"));
  CHECK_THROWS_WITH(cohort::copy(gpu, few, out.data()), ContainsSubstring("the output overlaps the range"));
  CHECK_THROWS_WITH(cohort::reduce(gpu, none, first_of{}), ContainsSubstring("a reduction of no data has no answer"));
  CHECK_THROWS_WITH(cohort::inclusive_scan(gpu, none, null, first_of{}, cohort::total{out.data()}),
                    ContainsSubstring("has no total"));
  CHECK_THROWS_WITH(cohort::inclusive_scan(gpu, data, out.data(), first_of{}, cohort::total{+null}),
                    ContainsSubstring("cannot reach the pointer of total"));
  CHECK_THROWS_WITH(cohort::find_first(gpu, data, is_below{2}, cohort::into{null}),
                    ContainsSubstring("the pointer of into"));
  CHECK_THROWS_WITH(cohort::find_first(gpu, data, is_below{2}, cohort::into{narrow.data()}),
                    ContainsSubstring("too narrow"));
  CHECK_THROWS_WITH(cohort::compact(gpu, data, is_below{2}, few), ContainsSubstring("an output is too short"));
  CHECK_THROWS_WITH(cohort::compact(gpu, all_of(out), is_below{2}, few), ContainsSubstring("starts inside the range"));
  CHECK_THROWS_WITH(cohort::compact(gpu, data, all_of(in, 1), few, cohort::into{out.data()}),
                    ContainsSubstring("one flag for each"));
  CHECK_THROWS_WITH(cohort::compact(gpu, data, data, few, cohort::into{out.data()}),
                    ContainsSubstring("cannot count first"));
  CHECK_THROWS_WITH(cohort::gather(gpu, data, cohort::column{data, few}),
                    ContainsSubstring("a column is shorter than the map"));
  CHECK_THROWS_WITH(cohort::gather(gpu, few, cohort::column{few, few}), ContainsSubstring("columns overlap"));
  CHECK_THROWS_WITH(cohort::gather(gpu, few, cohort::column{cohort::range{null, 1}, few}),
                    ContainsSubstring("the source of a column"));
  const cohort::edge_bins edges{few};
  CHECK_THROWS_WITH(cohort::histogram(gpu, data, bins.first(0), edges, cohort::weights{data}),
                    ContainsSubstring("from 1 to 2^31"));
  CHECK_THROWS_WITH(cohort::histogram(gpu, data, bins, edges, cohort::weights{few}),
                    ContainsSubstring("weights must be as long"));
  CHECK_THROWS_WITH(cohort::histogram(gpu, data, bins, edges, cohort::weights{data}),
                    ContainsSubstring("one more edge"));
  const cohort::even_bins backwards{5, 5};
  CHECK_THROWS_WITH(cohort::histogram(gpu, data, bins, backwards, cohort::channels<3>),
                    ContainsSubstring("that C divides"));
  CHECK_THROWS_WITH(cohort::histogram(gpu, data, bins.first(9), backwards, cohort::channels<3>),
                    ContainsSubstring("low below high"));

  CHECK(out.to_host() == std::vector<int>(1000, 7));
  CHECK(counts.to_host() == std::vector<unsigned>(10, 7));
  CHECK(cohort::reduce(gpu, data, first_of{}) == 1);
}

}  // namespace
}  // namespace host
