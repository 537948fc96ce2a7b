// Rows with padding between them are sorted side by side in the workspace, so that no kernel of a sort touches it.
#pragma once

#include <cohort/sort/host/segmented.cuh>

namespace cohort::detail {

struct skip_padding {
  uint64_t length;
  uint64_t gap;

  COHORT_DEVICE uint64_t operator()(uint64_t at) const { return at + at / length * gap; }
};

enum class packing : unsigned char { pack, unpack };

// `padded[c]` has its rows `gap` elements apart, and `packed[c].to` has them side by side.
template <packing Way, size_t Columns>
__global__ void move_padded(const __grid_constant__ raw_table<Columns> padded,
                            const __grid_constant__ raw_table<Columns> packed, uint64_t count, skip_padding place_of) {
  const this_grid<> grid;
  for (uint64_t at = grid.thread_rank(); at < count; at += grid.size()) {
    const uint64_t place = place_of(at);
    COHORT_NO_UNROLL
    for (size_t c = 0; c < Columns; ++c) {
      if (Way == packing::pack && padded[c].from != nullptr) {
        detail::copy_row(padded[c], packed[c].to, at, padded[c].from, place);
      } else if (Way == packing::pack && !padded[c].counts_in_segment) {
        detail::write_position_to(padded[c], packed[c].to, at, padded[c].first_position + place);
      }
      if (Way == packing::unpack && padded[c].to != nullptr)
        detail::copy_row(padded[c], padded[c].to, place, packed[c].to, at);
    }
  }
}

template <class Order, size_t Columns>
void sort_padded(call_context& context, const raw_table<Columns>& padded, const Order& order, even_offsets rows,
                 uint64_t stride) {
  const uint64_t count = rows.length * rows.count;
  raw_table<Columns> packed = padded;
  for (raw_column& c : packed) {
    c.to = context.take<unsigned char>(count * c.size);
    c.from = c.counts_in_segment ? nullptr : c.to;
    c.word = static_cast<unsigned>(gcd(c.size, arch::vector_bytes));
  }
  const launch_config each_row{static_cast<unsigned>(min_of(ceil_div(count, sort_threads), context.target.sms * 32)),
                               sort_threads};
  const skip_padding place_of{rows.length, stride - rows.length};
  context.launch(move_padded<packing::pack, Columns>, each_row, padded, packed, count, place_of);
  segmented_sort<Order, Columns>::run(context, packed, order, count, rows.length, rows);
  context.launch(move_padded<packing::unpack, Columns>, each_row, padded, packed, count, place_of);
}

}  // namespace cohort::detail
