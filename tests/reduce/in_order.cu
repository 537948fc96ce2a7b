// reduce folds values, items and ranges in position order, with nothing but associativity to go on.
#include <cmath>

#include "folds.cuh"

using namespace folds;
using Catch::Matchers::ContainsSubstring;

TEMPLATE_LIST_TEST_CASE("reduce keeps the order of the valid items and sees no others", "", test::every_group) {
  check_reduce<TestType, composing, items_of<4>, with_valid | with_init>();
}

TEST_CASE("reduce keeps the order of one value a thread") {
  check_reduce<makers::scattered_lanes, composing>();
  check_reduce<makers::block, composing>();
  check_reduce<makers::strided_threads, composing>();
  check_reduce<makers::cluster, composing>();
}

TEST_CASE("reduce keeps the order of striped items") {
  check_reduce<makers::lane_runs, composing, items_of<3, 1>>();
  check_reduce<makers::block, composing, items_of<4, 2>, with_valid>();
  check_reduce<makers::grid, composing, items_of<2, 1>, with_valid | with_init>();
}

TEST_CASE("a commutative operator sees no padding either") {
  check_reduce<makers::strided_warps, shifting, items_of<4, 2>, with_valid | with_commutative>();
}

namespace {

__global__ void compose_ranks(affine* results, unsigned* saw_padding) {
  results[threadIdx.x] = cohort::reduce(cohort::this_block{}, affine{3, threadIdx.x}, compose{saw_padding});
}

template <class Fold, class Accumulator, unsigned Options>
struct range_body {
  const typename Fold::type* data;
  unsigned count;
  Accumulator first;
  Accumulator* results;
  unsigned* saw_padding;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    results[at.slot()] = with_options<Options>(
        [&](const auto&... options) {
          return cohort::reduce(g, cohort::range{data, count}, Fold::op(saw_padding), at.workspace(), options...);
        },
        0, cohort::init{first}, cohort::commutative);
  }
};

// The range ends with its allocation, and starts `offset` elements into it.
template <class Maker, class Fold, unsigned Options = with_init, class Accumulator, class Reference>
void check_range(Accumulator first, Reference reference, unsigned interval = 2) {
  for (const auto& groups : test::rosters<Maker>()) {
    // With `uneven` elements, the last thread of the first group has as few as the others' intervals can leave it.
    const unsigned threads = groups[0].size;
    const unsigned uneven = (threads - 1) * interval + (threads < interval ? interval - threads + 1 : 1);
    for (const auto& [offset, count] :
         {std::pair{1U, 0U}, {0U, 1U}, {3U, 13U}, {0U, 512U}, {2U, 509U}, {7U, 5003U}, {1U, uneven}}) {
      CAPTURE(groups, offset, count);
      std::vector data(offset, Fold::padding());
      std::generate_n(std::back_inserter(data), count, Fold::random);
      const test::buffer input{data};
      const test::buffer<Accumulator> results(groups.slots());
      const test::buffer<unsigned> saw_padding(1, 0);

      groups.run(range_body<Fold, Accumulator, Options>{input.data() + offset, count, first, results.data(),
                                                        saw_padding.data()});

      const Accumulator expected = std::accumulate(data.begin() + offset, data.end(), first, reference);
      CHECK(first_difference(results, std::vector(groups.slots(), expected)) == nowhere);
      CHECK(saw_padding.to_host()[0] == 0);
    }
  }
}

// An affine map in the halves of a word, which can be loaded as vectors.
struct composing_words {
  using type = std::uint32_t;

  __host__ __device__ static type reference(type a, type b) {
    return (a >> 16) * (b >> 16) << 16 | ((a * (b >> 16) + b) & 0xffffU);
  }
  struct compose_words {
    __device__ type operator()(type a, type b) const { return reference(a, b); }
  };
  __device__ static compose_words op(unsigned* /*saw_padding*/) { return {}; }
  static type random() { return test::random_value<type>(0, ~0U) | 1U << 16; }
  static type padding() { return 0; }
};

// The squares, with no memory behind them.
struct squares {
  using value_type = std::uint64_t;
  std::uint64_t root;

  __device__ std::uint64_t operator[](std::ptrdiff_t i) const { return (root + i) * (root + i); }
  __device__ squares operator+(std::ptrdiff_t i) const { return {root + i}; }
};

__global__ void add_squares(std::uint64_t* results, unsigned count) {
  results[threadIdx.x] = cohort::reduce(cohort::this_warp{}, cohort::range{squares{1}, count});
}

struct root_body {
  const affine* data;
  affine* results;
  unsigned* saw_padding;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    const auto found = cohort::reduce(g, data[at.slot()], compose{saw_padding}, cohort::to_root, at.workspace());
    results[at.slot()] = found.value_or(affine{0, 0});
  }
};

// Welford's update rounds differently in each order, so only one shared result gives every thread the same bits.
struct moments {
  float count;
  float mean;
  float squares;
};

struct welford_body {
  const float* data;
  moments* results;

  template <class Group>
  __device__ void operator()(const Group& g, const test::seat& at) const {
    const auto merge = [](const moments& a, const moments& b) {
      const float count = a.count + b.count;
      const float step = b.mean - a.mean;
      return moments{count, a.mean + step * b.count / count,
                     a.squares + b.squares + step * step * a.count * b.count / count};
    };
    results[at.slot()] = cohort::reduce(g, moments{1, data[at.slot()], 0}, merge, cohort::commutative, at.workspace());
  }
};

enum class mistake : unsigned char { no_data, no_data_in_range, too_much_data, no_data_to_each, no_data_to_arg_max };

__global__ void reduce_wrongly(int* data, mistake which) {
  const cohort::this_warp warp;
  int items[2] = {1, 2};
  switch (which) {
    case mistake::no_data: *data = cohort::reduce(warp, 1, cohort::valid{0}); break;
    case mistake::no_data_in_range: *data = cohort::reduce(warp, cohort::range{data, 0}); break;
    case mistake::too_much_data: *data = cohort::reduce(warp, items, cohort::valid{3}); break;
    case mistake::no_data_to_each: cohort::reduce_each(warp, items, cohort::valid{0}); break;
    case mistake::no_data_to_arg_max: *data = cohort::arg_max(warp, 1, cohort::valid{0}).value; break;
  }
}

}  // namespace

TEST_CASE("reduce composes the maps 3x + rank") {
  const auto [threads, expected] =
      GENERATE(std::pair{7U, affine{2187, 543}}, std::pair{100U, affine{3476558801, 1942881474}});
  const test::buffer<affine> results(threads);
  const test::buffer<unsigned> saw_padding(1, 0);
  test::launch({.block = threads}, compose_ranks, results.data(), saw_padding.data());
  CHECK(results.to_host() == std::vector(threads, expected));
}

TEST_CASE("reduce walks a range of any length and alignment") {
  check_range<makers::block, composing>(affine{3, 5}, composing::reference);
  check_range<makers::scattered_lanes, shifting, with_init | with_commutative>(affine{1, 5}, shifting::reference);
  check_range<makers::grid, adding<float>>(0.5F, std::plus{});
}

TEMPLATE_TEST_CASE("reduce keeps the order of long intervals, which a warp loads together", "", makers::scattered_lanes,
                   makers::block, makers::grid) {
  check_range<TestType, composing_words>(0x30005U, composing_words::reference, 128);
}

TEST_CASE("bytes are summed in the type of init") {
  check_range<makers::multi_warp_tile, adding<std::uint8_t>>(7, std::plus{});
}

TEST_CASE("a range may be any random-access iterator") {
  const test::buffer<std::uint64_t> results(19);
  test::launch({.block = 19}, add_squares, results.data(), 1000);
  CHECK(results.to_host() == std::vector<std::uint64_t>(19, 1000ULL * 1001 * 2001 / 6));
}

TEMPLATE_TEST_CASE("to_root answers in rank 0 alone", "", makers::scattered_lanes, makers::multi_warp_tile) {
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const std::vector<affine> data = data_for<composing>(groups);
    const test::buffer input{data};
    const test::buffer<affine> results(groups.slots());
    const test::buffer<unsigned> saw_padding(1, 0);

    groups.run(root_body{input.data(), results.data(), saw_padding.data()});

    std::vector expected(groups.slots(), affine{0, 0});
    for (const auto [first, size] : groups) expected[first] = fold_of<composing>(&data[first], size);
    CHECK(first_difference(results, expected) == nowhere);
  }
}

TEMPLATE_TEST_CASE("Welford's update gives every member, and every run, the same bits", "", makers::warp_tile,
                   makers::block, makers::grid) {
  for (const auto& groups : test::rosters<TestType>()) {
    INFO(groups);
    const auto data = test::random_vector<float>(groups.slots(), 99, 101);
    const test::buffer input{data};
    const test::buffer<moments> results(groups.slots());
    const test::buffer<moments> again(groups.slots());

    groups.run(welford_body{input.data(), results.data()});
    groups.run(welford_body{input.data(), again.data()});

    const std::vector<moments> found = results.to_host();
    const auto of_roots = in_every_member(groups, [&](test::extent group) { return found[group.first]; });
    CHECK(first_difference(results, of_roots) == nowhere);
    CHECK(first_difference(again, found) == nowhere);
    for (const auto [first, size] : groups) {
      CHECK(std::abs(found[first].mean - std::accumulate(&data[first], &data[first] + size, 0.0) / size) < 1e-3);
    }
  }
}

TEST_CASE("a reduction checks how much data it is given", "[trap]") {
  const test::buffer<int> data(1, 0);
  const auto failure = [&](mistake which) { return test::failure_of({}, reduce_wrongly, data.data(), which); };
  CHECK_THAT(failure(mistake::no_data), ContainsSubstring("no data has no answer; pass init"));
  CHECK_THAT(failure(mistake::no_data_in_range), ContainsSubstring("no data has no answer; pass init"));
  CHECK_THAT(failure(mistake::too_much_data), ContainsSubstring("more data than the items hold"));
  CHECK_THAT(failure(mistake::no_data_to_each), ContainsSubstring("no data has no answer; pass init"));
  CHECK_THAT(failure(mistake::no_data_to_arg_max), ContainsSubstring("arg_max and arg_min of no data"));
}
