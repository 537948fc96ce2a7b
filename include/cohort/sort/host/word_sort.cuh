// The quick sort of a tile whose keys are spread about evenly, as those between two splitters mostly are.
//
// A row becomes one word: a rough place in the order, above the row's position. The words are dealt into buckets, and
// then neighbouring fours are merged as often as the largest bucket needs. A bucket that equal keys crowd is spread by
// position. Where one place holds different keys, those are compared last.
#pragma once

#include <cohort/partition/host/table.cuh>
#include <cohort/scan/values.cuh>
#include <cohort/sort/spread.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// Thread r has rows r, r + Threads, and so on, and gets the same slots of the order.
template <unsigned Threads>
class word_sort {
  using team = team_t<block_of<Threads>>;
  using four = cuda::std::array<unsigned, 4>;
  static constexpr unsigned buckets = 4 * Threads;
  static constexpr unsigned most_rounds = 12;

 public:
  static constexpr unsigned items = 8;
  static constexpr unsigned position_bits = 13;
  using words = cuda::std::array<unsigned, items>;

  struct storage {
    four fours[2 * Threads + 1];
    alignas(16) unsigned counters[buckets];  // later the origins, of 16 bits each
    alignas(16) unsigned char posted[warp_fold_layout<unsigned>::posted::bytes(Threads)];
    alignas(16) unsigned rounds;  // a bit for each number that some bucket needs
  };

  // A sync comes between this and `run`.
  COHORT_DEVICE word_sort(storage& shared, unsigned count) : shared_(shared), count_(count) {
    clear();
    if (rank() < items && count + rank() < Threads * items) word_at(count + rank()) = ~0U;
  }

  COHORT_DEVICE static unsigned slot(unsigned k) { return k * Threads + rank(); }
  COHORT_DEVICE bool holds(unsigned k) const { return slot(k) < count_; }

  // Only the upper bits of `place` count.
  COHORT_DEVICE static unsigned make_word(unsigned place, unsigned k) {
    return (place & ~low_bits(position_bits)) | slot(k);
  }

  // No place is above `highest`. Returns false, in every thread, if the words stay crowded.
  COHORT_DEVICE bool run(const words& own, unsigned highest) {
    constexpr float under_two_to_32 = 4.29e9F;
    const unsigned scale = arch::truncate(
        arch::divide_roughly(under_two_to_32 * buckets, static_cast<float>(highest | low_bits(position_bits))));
    unsigned rounds = deal(own, [&](unsigned k) { return arch::multiply_high(own[k], scale); });
    was_crowded_ = rounds > most_rounds;
    if (was_crowded_) [[unlikely]] {
      rounds = deal_again(scale);
      if (rounds > most_rounds) return false;
    }

    // Sort each eight, and then merge each four with its next and its last in turn.
    if (items * rank() < count_) rework(2 * rank(), [](words& eight) { detail::sort_own(order{}, eight); });
    team{}.sync_aligned();
    COHORT_NO_UNROLL
    for (unsigned round = 1; round < rounds; ++round) {
      const unsigned first = 2 * rank() + round % 2;
      if (4 * first + 4 < count_) rework(first, [](words& eight) { detail::sort_own<4, 4>(order{}, eight); });
      team{}.sync_aligned();
    }
    return true;
  }

  // The row in each of this thread's slots, if no place holds different keys.
  COHORT_DEVICE words origins() const {
    return detail::generate<items>([&](unsigned k) { return origin_of(word_after(k, 0)); });
  }

  // The same in any case, or false in every thread if that could take long. `before(a, b)` compares two rows' keys.
  template <class Before>
  COHORT_DEVICE bool settle_ties(Before before, words& rows) const {
    auto* found = reinterpret_cast<unsigned char*>(shared_.counters);
    const auto get = [&](unsigned at) -> unsigned { return detail::read_cell<unsigned short>(found + 2 * at); };
    const auto set = [&](unsigned at, unsigned row) {
      detail::write_cell(found + 2 * at, static_cast<unsigned short>(row));
    };
    const auto ties_next = [&](unsigned at) {
      return at + 1 < count_ && (word_at(at) ^ word_at(at + 1)) >> position_bits == 0;
    };
    const auto descends = [&](unsigned at) { return before(origin_of(word_at(at + 1)), origin_of(word_at(at))); };

    unsigned wrong = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      const unsigned own = word_after(k, 0);
      set(slot(k), origin_of(own));
      const bool ties = (own ^ word_after(k, 1)) <= low_bits(position_bits);
      const bool has_next = slot(k) + 1 < count_;
      wrong |= (ties & has_next) ? 1U << k : 0;
    }
    COHORT_NO_UNROLL
    for (unsigned tied = wrong; tied != 0; tied &= tied - 1) {
      if (!descends(slot(arch::lowest_bit(tied)))) wrong ^= tied & (0 - tied);
    }
    if (!detail::any_thread(team{}, wrong != 0, absent{})) {
      rows = detail::generate<items>([&](unsigned k) { return get(slot(k)); });
      return true;
    }
    if (was_crowded_) return false;

    // Whoever found the first wrong pair of a place sorts it by insertion.
    COHORT_NO_UNROLL
    for (; wrong != 0; wrong &= wrong - 1) {
      unsigned at = slot(arch::lowest_bit(wrong));
      unsigned first = at;
      while (first > 0 && ties_next(first - 1) && !descends(first - 1)) --first;
      if (first > 0 && ties_next(first - 1)) continue;
      for (; ties_next(at); ++at) {
        const unsigned row = get(at + 1);
        unsigned gap = at + 1;
        for (; gap > first && before(row, get(gap - 1)); --gap) set(gap, get(gap - 1));
        set(gap, row);
      }
    }
    team{}.sync_aligned();
    rows = detail::generate<items>([&](unsigned k) { return get(slot(k)); });
    return true;
  }

 private:
  using order = keys_order<unsigned>;

  COHORT_DEVICE static unsigned rank() { return team{}.thread_rank(); }
  COHORT_DEVICE static unsigned origin_of(unsigned word) { return word & low_bits(position_bits); }

  COHORT_DEVICE void clear() const {
    detail::write_cell(shared_.counters + 4 * rank(), four{});
    if (rank() == 0) shared_.rounds = 0;
  }

  // Puts the words in their buckets, and leaves where those start. Returns the rounds of merging that they need.
  template <class Bucket>
  COHORT_DEVICE unsigned deal(const words& own, Bucket bucket) const {
    // 1. Count the buckets, which gives each word a slot in its own.
    const words in_bucket = detail::generate<items>(
        [&](unsigned k) { return holds(k) ? arch::atomic_add(shared_.counters + bucket(k), 1U) : 0; });
    team{}.sync_aligned();

    // 2. Scan them. A bucket that touches n fours is sorted after n rounds.
    const auto sizes = detail::read_cell<four>(shared_.counters + 4 * rank());
    const unsigned needed = (max_of(max_of(sizes[0], sizes[1]), max_of(sizes[2], sizes[3])) + 6) / 4;
    if (needed > 2) arch::atomic_or(&shared_.rounds, 1U << min_of(needed, most_rounds + 1));
    const unsigned start = detail::scan_values<scan_mode{.last_sync = false}>(
                               team{}, sizes[0] + sizes[1] + sizes[2] + sizes[3], plus_op{}, everyone{},
                               call_memory<scratch_span>{{shared_.posted, sizeof(shared_.posted)}, {}})
                               .prefix.value;
    const unsigned rounds = arch::highest_bit(shared_.rounds | 1U << 2);
    const unsigned middle = start + sizes[0] + sizes[1];
    detail::write_cell(shared_.counters + 4 * rank(), four{start, start + sizes[0], middle, middle + sizes[2]});
    team{}.sync_aligned();

    // 3. Each word goes to its slot.
    const words starts =
        detail::generate<items>([&](unsigned k) { return holds(k) ? shared_.counters[bucket(k)] : 0; });
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      if (holds(k)) word_at(starts[k] + in_bucket[k]) = own[k];
    }
    team{}.sync_aligned();
    return rounds;
  }

  // New buckets, in proportion to the slots that the old ones fill. The word in the middle of an old one most likely
  // has the place that crowds it: those that have it too are spread by position, between the lower and the higher.
  COHORT_DEVICE unsigned deal_again(unsigned scale) const {
    const unsigned step = ~0U / count_;
    const words own = detail::generate<items>([&](unsigned k) { return word_after(k, 0); });
    const words spread = detail::generate<items>([&](unsigned k) {
      if (!holds(k)) return 0U;
      const unsigned old = arch::multiply_high(own[k], scale);
      const unsigned start = shared_.counters[old];
      const unsigned size = (old + 1 < buckets ? shared_.counters[old + 1] : count_) - start;
      const unsigned pivot = word_at(start + size / 2);
      const unsigned along = (own[k] ^ pivot) <= low_bits(position_bits) ? origin_of(own[k]) * step
                             : own[k] < pivot                            ? 0
                                                                         : ~0U;
      return (start + arch::multiply_high(along, size)) * step;
    });
    team{}.sync_aligned();
    clear();
    team{}.sync_aligned();
    return deal(own, [&](unsigned k) { return arch::multiply_high(spread[k], buckets); });
  }

  // In every other row of the banks the fours trade places, so that threads reading eights do not meet.
  COHORT_DEVICE unsigned& word_at(unsigned at) const {
    return reinterpret_cast<unsigned*>(shared_.fours)[at ^ (at >> 3 & 4)];
  }

  // The word `distance` after that in slot k. It means nothing past the count.
  COHORT_DEVICE unsigned word_after(unsigned k, unsigned distance) const {
    return (&word_at(rank() + distance))[k * Threads];
  }

  template <class Work>
  COHORT_DEVICE void rework(unsigned first_four, Work work) const {
    const cuda::std::array<unsigned*, 2> at{&word_at(4 * first_four), &word_at(4 * first_four + 4)};
    auto eight =
        detail::from_bytes<words>(detail::generate<2>([&](unsigned j) { return detail::read_cell<four>(at[j]); }));
    work(eight);
    const auto halves = detail::from_bytes<cuda::std::array<four, 2>>(eight);
    detail::write_cell(at[0], halves[0]);
    detail::write_cell(at[1], halves[1]);
  }

  storage& shared_;
  unsigned count_;
  bool was_crowded_ = false;
};

}  // namespace cohort::detail
