// The order that a call's options give its keys, for the kernels of a whole sort.
#pragma once

#include <cohort/partition/host/table.cuh>
#include <cohort/sort/argsort.cuh>

namespace cohort::detail {

// A block that sorts a tile has `sort_threads`, or twice as many.
using sort_block = this_block<hierarchy<max_block_size<2 * sort_threads>>>;

// A key with its row: no two are equal, so no distribution of keys can crowd between two of them.
template <class Key>
struct splitter {
  words_of<Key> key;
  uint64_t row;
};

// `Comparison` is a `by` and `Field` is `bits`, or either is `no_option`.
template <class Key, class Comparison, class Field>
struct key_order {
  using key = Key;
  static constexpr bool by_user = !is_same_v<Comparison, no_option>;

  // A block sorts so many keys a thread at once, in 96 bytes.
  static constexpr auto items =
      static_cast<unsigned>(min_of(next_power_of_two(max_of(96 / sizeof(tagged<Key>), 1) + 1) / 2, 8));
  using held_keys = cuda::std::array<Key, items>;
  using origins = cuda::std::array<unsigned, items>;

  // Whether the order is that of a code of at most 16 bits: always, or for some `bits`.
  static constexpr bool is_narrow = !by_user && sizeof(Key) <= 2;
  static constexpr bool may_be_narrow = is_narrow || !is_same_v<Field, no_option>;

  Comparison comparison;
  Field field;
  bool descending;

  // Sorts the first `count` of a block's striped keys, in the launch's dynamic shared memory.
  COHORT_DEVICE origins sort_tile(held_keys& keys, unsigned count) const {
    origins from{};
    cohort::argsort(sort_block{}, keys, from, comparison, field, descending_if{descending}, valid{count}, striped,
                    scratch{cuda::std::span{cohort::dynamic_shared(), arch::dynamic_shared_bytes()}});
    return from;
  }

  // How many low bits of a code can differ.
  [[nodiscard]] unsigned width() const {
    if constexpr (is_same_v<Field, no_option>) {
      return 8 * sizeof(Key);
    } else {
      return static_cast<unsigned>(field.last - field.first);
    }
  }

  COHORT_DEVICE ordered_t<Key> code_of(const Key& value) const {
    if constexpr (is_same_v<Field, no_option>) {
      return detail::invert_if<Key>(detail::to_ordered(value), descending);
    } else {
      return detail::invert_if<Key>(detail::bits_of_key(value, field), descending);
    }
  }

  COHORT_DEVICE bool before(const Key& a, const Key& b) const {
    if constexpr (by_user) {
      auto less = comparison.less;
      return detail::is_before(less, detail::choose(descending, b, a), detail::choose(descending, a, b));
    } else {
      return code_of(a) < code_of(b);
    }
  }
};

}  // namespace cohort::detail
