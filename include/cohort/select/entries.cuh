// The elements that a selection holds, and their order: by key, and then by position, so no two are equal.
#pragma once

#include <cohort/select/candidates.cuh>

namespace cohort::detail {

// It is made of words, so that it has no padding.
template <class Stored, class Index>
struct entry {
  words_of<Stored> key_words;
  words_of<Index> index_words;

  COHORT_DEVICE static entry of(const Stored& key, Index index) {
    return {detail::from_bytes<words_of<Stored>>(key), detail::from_bytes<words_of<Index>>(index)};
  }

  COHORT_DEVICE Stored key() const { return detail::from_bytes<Stored>(key_words); }
  COHORT_DEVICE Index index() const { return detail::from_bytes<Index>(index_words); }
};

// An order turns keys into what is `stored`, and back. A `probe` is an entry that has been prepared for many
// comparisons. This one serves any keys.
template <class Key, class Index, class Ranking>
class entry_order {
 public:
  using stored = Key;
  using index = Index;
  using item = entry<stored, Index>;
  using probe = indexed<Key, Index>;

  COHORT_DEVICE explicit entry_order(const Ranking& ranking) : ranking_(ranking) {}

  COHORT_DEVICE static stored encode(const Key& key) { return key; }
  COHORT_DEVICE static Key decode(const stored& key) { return key; }
  COHORT_DEVICE static probe prepare(const item& own) { return {own.key(), own.index()}; }

  COHORT_DEVICE bool is_earlier(const stored& key, const probe& own) const { return ranking_.beats(key, own.value); }
  COHORT_DEVICE bool is_no_later(const stored& key, const probe& own) const { return !ranking_.beats(own.value, key); }

 private:
  Ranking ranking_;
};

// Keys in their own order are stored as unsigned codes. A code gives back the very key, so the two zeros have two
// codes, side by side, and likewise all the NaNs.
template <class Key, class Index>
class entry_order<Key, Index, ranking<absent>> {
 public:
  using stored = ordered_t<Key>;
  using index = Index;
  using item = entry<stored, Index>;

  // The codes of the keys that are equal to its own.
  struct probe {
    stored first;
    stored last;
    Index index;
  };

  COHORT_DEVICE explicit entry_order(const ranking<absent>& ranking) : flip_(ranking.greatest_first ? top : 0) {}

  // The total order starts with the negative NaNs, and a rotation takes them to the others.
  COHORT_DEVICE stored encode(const Key& key) const { return ((detail::to_total_order(key) - nans()) & top) ^ flip_; }
  COHORT_DEVICE Key decode(stored code) const { return detail::from_total_order<Key>(((code ^ flip_) + nans()) & top); }

  COHORT_DEVICE probe prepare(const item& own) const {
    if constexpr (signed_float<Key>) {
      const stored first_nan = flip_ == 0 ? top - 2 * nans() + 1 : 0;
      const stored first_zero = flip_ == 0 ? top / 2 - nans() : top / 2 + nans();
      const bool is_nan = own.key() - first_nan < 2 * nans();
      const bool is_zero = own.key() - first_zero < 2;
      const stored first = is_nan ? first_nan : is_zero ? first_zero : own.key();
      return {first, first + (is_nan ? 2 * nans() - 1 : is_zero ? 1 : 0), own.index()};
    } else {
      return {own.key(), own.key(), own.index()};
    }
  }

  COHORT_DEVICE static bool is_earlier(stored code, const probe& own) { return code < own.first; }
  COHORT_DEVICE static bool is_no_later(stored code, const probe& own) { return code <= own.last; }

 private:
  static constexpr stored top = highest_ordered<Key>;

  // Of each sign.
  COHORT_CONSTEXPR static stored nans() {
    if constexpr (signed_float<Key>) {
      return float_format<Key>::sign - 1 - float_format<Key>::greatest;
    } else {
      return 0;
    }
  }

  stored flip_;
};

template <class Order>
COHORT_DEVICE bool comes_before(const Order& order, const typename Order::stored& key, typename Order::index index,
                                const typename Order::probe& own) {
  const bool is_earlier = order.is_earlier(key, own);
  const bool is_no_later = order.is_no_later(key, own);
  return is_earlier | (is_no_later & (index < own.index));
}

template <class Order>
COHORT_DEVICE bool comes_before(const Order& order, const typename Order::item& other,
                                const typename Order::probe& own) {
  return detail::comes_before(order, other.key(), other.index(), own);
}

// A place in the order, just before where the entry `at` would be. An open cut is the start or the end.
template <class Entry>
struct cut {
  Entry at;
  bool is_open;

  COHORT_DEVICE static cut open() { return {{}, true}; }
  COHORT_DEVICE static cut before(const Entry& own) { return {own, false}; }
  COHORT_DEVICE static cut after(const Entry& own) { return {Entry::of(own.key(), own.index() + 1), false}; }
};

}  // namespace cohort::detail
