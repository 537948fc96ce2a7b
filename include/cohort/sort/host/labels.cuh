// The labels of a whole sort: each key's place among splitters that a block draws for each segment.
#pragma once

#include <cohort/partition/host/pass.cuh>
#include <cohort/sort/host/key_order.cuh>
#include <cohort/vote/votes.cuh>

namespace cohort::detail {

// With so many samples a part, its size varies by about a sixth.
inline constexpr unsigned samples_a_part = 32;

template <class Key>
struct splitter_plan {
  splitter<Key>* splitters;  // `ways` for each segment, of which the first is not used
  float parts_a_row;         // one over the size to aim for
  uint64_t seed;
  unsigned* declined;  // a counter for the last pass, to be zeroed

  COHORT_DEVICE unsigned parts_of(const row_span& rows, unsigned ways) const {
    return min_of(arch::truncate(static_cast<float>(rows.end - rows.begin) * parts_a_row) + 1, ways);
  }
};

// The block sorts a sample of the rows, and writes all but the first of `parts` splitters.
template <class Order>
COHORT_DEVICE void draw_among(const typename Order::key* keys, const Order& order, const row_span& rows, unsigned parts,
                              uint64_t seed, splitter<typename Order::key>* splitters) {
  using key = typename Order::key;
  const unsigned rank = sort_block{}.thread_rank();
  const unsigned threads = sort_block{}.size();

  // One sample from each of equal stretches, whose length has 12 bits of fraction.
  const unsigned each = min_of(threads * Order::items / parts, samples_a_part);
  const unsigned samples = parts * each;
  const uint64_t stride = ((rows.end - rows.begin) << 12) / samples;
  const auto row_of = [&](unsigned sample) {
    uint64_t random = (seed + rows.begin + sample) * 0x9e3779b97f4a7c15U;
    random = (random ^ random >> 32) * 0xd6e8feb86659fd93U;
    return rows.begin + ((sample * stride + arch::multiply_high(random, stride)) >> 12);
  };
  auto drawn = detail::generate<Order::items>([&](unsigned k) {
    const unsigned sample = k * threads + rank;
    return sample < samples ? detail::read_element(keys, row_of(sample)) : detail::blank<key>();
  });
  const auto origins = order.sort_tile(drawn, samples);
  COHORT_UNROLL
  for (unsigned k = 0; k < Order::items; ++k) {
    const unsigned place = k * threads + rank;
    if (place < samples && place % each == 0)
      splitters[place / each] = {detail::from_bytes<words_of<key>>(drawn[k]), row_of(origins[k])};
  }
}

// A block for each segment, which also numbers its chunks.
template <class Order>
__global__ void __launch_bounds__(2 * sort_threads)
    draw_splitters(const typename Order::key* keys, Order order, partition_pass pass,
                   splitter_plan<typename Order::key> plan) {
  const unsigned segment = arch::block_index().x;
  const unsigned rank = sort_block{}.thread_rank();
  const unsigned threads = sort_block{}.size();
  const row_span rows = pass.segments[segment];
  if (segment == 0 && rank == 0) *plan.declined = 0;
  if (pass.segment_count > 1) {
    const unsigned end = pass.first_chunk(segment + 1, rows.end);
    for (unsigned chunk = pass.first_chunk(segment, rows.begin) + rank; chunk < end; chunk += threads)
      pass.segment_of_chunk[chunk] = segment;
  }
  const unsigned parts = plan.parts_of(rows, pass.ways);
  if (parts > 1)
    detail::draw_among(keys, order, rows, parts, plan.seed, plan.splitters + uint64_t{segment} * pass.ways);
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

// Equal cells from the first splitter's code to the last's. If no cell has two splitters, a lookup and one comparison
// take the place of the search.
template <class Code>
struct splitter_cells {
  static constexpr unsigned a_splitter = 8;
  static constexpr unsigned widest_gap = 64;

  Code low = 0;
  Code high = 0;
  unsigned shift = 0;

  COHORT_DEVICE unsigned cell_of(Code code) const {
    return static_cast<unsigned>((min_of(max_of(code, low), high) - low) >> shift);
  }
};

template <class Order>
inline constexpr unsigned labelling_blocks = sizeof(typename Order::key) <= 4 && arch::threads_an_sm >= 1536 ? 3 : 2;

// The block labels a chunk. Thread `way` of each half looks after one splitter.
template <class Order>
COHORT_DEVICE void label_among(const typename Order::key* keys, const Order& order, const partition_pass& pass,
                               unsigned chunk, const chunk_place& place, const splitter<typename Order::key>* splitters,
                               unsigned parts) {
  using key = typename Order::key;
  using test = splitter_test<Order>;
  using node = typename test::node;
  using cell_map = splitter_cells<conditional_t<Order::by_user, unsigned, node>>;
  constexpr unsigned half_tile = partition_tile / 2;
  struct storage {
    node nodes[2][most_ways];  // in order, or as a tree: level by level, from index 1
    unsigned highest[2];
    unsigned char first_from[cell_map::a_splitter * most_ways];  // the first splitter in or after each cell
  };
  auto& shared = *reinterpret_cast<storage*>(arch::static_shared<storage, sizeof(storage)>());
  const block_of<sort_threads> block;
  const unsigned half = block.thread_rank() / most_ways;
  const unsigned way = block.thread_rank() % most_ways;
  const unsigned leaves = parts == 1 ? 1 : 2U << arch::highest_bit(parts - 1);

  // The last splitter fills the tree.
  const auto splitter_at = [&](unsigned j) { return parts == 1 ? splitter<key>{} : splitters[min_of(j, parts - 1)]; };
  const splitter<key> own = splitter_at(way);
  const splitter<key> next = splitter_at(way + 1);

  cell_map cells;
  bool by_cells = false;
  if constexpr (!Order::by_user) {
    const auto code_of = [&](const splitter<key>& s) { return order.code_of(detail::from_bytes<key>(s.key)); };
    cells = {code_of(splitter_at(1)), code_of(splitter_at(most_ways))};
    const unsigned width = 8 * sizeof(node) - arch::leading_zeros(cells.high - cells.low);
    cells.shift = width - min_of(arch::lowest_bit(cell_map::a_splitter * leaves), width);
    const unsigned end = cells.cell_of(code_of(next)) + 1;
    const unsigned first = way == 0 ? 0 : cells.cell_of(code_of(own)) + 1;
    by_cells = cohort::all_of(block, parts > 1 && (way + 1 >= parts || end - first - 1 < cell_map::widest_gap));
    COHORT_NO_UNROLL
    for (unsigned cell = first + half; by_cells && cell < end; cell += 2)
      shared.first_from[cell] = static_cast<unsigned char>(way + 1);
  }

  node* nodes = shared.nodes[half];
  detail::label_chunk(pass, chunk, place, [&](uint64_t begin) {
    const auto probes = detail::read_tile(keys, begin, place.rows.end, [&](const key& value, unsigned k) {
      return test::probe(order, value, partition_row(k) % half_tile);
    });
    const uint64_t first = begin + half * half_tile;
    block.sync();
    if (way > 0 && way < leaves)
      nodes[by_cells ? way : (leaves + way) >> (arch::lowest_bit(way) + 1)] = test::make_node(order, own, first);
    if (way < parts && (way == 0 || !test::is_beyond_all(order, own, first)) &&
        (way + 1 == parts || test::is_beyond_all(order, next, first)))
      shared.highest[half] = way;
    block.sync();

    const unsigned highest = shared.highest[half];
    if constexpr (!Order::by_user) {
      if (by_cells) {
        return detail::generate<partition_items>([&](unsigned k) {
          const unsigned candidate = shared.first_from[cells.cell_of(probes[k])];
          return min_of(candidate - (test::passes(order, probes[k], nodes[candidate]) ? 0 : 1), highest);
        });
      }
    }
    // The search keeps each node's offset in bytes from the first half's tree.
    constexpr auto size = static_cast<unsigned>(sizeof(node));
    const unsigned tree = half * most_ways * size;
    const unsigned to_left = arch::opaque(0 - tree);
    const unsigned to_right = arch::opaque(size - tree);
    auto at = detail::generate<partition_items>([&](unsigned /*k*/) { return tree + size; });
    COHORT_NO_UNROLL
    for (unsigned level = 1; level < leaves; level *= 2) {
      COHORT_UNROLL
      for (unsigned k = 0; k < partition_items; ++k) {
        const node found = *reinterpret_cast<const node*>(reinterpret_cast<const unsigned char*>(shared.nodes) + at[k]);
        at[k] = 2 * at[k] + (test::passes(order, probes[k], found) ? to_right : to_left);
      }
    }
    return detail::generate<partition_items>(
        [&](unsigned k) { return min_of(at[k] / size - (half * most_ways + leaves), highest); });
  });
}

// A block for each chunk.
template <class Order>
__global__ void COHORT_LAUNCH_BOUNDS(sort_threads, labelling_blocks<Order>)
    label_by_splitters(const typename Order::key* keys, Order order, partition_pass pass,
                       splitter_plan<typename Order::key> plan) {
  const unsigned chunk = arch::block_index().x;
  const chunk_place place = pass.place_of(chunk);
  detail::label_among(keys, order, pass, chunk, place, plan.splitters + uint64_t{place.segment} * pass.ways,
                      plan.parts_of(pass.segments[place.segment], pass.ways));
}

}  // namespace cohort::detail
