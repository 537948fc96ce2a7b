// The options that say how keys are ordered.
#pragma once

#include <cohort/base/standard_operators.cuh>
#include <cohort/call/options.cuh>
#include <cohort/sort/records.cuh>

namespace cohort::detail::kinds {
struct direction;
struct comparison;
struct bit_range;
struct keep_keys;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Greatest first, if `flag` is set. It must be the same in every member.
struct descending_if {
  using cohort_option = detail::kinds::direction;
  bool flag;
};

namespace detail {

struct always_descending : flag_option<kinds::direction> {
  static constexpr bool flag = true;
};

}  // namespace detail

// Greatest first. Equal keys still keep their order.
COHORT_CONSTANT detail::always_descending descending{};

// Orders keys of any type by `less(a, b)`, a strict weak order.
template <class Less>
struct by {
  using cohort_option = detail::kinds::comparison;
  Less less;
};

template <class Less>
by(Less) -> by<Less>;

// Compares only bits `first` up to `last` of an integer key, counted from the lowest. The sign bit is still a sign.
struct bits {
  using cohort_option = detail::kinds::bit_range;

  COHORT_CONSTEXPR bits(detail::integer auto first_bit, detail::integer auto last_bit)
      : first(detail::as_count(first_bit)), last(detail::as_count(last_bit)) {}

  detail::uint64_t first;
  detail::uint64_t last;
};

// The argsort of a range writes only the indices.
COHORT_CONSTANT detail::flag_option<detail::kinds::keep_keys> keep_keys{};

namespace detail {

template <class Key>
COHORT_CONSTEXPR bool fits_key(const bits& field) {
  return field.first <= field.last && field.last <= 8 * sizeof(Key);
}

// An unsigned integer that compares as those bits of the key do.
template <class Key>
COHORT_DEVICE unsigned_of<sizeof(Key)> bits_of_key(const Key& key, const bits& field) {
  const auto width = static_cast<unsigned>(field.last - field.first);
  const ordered_t<Key> mask = width == 0 ? 0 : highest_ordered<Key> >> (8 * sizeof(Key) - width);
  return static_cast<unsigned_of<sizeof(Key)>>(detail::to_ordered(key) >> field.first % (8 * sizeof(Key)) & mask);
}

// The comparison for keys if none is given: `absent` where ordered bits serve.
template <class Key>
using default_comparison = conditional_t<radix_key<Key>, absent, by<wide_less>>;

// The standard comparisons of numbers stand for our own order, or its reverse, which has a place for NaN.
enum class standard_order : unsigned char { none, less, greater };

template <class Comparison, class Key>
inline constexpr standard_order standard_order_of = standard_order::none;

template <class T, class Key>
concept compares_as = number<Key> && (cuda::std::is_void_v<T> || (number<T> && detail::holds_all<T, Key>()));

#define COHORT_STANDARD_ORDER(theirs, name) \
  template <class T, class Key>             \
    requires compares_as<T, Key>            \
  inline constexpr standard_order standard_order_of<by<theirs<T>>, Key> = standard_order::name

COHORT_IN_STANDARD_LIBRARIES(COHORT_STANDARD_ORDER, less);
COHORT_IN_STANDARD_LIBRARIES(COHORT_STANDARD_ORDER, greater);

#undef COHORT_STANDARD_ORDER

// The order that a call's options give its keys. Every sort and selection asks here.
template <class Key, class... Options>
struct order_in {
  static constexpr standard_order standard = standard_order_of<picked_t<kinds::comparison, Options..., absent>, Key>;
  static constexpr bool is_users = given<kinds::comparison, Options...> && standard == standard_order::none;
  static constexpr bool is_reversed = standard == standard_order::greater;

  // Scratch is sized without it.
  COHORT_CONSTEXPR static auto require() {
    static_assert(ordered_key<Key> || is_users, "cohort: these keys have no order of their own; pass by{less}");
  }

  // A `by`, or `absent` where ordered bits serve.
  using comparison = conditional_t<is_users, picked_t<kinds::comparison, Options..., absent>, default_comparison<Key>>;

  COHORT_HOST_DEVICE static comparison comparison_in([[maybe_unused]] const Options&... options) {
    require();
    if constexpr (is_users) {
      return detail::pick<kinds::comparison>(options...);
    } else {
      return {};
    }
  }

  // By that comparison.
  COHORT_HOST_DEVICE static bool descends(const Options&... options) {
    return detail::pick<kinds::direction>(options..., descending_if{false}).flag != is_reversed;
  }
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
