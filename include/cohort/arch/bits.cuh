// Bit counting and exact arithmetic.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail::arch {

COHORT_DEVICE unsigned popcount(unsigned bits) { return __popc(bits); }

// The index of the lowest set bit; all ones if there is none.
COHORT_DEVICE unsigned lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

COHORT_DEVICE unsigned leading_zeros(unsigned bits) { return __clz(static_cast<int>(bits)); }
COHORT_DEVICE unsigned leading_zeros(uint64_t bits) { return __clzll(static_cast<long long>(bits)); }

// The index of the highest set bit; all ones if there is none.
COHORT_DEVICE unsigned highest_bit(unsigned bits) { return warp_size - 1 - leading_zeros(bits); }

// The upper half of the full product.
COHORT_DEVICE unsigned multiply_high(unsigned a, unsigned b) { return __umulhi(a, b); }
COHORT_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

// count + (a < b), in the three instructions that it needs; left to itself the compiler spends five.
COHORT_DEVICE unsigned count_if_less(unsigned count, uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .pred less; setp.lt.u64 less, %1, %2; @less add.u32 %0, %0, 1; }" : "+r"(count) : "l"(a), "l"(b));
  return count;
#else
  return count + (a < b ? 1 : 0);
#endif
}

// Compares two 96-bit numbers by the borrow of one subtraction, with no branch.
COHORT_DEVICE bool is_less_wide(uint64_t a_high, unsigned a_low, uint64_t b_high, unsigned b_low) {
#ifdef __CUDA_ARCH__
  unsigned borrow = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("{ sub.cc.u32 %0, %1, %2; subc.cc.u32 %0, %3, %4; subc.cc.u32 %0, %5, %6; subc.u32 %0, 0, 0; }"
      : "=&r"(borrow)
      : "r"(a_low), "r"(b_low), "r"(static_cast<unsigned>(a_high)), "r"(static_cast<unsigned>(b_high)),
        "r"(static_cast<unsigned>(a_high >> 32)), "r"(static_cast<unsigned>(b_high >> 32)));
  return borrow != 0;
#else
  return a_high < b_high || (a_high == b_high && a_low < b_low);
#endif
}

// The value itself, or for any NaN the one with no sign and every other bit set.
COHORT_DEVICE float canonical(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %0;" : "+f"(value));
  return value;
#else
  return value == value ? value : __uint_as_float(0x7fffffffU);  // NOLINT(misc-redundant-expression)
#endif
}

// Within two units in the last place, and never less for a greater dividend.
COHORT_DEVICE float divide_roughly(float a, float b) { return __fdividef(a, b); }

COHORT_DEVICE float magnitude(float value) { return fabsf(value); }
COHORT_DEVICE double magnitude(double value) { return fabs(value); }

// The same value, even where the build flushes denormals.
COHORT_DEVICE double widen(float value) {
#ifdef __CUDA_ARCH__
  double wide = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
#else
  return value;
#endif
}

// Rounds towards zero, and saturates where a cast would be undefined.
template <class Float>
COHORT_DEVICE unsigned truncate(Float value) {
#ifdef COHORT_SIMULATOR
  return value > 0 ? (value < 4294967296.0 ? static_cast<unsigned>(value) : ~0U) : 0;
#else
  if constexpr (sizeof(Float) == sizeof(float)) {
    return __float2uint_rz(value);
  } else {
    return __double2uint_rz(value);
  }
#endif
}

// A sum that is rounded on its own, never fused with a product or reassociated.
COHORT_DEVICE float add_rounded(float a, float b) {
#ifdef __CUDA_ARCH__
  return __fadd_rn(a, b);
#else
  return a + b;
#endif
}

COHORT_DEVICE double add_rounded(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dadd_rn(a, b);
#else
  return a + b;
#endif
}

// a * b + c with one rounding.
COHORT_DEVICE double fused_multiply_add(double a, double b, double c) {
#ifdef COHORT_SIMULATOR
  return __builtin_fma(a, b, c);
#else
  return __fma_rn(a, b, c);
#endif
}

// The greater or lesser float: NaN if either is NaN, and -0 is below +0.
template <bool Greater, class Float>
COHORT_DEVICE Float extreme(Float a, Float b) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Float) == sizeof(float)) {
    Float result;
    if constexpr (Greater) {
      asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    } else {
      asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    }
    return result;
  }
#endif
  if (a < b) return Greater ? b : a;
  if (b < a) return Greater ? a : b;
  if (a == b && a != 0) return a;
  return Greater ? a + b : -(-a - b);  // two zeros or a NaN: a sum is -0 only if both terms are
}

}  // namespace cohort::detail::arch
