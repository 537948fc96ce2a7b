// Reductions with a user's operator on a struct: layer norm by Welford's method, and the log-sum-exp of long rows.
#include <cuda_bf16.h>

#include <cohort/gpu.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/device/device_reduce.cuh>

#include "harness.cuh"

namespace bench::own_operators {
namespace {

using bfloat16 = __nv_bfloat16;

constexpr unsigned run_length = 8;

struct moments {
  float count;
  float mean;
  float squares;  // of the distances from the mean
};

struct merge_moments {
  __device__ moments operator()(moments a, moments b) const {
    const float count = a.count + b.count;
    const float step = b.mean - a.mean;
    const float share = __fdividef(b.count, fmaxf(count, 1));
    return {count, a.mean + step * share, a.squares + b.squares + step * step * a.count * share};
  }
};

struct norm_job {
  const bfloat16* in;
  bfloat16* out;
  unsigned length;  // a multiple of the run
};

// Of the first `held` items. The others are zero.
template <unsigned N>
__device__ moments moments_of(const float (&x)[N], unsigned held) {
  moments own{static_cast<float>(held), 0, 0};
#pragma unroll
  for (const float value : x) own.mean += value;
  own.mean = __fdividef(own.mean, fmaxf(own.count, 1));
#pragma unroll
  for (unsigned k = 0; k < N; ++k)
    own.squares += k / run_length * run_length < held ? (x[k] - own.mean) * (x[k] - own.mean) : 0;
  return own;
}

template <unsigned N>
__device__ void normalise(float (&x)[N], moments all) {
  const float scale = rsqrtf(__fdividef(all.squares, all.count) + 1e-5F);
#pragma unroll
  for (float& value : x) value = (value - all.mean) * scale;
}

template <unsigned Runs>
__device__ unsigned items_held(unsigned length) {
  unsigned held = 0;
#pragma unroll
  for (unsigned r = 0; r < Runs; ++r) held += (r * blockDim.x + threadIdx.x) * run_length < length ? run_length : 0;
  return held;
}

template <unsigned Runs>
__global__ void norm_with_cohort(norm_job work) {
  const cohort::this_block block;
  const std::size_t start = std::size_t{blockIdx.x} * work.length;
  float x[Runs * run_length] = {};
  cohort::load(block, cohort::range{work.in + start, work.length}, x, cohort::striped_by<run_length>);
  normalise(x, cohort::reduce(block, moments_of(x, items_held<Runs>(work.length)), merge_moments{}));
  cohort::store(block, cohort::range{work.out + start, work.length}, x, cohort::striped_by<run_length>);
}

__device__ moments across_warp(moments own) {
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    own = merge_moments{}(own, {__shfl_xor_sync(~0U, own.count, distance), __shfl_xor_sync(~0U, own.mean, distance),
                                __shfl_xor_sync(~0U, own.squares, distance)});
  }
  return own;
}

template <unsigned Runs>
__global__ void norm_by_hand(norm_job work) {
  using vector = pack<bfloat16, run_length>;
  __shared__ moments of_warps[32];
  const unsigned vectors = work.length / run_length;
  const std::size_t start = std::size_t{blockIdx.x} * vectors;
  vector loaded[Runs] = {};
  float x[Runs * run_length];
#pragma unroll
  for (unsigned r = 0; r < Runs; ++r) {
    const unsigned at = r * blockDim.x + threadIdx.x;
    if (at < vectors) loaded[r] = reinterpret_cast<const vector*>(work.in)[start + at];
  }
#pragma unroll
  for (unsigned k = 0; k < Runs * run_length; ++k)
    x[k] = __bfloat162float(loaded[k / run_length].values[k % run_length]);
  const moments of_warp = across_warp(moments_of(x, items_held<Runs>(work.length)));
  const unsigned lane = threadIdx.x % 32;
  if (lane == 0) of_warps[threadIdx.x / 32] = of_warp;
  __syncthreads();
  normalise(x, across_warp(lane * 32 < blockDim.x ? of_warps[lane] : moments{}));
#pragma unroll
  for (unsigned r = 0; r < Runs; ++r) {
#pragma unroll
    for (unsigned k = 0; k < run_length; ++k) loaded[r].values[k] = __float2bfloat16(x[r * run_length + k]);
    const unsigned at = r * blockDim.x + threadIdx.x;
    if (at < vectors) reinterpret_cast<vector*>(work.out)[start + at] = loaded[r];
  }
}

template <unsigned Runs>
void enter_norms(row& r, const norm_job& work, unsigned rows) {
  const unsigned threads = (work.length - 1) / (Runs * run_length * 32) * 32 + 32;
  const std::string label = shape_label(threads, Runs * run_length);
  r.ours(label, [&] { launch({rows, threads}, norm_with_cohort<Runs>, work); });
  r.peer("by hand " + label, [&] { launch({rows, threads}, norm_by_hand<Runs>, work); });
}

bool is_normalised(const norm_job& work, unsigned rows) {
  return holds_for_all(rows, [=] __device__(std::size_t line) {
    const bfloat16* in = work.in + line * work.length;
    double sum = 0;
    double squares = 0;
    for (unsigned i = 0; i < work.length; ++i) {
      const double x = __bfloat162float(in[i]);
      sum += x;
      squares += x * x;
    }
    const double mean = sum / work.length;
    const double deviation = sqrt(squares / work.length - mean * mean);
    for (unsigned i = 0; i < work.length; ++i) {
      const double expected = (__bfloat162float(in[i]) - mean) / deviation;
      if (!(fabs(__bfloat162float(work.out[line * work.length + i]) - expected) <= 0.01 * fabs(expected) + 1e-4))
        return false;
    }
    return true;
  });
}

void compare_norms(unsigned length) {
  constexpr unsigned rows = 8192;
  const std::string name = "own-operator/layer norm 8192 x " + std::to_string(length);
  if (!wanted(name)) return;
  const buffer<bfloat16> in(std::size_t{rows} * length);
  const buffer<bfloat16> out(in.size());
  for_each_index(in.size(), [values = in.data()]
                 __device__(std::size_t i) { values[i] = __float2bfloat16(3 + random_normal(i)); });
  const norm_job work{in.data(), out.data(), length};
  row r(name, microseconds, {.of_peer = 0.95});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) { return is_normalised(work, rows); };
  enter_norms<1>(r, work, rows);
  enter_norms<2>(r, work, rows);
  enter_norms<4>(r, work, rows);
  r.report();
}

// The sum of exp(x), as `sum` times exp(`greatest`).
struct scaled_sum {
  float greatest;
  float sum;
};

struct lift {
  __host__ __device__ scaled_sum operator()(float x) const { return {x, 1}; }
};

struct add_scaled {
  __device__ scaled_sum operator()(scaled_sum a, scaled_sum b) const {
    const float factor = __expf(-fabsf(a.greatest - b.greatest));
    return {fmaxf(a.greatest, b.greatest), a.greatest > b.greatest ? a.sum + b.sum * factor : b.sum + a.sum * factor};
  }
};

constexpr unsigned vocabulary = 151'936;
constexpr scaled_sum nothing{-1e30F, 0};

template <unsigned Threads, class... Options>
__global__ void __launch_bounds__(Threads) sums_with_cohort(const float* scores, unsigned length, scaled_sum* out) {
  const cohort::this_block block{cohort::block_dims<Threads>()};
  const cohort::range line{scores + std::size_t{blockIdx.x} * length, length};
  const auto all = cohort::reduce(block, line, add_scaled{}, cohort::transform{lift{}}, cohort::to_root, Options{}...);
  if (all) out[blockIdx.x] = *all;
}

template <unsigned Threads>
__global__ void __launch_bounds__(Threads) sums_with_cub(const float* scores, unsigned length, scaled_sum* out) {
  using reducer = cub::BlockReduce<scaled_sum, Threads>;
  __shared__ typename reducer::TempStorage storage;
  const auto* vectors = reinterpret_cast<const pack<float, 4>*>(scores + std::size_t{blockIdx.x} * length);
  scaled_sum own{-1e30F, 0};
#pragma unroll 4
  for (unsigned i = threadIdx.x; i < length / 4; i += Threads) {
    const pack<float, 4> four = vectors[i];
#pragma unroll
    for (const float x : four.values) own = add_scaled{}(own, {x, 1});
  }
  own = reducer(storage).Reduce(own, add_scaled{});
  if (threadIdx.x == 0) out[blockIdx.x] = own;
}

bool are_sums(const float* scores, unsigned rows, const scaled_sum* found) {
  return holds_for_all(rows, [=] __device__(std::size_t line) {
    double sum = 0;
    for (unsigned i = 0; i < vocabulary; ++i) sum += expf(scores[line * vocabulary + i]);
    return fabs(found[line].sum * exp(double{found[line].greatest}) / sum - 1) < 1e-3;
  });
}

void fill_normal(const buffer<float>& scores) {
  for_each_index(scores.size(), [values = scores.data()] __device__(std::size_t i) { values[i] = random_normal(i); });
}

// CUB takes every operator to commute.
template <class... Options>
void compare_sums(unsigned rows) {
  constexpr bool commutes = sizeof...(Options) > 0;
  const std::string name = "own-operator/log-sum-exp " + std::to_string(rows) + (commutes ? " rows" : " rows in order");
  if (!wanted(name)) return;
  const buffer<float> scores(std::size_t{rows} * vocabulary);
  const buffer<scaled_sum> out(rows);
  fill_normal(scores);
  row r(name, microseconds, {.of_peer = commutes ? 1 : 0.8});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) { return are_sums(scores.data(), rows, out.data()); };
  const auto in_blocks = [&](unsigned threads, auto kernel) {
    return [&, threads, kernel] { launch({rows, threads}, kernel, scores.data(), vocabulary, out.data()); };
  };
  r.ours("block of 512", in_blocks(512, sums_with_cohort<512, Options...>));
  r.ours("block of 1024", in_blocks(1024, sums_with_cohort<1024, Options...>));
  r.peer("BlockReduce 512", in_blocks(512, sums_with_cub<512>));
  r.peer("BlockReduce 1024", in_blocks(1024, sums_with_cub<1024>));
  if (rows == 1) {
    cohort::whole_gpu gpu;
    r.ours("whole_gpu", [&] {
      cohort::reduce(gpu, cohort::range{scores.data(), vocabulary}, add_scaled{}, cohort::transform{lift{}},
                     cohort::into{out.data()}, Options{}...);
    });
    const buffer<unsigned char> storage(1 << 20);
    r.peer("DeviceReduce", [&] {
      std::size_t bytes = storage.size();
      require(cub::DeviceReduce::TransformReduce(storage.data(), bytes, scores.data(), out.data(), vocabulary,
                                                 add_scaled{}, lift{}, nothing));
    });
  }
  r.report();
}

void run() {
  for (const unsigned length : {4096U, 7168U}) compare_norms(length);
  for (const unsigned rows : {1U, 256U}) {
    compare_sums<decltype(cohort::commutative)>(rows);
    compare_sums<>(rows);
  }
}

const topic registered{"7 rows with an operator", run};

}  // namespace
}  // namespace bench::own_operators
