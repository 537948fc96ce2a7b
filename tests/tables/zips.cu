// zip, repeat and tuples in the verbs, against plain loops over each array.
#include <cuda_fp16.h>

#include <algorithm>
#include <cmath>
#include <cohort/gpu.cuh>
#include <numeric>

#include "host/lengths.cuh"

namespace tables::zips {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::column;
using cohort::discard;
using cohort::into;
using cohort::per_field;
using cohort::range;
using cohort::repeat;
using cohort::zip;
using cuda::std::tuple;
using host::all_of;
using ranges::is_below;

// Three columns, of which two start at a random distance from a vector.
struct table {
  explicit table(std::size_t rows)
      : size(rows),
        bytes(test::random_vector<std::uint8_t>(rows + 3)),
        ints(test::random_vector<int>(rows + 3, -999, 999)),
        doubles(ints.rbegin(), ints.rend()),
        a(bytes),
        b(ints),
        c(doubles) {
    bytes.erase(bytes.begin(), bytes.begin() + skipped[0]);
    ints.erase(ints.begin(), ints.begin() + skipped[1]);
    bytes.resize(rows);
    ints.resize(rows);
    doubles.resize(rows);
  }

  [[nodiscard]] auto all() const { return range{zip{a.data() + skipped[0], b.data() + skipped[1], c.data()}, size}; }

  std::size_t size;
  std::vector<int> skipped = test::random_bits() % 2 == 0 ? std::vector{0, 0} : test::random_vector<int>(2, 0, 3);
  std::vector<std::uint8_t> bytes;
  std::vector<int> ints;
  std::vector<double> doubles;
  test::buffer<std::uint8_t> a;
  test::buffer<int> b;
  test::buffer<double> c;
};

template <class T>
std::vector<T> first(const test::buffer<T>& memory, std::size_t count) {
  auto all = memory.to_host();
  all.resize(count);
  return all;
}

struct revenue {
  __host__ __device__ double operator()(tuple<std::uint8_t, int, double> row) const {
    const auto [flag, amount, price] = row;
    return flag < 100 ? amount * price : 0;
  }
};

struct keep_last {
  __device__ double operator()(double /*a*/, double b) const { return b; }
};

TEST_CASE("each field of a zip is folded in an accumulator of its own") {
  const cohort::whole_gpu gpu;
  for (const std::size_t n : host::lengths()) {
    INFO(n);
    const table t(n / 2);
    std::vector<unsigned> sums(t.size);
    std::vector<int> greatest(t.size);
    double total = 0;
    std::inclusive_scan(t.bytes.begin(), t.bytes.end(), sums.begin(), std::plus{}, 0U);
    std::inclusive_scan(t.ints.begin(), t.ints.end(), greatest.begin(), [](int x, int y) { return std::max(x, y); });
    for (std::size_t i = 0; i < t.size; ++i) total += revenue{}({t.bytes[i], t.ints[i], t.doubles[i]});

    CHECK(cohort::reduce(gpu, t.all(), cohort::transform{revenue{}}) == total);
    const tuple<std::uint64_t, int, double> each = cohort::reduce(gpu, t.all());
    CHECK((each == tuple{std::accumulate(t.bytes.begin(), t.bytes.end(), std::uint64_t{0}),
                         std::accumulate(t.ints.begin(), t.ints.end(), 0),
                         std::accumulate(t.doubles.begin(), t.doubles.end(), 0.0)}));

    const test::buffer<unsigned> sums_out(t.size);
    const test::buffer<int> greatest_out(t.size + 1, 0);
    const test::buffer<double> last_out(t.size);
    cohort::inclusive_scan(gpu, t.all(), zip{sums_out.data(), greatest_out.data() + 1, last_out.data()},
                           per_field{cohort::plus, cuda::maximum<>{}, keep_last{}});
    greatest.insert(greatest.begin(), 0);
    CHECK(test::first_mismatch(sums_out.to_host(), sums) == test::same);
    CHECK(test::first_mismatch(greatest_out.to_host(), greatest) == test::same);
    CHECK(test::first_mismatch(last_out.to_host(), t.doubles) == test::same);
  }
}

TEST_CASE("init, total and into have a value for each field") {
  const cohort::whole_gpu gpu;
  const test::buffer<int> big(3, 2'000'000'000);
  const test::buffer<long long> wide(4, 0);
  const test::buffer<int> narrow(4, 0);
  const range both{zip{big.data(), repeat{1}}, 3};
  cohort::exclusive_scan(gpu, both, zip{discard, narrow.data()}, cohort::init{tuple{5, 10}},
                         cohort::total{zip{wide.data(), narrow.data() + 3}});
  CHECK(narrow.to_host() == std::vector{10, 11, 12, 13});
  cohort::reduce(gpu, both, into{zip{wide.data() + 1, discard}});
  cohort::reduce(gpu, range{both.first, 0}, per_field{cohort::plus, cohort::minimum},
                 into{zip{wide.data() + 2, narrow.data()}});
  CHECK(wide.to_host() == std::vector<long long>{6'000'000'005, 6'000'000'000, 0, 0});
  CHECK(narrow.to_host()[0] == std::numeric_limits<int>::max());
}

struct is_cheap {
  __host__ __device__ bool operator()(tuple<std::uint8_t, int, double> row) const {
    return cuda::std::get<1>(row) < -300;
  }
};

TEST_CASE("a table is copied, and is filtered in place or with columns") {
  const cohort::whole_gpu gpu;
  for (const std::size_t n : host::lengths()) {
    INFO(n);
    const table t(n / 2);
    const test::buffer<float> x(t.size);
    const test::buffer<int> y(t.size);
    const test::buffer<double> z(t.size);
    cohort::copy(gpu, t.all(), zip{x.data(), all_of(y), z.data()});
    CHECK((x.to_host() == std::vector<float>(t.bytes.begin(), t.bytes.end()) && y.to_host() == t.ints &&
           z.to_host() == t.doubles));

    std::vector<int> rows;
    std::vector<float> bytes;
    std::vector<double> doubles;
    for (int i = 0; i < static_cast<int>(t.size); ++i) {
      if (t.ints[i] >= -300) continue;
      rows.push_back(i);
      bytes.push_back(t.bytes[i]);
      doubles.push_back(t.doubles[i]);
    }
    const auto bytes_and_doubles = zip{t.a.data() + t.skipped[0], t.c.data()};
    const range ints{t.b.data() + t.skipped[1], t.size};
    CHECK(cohort::compact(gpu, ints, is_below{-300}, discard, column{bytes_and_doubles, zip{x.data(), z.data()}},
                          column{cohort::positions, range{y.data(), rows.size()}}) == rows.size());
    CHECK((first(x, rows.size()) == bytes && first(y, rows.size()) == rows && first(z, rows.size()) == doubles));

    const test::buffer<unsigned> appended(1, 0);
    cohort::compact(gpu, ints, is_below{-300}, discard, column{cohort::positions, y.data()}, cohort::unordered,
                    cohort::append_at{appended.data()});
    auto any_order = first(y, appended.to_host()[0]);
    std::ranges::sort(any_order);
    CHECK((any_order == rows));

    CHECK(cohort::compact(gpu, t.all(), is_cheap{}, t.all()) == rows.size());
    CHECK((first(t.c, rows.size()) == doubles));
  }
}

// It traps on a negative element.
struct guarded {
  const int* first;

  __device__ int operator[](std::ptrdiff_t at) const {
    if (first[at] < 0) __trap();
    return first[at];
  }
  __host__ __device__ guarded operator+(std::ptrdiff_t count) const { return {first + count}; }
};

__global__ void on_a_block(const int* values, const __half* halves, unsigned count, int* kept, float* out) {
  const cohort::this_block block{cohort::max_block_size<64>()};
  const range all{zip{values, halves}, count};
  const auto [sum, half_sum] = cohort::reduce(block, all);
  const auto [least, most] = cohort::reduce(block, tuple{values[block.thread_rank()], values[block.thread_rank()]},
                                            per_field{cohort::minimum, cohort::maximum});
  tuple<int, float> items[4];
  cohort::load(block, range{all.first, 4 * block.size()}, items);
  cohort::sort(block, items, cohort::descending_in<1>);
  const auto top = cohort::arg_max(block, all);
  const auto found = cohort::compact(
      block, range{values, count}, [](int x) { return x >= 0; }, discard, column{guarded{values}, kept});
  cohort::store(block, range{zip{discard, out}, 4 * block.size()}, items);
  const float results[] = {static_cast<float>(sum),       half_sum,
                           static_cast<float>(least),     static_cast<float>(most),
                           static_cast<float>(top.index), static_cast<float>(found)};
  if (block.thread_rank() == 0) cohort::store(cohort::this_thread{}, range{out + 4 * block.size(), 6}, results);
}

TEST_CASE("a block takes zips and tuples, and reads a column only where it keeps") {
  constexpr unsigned threads = 40;
  const auto values = test::random_vector<int>(1000, -5, 5);
  const auto weights = test::random_vector<int>(1000, 0, 99);
  std::vector<std::pair<int, int>> rows;
  std::vector<__half> halves;
  for (unsigned i = 0; i < 1000; ++i) {
    rows.emplace_back(values[i], weights[i]);
    halves.push_back(__int2half_rn(weights[i]));
  }
  const test::buffer<int> kept(1000);
  const test::buffer<float> out(4 * threads + 6);
  test::launch({.block = threads}, on_a_block, test::buffer{values}.data(), test::buffer{halves}.data(), 1000,
               kept.data(), out.data());

  std::vector<int> expected_kept;
  std::ranges::copy_if(values, std::back_inserter(expected_kept), [](int x) { return x >= 0; });
  const auto [least, most] = std::ranges::minmax(std::span{values}.first(threads));
  const int top = static_cast<int>(std::ranges::max_element(rows) - rows.begin());
  rows.resize(4 * threads);
  std::ranges::sort(rows, {}, [](auto row) { return std::pair{row.first, -row.second}; });
  std::vector<int> expected;
  for (const auto& row : rows) expected.push_back(row.second);
  expected.insert(expected.end(),
                  {std::accumulate(values.begin(), values.end(), 0), std::accumulate(weights.begin(), weights.end(), 0),
                   least, most, top, static_cast<int>(expected_kept.size())});
  CHECK(out.to_host() == std::vector<float>(expected.begin(), expected.end()));
  CHECK(first(kept, expected_kept.size()) == expected_kept);
}

TEST_CASE("runs of keys of several fields get several totals") {
  const cohort::whole_gpu gpu;
  for (const std::size_t n : host::lengths()) {
    INFO(n);
    auto shops = test::random_vector<short>(n / 2, 0, 9);
    std::ranges::sort(shops);
    std::vector<float> items(shops.size());
    const auto cents = test::random_vector<int>(shops.size(), 1, 2'000'000'000);
    std::vector<short> expected_shops;
    std::vector<long long> sums;
    std::vector<int> most;
    std::vector<unsigned> counts;
    for (std::size_t i = 0; i < shops.size(); ++i) {
      const bool changes = i == 0 || test::random_bits() % 5 == 0;
      items[i] = changes == (i > 0 && std::isnan(items[i - 1])) ? 1 : NAN;
      if (changes || shops[i] != shops[i - 1]) {
        expected_shops.push_back(shops[i]);
        sums.push_back(0);
        most.push_back(0);
        counts.push_back(0);
      }
      sums.back() += cents[i];
      most.back() = std::max(most.back(), cents[i]);
      ++counts.back();
    }
    const test::buffer s{shops};
    const test::buffer i{items};
    const test::buffer c{cents};
    const test::buffer<long long> sums_out(sums.size());
    const test::buffer<int> most_out(sums.size());
    const test::buffer<unsigned> counts_out(sums.size());
    CHECK(cohort::reduce_by_key(gpu, range{zip{s.data(), i.data()}, s.size()}, zip{c.data(), c.data(), repeat{1}},
                                zip{s.data(), discard}, zip{all_of(sums_out), most_out.data(), counts_out.data()},
                                per_field{cohort::plus, cohort::maximum, cohort::plus}) == sums.size());
    CHECK((first(s, sums.size()) == expected_shops && sums_out.to_host() == sums && most_out.to_host() == most &&
           counts_out.to_host() == counts));
  }
}

TEST_CASE("every array of a zip or column is checked") {
  const cohort::whole_gpu gpu;
  const test::buffer<int> in(300, 1);
  const test::buffer<int> out(600, 7);
  int* const a = out.data();
  int* const null = nullptr;
  const range both{zip{in.data(), in.data()}, 300};
  const auto ints = all_of(in);
  CHECK_THROWS_WITH(cohort::copy(gpu, both, zip{a, null}), ContainsSubstring("cannot reach the output"));
  CHECK_THROWS_WITH(cohort::copy(gpu, range{zip{null, in.data()}, 1}, zip{a, a + 300}),
                    ContainsSubstring("cannot reach the range"));
  CHECK_THROWS_WITH(cohort::copy(gpu, both, zip{a, a + 299}),
                    ContainsSubstring("the arrays of a zip that is written overlap"));
  CHECK_THROWS_WITH(cohort::copy(gpu, range{zip{in.data(), a + 1}, 9}, zip{a + 300, a}),
                    ContainsSubstring("overlaps the range"));
  CHECK_THROWS_WITH(cohort::copy(gpu, both, zip{a, all_of(out, 301)}), ContainsSubstring("shorter than the range"));
  CHECK_THROWS_WITH(cohort::compact(gpu, ints, is_below{2}, discard, column{all_of(in, 1), a}),
                    ContainsSubstring("an element for each"));
  CHECK_THROWS_WITH(cohort::compact(gpu, ints, is_below{2}, discard, column{all_of(out), a}),
                    ContainsSubstring("to filter a table in place"));
  CHECK_THROWS_WITH(cohort::compact(gpu, ints, is_below{2}, discard, column{ints, null}),
                    ContainsSubstring("too short"));
  CHECK_THROWS_WITH(
      cohort::compact(gpu, ints, is_below{2}, discard, column{zip{cohort::positions}, zip{reinterpret_cast<char*>(a)}}),
      ContainsSubstring("too narrow for the positions"));
  CHECK(out.to_host() == std::vector<int>(600, 7));
}

}  // namespace
}  // namespace tables::zips
