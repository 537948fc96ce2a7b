// The options that say how keys are ordered.
#pragma once

#include <cohort/call/options.cuh>
#include <cohort/sort/records.cuh>

namespace cohort {

// Greatest first, if `flag` is set. It must be the same in every member.
struct descending_if {
  static constexpr unsigned cohort_option = detail::kinds::direction;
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
  static constexpr unsigned cohort_option = detail::kinds::comparison;
  Less less;
};

template <class Less>
by(Less) -> by<Less>;

// Compares only bits `first` up to `last` of an integer key, counted from the lowest. The sign bit is still a sign.
struct bits {
  static constexpr unsigned cohort_option = detail::kinds::bit_range;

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

}  // namespace detail
}  // namespace cohort
