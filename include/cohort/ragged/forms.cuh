// Ranges that are cut into segments, and how an algorithm sees them: as elements side by side, and a list of offsets.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/transport/lanes.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

enum class padding : unsigned char { none, between_rows };

template <class Offsets>
COHORT_CONSTEXPR auto check_offsets() {
  static_assert(memory_range<Offsets>,
                "cohort: offsets need a length, one more than the segments; pass range{pointer, count} or a span");
  if constexpr (memory_range<Offsets>) {
    static_assert(integer<element_t<Offsets>> && sizeof(element_t<Offsets>) <= sizeof(uint64_t),
                  "cohort: offsets are integers of up to 64 bits");
  }
}

// A C array has its length here.
template <class Given>
using offsets_t = conditional_t<counted_on_device<Given>, remove_cvref_t<Given>,
                                decltype(detail::as_output(cuda::std::declval<Given&>()))>;

template <class Given>
COHORT_HOST_DEVICE offsets_t<Given> as_offsets(Given&& given) {
  if constexpr (counted_on_device<Given>) {
    return given;
  } else {
    return detail::as_output(given);
  }
}

}  // namespace detail

// Segment s is `data` from `offsets[s]` up to `offsets[s + 1]`. The offsets are a range, span or array of integers that
// never descend. They need not start at 0, nor reach the end of the data.
template <class Iterator, class Offsets>
struct segments {
  static constexpr bool cohort_ragged = true;

  COHORT_EITHER_SIDE
  template <class Given>
  COHORT_HOST_DEVICE segments(const range<Iterator>& elements, Given&& bounds)
      : data(elements), offsets(detail::as_offsets(bounds)) {
    detail::check_offsets<Offsets>();
  }

  range<Iterator> data;
  Offsets offsets;
};

template <class Iterator, class Given>
segments(const range<Iterator>&, Given&&) -> segments<Iterator, detail::offsets_t<Given>>;

// Segments of one `length`, side by side or each `stride` elements after the last. The last needs no padding.
template <class Iterator, detail::padding Padding = detail::padding::none>
struct rows {
  static constexpr bool cohort_ragged = true;

  COHORT_EITHER_SIDE
  template <detail::integer Length>
  COHORT_HOST_DEVICE rows(const range<Iterator>& elements, Length row_length)
      : data(elements), length(detail::as_count(row_length)), stride(length) {}

  COHORT_EITHER_SIDE
  template <detail::integer Length, detail::integer Stride>
  COHORT_HOST_DEVICE rows(const range<Iterator>& elements, Length row_length, Stride row_stride)
      : data(elements), length(detail::as_count(row_length)), stride(detail::as_count(row_stride)) {
    static_assert(Padding == detail::padding::between_rows);
  }

  range<Iterator> data;
  detail::uint64_t length;
  detail::uint64_t stride;
};

template <class Iterator, detail::integer Length>
rows(const range<Iterator>&, Length) -> rows<Iterator>;

template <class Iterator, detail::integer Length, detail::integer Stride>
rows(const range<Iterator>&, Length, Stride) -> rows<Iterator, detail::padding::between_rows>;

namespace detail {

template <class Data>
inline constexpr bool has_padding = false;

template <class Iterator>
inline constexpr bool has_padding<rows<Iterator, padding::between_rows>> = true;

template <class Iterator, class Offsets>
COHORT_HOST_DEVICE uint64_t segments_in(const segments<Iterator, Offsets>& form) {
  return max_of(form.offsets.count, 1) - 1;
}

template <class Iterator, padding Padding>
COHORT_HOST_DEVICE uint64_t segments_in(const rows<Iterator, Padding>& form) {
  return ceil_div(form.data.count, max_of(form.stride, 1));
}

// A list of offsets has `count` segments, and `list[s]` is a `position` for each s up to and including that.
// `unbounded(s)` is the same if the offsets are right, and does not wait for its load.

// The user's. One that is outside the data reads as its end, so no mistake leads an access astray.
template <class Iterator>
struct stored_offsets {
  using position = conditional_t<sizeof(iterated_t<Iterator>) <= sizeof(unsigned), unsigned, uint64_t>;

  Iterator first;
  uint64_t count;
  position limit;

  COHORT_DEVICE position unbounded(uint64_t s) const { return static_cast<position>(detail::read_element(first, s)); }
  COHORT_DEVICE position operator[](uint64_t s) const { return min_of(unbounded(s), limit); }

  COHORT_DEVICE void check(uint64_t s) const {
    COHORT_CHECK(is_below(detail::read_element(first, s), uint64_t{limit} + 1) &&
                     is_below(detail::read_element(first, s + 1), uint64_t{limit} + 1) && (*this)[s] <= (*this)[s + 1],
                 "offsets must not descend, and must lie from 0 to the count of their range");
  }

  COHORT_DEVICE void prefetch(uint64_t s) const { detail::prefetch_elements(0, first, s, 1); }
};

COHORT_EITHER_SIDE
template <class Iterator>
COHORT_HOST_DEVICE auto list_offsets(const range<Iterator>& offsets, uint64_t elements) {
  using list = stored_offsets<decltype(offsets.first)>;
  return list{offsets.first, max_of(offsets.count, 1) - 1,
              static_cast<typename list::position>(min_of(elements, ~typename list::position{0}))};
}

struct even_offsets {
  using position = uint64_t;

  uint64_t length;
  uint64_t count;

  COHORT_DEVICE position operator[](uint64_t s) const { return s * length; }
  COHORT_DEVICE position unbounded(uint64_t s) const { return s * length; }
  COHORT_DEVICE static void check(uint64_t /*s*/) {}
  COHORT_DEVICE static void prefetch(uint64_t /*s*/) {}
};

// The same segments, seen from the end of `elements`.
template <class List>
struct mirrored_offsets {
  using position = uint64_t;

  List list;
  uint64_t count;
  uint64_t elements;

  COHORT_DEVICE position operator[](uint64_t s) const { return elements - list[count - s]; }
  COHORT_DEVICE position unbounded(uint64_t s) const { return (*this)[s]; }
  COHORT_DEVICE void check(uint64_t s) const { list.check(count - 1 - s); }
  COHORT_DEVICE void prefetch(uint64_t s) const { list.prefetch(count - s); }
};

template <class Iterator, class Offsets>
COHORT_HOST_DEVICE auto offsets_of(const segments<Iterator, Offsets>& form) {
  return detail::list_offsets(form.offsets, form.data.count);
}

template <class Iterator, padding Padding>
COHORT_HOST_DEVICE even_offsets offsets_of(const rows<Iterator, Padding>& form) {
  return {form.length, detail::segments_in(form)};
}

template <class Form>
concept has_offsets = requires(const Form& form) { form.offsets; };

// Rows whose count is on the device are checked there.
COHORT_RULES_FOR(ragged_data Form)
COHORT_HOST_DEVICE void check_form(const Checks& checks, const Form& form) {
  if constexpr (has_offsets<Form>) {
    checks.reads(form.offsets, "the offsets");
  } else {
    const uint64_t rest =
        counted_on_device<decltype(form.data)> || form.stride == 0 ? 0 : form.data.count % form.stride;
    COHORT_RULE(
        checks,
        form.length > 0 && form.length <= form.stride && form.stride >> 63 == 0 && (rest == 0 || rest >= form.length),
        "rows needs 0 < length <= stride, and a range that does not end inside a row");
  }
}

// In a kernel, the members must agree on the form.
template <class Team, ragged_data Form, class... Options>
COHORT_DEVICE void arrange_form(const Team& team, const Form& form, const Options&... options) {
  detail::arrange_data(team, form.data, options...);
  if constexpr (has_offsets<Form>) {
    detail::arrange_data(team, form.offsets);
  } else {
    detail::check_same(team, form.length + form.stride * golden_ratio);
  }
}

// Element i is that of `base` at `map(i)`. It can be written if that can.
template <class Iterator, class Map>
struct reindexed {
  Iterator base;
  Map map;
  uint64_t position = 0;

  COHORT_DEVICE auto operator[](cuda::std::ptrdiff_t at) const -> decltype(base[at]) {
    return base[static_cast<cuda::std::ptrdiff_t>(map(position + at))];
  }

  COHORT_DEVICE reindexed operator+(cuda::std::ptrdiff_t count) const { return {base, map, position + count}; }
};

template <class Iterator, class Map>
struct iterated<reindexed<Iterator, Map>> : iterated<Iterator> {};

struct skip_padding {
  uint64_t length;
  uint64_t gap;

  COHORT_DEVICE uint64_t operator()(uint64_t at) const { return at + at / length * gap; }
};

struct from_the_end {
  uint64_t count;

  COHORT_DEVICE uint64_t operator()(uint64_t at) const { return count - 1 - at; }
};

// Memory that is indexed as the form's range is, by the positions that its offsets count.
template <class Form, class Iterator>
COHORT_DEVICE Iterator without_padding(const Form& /*form*/, const Iterator& first) {
  return first;
}

template <class Data, class Iterator>
COHORT_DEVICE reindexed<Iterator, skip_padding> without_padding(const rows<Data, padding::between_rows>& form,
                                                                const Iterator& first) {
  return {first, {form.length, form.stride - form.length}};
}

// The first `count` elements in the order of a scan.
template <direction Order, class Iterator>
COHORT_DEVICE auto in_order(const Iterator& first, [[maybe_unused]] uint64_t count) {
  if constexpr (Order == direction::forward) {
    return first;
  } else {
    return reindexed<Iterator, from_the_end>{first, {count}};
  }
}

// Whether an output of `count` elements is known to meet the form's offsets.
template <ragged_data Form, class Output>
COHORT_HOST_DEVICE bool meets_offsets([[maybe_unused]] const Form& form, [[maybe_unused]] const Output& out,
                                      [[maybe_unused]] uint64_t count) {
  if constexpr (has_offsets<Form>) {
    return detail::overlaps<overlap::any>(detail::first_of(out, count), form.offsets);
  } else {
    return false;
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
