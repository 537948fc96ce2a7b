// The three forms of data that a verb takes: one value for each thread, an array of items for each thread, or a `range`
// of memory. This file defines `range`, and the traits that tell the forms apart.
#pragma once

#include <cohort/base/bytes.cuh>
#include <cohort/base/iterators.cuh>
#include <cohort/call/options.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// A container that is neither a span nor an array, such as a vector. `range` accepts one only to give a clear error.
template <class T>
concept foreign_container = !any_span<T> && !is_std_array<T> && requires(const T& container) {
  typename T::value_type;
  container.size();
};

// Matches cuda::aligned_size_t without including its header, which is slow to compile.
template <class T>
concept aligned_size = requires(const T& size) {
  { T::align + size.value } -> cuda::std::same_as<size_t>;
  static_cast<size_t>(size);
};

}  // namespace detail

// `count` elements from a pointer or random-access iterator, which a group processes together. The iterator and the
// count must be the same in every member. An iterator that only wraps a pointer is stored as that pointer.
template <class Iterator>
struct range {
  using iterator = detail::unwrapped_t<Iterator>;

  COHORT_EITHER_SIDE
  template <detail::integer Count>
  COHORT_HOST_DEVICE range(Iterator begin, Count size) : first(detail::unwrap(begin)), count(detail::as_count(size)) {
    if (detail::checked && detail::is_negative(size))
      detail::arch::trap_if_in_kernel("cohort: a range cannot have a negative count; clamp it to 0\n");
  }

  template <detail::integer Count>
    requires(!detail::is_same_v<Iterator, iterator>)
  COHORT_HOST_DEVICE range(iterator begin, Count size) : first(begin), count(detail::as_count(size)) {}

  // A promise that the range starts and ends at multiples of `Size::align` bytes.
  COHORT_EITHER_SIDE
  template <detail::aligned_size Size>
  COHORT_HOST_DEVICE range(Iterator begin, Size size) : range(begin, size.value) {
    static_assert(cuda::std::is_pointer_v<iterator>,
                  "cohort: only an array has an alignment to promise; give this iterator a plain count");
    const bool is_kept = (reinterpret_cast<detail::size_t>(first) | count * sizeof(*first)) % Size::align == 0;
    if (detail::checked && !is_kept) {
      detail::arch::trap_if_in_kernel("cohort: aligned_size_t promises that a range starts and ends at multiples of "
                                      "its alignment; pass a plain count\n");
    }
    first = detail::arch::assume_aligned<Size::align>(first);
    detail::arch::assume_multiple(count, Size::align / detail::gcd(Size::align, sizeof(*first)));
  }

  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE range(Iterator begin, Iterator end) : range(begin, end - begin) {}

  template <class T, detail::size_t N>
  COHORT_HOST_DEVICE explicit range(T (&array)[N]) : range(array, N) {}

  template <class T, detail::size_t N>
  COHORT_HOST_DEVICE explicit range(const cuda::std::array<T, N>& array) : range(array.data(), N) {}

  template <class T, detail::size_t N>
  COHORT_HOST_DEVICE explicit range(cuda::std::array<T, N>& array) : range(array.data(), N) {}

  COHORT_EITHER_SIDE
  template <detail::any_span Span>
  COHORT_HOST_DEVICE explicit range(const Span& span) : first(span.data()), count(span.size()) {
    if constexpr (!detail::is_span<Span>) detail::arch::need_host_constexpr();
  }

  template <detail::bare_pointer Pointer>
  COHORT_HOST_DEVICE explicit range(const Pointer& begin) : first(begin), count(0) {
    static_assert(!detail::bare_pointer<Pointer>, "cohort: a pointer has no length; pass range{pointer, count}");
  }

  template <detail::foreign_container Container>
  COHORT_HOST_DEVICE explicit range(const Container& /*container*/) : first(nullptr), count(0) {
    static_assert(!detail::foreign_container<Container>,
                  "cohort: a container is not memory that a call can take, unless it is a span or an array; pass "
                  "range{v.begin(), v.end()} or range{pointer, count}");
  }

  iterator first;
  detail::uint64_t count;
};

// A count that lies in device memory, for a range on `whole_gpu`. The range's length is the integer that `pointer`
// holds when the call runs, which must be from 0 to `most`.
template <class Count>
struct count_at {
  static_assert(detail::integer<Count>, "cohort: count_at takes a pointer to an integer in device memory");

  COHORT_EITHER_SIDE
  template <class Pointer, detail::integer Most>
  COHORT_HOST_DEVICE count_at(const Pointer& pointer, Most bound)
      : address(detail::unwrap(pointer)), most(detail::as_count(bound)) {}

  const Count* address;
  detail::uint64_t most;
};

template <class Pointer, detail::integer Most>
count_at(Pointer, Most) -> count_at<cuda::std::remove_cv_t<cuda::std::remove_pointer_t<detail::unwrapped_t<Pointer>>>>;

namespace detail {
template <class Iterator, class Count>
struct counted {};
}  // namespace detail

// A range whose count is a `count_at`. The host treats it as a range of `most` elements. Each kernel starts by reading
// the true count and making a plain range.
template <class Iterator, class Count>
struct range<detail::counted<Iterator, Count>> {
  using iterator = detail::unwrapped_t<Iterator>;

  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE range(Iterator begin, count_at<Count> size)
      : first(detail::unwrap(begin)), count(size.most), true_count(size.address) {}

  iterator first;
  detail::uint64_t count;
  const Count* true_count;
};

template <class Iterator, class Count>
range(Iterator, count_at<Count>) -> range<detail::counted<detail::unwrapped_t<Iterator>, Count>>;

template <detail::any_span Span>
range(const Span&) -> range<typename Span::element_type*>;

template <class T, detail::size_t N>
range(T (&)[N]) -> range<T*>;

template <class T, detail::size_t N>
range(cuda::std::array<T, N>&) -> range<T*>;

template <class T, detail::size_t N>
range(const cuda::std::array<T, N>&) -> range<const T*>;

template <detail::bare_pointer Pointer>
range(const Pointer&) -> range<Pointer>;

template <detail::foreign_container Container>
range(const Container&) -> range<typename Container::value_type*>;

template <class T>
range(T*, const T*) -> range<const T*>;

template <class T>
range(const T*, T*) -> range<const T*>;

template <class T>
range(const T*, const T*) -> range<const T*>;

namespace detail {

// The type in which a `T` is copied and returned. A C array cannot be returned, so it becomes a cuda::std::array.
template <class T>
struct copyable {
  using type = T;
};

template <class T, size_t N>
struct copyable<T[N]> {
  using type = cuda::std::array<typename copyable<cuda::std::remove_cv_t<T>>::type, N>;
};

// A proxy reference, such as `thrust::device_ptr` gives for an element, is copied as that element.
template <class T>
  requires requires(T& proxy) {
    requires is_same_v<decltype(proxy.operator&()), typename T::pointer>;
    requires cuda::std::is_convertible_v<T, typename T::value_type>;
  }
struct copyable<T> {
  using type = typename T::value_type;
};

template <class T>
using copyable_t = typename copyable<remove_cvref_t<T>>::type;

template <class T>
COHORT_DEVICE copyable_t<T> copy_of(const T& value) {
  detail::require_plain_bytes<copyable_t<T>>();
  if constexpr (cuda::std::is_array_v<T>) {
    return detail::from_bytes<copyable_t<T>>(value);
  } else {
    return value;
  }
}

}  // namespace detail

// Makes an array one value rather than several items.
template <class T>
struct as_value {
  template <class Source>
    requires detail::is_same_v<detail::copyable_t<Source>, T>
  COHORT_DEVICE explicit as_value(const Source& source) : value(detail::copy_of(source)) {}

  T value;
};

template <class Source>
as_value(const Source&) -> as_value<detail::copyable_t<Source>>;

namespace detail {

enum class form : unsigned char { value, items, range, dynamic_span };

template <form Form, class T, size_t N>
struct data_description {
  static constexpr form shape = Form;
  static constexpr size_t count = N;
  using element = copyable_t<T>;
};

// The form of a data argument, the type of its elements, and the number of items that a thread holds.
template <class Data>
struct data_traits : data_description<form::value, Data, 1> {};

template <class T>
struct data_traits<as_value<T>> : data_description<form::value, T, 1> {};

template <class T, size_t N>
struct data_traits<T[N]> : data_description<form::items, T, N> {};

template <class T, size_t N>
struct data_traits<cuda::std::array<T, N>> : data_description<form::items, T, N> {};

template <class T, size_t N>
struct data_traits<cuda::std::span<T, N>> : data_description<is_static(N) ? form::items : form::dynamic_span, T, N> {};

// The element type of an iterator: its `value_type` if it has one, since indexing may give a proxy, and otherwise the
// type of `iterator[0]`.
template <class Iterator>
struct iterated {
  using type = decltype(cuda::std::declval<Iterator>()[0]);
};

template <class Iterator>
  requires requires { typename Iterator::value_type; } && (!cuda::std::is_void_v<typename Iterator::value_type>)
struct iterated<Iterator> {
  using type = typename Iterator::value_type;
};

template <class Iterator>
struct data_traits<range<Iterator>>
    : data_description<form::range, typename iterated<typename range<Iterator>::iterator>::type, dynamic_extent> {};

template <class Data>
inline constexpr form form_of = data_traits<remove_cvref_t<Data>>::shape;

template <class Data>
inline constexpr size_t item_count = data_traits<remove_cvref_t<Data>>::count;

template <class Data>
using element_t = typename data_traits<remove_cvref_t<Data>>::element;

template <class Data>
concept items = form_of<Data> == form::items;

template <class Data>
concept memory_range = form_of<Data> == form::range;

template <class Data, class... Options>
concept never_empty = !memory_range<Data> && !given<kinds::valid, Options...>;

template <class Iterator>
using iterated_t = element_t<range<Iterator>>;

template <class Data>
concept counted_on_device = requires(const Data& data) { data.true_count; };

// Anything but an option, so that an option in the place of the data is not mistaken for a value.
template <class Data>
concept any_data = !option<Data> && !ragged_data<Data>;

// The range of elements inside `segments` or `rows`. Any other data is returned as it is.
template <class Data>
COHORT_HOST_DEVICE const auto& flat(const Data& data) {
  if constexpr (ragged_data<Data>) {
    return data.data;
  } else {
    return data;
  }
}

template <class Data>
struct flat_type {
  using type = Data;
};

template <ragged_data Data>
struct flat_type<Data> {
  using type = decltype(Data::data);
};

template <class Data>
using flat_t = typename flat_type<remove_cvref_t<Data>>::type;

// Specialised for `segments` and `rows`. Its `mapped(data, map)` copies `data` with `map(r)` in place of each range r.
template <class Data>
struct ranges_of;

// Whether the data has a `count_at`: as a range, or in the elements or offsets of `segments` or `rows`.
template <class Data>
concept has_count_at = counted_on_device<flat_t<Data>> || counted_on_device<decltype(Data::offsets)>;

template <class T>
inline constexpr bool is_as_value = false;

template <class T>
inline constexpr bool is_as_value<as_value<T>> = true;

// The type of a thread's data taken as a single value, which is how shuffles move it.
template <class T>
using whole_value_t = conditional_t<is_as_value<T>, element_t<T>, copyable_t<T>>;

template <class T>
COHORT_DEVICE whole_value_t<T> whole_value(const T& value) {
  if constexpr (is_as_value<T>) {
    return value.value;
  } else {
    return detail::copy_of(value);
  }
}

// A reference to item k. A single value counts as one item.
template <class Data>
COHORT_DEVICE auto& item(Data& data, [[maybe_unused]] size_t k) {
  if constexpr (items<Data>) {
    return data[k];
  } else if constexpr (is_as_value<remove_cvref_t<Data>>) {
    return data.value;
  } else {
    return data;
  }
}

// A copy of the `Count` items that start at item `first`.
template <size_t Count, class Data>
COHORT_DEVICE cuda::std::array<element_t<Data>, Count> copy_items(const Data& data, unsigned first = 0) {
  return detail::generate<Count>([&](unsigned k) { return detail::copy_of(detail::item(data, first + k)); });
}

template <class Data>
COHORT_DEVICE void set_item(Data& data, size_t k, const element_t<Data>& value) {
  auto& target = detail::item(data, k);
  static_assert(!cuda::std::is_const_v<cuda::std::remove_reference_t<decltype(target)>>,
                "cohort: this verb changes its items in place, so they cannot be const");
  if constexpr (cuda::std::is_array_v<remove_cvref_t<decltype(target)>>) {
    detail::copy_bytes(__builtin_addressof(target), __builtin_addressof(value), sizeof(value));
  } else {
    target = value;
  }
}

// The rules that hold for the data of every verb. Returning `auto` makes these errors come before any that follow.
template <class Data, class... Options>
COHORT_CONSTEXPR auto check_data() {
  static_assert(form_of<Data> != form::dynamic_span,
                "cohort: items need a fixed size; pass span<T, N> for a thread's items, or range{span} for memory that "
                "the group walks together");
  static_assert(!counted_on_device<Data>,
                "cohort: count_at is for whole_gpu; in a kernel, read the count and pass range{first, count}");
  static_assert(item_count<Data> > 0, "cohort: a thread holds at least one item; say how many hold data with valid{n}");
  static_assert(!memory_range<Data> || !given<kinds::of<kinds::valid, kinds::arrangement>, Options...>,
                "cohort: valid and striped describe items; a range has its own count and order");
  static_assert(memory_range<Data> || !given<kinds::transform, Options...>,
                "cohort: transform is for a range; apply the function to the items yourself");
  detail::require_plain_bytes<element_t<Data>>();
}

// Refuses a bare pointer as the data of a verb that takes a range. A pointer can also be a thread's value, and `Meant`
// says that the rest of the call makes sense that way. This check must come before the errors that a count after the
// pointer would cause.
template <class Data, bool Meant = false>
COHORT_CONSTEXPR auto check_length() {
  static_assert(
      !bare_pointer<Data> || Meant,
      "cohort: a pointer has no length; pass range{pointer, count}, or as_value{pointer} for the address itself");
}

// `check_data` for the verbs that take no range.
template <class Data, class... Options>
COHORT_CONSTEXPR auto check_items() {
  static_assert(!memory_range<Data>,
                "cohort: this verb works on what the threads hold, not on a range; load the range into items first");
  detail::check_data<Data, Options...>();
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
