// The order of keys as unsigned integers. Fast-math flags do not change it.
#pragma once

#include <cohort/arch/rounding.cuh>
#include <cohort/base/numbers.cuh>

namespace cohort::detail {

// Keys that have an order of their own.
template <class T>
concept ordered_key = number<T> || cuda::std::is_enum_v<T>;

// Those whose order fits in 64 bits.
template <class T>
concept radix_key = ordered_key<T> && sizeof(T) <= sizeof(uint64_t);

// Ordered bits are at least a word wide, though they use only the key's own number of bits.
template <class T>
using ordered_t = conditional_t<sizeof(T) <= sizeof(unsigned), unsigned, uint64_t>;

template <class T>
inline constexpr ordered_t<T> highest_ordered = ~ordered_t<T>{0} >> (8 * (sizeof(ordered_t<T>) - sizeof(T)));

template <class T>
inline constexpr ordered_t<T> top_bit = highest_ordered<T> / 2 + 1;

// All of a key's bits if the top one is set, and else none.
template <class T>
COHORT_DEVICE ordered_t<T> spread_top_bit(ordered_t<T> bits) {
  return (0 - (bits >> (8 * sizeof(T) - 1))) & highest_ordered<T>;
}

// Every bit pattern in a place of its own: a float's run from the negative NaNs through -0 and +0 to the positive NaNs.
// All other orders are made from this one.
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

// A float's total order as a signed word, and back, in one instruction less each way.
COHORT_DEVICE int signed_order(int bits) { return bits ^ (bits >> 31 & static_cast<int>(top_bit<float> - 1)); }

// An unsigned integer that compares as the key does. Every NaN is the highest, and -0 is +0.
template <radix_key T>
COHORT_DEVICE ordered_t<T> to_ordered(T key) {
  if constexpr (signed_float<T>) {
    constexpr bool has_one_nan = is_same_v<native_t<T>, float> && arch::has_nan_max;
    auto plain = detail::as_native(key);
    if constexpr (has_one_nan) plain = arch::canonical(plain);
    const ordered_t<T> bits = detail::from_bytes<unsigned_of<sizeof(T)>>(plain);
    // Negative keys move up one.
    const ordered_t<T> ordered = (detail::to_total_order(plain) - detail::spread_top_bit<T>(bits)) & highest_ordered<T>;
    return !has_one_nan && (bits & (top_bit<T> - 1)) > float_format<T>::greatest ? ordered_t<T>{highest_ordered<T>}
                                                                                 : ordered;
  } else {
    return detail::to_total_order(key);
  }
}

// The inverse, except that a float comes back as +0 for either zero and as one fixed NaN for all.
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
