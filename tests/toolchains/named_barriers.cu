// A kernel with no code of cohort's and no race, in which racecheck reports hazards: groups of 128 and of 96 threads
// take turns, and make different numbers of exchanges. A thread writes only its own word, and its group syncs before
// and after any other reads it. To see the reports, run this test case under `compute-sanitizer --tool racecheck`.
#include <algorithm>
#include <numeric>

#include "support/test.cuh"

namespace named_barrier_tests {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned rounds = 40;

struct group {
  unsigned first;
  unsigned size;
  unsigned id;
  unsigned exchanges;

  __host__ __device__ group(unsigned round, unsigned thread) {
    const unsigned most = round % 2 == 0 ? 128 : 96;
    first = thread / most * most;
    size = threads - first < most ? threads - first : most;
    id = (round % 2 == 0 ? 1 : 3) + thread / most;
    exchanges = (thread / most * 5 + 3 + round) % 4;
  }

  [[nodiscard]] __host__ __device__ unsigned partner(unsigned thread) const {
    return first + (thread - first + 33) % size;
  }
};

__global__ void exchange(unsigned* out) {
  __shared__ unsigned posted[threads];
  unsigned value = threadIdx.x;
  for (unsigned round = 0; round < rounds; ++round) {
    const group own{round, threadIdx.x};
    for (unsigned i = 0; i < own.exchanges; ++i) {
      posted[threadIdx.x] = value;
      __barrier_sync_count(own.id, own.size);
      value += posted[own.partner(threadIdx.x)];
      __barrier_sync_count(own.id, own.size);
    }
  }
  out[threadIdx.x] = value;
}

}  // namespace

TEST_CASE("named barriers of two sizes order shared memory", "[no-racecheck]") {
  std::vector<unsigned> expected(threads);
  std::iota(expected.begin(), expected.end(), 0U);
  for (unsigned round = 0; round < rounds; ++round) {
    for (unsigned i = 0; i < 3; ++i) {
      const auto posted = expected;
      for (unsigned t = 0; t < threads; ++t) {
        const group own{round, t};
        if (i < own.exchanges) expected[t] += posted[own.partner(t)];
      }
    }
  }
  const test::buffer<unsigned> out(threads);
  test::launch({.block = threads}, exchange, out.data());
  CHECK(out.to_host() == expected);
}

}  // namespace named_barrier_tests
