// The records that a sort moves, and their orders. A record is a key with a tag, usually its position. No two such
// records are equal, so any algorithm sorts them stably.
//
// An order has a `record` type and `before(a, b)`. A record at a position past the valid count sorts last.
#pragma once

#include <cohort/base/checks.cuh>
#include <cohort/base/convert.cuh>
#include <cohort/base/functions.cuh>
#include <cohort/base/ordered_bits.cuh>
#include <cohort/call/order.cuh>

namespace cohort::detail {

// A key and its tag. It is aligned to a word whatever the key is, so that a 64-bit key and its tag take 12 bytes of
// scratch.
template <class Key>
struct tagged {
  words_of<Key> words;
  unsigned tag;

  COHORT_DEVICE Key key() const { return detail::from_bytes<Key>(words); }
};

// The bits of a position, which are enough for the most keys that a group may sort.
inline constexpr unsigned position_bits = 16;

// The order of keys by their ordered bits (an unsigned integer that compares as the key does), and then by a tag of
// `TagBits` bits. If both fit 64 bits, a record is one integer with the tag lowest.
template <class Key, unsigned TagBits>
struct bits_order {
  using bits = ordered_t<Key>;
  static constexpr unsigned width = 8 * sizeof(Key) + TagBits;
  static constexpr bool packs = width <= 64;
  // 48-bit integers keep their order when they are read as doubles. That comparison is one instruction on the idle FP64
  // pipe, rather than two on the busy integer pipe.
  static constexpr bool compares_as_double = arch::has_fast_doubles && sizeof(Key) == 4 && TagBits == position_bits;
  using record = conditional_t<width <= 32, unsigned, conditional_t<packs, uint64_t, tagged<bits>>>;

  COHORT_DEVICE static record make(bits key, [[maybe_unused]] unsigned tag) {
    if constexpr (TagBits == 0) {
      return key;
    } else if constexpr (packs) {
      return record{key} << TagBits | tag;
    } else {
      return {detail::from_bytes<words_of<bits>>(key), tag};
    }
  }

  COHORT_DEVICE static bits key(const record& r) {
    if constexpr (packs) {
      return static_cast<bits>(r >> TagBits);
    } else {
      return r.key();
    }
  }

  COHORT_DEVICE static unsigned tag(const record& r) {
    if constexpr (packs) {
      return static_cast<unsigned>(r) & low_bits(TagBits);
    } else {
      return r.tag;
    }
  }

  COHORT_DEVICE static bool before(const record& a, const record& b) {
    if constexpr (compares_as_double) {
      return detail::from_bytes<double>(a) < detail::from_bytes<double>(b);
    } else if constexpr (packs) {
      return a < b;
    } else {
      return arch::is_less_wide(a.key(), a.tag, b.key(), b.tag);
    }
  }

  COHORT_DEVICE static unsigned count_if_before(unsigned count, const record& a, const record& b) {
    if constexpr (packs) {
      return arch::count_if_less(count, a, b);
    } else {
      return count + (before(a, b) ? 1 : 0);
    }
  }
};

// Equal integers cannot be told apart, so without values they need no position.
template <class Key>
using keys_order = bits_order<Key, 0>;

template <class Key>
using stable_order = bits_order<Key, position_bits>;

// The order of keys by the user's comparison, and then by position. The comparison is never called on a key past the
// valid count. `Full` says that there are none.
template <class Key, class Less, bool Full>
struct user_order {
  using record = tagged<Key>;
  static constexpr bool compares_as_double = false;

  mutable Less less;
  bool descending;
  unsigned count;

  COHORT_DEVICE bool before(const record& a, const record& b) const {
    const bool a_earlier = a.tag < b.tag;
    if (!Full && max_of(a.tag, b.tag) >= count) return a_earlier;
    // One call decides: the record from the later position goes first only if its key is strictly before the other.
    const bool exchanged = a_earlier != descending;
    return detail::is_before(less, detail::choose(exchanged, b, a).key(), detail::choose(exchanged, a, b).key()) !=
           a_earlier;
  }
};

template <class Order>
inline constexpr bool is_user_order = false;

template <class Key, class Less, bool Full>
inline constexpr bool is_user_order<user_order<Key, Less, Full>> = true;

// Inverted ordered bits sort the other way round.
template <class Key>
COHORT_DEVICE ordered_t<Key> invert_if(ordered_t<Key> bits, bool descending) {
  return bits ^ (descending ? highest_ordered<Key> : 0);
}

}  // namespace cohort::detail
