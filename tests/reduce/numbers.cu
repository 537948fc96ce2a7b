// The operator objects on numbers: the tuned paths, NaN and signed zeros, and 16-bit floats without their operators.
#ifndef COHORT_SIMULATOR  // which has included their headers already
#define __CUDA_NO_HALF_OPERATORS__
#define __CUDA_NO_HALF2_OPERATORS__
#define __CUDA_NO_BFLOAT16_OPERATORS__
#define __CUDA_NO_BFLOAT162_OPERATORS__
#define __CUDA_NO_HALF_CONVERSIONS__
#define __CUDA_NO_BFLOAT16_CONVERSIONS__
#endif
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>

#include "folds.cuh"

using namespace folds;

namespace {

template <class T>
struct multiplying : of_numbers<T, decltype(cohort::multiplies)> {
  static T reference(T a, T b) { return static_cast<T>(static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b)); }
  static T random() { return static_cast<T>(test::random_vector<T>(1)[0] | 1); }
};

// One bit a value, and seldom that, so that the answer is not always all ones or all zeros.
template <class T>
T rare_bit() {
  return static_cast<T>(test::random_value<int>(0, 7) == 0 ? 1ULL << test::random_value<int>(0, 8 * sizeof(T) - 1) : 0);
}

template <class T>
struct anding : of_numbers<T, decltype(cohort::bit_and)> {
  static T reference(T a, T b) { return a & b; }
  static T random() { return static_cast<T>(~rare_bit<T>()); }
};

template <class T>
struct oring : of_numbers<T, decltype(cohort::bit_or)> {
  static T reference(T a, T b) { return a | b; }
  static T random() { return rare_bit<T>(); }
};

template <class T>
struct xoring : of_numbers<T, decltype(cohort::bit_xor)> {
  static T reference(T a, T b) { return a ^ b; }
};

template <class T>
struct extremes_body {
  const T* data;
  T* least;
  T* greatest;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    least[at.slot()] = cohort::reduce(g, data[at.slot()], cohort::minimum);
    greatest[at.slot()] = cohort::reduce(g, data[at.slot()], cohort::maximum);
  }
};

// Each group holds `usual`, and `odd` in one member.
template <class Maker, class T>
void check_extremes(T usual, T odd, T least, T greatest) {
  const auto is = [](T expected) {
    return [=](T x) {
      return std::isnan(expected) ? std::isnan(x) : x == expected && std::signbit(x) == std::signbit(expected);
    };
  };
  for (const auto& groups : test::rosters<Maker>()) {
    if (std::any_of(groups.begin(), groups.end(), [](test::extent group) { return group.size == 1; })) continue;
    CAPTURE(groups, usual, odd);
    std::vector data(groups.slots(), usual);
    for (const auto [first, size] : groups) data[first + test::random_value<unsigned>(0, size - 1)] = odd;
    const test::buffer input{data};
    const test::buffer<T> lows(groups.slots());
    const test::buffer<T> highs(groups.slots());

    groups.run(extremes_body<T>{input.data(), lows.data(), highs.data()});

    CHECK(std::ranges::all_of(lows.to_host(), is(least)));
    CHECK(std::ranges::all_of(highs.to_host(), is(greatest)));
  }
}

template <class Maker, class T>
void check_special_values() {
  constexpr T nan = std::numeric_limits<T>::quiet_NaN();
  constexpr T infinity = std::numeric_limits<T>::infinity();
  check_extremes<Maker, T>(infinity, nan, nan, nan);
  check_extremes<Maker, T>(-infinity, -nan, nan, nan);
  check_extremes<Maker, T>(0.0, -0.0, -0.0, 0.0);
  check_extremes<Maker, T>(-0.0, 0.0, -0.0, 0.0);
  check_extremes<Maker, T>(-infinity, -2, -infinity, -2);
}

// A compiler that fused the product into the first addition would round differently in each lane.
template <class T>
__global__ void sum_squares(T* values) {
  const T own = values[threadIdx.x];
  values[threadIdx.x] = cohort::reduce(cohort::tile<4>(cohort::this_warp{}), own * own);
}

// Members hold 1 to 4 in turn, except for one -8.
template <class T>
__global__ void fold_16_bit_floats(const T* values, float* sums, T* others) {
  const cohort::this_block block;
  const unsigned rank = block.thread_rank();
  const T own = values[rank];
  const auto sum = cohort::reduce(block, own);
  const auto greatest = cohort::reduce(block, own, cohort::maximum);
  static_assert(std::is_same_v<decltype(sum), const float> && std::is_same_v<decltype(greatest), const T>);
  sums[2 * rank] = sum;
  sums[2 * rank + 1] = cohort::inclusive_scan(block, own);
  if (rank != 0) return;
  const T a = values[1];
  const T b = values[2];
  const T results[] = {greatest,
                       cohort::plus(a, b),
                       cohort::multiplies(a, b),
                       cohort::minimum(a, b),
                       cohort::bit_and(a, b),
                       cohort::bit_or(a, b),
                       cohort::bit_xor(a, a)};
  for (unsigned i = 0; i < 7; ++i) others[i] = results[i];
}

template <class Pair>
__global__ void fold_pairs(Pair* values) {
  const cohort::this_block block;
  const Pair own = values[block.thread_rank()];
  const Pair sum = cohort::reduce(block, own);
  const Pair least = cohort::reduce(block, own, cohort::minimum);
  values[block.thread_rank()] = block.thread_rank() % 2 == 0 ? sum : least;
}

template <class Pair>
__global__ void sum_pairs(const Pair* values, unsigned count, Pair* sum) {
  if (const auto found = cohort::reduce(cohort::this_warp{}, cohort::range{values, count}, cohort::to_root))
    *sum = *found;
}

template <class T>
T rounded(float x) {
  if constexpr (std::is_same_v<T, __half>) {
    return __float2half(x);
  } else {
    return __float2bfloat16(x);
  }
}

}  // namespace

TEST_CASE("sums take every tuned path") {
  check_reduce<makers::warp, adding<float>>();
  check_reduce<makers::lane_tile, adding<double>, one_value, with_valid>();
  check_reduce<makers::block, adding<int>>();
  check_reduce<makers::block, adding<float>, items_of<3, 1>, with_valid | with_init>();
  check_reduce<makers::strided_warps, adding<float>>();
  check_reduce<makers::virtual_warps, adding<std::int16_t>, one_value, with_valid>();
  check_reduce<makers::cluster, adding<std::uint64_t>, one_value, with_valid>();
}

TEST_CASE("no identity shows through a minimum or maximum") {
  check_reduce<makers::warp, maximising<int>>();
  check_reduce<makers::block, maximising<float>, one_value, with_valid>();
  check_reduce<makers::block_of<16>, minimising<std::int64_t>, one_value, with_valid>();
  check_reduce<makers::warp_tile, minimising<std::uint8_t>, one_value, with_valid>();
}

TEST_CASE("products and bitwise folds") {
  check_reduce<makers::static_block, multiplying<int>, one_value, with_valid>();
  check_reduce<makers::warp, anding<std::int16_t>, one_value, with_valid>();
  check_reduce<makers::lane_tile, oring<std::uint64_t>, one_value, with_valid>();
  check_reduce<makers::multi_warp_tile, xoring<unsigned>, one_value, with_valid>();
}

TEST_CASE("a NaN wins minimum and maximum, and -0 is below +0") {
  check_special_values<makers::block, float>();
  check_special_values<makers::warp, double>();
}

TEMPLATE_TEST_CASE("a sum of products has the same bits in every lane", "", float, double) {
  const test::buffer values{test::random_vector<TestType>(256)};
  test::launch({.block = 256}, sum_squares<TestType>, values.data());
  std::vector expected = values.to_host();
  for (unsigned i = 0; i < expected.size(); ++i) expected[i] = expected[i / 4 * 4];
  CHECK(first_difference(values, expected) == nowhere);
}

TEMPLATE_TEST_CASE("16-bit floats are summed as float", "", __half, __nv_bfloat16) {
  constexpr unsigned threads = 1001;  // the sum is odd, and above the last odd integer that either type holds
  std::vector<float> data(threads);
  for (unsigned r = 0; r < threads; ++r) data[r] = r == 500 ? -8.0F : static_cast<float>(1 + r % 4);
  data.back() = 2;
  std::vector<TestType> narrow(threads);
  std::ranges::transform(data, narrow.begin(), rounded<TestType>);
  const test::buffer values{narrow};
  const test::buffer<float> sums(2 * threads);
  const test::buffer<TestType> others(7);

  test::launch({.block = threads}, fold_16_bit_floats<TestType>, values.data(), sums.data(), others.data());

  std::partial_sum(data.begin(), data.end(), data.begin());
  std::vector<float> expected_sums;
  for (const float prefix : data) expected_sums.insert(expected_sums.end(), {data.back(), prefix});
  CHECK(first_difference(sums, expected_sums) == nowhere);
  std::vector<TestType> expected;
  for (const float x : {4.0F, 5.0F, 6.0F, 2.0F, 2.0F, 3.0F, 0.0F}) expected.push_back(rounded<TestType>(x));
  CHECK(first_difference(others, expected) == nowhere);
}

TEST_CASE("pairs of 16-bit floats are folded element by element") {
  const auto pair = [](float x, float y) { return __floats2half2_rn(x, y); };
  std::vector<__half2> data;
  std::vector<__half2> expected;
  for (int r = 0; r < 40; ++r) {
    data.push_back(pair(static_cast<float>(r), static_cast<float>(-r - 1)));
    expected.push_back(r % 2 == 0 ? pair(780, -820) : pair(0, -40));
  }
  const test::buffer values{data};
  test::launch({.block = 40}, fold_pairs<__half2>, values.data());
  CHECK(first_difference(values, expected) == nowhere);
}

TEST_CASE("pairs of 16-bit floats are summed as floats") {
  constexpr unsigned count = 16384;  // in bfloat16 a sum of ones stops at 256
  const test::buffer<__nv_bfloat162> values(count, __floats2bfloat162_rn(1, -2));
  const test::buffer<__nv_bfloat162> sum(1);
  test::launch({.block = 32}, sum_pairs<__nv_bfloat162>, values.data(), count, sum.data());
  CHECK(first_difference(sum, std::vector{__floats2bfloat162_rn(count, -2.0F * count)}) == nowhere);
}
