// The last pass of a whole sort: a block sorts each part.
#pragma once

#include <cohort/gpu/sort/key_order.cuh>
#include <cohort/gpu/sort/partition.cuh>

namespace cohort::detail {

// The route of a sorted tile.
template <unsigned N>
struct tile_order {
  static constexpr unsigned items = N;

  uint64_t begin;
  unsigned count;
  cuda::std::array<unsigned, N> origins;

  COHORT_DEVICE static unsigned read(unsigned k) { return k * sort_threads + sort_block{}.thread_rank(); }
  COHORT_DEVICE bool reads(unsigned k) const { return read(k) < count; }
  COHORT_DEVICE static unsigned staged(unsigned k) { return read(k); }
  COHORT_DEVICE bool writes(unsigned k) const { return reads(k); }
  COHORT_DEVICE unsigned taken(unsigned k) const { return origins[k]; }
  COHORT_DEVICE uint64_t target(unsigned k) const { return begin + read(k); }
};

// Merges the sorted tiles of a part from the spare arrays. Each row counts those that go before it in every other tile.
template <class Order, size_t Columns>
COHORT_DEVICE void merge_tiles(const raw_table<Columns>& table, const Order& order, const row_span& part) {
  const auto* keys = reinterpret_cast<const typename Order::key*>(table[0].spare);
  COHORT_NO_UNROLL
  for (uint64_t row = part.begin + sort_block{}.thread_rank(); row < part.end; row += sort_threads) {
    const auto own = detail::read_element(keys, row);
    uint64_t target = part.begin;
    COHORT_NO_UNROLL
    for (uint64_t tile = part.begin; tile < part.end; tile += Order::capacity) {
      const bool is_own = row - tile < Order::capacity;
      unsigned low = is_own ? static_cast<unsigned>(row - tile) : 0;
      for (auto high = static_cast<unsigned>(is_own ? 0 : min_of(part.end - tile, Order::capacity)); low < high;) {
        const unsigned middle = (low + high) / 2;
        const auto other = detail::read_element(keys, tile + middle);
        const bool is_earlier = tile < row;
        if (order.before(detail::choose(is_earlier, own, other), detail::choose(is_earlier, other, own)) !=
            is_earlier) {
          low = middle + 1;
        } else {
          high = middle;
        }
      }
      target += low;
    }
    COHORT_NO_UNROLL
    for (unsigned c = 0; c < Columns; ++c) detail::copy_row(table[c], table[c].to, target, table[c].spare, row);
  }
}

// A column's source may be its `to` or its `spare`. Nearly every part is one tile; the few that chance has made longer
// are sorted into the spare arrays, and merged from there.
template <class Order, size_t Columns>
__global__ void __launch_bounds__(sort_threads, 2)
    sort_parts(const __grid_constant__ raw_table<Columns> table, Order order, segment_list parts) {
  using key = typename Order::key;
  const row_span part = parts[arch::block_index().x];
  const bool merges = part.end - part.begin > Order::capacity;
  COHORT_NO_UNROLL
  for (uint64_t begin = part.begin; begin < part.end; begin += Order::capacity) {
    tile_order<Order::items> route{begin, static_cast<unsigned>(min_of(part.end - begin, Order::capacity)), {}};
    auto keys =
        detail::generate<Order::items>([&, first = reinterpret_cast<const key*>(table[0].from) + begin](unsigned k) {
          return route.reads(k) ? detail::read_element(first, route.read(k)) : detail::blank<key>();
        });
    detail::prefetch_rows(table, 1, begin, route.count);
    route.origins = order.sort_tile(keys, route.count);
    auto* sorted = reinterpret_cast<key*>(merges ? table[0].spare : table[0].to) + begin;
    COHORT_UNROLL
    for (unsigned k = 0; k < Order::items; ++k) {
      if (route.writes(k)) detail::overwrite(sorted[route.read(k)], keys[k]);
    }
    COHORT_NO_UNROLL
    for (unsigned c = 1; c < Columns; ++c)
      detail::move_column(route, cohort::dynamic_shared<unsigned char>(), table[c], begin, route.count,
                          merges ? table[c].spare : table[c].to);
    if (merges) sort_block{}.sync();
  }
  if (merges) detail::merge_tiles(table, order, part);
}

}  // namespace cohort::detail
