// `segments` and `rows`, the two forms in which a user describes a range that is cut into segments, with their checks
// and their conversion to the lists of ragged/offsets.cuh.
#pragma once

#include <cohort/ragged/offsets.cuh>
#include <cohort/transport/transfer.cuh>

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

// The type in which offsets are stored. A C array becomes a range, and so keeps its length.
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

// Segment s is `data` from `offsets[s]` up to `offsets[s + 1]`, or else up to `ends[s]`, which may leave a gap before
// the next. The offsets are a range, span or array of integers that never descend. They need not start at 0, nor reach
// the end of the data.
template <class Iterator, class Offsets, class Ends = detail::absent>
struct segments {
  static constexpr bool cohort_ragged = true;

  COHORT_EITHER_SIDE
  template <class Given>
  COHORT_HOST_DEVICE segments(const range<Iterator>& elements, Given&& bounds)
      : data(elements), offsets(detail::as_offsets(bounds)) {
    detail::check_offsets<Offsets>();
  }

  COHORT_EITHER_SIDE
  template <class Begins, class GivenEnds>
  COHORT_HOST_DEVICE segments(const range<Iterator>& elements, Begins&& begins, GivenEnds&& given_ends)
      : data(elements), offsets(detail::as_offsets(begins)), ends(detail::as_memory(given_ends)) {
    detail::check_offsets<Offsets>();
    if constexpr (!detail::is_same_v<Ends, detail::absent>) detail::check_offsets<range<detail::start_t<Ends>>>();
  }

  range<Iterator> data;
  Offsets offsets;
  Ends ends{};
};

template <class Iterator, class Given>
segments(const range<Iterator>&, Given&&) -> segments<Iterator, detail::offsets_t<Given>>;

template <class Iterator, class Begins, class Ends>
segments(const range<Iterator>&, Begins&&, Ends&&)
    -> segments<Iterator, detail::offsets_t<Begins>, detail::memory_t<Ends>>;

// Segments of equal `length`. They lie side by side, or else each starts `stride` elements after the start of the one
// before. The last row needs no padding after it.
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

template <class Data>
concept has_ends = !is_same_v<decltype(Data::ends), absent>;

template <class Iterator, class Offsets, class Ends>
struct ranges_of<segments<Iterator, Offsets, Ends>> {
  COHORT_EITHER_SIDE
  template <class Map>
  COHORT_HOST_DEVICE static auto mapped(const segments<Iterator, Offsets, Ends>& form, const Map& map) {
    return segments{map(form.data), map(form.offsets), form.ends};
  }
};

template <class Iterator, padding Padding>
struct ranges_of<rows<Iterator, Padding>> {
  COHORT_EITHER_SIDE
  template <class Map>
  COHORT_HOST_DEVICE static auto mapped(const rows<Iterator, Padding>& form, const Map& map) {
    if constexpr (Padding == padding::none) {
      return rows{map(form.data), form.length};
    } else {
      return rows{map(form.data), form.length, form.stride};
    }
  }
};

template <class Iterator, class Offsets, class Ends>
COHORT_HOST_DEVICE uint64_t segments_in(const segments<Iterator, Offsets, Ends>& form) {
  return is_same_v<Ends, absent> ? max_of(form.offsets.count, 1) - 1 : form.offsets.count;
}

template <class Iterator, padding Padding>
COHORT_HOST_DEVICE uint64_t segments_in(const rows<Iterator, Padding>& form) {
  return ceil_div(form.data.count, max_of(form.stride, 1));
}

// The list of offsets of a form that has no gaps.
template <class Iterator, class Offsets>
COHORT_HOST_DEVICE auto offsets_of(const segments<Iterator, Offsets>& form) {
  return detail::list_offsets(form.offsets, form.data.count);
}

template <class Iterator, padding Padding>
COHORT_HOST_DEVICE even_offsets offsets_of(const rows<Iterator, Padding>& form) {
  return {form.length, detail::segments_in(form)};
}

// The list of offsets of any form. If the form can have gaps, every other segment of the list is a gap.
template <ragged_data Form>
COHORT_DEVICE auto bounds_with_gaps(const Form& form) {
  [[maybe_unused]] const uint64_t count = detail::segments_in(form);
  [[maybe_unused]] const uint64_t with_gaps = max_of(2 * count, 1) - 1;
  if constexpr (has_ends<Form>) {
    auto begins = detail::list_offsets(form.offsets, form.data.count);
    auto ends = detail::list_offsets(detail::first_of(form.ends, count), form.data.count);
    return gapped_offsets<decltype(begins), decltype(ends)>{begins, ends, with_gaps};
  } else if constexpr (has_padding<Form>) {
    return gapped_offsets<even_offsets, even_offsets>{
        {form.stride, count}, {form.stride, count, form.length}, with_gaps};
  } else {
    return detail::offsets_of(form);
  }
}

template <class Form>
concept has_offsets = requires(const Form& form) { form.offsets; };

// Checks the rules of a form. If the length of the range of `rows` is on the device, the host cannot tell whether it
// ends inside a row, so the kernel checks that.
COHORT_RULES_FOR(ragged_data Form)
COHORT_HOST_DEVICE void check_form(const Checks& checks, const Form& form) {
  if constexpr (has_offsets<Form>) {
    checks.reads(form.offsets, "the offsets");
    if constexpr (has_ends<Form>) {
      COHORT_RULE(checks, detail::has_room(form.ends, form.offsets.count), "segments need an end for each beginning");
      checks.reads(detail::first_of(form.ends, form.offsets.count), "the ends");
    }
  } else {
    const uint64_t rest =
        counted_on_device<decltype(form.data)> || form.stride == 0 ? 0 : form.data.count % form.stride;
    COHORT_RULE(
        checks,
        form.length > 0 && form.length <= form.stride && form.stride >> 63 == 0 && (rest == 0 || rest >= form.length),
        "rows needs 0 < length <= stride, and a range that does not end inside a row");
  }
}

// Checks, in a kernel, that all the members passed the same form.
template <class Team, ragged_data Form, class... Options>
COHORT_DEVICE void arrange_form(const Team& team, const Form& form, const Options&... options) {
  detail::arrange_data(team, form.data, options...);
  if constexpr (has_offsets<Form>) {
    detail::arrange_data(team, form.offsets);
  } else {
    detail::check_same(team, form.length + form.stride * golden_ratio);
  }
}

// An iterator over the first `count` elements, in the order in which a scan visits them.
template <direction Order, class Iterator>
COHORT_DEVICE auto in_order(const Iterator& first, [[maybe_unused]] uint64_t count) {
  if constexpr (Order == direction::forward) {
    return first;
  } else {
    return reversed<Iterator>{first, count - 1};
  }
}

// Whether an output of `count` elements is known to overlap the form's offsets or ends.
template <ragged_data Form, class Output>
COHORT_HOST_DEVICE bool meets_offsets([[maybe_unused]] const Form& form, [[maybe_unused]] const Output& out,
                                      [[maybe_unused]] uint64_t count) {
  if constexpr (has_ends<Form>) {
    if (detail::overlaps<overlap::any>(detail::first_of(out, count), detail::first_of(form.ends, form.offsets.count)))
      return true;
  }
  if constexpr (has_offsets<Form>) {
    return detail::overlaps<overlap::any>(detail::first_of(out, count), form.offsets);
  } else {
    return false;
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
