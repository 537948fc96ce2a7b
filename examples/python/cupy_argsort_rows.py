"""A CuPy RawKernel that sorts each row of a matrix and says where each element came from, checked against CuPy.

It needs cohort installed by pip.
"""

import cupy

import cohort

SOURCE = r"""
#include <cohort/load_store.cuh>
#include <cohort/sort.cuh>

extern "C" __global__ void argsort_rows(const float* in, float* sorted, int* origins, unsigned columns) {
  const cohort::this_block block{cohort::block_dims<THREADS>()};
  const size_t row = size_t{blockIdx.x} * columns;
  float keys[ITEMS] = {};
  int from[ITEMS] = {};
  cohort::load(block, cohort::range{in + row, columns}, keys);
  cohort::argsort(block, keys, from, cohort::valid{columns});
  cohort::store(block, cohort::range{sorted + row, columns}, keys);
  cohort::store(block, cohort::range{origins + row, columns}, from);
}
"""
THREADS, ITEMS = 256, 4

# CuPy supplies CCCL. It caches by source and options, so clear its cache after updating the headers.
options = ("-std=c++20", f"-I{cohort.get_include()}", f"-DTHREADS={THREADS}", f"-DITEMS={ITEMS}")
kernel = cupy.RawKernel(SOURCE, "argsort_rows", options)


def argsort_rows(matrix: cupy.ndarray) -> tuple[cupy.ndarray, cupy.ndarray]:
    """The sorted rows of a float32 matrix, and their stable order."""
    rows, columns = matrix.shape
    if matrix.dtype != cupy.float32 or columns > THREADS * ITEMS:
        raise ValueError(f"expected float32 rows of at most {THREADS * ITEMS} columns")
    matrix = cupy.ascontiguousarray(matrix)
    values = cupy.empty_like(matrix)
    origins = cupy.empty(matrix.shape, cupy.int32)
    if matrix.size:
        kernel((rows,), (THREADS,), (matrix, values, origins, cupy.uint32(columns)))
    return values, origins


cupy.random.seed(1)
for width in (1, 33, 1000, 1024):
    data = cupy.random.randint(-500, 500, (200, width)).astype(cupy.float32) / 8  # with many ties
    got_values, got_origins = argsort_rows(data)
    assert cupy.array_equal(got_values, cupy.sort(data, axis=1))
    assert cupy.array_equal(got_origins, cupy.argsort(data, axis=1))  # which is stable
print("argsort_rows agrees with cupy.sort and cupy.argsort")
