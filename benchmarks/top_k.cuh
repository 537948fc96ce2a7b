// The jobs of the top-k benchmarks.
#pragma once

#include <cuda_bf16.h>

#include "harness.cuh"

namespace bench::selections {

constexpr unsigned threads = 256;
constexpr unsigned items = 8;

constexpr unsigned short_row = 32 * items;
constexpr unsigned short_k = 8;
constexpr unsigned long_row = 131'072;
constexpr unsigned long_k = 2048;
constexpr unsigned vocabulary = 151'936;

// The k greatest of each row, best first, and the lowest index first among equals.
template <class Score>
struct rows_job {
  const Score* scores;
  Score* values;
  unsigned* indices;
  unsigned rows;
  unsigned length;
  unsigned k;

  action warp_launcher(void (*kernel)(rows_job)) const {
    return [=, *this] { launch(on_stream(rows / (threads / 32), threads), kernel, *this); };
  }
};

using top_k_job = rows_job<float>;
using gates_job = rows_job<__nv_bfloat16>;

}  // namespace bench::selections
