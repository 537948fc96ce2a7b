// Caches in scratch, for histograms with too many bins to give each a private counter. They hold the frequent bins,
// which are the ones that global atomics are slow for.
#pragma once

#include <cohort/histogram/private_counts.cuh>

namespace cohort::detail {

// A direct-mapped cache for counts without weights. A slot goes to the latest bin that maps to it, so the order of the
// data hardly matters. A bin that has had a hit gets a second chance before it is evicted; otherwise every rare bin
// would evict a frequent one.
//
// A bin's code is an invertible hash of it. The code's high bits are the slot, and its low bits are the tag. A slot is
// one word, which holds from the top: the count, the second-chance mark, and the tag. An atomic returns the old word,
// so a thread sees which bin it really added to or evicted, and corrects the caller's counters to match.
template <class Counters>
class recent_counts {
  using scalar = typename Counters::scalar;
  // With this many slots and the greatest number of bins, a count still has 6 bits.
  static constexpr auto fewest_slots = 2 * warp_size;

 public:
  static constexpr bool adds_cheaply = false;
  static constexpr bool conflicts_cost = true;

  COHORT_CONSTEXPR static bool fits(size_t bytes) { return bytes >= fewest_slots * sizeof(unsigned); }

  // There must be more than half as many bins as slots. Each block salts the hash differently, so two frequent bins
  // collide in only a few blocks.
  COHORT_DEVICE recent_counts(unsigned bins, const scratch_span& memory, unsigned block)
      : words_(reinterpret_cast<unsigned*>(memory.data)),
        slot_bits_(arch::highest_bit(static_cast<unsigned>(memory.bytes / sizeof(unsigned)))),
        tag_bits_(arch::highest_bit(bins - 1) + 1 - slot_bits_),
        code_mask_((1U << (slot_bits_ + tag_bits_)) - 1),
        salt_(block * golden_ratio & code_mask_),
        multiplier_(golden_ratio >> (32 - slot_bits_ - tag_bits_) | 1),
        inverse_(multiplier_) {
    // Inverts the multiplier modulo 2^32 by Newton's method. An odd number is its own inverse in the lowest three bits,
    // and each step doubles the number of correct bits.
    COHORT_UNROLL
    for (unsigned right = 3; right < 32; right *= 2) inverse_ *= 2 - multiplier_ * inverse_;
  }

  template <class Local>
  COHORT_DEVICE void clear(const Local& team) const {
    detail::zero_words(team, reinterpret_cast<unsigned char*>(words_), unsigned{sizeof(unsigned)} << slot_bits_);
  }

  // `value` must be at most 16.
  COHORT_DEVICE void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) const {
    const unsigned code = (bin ^ salt_) * multiplier_ & code_mask_;
    const unsigned tag = tag_of(code);
    const unsigned slot = code >> tag_bits_;
    unsigned* word = word_of(slot);
    const unsigned mark = 1U << tag_bits_;
    unsigned step = static_cast<unsigned>(value[0]) * 2 * mark;
    const unsigned seen = arch::peek_shared(word);
    if (tag_of(seen) != tag) {
      if ((seen & mark) != 0 && (arch::atomic_and(word, ~mark) & mark) != 0) return counts.add(bin, value);
      const unsigned evicted = arch::atomic_exchange(word, step | tag);
      if (tag_of(evicted) != tag) return flush(counts, slot, evicted);
      step = count_of(evicted) * 2 * mark;  // another thread has just stored the same bin: put its count back
    } else if ((seen & mark) == 0) {
      arch::atomic_or(word, mark);
    }
    const unsigned before = arch::atomic_add(word, step);
    // The count may have overflowed, or another bin may have taken the slot meanwhile and received this addition.
    if (tag_of(before) != tag || before + step < step) [[unlikely]] {
      const unsigned credited = bin_in(slot, before);
      if (before + step < step) counts.add(credited, 0, static_cast<scalar>(count_of(~0U) + 1));
      if (credited != bin) {
        counts.add(credited, 0, static_cast<scalar>(uint64_t{0} - count_of(step)));
        counts.add(bin, 0, static_cast<scalar>(count_of(step)));
      }
    }
  }

  template <class Local>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts) const {
    for (unsigned slot = team.thread_rank(); slot < 1U << slot_bits_; slot += team.size()) {
      flush(counts, slot, *word_of(slot));
    }
  }

 private:
  // Only a code's highest bits depend on every bit of the bin, so they are mixed into the bits that choose the bank.
  COHORT_DEVICE unsigned* word_of(unsigned slot) const { return words_ + (slot ^ slot >> (slot_bits_ - 5)); }

  COHORT_DEVICE unsigned tag_of(unsigned word) const { return word & ((1U << tag_bits_) - 1); }

  COHORT_DEVICE unsigned count_of(unsigned word) const { return word >> (tag_bits_ + 1); }

  COHORT_DEVICE unsigned bin_in(unsigned slot, unsigned word) const {
    return ((slot << tag_bits_ | tag_of(word)) * inverse_ & code_mask_) ^ salt_;
  }

  COHORT_DEVICE void flush(const Counters& counts, unsigned slot, unsigned word) const {
    if (count_of(word) != 0) counts.add(bin_in(slot, word), 0, static_cast<scalar>(count_of(word)));
  }

  unsigned* words_;
  unsigned slot_bits_;
  unsigned tag_bits_;
  unsigned code_mask_;
  unsigned salt_;
  unsigned multiplier_;
  unsigned inverse_;
};

// A cache for weights. A sum does not share a word with its bin, so one atomic cannot evict it. Most slots therefore
// belong permanently to the first bin that hashes to them. The rest, the late slots, serve bins that find their slot
// taken. A late slot can be evicted, so it counts the threads that are using it. No thread waits for a late slot: if it
// is busy, the thread adds straight to the caller's counters.
template <class Counters>
class cached_counts {
  using slot_counts = replicated_counts<Counters, adding::weights>;
  using amount = typename Counters::amount;
  static constexpr size_t bytes_a_slot = sizeof(unsigned) + slot_counts::bytes_a_copy(1);
  static constexpr auto fewest_slots = 2 * warp_size;
  static constexpr int slots_a_late_slot = 8;
  // What an evicting thread adds to a late slot's count of users. It is more than there are threads.
  static constexpr unsigned evicting = 1U << 16;
  // A thread tries to evict a late slot once in this many misses.
  static constexpr unsigned misses_an_eviction = 64;

 public:
  static constexpr bool adds_cheaply = false;
  static constexpr bool conflicts_cost = true;

  COHORT_CONSTEXPR static bool fits(size_t bytes) { return bytes >= fewest_slots * bytes_a_slot; }

  // The memory holds each slot's owner, then each slot's sum, then each late slot's count of users.
  COHORT_DEVICE cached_counts(const scratch_span& memory, unsigned thread)
      : slots_(static_cast<unsigned>(memory.bytes / (bytes_a_slot + 1) / warp_size * warp_size)),
        owners_(reinterpret_cast<unsigned*>(memory.data)),
        slot_counts_(slots_, {memory.data + slots_ * sizeof(unsigned), slot_counts::bytes_a_copy(slots_)}, 0),
        misses_(thread) {}

  template <class Local>
  COHORT_DEVICE void clear(const Local& team) const {
    detail::zero_words(team, reinterpret_cast<unsigned char*>(owners_),
                       slots_ * static_cast<unsigned>(bytes_a_slot + 1));
  }

  // A slot's owner is stored as the bin plus one, so 0 means that the slot is free.
  COHORT_DEVICE void add(const Counters& counts, unsigned bin, const amount& value) const {
    const unsigned slot = late_slots() + arch::multiply_high(bin * golden_ratio, slots_ - late_slots());
    unsigned owner = arch::peek_shared(owners_ + slot);
    if (owner == 0) owner = arch::compare_and_swap(owners_ + slot, 0, bin + 1);
    if (owner == 0 || owner == bin + 1) {
      slot_counts_.add(counts, slot, value);
    } else if (!add_late(counts, bin, value)) {
      counts.add(bin, value);
    }
  }

  template <class Local>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts) const {
    slot_counts_.drain(team, counts, [&](unsigned slot) { return owners_[slot] - 1; });
  }

 private:
  COHORT_DEVICE unsigned late_slots() const { return slots_ / slots_a_late_slot; }

  // Tries to add to the bin's late slot, and returns whether it did. On a miss it sometimes evicts the slot's owner.
  COHORT_DEVICE bool add_late(const Counters& counts, unsigned bin, const amount& value) const {
    const unsigned slot = arch::multiply_high(bin * golden_ratio, late_slots());
    const bool is_there = arch::peek_shared(owners_ + slot) == bin + 1;
    if (!is_there && ++misses_ % misses_an_eviction != 0) return false;
    unsigned* users = owners_ + slots_ * (bytes_a_slot / sizeof(unsigned)) + slot;
    const unsigned claim = is_there ? 1 : evicting;
    const unsigned others = arch::add_in_order(users, claim);
    const bool adds = is_there && others < evicting && arch::peek_shared(owners_ + slot) == bin + 1;
    if (adds) {
      slot_counts_.add(counts, slot, value);
    } else if (!is_there && others == 0) {
      slot_counts_.evict(counts, slot, arch::atomic_exchange(owners_ + slot, bin + 1) - 1);
    }
    arch::add_in_order(users, 0 - claim);
    return adds;
  }

  unsigned slots_;
  unsigned* owners_;
  slot_counts slot_counts_;
  mutable unsigned misses_;
};

// The cache of an accumulator, which may be given samples both with and without weights. If the counters are plain
// integers, samples without weights get a recent_counts, in the largest power of two of bytes that leaves a fifth of
// the memory. A cached_counts has the rest.
template <class Counters>
class mixed_cache {
  static constexpr bool takes_ones = integer<typename Counters::scalar> && Counters::width == 1;

  COHORT_DEVICE static size_t bytes_for_ones(size_t bytes) {
    return takes_ones ? (size_t{1} << arch::highest_bit(static_cast<unsigned>(bytes) / 5 * 4 + 4)) /
                            arch::vector_bytes * arch::vector_bytes
                      : 0;
  }

  static constexpr unsigned longest_run = 16;  // the most that recent_counts::add takes

 public:
  COHORT_DEVICE static bool fits(size_t bytes) { return cached_counts<Counters>::fits(bytes - bytes_for_ones(bytes)); }

  COHORT_DEVICE mixed_cache(unsigned bins, const scratch_span& memory, unsigned thread)
      : bins_(bins),
        of_ones_{memory.data, bytes_for_ones(memory.bytes)},
        of_weights_({memory.data + of_ones_.bytes, memory.bytes - of_ones_.bytes}, thread) {}

  template <class Local>
  COHORT_DEVICE void clear(const Local& team) const {
    if constexpr (takes_ones) ones().clear(team);
    of_weights_.clear(team);
  }

  template <class Weight>
  COHORT_DEVICE void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) const {
    if constexpr (is_same_v<Weight, one>) {
      if (bin != run_bin_ || run_ == longest_run) end_run(counts);
      run_bin_ = bin;
      ++run_;
    } else {
      of_weights_.add(counts, bin, value);
    }
  }

  // Adds this thread's pending run to the cache. Atomics on one slot are serialised, so a thread counts consecutive
  // samples of one bin in a register first. Every thread calls this before `drain`.
  COHORT_DEVICE void end_run([[maybe_unused]] const Counters& counts) const {
    if constexpr (takes_ones) {
      if (run_ > 0) ones().add(counts, run_bin_, {static_cast<typename Counters::scalar>(run_)});
      run_ = 0;
    }
  }

  template <class Local>
  COHORT_DEVICE void drain(const Local& team, const Counters& counts) const {
    if constexpr (takes_ones) ones().drain(team, counts);
    of_weights_.drain(team, counts);
  }

 private:
  // Constructed only on use, since its constructor is not valid for few bins.
  COHORT_DEVICE recent_counts<Counters> ones() const { return {bins_, of_ones_, arch::block_index().x}; }

  unsigned bins_;
  scratch_span of_ones_;
  cached_counts<Counters> of_weights_;
  mutable unsigned run_bin_ = 0;
  mutable unsigned run_ = 0;
};

}  // namespace cohort::detail
