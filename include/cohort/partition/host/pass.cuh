// The partition pass of every sort and of partition_by. A block labels the rows of its tile, orders them by a
// multisplit, and writes the tile back whole, with a table of where each bin lies in it. The next kernel gathers a bin
// from all the tiles.
#pragma once

#include <cohort/partition/host/multisplit.cuh>
#include <cohort/partition/host/tile_mover.cuh>

namespace cohort::detail {

// A thread has up to 16 keys, of up to 128 bytes in all.
template <class Key>
struct pass_shape : tile_shape<block_threads(512), min_of(next_power_of_two(128 / sizeof(Key) + 1) / 2, 16)> {
  // Runs have 32 rows on average, or more.
  static constexpr unsigned most_bins = pass_shape::rows / 32;
};

// A list of tiles on the device.
struct tile_list {
  tile_span* tiles;
  unsigned* count;
};

// The blocks share out a list, and sync between their calls of
// `work(number, entry)`.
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

// What a pass works on, and what it leaves for each tile.
struct pass_lists {
  tile_list listed;
  row_run* runs;
  bin_span* bins;    // `most_bins` of them
  uint64_t* begins;  // its first row
  unsigned tile_rows;
};

// A `Labeller` has the `keys` of the table, and gives a tile's rows their labels, which takes long if it `searches`. It
// has a `storage`, and each warp may use its own counts and origins first. If it `drops` rows it labels them
// `most_bins`.
template <class Labeller>
struct partition_tiles : overlapping_kernel {
  using keys = typename Labeller::keys;
  using shape = pass_shape<typename keys::key>;
  using split = multisplit<shape, shape::most_bins + (Labeller::drops ? 1 : 0)>;
  static constexpr unsigned threads = shape::threads;
  static constexpr unsigned blocks_an_sm = 2;

  // The origins and the stage follow it. Two blocks just fit 196 KB, which on sm_90 leaves the L1 cache enough for the
  // rows that are on their way; a little more makes a pass an eighth slower.
  struct storage {
    union {
      typename split::storage splitting;
      run_marks<shape> marks;
    };
    typename Labeller::storage labelling;
    unsigned kept;
  };

  static size_t bytes_for(size_t rows, size_t staged_row_bytes) {
    return bytes_before_stage<storage> + rows * (sizeof(origin) + staged_row_bytes);
  }

  // A short table takes shorter tiles, so that more SMs share it.
  static unsigned tile_rows(const device& target, uint64_t table_rows, unsigned wanted_tiles) {
    unsigned rows =
        detail::rows_that_fit<shape>(target, [](unsigned tried) { return bytes_for(tried, keys::staged_row_bytes); });
    while (rows > shape::rows / 4 && rows > shape::warp_rows && table_rows <= uint64_t{rows} * wanted_tiles / 2)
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
};

// The shared memory that a labeller gets.
template <class Storage>
struct label_memory {
  Storage& own;
  void* counts;   // a word for each warp and bin
  void* origins;  // as many bytes
};

}  // namespace cohort::detail
