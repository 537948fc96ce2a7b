#include <cohort/gpu.cuh>

float calls(cohort::whole_gpu& gpu, cohort::range<float*> data) {
#if NO_RETURN_TYPE  // error: the host cannot tell what a __device__ lambda returns
  return cohort::reduce(gpu, data, cohort::transform{[] __device__(float x) { return x * x; }});
#else
  return cohort::reduce(
      gpu, data, [] __device__(float a, float b) { return a + b; },
      cohort::transform{[] __device__(float x, std::size_t at) -> float { return x * at; }});
#endif
}
