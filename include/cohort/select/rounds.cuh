// Top-k in k rounds, each of which finds the next best. Both forms call `deliver(i, value, index)` for result i in the
// member whose rank is i modulo the team's size.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/sort/networks.cuh>
#include <cohort/transport/threads.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

template <class Team, class Data>
using rounds_layout = either<fold_layout<Team, indexed<element_t<Data>, position_t<Team, Data>>>,
                             fold_layout<Team, ordered_t<element_t<Data>>>, read_thread_layout<Team, unsigned>>;

// The plain path, for any data, order and team: each round looks through everything for the best after the last.
template <class Team, class Data, class Arrangement, class Ranking, class Memory, class Deliver>
COHORT_DEVICE void select_by_scanning(const Team& team, const Data& data, const Arrangement& where, unsigned k,
                                      const Ranking& ranking, const Memory& memory, Deliver deliver) {
  using candidate = indexed<element_t<Data>, position_t<Team, Data>>;
  using index = decltype(candidate::index);
  constexpr index nobody = ~index{0};
  const auto better = [&](const candidate& a, const candidate& b) {
    return detail::choose(a.index == nobody || (b.index != nobody && detail::precedes(ranking, b, a)), b, a);
  };
  const candidate none{detail::blank<element_t<Data>>(), nobody};
  candidate last = none;
  candidate own = none;
  candidate kept = none;
  for (unsigned i = 0; i < k; ++i) {
    // A thread's best stays its best until it has been taken.
    if (own.index == last.index) {
      detail::overwrite(own, none);
      detail::for_each_element<1>(team, data, where, [&](const element_t<Data>& value, index position) {
        const candidate next{value, position};
        if (i == 0 || detail::precedes(ranking, last, next)) detail::overwrite(own, better(own, next));
      });
    }
    detail::overwrite(last, detail::reduce_values(team, own, better, everyone{}, memory));

    // Each member keeps a result until all have one, so that the outputs of so few may replace the data.
    const unsigned keeper = i % team.size();
    if (team.thread_rank() == keeper) detail::overwrite(kept, last);
    if (keeper + 1 < team.size() && i + 1 < k) continue;
    if constexpr (memory_range<Data>) team.sync_aligned();
    if (team.thread_rank() <= keeper) deliver(i - keeper + team.thread_rank(), kept.value, kept.index);
  }
}

// For items with an order of their own: each thread sorts its items once, and in each round the winner drops its first.
template <extreme Best, class Team, class Items, class Arrangement, class Memory, class Deliver>
COHORT_DEVICE void select_by_popping(const Team& team, const Items& data, const Arrangement& where, unsigned k,
                                     const Memory& memory, Deliver deliver) {
  using key = element_t<Items>;
  using bits = ordered_t<key>;
  using order = bits_order<key, 32>;
  constexpr unsigned n = item_count<Items>;
  constexpr unsigned nobody = ~0U;
  const auto spent = order::make(highest_ordered<key>, nobody);

  cuda::std::array<typename order::record, n> queue;
  COHORT_UNROLL
  for (unsigned j = 0; j < n; ++j) {
    queue[j] = detail::choose(
        where.holds(j),
        order::make(radix_ranking<key, Best>::bits(detail::copy_of(detail::item(data, j))), where.position(j)), spent);
  }
  detail::sort_own(order{}, queue);

  for (unsigned first = 0; first < k; first += team.size()) {
    const unsigned batch = min_of(k - first, team.size());
    bits won = 0;
    unsigned origin = 0;
    for (unsigned i = 0; i < batch; ++i) {
      const bits head = order::key(queue[0]);
      const unsigned position = order::tag(queue[0]);
      const bits best = detail::reduce_values(team, head, minimum_op{}, everyone{}, memory);
      const unsigned winner =
          detail::reduce_values(team, head == best ? position : nobody, minimum_op{}, everyone{}, memory);
      COHORT_UNROLL
      for (unsigned j = 0; j < n; ++j)
        queue[j] = detail::choose(position != winner, queue[j], j + 1 < n ? queue[j + 1] : spent);
      if (team.thread_rank() == i) {
        won = best;
        origin = winner;
      }
    }

    const bool has_result = team.thread_rank() < batch;
    won = detail::invert_if<key>(won, Best == extreme::greatest);
    key value = detail::from_ordered<key>(won);
    if constexpr (signed_float<key>) {
      if (detail::any_thread(team, has_result && detail::is_ambiguous<key>(won), memory)) [[unlikely]] {
        COHORT_UNROLL
        for (unsigned j = 0; j < n; ++j) {
          // A word at a time, which shares the reductions' scratch.
          auto offered = detail::from_bytes<words_of<key>>(detail::copy_of(detail::item(data, j)));
          for (unsigned& word : offered) word = detail::read_thread(team, word, where.rank_at(origin), memory);
          if (where.item_at(origin) == j) detail::overwrite(value, detail::from_bytes<key>(offered));
        }
      }
    }
    if (has_result) deliver(first + team.thread_rank(), value, origin);
  }
}

}  // namespace cohort::detail
