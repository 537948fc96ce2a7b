// With any comparator at all, a sort or selection ends, stays in bounds and gives no row twice. Checked builds may
// trap.
#undef COHORT_CHECKS
#define COHORT_CHECKS 0

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "host/lengths.cuh"

namespace unchecked_orders {
namespace {

using cohort::by;
using cohort::range;
using host::all_of;
using rows = std::vector<unsigned>;

// It answers by chance, "yes" so many times in 16.
struct lottery {
  std::uint64_t seed;
  unsigned yes;

  __device__ bool operator()(unsigned a, unsigned b) const {
    const std::uint64_t mixed = (seed + a * 0x9e3779b97f4a7c15U + b) * 0xbf58476d1ce4e5b9U;
    return ((mixed ^ mixed >> 31) * 0x94d049bb133111ebU) >> 60 < yes;
  }
};

by<lottery> random_order() { return {{test::random_bits(), GENERATE(0U, 1U, 8U, 15U, 16U)}}; }

rows counting(std::size_t size) {
  rows all(size);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

bool are_distinct_rows(rows found, std::size_t size) {
  std::ranges::sort(found);
  return std::ranges::adjacent_find(found) == found.end() && found.back() < size;
}

template <class Group, unsigned Items>
__global__ void sort_items(unsigned* keys, unsigned* values, by<lottery> order) {
  const Group g{};
  const unsigned count = g.size() * Items - 3;
  unsigned own_keys[Items] = {};
  unsigned own_values[Items] = {};
  cohort::load(g, range{keys, count}, own_keys);
  cohort::argsort(g, own_keys, own_values, order, cohort::valid{count});
  cohort::store(g, range{keys, count}, own_keys);
  cohort::store(g, range{values, count}, own_values);
}

using block = cohort::this_block<cohort::hierarchy<cohort::block_dims<96>>>;
using warp = cohort::this_warp<cohort::hierarchy<cohort::block_dims<32>>>;

TEST_CASE("a sort in a kernel keeps every row under an inconsistent order") {
  const auto order = random_order();
  const auto check = [&](unsigned threads, unsigned items, auto kernel) {
    const test::buffer keys{counting(threads * items - 3)};
    const test::buffer<unsigned> values(keys.size());
    test::launch({.block = threads}, kernel, keys.data(), values.data(), order);
    CHECK(are_distinct_rows(keys.to_host(), keys.size()));
    CHECK(keys.to_host() == values.to_host());
  };
  check(32, 1, sort_items<warp, 1>);
  check(32, 4, sort_items<warp, 4>);
  check(96, 5, sort_items<block, 5>);
}

TEST_CASE("a sort from the host keeps every row under an inconsistent order") {
  const auto order = random_order();
  const cohort::whole_gpu gpu;
  for (const std::size_t size : {std::size_t{100}, host::several_rounds / 5}) {
    const test::buffer offsets{rows{0, 3, 3, 40, static_cast<unsigned>(size)}};
    const auto check = [&](auto form_of) {
      const test::buffer keys{counting(size)};
      const test::buffer values{counting(size)};
      cohort::sort_by_key(gpu, form_of(all_of(keys)), values.data(), order);
      CHECK(are_distinct_rows(keys.to_host(), size));
      CHECK((keys.to_host() == values.to_host()));
    };
    check(std::identity{});
    check([&](auto keys) { return cohort::segments{keys, all_of(offsets)}; });
  }
}

template <class Group>
__global__ void select(const unsigned* keys, unsigned count, unsigned k, unsigned* out, by<lottery> order) {
  const Group g{};
  static_cast<void>(cohort::top_k(g, range{keys, count}, k, cohort::discard, out, order));
  cohort::top_k_accumulator<unsigned, 40> best{g, k, order};
  for (unsigned first = 0; first + g.size() <= count; first += g.size())
    best.add(keys[first + g.thread_rank()], first + g.thread_rank());
  best.finish(cohort::discard, out + k);
  const unsigned middle = cohort::nth(g, range{keys, count}, count / 2, order);
  if (g.thread_rank() == 0) out[2 * k] = middle;
}

// An order that nearly always says yes puts most candidates in one bucket, where each pair is compared. That takes a
// GPU milliseconds, and racecheck minutes.
TEST_CASE("a selection gives distinct rows under an inconsistent order") {
  const auto order = random_order();
  const test::buffer keys{counting(test::size_for(1500, 800, 1500))};
  constexpr unsigned k = 33;
  for (const unsigned threads : {32, 96}) {
    const test::buffer<unsigned> out(2 * k + 1);
    test::launch({.block = threads}, threads == 32 ? select<warp> : select<block>, keys.data(), keys.size(), k,
                 out.data(), order);
    const rows found = out.to_host();
    CHECK(are_distinct_rows({found.begin(), found.begin() + k}, keys.size()));
    CHECK(are_distinct_rows({found.begin() + k, found.end() - 1}, keys.size()));
    CHECK(found.back() < keys.size());
  }
  const cohort::whole_gpu gpu;
  for (const unsigned many : {5, 100, 700}) {
    const test::buffer<unsigned> out(many);
    CHECK(cohort::top_k(gpu, all_of(keys), many, cohort::discard, out.data(), order) == many);
    CHECK(are_distinct_rows(out.to_host(), keys.size()));
  }
  CHECK(cohort::nth(gpu, all_of(keys), 700, order) < keys.size());
}

void check_long_selections(unsigned yes) {
  const by<lottery> order{{test::random_bits(), yes}};
  const test::buffer keys{counting(20'000)};
  const test::buffer<unsigned> out(2000);
  const cohort::whole_gpu gpu;
  CHECK(cohort::top_k(gpu, all_of(keys), 2000U, cohort::discard, out.data(), order) == 2000);
  CHECK(are_distinct_rows(out.to_host(), keys.size()));
  CHECK(cohort::nth(gpu, all_of(keys), 9000, order) < keys.size());
  test::launch({.block = 96}, select<block>, keys.data(), 6000, 40, out.data(), order);
  const rows found = out.to_host();
  CHECK(are_distinct_rows({found.begin(), found.begin() + 40}, keys.size()));
}

TEST_CASE("so does a selection that takes samples, several passes and several blocks") {
  check_long_selections(GENERATE(0U, 1U, 8U));
}

TEST_CASE("so does such a selection under an order that nearly always says yes", "[no-racecheck]") {
  check_long_selections(GENERATE(15U, 16U));
}

TEST_CASE("the standard comparisons give NaN its place") {
  const cohort::whole_gpu gpu;
  const test::buffer keys{std::vector<float>{1, NAN, 3, 4, 5, 6, 7, 8, 9}};
  const test::buffer<unsigned> out(9);
  cohort::argsort(gpu, all_of(keys), out.data(), by{cuda::std::greater<float>{}}, cohort::keep_keys);
  CHECK(out.to_host() == rows{1, 8, 7, 6, 5, 4, 3, 2, 0});
  cohort::argsort(gpu, all_of(keys), out.data(), by{std::less{}}, cohort::keep_keys);
  CHECK(out.to_host() == rows{0, 2, 3, 4, 5, 6, 7, 8, 1});
  CHECK(cohort::nth(gpu, all_of(keys), 1, by{std::greater{}}) == 9);
}

}  // namespace
}  // namespace unchecked_orders
