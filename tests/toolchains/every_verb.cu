// Every verb once, spread over the kinds of group so that each wrapper in arch/ is reached. It is compiled by each
// toolchain, NVRTC included, and never run.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cohort/barrier.cuh>
#include <cohort/cohort.cuh>
#include <cohort/cooperative_groups.cuh>

using cohort::range;
using cuda::std::span;

__global__ void in_a_warp(int* numbers, __half* halves, __half2* pairs) {
  const auto lanes = cohort::tile<32>(cohort::this_block{cohort::block_dims<64>()});
  const unsigned i = threadIdx.x;
  int x = cohort::shuffle(lanes, numbers[i], 3);
  x += cohort::shuffle_up(lanes, x, 1) + cohort::shuffle_down(lanes, x, 2) + cohort::reduce(lanes, x);
  pairs[i] = cohort::reduce(lanes, cohort::shuffle_xor(lanes, pairs[i], 4), cohort::maximum);

  __half keys[2] = {};
  cohort::load(lanes, range{halves, 64}, keys);
  cohort::sort(lanes, keys, cohort::descending);
  if (const auto best = cohort::top_k(lanes, keys, 4)) x += static_cast<int>(best->index);
  cohort::store(lanes, range{halves, 64}, keys);

  const cohort::generic_group alike{cohort::gpu_thread, cohort::this_warp{}, cohort::labeled_partition{x}};
  x += static_cast<int>(cohort::ballot(alike, x > 0));
  cohort::invoke_one(cohort::coalesced_group{}, [&] { numbers[i] = x; });
}

__global__ void in_a_block(float* numbers, __nv_bfloat16* halves, unsigned* positions, unsigned count) {
  const cohort::this_block block{cohort::block_dims<128>()};
  float keys[2] = {};
  unsigned origins[2] = {};
  cohort::load(block, range{halves, count}, keys, cohort::striped);
  cohort::exchange(block, keys, cohort::to_blocked);
  cohort::argsort(block, keys, origins);
  cohort::gather(block, origins, cohort::column{range{halves, count}, halves});

  __shared__ unsigned counts[16];
  cohort::histogram(block, keys, counts, cohort::even_bins{0.0F, 1.0F});
  const bool flags[2] = {keys[0] > 0, keys[1] > 0};
  positions[0] = counts[cohort::compact(block, keys, flags, numbers)];
}

__global__ void in_a_run_time_block(__nv_bfloat16* halves, float* numbers, unsigned* positions, unsigned count) {
  const cohort::this_block block{cooperative_groups::this_thread_block()};
  const unsigned i = block.thread_rank();
  numbers[i] = cohort::reduce(block, halves[i]);
  positions[i] = cohort::arg_max(block, halves[i]).index + cohort::any_of(block, numbers[i] > 0);
  positions[i] += cohort::top_k(block, range{numbers, count}, 8, numbers + count, positions + count);
}

__global__ void in_parts_of_a_block(int* numbers, double* sums) {
  const cohort::this_block block{cohort::block_dims<128>()};
  const auto half = cohort::tile<64>(block);
  int keys[1] = {numbers[threadIdx.x]};
  double values[1] = {sums[threadIdx.x]};
  cohort::sort_by_key(half, keys, values, cohort::by{[](int a, int b) { return a % 8 < b % 8; }});
  cohort::reduce_each(half, values, cohort::minimum);
  cohort::reduce_scatter(half, values, [&](unsigned k, double sum) { sums[k] = sum; });
  cohort::scatter(half, keys, cohort::column{numbers, numbers + 64});

  __shared__ __align__(8) unsigned char storage[8 * sizeof(cuda::barrier<cuda::thread_scope_block>)];
  const span<cuda::barrier<cuda::thread_scope_block>, 8> barriers{
      reinterpret_cast<cuda::barrier<cuda::thread_scope_block>*>(storage), 8};
  const cohort::generic_group part{cohort::gpu_thread, block, cohort::group_by{24, cohort::ragged},
                                   cohort::barrier_synchronizer{barriers}};
  const bool flag = keys[0] > 0;
  numbers[threadIdx.x] = cohort::all_of(part, flag) + cohort::none_of(half, flag) + cohort::count_if(half, flag) +
                         cohort::find_first(half, flag).value_or(0);
}

__device__ inline auto cluster_of_small_blocks() {
#if defined(__CUDA_ARCH_LIST__) && __CUDA_ARCH_LIST__ < 900
  return cohort::this_cluster{cohort::hierarchy{cohort::cluster_dims<1>(), cohort::block_dims<64>()}};
#else
  return cohort::this_cluster{cohort::block_dims<64>()};
#endif
}

__global__ void in_a_cluster(float* numbers) {
  const auto cluster = cluster_of_small_blocks();
  float& x = numbers[cluster.thread_rank()];
  x = cohort::inclusive_scan(cluster, cohort::broadcast(cluster, x, 1), cohort::maximum);
  x += cohort::arg_min(cluster, x).value;
  cohort::generic_group{cohort::block, cluster, cohort::take<1>{}}.sync();
}

__global__ void accumulating(const float* numbers, unsigned* counts) {
  const auto cluster = cluster_of_small_blocks();
  const span<unsigned, 16> bins{counts, 16};
  cohort::histogram_clear(cluster, bins);
  cohort::histogram_accumulator accumulator{cluster, bins};
  accumulator.add(numbers[cluster.thread_rank()]);
  accumulator.flush();
}

__global__ void in_a_grid(const unsigned char* bytes, unsigned* numbers, unsigned count, span<cuda::std::byte> memory) {
  const cohort::this_grid grid;
  cohort::histogram_add(grid, range{bytes, count}, span<unsigned, 256>{numbers, 256});
  grid.sync();
  unsigned& x = numbers[grid.thread_rank()];
  x = cohort::exclusive_scan(grid, x, cohort::workspace{memory});
  const cohort::generic_group part{cohort::block, grid, cohort::group_by{count}};
  x = cohort::reduce(part, x, cohort::workspace{memory});
  part.sync();
}

struct is_odd {
  __device__ bool operator()(unsigned x) const { return x % 2 == 1; }
};

__global__ void on_ranges(const unsigned char* bytes, unsigned char* copied, unsigned* numbers, unsigned count) {
  const cohort::this_warp warp;
  cohort::copy(warp, range{bytes, count}, copied);
  cohort::fill(warp, range{numbers, cohort::find_first(warp, range{bytes, count}).value_or(0)}, 1);
  cohort::compact(warp, range{numbers, count}, is_odd{}, copied, cohort::unordered, cohort::append_at{numbers[count]});
  cohort::adjacent_difference(warp, count, numbers[threadIdx.x]);
}

struct note_rank {
  unsigned* ranks;

  __device__ void operator()(unsigned long long /*segment*/, unsigned long long rank, unsigned long long at) const {
    ranks[at] = static_cast<unsigned>(rank);
  }
};

__global__ void in_segments(float* numbers, unsigned* keys, unsigned count, span<const int> offsets) {
  const cohort::this_warp warp;
  const range data{numbers, count};
  cohort::arg_min(warp, cohort::rows{data, 3, 4}, keys);
  cohort::exclusive_scan(warp, cohort::segments{data, offsets}, data);
  cohort::expand(warp, offsets, note_rank{keys});
  numbers[threadIdx.x] = cohort::inclusive_scan(warp, numbers[threadIdx.x], cohort::by_key{keys[threadIdx.x]});
  keys[0] = static_cast<unsigned>(cohort::unique(warp, data, data, cohort::run_lengths{keys}));
}

__global__ void selecting(float* numbers, int* indices, unsigned count) {
  const cohort::this_block block{cohort::block_dims<64>()};
  const range data{numbers, count};
  cohort::top_k_accumulator<float, 4> best{cohort::tile<32>(block), count};
  best.add(cohort::nth(block, data, count / 2), cohort::find_sum(block, numbers[threadIdx.x], 0.5F).value_or(0));
  best.finish(numbers, cohort::discard);
  static_cast<void>(cohort::top_k(block, data, count, cohort::discard, indices, cohort::max_k<8>));
  cohort::partition_by(block, range{indices, count}, range{indices + count, 9},
                       cohort::column{cohort::positions, numbers});
}

struct add_into {
  int* sum;

  __device__ void operator()(cuda::std::tuple<int, float> row) const { atomicAdd(sum, cuda::std::get<0>(row)); }
};

__global__ void on_tables(int* keys, float* values, unsigned* out, unsigned count) {
  const cohort::this_warp warp{cohort::block_dims<32>()};
  const range table{cohort::zip{keys, values}, count};
  cohort::for_each(warp, table, add_into{keys});
  cohort::reduce(warp, cohort::segments{table, range{out, 4}, out + 4}, cohort::zip{out, cohort::discard},
                 cohort::per_field{cohort::plus, cohort::maximum});
  cohort::merge(warp, table, table, cohort::zip{keys + count, values + count}, cohort::descending_in<1>);
  cohort::upper_bound(warp, range{keys, count}, range{cohort::repeat{1}, count}, out, cohort::sorted_needles);
  out[0] = static_cast<unsigned>(cohort::lower_bound(warp, range{values, count}, 1));
  out[1] = static_cast<unsigned>(
      cohort::compact(warp, range{out, count}, is_odd{}, cohort::discard, cohort::column{values, keys}));
}

#ifndef __CUDACC_RTC__
#include <cohort/gpu.cuh>

bool from_the_host(const double* in, double* out, unsigned count) {
  cohort::whole_gpu gpu;
  cohort::inclusive_scan(gpu, range{in, count}, out, cohort::total{out + count});
  cohort::sort(gpu, range{reinterpret_cast<unsigned*>(out), count}, cohort::bits{1, 27});
  return cohort::any_of(gpu, range{out, count}, cohort::transform{is_odd{}});
}
#endif
