// The splitters of a sample sort: how a block draws them for a bucket, and how a pass labels rows by them.
#pragma once

#include <cohort/sort/host/lists.cuh>
#include <cohort/sort/host/tile_sort.cuh>

namespace cohort::detail {

template <class Order>
struct splitter_key {
  using type = words_of<typename Order::key>;
};

template <class Order>
  requires Order::has_code
struct splitter_key<Order> {
  using type = typename Order::code;
};

// A splitter is a key with its row, so that equal keys are split too. When a pass compares rows with it, all the rows
// of a warp tile count as the middle one.
template <class Order>
struct alignas(8) splitter {
  typename splitter_key<Order>::type key;
  unsigned row;  // divided by `warp_size`
};

// A bucket's splitters form a binary search tree, stored breadth first from node 1 on. A depth that has `width` nodes
// starts at node `width`. Within it, a node's index is its path: a bit for each turn, set for a turn to the right, with
// the first turn lowest.
//
// The leaves of the tree for `bins` bins: a power of two, and at least 4, since a search by codes takes the first two
// depths at once.
COHORT_DEVICE unsigned leaves_for(unsigned bins) { return 1U << bit_width(max_of(bins, 4) - 1); }

// The bin that a whole path leads to.
COHORT_DEVICE unsigned bin_at(unsigned path, unsigned leaves) {
  return arch::reverse_bits(path) >> 1 >> (warp_size - 1 - arch::lowest_bit(leaves));
}

// The node of the splitter that a bin starts with.
COHORT_DEVICE unsigned node_of(unsigned bin, unsigned leaves) {
  const unsigned width = leaves >> (arch::lowest_bit(bin) + 1);
  return width + bin_at(bin, leaves) % width;
}

// The kernel before each pass: a block for each bucket lists the bucket's tiles, and draws its splitters.
template <class Order>
struct prepare_buckets : overlapping_kernel {
  using keys = typename Order::keys;
  using passes = pass_shape<typename Order::key>;
  using sorter = sample_sorter<Order>;
  using shape = typename sorter::shape;
  static constexpr unsigned threads = shape::threads;
  static constexpr unsigned blocks_an_sm = 2;
  using lister = bin_lister<passes::most_bins, shape>;
  using sample = words_of<typename Order::key>;

  // With this many samples for each bin, the size of a bin varies by about a quarter.
  static constexpr unsigned samples_a_bin = 16;

  static constexpr unsigned in_flight = min_of(shape::items, 8);

  // The kernel's shared memory, which the samples follow.
  struct storage {
    union {
      typename lister::storage listing;
      typename sorter::storage sorting;
    };
    unsigned first_tile;
    unsigned first_splitter;
    unsigned first_child;
    unsigned first_child_tile;
  };

  template <class Table>
  COHORT_DEVICE static void run(const Table& table, const Order& order, const sort_lists& lists,
                                splitter<Order>* splitters, unsigned pass, uint64_t seed) {
    auto* shared = cohort::dynamic_shared<storage>();
    detail::for_each_entry(
        lists.buckets_of(pass), &lists.counts->passes[pass].buckets, [&](unsigned number, bucket own) {
          const tile_cutter tiles = list_tiles(lists, pass, number, own, *shared);
          if (own.size > 0) draw(table, order, lists, pass, own, tiles, seed, shared, splitters + own.first_splitter);
        });
  }

 private:
  // Lists the bucket's tiles, completes its entry, and enters each of its bins as a bucket of the next pass, if there
  // is one. The block syncs.
  COHORT_DEVICE static tile_cutter list_tiles(const sort_lists& lists, unsigned pass, unsigned number, bucket& own,
                                              storage& shared) {
    const unsigned thread = shape::thread();
    tile_span* const all = lists.of_pass(pass).listed.tiles;
    list_counts::of_pass* const counts = lists.counts->passes + pass;
    tile_cutter cutter{all, own.begin, own.size, lists.plan.tile_rows, number};
    if (own.parent.count > 0) {
      cutter = lister::run(shared.listing, lists.of_pass(pass - 1), own.parent, own.begin, own.bin,
                           all + own.tiles.first, number);
    }
    const unsigned passes_left = lists.passes - pass;
    const unsigned bins = cutter.size == 0 ? 0 : lists.plan.bins_for(cutter.size, passes_left);
    if (thread == 0) {
      const auto child_tiles = cutter.tile_of(cutter.size) + bins;
      shared.first_tile = own.parent.count > 0 ? 0 : arch::atomic_add(&counts->tiles, cutter.tile_count());
      shared.first_splitter = bins == 0 ? 0 : arch::atomic_add(&counts->splitters, leaves_for(bins));
      shared.first_child = passes_left == 1 ? 0 : arch::atomic_add(&counts[1].buckets, bins);
      shared.first_child_tile = passes_left == 1 ? 0 : arch::atomic_add(&counts[1].tiles, child_tiles);
    }
    shape::sync();
    if (own.parent.count == 0) {
      cutter.tiles += shared.first_tile;
      cutter.cut(thread, threads);
    }
    own = {cutter.begin, cutter.size, {static_cast<unsigned>(cutter.tiles - all), cutter.tile_count()},
           own.parent,   own.bin,     shared.first_splitter,
           bins};
    if (thread == 0) lists.buckets_of(pass)[number] = own;
    if (passes_left > 1 && thread < bins)
      lists.buckets_of(pass + 1)[shared.first_child + thread] = {
          own.begin, 0, {shared.first_child_tile, 0}, own.tiles, thread, 0, 0};
    return cutter;
  }

  template <class Table>
  COHORT_DEVICE static void draw(const Table& table, const Order& order, const sort_lists& lists, unsigned pass,
                                 const bucket& own, const tile_cutter& tiles, uint64_t seed, storage* shared,
                                 splitter<Order>* tree) {
    // 1. Cut the bucket into equal intervals, and draw one sample from a random row of each. Their length, `stride`, is
    // a fixed-point number.
    constexpr int fraction_bits = 12;
    const unsigned each = min_of(lists.plan.capacity / own.bins, samples_a_bin);
    const unsigned samples = own.bins * each;
    const uint64_t stride = (own.size << fraction_bits) / samples;
    const auto offset_of = [&](unsigned number) {
      uint64_t random = (seed + own.begin + number) * 0x9e3779b97f4a7c15U;
      random = (random ^ random >> 32) * 0xd6e8feb86659fd93U;
      return (number * stride + arch::multiply_high(random, stride)) >> fraction_bits;
    };
    const place from = own.parent.count == 0 ? place::user : written_by_pass(lists.passes - pass + 1);
    auto* drawn = reinterpret_cast<sample*>(shared + 1);
    COHORT_NO_UNROLL
    for (unsigned first = shape::thread(); first < samples; first += in_flight * threads) {
      auto rows = detail::generate<in_flight>(
          [&](unsigned k) { return own.begin + offset_of(min_of(first + k * threads, samples - 1)); });
      if (from != place::user) find_rows(tiles, lists.runs, rows);
      const auto found = detail::generate<in_flight>(
          [&](unsigned k) { return detail::from_bytes<sample>(keys::read(table, from, rows[k])); });
      COHORT_UNROLL
      for (unsigned k = 0; k < in_flight; ++k) {
        if (first + k * threads < samples) drawn[first + k * threads] = found[k];
      }
    }
    shape::sync();

    // 2. Sort the samples, and take every `each`-th as a splitter. The last splitter is repeated to fill the tree.
    const auto key_at = [&](unsigned slot) { return detail::from_bytes<typename Order::key>(drawn[slot]); };
    const origin* origins = sorter::run(order, shared->sorting, samples, key_at, only_segment{});
    const auto first_of = [&](unsigned bin) { return origins[min_of(bin, own.bins - 1) * each].slot(); };
    const unsigned bin = shape::thread();
    const unsigned leaves = leaves_for(own.bins);
    if (bin >= leaves) return;
    splitter<Order>& chosen = tree[bin == 0 ? 0 : node_of(bin, leaves)];
    const auto row = static_cast<unsigned>((own.begin + offset_of(first_of(bin))) / warp_size);
    bool is_tie = false;
    if constexpr (Order::has_code) {
      const auto code = order(key_at(first_of(bin)));
      chosen = {code, row};
      is_tie = bin > 0 && bin + 1 < own.bins && code == order(key_at(first_of(bin + 1)));
    } else {
      chosen = {drawn[first_of(bin)], row};
    }
    lists.is_tie[own.first_splitter + bin] = is_tie ? 1 : 0;
  }

  // Replaces the number of each row by where it lies in memory. The binary searches of the runs go in step, so that
  // their loads overlap.
  COHORT_DEVICE static void find_rows(const tile_cutter& cutter, const row_run* runs,
                                      cuda::std::array<uint64_t, in_flight>& rows) {
    cuda::std::array<unsigned, in_flight> low{};
    cuda::std::array<unsigned, in_flight> last{};
    unsigned most = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < in_flight; ++k) {
      const tile_span& tile = cutter.tiles[cutter.tile_of(rows[k] - cutter.begin)];
      low[k] = tile.first_run;
      last[k] = tile.end_run - 1;
      most |= last[k] - low[k];
    }
    COHORT_NO_UNROLL
    for (unsigned step = 1U << bit_width(most) >> 1; step > 0; step /= 2) {
      COHORT_UNROLL
      for (unsigned k = 0; k < in_flight; ++k) {
        const unsigned tried = min_of(low[k] + step, last[k]);
        if (runs[tried].begin_after(rows[k]) <= 0) low[k] = tried;
      }
    }
    COHORT_UNROLL
    for (unsigned k = 0; k < in_flight; ++k) rows[k] += runs[low[k]].shift();
  }
};

// The labeller of a sample sort's pass: it finds each row's bin by a search of the bucket's splitters.
template <class Order>
struct splitter_labeller {
  using keys = typename Order::keys;
  using shape = pass_shape<typename Order::key>;
  using words = typename shape::words;
  static constexpr bool drops = false;
  static constexpr bool searches = true;

  // Without codes, the block shares one copy of the tree here. With codes, each warp makes its own in borrowed memory.
  using storage = conditional_t<Order::has_code, absent, splitter<Order>[shape::most_bins]>;

  Order order;
  const bucket* buckets;
  const splitter<Order>* splitters;

  template <class Mover>
  COHORT_DEVICE words operator()(const tile_span& tile, const Mover& mover, const label_memory<storage>& shared) const {
    const unsigned bins = buckets[tile.tag].bins;
    const splitter<Order>* given = splitters + buckets[tile.tag].first_splitter;
    const auto row = static_cast<unsigned>((tile.begin + shape::warp_begin()) / warp_size + shape::items / 2);
    if constexpr (!Order::has_code) {
      if (shape::thread() < leaves_for(bins)) shared.own[shape::thread()] = given[shape::thread()];
      shape::sync();
    }
    if (!shape::warp_has_some(tile.count)) return {};
    if constexpr (Order::has_code) {
      return by_codes(given, bins, row, mover, shared);
    } else {
      return by_comparing(shared.own, bins, row, mover, tile.count);
    }
  }

 private:
  template <class Mover>
  COHORT_DEVICE words by_codes(const splitter<Order>* given, unsigned bins, unsigned row, const Mover& mover,
                               const label_memory<storage>& shared) const {
    using code = typename Order::code;
    constexpr auto size = static_cast<unsigned>(sizeof(code));
    constexpr unsigned area = shape::most_bins * sizeof(unsigned);

    // Each warp has an area in the counts and one in the origins. Only the last depth of a full tree of 64-bit codes
    // needs the second.
    const unsigned own = shape::warp_rank() * area;
    const auto node_at = [&](unsigned offset) {
      return offset < area ? static_cast<unsigned char*>(shared.counts) + offset
                           : static_cast<unsigned char*>(shared.origins) + (offset - area);
    };

    // A key that equals a splitter passes it unless the splitter's row is later. Adding 1 to the code of such a
    // splitter lets the search compare codes alone.
    const unsigned leaves = leaves_for(bins);
    const splitter<Order>* of_lane = arch::fixed_global(given + shape::lane());
    bool has_highest = false;
    COHORT_UNROLL
    for (unsigned first = 0; first < shape::most_bins; first += warp_size) {
      const splitter<Order> found = first + shape::lane() < leaves ? of_lane[first] : splitter<Order>{};
      has_highest |= found.key == ~code{0};
      if (shape::most_bins >= warp_size || shape::lane() < shape::most_bins)
        detail::write_cell(node_at((first + shape::lane()) * size) + own,
                           static_cast<code>(found.key + (found.row > row ? 1 : 0)));
    }

    // The highest code has no room for that 1. No row of this warp may pass such a splitter, so `last` limits the bins
    // instead.
    unsigned last = bins - 1;
    if (arch::warp_agrees(has_highest)) [[unlikely]] {
      unsigned beyond = 0;
      COHORT_NO_UNROLL
      for (unsigned at = shape::lane(); at < leaves; at += warp_size) {
        if (at == 0 || given[at].key != ~code{0} || given[at].row <= row) continue;
        detail::write_cell(node_at(at * size) + own, ~code{0});
        ++beyond;
      }
      last = min_of(leaves - 1 - shape::warp_fold(beyond, plus_op{}), last);
    }
    mover.arrive();

    const auto codes =
        detail::generate<shape::items>([&](unsigned k) { return order(mover.template key<keys>(shape::slot(k))); });
    const auto top = detail::read_cell<cuda::std::array<code, 4>>(node_at(0) + own);
    words paths = detail::generate<shape::items>([&](unsigned k) {
      const bool turns = codes[k] >= top[1];
      return arch::add_unless_less(turns ? own + size : own, 2 * size, codes[k], detail::choose(turns, top[3], top[2]));
    });
    COHORT_NO_UNROLL
    for (unsigned width = 4 * size; width < leaves * size; width *= 2) {
      const unsigned char* nodes = node_at(width);
      COHORT_UNROLL
      for (unsigned k = 0; k < shape::items; ++k)
        paths[k] = arch::add_unless_less(paths[k], width, codes[k], detail::read_cell<code>(nodes + paths[k]));
    }
    const unsigned shift = warp_size - arch::lowest_bit(leaves * size);
    return detail::generate<shape::items>([&](unsigned k) {
      return min_of(arch::reverse_bits(size > sizeof(unsigned) ? paths[k] - own : paths[k]) >> shift & (leaves - 1),
                    last);
    });
  }

  template <class Mover>
  COHORT_DEVICE words by_comparing(const splitter<Order>* tree, unsigned bins, unsigned row, const Mover& mover,
                                   unsigned count) const {
    const unsigned leaves = leaves_for(bins);
    mover.arrive();
    const auto own = detail::generate<shape::items>(
        [&](unsigned k) { return mover.template key<keys>(min_of(shape::slot(k), count - 1)); });
    words paths{};
    COHORT_NO_UNROLL
    for (unsigned width = 1; width < leaves; width *= 2) {
      COHORT_UNROLL
      for (unsigned k = 0; k < shape::items; ++k) {
        const splitter<Order> node = tree[width + paths[k]];
        const auto theirs = detail::from_bytes<typename Order::key>(node.key);
        const bool is_later = node.row > row;
        if (order.before(detail::choose(is_later, theirs, own[k]), detail::choose(is_later, own[k], theirs)) ==
            is_later)
          paths[k] += width;
      }
    }
    return detail::generate<shape::items>(
        [&](unsigned k) { return min_of(detail::bin_at(paths[k], leaves), bins - 1); });
  }
};

}  // namespace cohort::detail
