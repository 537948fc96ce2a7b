// Built with -G. A warp that a sleep has split meets twice at a barrier that allows that, with a branch round a call in
// between. With the bare instruction and CUDA 13.0, an H100 or H200 lets one piece pass both barriers while another
// passes one, and the kernel hangs. The hidden test case shows that with no code of cohort's; `arch::rejoin_warp` is
// the way round it.
#include <cohort/group.cuh>

#include "support/test.cuh"

namespace split_warp_tests {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned rounds = 60;

struct bare_barrier {
  __device__ static void sync() { asm volatile("barrier.sync 0;" ::: "memory"); }
};

struct block_barrier {
  __device__ static void sync() { cohort::this_block{}.sync(); }
};

struct named_barrier {
  __device__ static void sync() { cohort::tile<threads>(cohort::this_block{cohort::max_block_size<256>()}).sync(); }
};

struct cluster_barrier {
  __device__ static void sync() { cohort::this_cluster{}.sync(); }
};

__device__ __noinline__ unsigned ahead(unsigned thread) { return (thread + 33) % threads; }

__device__ __noinline__ unsigned source_of(unsigned thread) { return thread % 2 == 1 ? ahead(thread) : thread; }

// If it `moves`, each odd thread takes the value of an even one.
template <class Barrier>
__device__ __noinline__ unsigned rotate(unsigned value, bool moves) {
  __shared__ unsigned posted[threads];
  if (moves) posted[threadIdx.x] = value;
  Barrier::sync();
  if (moves) value = posted[value < threads ? source_of(threadIdx.x) : 0];
  Barrier::sync();
  return value;
}

__device__ __noinline__ void doze(unsigned label, unsigned round) {
  if (label == round % 3) __nanosleep(1000);
}

template <class Barrier>
__global__ void sleep_and_rotate(unsigned* out, bool moves) {
  const unsigned label = threadIdx.x * 0x9e3779b1U >> 30;
  unsigned value = threadIdx.x;
  for (unsigned round = 0; round < rounds; ++round) {
    static_cast<void>(__match_any_sync(~0U, label));
    doze(label, round);
    value = rotate<Barrier>(value, moves);
  }
  out[blockIdx.x * threads + threadIdx.x] = value;
}

template <class Barrier>
void check_rotations(unsigned cluster = 1) {
  for (const bool moves : {false, true}) {
    const test::buffer<unsigned> out(cluster * threads);
    test::launch({.grid = cluster, .block = threads, .cluster = cluster}, sleep_and_rotate<Barrier>, out.data(), moves);
    std::vector<unsigned> expected(out.size());
    for (unsigned t = 0; t < expected.size(); ++t) expected[t] = (moves && t % 2 == 1 ? t + 33 : t) % threads;
    CHECK(out.to_host() == expected);
  }
}

}  // namespace

TEST_CASE("under -G a split warp passes each barrier once") {
  check_rotations<block_barrier>();
  check_rotations<named_barrier>();
  check_rotations<cluster_barrier>();
  if (test::has_clusters()) check_rotations<cluster_barrier>(2);
}

TEST_CASE("under -G a split warp hangs at the bare barrier", "[.]") { check_rotations<bare_barrier>(); }

}  // namespace split_warp_tests
