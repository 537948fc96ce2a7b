// The jobs of the benchmarks on searching, sampling and routing.
#pragma once

#include "harness.cuh"

namespace bench::inference {

// The k nearest points to each query, nearest first. Distances are exact, as the coordinates are small integers.
struct neighbours_job {
  static constexpr unsigned threads = 128;

  const float4* points;
  const float4* queries;
  unsigned* nearest;
  unsigned point_count;
  unsigned query_count;
  unsigned k;

  action launcher(void (*kernel)(neighbours_job)) const {
    return [=, *this] { launch({query_count / (threads / 32), threads}, kernel, *this); };
  }
};

__device__ inline float distance(const float4& a, const float4& b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z) + (a.w - b.w) * (a.w - b.w);
}

// A token for each row, drawn among the likeliest whose probabilities reach `top_p`.
struct sampling_job {
  static constexpr unsigned threads = 1024;
  static constexpr float top_p = 0.9F;

  const float* probabilities;
  unsigned* tokens;
  unsigned rows;
  unsigned length;
};

// The positions of each expert's choices, in order, and padded to a multiple.
struct alignment_job {
  static constexpr unsigned experts = 256;
  static constexpr unsigned multiple = 64;

  const unsigned* chosen;
  unsigned* offsets;
  unsigned* positions;
  unsigned count;
};

// The keys in the order of their highest bytes.
struct split_job {
  const unsigned* keys;
  unsigned* out;
  unsigned count;
};

struct median_job {
  const float* values;
  float* median;
  unsigned count;
};

}  // namespace bench::inference
