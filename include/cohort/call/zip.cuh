// `zip`, an iterator over several arrays, and the helpers with which checks, reads and writes reach each of its arrays.
#pragma once

#include <cohort/base/tuples.cuh>
#include <cohort/call/memory_argument.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

template <size_t I, class Iterator>
struct zip_field {
  Iterator iterator;
};

template <size_t I, class Iterator>
COHORT_HOST_DEVICE const Iterator& field_of(const zip_field<I, Iterator>& zip) {
  return zip.iterator;
}

// A `zip` without its length, which is how a verb sees it. Its operator[] only reads; `write_element` writes to it.
template <class Indices, class... Fields>
struct zipped;

template <size_t... I, class... Fields>
struct zipped<index_sequence<I...>, Fields...> : zip_field<I, Fields>... {
  using indices = index_sequence<I...>;
  using value_type = cuda::std::tuple<iterated_t<Fields>...>;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t at) const {
    return value_type(detail::read_element(detail::field_of<I>(*this), at)...);
  }

  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE zipped operator+(cuda::std::ptrdiff_t count) const {
    return {{detail::advanced(detail::field_of<I>(*this), count)}...};
  }
};

template <class Iterator>
inline constexpr bool is_zip = false;

template <class Indices, class... Fields>
inline constexpr bool is_zip<zipped<Indices, Fields...>> = true;

// An iterator that reads through another, as that of `transform` does. It keeps the other as its member `source`.
template <class Iterator>
concept has_source = Iterator::reads_source;

// Calls `visit(pointer)` for each array that an iterator is known to go through.
template <class Iterator, class Visit>
COHORT_HOST_DEVICE void for_each_array(const Iterator& first, Visit&& visit);

template <class Zip, class Visit, size_t... I>
COHORT_HOST_DEVICE void for_each_array(const Zip& first, Visit& visit, index_sequence<I...> /*fields*/) {
  (detail::for_each_array(detail::field_of<I>(first), visit), ...);
}

COHORT_EITHER_SIDE
template <class Iterator, class Visit>
COHORT_HOST_DEVICE void for_each_array([[maybe_unused]] const Iterator& first, [[maybe_unused]] Visit&& visit) {
  if constexpr (cuda::std::is_pointer_v<Iterator>) {
    visit(first);
  } else if constexpr (has_source<Iterator>) {
    detail::for_each_array(first.source, visit);
  } else if constexpr (is_zip<Iterator>) {
    detail::for_each_array(first, visit, typename Iterator::indices{});
  }
}

struct find_null {
  bool is_found = false;

  COHORT_HOST_DEVICE void operator()(const volatile void* array) { is_found |= array == nullptr; }
};

// `has_room` for an output that may be a null pointer if it gets no elements. A null pointer has room for none.
template <class Memory>
COHORT_HOST_DEVICE bool can_take(const Memory& memory, uint64_t count) {
  find_null null;
  detail::for_each_array(memory, null);
  return count == 0 || (!null.is_found && detail::has_room(memory, count));
}

template <class Memory>
COHORT_HOST_DEVICE uint64_t known_length([[maybe_unused]] const Memory& memory) {
  if constexpr (memory_range<Memory>) {
    return memory.count;
  } else {
    return ~uint64_t{0};
  }
}

template <class Memory>
struct zipped_array {
  static_assert(
      indexable<Memory>,
      "cohort: the fields of a zip are memory; pass pointers, iterators or spans, and a constant as repeat{v}");
  using type = start_t<Memory>;
};

}  // namespace detail

// zip{a, b, ...}: an iterator whose element is a cuda::std::tuple of a value from each array. It may be passed wherever
// memory is. If some of its arrays know their length, its length is that of the shortest.
template <class... Arrays>
class zip
    : public detail::zipped<cuda::std::index_sequence_for<Arrays...>, typename detail::zipped_array<Arrays>::type...> {
 public:
  using cohort_unwrapped = typename zip::zipped;
  static constexpr bool cohort_has_length = (detail::memory_range<Arrays> || ...);

  COHORT_EITHER_SIDE
  template <class... Given>
    requires(sizeof...(Given) == sizeof...(Arrays)) && (!detail::is_same_v<detail::remove_cvref_t<Given>, zip> && ...)
  COHORT_HOST_DEVICE explicit zip(Given&&... arrays)
      : cohort_unwrapped{{detail::start_of(detail::as_memory(arrays))}...} {
    ((length_ = detail::min_of(length_, detail::known_length(detail::as_memory(arrays)))), ...);
  }

  [[nodiscard]] COHORT_HOST_DEVICE detail::uint64_t length() const { return length_; }

 private:
  detail::uint64_t length_ = ~detail::uint64_t{0};
};

template <class... Given>
zip(Given&&...) -> zip<detail::memory_t<Given>...>;

}  // namespace cohort::inline COHORT_ABI
