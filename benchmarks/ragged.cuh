// The jobs of the benchmarks on ragged data.
#pragma once

#include "harness.cuh"

namespace bench::ragged {

struct layout {
  const unsigned* offsets;
  unsigned segments;
  unsigned size;
  unsigned longest;
};

struct sum_job {
  layout shape;
  const float* values;
  float* sums;
};

// Each element's key is its segment's number. A scan writes `out`; the others count their runs too.
struct runs_job {
  enum class task : unsigned char { scan, reduce, encode };

  task what;
  unsigned size;
  const unsigned* keys;
  const float* values;
  unsigned* keys_out;
  float* out;
  unsigned* lengths;
  unsigned* runs;
};

struct wide_sums_job {
  unsigned size;
  const unsigned* keys;
  const std::int64_t* values;
  unsigned* keys_out;
  std::int64_t* sums;
  unsigned* runs;
};

// Each row's result is its sum, or a pair of its greatest element and that one's position. CUB puts the position first.
struct rows_job {
  bool finds_best;
  const float* values;
  unsigned rows;
  unsigned length;
  unsigned pitch;
  unsigned* results = nullptr;
};

template <class Key>
struct sort_job {
  layout shape;
  const Key* keys;
  const unsigned* values;
  Key* sorted;
  unsigned* moved;
};

// An entry of a sparse matrix, times that of the vector in its column.
struct product {
  const unsigned* columns;
  const float* vector;

  __device__ float operator()(float entry, std::uint64_t at) const { return entry * vector[columns[at]]; }
};

struct product_job {
  sum_job rows;
  product times;
};

// The edges of each vertex of the frontier go side by side. `starts` is for their offsets there.
struct frontier_job {
  const unsigned* edge_offsets;
  const unsigned* edges;
  const unsigned* frontier;
  unsigned size;
  unsigned* starts;
  unsigned* out;

  // Past the end it is 0, so that an exclusive scan gives the last offset too.
  __host__ __device__ unsigned operator()(unsigned i) const {
    return i < size ? edge_offsets[frontier[i] + 1] - edge_offsets[frontier[i]] : 0;
  }
};

}  // namespace bench::ragged
