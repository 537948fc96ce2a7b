// Both scans, in position order and in reverse, with each of their options.
#include "reduce/folds.cuh"

using namespace folds;

namespace {

template <class Fold, class Layout, unsigned Options>
struct scan_body {
  using value = typename Fold::type;
  value* data;
  value* totals;
  unsigned* saw_padding;
  value first;
  fill how;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    auto own = Layout::load(data, at);
    value carried = first;
    const auto scan = [&](const auto&... options) {
      if constexpr ((Options & exclusive) != 0) {
        return cohort::exclusive_scan(g, own, Fold::op(saw_padding), at.workspace(), options...);
      } else {
        return cohort::inclusive_scan(g, own, Fold::op(saw_padding), at.workspace(), options...);
      }
    };
    const auto scan_with = [&](const auto&... layout) {
      return with_options<Options>([&](const auto&... options) { return scan(layout..., options...); },
                                   cohort::valid{count_of(how, at.size * Layout::items)}, cohort::init{carried},
                                   cohort::commutative, cohort::total{carried}, cohort::reverse);
    };
    if constexpr (std::is_same_v<Layout, one_value>) {
      data[at.slot()] = scan_with();
    } else {
      Layout::named_in(scan_with);
      Layout::store(data, at, own);
    }
    totals[at.slot()] = carried;
  }
};

// Scans `data` in place with the standard library, and returns the total.
template <class Fold, unsigned Options, class T>
T scan_on_host(std::span<T> data, T first) {
  if constexpr ((Options & with_reverse) != 0) std::reverse(data.begin(), data.end());
  std::vector<T> sums(data.begin(), data.end());
  if constexpr ((Options & with_init) != 0) {
    sums.insert(sums.begin(), first);
  } else if constexpr ((Options & exclusive) != 0) {
    sums.insert(sums.begin(), T{0});
  }
  std::partial_sum(sums.begin(), sums.end(), sums.begin(), Fold::reference);
  std::copy_n((Options & exclusive) != 0 ? sums.begin() : sums.end() - data.size(), data.size(), data.begin());
  if constexpr ((Options & with_reverse) != 0) std::reverse(data.begin(), data.end());
  return (Options & with_total) != 0 ? sums.back() : first;
}

// One kernel, run on each of the maker's shapes. Positions past the count must come back as they were.
template <class Maker, class Fold, class Layout = one_value, unsigned Options = 0>
void check_scan() {
  using value = typename Fold::type;
  const bool may_be_empty = (Options & (with_init | exclusive)) != 0 || (Options & with_total) == 0;
  for (const auto& groups : test::rosters<Maker>()) {
    for (const fill how : fills((Options & with_valid) != 0, may_be_empty)) {
      CAPTURE(groups, how, Layout::items, Options);
      std::vector<value> expected = data_for<Fold>(groups, Layout::items, how);
      const value first = Fold::random();
      const test::buffer data{expected};
      const test::buffer<value> totals(groups.slots());
      const test::buffer<unsigned> saw_padding(1, 0);

      groups.run(scan_body<Fold, Layout, Options>{data.data(), totals.data(), saw_padding.data(), first, how});

      const auto expected_totals = in_every_member(groups, [&](test::extent group) {
        const std::span own{&expected[group.first * Layout::items], count_of(how, group.size * Layout::items)};
        return scan_on_host<Fold, Options>(own, first);
      });
      CHECK(first_difference(data, expected) == nowhere);
      CHECK(first_difference(totals, expected_totals) == nowhere);
      CHECK(saw_padding.to_host()[0] == 0);
    }
  }
}

__global__ void scan_from_100(int* results) {
  const cohort::this_block block;
  int total = 0;
  const int own = 2 * (1 + static_cast<int>(block.thread_rank()));
  results[block.thread_rank()] = cohort::exclusive_scan(block, own, cohort::init{100}, cohort::total{total});
  if (block.thread_rank() == 0) results[block.size()] = total;
}

// Each thread's value is a pair of counters, and its byte is summed in a wider type.
__global__ void scan_pairs_and_bytes(int* results) {
  const cohort::this_warp warp;
  const int pair[2] = {1, 10};
  const auto counted = cohort::inclusive_scan(warp, cohort::as_value{pair});
  results[3 * threadIdx.x] = counted[0];
  results[3 * threadIdx.x + 1] = counted[1];
  results[3 * threadIdx.x + 2] = cohort::inclusive_scan(warp, std::int8_t{100}, cohort::init{0});
}

__global__ void total_of_nothing(int* result) {
  static_cast<void>(
      cohort::inclusive_scan(cohort::this_warp{}, 1, cohort::maximum, cohort::valid{0}, cohort::total{*result}));
}

constexpr unsigned carrying = with_init | with_total;

}  // namespace

TEMPLATE_LIST_TEST_CASE("a scan keeps the order of the valid items and sees no others", "", test::every_group) {
  check_scan<TestType, composing, items_of<4>, with_valid | carrying>();
}

TEMPLATE_TEST_CASE("a reverse scan starts from the last valid value", "", makers::lane_runs, makers::scattered_lanes,
                   makers::block, makers::strided_threads, makers::cluster) {
  check_scan<TestType, composing, one_value, with_valid | with_reverse | with_total>();
}

TEST_CASE("an exclusive scan starts from init") {
  check_scan<makers::thread, composing, one_value, exclusive | carrying>();
  check_scan<makers::lane_tile, composing, one_value, exclusive | with_init | with_reverse>();
  check_scan<makers::strided_warps, composing, items_of<3>, exclusive | with_valid | carrying | with_reverse>();
  check_scan<makers::grid, composing, one_value, exclusive | with_valid | with_init | with_reverse>();
}

TEST_CASE("a scan follows striped items") {
  check_scan<makers::warp, composing, items_of<3, 1>, with_valid>();
  check_scan<makers::block, composing, items_of<4, 2>, exclusive | with_valid | carrying | with_reverse>();
}

TEST_CASE("a scan of numbers needs no init") {
  check_scan<makers::block, adding<int>>();
  check_scan<makers::block, adding<unsigned>, items_of<2>, exclusive | with_valid | with_total | with_reverse>();
  check_scan<makers::strided_warps, maximising<int>, one_value, with_valid | with_total>();
  check_scan<makers::static_block, adding<float>, one_value, exclusive | with_valid | with_total>();
  check_scan<makers::scattered_lanes, adding<std::int8_t>, one_value, exclusive | with_commutative>();
  check_scan<makers::cluster, adding<std::int64_t>, items_of<2>, exclusive | with_valid | with_total>();
}

TEST_CASE("an exclusive sum of 2, 4, 6, 8 from 100") {
  const test::buffer<int> results(5);
  test::launch({.block = 4}, scan_from_100, results.data());
  CHECK(results.to_host() == std::vector{100, 102, 106, 112, 120});
}

TEST_CASE("a scanned value may be an array, or narrower than init") {
  const test::buffer<int> results(9);
  test::launch({.block = 3}, scan_pairs_and_bytes, results.data());
  CHECK(results.to_host() == std::vector{1, 10, 100, 2, 20, 200, 3, 30, 300});
}

TEST_CASE("a scan of no data has no total unless it is a sum", "[trap]") {
  const test::buffer<int> result(1);
  CHECK_THAT(test::failure_of({}, total_of_nothing, result.data()),
             Catch::Matchers::ContainsSubstring("no data has no total with this operator; pass init"));
}
