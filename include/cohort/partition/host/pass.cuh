// A stable partition of each segment of a table, by a label for each row.
//
// A segment is cut into chunks of a few tiles, of which a block labels and counts one. The counts lie in the order of
// segment, label and chunk, so one scan makes each the place where those rows go. Then a block moves each tile. So
// neighbouring tiles move at the same time, and the sectors that they share are whole before they leave L2.
#pragma once

#include <cohort/partition/host/table.cuh>
#include <cohort/transport/elements.cuh>

namespace cohort::detail {

inline constexpr unsigned partition_items = 8;
inline constexpr unsigned partition_tile = sort_threads * partition_items;
inline constexpr unsigned most_ways = sort_threads / 2;
inline constexpr unsigned most_tiles_a_chunk = 4;

// A thread's labels for one tile, a byte each. Rows past the end have the highest.
using label_pack = uint64_t;

// Each warp has consecutive rows of a tile, striped over its lanes.
template <unsigned Items = partition_items>
COHORT_DEVICE unsigned partition_row(unsigned k) {
  const unsigned rank = arch::thread_index().x;
  return (rank / warp_size * Items + k) * warp_size + rank % warp_size;
}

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
  label_pack* labels;  // `sort_threads` for each tile
  uint64_t* offsets;
  unsigned short* earlier;  // for each tile and label, the rows in the chunk's earlier tiles; or null
  uint64_t* new_starts;     // of the `ways` parts of each segment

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

  COHORT_HOST_DEVICE unsigned tiles_a_chunk() const { return (1U << chunk_shift) / partition_tile; }
  COHORT_HOST_DEVICE unsigned tiles() const { return chunks() * tiles_a_chunk(); }
};

// This thread's elements of a tile, through `convert`. The last stands in for those past the end.
template <class Iterator, class Convert>
COHORT_DEVICE auto read_tile(const Iterator& first, uint64_t begin, uint64_t end, Convert convert) {
  const Iterator tile = detail::advanced(first, begin);
  if (end - begin < partition_tile) {
    return detail::generate<partition_items>([&](unsigned k) {
      return convert(detail::read_element(tile, min_of(partition_row(k), static_cast<unsigned>(end - begin) - 1)), k);
    });
  }
  const auto next = static_cast<unsigned>(min_of(end - begin - partition_tile, partition_tile));
  detail::prefetch_elements(arch::thread_index().x, tile, partition_tile, next);
  return detail::generate<partition_items>([&, own = detail::advanced(tile, partition_row(0))](unsigned k) {
    return convert(detail::read_element(own, uint64_t{k} * warp_size), k);
  });
}

// Whether a row may have the label `ways`, and is then left out. So are the rows past the end.
enum class dropping : unsigned char { never, by_label };

// The body of a kernel that labels: `labels_at(begin)` gives this thread's labels for the tile that starts there.
template <dropping Drops = dropping::never, class Labels>
COHORT_DEVICE void label_chunk(const partition_pass& pass, unsigned chunk, const chunk_place& place, Labels labels_at) {
  constexpr unsigned counters = most_tiles_a_chunk * most_ways;
  auto* all_counts = reinterpret_cast<unsigned*>(arch::static_shared<partition_pass, counters * sizeof(unsigned)>());
  const block_of<sort_threads> block;
  const unsigned rank = block.thread_rank();
  detail::write_cell(all_counts + 2 * rank, uint64_t{0});
  static_assert(counters == 2 * sort_threads);
  block.sync();
  const uint64_t first_tile = uint64_t{chunk} * pass.tiles_a_chunk();
  label_pack* packs = pass.labels + first_tile * sort_threads + rank;
  unsigned* counts = all_counts;
  COHORT_NO_UNROLL
  for (uint64_t begin = place.rows.begin; begin < place.rows.end;
       begin += partition_tile, packs += sort_threads, counts += most_ways) {
    cuda::std::array<unsigned, partition_items> labels = labels_at(begin);
    if (Drops == dropping::never && place.rows.end - begin < partition_tile) {
      COHORT_UNROLL
      for (unsigned k = 0; k < partition_items; ++k) {
        if (partition_row(k) >= static_cast<unsigned>(place.rows.end - begin)) labels[k] = pass.ways - 1;
      }
    }
    COHORT_UNROLL
    for (unsigned k = 0; k < partition_items; ++k) {
      if (Drops == dropping::never || labels[k] < pass.ways) {
        arch::atomic_add(counts + labels[k], 1U);
      } else {
        labels[k] = 0;
      }
    }
    *packs = detail::from_bytes<label_pack>(detail::generate<partition_items / 4>([&](unsigned w) {
      return labels[4 * w] + (labels[4 * w + 1] << 8) + (labels[4 * w + 2] << 16) + (labels[4 * w + 3] << 24);
    }));
  }
  block.sync();
  if (rank >= pass.ways) return;
  unsigned total = 0;
  COHORT_NO_UNROLL
  for (unsigned tile = 0; tile < pass.tiles_a_chunk(); ++tile) {
    if (pass.earlier != nullptr)
      pass.earlier[(first_tile + tile) * pass.ways + rank] = static_cast<unsigned short>(total);
    total += all_counts[tile * most_ways + rank];
  }
  const auto past_end = static_cast<unsigned>(place.rows.begin - place.rows.end) % partition_tile;
  place.offsets[uint64_t{rank} * place.stride] =
      total - (Drops == dropping::never && rank + 1 == pass.ways ? past_end : 0);
}

}  // namespace cohort::detail
