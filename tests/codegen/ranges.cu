// Whole pieces of a range move in 128-bit accesses, and two tiles stay in registers.
#include <cohort/load_store.cuh>
#include <cohort/scan.cuh>

using grid_of_512 = cohort::this_grid<cohort::hierarchy<cohort::max_block_size<512>>>;

// Six rows, of a whole piece and of a partial one.
// expect: sass STG\.E\.128 >= 12
// expect: sass LDG\.E\.128 >= 12
// expect: local == 0
extern "C" __global__ void __launch_bounds__(512, 1)
    scan_floats(const float* in, float* out, unsigned count, cuda::std::span<cuda::std::byte> memory) {
  cohort::inclusive_scan(grid_of_512{}, cohort::range{in, count}, out, cohort::workspace{memory});
}

// A block of any size can be launched.
// expect: registers <= 64
// expect: local == 0
extern "C" __global__ void scan_row(const float* in, float* out, unsigned count) {
  cohort::inclusive_scan(cohort::this_block{}, cohort::range{in, count}, out);
}

// expect: sass STG\.E\.128 >= 10
// expect: local == 0
extern "C" __global__ void copy_triples(const float3* in, float3* out, unsigned count) {
  cohort::copy(cohort::this_block{}, cohort::range{in, count}, out);
}

// expect: sass LDG\.E\.128 >= 4
extern "C" __global__ void copy_transformed(const short* in, short* out, unsigned count) {
  cohort::copy(cohort::this_block{}, cohort::range{in, count}, out, cohort::transform{[](short x) { return x / 3; }});
}
