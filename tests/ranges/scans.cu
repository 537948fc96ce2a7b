// Scans and differences of ranges, on groups inside a kernel.
#include <numeric>

#include "slices.cuh"

namespace ranges {
namespace {

constexpr affine first_map{3, 5};

struct composing_body {
  const slice* parts;
  const test::share* memory;
  const affine* in;
  affine* out;
  affine* totals;
  unsigned* saw_padding;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    cohort::exclusive_scan(g, part.of(in), part.of(out), folds::compose{saw_padding}, cohort::init{affine{3, 5}},
                           cohort::total{totals[at.slot()]}, at.workspace(), memory[at.group].scratch());
    memory[at.group].overwrite(g, at);
  }
};

TEMPLATE_LIST_TEST_CASE("a range is scanned in order, in exactly the scratch that is asked for", "",
                        test::groups_with_own_barrier) {
  unsigned turn = 0;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn++);
    auto maps = random_maps(parts.total);
    auto expected = random_maps(parts.total);
    const auto lent =
        test::shares_for<true, cohort::exclusive_scan, typename TestType::group, cohort::range<affine*>>(groups);
    const test::buffer on_device{parts.list};
    const test::buffer shares{lent.each};
    const test::buffer in{maps};
    const test::buffer out{expected};
    const test::buffer<affine> totals(groups.slots());
    const test::buffer<unsigned> saw_padding(1, 0);
    groups.run(
        composing_body{on_device.data(), shares.data(), in.data(), out.data(), totals.data(), saw_padding.data()},
        lent.total);

    std::vector<affine> expected_totals;
    for (unsigned g = 0; g < groups.count(); ++g) {
      const auto data = parts.list[g].in(maps);
      std::exclusive_scan(data.begin(), data.end(), parts.list[g].in(expected).begin(), first_map,
                          folds::composing::reference);
      expected_totals.insert(expected_totals.end(), groups[g].size,
                             std::accumulate(data.begin(), data.end(), first_map, folds::composing::reference));
    }
    CHECK(test::first_mismatch(out.to_host(), expected) == test::same);
    CHECK(test::first_mismatch(totals.to_host(), expected_totals) == test::same);
    CHECK(saw_padding.to_host()[0] == 0);
  }
}

// Back to back on the same automatic scratch and workspace. The second undoes the first.
struct there_and_back_body {
  const slice* parts;
  int* values;
  int* sums;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice part = parts[at.group];
    const cohort::transform negated{cuda::std::negate<int>{}};
    cohort::inclusive_scan(g, part.of(values), values + part.first, cohort::reverse, negated, at.workspace());
    g.sync();
    cohort::copy(g, part.of(values), part.of(sums));
    g.sync();
    cohort::adjacent_difference(g, part.of(values), part.of(values), cohort::reverse, negated, at.workspace());
  }
};

TEMPLATE_LIST_TEST_CASE("a range is scanned and differenced in place, from its end", "", some_groups) {
  unsigned turn = 2;
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const slices parts(groups, turn++);
    const auto given = test::random_vector<int>(parts.total, -999, 999);
    const test::buffer on_device{parts.list};
    const test::buffer values{given};
    const test::buffer sums{given};
    groups.run(there_and_back_body{on_device.data(), values.data(), sums.data()});

    auto expected = given;
    for (const slice part : parts.list) {
      const auto data = part.in(expected);
      std::transform_inclusive_scan(data.rbegin(), data.rend(), data.rbegin(), std::plus{}, std::negate{});
    }
    CHECK(test::first_mismatch(sums.to_host(), expected) == test::same);
    CHECK(test::first_mismatch(values.to_host(), given) == test::same);
  }
}

struct differs {
  __device__ bool operator()(int a, int b) const { return a != b; }
};

constexpr unsigned items = 3;

struct items_body {
  int* values;
  bool* heads;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    auto own = test::read_items<items>(values + at.slot() * items);
    cohort::adjacent_difference(g, own[0], heads[at.slot()], differs{}, cohort::init{1}, at.workspace());
    cohort::adjacent_difference(g, own, own, cohort::valid{at.size * items - 1}, at.workspace());
    test::write_items(values + at.slot() * items, own);
  }
};

TEMPLATE_TEST_CASE("each value or item is compared with the one before", "", makers::thread, makers::scattered_lanes,
                   makers::block, makers::strided_threads, makers::virtual_warps, makers::cluster, makers::grid) {
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const auto given = test::random_vector<int>(groups.slots() * items, 0, 2);
    const test::buffer values{given};
    const test::buffer<bool> heads(groups.slots());
    groups.run(items_body{values.data(), heads.data()});

    auto expected = given;
    std::vector<bool> expected_heads;
    for (const auto [first, size] : groups) {
      const auto own = given.begin() + first * items;
      std::adjacent_difference(own, own + size * items - 1, expected.begin() + first * items);
      for (unsigned r = 0; r < size; ++r)
        expected_heads.push_back(own[r * items] != (r == 0 ? 1 : own[(r - 1) * items]));
    }
    CHECK(test::first_mismatch(values.to_host(), expected) == test::same);
    CHECK(heads.to_host() == expected_heads);
  }
}

}  // namespace
}  // namespace ranges
