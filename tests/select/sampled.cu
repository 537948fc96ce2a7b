// The selection of whole blocks gives the same answers however bad its samples are.
#include <cohort/reduce.cuh>
#include <cohort/select.cuh>

#include "support/items.cuh"
#include "weighted.cuh"

namespace sampled {
namespace {

using cohort::detail::sampling;

// The usual margin; none, which misses half of the time; and ones that always miss, or never narrow.
sampling any_sampling() { return {static_cast<unsigned>(test::random_bits()), GENERATE(3.5F, 0.F, -9.F, 9999.F)}; }

struct job {
  cohort::range<const float*> keys;
  const float* weights;
  unsigned k;
  unsigned n;
  double target;
  unsigned* indices;
  float* found;  // the n-th key, the weighted one, and a sum
  cuda::std::span<std::byte> workspace;
  sampling chance;
};

template <class Group>
__global__ void select_all(job work) {
  const Group g{};
  const cohort::workspace memory{work.workspace};
  static_cast<void>(cohort::top_k(g, work.keys, work.k, cohort::discard, work.indices, memory, work.chance));
  const float plain = cohort::nth(g, work.keys, work.n, memory, work.chance);
  const float weighed =
      cohort::nth(g, work.keys, work.target, cohort::weights{work.weights}, cohort::descending, memory, work.chance);
  const float threads = cohort::reduce(g, 1.F, memory);
  if (g.thread_rank() + 1 < g.size()) return;
  work.found[0] = plain;
  work.found[1] = weighed;
  work.found[2] = threads;
}

// Every other time, a few weights are most of the total.
std::vector<float> draw_weights(std::size_t count) {
  std::vector<float> weights = weighted::draw_weights(count);
  for (unsigned heavy = test::random_value<bool>(false, true) ? 6 : 0; heavy > 0; --heavy)
    weights[test::random_bits() % count] = static_cast<float>(count << heavy >> 3);
  return weights;
}

template <class Group>
void check_all(const test::config& shape, unsigned count, unsigned k, const sampling& chance) {
  const test::key_type type = test::type_of<float>();
  const auto turn = test::random_value<unsigned>(0, 999);
  const auto [name, keys] = test::draw_keys(type, turn, count);
  const std::vector<float> weights = draw_weights(count);
  const double target = weighted::draw_target(turn / 3, weights);
  const auto n = test::random_value<unsigned>(0, count - 1);
  CAPTURE(name, count, k, n, target, chance.margin);

  const test::packed memory{keys, 4};
  const test::buffer masses{weights};
  const test::buffer<unsigned> indices(k);
  const test::buffer<float> found(3);
  const test::buffer<std::byte> workspace(std::max(cohort::workspace_bytes<cohort::top_k, float>(shape.grid.x),
                                                   cohort::workspace_bytes<cohort::nth, float>(shape.grid.x)),
                                          {});
  test::launch(shape, select_all<Group>,
               {{reinterpret_cast<const float*>(memory.at(0)), count},
                masses.data(),
                k,
                n,
                target,
                indices.data(),
                found.data(),
                {workspace.data(), workspace.size()},
                chance});

  std::vector<unsigned> best = test::stable_order(type, keys, true);
  best.resize(k);
  CHECK(test::first_mismatch(indices.to_host(), best) == test::same);
  const std::vector<float> results = found.to_host();
  CHECK(test::bits_of(results[0]) == keys[test::stable_order(type, keys, false)[n]]);
  CHECK(test::bits_of(results[1]) == weighted::nth_key(type, keys, true, weights, target));
  CHECK(results[2] == static_cast<float>(shape.grid.x * shape.block.x));
}

using small = cohort::hierarchy<cohort::max_block_size<128>>;

TEST_CASE("a block's selections do not depend on its samples") {
  const sampling chance = any_sampling();
  check_all<cohort::this_block<small>>({.block = 64}, 30'000, 2048, chance);
  check_all<cohort::this_block<small>>({.block = 70}, 9'000, 40, chance);
}

TEST_CASE("nor do those of a cluster") {
  if (!test::has_clusters()) SKIP();
  const sampling chance = any_sampling();
  check_all<cohort::this_cluster<small>>({.grid = 2, .block = 64, .cluster = 2}, 30'000, 2048, chance);
  check_all<cohort::this_cluster<small>>({.grid = 4, .block = 32, .cluster = 4}, 24'000, 900, chance);
}

TEST_CASE("nor do those of a grid, which leave its workspace ready for other verbs") {
  const sampling chance = any_sampling();
  check_all<cohort::this_grid<small>>({.grid = 3, .block = 64, .cooperative = true}, 25'000, 9'000, chance);
  check_all<cohort::this_grid<small>>({.grid = 17, .block = 32, .cooperative = true}, 40'000, 30, chance);
}

// A candidate list holds a few hundred.
struct wide_key {
  int rank;
  int padding[15];
};

struct by_rank {
  __device__ bool operator()(const wide_key& a, const wide_key& b) const { return a.rank < b.rank; }
};

__global__ void select_wide(cohort::range<wide_key*> keys, unsigned k, wide_key* values, unsigned* indices,
                            sampling chance) {
  static_cast<void>(cohort::top_k(cohort::this_block{}, keys, k, values, indices, cohort::by{by_rank{}}, chance));
}

TEST_CASE("more results than a candidate list holds come in batches, or replace the data") {
  const sampling chance = any_sampling();
  const auto ranks = test::random_vector<int>(2500, 0, 300);
  std::vector<wide_key> keys(ranks.size());
  std::ranges::transform(ranks, keys.begin(), [](int rank) { return wide_key{rank, {}}; });
  std::vector<unsigned> order(keys.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::stable_sort(order, std::greater{}, [&](unsigned at) { return ranks[at]; });

  const bool is_in_place = chance.margin == 0;
  order.resize(is_in_place ? 500 : 1300);
  const test::buffer data{keys};
  const test::buffer<wide_key> values(order.size());
  const test::buffer<unsigned> indices(order.size());
  test::launch({.block = is_in_place ? 512U : 64U}, select_wide, {data.data(), data.size()}, order.size(),
               is_in_place ? data.data() : values.data(), indices.data(), chance);
  CHECK(test::first_mismatch(indices.to_host(), order) == test::same);
  const std::vector<wide_key> best = (is_in_place ? data : values).to_host();
  CHECK(std::ranges::equal(
      order, cuda::std::span{best.data(), order.size()}, {}, [&](unsigned at) { return ranks[at]; }, &wide_key::rank));
}

__global__ void count_reads(cohort::range<const unsigned*> keys, unsigned* indices, unsigned* reads) {
  const cohort::transform counted{[=](unsigned key) {
    atomicAdd(reads, 1U);
    return key;
  }};
  static_cast<void>(cohort::top_k(cohort::this_block{}, keys, 100, cohort::discard, indices, counted,
                                  cohort::by{[](unsigned a, unsigned b) { return a > b; }}));
}

TEST_CASE("with its usual margin, a block reads a range about once") {
  constexpr unsigned count = 20'000;
  const test::buffer keys{test::permutation(count)};
  const test::buffer<unsigned> reads(1, 0);
  test::launch({.block = 64}, count_reads, {keys.data(), count}, test::buffer<unsigned>(100).data(), reads.data());
  CHECK(reads.to_host()[0] < count + count / 10);
}

}  // namespace
}  // namespace sampled
