// libcu++'s operators and contiguous iterators, which take the same paths as our operators and pointers.
#include <algorithm>
#include <cohort/cohort.cuh>
#include <cuda/functional>
#include <numeric>

#include "support/test.cuh"

namespace libcudacxx_tests {
namespace {

constexpr unsigned threads = 70;
constexpr unsigned items = 4;
constexpr unsigned bins = 16;

template <class T, class Op>
__global__ void fold_twice(const T* values, std::size_t size, T* out) {
  const cohort::this_block block;
  out[threadIdx.x] = cohort::inclusive_scan(block, values[threadIdx.x], Op{});
  const T total = cohort::reduce(block, cohort::range{values, size}, Op{});
  if (threadIdx.x == 0) out[threads] = total;
}

template <class T, class Op, class Reference = Op>
void check_folds(T low, T high) {
  const auto values = test::random_vector<T>(1003, low, high);
  const auto op = [](T a, T b) { return static_cast<T>(Reference{}(a, b)); };
  std::vector<T> expected(threads);
  std::partial_sum(values.begin(), values.begin() + threads, expected.begin(), op);
  expected.push_back(std::accumulate(values.begin() + 1, values.end(), values[0], op));
  const test::buffer<T> out(expected.size());
  test::launch({.block = threads}, fold_twice<T, Op>, test::buffer{values}.data(), values.size(), out.data());
  CHECK(out.to_host() == expected);
}

__global__ void through_spans(int* values, unsigned size, unsigned* counts) {
  const cohort::this_block block;
  const cuda::std::span all{values, size};
  const cohort::range data{all.begin(), all.end()};
  cohort::histogram(block, data, cuda::std::span{counts, bins});
  const int sum = cohort::reduce(block, data, cohort::init{0});
  int own[items] = {};
  cohort::load(block, data, own);
  for (int& value : own) value += sum;
  cohort::store(block, data, own);
}

}  // namespace

TEST_CASE("libcu++'s operators fold numbers") {
  check_folds<int, cuda::std::plus<>>(-1000, 1000);
  check_folds<unsigned char, cuda::std::plus<unsigned char>>(0, 255);
  check_folds<int, cuda::std::plus<short>, cuda::std::plus<int>>(0, 30000);
  check_folds<unsigned, cuda::std::multiplies<>>(1, 3);
  check_folds<float, cuda::maximum<>>(-1000, 1000);
  check_folds<long long, cuda::minimum<long long>>(-1000, 1000);
  check_folds<unsigned, cuda::std::bit_and<>>(~3U, ~0U);
  check_folds<unsigned, cuda::std::bit_or<>>(0, 1000);
  check_folds<short, cuda::std::bit_xor<>>(-1000, 1000);
}

TEST_CASE("a span's iterators are read and written at any alignment") {
  const unsigned offset = GENERATE(0, 1, 3);
  const unsigned size = GENERATE(0, 5, threads * items - 1, threads * items);
  auto expected = test::random_vector<int>(offset + size + 1, 0, bins - 1);
  const test::buffer values{expected};
  const test::buffer<unsigned> counts(bins);
  test::launch({.block = threads}, through_spans, values.data() + offset, size, counts.data());

  const auto first = expected.begin() + offset;
  const int sum = std::accumulate(first, first + size, 0);
  std::vector<unsigned> expected_counts(bins);
  std::for_each(first, first + size, [&](int& value) {
    ++expected_counts[value];
    value += sum;
  });
  CHECK(counts.to_host() == expected_counts);
  CHECK(values.to_host() == expected);
}

}  // namespace libcudacxx_tests
