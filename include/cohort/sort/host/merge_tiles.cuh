// One block's merge sort of a part whose tiles are sorted. It moves each row once a pass, whatever the comparison says.
#pragma once

#include <cohort/scan/scan.cuh>
#include <cohort/sort/host/key_order.cuh>

namespace cohort::detail {

// Merges two neighbouring runs into the same rows of the other arrays, as many rows at a time as there are threads.
template <class Order, size_t Columns>
COHORT_DEVICE void merge_runs(const raw_table<Columns>& table, const Order& order, row_span left, row_span right,
                              destination where) {
  const sort_block block;
  const unsigned rank = block.thread_rank();
  const auto source_of = [&](const raw_column& c) { return where == destination::output ? c.spare : c.to; };
  const auto* keys = reinterpret_cast<const typename Order::key*>(source_of(table[0]));
  auto* is_left = cohort::dynamic_shared<unsigned char>();
  const scratch for_scans{cuda::std::span{is_left + block.size(), arch::dynamic_shared_bytes() - block.size()}};

  COHORT_NO_UNROLL
  for (uint64_t target = left.begin; target < right.end; target += block.size()) {
    // 1. Each of the next left rows counts the right ones that go before it. A running maximum keeps them in order.
    const bool has_left = rank < left.end - left.begin;
    unsigned low = 0;
    for (auto high = static_cast<unsigned>(has_left ? min_of(right.end - right.begin, block.size()) : 0); low < high;) {
      const unsigned middle = (low + high) / 2;
      if (order.before(detail::read_element(keys, right.begin + middle),
                       detail::read_element(keys, left.begin + rank))) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    is_left[rank] = 0;
    const unsigned place = rank + cohort::inclusive_scan(block, low, maximum, for_scans);
    block.sync();
    if (has_left && place < block.size()) is_left[place] = 1;
    block.sync();

    // 2. The right rows fill the places that are left.
    const unsigned own = is_left[rank];
    unsigned lefts = 0;
    const unsigned lefts_before = cohort::exclusive_scan(block, own, total{lefts}, for_scans);
    const uint64_t row = own != 0 ? left.begin + lefts_before : right.begin + (rank - lefts_before);
    COHORT_NO_UNROLL
    for (unsigned c = 0; c < Columns && target + rank < right.end; ++c)
      detail::copy_row(table[c], where == destination::output ? table[c].to : table[c].spare, target + rank,
                       source_of(table[c]), row);
    left.begin += lefts;
    right.begin += block.size() - lefts;
  }
}

// The last pass writes the output, so the tiles lie in the spare arrays if the number of `passes` is odd.
template <class Order, size_t Columns>
COHORT_DEVICE void merge_tiles(const raw_table<Columns>& table, const Order& order, const row_span& part,
                               uint64_t length, unsigned passes) {
  COHORT_NO_UNROLL
  for (; passes > 0; --passes, length *= 2) {
    COHORT_NO_UNROLL
    for (uint64_t begin = part.begin; begin < part.end; begin += 2 * length) {
      const uint64_t middle = min_of(begin + length, part.end);
      detail::merge_runs(table, order, {begin, middle}, {middle, min_of(middle + length, part.end)},
                         passes % 2 == 1 ? destination::output : destination::spare);
    }
    sort_block{}.sync();
  }
}

}  // namespace cohort::detail
