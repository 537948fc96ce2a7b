// Whole warp tiles of a range move in 128-bit accesses, and two tiles stay in registers.
#include <cohort/load_store.cuh>
#include <cohort/ragged.cuh>
#include <cohort/scan.cuh>

using grid_of_512 = cohort::this_grid<cohort::hierarchy<cohort::max_block_size<512>>>;

// Three vectors a thread, of a whole warp tile and of a partial one.
// expect: sass STG\.E\.128 >= 6
// expect: sass LDG\.E\.128 >= 6
// expect: local == 0
extern "C" __global__ void __launch_bounds__(512, 2)
    scan_floats(const float* in, float* out, unsigned count, cuda::std::span<cuda::std::byte> memory) {
  cohort::inclusive_scan(grid_of_512{}, cohort::range{in, count}, out, cohort::workspace{memory});
}

// Two blocks of a persistent kernel fit an SM. The scan of a long range spills a little, which costs less than shorter
// tiles would.
// expect: local <= 192
extern "C" __global__ void __launch_bounds__(512, 2)
    follow_edges(const int* offsets, const int* edges, int* frontier, int* sizes, int* starts,
                 cuda::std::span<cuda::std::byte> memory) {
  const grid_of_512 grid;
  for (int size = 1; size > 0; frontier += size, size = *++sizes) {
    const cohort::transform degree{[=](int v) { return offsets[v + 1] - offsets[v]; }};
    cohort::exclusive_scan(grid, cohort::range{frontier, size}, starts, degree, cohort::total{starts[size]},
                           cohort::workspace{memory});
    grid.sync();
    cohort::expand(grid, cohort::range{starts, size + 1}, [=](size_t i, size_t k, size_t /*at*/) {
      frontier[size + atomicAdd(sizes + 1, 1)] = edges[offsets[frontier[i]] + k];
    });
    grid.sync();
  }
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
