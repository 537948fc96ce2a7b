// The labels of a sample sort: a block draws splitters for each segment, and each row then finds its place among them.
#pragma once

#include <cohort/gpu/sort/key_order.cuh>
#include <cohort/gpu/sort/partition.cuh>

namespace cohort::detail {

// With so many samples a part, its size varies by about a sixth.
inline constexpr unsigned samples_a_part = 32;

template <class Key>
struct splitter_plan {
  splitter<Key>* splitters;  // `ways` for each segment, of which the first is not used
  uint64_t part_rows;        // the size to aim for
  uint64_t seed;             // which differs from call to call, so that no input is slow every time

  COHORT_DEVICE unsigned parts_of(const row_span& rows, unsigned ways) const {
    return static_cast<unsigned>(min_of(max_of(ceil_div(rows.end - rows.begin, part_rows), 1), ways));
  }
};

// A block for each segment, which also numbers its chunks.
template <class Order>
__global__ void __launch_bounds__(sort_threads, 2)
    draw_splitters(const typename Order::key* keys, Order order, partition_pass pass,
                   splitter_plan<typename Order::key> plan) {
  using key = typename Order::key;
  const unsigned segment = arch::block_index().x;
  const unsigned rank = sort_block{}.thread_rank();
  const row_span rows = pass.segments[segment];
  if (pass.segment_count > 1) {
    const unsigned end = pass.first_chunk(segment + 1, rows.end);
    for (unsigned chunk = pass.first_chunk(segment, rows.begin) + rank; chunk < end; chunk += sort_threads)
      pass.segment_of_chunk[chunk] = segment;
  }
  const unsigned parts = plan.parts_of(rows, pass.ways);
  if (parts == 1) return;

  // One sample from each of equal stretches, whose length has 12 bits of fraction.
  const unsigned each = min_of(Order::capacity / parts, samples_a_part);
  const unsigned samples = parts * each;
  const uint64_t stride = ((rows.end - rows.begin) << 12) / samples;
  const auto row_of = [&](unsigned sample) {
    uint64_t random = (plan.seed + rows.begin + sample) * 0x9e3779b97f4a7c15U;
    random = (random ^ random >> 32) * 0xd6e8feb86659fd93U;
    return rows.begin + ((sample * stride + arch::multiply_high(random, stride)) >> 12);
  };
  auto drawn = detail::generate<Order::items>([&](unsigned k) {
    const unsigned sample = k * sort_threads + rank;
    return sample < samples ? detail::read_element(keys, row_of(sample)) : detail::blank<key>();
  });
  const auto origins = order.sort_tile(drawn, samples);
  COHORT_UNROLL
  for (unsigned k = 0; k < Order::items; ++k) {
    const unsigned place = k * sort_threads + rank;
    if (place < samples && place % each == 0)
      plan.splitters[uint64_t{segment} * pass.ways + place / each] = {detail::from_bytes<words_of<key>>(drawn[k]),
                                                                      row_of(origins[k])};
  }
}

// How a row is compared with a splitter. Each half of a block makes its own `node` of every splitter, for the rows that
// it has of a tile, from `first` on.
template <class Order>
struct splitter_test {
  using key = typename Order::key;
  using node = ordered_t<key>;

  // The rows all count as row `first`, so that one comparison of codes also breaks the tie. Parts then differ by up to
  // half a tile more, which leaves them short of a block's capacity.
  COHORT_DEVICE static node make_node(const Order& order, const splitter<key>& s, uint64_t first) {
    const node code = order.code_of(detail::from_bytes<key>(s.key));
    return code + (s.row > first && code != ~node{0} ? 1 : 0);
  }

  // Where that addition would overflow.
  COHORT_DEVICE static bool is_beyond_all(const Order& order, const splitter<key>& s, uint64_t first) {
    return s.row > first && order.code_of(detail::from_bytes<key>(s.key)) == ~node{0};
  }

  COHORT_DEVICE static node probe(const Order& order, const key& own, unsigned /*row*/) { return order.code_of(own); }
  COHORT_DEVICE static bool passes(const Order& /*order*/, node own, node s) { return own >= s; }
};

template <class Order>
  requires Order::by_user
struct splitter_test<Order> {
  using key = typename Order::key;
  using node = tagged<key>;

  COHORT_DEVICE static node make_node(const Order& /*order*/, const splitter<key>& s, uint64_t first) {
    return {s.key, static_cast<unsigned>(min_of(max_of(s.row, first) - first, partition_tile))};
  }

  COHORT_DEVICE static bool is_beyond_all(const Order& /*order*/, const splitter<key>& /*s*/, uint64_t /*first*/) {
    return false;
  }

  COHORT_DEVICE static node probe(const Order& /*order*/, const key& own, unsigned row) {
    return {detail::from_bytes<words_of<key>>(own), row};
  }

  COHORT_DEVICE static bool passes(const Order& order, const node& own, const node& s) {
    const bool is_later = own.tag >= s.tag;
    return order.before(detail::choose(is_later, own, s).key(), detail::choose(is_later, s, own).key()) != is_later;
  }
};

// A block for each chunk.
template <class Order>
__global__ void __launch_bounds__(sort_threads, sizeof(typename Order::key) <= 4 && arch::threads_an_sm >= 1536 ? 3 : 2)
    label_rows(const typename Order::key* keys, Order order, partition_pass pass,
               splitter_plan<typename Order::key> plan) {
  using test = splitter_test<Order>;
  using node = typename test::node;
  constexpr unsigned half_tile = partition_tile / 2;
  struct storage {
    node trees[2][most_ways];  // level by level, from index 1
    unsigned counts[most_ways];
    unsigned highest[2];
  };
  auto& shared = *reinterpret_cast<storage*>(arch::static_shared<storage, sizeof(storage)>());
  const sort_block block;
  const unsigned chunk = arch::block_index().x;
  const unsigned half = block.thread_rank() / most_ways;
  const unsigned way = block.thread_rank() % most_ways;
  const chunk_place place = pass.place_of(chunk);
  const unsigned parts = plan.parts_of(pass.segments[place.segment], pass.ways);
  const unsigned leaves = parts == 1 ? 1 : 2U << arch::highest_bit(parts - 1);

  // Thread `way` of each half looks after one node, and the last splitter fills the tree.
  const auto splitter_at = [&](unsigned j) {
    return plan.splitters[uint64_t{place.segment} * pass.ways + min_of(j, parts - 1)];
  };
  const auto own = parts > 1 ? splitter_at(way) : splitter<typename Order::key>{};
  const auto next = parts > 1 ? splitter_at(way + 1) : own;
  if (half == 0) shared.counts[way] = 0;

  label_pack* packs = pass.labels_of(chunk);
  for (uint64_t begin = place.rows.begin; begin < place.rows.end; begin += partition_tile, packs += sort_threads) {
    const auto count = static_cast<unsigned>(min_of(place.rows.end - begin, partition_tile));
    const auto probes = detail::generate<partition_items>([&](unsigned k) {
      const unsigned row = min_of(partition_row(k), count - 1);
      return test::probe(order, detail::read_element(keys + begin, row), partition_row(k) % half_tile);
    });
    const uint64_t first = begin + half * half_tile;
    block.sync();
    if (way > 0 && way < leaves)
      shared.trees[half][(leaves + way) >> (arch::lowest_bit(way) + 1)] = test::make_node(order, own, first);
    if (way < parts && (way == 0 || !test::is_beyond_all(order, own, first)) &&
        (way + 1 == parts || test::is_beyond_all(order, next, first)))
      shared.highest[half] = way;
    block.sync();

    auto at = detail::generate<partition_items>([](unsigned /*k*/) { return 1U; });
    COHORT_NO_UNROLL
    for (unsigned level = 1; level < leaves; level *= 2) {
      COHORT_UNROLL
      for (unsigned k = 0; k < partition_items; ++k)
        at[k] = 2 * at[k] + (test::passes(order, probes[k], shared.trees[half][at[k]]) ? 1 : 0);
    }
    const unsigned highest = shared.highest[half];
    *packs = detail::from_bytes<label_pack>(detail::generate<partition_items>([&](unsigned k) {
      const bool holds = partition_row(k) < count;
      const unsigned label = holds ? min_of(at[k] - leaves, highest) : pass.ways - 1;
      if (holds) arch::atomic_add(shared.counts + label, 1U);
      return static_cast<unsigned char>(label);
    }));
  }
  block.sync();
  if (block.thread_rank() < pass.ways) place.offsets[uint64_t{way} * place.stride] = shared.counts[way];
}

}  // namespace cohort::detail
