#include <thrust/iterator/zip_iterator.h>

#include <cohort/reduce.cuh>
#include <cuda/std/mdspan>

using pair = thrust::tuple<int, int>;

struct add {
  __device__ pair operator()(const pair& a, const pair& b) const {
    return {thrust::get<0>(a) + thrust::get<0>(b), thrust::get<1>(a) + thrust::get<1>(b)};
  }
};

__global__ void kernel(int* a, int* b) {
  const cohort::this_block block;
  const auto both = thrust::make_zip_iterator(a, b);
  *a = thrust::get<0>(cohort::reduce(block, cohort::range{both, 9}, add{}));
#if ZIPPED_REFERENCES  // error: a tuple of references would move addresses between threads
  *a = thrust::get<0>(cohort::reduce(block, both[threadIdx.x], [](auto x, auto /*y*/) { return x; }));
#elif MDSPAN        // one error: a container is not memory that a call can take
  *a = cohort::reduce(block, cohort::range{cuda::std::mdspan{b, 3, 3}});
#elif CUDAS_BALLOT  // error: is ambiguous || no suitable conversion function
  using namespace cohort;
  *a = ballot(this_warp{}, true);
#endif
}
