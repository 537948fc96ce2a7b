// Ordered bits: a key as an unsigned integer that compares as the key does, like the twiddled keys of CUB's radix sort.
// Fast-math flags do not change this order.
#pragma once

#include <cohort/arch/rounding.cuh>
#include <cohort/base/numbers.cuh>

namespace cohort::detail {

// Keys that have an order of their own.
template <class T>
concept ordered_key = number<T> || cuda::std::is_enum_v<T>;

// Ordered keys of at most 64 bits, which are the ones that have ordered bits.
template <class T>
concept radix_key = ordered_key<T> && sizeof(T) <= sizeof(uint64_t);

// The type of a key's ordered bits. It is at least 32 bits wide, and a narrower key uses only its low bits.
template <class T>
using ordered_t = conditional_t<sizeof(T) <= sizeof(unsigned), unsigned, uint64_t>;

template <class T>
inline constexpr ordered_t<T> highest_ordered = ~ordered_t<T>{0} >> (8 * (sizeof(ordered_t<T>) - sizeof(T)));

template <class T>
inline constexpr ordered_t<T> top_bit = highest_ordered<T> / 2 + 1;

// A mask of the key's width: all ones if the top bit of `bits` is set, and otherwise zero.
template <class T>
COHORT_DEVICE ordered_t<T> spread_top_bit(ordered_t<T> bits) {
  return (0 - (bits >> (8 * sizeof(T) - 1))) & highest_ordered<T>;
}

// A key's place in the total order, in which no two bit patterns are equal. Floats run from the negative NaNs through
// -0 and +0 to the positive NaNs. `to_ordered` is made from this order.
template <radix_key T>
COHORT_DEVICE ordered_t<T> to_total_order(T key) {
  const ordered_t<T> bits = detail::from_bytes<unsigned_of<sizeof(T)>>(key);
  if constexpr (signed_float<T>) {
    return bits ^ (detail::spread_top_bit<T>(bits) | top_bit<T>);
  } else {
    return detail::has_sign_bit<T>() ? bits ^ top_bit<T> : bits;
  }
}

template <radix_key T>
COHORT_DEVICE T from_total_order(ordered_t<T> bits) {
  if constexpr (signed_float<T>) {
    return detail::from_bytes<T>(bits ^ (~detail::spread_top_bit<T>(bits) | top_bit<T>));
  } else {
    return detail::from_bytes<T>(detail::has_sign_bit<T>() ? bits ^ top_bit<T> : bits);
  }
}

// Maps a float's bits to a signed integer in the total order, and is its own inverse. Each way it takes one instruction
// less than the unsigned form.
COHORT_DEVICE int signed_order(int bits) { return bits ^ (bits >> 31 & static_cast<int>(top_bit<float> - 1)); }

// An unsigned integer that compares as the key does. Every NaN is the highest, and -0 is +0.
template <radix_key T>
COHORT_DEVICE ordered_t<T> to_ordered(T key) {
  if constexpr (signed_float<T>) {
    constexpr bool has_one_nan = is_same_v<native_t<T>, float> && arch::has_nan_max;
    auto plain = detail::as_native(key);
    if constexpr (has_one_nan) plain = arch::canonical(plain);
    const ordered_t<T> bits = detail::from_bytes<unsigned_of<sizeof(T)>>(plain);
    // Negative keys move up by one, which makes -0 equal to +0.
    const ordered_t<T> ordered = (detail::to_total_order(plain) - detail::spread_top_bit<T>(bits)) & highest_ordered<T>;
    return !has_one_nan && (bits & (top_bit<T> - 1)) > float_format<T>::greatest ? ordered_t<T>{highest_ordered<T>}
                                                                                 : ordered;
  } else {
    return detail::to_total_order(key);
  }
}

// The inverse of `to_ordered`, except that both zeros come back as +0, and every NaN as one fixed NaN.
template <radix_key T>
COHORT_DEVICE T from_ordered(ordered_t<T> ordered) {
  if constexpr (signed_float<T>) {
    return detail::from_bytes<T>(ordered >= top_bit<T> ? ordered - top_bit<T> : (top_bit<T> - ordered) | top_bit<T>);
  } else {
    return detail::from_total_order<T>(ordered);
  }
}

template <class T>
COHORT_DEVICE bool is_nan([[maybe_unused]] const T& value) {
  if constexpr (floating<T> && radix_key<T>) {
    return detail::to_ordered(value) == highest_ordered<T>;
  } else {
    return false;
  }
}

// Whether several bit patterns share these ordered bits, so that the key must be fetched rather than decoded.
template <radix_key T>
COHORT_DEVICE bool is_ambiguous(ordered_t<T> ordered) {
  return signed_float<T> && (ordered == highest_ordered<T> || ordered == top_bit<T>);
}

}  // namespace cohort::detail
