// Top-k by radix selection, for a block or a cluster. Histograms of successive digits, of the key and then of the
// index, narrow the results down to few enough candidates for the first block to sort.
#pragma once

#include <cohort/detail/walk.cuh>
#include <cohort/select/shortlist.cuh>

namespace cohort::detail {

template <class Team, class Key, bool Smallest>
class radix_select {
  using bits = ordered_t<Key>;
  using block_type = block_team<Team>;
  using list = shortlist<block_type, Key, Smallest>;
  using order = bits_order<Key, 32>;
  using entry = typename list::entry;
  using tables = typename list::tables;

  static constexpr unsigned digit_bits = 11;
  static constexpr unsigned digits = 1U << digit_bits;

  // The outcome of a pass.
  struct finding {
    unsigned digit;
    unsigned better;  // candidates with a lower digit
    unsigned tied;    // candidates with this one
    unsigned seen;    // of the low 16 bits of all that was counted: which were ever 1 and, above, which ever 0
  };

  struct control {
    finding found;  // in the first block
    unsigned seen;
    unsigned held;    // candidates that this block holds
    unsigned offset;  // of those, in the first block
  };

  // The candidates are the elements up to (last_bits, last_index), and `better` of them are certain to be results.
  struct cut {
    bits last_bits;
    unsigned last_index;
    unsigned candidates;
    unsigned better;
  };

 public:
  // The area holds the histogram, and later the shortlist.
  COHORT_CONSTEXPR static size_t bytes(unsigned /*threads*/) { return list::area_bytes; }

  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads) {
    return list::area_bytes + padded(sizeof(control)) + sizeof(tables) +
           fold_size<block_type>(sizeof(unsigned), threads);
  }

  // There are fewer than 2^32 elements, and at least `k`, which is not 0. Calls `emit(i, value, index)` for result i in
  // the member whose rank is i modulo the team's size.
  template <bool Ordered, class Data, class Placement, class Memory, class Emit>
  COHORT_DEVICE static void run(const Team& team, const Data& data, const Placement& where, unsigned k, Memory memory,
                                Emit emit) {
    unsigned char* area = bulk<radix_select>(block_type{}, memory).rest.data;
    if constexpr (Memory::is_lent) memory.scratch.take(list::area_bytes);
    auto* side = reinterpret_cast<tables*>(block_slot<tables, tables>(memory));
    const radix_select select(area, reinterpret_cast<control*>(block_slot<control, control>(memory)));
    const auto visit = [&](auto function) {
      for_each_element(team, data, where, [&](const Key& key, auto position) {
        function(key, radix_ranking<Key, Smallest>::bits(key), static_cast<unsigned>(position));
      });
    };

    const cut found = select.find_cut(visit, static_cast<unsigned>(where.count), k, memory);
    select.collect(visit, found, list(area, side), list(in_first_block(area), side));
    if (is_first_block()) list(area, side).template sort<Ordered>(found.candidates, k, memory);
    share_own_writes();
    for (unsigned i = team.thread_rank(); i < k; i += team.size()) {
      const entry result = list(in_first_block(area), in_first_block(side)).result(i);
      emit(i, result.key(), result.tag);
    }
    share_own_writes();
  }

 private:
  // Each pass leaves the counters zero again.
  COHORT_DEVICE radix_select(unsigned char* area, control* state)
      : counters_(reinterpret_cast<unsigned*>(area)), state_(state) {
    const block_type block{};
    for (unsigned d = block.thread_rank(); d < digits; d += block.size()) counters_[d] = 0;
    if (block.is_root()) state_->seen = state_->held = 0;
    share_own_writes();
  }

  COHORT_DEVICE static bool is_first_block() { return Team::within_block || arch::block_rank_in_cluster() == 0; }

  template <class T>
  COHORT_DEVICE static T* in_first_block(T* own) {
    return Team::within_block ? own : arch::in_block(own, 0);
  }

  COHORT_DEVICE static void share_all_writes() { conditional_t<Team::within_block, block_type, Team>{}.sync_aligned(); }

  // A sync that is enough unless a block has written to another's memory.
  COHORT_DEVICE static void share_own_writes() {
    if constexpr (Team::within_block) {
      share_all_writes();
    } else {
      arch::sync_cluster_shared();
    }
  }

  template <class Visit, class Memory>
  COHORT_DEVICE cut find_cut(Visit visit, unsigned count, unsigned k, const Memory& memory) const {
    // Sorting a candidate costs about as much as looking at a few dozen elements again.
    const unsigned enough = lesser(greater(greater(2 * k, 256), count / 32), list::capacity);
    cut now{highest_ordered<Key>, ~0U, count, 0};

    // Settles the highest digit that is open in `last`, whose `open` bits are all ones. `offer(bits, index, count)`
    // counts an element's value if it may be among the tied.
    const auto narrow = [&]<class Word>(Word& last, unsigned& open, auto offer) {
      const Word span = ~Word{0} >> (8 * sizeof(Word) - open);
      const Word base = last - span;
      open -= lesser(open, digit_bits);
      Word ones = 0;
      Word zeros = 0;
      visit([&](const Key& /*key*/, bits key_bits, unsigned index) {
        offer(key_bits, index, [&](Word value) {
          if (value - base > span) return;
          arch::atomic_add(counters_ + static_cast<unsigned>((value - base) >> open), 1U);
          ones |= value;
          zeros |= ~value;
        });
      });
      // Open bits that never varied need no pass. This is what ties look like.
      const unsigned seen = open > 16 ? 0 : (static_cast<unsigned>(ones) & 0xffff) | static_cast<unsigned>(zeros) << 16;
      const finding found = find_digit(k - now.better, seen, memory);
      const bool settled = open <= 16 && (found.seen & found.seen >> 16 & low_bits(open)) == 0;
      last = base + (Word{found.digit} << open) + (settled ? found.seen & low_bits(open) : (Word{1} << open) - 1);
      if (settled) open = 0;
      now.better += found.better;
      now.candidates = now.better + found.tied;
    };

    // The first pass stands alone because its tests then fold away.
    const auto by_key = [](bits key_bits, unsigned /*index*/, auto tally) { tally(key_bits); };
    unsigned open = 8 * sizeof(Key);
    if (now.candidates <= enough) return now;
    narrow(now.last_bits, open, by_key);
    COHORT_NO_UNROLL
    while (now.candidates > enough && open > 0) narrow(now.last_bits, open, by_key);
    if (now.candidates <= enough) return now;

    open = 32 - arch::leading_zeros(count - 1);
    now.last_index = low_bits(open);
    COHORT_NO_UNROLL
    while (now.candidates > enough && open > 0) {
      narrow(now.last_index, open, [&](bits key_bits, unsigned index, auto tally) {
        if (key_bits == now.last_bits) tally(index);
      });
    }
    return now;
  }

  // Adds up the blocks' counters, and finds the digit of the `wanted`-th best.
  template <class Memory>
  COHORT_DEVICE finding find_digit(unsigned wanted, unsigned seen, const Memory& memory) const {
    const block_type block{};
    seen = reduce_lanes<true>(warp_team<block_type>{}, seen, builtin<operation::bit_or>{}, everyone{});
    if (block.lane() == 0) arch::atomic_or(&state_->seen, seen);
    if (!is_first_block()) {
      block.sync_aligned();
      for (unsigned d = block.thread_rank(); d < digits; d += block.size()) {
        if (counters_[d] != 0) arch::atomic_add(in_first_block(counters_) + d, counters_[d]);
        counters_[d] = 0;
      }
      if (block.is_root()) {
        arch::atomic_or(&in_first_block(state_)->seen, state_->seen);
        state_->seen = 0;
      }
    }
    share_all_writes();
    if (is_first_block()) {
      scan_counters(block, counters_, digits, memory, [&](unsigned d, unsigned before) {
        if (before < wanted && before + counters_[d] >= wanted) {
          state_->found = {d, before, counters_[d], state_->seen};
          state_->seen = 0;
        }
        counters_[d] = 0;
      });
    }
    share_own_writes();
    return read_cell<finding>(&in_first_block(state_)->found);
  }

  // Gathers the candidates in the first block's list. The others gather their own first, and then append it whole.
  template <class Visit>
  COHORT_DEVICE void collect(Visit visit, const cut& found, const list& own, const list& first) const {
    const block_type block{};
    visit([&](const Key& key, bits key_bits, unsigned index) {
      if (order::before(order::make(found.last_bits, found.last_index), order::make(key_bits, index))) return;
      own.entries().set(arch::take_ticket(&state_->held), {from_bytes<words_of<Key>>(key), index});
    });
    if (!is_first_block()) {
      block.sync_aligned();
      const unsigned held = state_->held;
      if (block.is_root()) state_->offset = arch::atomic_add(&in_first_block(state_)->held, held);
      block.sync_aligned();
      for (unsigned i = block.thread_rank(); i < held; i += block.size()) {
        first.entries().set(state_->offset + i, own.entries().get(i));
      }
    }
    share_all_writes();
  }

  unsigned* counters_;
  control* state_;
};

}  // namespace cohort::detail
