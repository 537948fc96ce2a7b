// Histograms of 16-bit samples with float and 64-bit weights, 1 GiB in all.
#include "histogram_ours.cuh"

namespace bench::histograms {
namespace {

// Quarters add up exactly within a block, and 36 bits reach into the upper word.
template <class Weight>
__device__ Weight draw_weight(std::size_t i) {
  if constexpr (std::is_floating_point_v<Weight>) {
    return static_cast<Weight>(random_bits(i, 3) % 4 + 1) / 4;
  } else {
    return Weight{random_bits(i, 3)} * 16 + i % 16;
  }
}

template <class Weight>
void compare_weighted(const char* type, unsigned bins, distribution shape) {
  const std::string name = std::string("weighted/") + type + " " + std::to_string(bins) + " " + name_of(shape);
  if (!wanted(name)) return;
  constexpr std::size_t size = usual_bytes / (sizeof(std::uint16_t) + sizeof(Weight)) / 1024 * 1024;
  const buffer<std::uint16_t> memory(usual_bytes / sizeof(std::uint16_t));
  const buffer<Weight> counts(bins);
  auto* weights = reinterpret_cast<Weight*>(memory.data() + size);
  fill(memory.data(), size, shape, bins);
  for_each_index(size, [=] __device__(std::size_t i) { weights[i] = draw_weight<Weight>(i); });
  const job<std::uint16_t, Weight> work{
      .samples = memory.data(), .size = size, .counts = counts.data(), .bins = bins, .weights = weights};
  const bool is_skewed = shape == distribution::skewed;
  const double of_limit = is_skewed && bins == 4096 && std::is_floating_point_v<Weight> ? 0.55 : 0;
  compare<cuda::std::dynamic_extent>(name, work, {is_skewed ? 1.5 : 0, of_limit});
}

void run() {
  for (const unsigned bins : {256U, 4096U}) {
    for (const distribution shape : distributions) compare_weighted<float>("float", bins, shape);
    for (const distribution shape : distributions) compare_weighted<unsigned long long>("64-bit", bins, shape);
  }
  for (const distribution shape : distributions) compare_weighted<float>("float", 65536, shape);
}

const topic registered{"2 histogram weighted", run};

}  // namespace
}  // namespace bench::histograms
