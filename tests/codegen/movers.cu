// Aligned runs of items move in 128-bit accesses, and the items stay in registers.
#include <cuda_fp16.h>

#include <cuda_fp8.h>
#include <thrust/device_ptr.h>

#include <cohort/gather.cuh>
#include <cohort/load_store.cuh>
#include <cuda/barrier>

using block_of_128 = cohort::this_block<cohort::hierarchy<cohort::block_dims<128>>>;

// expect: sass LDG\.E\.128 >= 1
// expect: sass STG\.E\.128 >= 1
// expect: local == 0
// expect: shared == 0
extern "C" __global__ void copy_floats(const float* in, float* out, unsigned count) {
  float items[4] = {};
  cohort::load(cohort::this_block{}, cohort::range{in, count}, items);
  cohort::store(cohort::this_block{}, cohort::range{out, count}, items);
}

// With a promise of alignment, nothing narrower is left, for a whole tile or a short one.
// expect: sass LDG == 4
// expect: sass LDG\.E\.128 == 4
// expect: sass STG == 4
// expect: sass STG\.E\.128 == 4
extern "C" __global__ void copy_aligned(const __half* in, __half* out, unsigned count) {
  const cuda::aligned_size_t<16> size{count};
  float items[16] = {};
  cohort::load(cohort::this_block{}, cohort::range{in + blockIdx.x * count, size}, items, cohort::striped_by<8>);
  cohort::store(cohort::this_block{}, cohort::range{out + blockIdx.x * count, size}, items, cohort::striped_by<8>);
}

// With the alignment and the count known, nothing narrower is left.
// expect: sass LDG == 2
// expect: sass LDG\.E\.128 == 2
// expect: sass STG == 4
// expect: sass STG\.E\.128 == 4
// expect: local == 0
extern "C" __global__ void widen_halves(const __half* in, float* out) {
  const block_of_128 block;
  float items[16];
  cohort::load(block, cohort::range{static_cast<const __half*>(__builtin_assume_aligned(in, 16)), 2048}, items,
               cohort::striped_by<8>);
  cohort::store(block, cohort::range{static_cast<float*>(__builtin_assume_aligned(out, 16)), 2048}, items,
                cohort::striped_by<8>);
}

// expect: sass LDG\.E\.128 >= 1
// expect: sass STG\.E\.128 >= 1
// expect: local == 0
extern "C" __global__ void transpose_bytes(const unsigned char* in, unsigned char* out) {
  const block_of_128 block;
  unsigned char items[16];
  cohort::load(block, cohort::range{in, 2048}, items);
  cohort::exchange(block, items, cohort::to_striped);
  cohort::store(block, cohort::range{out, 2048}, items);
}

// Two columns are staged in turn in the scratch of one.
// expect: sass LDG\.E\.128 >= 3
// expect: sass STS\.128 >= 2
// expect: sass STG\.E\.128 >= 2
// expect: local == 0
// expect: shared <= 3072
extern "C" __global__ void staged_gather(const int* map, float* floats, int* integers) {
  const block_of_128 block;
  int entries[4];
  cohort::load(block, cohort::range{map, 512}, entries);
  cohort::gather(block, entries, cohort::column{cohort::range{floats, 512}, floats},
                 cohort::column{cohort::range{integers, 512}, integers});
}

// expect: ptx cvt.*e4m3x2 <= 12
// expect: ptx st\.global\.v2 == 1
// expect: local == 0
extern "C" __global__ void store_8_bit_floats(const float* in, __nv_fp8_e4m3* out) {
  const auto warp = cohort::tile<32>(cohort::this_block{cohort::block_dims<32>()});
  float items[8];
  cohort::load(warp, cohort::range{in, 256}, items);
  cohort::store(warp, cohort::range{out, 256}, items);
}

// expect: sass LDG\.E\.128 >= 1
// expect: sass STG\.E\.128 >= 1
extern "C" __global__ void copy_through_iterators(cuda::std::span<const float> in, thrust::device_ptr<float> out) {
  float items[4] = {};
  cohort::load(cohort::this_block{}, cohort::range{in.begin(), in.end()}, items);
  cohort::store(cohort::this_block{}, cohort::range{out, in.size()}, items);
}
