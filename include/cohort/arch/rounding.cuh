// Floating-point instructions with a stated rounding or treatment of NaN.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail {

enum class extreme : unsigned char { least, greatest };

namespace arch {

// Returns the value, but turns any NaN into the canonical one, 0x7fffffff.
COHORT_DEVICE float canonical(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %0;" : "+f"(value));
  return value;
#else
  return value == value ? value : __uint_as_float(0x7fffffffU);  // NOLINT(misc-redundant-expression)
#endif
}

// A fast a / b, within 2 ulp. The result never decreases as `a` grows, for a positive `b`.
COHORT_DEVICE float divide_roughly(float a, float b) { return __fdividef(a, b); }

// A fast, approximate square root.
COHORT_DEVICE float root_roughly(float value) {
#ifdef __CUDA_ARCH__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return __builtin_sqrtf(value);
#endif
}

// 1 if `a` is below `b`, or with `or_equal` at most `b`, and else 0, even where the build flushes denormals.
COHORT_DEVICE float one_if_less(float a, float b, bool or_equal) {
#ifdef __CUDA_ARCH__
  float one = 0;  // NOLINT(misc-const-correctness): the asm writes it
  if (or_equal) asm("set.le.f32.f32 %0, %1, %2;" : "=f"(one) : "f"(a), "f"(b));
  if (!or_equal) asm("set.lt.f32.f32 %0, %1, %2;" : "=f"(one) : "f"(a), "f"(b));
  return one;
#else
  return a < b || (or_equal && a == b) ? 1 : 0;
#endif
}

COHORT_DEVICE float magnitude(float value) { return fabsf(value); }
COHORT_DEVICE double magnitude(double value) { return fabs(value); }

// Converts to double exactly, even where the build flushes denormals.
COHORT_DEVICE double widen(float value) {
#ifdef __CUDA_ARCH__
  double wide = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("cvt.f64.f32 %0, %1;" : "=d"(wide) : "f"(value));
  return wide;
#else
  return value;
#endif
}

// a < b, even where the build flushes denormals.
COHORT_DEVICE bool is_less(float a, float b) {
#ifdef __CUDA_ARCH__
  unsigned less = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("{ .reg .pred p; setp.lt.f32 p, %1, %2; selp.u32 %0, 1, 0, p; }" : "=r"(less) : "f"(a), "f"(b));
  return less != 0;
#else
  return a < b;
#endif
}

COHORT_DEVICE bool is_less(double a, double b) { return a < b; }

// Converts to unsigned, rounding towards zero. It saturates where a cast would be undefined.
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

// Converts to a 64-bit unsigned integer, rounding up. It saturates, and a NaN gives 0.
template <class Float>
COHORT_DEVICE uint64_t round_up_wide(Float value) {
#ifdef COHORT_SIMULATOR
  return value > 0 ? (value < 0x1p64 ? static_cast<uint64_t>(__builtin_ceil(value)) : ~uint64_t{0}) : 0;
#else
  if constexpr (sizeof(Float) == sizeof(float)) {
    return __float2ull_ru(::fmaxf(value, 0));
  } else {
    return __double2ull_ru(::fmax(value, 0.0));
  }
#endif
}

// Clamps to [0, 1]. A NaN gives 0.
COHORT_DEVICE float clamp_to_unit(float value) {
#ifdef COHORT_SIMULATOR
  return value > 0 ? (value < 1 ? value : 1) : 0;
#else
  return __saturatef(value);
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
COHORT_DEVICE float fused_multiply_add(float a, float b, float c) {
#ifdef COHORT_SIMULATOR
  return __builtin_fmaf(a, b, c);
#else
  return __fmaf_rn(a, b, c);
#endif
}

COHORT_DEVICE double fused_multiply_add(double a, double b, double c) {
#ifdef COHORT_SIMULATOR
  return __builtin_fma(a, b, c);
#else
  return __fma_rn(a, b, c);
#endif
}

// The lesser, or a NaN only if both are, even where the build flushes denormals.
COHORT_DEVICE float lesser_number(float a, float b) {
#ifdef __CUDA_ARCH__
  asm("min.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
#else
  return __builtin_fminf(a, b);
#endif
}

// The greater or lesser float: NaN if either is NaN, and -0 is below +0.
template <extreme End, class Float>
COHORT_DEVICE Float pick_extreme(Float a, Float b) {
  constexpr bool greater = End == extreme::greatest;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (sizeof(Float) == sizeof(float)) {
    Float result;
    if constexpr (greater) {
      asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    } else {
      asm("min.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
    }
    return result;
  }
#endif
  if (a < b) return greater ? b : a;
  if (b < a) return greater ? a : b;
  if (a == b && a != 0) return a;
  return greater ? a + b : -(-a - b);  // two zeros or a NaN: a sum is -0 only if both terms are
}

}  // namespace arch
}  // namespace cohort::detail
