// The kernel that moves the rows of a partition, once their labels are counted.
#pragma once

#include <cohort/partition/host/pass.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

// Few threads with many rows each have the least to do for a tile as a whole.
inline constexpr unsigned mover_threads = max_of(most_ways, 2 * warp_size);
using mover_block = block_of<mover_threads>;

// Ranks the rows of one tile by their labels, and is then their route.
class tile_partition {
  static constexpr unsigned warps = mover_threads / warp_size;
  static constexpr unsigned label_shift = 16;

 public:
  static constexpr unsigned items = partition_tile / mover_threads;
  static constexpr bool is_mostly_full = true;
  using packs = cuda::std::array<label_pack, items / partition_items>;

  struct storage {
    unsigned in_slot[partition_tile];  // the label of the row, above its origin
    uint64_t shifts[most_ways];        // from a slot to a row of the table
    alignas(16) unsigned short counts[warps][most_ways];
    scratch_for<exclusive_scan, mover_block, unsigned> scanned;
    unsigned kept;
  };

  COHORT_DEVICE static packs read_labels(const label_pack* tile) {
    return detail::generate<items / partition_items>(
        [&](unsigned k) { return tile[partition_row<items / partition_items>(k)]; });
  }

  // Thread w has in `first_row` the place of the tile's first row with label w. `kept` has a bit for each item.
  template <dropping Drops = dropping::never>
  COHORT_DEVICE static void rank_rows(storage& shared, const packs& own, unsigned ways, uint64_t first_row,
                                      unsigned kept = ~0U) {
    const mover_block block;
    const unsigned rank = block.thread_rank();
    const auto labels = from_bytes<cuda::std::array<unsigned char, items>>(own);
    unsigned short* own_counts = shared.counts[rank / warp_size];

    // 1. Rank each row among those of its warp that have its label.
    const auto in_warp = rank_in_warp<Drops>(labels, kept, own_counts);
    block.sync();

    // 2. Thread w turns the warps' counts of label w into their first slots.
    cuda::std::array<unsigned, warps> counts{};
    unsigned total = 0;
    if (rank < ways) {
      COHORT_UNROLL
      for (unsigned w = 0; w < warps; ++w) total += counts[w] = shared.counts[w][rank];
    }
    unsigned slot = cohort::exclusive_scan(block, total, scratch{shared.scanned});
    if (rank < ways) {
      shared.shifts[rank] = first_row - slot;
      if (Drops == dropping::by_label && rank + 1 == ways) shared.kept = slot + total;
      COHORT_UNROLL
      for (unsigned w = 0; w < warps; slot += counts[w++]) shared.counts[w][rank] = static_cast<unsigned short>(slot);
    }
    block.sync();

    // 3. Each row says in its slot which it is.
    const auto firsts = detail::generate<items>([&](unsigned k) { return unsigned{own_counts[labels[k]]}; });
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      if ((kept >> k & 1) != 0)
        shared.in_slot[firsts[k] + in_warp[k]] = (unsigned{labels[k]} << label_shift) + partition_row<items>(k);
    }
  }

  // Comes after `rank_rows` and a sync.
  COHORT_DEVICE explicit tile_partition(const storage& shared) : shared_(shared) {}

  COHORT_DEVICE unsigned origin(unsigned k) const { return in_slot(k) & low_bits(label_shift); }
  COHORT_DEVICE uint64_t shift(unsigned k) const { return shared_.shifts[in_slot(k) >> label_shift]; }

 private:
  COHORT_DEVICE unsigned in_slot(unsigned k) const {
    return shared_.in_slot[k * mover_threads + mover_block{}.thread_rank()];
  }

  // A ballot for each bit of the labels finds the lanes that agree.
  template <dropping Drops>
  COHORT_DEVICE static cuda::std::array<unsigned, items> rank_in_warp(
      const cuda::std::array<unsigned char, items>& labels, unsigned kept, unsigned short* counts) {
    const unsigned lane = mover_block{}.thread_rank() % warp_size;
    if (lane * 8 < most_ways) write_cell(counts + lane * 8, cell<16>{});
    return detail::generate<items>([&](unsigned k) {
      unsigned alike = Drops == dropping::never ? all_lanes : arch::ballot(all_lanes, (kept >> k & 1) != 0);
      COHORT_UNROLL
      for (unsigned bit = 1; bit < most_ways; bit *= 2) alike = arch::lanes_agreeing(alike, labels[k] & bit);
      arch::sync_lanes(all_lanes);
      const unsigned rank = counts[labels[k]] + arch::popcount(alike & low_bits(lane));
      arch::sync_lanes(all_lanes);
      if (Drops == dropping::never ? (alike & ~1U << lane) == 0 : alike >> lane == 1)
        counts[labels[k]] = static_cast<unsigned short>(rank + 1);
      return rank;
    });
  }

  const storage& shared_;
};

// A block for each tile, with the stage behind its storage. Each column goes to its `to`, which is not its source.
template <size_t Columns>
__global__ void COHORT_LAUNCH_BOUNDS(mover_threads, 4)
    move_to_parts(const __grid_constant__ raw_table<Columns> table, partition_pass pass) {
  auto* shared = cohort::dynamic_shared<tile_partition::storage>();
  const unsigned rank = mover_block{}.thread_rank();
  const unsigned number = arch::block_index().x;
  const auto labels = tile_partition::read_labels(pass.labels + uint64_t{number} * sort_threads);
  const unsigned earlier = rank < pass.ways ? pass.earlier[uint64_t{number} * pass.ways + rank] : 0;
  const chunk_place place = pass.place_of(number >> arch::lowest_bit(pass.tiles_a_chunk()));
  const uint64_t begin = place.rows.begin + (number & (pass.tiles_a_chunk() - 1)) * partition_tile;
  const uint64_t offset = rank < pass.ways ? place.offsets[uint64_t{rank} * place.stride] : 0;
  if (begin < place.rows.end) {
    const auto count = static_cast<unsigned>(min_of(place.rows.end - begin, partition_tile));
    const moving_tile<mover_block, Columns> tile(table, reinterpret_cast<unsigned char*>(shared + 1), begin, count);
    tile_partition::rank_rows(*shared, labels, pass.ways, offset + earlier);
    tile.arrive();
    tile.leave(tile_partition(*shared));
  }
  if (place.is_first && begin == place.rows.begin && rank < pass.ways)
    pass.new_starts[uint64_t{place.segment} * pass.ways + rank] = offset;
  if (number == 0 && rank == 0) pass.new_starts[uint64_t{pass.segment_count} * pass.ways] = pass.segments.rows;
}

}  // namespace cohort::detail
