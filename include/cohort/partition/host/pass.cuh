// The partition pass that the sorts and partition_by use from the host. A block labels the rows of its tile, orders
// them by a multisplit, and writes the tile back whole, with a list of where each bin lies in it. The next kernel
// gathers a bin from all the tiles.
#pragma once

#include <cohort/partition/host/multisplit.cuh>
#include <cohort/partition/host/tile_mover.cuh>

namespace cohort::detail {

inline constexpr int pass_threads = 512;

// A thread holds a power of two of keys, within both of these limits.
inline constexpr int most_pass_items = 16;
inline constexpr int most_pass_key_bytes = 128;

template <class Key>
struct pass_shape : tile_shape<block_threads(pass_threads),
                               min_of(next_power_of_two(most_pass_key_bytes / sizeof(Key) + 1) / 2, most_pass_items)> {
  // The bins are few enough that the runs of a full tile have at least this many rows on average.
  static constexpr int rows_a_run = 32;
  static constexpr unsigned most_bins = pass_shape::rows / rows_a_run;
};

// A list of tiles on the device.
struct tile_list {
  tile_span* tiles;
  unsigned* count;
};

// A grid-stride loop over a list: one whole block calls `work(number, entry)` for each entry. A block syncs between its
// calls.
template <class Entry, class Work>
COHORT_DEVICE void for_each_entry(const Entry* entries, const unsigned* length, Work work) {
  const unsigned count = *length;
  COHORT_NO_UNROLL
  for (unsigned number = arch::block_index().x; number < count; number += arch::grid_shape().x) {
    const Entry entry = entries[number];
    if (number >= arch::grid_shape().x) arch::sync_block_aligned();
    work(number, entry);
  }
}

// The lists of one pass: the tiles that it takes with their runs, and what it writes for each tile.
struct pass_lists {
  tile_list listed;
  row_run* runs;
  bin_span* bins;    // `most_bins` for each tile
  uint64_t* begins;  // the first row of each tile
  unsigned tile_rows;
};

// The kernel of a pass. A `Labeller` is a function object that returns the labels of a thread's rows. Its type `keys`
// names the key columns, and `storage` is its shared memory. `searches` says that labelling is slow, so the other
// columns are loaded after it. `drops` says that it may give the label `most_bins`, whose rows are not written.
template <class Labeller>
struct partition_tiles : overlapping_kernel {
  using keys = typename Labeller::keys;
  using shape = pass_shape<typename keys::key>;
  using split = multisplit<shape, shape::most_bins + (Labeller::drops ? 1 : 0)>;
  static constexpr unsigned threads = shape::threads;
  static constexpr unsigned blocks_an_sm = 2;

  // The kernel's shared memory, which the origins and the stage follow. Two blocks just fit 196 KB, which on sm_90
  // leaves enough L1 cache for the loads in flight; a little more makes a pass an eighth slower.
  struct storage {
    union {
      typename split::storage splitting;
      run_marks<shape> marks;
    };
    typename Labeller::storage labelling;
    unsigned kept;  // the tile's rows that are not dropped
  };

  static size_t bytes_for(size_t rows, size_t staged_row_bytes) {
    return bytes_before_stage<storage> + rows * (sizeof(origin) + staged_row_bytes);
  }

  // The rows of a tile. A short table takes shorter tiles, to have about `wanted_tiles` of them, so that more SMs work
  // on it.
  static unsigned tile_rows(const device& target, uint64_t table_rows, unsigned wanted_tiles) {
    constexpr int most_shrinkage = 4;  // the factor by which they may be shorter than the shape's
    unsigned rows =
        detail::rows_that_fit<shape>(target, [](unsigned tried) { return bytes_for(tried, keys::staged_row_bytes); });
    while (rows > max_of(shape::rows / most_shrinkage, shape::warp_rows) &&
           table_rows <= uint64_t{rows} * wanted_tiles / 2)
      rows /= 2;
    return rows;
  }

  template <class Table>
  static void launch(call_context& context, unsigned blocks, const Table& table, const Labeller& labeller,
                     const pass_lists& lists, place to) {
    context.launch<partition_tiles>(
        {blocks, threads, bytes_for(lists.tile_rows, stage_layout<Table, keys::count>::row_bytes)}, table, labeller,
        lists, to);
  }

  template <class Table>
  COHORT_DEVICE static void run(const Table& table, const Labeller& labeller, const pass_lists& lists, place to) {
    auto* shared = cohort::dynamic_shared<storage>();
    auto* origins = reinterpret_cast<origin*>(cohort::dynamic_shared<unsigned char>() + bytes_before_stage<storage>);
    detail::for_each_entry(lists.listed.tiles, lists.listed.count, [&](unsigned number, const tile_span& tile) {
      prefetch_lists(lists, number);
      bin_span* bins = lists.bins + size_t{number} * shape::most_bins;
      const unsigned thread = shape::thread();
      if (thread == 0) lists.begins[number] = tile.begin;
      if (tile.count == 0) {
        if (thread < shape::most_bins) bins[thread] = {};
        return;
      }
      const in_one_segment segment{tile.begin - tile.segment_begin};
      const gathered_rows<shape> rows(tile, lists.runs, shared->marks);
      if (tile.is_gathered()) shape::sync();
      const tile_mover<shape, Table, keys::count, in_one_segment> mover(
          table, tile, rows, other_than(to), segment, reinterpret_cast<unsigned char*>(origins + lists.tile_rows),
          lists.tile_rows);

      if (!Labeller::searches) mover.start_values();
      mover.start_keys();
      const auto labels = labeller(tile, mover, {shared->labelling, shared->splitting.counts[0], origins});
      if (Labeller::searches) mover.start_values();
      const bin_span bin = split::template run<rank_by::checked_atomics>(
          shared->splitting, labels, tile.count, origins, [](unsigned k) { return origin::bits_for(shape::slot(k)); });

      unsigned count = tile.count;
      if constexpr (Labeller::drops) {
        if (thread == shape::most_bins) shared->kept = bin.begin;
        shape::sync();
        count = shared->kept;
      }
      const auto cut = [&](unsigned slot) { return static_cast<unsigned short>(min_of(slot, count)); };
      if (thread < shape::most_bins) bins[thread] = {cut(bin.begin), cut(bin.end)};
      mover.leave({origins, count, to});
    });
  }

 private:
  // A block cannot ask for its rows until it has read its entry and then its runs, which in a long list have left the
  // L2 cache. So each block prefetches those of the blocks that start a little later.
  COHORT_DEVICE static void prefetch_lists(const pass_lists& lists, unsigned number) {
    constexpr unsigned lead = device::is_simulated ? 1 : 192;  // tiles
    constexpr unsigned runs_a_line = arch::cache_line / sizeof(row_run);
    if (shape::thread() >= warp_size || number + 2 * lead >= *lists.listed.count) return;
    const tile_span* later = lists.listed.tiles + number + lead;
    const unsigned run = later->first_run + shape::thread() * runs_a_line;
    if (run < later->end_run) arch::prefetch(lists.runs + run);
    arch::prefetch(later + lead);
  }
};

// The shared memory that a labeller gets. The multisplit's counts and the origins are not yet in use, so each warp may
// borrow its own interval of both.
template <class Storage>
struct label_memory {
  Storage& own;
  void* counts;   // a word for each warp and bin
  void* origins;  // the same number of bytes for each warp that has rows
};

}  // namespace cohort::detail
