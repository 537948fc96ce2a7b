// What the hosts of the sample sorts share.
#pragma once

#include <cohort/partition/host/multisplit.cuh>
#include <cohort/sort/host/key_order.cuh>

namespace cohort::detail {

// The most parts that one sample is large enough for.
template <class Order>
inline constexpr unsigned most_drawn = min_of(most_ways, sort_threads* Order::items / 16);

// The shared memory in which a block sorts a tile. It is quicker with room for two.
template <class Order>
size_t tile_sort_bytes(const device& target, unsigned threads) {
  const size_t least = cohort::scratch_bytes<argsort, sort_block, typename Order::held_keys>(threads);
  return min_of(least + (Order::by_user ? 0 : size_t{threads} * Order::items * sizeof(tagged<typename Order::key>)),
                target.shared_bytes_a_block);
}

}  // namespace cohort::detail
