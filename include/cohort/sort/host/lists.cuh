// The work lists of a sample sort, and the kernels that fill them without looking at any key.
//
// A bucket is a set of rows that one pass partitions into bins: a long segment, or a bin of the pass before. A part is
// a set of rows that one block sorts: neighbouring bins of the last pass, or neighbouring short segments. A segment
// that needs fewer passes than the longest skips the first ones, so that all segments end in the same copy of the
// table.
#pragma once

#include <cohort/partition/host/runs.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/sort/host/tile_segments.cuh>

namespace cohort::detail {

// Enough for the longest table with the widest keys.
inline constexpr unsigned most_passes = device::is_simulated ? 8 : 6;

struct bucket {
  uint64_t begin;
  uint64_t size;
  index_span tiles;
  index_span parent;  // the tiles of the bucket that it is a bin of, or none for a segment
  unsigned bin;       // which bin of the parent it is
  unsigned first_splitter;
  unsigned bins;  // how many it is split into
};

// The `tag` in the entry of a part. `to_be_merged` marks one tile of a part that is too long for a block.
enum part_kind : unsigned { one_segment, short_segments, to_be_merged };

struct row_span {
  uint64_t begin;
  uint64_t end;
};

// The lengths of the lists, which are all 0 at the start.
struct list_counts {
  struct of_pass {
    unsigned buckets;
    unsigned tiles;
    unsigned splitters;
  };

  uint64_t long_rows;  // the rows of all the segments that are too long for a part
  unsigned parts;
  unsigned overlong;
  of_pass passes[most_passes];
};

// The rules for dividing rows into tiles, bins and parts. The kernels follow them, and the host sizes the lists by
// them.
struct sort_plan {
  unsigned capacity;  // the most rows in a part, a power of two
  unsigned tile_rows;
  unsigned most_bins;

  // Four bins fill a part well, and chance almost never makes one of them longer than a part.
  static constexpr int bins_a_part = 4;
  // Bins may be half as long again as `bin_rows()`, if that saves a pass.
  static constexpr int longest_bin_in_halves = 3;
  // A bin that becomes a bucket should fill at least this many tiles.
  static constexpr int tiles_a_bucket = 2;

  // The rows that a bin of the last pass should have.
  COHORT_HOST_DEVICE unsigned bin_rows() const { return capacity / bins_a_part; }

  // The longest segment that so many passes are enough for.
  COHORT_HOST_DEVICE uint64_t longest_for(unsigned passes) const {
    uint64_t longest = passes == 0 ? capacity : bin_rows() * longest_bin_in_halves / 2;
    for (; passes > 0; --passes) longest *= most_bins;
    return longest;
  }

  COHORT_HOST_DEVICE unsigned passes_for(uint64_t rows) const {
    unsigned passes = 0;
    COHORT_NO_UNROLL
    while (passes < most_passes && rows > longest_for(passes)) ++passes;
    return passes;
  }

  // How many bins to split a bucket into. The remaining passes split by about equal factors, as far as `tiles_a_bucket`
  // allows.
  COHORT_DEVICE unsigned bins_for(uint64_t rows, unsigned passes_left) const {
    const uint64_t in_all = (max_of(rows, 1) - 1) >> arch::lowest_bit(bin_rows());
    const uint64_t wanted = passes_left == 1 ? in_all + 1
                                             : min_of(uint64_t{1} << bit_width(in_all) / passes_left,
                                                      max_of(rows >> arch::lowest_bit(tiles_a_bucket * tile_rows), 1));
    return static_cast<unsigned>(min_of(wanted, most_bins));
  }
};

struct sort_lists {
  sort_plan plan;
  unsigned passes;

  list_counts* counts;
  bucket* buckets[most_passes];
  tile_span* tiles[2];  // the passes alternate between the two
  row_run* runs;
  bin_span* bins;
  uint64_t* begins;
  unsigned char* is_tie;  // for each splitter, whether the bin that it starts holds only equal keys
  tile_span* parts;
  row_span* overlong;  // the parts that did not fit a block

  COHORT_HOST_DEVICE pass_lists of_pass(unsigned pass) const {
    return {{pass % 2 == 0 ? tiles[0] : tiles[1], &counts->passes[pass].tiles}, runs, bins, begins, plan.tile_rows};
  }

  COHORT_DEVICE void add_part(uint64_t begin, uint64_t end, part_kind kind) const {
    parts[arch::atomic_add(&counts->parts, 1U)] = {begin, begin, static_cast<unsigned>(end - begin), 0, 0, kind};
  }

  // Lists a segment: as a part if it fits one, and otherwise as a bucket of its first pass. Segments that overlap might
  // have more rows in all than the lists have room for, and those are left out.
  COHORT_DEVICE void add_segment(uint64_t begin, uint64_t end, uint64_t all_rows) const {
    const uint64_t size = end - begin;
    if (size == 0) return;
    if (size <= plan.capacity) return add_part(begin, end, one_segment);
    if (arch::atomic_add(&counts->long_rows, size) + size > all_rows) return;
    const unsigned pass = passes - plan.passes_for(size);
    buckets_of(pass)[arch::atomic_add(&counts->passes[pass].buckets, 1U)] = {begin, size, {}, {}, 0, 0, 0};
  }

  // Returns `buckets[pass]`. Indexing by a variable would put this whole structure in local memory.
  COHORT_DEVICE bucket* buckets_of(unsigned pass) const {
    bucket* found = buckets[0];
    COHORT_UNROLL
    for (unsigned other = 1; other < most_passes; ++other) found = detail::choose(pass == other, buckets[other], found);
    return found;
  }
};

// Starts the lists for a sort without segments: the whole range is one.
struct list_whole_range : overlapping_kernel {
  static constexpr unsigned threads = 1;
  static constexpr unsigned blocks_an_sm = 1;

  COHORT_DEVICE static void run(const range<position_iterator>& rows, const sort_lists& lists) {
    *lists.counts = {};
    lists.add_segment(0, rows.count, rows.count);
  }
};

// Marks the first row of each segment and gap, and lists the segments that start in each window of rows.
struct list_segments : overlapping_kernel {
  static constexpr unsigned threads = block_threads(256);
  static constexpr unsigned blocks_an_sm = 4;

  // A thread marks this many consecutive segments, so that marks in the same word take one atomic.
  static constexpr unsigned marked_together = 8;

  template <class Form>
  COHORT_DEVICE static void run(const Form& form, const sort_lists& lists, const segment_marks& marks,
                                unsigned window_rows) {
    const this_grid<> grid;
    detail::check_form(kernel_checks(block_of<threads>{}), form);
    const auto bounds = detail::bounds_with_gaps(form);
    if (bounds.count == 0) return;
    const uint64_t rows = form.data.count;
    for (uint64_t first = grid.thread_rank() * window_rows; first < rows; first += grid.size() * window_rows)
      list_window(bounds, lists, {first, min_of(first + window_rows, rows)}, rows);
    for (uint64_t first = grid.thread_rank() * marked_together; first < bounds.count;
         first += grid.size() * marked_together)
      mark(bounds, first, marks);
  }

 private:
  template <class Bounds>
  COHORT_DEVICE static void mark(const Bounds& bounds, uint64_t first, const segment_marks& marks) {
    uint64_t word = 0;
    unsigned heads = 0;
    uint64_t begin = bounds[first];
    COHORT_UNROLL
    for (unsigned k = 0; k < marked_together; ++k) {
      const uint64_t end = bounds[min_of(first + k + 1, bounds.count)];
      if (first + k < bounds.count) bounds.check(first + k);
      if (end > begin) {
        if (begin / warp_size != word && heads != 0) arch::atomic_or(marks.heads + word, heads);
        heads = (begin / warp_size == word ? heads : 0) | 1U << begin % warp_size;
        word = begin / warp_size;
        if (detail::is_gap(bounds, first + k)) arch::atomic_or(marks.gaps + word, 1U << begin % warp_size);
      }
      begin = end;
    }
    if (heads != 0) arch::atomic_or(marks.heads + word, heads);
  }

  // Lists the segments that start in a window. They make one part, except that the last is listed on its own if it does
  // not fit.
  template <class Bounds>
  COHORT_DEVICE static void list_window(const Bounds& bounds, const sort_lists& lists, const row_span& window,
                                        uint64_t rows) {
    uint64_t first = 0;
    uint64_t after = 0;
    COHORT_NO_UNROLL
    for (uint64_t step = uint64_t{1} << bit_width(bounds.count) >> 1; step > 0; step /= 2) {
      const bool first_is_later = first + step <= bounds.count && bounds[first + step - 1] < window.begin;
      const bool after_is_later = after + step <= bounds.count && bounds[after + step - 1] < window.end;
      first += first_is_later ? step : 0;
      after += after_is_later ? step : 0;
    }
    if (first >= after) return;
    const uint64_t begin = bounds[first];
    const uint64_t last = bounds[after - 1];
    const uint64_t end = detail::is_gap(bounds, after - 1) ? last : min_of(uint64_t{bounds[after]}, rows);
    if (begin < window.begin || begin > last || last >= window.end || last > end) return;  // the offsets are wrong
    const bool last_is_apart = end - begin > lists.plan.capacity || begin == last;
    if (last_is_apart) lists.add_segment(last, end, rows);
    if (begin < last) lists.add_part(begin, last_is_apart ? last : end, short_segments);
  }
};

// The kernel after the last pass: a block for each bucket joins neighbouring bins into parts. Bins that hold only equal
// keys are not joined with the others, since they need no sorting.
template <class Shape>
struct list_parts : overlapping_kernel {
  static constexpr unsigned threads = max_of(Shape::most_bins, warp_size);
  static constexpr unsigned blocks_an_sm = 4;

  COHORT_DEVICE static void run(const sort_lists& lists) {
    const unsigned pass = lists.passes - 1;

    auto& shared = *reinterpret_cast<storage*>(arch::static_shared<storage, sizeof(storage)>());
    detail::for_each_entry(lists.buckets_of(pass), &lists.counts->passes[pass].buckets,
                           [&](unsigned /*number*/, const bucket& own) {
                             if (own.size > 0) list_bucket(lists, own, shared);
                           });
  }

 private:
  struct storage {
    uint64_t begins[Shape::most_bins + 1];
    unsigned short ends[Shape::most_bins];    // for each bin b, the bin after the part that would start at b
    unsigned short firsts[Shape::most_bins];  // the first bin of each part
    unsigned char is_tie[Shape::most_bins];
    unsigned count;
    unsigned first_entry;
  };

  COHORT_DEVICE static void list_bucket(const sort_lists& lists, const bucket& own, storage& shared) {
    // 1. Find where each bin begins in the bucket.
    const unsigned bin = Shape::thread();
    const unsigned capacity = lists.plan.capacity;
    const bin_span* spans = lists.bins + size_t{own.tiles.first} * Shape::most_bins;
    uint64_t begin = 0;
    if (bin < own.bins) {
      shared.is_tie[bin] = lists.is_tie[own.first_splitter + bin];
      COHORT_UNROLL_BY(16)
      for (unsigned tile = 0; tile < own.tiles.count; ++tile)
        begin += spans[size_t{tile} * Shape::most_bins + bin].begin;
      shared.begins[bin] = begin;
    }
    if (bin == 0) shared.begins[own.bins] = own.size;
    Shape::sync();

    // 2. Each part takes as many consecutive bins as fit.
    if (bin < own.bins) {
      unsigned end = bin + 1;
      COHORT_NO_UNROLL
      while (end < own.bins && shared.begins[end + 1] - begin <= capacity && shared.is_tie[end] == shared.is_tie[bin])
        ++end;
      shared.ends[bin] = static_cast<unsigned short>(end);
    }
    Shape::sync();
    if (bin == 0) {
      unsigned count = 0;
      COHORT_NO_UNROLL
      for (unsigned first = 0; first < own.bins; first = shared.ends[first])
        shared.firsts[count++] = static_cast<unsigned short>(first);
      shared.count = count;
      shared.first_entry = arch::atomic_add(&lists.counts->parts, count);
    }
    Shape::sync();

    // 3. One thread lists the runs of each part. A bin that is too long for a block is cut into tiles, which are sorted
    // separately and then merged.
    const unsigned part = Shape::thread();
    if (part >= shared.count) return;
    const unsigned first = shared.firsts[part];
    const unsigned last = shared.ends[first] - 1;
    tile_cutter cutter{lists.parts + shared.first_entry + part, own.begin + shared.begins[first],
                       shared.begins[last + 1] - shared.begins[first], capacity, one_segment};
    if (cutter.tile_count() != 1) *cutter.tiles = {};
    if (cutter.size > capacity) {
      lists.overlong[arch::atomic_add(&lists.counts->overlong, 1U)] = {cutter.begin, cutter.begin + cutter.size};
      cutter.tiles = lists.parts + arch::atomic_add(&lists.counts->parts, cutter.tile_count());
      cutter.tag = to_be_merged;
    }
    cutter.cut(0, 1);

    const auto span_in = [&](unsigned tile) {
      const bin_span* of_tile = spans + size_t{tile} * Shape::most_bins;
      return tile < own.tiles.count ? bin_span{of_tile[first].begin, of_tile[last].end} : bin_span{};
    };
    constexpr unsigned in_flight = 8;
    const unsigned first_run = own.tiles.first * Shape::most_bins + part * own.tiles.count;
    unsigned number = first_run;
    uint64_t row = cutter.begin;
    COHORT_NO_UNROLL
    for (unsigned tile = 0; tile < own.tiles.count; tile += in_flight) {
      const auto found = detail::generate<in_flight>([&](unsigned k) { return span_in(tile + k); });
      COHORT_UNROLL
      for (unsigned k = 0; k < in_flight; ++k) {
        if (found[k].end == found[k].begin) continue;
        lists.runs[number++] = {row, own.begin + uint64_t{tile + k} * lists.plan.tile_rows + found[k].begin};
        row += found[k].end - found[k].begin;
      }
    }
    if (cutter.size <= capacity) {
      cutter.tiles->first_run = first_run;
      cutter.tiles->end_run = number;
      return;
    }
    row = cutter.begin;
    COHORT_NO_UNROLL
    for (unsigned listed = first_run; listed < number; ++listed) {
      const auto length = static_cast<unsigned>(listed + 1 < number ? lists.runs[listed + 1].begin_after(row)
                                                                    : cutter.begin + cutter.size - row);
      cutter.note_run(listed, row - cutter.begin, length);
      row += length;
    }
  }
};

}  // namespace cohort::detail
