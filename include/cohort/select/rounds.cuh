// Top-k in k rounds, each of which finds the next best element by a reduction over the team. Both algorithms here call
// `deliver(i, value, index)` for result i in the member whose rank is i modulo the team's size.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/sort/networks.cuh>
#include <cohort/transport/threads.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

template <class Team, class Data>
using rounds_layout = either<fold_layout<Team, indexed<element_t<Data>, position_t<Team, Data>>>,
                             fold_layout<Team, ordered_t<element_t<Data>>>, read_thread_layout<Team, unsigned>>;

// A thread's best few candidates, in order.
template <class Candidate, size_t Depth, class Ranking>
struct thread_queue {
  const Ranking& order;
  cuda::std::array<Candidate, Depth> best;

  COHORT_DEVICE bool overtakes(const Candidate& newcomer, const Candidate& holder) const {
    return !detail::exists(holder) || detail::precedes(order, newcomer, holder);
  }

  COHORT_DEVICE void offer(const Candidate& newcomer) {
    if (!overtakes(newcomer, best[Depth - 1])) return;
    detail::overwrite(best[Depth - 1], newcomer);
    bool rises = true;
    COHORT_UNROLL
    for (size_t j = Depth - 1; j > 0; --j) {
      rises = (!may_be_inconsistent<Ranking> || rises) & overtakes(newcomer, best[j - 1]);
      detail::overwrite(best[j], detail::choose(rises, best[j - 1], best[j]));
      detail::overwrite(best[j - 1], detail::choose(rises, newcomer, best[j - 1]));
    }
  }

  COHORT_DEVICE void pop() {
    COHORT_UNROLL
    for (size_t j = 0; j + 1 < Depth; ++j) detail::overwrite(best[j], best[j + 1]);
    best[Depth - 1].index = no_index<Candidate>;
  }
};

// Follows a user's order until it is revoked for contradicting itself. After that all keys tie, so positions decide.
template <class Ranking>
struct revocable_ranking {
  Ranking order;
  bool is_revoked = false;

  template <class Key>
  COHORT_DEVICE bool beats(const Key& a, const Key& b) const {
    return !is_revoked && order.beats(a, b);
  }
};

// The general algorithm, for any data, order and team. Each thread queues its best few elements, and each round takes
// the best of the queues' heads. The queues are refilled from the data only when one of them has run out.
//
// A refill skips the elements up to the last result. If those are not the results that came from this thread, the order
// is inconsistent, and the selection starts again without it.
template <size_t MostResults, class Team, class Data, class Arrangement, class Ranking, class Memory, class Deliver>
COHORT_DEVICE void select_by_queues(const Team& team, const Data& data, const Arrangement& where,
                                    typename Team::index_type k, const Ranking& ranking, const Memory& memory,
                                    Deliver deliver) {
  constexpr bool is_wary = may_be_inconsistent<Ranking>;
  conditional_t<is_wary, revocable_ranking<Ranking>, Ranking> order{ranking};
  using key = element_t<Data>;
  using index = position_t<Team, Data>;
  using candidate = indexed<key, index>;  // the index is twice the position, plus 1 for the last of a queue
  constexpr int loads_in_flight = 4;
  constexpr int queue_bytes = 128;
  constexpr int least_depth = 2;
  constexpr int most_depth = 8;
  constexpr size_t depth = min_of(min_of(max_of(queue_bytes / sizeof(candidate), least_depth), most_depth),
                                  min_of(MostResults, item_count<Data>));
  constexpr index contradiction = no_index<candidate> - 1;
  thread_queue<candidate, depth, decltype(order)> queue{order, detail::blank<cuda::std::array<candidate, depth>>()};
  const auto better = [&](const candidate& a, const candidate& b) {
    if (is_wary && (a.index == contradiction || b.index == contradiction)) return candidate{a.value, contradiction};
    return detail::choose(detail::exists(b) && queue.overtakes(b, a), b, a);
  };

  auto last = detail::no_candidate<candidate>();
  candidate kept = last;
  typename Team::index_type keeper = 0;
  uint64_t given = 0;
  COHORT_NO_UNROLL
  for (typename Team::index_type i = 0; i < k; ++i) {
    if (last.index % 2 == 1) {
      for (candidate& held : queue.best) held.index = no_index<candidate>;
      uint64_t passed_over = 0;
      detail::for_each_element<loads_in_flight, 1>(team, data, where, [&](const key& value, index position) {
        const candidate next{value, 2 * position};
        if (i == 0 || detail::precedes(order, last, next)) {
          queue.offer(next);
        } else if (is_wary) {
          passed_over += detail::fingerprint(position);
        }
      });
      if constexpr (depth < item_count<Data>) queue.best[depth - 1].index |= 1;
      if (is_wary && passed_over != given) queue.best[0].index = contradiction;
    }
    detail::overwrite(last, detail::reduce_values(team, queue.best[0], better, everyone{}, memory));
    if constexpr (is_wary) {
      // In these teams several threads finish a fold, and an inconsistent order may give them different answers. So all
      // take the first thread's.
      if constexpr (Team::kind == reach::threads || !Team::within_block) {
        const auto first = [](const candidate& a, const candidate& /*b*/) { return a; };
        detail::overwrite(last, detail::reduce_values(team, last, first, everyone{}, memory));
      }
      if (last.index == contradiction) [[unlikely]] {
        order.is_revoked = true;
        last.index = no_index<candidate>;
        given = keeper = 0;
        i = ~decltype(i){0};  // the next round is the first
        continue;
      }
      if (queue.best[0].index == last.index) given += detail::fingerprint(last.index / 2);
    }
    if (queue.best[0].index == last.index) queue.pop();

    // Results are delivered only once every member has one, or at the end. So if k is at most the team's size, the
    // outputs may overwrite the data.
    if (team.thread_rank() == keeper) detail::overwrite(kept, last);
    if (++keeper < team.size() && i + 1 < k) continue;
    if constexpr (memory_range<Data>) team.sync_aligned();
    if (team.thread_rank() < keeper) deliver(i + 1 - keeper + team.thread_rank(), kept.value, kept.index / 2);
    keeper = 0;
  }
}

// The algorithm for items in registers, in the keys' own order. Each thread sorts its items once. In each round, the
// thread with the best first item pops it.
template <extreme Best, class Team, class Items, class Arrangement, class Memory, class Deliver>
COHORT_DEVICE void select_by_popping(const Team& team, const Items& data, const Arrangement& where, unsigned k,
                                     const Memory& memory, Deliver deliver) {
  using key = element_t<Items>;
  using bits = ordered_t<key>;
  constexpr unsigned n = item_count<Items>;
  // A narrow key and its position fit in one word, so that a round takes one reduction and not two.
  constexpr bool is_word = sizeof(key) <= 2 && Team::within_block && n * Team::max_size < 1U << position_bits;
  using order = bits_order<key, is_word ? position_bits : 32>;
  constexpr unsigned nobody = low_bits(is_word ? position_bits : 32);
  const auto spent = order::make(highest_ordered<key>, nobody);

  cuda::std::array<typename order::record, n> queue;
  COHORT_UNROLL
  for (unsigned j = 0; j < n; ++j) {
    queue[j] = detail::choose(
        where.holds(j),
        order::make(detail::ranked_bits<Best>(detail::copy_of(detail::item(data, j))), where.position(j)), spent);
  }
  detail::sort_own(order{}, queue);

  for (unsigned first = 0; first < k; first += team.size()) {
    const unsigned batch = min_of(k - first, team.size());
    auto kept = spent;
    for (unsigned i = 0; i < batch; ++i) {
      auto winner = queue[0];
      if constexpr (is_word) {
        winner = detail::reduce_values(team, winner, minimum_op{}, everyone{}, memory);
      } else {
        const bits head = order::key(winner);
        const bits best = detail::reduce_values(team, head, minimum_op{}, everyone{}, memory);
        winner = order::make(best, detail::reduce_values(team, head == best ? order::tag(winner) : nobody, minimum_op{},
                                                         everyone{}, memory));
      }
      const bool stays = order::tag(queue[0]) != order::tag(winner);
      COHORT_UNROLL
      for (unsigned j = 0; j < n; ++j) queue[j] = detail::choose(stays, queue[j], j + 1 < n ? queue[j + 1] : spent);
      kept = detail::choose(team.thread_rank() == i, winner, kept);
    }

    const bool has_result = team.thread_rank() < batch;
    const bits won = detail::invert_if<key>(order::key(kept), Best == extreme::greatest);
    const unsigned origin = has_result ? order::tag(kept) : 0;
    key value = detail::from_ordered<key>(won);
    if constexpr (signed_float<key>) {
      if (detail::any_thread(team, has_result && detail::is_ambiguous<key>(won), memory)) [[unlikely]] {
        COHORT_UNROLL
        for (unsigned j = 0; j < n; ++j) {
          // Zeros and NaNs cannot be decoded, so they are fetched from their threads. That goes a word at a time, which
          // needs no more scratch than the reductions.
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
