// Softmax and RMS norm over rows of bfloat16, beside a copy of the same bytes. A row stays in the registers of a tile,
// a block or a cluster, which it does not fill: its length is known only at run time. The peer is PyTorch, which
// torch_peers.py times.
#include <cuda_bf16.h>

#include <cohort/load_store.cuh>
#include <cohort/reduce.cuh>

#include "groups.cuh"
#include "harness.cuh"

namespace bench::rows {
namespace {

using bfloat16 = __nv_bfloat16;

constexpr std::size_t total_items = std::size_t{1} << 27;
constexpr std::size_t total_size = total_items / 8 * 7;
constexpr unsigned threads_with_tiles = 128;
constexpr unsigned run_length = 8;  // 128 bits
constexpr float epsilon = 1e-5F;

enum class operation : unsigned char { softmax, rms_norm };

struct job {
  const bfloat16* in;
  const bfloat16* weights;
  bfloat16* out;
  unsigned length;
  unsigned capacity;  // of the items that hold a row
};

template <operation Operation>
__device__ float padding() {
  return Operation == operation::softmax ? -INFINITY : 0;
}

template <class T>
__device__ cohort::range<const T*> part_of(const T* all, unsigned length, unsigned begin, unsigned most) {
  return {all + begin, min(length - min(begin, length), most)};
}

template <operation Operation, unsigned Items, class Group>
__device__ void process_row(const Group& group, const job& work, std::size_t line) {
  constexpr auto layout = cohort::striped_by<run_length>;
  const unsigned length = work.length;
  float x[Items];
#pragma unroll
  for (float& value : x) value = padding<Operation>();
  cohort::load(group, cohort::range{work.in + line * length, length}, x, layout);
  if constexpr (Operation == operation::softmax) {
    const float greatest = cohort::reduce(group, x, cohort::maximum, layout);
#pragma unroll
    for (float& value : x) value = __expf(value - greatest);
    const float scale = 1 / cohort::reduce(group, x, layout);
#pragma unroll
    for (float& value : x) value *= scale;
  } else {
    float squares = 0;
#pragma unroll
    for (const float value : x) squares += value * value;
    const float scale = rsqrtf(cohort::reduce(group, squares) / static_cast<float>(length) + epsilon);
#pragma unroll
    for (unsigned first = 0; first < Items; first += run_length) {  // a run at a time, to spare registers
      float weights[run_length] = {};
      cohort::load(group, part_of(work.weights, length, first * group.size(), run_length * group.size()), weights);
#pragma unroll
      for (unsigned k = 0; k < run_length; ++k) x[first + k] *= scale * weights[k];
    }
  }
  cohort::store(group, cohort::range{work.out + line * length, length}, x, layout);
}

// The same with the row left as pairs of bfloat16, which lets an SM hold twice as much of it.
template <operation Operation, unsigned Items, class Group>
__device__ void process_packed_row(const Group& group, const job& work, std::size_t line) {
  using pair = __nv_bfloat162;
  constexpr unsigned run = run_length / 2;
  constexpr auto layout = cohort::striped_by<run>;
  const unsigned pairs = work.length / 2;
  pair x[Items / 2];
  // As bits: a converted value is no constant, and would take registers of its own until the loads arrive.
  constexpr unsigned short padding_bits = Operation == operation::softmax ? 0xff80 : 0;
#pragma unroll
  for (pair& value : x) value = __nv_bfloat162_raw{padding_bits, padding_bits};
  cohort::load(group, cohort::range{reinterpret_cast<const pair*>(work.in) + line * pairs, pairs}, x, layout);
  float sum = 0;
  if constexpr (Operation == operation::softmax) {
    pair own = x[0];
#pragma unroll
    for (unsigned k = 1; k < Items / 2; ++k) own = __hmax2(own, x[k]);
    const float greatest = cohort::reduce(group, fmaxf(__low2float(own), __high2float(own)), cohort::maximum);
    constexpr float log2_e = 1.44269504F;
    const auto powers = [](const pair& value, float offset) {
      return float2{__expf(__low2float(value) - offset), __expf(__high2float(value) - offset)};
    };
#pragma unroll
    for (unsigned k = 0; k < Items / 2; ++k) sum += powers(x[k], greatest).x + powers(x[k], greatest).y;
    const float log_sum = greatest + log2f(cohort::reduce(group, sum)) / log2_e;
#pragma unroll
    for (unsigned k = 0; k < Items / 2; ++k) x[k] = __float22bfloat162_rn(powers(x[k], log_sum));
  } else {
#pragma unroll
    for (const pair& value : x) {
      // Of the magnitudes, so that the compiler does not keep these floats for the second pass.
      const float2 size = __bfloat1622float2(__habs2(value));
      sum += size.x * size.x + size.y * size.y;
    }
    const float scale = rsqrtf(cohort::reduce(group, sum) / static_cast<float>(2 * pairs) + epsilon);
#pragma unroll
    for (unsigned first = 0; first < Items / 2; first += run) {
      pair weights[run] = {};
      cohort::load(
          group, part_of(reinterpret_cast<const pair*>(work.weights), pairs, first * group.size(), run * group.size()),
          weights);
#pragma unroll
      for (unsigned k = 0; k < run; ++k) {
        const float2 value = __bfloat1622float2(x[first + k]);
        const float2 weight = __bfloat1622float2(weights[k]);
        x[first + k] = __floats2bfloat162_rn(value.x * scale * weight.x, value.y * scale * weight.y);
      }
    }
  }
  cohort::store(group, cohort::range{reinterpret_cast<pair*>(work.out) + line * pairs, pairs}, x, layout);
}

template <operation Operation, unsigned Threads, unsigned Items>
__global__ void __launch_bounds__(threads_with_tiles) rows_in_tiles(job work) {
  process_row<Operation, Items>(group_of_size<Threads, threads_with_tiles>(), work, grid_rank() / Threads);
}

template <operation Operation, unsigned Items>
__global__ void __launch_bounds__(1024) rows_in_any_blocks(job work) {
  process_row<Operation, Items>(cohort::this_block{}, work, blockIdx.x);
}

template <operation Operation, unsigned Threads, unsigned Items>
__global__ void __launch_bounds__(Threads, 1024 / Threads) rows_in_blocks(job work) {
  process_row<Operation, Items>(cohort::this_block{cohort::block_dims<Threads>()}, work, blockIdx.x);
}

template <operation Operation, unsigned Blocks, unsigned Threads, unsigned Items>
__global__ void __launch_bounds__(Threads, 1024 / Threads) rows_in_clusters(job work) {
  const cohort::hierarchy shape{cohort::cluster_dims<Blocks>(), cohort::block_dims<Threads>()};
  if constexpr (Items > 32) {
    process_packed_row<Operation, Items>(cohort::this_cluster{shape}, work, blockIdx.x / Blocks);
  } else {
    process_row<Operation, Items>(cohort::this_cluster{shape}, work, blockIdx.x / Blocks);
  }
}

// Each times one shape, if it is a shape of the job's rows.
template <operation Operation, unsigned Threads, unsigned Items>
void enter_tiles(row& r, const job& work) {
  if (work.capacity != Threads * Items) return;
  r.ours("tile " + shape_label(Threads, Items), [&] {
    launch({total_items / Items / threads_with_tiles, threads_with_tiles}, rows_in_tiles<Operation, Threads, Items>,
           work);
  });
}

template <operation Operation, unsigned Items>
void enter_any_blocks(row& r, const job& work) {
  const unsigned threads = work.capacity / Items;
  if (threads < 64 || threads > 1024) return;
  r.ours("run-time " + shape_label(threads, Items),
         [&] { launch({total_size / work.length, threads}, rows_in_any_blocks<Operation, Items>, work); });
}

template <operation Operation, unsigned Threads, unsigned Items>
void enter_blocks(row& r, const job& work) {
  if (work.capacity != Threads * Items) return;
  r.ours("block " + shape_label(Threads, Items),
         [&] { launch({total_size / work.length, Threads}, rows_in_blocks<Operation, Threads, Items>, work); });
}

template <operation Operation, unsigned Blocks, unsigned Threads, unsigned Items>
void enter_clusters(row& r, const job& work) {
  if (work.capacity != Blocks * Threads * Items || !has_clusters()) return;
  const auto kernel = rows_in_clusters<Operation, Blocks, Threads, Items>;
  require(cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1));
  r.ours("cluster " + std::to_string(Blocks) + "x" + shape_label(Threads, Items),
         [&] { launch({total_items / Items / Threads, Threads, 0, Blocks}, kernel, work); });
}

template <operation Operation>
void enter_ours(row& r, const job& work) {
  enter_tiles<Operation, 8, 16>(r, work);
  enter_tiles<Operation, 16, 16>(r, work);
  enter_tiles<Operation, 32, 16>(r, work);
  enter_tiles<Operation, 32, 32>(r, work);
  enter_any_blocks<Operation, 16>(r, work);
  enter_blocks<Operation, 64, 32>(r, work);
  enter_blocks<Operation, 128, 32>(r, work);
  enter_blocks<Operation, 256, 32>(r, work);
  enter_blocks<Operation, 512, 32>(r, work);
  enter_blocks<Operation, 1024, 32>(r, work);
  enter_clusters<Operation, 2, 256, 64>(r, work);
  enter_clusters<Operation, 4, 256, 64>(r, work);
  enter_clusters<Operation, 16, 256, 32>(r, work);
  enter_clusters<Operation, 8, 256, 64>(r, work);
  enter_clusters<Operation, 16, 128, 64>(r, work);
  enter_clusters<Operation, 16, 256, 64>(r, work);
  enter_clusters<Operation, 8, 512, 64>(r, work);
}

__global__ void copy_vectors(const uint4* from, uint4* to) { to[grid_rank()] = from[grid_rank()]; }

// Adds up each row's exponentials or squares. The inputs are small, so neither overflows.
void sum_rows(operation what, const job& work, float* sums) {
  constexpr unsigned piece = 112;
  for_each_index(total_size / piece, [=] __device__(std::size_t p) {
    float sum = 0;
    for (std::size_t i = p * piece; i < (p + 1) * piece; ++i) {
      const float x = __bfloat162float(work.in[i]);
      sum += what == operation::softmax ? expf(x) : x * x;
    }
    atomicAdd(sums + p * piece / work.length, sum);
  });
}

bool is_normalised(operation what, const job& work, const float* sums) {
  return holds_for_all(total_size, [=] __device__(std::size_t i) {
    const float x = __bfloat162float(work.in[i]);
    const float sum = sums[i / work.length];
    const float expected = what == operation::softmax ? expf(x) / sum
                                                      : x * __bfloat162float(work.weights[i % work.length]) /
                                                            sqrtf(sum / static_cast<float>(work.length) + epsilon);
    return fabsf(__bfloat162float(work.out[i]) - expected) <= 0.005F * fabsf(expected);
  });
}

void compare(operation what, unsigned capacity) {
  const unsigned length = capacity / 8 * 7;
  const std::string name = (what == operation::softmax ? "softmax/" : "rms-norm/") + std::to_string(length);
  if (!wanted(name)) return;
  const buffer<bfloat16> in(total_size);
  const buffer<bfloat16> out(total_size);
  const buffer<bfloat16> weights(length);
  const buffer<float> sums(total_size / length);
  for_each_index(total_size, [length, values = in.data(), factors = weights.data()] __device__(std::size_t i) {
    values[i] = __float2bfloat16(random_normal(i));
    if (i < length) factors[i] = __float2bfloat16(0.5F + random_fraction(i, 1));
  });
  const job work{in.data(), weights.data(), out.data(), length, capacity};
  sums.clear();
  sum_rows(what, work, sums.data());

  row r(name, gigabytes_a_second(2 * in.bytes()), {.of_limit = 0.85});
  r.reset = [&] { out.spoil(); };
  r.check = [&](side /*who*/) { return is_normalised(what, work, sums.data()); };
  (what == operation::softmax ? &enter_ours<operation::softmax> : &enter_ours<operation::rms_norm>)(r, work);
  r.limit("cudaMemcpy", [&] { require(cudaMemcpyAsync(work.out, work.in, in.bytes(), cudaMemcpyDeviceToDevice)); });
  r.limit("copy kernel", [&] {
    launch({in.bytes() / sizeof(uint4) / 256, 256}, copy_vectors, reinterpret_cast<const uint4*>(work.in),
           reinterpret_cast<uint4*>(work.out));
  });
  r.report();
}

void run() {
  for (const operation what : {operation::softmax, operation::rms_norm}) {
    for (unsigned capacity = 128; capacity <= 256 * 1024; capacity *= 2) compare(what, capacity);
  }
}

const topic registered{"7 rows", run};

}  // namespace
}  // namespace bench::rows
