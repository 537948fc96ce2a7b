// Each verb with each way to name memory, and with iterators that hide theirs.
#ifdef COHORT_SIMULATOR
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
#include <thrust/device_vector.h>

#include <algorithm>
#include <cohort/gpu.cuh>
#include <numeric>
#include <span>

#include "host/lengths.cuh"

namespace arguments::spellings {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::discard;
using cohort::into;
using cohort::range;
using ranges::is_below;

// A buffer with the iterators of a device_vector.
template <class T>
struct view {
  using iterator = typename thrust::device_vector<T>::iterator;

  explicit view(const std::vector<T>& values) : memory(values) {}

  [[nodiscard]] thrust::device_ptr<T> data() const { return thrust::device_ptr<T>(memory.data()); }
  [[nodiscard]] iterator begin() const { return iterator(data()); }
  [[nodiscard]] iterator end() const { return begin() + static_cast<std::ptrdiff_t>(memory.size()); }

  [[nodiscard]] std::vector<T> first(std::size_t count) const {
    std::vector<T> all = memory.to_host();
    all.resize(count);
    return all;
  }

  test::buffer<T> memory;
};

// `whole` gives a range, and `start` any other memory.
struct thrust_iterators {
  template <class T>
  static auto whole(const view<T>& v) {
    return range{v.begin(), v.end()};
  }
  template <class T>
  static auto start(const view<T>& v) {
    return v.begin();
  }
};

struct thrust_pointers {
  template <class T>
  static auto whole(const view<T>& v) {
    return range{v.data(), v.memory.size()};
  }
  template <class T>
  static auto start(const view<T>& v) {
    return v.data();
  }
};

template <template <class, std::size_t> class Span>
struct spans {
  template <class T>
  static auto whole(const view<T>& v) {
    return range{start(v)};
  }
  template <class T>
  static auto start(const view<T>& v) {
    return Span<T, std::dynamic_extent>{v.memory.data(), v.memory.size()};
  }
};

struct span_iterators {
  template <class T>
  static auto whole(const view<T>& v) {
    return range{start(v), v.memory.size()};
  }
  template <class T>
  static auto start(const view<T>& v) {
    return cuda::std::span{v.memory.data(), v.memory.size()}.begin();
  }
};

TEMPLATE_TEST_CASE("every spelling of memory is a pointer to every verb", "", thrust_iterators, thrust_pointers,
                   spans<std::span>, spans<cuda::std::span>, span_iterators) {
  const auto whole = [](const auto& v) { return TestType::whole(v); };
  const auto start = [](const auto& v) { return TestType::start(v); };
  using ints = std::vector<int>;
  constexpr int size = 300;
  const cohort::whole_gpu gpu;
  const view ones{std::vector<std::uint8_t>(size, 1)};
  const view out{ints(size)};
  const view other{ints(size)};
  const view count{ints(1)};
  ints rising(size);
  std::iota(rising.begin(), rising.end(), 1);
  const view falling{ints(rising.rbegin(), rising.rend())};
  const view bounds{ints{0, size}};

  cohort::inclusive_scan(gpu, whole(ones), start(out), cohort::total{start(count)});
  CHECK(out.first(size) == rising);
  CHECK(count.first(1) == ints{size});
  cohort::reduce_by_key(gpu, whole(ones), start(ones), start(other), start(out), into{start(count)});
  CHECK((out.first(1) == ints{size} && count.first(1) == ints{1}));
  cohort::reduce(gpu, whole(ones), into{start(count)});
  CHECK(count.first(1) == ints{size});
  cohort::reduce(gpu, cohort::segments{whole(ones), whole(bounds)}, start(other));
  CHECK(other.first(1) == ints{size});
  CHECK(cohort::compact(gpu, whole(falling), start(ones), start(out)) == size);
  cohort::sort_by_key(gpu, whole(out), cohort::column{start(falling), start(other)});
  CHECK((out.first(size) == rising && other.first(size) == rising));
  cohort::histogram(gpu, whole(ones), whole(out));
  CHECK(out.first(3) == ints{0, size, 0});
  cohort::gather(gpu, whole(ones), cohort::column{start(falling), start(out)});
  CHECK(out.first(size) == ints(size, size - 1));

  const view narrow{std::vector<std::uint8_t>(size)};
  CHECK_THROWS_WITH(cohort::top_k(gpu, whole(falling), 1, discard, start(narrow), cohort::max_k<1>),
                    ContainsSubstring("too narrow"));
  CHECK_THROWS_WITH(cohort::copy(gpu, range{falling.memory.data() + 1, 9}, start(falling)),
                    ContainsSubstring("overlaps"));
}

TEST_CASE("an iterator over a vector's iterator is not taken for a pointer") {
  const view in{std::vector{1, 2, 3}};
  const test::buffer<int> out(3);
  cohort::copy(cohort::whole_gpu{}, range{thrust::make_reverse_iterator(in.end()), 3}, out.data());
  CHECK(out.to_host() == std::vector{3, 2, 1});
}

TEST_CASE("any output may be discarded, and any input be the positions") {
  const cohort::whole_gpu gpu;
  const test::buffer keys{std::vector<int>{7, 7, 3, 3, 3}};
  const test::buffer<int> out(5, -1);
  const auto all = host::all_of(keys);
  CHECK(cohort::unique(gpu, all, discard) == 2);
  CHECK(cohort::reduce_by_key(gpu, all, cohort::positions, discard, out.data()) == 2);
  CHECK(out.to_host() == std::vector{1, 9, -1, -1, -1});
  CHECK(cohort::compact(gpu, all, is_below{5}, discard) == 3);
  CHECK(cohort::reduce(gpu, range{cohort::positions, 1001}) == 500'500);
  cohort::sort_by_key(gpu, all, cohort::column{cohort::positions, out.data()}, into{discard});
  CHECK(out.to_host() == std::vector{2, 3, 4, 0, 1});
  CHECK(keys.to_host() == std::vector{7, 7, 3, 3, 3});
}

TEST_CASE("an output may be null or short, if the results fit") {
  const cohort::whole_gpu gpu;
  const test::buffer<int> in(100, 1);
  const test::buffer<int> out(100, 0);
  const auto all = host::all_of(in);
  int* const null = nullptr;
  const range one{out.data(), 1};
  CHECK(cohort::compact(gpu, all, is_below{0}, null) == 0);
  CHECK(cohort::compact(gpu, all, is_below{2}, out.data(), cohort::rejected{null}) == 100);
  CHECK_THROWS_WITH(cohort::compact(gpu, all, is_below{2}, null), ContainsSubstring("too short"));
  CHECK(cohort::unique(gpu, all, one) == 1);
  CHECK(cohort::reduce_by_key(gpu, all, in.data(), discard, one) == 1);
  CHECK(out.to_host()[0] == 100);
  CHECK_THROWS_WITH(cohort::unique(gpu, range{cohort::positions, 2}, one), ContainsSubstring("too short"));
  CHECK_THROWS_WITH(cohort::unique(gpu, all, one, into{out.data() + 1}), ContainsSubstring("cannot count first"));
}

TEST_CASE("indices that are too narrow for a row throw on the host") {
  const test::buffer<float> in(512, 0);
  const test::buffer<std::uint8_t> out(2);
  CHECK_THROWS_WITH(cohort::arg_max(cohort::whole_gpu{}, cohort::rows{host::all_of(in), 512}, out.data()),
                    ContainsSubstring("too narrow"));
}

// Two types that could not be told to share their memory.
template <class T>
struct hidden {
  T* first;

  __host__ __device__ T& operator[](std::ptrdiff_t at) const { return first[at]; }
  __host__ __device__ hidden operator+(std::ptrdiff_t count) const { return {first + count}; }
};

TEST_CASE("iterators that hide their memory may write over their own input") {
  const cohort::whole_gpu gpu;
  auto values = test::random_vector<int>(host::several_rounds / 3, 0, 2);
  const auto written_over = [&](auto call) {
    const test::buffer memory{values};
    const std::size_t count = call(range{hidden<const int>{memory.data()}, values.size()}, hidden<int>{memory.data()});
    auto found = memory.to_host();
    found.resize(count);
    return found;
  };
  std::vector<int> expected;
  std::ranges::unique_copy(values, std::back_inserter(expected));
  CHECK((written_over([&](auto in, auto out) { return cohort::unique(gpu, in, out); }) == expected));
  CHECK((written_over([&](auto in, auto out) {
           return cohort::reduce_by_key(gpu, in, in, discard, out, cohort::maximum);
         }) == expected));
  expected.clear();
  std::ranges::copy_if(values, std::back_inserter(expected), is_below{2});
  CHECK((written_over([&](auto in, auto out) { return cohort::compact(gpu, in, is_below{2}, out); }) == expected));

  expected.assign(values.size(), 1);
  for (std::size_t at = 1; at < values.size(); ++at)
    expected[at] += values[at] == values[at - 1] ? expected[at - 1] : 0;
  const test::buffer<int> ones(values.size(), 1);
  const auto count_in_runs = [&](auto keys, auto out) {
    cohort::inclusive_scan(gpu, host::all_of(ones), out, cohort::by_key{keys});
    return ones.size();
  };
  CHECK((written_over(count_in_runs) == expected));
  CHECK((written_over([&](auto /*in*/, auto out) { return count_in_runs(out.first, out.first); }) == expected));
}

struct add {
  __device__ int operator()(int& a, int& b) const { return a += b; }
};

TEST_CASE("an operator may take references") {
  const test::buffer<int> in(1000, 2);
  CHECK(cohort::reduce(cohort::whole_gpu{}, host::all_of(in), add{}) == 2000);
}

}  // namespace
}  // namespace arguments::spellings
