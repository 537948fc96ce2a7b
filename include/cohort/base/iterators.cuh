// Recognises iterators that only wrap a pointer, and spans. No other file knows the wrappers of other libraries.
#pragma once

#include <cohort/base/math.cuh>
#include <cuda/std/span>

namespace cohort::detail {

// Thrust's pointers.
template <class Iterator>
concept wraps_pointer = requires(const Iterator& it) {
  requires cuda::std::is_pointer_v<typename Iterator::raw_pointer>;
  requires is_same_v<decltype(it.get()), typename Iterator::raw_pointer>;
};

// The contiguous iterators of libcu++ and of the standard library.
template <class Iterator>
concept contiguous = requires(const Iterator& it) {
  requires is_same_v<typename Iterator::iterator_concept, cuda::std::contiguous_iterator_tag>;
  requires cuda::std::is_pointer_v<decltype(it.operator->())>;
};

template <class A, class B>
inline constexpr bool is_same_template = false;

template <template <class> class Template, class A, class B>
inline constexpr bool is_same_template<Template<A>, Template<B>> = true;

// The iterators of Thrust's vectors, which are instances of the template that Thrust's `make_normal_iterator` returns.
// Argument-dependent lookup finds that function, so Thrust's headers are not needed here.
template <class Iterator>
concept contiguous_in_thrust = cuda::std::is_class_v<Iterator> && requires(const Iterator& it) {
  requires is_same_template<Iterator, decltype(make_normal_iterator(it))>;
};

// The pointer that an iterator wraps, or the iterator itself if it wraps none. An iterator that names a simpler type as
// `cohort_unwrapped`, as `zip` does, is converted to that type.
COHORT_EITHER_SIDE
template <class Iterator>
COHORT_HOST_DEVICE auto unwrap(const Iterator& it) {
  if constexpr (requires { typename Iterator::cohort_unwrapped; }) {
    return typename Iterator::cohort_unwrapped(it);
  } else if constexpr (wraps_pointer<Iterator>) {
    return it.get();
  } else if constexpr (contiguous_in_thrust<Iterator>) {
    return detail::unwrap(it.base());
  } else if constexpr (contiguous<Iterator>) {
    return it.operator->();
  } else {
    return it;
  }
}

template <class Iterator>
using unwrapped_t = decltype(detail::unwrap(cuda::std::declval<const Iterator&>()));

template <class T>
inline constexpr bool is_span = false;

template <class T, size_t Extent>
inline constexpr bool is_span<cuda::std::span<T, Extent>> = true;

// A span of libcu++ or of the standard library.
template <class T>
concept any_span = requires(const T& span) {
  requires is_same_v<decltype(span.data()), typename T::element_type*>;
  requires is_same_v<decltype(T::extent), const size_t>;
};

}  // namespace cohort::detail
