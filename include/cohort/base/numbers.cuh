// Which types are numbers, and the formats of the floating-point ones.
#pragma once

#include <cohort/base/bytes.cuh>

// These types are only declared: their headers are slow to compile, and code that uses the types has included them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
struct __nv_fp8_e8m0;
struct __nv_fp8x2_e4m3;
struct __nv_fp8x2_e5m2;
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace cohort::inline COHORT_ABI {
namespace detail {

template <class T, class... Choices>
concept one_of = (is_same_v<T, Choices> || ...);

// A number of C++ or of CUDA.
template <class T>
concept native_number =
    cuda::std::is_arithmetic_v<T> || one_of<T, __half, __nv_bfloat16, __nv_fp8_e4m3, __nv_fp8_e5m2, __nv_fp8_e8m0>;

// Whether `T` is a two-byte class that converts to and from `Native`. The conversions may be explicit, as that of
// PyTorch's BFloat16 is.
template <class T, class Native>
concept converts_both_ways =
    cuda::std::is_class_v<T> && sizeof(T) == 2 && requires(const T& own, const Native& native) {
      requires is_same_v<decltype(own.operator Native()), Native>;
      T(native);
    };

template <class T, class Native, class Other>
concept wraps = !native_number<T> && converts_both_ways<T, Native> && !converts_both_ways<T, Other>;

}  // namespace detail

// The base of a `number_traits` whose class holds exactly the bits of a `Number`.
template <detail::native_number Number>
struct same_bits_as {
  using number_type = Number;
};

namespace detail {

template <class T>
struct known_number {};

template <native_number T>
struct known_number<T> : same_bits_as<T> {};

template <wraps<__half, __nv_bfloat16> T>
struct known_number<T> : same_bits_as<__half> {};

template <wraps<__nv_bfloat16, __half> T>
struct known_number<T> : same_bits_as<__nv_bfloat16> {};

}  // namespace detail

// Says that a class is a number, and which one. Every verb then treats it as it treats that type:
//
//   template <> struct cohort::number_traits<my_half> : cohort::same_bits_as<__half> {};
//
// A two-byte class that converts to and from __half, or else __nv_bfloat16, needs no such line. If its bits are not
// that type's, give it an empty specialisation.
template <class T>
struct number_traits : detail::known_number<T> {};

namespace detail {

template <class T>
concept number = requires { typename number_traits<T>::number_type; };

template <class T>
struct native_of {
  using type = T;
};

template <number T>
struct native_of<T> {
  using type = typename number_traits<T>::number_type;
  static_assert(sizeof(T) == sizeof(type),
                "cohort: a class cannot have the same bits as a number of another size; correct its number_traits");
};

// The number of C++ or CUDA whose bits a `T` has, or `T` itself if it is not a number.
template <class T>
using native_t = typename native_of<T>::type;

template <class T>
COHORT_DEVICE native_t<T> as_native(const T& value) {
  if constexpr (is_same_v<T, native_t<T>>) {
    return value;
  } else {
    return detail::from_bytes<native_t<T>>(value);
  }
}

template <class T>
concept floating = number<T> && !integer<native_t<T>>;

template <class T>
concept narrow_float = floating<T> && sizeof(T) < sizeof(float);

template <class T>
concept float8 = floating<T> && sizeof(T) == 1;

template <class T>
concept float16_pair = one_of<T, __half2, __nv_bfloat162>;

using float_pair = cuda::std::array<float, 2>;

// The type in which to compute with a `T`: floats narrower than `float` are widened to it.
template <class T>
using widened_t = conditional_t<narrow_float<T>, float, conditional_t<float16_pair<T>, float_pair, native_t<T>>>;

template <floating T>
struct float_format {
  using native = native_t<T>;
  using bits = unsigned_of<sizeof(T)>;

  static constexpr bool has_sign = !is_same_v<native, __nv_fp8_e8m0>;
  static constexpr int fraction_bits = !has_sign                          ? 0
                                       : is_same_v<native, __nv_fp8_e5m2> ? 2
                                       : is_same_v<native, __nv_fp8_e4m3> ? 3
                                       : is_same_v<native, __nv_bfloat16> ? 7
                                       : is_same_v<native, __half>        ? 10
                                       : is_same_v<native, float>         ? 23
                                                                          : 52;
  static constexpr int exponent_bits = 8 * static_cast<int>(sizeof(T)) - (has_sign ? 1 : 0) - fraction_bits;
  static constexpr bits sign = bits{1} << (8 * sizeof(T) - 1);
  // The bits of the greatest magnitude that is not a NaN: infinity, if the format has it.
  static constexpr bits greatest =
      is_same_v<native, __nv_fp8_e4m3> ? sign - 2 : (sign - 1) >> fraction_bits << fraction_bits;
};

// A float that is stored as a sign and a magnitude, and so has two zeros and several NaNs.
template <class T>
concept signed_float = floating<T> && float_format<T>::has_sign;

template <class T>
  requires cuda::std::is_floating_point_v<T>
COHORT_DEVICE T infinity() {
  constexpr auto bits = float_format<T>::greatest;
  return detail::from_bytes<T>(decltype(bits){bits});
}

template <class T>
COHORT_CONSTEXPR bool has_sign_bit() {
  if constexpr (cuda::std::is_enum_v<T>) {
    return cuda::std::is_signed_v<cuda::std::underlying_type_t<T>>;
  } else {
    return cuda::std::is_signed_v<native_t<T>> || signed_float<T>;
  }
}

// The bits of precision of a number, without its sign, like numeric_limits<T>::digits.
template <number T>
COHORT_CONSTEXPR int value_bits() {
  if constexpr (floating<T>) {
    return float_format<T>::fraction_bits + 1;
  } else {
    return is_same_v<native_t<T>, bool> ? 1 : 8 * static_cast<int>(sizeof(T)) - (detail::has_sign_bit<T>() ? 1 : 0);
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
