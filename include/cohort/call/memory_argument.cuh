// Arguments that name memory. Every verb, option and check passes them through `as_memory`, which gives one of two
// things: an iterator, whose length is not known, or a `range`. In both, an iterator that only wraps a pointer is
// replaced by that pointer.
#pragma once

#include <cohort/base/numbers.cuh>
#include <cohort/call/data.cuh>
#include <cohort/call/iterators.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

template <class T>
concept knows_length = any_span<T> || is_std_array<T> || foreign_container<T>;

COHORT_EITHER_SIDE
template <class Memory>
COHORT_HOST_DEVICE auto as_memory(Memory&& memory) {
  using plain = remove_cvref_t<Memory>;
  if constexpr (memory_range<plain>) {
    return range{memory.first, memory.count};
  } else if constexpr (knows_length<plain>) {
    return range{memory};
  } else if constexpr (requires { requires plain::cohort_has_length; }) {
    return range{detail::unwrap(memory), memory.length()};
  } else {
    return detail::unwrap(static_cast<cuda::std::decay_t<Memory>>(memory));
  }
}

template <class Memory>
using memory_t = decltype(detail::as_memory(cuda::std::declval<Memory&>()));

// `as_memory` for an output that a verb fills from its start. Here a C array keeps its length too.
template <class Memory>
COHORT_HOST_DEVICE auto as_output(Memory&& memory) {
  if constexpr (cuda::std::is_bounded_array_v<cuda::std::remove_reference_t<Memory>>) {
    return range{memory};
  } else {
    return detail::as_memory(memory);
  }
}

COHORT_EITHER_SIDE
template <class Memory>
COHORT_HOST_DEVICE auto start_of(const Memory& memory) {
  if constexpr (memory_range<Memory>) {
    return memory.first;
  } else {
    return memory;
  }
}

template <class Memory>
using start_t = decltype(detail::start_of(cuda::std::declval<memory_t<Memory>>()));

// Whether an iterator has an operator[]. The test is in a class because there clang lets host code ask about a
// __device__ operator too.
template <class Iterator>
struct index_test {
  static constexpr bool passes = requires(Iterator first) { first[0]; };
};

template <class Memory>
concept indexable = index_test<start_t<Memory>>::passes;

// The type of an output's elements.
template <class Memory>
using destination_t = iterated_t<start_t<Memory>>;

template <class Iterator>
COHORT_DEVICE iterated_t<Iterator> read_element(const Iterator& first, uint64_t at) {
  if constexpr (cuda::std::is_array_v<remove_cvref_t<decltype(first[0])>>) {
    return detail::copy_of(first[at]);
  } else {
    return first[static_cast<cuda::std::ptrdiff_t>(at)];
  }
}

COHORT_EITHER_SIDE
template <class Iterator>
COHORT_HOST_DEVICE Iterator advanced(const Iterator& first, uint64_t count) {
  return first + static_cast<cuda::std::ptrdiff_t>(count);
}

// The range of the first `count` elements of a range or iterator.
COHORT_EITHER_SIDE
template <class Memory>
COHORT_HOST_DEVICE auto first_of(const Memory& memory, uint64_t count) {
  return range{detail::start_of(memory), count};
}

// The elements that are known to exist: all of a range, or the first `at_least` of an iterator, which it must have.
template <class Memory>
COHORT_HOST_DEVICE auto known_range(const Memory& memory, [[maybe_unused]] uint64_t at_least) {
  if constexpr (memory_range<Memory>) {
    return memory;
  } else {
    return detail::first_of(memory, at_least);
  }
}

// Whether the memory has room for `count` elements. An iterator has no known length, and always passes.
template <class Memory>
COHORT_HOST_DEVICE bool has_room([[maybe_unused]] const Memory& memory, [[maybe_unused]] uint64_t count) {
  if constexpr (memory_range<Memory>) {
    return count <= memory.count;
  } else {
    return true;
  }
}

// Whether a `T` holds every whole number up to `most`. A type that is not a number always passes.
template <class T>
COHORT_CONSTEXPR bool counts_to([[maybe_unused]] uint64_t most) {
  if constexpr (number<T>) {
    return most >> min_of(detail::value_bits<T>(), 63) == 0;
  } else {
    return true;
  }
}

// Whether a `T` holds every position below `count`.
template <class T>
COHORT_CONSTEXPR bool can_number(uint64_t count) {
  return count == 0 || detail::counts_to<T>(count - 1);
}

// The base of an option that names an output.
template <class Kind, class Memory>
struct output_option {
  using cohort_option = Kind;

  COHORT_EITHER_SIDE
  template <any_data Given>
  COHORT_HOST_DEVICE explicit output_option(Given&& memory) : out(detail::as_memory(memory)) {}

  Memory out;
};

// The output that a call's option of this kind names, or `discard` if the call has no such option.
template <class Kind, class... Options>
COHORT_HOST_DEVICE auto output_in([[maybe_unused]] const Options&... options) {
  if constexpr (given<Kind, Options...>) {
    return detail::pick<Kind>(options...).out;
  } else {
    return discard_iterator{};
  }
}

template <class Kind, class... Options>
using output_in_t = decltype(detail::output_in<Kind>(cuda::std::declval<const Options&>()...));

}  // namespace detail

// Names the memory for a result. A call from the host writes there the value that it would otherwise return, and so
// does not wait. A sort of a range writes the sorted keys there, and leaves the range unchanged.
template <class Memory>
struct into : detail::output_option<detail::kinds::into, Memory> {
  using detail::output_option<detail::kinds::into, Memory>::output_option;
};

template <detail::any_data Given>
into(Given&&) -> into<detail::memory_t<Given>>;

}  // namespace cohort::inline COHORT_ABI
