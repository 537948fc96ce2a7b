// How keys compare: their own order, and the options that change it. Sorts, selections, searches and arg_max all get
// their order from `order_in`.
#pragma once

#include <cohort/base/convert.cuh>
#include <cohort/base/functions.cuh>
#include <cohort/base/ordered_bits.cuh>
#include <cohort/base/standard_operators.cuh>
#include <cohort/call/options.cuh>

namespace cohort::detail::kinds {
struct direction;
struct comparison;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Greatest first, if `flag` is set. The flag must be the same in every member.
struct descending_if {
  using cohort_option = detail::kinds::direction;
  bool flag;
};

namespace detail {

struct always_descending : flag_option<kinds::direction> {
  static constexpr bool flag = true;
};

// The type of `descending_in`. Bit i of `Fields` is set if field i descends.
template <uint64_t Fields>
struct descending_fields : flag_option<kinds::direction> {
  static constexpr bool flag = false;
};

template <class Option>
inline constexpr uint64_t reversed_fields = 0;

template <uint64_t Fields>
inline constexpr uint64_t reversed_fields<descending_fields<Fields>> = Fields;

}  // namespace detail

// Greatest first. Equal keys still keep their order.
COHORT_CONSTANT detail::always_descending descending{};

// For keys that are tuples: the listed fields, counted from 0, are ordered greatest first.
template <detail::size_t... Fields>
COHORT_CONSTANT detail::descending_fields<(0 | ... | (detail::uint64_t{1} << Fields))> descending_in{};

// Orders keys of any type by `less(a, b)`, a strict weak order.
template <class Less>
struct by {
  using cohort_option = detail::kinds::comparison;
  Less less;
};

template <class Less>
by(Less) -> by<detail::function_t<Less>>;

namespace detail {

template <class Key>
inline constexpr bool has_own_order = ordered_key<Key>;

template <class... Fields>
inline constexpr bool has_own_order<cuda::std::tuple<Fields...>> = (has_own_order<Fields> && ...);

// A key as a number of C++ or CUDA. An enum becomes its underlying integer.
template <class T>
COHORT_DEVICE auto as_number(const T& key) {
  if constexpr (cuda::std::is_enum_v<T>) {
    return static_cast<cuda::std::underlying_type_t<T>>(key);
  } else {
    return detail::as_native(key);
  }
}

// The keys' own order as a less-than comparison. The two keys may have different types. Tuples compare
// lexicographically, and bit i of `Reversed` is set if field i descends.
template <uint64_t Reversed = 0>
struct own_less {
  template <class A, class B>
  COHORT_DEVICE bool operator()(const A& a, const B& b) const {
    if constexpr (has_fields<A> || has_fields<B>) {
      detail::require_same_fields<A, B>();
      return from_field<0>(a, b);
    } else {
      return numbers(detail::as_number(a), detail::as_number(b));
    }
  }

 private:
  template <size_t I, class A, class B>
  COHORT_DEVICE static bool from_field(const A& a, const B& b) {
    const bool is_less = own_less<>{}(cuda::std::get<I>(a), cuda::std::get<I>(b));
    const bool is_greater = own_less<>{}(cuda::std::get<I>(b), cuda::std::get<I>(a));
    bool is_before = (Reversed >> I & 1U) != 0 ? is_greater : is_less;
    if constexpr (I + 1 < field_count<A>) is_before |= !is_less & !is_greater & from_field<I + 1>(a, b);
    return is_before;
  }

  template <class A, class B>
  COHORT_DEVICE static bool numbers(const A& a, const B& b) {
    if constexpr (integer<A> && integer<B>) {
      using common = decltype(a + b);
      const bool is_mixed = cuda::std::is_signed_v<A> != cuda::std::is_signed_v<B> && is_negative(a) != is_negative(b);
      return is_mixed ? is_negative(a) : static_cast<common>(a) < static_cast<common>(b);
    } else {
      using common = conditional_t<detail::holds_all<A, B>(), A, conditional_t<detail::holds_all<B, A>(), B, double>>;
      return detail::to_ordered(detail::convert<common>(a)) < detail::to_ordered(detail::convert<common>(b));
    }
  }
};

// Calls the user's comparison. If that is not consistent, a sort or selection still neither loses a row nor hangs.
// Checked builds also call it with the keys swapped, and trap if both calls return true.
template <class Less, class Key>
COHORT_DEVICE bool is_before(Less& less, const Key& a, const Key& b) {
  static_assert(takes<Less, Key, Key>, "cohort: the comparison of by{less} must take two keys");
  const bool before = static_cast<bool>(detail::call(less, a, b));
  COHORT_CHECK(!before || !static_cast<bool>(detail::call(less, b, a)),
               "by{less} put each of two keys before the other; it needs a strict order such as a < b, not a - b or "
               "a <= b");
  return before;
}

// On numbers, the standard `less` and `greater` are replaced by the keys' own order or its reverse, because that order
// has a place for NaN.
enum class standard_order : unsigned char { none, less, greater };

template <class Comparison, class Key>
inline constexpr standard_order standard_order_of = standard_order::none;

template <class T, class Key>
concept compares_as = number<Key> && (cuda::std::is_void_v<T> || (number<T> && detail::holds_all<T, Key>()));

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template
#define COHORT_STANDARD_ORDER(theirs, name) \
  template <class T, class Key>             \
    requires compares_as<T, Key>            \
  inline constexpr standard_order standard_order_of<by<theirs<T>>, Key> = standard_order::name

COHORT_IN_STANDARD_LIBRARIES(COHORT_STANDARD_ORDER, less);
COHORT_IN_STANDARD_LIBRARIES(COHORT_STANDARD_ORDER, greater);

#undef COHORT_STANDARD_ORDER
// NOLINTEND(bugprone-macro-parentheses)

// The order that a call's options give its keys.
template <class Key, class... Options>
struct order_in {
  static constexpr standard_order standard = standard_order_of<picked_t<kinds::comparison, Options..., absent>, Key>;
  static constexpr bool is_users = given<kinds::comparison, Options...> && standard == standard_order::none;
  static constexpr bool is_reversed = standard == standard_order::greater;

  static constexpr uint64_t fields = reversed_fields<picked_t<kinds::direction, Options..., absent>>;

  // Asserts that the options suit the keys. This is a separate function so that scratch can be sized without it.
  COHORT_CONSTEXPR static auto require() {
    static_assert(has_own_order<Key> || is_users, "cohort: these keys have no order of their own; pass by{less}");
    static_assert(fields >> field_count<Key> == 0 && (fields == 0 || !is_users),
                  "cohort: descending_in names fields of keys that are tuples, counted from 0, and takes no by{less}; "
                  "for whole keys pass descending");
  }

  // The comparison to use: a `by`, or `absent` if the keys compare by their ordered bits (base/ordered_bits.cuh).
  using comparison = conditional_t<is_users, picked_t<kinds::comparison, Options..., absent>,
                                   conditional_t<radix_key<Key>, absent, by<own_less<fields>>>>;

  COHORT_HOST_DEVICE static comparison comparison_in([[maybe_unused]] const Options&... options) {
    require();
    if constexpr (is_users) {
      return detail::pick<kinds::comparison>(options...);
    } else {
      return {};
    }
  }

  // Whether the order is the reverse of that of `comparison`.
  COHORT_HOST_DEVICE static bool descends(const Options&... options) {
    return detail::pick<kinds::direction>(options..., descending_if{false}).flag != is_reversed;
  }
};

// The order of `order_in`, direction included, as a function object that compares two keys whatever the options are.
template <class Key, class... Options>
class key_less {
  using order = order_in<Key, Options...>;

 public:
  static constexpr bool is_users = order::is_users;

  COHORT_DEVICE explicit key_less(const Options&... options)
      : comparison_(detail::pick<kinds::comparison>(order::comparison_in(options...), by<own_less<>>{})),
        descends_(order::descends(options...)) {}

  template <class A, class B>
  COHORT_DEVICE bool operator()(const A& a, const B& b) const {
    if constexpr (is_same_v<picked_t<kinds::direction, Options..., absent>, descending_if>) {
      return descends_ ? is_less(b, a) : is_less(a, b);
    } else if constexpr (has_option<descending, Options...> != order::is_reversed) {
      return is_less(b, a);
    } else {
      return is_less(a, b);
    }
  }

 private:
  template <class A, class B>
  COHORT_DEVICE bool is_less(const A& a, const B& b) const {
    static_assert(takes<decltype(comparison_.less), A, B>, "cohort: the comparison of by{less} must take two keys");
    if constexpr (is_same_v<A, B>) {
      return detail::is_before(comparison_.less, a, b);
    } else {
      return static_cast<bool>(detail::call(comparison_.less, a, b));
    }
  }

  mutable picked_t<kinds::comparison, typename order::comparison, by<own_less<>>> comparison_;
  bool descends_;
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
