// Bit counting and wide integer arithmetic.
#pragma once

#include <cohort/arch/config.cuh>

namespace cohort::detail::arch {

COHORT_DEVICE unsigned popcount(unsigned bits) { return __popc(bits); }

// The index of the lowest set bit; all ones if there is none.
COHORT_DEVICE unsigned lowest_bit(unsigned bits) { return __ffs(static_cast<int>(bits)) - 1; }

COHORT_DEVICE unsigned leading_zeros(unsigned bits) { return __clz(static_cast<int>(bits)); }
COHORT_DEVICE unsigned leading_zeros(uint64_t bits) { return __clzll(static_cast<long long>(bits)); }

// The index of the highest set bit; all ones if there is none.
COHORT_DEVICE unsigned highest_bit(unsigned bits) { return 31 - leading_zeros(bits); }

COHORT_DEVICE unsigned reverse_bits(unsigned bits) { return __brev(bits); }

// The upper half of the full product.
COHORT_DEVICE unsigned multiply_high(unsigned a, unsigned b) { return __umulhi(a, b); }
COHORT_DEVICE uint64_t multiply_high(uint64_t a, uint64_t b) { return __umul64hi(a, b); }

// Returns the 64-bit number high:low. If `low` holds a value's padding, which is undefined, the compiler may let that
// spill into the upper half of the plain expression.
COHORT_DEVICE uint64_t join_words(unsigned high, unsigned low) {
#ifdef __CUDA_ARCH__
  uint64_t both = 0;  // NOLINT(misc-const-correctness): the asm writes it
  asm("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "r"(high));
  return both;
#else
  return uint64_t{high} << 32 | low;
#endif
}

// If `is_wanted` is not 0, adds `amount` to the 96-bit number high:low.
COHORT_DEVICE void add_with_carry(unsigned& high, uint64_t& low, uint64_t amount, unsigned is_wanted) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .pred p; setp.ne.u32 p, %3, 0; @p add.cc.u64 %1, %1, %2; @p addc.u32 %0, %0, 0; }"
      : "+r"(high), "+l"(low)
      : "l"(amount), "r"(is_wanted));
#else
  if (is_wanted == 0) return;
  low += amount;
  high += low < amount ? 1 : 0;
#endif
}

// The 32 bits from bit `shift` on of the 64-bit number high:low. `shift` is at most 31.
COHORT_DEVICE unsigned funnel_shift(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_r(low, high, shift);
}

// count + (a < b), in the three instructions that it needs; left to itself the compiler spends five.
COHORT_DEVICE unsigned count_if_less(unsigned count, uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
  asm("{ .reg .pred less; setp.lt.u64 less, %1, %2; @less add.u32 %0, %0, 1; }" : "+r"(count) : "l"(a), "l"(b));
  return count;
#else
  return count + (a < b ? 1 : 0);
#endif
}

// Adds `amount` unless a < b, with one predicated addition. From plain C++ the compiler makes a select and an addition.
template <class Word>
COHORT_DEVICE unsigned add_unless_less(unsigned value, unsigned amount, Word a, Word b) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(Word) == sizeof(unsigned)) {
    asm("{ .reg .pred more; setp.ge.u32 more, %2, %3; @more add.u32 %0, %0, %1; }"
        : "+r"(value)
        : "r"(amount), "r"(a), "r"(b));
  } else {
    asm("{ .reg .pred more; setp.ge.u64 more, %2, %3; @more add.u32 %0, %0, %1; }"
        : "+r"(value)
        : "r"(amount), "l"(a), "l"(b));
  }
  return value;
#else
  return value + (a < b ? 0 : amount);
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

}  // namespace cohort::detail::arch
