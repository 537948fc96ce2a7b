// The jobs of the top-k and compaction benchmarks.
#pragma once

#include "harness.cuh"

namespace bench::selections {

constexpr unsigned threads = 256;
constexpr unsigned items = 8;

constexpr unsigned short_row = 32 * items;
constexpr unsigned short_k = 8;
constexpr unsigned long_row = 131'072;
constexpr unsigned long_k = 2048;

// The k greatest of each row, best first, and the lowest index first among equals.
struct top_k_job {
  const float* scores;
  float* values;
  unsigned* indices;
  unsigned rows;
  unsigned length;
  unsigned k;

  action warp_launcher(void (*kernel)(top_k_job)) const {
    return [=, *this] { launch({rows / (threads / 32), threads}, kernel, *this); };
  }
};

// Each tile keeps, in order and at its own start, the values below `bound`.
struct compact_job {
  static constexpr unsigned tile = threads * items;

  const unsigned* values;
  unsigned* kept;
  unsigned* counts;
  std::size_t tiles;
  unsigned bound;

  action launcher(void (*kernel)(compact_job)) const {
    return [=, *this] { launch({tiles, threads}, kernel, *this); };
  }
};

}  // namespace bench::selections
