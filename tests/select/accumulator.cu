// top_k_accumulator on groups inside a block, against std::stable_sort.
#include "top_k.cuh"

namespace selections {
namespace {

using Catch::Matchers::ContainsSubstring;
using test::graded;

// Adds each job's keys from the last to the first, so that ties must go by their indices.
template <class Key, unsigned MaxK, class... Options>
struct adding {
  using accumulator = cohort::top_k_accumulator<Key, MaxK>;

  const job* jobs;
  unsigned rounds;

  __device__ void operator()(const auto& g, const test::seat& at) const {
    for (unsigned round = 0; round < rounds; ++round) {
      const job own = jobs[at.group * rounds + round];
      if constexpr (std::is_same_v<Key, graded>) {
        add_all(accumulator{g, own.k, Options::make(own)..., cohort::by{test::by_grade{own.trespasses}}}, at, own);
      } else {
        add_all(accumulator{g, own.k, Options::make(own)...}, at, own);
      }
      if constexpr (test::lends<Options...>) own.memory.overwrite(g, at);
    }
  }

  __device__ static void add_all(accumulator&& best, const test::seat& at, const job& own) {
    const auto* keys = static_cast<const Key*>(own.keys);
    for (unsigned done = 0; done < own.count; done += at.size) {
      const unsigned index = own.count - 1 - min(done + at.rank, own.count - 1);
      best.add(keys[index], index, cohort::valid{min(own.count - done, at.size)});
      if (done == at.size) best.finish(cohort::discard, cohort::discard);
    }
    own.returned[at.rank] = best.finish(static_cast<Key*>(own.values), static_cast<int*>(own.indices));
  }
};

template <class Maker, class Key, unsigned MaxK, class... Options>
struct accumulation {
  static void check() {
    using body = adding<Key, MaxK, Options...>;
    const test::key_type type = test::type_of<Key>();
    for (const test::roster<Maker>& groups : test::rosters<Maker>()) {
      const test::shares memory{groups, [](unsigned threads) {
                                  return test::lends<Options...> ? body::accumulator::scratch_bytes(threads) : 0;
                                }};
      const auto launch = [&](const job* jobs, unsigned rounds) { groups.run(body{jobs, rounds}, memory.total); };
      const auto start = test::random_value<unsigned>(0, 1000);
      check_rounds(groups, {type, test::plan_of<Options...>(in_memory), false, sizeof(int), memory, launch},
                   {groups.slots() > 100 ? 4U : 8U, [&](unsigned round, unsigned threads) {
                      const unsigned ks[] = {MaxK, 1, 7, 0, MaxK - 1};
                      const unsigned count = test::awkward_count(round, 20 * threads + 5 * MaxK);
                      return question{test::draw_keys(type, start + round, count), ks[round % 5]};
                    }});
    }
  }
};

// The best three values, and then the first and the last threshold.
__global__ void follow_threshold(unsigned count, unsigned distinct, float* found) {
  const cohort::this_warp warp;
  cohort::top_k_accumulator<float, 3> best{warp, 3};
  found[3] = best.threshold();
  for (unsigned i = warp.thread_rank(); i < count; i += 32) best.add(static_cast<float>(i * 7919 % distinct), 0);
  found[4] = best.threshold();
  best.finish(found, cohort::discard);
}

enum class mistake : unsigned char {
  large_k,
  two_alive,
  wide_index,
  narrow_output,
  short_output,
  little_scratch,
  no_worst
};

__global__ void make(mistake made, signed char* out) {
  const cohort::this_block block{cohort::block_dims<32>()};
  using accumulator = cohort::top_k_accumulator<int, 4>;
  if (made == mistake::little_scratch)
    const accumulator lent{block, 1, cohort::scratch{cuda::std::span{cohort::dynamic_shared(), 64}}};
  if (made == mistake::no_worst)
    *out = static_cast<signed char>(accumulator{block, 1, cohort::by{[](int a, int b) { return a < b; }}}.threshold());
  accumulator best{block, made == mistake::large_k ? 5 : 4};
  if (made == mistake::two_alive) const accumulator second{block, 1};
  best.add(1, made == mistake::wide_index ? -1 : made == mistake::narrow_output ? 128 : 0);
  best.finish(cohort::discard, cohort::range{out, made == mistake::short_output ? 3 : 4});
}

}  // namespace

TEMPLATE_TEST_CASE("an accumulator gives the top k of what was added", "", (accumulation<makers::warp, float, 10>),
                   (accumulation<test::bounded_block<128>, __half, 300, with::smallest>),
                   (accumulation<makers::lane_tile, graded, 8>),
                   (accumulation<makers::strided_threads, double, 20, with::scratch>)) {
  TestType::check();
}

TEST_CASE("the threshold rises towards the k-th best, and equal candidates all count") {
  const unsigned distinct = GENERATE(1U, 5U, 4096U);
  const test::buffer<float> found(5);
  test::launch({.block = 1}, follow_threshold, 32 * 4096, distinct, found.data());
  std::vector<float> added;
  for (unsigned i = 0; i < 32 * 4096; i += 32) added.push_back(static_cast<float>(i * 7919 % distinct));
  std::ranges::sort(added, std::greater{});
  const std::vector<float> all = found.to_host();
  CHECK(std::equal(all.begin(), all.begin() + 3, added.begin()));
  CHECK(all[3] == -INFINITY);
  CHECK(all[4] <= added[2]);
  CHECK(all[4] >= added[200]);
}

TEST_CASE("an accumulator reports its misuse", "[always-traps]") {
  const test::buffer<signed char> out(4);
  const auto [made, message] = GENERATE(Catch::Generators::table<mistake, const char*>(
      {{mistake::large_k, "from 0 to its MaxK"},
       {mistake::two_alive, "another top_k_accumulator of this type and group is alive"},
       {mistake::wide_index, "the index of a candidate is from 0 to 2^32 - 1"},
       {mistake::narrow_output, "the indices of top_k are too narrow"},
       {mistake::short_output, "an output of top_k is too short"},
       {mistake::little_scratch, "too little scratch"},
       {mistake::no_worst, "which by{less} does not tell"}}));
  CHECK_THAT(test::failure_of({.block = 32, .shared_bytes = 64}, make, made, out.data()), ContainsSubstring(message));
}

}  // namespace selections
