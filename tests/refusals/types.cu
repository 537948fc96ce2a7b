// Types and operators that would give a wrong answer, or pages of errors.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#include <cohort/reduce.cuh>
#include <cohort/scan.cuh>
#include <cohort/shuffle.cuh>
#include <cohort/sort.cuh>
#include <cuda/std/complex>
#include <cuda/std/tuple>

struct stats {
  float max;
  float sum;
};

struct joins {
  __device__ stats operator()(stats a, stats b) const { return {a.max > b.max ? a.max : b.max, a.sum + b.sum}; }
};

struct also_adds : joins {
  using joins::operator();
  __device__ stats operator()(stats a, float x) const { return (*this)(a, stats{x, x}); }
};

struct too_large {
  float value;
};

template <>
struct cohort::number_traits<too_large> : cohort::same_bits_as<short> {};

__global__ void kernel(float* out, int x, [[maybe_unused]] int y) {
  const cohort::this_block block;
  [[maybe_unused]] const cohort::init first{stats{-1e9F, 0}};
  [[maybe_unused]] const cuda::std::complex<double> z{1, 2};
  *out = cohort::reduce(block, x);
#if OVERLOAD_FOR_ELEMENTS  // error: giving the accumulator a constructor from an element
  *out = cohort::reduce(block, cohort::range{out, 100}, also_adds{}, first).sum;
#elif PADDED_SUM      // one error: each element x would become the accumulator {x, 0, ...}
  *out = cohort::reduce(block, cohort::range{out, 100}, joins{}, first).sum;
#elif PADDED_SCAN     // one error: each element x would become the accumulator {x, 0, ...}
  *out = cohort::inclusive_scan(block, *out, joins{}, first).sum;
#elif SHUFFLED_TIE    // one error: a tuple of references would move addresses between threads
  *out = cuda::std::get<0>(cohort::shuffle(cohort::tile<32>(block), cuda::std::tie(x, y), 1));
#elif SORTED_TIE      // one error: copy it into a tuple of values first
  cohort::sort(block, cuda::std::tie(x, y), cohort::by{cuda::std::less<>{}});
#elif GREATER         // one error: a comparison is not an operator, as it returns a bool; pass cohort::maximum or
  *out = cohort::reduce(block, x, cuda::std::greater<int>{});
#elif EQUAL           // one error: a comparison is not an operator
  *out = cohort::inclusive_scan(block, x, cuda::std::equal_to<>{});
#elif OWN_COMPARISON  // one error: a comparison is not an operator
  *out = cohort::reduce(block, *out, [](float a, float b) { return a < b; });

#elif NARROWER_COMPLEX       // one error: this one would narrow the data
  *out = cohort::reduce(block, z, cohort::init{cuda::std::complex<float>{}}).real();
#elif DOUBLE_INTO_COMPLEX    // one error: this one would narrow the data
  *out = cohort::reduce(block, z.real(), cohort::init{cuda::std::complex<float>{}}).real();
#elif NARROWER_PAIR          // one error: this one would narrow the data
  using pair = cuda::std::pair<float, int>;
  *out = cohort::reduce(block, cuda::std::pair{1.0, 1}, cohort::maximum, cohort::init{pair{}}).first;
#elif MAXIMUM_WITHOUT_ORDER  // one error: this type has no operator<; give it one, or pass an operator
  *out = cohort::reduce(block, stats{}, cohort::maximum).sum;
#elif ARG_MAX_WITHOUT_ORDER  // one error: this type has no operator<; give it one, or pass by{less}
  *out = cohort::arg_max(block, stats{}).value.sum;

#elif WRONG_SIZE  // error: cannot have the same bits as a number of another size
  *out = cohort::reduce(block, too_large{}).value;
#endif
}
