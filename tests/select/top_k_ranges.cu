// top_k of long ranges in a block or a cluster, for k up to its limit, and the checks on its arguments.
#include "top_k.cuh"

using namespace selections;
using Catch::Matchers::ContainsSubstring;

namespace {

using block_floats = selection<makers::block, float, in_memory, int>;
using cluster_floats = selection<makers::cluster, float, in_memory, unsigned>;
using block_doubles = selection<makers::block, double, in_memory, std::int64_t, with::smallest, with::scratch>;
using cluster_halves = selection<makers::cluster, __half, in_memory, int, with::unordered, with::scratch>;
using cluster_ranks = selection<makers::cluster, short, in_memory, to_ranks, with::smallest>;
using block_bytes = selection<makers::static_block, std::int8_t, in_memory, to_ranks>;

// `above` keys are better than the rest, which all tie.
question tied_across_k(const test::key_type& type, unsigned count, unsigned above, unsigned k) {
  test::key_list keys(count, type.at_level(0));
  for (unsigned i = 0; i < above; ++i) {
    keys[test::random_value<unsigned>(0, count - 1)] = type.at_level(test::random_value<std::int64_t>(0, INT64_MAX));
  }
  return {{"ties across the k-th place", keys}, k};
}

__global__ void select_with_limits(const float* keys, unsigned count, int k, cuda::std::span<float> values,
                                   std::int16_t* indices) {
  const cohort::this_warp warp;
  const cohort::range data{keys, count};
  if (indices != nullptr) {
    indices[warp.size() + warp.thread_rank()] = cohort::top_k(warp, data, k, values, indices);
  } else if (const auto best = cohort::top_k(warp, data, k)) {
    values[warp.thread_rank()] = best->value;
  }
}

// The two greatest keys, the places of the two least, and how many elements the two calls looked at.
__global__ void select_and_count(const unsigned* keys, unsigned count, unsigned* found) {
  const cohort::this_block block{cohort::block_dims<64>()};
  const cohort::transform counted{[=](unsigned key) {
    atomicAdd(found + 4, 1U);
    return key;
  }};
  const cohort::range data{keys, count};
  static_cast<void>(cohort::top_k(block, data, 2, found, cohort::discard, counted, cohort::max_k<2>));
  static_cast<void>(cohort::top_k(block, data, 2, cohort::discard, found + 2, counted, cohort::max_k<2>,
                                  cohort::by{[](unsigned a, unsigned b) { return a > b; }}));
}

#ifndef COHORT_SIMULATOR
// Zeros, then 999 ones, then a two: an iterator with no memory behind it.
struct steps {
  std::uint64_t count;

  __device__ int operator[](std::ptrdiff_t i) const { return int{count - i <= 1000} + int{count - i == 1}; }
};

__global__ void __launch_bounds__(1024) select_from_steps(std::uint64_t count, int* values, std::uint64_t* indices) {
  static_cast<void>(cohort::top_k(cohort::this_block{}, cohort::range{steps{count}, count}, 2, values, indices));
}
#endif

}  // namespace

TEMPLATE_TEST_CASE("blocks and clusters of any shape select from short ranges", "", block_floats, cluster_floats,
                   block_doubles, cluster_halves, block_bytes) {
  TestType::check();
}

TEMPLATE_TEST_CASE("a block selects from every distribution", "", block_floats, block_doubles, cluster_halves,
                   block_bytes) {
  TestType::check_every_distribution({{.block = {48, 2}}}, 5003, {50, 1, 700, 128});
}

TEMPLATE_TEST_CASE("warps keep lists for a small k", "",
                   (selection<makers::warp, __half, in_memory, to_ranks, with::smallest>),
                   (selection<makers::multi_warp_tile, float, in_memory, int, with::max_k<100>>),
                   (selection<makers::cluster, double, in_memory, int, with::max_k<50>, with::scratch>)) {
  TestType::check();
  TestType::check_every_distribution(TestType::last_shape_within(256), 2500, {8, 1, 32, 100, 31, 33});
}

TEST_CASE("a large k takes a few passes on a warp, and with a user's order") {
  selection<makers::warp, __half, in_memory, int>::check_every_distribution({{.block = 32}}, 700, {33, 300});
  selection<makers::cluster, test::graded, in_memory, int, with::scratch>::check_every_distribution({{.block = 3}}, 90,
                                                                                                    {70, 9});
}

TEST_CASE("a grid selects, for any k") {
  using on_grid = selection<makers::grid, float, in_memory, int>;
  on_grid::check({makers::grid::shapes()[0], makers::grid::shapes()[1]});
  on_grid::check({{.grid = 2, .block = 2, .cooperative = true}},
                 {1, [](unsigned /*round*/, unsigned /*threads*/) {
                    return question{test::draw_keys(on_grid::type(), 9, 2100), 2050};
                  }});
}

TEST_CASE("either output may be discarded, and a small k reads each element about once") {
  constexpr unsigned count = 30'000;
  const std::vector<unsigned> order = test::permutation(count);
  const test::buffer keys{order};
  const test::buffer<unsigned> found(5, 0);
  test::launch({.block = 64}, select_and_count, keys.data(), count, found.data());
  const auto where = [&](unsigned key) { return static_cast<unsigned>(std::ranges::find(order, key) - order.begin()); };
  const std::vector<unsigned> all = found.to_host();
  CHECK(std::vector(all.begin(), all.begin() + 4) == std::vector{count - 1, count - 2, where(0), where(1)});
  CHECK(all[4] < 2 * count + count / 10);
}

TEST_CASE("k may be the limit, or above the count, in a block of any size", "[large]") {
  const auto rounds = [](const test::key_type& type, unsigned count) {
    return script{count, [=](unsigned round, unsigned /*threads*/) -> question {
                    if (round == 0) return {test::draw_keys(type, 14, 9001), cohort::max_top_k};
                    if (round == 1) return tied_across_k(type, 5001, 2000, cohort::max_top_k);
                    if (round == 2) return {test::draw_keys(type, 1, 4096), cohort::max_top_k};
                    return {test::draw_keys(type, 5, 2047), 100000};
                  }};
  };
  block_floats::check({{.block = 3}}, rounds(block_floats::type(), 1));
  block_floats::check({{.block = 256}}, rounds(block_floats::type(), 4));
  block_floats::check({{.block = 1024}}, rounds(block_floats::type(), 2));
  block_doubles::check({{.block = 160}}, rounds(block_doubles::type(), 2));
  block_doubles::check({{.block = 1000}}, rounds(block_doubles::type(), 1));
}

TEMPLATE_TEST_CASE("a cluster of any size selects", "", cluster_floats, cluster_halves) {
  if (!test::has_clusters()) SKIP();
  const unsigned blocks = GENERATE(1, 2, 5, 8, 16);
  const auto type = TestType::type();
  TestType::check({{.grid = blocks, .block = 64, .cluster = blocks}},
                  {4, [&](unsigned round, unsigned /*threads*/) -> question {
                     if (round == 0) return {test::draw_keys(type, blocks, 6001), blocks == 8 ? 2048U : 300U};
                     if (round == 1) return {{"empty", {}}, 5};
                     if (round == 2) return {test::draw_keys(type, 7, 4500), 8};
                     return tied_across_k(type, 5000, 30, 50);
                   }});
}

TEST_CASE("results reach the ranks in every block of a cluster") {
  if (!test::has_clusters()) SKIP();
  cluster_ranks::check_every_distribution({{.grid = 3, .block = 40, .cluster = 3}}, 1500, {120, 41, 40, 7});
}

#ifndef COHORT_SIMULATOR
TEST_CASE("top_k finds the last positions of a range of about 2^32 elements", "[large]") {
  const std::uint64_t count = GENERATE(0xffffffffULL, 0x100000000ULL, 0x100000005ULL);
  const test::buffer<std::uint64_t> indices(2);
  test::launch({.block = 1024}, select_from_steps, count, test::buffer<int>(2).data(), indices.data());
  CHECK(indices.to_host() == std::vector<std::uint64_t>{count - 1, count - 1000});
}
#endif

TEST_CASE("the top 2,048 of a vocabulary", "[large]") {
  const unsigned blocks = test::has_clusters() ? 8 : 1;
  const script rounds{2, [](unsigned round, unsigned /*threads*/) {
                        return question{test::draw_keys(cluster_floats::type(), 3 + round, 131072), 2048};
                      }};
  cluster_floats::check({{.grid = blocks, .block = 256, .cluster = blocks}}, rounds);
}

TEST_CASE("top_k reports a k, an output or an index type that does not fit", "[trap]") {
  const test::buffer<float> keys(32769, 1);
  const test::buffer<float> values(4);
  const test::buffer<std::int16_t> indices(64);
  const auto failure = [&](unsigned count, int k, std::int16_t* indices_out) {
    return test::failure_of({.block = 32}, select_with_limits, keys.data(), count, k, {values.data(), values.size()},
                            indices_out);
  };
  CHECK(failure(32768, 4, indices.data()).empty());
  CHECK_THAT(failure(32769, 4, indices.data()), ContainsSubstring("the indices of top_k are too narrow"));
  CHECK_THAT(failure(100, 5, indices.data()), ContainsSubstring("an output of top_k is too short"));
  CHECK_THAT(failure(100, -1, indices.data()), ContainsSubstring("the k of top_k cannot be negative"));
  CHECK_THAT(failure(3000, 2049, indices.data()), ContainsSubstring("top_k returns at most max_top_k"));
  CHECK_THAT(failure(100, 33, nullptr), ContainsSubstring("the k of top_k is from 0 to the group's size"));
}
