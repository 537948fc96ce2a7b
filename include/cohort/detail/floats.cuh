// Conversions that include the 16-bit floats, and the order of keys as unsigned integers.
#pragma once

#include <cohort/arch/rounding.cuh>
#include <cohort/detail/bytes.cuh>

namespace cohort::detail {

template <class T>
concept floating = cuda::std::is_floating_point_v<T> || float16<T>;

template <class T>
concept number = cuda::std::is_arithmetic_v<T> || float16<T>;

using float_pair = cuda::std::array<float, 2>;

// A float or double whose type makes a call dependent and leads lookup to the namespace of `Target`.
template <class Target, class Float>
struct float_for {
  Float value;
  COHORT_DEVICE operator Float() const { return value; }  // NOLINT(*-explicit-*)
};

// static_cast, by the named functions for 16-bit floats: PyTorch's build flags remove their conversion operators.
// Arrays convert element by element, and so do a pair of 16-bit floats and its `float_pair`.
template <class To, class From>
COHORT_DEVICE To convert(const From& from) {
  if constexpr (is_same_v<To, From>) {
    return from;
  } else if constexpr (is_std_array<To> && is_std_array<From>) {
    constexpr size_t length = lesser(cuda::std::tuple_size<To>::value, cuda::std::tuple_size<From>::value);
    static_assert(cuda::std::tuple_size<To>::value == cuda::std::tuple_size<From>::value,
                  "cohort: arrays convert element by element, so the source's and the destination's need one length");
    auto result = blank<To>();
    COHORT_UNROLL
    for (size_t k = 0; k < length; ++k) result[k] = convert<typename To::value_type>(from[k]);
    return result;
  } else if constexpr (float16_pair<From> && is_same_v<To, float_pair>) {
    return {convert<float>(from.x), convert<float>(from.y)};
  } else if constexpr (float16_pair<To> && is_same_v<From, float_pair>) {
    auto result = blank<To>();
    result.x = convert<decltype(result.x)>(from[0]);
    result.y = convert<decltype(result.y)>(from[1]);
    return result;
  } else if constexpr (is_same_v<From, __half>) {
    return convert<To>(__half2float(from));
  } else if constexpr (is_same_v<From, __nv_bfloat16>) {
    return convert<To>(__bfloat162float(from));
  } else if constexpr (is_same_v<To, __half> && is_same_v<From, float>) {
    return __float2half_rn(float_for<To, float>{from});
  } else if constexpr (is_same_v<To, __nv_bfloat16> && is_same_v<From, float>) {
    return __float2bfloat16_rn(float_for<To, float>{from});
  } else if constexpr (is_same_v<To, __half>) {
    return __double2half(float_for<To, double>{static_cast<double>(from)});
  } else if constexpr (is_same_v<To, __nv_bfloat16>) {
    return __double2bfloat16(float_for<To, double>{static_cast<double>(from)});
  } else {
    return static_cast<To>(from);
  }
}

// The type to compute in.
template <class T>
using widened_t = conditional_t<float16<T>, float, conditional_t<float16_pair<T>, float_pair, T>>;

template <floating T>
struct float_format {
  using bits = unsigned_of<sizeof(T)>;
  static constexpr int fraction_bits = is_same_v<T, __half> ? 10 : sizeof(T) == 2 ? 7 : sizeof(T) == 4 ? 23 : 52;
  static constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  static constexpr bits infinity = (sign - 1) >> fraction_bits << fraction_bits;
};

template <floating T>
COHORT_DEVICE T infinity() {
  constexpr auto bits = float_format<T>::infinity;
  return from_bytes<T>(decltype(bits){bits});
}

// Keys that have an order of their own.
template <class T>
concept radix_key = (number<T> || cuda::std::is_enum_v<T>) && sizeof(T) <= sizeof(uint64_t);

// Ordered bits are at least a word wide, though they use only the key's own number of bits.
template <class T>
using ordered_t = conditional_t<sizeof(T) <= sizeof(unsigned), unsigned, uint64_t>;

template <class T>
inline constexpr ordered_t<T> highest_ordered = ~ordered_t<T>{0} >> (8 * (sizeof(ordered_t<T>) - sizeof(T)));

template <class T>
COHORT_CONSTEXPR bool has_sign_bit() {
  if constexpr (cuda::std::is_enum_v<T>) {
    return cuda::std::is_signed_v<cuda::std::underlying_type_t<T>>;
  } else {
    return cuda::std::is_signed_v<T> || floating<T>;
  }
}

// An unsigned integer that compares as the key does. Every NaN is the highest, and -0 is +0. Fast-math flags do
// not change it.
template <radix_key T>
COHORT_DEVICE ordered_t<T> to_ordered(T key) {
  constexpr ordered_t<T> top = highest_ordered<T>;
  constexpr ordered_t<T> sign = top / 2 + 1;
  [[maybe_unused]] const ordered_t<T> bits = from_bytes<unsigned_of<sizeof(T)>>(key);
  if constexpr (is_same_v<T, float> && arch::has_nan_max) {
    // The same in half the instructions.
    const auto plain = from_bytes<int>(arch::canonical(key));
    const auto negative = static_cast<unsigned>(plain >> 31);
    return (static_cast<unsigned>(plain) ^ (negative | sign)) - negative;
  } else if constexpr (floating<T>) {
    const ordered_t<T> ordered = bits >= sign ? top + 1 - bits : sign + bits;
    return (bits & (sign - 1)) > float_format<T>::infinity ? ordered_t<T>{top} : ordered;
  } else {
    return has_sign_bit<T>() ? bits ^ sign : bits;
  }
}

// The inverse, except that a float comes back as +0 for either zero and as one fixed NaN for all.
template <radix_key T>
COHORT_DEVICE T from_ordered(ordered_t<T> ordered) {
  constexpr ordered_t<T> sign = highest_ordered<T> / 2 + 1;
  if constexpr (floating<T>) {
    return from_bytes<T>(ordered >= sign ? ordered - sign : (sign - ordered) | sign);
  } else {
    return from_bytes<T>(has_sign_bit<T>() ? ordered ^ sign : ordered);
  }
}

// Whether several bit patterns share these ordered bits, so that the key must be fetched rather than decoded.
template <radix_key T>
COHORT_DEVICE bool is_ambiguous([[maybe_unused]] ordered_t<T> ordered) {
  if constexpr (floating<T>) {
    return ordered == highest_ordered<T> || ordered == highest_ordered<T> / 2 + 1;
  } else {
    return false;
  }
}

}  // namespace cohort::detail
