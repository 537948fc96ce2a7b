// Keys as unsigned integers of which the lowest are the best. Unlike ordered bits they give back the very key, so the
// two zeros have two codes, side by side, and likewise all the NaNs.
#pragma once

#include <cohort/sort/records.cuh>

namespace cohort::detail {

template <class Key, extreme Best>
struct key_codes {
  using code = ordered_t<Key>;

  // The codes of all the keys that are equal to one.
  struct equals {
    code first;
    code last;
  };

  COHORT_DEVICE static code encode(Key key) {
    return detail::invert_if<Key>(detail::to_total_order(key), Best == extreme::greatest);
  }
  COHORT_DEVICE static Key decode(code c) {
    return detail::from_total_order<Key>(detail::invert_if<Key>(c, Best == extreme::greatest));
  }
  COHORT_DEVICE static equals equals_of(code c) { return {c, c}; }
};

// The total order puts negative NaNs first and positive ones last. A rotation then joins them, at the end that they
// belong to.
template <signed_float Key, extreme Best>
class key_codes<Key, Best> {
  static constexpr ordered_t<Key> top = highest_ordered<Key>;
  static constexpr ordered_t<Key> sign = float_format<Key>::sign;
  static constexpr ordered_t<Key> nans_a_sign = sign - 1 - float_format<Key>::greatest;
  static constexpr ordered_t<Key> rotation = Best == extreme::least ? 0 - nans_a_sign : nans_a_sign;
  static constexpr ordered_t<Key> first_zero = sign - 1 + rotation;
  static constexpr ordered_t<Key> first_nan = Best == extreme::least ? top + 1 - 2 * nans_a_sign : 0;

 public:
  using code = ordered_t<Key>;
  using equals = typename key_codes<code, Best>::equals;

  COHORT_DEVICE static code encode(Key key) {
    return (detail::invert_if<Key>(detail::to_total_order(key), Best == extreme::greatest) + rotation) & top;
  }
  COHORT_DEVICE static Key decode(code c) {
    return detail::from_total_order<Key>(detail::invert_if<Key>((c - rotation) & top, Best == extreme::greatest));
  }

  COHORT_DEVICE static equals equals_of(code c) {
    if (c - first_nan < 2 * nans_a_sign) return {first_nan, first_nan + 2 * nans_a_sign - 1};
    if (c - first_zero < 2) return {first_zero, first_zero + 1};
    return {c, c};
  }
};

}  // namespace cohort::detail
