// Nearest neighbours, top-p sampling, expert alignment, a split and a median.
#include "inference.cuh"

#include <algorithm>
#include <cohort/gpu.cuh>
#include <numeric>

namespace bench::inference {
namespace {

using neighbour_warp = cohort::this_warp<cohort::hierarchy<cohort::block_dims<neighbours_job::threads>>>;

// Whether a warp asks the threshold once for several candidates, as the queue by hand does.
enum class asking : unsigned char { never, first };

template <unsigned K, asking Ask>
__global__ void __launch_bounds__(neighbours_job::threads) accumulate_neighbours(neighbours_job work) {
  const std::size_t number = grid_rank() / 32;
  const float4 query = work.queries[number];
  cohort::top_k_accumulator<float, K> best{neighbour_warp{}, K, cohort::smallest};
  constexpr unsigned in_flight = 4;
  for (unsigned first = threadIdx.x % 32; first < work.point_count; first += in_flight * 32) {
    float distances[in_flight];
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) distances[j] = distance(query, work.points[first + 32 * j]);
    const float least = fminf(fminf(distances[0], distances[1]), fminf(distances[2], distances[3]));
    if (Ask == asking::first && !cohort::any_of(neighbour_warp{}, least <= best.threshold())) continue;
#pragma unroll
    for (unsigned j = 0; j < in_flight; ++j) best.add(distances[j], first + 32 * j);
  }
  best.finish(cohort::discard, work.nearest + number * K);
}

template <unsigned K>
__global__ void __launch_bounds__(neighbours_job::threads) select_neighbours(neighbours_job work) {
  const std::size_t number = grid_rank() / 32;
  const cohort::transform to_distance{
      [query = work.queries[number]](const float4& point) { return distance(query, point); }};
  static_cast<void>(cohort::top_k(neighbour_warp{}, cohort::range{work.points, work.point_count}, K, cohort::discard,
                                  work.nearest + number * K, to_distance, cohort::smallest, cohort::max_k<K>));
}

// The results ascend, and the last has just k - 1 points before it.
bool are_nearest(const neighbours_job& work) {
  return holds_for_all(work.query_count, [=] __device__(std::size_t number) {
    const unsigned* nearest = work.nearest + number * work.k;
    const auto rank_of = [&](unsigned point) {
      return std::uint64_t{__float_as_uint(distance(work.queries[number], work.points[point]))} << 32 | point;
    };
    for (unsigned i = 0; i < work.k; ++i) {
      if (nearest[i] >= work.point_count || (i > 0 && rank_of(nearest[i - 1]) >= rank_of(nearest[i]))) return false;
    }
    const std::uint64_t last = rank_of(nearest[work.k - 1]);
    unsigned nearer = 0;
#pragma unroll 8
    for (unsigned point = 0; point < work.point_count; ++point) nearer += rank_of(point) < last ? 1 : 0;
    return nearer + 1 == work.k;
  });
}

// The points are random, or each nearer than the last.
template <unsigned K>
void compare_neighbours() {
  const std::string name = "inference/nearest " + std::to_string(K) + " of 65536, 8192 queries";
  if (!wanted(name)) return;
  const buffer<float4> points(65536);
  const buffer<float4> queries(8192);
  const buffer<unsigned> nearest(queries.size() * K);
  const neighbours_job work{points.data(), queries.data(), nearest.data(), 65536, 8192, K};
  double usual = 0;
  for (const bool approach : {false, true}) {
    for_each_index(points.size(), [=, all = points.data(), own = queries.data()] __device__(std::size_t i) {
      const auto draw = [&](unsigned stream) { return static_cast<float>(random_bits(i, stream) % 1024); };
      all[i] = approach ? float4{static_cast<float>(66560 - i), 0, 0, 0} : float4{draw(0), draw(1), draw(2), draw(3)};
      if (i < work.query_count)
        own[i] = {draw(4), approach ? 0 : draw(5), approach ? 0 : draw(6), approach ? 0 : draw(7)};
    });
    row r(name + (approach ? " rising" : " random"), microseconds, {.of_peer = approach ? 0 : 0.95});
    r.reset = [&] { nearest.spoil(); };
    r.check = [&](side /*who*/) { return are_nearest(work); };
    r.ours("accumulator", work.launcher(accumulate_neighbours<K, asking::never>));
    r.ours("accumulator and its threshold", work.launcher(accumulate_neighbours<K, asking::first>));
    const trial accumulated = *r.best(side::ours);
    r.ours("top_k with transform", work.launcher(select_neighbours<K>));
    run_peers(r, work);
    r.report();
    if (approach) {
      row hostile("hostile/accumulator of " + std::to_string(K) + " rising", microseconds, {.of_peer = 1.0 / 3});
      hostile.record(accumulated);
      hostile.record({side::peer, "random scores", usual, true});
      hostile.report();
    }
    usual = accumulated.value;
  }
}

struct above {
  float pivot;

  __device__ float operator()(float p) const { return p > pivot ? p : 0; }
};

// Draws among the tokens above a pivot, until one lies in the nucleus.
template <template <class> class Group, unsigned Threads>
__global__ void __launch_bounds__(Threads, sampling_job::threads / Threads) sample(sampling_job work) {
  const Group<cohort::hierarchy<cohort::block_dims<Threads>>> group;
  const std::size_t line = group.rank(cohort::grid);
  const cohort::range all{work.probabilities + line * work.length, work.length};
  cohort::transform kept{above{0}};
  float mass = 1;
  for (unsigned round = 1;; ++round) {
    const auto token = cohort::find_sum(group, all, random_fraction(line, round) * mass, kept);
    if (!token) continue;
    kept.function.pivot = all.first[*token];
    mass = cohort::reduce(group, all, kept);
    if (mass >= sampling_job::top_p) continue;
    if (group.thread_rank() == 0) work.tokens[line] = static_cast<unsigned>(*token);
    return;
  }
}

template <unsigned Threads>
void enter_samplers(row& r, const sampling_job& work) {
  r.ours("block of " + std::to_string(Threads),
         [&] { launch(on_stream(work.rows, Threads), sample<cohort::this_block, Threads>, work); });
  if (!has_clusters()) return;
  r.ours("cluster of 8 x " + std::to_string(Threads), [&] {
    launch(on_stream(std::size_t{work.rows} * 8, Threads, 8), sample<cohort::this_cluster, Threads>, work);
  });
}

void compare_sampling(unsigned rows) {
  constexpr unsigned length = 128'256;
  const std::string name =
      "inference/top-p of 128256, " + std::to_string(rows) + (rows == 1 ? " row" : " rows") + ", by rejection";
  if (!wanted(name)) return;
  const buffer<float> probabilities(std::size_t{rows} * length);
  const buffer<unsigned> tokens(rows);
  for_each_index(probabilities.size(),
                 [out = probabilities.data()] __device__(std::size_t i) { out[i] = expf(3 * random_normal(i)); });
  for_each_index(rows, [out = probabilities.data()] __device__(std::size_t line) {
    double sum = 0;
    for (unsigned at = 0; at < length; ++at) sum += out[line * length + at];
    for (unsigned at = 0; at < length; ++at) out[line * length + at] /= static_cast<float>(sum);
  });
  const sampling_job work{probabilities.data(), tokens.data(), rows, length};
  row r(name, microseconds, {.of_peer = 1});
  r.method = rows == 1 ? timing::in_graph : timing::queued;
  r.reset = [&] { tokens.spoil(); };
  r.check = [&](side /*who*/) {
    return holds_for_all(rows, [work] __device__(std::size_t line) {
      const float* all = work.probabilities + line * length;
      if (work.tokens[line] >= length) return false;
      const above likelier{all[work.tokens[line]]};
      double mass = 0;
      for (unsigned at = 0; at < length; ++at) mass += likelier(all[at]);
      return mass < sampling_job::top_p + 1e-4;
    });
  };
  enter_samplers<sampling_job::threads>(r, work);
  enter_samplers<sampling_job::threads / 2>(r, work);
  run_peers(r, work);
  r.report();
}

template <class Group>
__device__ void align(const Group& group, const alignment_job& work, const cohort::workspace& memory) {
  cohort::partition_by(
      group, cohort::range{work.chosen, work.count}, cohort::range{work.offsets, alignment_job::experts + 1},
      cohort::column{cohort::positions, work.positions}, cohort::pad_to{alignment_job::multiple}, memory);
}

template <template <class> class Group, unsigned Threads>
__global__ void __launch_bounds__(Threads) align_in(alignment_job work, cohort::workspace memory) {
  align(Group<cohort::hierarchy<cohort::block_dims<Threads>>>{}, work, memory);
}

void compare_alignment(unsigned tokens, bool skewed) {
  const std::string name =
      "inference/align " + std::to_string(tokens) + " tokens to 8 of 256 experts " + (skewed ? "skewed" : "uniform");
  if (!wanted(name)) return;
  constexpr unsigned experts = alignment_job::experts;
  const buffer<unsigned> chosen(std::size_t{tokens} * 8);
  const buffer<unsigned> offsets(experts + 1);
  const buffer<unsigned> positions(chosen.size() + std::size_t{experts} * alignment_job::multiple);
  for_each_index(chosen.size(), [skewed, out = chosen.data()] __device__(std::size_t i) {
    out[i] = random_bits(i) % experts >> (skewed ? random_bits(i, 1) % 8 : 0);
  });
  std::vector<std::vector<unsigned>> of_expert(experts);
  for (unsigned at = 0; const unsigned expert : chosen.to_host()) of_expert[expert].push_back(at++);
  std::vector<unsigned> starts{0};
  std::vector<unsigned> expected(positions.size(), ~0U);
  for (const std::vector<unsigned>& part : of_expert) {
    std::ranges::copy(part, expected.begin() + starts.back());
    starts.push_back(starts.back() +
                     (part.size() + alignment_job::multiple - 1) / alignment_job::multiple * alignment_job::multiple);
  }

  const alignment_job work{chosen.data(), offsets.data(), positions.data(), tokens * 8};
  row r(name, microseconds, {.of_peer = 1});
  r.method = timing::in_graph;
  r.reset = [&] {
    offsets.spoil();
    positions.spoil();
  };
  r.check = [&](side /*who*/) { return offsets.to_host() == starts && positions.to_host() == expected; };
  cohort::whole_gpu gpu{stream()};
  r.ours("whole_gpu", [&] {
    cohort::partition_by(gpu, cohort::range{work.chosen, work.count}, cohort::range{work.offsets, experts + 1},
                         cohort::column{cohort::positions, work.positions}, cohort::pad_to{alignment_job::multiple});
  });
  const buffer<unsigned char> memory(cohort::workspace_bytes<cohort::partition_by>(sm_count()));
  memory.clear();
  const cohort::workspace lent{cuda::std::span{memory.data(), memory.size()}};
  if (tokens < 1024)
    r.ours("block of 256", [&] { launch(on_stream(1, 256), align_in<cohort::this_block, 256>, work, lent); });
  for (const unsigned each : {1024U, 4096U, 8192U}) {
    const launch_shape shape{.blocks = work.count / each, .threads = 1024, .cooperative = true, .queue = stream()};
    if (shape.blocks < 2 || shape.blocks > sm_count()) continue;
    r.ours("grid of " + std::to_string(shape.blocks),
           [&] { launch(shape, align_in<cohort::this_grid, 1024>, work, lent); });
  }
  run_peers(r, work);
  r.report();
}

struct highest_bits {
  unsigned count;

  __host__ __device__ unsigned operator()(unsigned key) const { return key >> (32 - count); }
};

// A key's lower bits are its position, as far as they reach, so that the order shows stability.
void compare_split() {
  const std::string name = "inference/split 2^26 keys into 256 parts";
  if (!wanted(name)) return;
  const buffer<unsigned> keys(1U << 26);
  const buffer<unsigned> out(keys.size());
  const buffer<unsigned> offsets(257);
  for_each_index(keys.size(), [to = keys.data()] __device__(std::size_t i) { to[i] = random_bits(i) << 24 | i >> 2; });
  cohort::whole_gpu gpu;
  const auto sum = [&](unsigned* all) { return cohort::reduce(gpu, cohort::range{all, keys.size()}); };
  const split_job work{keys.data(), out.data(), 1U << 26};
  row r(name, microseconds, {level_with_peer});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) {
    return sum(out.data()) == sum(keys.data()) &&
           holds_for_all(work.count - 1, [work] __device__(std::size_t i) { return work.out[i] <= work.out[i + 1]; });
  };
  r.ours("whole_gpu", [&] {
    cohort::partition_by(gpu, cohort::range{work.keys, work.count}, cohort::range{offsets.data(), 257},
                         cohort::column{work.keys, work.out}, cohort::transform{highest_bits{8}});
  });
  run_peers(r, work);
  r.report();
}

void compare_median() {
  const std::string name = "inference/median of 2^26 floats";
  if (!wanted(name)) return;
  const buffer<float> values(1U << 26);
  const buffer<float> median(1);
  for_each_index(values.size(), [to = values.data()] __device__(std::size_t i) { to[i] = 5 + random_normal(i); });
  const median_job work{values.data(), median.data(), 1U << 26};
  const cohort::range all{work.values, work.count};
  cohort::whole_gpu gpu;
  row r(name, microseconds, {.of_limit = 0.55});
  r.reset = [&] { median.spoil(); };
  r.check = [&](side /*who*/) {
    const float found = median.to_host()[0];
    const auto below = [&](float bound) {
      return cohort::count_if(gpu, all, [bound] __device__(float x) { return x < bound; });
    };
    return below(found) <= work.count / 2 && below(std::nextafter(found, INFINITY)) > work.count / 2;
  };
  r.ours("whole_gpu", [&] { cohort::nth(gpu, all, work.count / 2, cohort::into{work.median}); });
  r.limit("a sum", [&] { cohort::reduce(gpu, all, cohort::into{work.median}); });
  run_peers(r, work);
  r.report();
}

void run() {
  compare_neighbours<10>();
  compare_neighbours<100>();
  for (const unsigned rows : {1U, 256U}) compare_sampling(rows);
  for (const unsigned tokens : {64U, 2048U, 16384U, 65536U}) {
    compare_alignment(tokens, false);
    compare_alignment(tokens, true);
  }
  compare_split();
  compare_median();
}

const topic registered{"6 top-k, and more inference", run};

}  // namespace
}  // namespace bench::inference
