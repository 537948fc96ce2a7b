// The buffer of a `top_k_accumulator`: unordered candidates in shared memory. When it fills up, the team drops the
// worst by a quickselect, or by a bitonic sort if the order is a user's.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// The start of a buffer. The entries follow it in memory.
struct alignas(arch::vector_bytes) buffer_header {
  uint64_t claim;  // has a special value while an accumulator owns the buffer
  unsigned count;  // of entries; a team inside a warp uses `buffer_state::count` instead

  template <class Entry>
  COHORT_DEVICE Entry get(unsigned slot) const {
    return detail::read_cell<Entry>(reinterpret_cast<const cell<sizeof(Entry)>*>(this + 1) + slot);
  }

  template <class Entry>
  COHORT_DEVICE void set(unsigned slot, const Entry& entry) {
    detail::write_cell(reinterpret_cast<cell<sizeof(Entry)>*>(this + 1) + slot, entry);
  }

  // The lanes in the mask `entering` store their entries after the first `used`. Every lane's `used` grows to match.
  template <class Entry>
  COHORT_DEVICE void append(unsigned entering, unsigned lane, bool enters, const Entry& entry, unsigned& used) {
    if (enters) set(used + arch::popcount(entering & low_bits(lane)), entry);
    used += arch::popcount(entering);
  }
};

// What every member knows of a buffer.
template <class T>
struct buffer_state {
  indexed<T> threshold;  // only what precedes it can be among the best
  bool has_threshold;
  unsigned count;
  unsigned adds_left;  // how often every member may add before the count is looked at again
};

template <class Team, class T, class Ranking, class Memory>
struct candidate_buffer {
  using entry = indexed<T>;
  static constexpr bool by_ballots = Team::kind == reach::lanes;

  Team team;
  Ranking order;
  Memory memory;
  buffer_header* header;
  unsigned capacity;  // at least k plus the team's size
  unsigned k;

  // Syncs, and leaves room for an entry from each member.
  COHORT_DEVICE buffer_state<T> make_room(buffer_state<T> state) const {
    team.sync_aligned();
    if constexpr (!by_ballots) state.count = header->count;
    constexpr int slack_divisor = by_ballots ? 8 : 4;  // of the spare room
    const unsigned slack = (capacity - team.size() - k) / slack_divisor;
    if (by_ballots || state.count + slack / 2 + team.size() > capacity) prune(state, slack);
    return ready(state);
  }

  // Syncs, and leaves just the best k, in order.
  COHORT_DEVICE buffer_state<T> sort(buffer_state<T> state) const {
    team.sync_aligned();
    if constexpr (!by_ballots) state.count = header->count;
    if (state.count > k) prune(state, 0);
    sort_entries(state.count);
    return ready(state);
  }

 private:
  // A bitonic network in which every comparison ascends. So it takes any `count`: missing entries act as the worst.
  COHORT_DEVICE void sort_entries(unsigned count) const {
    COHORT_NO_UNROLL
    for (unsigned width = 2; width / 2 < count; width *= 2) {
      COHORT_NO_UNROLL
      for (unsigned distance = width / 2; distance > 0; distance /= 2) {
        put_pairs_in_order(count, distance, distance == width / 2 ? width - 1 : distance);
        team.sync_aligned();
      }
    }
  }

  // Keeps the best k entries, and at most `slack` others. A user's order takes the sorting network, which only
  // exchanges entries, and so loses none even if the order contradicts itself.
  COHORT_DEVICE void prune(buffer_state<T>& state, [[maybe_unused]] unsigned slack) const {
    if constexpr (may_be_inconsistent<Ranking>) {
      team.sync_aligned();
      sort_entries(state.count);
      detail::overwrite(state, {get(k - 1), true, k, 0});
    } else {
      quickselect(state, slack);
    }
    if (!by_ballots && team.is_root()) header->count = state.count;
    team.sync_aligned();
  }

  COHORT_DEVICE entry get(unsigned slot) const { return header->get<entry>(slot); }
  COHORT_DEVICE void set(unsigned slot, const entry& value) const { header->set(slot, value); }

  COHORT_DEVICE buffer_state<T> ready(buffer_state<T> state) const {
    team.sync_aligned();
    if constexpr (!by_ballots) state.adds_left = (capacity - state.count) / team.size();
    return state;
  }

  COHORT_DEVICE void put_pairs_in_order(unsigned count, unsigned distance, unsigned mask) const {
    COHORT_NO_UNROLL
    for (unsigned pair = team.thread_rank();; pair += team.size()) {
      const unsigned low = 2 * pair - (pair & (distance - 1));
      if (low >= count) return;
      if ((low ^ mask) >= count) continue;
      const entry a = get(low);
      const entry b = get(low ^ mask);
      if (!detail::precedes(order, b, a)) continue;
      set(low, b);
      set(low ^ mask, a);
    }
  }

  // Finds an entry that is the k-th best or at most `slack` places after it, and drops those that follow.
  COHORT_DEVICE void quickselect(buffer_state<T>& state, unsigned slack) const {
    const unsigned count = state.count;
    const unsigned mask = low_bits(bit_width(count - 1));
    const unsigned stride = arch::multiply_high(golden_ratio, mask) | 1;
    auto pivot = detail::blank<entry>();
    entry too_late = pivot;
    bool has_pivot = false;
    bool has_too_late = false;
    unsigned ahead = 0;

    // Each entry is tried as a pivot at most once. The first try is the slot that the right pivot would have if each
    // entry had been better than the one before. Fewer than k entries remain only if some are equal to the pivot, and
    // copies of the pivot then replace those.
    unsigned slot = count - min_of(k + slack / 2, count);
    COHORT_NO_UNROLL
    for (unsigned tried = 0; tried <= mask && (!has_pivot || ahead + 1 < k); ++tried, slot = (slot + stride) & mask) {
      if (slot >= count) continue;
      const entry next = get(slot);
      if ((has_pivot && !detail::precedes(order, pivot, next)) ||
          (has_too_late && !detail::precedes(order, next, too_late)))
        continue;
      unsigned own = 0;
      for (unsigned i = team.thread_rank(); i < count; i += team.size())
        own += detail::precedes(order, get(i), next) ? 1 : 0;
      const unsigned before = detail::reduce_values(team, own, plus_op{}, everyone{}, memory);
      if (before < k + slack) {
        detail::overwrite(pivot, next);
        has_pivot = true;
        ahead = before;
      } else {
        detail::overwrite(too_late, next);
        has_too_late = true;
      }
    }

    keep_before(pivot, count);
    detail::overwrite(state, {pivot, true, max_of(ahead + 1, k), 0});
    for (unsigned i = ahead + team.thread_rank(); i < state.count; i += team.size()) set(i, pivot);
  }

  // Moves the entries that precede `pivot` to the front. An entry only ever moves to a slot that has already been read.
  COHORT_DEVICE void keep_before(const entry& pivot, unsigned count) const {
    team.sync_aligned();
    if (!by_ballots && team.is_root()) header->count = 0;
    [[maybe_unused]] unsigned kept = 0;
    COHORT_NO_UNROLL
    for (unsigned first = 0; first < count; first += team.size()) {
      const unsigned slot = first + team.thread_rank();
      const entry own = get(min_of(slot, count - 1));
      team.sync_aligned();
      const bool stays = (slot < count) & detail::precedes(order, own, pivot);
      if constexpr (by_ballots) {
        if (const unsigned staying = detail::flagged_lanes(team, stays))
          header->append(staying, team.lane(), stays, own, kept);
      } else if (stays) {
        set(arch::atomic_add(&header->count, 1U), own);
      }
    }
    team.sync_aligned();
  }
};

}  // namespace cohort::detail
