// The selections from the host on tables, lengths on the device, segments with gaps and bad samples.
#include <catch2/matchers/catch_matchers.hpp>

#include "lengths.cuh"
#include "ragged/shapes.cuh"
#include "select/weighted.cuh"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;

const std::size_t long_enough = test::size_for(25'000, 200'000, 700'000);

// The usual margin; none, which misses half of the time; and ones that always miss, or never narrow.
struct any_margin {
  any_margin() { cohort::detail::fixed_margin = GENERATE(3.5F, 0.F, -9.F, 9999.F); }
  any_margin(const any_margin&) = delete;
  ~any_margin() { cohort::detail::fixed_margin.reset(); }
};

std::vector<unsigned> order_by(std::size_t count, const auto& before) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, before);
  return order;
}

struct middle {
  __device__ std::uint64_t operator()(std::uint64_t length) const { return length / 2; }
};

TEST_CASE("the selections take a zip with descending_in, up to a count on the device, whatever the samples") {
  const any_margin margin;
  const cohort::whole_gpu gpu;
  const auto groups = test::random_vector<short>(long_enough, -3, 3);
  const auto scores = test::random_vector<int>(long_enough, 0, 999);
  const test::buffer first{groups};
  const test::buffer second{scores};
  for (const std::size_t n : {std::size_t{20}, long_enough - 77}) {
    const test::buffer<std::size_t> count(1, n);
    const cohort::range keys{cohort::zip{first.data(), second.data()}, cohort::count_at{count.data(), long_enough}};
    const auto key = [&](unsigned at) { return std::pair{groups[at], -scores[at]}; };
    const auto best = order_by(n, [&](unsigned a, unsigned b) { return key(a) > key(b); });
    for (const std::size_t k : {std::size_t{31}, long_enough / 70, long_enough / 5}) {
      CAPTURE(n, k, *cohort::detail::fixed_margin);
      const test::buffer<unsigned> indices(k, ~0U);
      CHECK(cohort::top_k(gpu, keys, k, cohort::discard, indices.data(), cohort::descending_in<1>) == std::min(n, k));
      std::vector<unsigned> expected(k, ~0U);
      std::copy_n(best.begin(), std::min(n, k), expected.begin());
      CHECK(test::first_mismatch(indices.to_host(), expected) == test::same);
    }
    const auto [group, score] = cohort::nth(gpu, keys, middle{}, cohort::descending_in<1>);
    CHECK(std::pair{group, -score} == key(best[n - 1 - n / 2]));
  }
}

// Every other segment or so is left out.
struct gapped {
  gapped(unsigned mix, std::size_t count) : keys(test::random_vector<int>(count, 0, 5000)) {
    const auto offsets = ragged::draw_offsets<int>(mix, count);
    for (std::size_t s = 0; s + 1 < offsets.size(); s += test::random_value<std::size_t>(1, 2)) {
      begins.push_back(offsets[s]);
      ends.push_back(offsets[s + 1]);
    }
  }

  [[nodiscard]] std::vector<unsigned> order_in(std::size_t s) const {
    return order_by(ends[s] - begins[s],
                    [&](unsigned a, unsigned b) { return keys[begins[s] + a] < keys[begins[s] + b]; });
  }

  std::vector<int> keys;
  std::vector<int> begins;
  std::vector<int> ends;
};

struct share_of_length {
  __device__ std::uint64_t operator()(std::uint64_t length, std::uint64_t segment) const {
    return length * (segment % 4);
  }
};

TEST_CASE("each segment between gaps has its top-k, its median and its weighted key") {
  const cohort::whole_gpu gpu;
  const unsigned mix = GENERATE(1U, 3U, 4U, 6U, 7U);
  const gapped cut(mix, long_enough / (mix == 4 || mix == 6 ? 1 : 6));
  const std::size_t count = cut.begins.size();
  const auto weights = test::random_vector<unsigned>(cut.keys.size(), 0, 5);
  const std::size_t k = mix == 4 ? 700 : mix == 3 ? 20 : 6;
  CAPTURE(mix, count);

  std::vector<int> best(count * k, -1);
  std::vector<int> medians(count, -1);
  std::vector<int> weighed(count, -1);
  for (std::size_t s = 0; s < count; ++s) {
    const std::vector<unsigned> order = cut.order_in(s);
    std::copy_n(order.begin(), std::min(k, order.size()), &best[s * k]);
    if (!order.empty()) medians[s] = cut.keys[cut.begins[s] + order[order.size() / 2]];
    for (std::size_t i = 0, sum = 0; i < order.size() && sum <= order.size() * (s % 4); ++i) {
      weighed[s] = cut.keys[cut.begins[s] + order[i]];
      sum += weights[cut.begins[s] + order[i]];
    }
  }

  const test::buffer keys{cut.keys};
  const test::buffer begins{cut.begins};
  const test::buffer ends{cut.ends};
  const test::buffer masses{weights};
  const test::buffer<std::size_t> segments(1, count);
  const cohort::segments form{all_of(keys), cohort::range{begins.data(), cohort::count_at{segments.data(), count}},
                              ends.data()};
  const test::buffer<int> indices(best.size());
  const test::buffer<int> plain(count, -1);
  const test::buffer<int> heavy(count, -1);
  cohort::top_k(gpu, form, k, cohort::discard, indices.data(), cohort::smallest);
  cohort::nth(gpu, form, middle{}, plain.data());
  cohort::nth(gpu, form, share_of_length{}, heavy.data(), cohort::weights{masses.data()});
  CHECK(test::first_mismatch(indices.to_host(), best) == test::same);
  CHECK(test::first_mismatch(plain.to_host(), medians) == test::same);
  CHECK(test::first_mismatch(heavy.to_host(), weighed) == test::same);
}

TEST_CASE("each row has its n-th key, whatever the samples") {
  const any_margin margin;
  const cohort::whole_gpu gpu;
  const test::key_type type = test::type_of<float>();
  for (const std::size_t rows : {std::size_t{2}, std::size_t{9}, long_enough / 40}) {
    const std::size_t length = long_enough / rows / 2;
    const auto [name, keys] = test::draw_keys(type, test::random_value<unsigned>(0, 99), rows * length);
    const auto n = test::random_value<std::size_t>(0, length - 1);
    CAPTURE(rows, name, n, *cohort::detail::fixed_margin);
    const test::packed memory{keys, 4};
    const test::packed found{test::key_list(rows), 4};
    const cohort::rows form{cohort::range{reinterpret_cast<const float*>(memory.at(0)), keys.size()}, length};
    cohort::nth(gpu, form, n, reinterpret_cast<float*>(found.at(0)), cohort::descending);
    test::key_list expected;
    for (auto row = keys.begin(); row != keys.end(); row += length)
      expected.push_back(row[test::stable_order(type, {row, row + length}, true)[n]]);
    CHECK(test::first_mismatch(found.to_host(), expected) == test::same);
  }
}

TEST_CASE("a wrong nth of rows throws") {
  const cohort::whole_gpu gpu;
  const test::buffer<float> keys(300);
  const cohort::rows form{cohort::range<const float*>{keys.data(), 300}, 100};
  const std::size_t n = 0;
  CHECK_THROWS_WITH(cohort::nth(gpu, form, n, keys.data() + 297, cohort::descending),
                    ContainsSubstring("must lie apart from its data"));
  CHECK_THROWS_WITH(cohort::nth(gpu, form, n, all_of(test::buffer<float>(2)), cohort::descending),
                    ContainsSubstring("an element for each segment"));
}

}  // namespace
}  // namespace host
