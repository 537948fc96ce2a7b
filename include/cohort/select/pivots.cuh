// Weighted selection by comparisons alone, for any data, order and team: a quickselect that moves nothing, and so reads
// the data about 2 ln n times.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/select/units.cuh>

namespace cohort::detail {

template <class Team, class Candidate>
using pivots_layout = either<fold_layout<Team, uint64_t>, fold_layout<Team, Candidate>>;

// Of two candidates that may not exist, the second if `prefers(second, first)`.
template <class Prefers>
struct keep_preferred {
  Prefers prefers;

  template <class Candidate>
  COHORT_DEVICE Candidate operator()(const Candidate& a, const Candidate& b) const {
    return detail::choose(detail::exists(b) && (!detail::exists(a) || prefers(b, a)), b, a);
  }
};

// An order of positions that has nothing to do with the data.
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

// The element that `prefers` to all others. `for_each(visit)` calls `visit(key, position, units)` for a thread's share.
template <class Candidate, class Team, class ForEach, class Prefers, class Memory>
COHORT_DEVICE Candidate most_preferred(const Team& team, const ForEach& for_each, Prefers prefers,
                                       const Memory& memory) {
  const keep_preferred<Prefers> keep{prefers};
  auto own = detail::no_candidate<Candidate>();
  for_each([&](const decltype(Candidate::value)& key, decltype(Candidate::index) position, uint64_t /*units*/) {
    detail::overwrite(own, keep(own, Candidate{key, position}));
  });
  return detail::reduce_values(team, own, keep, everyone{}, memory);
}

// The first element of the order at which the running weight has `needed` units, or else the last.
template <class Candidate, class Team, class ForEach, class Ranking, class Memory>
COHORT_DEVICE Candidate select_by_pivots(const Team& team, const ForEach& for_each, const Ranking& order,
                                         uint64_t needed, const Memory& memory) {
  const saturating_plus plus;
  const keep_preferred<is_luckier> draw{};
  const auto none = detail::no_candidate<Candidate>();
  Candidate too_early = none;
  Candidate late_enough = none;
  auto pivot = detail::most_preferred<Candidate>(team, for_each, is_luckier{}, memory);
  COHORT_NO_UNROLL
  while (detail::exists(pivot)) {
    // Among the elements still in question: the weight up to the pivot, and the next pivot on each side of it.
    uint64_t own = 0;
    Candidate earlier = none;
    Candidate later = none;
    for_each([&](const decltype(Candidate::value)& key, decltype(Candidate::index) position, uint64_t units) {
      const Candidate next{key, position};
      if (detail::precedes(order, pivot, next)) {
        if (!detail::exists(late_enough) || detail::precedes(order, next, late_enough))
          detail::overwrite(later, draw(later, next));
      } else if (!detail::exists(too_early) || detail::precedes(order, too_early, next)) {
        own = plus(own, units);
        if (position != pivot.index) detail::overwrite(earlier, draw(earlier, next));
      }
    });
    const uint64_t weight = detail::reduce_values(team, own, plus, everyone{}, memory);
    const bool reaches = weight >= needed;
    needed -= reaches ? 0 : weight;
    detail::overwrite(late_enough, detail::choose(reaches, pivot, late_enough));
    detail::overwrite(too_early, detail::choose(reaches, too_early, pivot));
    detail::overwrite(pivot,
                      detail::reduce_values(team, detail::choose(reaches, earlier, later), draw, everyone{}, memory));
  }
  return detail::choose(detail::exists(late_enough), late_enough, too_early);
}

}  // namespace cohort::detail
