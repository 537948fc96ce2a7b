// Mixes of segment lengths.
#pragma once

#include <algorithm>
#include <cmath>

#include "ragged.cuh"

namespace bench::ragged {

constexpr unsigned elements = 1U << 26;

// Lengths are uniform from 0 to twice the mean, or with none follow a power law.
struct mix {
  const char* name;
  unsigned mean;
};

constexpr mix mixes[] = {{"4", 4},           {"32", 32},      {"1000", 1000}, {"100000", 100'000},
                         {"2^23", 1U << 23}, {"power law", 0}};

class offset_array {
 public:
  template <class Length>
  offset_array(unsigned size, Length length_of) : host_(cut(size, length_of)), device_(host_.size()) {
    require(cudaMemcpy(device_.data(), host_.data(), device_.bytes(), cudaMemcpyHostToDevice));
    for (std::size_t s = 1; s < host_.size(); ++s) longest_ = std::max(longest_, host_[s] - host_[s - 1]);
  }

  explicit offset_array(mix lengths)
      : offset_array(elements, [mean = lengths.mean](std::size_t s) -> double {
          return mean > 0 ? random_bits(s) % (2 * mean + 1) : 2 * std::pow((random_bits(s) + 1.0) * 0x1p-32, -0.9);
        }) {}

  [[nodiscard]] layout shape() const {
    return {device_.data(), static_cast<unsigned>(host_.size() - 1), host_.back(), longest_};
  }
  [[nodiscard]] const std::vector<unsigned>& on_host() const { return host_; }

 private:
  template <class Length>
  static std::vector<unsigned> cut(unsigned size, Length length_of) {
    std::vector<unsigned> offsets{0};
    while (offsets.back() < size)
      offsets.push_back(static_cast<unsigned>(
          std::min<double>(size, offsets.back() + static_cast<double>(length_of(offsets.size())))));
    return offsets;
  }

  std::vector<unsigned> host_;
  buffer<unsigned> device_;
  unsigned longest_ = 0;
};

// The segment of an element.
__device__ inline unsigned segment_of(const layout& shape, std::size_t at) {
  unsigned low = 0;
  for (unsigned high = shape.segments; high - low > 1;) {
    const unsigned middle = (low + high) / 2;
    (shape.offsets[middle] <= at ? low : high) = middle;
  }
  return low;
}

}  // namespace bench::ragged
