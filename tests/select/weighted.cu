// nth and find_sum on every way of sharing out data.
#include "weighted.cuh"

#include <cohort/select.cuh>

#include "support/items.cuh"

namespace weighted {
namespace {

namespace makers = test::makers;
using Catch::Matchers::ContainsSubstring;
using test::graded;

struct question {
  unsigned first;
  unsigned count;
  unsigned position;
  double target;
  bool descending;
};

// The key at the position, the key at the target's weight, and where the weights cross it.
using answer = std::array<std::uint64_t, 3>;

// With no items, the data is a range.
template <class Key, unsigned N>
struct asking {
  const question* questions;
  const Key* keys;
  const float* weights;
  unsigned* trespasses;
  std::uint64_t* answers;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const question q = questions[at.group];
    if constexpr (N == 0) {
      ask(g, at, cohort::range{keys + q.first, q.count}, cohort::range{weights + q.first, q.count});
    } else {
      const auto where = cohort::arrangement_of<N>(g, cohort::striped_by<2>);
      auto own = test::read_items<N>(keys + q.first);
      auto theirs = test::read_items<N>(weights + q.first);
      for (unsigned k = 0; k < N; ++k) {
        own[k] = keys[q.first + where.position(k)];
        theirs[k] = weights[q.first + where.position(k)];
      }
      ask(g, at, own, theirs, cohort::striped_by<2>, cohort::valid{q.count});
    }
  }

  __device__ void ask(const auto& g, const test::seat& at, const auto& data, const auto& masses,
                      const auto&... options) const {
    const question q = questions[at.group];
    const auto nth = [&](auto n, const auto&... more) {
      std::uint64_t bits = 0;
      const Key key = cohort::nth(g, data, n, cohort::descending_if{q.descending}, at.workspace(), options..., more...);
      memcpy(&bits, &key, sizeof(key));
      return bits;
    };
    std::uint64_t* own = answers + 3 * at.slot();
    if constexpr (std::is_same_v<Key, graded>) {
      own[0] = nth(q.position, cohort::by{test::by_grade{trespasses}});
      own[1] = nth(q.target, cohort::weights{masses}, cohort::by{test::by_grade{trespasses}});
    } else {
      own[0] = nth(q.position);
      own[1] = nth(q.target, cohort::weights{masses});
    }
    const auto found = cohort::find_sum(g, masses, q.target, at.workspace(), options...);
    own[2] = found ? *found : nowhere;
  }
};

template <class Maker, class Key, unsigned N, unsigned Rounds>
struct trial {
  static void check() {
    unsigned turn = test::random_value<unsigned>(0, 1000);
    for (const test::roster<Maker>& groups : test::rosters<Maker>()) {
      for (unsigned round = 0; round < (groups.slots() > 150 ? 1 : Rounds); ++round) check(groups, turn);
    }
  }

  static void check(const test::roster<Maker>& groups, unsigned& turn) {
    const test::key_type type = test::type_of<Key>();
    std::vector<question> questions;
    test::key_list keys;
    std::vector<float> weights;
    std::vector<answer> expected;
    for (const auto [first, size] : groups) {
      const unsigned room = N == 0 ? std::min(30 * size + 100, 10'000U) : N * size;
      const unsigned count = std::max(test::awkward_count(++turn / 2, room), 1U);
      const test::key_list own = test::draw_keys(type, turn, count).keys;
      const std::vector<float> masses = draw_weights(count);
      const question q{static_cast<unsigned>(keys.size()), count, test::random_value<unsigned>(0, count - 1),
                       draw_target(turn, masses), turn % 3 == 0};
      questions.push_back(q);
      expected.insert(expected.end(), size,
                      {own[test::stable_order(type, own, q.descending)[q.position]],
                       nth_key(type, own, q.descending, masses, q.target), crossing(masses, q.target)});
      keys.insert(keys.end(), own.begin(), own.end());
      weights.insert(weights.end(), masses.begin(), masses.end());
      keys.resize(q.first + room + 1, type.past_valid);
      weights.resize(keys.size(), 99);
    }
    const test::packed on_keys{keys, type.bytes};
    const test::buffer<unsigned> trespasses(1, 0);
    const test::buffer<answer> answers(groups.slots());
    groups.run(asking<Key, N>{test::buffer{questions}.data(), reinterpret_cast<const Key*>(on_keys.at(0)),
                              test::buffer{weights}.data(), trespasses.data(),
                              reinterpret_cast<std::uint64_t*>(answers.data())});
    INFO(groups << ", turn " << turn);
    const std::vector<answer> found = answers.to_host();
    const std::ptrdiff_t wrong = std::max<std::ptrdiff_t>(test::first_mismatch(found, expected), 0);
    CHECK(found[wrong] == expected[wrong]);
    CHECK(trespasses.to_host()[0] == 0);
  }
};

template <class Weight, class Target>
__global__ void cross(const Weight* weights, unsigned count, Target target, std::uint64_t* found) {
  const auto at = cohort::find_sum(cohort::this_warp{}, cohort::range{weights, count}, target);
  if (threadIdx.x == 0) *found = at ? *at : nowhere;
}

template <class Weight, class Target>
std::uint64_t crossing_of(const std::vector<Weight>& weights, Target target) {
  const test::buffer<std::uint64_t> found(1);
  test::launch({.block = 2}, cross<Weight, Target>, test::buffer{weights}.data(), weights.size(), target, found.data());
  return found.to_host()[0];
}

__global__ void misuse_nth(const float* keys, unsigned count, int n, unsigned weight_count, float* out) {
  const cohort::range data{keys, count};
  const cohort::this_warp warp;
  *out = weight_count == 0 ? cohort::nth(warp, data, n)
                           : cohort::nth(warp, data, n, cohort::weights{cohort::range{keys, min(count, weight_count)}});
}

// A block's first warp reads only some of the others' sums, so the rest of the grid may be far ahead of the late one.
__global__ void nth_with_late_block(cohort::range<const int*> keys, unsigned late, cohort::workspace memory, int* out) {
  for (unsigned nap = 0; blockIdx.x == late && threadIdx.x < 32 && nap < 300; ++nap) __nanosleep(1000);
  out[blockIdx.x * blockDim.x + threadIdx.x] = cohort::nth(cohort::this_grid{}, keys, keys.count / 3, memory);
}

}  // namespace

TEMPLATE_TEST_CASE("nth and find_sum agree with a stable sort and a running sum", "",
                   (trial<makers::lane_runs, float, 0, 2>), (trial<makers::block, float, 0, 7>),
                   (trial<makers::multi_warp_tile, __half, 4, 2>), (trial<makers::strided_threads, graded, 0, 1>),
                   (trial<makers::cluster, double, 0, 2>), (trial<makers::grid, std::int16_t, 0, 1>)) {
  TestType::check();
}

TEST_CASE("a grid waits for a block that comes late to nth") {
  constexpr unsigned blocks = 3;
  constexpr unsigned threads = 256;
  const unsigned late = GENERATE(0U, 1U, 2U);
  auto keys = test::random_vector<int>(1000, -5000, 5000);
  const test::buffer in{keys};
  const test::buffer<std::byte> memory(cohort::workspace_bytes<cohort::nth, cohort::range<const int*>>(blocks), {});
  const test::buffer<int> out(std::size_t{blocks} * threads);
  test::launch({.grid = blocks, .block = threads, .cooperative = true}, nth_with_late_block,
               cohort::range<const int*>{in.data(), in.size()}, late,
               cohort::workspace{cuda::std::span{memory.data(), memory.size()}}, out.data());
  std::ranges::sort(keys);
  CHECK(out.to_host() == std::vector<int>(out.size(), keys[keys.size() / 3]));
}

TEST_CASE("find_sum is exact at the ends of the number types") {
  using floats = std::vector<float>;
  CHECK(crossing_of(floats{}, 0.0) == nowhere);
  CHECK(crossing_of(floats{}, -1.0) == nowhere);
  CHECK(crossing_of(floats{0, 0, 0}, 0.0) == nowhere);
  CHECK(crossing_of(floats{0, NAN, 1e-45F, 1}, 0.0) == 2);
  CHECK(crossing_of(floats{1e-40F, 1e-40F, 1e-40F}, 2.5e-40) == 2);
  CHECK(crossing_of(floats{3e38F, 3e38F, 3e38F, INFINITY}, 7e38) == 2);
  CHECK(crossing_of(floats{3e38F, INFINITY, INFINITY}, 1e300) == 1);
  CHECK(crossing_of(floats{1, INFINITY}, double{INFINITY}) == nowhere);
  CHECK(crossing_of(floats{1, 2}, double{NAN}) == nowhere);
  CHECK(crossing_of(floats{0x1p30F, 1, 1, 1}, 0x1p30 + 2) == 3);  // in floats, the ones would vanish

  const std::int64_t large = std::int64_t{1} << 61;
  CHECK(crossing_of(std::vector<std::int64_t>{large, 0, 1, 1}, large + 1) == 3);
  CHECK(crossing_of(std::vector<std::int64_t>(40, INT64_MAX), large) == 0);
}

TEST_CASE("nth and find_sum report their misuse", "[trap]") {
  const test::buffer<float> keys(8, 1);
  const auto failure = [&](unsigned count, int n, unsigned weight_count) {
    return test::failure_of({.block = 1}, misuse_nth, keys.data(), count, n, weight_count, keys.data());
  };
  CHECK_THAT(failure(8, 8, 0), ContainsSubstring("an n from 0 to one less than its count"));
  CHECK_THAT(failure(8, -1, 0), ContainsSubstring("an n from 0 to one less than its count"));
  CHECK_THAT(failure(0, 0, 1), ContainsSubstring("nth needs some data"));
  CHECK_THAT(failure(8, 0, 7), ContainsSubstring("as long as the range of samples or keys"));
  CHECK_THAT(test::failure_of({.block = 1}, cross<float, double>, test::buffer<float>(2, -1).data(), 2, 0.0,
                              test::buffer<std::uint64_t>(1).data()),
             ContainsSubstring("weights cannot be negative"));
}

}  // namespace weighted
