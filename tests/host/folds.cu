// Reductions, scans and differences in one call from the host.
#include <cuda_fp16.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "lengths.cuh"
#include "movers/iterators.cuh"

namespace host {
namespace {

struct square {
  __device__ std::int64_t operator()(int x) const { return std::int64_t{x} * x; }
};

TEST_CASE("the whole GPU reduces, in order, to the host or to device memory") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    INFO(n);
    const auto numbers = test::random_vector<int>(n + 1, -9999, 9999);
    const test::buffer in{numbers};
    const auto begin = numbers.begin() + 1;
    CHECK(cohort::reduce(gpu, all_of(in, 1), cohort::transform{square{}}) ==
          std::inner_product(begin, numbers.end(), begin, std::int64_t{0}));

    const auto best = cohort::arg_max(gpu, all_of(in, 1));
    CHECK(static_cast<std::int64_t>(best.index) == (n == 0 ? -1 : std::max_element(begin, numbers.end()) - begin));
    CHECK((n == 0 || best.value == begin[best.index]));

    const auto maps = ranges::random_maps(n + 1);
    const test::buffer on_device{maps};
    const test::buffer<unsigned> saw_padding(1, 0);
    const test::buffer<affine> result(1);
    cohort::reduce(gpu, all_of(on_device, 1), folds::compose{saw_padding.data()}, cohort::init{maps[0]},
                   cohort::into{result.data()});
    CHECK(result.to_host()[0] == std::accumulate(maps.begin() + 1, maps.end(), maps[0], folds::composing::reference));
    CHECK(saw_padding.to_host()[0] == 0);
  }
}

TEST_CASE("no data folds to the identity of our operator") {
  const cohort::range<const float*> nothing{nullptr, 0};
  CHECK(cohort::reduce(cohort::whole_gpu{}, nothing, cohort::minimum) == std::numeric_limits<float>::infinity());
}

TEST_CASE("bytes are summed in the type of the output, at any alignment") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    INFO(n);
    const auto bytes = test::random_vector<unsigned char>(n + 3);
    const test::buffer in{bytes};
    const test::buffer<unsigned> out(n + 2, 9);
    cohort::exclusive_scan(gpu, all_of(in, 3), out.data() + 1, cohort::total{out.data() + 1 + n});
    std::vector<unsigned> expected{9, 0};
    std::inclusive_scan(bytes.begin() + 3, bytes.end(), std::back_inserter(expected), std::plus{}, 0U);
    CHECK(test::first_mismatch(out.to_host(), expected) == test::same);
  }
}

// Three words, so that no vector holds a whole number of them.
struct triple {
  unsigned a, b, c;

  bool operator==(const triple&) const = default;
};

// The product of two unit triangular matrices.
struct multiply {
  __host__ __device__ triple operator()(triple x, triple y) const {
    return {x.a + y.a, x.b + y.b, x.c + y.c + x.a * y.b};
  }
};

TEST_CASE("a struct is scanned in place from the end, with an operator that does not commute") {
  cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    INFO(n);
    std::vector<triple> values(n / 2);
    for (triple& value : values)
      value = {test::random_value<unsigned>(0, ~0U), test::random_value<unsigned>(0, ~0U), 1};
    const test::buffer memory{values};
    cohort::inclusive_scan(gpu, all_of(memory), all_of(memory), multiply{}, cohort::reverse);
    std::inclusive_scan(values.rbegin(), values.rend(), values.rbegin(), multiply{});
    CHECK(test::first_mismatch(memory.to_host(), values) == test::same);
  }
}

TEST_CASE("halves are summed as floats, with the same bits every time") {
  cohort::whole_gpu gpu;
  const auto values = test::random_vector<__half>(several_rounds);
  const test::buffer in{values};
  const auto scanned = [&] {
    const test::buffer<float> out(values.size());
    cohort::inclusive_scan(gpu, all_of(in), out.data());
    return out.to_host();
  };
  const auto first = scanned();
  CHECK(test::first_mismatch(scanned(), first) == test::same);
  double sum = 0;
  double worst = 0;
  for (std::size_t p = 0; p < values.size(); ++p) {
    sum += __half2float(values[p]);
    worst = std::max(worst, std::abs(sum - first[p]));
  }
  CHECK(worst < 0.01);
}

TEST_CASE("differences are the same in place and apart, from either end and at any alignment") {
  const cohort::whole_gpu gpu;
  for (const std::size_t n : lengths()) {
    const auto values = test::random_vector<unsigned>(n / 3 + 1);
    const auto skipped = test::random_value<std::size_t>(0, 3);
    CAPTURE(n, skipped);
    std::vector<unsigned> expected(values.size());
    const test::buffer in{values};
    const test::buffer<unsigned> out(values.size() + skipped);
    const auto apart = [&] {
      auto all = out.to_host();
      all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(skipped));
      return all;
    };
    std::adjacent_difference(values.begin(), values.end(), expected.begin());
    cohort::adjacent_difference(gpu, all_of(in), out.data() + skipped);
    CHECK(test::first_mismatch(apart(), expected) == test::same);
    std::adjacent_difference(values.rbegin(), values.rend(), expected.rbegin());
    cohort::adjacent_difference(gpu, all_of(in), out.data() + skipped, cohort::reverse);
    cohort::adjacent_difference(gpu, all_of(in), in.data(), cohort::reverse);
    CHECK(test::first_mismatch(apart(), expected) == test::same);
    CHECK(test::first_mismatch(in.to_host(), expected) == test::same);
  }
}

struct last_digit {
  __device__ int operator()(int x) const { return x % 10; }
};

TEST_CASE("differences go from an iterator to an iterator") {
  cohort::whole_gpu gpu;
  for (std::size_t n : lengths()) {
    n = std::min<std::size_t>(n, 46'000);  // whose square is an int
    const test::buffer<int> out(2 * n, 99);
    cohort::adjacent_difference(gpu, cohort::range{test::squares{}, n}, test::every_other{out.data()},
                                cohort::transform{last_digit{}}, cohort::init{4});
    std::vector<int> expected(2 * n, 99);
    for (int p = 0; p < static_cast<int>(n); ++p) expected[2 * p] = p * p % 10 - (p == 0 ? 4 : (p - 1) * (p - 1) % 10);
    CHECK(test::first_mismatch(out.to_host(), expected) == test::same);
  }
}

}  // namespace
}  // namespace host
