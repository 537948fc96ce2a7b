// Iterators that are pointers in disguise.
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

template <class Iterator>
concept contiguous = requires(const Iterator& it) {
  requires is_same_v<typename Iterator::iterator_concept, cuda::std::contiguous_iterator_tag>;
  requires cuda::std::is_pointer_v<decltype(it.operator->())>;
};

template <class Iterator>
struct unwrapped {
  using type = Iterator;
};

template <wraps_pointer Iterator>
struct unwrapped<Iterator> {
  using type = typename Iterator::raw_pointer;
};

template <contiguous Iterator>
  requires(!wraps_pointer<Iterator>)
struct unwrapped<Iterator> {
  using type = decltype(cuda::std::declval<const Iterator&>().operator->());
};

template <class Iterator>
using unwrapped_t = typename unwrapped<Iterator>::type;

// The pointer behind an iterator, if there is one; else the iterator.
COHORT_EITHER_SIDE
template <class Iterator>
COHORT_HOST_DEVICE unwrapped_t<Iterator> unwrap(const Iterator& it) {
  if constexpr (wraps_pointer<Iterator>) {
    return it.get();
  } else if constexpr (contiguous<Iterator>) {
    return it.operator->();
  } else {
    return it;
  }
}

}  // namespace cohort::detail
