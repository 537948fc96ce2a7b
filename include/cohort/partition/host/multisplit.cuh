// The launches of a multisplit, the stable partition of a table into up to 256 parts, and a radix sort made of those.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cohort/partition/host/move.cuh>
#include <cohort/scan/host/scan.cuh>

namespace cohort::detail {

// Long chunks make for few counts, but there must be enough of them to fill the device and cut the segments evenly.
inline partition_pass plan_pass(const device& target, uint64_t rows, unsigned segments, double segment_rows,
                                unsigned ways) {
  const double longest = std::fmin(segment_rows / 16, static_cast<double>(rows) / (target.sms * 16));
  partition_pass pass{};
  pass.segments.rows = rows;
  pass.segment_count = segments;
  pass.ways = ways;
  pass.chunk_shift = static_cast<unsigned>(
      std::log2(std::fmin(std::fmax(longest, partition_tile), most_tiles_a_chunk * partition_tile)));
  return pass;
}

// The large arrays, with which passes take turns.
class pass_arrays {
 public:
  void make_room_for(const partition_pass& pass) {
    tiles_ = max_of(tiles_, pass.tiles());
    chunks_ = max_of(chunks_, pass.chunks());
    ways_ = max_of(ways_, pass.ways);
  }

  void take(call_context& context) {
    shared_.labels = context.take<label_pack>(tiles_ * sort_threads);
    shared_.earlier = context.take<unsigned short>(tiles_ * ways_);
    shared_.offsets = context.take<uint64_t>(chunks_ * ways_ + 1);
    shared_.segment_of_chunk = context.take<unsigned>(chunks_);
  }

  void lend_to(partition_pass& pass) const {
    pass.labels = shared_.labels;
    pass.earlier = shared_.earlier;
    pass.offsets = shared_.offsets;
    pass.segment_of_chunk = shared_.segment_of_chunk;
  }

 private:
  size_t tiles_ = 0;
  size_t chunks_ = 0;
  size_t ways_ = 0;
  partition_pass shared_{};
};

// Turns a pass's counts into places. The one after the last becomes their total.
template <class Pass>
void scan_counts(call_context& context, const Pass& pass) {
  context.run(exclusive_scan, range{pass.offsets, size_t{pass.chunks()} * pass.ways + 1}, pass.offsets);
}

template <size_t Columns>
void take_spares(call_context& context, raw_table<Columns>& table, uint64_t rows) {
  for (raw_column& c : table) c.spare = context.take<unsigned char>(rows * c.size);
}

// Moves the rows of a pass that has labelled them. The arrays that they go to become the table's sources.
template <size_t Columns>
void move_rows_of(call_context& context, const partition_pass& pass, raw_table<Columns>& table, destination where) {
  detail::scan_counts(context, pass);
  raw_table<Columns> moved = table;
  for (size_t c = 0; c < Columns; ++c)
    table[c].from = moved[c].to = where == destination::spare ? table[c].spare : table[c].to;
  const size_t bytes = detail::with_stage(context.target, moved, partition_tile, sizeof(tile_partition::storage));
  context.launch(move_to_parts<Columns>, {pass.tiles(), mover_threads, bytes}, moved, pass);
}

// A block for each chunk. The digit has as many values as the pass has ways.
template <class Order>
__global__ void COHORT_LAUNCH_BOUNDS(sort_threads, 1)
    label_by_digit(const typename Order::key* keys, Order order, partition_pass pass, unsigned shift) {
  const unsigned chunk = arch::block_index().x;
  const chunk_place place = pass.place_of(chunk);
  detail::label_chunk(pass, chunk, place, [&](uint64_t begin) {
    return detail::read_tile(keys, begin, place.rows.end, [&](const typename Order::key& key, unsigned /*k*/) {
      return static_cast<unsigned>(order.code_of(key) >> shift) & (pass.ways - 1);
    });
  });
}

// Sorts a table that has spare arrays by the lowest `width` bits of `order.code_of(key)`, the lowest digit first.
template <class Order, size_t Columns>
void radix_sort(call_context& context, raw_table<Columns> table, uint64_t rows, const Order& order, unsigned width) {
  constexpr unsigned widest_digit = std::bit_width(most_ways) - 1;
  partition_pass pass = plan_pass(context.target, rows, 1, static_cast<double>(rows), most_ways);
  pass_arrays arrays;
  arrays.make_room_for(pass);
  arrays.take(context);
  arrays.lend_to(pass);
  pass.new_starts = context.take<uint64_t>(most_ways + 1);

  // The last pass writes the output. In place, the rows must go out and come back. The size of the workspace depends on
  // no pointer, so the dry run has the widest digits.
  const bool is_in_place = std::ranges::any_of(table, [](const raw_column& c) { return c.from == c.to; });
  const unsigned passes = round_up(max_of(ceil_div(width, widest_digit), 1), is_in_place ? 2 : 1);
  const unsigned digit = context.is_dry() ? widest_digit : ceil_div(width, passes);
  pass.ways = 1U << digit;
  for (unsigned number = 0; number < passes; ++number) {
    context.launch(label_by_digit<Order>, {pass.chunks(), sort_threads},
                   reinterpret_cast<const typename Order::key*>(table[0].from), order, pass, number * digit);
    detail::move_rows_of(context, pass, table, (passes - number) % 2 == 0 ? destination::spare : destination::output);
  }
}

}  // namespace cohort::detail
