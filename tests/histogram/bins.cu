// Which bin a sample goes to. Each sample has a random 64-bit weight, so two mistakes cannot cancel.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "model.cuh"

namespace {

using std::int16_t, std::int64_t, std::int8_t, std::uint16_t, std::uint64_t, std::uint8_t;
using exact = __int128;

constexpr int64_t dropped = -1;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Stands for edge_bins, which only device code can make.
template <class Edge>
struct edge_list {
  const Edge* first;
  unsigned size;
};

template <class Rule>
__device__ Rule option_for(const Rule& rule) {
  return rule;
}

template <class Edge>
__device__ auto option_for(const edge_list<Edge>& edges) {
  return cohort::edge_bins{cuda::std::span{edges.first, edges.size}};
}

template <class Sample, class... Rule>
__global__ void place(const Sample* samples, const uint64_t* weights, unsigned size, test::region counts,
                      Rule... rule) {
  for (unsigned i = threadIdx.x; i < size; i += blockDim.x) {
    cohort::histogram_add(cohort::this_thread{}, samples[i], counts.as<uint64_t>(), cohort::weights{weights[i]},
                          option_for(rule)...);
  }
}

template <class Sample, class... Rule>
void check_bins(const std::vector<Sample>& samples, const std::vector<int64_t>& homes, unsigned bins, Rule... rule) {
  REQUIRE(homes.size() == samples.size());
  const auto weights = test::random_vector<uint64_t>(samples.size());
  std::vector<uint64_t> expected(bins);
  const test::guarded counts{expected};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (homes[i] != dropped) expected.at(homes[i]) += weights[i];
  }
  test::launch({.block = 32}, place<Sample, Rule...>, test::buffer{samples}.data(), test::buffer{weights}.data(),
               samples.size(), counts.view(), rule...);
  const std::vector<uint64_t> found = counts.to_host();
  if (found != expected) {
    FAIL("the first wrong bin is " << std::mismatch(found.begin(), found.end(), expected.begin()).first -
                                          found.begin());
  }
}

// A range of floats is binned a vector at a time.
template <class Sample, class Rule>
__global__ void place_range(const Sample* samples, unsigned size, test::region counts, Rule rule) {
  alignas(16) __shared__ unsigned char memory[4096];
  cohort::histogram_add(cohort::this_block{}, cohort::range{samples, size}, counts.as<unsigned>(), rule,
                        cohort::scratch{memory});
}

// Only the first counter exists.
template <class Sample>
__global__ void place_among_billions(const Sample* samples, unsigned* counts) {
  cohort::histogram_add(cohort::this_thread{}, samples[threadIdx.x], cuda::std::span{counts, 2'000'000'000},
                        cohort::even_bins{0.0F, 1.0F});
}

template <class Sample, class Rule>
void check_range_bins(const std::vector<Sample>& samples, const std::vector<int64_t>& homes, unsigned bins, Rule rule) {
  std::vector<unsigned> expected(bins);
  const test::guarded counts{expected};
  test::tally(expected, homes.data(), homes.size());
  test::launch({.block = 40}, place_range<Sample, Rule>, test::buffer{samples}.data(), samples.size(), counts.view(),
               rule);
  CHECK(counts.to_host() == expected);
}

template <class Sample, class Model>
std::vector<int64_t> homes_of(const std::vector<Sample>& samples, Model model) {
  std::vector<int64_t> homes(samples.size());
  std::transform(samples.begin(), samples.end(), homes.begin(), model);
  return homes;
}

// All the edges, or the outer ones and some at random.
std::vector<unsigned> some_edges(unsigned bins) {
  constexpr unsigned most = 60;
  std::vector<unsigned> edges = {0, 1, bins - 1, bins};
  for (unsigned i = 0; i < std::min(bins, most); ++i) {
    edges.push_back(bins <= most ? i : test::random_value<unsigned>(0, bins));
  }
  return edges;
}

template <class T>
constexpr exact least = std::is_signed_v<T> ? -exact{std::numeric_limits<T>::max()} - 1 : 0;

template <class T>
constexpr exact greatest = std::numeric_limits<T>::max();

template <class Sample, class Low, class High = Low>
struct even {
  using sample = Sample;
  using low = Low;
  using high = High;
};

using integer_cases =
    std::tuple<even<int8_t, int>, even<uint8_t, uint8_t>, even<int16_t, int16_t>, even<uint16_t, int>, even<int, int>,
               even<unsigned, unsigned>, even<unsigned, int>, even<int, int, unsigned>, even<int64_t, int64_t>,
               even<uint64_t, uint64_t>, even<int64_t, unsigned>, even<uint64_t, int64_t>, even<int, int, uint64_t>>;

using floating_cases = std::tuple<even<float, float>, even<float, double>, even<double, double>, even<__half, float>,
                                  even<__nv_bfloat16, int>, even<int16_t, float>, even<int, double>>;

// The representable values around x.
template <class Sample>
void add_neighbours(std::vector<Sample>& samples, double x) {
  if constexpr (std::is_integral_v<Sample>) {
    if (std::isnan(x)) return;
    const auto centre = static_cast<int64_t>(std::clamp<double>(x, least<Sample>, greatest<Sample>));
    for (int step = -2; step <= 2; ++step) samples.push_back(static_cast<Sample>(centre + step));
  } else {
    using bits = std::conditional_t<sizeof(Sample) == 2, uint16_t,  //
                                    std::conditional_t<sizeof(Sample) == 4, unsigned, uint64_t>>;
    const auto centre = static_cast<Sample>(x);
    bits raw = 0;
    std::memcpy(&raw, &centre, sizeof(raw));
    for (const int step : {-40, -3, -2, -1, 0, 1, 2, 3, 40}) {
      const auto moved = static_cast<bits>(raw + step);
      std::memcpy(static_cast<void*>(&samples.emplace_back()), &moved, sizeof(moved));
    }
  }
}

template <class Sample>
double as_double(Sample sample) {
  if constexpr (std::is_arithmetic_v<Sample>) {
    return static_cast<double>(sample);
  } else {
    return static_cast<float>(sample);
  }
}

enum class suit : int8_t { none = -1, clubs, hearts, spades };

struct point {
  int16_t x;
  int16_t y;
};

struct cell_of {
  int columns;
  __host__ __device__ int operator()(const point& p) const { return p.y * columns + p.x; }
};

}  // namespace

TEMPLATE_LIST_TEST_CASE("even bins of integers are exact", "", integer_cases) {
  using sample = typename TestType::sample;
  using low_type = typename TestType::low;
  using high_type = typename TestType::high;
  constexpr exact bottom = least<low_type>;
  constexpr exact top = std::min(greatest<high_type>, bottom + greatest<uint64_t>);
  const exact anywhere = test::random_value<high_type>(100, top);
  const std::pair<exact, exact> bounds[] = {{bottom, top},
                                            {bottom + 1, top - 1},
                                            {bottom, bottom + 1},
                                            {std::min(greatest<low_type>, top) - 3, top},
                                            {0, 1},
                                            {0, 100},
                                            {std::max<exact>(bottom, -7), 120},
                                            {test::random_value<low_type>(bottom, 99), anywhere},
                                            {std::max(bottom, least<sample>), std::min(top, greatest<sample> + 1)}};
  for (const auto& bound : bounds) {
    const exact low = bound.first;
    const exact high = std::max(bound.second, least<high_type>);
    for (const unsigned bins : {1U, 7U, 100U, test::random_value<unsigned>(1000, 70000)}) {
      CAPTURE(static_cast<double>(low), static_cast<double>(high), bins);
      std::vector<sample> samples = test::random_vector<sample>(50);
      samples.insert(samples.end(), {static_cast<sample>(least<sample>), static_cast<sample>(greatest<sample>)});
      for (const unsigned edge : some_edges(bins)) {
        const exact at = low + (high - low) * edge / bins;
        for (const exact x : {at - 1, at, at + 1, at + (exact{1} << 32)}) samples.push_back(static_cast<sample>(x));
      }
      const auto model = [&](exact x) {
        return x >= low && x < high ? static_cast<int64_t>((x - low) * bins / (high - low)) : dropped;
      };
      check_bins(samples, homes_of(samples, model), bins,
                 cohort::even_bins{static_cast<low_type>(low), static_cast<high_type>(high)});
    }
  }
}

TEMPLATE_LIST_TEST_CASE("even bins of floating-point numbers are as double computes them", "", floating_cases) {
  using sample = typename TestType::sample;
  using bound_type = typename TestType::low;
  std::vector<std::pair<double, double>> bounds = {{0, 1},        {0, 1000},     {-3, 256},           {-1000, 0},
                                                   {-1500, 1500}, {0, 16777000}, {16777216, 16777220}};
  if constexpr (std::is_floating_point_v<bound_type>) {
    bounds.insert(bounds.end(), {{-3.7, 12.9},
                                 {0.1, 0.7},
                                 {1, 1 + 0x1p-22},
                                 {1000.1, 1000.9},
                                 {-1e-20, 1},
                                 {-3.4e38, 3.4e38},
                                 {0, 1e-43},
                                 {-1e-38, 1e-38},
                                 {0, 1e-25},
                                 {-1e29, 1e30}});
  }
  if constexpr (std::is_same_v<bound_type, double>) {
    bounds.insert(bounds.end(), {{-1e300, 1e300}, {0, 1e-320}, {1, 1 + 0x1p-52}, {1e-300, 1}, {-1e39, 0}});
  }
  for (const auto& bound : bounds) {
    const cohort::even_bins rule{static_cast<bound_type>(bound.first), static_cast<bound_type>(bound.second)};
    const double low = rule.low;
    const double high = rule.high;
    for (const unsigned bins : {1U, 10U, 1000U, test::random_value<unsigned>(2000, 70000)}) {
      CAPTURE(low, high, bins);
      std::vector<sample> samples;
      for (const double x : {0.0, -0.0, infinity, -infinity, not_a_number, 1e10, -1e10}) add_neighbours(samples, x);
      for (const unsigned edge : some_edges(bins)) add_neighbours(samples, low + (high - low) * edge / bins);
      for (int i = 0; i < 10; ++i) add_neighbours(samples, low + (high - low) * test::random_value<double>(-0.2, 1.2));
      const auto model = [&](sample given) {
        const double x = as_double(given);
        if (!(x >= low && x < high)) return dropped;
        return std::min<int64_t>(static_cast<int64_t>((x - low) * bins / (high - low)), bins - 1);
      };
      check_bins(samples, homes_of(samples, model), bins, rule);
      if constexpr (std::is_same_v<bound_type, float> && !std::is_integral_v<sample>) {
        check_range_bins(samples, homes_of(samples, model), bins, rule);
      }
    }
  }
}

TEST_CASE("a quotient that double rounds up to an edge is in the bin above it") {
  constexpr double high = 0.7;
  constexpr unsigned bins = 5000;
  std::vector<double> samples;
  for (unsigned edge = 1; edge < bins; ++edge) add_neighbours(samples, high * edge / bins);
  const auto model = [](double x) { return static_cast<int64_t>(x * bins / high); };
  const auto rounds_up = [&](double x) { return std::fma(static_cast<double>(-model(x)), high, x * bins) < 0; };
  REQUIRE(std::count_if(samples.begin(), samples.end(), rounds_up) > 100);
  check_bins(samples, homes_of(samples, model), bins, cohort::even_bins{0.0, high});
}

TEST_CASE("NaN and infinity are dropped however many the bins") {
  const test::buffer<unsigned> counts(1, 0);
  test::launch({.block = 4}, place_among_billions<float>,
               test::buffer{std::vector<float>{NAN, INFINITY, 0, -INFINITY}}.data(), counts.data());
  CHECK(counts.to_host()[0] == 1);
}

TEST_CASE("even bins of narrow integers do not overflow") {
  std::vector<int8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), int8_t{-128});
  check_bins(bytes, homes_of(bytes, [](int x) { return (x + 128) / 64; }), 4, cohort::even_bins{-128, 128});
  check_bins<int16_t>({-32768, -1, 0, 32766}, {0, 49, 50, 99}, 100, cohort::even_bins{int16_t{-32768}, int16_t{32767}});
}

TEST_CASE("even bins do not round in the sample's type") {
  std::vector<float> wholes(151);
  std::iota(wholes.begin(), wholes.end(), 0.0F);
  check_bins(wholes, {wholes.begin(), wholes.end()}, 151, cohort::even_bins{0.0F, 151.0F});

  std::vector<__nv_bfloat16> coarse(256);
  std::vector<int64_t> homes(256);
  for (int i = 0; i < 256; ++i) {
    coarse[i] = static_cast<float>(i);
    homes[i] = i * 300 / 256;
  }
  REQUIRE((homes[220] == 257 && homes[255] == 298));
  check_bins(coarse, homes, 300, cohort::even_bins{0, 256});
}

TEST_CASE("an upper bound just past the maximum puts it in the last bin") {
  for (const unsigned bins : {1U, 7U, 1000U}) {
    const auto greatest = test::random_value<float>(1, 1e6F);
    check_bins<float>({0, greatest, std::nextafter(greatest, INFINITY)}, {0, bins - 1, dropped}, bins,
                      cohort::even_bins{0.0, std::nextafter(double{greatest}, infinity)});
    const int most = test::random_value<int>(1000, 1'000'000);
    check_bins<int>({0, most, most + 1}, {0, bins - 1, dropped}, bins, cohort::even_bins{0, most + 1});
  }
}

TEST_CASE("a sample is its own bin, or is dropped") {
  check_bins<int8_t>({-1, 0, 127, -128}, {dropped, 0, 127, dropped}, 300);
  check_bins<int64_t>({-1, 0, 9, 10, int64_t{1} << 32, INT64_MIN}, {dropped, 0, 9, dropped, dropped, dropped}, 10);
  check_bins<suit>({suit::none, suit::hearts, suit::spades}, {dropped, 1, dropped}, 2);
  check_bins<float>({-1, -0.5F, -0.0F, 0.99F, 9.99F, 10, 0x1p32F, NAN, INFINITY, -INFINITY},
                    {dropped, dropped, 0, 0, 9, dropped, dropped, dropped, dropped, dropped}, 10);
}

TEST_CASE("bin_by bins any type, and drops what is not a bin") {
  check_bins<point>({{0, 0}, {3, 2}, {-1, 0}, {0, 3}, {1, 1}}, {0, 11, dropped, dropped, 5}, 12,
                    cohort::bin_by{cell_of{4}});
}

TEST_CASE("edge bins are half-open, and may be empty or unbounded") {
  const unsigned bins = GENERATE(1, 2, 3, 7, 8, 100);
  std::vector<double> edges = test::random_vector<double>(bins + 1);
  std::sort(edges.begin(), edges.end());
  if (bins > 2) edges[2] = edges[1] = static_cast<float>(edges[0] / 2 + edges[1] / 2);
  if (bins % 2 == 0) {
    edges.front() = -infinity;
    edges.back() = infinity;
  }
  std::vector<float> samples = {NAN, INFINITY, -INFINITY};
  for (const double edge : edges) add_neighbours(samples, edge);
  const auto model = [&](double x) {
    if (!(x >= edges.front() && x < edges.back())) return dropped;
    return std::upper_bound(edges.begin(), edges.end(), x) - edges.begin() - 1;
  };
  check_bins(samples, homes_of(samples, model), bins, edge_list<double>{test::buffer{edges}.data(), bins + 1});
}

TEST_CASE("edge bins compare integers by value, whatever their signs") {
  const test::buffer edges{std::vector<int>{-5, 0, 10, INT32_MAX}};
  check_bins<unsigned>({0, 9, 10, INT32_MAX - 1, INT32_MAX, UINT32_MAX - 2}, {1, 1, 2, 2, dropped, dropped}, 3,
                       edge_list<int>{edges.data(), 4});
}
