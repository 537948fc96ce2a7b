// The tuned paths of reduce, scan and the votes stay in registers and use no more exchanges than they need.
#include <cohort/reduce.cuh>
#include <cohort/scan.cuh>
#include <cohort/vote.cuh>

using block_of_256 = cohort::this_block<cohort::hierarchy<cohort::block_dims<256>>>;

// expect: ptx shfl\.sync == 5
// expect: local == 0
// expect: shared == 0
extern "C" __global__ void warp_float_sum(float* values) {
  values[threadIdx.x] = cohort::reduce(cohort::tile<32>(block_of_256{}), values[threadIdx.x]);
}

// Fusing the product into the first addition would give the lanes different bits.
// expect: sass \b[FD]FMA\b == 0
extern "C" __global__ void warp_sums_of_products(float* floats, double* doubles) {
  const auto warp = cohort::tile<32>(block_of_256{});
  floats[threadIdx.x] = cohort::reduce(warp, floats[threadIdx.x] * floats[0]);
  doubles[threadIdx.x] = cohort::reduce(warp, doubles[threadIdx.x] * doubles[0]);
}

// expect: ptx redux\.sync == 2
// expect: ptx shfl\.sync == 0
// expect: local == 0
extern "C" __global__ void warp_integer_sum_and_float_max(int* integers, float* floats) {
  const cohort::this_warp warp;
  integers[threadIdx.x] = cohort::reduce(warp, integers[threadIdx.x]);
  floats[threadIdx.x] = cohort::reduce(warp, floats[threadIdx.x], cohort::maximum);
}

// The second redux and the shuffle run only to fetch the bits of a winning NaN or zero.
// expect: ptx redux\.sync == 2
// expect: ptx shfl\.sync <= 1
// expect: local == 0
extern "C" __global__ void warp_arg_max(const float* values, cohort::indexed<float>* best) {
  best[threadIdx.x] = cohort::arg_max(cohort::tile<32>(block_of_256{}), values[threadIdx.x]);
}

// expect: ptx shfl\.sync <= 16
// expect: local == 0
extern "C" __global__ void sixteen_warp_sums(const cuda::std::array<float, 16>* values, float* sums) {
  const cuda::std::array<float, 16> own = values[threadIdx.x];
  cohort::reduce_scatter(cohort::tile<32>(block_of_256{}), own, [&](unsigned k, float sum) { sums[k] = sum; });
}

// expect: ptx shfl\.sync <= 10
// expect: local == 0
// expect: shared == 0
extern "C" __global__ void scattered_sum(const int* labels, float* values) {
  const cohort::generic_group alike{cohort::gpu_thread, cohort::this_warp{},
                                    cohort::labeled_partition{labels[threadIdx.x]}};
  values[threadIdx.x] = cohort::reduce(alike, values[threadIdx.x]);
}

// expect: sass \bBAR\b <= 2
// expect: barriers == 1
// expect: local == 0
extern "C" __global__ void block_float_sum(float* values) {
  values[threadIdx.x] = cohort::reduce(cohort::this_block{}, values[threadIdx.x]);
}

// expect: barriers <= 3
// expect: local == 0
extern "C" __global__ void half_block_sum(float* values) {
  values[threadIdx.x] = cohort::reduce(cohort::tile<128>(block_of_256{}), values[threadIdx.x]);
}

// expect: ptx shfl\.sync == 5
// expect: ptx redux\.sync == 1
// expect: sass \bBAR\b <= 2
// expect: local == 0
extern "C" __global__ void block_integer_scan(int* values) {
  values[threadIdx.x] = cohort::exclusive_scan(block_of_256{}, values[threadIdx.x]);
}

// expect: local == 0
extern "C" __global__ void ragged_reverse_scan(cuda::std::array<float, 8>* values, unsigned count, float* total) {
  cuda::std::array<float, 8> own = values[threadIdx.x];
  cohort::inclusive_scan(cohort::this_block{}, own, cohort::striped_by<4>, cohort::valid{count}, cohort::reverse,
                         cohort::total{total[threadIdx.x]});
  values[threadIdx.x] = own;
}

// expect: sass LDG\.E\.128 >= 4
// expect: local == 0
extern "C" __global__ void range_sum(const float* values, unsigned count, float* sum) {
  sum[threadIdx.x] = cohort::reduce(cohort::this_block{}, cohort::range{values, count});
}

// expect: sass BAR\.RED == 2
// expect: shared == 0
extern "C" __global__ void block_votes(unsigned* flags) {
  const cohort::this_block block;
  const unsigned flag = flags[threadIdx.x];
  flags[threadIdx.x] = cohort::count_if(block, flag) + (cohort::all_of(block, flag) ? 1 : 0);
}

// expect: sass LDG\.E\.128 >= 1
// expect: ptx redux\.sync >= 2
// expect: ptx shfl\.sync == 0
extern "C" __global__ void libcudacxx_operators(cuda::std::span<int> integers, float* floats) {
  const auto warp = cohort::tile<32>(block_of_256{});
  integers[0] = cohort::reduce(warp, cohort::range{integers.begin(), integers.end()}, cuda::std::plus{});
  floats[threadIdx.x] = cohort::reduce(warp, floats[threadIdx.x], cuda::maximum{});
}
