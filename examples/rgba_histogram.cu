// The red, green, blue and alpha histograms of an image with interleaved 8-bit channels, in one pass.
#include <cohort/gpu.cuh>
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr unsigned channels = 4;
constexpr unsigned levels = 256;
constexpr unsigned counters = channels * levels;

// The four histograms lie end to end in `counts`.
void count_colours(cohort::whole_gpu& gpu, const std::uint8_t* image, std::size_t pixels, unsigned* counts) {
  cohort::histogram(gpu, cohort::range{image, pixels * channels}, cuda::std::span<unsigned, counters>{counts, counters},
                    cohort::channels<channels>);
}

template <class T>
T* to_device(const std::vector<T>& host) {
  T* device = nullptr;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  return device;
}

int main() {
  constexpr unsigned width = 641;
  constexpr unsigned height = 479;
  std::vector<std::uint8_t> image;
  for (unsigned y = 0; y < height; ++y) {
    for (unsigned x = 0; x < width; ++x) {
      for (const unsigned level : {x * levels / width, y * levels / height, (x ^ y) % levels, levels - 1}) {
        image.push_back(static_cast<std::uint8_t>(level));
      }
    }
  }
  std::vector<unsigned> expected(counters);
  for (std::size_t i = 0; i < image.size(); ++i) ++expected[i % channels * levels + image[i]];

  std::vector<unsigned> found(counters);
  std::uint8_t* in = to_device(image);
  unsigned* counts = to_device(found);
  cohort::whole_gpu gpu;
  count_colours(gpu, in, image.size() / channels, counts);
  cudaMemcpy(found.data(), counts, counters * sizeof(unsigned), cudaMemcpyDeviceToHost);
  cudaFree(in);
  cudaFree(counts);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::printf("%s\n", cudaGetErrorString(status));
    return 1;
  }

  std::printf("%u x %u pixels of RGBA: %s\n", width, height, found == expected ? "correct" : "WRONG");
  return found == expected ? 0 : 1;
}
