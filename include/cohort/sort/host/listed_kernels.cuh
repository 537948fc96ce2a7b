// The kernels of a sort within segments. The blocks of each share out a list, and do for each entry what those of a
// whole table do.
#pragma once

#include <cohort/partition/host/move.cuh>
#include <cohort/sort/host/finish.cuh>
#include <cohort/sort/host/labels.cuh>
#include <cohort/sort/host/lists.cuh>
#include <cohort/sort/sort_by_key.cuh>

namespace cohort::detail {

// Calls `visit(i)` for this block's share of `count` entries, and syncs after each.
template <class Visit>
COHORT_DEVICE void for_each_entry(unsigned count, Visit visit) {
  COHORT_NO_UNROLL
  for (unsigned i = arch::block_index().x; i < count; i += arch::grid_shape().x) {
    visit(i);
    arch::sync_block_aligned();
  }
}

// One pass over the long segments. A chunk is one tile.
template <class Key>
struct listed_pass {
  work_lists lists;
  unsigned number;
  unsigned* segment_of_tile;
  splitter<Key>* splitters;
  label_pack* labels;
  uint64_t* offsets;
  uint64_t* offset_count;  // for the scan

  COHORT_DEVICE pass_counts counts() const { return lists.is_open() ? lists.counts->of_pass[number] : pass_counts{}; }
  COHORT_DEVICE long_segment segment_at(unsigned tile) const {
    return lists.segments_of(number)[segment_of_tile[tile]];
  }

  COHORT_DEVICE chunk_place place_of(const long_segment& segment, unsigned tile) const {
    const unsigned own = tile - segment.first_tile;
    const uint64_t begin = segment.rows.begin + uint64_t{own} * partition_tile;
    return {0,
            own == 0,
            {begin, min_of(begin + partition_tile, segment.rows.end)},
            offsets + segment.first_offset + own,
            segment.tiles()};
  }
};

template <class Order>
__global__ void __launch_bounds__(2 * sort_threads)
    draw_listed(const typename Order::key* keys, Order order, listed_pass<typename Order::key> pass, uint64_t seed) {
  if (this_grid<>{}.thread_rank() == 0) *pass.offset_count = pass.counts().offsets;
  detail::for_each_entry(pass.counts().segments, [&](unsigned number) {
    const long_segment segment = pass.lists.segments_of(pass.number)[number];
    for (unsigned tile = sort_block{}.thread_rank(); tile < segment.tiles(); tile += sort_block{}.size())
      pass.segment_of_tile[segment.first_tile + tile] = number;
    detail::draw_among(keys, order, segment.rows, segment.ways, seed, pass.splitters + segment.first_splitter);
  });
}

template <class Order>
__global__ void COHORT_LAUNCH_BOUNDS(sort_threads, labelling_blocks<Order>)
    label_listed(const typename Order::key* keys, Order order, listed_pass<typename Order::key> pass) {
  detail::for_each_entry(pass.counts().tiles, [&](unsigned tile) {
    const long_segment segment = pass.segment_at(tile);
    partition_pass own{};
    own.ways = segment.ways;
    own.chunk_shift = arch::lowest_bit(partition_tile);
    own.labels = pass.labels;
    detail::label_among(keys, order, own, tile, pass.place_of(segment, tile), pass.splitters + segment.first_splitter,
                        segment.ways);
  });
}

// The block that has a segment's first tile also lists its parts.
template <class Key, size_t Columns>
__global__ void COHORT_LAUNCH_BOUNDS(mover_threads, 4)
    move_listed(const __grid_constant__ raw_table<Columns> table, listed_pass<Key> pass) {
  auto* shared = cohort::dynamic_shared<tile_partition::storage>();
  const unsigned way = mover_block{}.thread_rank();
  detail::for_each_entry(pass.counts().tiles, [&](unsigned number) {
    const auto labels = tile_partition::read_labels(pass.labels + uint64_t{number} * sort_threads);
    const long_segment segment = pass.segment_at(number);
    const chunk_place place = pass.place_of(segment, number);
    const auto first_row = [&](unsigned label) {
      return label >= segment.ways ? segment.rows.end
                                   : segment.rows.begin + place.offsets[uint64_t{label} * place.stride] -
                                         pass.offsets[segment.first_offset];
    };
    const moving_tile<mover_block, Columns> tile(table, reinterpret_cast<unsigned char*>(shared + 1), place.rows.begin,
                                                 static_cast<unsigned>(place.rows.end - place.rows.begin));
    tile_partition::rank_rows(*shared, labels, segment.ways, first_row(way));
    tile.arrive();
    tile.leave(tile_partition(*shared));
    if (place.is_first && first_row(way) < first_row(way + 1))
      pass.lists.add({first_row(way), first_row(way + 1)}, pass.number + 1);
  });
}

// The table as it is after no pass, after an odd number and after an even one.
template <size_t Columns>
struct table_states {
  raw_table<Columns> tables[3];

  COHORT_HOST_DEVICE const raw_table<Columns>& after(unsigned passes) const {
    return tables[passes == 0 ? 0 : 2 - passes % 2];
  }
};

template <class Code>
struct listed_storage : even_storage<Code, sort_threads> {
  tile_segments segments;
};

// A row's place lies between those of its segment's ends. Whole segments of floats are spread by value.
template <class Order, size_t Columns>
__global__ void COHORT_LAUNCH_BOUNDS(sort_threads, even_blocks<sort_threads>)
    sort_even_listed(const __grid_constant__ table_states<Columns> states, Order order, work_lists lists,
                     part_numbers declined) {
  using key = typename Order::key;
  using code = ordered_t<key>;
  using sorter = word_sort<sort_threads>;
  constexpr auto row_step = static_cast<unsigned>((uint64_t{1} << 32) / partition_tile);
  auto* shared = cohort::dynamic_shared<listed_storage<code>>();
  detail::for_each_entry(lists.part_count(), [&](unsigned number) {
    const listed_part part = lists.part(number);
    if (part.rows.end == part.rows.begin) return;
    if (part.rows.end - part.rows.begin > partition_tile) return declined.add(number);
    const auto count = static_cast<unsigned>(part.rows.end - part.rows.begin);
    if (arch::warp_agrees(arch::thread_index().x < warp_size))
      shared->segments.load(lists.heads, part.rows.begin, count);

    const auto place_rows = [&](const auto& codes, const auto& ends) {
      rough_places rough{{}, count * row_step - 1, false};
      bool by_value = false;
      if constexpr (floating<key>) {
        constexpr unsigned value_bits = 22;
        by_value = spreader<team_t<block_of<sort_threads>>, key, sorter::items>::by_value(
            codes, {ends.least, ends.greatest}, order.descending, 1U << value_bits, rough.places);
        for (unsigned& place : rough.places) place <<= 32 - value_bits;
      }
      if (!by_value) {
        const code_fractions<code> fractions(ends.least, ends.greatest, count);
        rough.places =
            detail::generate<sorter::items>([&](unsigned k) { return fractions.of(codes[k], sorter::slot(k)); });
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < sorter::items; ++k) {
        const auto [first, end] = shared->segments.around(sorter::slot(k));
        rough.places[k] = first * row_step + arch::multiply_high(rough.places[k], (end - first) * row_step - 1);
      }
      return rough;
    };
    if (!detail::sort_evenly<sort_threads>(states.after(part.passes), order, part.rows.begin, count, shared,
                                           place_rows))
      declined.add(number);
  });
}

// The parts in `listed`, or with no list all of them. A window is sorted by key, and then stably by segment.
template <class Order, size_t Columns>
__global__ void __launch_bounds__(2 * sort_threads) sort_listed(const __grid_constant__ table_states<Columns> states,
                                                                Order order, work_lists lists, part_numbers listed) {
  detail::for_each_entry(listed.count == nullptr ? lists.part_count() : *listed.count, [&](unsigned i) {
    const unsigned number = listed.count == nullptr ? i : listed.numbers[i];
    const listed_part part = lists.part(number);
    detail::sort_part(states.after(part.passes), order, part.rows, [&](typename Order::origins origins) {
      if (number >= lists.window_count) return origins;
      const sort_block block;
      const auto count = static_cast<unsigned>(part.rows.end - part.rows.begin);
      auto* segments = cohort::dynamic_shared<tile_segments>();
      if (arch::warp_agrees(block.thread_rank() < warp_size)) segments->load(lists.heads, part.rows.begin, count);
      block.sync();
      auto firsts = detail::generate<Order::items>(
          [&](unsigned k) { return static_cast<unsigned short>(segments->around(origins[k])[0]); });
      block.sync();
      cohort::sort_by_key(block, firsts, origins, valid{count}, striped,
                          scratch{cuda::std::span{cohort::dynamic_shared(), arch::dynamic_shared_bytes()}});
      return origins;
    });
  });
}

}  // namespace cohort::detail
