#include <thrust/iterator/transform_iterator.h>

#include <cohort/gpu.cuh>

float calls(cohort::whole_gpu& gpu, cohort::range<float*> data) {
#if NO_RETURN_TYPE  // error: the host cannot tell what a __device__ lambda returns
  return cohort::reduce(gpu, data, cohort::transform{[] __device__(float x) { return x * x; }});
#elif IN_AN_ITERATOR  // error: the host cannot tell what a __device__ lambda returns
  const auto squares = thrust::make_transform_iterator(data.first, [] __device__(int x) { return x * x; });
  return cohort::reduce(gpu, cohort::range{squares, data.count});
#else
  // The host must name the same types as the device does.
  const auto named = [] __device__(float x) -> float { return x; };
  using plain = std::remove_const_t<decltype(named)>;
  static_assert(std::is_same_v<decltype(cohort::transform{named}), cohort::transform<plain>> &&
                std::is_same_v<decltype(cohort::by{named}), cohort::by<plain>> &&
                std::is_same_v<decltype(cohort::bin_by{named}), cohort::bin_by<plain>> &&
                std::is_same_v<decltype(cohort::equal_by{named}), cohort::equal_by<plain>> &&
                std::is_same_v<decltype(cohort::per_field{named}), cohort::per_field<plain>>);
  return cohort::reduce(
      gpu, data, [] __device__(float a, float b) { return a + b; },
      cohort::transform{[] __device__(float x, std::size_t at) -> float { return x * at; }});
#endif
}
