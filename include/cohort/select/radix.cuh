// Top-k by radix selection, for a block or a cluster. An element's key followed by its index is one long number, and
// histograms of its successive digits narrow the results down to few enough candidates to sort.
#pragma once

#include <cohort/select/shortlist.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::detail {

// The greatest value of a candidate's key or index. Its lowest `open` bits are not settled yet, and are all ones.
template <class Word>
struct open_bound {
  Word last;
  unsigned open;

  COHORT_DEVICE Word span() const { return open == 0 ? 0 : ~Word{0} >> (8 * sizeof(Word) - open); }
  COHORT_DEVICE bool spans(Word value) const { return last - value <= span(); }

  // The highest `width` open bits of a value that has the settled ones.
  COHORT_DEVICE unsigned digit_of(Word value, unsigned width) const {
    return static_cast<unsigned>(value >> (width == 0 ? 0 : open - width)) & low_bits(width);
  }

  COHORT_DEVICE void settle(unsigned digit, unsigned width) {
    open -= width;
    if (width > 0) last -= Word{~digit & low_bits(width)} << open;
  }

  // Takes the bits above the lowest `left` from a value.
  COHORT_DEVICE void settle_above(unsigned left, Word value) {
    last -= span() & ~value;
    open = left;
    last |= span();
  }
};

// Of the bits of the keys that a pass counted: which were ever 1, and which ever 0.
struct bits_seen {
  words_of<uint64_t> ones;
  words_of<uint64_t> zeros;
};

// The outcome of a pass.
struct digit_found {
  bits_seen seen;
  unsigned digit;
  unsigned better;  // candidates with a lower digit
  unsigned tied;    // candidates with this one
};

struct radix_state {
  bits_seen seen;
  digit_found found;
};

// The area holds the histogram, and later the shortlist.
template <class Team>
struct radix_layout {
  using area = per_block<large_pool>;
  using tables = after<area, per_block<sizeof(shortlist_tables), shortlist_tables>>;
  using state = after<tables, per_block<sizeof(radix_state), radix_state>>;
  using scans = after<state, fold_layout<block_team<Team>, unsigned>>;
};

// The first pass counts every element, and so needs no test.
enum class radix_pass : unsigned char { first, later };

template <class Team, class Key, extreme Best>
class radix_select {
  using layout = radix_layout<Team>;
  using bits = ordered_t<Key>;
  using order = bits_order<Key, 32>;
  using block_type = block_team<Team>;
  using whole_team = conditional_t<Team::within_block, block_type, Team>;
  using list = shortlist<whole_team, Key, Best>;
  using tables = typename list::tables;

  static constexpr unsigned words = item_count<words_of<bits>>;
  static constexpr unsigned digit_bits = 11;
  static constexpr unsigned digits = 1U << digit_bits;

  // Calls `function(key, bits, index)` for each of this thread's elements.
  template <class Data, class Arrangement>
  struct elements {
    const Team& team;
    const Data& data;
    const Arrangement& where;

    template <class Function>
    COHORT_DEVICE void operator()(Function function) const {
      detail::for_each_element(team, data, where, [&](const Key& key, position_t<Team, Data> position) {
        function(key, detail::ranked_bits<Best>(key), static_cast<unsigned>(position));
      });
    }
  };

  // The candidates are the elements up to a key and an index, and `better` of them are certain to be results.
  struct cut {
    open_bound<bits> key;
    open_bound<unsigned> index;
    unsigned candidates;
    unsigned better = 0;
    unsigned steady = 0;  // low bits in which the keys of the others all agree, as ties make them
  };

 public:
  // There are fewer than 2^32 elements, and at least `k`, which is not 0. Calls `deliver(i, value, index)` for result i
  // in some member.
  template <result_order Order, results_go Where, class Data, class Arrangement, class Memory, class Deliver>
  COHORT_DEVICE static void run(const Team& team, const Data& data, const Arrangement& where, unsigned k,
                                const Memory& whole_memory, Deliver deliver) {
    const block_type block{};
    unsigned char* area = detail::tile_scratch<typename layout::area>(block, whole_memory).scratch.data;
    list candidates(area, reinterpret_cast<tables*>(layout::tables::in(block, whole_memory)));
    const radix_select select(area, reinterpret_cast<radix_state*>(layout::state::in(block, whole_memory)));
    const Memory memory = layout::scans::memory_in(block, whole_memory);
    const elements<Data, Arrangement> visit{team, data, where};

    // Sorting a candidate costs about as much as looking at a few dozen elements again.
    const auto count = static_cast<unsigned>(where.count);
    const unsigned enough = min_of(max_of(max_of(2 * k, 256), count / 32), list::capacity);
    const unsigned index_width = bit_width(count - 1);
    cut now{{highest_ordered<Key>, 8 * sizeof(Key)}, {low_bits(index_width), index_width}, count};
    if (now.candidates > enough) select.template narrow<radix_pass::first>(now, k, visit, memory);
    COHORT_NO_UNROLL
    while (now.candidates > enough) select.template narrow<radix_pass::later>(now, k, visit, memory);

    visit([&](const Key& key, bits key_bits, unsigned index) {
      if (!order::before(order::make(now.key.last, now.index.last), order::make(key_bits, index))) {
        candidates.enter(key, index);
      }
    });
    candidates.template sort<Order>(now.candidates, k, memory);
    if (Where == results_go::by_rank && k > block.size()) {
      deliver_results(team, candidates, k, deliver);
    } else if (detail::is_first_block<Team>()) {
      deliver_results(block, candidates, k, deliver);
    }
    if constexpr (!Team::within_block) detail::finish_reading(team, memory);
  }

 private:
  // Each pass leaves the counters zero again.
  COHORT_DEVICE radix_select(unsigned char* area, radix_state* state)
      : counters_(reinterpret_cast<unsigned*>(area)), state_(state) {
    const block_type block{};
    for (unsigned d = block.thread_rank(); d < digits; d += block.size()) counters_[d] = 0;
    if (block.is_root()) state_->seen = {};
    detail::sync_own_writes<Team>();
  }

  template <class Emitters, class Deliver>
  COHORT_DEVICE static void deliver_results(const Emitters& emitters, const list& candidates, unsigned k,
                                            Deliver deliver) {
    detail::sync_own_writes<Emitters>();
    for (unsigned i = emitters.thread_rank(); i < k; i += emitters.size()) {
      const indexed<Key> result = candidates.template result<Emitters>(i);
      deliver(i, result.value, result.index);
    }
    Emitters{}.sync_aligned();  // in full, as it closes reads of the first block's memory
  }

  // One pass over the data, which settles a digit.
  template <radix_pass Pass, class Visit, class Memory>
  COHORT_DEVICE void narrow(cut& now, unsigned k, Visit visit, const Memory& memory) const {
    const unsigned of_key = min_of(now.key.open - now.steady, digit_bits);
    const unsigned of_index = min_of(digit_bits - of_key, now.index.open);
    bits ones = 0;
    bits zeros = 0;
    visit([&](const Key& /*key*/, bits key, unsigned index) {
      if (Pass == radix_pass::later && !(now.key.spans(key) && now.index.spans(index))) return;
      arch::atomic_add(counters_ + (now.key.digit_of(key, of_key) << of_index | now.index.digit_of(index, of_index)),
                       1U);
      ones |= key;
      zeros |= ~key;
    });

    const digit_found found = find_digit(
        k - now.better, {detail::from_bytes<words_of<uint64_t>>(ones), detail::from_bytes<words_of<uint64_t>>(zeros)},
        memory);
    now.better += found.better;
    now.candidates = now.better + found.tied;
    now.key.settle(found.digit >> of_index, of_key);
    now.index.settle(found.digit, of_index);

    // Bits in which all those keys agree need no pass.
    ones = detail::from_bytes<bits>(found.seen.ones);
    const bits varying = ones & detail::from_bytes<bits>(found.seen.zeros) & now.key.span();
    now.key.settle_above(bit_width(varying), ones);
    now.steady = varying == 0 ? 0 : bit_width(varying & (0 - varying)) - 1;
  }

  // Adds up the blocks' counters, and finds the digit of the `wanted`-th best.
  template <class Memory>
  COHORT_DEVICE digit_found find_digit(unsigned wanted, const bits_seen& own, const Memory& memory) const {
    const block_type block{};
    radix_state* first = detail::in_first_block<Team>(state_);
    const auto add_seen = [](radix_state* to, const bits_seen& seen) {
      for (unsigned w = 0; w < words; ++w) {
        arch::atomic_or(&to->seen.ones[w], seen.ones[w]);
        arch::atomic_or(&to->seen.zeros[w], seen.zeros[w]);
      }
    };
    const auto in_warp = [](unsigned word) {
      return detail::reduce_lanes<result_in::root>(warp_team<block_type>{}, word, builtin<operation::bit_or>{},
                                                   everyone{});
    };
    bits_seen of_warp{};
    for (unsigned w = 0; w < words; ++w) {
      of_warp.ones[w] = in_warp(own.ones[w]);
      of_warp.zeros[w] = in_warp(own.zeros[w]);
    }
    if (block.lane() == 0) add_seen(state_, of_warp);

    if (!detail::is_first_block<Team>()) {
      block.sync_aligned();
      for (unsigned d = block.thread_rank(); d < digits; d += block.size()) {
        if (counters_[d] != 0) arch::atomic_add(detail::in_first_block<Team>(counters_) + d, counters_[d]);
        counters_[d] = 0;
      }
      if (block.is_root()) {
        add_seen(first, state_->seen);
        state_->seen = {};
      }
    }
    whole_team{}.sync_aligned();
    if (detail::is_first_block<Team>()) {
      detail::scan_counters(block, counters_, digits, memory, [&](unsigned d, unsigned before, unsigned here) {
        if (before < wanted && before + here >= wanted) {
          state_->found = {state_->seen, d, before, here};
          state_->seen = {};
        }
        counters_[d] = 0;
      });
    }
    detail::sync_own_writes<Team>();
    if (!detail::is_first_block<Team>()) {
      // Remote reads take turns, so a block makes just one.
      if (block.is_root()) state_->found = first->found;
      block.sync_aligned();
    }
    return state_->found;
  }

  unsigned* counters_;
  radix_state* state_;
};

}  // namespace cohort::detail
