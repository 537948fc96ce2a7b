// The work of a sort within segments, which only the device can list.
//
// The rows are cut into windows a little shorter than a tile. The segments that start in a window are sorted together,
// except for the last if it does not fit. That one is a part of its own, or if it is longer than a tile it is
// partitioned, as a whole table would be, into parts and shorter segments.
#pragma once

#include <cohort/partition/host/pass.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

// So many passes have moved the rows, which says in which array they are.
struct listed_part {
  row_span rows;
  unsigned passes;
};

struct long_segment {
  row_span rows;
  unsigned ways;
  unsigned first_tile;
  unsigned first_splitter;
  uint64_t first_offset;

  COHORT_DEVICE unsigned tiles() const {
    return static_cast<unsigned>(ceil_div(rows.end - rows.begin, partition_tile));
  }
};

// What the segments of one pass have taken of its arrays.
struct pass_counts {
  unsigned segments;
  unsigned tiles;
  unsigned splitters;
  uint64_t offsets;
};

inline constexpr unsigned most_listed_passes = 12;

// All zero at the start.
struct list_counts {
  unsigned is_refused;  // for bad offsets, which leaves every list empty
  unsigned parts;
  unsigned declined;
  pass_counts of_pass[most_listed_passes];
};

struct work_lists {
  list_counts* counts;
  unsigned* heads;    // a bit for each row that starts a segment; zero at the start
  row_span* windows;  // zero at the start
  listed_part* parts;
  long_segment* segments;  // `most_segments` for even passes, and as many for odd ones
  unsigned window_count;
  unsigned most_segments;
  unsigned most_parts;
  unsigned capacity;  // of a block
  unsigned most_drawn;
  unsigned passes;

  COHORT_CONSTEXPR static unsigned window_rows(unsigned capacity) { return capacity / 8 * 7; }
  COHORT_CONSTEXPR static unsigned part_rows(unsigned capacity) { return capacity / 8 * 5; }

  // A pass that is not a segment's last takes fewer than the most ways, since its parts vary in size.
  COHORT_CONSTEXPR static unsigned passes_for(uint64_t parts, unsigned most_drawn) {
    unsigned passes = 1;
    for (uint64_t reached = most_drawn; reached < parts; reached *= most_drawn * 2 / 3) ++passes;
    return passes;
  }

  COHORT_DEVICE bool is_open() const { return counts->is_refused == 0; }
  COHORT_DEVICE long_segment* segments_of(unsigned pass) const { return segments + pass % 2 * most_segments; }

  // The windows come first.
  COHORT_DEVICE unsigned part_count() const { return is_open() ? window_count + counts->parts : 0; }
  COHORT_DEVICE listed_part part(unsigned number) const {
    if (number >= window_count) return parts[number - window_count];
    return {{windows[number].begin, max_of(windows[number].end, windows[number].begin)}, 0};
  }

  // Lists rows that are to be sorted on their own, before pass number `pass`.
  COHORT_DEVICE void add(const row_span& rows, unsigned pass) const {
    if (rows.end - rows.begin <= capacity || pass == passes) {
      if (const unsigned at = arch::take_ticket(&counts->parts); at < most_parts) parts[at] = {rows, pass};
      return;
    }
    const uint64_t wanted = ceil_div(rows.end - rows.begin, part_rows(capacity));
    const unsigned levels = min_of(passes_for(wanted, most_drawn), passes - pass);
    long_segment added{rows, 2, 0, 0, 0};
    const auto reaches = [&] {
      uint64_t reached = 1;
      for (unsigned level = 0; level < levels; ++level) reached *= added.ways;
      return reached >= wanted;
    };
    if (levels == 1) added.ways = static_cast<unsigned>(min_of(wanted, most_drawn));
    while (added.ways < most_drawn && !reaches()) added.ways = min_of(added.ways + added.ways / 8 + 1, most_drawn);
    pass_counts& taken = counts->of_pass[pass];
    added.first_tile = arch::atomic_add(&taken.tiles, added.tiles());
    added.first_splitter = arch::atomic_add(&taken.splitters, added.ways);
    added.first_offset = arch::atomic_add(&taken.offsets, uint64_t{added.tiles()} * added.ways);
    if (const unsigned at = arch::take_ticket(&taken.segments); at < most_segments) segments_of(pass)[at] = added;
  }
};

// A thread for each segment, and more in turn.
template <class Offsets>
__global__ void list_segments(Offsets offsets, work_lists lists) {
  const this_grid<> grid;
  const unsigned window_rows = work_lists::window_rows(lists.capacity);
  const uint64_t first = offsets[0];
  const uint64_t last = offsets[offsets.count];
  for (uint64_t s = grid.thread_rank(); s < offsets.count; s += grid.size()) {
    offsets.check(s);
    const row_span rows{offsets[s], offsets[s + 1]};
    if (rows.end < rows.begin) arch::atomic_or(&lists.counts->is_refused, 1);
    if (rows.end <= rows.begin) continue;
    arch::atomic_or(lists.heads + rows.begin / 32, 1U << rows.begin % 32);
    const uint64_t window = rows.begin / window_rows;
    if (rows.begin == first) lists.windows[window].begin = first;
    if (rows.end < (window + 1) * window_rows && rows.end != last) continue;

    // It is the last of its window, and the next segment is the first of another.
    const bool fits = rows.end - window * window_rows <= lists.capacity;
    lists.windows[window].end = fits ? rows.end : rows.begin;
    if (rows.end != last) lists.windows[rows.end / window_rows].begin = rows.end;
    if (!fits) lists.add(rows, 0);
  }
}

// Where each row's segment starts and ends, in a tile.
class tile_segments {
  static constexpr unsigned words = partition_tile / 32;
  static constexpr unsigned each = ceil_div(words, warp_size);

 public:
  // The first warp calls, and a sync follows. The tile's first row starts a segment in any case.
  COHORT_DEVICE void load(const unsigned* heads, uint64_t begin, unsigned count) {
    const this_warp<hierarchy<block_dims<sort_threads>>> warp;
    const unsigned first = arch::thread_index().x * each;
    const auto own = detail::generate<each>([&](unsigned j) {
      const unsigned row = 32 * (first + j);
      const unsigned* at = heads + begin / 32 + first + j;
      return row >= count
                 ? 0
                 : (arch::funnel_shift(at[0], at[1], begin % 32) & low_bits(count - row)) | (row == 0 ? 1U : 0U);
    });
    auto before = detail::generate<each>(
        [&](unsigned j) { return own[j] == 0 ? 0 : 32 * (first + j) + arch::highest_bit(own[j]); });
    auto after = detail::generate<each>(
        [&](unsigned j) { return own[j] == 0 ? count : 32 * (first + j) + arch::lowest_bit(own[j]); });
    cohort::exclusive_scan(warp, before, maximum, init{0U});
    cohort::exclusive_scan(warp, after, minimum, init{count}, reverse);
    COHORT_UNROLL
    for (unsigned j = 0; j < each; ++j) {
      if (first + j < words)
        words_[first + j] = {own[j], static_cast<unsigned short>(before[j]), static_cast<unsigned short>(after[j])};
    }
  }

  // Its first row, and the one after its last.
  COHORT_DEVICE cuda::std::array<unsigned, 2> around(unsigned row) const {
    const word found = words_[row / 32];
    const unsigned later = ~1U << row % 32;
    return {(found.heads & ~later) == 0 ? found.before : row / 32 * 32 + arch::highest_bit(found.heads & ~later),
            (found.heads & later) == 0 ? found.after : row / 32 * 32 + arch::lowest_bit(found.heads & later)};
  }

 private:
  struct alignas(8) word {
    unsigned heads;
    unsigned short before;  // the last head of the words before
    unsigned short after;
  };

  word words_[words];
};

}  // namespace cohort::detail
