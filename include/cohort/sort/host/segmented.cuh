// The sort of each segment of a table. The host launches the passes that the longest segment could need, and those with
// nothing listed end at once.
#pragma once

#include <cohort/ragged/host/segments.cuh>
#include <cohort/sort/host/launcher.cuh>
#include <cohort/sort/host/listed_kernels.cuh>

namespace cohort::detail {

// A list of offsets as an iterator, so that `expand` stays within the rows whatever they hold.
template <class Offsets>
struct listed_offsets {
  using value_type = typename Offsets::position;
  Offsets offsets;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t s) const { return offsets[s]; }
};

struct write_positions {
  raw_column indices;

  COHORT_DEVICE void operator()(uint64_t /*segment*/, uint64_t rank, uint64_t row) const {
    detail::write_position_to(indices, indices.to, row,
                              indices.counts_in_segment ? rank : indices.first_position + row);
  }
};

template <class Order, size_t Columns>
class segmented_sort {
  using key = typename Order::key;
  static constexpr unsigned capacity = sort_threads * Order::items;

 public:
  // No segment is longer than `longest`.
  template <class Offsets>
  static void run(call_context& context, raw_table<Columns> table, const Order& order, uint64_t rows, uint64_t longest,
                  const Offsets& offsets) {
    if (offsets.count == 0) return;
    detail::take_spares(context, table, rows);
    const segmented_sort sort(context, order, rows, longest);
    table_states<Columns> states{{table, table, table}};
    for (size_t c = 0; c < Columns; ++c) {
      if (table[c].from == nullptr) {
        context.run(expand, range{listed_offsets<Offsets>{offsets}, offsets.count + 1}, write_positions{table[c]});
        states.tables[0][c].from = table[c].to;
      }
      states.tables[1][c].from = table[c].spare;
      states.tables[2][c].from = table[c].to;
    }

    const auto blocks = static_cast<unsigned>(min_of(ceil_div(offsets.count, mover_threads), context.target.sms * 16));
    context.launch(list_segments<Offsets>, {blocks, mover_threads}, offsets, sort.pass_.lists);
    for (unsigned number = 0; number != sort.pass_.lists.passes; ++number) sort.partition(states.after(number), number);
    sort.finish(states);
  }

 private:
  segmented_sort(call_context& context, const Order& order, uint64_t rows, uint64_t longest)
      : context_(context), order_(order) {
    constexpr unsigned part_rows = work_lists::part_rows(capacity);
    constexpr unsigned ways = most_drawn<Order>;
    work_lists& lists = pass_.lists;
    lists.capacity = capacity;
    lists.most_drawn = ways;
    lists.passes = longest <= capacity
                       ? 0
                       : min_of(work_lists::passes_for(ceil_div(longest, part_rows), ways), most_listed_passes);
    lists.window_count = static_cast<unsigned>(ceil_div(rows, work_lists::window_rows(capacity)));
    lists.most_segments = lists.passes == 0 ? 0 : static_cast<unsigned>(rows / capacity);
    const size_t splitters = lists.passes == 0 ? 0 : rows / part_rows + lists.most_segments;
    const size_t tiles = lists.passes == 0 ? 0 : rows / partition_tile + lists.most_segments;
    lists.most_parts = static_cast<unsigned>(lists.window_count + lists.passes * splitters);
    most_offsets_ = lists.passes == 0 ? 0 : rows / partition_tile * ways + splitters + ways;

    const size_t zeroed_from = context.needs().arrays;
    lists.counts = context.take<list_counts>(1);
    lists.windows = context.take<row_span>(lists.window_count);
    lists.heads = context.take<unsigned>(rows / 32 + 2);
    context.zero(lists.counts, context.needs().arrays - zeroed_from);
    lists.parts = context.take<listed_part>(lists.most_parts);
    lists.segments = context.take<long_segment>(size_t{2} * lists.most_segments);
    declined_ = context.take<unsigned>(lists.window_count + lists.most_parts);
    pass_.segment_of_tile = context.take<unsigned>(tiles);
    pass_.splitters = context.take<splitter<key>>(splitters);
    pass_.labels = context.take<label_pack>(tiles * sort_threads);
    pass_.offsets = context.take<uint64_t>(most_offsets_);
    pass_.offset_count = context.take<uint64_t>(1);
  }

  // As many blocks as can be resident.
  [[nodiscard]] launch_config filling(unsigned most_an_sm, unsigned threads, size_t shared_bytes) const {
    const auto fitting = static_cast<unsigned>(context_.target.shared_bytes_an_sm / (shared_bytes + 1024));
    return {context_.target.sms * max_of(min_of(most_an_sm, fitting), 1), threads, shared_bytes};
  }

  void partition(raw_table<Columns> table, unsigned number) const {
    listed_pass<key> pass = pass_;
    pass.number = number;
    const auto* keys = reinterpret_cast<const key*>(table[0].from);
    context_.launch(draw_listed<Order>,
                    filling(2, sort_threads, detail::tile_sort_bytes<Order>(context_.target, sort_threads)), keys,
                    order_, pass, context_.seed());
    context_.launch(label_listed<Order>, filling(6, sort_threads, 0), keys, order_, pass);
    context_.run(exclusive_scan, range{pass.offsets, count_at{pass.offset_count, most_offsets_}}, pass.offsets);
    for (raw_column& c : table) c.to = number % 2 == 0 ? c.spare : c.to;
    const size_t bytes = detail::with_stage(context_.target, table, partition_tile, sizeof(tile_partition::storage));
    context_.launch(move_listed<key, Columns>, filling(4, mover_threads, bytes), table, pass);
  }

  void finish(table_states<Columns> states) const {
    const auto with_stages = [&](size_t own) {
      size_t bytes = 0;
      for (raw_table<Columns>& table : states.tables) bytes = detail::with_stage(context_.target, table, capacity, own);
      return bytes;
    };
    part_numbers listed{nullptr, nullptr};
    if constexpr (!Order::by_user) {
      listed = {&pass_.lists.counts->declined, declined_};
      const size_t bytes = with_stages(sizeof(listed_storage<ordered_t<key>>));
      context_.launch(sort_even_listed<Order, Columns>, filling(3, sort_threads, bytes), states, order_, pass_.lists,
                      listed);
    }
    constexpr size_t to_regroup = max_of(
        sizeof(tile_segments),
        cohort::scratch_bytes<sort_by_key, sort_block, cuda::std::array<unsigned short, Order::items>>(sort_threads));
    const size_t bytes =
        max_of(max_of(with_stages(0), detail::tile_sort_bytes<Order>(context_.target, sort_threads)), to_regroup);
    context_.launch(sort_listed<Order, Columns>, filling(2, sort_threads, bytes), states, order_, pass_.lists, listed);
  }

  call_context& context_;
  Order order_;
  listed_pass<key> pass_{};
  size_t most_offsets_;
  unsigned* declined_;
};

}  // namespace cohort::detail
