// Lists of offsets: the one interface through which the algorithms read the bounds of segments, whichever form the user
// gave them in.
#pragma once

#include <cohort/transport/elements.cuh>

namespace cohort::detail {

// A list has these members:
//
//   count          the number of segments
//   list[s]        the `position` at which segment s starts; `list[count]` is the end of the last
//   unbounded(s)   the same without clamping to the data, so that nothing waits for the load until its value is used
//   check(s)       in checked builds, traps if the bounds of segment s are wrong
//   prefetch(s)    starts to bring offset s into the cache

// The offsets in a user's memory. An offset outside the data reads as the end of the data, `limit`, so that wrong
// offsets cause no access out of bounds.
template <class Iterator>
struct stored_offsets {
  using position = conditional_t<sizeof(iterated_t<Iterator>) <= sizeof(unsigned), unsigned, uint64_t>;

  Iterator first;
  uint64_t count;
  position limit;

  COHORT_DEVICE position unbounded(uint64_t s) const { return static_cast<position>(detail::read_element(first, s)); }
  COHORT_DEVICE position operator[](uint64_t s) const { return min_of(unbounded(s), limit); }

  COHORT_DEVICE bool is_inside(uint64_t s) const {
    return is_below(detail::read_element(first, s), uint64_t{limit} + 1);
  }

  COHORT_DEVICE void check([[maybe_unused]] uint64_t s) const {
    COHORT_CHECK(is_inside(s) && is_inside(s + 1) && (*this)[s] <= (*this)[s + 1],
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

// Offsets that are `length` apart, as those of `rows` are. They are computed, not stored.
struct even_offsets {
  using position = uint64_t;

  uint64_t length;
  uint64_t count;
  uint64_t first = 0;

  COHORT_DEVICE position operator[](uint64_t s) const { return first + s * length; }
  COHORT_DEVICE position unbounded(uint64_t s) const { return (*this)[s]; }
  COHORT_DEVICE static bool is_inside(uint64_t /*s*/) { return true; }
  COHORT_DEVICE static void check(uint64_t /*s*/) {}
  COHORT_DEVICE static void prefetch(uint64_t /*s*/) {}
};

// The segments of `list` in reverse, for a backward scan. Positions count back from the end of a range of `elements`.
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

// Segments with gaps between them, as a list in which every other segment is a gap. `Begins` lists their beginnings,
// and `Ends` their ends.
template <class Begins, class Ends>
struct gapped_offsets {
  using position = decltype(typename Begins::position{} + typename Ends::position{});

  Begins begins;
  Ends ends;
  uint64_t count;

  COHORT_DEVICE position operator[](uint64_t s) const { return s % 2 == 0 ? begins[s / 2] : ends[s / 2]; }
  COHORT_DEVICE position unbounded(uint64_t s) const {
    return s % 2 == 0 ? begins.unbounded(s / 2) : ends.unbounded(s / 2);
  }

  COHORT_DEVICE void check([[maybe_unused]] uint64_t s) const {
    COHORT_CHECK(begins.is_inside((s + 1) / 2) && ends.is_inside(s / 2) && (*this)[s] <= (*this)[s + 1],
                 "segments must ascend without overlapping, and must lie from 0 to the count of their range");
  }

  COHORT_DEVICE void prefetch(uint64_t s) const { s % 2 == 0 ? begins.prefetch(s / 2) : ends.prefetch(s / 2); }
};

template <class List>
inline constexpr bool has_gaps = false;

template <class Begins, class Ends>
inline constexpr bool has_gaps<gapped_offsets<Begins, Ends>> = true;

template <class List>
inline constexpr bool has_gaps<mirrored_offsets<List>> = has_gaps<List>;

template <class List>
COHORT_DEVICE bool is_gap(const List& /*offsets*/, uint64_t s) {
  return has_gaps<List> && s % 2 == 1;
}

}  // namespace cohort::detail
