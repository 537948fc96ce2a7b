// The sample sort of a whole table: multisplits by sampled splitters until a block can sort each part. Its passes and
// its memory depend only on the number of rows, so the host never waits.
#pragma once

#include <cohort/sort/host/finish.cuh>
#include <cohort/sort/host/labels.cuh>
#include <cohort/sort/host/launcher.cuh>
#include <vector>

namespace cohort::detail {

template <class Order, size_t Columns>
class sample_sort {
  using key = typename Order::key;

 public:
  // The table has its spare arrays.
  static void run(call_context& context, const raw_table<Columns>& table, const Order& order, uint64_t rows) {
    sample_sort sort(context, table, order, rows);
    if constexpr (!Order::is_narrow) {
      if (rows > sort_threads * Order::items) sort.partition(rows);
    }
    sort.finish();
  }

 private:
  struct step {
    partition_pass pass;
    float parts_a_row;
  };

  sample_sort(call_context& context, const raw_table<Columns>& table, const Order& order, uint64_t rows)
      : context_(context), table_(table), order_(order), parts_{rows, nullptr} {}

  // The rows go to the spare arrays and back in turn.
  void partition(uint64_t rows) {
    std::vector<step> steps = plan_steps(rows);
    pass_arrays arrays;
    for (const step& s : steps) arrays.make_room_for(s.pass);
    arrays.take(context_);
    declined_.count = context_.take<unsigned>(1);

    destination where = destination::spare;
    for (auto& [pass, parts_a_row] : steps) {
      arrays.lend_to(pass);
      pass.segments = parts_;
      part_count_ = pass.segment_count * pass.ways;
      pass.new_starts = parts_.starts = context_.take<uint64_t>(part_count_ + 1);
      const splitter_plan<key> plan{context_.take<splitter<key>>(part_count_), parts_a_row, context_.seed(),
                                    declined_.count};

      const auto* keys = reinterpret_cast<const key*>(table_[0].from);
      const unsigned threads = pass.ways * samples_a_part <= sort_threads * Order::items ? sort_threads : threads_;
      context_.launch(draw_splitters<Order>,
                      {pass.segment_count, threads, detail::tile_sort_bytes<Order>(context_.target, threads)}, keys,
                      order_, pass, plan);
      context_.launch(label_by_splitters<Order>, {pass.chunks(), sort_threads}, keys, order_, pass, plan);
      detail::move_rows_of(context_, pass, table_, where);
      where = where == destination::spare ? destination::output : destination::spare;
    }
    declined_.numbers = context_.take<unsigned>(part_count_);
  }

  void finish() {
    part_numbers listed{nullptr, nullptr};
    unsigned blocks = part_count_;
    if constexpr (!Order::by_user && !Order::is_narrow) {
      if (declined_.count != nullptr && table_[0].is_word()) {
        threads_ == sort_threads ? finish_even<sort_threads>() : finish_even<2 * sort_threads>();
        listed = declined_;
        blocks = min_of(blocks, 2 * sort_threads / threads_ * context_.target.sms);
      }
    }
    const size_t bytes = max_of(detail::with_stage(context_.target, table_, threads_ * Order::items, 0),
                                detail::tile_sort_bytes<Order>(context_.target, threads_));
    context_.launch(sort_parts<Order, Columns>, {blocks, threads_, bytes}, table_, order_, parts_, listed);
  }

  template <unsigned Threads>
  void finish_even() {
    const size_t bytes = detail::with_stage(context_.target, table_, Threads * Order::items,
                                            sizeof(even_storage<ordered_t<key>, Threads>));
    context_.launch(sort_even_parts<Order, Columns, Threads>, {part_count_, Threads, bytes}, table_, order_, parts_,
                    declined_);
  }

  // Parts aim for two thirds of a block's capacity, or for half in a table so short that one overlong part would hold
  // it up. After the first pass, segments vary in size, so each may use up to half as many ways again as the average
  // one. Large blocks take the parts where that saves a pass.
  std::vector<step> plan_steps(uint64_t rows) {
    constexpr double ways = most_drawn<Order>;
    constexpr double headroom = 1.5;
    const double fill = rows <= uint64_t{partition_tile} * partition_tile && !Order::by_user ? 1.0 / 2 : 2.0 / 3;
    const auto parts_for = [&](unsigned threads) {
      return static_cast<double>(rows) / (threads * Order::items * fill);
    };
    const auto later_passes = [&](unsigned threads) {
      return static_cast<int>(std::ceil(std::log(std::fmax(parts_for(threads) / ways, 1)) / std::log(ways / headroom)));
    };
    const bool has_room = !Order::by_user && context_.target.shared_bytes_a_block >= size_t{2} * sort_threads * 128;
    if (has_room && later_passes(2 * sort_threads) < later_passes(sort_threads)) threads_ = 2 * sort_threads;

    const int later = later_passes(threads_);
    const double parts = parts_for(threads_);
    const double first = std::fmin(
        std::ceil(std::fmax(std::pow(parts, 1.0 / (later + 1)), parts / std::pow(ways / headroom, later))), ways);
    const double each_later = later == 0 ? 1 : std::pow(parts / first, 1.0 / later);
    std::vector<step> steps;
    unsigned segments = 1;
    auto segment_rows = static_cast<double>(rows);
    for (int number = 0; number <= later; ++number) {
      const auto used = static_cast<unsigned>(number == 0 ? first : std::fmin(std::ceil(each_later * headroom), ways));
      const partition_pass pass = plan_pass(context_.target, rows, segments, segment_rows, used);
      segment_rows /= number == 0 ? first : each_later;
      steps.push_back({pass, static_cast<float>(1 / segment_rows)});
      segments *= used;
    }
    return steps;
  }

  call_context& context_;
  raw_table<Columns> table_;
  Order order_;
  segment_list parts_;
  unsigned part_count_ = 1;
  unsigned threads_ = sort_threads;  // of the blocks that sort the parts
  part_numbers declined_{nullptr, nullptr};
};

// Keys of up to 16 bits take two digits at most, which is quicker.
template <class Order, size_t Columns>
void sort_table(call_context& context, raw_table<Columns> table, const Order& order, uint64_t rows) {
  detail::take_spares(context, table, rows);
  if constexpr (Order::may_be_narrow) {
    if (order.width() <= 16 && rows > sort_threads * Order::items)
      return detail::radix_sort(context, table, rows, order, order.width());
  }
  sample_sort<Order, Columns>::run(context, table, order, rows);
}

}  // namespace cohort::detail
