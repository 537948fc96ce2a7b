// The sort of each segment of a table. The host launches the passes that the longest segment could need, and those with
// nothing listed end at once.
#pragma once

#include <cohort/gpu/sort/launcher.cuh>
#include <cohort/gpu/sort/listed_kernels.cuh>
#include <cohort/gpu/stream_memory.cuh>
#include <cohort/ragged/expand.cuh>

namespace cohort::detail {

// A list of offsets as an iterator, so that `expand` stays within the rows whatever they hold.
template <class Offsets>
struct listed_offsets {
  using value_type = typename Offsets::position;

  Offsets offsets;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t s) const { return offsets[s]; }
};

struct write_rank {
  raw_column indices;

  COHORT_DEVICE void operator()(uint64_t /*segment*/, uint64_t rank, uint64_t row) const {
    unsigned char* to = indices.to + row * indices.size;
    if (indices.size == 4) {
      detail::write_cell(to, static_cast<unsigned>(rank));
    } else {
      detail::copy_cells<1>(to, reinterpret_cast<const unsigned char*>(&rank), indices.size);
    }
  }
};

template <class Order, size_t Columns>
class segmented_sort : sort_launcher<Order, Columns> {
  using base = sort_launcher<Order, Columns>;
  using base::device_, base::table_, base::order_, base::launch, base::with_stage, base::tile_bytes, base::scan_bytes;
  using typename base::key;
  static constexpr unsigned capacity = sort_threads * Order::items;

 public:
  // No segment is longer than `longest`.
  segmented_sort(const device& target, const raw_table<Columns>& table, const Order& order, uint64_t rows,
                 uint64_t longest, carver& memory)
      : base(target, table, order, rows, memory) {
    constexpr unsigned part_rows = work_lists::part_rows(capacity);
    work_lists& lists = pass_.lists;
    lists.capacity = capacity;
    lists.most_drawn = base::most_drawn;
    lists.passes = longest <= capacity ? 0
                                       : min_of(work_lists::passes_for(ceil_div(longest, part_rows), base::most_drawn),
                                                most_listed_passes);
    lists.window_count = static_cast<unsigned>(ceil_div(rows, work_lists::window_rows(capacity)));
    lists.most_segments = lists.passes == 0 ? 0 : static_cast<unsigned>(rows / capacity);
    const size_t splitters = lists.passes == 0 ? 0 : rows / part_rows + lists.most_segments;
    const size_t tiles = lists.passes == 0 ? 0 : rows / partition_tile + lists.most_segments;
    lists.most_parts = static_cast<unsigned>(lists.window_count + lists.passes * splitters);

    lists.counts = memory.take<list_counts>(1);
    const size_t zeroed_from = memory.used - sizeof(list_counts);
    scan_memory_ = {memory.take<unsigned char>(scan_bytes()), scan_bytes()};
    lists.windows = memory.take<row_span>(lists.window_count);
    lists.heads = memory.take<unsigned>(rows / 32 + 2);
    zeroed_bytes_ = memory.used - zeroed_from;
    lists.parts = memory.take<listed_part>(lists.most_parts);
    lists.segments = memory.take<long_segment>(size_t{2} * lists.most_segments);
    declined_ = memory.take<unsigned>(lists.window_count + lists.most_parts);
    pass_.segment_of_tile = memory.take<unsigned>(tiles);
    pass_.splitters = memory.take<splitter<key>>(splitters);
    pass_.labels = memory.take<label_pack>(tiles * sort_threads);
    pass_.offsets = memory.take<uint64_t>(
        lists.passes == 0 ? 0 : rows / partition_tile * base::most_drawn + splitters + base::most_drawn);
  }

  template <class Gpu, class Offsets>
  void run(Gpu& gpu, const Offsets& offsets) const {
    if (offsets.count == 0) return;
    cudaStream_t stream = gpu.stream();
    table_states<Columns> states{{table_, table_, table_}};
    for (size_t c = 0; c < Columns; ++c) {
      if (table_[c].from == nullptr) {
        cohort::expand(gpu, range{listed_offsets<Offsets>{offsets}, offsets.count + 1}, write_rank{table_[c]});
        states.tables[0][c].from = table_[c].to;
      }
      states.tables[1][c].from = table_[c].spare;
      states.tables[2][c].from = table_[c].to;
    }
    detail::zero_on(stream, pass_.lists.counts, zeroed_bytes_);
    const auto blocks = static_cast<unsigned>(min_of(ceil_div(offsets.count, mover_threads), device_.sms * 16));
    launch(stream, list_segments<Offsets>, {blocks, mover_threads}, offsets, pass_.lists);
    for (unsigned number = 0; number != pass_.lists.passes; ++number) {
      listed_pass<key> pass = pass_;
      pass.number = number;
      partition(stream, states.after(number), pass);
    }
    finish(stream, states);
  }

 private:
  // As many blocks as can be resident.
  [[nodiscard]] launch_config filling(unsigned most_an_sm, unsigned threads, size_t shared_bytes) const {
    const auto fitting = static_cast<unsigned>(device_.shared_bytes_an_sm / (shared_bytes + 1024));
    return {device_.sms * max_of(min_of(most_an_sm, fitting), 1), threads, shared_bytes};
  }

  void partition(cudaStream_t stream, raw_table<Columns> table, const listed_pass<key>& pass) const {
    const auto* keys = reinterpret_cast<const key*>(table[0].from);
    launch(stream, draw_listed<Order>, filling(2, sort_threads, tile_bytes(sort_threads)), keys, order_, pass,
           base::fresh_seed());
    launch(stream, label_listed<Order>, filling(6, sort_threads, 0), keys, order_, pass);
    device_.launch(scan_listed<key>, launch_kind::cooperative, {device_.sms, sort_threads}, stream, pass,
                   workspace{scan_memory_});
    for (raw_column& c : table) c.to = pass.number % 2 == 0 ? c.spare : c.to;
    const size_t bytes = with_stage(table, partition_tile, sizeof(tile_partition::storage));
    launch(stream, move_listed<key, Columns>, filling(4, mover_threads, bytes), table, pass);
  }

  void finish(cudaStream_t stream, table_states<Columns> states) const {
    const auto with_stages = [&](size_t own) {
      size_t bytes = 0;
      for (raw_table<Columns>& table : states.tables) bytes = with_stage(table, capacity, own);
      return bytes;
    };
    part_numbers listed{nullptr, nullptr};
    if constexpr (!Order::by_user) {
      listed = {&pass_.lists.counts->declined, declined_};
      const size_t bytes = with_stages(sizeof(listed_storage<ordered_t<key>>));
      launch(stream, sort_even_listed<Order, Columns>, filling(3, sort_threads, bytes), states, order_, pass_.lists,
             listed);
    }
    constexpr size_t to_regroup = max_of(
        sizeof(tile_segments),
        cohort::scratch_bytes<sort_by_key, sort_block, cuda::std::array<unsigned short, Order::items>>(sort_threads));
    const size_t bytes = max_of(max_of(with_stages(0), tile_bytes(sort_threads)), to_regroup);
    launch(stream, sort_listed<Order, Columns>, filling(2, sort_threads, bytes), states, order_, pass_.lists, listed);
  }

  listed_pass<key> pass_{};
  cuda::std::span<unsigned char> scan_memory_;
  size_t zeroed_bytes_;
  unsigned* declined_;
};

}  // namespace cohort::detail
