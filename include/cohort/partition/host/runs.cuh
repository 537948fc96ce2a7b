// The step between two partition passes. From where each bin lies in each tile, it makes the lists of runs and tiles
// that the next kernel gathers.
#pragma once

#include <cohort/partition/host/pass.cuh>

namespace cohort::detail {

// Some consecutive entries of a list.
struct index_span {
  unsigned first;
  unsigned count;
};

// Cuts the `size` rows that are numbered from `begin` on into tiles, and writes their entries to `tiles`.
struct tile_cutter {
  tile_span* tiles;
  uint64_t begin;
  uint64_t size;
  unsigned tile_rows;  // a power of two
  unsigned tag;

  COHORT_DEVICE unsigned tile_of(uint64_t offset) const {
    return static_cast<unsigned>(offset >> arch::lowest_bit(tile_rows));
  }
  COHORT_DEVICE unsigned tile_count() const { return tile_of(size + tile_rows - 1); }

  // Writes the entries of tiles `first`, `first + step` and so on, with no runs yet.
  COHORT_DEVICE void cut(unsigned first, unsigned step) const {
    COHORT_NO_UNROLL
    for (unsigned t = first; t < tile_count(); t += step) {
      const uint64_t offset = uint64_t{t} * tile_rows;
      tiles[t] = {begin + offset, begin, static_cast<unsigned>(min_of(size - offset, tile_rows)), 0, 0, tag};
    }
  }

  // Records run `number`, which has `length` rows from `offset` on, in each tile that begins or ends within it.
  COHORT_DEVICE void note_run(unsigned number, uint64_t offset, unsigned length) const {
    const uint64_t end = offset + length;
    const unsigned into_tile = static_cast<unsigned>(offset) & (tile_rows - 1);
    if (into_tile != 0 && into_tile + length < tile_rows && end != size) return;
    COHORT_NO_UNROLL
    for (unsigned t = tile_of(offset); t <= tile_of(end - 1); ++t) {
      if (uint64_t{t} * tile_rows >= offset) tiles[t].first_run = number;
      if (uint64_t{t + 1} * tile_rows <= end || end == size) tiles[t].end_run = number + 1;
    }
  }
};

// Lists the runs that one bin has in the tiles of a parent, and cuts them into tiles for the next kernel. The parent is
// the rows that the pass has partitioned together: the whole table, or one bucket of a sample sort.
template <unsigned MostBins, class Shape>
struct bin_lister {
  struct totals {
    uint64_t below;  // rows of lower bins
    uint64_t rows;
    unsigned runs;

    // The sums over the lanes.
    COHORT_DEVICE totals of_warp() const {
      return {Shape::warp_fold(below, plus_op{}), Shape::warp_fold(rows, plus_op{}), Shape::warp_fold(runs, plus_op{})};
    }
  };

  // Each span is read twice, and a read from global memory costs a whole sector. So each warp keeps its first spans in
  // shared memory.
  static constexpr int kept_spans = 8192;
  static constexpr unsigned kept_a_warp = kept_spans / Shape::warps;

  struct storage {
    totals posted[Shape::warps];
    bin_span kept[Shape::warps][kept_a_warp];
  };

  // The whole block calls. `parent` is the parent's tiles in `done`, and `parent_begin` its first row. The tiles of all
  // its bins go to the entries from `next` on, bin after bin. That list has an entry for each full tile of the parent's
  // rows and one more for each bin; those left over are made empty. Returns this bin's tiles, which are visible after
  // the block's next sync.
  COHORT_DEVICE static tile_cutter run(storage& shared, const pass_lists& done, index_span parent,
                                       uint64_t parent_begin, unsigned bin, tile_span* next, unsigned tag) {
    // 1. Each warp adds up the bin's rows and runs in an equal interval of the parent's tiles.
    const unsigned lane = Shape::lane();
    const unsigned each = round_up(ceil_div(parent.count, Shape::warps), warp_size);
    const unsigned skipped = min_of(Shape::warp_rank() * each, parent.count);
    const unsigned count = min_of(parent.count - skipped, each);
    const bin_span* spans = done.bins + size_t{parent.first + skipped} * MostBins + bin;
    const uint64_t* begins = done.begins + parent.first + skipped;
    bin_span* kept = shared.kept[Shape::warp_rank()];
    uint64_t next_begin = lane < count ? begins[lane] : 0;
    unsigned below = 0;
    unsigned rows = 0;
    unsigned runs = 0;
    COHORT_UNROLL_BY(8)
    for (unsigned at = lane; at < count; at += warp_size) {
      const bin_span found = spans[size_t{at} * MostBins];
      if (at < kept_a_warp) kept[at] = found;
      below += found.begin;
      rows += found.end - found.begin;
      runs += found.end > found.begin ? 1 : 0;
    }
    const totals sum = totals{below, rows, runs}.of_warp();
    if (lane == 0) shared.posted[Shape::warp_rank()] = sum;
    Shape::sync();

    const totals posted = lane < Shape::warps ? shared.posted[lane] : totals{};
    const totals all = posted.of_warp();
    const totals earlier = (lane < Shape::warp_rank() ? posted : totals{}).of_warp();
    tile_cutter cutter{next, parent_begin + all.below, all.rows, done.tile_rows, tag};
    cutter.tiles += cutter.tile_of(all.below) + bin;
    cutter.cut(Shape::thread(), Shape::threads);
    const unsigned last = cutter.tile_of(all.below + all.rows) - cutter.tile_of(all.below);
    if (Shape::thread() == 0 && cutter.tile_count() == last) cutter.tiles[last] = {};
    Shape::sync();

    // 2. Each warp lists the runs in its tiles, after those of the earlier warps.
    uint64_t offset = earlier.rows;
    unsigned number = parent.first * MostBins + bin * parent.count + earlier.runs;
    COHORT_NO_UNROLL
    for (unsigned first = 0; first < count && sum.runs > 0; first += warp_size) {
      const unsigned at = first + lane;
      const uint64_t begin = next_begin;
      if (at + warp_size < count) next_begin = begins[at + warp_size];
      bin_span found{};
      if (at < count) found = first < kept_a_warp ? kept[at] : spans[size_t{at} * MostBins];
      const unsigned length = found.end - found.begin;
      const unsigned end =
          detail::scan_lanes<direction::forward>(typename Shape::warp{}, length, plus_op{}, everyone{});
      const unsigned filled = arch::ballot(all_lanes, length > 0);
      if (length > 0) {
        const unsigned own = number + arch::popcount(filled & low_bits(lane));
        done.runs[own] = {cutter.begin + offset + (end - length), begin + found.begin};
        cutter.note_run(own, offset + (end - length), length);
      }
      offset += arch::shuffle<lane_move::index>(all_lanes, end, warp_size - 1, warp_size);
      number += arch::popcount(filled);
    }
    return cutter;
  }
};

}  // namespace cohort::detail
