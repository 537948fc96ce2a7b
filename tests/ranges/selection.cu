// Compaction and votes on ranges, on groups inside a kernel.
#include <algorithm>

#include "slices.cuh"

namespace ranges {
namespace {

// None, few, half and all of the numbers below 100 pass.
is_below predicate_for(unsigned turn) {
  constexpr int bounds[] = {50, 3, 100, 0};
  return {bounds[turn % 4]};
}

struct partition_body {
  const slice* parts;
  is_below keep;
  int* values;
  int* others;
  std::uint64_t* counts;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    counts[at.slot()] =
        cohort::compact(g, part.of(values), keep, part.of(values), cohort::rejected{part.of(others)}, at.workspace());
  }
};

TEMPLATE_LIST_TEST_CASE("a range is compacted in place, and both parts keep their order", "",
                        test::groups_with_own_barrier) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn);
    const is_below keep = predicate_for(turn++);
    auto given = test::random_vector<int>(parts.total, 0, 99);
    const test::buffer on_device{parts.list};
    const test::buffer values{given};
    const test::buffer<int> others(parts.total, -1);
    const test::buffer<std::uint64_t> counts(groups.slots());
    groups.run(partition_body{on_device.data(), keep, values.data(), others.data(), counts.data()});

    auto kept = given;
    std::vector<int> rest(parts.total, -1);
    std::vector<std::uint64_t> expected_counts;
    for (unsigned g = 0; g < groups.count(); ++g) {
      const slice part = parts.list[g];
      const auto data = part.in(given);
      std::partition_copy(data.begin(), data.end(), part.in(kept).begin(), part.in(rest).begin(), keep);
      expected_counts.insert(expected_counts.end(), groups[g].size, std::ranges::count_if(data, keep));
    }
    CHECK(test::first_mismatch(values.to_host(), kept) == test::same);
    CHECK(test::first_mismatch(others.to_host(), rest) == test::same);
    CHECK(counts.to_host() == expected_counts);
  }
}

struct append_body {
  const slice* parts;
  is_below keep;
  const int* values;
  int* out;
  unsigned* counters;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    cohort::compact(g, part.of(values), keep, out + part.first - 1, cohort::unordered,
                    cohort::append_at{counters[at.group]});
  }
};

// Its launch is not cooperative.
struct plain_grid : makers::grid {
  static std::vector<test::shape> shapes() { return {{{.grid = 5, .block = 70}}, {{.grid = 300, .block = 2}}}; }
};

TEMPLATE_TEST_CASE("kept elements are appended at a counter", "", makers::scattered_lanes, makers::block,
                   makers::strided_threads, plain_grid) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn);
    const is_below keep = predicate_for(turn++);
    auto given = test::random_vector<int>(parts.total, 0, 99);
    const test::buffer on_device{parts.list};
    const test::buffer values{given};
    const test::buffer<int> out(parts.total, -1);
    const test::buffer<unsigned> counters(groups.count(), 1);
    groups.run(append_body{on_device.data(), keep, values.data(), out.data(), counters.data()});

    auto found = out.to_host();
    std::vector<int> expected(parts.total, -1);
    std::vector<unsigned> expected_counters;
    for (const slice part : parts.list) {
      const auto end = std::ranges::copy_if(part.in(given), part.in(expected).begin(), keep).out;
      const slice kept{part.first, static_cast<unsigned>(end - part.in(expected).begin())};
      std::ranges::sort(kept.in(expected));
      std::ranges::sort(kept.in(found));
      expected_counters.push_back(1 + kept.count);
    }
    CHECK(test::first_mismatch(found, expected) == test::same);
    CHECK(counters.to_host() == expected_counters);
  }
}

struct answers {
  std::uint64_t count;
  std::int64_t first;

  bool operator==(const answers&) const = default;
};

struct vote_body {
  const slice* parts;
  is_below passes;
  const int* values;
  answers* found;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const auto data = parts[at.group].of(values);
    found[at.slot()] = {cohort::count_if(g, data, passes, at.workspace()),
                        static_cast<std::int64_t>(cohort::find_first(g, data, passes, at.workspace()).value_or(-1))};
  }
};

TEMPLATE_LIST_TEST_CASE("a range is counted and searched", "", some_groups) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn, 100);
    // From a hit in the first stretch to one in the last, or none.
    const is_below passes{turn++ % 2 == 0 ? 2 : 300};
    auto given = test::random_vector<int>(parts.total, 0, static_cast<int>(parts.list[0].count));
    const test::buffer on_device{parts.list};
    const test::buffer values{given};
    const test::buffer<answers> found(groups.slots());
    groups.run(vote_body{on_device.data(), passes, values.data(), found.data()});

    std::vector<answers> expected;
    for (unsigned g = 0; g < groups.count(); ++g) {
      const auto data = parts.list[g].in(given);
      const auto first = std::ranges::find_if(data, passes);
      expected.insert(expected.end(), groups[g].size,
                      {static_cast<std::uint64_t>(std::ranges::count_if(data, passes)),
                       first == data.end() ? -1 : first - data.begin()});
    }
    CHECK(test::first_mismatch(found.to_host(), expected) == test::same);
  }
}

struct notes_reads {
  unsigned* furthest;

  __device__ int operator()(int x, std::uint64_t position) const {
    atomicMax(furthest, static_cast<unsigned>(position));
    return x;
  }
};

__global__ void search(const int* values, unsigned count, unsigned* furthest, bool* found) {
  const cohort::this_warp warp;
  const bool any = cohort::any_of(warp, cohort::range{values, count}, cohort::transform{notes_reads{furthest}});
  if (warp.thread_rank() == 0) *found = any;
}

TEST_CASE("a search stops soon after its answer") {
  constexpr unsigned hit = 3000;
  std::vector<int> flags(100'000);
  flags[hit] = 1;
  const test::buffer values{flags};
  const test::buffer<unsigned> furthest(1, 0);
  const test::buffer<bool> found(1);
  test::launch({.block = 32}, search, values.data(), values.size(), furthest.data(), found.data());
  CHECK(found.to_host()[0]);
  CHECK(furthest.to_host()[0] < 5 * hit);
}

}  // namespace
}  // namespace ranges
