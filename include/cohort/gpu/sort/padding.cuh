// Rows with padding between them are sorted side by side in the workspace, so that no kernel of a sort touches it.
#pragma once

#include <cohort/gpu/sort/segmented.cuh>

namespace cohort::detail {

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
      if (Way == packing::pack && padded[c].from != nullptr)
        detail::copy_row(padded[c], packed[c].to, at, padded[c].from, place);
      if (Way == packing::unpack && padded[c].to != nullptr)
        detail::copy_row(padded[c], padded[c].to, place, packed[c].to, at);
    }
  }
}

template <class Order, size_t Columns>
class padded_sort {
 public:
  padded_sort(const device& target, const raw_table<Columns>& table, const Order& order, even_offsets rows,
              uint64_t stride, carver& memory)
      : device_(target),
        padded_(table),
        packed_(packed_in(memory, table, rows.length * rows.count)),
        rows_(rows),
        gap_(stride - rows.length),
        sort_(target, packed_, order, rows.length * rows.count, rows.length, memory) {}

  template <class Gpu>
  void run(Gpu& gpu) const {
    move<packing::pack>(gpu.stream());
    sort_.run(gpu, rows_);
    move<packing::unpack>(gpu.stream());
  }

 private:
  static raw_table<Columns> packed_in(carver& memory, raw_table<Columns> table, uint64_t count) {
    for (raw_column& c : table) {
      c.to = memory.take<unsigned char>(count * c.size);
      c.from = c.from == nullptr ? nullptr : c.to;
      c.word = static_cast<unsigned>(gcd(c.size, arch::vector_bytes));
    }
    return table;
  }

  template <packing Way>
  void move(cudaStream_t stream) const {
    const uint64_t count = rows_.length * rows_.count;
    const auto blocks = static_cast<unsigned>(min_of(ceil_div(count, sort_threads), device_.sms * 32));
    device_.launch(move_padded<Way, Columns>, launch_kind::plain, {blocks, sort_threads}, stream, padded_, packed_,
                   count, skip_padding{rows_.length, gap_});
  }

  const device& device_;
  raw_table<Columns> padded_;
  raw_table<Columns> packed_;
  even_offsets rows_;
  uint64_t gap_;
  segmented_sort<Order, Columns> sort_;
};

}  // namespace cohort::detail
