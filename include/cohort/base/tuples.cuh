// Tuples, whose fields are converted, folded and compared one by one.
#pragma once

#include <cohort/base/math.cuh>
#include <cuda/std/tuple>

namespace cohort::detail {

using cuda::std::index_sequence;

// The number of fields of a cuda::std::tuple, or 0 for any other type.
template <class T>
inline constexpr size_t field_count = 0;

template <class... Fields>
inline constexpr size_t field_count<cuda::std::tuple<Fields...>> = sizeof...(Fields);

template <class T>
concept has_fields = field_count<T> > 0;

template <class T>
using field_indices = cuda::std::make_index_sequence<field_count<T>>;

template <size_t I, class T>
using field_t = cuda::std::tuple_element_t<I, T>;

// Returning `auto` makes this error come before any that follow.
template <class To, class From>
COHORT_CONSTEXPR auto require_same_fields() {
  static_assert(
      field_count<To> == field_count<From>,
      "cohort: a zip or tuple needs as many fields as its destination; give the destination an array for each "
      "field, with discard for one that is not wanted");
}

}  // namespace cohort::detail
