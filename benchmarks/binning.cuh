// Two whole jobs that put things into the cells of a lattice.
#pragma once

#include "harness.cuh"

namespace bench::binning {

// The tiles of the screen that a splat covers.
struct alignas(8) rectangle {
  unsigned short x;
  unsigned short y;
  unsigned short width;
  unsigned short height;

  static constexpr unsigned across = 120;
  static constexpr unsigned down = 68;

  [[nodiscard]] __host__ __device__ unsigned area() const { return width * height; }
  [[nodiscard]] __host__ __device__ unsigned short tile(unsigned k) const {
    return (y + k / width) * across + x + k % width;
  }
};

// Gaussian splatting at 1080p: each tile's splats from near to far, and where each tile's list starts. Either the pairs
// of a tile and a splat are sorted by both, or the splats are sorted by depth first.
struct splats {
  static constexpr unsigned count = 1'000'000;
  static constexpr unsigned tiles = rectangle::across * rectangle::down;
  bool depth_first;
  unsigned most_pairs;  // a quarter more than there are
  const rectangle* covered;
  const unsigned* depths;  // the bits of positive floats
  unsigned* lists;
  unsigned* starts;
  unsigned* offsets;  // this and the rest are room for intermediate results
  unsigned* order;
  unsigned* owners;
  std::uint64_t* keys;
};

// A cell list: the particles in the order of their cells, and where each cell starts.
struct particles {
  static constexpr unsigned count = 1U << 22;
  static constexpr int cell_bits = 21;
  static constexpr unsigned cells = 1U << cell_bits;
  const float4* places;
  const float4* speeds;
  float4* new_places;
  float4* new_speeds;
  unsigned* starts;
  unsigned* keys;  // room for four numbers a particle
};

struct cell_of {
  __device__ unsigned operator()(const float4& place) const {
    const auto along = [](float x) { return static_cast<unsigned>(x) % 128; };
    return along(place.z) << 14 | along(place.y) << 7 | along(place.x);
  }
};

}  // namespace bench::binning
