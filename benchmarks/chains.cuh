// The jobs of the benchmarks on several columns at once, and on sorted ranges.
#pragma once

#include "harness.cuh"

namespace bench::chains {

enum class task : unsigned char {
  filtered_sum,  // of four columns, as in TPC-H's query 6
  sums,          // of two
  scan,          // of two
  copy,          // of three
  compact,       // three, by the first
  sum_and_count,
  for_each,
  search,
  sorted_search,
  merge
};

// `a`, `b` and `c` are random, `keys` and `needles` ascend. Each output has room for twice the size.
struct job {
  task what;
  int size;
  const unsigned* a;
  const unsigned* b;
  const unsigned* c;
  const unsigned* keys;
  const unsigned* needles;
  unsigned* x;
  unsigned* y;
  unsigned* z;
  unsigned* count;
  unsigned kept_below = 0;
};

__device__ inline unsigned revenue(unsigned date, unsigned discount, unsigned price, unsigned quantity) {
  return date < 1U << 30 && discount % 16 < 3 && quantity % 2 == 0 ? price * (discount % 16) : 0;
}

// Called with each element of `a`.
struct store_hash {
  unsigned* out;
  const unsigned* other;

  __device__ void operator()(unsigned value, std::uint64_t at) const { out[at] = value * 31 + other[at]; }
};

}  // namespace bench::chains
