// lower_bound, upper_bound and merge, against the standard library.
#include <algorithm>
#include <cmath>
#include <cohort/gpu.cuh>
#include <functional>

#include "host/lengths.cuh"

namespace search {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::range;
using cohort::zip;
using host::all_of;
using ranges::slice;
using ranges::slices;

// The hundreds decide, so that equal keys can be told apart.
struct by_hundreds {
  __host__ __device__ bool operator()(int a, int b) const { return a / 100 < b / 100; }
};

// Few distinct keys, many, or only those of one end.
template <class Less = by_hundreds>
void fill_sorted(std::span<int> keys, unsigned turn, Less less = {}) {
  const int most = turn % 3 == 0 ? 400 : 1'000'000;
  for (int& key : keys) key = test::random_value<int>(turn % 5 == 4 ? most / 2 : 0, turn % 7 == 3 ? most / 2 : most);
  std::ranges::stable_sort(keys, less);
}

struct sorted_body {
  const slice* a_parts;
  const slice* b_parts;
  const test::share* memory;
  const int* a;
  const int* b;
  int* merged;
  unsigned* lower;
  unsigned* upper;
  std::uint64_t* own;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    const slice one = a_parts[at.group];
    const slice other = b_parts[at.group];
    const cohort::by order{by_hundreds{}};
    cohort::merge(g, one.of(a), other.of(b), merged + one.first + other.first, order, memory[at.group].scratch());
    memory[at.group].overwrite(g, at);
    cohort::lower_bound(g, one.of(a), other.of(b), lower + other.first, order);
    cohort::upper_bound(g, one.of(a), other.of(b), upper + other.first, order, cohort::sorted_needles);
    if (g.thread_rank() < other.count)
      own[other.first + g.thread_rank()] = cohort::lower_bound(g, one.of(a), b[other.first + g.thread_rank()], order);
  }
};

TEMPLATE_LIST_TEST_CASE("groups merge and search", "", ranges::some_groups) {
  unsigned turn = 0;
  for (unsigned round = 0; round < 2; ++round) {
    for (const auto& groups : test::rosters<TestType>()) {
      CAPTURE(groups, turn);
      const slices one(groups, turn, 20);
      const slices other(groups, 3 * turn++ + 2, 20);
      std::vector<int> a(one.total);
      std::vector<int> b(other.total);
      std::vector<int> merged(a.size() + b.size(), -1);
      std::vector<unsigned> lower(b.size(), ~0U);
      std::vector<unsigned> upper = lower;
      std::vector<std::uint64_t> own(b.size(), 0);
      for (std::size_t i = 0; const auto [first, size] : groups) {
        const auto keys = one.list[i].in(a);
        const auto needles = other.list[i].in(b);
        const unsigned start = other.list[i].first;
        fill_sorted(keys, turn + i);
        fill_sorted(needles, turn + 2 * i);
        std::ranges::merge(keys, needles, merged.begin() + one.list[i++].first + start, by_hundreds{});
        for (unsigned k = 0; k < needles.size(); ++k) {
          lower[start + k] = std::ranges::lower_bound(keys, needles[k], by_hundreds{}) - keys.begin();
          upper[start + k] = std::ranges::upper_bound(keys, needles[k], by_hundreds{}) - keys.begin();
          if (k < size) own[start + k] = lower[start + k];
        }
      }
      const auto lent = test::shares_for<true, cohort::merge, typename TestType::group, range<const int*>>(groups);
      const test::buffer<int> merged_out(merged.size(), -1);
      const test::buffer<unsigned> lower_out(b.size(), ~0U);
      const test::buffer<unsigned> upper_out(b.size(), ~0U);
      const test::buffer<std::uint64_t> own_out(b.size(), 0);
      groups.run(sorted_body{test::buffer{one.list}.data(), test::buffer{other.list}.data(),
                             test::buffer{lent.each}.data(), test::buffer{a}.data(), test::buffer{b}.data(),
                             merged_out.data(), lower_out.data(), upper_out.data(), own_out.data()},
                 lent.total);
      CHECK(test::first_mismatch(merged_out.to_host(), merged) == test::same);
      CHECK(test::first_mismatch(lower_out.to_host(), lower) == test::same);
      CHECK(test::first_mismatch(upper_out.to_host(), upper) == test::same);
      CHECK(test::first_mismatch(own_out.to_host(), own) == test::same);
    }
  }
}

TEST_CASE("the whole GPU merges and searches, in both directions") {
  const cohort::whole_gpu gpu;
  const auto lengths = host::lengths();
  for (unsigned turn = 0; turn < 12; ++turn) {
    const bool falls = turn % 2 == 1;
    const auto less = [&](int x, int y) { return falls ? y < x : x < y; };
    std::vector<int> a(lengths[turn % 6] / 2);
    std::vector<int> b(lengths[(turn + turn / 6 * 2 + 1) % 6] / 2);
    CAPTURE(turn, a.size(), b.size());
    fill_sorted(a, turn, less);
    fill_sorted(b, turn / 2, less);
    const test::buffer keys{a};
    const test::buffer needles{b};
    const test::buffer<int> out(a.size() + b.size());
    const test::buffer<int> found(b.size());
    const cohort::descending_if order{falls};

    std::vector<int> expected;
    std::ranges::merge(a, b, std::back_inserter(expected), less);
    cohort::merge(gpu, all_of(keys), all_of(needles), all_of(out), order);
    CHECK(test::first_mismatch(out.to_host(), expected) == test::same);

    expected.clear();
    for (const int x : b) expected.push_back(static_cast<int>(std::ranges::lower_bound(a, x, less) - a.begin()));
    cohort::lower_bound(gpu, all_of(keys), all_of(needles), all_of(found), order, cohort::sorted_needles);
    CHECK(test::first_mismatch(found.to_host(), expected) == test::same);

    expected.clear();
    for (const int x : b) expected.push_back(static_cast<int>(std::ranges::upper_bound(a, x, less) - a.begin()));
    cohort::upper_bound(gpu, all_of(keys), all_of(needles), all_of(needles), order);
    CHECK(test::first_mismatch(needles.to_host(), expected) == test::same);
  }
}

struct tens {
  __device__ int operator()(int x) const { return x / 10; }
};

TEST_CASE("the positions as needles give offsets, whatever the signs of the keys") {
  const test::buffer keys{std::vector{-20, 3, 7, 21, 22, 29, 40}};
  const test::buffer<short> offsets(5);
  cohort::lower_bound(cohort::whole_gpu{}, all_of(keys), range{cohort::positions, 5}, offsets.data(),
                      cohort::transform{tens{}}, cohort::sorted_needles);
  CHECK(offsets.to_host() == std::vector<short>{1, 3, 3, 6, 6});
}

TEST_CASE("searches agree with the sorts about NaN and zeros") {
  const cohort::whole_gpu gpu;
  const test::buffer keys{std::vector<float>{-1, 0.0F, -0.0F, 1, INFINITY, NAN, -NAN}};
  const test::buffer needles{std::vector<double>{-0.0, NAN, 1 + 1e-12}};
  const test::buffer<int> found(6);
  cohort::lower_bound(gpu, all_of(keys), all_of(needles), found.data(), cohort::by{std::less{}});
  cohort::upper_bound(gpu, all_of(keys), all_of(needles), found.data() + 3);
  CHECK(found.to_host() == std::vector{1, 5, 4, 3, 7, 4});
}

TEST_CASE("tables are merged and searched by keys of several fields") {
  const cohort::whole_gpu gpu;
  const test::buffer major{std::vector{1, 1, 2, 1, 2, 2}};
  const test::buffer minor{std::vector<double>{NAN, 3, 5, 4, 5, 0}};
  const range a{zip{major.data(), minor.data()}, 3};
  const range b{zip{major.data() + 3, minor.data() + 3}, 3};
  const test::buffer<int> out(6);
  cohort::merge(gpu, a, b, zip{cohort::discard, out.data()}, cohort::descending_in<1>);
  const auto merged = out.to_host();
  CHECK(std::vector(merged.begin() + 1, merged.end()) == std::vector{4, 3, 5, 5, 0});
  cohort::upper_bound(gpu, a, b, out.data() + 3, cohort::descending_in<1>);
  CHECK(out.to_host() == std::vector{merged[0], 4, 3, 1, 3, 3});
}

// Too wide for scratch.
struct record {
  int key;
  int payload[16];
};

struct by_record_key {
  __device__ bool operator()(const record& a, const record& b) const { return a.key < b.key; }
};

TEST_CASE("large elements are merged too") {
  std::vector<record> all(900);
  for (int i = 0; i < 900; ++i) all[i] = {i < 600 ? i / 2 : i - 600, {i}};
  const test::buffer in{all};
  const test::buffer<record> out(all.size());
  cohort::merge(cohort::whole_gpu{}, range{in.data(), 600}, all_of(in, 600), out.data(), cohort::by{by_record_key{}});
  std::ranges::stable_sort(all, {}, &record::key);
  CHECK(std::ranges::equal(out.to_host(), all,
                           [](const record& a, const record& b) { return a.payload[0] == b.payload[0]; }));
}

TEST_CASE("a wrong merge or search throws") {
  const cohort::whole_gpu gpu;
  const test::buffer<int> keys(300, 1);
  const test::buffer<int> out(600, 7);
  const auto all = all_of(keys);
  CHECK_THROWS_WITH(cohort::merge(gpu, all, all, all_of(out, 1), cohort::descending_if{false}),
                    ContainsSubstring("room for both ranges"));
  CHECK_THROWS_WITH(cohort::merge(gpu, all, all_of(out, 300), all_of(out), cohort::descending_if{false}),
                    ContainsSubstring("apart from both ranges"));
  CHECK_THROWS_WITH(cohort::upper_bound(gpu, all, all, all, cohort::descending_if{false}),
                    ContainsSubstring("apart from the sorted range"));
  CHECK_THROWS_WITH(
      cohort::lower_bound(gpu, all, all_of(out), all_of(out), cohort::descending_if{false}, cohort::sorted_needles),
      ContainsSubstring("and from sorted_needles"));
  CHECK_THROWS_WITH(cohort::lower_bound(gpu, all, all, reinterpret_cast<unsigned char*>(out.data())),
                    ContainsSubstring("too narrow"));
  CHECK(out.to_host() == std::vector<int>(600, 7));
}

__global__ void use_unsorted(int which, const int* falling, int* out) {
  const cohort::this_thread alone;
  const range wrong{falling, 4};
  const range right{falling, 1};
  if (which == 0) cohort::merge(alone, right, wrong, out);
  if (which == 1) cohort::lower_bound(alone, right, wrong, out, cohort::sorted_needles);
  if (which == 2) *out = static_cast<int>(cohort::lower_bound(alone, wrong, 2));
}

TEST_CASE("checked builds trap on a range that is not sorted", "[trap]") {
  const test::buffer falling{std::vector{4, 3, 2, 1}};
  CHECK_THAT(test::failure_of({}, use_unsorted, GENERATE(0, 1, 2), falling.data(), test::buffer<int>(5).data()),
             ContainsSubstring("a range is not sorted"));
}

}  // namespace
}  // namespace search
