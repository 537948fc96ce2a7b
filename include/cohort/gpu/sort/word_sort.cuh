// The quick sort of a tile whose keys are spread about evenly, as those between two splitters mostly are.
//
// A row becomes one word: a rough place in the order, above the row's position. The words are dealt into buckets, and
// then neighbouring fours are merged as often as the largest bucket needs. Where one place holds different keys, those
// are compared last.
#pragma once

#include <cohort/gpu/sort/table.cuh>
#include <cohort/scan/values.cuh>
#include <cohort/sort/spread.cuh>

namespace cohort::detail {

// Thread r has rows r, r + Threads, and so on, and gets the same slots of the order.
template <unsigned Threads>
class word_sort {
  using team = team_t<block_of<Threads>>;
  using four = cuda::std::array<unsigned, 4>;
  static constexpr unsigned buckets = 4 * Threads;
  static constexpr unsigned most_rounds = 16;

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
    detail::write_cell(shared.counters + 4 * rank(), four{});
    if (rank() == 0) shared.rounds = 0;
    if (rank() < items && count + rank() < Threads * items) word_at(count + rank()) = ~0U;
  }

  COHORT_DEVICE static unsigned slot(unsigned k) { return k * Threads + rank(); }
  COHORT_DEVICE bool holds(unsigned k) const { return slot(k) < count_; }

  // Only the upper bits of `place` count.
  COHORT_DEVICE static unsigned make_word(unsigned place, unsigned k) {
    return (place & ~low_bits(position_bits)) | slot(k);
  }

  // No place is above `highest`. Returns false, in every thread, if the words are crowded.
  COHORT_DEVICE bool run(const words& own, unsigned highest) const {
    // 1. Count the buckets, which gives each word a slot in its own.
    constexpr float under_two_to_32 = 4.29e9F;
    const unsigned scale = arch::truncate(
        arch::divide_roughly(under_two_to_32 * buckets, static_cast<float>(highest | low_bits(position_bits))));
    const auto counter_of = [&](unsigned k) { return shared_.counters + arch::multiply_high(own[k], scale); };
    const words in_bucket =
        detail::generate<items>([&](unsigned k) { return holds(k) ? arch::atomic_add(counter_of(k), 1U) : 0; });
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
    if (rounds > most_rounds) return false;
    const unsigned middle = start + sizes[0] + sizes[1];
    detail::write_cell(shared_.counters + 4 * rank(), four{start, start + sizes[0], middle, middle + sizes[2]});
    team{}.sync_aligned();

    // 3. Deal the words.
    const words starts = detail::generate<items>([&](unsigned k) { return holds(k) ? *counter_of(k) : 0; });
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      if (holds(k)) word_at(starts[k] + in_bucket[k]) = own[k];
    }
    team{}.sync_aligned();

    // 4. Sort each eight, and then merge each four with its next and its last in turn.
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

  // The same in any case. `before(a, b)` compares the keys of two rows.
  template <class Before>
  COHORT_DEVICE words origins(Before before) const {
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
      wrong |= ((own ^ word_after(k, 1)) <= low_bits(position_bits)) & (slot(k) + 1 < count_) ? 1U << k : 0;
    }
    COHORT_NO_UNROLL
    for (unsigned tied = wrong; tied != 0; tied &= tied - 1) {
      if (!descends(slot(arch::lowest_bit(tied)))) wrong ^= tied & (0 - tied);
    }
    team{}.sync_aligned();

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
    return detail::generate<items>([&](unsigned k) { return get(slot(k)); });
  }

 private:
  using order = keys_order<unsigned>;

  COHORT_DEVICE static unsigned rank() { return team{}.thread_rank(); }
  COHORT_DEVICE static unsigned origin_of(unsigned word) { return word & low_bits(position_bits); }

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
};

}  // namespace cohort::detail
