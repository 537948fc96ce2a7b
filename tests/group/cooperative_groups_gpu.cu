// A group is built from the matching cooperative_groups handle, and the two mix in one kernel.
#include <cohort/cooperative_groups.cuh>
#include <cohort/reduce.cuh>

#include "support/test.cuh"

namespace group_tests {
namespace {

namespace cg = cooperative_groups;

template <class Group, class Handle>
__device__ bool agree(const Group& g, const Handle& handle) {
  return g.size() == handle.num_threads() && g.thread_rank() == handle.thread_rank();
}

__global__ void mix(unsigned* mailboxes, int* right) {
  const auto block = cg::this_thread_block();
  const auto warp = cg::tiled_partition<32>(block);
  const auto handle = cg::this_grid();
  const cohort::this_grid grid{handle};
  bool ok = agree(cohort::this_thread{cg::this_thread()}, cg::this_thread()) && agree(cohort::this_warp{warp}, warp) &&
            agree(cohort::this_block{block}, block) && agree(grid, handle);
#if __CUDA_ARCH__ >= 900 && defined(__NVCC__)  // cooperative_groups offers clusters to nvcc alone
  ok = ok && agree(cohort::this_cluster{cg::this_cluster()}, cg::this_cluster());
#endif
  for (unsigned round = 0; round < 3; ++round) {
    mailboxes[grid.thread_rank()] = round;
    grid.sync();
    ok = ok && mailboxes[grid.size() - 1 - grid.thread_rank()] == round;
    handle.sync();
  }
  right[grid.thread_rank()] = ok;
}

TEST_CASE("groups made from cooperative_groups handles agree with them") {
  constexpr unsigned threads = 5 * 96;
  const test::buffer<unsigned> mailboxes(threads);
  const test::buffer<int> right(threads);
  test::launch({.grid = 5, .block = {16, 6}, .cooperative = true}, mix, mailboxes.data(), right.data());
  CHECK(right.to_host() == std::vector<int>(threads, 1));
}

// As a user's function would take it. The answer is a plain loop's, as racecheck faults cg::reduce on several warps.
template <unsigned N>
__device__ bool sums_alike(const cg::thread_block_tile<N>& handle, const unsigned* numbers, unsigned rank) {
  const auto tile = cohort::tile(handle, cohort::max_block_size<128>());
  unsigned sum = 0;
  for (unsigned i = 0; i < N; ++i) sum += numbers[rank / N * N + i];
  return agree(tile, handle) && cohort::reduce(tile, numbers[rank]) == sum;
}

__global__ void convert_parts(const unsigned* numbers, int* right) {
  const auto block = cg::this_thread_block();
  const unsigned x = numbers[block.thread_rank()];
  const auto warp = cg::tiled_partition<32>(block);
  bool ok = sums_alike<1>(cg::tiled_partition<1>(block), numbers, block.thread_rank());
  ok &= sums_alike<8>(cg::tiled_partition<8>(warp), numbers, block.thread_rank());
  ok &= sums_alike<64>(cg::tiled_partition<64>(block), numbers, block.thread_rank());
  ok &= agree(cohort::tile<32>(warp), warp);
  // These are not the active lanes: all three parts of a warp go on together.
  const cg::coalesced_group handle = cg::labeled_partition(warp, x % 3);
  const cohort::coalesced_group lanes{handle};
  ok &= agree(lanes, handle);
  ok &= cohort::reduce(lanes, x) == cg::reduce(handle, x, cg::plus<unsigned>{});
  right[block.thread_rank()] = ok;
}

TEST_CASE("tiles and coalesced groups convert from cooperative_groups") {
  const test::buffer<int> right(128);
  test::launch({.block = {16, 8}}, convert_parts, test::buffer{test::random_vector<unsigned>(128)}.data(),
               right.data());
  CHECK(right.to_host() == std::vector<int>(128, 1));
}

}  // namespace
}  // namespace group_tests
