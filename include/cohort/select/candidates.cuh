// What the top-k algorithms share: the order of candidates, and the options.
#pragma once

#include <cohort/reduce/candidates.cuh>
#include <cohort/sort/options.cuh>
#include <cohort/sort/records.cuh>

namespace cohort {

// Select the least rather than the greatest.
COHORT_CONSTANT detail::flag_option<detail::kinds::smallest> smallest{};

// The most results that top_k can return.
inline constexpr unsigned max_top_k = 2048;

namespace detail {

// Who is handed a result: whichever member has it, or for result i the member of rank i.
enum class results_go : unsigned char { anywhere, by_rank };

enum class result_order : unsigned char { best_first, any };

// Keys in the sort's order, as bits of which the lowest are the best.
template <class Key, extreme Best>
struct radix_ranking {
  COHORT_DEVICE static ordered_t<Key> bits(const Key& key) {
    return detail::invert_if<Key>(detail::to_ordered(key), Best == extreme::greatest);
  }
  COHORT_DEVICE static bool beats(const Key& a, const Key& b) { return bits(a) < bits(b); }
};

template <class Less, extreme Best>
struct user_ranking {
  mutable Less less;

  template <class Key>
  COHORT_DEVICE bool beats(const Key& a, const Key& b) const {
    return Best == extreme::least ? detail::is_before(less, a, b) : detail::is_before(less, b, a);
  }
};

// Whether `a` comes before `b` in the results: by the better key, then the lower index.
template <class Ranking, class Candidate>
COHORT_DEVICE bool precedes(const Ranking& ranking, const Candidate& a, const Candidate& b) {
  return a.index < b.index ? !ranking.beats(b.value, a.value) : ranking.beats(a.value, b.value);
}

}  // namespace detail
}  // namespace cohort
