// The jobs of the benchmarks on whole arrays, and on long rows.
#pragma once

#include "harness.cuh"

namespace bench::arrays {

// The map x -> scale * x + shift. Joining two is associative, and does not commute.
template <class Word>
struct alignas(2 * sizeof(Word)) affine {
  Word scale;
  Word shift;
};

struct compose {
  template <class Word>
  __device__ affine<Word> operator()(affine<Word> a, affine<Word> b) const {
    return {a.scale * b.scale, a.shift * b.scale + b.shift};
  }
};

// Keeps `share` in 1,024 of the benchmark's numbers.
struct below {
  unsigned share;

  template <class T>
  __device__ bool operator()(T x) const {
    return x < share;
  }
};

// Keeps a number if a sorted table has it: a predicate that waits on memory, as that of a join does.
struct is_listed {
  const unsigned* table;
  unsigned size;

  __device__ bool operator()(unsigned x) const {
    unsigned low = 0;
    for (unsigned high = size; low < high;) {
      const unsigned middle = (low + high) / 2;
      if (table[middle] < x) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low < size && table[low] == x;
  }
};

struct search_job {
  const unsigned* in;
  unsigned size;
  is_listed keep;
  unsigned* out;
  unsigned* count;
};

enum class task : unsigned char { scan, compact, append, sum, arg_max, count, differences, copy, scan_rows };

// Numbers are added, and maps composed. A task's one result, or its count, goes to `single`.
template <class T>
struct job {
  task what;
  const T* in;
  T* out;
  std::size_t size;
  void* single;
  below keep{};
  std::size_t row_length = 0;
};

constexpr unsigned row_threads = 256;

}  // namespace bench::arrays
