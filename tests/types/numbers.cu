// Classes that are numbers: CUDA's 8-bit floats, wrappers like PyTorch's, and a user's own with number_traits.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <algorithm>
#include <cmath>
#include <cohort/cohort.cuh>
#include <cstring>
#include <numeric>

#include "support/test.cuh"

namespace number_tests {

// As c10::Half is declared.
struct torch_half {
  unsigned short x;
  torch_half() = default;
  __host__ __device__ torch_half(float value) : torch_half(__float2half(value)) {}
  __host__ __device__ torch_half(const __half& value) : x(__half_as_ushort(value)) {}
  __host__ __device__ operator float() const { return __half2float(__ushort_as_half(x)); }
  __host__ __device__ operator __half() const { return __ushort_as_half(x); }
};

// As c10::BFloat16 is, with one conversion explicit.
struct torch_bfloat16 {
  unsigned short x;
  torch_bfloat16() = default;
  __host__ __device__ torch_bfloat16(float value) : torch_bfloat16(__float2bfloat16(value)) {}
  __host__ __device__ torch_bfloat16(const __nv_bfloat16& value) : x(__bfloat16_as_ushort(value)) {}
  __host__ __device__ operator float() const { return __bfloat162float(__ushort_as_bfloat16(x)); }
  __host__ __device__ explicit operator __nv_bfloat16() const { return __ushort_as_bfloat16(x); }
};

// Bits, and nothing that says what they mean.
template <class Number>
struct opaque {
  alignas(Number) unsigned char bytes[sizeof(Number)];
};

// It converts as a wrapper does, but counts in sixteenths.
struct fixed_point {
  short sixteenths;
  __device__ fixed_point(__half value) : sixteenths(static_cast<short>(__half2float(value) * 16)) {}
  __device__ operator __half() const { return __float2half(static_cast<float>(sixteenths) / 16); }
  __device__ fixed_point operator+(fixed_point other) const {
    other.sixteenths = static_cast<short>(other.sixteenths + sixteenths);
    return other;
  }
};

}  // namespace number_tests

template <class Number>
struct cohort::number_traits<number_tests::opaque<Number>> : cohort::same_bits_as<Number> {};

template <>
struct cohort::number_traits<number_tests::fixed_point> {};

namespace number_tests {
namespace {

constexpr unsigned threads = 64;
constexpr unsigned count = 4 * threads;
constexpr unsigned best = 20;
constexpr unsigned bins = 8;

template <class T>
struct answers {
  double sum;
  T greatest;
  T least;
  cohort::indexed<T> arg_max;
  cohort::indexed<T, std::uint64_t> arg_min;
  unsigned set;
  T running_greatest[count];
  T sorted[count];
  unsigned origins[count];
  T top[best];
  unsigned top_indices[best];
  unsigned counts[3][bins];
  double as_doubles[count];
};

template <class T>
__global__ void ask_everything(const T* data, answers<T>* out) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const cohort::range all{data, count};
  T items[4];
  cohort::load(block, all, items);
  cohort::store(block, cohort::range{out->as_doubles}, items);

  const double sum = cohort::reduce(block, all, cohort::init{0.0});
  const T greatest = cohort::reduce(block, all, cohort::maximum);
  const T least = cohort::reduce(block, items, cohort::minimum);
  const auto arg_max = cohort::arg_max(block, items);
  const auto arg_min = cohort::arg_min(block, all);
  const unsigned set = cohort::count_if(block, items);
  if (block.thread_rank() == 0) {
    out->sum = sum;
    out->greatest = greatest;
    out->least = least;
    out->arg_max = arg_max;
    out->arg_min = arg_min;
    out->set = set;
  }

  const float edges[bins + 1] = {-8, -4, -1, 0, 0.25, 1, 2, 4, 8};
  cohort::histogram(block, items, out->counts[0]);
  cohort::histogram(block, items, out->counts[1], cohort::even_bins{-4, 4});
  cohort::histogram(block, items, out->counts[2], cohort::edge_bins{edges});
  static_cast<void>(cohort::top_k(block, items, best, out->top, out->top_indices));

  T running[4] = {items[0], items[1], items[2], items[3]};
  cohort::inclusive_scan(block, running, cohort::maximum);
  cohort::store(block, cohort::range{out->running_greatest}, running);
  unsigned origins[4];
  cohort::argsort(block, items, origins);
  cohort::store(block, cohort::range{out->sorted}, items);
  cohort::store(block, cohort::range{out->origins}, origins);
}

template <class Native, class T>
double value_of(const T& number) {
  Native native;
  std::memcpy(static_cast<void*>(&native), &number, sizeof(native));
  return static_cast<std::conditional_t<std::is_integral_v<Native>, double, float>>(native);
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }
bool before(double a, double b) { return a < b || (std::isnan(b) && !std::isnan(a)); }

enum class data_with : unsigned char { small_numbers, infinities, nans };

template <class T, class Native>
void check_every_verb(data_with allowed) {
  CAPTURE(allowed);
  std::vector<T> data(count);
  std::vector<double> values(count);
  for (unsigned i = 0; i < count; ++i) {
    do {
      const std::uint64_t bits = std::is_integral_v<Native> ? test::random_value<int>(-9, 9) : test::random_bits();
      std::memcpy(static_cast<void*>(&data[i]), &bits, sizeof(T));
      values[i] = value_of<Native>(data[i]);
    } while (allowed == data_with::small_numbers ? !(std::abs(values[i]) < 10)
                                                 : allowed == data_with::infinities && std::isnan(values[i]));
  }
  const test::buffer input{data};
  const test::buffer<answers<T>> output(1);
  test::launch({.block = threads}, ask_everything<T>, input.data(), output.data());
  const answers<T> found = output.to_host()[0];

  if (allowed == data_with::small_numbers) {
    CHECK(std::abs(found.sum - std::accumulate(values.begin(), values.end(), 0.0)) < 1e-9);
  }
  const auto first_nan = std::ranges::find_if(values, [](double x) { return std::isnan(x); });
  const auto greatest = first_nan != values.end() ? first_nan : std::ranges::max_element(values);
  const auto least = first_nan != values.end() ? first_nan : std::ranges::min_element(values);
  CHECK(same(value_of<Native>(found.greatest), *greatest));
  CHECK(same(value_of<Native>(found.least), *least));
  CHECK(found.arg_max.index == greatest - values.begin());
  CHECK(same(value_of<Native>(found.arg_max.value), *greatest));
  CHECK(found.arg_min.index == static_cast<std::uint64_t>(least - values.begin()));
  CHECK(found.set == count - std::ranges::count(values, 0.0));

  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0U);
  auto best_first = order;
  std::ranges::stable_sort(order, [&](unsigned a, unsigned b) { return before(values[a], values[b]); });
  std::ranges::stable_sort(best_first, [&](unsigned a, unsigned b) { return before(values[b], values[a]); });
  CHECK(std::ranges::equal(found.origins, order));
  CHECK(std::equal(best_first.begin(), best_first.begin() + best, found.top_indices));

  const double edges[bins + 1] = {-8, -4, -1, 0, 0.25, 1, 2, 4, 8};
  unsigned counts[3][bins] = {};
  double running = values[0];
  unsigned wrong = 0;
  for (unsigned i = 0; i < count; ++i) {
    const double x = values[i];
    if (before(running, x)) running = x;
    wrong += !same(found.as_doubles[i], x) || !same(value_of<Native>(found.running_greatest[i]), running);
    wrong += std::memcmp(&found.sorted[i], &data[order[i]], sizeof(T)) != 0;
    wrong += i < best && std::memcmp(&found.top[i], &data[best_first[i]], sizeof(T)) != 0;
    if (x >= 0 && x < bins) ++counts[0][static_cast<unsigned>(x)];
    if (x >= -4 && x < 4) ++counts[1][static_cast<unsigned>(x + 4)];
    if (x >= -8 && x < 8) ++counts[2][std::ranges::upper_bound(edges, x) - edges - 1];
  }
  CHECK(wrong == 0);
  CHECK(std::memcmp(counts, found.counts, sizeof(counts)) == 0);
}

template <class T, class Native = T>
struct held_as {
  static void check(data_with allowed) { check_every_verb<T, Native>(allowed); }
};

template <class T>
__global__ void sum_range(const T* data, unsigned size, float* sum) {
  const auto found = cohort::reduce(cohort::this_block{}, cohort::range{data, size});
  static_assert(std::is_same_v<decltype(found), const float>);
  if (threadIdx.x == 0) *sum = found;
}

template <class T>
float sum_of_many(T value) {
  const test::buffer<T> data(131'072, value);
  const test::buffer<float> sum(1);
  test::launch({.block = 128}, sum_range<T>, data.data(), data.size(), sum.data());
  return sum.to_host()[0];
}

template <class T>
__global__ void round_floats(const float* from, T* to, unsigned size) {
  const cohort::this_warp warp;
  float items[8] = {};
  cohort::load(warp, cohort::range{from, size}, items);
  cohort::store(warp, cohort::range{to, size}, items);
}

__global__ void add_fixed_points(short* sum) {
  const fixed_point total = cohort::reduce(cohort::this_warp{}, fixed_point{__float2half(0.5F)});
  if (threadIdx.x == 0) *sum = total.sixteenths;
}

}  // namespace

TEMPLATE_TEST_CASE("every verb treats a class as the number that it is", "", held_as<__nv_fp8_e4m3>,
                   held_as<__nv_fp8_e5m2>, held_as<__nv_fp8_e8m0>, (held_as<torch_bfloat16, __nv_bfloat16>),
                   (held_as<opaque<__half>, __half>), (held_as<opaque<int>, int>)) {
  for (const auto allowed : {data_with::small_numbers, data_with::infinities, data_with::nans})
    TestType::check(allowed);
}

TEST_CASE("narrow floats are summed as floats, whatever holds them") {
  CHECK(sum_of_many(torch_bfloat16{1.01F}) == 132'096);
  CHECK(sum_of_many(torch_half{1.01F}) == 131'072 * __half2float(__float2half(1.01F)));
  CHECK(sum_of_many(__nv_fp8_e4m3{1.125F}) == 147'456);
}

TEMPLATE_TEST_CASE("store rounds to 8 bits as the type's constructor does", "", __nv_fp8_e4m3, __nv_fp8_e5m2) {
  auto floats = test::random_vector<float>(253, -500, 500);
  floats[1] = INFINITY;
  floats[2] = 1e-3F;
  const test::buffer from{floats};
  const test::buffer<TestType> to(floats.size());
  test::launch({.block = 32}, round_floats<TestType>, from.data(), to.data(), floats.size());
  CHECK(std::ranges::equal(to.to_host(), floats, [](TestType a, float b) { return a.__x == TestType{b}.__x; }));
}

TEST_CASE("an empty number_traits keeps a class from being taken for a wrapper") {
  const test::buffer<short> sum(1);
  test::launch({.block = 32}, add_fixed_points, sum.data());
  CHECK(sum.to_host()[0] == 256);
}

}  // namespace number_tests
