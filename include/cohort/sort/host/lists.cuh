// The work lists of a sample sort, and the kernels that fill them without looking at any key.
//
// A bucket is rows that a pass partitions: a long segment, or a bin of the pass before. A part is rows that one block
// sorts: neighbouring bins of the last pass, or neighbouring short segments. A segment that needs fewer passes than the
// longest joins late, so that all are in the same copy of the table.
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
  index_span parent;  // the tiles that it is a bin of, or none
  unsigned bin;
  unsigned first_splitter;
  unsigned bins;
};

// The tag of a part.
enum part_kind : unsigned { one_segment, short_segments, to_be_merged };

struct row_span {
  uint64_t begin;
  uint64_t end;
};

// All are 0 at the start.
struct list_counts {
  struct of_pass {
    unsigned buckets;
    unsigned tiles;
    unsigned splitters;
  };

  uint64_t long_rows;
  unsigned parts;
  unsigned overlong;
  of_pass passes[most_passes];
};

// How rows are divided. The host sizes the lists by the same rules.
struct sort_plan {
  unsigned capacity;  // of a part, a power of two
  unsigned tile_rows;
  unsigned most_bins;

  // Four bins to a part fill it well, and chance all but never makes one longer than a part.
  COHORT_HOST_DEVICE unsigned bin_rows() const { return capacity / 4; }

  // Bins may be half as long again, if that saves a pass.
  COHORT_HOST_DEVICE uint64_t longest_for(unsigned passes) const {
    uint64_t longest = passes == 0 ? capacity : bin_rows() * 3 / 2;
    for (; passes > 0; --passes) longest *= most_bins;
    return longest;
  }

  COHORT_HOST_DEVICE unsigned passes_for(uint64_t rows) const {
    unsigned passes = 0;
    COHORT_NO_UNROLL
    while (passes < most_passes && rows > longest_for(passes)) ++passes;
    return passes;
  }

  // The passes share the work evenly, but a bucket should fill two tiles.
  COHORT_DEVICE unsigned bins_for(uint64_t rows, unsigned passes_left) const {
    const uint64_t in_all = (max_of(rows, 1) - 1) >> arch::lowest_bit(bin_rows());
    const uint64_t wanted = passes_left == 1 ? in_all + 1
                                             : min_of(uint64_t{1} << bit_width(in_all) / passes_left,
                                                      max_of(rows >> arch::lowest_bit(2 * tile_rows), 1));
    return static_cast<unsigned>(min_of(wanted, most_bins));
  }
};

struct sort_lists {
  sort_plan plan;
  unsigned passes;

  list_counts* counts;
  bucket* buckets[most_passes];
  tile_span* tiles[2];  // passes take turns
  row_run* runs;
  bin_span* bins;
  uint64_t* begins;
  unsigned char* is_tie;  // for each splitter, whether the bin after it holds only equal keys
  tile_span* parts;
  row_span* overlong;  // the parts that did not fit a block

  COHORT_HOST_DEVICE pass_lists of_pass(unsigned pass) const {
    return {{pass % 2 == 0 ? tiles[0] : tiles[1], &counts->passes[pass].tiles}, runs, bins, begins, plan.tile_rows};
  }

  COHORT_DEVICE void add_part(uint64_t begin, uint64_t end, part_kind kind) const {
    parts[arch::atomic_add(&counts->parts, 1U)] = {begin, begin, static_cast<unsigned>(end - begin), 0, 0, kind};
  }

  // Segments that overlap might have more rows than the lists have room for. Those are left out.
  COHORT_DEVICE void add_segment(uint64_t begin, uint64_t end, uint64_t all_rows) const {
    const uint64_t size = end - begin;
    if (size == 0) return;
    if (size <= plan.capacity) return add_part(begin, end, one_segment);
    if (arch::atomic_add(&counts->long_rows, size) + size > all_rows) return;
    const unsigned pass = passes - plan.passes_for(size);
    buckets_of(pass)[arch::atomic_add(&counts->passes[pass].buckets, 1U)] = {begin, size, {}, {}, 0, 0, 0};
  }

  // An index that is not a constant would put this whole structure in local memory.
  COHORT_DEVICE bucket* buckets_of(unsigned pass) const {
    bucket* found = buckets[0];
    COHORT_UNROLL
    for (unsigned other = 1; other < most_passes; ++other) found = detail::choose(pass == other, buckets[other], found);
    return found;
  }
};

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

  // A thread marks so many in a row, since those that share a word then share an atomic.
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

  // They make one part, except for the last if that does not fit.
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

// A block for each bucket of the last pass joins neighbouring bins into parts. Bins of equal keys stay apart from the
// others, since they need no sorting.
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
    unsigned short ends[Shape::most_bins];    // for each bin, the one after a part that starts there
    unsigned short firsts[Shape::most_bins];  // the first bin of each part
    unsigned char is_tie[Shape::most_bins];
    unsigned count;
    unsigned first_entry;
  };

  COHORT_DEVICE static void list_bucket(const sort_lists& lists, const bucket& own, storage& shared) {
    // 1. Where each bin begins.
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

    // 2. Each part takes as many as fit.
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

    // 3. A thread lists the runs of each. A bin that is too long is sorted in pieces, which are then merged.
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
