// The kernels of partition_by on the whole GPU.
#pragma once

#include <cohort/partition/host/move.cuh>
#include <cohort/partition/partition_by.cuh>

namespace cohort::detail {

struct partition_in_block {
  static constexpr unsigned threads = device::most_threads;
  static constexpr unsigned blocks_an_sm = 1;

  template <class... Args>
  COHORT_DEVICE static void run(const Args&... args) {
    partition_by_verb{}(block_of<threads>{}, args...);
  }
};

// The offsets, of 4 or 8 bytes each.
struct part_offsets {
  unsigned char* first;
  unsigned size;
  unsigned parts;
  unsigned multiple;

  COHORT_DEVICE void set(uint64_t part, uint64_t offset) const {
    if (size == sizeof(unsigned)) return detail::write_cell(first + part * size, static_cast<unsigned>(offset));
    detail::write_cell(first + part * size, offset);
  }
};

// Many rows and few parts: one pass of the sort's partition, with a bit for each row that says whether it is kept.

template <class Labels, class Transform>
__global__ void __launch_bounds__(sort_threads)
    label_parts(Labels labels, Transform function, partition_pass pass, unsigned char* kept) {
  const unsigned chunk = arch::block_index().x;
  const chunk_place place = pass.place_of(chunk);
  const auto seen = detail::as_seen(labels, function).first;
  detail::label_chunk<dropping::by_label>(pass, chunk, place, [&](uint64_t begin) {
    const auto count = static_cast<unsigned>(min_of(place.rows.end - begin, partition_tile));
    unsigned own = 0;
    const auto parts = detail::read_tile(seen, begin, place.rows.end, [&](const auto& label, unsigned k) {
      const unsigned part = partition_row(k) < count ? detail::part_of(label, pass.ways) : pass.ways;
      own |= part < pass.ways ? 1U << k : 0;
      return part;
    });
    kept[begin / partition_items + arch::thread_index().x] = static_cast<unsigned char>(own);
    return parts;
  });
}

template <size_t Columns>
__global__ void COHORT_LAUNCH_BOUNDS(mover_threads, 4)
    move_kept_to_parts(const __grid_constant__ raw_table<Columns> table, partition_pass pass, const unsigned char* kept,
                       part_offsets offsets) {
  constexpr unsigned packs = tile_partition::items / partition_items;
  auto* shared = cohort::dynamic_shared<tile_partition::storage>();
  const mover_block block;
  const unsigned rank = block.thread_rank();
  const uint64_t number = arch::block_index().x;
  const uint64_t begin = number * partition_tile;
  const auto labels = tile_partition::read_labels(pass.labels + number * sort_threads);
  unsigned own = 0;
  COHORT_UNROLL
  for (unsigned k = 0; k < packs; ++k)
    own |= unsigned{kept[number * sort_threads + partition_row<packs>(k)]} << k * partition_items;
  const uint64_t* places = pass.offsets + uint64_t{min_of(rank, pass.ways - 1)} * pass.chunks();
  uint64_t first_row =
      places[begin >> pass.chunk_shift] + (rank < pass.ways ? pass.earlier[number * pass.ways + rank] : 0);
  moving_tile<mover_block, Columns> tile(table, reinterpret_cast<unsigned char*>(shared + 1), begin,
                                         static_cast<unsigned>(min_of(pass.segments.rows - begin, partition_tile)));

  if (offsets.multiple > 1 || number == 0) {
    const uint64_t length = places[pass.chunks()] - places[0];
    const uint64_t gap = detail::pad_length(length, offsets.multiple) - length;
    const uint64_t gaps = cohort::exclusive_scan(block, gap, scratch{shared->scanned});
    first_row += gaps;
    if (number == 0 && rank < pass.ways) offsets.set(rank + 1, places[0] + gaps + length + gap);
    if (number == 0 && rank == 0) offsets.set(0, 0);
  }
  tile_partition::rank_rows<dropping::by_label>(*shared, labels, pass.ways, first_row, own);
  tile.arrive();
  for (const raw_column& c : table) COHORT_REQUIRE(c.to != nullptr || shared->kept == 0, COHORT_PARTS_ROOM_RULE);
  tile.keep_only(shared->kept);
  tile.leave(tile_partition(*shared));
}

// Any other case: the labels are sorted, and the rows fetched in that order.

template <class Labels, class Transform>
__global__ void write_parts(Labels labels, Transform function, unsigned parts, unsigned* out) {
  const this_grid<> g;
  const auto seen = detail::as_seen(labels, function).first;
  for (uint64_t row = g.thread_rank(); row < labels.count; row += g.size())
    out[row] = detail::part_of(detail::read_element(seen, row), parts);
}

struct label_order {
  using key = unsigned;
  COHORT_DEVICE static unsigned code_of(unsigned label) { return label; }
};

struct sorted_parts {
  unsigned* labels;
  uint64_t count;
  uint64_t* starts;  // of each part among the sorted labels, and of those that are dropped
  uint64_t* places;  // first the padded lengths, and then their running sum

  COHORT_DEVICE uint64_t rows_below(uint64_t part) const {
    uint64_t found = 0;
    COHORT_NO_UNROLL
    for (uint64_t step = uint64_t{1} << bit_width(count) >> 1; step > 0; step /= 2) {
      if (found + step <= count && labels[found + step - 1] < part) found += step;
    }
    return found;
  }
};

template <class = void>
__global__ void measure_parts(sorted_parts sorted, part_offsets offsets) {
  const this_grid<> g;
  for (uint64_t part = g.thread_rank(); part <= offsets.parts; part += g.size()) {
    const uint64_t start = sorted.starts[part] = sorted.rows_below(part);
    sorted.places[part] = detail::pad_length(sorted.rows_below(part + 1) - start, offsets.multiple);
  }
}

template <class Index, class... Args>
__global__ void fetch_parts(sorted_parts sorted, const Index* origins, part_offsets offsets, Args... args) {
  const this_grid<> g;
  COHORT_REQUIRE((detail::has_room_for(args, sorted.starts[offsets.parts]) && ...), COHORT_PARTS_ROOM_RULE);
  for (uint64_t part = g.thread_rank(); part <= offsets.parts; part += g.size()) offsets.set(part, sorted.places[part]);
  for (uint64_t at = g.thread_rank(); at < sorted.starts[offsets.parts]; at += g.size()) {
    const unsigned part = sorted.labels[at];
    [[maybe_unused]] const cuda::std::array place{sorted.places[part] + (at - sorted.starts[part])};
    [[maybe_unused]] const auto row = [origin = origins[at]](unsigned /*k*/) { return origin; };
    (detail::move_rows(args, 1, row, place), ...);
  }
}

}  // namespace cohort::detail
