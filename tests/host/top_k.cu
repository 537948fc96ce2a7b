// top_k, nth and find_sum in one call from the host.
#include <catch2/matchers/catch_matchers.hpp>

#include "lengths.cuh"
#include "ragged/shapes.cuh"
#include "select/weighted.cuh"

namespace host {
namespace {

using Catch::Matchers::ContainsSubstring;

constexpr test::key_bits untouched = 0x5a;

// Keys on the device, and outputs with a slot to spare.
struct selection {
  selection(unsigned distribution, std::size_t count, std::size_t slots)
      : keys(test::draw_keys(type, distribution, count).keys),
        values(test::key_list(slots + 1, untouched), 4),
        indices(slots + 1, -7) {}

  [[nodiscard]] cohort::range<const float*> data() const {
    return {reinterpret_cast<const float*>(memory.at(0)), keys.size()};
  }
  [[nodiscard]] float* values_out() const { return reinterpret_cast<float*>(values.at(0)); }

  void check(const std::vector<std::pair<std::size_t, std::size_t>>& segments, std::size_t k, bool greatest) const {
    test::key_list best(indices.size(), untouched);
    std::vector<int> places(indices.size() - 1, -1);
    places.push_back(-7);
    for (std::size_t s = 0; s < segments.size(); ++s) {
      const test::key_list part(keys.begin() + segments[s].first, keys.begin() + segments[s].second);
      const std::vector<unsigned> order = test::stable_order(type, part, greatest);
      for (std::size_t i = 0; i < std::min(k, part.size()); ++i) best[s * k + i] = part[places[s * k + i] = order[i]];
    }
    CHECK(test::first_mismatch(indices.to_host(), places) == test::same);
    CHECK(test::first_mismatch(values.to_host(), best) == test::same);
  }

  test::key_type type = test::type_of<float>();
  test::key_list keys;
  test::packed memory{keys, 4};
  test::packed values;
  test::buffer<int> indices;
};

const std::size_t long_enough = test::size_for(25'000, 200'000, 1'200'000);

TEST_CASE("the whole GPU selects from a range, for any k") {
  cohort::whole_gpu gpu;
  unsigned turn = 0;
  for (const std::size_t n : {std::size_t{0}, std::size_t{33}, long_enough / 7, long_enough}) {
    for (const std::size_t k : {0U, 8U, 100U, 300U, 2100U}) {
      CAPTURE(n, k, ++turn);
      const selection s(turn, n, std::min(n, k));
      CHECK(cohort::top_k(gpu, s.data(), k, s.values_out(), s.indices.data()) == std::min(n, k));
      s.check({{0, n}}, std::min(n, k), true);
    }
  }
}

TEST_CASE("the whole GPU selects from each row, and marks the slots that it cannot fill") {
  cohort::whole_gpu gpu;
  unsigned turn = 0;
  for (const std::size_t length : {std::size_t{5}, std::size_t{200}, long_enough / 25, long_enough / 3}) {
    const std::size_t stride = length + 3;
    const std::size_t count = std::min<std::size_t>(long_enough / stride, long_enough / 200);
    std::vector<std::pair<std::size_t, std::size_t>> rows;
    for (std::size_t r = 0; r < count; ++r) rows.emplace_back(r * stride, r * stride + length);
    for (const std::size_t k : {7U, length < 1000 ? 40U : 150U}) {
      CAPTURE(length, k, ++turn);
      const selection s(turn, rows.back().second, count * k);
      cohort::top_k(gpu, cohort::rows{s.data(), length, stride}, k, s.values_out(), s.indices.data());
      s.check(rows, k, true);
    }
  }
}

TEST_CASE("the whole GPU selects from segments of every mix of lengths") {
  cohort::whole_gpu gpu;
  const unsigned mix = GENERATE(0U, 1U, 3U, 4U, 6U, 7U);
  const std::size_t n = long_enough / (mix == 4 || mix == 6 ? 1 : 8);
  const auto offsets = ragged::draw_offsets<int>(mix, n);
  std::vector<std::pair<std::size_t, std::size_t>> segments;
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s) segments.emplace_back(offsets[s], offsets[s + 1]);
  const test::buffer bounds{offsets};
  for (const std::size_t k : {std::size_t{3}, std::size_t{mix == 4 ? 2100U : mix == 6 ? 130U : 13U}}) {
    CAPTURE(mix, k);
    const selection s(mix + k, n, segments.size() * k);
    cohort::top_k(gpu, cohort::segments{s.data(), all_of(bounds)}, k, s.values_out(), s.indices.data(),
                  cohort::smallest);
    s.check(segments, k, false);
  }
}

struct distance_to_position {
  __host__ __device__ int operator()(int x, std::uint64_t position) const { return x - static_cast<int>(position % 7); }
};

struct by_tens {
  __host__ __device__ bool operator()(int a, int b) const { return a / 10 < b / 10; }
};

TEST_CASE("top_k on the whole GPU takes a transform, a user's order, discard, into and a workspace") {
  cohort::whole_gpu gpu;
  auto numbers = test::random_vector<int>(long_enough, 7, 5000);
  const test::buffer in{numbers};
  const test::buffer<unsigned> found(21, 0);
  const auto call = [&](auto with) {
    return with(all_of(in), 20, cohort::discard, found.data(), cohort::transform{distance_to_position{}},
                cohort::by{by_tens{}}, cohort::max_k<20>, cohort::into{found.data() + 20});
  };
  const test::buffer<std::byte> memory(call([&](auto... args) { return gpu.workspace_bytes(cohort::top_k, args...); }));
  call([&](auto... args) {
    cohort::top_k(gpu, args..., cohort::workspace{cuda::std::span{memory.data(), memory.size()}});
  });

  std::vector<unsigned> order(numbers.size());
  std::iota(order.begin(), order.end(), 0U);
  for (const unsigned at : order) numbers[at] = distance_to_position{}(numbers[at], at);
  std::ranges::stable_sort(order, [&](unsigned a, unsigned b) { return by_tens{}(numbers[b], numbers[a]); });
  order.resize(21);
  order.back() = 20;
  CHECK(found.to_host() == order);
}

TEST_CASE("the whole GPU finds a median, a weighted key and a running sum") {
  cohort::whole_gpu gpu;
  unsigned turn = 0;
  for (const std::size_t n : {std::size_t{1}, long_enough / 100, long_enough}) {
    for (unsigned round = 0; round < 3; ++round) {
      const selection s(2 + 3 * ++turn, n, 0);
      const std::vector<float> weights = weighted::draw_weights(n);
      const test::buffer masses{weights};
      const double target = weighted::draw_target(turn, weights);
      CAPTURE(n, turn, target);
      CHECK(test::bits_of(cohort::nth(gpu, s.data(), n / 2)) ==
            s.keys[test::stable_order(s.type, s.keys, false)[n / 2]]);
      CHECK(test::bits_of(cohort::nth(gpu, s.data(), target, cohort::weights{all_of(masses)}, cohort::descending)) ==
            weighted::nth_key(s.type, s.keys, true, weights, target));
      CHECK(cohort::find_sum(gpu, all_of(masses), target).value_or(weighted::nowhere) ==
            weighted::crossing(weights, target));
    }
  }
}

TEST_CASE("a wrong selection throws, and writes nothing") {
  cohort::whole_gpu gpu;
  const selection s(0, 300, 4);
  const auto top = [&](auto k, auto values, auto indices, auto... options) {
    static_cast<void>(cohort::top_k(gpu, s.data(), k, values, indices, options...));
  };
  int* indices = s.indices.data();
  CHECK_THROWS_WITH(top(-1, s.values_out(), indices), ContainsSubstring("cannot be negative"));
  CHECK_THROWS_WITH(top(5, cohort::range{s.values_out(), 4}, indices),
                    ContainsSubstring("an output of top_k is too short"));
  CHECK_THROWS_WITH(top(4, s.values_out(), indices, cohort::max_k<3>), ContainsSubstring("above the call's max_k"));
  CHECK_THROWS_WITH(top(4, const_cast<float*>(s.data().first), indices), ContainsSubstring("apart from its data"));
  CHECK_THROWS_WITH(top(4, reinterpret_cast<float*>(indices), indices),
                    ContainsSubstring("two outputs of top_k must lie apart"));
  CHECK_THROWS_WITH(cohort::top_k(gpu, cohort::rows{s.data(), 100}, 2, cohort::discard, all_of(s.indices)),
                    ContainsSubstring("k results for each segment"));
  CHECK_THROWS_WITH(top(2, cohort::discard, reinterpret_cast<unsigned char*>(indices), cohort::max_k<2>),
                    ContainsSubstring("too narrow"));
  CHECK_THROWS_WITH(cohort::nth(gpu, s.data(), std::size_t{300}), ContainsSubstring("one less than its count"));
  CHECK_THROWS_WITH(
      cohort::nth(gpu, s.data(), 0.5, cohort::weights{cohort::range{s.values_out(), 4}}, cohort::descending),
      ContainsSubstring("as long as the range of samples or keys"));
  CHECK(s.indices.to_host() == std::vector<int>(5, -7));
}

}  // namespace
}  // namespace host
