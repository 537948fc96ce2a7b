// Segments that the data marks itself: by flags, or as runs of equal keys.
#pragma once

#include <cohort/ragged/forms.cuh>
#include <cohort/ragged/row_scan.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort {
namespace detail {

enum class marked_by : unsigned char { flags, keys };

// An array is held by reference, as it may be items or memory.
template <marked_by How, class Marks>
struct head_option {
  static constexpr unsigned cohort_option = kinds::heads;
  static constexpr marked_by how = How;

  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE explicit head_option(const Marks& given) : marks(given) {}

  conditional_t<cuda::std::is_array_v<Marks> || is_std_array<Marks>, const Marks&, Marks> marks;
};

}  // namespace detail

// A scan starts again at each position whose flag is set. The flags have the form of the data: a value, items, or
// memory.
template <class Flags>
struct heads : detail::head_option<detail::marked_by::flags, Flags> {
  using detail::head_option<detail::marked_by::flags, Flags>::head_option;
};

template <class Flags>
heads(const Flags&) -> heads<Flags>;

// The same wherever a key differs from the one before.
template <class Keys>
struct by_key : detail::head_option<detail::marked_by::keys, Keys> {
  using detail::head_option<detail::marked_by::keys, Keys>::head_option;
};

template <class Keys>
by_key(const Keys&) -> by_key<Keys>;

namespace detail {

// Numbers are equal as the sorts take them, so NaNs form one run.
template <class Key>
COHORT_DEVICE bool same_key(const Key& a, const Key& b) {
  if constexpr (radix_key<Key>) {
    return detail::to_ordered(a) == detail::to_ordered(b);
  } else if constexpr (requires { detail::as_native(a) == detail::as_native(b); }) {
    return detail::as_native(a) == detail::as_native(b);
  } else {
    static_assert(radix_key<Key>,
                  "cohort: these keys have no operator==; give them one, or mark the runs with heads{flags}");
    return false;
  }
}

// Finds the heads of a piece of a range, as a bit for each of a thread's N items. The range's first position is one.
template <marked_by How, class Iterator>
struct head_finder {
  using mark = iterated_t<Iterator>;

  template <unsigned N>
  struct loaded {
    cuda::std::array<mark, N> marks;
    mark before;
  };

  Iterator first;

  template <unsigned N, class Piece>
  COHORT_DEVICE loaded<N> fetch(const Piece& piece) const {
    return {detail::read_items<N>(detail::advanced(first, piece.begin), piece.where),
            How == marked_by::keys && piece.begin > 0 ? detail::read_element(first, piece.begin - 1)
                                                      : detail::blank<mark>()};
  }

  template <unsigned N, class Piece>
  COHORT_DEVICE static unsigned heads_in(const Piece& piece, const loaded<N>& found) {
    const unsigned starts = piece.begin == 0 && piece.lanes.is_root() ? 1 : 0;
    unsigned heads = starts;
    if constexpr (How == marked_by::keys) {
      const auto earlier = detail::predecessors(piece.lanes, found.marks, piece.where, found.before);
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (piece.where.holds(k) && (k > 0 || starts == 0) && !detail::same_key(earlier[k], found.marks[k]))
          heads |= 1U << k;
      }
    } else {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) heads |= piece.where.holds(k) && detail::is_set(found.marks[k]) ? 1U << k : 0;
    }
    return heads;
  }
};

// Backward, a scan starts again at the position before a flag. Its first position needs none.
struct from_the_next {
  uint64_t count;

  COHORT_DEVICE uint64_t operator()(uint64_t at) const { return count - max_of(at, 1); }
};

#define COHORT_MARKS_RULE "heads and by_key need a flag or a key for each element"

template <direction Order, class Option>
COHORT_DEVICE auto make_head_finder(const Option& option, uint64_t count) {
  const auto marks = detail::as_memory(option.marks);
  static_assert(
      requires { detail::start_of(marks)[0]; },
      "cohort: for a range, heads and by_key take memory: a pointer, an iterator, a span or a range");
  COHORT_REQUIRE(detail::has_room(marks, count), COHORT_MARKS_RULE);
  if constexpr (Order == direction::backward && Option::how == marked_by::flags) {
    using iterator = reindexed<decltype(detail::start_of(marks)), from_the_next>;
    return head_finder<Option::how, iterator>{iterator{detail::start_of(marks), {count}}};
  } else {
    auto first = detail::in_order<Order>(detail::start_of(marks), count);
    return head_finder<Option::how, decltype(first)>{first};
  }
}

// The same for the items of any team.
template <direction Order, class Team, class Option, class Arrangement, class Memory>
COHORT_DEVICE auto heads_of_items(const Team& team, const Option& option, const Arrangement& where,
                                  const Memory& memory) {
  constexpr unsigned n = Arrangement::rows * Arrangement::run;
  using marks_type = decltype(option.marks);
  static_assert(item_count<marks_type> == n && !(Option::how == marked_by::flags && bare_pointer<marks_type>),
                "cohort: heads and by_key need a flag or a key for each item");
  if constexpr (Option::how == marked_by::keys) {
    const auto keys = detail::copy_items<n>(option.marks);
    const auto earlier = detail::predecessors<Order>(team, keys, where, keys[0], memory);
    return detail::generate<n>([&](unsigned k) {
      return where.holds(k) && (detail::starts_scan<Order>(where, k) || !detail::same_key(earlier[k], keys[k]));
    });
  } else {
    auto flags = detail::generate<n>(
        [&](unsigned k) { return where.holds(k) && detail::is_set(detail::item(option.marks, k)); });
    if constexpr (Order == direction::backward) flags = detail::predecessors<Order>(team, flags, where, true, memory);
    return detail::generate<n>([&](unsigned k) { return flags[k] || detail::starts_scan<Order>(where, k); });
  }
}

}  // namespace detail
}  // namespace cohort
