// Tests of whether the memory that a call writes overlaps other memory. Only pointers reveal their addresses. So a
// check refuses only an overlap that is known, and an algorithm guards against every one that is possible.
#pragma once

#include <cohort/call/zip.cuh>

namespace cohort::detail {

enum class overlap : unsigned char {
  any,       // they share a byte
  possible,  // they share a byte, or the addresses of one of them are unknown
  partial,   // they share a byte, and differ in their start or in the size of their elements
  ahead,     // they share a byte, and writing in order would overtake reading
};

struct byte_extent {
  size_t begin;
  size_t end;
  size_t element_bytes;
};

template <class T>
COHORT_HOST_DEVICE byte_extent extent_of(const range<T*>& memory) {
  const auto begin = reinterpret_cast<size_t>(memory.first);
  return {begin, begin + memory.count * sizeof(T), sizeof(T)};
}

template <overlap What, class Written, class Other>
COHORT_HOST_DEVICE bool overlaps(const range<Written>& written, const range<Other>& other);

template <overlap What, class Written, class Other, size_t... I>
COHORT_HOST_DEVICE bool a_field_overlaps(const Written& written, const Other& other, index_sequence<I...> /*fields*/) {
  if constexpr (is_zip<decltype(written.first)>) {
    return (detail::overlaps<What>(detail::first_of(detail::field_of<I>(written.first), written.count), other) || ...);
  } else {
    return (detail::overlaps<What>(written, detail::first_of(detail::field_of<I>(other.first), other.count)) || ...);
  }
}

template <overlap What, class Written, class Other>
COHORT_HOST_DEVICE bool overlaps([[maybe_unused]] const range<Written>& written,
                                 [[maybe_unused]] const range<Other>& other) {
  using to_type = decltype(written.first);
  using from_type = decltype(other.first);
  if constexpr (has_source<from_type>) {
    return detail::overlaps<What>(written, range{other.first.source, other.count});
  } else if constexpr (is_zip<to_type> || is_zip<from_type>) {
    return detail::a_field_overlaps<What>(written, other,
                                          typename conditional_t<is_zip<to_type>, to_type, from_type>::indices{});
  } else if constexpr (cuda::std::is_pointer_v<to_type> && cuda::std::is_pointer_v<from_type>) {
    const byte_extent to = detail::extent_of(detail::as_memory(written));
    const byte_extent from = detail::extent_of(detail::as_memory(other));
    const bool meets = max_of(to.begin, from.begin) < min_of(to.end, from.end);
    if (What == overlap::partial) return meets && (to.begin != from.begin || to.element_bytes != from.element_bytes);
    if (What == overlap::ahead)
      return meets && (to.begin > from.begin || (to.begin == from.begin && to.element_bytes > from.element_bytes));
    return meets;
  } else {
    return What == overlap::possible && !without_memory<to_type> && !without_memory<from_type>;
  }
}

// The same test for the first `count` elements of two ranges or iterators.
template <overlap What, class Written, class Other>
COHORT_HOST_DEVICE bool overlaps(const Written& written, const Other& other, uint64_t count) {
  return detail::overlaps<What>(detail::first_of(written, count), detail::first_of(other, count));
}

template <size_t K, size_t... I, class... Fields>
COHORT_HOST_DEVICE bool overlaps_later_field(const zipped<index_sequence<I...>, Fields...>& first, uint64_t count) {
  return ((I > K && detail::overlaps<overlap::any>(detail::field_of<K>(first), detail::field_of<I>(first), count)) ||
          ...);
}

// Whether two arrays of a zip are known to share some of their first `count` elements.
template <size_t... I, class... Fields>
COHORT_HOST_DEVICE bool overlaps_itself(const zipped<index_sequence<I...>, Fields...>& first, uint64_t count) {
  return (detail::overlaps_later_field<I>(first, count) || ...);
}

}  // namespace cohort::detail
