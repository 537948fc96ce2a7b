// Reading the elements behind a pointer or an iterator: applying the option `transform`, loading several elements in
// one access, and prefetching.
#pragma once

#include <cohort/base/functions.cuh>
#include <cohort/call/rules.cuh>

namespace cohort::detail {

// An iterator to position `at` of an output. A pointer is made opaque, so that the compiler adds the offset once and
// not again for each element.
template <class Memory>
COHORT_DEVICE auto write_position(const Memory& out, [[maybe_unused]] uint64_t at) {
  if constexpr (cuda::std::is_pointer_v<decltype(detail::start_of(out))>) {
    return arch::opaque(detail::start_of(out) + at);
  } else {
    return detail::advanced(detail::start_of(out), at);
  }
}

template <class Function, class T>
concept takes_position = !takes<Function, T> && takes<Function, T, uint64_t>;

template <class Function, class T>
struct transform_result {
  static_assert(takes<Function, T>,
                "cohort: the function of transform must take an element, or an element and its position");
  using type = call_result_t<Function, T>;
};

template <class Function, class T>
  requires takes_position<Function, T>
struct transform_result<Function, T> {
  using type = call_result_t<Function, T, uint64_t>;
};

// The iterator that the option `transform` makes. Code that loads vectors loads them from `source`, and then calls
// `apply` on each element. `position` is that of `source[0]` in the user's range.
template <class Iterator, class Function>
struct transformed {
  static constexpr bool reads_source = true;
  using value_type = copyable_t<typename transform_result<Function, iterated_t<Iterator>>::type>;

  Iterator source;
  uint64_t position;
  mutable Function function;

  COHORT_DEVICE value_type apply(const iterated_t<Iterator>& element, [[maybe_unused]] uint64_t at) const {
    if constexpr (takes_position<Function, iterated_t<Iterator>>) {
      return detail::call(function, element, position + at);
    } else {
      return detail::call(function, element);
    }
  }

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t at) const {
    return apply(detail::read_element(source, at), at);
  }

  COHORT_DEVICE transformed operator+(cuda::std::ptrdiff_t count) const {
    return {source + count, position + count, function};
  }
};

template <class Iterator>
inline constexpr bool is_transformed = false;

template <class Iterator, class Function>
inline constexpr bool is_transformed<transformed<Iterator, Function>> = true;

// The iterator that the loads go to: the source of a `transformed`, or else the iterator itself.
template <class Iterator>
struct source_of {
  using type = unwrapped_t<Iterator>;
};

template <class Iterator, class Function>
struct source_of<transformed<Iterator, Function>> {
  using type = Iterator;
};

template <class Iterator>
using source_t = typename source_of<Iterator>::type;

template <class Iterator>
COHORT_DEVICE source_t<Iterator> source_in(const Iterator& first) {
  if constexpr (is_transformed<Iterator>) {
    return first.source;
  } else {
    return first;
  }
}

// Applies the transform of `first`, if it has one, to `elements`, which were loaded from positions `at` on of its
// source.
template <class Iterator, class T, size_t N>
COHORT_DEVICE auto seen_through([[maybe_unused]] const Iterator& first, const cuda::std::array<T, N>& elements,
                                [[maybe_unused]] uint64_t at) {
  if constexpr (is_transformed<Iterator>) {
    return detail::generate<N>([&](unsigned k) { return first.apply(elements[k], at + k); });
  } else {
    return elements;
  }
}

// The same for a thread's items of a tile that starts at `at` and is arranged as `where` says. The transform is applied
// only to the items that hold data.
template <class Iterator, class T, size_t N, class Arrangement>
COHORT_DEVICE auto seen_where([[maybe_unused]] const Iterator& first, const cuda::std::array<T, N>& elements,
                              [[maybe_unused]] const Arrangement& where, [[maybe_unused]] uint64_t at = 0) {
  if constexpr (is_transformed<Iterator>) {
    return detail::generate<N>([&](unsigned k) {
      return where.holds(k) ? first.apply(elements[k], at + where.position(k)) : detail::blank<iterated_t<Iterator>>();
    });
  } else {
    return elements;
  }
}

template <class Data, class Option>
struct seen {
  using type = Data;
};

template <class Iterator, class Function>
  requires(!is_transformed<Iterator>)
struct seen<range<Iterator>, transform<Function>> {
  using type = range<transformed<typename range<Iterator>::iterator, Function>>;
};

// The type of the data once the `transform` among these options, if any, is applied. A volatile value stays volatile.
template <class Data, class... Options>
using seen_t = typename seen<cuda::std::remove_const_t<cuda::std::remove_reference_t<Data>>,
                             picked_t<kinds::transform, Options..., absent>>::type;

template <class Data, class... Options>
COHORT_DEVICE decltype(auto) as_seen(const Data& data, [[maybe_unused]] const Options&... options) {
  if constexpr (is_same_v<seen_t<Data, Options...>, Data>) {
    return data;
  } else {
    return seen_t<Data, Options...>{{data.first, 0, detail::pick<kinds::transform>(options...).function}, data.count};
  }
}

// An iterator to the first element of `as_seen(data, options...)`. The host may call this too.
COHORT_EITHER_SIDE
template <class Iterator, class... Options>
COHORT_HOST_DEVICE auto start_as_seen(const range<Iterator>& data, [[maybe_unused]] const Options&... options) {
  if constexpr (is_same_v<seen_t<range<Iterator>, Options...>, range<Iterator>>) {
    return data.first;
  } else {
    return typename seen_t<range<Iterator>, Options...>::iterator{data.first, 0,
                                                                  detail::pick<kinds::transform>(options...).function};
  }
}

// The most bytes that a thread reads of a zip at once.
inline constexpr size_t zip_chunk_bytes = 4 * arch::vector_bytes;

// How many elements one vector access can move. For a zip it is the number for its narrowest array, limited by
// `zip_chunk_bytes`. It is 1 unless elements are aligned to their size, since otherwise skipping some of them may never
// reach a vector boundary.
template <class Iterator>
inline constexpr size_t vector_length = 1;

template <class T>
  requires(sizeof(T) == alignof(T) && sizeof(T) < arch::vector_bytes && !cuda::std::is_volatile_v<T>)
inline constexpr size_t vector_length<T*> = arch::vector_bytes / sizeof(T);

template <class Indices, class... Fields>
inline constexpr size_t vector_length<zipped<Indices, Fields...>> =
    min_of(detail::greatest_of(vector_length<Fields>...),
           next_power_of_two(zip_chunk_bytes / (sizeof(iterated_t<Fields>) + ...) / 2 + 1));

template <class Iterator>
COHORT_CONSTEXPR size_t elements_per_vector() {
  return vector_length<source_t<Iterator>>;
}

// The size of the widest element that an iterator is known to load or store.
template <class Iterator>
inline constexpr size_t access_bytes = without_memory<Iterator> ? 1 : sizeof(iterated_t<Iterator>);

template <class Indices, class... Fields>
inline constexpr size_t access_bytes<zipped<Indices, Fields...>> = detail::greatest_of(access_bytes<Fields>...);

// How many elements to skip from `first` so that runs of `Run` elements are aligned for one access each.
template <size_t Run, class Iterator>
COHORT_DEVICE unsigned elements_before_run([[maybe_unused]] const Iterator& first) {
  if constexpr (cuda::std::is_pointer_v<Iterator> && Run > 1 && Run <= detail::elements_per_vector<Iterator>()) {
    return (0 - reinterpret_cast<size_t>(first)) / sizeof(*first) % Run;
  } else {
    return 0;
  }
}

// For a zip, the greatest number for any of its arrays. That aligns all of them if they start at the same element of
// their allocations.
template <size_t Run, size_t... I, class... Fields>
COHORT_DEVICE unsigned elements_before_run(const zipped<index_sequence<I...>, Fields...>& first) {
  return detail::greatest_of(detail::elements_before_run<Run>(detail::field_of<I>(first))...);
}

// Turns an array of values for each field into one array of tuples.
template <size_t N, class... T>
COHORT_DEVICE cuda::std::array<cuda::std::tuple<T...>, N> zip_items(const cuda::std::array<T, N>&... fields) {
  return detail::generate<N>([&](unsigned k) { return cuda::std::tuple<T...>(fields[k]...); });
}

// Reads `Count` elements from `at` on, with vector loads if they are aligned for that.
template <size_t Count, class Iterator>
COHORT_DEVICE auto read_elements(const Iterator& first, uint64_t at) {
  using T = iterated_t<Iterator>;
  using chunk = cuda::std::array<T, Count>;
  if constexpr (cuda::std::is_pointer_v<Iterator> && !cuda::std::is_volatile_v<cuda::std::remove_pointer_t<Iterator>> &&
                alignof(cell<sizeof(chunk)>) > alignof(T)) {
    if (detail::is_aligned(first + at, alignof(cell<sizeof(chunk)>))) return detail::read_cell<chunk>(first + at);
  }
  return detail::generate<Count>([&](unsigned k) { return detail::read_element(first, at + k); });
}

template <size_t Count, size_t... I, class... Fields>
COHORT_DEVICE auto read_elements(const zipped<index_sequence<I...>, Fields...>& first, uint64_t at) {
  return detail::zip_items(detail::read_elements<Count>(detail::field_of<I>(first), at)...);
}

struct prefetch_line {
  unsigned line;
  uint64_t at;
  unsigned count;

  template <class T>
  COHORT_DEVICE void operator()(T* array) const {
    const unsigned offset = line * arch::cache_line;
    if (offset < count * static_cast<unsigned>(sizeof(T)))
      arch::prefetch(reinterpret_cast<const volatile unsigned char*>(array + at) + offset);
  }
};

// Starts to bring one cache line into L2: line number `rank` of the `count` elements from `at` on, if they reach that
// far.
template <class Iterator>
COHORT_DEVICE void prefetch_elements(unsigned rank, const Iterator& first, uint64_t at, unsigned count) {
  detail::for_each_array(first, prefetch_line{rank, at, count});
}

}  // namespace cohort::detail
