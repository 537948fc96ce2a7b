// Weighted selection of ordered bits, for whole blocks: each pass over the data adds up the weights of the next digit's
// values, and finds the one at which the target is reached.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/crossing.cuh>
#include <cohort/transport/tables.cuh>

namespace cohort::detail {

// Saturating sums in shared memory, whose atomics are quick only for 32 bits: the lower words, then the upper.
template <unsigned Count>
struct wide_counters {
  unsigned words[2 * Count];

  COHORT_DEVICE uint64_t operator[](unsigned i) const { return uint64_t{words[Count + i]} << 32 | words[i]; }

  COHORT_DEVICE void add(unsigned i, uint64_t units) {
    const auto low = static_cast<unsigned>(units);
    const unsigned carry = arch::atomic_add(words + i, low) > ~low ? 1 : 0;
    const uint64_t high = (units >> 32) + carry;
    if (high != 0 && (arch::atomic_add(words + Count + i, static_cast<unsigned>(high)) + high) >> 32 != 0)
      arch::atomic_exchange(words + Count + i, ~0U);
  }

  template <class Block>
  COHORT_DEVICE void clear(const Block& block) {
    for (unsigned w = block.thread_rank(); w < 2 * Count; w += block.size()) words[w] = 0;
  }
};

// A digit is found in two steps, each of which settles half of its bits.
inline constexpr unsigned half_digit_bits = 6;
inline constexpr unsigned half_digits = 1U << half_digit_bits;

struct digit_search {
  wide_counters<half_digits> of_block;
  wide_counters<half_digits> of_team;
  crossing found;
};

struct digits_layout {
  using counters = per_block<large_pool>;
  using search = after<counters, per_block<sizeof(digit_search), digit_search>>;
  using sharing = after<search, tables_layout>;
};

// Whether every element weighs one unit.
enum class weighing : unsigned char { counts, weights };

inline constexpr unsigned no_digit = ~0U;

// Adds each key's units to the counter of its digit. Lanes that add to one counter take turns, so a thread first sums
// each run of one digit.
template <weighing What, class Key, class Counters, class ForEach, class DigitOf>
COHORT_DEVICE void add_up_digits(Counters& sums, const ForEach& for_each, DigitOf digit_of) {
  unsigned last = 0;
  uint64_t run = 0;
  for_each([&](const Key& key, uint64_t /*position*/, [[maybe_unused]] uint64_t units) {
    const unsigned digit = digit_of(key);
    if (digit == no_digit) return;
    if constexpr (What == weighing::counts) {
      arch::atomic_add(sums.words + digit, 1U);
    } else {
      if (digit != last && run != 0) sums.add(last, run);
      run = saturating_plus{}(digit == last ? run : 0, units);
      last = digit;
    }
  });
  if (run != 0) sums.add(last, run);
}

template <class Team, class Key, weighing What>
class digit_select {
  using bits = ordered_t<Key>;
  using counters = wide_counters<half_digits * half_digits>;
  static_assert(sizeof(counters) == large_pool);

 public:
  // The bits at which the running weight has so many units, and how many are needed from the first key that has them.
  template <class ForEach, class Ranking, class Memory>
  COHORT_DEVICE static crossing run(const Team& team, const ForEach& for_each, const Ranking& order, uint64_t needed,
                                    const Memory& memory) {
    const block_team<Team> block{};
    auto& sums =
        *reinterpret_cast<counters*>(detail::tile_scratch<digits_layout::counters>(block, memory).scratch.data);
    auto& search = *reinterpret_cast<digit_search*>(digits_layout::search::in(block, memory));
    bits settled = 0;
    bits mask = 0;
    COHORT_NO_UNROLL
    for (unsigned open = 8 * sizeof(Key); open > 0 && needed > 0;) {
      const unsigned shift = open - min_of(open, 2 * half_digit_bits);
      sums.clear(block);
      search.of_block.clear(block);
      block.sync_aligned();
      detail::add_up_digits<What, Key>(sums, for_each, [&](const Key& key) {
        const bits rest = order.bits(key) ^ settled;
        return (rest & mask) == 0 ? static_cast<unsigned>(rest >> shift) : no_digit;
      });
      block.sync_aligned();

      // Neighbours read and add in different banks.
      for (unsigned i = block.thread_rank(); i < half_digits * half_digits; i += block.size()) {
        const unsigned upper = i % half_digits;
        if (const uint64_t sum = sums[upper * half_digits + (i / half_digits + upper) % half_digits])
          search.of_block.add(upper, sum);
      }
      unsigned digit = 0;
      COHORT_NO_UNROLL
      for (unsigned step = 0; step < 2 && needed > 0; ++step) {
        for (unsigned w = block.thread_rank(); step > 0 && w < 2 * half_digits; w += block.size())
          search.of_block.words[w] =
              sums.words[(w / half_digits * half_digits + digit) * half_digits + w % half_digits];
        const crossing found = find_half(team, search, needed, memory);
        digit = digit * half_digits + static_cast<unsigned>(found.position);
        needed = found.needed;
      }
      settled |= bits{digit} << shift;
      mask = ~bits{0} << shift;
      open = shift;
    }
    block.sync_aligned();
    return {settled, needed};
  }

 private:
  template <class Memory>
  COHORT_DEVICE static crossing find_half([[maybe_unused]] const Team& team, digit_search& search, uint64_t needed,
                                          const Memory& memory) {
    const block_team<Team> block{};
    if constexpr (Team::within_block) {
      block.sync_aligned();
    } else {
      search.of_team.clear(block);
      constexpr unsigned words = What == weighing::counts ? half_digits : 2 * half_digits;
      detail::share_tables<words>(team, search.of_block.words, words, digits_layout::sharing::memory_in(block, memory),
                                  [&](unsigned /*block*/, unsigned w, unsigned word) {
                                    search.of_team.add(w % half_digits, uint64_t{word} << w / half_digits * 32);
                                  });
    }
    if (arch::warp_agrees(block.thread_rank() < warp_size)) {
      const auto& sums = Team::within_block ? search.of_block : search.of_team;
      const crossing found = detail::find_crossing(
          warp_team<block_team<Team>>{}, range{position_iterator{}, half_digits},
          [&](uint64_t i, uint64_t /*position*/) { return sums[static_cast<unsigned>(i)]; }, needed, memory);
      if (block.is_root()) search.found = found;
    }
    block.sync_aligned();
    return search.found;
  }
};

}  // namespace cohort::detail
