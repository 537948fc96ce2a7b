// The options that the selections have in common, and the order of their candidates. A candidate is a key with its
// position.
#pragma once

#include <cohort/reduce/candidates.cuh>
#include <cohort/sort/options.cuh>
#include <cohort/sort/records.cuh>

namespace cohort::detail::kinds {
struct smallest;
struct max_k;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {
namespace detail {

template <size_t Count>
struct k_bound : flag_option<kinds::max_k> {
  static constexpr size_t count = Count;
};

// The bound that a call puts on its k, or else `dynamic_extent`.
template <class... Options>
inline constexpr size_t most_results = picked_t<kinds::max_k, Options..., k_bound<dynamic_extent>>::count;

// How many bits of a position an output can hold.
template <class Memory>
COHORT_CONSTEXPR int index_bits() {
  if constexpr (number<destination_t<Memory>>) {
    return detail::value_bits<destination_t<Memory>>();
  } else {
    return 64;
  }
}

// Whether `bits` bits can hold every position below `count`.
COHORT_CONSTEXPR bool bits_number(int bits, uint64_t count) {
  return count == 0 || (count - 1) >> min_of(bits, 63) == 0;
}

}  // namespace detail

// The k of a top_k is at most `Count`. The call then takes the registers and scratch for so many, and no more.
template <detail::size_t Count>
  requires(Count > 0)
COHORT_CONSTANT detail::k_bound<Count> max_k{};

// Select the least rather than the greatest.
COHORT_CONSTANT detail::flag_option<detail::kinds::smallest> smallest{};

// The most results that top_k can return on a group below the grid.
inline constexpr unsigned max_top_k = 2048;

namespace detail {

// Which member delivers a result: whichever has it, or for result i the member of rank i.
enum class results_go : unsigned char { anywhere, by_rank };

// Which end of the keys' order a top-k with these options selects.
template <class Key, class... Options>
inline constexpr extreme best_for =
    has_option<smallest, Options...> != order_in<Key, Options...>::is_reversed ? extreme::least : extreme::greatest;

// A key as unsigned bits that compare as in a sort, but inverted if need be, so that the best key has the lowest bits.
template <extreme Best, class Key>
COHORT_DEVICE ordered_t<Key> ranked_bits(const Key& key) {
  return detail::invert_if<Key>(detail::to_ordered(key), Best == extreme::greatest);
}

// An order of keys, in which the better of two `beats` the other. `Comparison` is `by`, or `absent` for the keys' own
// order.
template <class Comparison>
struct ranking {
  mutable Comparison comparison;
  bool greatest_first;

  template <class Key>
  COHORT_DEVICE bool beats(const Key& a, const Key& b) const {
    if constexpr (is_same_v<Comparison, absent>) {
      return bits(a) < bits(b);
    } else {
      return detail::is_before(comparison.less, detail::choose(greatest_first, b, a),
                               detail::choose(greatest_first, a, b));
    }
  }

  template <class Key>
  COHORT_DEVICE ordered_t<Key> bits(const Key& key) const {
    return detail::invert_if<Key>(detail::to_ordered(key), greatest_first);
  }
};

template <class Key, class... Options>
using ranking_t = ranking<typename order_in<Key, Options...>::comparison>;

// The order of a top-k, best first.
template <class Key, class... Options>
COHORT_DEVICE ranking_t<Key, Options...> best_first(const Options&... options) {
  return {order_in<Key, Options...>::comparison_in(options...), best_for<Key, Options...> == extreme::greatest};
}

// The order of a sort.
template <class Key, class... Options>
COHORT_HOST_DEVICE ranking_t<Key, Options...> as_sorted(const Options&... options) {
  return {order_in<Key, Options...>::comparison_in(options...), order_in<Key, Options...>::descends(options...)};
}

template <class Key, class... Options>
concept ranks_by_bits = is_same_v<typename order_in<Key, Options...>::comparison, absent>;

// A user's comparison may contradict itself.
template <class Ranking>
concept may_be_inconsistent = !is_same_v<Ranking, ranking<absent>>;

// A hash of a position. Its sum over a set of positions is a checksum: two sets almost surely have different sums.
COHORT_DEVICE uint64_t fingerprint(uint64_t position) {
  const uint64_t mixed = (position + 1) * 0x9e3779b97f4a7c15U;
  return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93U;
}

// Whether `a` comes before `b` in the results: by the better key, then the lower index.
template <class Ranking, class Candidate>
COHORT_DEVICE bool precedes(const Ranking& order, const Candidate& a, const Candidate& b) {
  if constexpr (!is_same_v<Ranking, ranking<absent>>) {
    return a.index < b.index ? !order.beats(b.value, a.value) : order.beats(a.value, b.value);
  } else if constexpr (sizeof(a.value) <= sizeof(unsigned) && sizeof(a.index) == sizeof(unsigned)) {
    using records = bits_order<decltype(Candidate::value), 32>;
    return records::before(records::make(order.bits(a.value), a.index), records::make(order.bits(b.value), b.index));
  } else {
    const bool is_better = order.beats(a.value, b.value);
    const bool is_no_worse = !order.beats(b.value, a.value);
    return is_better | (is_no_worse & (a.index < b.index));
  }
}

// The index that marks a missing candidate.
template <class Candidate>
inline constexpr auto no_index = ~decltype(Candidate::index){0};

template <class Candidate>
COHORT_DEVICE Candidate no_candidate() {
  return {detail::blank<decltype(Candidate::value)>(), no_index<Candidate>};
}

template <class Candidate>
COHORT_DEVICE bool exists(const Candidate& candidate) {
  return candidate.index != no_index<Candidate>;
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
