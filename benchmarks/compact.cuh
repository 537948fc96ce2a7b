// The job of the compaction benchmark.
#pragma once

#include "harness.cuh"

namespace bench::compaction {

constexpr unsigned threads = 256;
constexpr unsigned items = 8;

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

}  // namespace bench::compaction
