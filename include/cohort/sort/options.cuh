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

namespace detail {

// The comparison for keys if none is given: `absent` where ordered bits serve.
template <class Key>
using default_comparison = conditional_t<radix_key<Key>, absent, by<wide_less>>;

}  // namespace detail
}  // namespace cohort
