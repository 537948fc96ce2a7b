// cuda::memcpy_async takes our groups and views.
#include <algorithm>
#include <cohort/group.cuh>
#include <cuda/barrier>

#include "support/test.cuh"

namespace memcpy_async_tests {
namespace {

using barrier = cuda::barrier<cuda::thread_scope_block>;
constexpr unsigned threads = 128;
constexpr unsigned capacity = 1024;

// Each group copies its share of `count` words into shared memory, and writes it out backwards. With 16-byte
// alignment promised, sm_90 takes the bulk copy, which one thread starts.
template <class Group>
__device__ void reverse_share(const Group& g, const int* in, int* out, unsigned count, bool aligned) {
  __shared__ __align__(16) int staged[capacity];
  __shared__ __align__(8) unsigned char storage[threads / 32 * sizeof(barrier)];
  const unsigned index = threadIdx.x / g.size();
  const unsigned share = count / (threads / g.size());
  const unsigned first = index * share;
  barrier* done = reinterpret_cast<barrier*>(storage) + index;
  if (g.thread_rank() == 0) init(done, g.size());
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
  g.sync();

  if (aligned) {
    cuda::memcpy_async(g, staged + first, in + first, cuda::aligned_size_t<16>{share * sizeof(int)}, *done);
  } else {
    cuda::memcpy_async(g, staged + first, in + first, share * sizeof(int), *done);
  }
  done->arrive_and_wait();
  for (unsigned i = g.thread_rank(); i < share; i += g.size()) out[first + i] = staged[first + share - 1 - i];
}

__global__ void by_block(const int* in, int* out, unsigned count, bool aligned) {
  reverse_share(cohort::this_block{}, in, out, count, aligned);
}

__global__ void by_tiles(const int* in, int* out, unsigned count, bool aligned) {
  reverse_share(cohort::tile<64>(cohort::this_block{cohort::block_dims<threads>()}), in, out, count, aligned);
}

__global__ void by_views_of_warps(const int* in, int* out, unsigned count, bool aligned) {
  reverse_share(cohort::group_view{cohort::gpu_thread, cohort::this_warp{}}, in, out, count, aligned);
}

void check_copies(unsigned count) {
  for (const auto& [kernel, groups] : {std::pair{&by_block, 1U}, {&by_tiles, 2U}, {&by_views_of_warps, 4U}}) {
    CAPTURE(count, groups);
    auto expected = test::random_vector<int>(count);
    const test::buffer in{expected};
    const test::buffer<int> out(count);
    test::launch({.block = threads}, kernel, in.data(), out.data(), count, count == capacity);

    const unsigned share = count / groups;
    for (auto first = expected.begin(); first != expected.end(); first += share) std::reverse(first, first + share);
    CHECK(out.to_host() == expected);
  }
}

TEST_CASE("cuda::memcpy_async copies in bulk with a block, a tile and a view") { check_copies(capacity); }

TEST_CASE("cuda::memcpy_async copies word by word with a block, a tile and a view", "[no-synccheck]") {
  check_copies(4 * 37);
}

}  // namespace
}  // namespace memcpy_async_tests
