// Finishes the rare part that chance, or a comparison that contradicts itself, has made too long for a block. Its tiles
// are sorted already, and one block merges them in global memory, by the merge path.
#pragma once

#include <cohort/sort/host/lists.cuh>

namespace cohort::detail {

struct merge_overlong_parts : overlapping_kernel {
  static constexpr unsigned threads = block_threads(512);
  static constexpr unsigned blocks_an_sm = 1;

  template <class Table, class Order>
  COHORT_DEVICE static void run(const Table& table, const Order& order, const sort_lists& lists) {
    COHORT_NO_UNROLL
    for (unsigned number = arch::block_index().x; number < lists.counts->overlong; number += arch::grid_shape().x) {
      const row_span part = lists.overlong[number];
      place from = place::copy;
      COHORT_NO_UNROLL
      for (uint64_t length = lists.plan.capacity; length < part.end - part.begin;
           length *= 2, from = other_than(from)) {
        COHORT_NO_UNROLL
        for (uint64_t begin = part.begin; begin < part.end; begin += 2 * length)
          merge(table, order, from, begin, min_of(begin + length, part.end), min_of(begin + 2 * length, part.end));
      }
      COHORT_NO_UNROLL
      for (uint64_t row = part.begin + arch::thread_index().x; row < part.end; row += threads)
        table.move_row(from, row, place::user, row);
    }
  }

 private:
  // Merges the sorted runs [begin, middle) and [middle, end) into the other copy. Each thread takes an equal interval
  // of the output, and searches the merge path for how many earlier rows come from the left run. If those numbers are
  // inconsistent, the comparison contradicts itself, and the rows keep their order.
  template <class Table, class Order>
  COHORT_DEVICE static void merge(const Table& table, const Order& order, place from, uint64_t begin, uint64_t middle,
                                  uint64_t end) {
    auto* splits =
        reinterpret_cast<uint64_t*>(arch::static_shared<merge_overlong_parts, (threads + 1) * sizeof(uint64_t)>());
    const unsigned thread = arch::thread_index().x;
    const auto overtakes = [&](uint64_t right, uint64_t left) {
      return order.before(Order::keys::read(table, from, right), Order::keys::read(table, from, left));
    };
    const uint64_t each = ceil_div(end - begin, threads);
    const uint64_t first = min_of(begin + thread * each, end);
    const uint64_t last = min_of(first + each, end);
    uint64_t left = max_of(first + middle, end + begin) - end;
    COHORT_NO_UNROLL
    for (uint64_t most = min_of(first, middle); left < most;) {
      const uint64_t probe = (left + most) / 2;
      overtakes(first + middle - 1 - probe, probe) ? most = probe : left = probe + 1;
    }
    splits[thread] = left;
    if (thread == 0) splits[threads] = middle;
    arch::sync_block_aligned();

    const uint64_t left_end = splits[thread + 1];
    const bool stays = arch::sync_block_any(left_end < left || left_end - left > last - first);
    uint64_t right = first + middle - left;
    const uint64_t right_end = last + middle - left_end;
    COHORT_NO_UNROLL
    for (uint64_t row = first; row < last; ++row) {
      const uint64_t taken = stays                                                               ? row
                             : left == left_end || (right < right_end && overtakes(right, left)) ? right++
                                                                                                 : left++;
      table.move_row(from, taken, other_than(from), row);
    }
    arch::sync_block_aligned();
  }
};

}  // namespace cohort::detail
