// Iterators that have no memory behind them: `positions`, `repeat` and `discard`. They correspond to CUB's counting,
// constant and discard iterators.
#pragma once

#include <cohort/base/math.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct position_iterator {
  static constexpr bool has_no_memory = true;
  using value_type = uint64_t;
  uint64_t first = 0;

  COHORT_HOST_DEVICE uint64_t operator[](cuda::std::ptrdiff_t at) const { return first + at; }
  COHORT_HOST_DEVICE position_iterator operator+(cuda::std::ptrdiff_t count) const { return {first + count}; }
};

struct discard_iterator {
  static constexpr bool has_no_memory = true;

  // The target of a discarded write. Any value converts to it.
  struct sink {
    sink() = default;

    template <class T>
    COHORT_HOST_DEVICE sink(const T& /*value*/) {}  // NOLINT(*-explicit-*)
  };

  COHORT_HOST_DEVICE sink operator[](cuda::std::ptrdiff_t /*at*/) const { return {}; }
  COHORT_HOST_DEVICE discard_iterator operator+(cuda::std::ptrdiff_t /*count*/) const { return {}; }
};

template <class Iterator>
concept without_memory = Iterator::has_no_memory;

template <class Iterator>
concept discarded = is_same_v<remove_cvref_t<Iterator>, discard_iterator>;

}  // namespace detail

// An input iterator whose elements are 0, 1, 2, ...
COHORT_CONSTANT detail::position_iterator positions{};

// An input iterator whose every element is `value`.
template <class T>
struct repeat {
  static constexpr bool has_no_memory = true;
  using value_type = T;
  T value;

  COHORT_HOST_DEVICE T operator[](cuda::std::ptrdiff_t /*at*/) const { return value; }
  COHORT_HOST_DEVICE repeat operator+(cuda::std::ptrdiff_t /*count*/) const { return *this; }
};

template <class T>
repeat(T) -> repeat<T>;

// An output iterator that drops what is written to it, for any output that is not wanted.
COHORT_CONSTANT detail::discard_iterator discard{};

}  // namespace cohort::inline COHORT_ABI
