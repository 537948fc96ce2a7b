// A residual added to rows of bfloat16, which are then RMS-normalised. The length is known only at run time, and is not
// what the items hold. The peer is the kernel that people write by hand, which needs rows aligned to 16 bytes.
#include <cuda_bf16.h>

#include <cohort/load_store.cuh>
#include <cohort/reduce.cuh>
#include <cuda/barrier>

#include "harness.cuh"

namespace bench::add_norm {
namespace {

using bfloat16 = __nv_bfloat16;

constexpr unsigned run_length = 8;
constexpr float epsilon = 1e-5F;

struct job {
  const bfloat16* in;
  const bfloat16* residual;
  const bfloat16* weights;
  bfloat16* sums;
  bfloat16* out;
  unsigned length;
};

// `Size` is a plain count, or one that promises what the peer assumes.
template <unsigned Runs, class Size>
__global__ void with_cohort(job work) {
  const Size length{work.length};
  constexpr unsigned items = Runs * run_length;
  constexpr auto layout = cohort::striped_by<run_length>;
  const cohort::this_block block;
  const std::size_t start = std::size_t{blockIdx.x} * work.length;
  float x[items] = {};
  float residual[items] = {};
  cohort::load(block, cohort::range{work.in + start, length}, x, layout);
  cohort::load(block, cohort::range{work.residual + start, length}, residual, layout);
  float squares = 0;
#pragma unroll
  for (unsigned k = 0; k < items; ++k) {
    x[k] += residual[k];
    squares += x[k] * x[k];
  }
  cohort::store(block, cohort::range{work.sums + start, length}, x, layout);
  const float scale = rsqrtf(cohort::reduce(block, squares) / static_cast<float>(work.length) + epsilon);
  float weights[items] = {};
  cohort::load(block, cohort::range{work.weights, length}, weights, layout);
#pragma unroll
  for (unsigned k = 0; k < items; ++k) x[k] *= scale * weights[k];
  cohort::store(block, cohort::range{work.out + start, length}, x, layout);
}

__device__ float warp_sum(float value) {
#pragma unroll
  for (unsigned distance = 1; distance < 32; distance *= 2)
    value += __shfl_xor_sync(~0U, value, static_cast<int>(distance));
  return value;
}

__device__ float block_sum(float value) {
  __shared__ float of_warps[32];
  const unsigned lane = threadIdx.x % 32;
  value = warp_sum(value);
  if (lane == 0) of_warps[threadIdx.x / 32] = value;
  __syncthreads();
  return warp_sum(lane * 32 < blockDim.x ? of_warps[lane] : 0);
}

template <unsigned Runs>
__global__ void by_hand(job work) {
  using vector = pack<bfloat16, run_length>;
  const unsigned vectors = work.length / run_length;
  const std::size_t start = std::size_t{blockIdx.x} * vectors;
  const auto for_each_run = [&](auto visit) {
#pragma unroll
    for (unsigned r = 0; r < Runs; ++r) {
      const unsigned at = r * blockDim.x + threadIdx.x;
      if (at < vectors) visit(r, at);
    }
  };
  vector x[Runs];
  vector residual[Runs];
  for_each_run([&](unsigned r, unsigned at) {
    x[r] = reinterpret_cast<const vector*>(work.in)[start + at];
    residual[r] = reinterpret_cast<const vector*>(work.residual)[start + at];
  });
  float squares = 0;
  for_each_run([&](unsigned r, unsigned at) {
#pragma unroll
    for (unsigned k = 0; k < run_length; ++k) {
      const float sum = __bfloat162float(x[r].values[k]) + __bfloat162float(residual[r].values[k]);
      squares += sum * sum;
      x[r].values[k] = __float2bfloat16(sum);
    }
    reinterpret_cast<vector*>(work.sums)[start + at] = x[r];
  });
  const float scale = rsqrtf(block_sum(squares) / static_cast<float>(work.length) + epsilon);
  for_each_run([&](unsigned r, unsigned at) {
    const vector weights = reinterpret_cast<const vector*>(work.weights)[at];
#pragma unroll
    for (unsigned k = 0; k < run_length; ++k) {
      x[r].values[k] = __float2bfloat16(__bfloat162float(x[r].values[k]) * scale * __bfloat162float(weights.values[k]));
    }
    reinterpret_cast<vector*>(work.out)[start + at] = x[r];
  });
}

// Launches of one kernel, in a graph so that the host has no part in their time.
class replay {
 public:
  static constexpr unsigned launches = 20;

  replay(void (*kernel)(job), const job& work, unsigned rows, unsigned threads) {
    cudaGraph_t graph = nullptr;
    require(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    for (unsigned i = 0; i < launches; ++i) kernel<<<rows, threads, 0, cudaStreamPerThread>>>(work);
    require(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    require(cudaGraphInstantiate(&graph_, graph));
    require(cudaGraphDestroy(graph));
  }
  replay(const replay&) = delete;
  replay& operator=(const replay&) = delete;
  ~replay() { cudaGraphExecDestroy(graph_); }

  void operator()() const { require(cudaGraphLaunch(graph_, nullptr)); }

 private:
  cudaGraphExec_t graph_ = nullptr;
};

template <unsigned Runs>
void enter(row& r, const job& work, unsigned rows) {
  const unsigned threads = (work.length - 1) / (Runs * run_length * 32) * 32 + 32;
  const std::string label = shape_label(threads, Runs * run_length);
  const replay ours(with_cohort<Runs, unsigned>, work, rows, threads);
  const replay aligned(with_cohort<Runs, cuda::aligned_size_t<16>>, work, rows, threads);
  const replay peer(by_hand<Runs>, work, rows, threads);
  r.ours(label, std::cref(ours));
  r.ours("aligned " + label, std::cref(aligned));
  r.peer("by hand " + label, std::cref(peer));
}

bool is_right(const job& work, unsigned rows) {
  return holds_for_all(rows, [=] __device__(std::size_t line) {
    const auto sum_at = [&](std::size_t i) {
      return __bfloat162float(work.in[i]) + __bfloat162float(work.residual[i]);
    };
    const auto is_near = [](bfloat16 got, float expected) {
      return fabsf(__bfloat162float(got) - expected) <= 0.01F * fabsf(expected);
    };
    const std::size_t start = line * work.length;
    float squares = 0;
    for (unsigned i = 0; i < work.length; ++i) squares += sum_at(start + i) * sum_at(start + i);
    const float root = sqrtf(squares / static_cast<float>(work.length) + epsilon);
    for (unsigned i = 0; i < work.length; ++i) {
      const float sum = sum_at(start + i);
      if (!is_near(work.sums[start + i], sum) ||
          !is_near(work.out[start + i], sum / root * __bfloat162float(work.weights[i])))
        return false;
    }
    return true;
  });
}

void compare(unsigned rows, unsigned length) {
  const std::string name = "add-norm/" + std::to_string(rows) + " x " + std::to_string(length);
  if (!wanted(name)) return;
  const std::size_t size = std::size_t{rows} * length;
  const buffer<bfloat16> in(2 * size + length);
  const buffer<bfloat16> out(2 * size);
  for_each_index(in.size(),
                 [values = in.data()] __device__(std::size_t i) { values[i] = __float2bfloat16(random_normal(i)); });
  const job work{in.data(), in.data() + size, in.data() + 2 * size, out.data(), out.data() + size, length};

  row r(name, {"us", 1e3 / replay::launches, false}, {.of_peer = rows > 256 ? 0.98 : level_with_peer});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) { return is_right(work, rows); };
  enter<1>(r, work, rows);
  enter<2>(r, work, rows);
  enter<4>(r, work, rows);
  r.report();
}

void run() {
  for (const unsigned rows : {1U, 256U, 8192U}) {
    for (const unsigned length : {2880U, 4096U, 7168U}) compare(rows, length);
  }
}

const topic registered{"7 rows with a residual", run};

}  // namespace
}  // namespace bench::add_norm
