// A stable partition of each segment of a table, by a label for each row.
//
// A segment is cut into chunks of a few tiles, and a block takes a chunk. One kernel writes the labels and counts them
// for each chunk. The counts lie in the order of segment, label and chunk, so one scan makes each the place where those
// rows go. The kernel here then moves them.
#pragma once

#include <cohort/gpu/sort/table.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

inline constexpr unsigned partition_items = 8;
inline constexpr unsigned partition_tile = sort_threads * partition_items;
inline constexpr unsigned most_ways = sort_threads / 2;

// A thread's labels for one tile, a byte each. Rows past the end have the highest.
using label_pack = uint64_t;

// Each warp has consecutive rows of a tile, striped over its lanes.
COHORT_DEVICE unsigned partition_row(unsigned k) {
  const unsigned rank = sort_block{}.thread_rank();
  return (rank / warp_size * partition_items + k) * warp_size + rank % warp_size;
}

struct row_span {
  uint64_t begin;
  uint64_t end;
};

// Consecutive parts of a table.
struct segment_list {
  uint64_t rows;
  uint64_t* starts;  // one more than the segments; null if there is one segment

  COHORT_DEVICE row_span operator[](unsigned s) const {
    return starts == nullptr ? row_span{0, rows} : row_span{starts[s], starts[s + 1]};
  }
};

struct chunk_place {
  unsigned segment;
  bool is_first;
  row_span rows;
  uint64_t* offsets;  // that of label w is `offsets[w * stride]`
  unsigned stride;
};

// One pass over the table. Every segment has a chunk more than its rows could need, so chunks are numbered with no
// scan.
struct partition_pass {
  segment_list segments;
  unsigned segment_count;
  unsigned ways;
  unsigned chunk_shift;  // a chunk has 2^this rows
  unsigned* segment_of_chunk;
  label_pack* labels;
  uint64_t* offsets;
  uint64_t* new_starts;  // of the `ways` parts of each segment

  COHORT_HOST_DEVICE unsigned first_chunk(unsigned segment, uint64_t begin) const {
    return static_cast<unsigned>(begin >> chunk_shift) + segment;
  }

  COHORT_HOST_DEVICE unsigned chunks() const { return first_chunk(segment_count, segments.rows); }

  COHORT_DEVICE chunk_place place_of(unsigned chunk) const {
    const unsigned segment = segment_count == 1 ? 0 : segment_of_chunk[chunk];
    const row_span all = segments[segment];
    const unsigned first = first_chunk(segment, all.begin);
    const uint64_t begin = min_of(all.begin + (uint64_t{chunk - first} << chunk_shift), all.end);
    return {segment,
            chunk == first,
            {begin, min_of(begin + (uint64_t{1} << chunk_shift), all.end)},
            offsets + uint64_t{first} * ways + (chunk - first),
            first_chunk(segment + 1, all.end) - first};
  }

  // This thread's, for the chunk's first tile. Those of the next are `sort_threads` further on.
  COHORT_DEVICE label_pack* labels_of(unsigned chunk) const {
    return labels + (uint64_t{chunk} << chunk_shift) / partition_items + sort_block{}.thread_rank();
  }
};

// Ranks the rows of one tile by their labels, and is then their route.
class tile_partition {
  static constexpr unsigned warps = sort_threads / warp_size;

 public:
  static constexpr unsigned items = partition_items;

  struct storage {
    cell<8> stage[partition_tile];
    uint64_t shifts[most_ways];  // from a slot of the stage to a row of the table
    alignas(16) unsigned short counts[warps][most_ways];
    unsigned char labels[partition_tile];  // of each slot
  };

  // Thread w has in `cursor` the place of the next row with label w, and it moves on past this tile's.
  COHORT_DEVICE tile_partition(storage& shared, label_pack pack, unsigned ways, unsigned count, uint64_t& cursor)
      : shared_(shared), count_(count) {
    const sort_block block;
    const unsigned rank = block.thread_rank();
    const auto labels = from_bytes<cuda::std::array<unsigned char, items>>(pack);
    unsigned short* own_counts = shared.counts[rank / warp_size];

    // 1. Rank each row among those of its warp that have its label.
    rank_in_warp(labels, ways, own_counts);
    block.sync();

    // 2. Thread w turns the warps' counts of label w into their first slots.
    cuda::std::array<unsigned, warps> counts{};
    unsigned total = 0;
    if (rank < ways) {
      COHORT_UNROLL
      for (unsigned w = 0; w < warps; ++w) total += counts[w] = shared.counts[w][rank];
    }
    unsigned slot = cohort::exclusive_scan(block, total);
    if (rank < ways) {
      shared.shifts[rank] = cursor - slot;
      cursor += total;
      COHORT_UNROLL
      for (unsigned w = 0; w < warps; slot += counts[w++]) shared.counts[w][rank] = static_cast<unsigned short>(slot);
    }
    block.sync();

    // 3. Each row has its slot, and leaves its label there for the thread that will write it.
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      slots_[k] += own_counts[labels[k]];
      shared.labels[slots_[k]] = labels[k];
    }
    this_warp{block_dims<sort_threads>()}.sync();
  }

  COHORT_DEVICE bool reads(unsigned k) const { return read(k) < count_; }
  COHORT_DEVICE static unsigned read(unsigned k) { return partition_row(k); }
  COHORT_DEVICE unsigned staged(unsigned k) const { return slots_[k]; }
  COHORT_DEVICE bool writes(unsigned k) const { return taken(k) < count_; }
  COHORT_DEVICE static unsigned taken(unsigned k) { return k * sort_threads + sort_block{}.thread_rank(); }
  COHORT_DEVICE uint64_t target(unsigned k) const { return shared_.shifts[shared_.labels[taken(k)]] + taken(k); }

 private:
  // A ballot for each bit of the labels finds the lanes that agree.
  COHORT_DEVICE void rank_in_warp(const cuda::std::array<unsigned char, items>& labels, unsigned ways,
                                  unsigned short* counts) {
    const unsigned lane = sort_block{}.thread_rank() % warp_size;
    if (lane * 8 < most_ways) write_cell(counts + lane * 8, cell<16>{});
    auto alike = detail::generate<items>([](unsigned /*k*/) { return unsigned{all_lanes}; });
    COHORT_UNROLL
    for (unsigned bit = 1; bit < most_ways; bit *= 2) {
      if (bit >= ways) break;
      COHORT_UNROLL
      for (unsigned k = 0; k < items; ++k) alike[k] = arch::lanes_agreeing(alike[k], labels[k] & bit);
    }
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      arch::sync_lanes(all_lanes);
      slots_[k] = counts[labels[k]] + arch::popcount(alike[k] & low_bits(lane));
      arch::sync_lanes(all_lanes);
      if (alike[k] >> lane == 1) counts[labels[k]] = static_cast<unsigned short>(slots_[k] + 1);
    }
  }

  storage& shared_;
  unsigned count_;
  cuda::std::array<unsigned, items> slots_;
};

// Writes each column to its `to`, which is not its source.
template <size_t Columns>
__global__ void __launch_bounds__(sort_threads, 2)
    move_to_parts(const __grid_constant__ raw_table<Columns> table, partition_pass pass) {
  auto& shared = *reinterpret_cast<tile_partition::storage*>(
      arch::static_shared<tile_partition, sizeof(tile_partition::storage)>());
  const unsigned chunk = arch::block_index().x;
  const unsigned rank = sort_block{}.thread_rank();
  const chunk_place place = pass.place_of(chunk);
  uint64_t cursor = rank < pass.ways ? place.offsets[uint64_t{rank} * place.stride] : 0;
  if (place.is_first && rank < pass.ways) pass.new_starts[uint64_t{place.segment} * pass.ways + rank] = cursor;
  if (chunk == 0 && rank == 0) pass.new_starts[uint64_t{pass.segment_count} * pass.ways] = pass.segments.rows;

  const label_pack* labels = pass.labels_of(chunk);
  label_pack next = place.rows.begin < place.rows.end ? *labels : 0;
  for (uint64_t begin = place.rows.begin; begin < place.rows.end; begin += partition_tile) {
    const auto count = static_cast<unsigned>(min_of(place.rows.end - begin, partition_tile));
    const label_pack own = next;
    labels += sort_threads;
    if (begin + count < place.rows.end) next = *labels;
    detail::prefetch_rows(table, 0, begin, count);
    const tile_partition route(shared, own, pass.ways, count, cursor);
    COHORT_NO_UNROLL
    for (unsigned c = 0; c < Columns; ++c)
      detail::move_column(route, reinterpret_cast<unsigned char*>(shared.stage), table[c], begin, count, table[c].to);
  }
}

}  // namespace cohort::detail
