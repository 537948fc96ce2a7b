// Memory given as a pointer, an iterator or a C array, whose length is not checked, or as a span, array or range.
#pragma once

#include <cohort/call/data.cuh>

namespace cohort::detail {

template <class Memory, class Plain = cuda::std::remove_cv_t<Memory>>
struct memory_type {
  using type = cuda::std::decay_t<Memory>;
};

template <class Memory, class T, size_t Extent>
struct memory_type<Memory, cuda::std::span<T, Extent>> {
  using type = range<T*>;
};

template <class Memory, class T, size_t N>
struct memory_type<Memory, cuda::std::array<T, N>> {
  using type = range<conditional_t<cuda::std::is_const_v<Memory>, const T, T>*>;
};

template <class Memory>
using memory_t = typename memory_type<cuda::std::remove_reference_t<Memory>>::type;

COHORT_EITHER_SIDE
template <class Memory>
COHORT_HOST_DEVICE memory_t<Memory> as_memory(Memory&& memory) {
  return static_cast<memory_t<Memory>>(memory);
}

COHORT_EITHER_SIDE
template <class Memory>
COHORT_HOST_DEVICE auto start_of(const Memory& memory) {
  if constexpr (memory_range<Memory>) {
    return detail::unwrap(memory.first);
  } else {
    return detail::unwrap(memory);
  }
}

template <class Memory>
using start_t = decltype(detail::start_of(cuda::std::declval<memory_t<Memory>>()));

// Whether `count` elements are known not to overrun it.
template <class Memory>
COHORT_HOST_DEVICE bool has_room([[maybe_unused]] const Memory& memory, [[maybe_unused]] uint64_t count) {
  if constexpr (memory_range<Memory>) {
    return count <= memory.count;
  } else {
    return true;
  }
}

// The bytes that memory is known to cover. Iterators cover none.
struct byte_extent {
  size_t begin = 0;
  size_t end = 0;

  COHORT_HOST_DEVICE bool meets(const byte_extent& other) const {
    return max_of(begin, other.begin) < min_of(end, other.end);
  }
};

template <class Memory>
COHORT_HOST_DEVICE byte_extent extent_of([[maybe_unused]] const Memory& memory, [[maybe_unused]] uint64_t at_least) {
  if constexpr (cuda::std::is_pointer_v<decltype(detail::start_of(memory))>) {
    if constexpr (memory_range<Memory>) at_least = memory.count;
    const auto begin = reinterpret_cast<size_t>(detail::start_of(memory));
    return {begin, begin + at_least * sizeof(*detail::start_of(memory))};
  } else {
    return {};
  }
}

// Whether an output of one result for each element overlaps the data, other than by being exactly the data.
template <class Iterator, class Output>
COHORT_HOST_DEVICE bool overlaps_in_part(const range<Iterator>& data, const Output& out) {
  const byte_extent from = detail::extent_of(data, 0);
  const byte_extent to = detail::extent_of(detail::start_of(out), data.count);
  return from.meets(to) && (from.begin != to.begin || from.end != to.end);
}

// Any member may write any part of an output. Returning `auto` makes this error come before any that follow.
template <class Team, class Memory>
COHORT_DEVICE auto check_output([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
  static_assert(
      requires { detail::start_of(memory)[0]; },
      "cohort: an output is memory; pass a pointer, an iterator, an array, a span or a range");
  if constexpr (cuda::std::is_pointer_v<decltype(detail::start_of(memory))>) {
    COHORT_CHECK(team.size() == 1 || !arch::is_local(detail::start_of(memory)),
                 "an output is written by the whole group, so it cannot be a thread's own variable; pass shared or "
                 "global memory");
  }
}

// Where a verb puts its results from the start on, so that the length of a C array counts too.
template <class Team, class Memory>
COHORT_DEVICE auto as_output(const Team& team, Memory& memory) {
  detail::check_output(team, detail::as_memory(memory));
  if constexpr (cuda::std::is_bounded_array_v<Memory>) {
    return range{memory};
  } else {
    return detail::as_memory(memory);
  }
}

// The start of an output that gets one result for each element of `data`.
template <class Team, class Iterator, class Memory>
COHORT_DEVICE auto output_for(const Team& team, [[maybe_unused]] const range<Iterator>& data, Memory& memory) {
  const auto out = detail::as_output(team, memory);
  COHORT_REQUIRE(detail::has_room(out, data.count),
                 "the output is shorter than the range; give it room for every element");
  COHORT_CHECK(!detail::overlaps_in_part(data, out),
               "the output overlaps the range; it may be exactly the range, or else must lie apart from it");
  return detail::start_of(out);
}

}  // namespace cohort::detail
