// Quickselect with weights, for any data, order and team. It only compares and reduces. It moves no elements, so it
// reads all the data again for each pivot: about 2 ln n times.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/select/masses.cuh>

namespace cohort::detail {

template <class Team, class Candidate>
using pivots_layout = either<fold_layout<Team, uint64_t>, fold_layout<Team, Candidate>>;

// An operator that keeps one of two candidates, either of which may be missing. If both exist, it keeps the second if
// `prefers(second, first)`.
template <class Prefers>
struct keep_preferred {
  Prefers prefers;

  template <class Candidate>
  COHORT_DEVICE Candidate operator()(const Candidate& a, const Candidate& b) const {
    return detail::choose(detail::exists(b) && (!detail::exists(a) || prefers(b, a)), b, a);
  }
};

// Orders candidates by a hash of their positions, so that the first of a set is a random pivot.
struct is_luckier {
  COHORT_DEVICE static unsigned luck(uint64_t position) {
    const unsigned mixed = (static_cast<unsigned>(position) + 1) * golden_ratio;
    return (mixed ^ mixed >> 15) * golden_ratio;
  }

  template <class Candidate>
  COHORT_DEVICE bool operator()(const Candidate& a, const Candidate& b) const {
    return luck(a.index) < luck(b.index);
  }
};

// The element that `prefers` puts before all others. `for_each(visit)` calls `visit(key, position, mass)` for each of
// this thread's elements.
template <class Candidate, class Team, class ForEach, class Prefers, class Memory>
COHORT_DEVICE Candidate most_preferred(const Team& team, const ForEach& for_each, Prefers prefers,
                                       const Memory& memory) {
  const keep_preferred<Prefers> keep{prefers};
  auto own = detail::no_candidate<Candidate>();
  for_each([&](const decltype(Candidate::value)& key, decltype(Candidate::index) position, uint64_t /*mass*/) {
    detail::overwrite(own, keep(own, Candidate{key, position}));
  });
  return detail::reduce_values(team, own, keep, everyone{}, memory);
}

// What one pass over the data finds among the elements that are still in question.
template <class Candidate>
struct pivot_tally {
  uint64_t weight;    // the mass of those up to and including the pivot
  uint64_t count;     // of them all
  Candidate earlier;  // the next pivot on each side of it
  Candidate later;
};

// The state of a search for the first element of the order at which the running mass reaches `needed`, or else the
// last. The elements still in question lie between `too_early` and `late_enough`.
template <class Candidate>
struct pivot_search {
  using tally = pivot_tally<Candidate>;

  Candidate pivot;
  uint64_t needed;
  Candidate too_early;
  Candidate late_enough;
  uint64_t in_question = ~uint64_t{0};

  COHORT_DEVICE pivot_search(const Candidate& first_pivot, uint64_t mass)
      : pivot(first_pivot), needed(mass), too_early(detail::no_candidate<Candidate>()), late_enough(too_early) {}

  COHORT_DEVICE bool is_over() const { return !detail::exists(pivot); }
  COHORT_DEVICE bool reaches(uint64_t weight) const { return weight >= needed; }
  COHORT_DEVICE Candidate result() const { return detail::choose(detail::exists(late_enough), late_enough, too_early); }

  // Tallies this thread's elements against the pivot.
  template <class ForEach, class Ranking>
  COHORT_DEVICE tally read(const ForEach& for_each, const Ranking& order) const {
    const keep_preferred<is_luckier> draw{};
    tally own{0, 0, detail::no_candidate<Candidate>(), detail::no_candidate<Candidate>()};
    for_each([&](const decltype(Candidate::value)& key, decltype(Candidate::index) position, uint64_t mass) {
      const Candidate next{key, position};
      if (detail::precedes(order, pivot, next)) {
        if (detail::exists(late_enough) && !detail::precedes(order, next, late_enough)) return;
        detail::overwrite(own.later, draw(own.later, next));
      } else {
        if (detail::exists(too_early) && !detail::precedes(order, too_early, next)) return;
        own.weight = saturating_plus{}(own.weight, mass);
        if (position != pivot.index) detail::overwrite(own.earlier, draw(own.earlier, next));
      }
      ++own.count;
    });
    return own;
  }

  // Keeps the side of the pivot that has the answer. With a consistent order, fewer elements are in question each time.
  // The search stops if they are not fewer, so with any other order it may stop anywhere.
  COHORT_DEVICE void narrow(uint64_t weight, uint64_t count, const Candidate& next_pivot) {
    const bool is_late = reaches(weight);
    needed -= is_late ? 0 : weight;
    detail::overwrite(late_enough, detail::choose(is_late, pivot, late_enough));
    detail::overwrite(too_early, detail::choose(is_late, too_early, pivot));
    detail::overwrite(pivot, detail::choose(count < in_question, next_pivot, detail::no_candidate<Candidate>()));
    in_question = count;
  }
};

template <class Candidate, class Team, class ForEach, class Ranking, class Memory>
COHORT_DEVICE Candidate select_by_pivots(const Team& team, const ForEach& for_each, const Ranking& order,
                                         uint64_t needed, const Memory& memory) {
  pivot_search<Candidate> search(detail::most_preferred<Candidate>(team, for_each, is_luckier{}, memory), needed);
  COHORT_NO_UNROLL
  while (!search.is_over()) {
    const auto own = search.read(for_each, order);
    const uint64_t weight = detail::reduce_values(team, own.weight, saturating_plus{}, everyone{}, memory);
    uint64_t count = search.in_question - 1;
    if constexpr (may_be_inconsistent<Ranking>)
      count = detail::reduce_values(team, own.count, plus_op{}, everyone{}, memory);
    const Candidate next = detail::choose(search.reaches(weight), own.earlier, own.later);
    search.narrow(weight, count, detail::reduce_values(team, next, keep_preferred<is_luckier>{}, everyone{}, memory));
  }
  return search.result();
}

}  // namespace cohort::detail
