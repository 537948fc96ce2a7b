// The entries that a selection holds, and their order. An entry is a key with its position. Entries are ordered by key
// and then by position, so no two are equal.
#pragma once

#include <cohort/select/candidates.cuh>

namespace cohort::detail {

// A stored key and its position. They are kept as words, so that there is no padding.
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

// A mask in which bit j, for j below N, is `one(j)`: a bool, or a float that is 0 or 1. The bits are summed as floats,
// because the floating-point pipe is less busy than the integer one.
template <size_t N, class One>
COHORT_DEVICE unsigned bits_where(One one) {
  static_assert(N <= 16);
  float sum = 0x1p23F;
  COHORT_UNROLL
  for (unsigned j = 0; j < N; ++j) {
    if constexpr (is_same_v<decltype(one(j)), bool>) {
      if (one(j)) sum += static_cast<float>(1U << j);
    } else {
      sum = arch::fused_multiply_add(one(j), static_cast<float>(1U << j), sum);
    }
  }
  return detail::from_bytes<unsigned>(sum) & low_bits(N);
}

// A mask of the keys that come before the probe's key. With `has_ties` it includes those that are equal to it.
template <class Order, class Key, size_t N>
COHORT_DEVICE unsigned keys_before(const Order& order, const cuda::std::array<Key, N>& keys,
                                   const typename Order::probe& own, bool has_ties) {
  if (has_ties) return detail::bits_where<N>([&](unsigned j) { return order.is_no_later(order.encode(keys[j]), own); });
  return detail::bits_where<N>([&](unsigned j) { return order.is_earlier(order.encode(keys[j]), own); });
}

// The order of entries, for any keys. `encode` turns a key into the form that is `stored`, and `decode` turns it back.
// A `probe` is an entry that has been prepared for many comparisons.
template <class Key, class Index, class Ranking>
class entry_order {
 public:
  using stored = Key;
  using key = Key;
  using index = Index;
  using item = entry<stored, Index>;
  static constexpr bool is_consistent = false;
  using probe = indexed<Key, Index>;

  COHORT_DEVICE explicit entry_order(const Ranking& ranking) : ranking_(ranking) {}

  COHORT_DEVICE static stored encode(const Key& key) { return key; }
  COHORT_DEVICE static Key decode(const stored& key) { return key; }
  COHORT_DEVICE static probe prepare(const item& own) { return {own.key(), own.index()}; }

  COHORT_DEVICE bool is_earlier(const stored& key, const probe& own) const { return ranking_.beats(key, own.value); }
  COHORT_DEVICE bool is_no_later(const stored& key, const probe& own) const { return !ranking_.beats(own.value, key); }

  // An entry with the same place in the order, in the form that `precedes` needs.
  COHORT_DEVICE static item canonical(const item& own) { return own; }

  COHORT_DEVICE bool precedes(const item& a, const item& b) const {
    const bool is_earlier = ranking_.beats(a.key(), b.key());
    const bool is_no_later = !ranking_.beats(b.key(), a.key());
    return is_earlier | (is_no_later & (a.index() < b.index()));
  }

  // Whether `keys_before` can take this probe.
  COHORT_DEVICE static bool is_plain(const probe& /*own*/) { return true; }

 private:
  Ranking ranking_;
};

// The order of entries whose keys have no user's comparison. Keys are stored as unsigned codes. Decoding gives back the
// exact bits, so the two zeros have two adjacent codes although they are equal, and likewise all the NaNs.
template <class Key, class Index>
class entry_order<Key, Index, ranking<absent>> {
 public:
  using stored = ordered_t<Key>;
  using key = Key;
  using index = Index;
  using item = entry<stored, Index>;
  static constexpr bool is_consistent = true;

  // The keys that are equal to the probe's key have the codes from `first` to `last`.
  struct probe {
    stored first;
    stored last;
    Index index;
  };

  COHORT_DEVICE explicit entry_order(const ranking<absent>& ranking) : flip_(ranking.greatest_first ? top : 0) {}

  // The total order of floats starts with the negative NaNs. Subtracting their number wraps them round to the end,
  // beside the positive NaNs.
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

  COHORT_DEVICE item canonical(const item& own) const { return item::of(prepare(own).first, own.index()); }

  COHORT_DEVICE static bool precedes(const item& a, const item& b) {
    if constexpr (sizeof(item) == sizeof(uint64_t)) {
      return (uint64_t{a.key()} << 32 | a.index()) < (uint64_t{b.key()} << 32 | b.index());
    } else {
      const bool key_is_less = a.key() < b.key();
      const bool keys_are_equal = a.key() == b.key();
      const bool index_is_less = a.index() < b.index();
      return key_is_less | (keys_are_equal & index_is_less);  // without branches
    }
  }

  COHORT_DEVICE static bool is_plain(const probe& own) { return !is_same_v<Key, float> || own.last - own.first < 2; }
  COHORT_DEVICE bool descends() const { return flip_ != 0; }

 private:
  static constexpr stored top = highest_ordered<Key>;

  // How many bit patterns of each sign are NaNs.
  COHORT_CONSTEXPR static stored nans() {
    if constexpr (signed_float<Key>) {
      return float_format<Key>::sign - 1 - float_format<Key>::greatest;
    } else {
      return 0;
    }
  }

  stored flip_;
};

// `keys_before` for floats, which compares them without encoding them. The probe must not be a NaN. A key that is a NaN
// is less than nothing, and so acts as the greatest.
template <class Index, size_t N>
COHORT_DEVICE unsigned keys_before(const entry_order<float, Index, ranking<absent>>& order,
                                   const cuda::std::array<float, N>& keys,
                                   const typename entry_order<float, Index, ranking<absent>>::probe& own,
                                   bool has_ties) {
  const float pivot = order.decode(own.first);
  const unsigned below =
      has_ties != order.descends()
          ? detail::bits_where<N>([&](unsigned j) { return arch::one_if_less(keys[j], pivot, true); })
          : detail::bits_where<N>([&](unsigned j) { return arch::one_if_less(keys[j], pivot, false); });
  return order.descends() ? below ^ low_bits(N) : below;
}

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
