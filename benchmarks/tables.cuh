// The jobs of the benchmarks that sort whole arrays, from one set of arrays into another.
#pragma once

#include "harness.cuh"

namespace bench::tables {

// Without `positions`, only the keys are wanted.
template <class Key>
struct job {
  const Key* keys;
  Key* sorted;
  unsigned* positions;
  std::size_t size;
  bool by_comparison = false;
  int bits = 8 * sizeof(Key);  // that are compared, from the lowest on
};

struct less {
  template <class Key>
  __device__ bool operator()(Key a, Key b) const {
    return a < b;
  }
};

struct columns {
  unsigned* ids;
  unsigned* prices;
  std::uint64_t* times;
};

struct table_job {
  job<unsigned> keys;  // whose positions are the peer's to use
  columns from;
  columns to;
};

}  // namespace bench::tables
