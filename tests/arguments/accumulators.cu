// Each pair of element and destination type against exact arithmetic, and each verb's way to the accumulator.
#include <cuda_fp16.h>

#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdint>
#include <functional>
#include <numeric>

#include "host/lengths.cuh"

namespace arguments::accumulators {
namespace {

using cohort::range;
using host::all_of;
using exact = __int128;

template <class T>
constexpr exact lowest = std::is_floating_point_v<T> ? -(exact{1} << std::numeric_limits<T>::digits % 64 >> 1)
                                                     : static_cast<exact>(std::numeric_limits<T>::lowest());

// Of a float, the integers whose differences it holds exactly.
template <class T>
constexpr exact highest = std::is_floating_point_v<T> ? -lowest<T> : static_cast<exact>(std::numeric_limits<T>::max());

template <class From, class To>
__global__ void scan_into(const From* in, unsigned count, To* out) {
  cohort::inclusive_scan(cohort::this_thread{}, range{in, count}, out);
}

// Elements as large as both types allow, whose running sums leave the element's type where they can.
template <class From, class To>
void check_pair() {
  INFO(typeid(From).name() << " into " << typeid(To).name());
  using bound = std::conditional_t<std::is_floating_point_v<From> && sizeof(To) == 8, double, To>;  // the widest float
  std::vector<From> in;
  std::vector<To> expected;
  for (exact sum = 0; in.size() < 40;) {
    const exact low = std::max(lowest<From>, std::max(lowest<To>, lowest<bound>) - sum);
    const exact high = std::min(highest<From>, highest<bound> - sum);
    const exact step = in.size() % 10 < 4   ? high
                       : in.size() % 10 < 7 ? low
                                            : low + test::random_bits() % (high - low + 1);
    in.push_back(static_cast<From>(step));
    expected.push_back(static_cast<To>(sum += step));
  }
  const test::buffer<To> out(in.size());
  test::launch({}, scan_into<From, To>, test::buffer{in}.data(), in.size(), out.data());
  CHECK(out.to_host() == expected);
}

template <class... Types>
struct each_pair_of {
  template <class From>
  static void check_from() {
    (check_pair<From, Types>(), ...);
  }

  static void check() { (check_from<Types>(), ...); }
};

TEST_CASE("a sum is right whenever it fits its destination, whatever the two types") {
  each_pair_of<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, int, unsigned, std::int64_t, std::uint64_t,
               float, double>::check();
}

template <class T, class Result>
constexpr bool sums_to =
    std::is_same_v<decltype(cohort::reduce(cohort::whole_gpu{}, std::declval<range<T*>>())), Result>;

__global__ void sum_held(const std::uint8_t* bytes, std::int64_t* out) {
  const cohort::this_block block;
  const std::uint8_t own = bytes[block.thread_rank()];
  const std::uint8_t two[] = {own, own};
  static_assert(std::is_same_v<decltype(cohort::reduce(block, own)), int>);
  const std::int64_t found[] = {cohort::reduce(block, own),
                                cohort::reduce(block, two),
                                static_cast<std::int64_t>(cohort::reduce(block, range{bytes, 2})),
                                cohort::reduce(block, own, cohort::multiplies),
                                cohort::broadcast(block, cohort::inclusive_scan(block, own), 1),
                                cohort::reduce(block, own > 0),
                                cohort::reduce(block, own, cohort::init{std::uint8_t{0}})};
  cohort::store(cohort::this_thread{}, range{out + 7 * block.thread_rank(), 7}, found);
}

TEST_CASE("a returned sum of narrow integers does not wrap, unless its init asks for that") {
  static_assert(sums_to<std::uint8_t, std::uint64_t> && sums_to<int, int>);
  const test::buffer bytes{std::vector<std::uint8_t>{200, 100}};
  const test::buffer<std::int64_t> out(14);
  test::launch({.block = 2}, sum_held, bytes.data(), out.data());
  CHECK(out.to_host() ==
        std::vector<std::int64_t>{300, 600, 300, 20'000, 300, 2, 44, 300, 600, 300, 20'000, 300, 2, 44});
  CHECK(cohort::reduce(cohort::whole_gpu{}, all_of(bytes)) == 300);
}

__global__ void total_held(const int* values, long long* out) {
  const cohort::this_block block;
  long long total = 0;
  static_cast<void>(cohort::exclusive_scan(block, values[block.thread_rank()], cohort::total{total}));
  out[block.thread_rank()] = total + cohort::reduce(block, values[block.thread_rank()], cuda::std::plus<long long>{});
}

TEST_CASE("every destination widens a fold, and so does the type of a standard operator") {
  constexpr long long big = 2'000'000'000;
  const cohort::whole_gpu gpu;
  const test::buffer<int> in(3, big);
  const test::buffer<int> same_key(3, 0);
  const test::buffer<long long> out(3);
  const test::buffer<int> narrow(3);
  const auto last = [&](std::size_t at) { return out.to_host()[at]; };

  cohort::reduce(gpu, all_of(in), cohort::into{out.data()});
  CHECK(last(0) == 3 * big);
  cohort::exclusive_scan(gpu, all_of(in), narrow.data(), cohort::total{out.data() + 1});
  CHECK(last(1) == 3 * big);
  cohort::exclusive_scan(gpu, all_of(in), out.data(), cohort::init{1});
  CHECK(last(2) == 2 * big + 1);
  cohort::reduce(gpu, cohort::rows{all_of(in), 3}, out.data());
  CHECK(last(0) == 3 * big);
  cohort::reduce_by_key(gpu, all_of(same_key), in.data(), cohort::discard, out.data() + 1,
                        cohort::into{cohort::discard});
  CHECK(last(1) == 3 * big);
  cohort::inclusive_scan(gpu, all_of(in), out.data(), cohort::by_key{same_key.data()});
  CHECK(last(2) == 3 * big);
  CHECK(cohort::reduce(gpu, all_of(in), std::plus<long long>{}) == 3 * big);
  test::launch({.block = 3}, total_held, in.data(), out.data());
  CHECK(last(0) == 6 * big);
}

TEST_CASE("floats are summed as doubles into a double") {
  const test::buffer<float> tenths(host::several_rounds, 0.1F);
  const test::buffer<double> sum(1);
  cohort::reduce(cohort::whole_gpu{}, all_of(tenths), cohort::into{sum.data()});
  CHECK(sum.to_host()[0] == double{0.1F} * host::several_rounds);
}

}  // namespace
}  // namespace arguments::accumulators
