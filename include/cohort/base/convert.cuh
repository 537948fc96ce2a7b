// Conversions between numbers, and which of them lose nothing.
#pragma once

#include <cohort/base/numbers.cuh>
#include <cohort/base/tuples.cuh>

namespace cohort::detail {

// Wraps a float or double, so that a call with it is looked up only at instantiation, in the namespace of `Target`.
// That lets `convert` call __float2half_rn and the like without including their headers.
template <class Target, class Float>
struct float_for {
  Float value;
  COHORT_DEVICE operator Float() const { return value; }  // NOLINT(*-explicit-*)
};

// Whether `T`, which is `To` or `From`, is a class with `number_traits` that converts by way of its native number. It
// does, unless the other type is not a number and a direct conversion exists.
template <class T, class To, class From>
concept converts_as_native =
    !is_same_v<T, native_t<T>> && ((number<To> && number<From>) || !cuda::std::is_constructible_v<To, const From&>);

// Whether an array converts two elements at a time: one instruction rounds two floats to an 8-bit format.
template <class To, class From>
concept converts_in_pairs = one_of<native_t<To>, __nv_fp8_e4m3, __nv_fp8_e5m2> && floating<From> &&
                            sizeof(From) <= sizeof(float) && !float8<From>;

template <class To, class From>
COHORT_DEVICE To convert(const From& from);

template <class To, class From, size_t N>
COHORT_DEVICE cuda::std::array<To, N> convert_each(const cuda::std::array<From, N>& from) {
  if constexpr (converts_in_pairs<To, From>) {
    using pair = conditional_t<is_same_v<native_t<To>, __nv_fp8_e4m3>, __nv_fp8x2_e4m3, __nv_fp8x2_e5m2>;
    return detail::from_bytes<cuda::std::array<To, N>>(detail::generate<ceil_div(N, 2)>([&](unsigned k) {
      return pair{
          float2{detail::convert<float>(from[2 * k]), detail::convert<float>(from[min_of<size_t>(2 * k + 1, N - 1)])}};
    }));
  } else if constexpr (is_same_v<native_t<From>, __nv_bfloat16> && is_same_v<To, float> && N % 2 == 0) {
    // A bfloat16 is the upper half of a float, so of the two in a word, one needs only a shift and the other a mask.
    const auto words = detail::from_bytes<cuda::std::array<unsigned, N / 2>>(from);
    return detail::generate<N>([&](unsigned k) {
      return detail::from_bytes<float>(k % 2 == 0 ? words[k / 2] << 16 : words[k / 2] & 0xffff0000U);
    });
  } else {
    return detail::generate<N>([&](unsigned k) { return detail::convert<To>(from[k]); });
  }
}

template <class To, class From, size_t... I>
COHORT_DEVICE To convert_fields(const From& from, index_sequence<I...> /*fields*/) {
  return To(detail::convert<field_t<I, To>>(cuda::std::get<I>(from))...);
}

// Converts as static_cast does. 16-bit floats go through CUDA's named functions, since PyTorch's build flags remove
// their conversion operators. Arrays and tuples convert element by element, and so do a pair of 16-bit floats and its
// `float_pair`.
template <class To, class From>
COHORT_DEVICE To convert(const From& from) {
  if constexpr (is_same_v<To, From>) {
    return from;
  } else if constexpr (is_std_array<To> && is_std_array<From>) {
    static_assert(cuda::std::tuple_size<To>::value == cuda::std::tuple_size<From>::value,
                  "cohort: arrays convert element by element, so the source's and the destination's need one length");
    return detail::from_bytes<To>(detail::convert_each<typename To::value_type>(from));
  } else if constexpr (has_fields<From> && field_count<To> == field_count<From>) {
    return detail::convert_fields<To>(from, field_indices<From>{});
  } else if constexpr (has_fields<From> && !cuda::std::is_constructible_v<To, const From&>) {
    detail::require_same_fields<To, From>();
    return detail::blank<To>();
  } else if constexpr (float16_pair<From> && is_same_v<To, float_pair>) {
    return {detail::convert<float>(from.x), detail::convert<float>(from.y)};
  } else if constexpr (float16_pair<To> && is_same_v<From, float_pair>) {
    auto result = detail::blank<To>();
    result.x = detail::convert<decltype(result.x)>(from[0]);
    result.y = detail::convert<decltype(result.y)>(from[1]);
    return result;
  } else if constexpr (converts_as_native<From, To, From>) {
    return detail::convert<To>(detail::as_native(from));
  } else if constexpr (converts_as_native<To, To, From>) {
    return detail::from_bytes<To>(detail::convert<native_t<To>>(from));
  } else if constexpr (is_same_v<From, __half>) {
    return detail::convert<To>(__half2float(from));
  } else if constexpr (is_same_v<From, __nv_bfloat16>) {
    // The compiler is free to move a shift, unlike the inline assembly in __bfloat162float.
    const unsigned bits = detail::from_bytes<unsigned_of<2>>(From{from});
    return detail::convert<To>(detail::from_bytes<float>(bits << 16));
  } else if constexpr (float8<From> && (floating<To> || !cuda::std::is_constructible_v<To, const From&>)) {
    return detail::convert<To>(static_cast<float>(from));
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

template <class T>
concept complex_number = requires(const T& z) {
  requires number<decltype(z.real())>;
  z.imag();
};

template <class To, class From>
inline constexpr bool narrows_a_member = false;

template <class To, class From>
COHORT_CONSTEXPR bool holds_all();

template <class To, class From, size_t... I>
COHORT_CONSTEXPR bool holds_all_fields(index_sequence<I...> /*fields*/) {
  return (detail::holds_all<field_t<I, To>, field_t<I, From>>() && ...);
}

// Whether a `To` can hold every `From` exactly. A class that can be constructed from a `From` is assumed to, unless its
// type shows which numbers it holds, as that of a tuple, a pair or a complex number does.
template <class To, class From>
COHORT_CONSTEXPR bool holds_all() {
  using cuda::std::declval;
  if constexpr (is_same_v<native_t<To>, native_t<From>>) {
    return true;
  } else if constexpr (floating<To> && floating<From>) {
    return detail::value_bits<To>() >= detail::value_bits<From>() && (signed_float<To> || !signed_float<From>) &&
           float_format<To>::exponent_bits >= float_format<From>::exponent_bits;
  } else if constexpr (number<To> && number<From>) {
    return !floating<From> && detail::value_bits<To>() >= detail::value_bits<From>() &&
           (detail::has_sign_bit<To>() || !detail::has_sign_bit<From>());
  } else if constexpr (has_fields<From> && field_count<To> == field_count<From>) {
    return detail::holds_all_fields<To, From>(field_indices<From>{});
  } else if constexpr (!cuda::std::is_constructible_v<To, const From&> || narrows_a_member<To, From>) {
    return false;
  } else if constexpr (complex_number<To> && complex_number<From>) {
    return detail::holds_all<decltype(declval<const To&>().real()), decltype(declval<const From&>().real())>();
  } else if constexpr (complex_number<To> && number<From>) {
    return detail::holds_all<decltype(declval<const To&>().real()), From>();
  } else if constexpr (number<To> && requires { requires floating<decltype(+declval<const From&>())>; }) {
    return detail::holds_all<To, decltype(+declval<const From&>())>();
  } else {
    return true;
  }
}

template <class To, class From>
concept narrows_number = number<To> && number<From> && !detail::holds_all<To, From>();

// For two instances of one template, such as two pairs: whether any template argument is a number that narrows.
template <template <class...> class Holder, class... To, class... From>
  requires(sizeof...(To) == sizeof...(From))
inline constexpr bool narrows_a_member<Holder<To...>, Holder<From...>> = (narrows_number<To, From> || ...);

// Whether a flag of any type is set.
template <class Flag>
COHORT_DEVICE bool is_set(const Flag& flag) {
  if constexpr (number<Flag> && !cuda::std::is_constructible_v<bool, const Flag&>) {
    return detail::convert<widened_t<Flag>>(flag) != 0;
  } else {
    return static_cast<bool>(flag);
  }
}

}  // namespace cohort::detail
