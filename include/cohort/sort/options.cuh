// The options that only the sorts take.
#pragma once

#include <cohort/sort/records.cuh>

namespace cohort::detail::kinds {
struct bit_range;
struct keep_keys;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Compares only bits `first` up to `last` of an integer key, counted from the lowest. The sign bit is still a sign.
struct bits {
  using cohort_option = detail::kinds::bit_range;

  COHORT_CONSTEXPR bits(detail::integer auto first_bit, detail::integer auto last_bit)
      : first(detail::as_count(first_bit)), last(detail::as_count(last_bit)) {}

  detail::uint64_t first;
  detail::uint64_t last;
};

// Makes the argsort of a range write only the indices, and leave the keys as they are.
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

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
