// A range that promises its alignment with cuda::aligned_size_t.
#include <cohort/load_store.cuh>
#include <cohort/reduce.cuh>
#include <cuda/barrier>
#include <numeric>

#include "support/test.cuh"

namespace aligned_ranges {
namespace {

constexpr unsigned threads = 40;
constexpr unsigned items = 16;

// Writes the samples as ints, and their sum after them.
__global__ void widen(const short* in, unsigned count, int* out) {
  const cohort::this_block block;
  const cuda::aligned_size_t<16> size{count};
  int held[items] = {};
  cohort::load(block, cohort::range{in, size}, held, cohort::striped_by<8>);
  cohort::store(block, cohort::range{out, size}, held, cohort::striped_by<8>);
  const auto sum = cohort::reduce(block, cohort::range{in, size});
  if (block.thread_rank() == 0) out[count] = static_cast<int>(sum);
}

TEST_CASE("a range may promise its alignment, and still counts elements") {
  const unsigned count = GENERATE(16U, 336U, threads * items);
  const auto samples = test::random_vector<short>(count);
  const test::buffer<int> out(count + 2, -1);
  test::launch({.block = threads}, widen, test::buffer{samples}.data(), count, out.data());
  std::vector<int> expected(samples.begin(), samples.end());
  expected.insert(expected.end(), {std::accumulate(samples.begin(), samples.end(), 0), -1});
  CHECK(out.to_host() == expected);
}

TEST_CASE("a broken promise of alignment is reported", "[trap]") {
  const test::buffer<short> in(40, 0);
  const test::buffer<int> out(40);
  const auto failure = [&](unsigned first, unsigned count) {
    return test::failure_of({.block = threads}, widen, in.data() + first, count, out.data());
  };
  const auto rule = Catch::Matchers::ContainsSubstring("aligned_size_t promises that a range starts and ends");
  CHECK(failure(8, 16).empty());
  CHECK_THAT(failure(4, 16), rule);
  CHECK_THAT(failure(8, 20), rule);
}

}  // namespace
}  // namespace aligned_ranges
