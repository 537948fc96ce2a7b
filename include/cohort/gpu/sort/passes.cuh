// The sort of a whole table: stable partitions by sampled splitters until a block can sort each part, or for narrow
// keys by their digits. Its passes and its memory depend only on the number of rows, so the host never waits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cohort/gpu/sort/finish.cuh>
#include <cohort/gpu/sort/labels.cuh>
#include <cohort/gpu/sort/launcher.cuh>
#include <cohort/gpu/sort/move.cuh>
#include <vector>

namespace cohort::detail {

template <class Order, size_t Columns>
class whole_sort : sort_launcher<Order, Columns> {
  using base = sort_launcher<Order, Columns>;
  using base::device_, base::table_, base::order_, base::launch, base::with_stage, base::tile_bytes, base::scan_bytes;
  using typename base::key;
  static constexpr unsigned widest_digit = std::bit_width(most_ways) - 1;

 public:
  // The size of the memory depends on no pointer.
  whole_sort(const device& target, const raw_table<Columns>& table, const Order& order, uint64_t rows, carver& memory)
      : base(target, table, order, rows, memory), parts_{rows, nullptr} {
    scan_memory_ = {memory.take<unsigned char>(scan_bytes()), scan_bytes()};
    if (rows <= sort_threads * Order::items) return;
    by_digits_ = Order::may_be_narrow && order.width() <= 16;
    if (by_digits_) {
      plan_digits(rows);
    } else {
      plan_splitters(rows);
    }

    // The passes take turns with the large arrays. Those of digits, whose number may vary, share all of them.
    size_t tiles = 0;
    size_t chunks = 0;
    size_t ways = by_digits_ ? most_ways : 0;
    for (const step& s : steps_) {
      tiles = max_of(tiles, s.pass.tiles());
      chunks = max_of(chunks, s.pass.chunks());
      ways = max_of(ways, s.pass.ways);
    }
    auto* labels = memory.take<label_pack>(tiles * sort_threads);
    auto* earlier = memory.take<unsigned short>(tiles * ways);
    auto* offsets = memory.take<uint64_t>(chunks * ways);
    auto* segment_of_chunk = memory.take<unsigned>(chunks);
    auto* digit_starts = memory.take<uint64_t>(most_ways + 1);
    declined_.count = memory.take<unsigned>(1);
    for (auto& [pass, plan, shift] : steps_) {
      pass.segment_of_chunk = segment_of_chunk;
      pass.labels = labels;
      pass.offsets = offsets;
      pass.earlier = earlier;
      pass.new_starts = digit_starts;
      if (by_digits_) continue;
      pass.segments = parts_;
      part_count_ = pass.segment_count * pass.ways;
      pass.new_starts = parts_.starts = memory.take<uint64_t>(part_count_ + 1);
      plan.splitters = memory.take<splitter<key>>(part_count_);
      plan.declined = declined_.count;
    }
    declined_.numbers = memory.take<unsigned>(part_count_);
  }

  template <class Gpu>
  void run(Gpu& gpu) const {
    // The rows go to the spare arrays and back in turn. Digits leave them sorted, so their last pass writes the output.
    raw_table<Columns> table = table_;
    bool to_spare = !by_digits_ || steps_.size() % 2 == 0;
    for (const step& s : steps_) {
      label(gpu.stream(), reinterpret_cast<const key*>(table[0].from), s);
      cohort::exclusive_scan(gpu, range{s.pass.offsets, size_t{s.pass.chunks()} * s.pass.ways}, s.pass.offsets,
                             workspace{scan_memory_});
      for (size_t c = 0; c < Columns; ++c) table[c].to = to_spare ? table_[c].spare : table_[c].to;
      const size_t bytes = with_stage(table, partition_tile, sizeof(tile_partition::storage));
      launch(gpu.stream(), move_to_parts<Columns>, {s.pass.tiles(), mover_threads, bytes}, table, s.pass);
      for (size_t c = 0; c < Columns; ++c)
        table[c] = {table[c].to, table_[c].to, table_[c].spare, table[c].size, table[c].word};
      to_spare = !to_spare;
    }
    if (!by_digits_) finish(gpu.stream(), table);
  }

 private:
  struct step {
    partition_pass pass;
    splitter_plan<key> plan;
    unsigned shift;  // of the digit
  };

  void label(cudaStream_t stream, const key* keys, const step& s) const {
    const launch_config each_chunk{s.pass.chunks(), sort_threads};
    if constexpr (Order::may_be_narrow) {
      if (by_digits_) launch(stream, label_by_digit<Order>, each_chunk, keys, order_, s.pass, s.shift);
    }
    if constexpr (!Order::is_narrow) {
      if (by_digits_) return;
      const unsigned threads = s.pass.ways * samples_a_part <= sort_threads * Order::items ? sort_threads : threads_;
      launch(stream, draw_splitters<Order>, {s.pass.segment_count, threads, tile_bytes(threads)}, keys, order_, s.pass,
             s.plan);
      launch(stream, label_by_splitters<Order>, each_chunk, keys, order_, s.pass, s.plan);
    }
  }

  void finish(cudaStream_t stream, raw_table<Columns> table) const {
    part_numbers listed{nullptr, nullptr};
    unsigned blocks = part_count_;
    if constexpr (!Order::by_user && !Order::is_narrow) {
      if (!steps_.empty() && table[0].is_word()) {
        threads_ == sort_threads ? finish_even<sort_threads>(stream, table)
                                 : finish_even<2 * sort_threads>(stream, table);
        listed = declined_;
        blocks = min_of(blocks, 2 * sort_threads / threads_ * device_.sms);
      }
    }
    const size_t bytes = max_of(with_stage(table, threads_ * Order::items, 0), tile_bytes(threads_));
    launch(stream, sort_parts<Order, Columns>, {blocks, threads_, bytes}, table, order_, parts_, listed);
  }

  template <unsigned Threads>
  void finish_even(cudaStream_t stream, raw_table<Columns> table) const {
    const size_t bytes = with_stage(table, Threads * Order::items, sizeof(even_storage<ordered_t<key>, Threads>));
    launch(stream, sort_even_parts<Order, Columns, Threads>, {part_count_, Threads, bytes}, table, order_, parts_,
           declined_);
  }

  // Long chunks make for few counts, but there must be enough of them to fill the device and cut the segments evenly.
  step& add_step(uint64_t rows, unsigned segments, double segment_rows, unsigned ways) {
    const double longest = std::fmin(segment_rows / 16, static_cast<double>(rows) / (device_.sms * 16));
    step& added = steps_.emplace_back();
    added.pass.segments.rows = rows;
    added.pass.segment_count = segments;
    added.pass.ways = ways;
    added.pass.chunk_shift = static_cast<unsigned>(
        std::log2(std::fmin(std::fmax(longest, partition_tile), most_tiles_a_chunk * partition_tile)));
    return added;
  }

  // The lowest digit first. In place, the rows must go out and come back.
  void plan_digits(uint64_t rows) {
    const bool is_in_place = std::ranges::any_of(table_, [](const raw_column& c) { return c.from == c.to; });
    const unsigned passes = round_up(max_of(ceil_div(order_.width(), widest_digit), 1), is_in_place ? 2 : 1);
    const unsigned digit = ceil_div(order_.width(), passes);
    for (unsigned number = 0; number < passes; ++number)
      add_step(rows, 1, static_cast<double>(rows), 1U << digit).shift = number * digit;
  }

  // Parts aim for two thirds of a block's capacity, or for half in a table so short that one overlong part would hold
  // it up. After the first pass, segments vary in size, so each may use up to half as many ways again as the average
  // one. Large blocks take the parts where that saves a pass.
  void plan_splitters(uint64_t rows) {
    constexpr double ways = base::most_drawn;
    constexpr double headroom = 1.5;
    const double fill = rows <= uint64_t{partition_tile} * partition_tile && !Order::by_user ? 1.0 / 2 : 2.0 / 3;
    const auto parts_for = [&](unsigned threads) {
      return static_cast<double>(rows) / (threads * Order::items * fill);
    };
    const auto later_passes = [&](unsigned threads) {
      return static_cast<int>(std::ceil(std::log(std::fmax(parts_for(threads) / ways, 1)) / std::log(ways / headroom)));
    };
    const bool has_room = !Order::by_user && device_.shared_bytes_a_block >= size_t{2} * sort_threads * 128;
    if (has_room && later_passes(2 * sort_threads) < later_passes(sort_threads)) threads_ = 2 * sort_threads;
    const int later = later_passes(threads_);
    const double parts = parts_for(threads_);
    const double first = std::fmin(
        std::ceil(std::fmax(std::pow(parts, 1.0 / (later + 1)), parts / std::pow(ways / headroom, later))), ways);
    const double each_later = later == 0 ? 1 : std::pow(parts / first, 1.0 / later);

    unsigned segments = 1;
    auto segment_rows = static_cast<double>(rows);
    for (int number = 0; number <= later; ++number) {
      step& added =
          add_step(rows, segments, segment_rows,
                   static_cast<unsigned>(number == 0 ? first : std::fmin(std::ceil(each_later * headroom), ways)));
      segment_rows /= number == 0 ? first : each_later;
      added.plan.parts_a_row = static_cast<float>(1 / segment_rows);
      added.plan.seed = base::fresh_seed();
      segments *= added.pass.ways;
    }
  }

  cuda::std::span<unsigned char> scan_memory_;
  bool by_digits_ = false;
  unsigned threads_ = sort_threads;  // of the blocks that sort the parts
  std::vector<step> steps_;
  segment_list parts_;
  unsigned part_count_ = 1;
  part_numbers declined_{nullptr, nullptr};
};

}  // namespace cohort::detail
