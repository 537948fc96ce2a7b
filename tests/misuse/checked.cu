// Mistakes that checked builds find by comparing members, or by looking at where memory lies.
#include <cmath>
#include <cohort/cohort.cuh>

#include "support/test.cuh"

namespace misuse_tests {
namespace {

using cohort::range;
using cuda::std::span;
using block_type = cohort::this_block<cohort::hierarchy<cohort::max_block_size<128>>>;

// Each mistake is a function of 1,024 words of global memory, which are all zero.
template <class Mistake>
__global__ void make(int* memory) {
  Mistake{}(block_type{}, static_cast<int>(threadIdx.x), memory);
}

template <class Mistake>
void check_trap(const char* message, const test::config& shape = {.block = 128}) {
  const test::buffer<int> memory(1024, 0);
  CHECK_THAT(test::failure_of(shape, make<Mistake>, memory.data()), Catch::Matchers::ContainsSubstring(message));
}

#define MISTAKE(name, ...)                                                                       \
  struct name {                                                                                  \
    __device__ void operator()([[maybe_unused]] const block_type& block, [[maybe_unused]] int t, \
                               [[maybe_unused]] int* memory) const {                             \
      __VA_ARGS__;                                                                               \
    }                                                                                            \
  }

MISTAKE(own_scratch, cohort::scratch_for<cohort::reduce, block_type, int> own;
        memory[t] = cohort::reduce(block, 1, cohort::scratch{own}));
MISTAKE(own_histogram_scratch, alignas(16) int own[64] = {};
        cohort::histogram(cohort::this_thread{}, range{memory, 999}, span{memory + 1000, 2},
                          cohort::scratch{span{t == 0 ? own : memory, 64}}));
MISTAKE(own_range, const int own[3] = {t, t, t}; memory[t] = cohort::reduce(block, range{own}));
MISTAKE(own_range_loaded, const int own[3] = {t, t, t}; cohort::load(block, range{own}, memory[t]));
MISTAKE(own_range_gathered, const int own[3] = {t, t, t}; cohort::gather(block, 1, cohort::column{range{own}, memory}));
MISTAKE(shared_scratch, const auto half = cohort::tile<64>(block);
        __shared__ cohort::scratch_for<cohort::reduce, decltype(half), int> one;
        for (int i = 0; i < 9; ++i) memory[t] = cohort::reduce(half, t, cohort::scratch{one}));

MISTAKE(unsorted_edges, const int edges[] = {0, 100, 10, 128};
        cohort::histogram(block, t, span{memory, 3}, cohort::edge_bins{edges}));
MISTAKE(nan_edge, const float edges[] = {0, NAN, 128};
        cohort::histogram_accumulator{block, span{memory, 2}, cohort::edge_bins{edges}}.flush());
MISTAKE(narrow_ranks, const int zeros[3] = {}; unsigned char ranks[3];
        cohort::histogram(block, zeros, span{memory, 1}, cohort::ranks{ranks}));
MISTAKE(narrow_sorted_ranks, const int zeros[3] = {}; unsigned char ranks[3];
        cohort::histogram(block, zeros, span{memory, 1}, cohort::ranks{ranks}, cohort::by_sorting));
MISTAKE(counts_in_samples, cohort::histogram(block, range{memory, 100}, span{memory + 99, 8}));
MISTAKE(repeated_position, char item = 0; cohort::exchange(block, item, t == 70 ? 3 : t));
MISTAKE(difference_as_order, cohort::sort(block, t, cohort::by{[](int a, int b) { return a - b; }}));
MISTAKE(loose_order,
        static_cast<void>(cohort::top_k(block, t / 2, 3, cohort::by{[](int a, int b) { return a <= b; }})));
MISTAKE(top_k_over_its_range,
        static_cast<void>(cohort::top_k(cohort::this_warp{}, range{memory, 99}, 33, memory + 98, memory + 200)));

MISTAKE(ranks_by_warp, memory[t] = cohort::broadcast(block, true, t / 32));
MISTAKE(ranks_by_lane, memory[t] = cohort::broadcast(cohort::tile<8>(block), t, t % 2));
MISTAKE(counts_differ, memory[t] = cohort::reduce(block, t, cohort::valid{1 + t}));
MISTAKE(ranges_differ, memory[t] = cohort::reduce(block, range{memory + 200 + t, 9}));
MISTAKE(directions_differ, cohort::sort(block, t, cohort::descending_if{t == 5}));
MISTAKE(k_differs, static_cast<void>(cohort::top_k(cohort::this_warp{}, t, t % 2)));

MISTAKE(lanes_exited, if (t < 100) memory[t] = cohort::inclusive_scan(cohort::this_warp{}, t));
MISTAKE(warps_exited, if (t < 96) memory[t] = cohort::reduce(block, t));
MISTAKE(voters_exited, if (t < 96) memory[t] = cohort::all_of(block, true));
MISTAKE(tile_too_large, memory[t] = cohort::reduce(cohort::tile<32>(block), t));
MISTAKE(dirty_workspace, if (t == 0) memory[0] = 12345; block.sync();
        memory[512 + t] = static_cast<int>(cohort::reduce(cohort::this_grid{}, 1,
                                                          cohort::workspace{span{memory, 512}})));
MISTAKE(shared_workspace, alignas(16) __shared__ int near[512];
        memory[t] = cohort::reduce(cohort::this_grid{}, 1, cohort::workspace{span{near}}));
MISTAKE(never_flushed, __shared__ int counts[4096]; const cohort::this_cluster cluster;
        cohort::histogram_clear(cluster, counts); const cohort::histogram_accumulator accumulator{cluster, counts};
        accumulator.add(t); cluster.sync());

#ifdef COHORT_SIMULATOR
MISTAKE(both_arms, if (t < 64) memory[t] = cohort::reduce(block, 1); else memory[t] = -cohort::reduce(block, 2));
#endif

}  // namespace

TEST_CASE("memory that the group shares cannot be a thread's own", "[trap]") {
  check_trap<own_scratch>("scratch cannot be a thread's own variable; declare it __shared__");
  check_trap<own_histogram_scratch>("a histogram adds to its scratch atomically", {});
  check_trap<own_range>("a range is read by the whole group, so it cannot be a thread's own array");
  check_trap<own_range_loaded>("cannot be a thread's own array");
  check_trap<own_range_gathered>("cannot be a thread's own array");
}

TEST_CASE("siblings cannot share scratch", "[trap]") {
  check_trap<shared_scratch>("give each sibling scratch of its own");
}

TEST_CASE("all the edges, the width of ranks and the place of counts are checked", "[trap]") {
  check_trap<unsorted_edges>("the edges of edge_bins must ascend");
  check_trap<nan_edge>("leave out any NaN");
  check_trap<narrow_ranks>("a counter has outgrown the type of ranks");
  check_trap<narrow_sorted_ranks>("a counter has outgrown the type of ranks");
  check_trap<counts_in_samples>("a histogram's counts overlap its samples");
}

TEST_CASE("positions, orders and the outputs of top_k are checked", "[trap]") {
  check_trap<repeated_position>("a position is given to exchange twice");
  check_trap<difference_as_order>("it needs a strict order such as a < b");
  check_trap<loose_order>("it needs a strict order such as a < b");
  check_trap<top_k_over_its_range>("pass outputs that do not overlap the range");
}

TEST_CASE("members must agree", "[trap]") {
  check_trap<ranks_by_warp>("the rank of a broadcast must be the same in every member");
  check_trap<ranks_by_lane>("the rank of a broadcast must be the same in every member");
  check_trap<counts_differ>("members disagree on an argument");
  check_trap<ranges_differ>("members disagree on an argument");
  check_trap<directions_differ>("members disagree on an argument");
  check_trap<k_differs>("members disagree on an argument");
}

TEST_CASE("members must not have exited", "[trap]") {
  check_trap<lanes_exited>("every member must call a collective, but some have exited");
  check_trap<warps_exited>("some have exited");
  check_trap<voters_exited>("some have exited");
}

TEST_CASE("a tile that does not fit is named as a tile", "[trap]") {
  check_trap<tile_too_large>("a tile's size must divide its parent's", {.block = 8});
}

TEST_CASE("a workspace is zeroed global memory", "[trap]") {
  check_trap<dirty_workspace>("a workspace must be zeroed before its first use", {.block = 128, .cooperative = true});
  check_trap<shared_workspace>("a workspace must be in global memory", {.block = 128, .cooperative = true});
}

TEST_CASE("a cluster's accumulator must be flushed", "[trap]") {
  if (!test::has_clusters()) SKIP("no clusters");
  check_trap<never_flushed>("end with flush()", {.grid = 2, .block = 32, .cluster = 2});
}

#if defined(COHORT_SIMULATOR) && !defined(__OPTIMIZE__)
TEST_CASE("the simulator reports a block's collective in both arms of a branch", "[trap]") {
  check_trap<both_arms>("from different places; call it outside the branch");
}
#endif

}  // namespace misuse_tests
