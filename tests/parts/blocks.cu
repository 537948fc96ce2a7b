// Consecutive blocks of a cluster or grid take their parent's verbs, whatever their siblings do meanwhile.
#include <cohort/barrier.cuh>
#include <cohort/cohort.cuh>
#include <numeric>

#include "support/items.cuh"

namespace block_parts {
namespace {

using Catch::Matchers::ContainsSubstring;
using hierarchy = cohort::hierarchy<cohort::max_block_size<128>>;
using grid_type = cohort::this_grid<hierarchy>;
using cluster_type = cohort::this_cluster<hierarchy>;
using sizes = cuda::std::array<unsigned, 3>;
using wide = cuda::std::array<unsigned, 19>;  // longer than a line of a workspace

const unsigned most_in_part = test::size_for(3, 6, 40);
const unsigned longest = test::size_for(9'000, 60'000, 900'000);
const unsigned most_rounds = test::size_for(5, 12, 300);

unsigned from(unsigned least, unsigned most) { return test::random_value<unsigned>(least, most); }

template <class Parent>
sizes random_sizes() {
  if (std::is_same_v<Parent, grid_type>) return {from(1, most_in_part), 1, from(2, most_in_part)};
  return {from(1, 3), 1, from(2, 3)};
}

// One block is in no part.
template <class Parent>
test::config launch_of(const sizes& blocks) {
  const unsigned all = blocks[0] + blocks[1] + blocks[2] + 1;
  const bool is_grid = std::is_same_v<Parent, grid_type>;
  return {.grid = all, .block = GENERATE(7U, 128U), .cluster = is_grid ? 1 : all, .cooperative = is_grid};
}

template <class Parent>
__device__ auto part_of(const sizes& blocks) {
  return cohort::generic_group{cohort::block, Parent{}, cohort::group_as{blocks, cohort::non_exhaustive}};
}

enum class verb : unsigned char { sum, scan, compact, top_k, median, histogram, wide_value, count };

constexpr unsigned bins = 50;

struct call {
  verb does;
  cohort::range<const unsigned*> data;
  unsigned k;
  unsigned* out;  // as long as the data
};

struct is_odd {
  __device__ bool operator()(unsigned x) const { return x % 2 == 1; }
};

struct bin_of {
  __device__ unsigned operator()(unsigned x) const { return x % bins; }
};

template <class Group>
__device__ void make_call(const Group& g, const call& next, const cohort::workspace& memory) {
  const bool is_last = g.thread_rank() + 1 == g.size();
  const auto report = [&](auto value) {
    if (is_last) *next.out = static_cast<unsigned>(value);
  };
  if (next.does == verb::sum) report(cohort::reduce(g, next.data, memory));
  if (next.does == verb::scan) cohort::inclusive_scan(g, next.data, next.out, memory);
  if (next.does == verb::compact) static_cast<void>(cohort::compact(g, next.data, is_odd{}, next.out, memory));
  if (next.does == verb::top_k)
    static_cast<void>(cohort::top_k(g, next.data, next.k, next.out, cohort::discard, memory));
  if (next.does == verb::median) report(cohort::nth(g, next.data, next.data.count / 2, memory));
  if (next.does == verb::histogram)
    cohort::histogram(g, next.data, cuda::std::span{next.out, bins}, cohort::bin_by{bin_of{}});
  if (next.does == verb::wide_value) {
    wide own{};
    own.back() = next.data.first[g.thread_rank() % bins];
    report(cohort::broadcast(g, own, next.k % g.size(), memory).back());
  }
}

std::vector<unsigned> answer(verb does, std::vector<unsigned> data, unsigned k, unsigned threads) {
  std::vector<unsigned> counts(bins);
  switch (does) {
    case verb::sum: return {std::accumulate(data.begin(), data.end(), 0U)};
    case verb::scan: std::inclusive_scan(data.begin(), data.end(), data.begin()); return data;
    case verb::compact: std::erase_if(data, [](unsigned x) { return x % 2 == 0; }); return data;
    case verb::top_k: std::ranges::sort(data, std::greater{}); return {data.begin(), data.begin() + k};
    case verb::median: std::ranges::sort(data); return {data[data.size() / 2]};
    case verb::wide_value: return {data[k % threads % bins]};
    default:
      for (const unsigned x : data) ++counts[x % bins];
      return counts;
  }
}

constexpr unsigned calls_each = 3;

// Part p makes `calls_each` - p calls, and leaves.
template <class Parent>
__global__ void __launch_bounds__(128) call_verbs(sizes blocks, const call* calls, cuda::std::span<std::byte> memory) {
  const auto part = part_of<Parent>(blocks);
  if (!cohort::gpu_thread.is_part_of(part)) return;
  const auto own = static_cast<unsigned>(part.rank(Parent{}));
  for (unsigned i = own; i < calls_each; ++i) make_call(part, calls[own * calls_each + i], cohort::workspace{memory});
}

template <class Parent>
void check_verbs(const sizes& blocks, const test::config& shape, const test::buffer<std::byte>& memory) {
  const auto data = test::random_vector<unsigned>(longest);
  const test::buffer on_device{data};
  const test::buffer<unsigned> out(std::size_t{longest} * blocks.size() * calls_each);
  std::vector<call> calls;
  for (unsigned i = 0; i < blocks.size() * calls_each; ++i) {
    const unsigned count = from(bins, i % 2 == 0 ? longest : 4 * bins);
    const unsigned k = from(1, std::min(count, from(0, 1) == 0 ? 64U : 700U));
    calls.push_back({static_cast<verb>(from(0, static_cast<unsigned>(verb::count) - 1)),
                     {on_device.data(), count},
                     k,
                     out.data() + std::size_t{i} * longest});
  }
  const test::buffer calls_on_device{calls};
  test::launch(shape, call_verbs<Parent>, blocks, calls_on_device.data(), {memory.data(), memory.size()});

  const auto found = out.to_host();
  for (unsigned i = 0; i < calls.size(); ++i) {
    if (i % calls_each < i / calls_each) continue;
    const call& made = calls[i];
    const auto expected = answer(made.does, {data.begin(), data.begin() + static_cast<unsigned>(made.data.count)},
                                 made.k, blocks[i / calls_each] * shape.block.x);
    const unsigned* first = found.data() + std::size_t{i} * longest;
    CAPTURE(blocks, shape.block.x, i, made.does, made.data.count, made.k);
    CHECK(test::first_mismatch(std::vector(first, first + expected.size()), expected) == test::same);
  }
}

// Each round the threads pass their tokens on by a block and a thread: in the part, and every other round in its pairs
// of blocks too.
template <class Group>
__device__ void rotate(const Group& g, unsigned* tokens) {
  const auto size = static_cast<unsigned>(g.size());
  const auto rank = static_cast<unsigned>(g.thread_rank());
  const unsigned own = tokens[rank];
  g.sync();
  tokens[(rank + blockDim.x + 1) % size] = own;
  g.wait(g.arrive());
}

template <class Parent>
__global__ void __launch_bounds__(128) pass_tokens(sizes blocks, sizes rounds, unsigned* tokens) {
  const auto part = part_of<Parent>(blocks);
  if (!cohort::gpu_thread.is_part_of(part)) return;
  const cohort::generic_group pair{cohort::block, part, cohort::group_by{2, cohort::ragged}};
  tokens += Parent{}.thread_rank();
  for (unsigned round = 0; round < rounds[part.rank(Parent{})]; ++round) {
    rotate(part, tokens - part.thread_rank());
    if (round % 2 == 0) rotate(pair, tokens - pair.thread_rank());
    part.sync();
  }
}

template <class Parent>
void check_tokens() {
  const sizes blocks = random_sizes<Parent>();
  const sizes rounds{from(0, most_rounds), from(0, most_rounds), from(1, most_rounds)};
  const test::config shape = launch_of<Parent>(blocks);
  const unsigned threads = shape.block.x;
  auto expected = test::random_vector<unsigned>(shape.grid.x * threads);
  const test::buffer tokens{expected};
  test::launch(shape, pass_tokens<Parent>, blocks, rounds, tokens.data());

  const auto turn = [&](unsigned first, unsigned count) {
    unsigned* end = expected.data() + (first + count) * threads;
    std::rotate(end - count * threads, end - (threads + 1) % (count * threads), end);
  };
  for (unsigned p = 0, first = 0; p < blocks.size(); first += blocks[p++]) {
    for (unsigned round = 0; round < rounds[p]; ++round) {
      turn(first, blocks[p]);
      for (unsigned b = 0; b < blocks[p] && round % 2 == 0; b += 2) turn(first + b, std::min(2U, blocks[p] - b));
    }
  }
  CHECK(test::first_mismatch(tokens.to_host(), expected) == test::same);
}

// Sums on groups that overlap in every way, so that the blocks of each have made different numbers of calls.
struct round_of_sums {
  unsigned run;
  unsigned repeats;  // for the first part; the others make fewer
};

__global__ void __launch_bounds__(128)
    sum_in_turn(cuda::std::span<const round_of_sums> rounds, cuda::std::span<std::byte> bytes, unsigned* wrong) {
  const grid_type grid;
  const cohort::workspace memory{bytes};
  unsigned salt = 0;
  const auto check_sum = [&](const auto& g, unsigned own_salt) {
    const auto size = static_cast<unsigned>(g.size());
    const unsigned sum = cohort::reduce(g, static_cast<unsigned>(g.thread_rank()) * 2 + own_salt, memory);
    if (sum != size * (size - 1 + own_salt)) atomicAdd(wrong, 1);
  };
  for (const round_of_sums next : rounds) {
    const cohort::generic_group part{cohort::block, grid, cohort::group_by{next.run, cohort::ragged}};
    for (auto i = static_cast<unsigned>(part.rank(grid)) % 4; i < next.repeats; ++i) check_sum(part, salt + i);
    if (next.repeats == 0) check_sum(grid, salt);
    salt += 10;
  }
}

__global__ void __launch_bounds__(128) share_in_cluster(sizes blocks, unsigned* out) {
  __shared__ unsigned counts[bins];
  const auto part = part_of<cluster_type>(blocks);
  if (!cohort::gpu_thread.is_part_of(part)) return;
  const auto rank = static_cast<unsigned>(cluster_type{}.thread_rank());
  cohort::histogram(part, rank % bins, counts);
  const cohort::group_view threads{cohort::gpu_thread, part};
  out[rank] = cohort::shuffle(threads, counts[rank % bins] << 16 | rank, part.size() - 1 - part.thread_rank());
}

using device_barrier = cuda::barrier<cuda::thread_scope_device>;

template <class Parent>
__global__ void __launch_bounds__(128)
    other_barriers(device_barrier* barriers, cuda::std::span<std::byte> bytes, unsigned* out) {
  const Parent parent{};
  const cohort::workspace memory{bytes};
  const cohort::virtual_group in_step{cohort::block, parent, cohort::group_by<2>{}};
  const cohort::generic_group lent{cohort::block, parent, cohort::group_as{3, 1},
                                   cohort::barrier_synchronizer{cuda::std::span{barriers, 2}}};
  const unsigned before = cohort::exclusive_scan(in_step, 1U, memory);
  const auto tile = cohort::tile<4>(lent);
  out[parent.thread_rank()] = cohort::nth(lent, cohort::reduce(tile, before), lent.size() - 1, memory);
}

__global__ void sum_in_pairs(cuda::std::span<std::byte> bytes, unsigned* out) {
  const cohort::generic_group pair{cohort::block, grid_type{}, cohort::group_by<2>{}};
  if (bytes.empty()) return pair.sync();
  *out = cohort::reduce(pair, 1U, cohort::workspace{bytes});
}

}  // namespace

TEST_CASE("parts of a grid make different calls on one workspace, in launches of any size") {
  const test::buffer<std::byte> memory(
      std::max({cohort::workspace_bytes<cohort::top_k, unsigned>(2 * most_in_part + 2),
                cohort::workspace_bytes<cohort::nth, unsigned>(2 * most_in_part + 2),
                cohort::workspace_bytes<cohort::broadcast, wide>(2 * most_in_part + 2)}),
      {});
  test::config shape = launch_of<grid_type>({});
  for (int launch = 0; launch < 4; ++launch) {
    const sizes blocks = random_sizes<grid_type>();
    shape.grid = blocks[0] + blocks[1] + blocks[2] + 1;
    check_verbs<grid_type>(blocks, shape, memory);
  }
}

// compute-sanitizer's racecheck does not know the barrier of a part of a cluster.
TEST_CASE("parts of a cluster make different calls", "[no-racecheck]") {
  if (!test::has_clusters()) SKIP("no clusters");
  GENERATE(1, 2, 3);
  const sizes blocks = random_sizes<cluster_type>();
  check_verbs<cluster_type>(blocks, launch_of<cluster_type>(blocks), test::buffer<std::byte>(0));
}

TEST_CASE("parts of a grid, and their own parts, sync at their own pace") { check_tokens<grid_type>(); }

TEST_CASE("parts of a cluster, and their own parts, sync at their own pace", "[no-racecheck]") {
  if (!test::has_clusters()) SKIP("no clusters");
  check_tokens<cluster_type>();
}

TEST_CASE("blocks that change parts agree on each exchange") {
  const unsigned most_blocks = 4 * most_in_part;
  const test::buffer<std::byte> memory(cohort::workspace_bytes<cohort::reduce, unsigned>(most_blocks), {});
  const test::buffer<unsigned> wrong(1, 0);
  for (const unsigned threads : {1U, 64U, 33U, 2U}) {
    const unsigned blocks = from(most_blocks / 2, most_blocks);
    std::vector<round_of_sums> rounds(4 * most_rounds);
    for (round_of_sums& next : rounds) next = {from(1, blocks), from(0, 4)};
    const test::buffer on_device{rounds};
    test::launch({.grid = blocks, .block = threads, .cooperative = true}, sum_in_turn,
                 {on_device.data(), rounds.size()}, {memory.data(), memory.size()}, wrong.data());
    CHECK(wrong.to_host()[0] == 0);
  }
}

TEST_CASE("a part of a cluster shuffles, and counts in its blocks' shared memory", "[no-racecheck]") {
  if (!test::has_clusters()) SKIP("no clusters");
  const sizes blocks = random_sizes<cluster_type>();
  const test::config shape = launch_of<cluster_type>(blocks);
  const test::buffer<unsigned> out(shape.grid.x * shape.block.x, 0);
  test::launch(shape, share_in_cluster, blocks, out.data());

  std::vector<unsigned> expected(out.size());
  for (unsigned p = 0, begin = 0; p < blocks.size(); begin += blocks[p++] * shape.block.x) {
    const unsigned end = begin + blocks[p] * shape.block.x;
    std::vector<unsigned> counts(bins);
    for (unsigned rank = begin; rank < end; ++rank) ++counts[rank % bins];
    for (unsigned rank = begin; rank < end; ++rank) expected[begin + end - 1 - rank] = counts[rank % bins] << 16 | rank;
  }
  CHECK(test::first_mismatch(out.to_host(), expected) == test::same);
}

TEMPLATE_TEST_CASE("parts with other barriers take verbs, and split into tiles", "[no-racecheck]", grid_type,
                   cluster_type) {
  constexpr bool is_grid = std::is_same_v<TestType, grid_type>;
  if (!is_grid && !test::has_clusters()) SKIP("no clusters");
  constexpr unsigned threads = 8;
  const test::buffer<std::byte> barriers(2 * sizeof(device_barrier));
  const test::buffer<std::byte> memory(cohort::workspace_bytes<cohort::nth, unsigned>(4), {});
  const test::buffer<unsigned> out(4 * threads);
  test::launch({.grid = 4, .block = threads, .cluster = is_grid ? 1 : 4, .cooperative = is_grid},
               other_barriers<TestType>, reinterpret_cast<device_barrier*>(barriers.data()),
               {memory.data(), memory.size()}, out.data());
  CHECK(out.to_host() == std::vector<unsigned>(out.size(), 12 + 13 + 14 + 15));
}

TEST_CASE("a part of a grid needs a cooperative launch", "[always-traps]") {
  CHECK_THAT(test::failure_of({.grid = 1 << 14}, sum_in_pairs, {}, nullptr), ContainsSubstring("cooperative launch"));
}

TEST_CASE("a part of a grid needs the whole grid's workspace", "[always-traps]") {
  const test::buffer<std::byte> memory(cohort::workspace_bytes<cohort::reduce, unsigned>(2), {});
  const test::buffer<unsigned> out(1);
  CHECK_THAT(
      test::failure_of({.grid = 4, .cooperative = true}, sum_in_pairs, {memory.data(), memory.size()}, out.data()),
      ContainsSubstring("the workspace is too small"));
}

}  // namespace block_parts
