// Finds the segment of each row in a tile that may hold several short segments. It works from a bit mask of the heads,
// which are the first rows of the segments and of the gaps between them.
#pragma once

#include <cohort/partition/host/tile_mover.cuh>

namespace cohort::detail {

// Two bit masks, each with a bit for each row of the table.
struct segment_marks {
  unsigned* heads;  // set at the first row of each segment and each gap
  unsigned* gaps;   // set at the first row of each gap; null if there can be no gaps
};

// The segments of one tile. Each row of a gap counts as a segment of its own, so a sort leaves it where it is.
template <class Shape>
class tile_segments {
  static constexpr unsigned words = Shape::rows / warp_size;

  // The heads among 32 consecutive slots.
  struct alignas(8) word {
    unsigned heads;
    unsigned short before;  // the last head in an earlier word
    unsigned short after;   // the first in a later one, or the tile's count
  };

 public:
  static constexpr bool may_be_several = true;

  struct storage {
    word of[words];
    unsigned gaps[words];
    unsigned filled[ceil_div(words, warp_size)];  // a bit for each word that has a head
  };

  // Whether the tile has several segments. If so, the constructor syncs the block.
  const bool are_several;

  COHORT_DEVICE tile_segments(storage& shared, const segment_marks& marks, const tile_span& tile, bool several)
      : are_several(several), shared_(shared), count_(tile.count), has_gaps_(several && marks.gaps != nullptr) {
    if (!several) return;
    const unsigned own = Shape::thread();
    const unsigned heads = read_marks(marks.heads, tile) | (own == 0 ? 1 : 0);
    const unsigned gap_heads = has_gaps_ ? read_marks(marks.gaps, tile) : 0;
    const unsigned filled = arch::ballot(all_lanes, heads != 0);
    if (own < words) {
      shared.of[own].heads = heads;
      shared.gaps[own] = gap_heads;
      if (Shape::lane() == 0) shared.filled[Shape::warp_rank()] = filled;
    }
    Shape::sync();

    unsigned gaps = 0;
    if (own < words) {
      unsigned before = 0;
      unsigned after = words;
      COHORT_UNROLL
      for (unsigned first = 0; first < words; first += warp_size) {
        const unsigned found = shared.filled[first / warp_size];
        const unsigned earlier = found & low_bits(max_of(own, first) - first);
        const unsigned later = found & ~low_bits(max_of(own + 1, first) - first);
        if (earlier != 0) before = first + arch::highest_bit(earlier);
        if (later != 0) after = min_of(after, first + arch::lowest_bit(later));
      }
      const unsigned last_head = arch::highest_bit(shared.of[before].heads);
      shared.of[own].before = static_cast<unsigned short>(before * warp_size + last_head);
      shared.of[own].after = static_cast<unsigned short>(
          after == words ? count_ : after * warp_size + arch::lowest_bit(shared.of[after].heads));

      // Set the bit of every row in a gap. The addition does it: a carry runs from each gap's first row up to the next
      // head.
      const unsigned starts = gap_heads | (shared.gaps[before] >> last_head & ~heads & 1U);
      const unsigned no_ends = ~heads | starts;
      gaps = (((no_ends + starts) ^ no_ends) & no_ends) | starts;
    }
    Shape::sync();
    if (!has_gaps_) return;
    if (own < words) {
      shared.gaps[own] = gaps;
      shared.of[own].heads = heads | gaps;
    }
    Shape::sync();
  }

  // The first slot of the segment that holds `slot`, and of the one that holds this thread's item k. These two and
  // `end_of_item` are only for a tile that has several segments.
  COHORT_DEVICE unsigned begin_of(unsigned slot) const {
    return begin_in(shared_.of + slot / warp_size, slot, slot % warp_size);
  }
  COHORT_DEVICE unsigned begin_of_item(unsigned k) const {
    return begin_in(own_words() + k, Shape::slot(k), Shape::lane());
  }

  // The slot after the segment that holds this thread's item k, which must not be in a gap.
  COHORT_DEVICE unsigned end_of_item(unsigned k) const {
    const auto found = detail::read_cell<word>(own_words() + k);
    const unsigned heads = found.heads & ~1U << Shape::lane();
    return detail::choose(heads != 0, Shape::warp_begin() + k * warp_size + arch::lowest_bit(heads),
                          arch::opaque(found.after));
  }

  COHORT_DEVICE uint64_t position(unsigned slot) const { return are_several ? slot - begin_of(slot) : slot; }
  COHORT_DEVICE bool has_gaps() const { return has_gaps_; }
  COHORT_DEVICE bool is_gap(unsigned slot) const {
    return has_gaps_ && (shared_.gaps[slot / warp_size] >> slot % warp_size & 1U) != 0;
  }

 private:
  COHORT_DEVICE const word* own_words() const { return shared_.of + Shape::warp_begin() / warp_size; }

  COHORT_DEVICE static unsigned begin_in(const word* own, unsigned slot, unsigned bit) {
    const auto found = detail::read_cell<word>(own);
    const unsigned heads = found.heads << (warp_size - 1 - bit);
    return detail::choose(heads != 0, slot - arch::leading_zeros(heads), arch::opaque(found.before));
  }

  // The marks of the 32 slots that this thread looks after: thread t has those from slot 32 * t on.
  COHORT_DEVICE static unsigned read_marks(const unsigned* marks, const tile_span& tile) {
    const unsigned slot = Shape::thread() * warp_size;
    if (slot >= tile.count) return 0;
    const unsigned* first = marks + (tile.begin + slot) / warp_size;
    return arch::funnel_shift(first[0], first[1], tile.begin % warp_size) & low_bits(tile.count - slot);
  }

  const storage& shared_;
  unsigned count_;
  bool has_gaps_;
};

// Stands in for `tile_segments` where a tile always lies within one segment.
struct only_segment : in_one_segment {
  static constexpr bool are_several = false;

  COHORT_DEVICE static unsigned begin_of(unsigned /*slot*/) { return 0; }
  COHORT_DEVICE static unsigned begin_of_item(unsigned /*k*/) { return 0; }
  COHORT_DEVICE static unsigned end_of_item(unsigned /*k*/) { return 0; }
};

}  // namespace cohort::detail
