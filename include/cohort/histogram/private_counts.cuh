// Privatised counters in scratch, which take most of the atomics off the caller's counters. They are used in three
// phases, with a sync between each: the team clears them, any member adds to them, and the team drains them into the
// caller's counters. The kinds here and in caches.cuh suit different ratios of bins to scratch.
//
// Each kind has two flags, which count_range reads. `adds_cheaply` says that an addition costs less than a branch
// around it. `conflicts_cost` says that it is worth merging equal samples before they are added.
#pragma once

#include <cohort/call/memory.cuh>
#include <cohort/histogram/counters.cuh>

namespace cohort::detail {

// Zeroes scratch, 16 bytes at a time.
template <class Local>
COHORT_DEVICE void zero_words(const Local& team, unsigned char* memory, unsigned bytes) {
  for (unsigned at = team.thread_rank() * 16; at < bytes; at += team.size() * 16) write_cell(memory + at, cell<16>{});
}

// What a call adds. Ones fit in 32-bit private counters, if those are drained before they wrap. Weights need the full
// width of the caller's counters.
enum class adding : unsigned char { ones, weights };

// Several copies of each counter: the largest power of two that fits, up to one for each lane. With one for each lane,
// there are no bank conflicts.
template <class Counters, adding What>
class replicated_counts {
  using scalar = typename Counters::scalar;
  // Shared memory adds only 32-bit integers natively, so a 64-bit one is two words and a carry.
  using word = conditional_t<floating<scalar>, scalar, unsigned>;
  static constexpr unsigned word_bytes = sizeof(word);
  static constexpr unsigned words = What == adding::weights && sizeof(scalar) > sizeof(word) ? 2 : 1;
  static constexpr auto planes = static_cast<unsigned>(Counters::width) * words;

  COHORT_CONSTEXPR static size_t slots_for(size_t bins) { return bins <= warp_size ? bins : round_up(bins, warp_size); }

 public:
  static constexpr bool adds_cheaply = true;
  static constexpr bool conflicts_cost = false;

  COHORT_CONSTEXPR static size_t bytes_a_copy(size_t bins) { return slots_for(bins) * planes * sizeof(word); }

  // How many of `bytes` bytes the copies use. There must be room for one copy.
  COHORT_CONSTEXPR static size_t bytes_used(size_t bins, size_t bytes) {
    size_t used = bytes_a_copy(bins);
    for (unsigned copies = 1; copies < warp_size && padded(2 * used) <= bytes; copies *= 2) used *= 2;
    return padded(used);
  }

  COHORT_CONSTEXPR static bool fits(size_t bins, size_t bytes) { return padded(bytes_a_copy(bins)) <= bytes; }

  COHORT_DEVICE replicated_counts(unsigned bins, const scratch_span& memory, unsigned lane)
      : words_(reinterpret_cast<word*>(memory.data)), bins_(bins) {
    COHORT_CHECK(memory.bytes == 0 || !arch::is_local(memory.data),
                 "a histogram adds to its scratch atomically, so that cannot be a thread's own variable; declare it "
                 "__shared__");
    const auto usable = static_cast<unsigned>(memory.bytes / arch::vector_bytes * arch::vector_bytes);
    COHORT_UNROLL
    for (unsigned copies = 2; copies <= warp_size; copies *= 2) {
      if (bytes_a_copy(bins) <= usable / copies) copies_ = copies;
    }
    own_ = memory.data + arch::opaque((lane & (copies_ - 1)) * word_bytes);
  }

  template <class Local>
  COHORT_DEVICE void clear(const Local& team) const {
    detail::zero_words(team, reinterpret_cast<unsigned char*>(words_),
                       static_cast<unsigned>(bytes_a_copy(bins_)) * copies_);
  }

  COHORT_DEVICE void add(const Counters& /*counts*/, unsigned bin, const typename Counters::amount& value) const {
    auto* counter = reinterpret_cast<word*>(own_ + offset_of(bin) * word_bytes);
    COHORT_UNROLL
    for (unsigned c = 0; c < Counters::width; ++c, counter += words * copies_) {
      const auto low = static_cast<word>(value[c]);
      [[maybe_unused]] const word before = arch::atomic_add(counter, low);
      if constexpr (words == 2) {
        const unsigned high =
            static_cast<unsigned>(static_cast<uint64_t>(value[c]) >> 32) + (before + low < low ? 1 : 0);
        if (high != 0) arch::atomic_add(counter + copies_, high);
      }
    }
  }

  // Adds a slot's sum to the caller's counter `bin`, and zeroes the slot. There must be only one copy, and no thread
  // may be adding to the slot.
  COHORT_DEVICE void evict(const Counters& counts, unsigned slot, unsigned bin) const {
    constexpr unsigned words_a_sum = words * word_bytes / sizeof(unsigned);
    auto* first = reinterpret_cast<unsigned*>(words_ + offset_of(slot));
    COHORT_UNROLL
    for (unsigned c = 0; c < Counters::width; ++c, first += words_a_sum) {
      const auto total = detail::from_bytes<scalar>(
          detail::generate<words_a_sum>([&](unsigned w) { return arch::atomic_exchange(first + w, 0); }));
      if (total != 0) counts.add(bin, c, total);
    }
  }

  // Adds the sum of the copies of each slot i to the caller's counter `bin_of(i)`.
  template <class Local, class BinOf>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts, BinOf bin_of) const {
    using sum = conditional_t<floating<scalar>, scalar, unsigned_of<sizeof(scalar)>>;
    for (unsigned bin = team.thread_rank(); bin < bins_; bin += team.size()) {
      const word* counter = words_ + offset_of(bin);
      COHORT_UNROLL
      for (unsigned c = 0; c < Counters::width; ++c, counter += words * copies_) {
        sum total = 0;
        for (unsigned step = 0; step < copies_; ++step) {
          const unsigned copy = (bin + step) & (copies_ - 1);  // lanes start in different banks
          total += counter[copy];
          if constexpr (words == 2) total += sum{counter[copies_ + copy]} << 32;
        }
        if (total != 0) counts.add(bin_of(bin), c, static_cast<scalar>(total));
      }
    }
  }

  template <class Local>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts) const {
    drain(team, counts, [](unsigned bin) { return bin; });
  }

 private:
  COHORT_DEVICE unsigned offset_of(unsigned bin) const {
    return spread_over_banks(bin, copies_ == warp_size ? 0 : warp_size - 1) * (planes * copies_);
  }

  word* words_;
  unsigned char* own_;  // this lane's copy; a byte pointer makes a counter's address one multiply-add
  unsigned bins_;
  unsigned copies_ = 1;
};

// Two 16-bit counters in each word, for counts without weights. An atomic addition returns the old word, so exactly one
// thread sees each overflow, and it corrects the caller's counters. The result is exact for any input.
template <class Counters>
class packed_counts {
  using scalar = typename Counters::scalar;
  static constexpr unsigned half_range = 1U << 16;

  COHORT_CONSTEXPR static size_t bytes_for(size_t bins) { return round_up(bins, 2 * warp_size) * 2; }

 public:
  static constexpr bool adds_cheaply = false;
  static constexpr bool conflicts_cost = true;

  COHORT_CONSTEXPR static bool fits(size_t bins, size_t bytes) { return bytes_for(bins) <= bytes; }

  COHORT_DEVICE packed_counts(unsigned bins, const scratch_span& memory)
      : words_(reinterpret_cast<unsigned*>(memory.data)), bins_(bins) {}

  template <class Local>
  COHORT_DEVICE void clear(const Local& team) const {
    detail::zero_words(team, reinterpret_cast<unsigned char*>(words_), static_cast<unsigned>(bytes_for(bins_)));
  }

  // `value` must be below 2^16.
  COHORT_DEVICE void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) const {
    const unsigned shift = bin % 2 * 16;
    const unsigned step = static_cast<unsigned>(value[0]) << shift;
    const unsigned before = arch::atomic_add(words_ + spread_over_banks(bin / 2), step);
    if ((before >> shift) % half_range + static_cast<unsigned>(value[0]) >= half_range) [[unlikely]] {
      counts.add(bin, 0, half_range);
      // An overflow of the low half carries into the high half, so the next bin is corrected too. That carry may itself
      // overflow the word.
      if (shift == 0 && bin + 1 < bins_)
        counts.add(bin + 1, 0, static_cast<scalar>(before + step < step ? 0xffff : -1));
    }
  }

  template <class Local>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts) const {
    for (unsigned bin = team.thread_rank(); bin < bins_; bin += team.size()) {
      const unsigned count = (words_[spread_over_banks(bin / 2)] >> (bin % 2 * 16)) % half_range;
      if (count != 0) counts.add(bin, 0, static_cast<scalar>(count));
    }
  }

 private:
  unsigned* words_;
  unsigned bins_;
};

}  // namespace cohort::detail
