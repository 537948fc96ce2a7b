// What may stand for memory: arrays of arrays, ranges spelled in other ways, and no thread's own variables.
#include <cohort/cohort.cuh>
#include <numeric>

#include "support/test.cuh"

namespace {

using Catch::Matchers::ContainsSubstring;

// The first two rows of `from` go to `to` twice: exchanged by a gather, then in order by a store.
template <class From, class To>
__global__ void convert_rows(const From* from, To* to) {
  const cohort::this_block block;
  const auto* rows_in = reinterpret_cast<const From(*)[3]>(from);
  auto* rows_out = reinterpret_cast<To(*)[3]>(to);
  cohort::gather(block, 1 - block.thread_rank(), cohort::column{rows_in, rows_out});
  cuda::std::array<long long, 3> held[1] = {};
  cohort::load(block, cohort::range{rows_in, 2}, held);
  cohort::store(block, cohort::range{rows_out + 2, 2}, held);
}

__global__ void sum_ranges(const int* values, int* sums) {
  const cohort::this_block block;
  __shared__ int plain[5];
  __shared__ cuda::std::array<int, 3> wrapped;
  cohort::store(block, cohort::range{plain}, values[block.thread_rank()]);
  cohort::store(block, cohort::range{wrapped}, values[block.thread_rank()]);
  block.sync();
  const int found[] = {cohort::reduce(block, cohort::range{plain}), cohort::reduce(block, cohort::range{wrapped}),
                       cohort::reduce(block, cohort::range{values + 1, values + 7})};
  if (block.thread_rank() < 3) sums[block.thread_rank()] = found[block.thread_rank()];
}

enum class writer : unsigned char { none, store, gather, compact, top_k, histogram, short_compact, short_top_k };

__global__ void write_to_own(writer chosen, int* global) {
  const cohort::this_warp warp;
  const int rank = static_cast<int>(warp.thread_rank());
  int own[4] = {};
  __shared__ int three[3];
  const auto target = [&](writer which) { return which == chosen ? own : global; };
  cohort::store(warp, cohort::range{target(writer::store), 4}, rank);
  warp.sync();
  cohort::gather(warp, rank, cohort::column{global + 4, target(writer::gather)});
  warp.sync();
  global[8 + rank] = static_cast<int>(cohort::compact(warp, rank, true, target(writer::compact)));
  warp.sync();
  global[8 + rank] = static_cast<int>(cohort::top_k(warp, rank, 4, target(writer::top_k), global + 4));
  cohort::histogram(warp, rank, cuda::std::span{target(writer::histogram), 4});
  global[8 + rank] = static_cast<int>(cohort::compact(warp, rank, rank > 0 || chosen == writer::short_compact, three));
  warp.sync();
  global[8 + rank] = static_cast<int>(cohort::top_k(warp, rank, chosen == writer::short_top_k ? 4 : 3, three, global));
}

__global__ void work_alone(const int* samples, int* out) {
  const cohort::this_thread self;
  int best[2] = {};
  int indices[2] = {};
  out[0] = static_cast<int>(cohort::top_k(self, cohort::range{samples, 6}, 2, best, indices));
  cohort::store(self, cohort::range{out + 1, 2}, best);
  cohort::store(self, cohort::range{out + 3, 2}, indices);
}

// A volatile element is a value like any other.
__global__ void read_volatile(const volatile float* values, float* out) {
  const cohort::this_block block;
  const volatile float& own = values[block.thread_rank()];
  __shared__ unsigned counts[4];
  cohort::histogram(block, own, counts, cohort::even_bins{0, 8});
  out[block.thread_rank()] = cohort::inclusive_scan(block, own) + 100 * cohort::reduce(block, own) +
                             static_cast<float>(1000 * counts[1] + 10000 * cohort::top_k(block, own, 4)->index);
  out[4 + block.thread_rank()] = cohort::nth(block, own, 1) + static_cast<float>(10 * *cohort::find_sum(block, own, 4));
}

}  // namespace

TEMPLATE_TEST_CASE("rows of one type become rows of another", "", (std::pair<double, float>),
                   (std::pair<short, double>)) {
  using from = typename TestType::first_type;
  using to = typename TestType::second_type;
  const test::buffer<to> out(15, -1);
  test::launch({.block = 2}, convert_rows<from, to>, test::buffer{std::vector<from>{1, 2, 3, 4, 5, 6}}.data(),
               out.data());
  CHECK(out.to_host() == std::vector<to>{4, 5, 6, 1, 2, 3, 1, 2, 3, 4, 5, 6, -1, -1, -1});
}

TEST_CASE("a range may be an array, or lie between two pointers") {
  std::vector<int> values(8);
  std::iota(values.begin(), values.end(), 1);
  const test::buffer<int> sums(3);
  test::launch({.block = 8}, sum_ranges, test::buffer{values}.data(), sums.data());
  CHECK(sums.to_host() == std::vector{15, 6, 27});
}

TEST_CASE("a group's output cannot be a thread's own variable, or overrun a C array", "[trap]") {
  const test::buffer<int> memory(12, 0);
  const auto failure = [&](writer chosen) {
    return test::failure_of({.block = 4}, write_to_own, chosen, memory.data());
  };
  CHECK(failure(writer::none).empty());
  for (const writer chosen : {writer::store, writer::gather, writer::compact, writer::top_k, writer::histogram}) {
    CHECK_THAT(failure(chosen), ContainsSubstring("cannot be a thread's own variable; pass shared or global memory"));
  }
  CHECK_THAT(failure(writer::short_compact), ContainsSubstring("the output of compact is too short"));
  CHECK_THAT(failure(writer::short_top_k), ContainsSubstring("an output of top_k is too short"));
}

TEST_CASE("a thread alone may write to its own variables") {
  const test::buffer<int> out(5);
  test::launch({}, work_alone, test::buffer{std::vector{2, 0, 2, 7, 2, 0}}.data(), out.data());
  CHECK(out.to_host() == std::vector{2, 7, 2, 3, 0});
}

TEST_CASE("a value may be volatile") {
  const test::buffer<float> out(8);
  test::launch({.block = 4}, read_volatile, test::buffer{std::vector<float>{1, 3, 2, 0}}.data(), out.data());
  CHECK(out.to_host() == std::vector<float>{12601, 22604, 2606, 32606, 21, 21, 21, 21});
}
