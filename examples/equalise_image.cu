// Histogram equalisation of a 16-bit image: count the 65,536 levels, scan the counts, and map each pixel to the share
// of the image that is no brighter.
#include <algorithm>
#include <cohort/gpu.cuh>
#include <cstdint>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

using pixel = std::uint16_t;
constexpr unsigned levels = 65536;

__host__ __device__ pixel level_for(unsigned no_brighter, unsigned size) {
  return static_cast<pixel>(std::uint64_t{no_brighter} * (levels - 1) / size);
}

struct brighten {
  const unsigned* totals;
  unsigned size;

  __device__ pixel operator()(pixel level) const { return level_for(totals[level], size); }
};

void equalise(pixel* image, unsigned size, unsigned* counts) {
  cohort::whole_gpu gpu;
  const cohort::range pixels{image, size};
  cohort::histogram(gpu, pixels, cuda::std::span{counts, levels});
  cohort::inclusive_scan(gpu, cohort::range{counts, levels}, counts);
  cohort::copy(gpu, pixels, image, cohort::transform{brighten{counts, size}});
}

int main() {
  constexpr unsigned size = 640 * 480;
  std::mt19937 engine;  // NOLINT(bugprone-random-generator-seed): the same data in every run
  std::normal_distribution<float> dim{9000, 700};
  std::vector<pixel> image(size);
  for (pixel& level : image) level = static_cast<pixel>(std::clamp(dim(engine), 0.0F, levels - 1.0F));

  std::vector<unsigned> totals(levels);
  for (const pixel level : image) ++totals[level];
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  std::vector<pixel> expected = image;
  for (pixel& level : expected) level = level_for(totals[level], size);

  pixel* on_device = nullptr;
  unsigned* counts = nullptr;
  cudaMalloc(&on_device, size * sizeof(pixel));
  cudaMalloc(&counts, levels * sizeof(unsigned));
  cudaMemcpy(on_device, image.data(), size * sizeof(pixel), cudaMemcpyHostToDevice);
  equalise(on_device, size, counts);
  std::vector<pixel> found(size);
  cudaMemcpy(found.data(), on_device, size * sizeof(pixel), cudaMemcpyDeviceToHost);
  cudaFree(on_device);
  cudaFree(counts);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }

  const auto before = std::minmax_element(image.begin(), image.end());
  const auto after = std::minmax_element(found.begin(), found.end());
  std::printf("levels %d to %d became %d to %d: %s\n", *before.first, *before.second, *after.first, *after.second,
              found == expected ? "correct" : "WRONG");
  return found == expected ? 0 : 1;
}
