// Small helpers for integers and lane masks. They take only built-in integers, for which argument-dependent lookup
// finds nothing, so they alone may be called unqualified.
#pragma once

#include <cohort/arch/bits.cuh>
#include <cuda/std/span>
#include <cuda/std/type_traits>

namespace cohort::inline COHORT_ABI {

using cuda::std::dynamic_extent;

namespace detail {

using cuda::std::conditional_t;
using cuda::std::is_same_v;
using cuda::std::remove_cvref_t;

template <class T>
concept integer = cuda::std::is_integral_v<T>;

// Multiplying by this scatters consecutive numbers evenly over 32 bits.
inline constexpr unsigned golden_ratio = 0x9e3779b1U;

// `min_of` and `max_of` take their arguments by value, so that device code may pass a constant. The first argument sets
// the type.
template <integer T>
COHORT_CONSTEXPR T min_of(T a, cuda::std::type_identity_t<T> b) {
  return b < a ? b : a;
}

template <integer T>
COHORT_CONSTEXPR T max_of(T a, cuda::std::type_identity_t<T> b) {
  return a < b ? b : a;
}

template <integer T, integer... Others>
COHORT_CONSTEXPR T greatest_of(T first, Others... others) {
  ((first = max_of(first, others)), ...);
  return first;
}

template <integer T>
COHORT_CONSTEXPR T ceil_div(T a, cuda::std::type_identity_t<T> b) {
  return (a + b - 1) / b;
}

template <integer T>
COHORT_CONSTEXPR T round_up(T a, cuda::std::type_identity_t<T> b) {
  return ceil_div(a, b) * b;
}

// Rounds a size up to a multiple of 16 bytes, the widest access. Every size of scratch is such a multiple.
COHORT_CONSTEXPR size_t padded(size_t bytes) { return round_up(bytes, arch::vector_bytes); }

COHORT_CONSTEXPR bool is_power_of_two(size_t n) { return n != 0 && (n & (n - 1)) == 0; }

COHORT_CONSTEXPR size_t next_power_of_two(size_t n) {
  size_t power = 1;
  while (power < n) power *= 2;
  return power;
}

COHORT_CONSTEXPR unsigned log2_of(size_t power) { return power <= 1 ? 0 : 1 + log2_of(power / 2); }

COHORT_CONSTEXPR size_t gcd(size_t a, size_t b) { return b == 0 ? a : gcd(b, a % b); }

COHORT_CONSTEXPR bool is_static(size_t extent) { return extent != dynamic_extent; }

COHORT_CONSTEXPR size_t extent_product(size_t a, size_t b) {
  return is_static(a) && is_static(b) ? a * b : dynamic_extent;
}

COHORT_CONSTEXPR bool extent_divides(size_t divisor, size_t extent) {
  return is_static(extent) && extent % divisor == 0;
}

template <integer T>
COHORT_CONSTEXPR bool is_negative([[maybe_unused]] T value) {
  if constexpr (cuda::std::is_signed_v<T>) {
    return value < 0;
  } else {
    return false;
  }
}

// An integer of any type as a count. One that is negative or does not fit becomes 2^63 or more.
template <integer T>
COHORT_CONSTEXPR uint64_t as_count(T value) {
  if constexpr (sizeof(T) > sizeof(uint64_t)) {
    if (value >> 64 != 0) return ~uint64_t{0};
  }
  return static_cast<uint64_t>(value);
}

// Whether 0 <= value < bound, for any integer type.
template <integer T>
COHORT_CONSTEXPR bool is_below(T value, uint64_t bound) {
  return !is_negative(value) && as_count(value) < bound;
}

// The lowest `count` bits, for counts from 0 to 32.
COHORT_CONSTEXPR unsigned low_bits(unsigned count) { return count >= warp_size ? all_lanes : (1U << count) - 1; }

// How many bits a 32- or 64-bit number needs.
template <integer T>
COHORT_DEVICE unsigned bit_width(T value) {
  return 8 * sizeof(T) - arch::leading_zeros(value);
}

// The index of set bit number `n` of the mask, where the lowest set bit is number 0. It is a binary search on the
// number of set bits at or above an index. All but four shifts and popcounts depend on the mask alone, so the compiler
// can hoist the rest out of a caller's loop.
COHORT_DEVICE unsigned nth_set_bit(unsigned mask, unsigned n) {
  const unsigned wanted = arch::popcount(mask) - n;
  unsigned index = 0;
  COHORT_UNROLL
  for (unsigned step = warp_size / 2; step > 0; step /= 2) {
    if (arch::popcount((mask >> step) >> index) >= wanted) index += step;
  }
  return index;
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
