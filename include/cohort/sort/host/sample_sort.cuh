// The sample sort of a table, or of each of its segments. Passes partition the rows by sampled splitters until a block
// can sort each part. The host launches as many passes as the longest segment could need, and sizes the work lists for
// any keys and offsets, so it never waits for the device. lists.cuh says what buckets and parts are.
#pragma once

#include <cohort/partition/host/radix.cuh>
#include <cohort/sort/host/merge_parts.cuh>
#include <cohort/sort/host/splitters.cuh>

namespace cohort::detail {

// The kernel that follows the passes: a block sorts each part. `Marks` is `segment_marks`, or `absent` for one range.
template <class Order, class Marks>
struct sort_parts : overlapping_kernel {
  static constexpr bool has_segments = !is_same_v<Marks, absent>;
  using keys = typename Order::keys;
  using sorter = tile_sort<Order, has_segments>;
  using shape = typename sorter::shape;
  using segments = conditional_t<has_segments, tile_segments<shape>, only_segment>;
  static constexpr unsigned threads = shape::threads;
  static constexpr unsigned blocks_an_sm = sorter::blocks_an_sm;

  // The kernel's shared memory, which the stage follows.
  struct storage {
    typename sorter::storage sorting;
    run_marks<shape> runs;
    conditional_t<has_segments, typename tile_segments<shape>::storage, absent> heads;
  };

  template <class Table>
  COHORT_DEVICE static void run(const Table& table, const Order& order, const sort_lists& lists, const Marks& marks) {
    auto* shared = cohort::dynamic_shared<storage>();
    detail::for_each_entry(lists.parts, &lists.counts->parts, [&](unsigned /*number*/, const tile_span& part) {
      if (part.count == 0) return;
      const segments own = segments_of(part, marks, *shared);
      const gathered_rows<shape> rows(part, lists.runs, shared->runs);
      const tile_mover<shape, Table, keys::count, segments> mover(
          table, part, rows, place::spare, own, cohort::dynamic_shared<unsigned char>() + bytes_before_stage<storage>,
          lists.plan.capacity);

      mover.start_keys();
      mover.arrive();
      mover.start_values();
      const origin* origins = sorter::run(
          order, shared->sorting, part.count, [&](unsigned slot) { return mover.template key<keys>(slot); }, own);
      mover.leave({origins, part.count, part.tag == to_be_merged ? place::copy : place::user});
    });
  }

 private:
  COHORT_DEVICE static segments segments_of([[maybe_unused]] const tile_span& part, [[maybe_unused]] const Marks& marks,
                                            [[maybe_unused]] storage& shared) {
    if constexpr (has_segments) {
      return {shared.heads, marks, part, part.tag == short_segments};
    } else {
      return {};
    }
  }
};

template <class Order, class Marks>
class sample_sort {
  using partition = partition_tiles<splitter_labeller<Order>>;
  using last = sort_parts<Order, Marks>;
  using passes = pass_shape<typename Order::key>;
  using prepare = prepare_buckets<Order>;

  static constexpr int window_eighths = 7;         // the rows of a window, in eighths of a part's capacity
  static constexpr int part_sixteenths = 13;       // the rows expected in a part, in sixteenths of its capacity
  static constexpr int listing_blocks_an_sm = 32;  // the most blocks that `list_segments` is launched with

 public:
  // The table has `rows` rows, in at most `segments` segments, none of which is longer than `longest`.
  sample_sort(call_context& context, const Order& order, uint64_t rows, uint64_t longest, uint64_t segments)
      : context_(context), order_(order), rows_(rows), segments_(segments) {
    const unsigned tile_rows = partition::tile_rows(context.target, rows, warp_size);
    const unsigned capacity = detail::rows_that_fit<typename last::shape>(context.target, [](unsigned tried) {
      return max_of(bytes_before_stage<typename last::storage>, sizeof(typename prepare::storage)) +
             tried * Order::keys::staged_row_bytes;
    });
    lists_.plan = {capacity, tile_rows, passes::most_bins};
    lists_.passes = lists_.plan.passes_for(longest);
  }

  [[nodiscard]] bool needs_copies() const { return lists_.passes > 0; }

  template <class Table, class Iterator>
  void operator()(const Table& table, const range<Iterator>& keys) {
    is_known_ = !counted_on_device<range<Iterator>>;
    lists_.counts = context_.take<list_counts>(1);
    take_lists(1);
    context_.launch<list_whole_range>({1, 1}, detail::row_count_of(keys), lists_);
    sort(table, absent{});
  }

  template <class Table, ragged_data Form>
  void operator()(const Table& table, const Form& form) {
    // The short segments that start in one window of rows make one part. A window is shorter than a part's capacity, so
    // that its last segment can reach beyond it. If the segments have a fixed stride that fits, a window is a whole
    // number of them instead.
    unsigned window_rows = lists_.plan.capacity / 8 * window_eighths;
    if constexpr (!has_offsets<Form>) {
      if (form.stride <= lists_.plan.capacity)
        window_rows = static_cast<unsigned>(lists_.plan.capacity / max_of(form.stride, 1) * max_of(form.stride, 1));
    }
    is_known_ = !has_count_at<Form>;
    segments_vary_ = has_offsets<Form>;
    const uint64_t windows = ceil_div(rows_, window_rows);

    const size_t zeroed_from = context_.needs().arrays;
    const size_t words = rows_ / warp_size + 2;
    lists_.counts = context_.take<list_counts>(1);
    const segment_marks marks{context_.take<unsigned>(words),
                              has_ends<Form> || has_padding<Form> ? context_.take<unsigned>(words) : nullptr};
    context_.zero(lists_.counts, context_.needs().arrays - zeroed_from);
    take_lists(2 * windows);
    const uint64_t threads = max_of(windows, ceil_div(segments_, list_segments::marked_together));
    context_.launch<list_segments>(
        detail::spread(context_.target, threads, 1, list_segments::threads, context_.target.sms * listing_blocks_an_sm),
        form, lists_, marks, window_rows);
    sort(table, marks);
  }

 private:
  // Allocates each list for the most entries that the rules of `sort_plan` can give it.
  void take_lists(uint64_t short_parts) {
    const sort_plan& plan = lists_.plan;
    uint64_t buckets = 0;
    uint64_t tiles = 0;
    for (unsigned pass = 0; pass < lists_.passes; ++pass) {
      const uint64_t parents = buckets;
      buckets = min_of(parents * plan.most_bins, parents + rows_ / (sort_plan::tiles_a_bucket * plan.tile_rows)) +
                min_of(segments_, rows_ / plan.longest_for(lists_.passes - pass - 1));
      buckets_[pass] = buckets;
      lists_.buckets[pass] = context_.take<bucket>(buckets);
      tiles = rows_ / plan.tile_rows + buckets;
    }
    const uint64_t bins = min_of(buckets * plan.most_bins, rows_ / plan.bin_rows() + buckets);
    const uint64_t overlong = lists_.passes == 0 ? 0 : rows_ / plan.capacity;
    for (tile_span*& list : lists_.tiles) list = context_.take<tile_span>(tiles);
    lists_.runs = context_.take<row_run>(tiles * plan.most_bins);
    lists_.bins = context_.take<bin_span>(tiles * plan.most_bins);
    lists_.begins = context_.take<uint64_t>(tiles);
    splitters_ = context_.take<splitter<Order>>(2 * (bins + buckets));
    lists_.is_tie = context_.take<unsigned char>(2 * (bins + buckets));
    lists_.parts = context_.take<tile_span>(short_parts + bins + 2 * overlong);
    lists_.overlong = context_.take<row_span>(overlong);
  }

  template <class Table>
  void sort(const Table& table, const Marks& marks) {
    const unsigned capacity = lists_.plan.capacity;

    for (unsigned pass = 0; pass < lists_.passes; ++pass) {
      const size_t samples_bytes = capacity * sizeof(typename prepare::sample);
      context_.launch<prepare>(
          {static_cast<unsigned>(min_of(buckets_[pass], prepare::blocks_an_sm * context_.target.sms)), prepare::threads,
           sizeof(typename prepare::storage) + samples_bytes},
          table, order_, lists_, splitters_, pass, context_.seed());
      partition::launch(context_,
                        blocks_for_list(context_.target, rows_ / lists_.plan.tile_rows + buckets_[pass],
                                        is_known_ && !segments_vary_),
                        table, {order_, lists_.buckets[pass], splitters_}, lists_.of_pass(pass),
                        written_by_pass(lists_.passes - pass));
    }
    if (lists_.passes > 0) {
      context_.launch<list_parts<passes>>(
          {blocks_for_list(context_.target, buckets_[lists_.passes - 1], false), list_parts<passes>::threads}, lists_);
    }

    const size_t bytes =
        bytes_before_stage<typename last::storage> + capacity * stage_layout<Table, Order::keys::count>::row_bytes;
    const uint64_t expected = lists_.passes == 0 ? ceil_div(rows_, capacity)
                                                 : rows_ / (capacity * part_sixteenths / 16) +
                                                       min_of(buckets_[lists_.passes - 1], context_.target.sms);
    context_.launch<last>({blocks_for_list(context_.target, expected, is_known_), last::threads, bytes}, table, order_,
                          lists_, marks);
    if (lists_.passes > 0) {
      context_.launch<merge_overlong_parts>(
          {static_cast<unsigned>(min_of(rows_ / capacity, context_.target.sms)), merge_overlong_parts::threads}, table,
          order_, lists_);
    }
  }

  call_context& context_;
  Order order_;
  uint64_t rows_;
  uint64_t segments_;
  bool is_known_ = false;  // whether the host knows how long the lists will be
  bool segments_vary_ = false;

  sort_lists lists_{};
  uint64_t buckets_[most_passes]{};
  splitter<Order>* splitters_ = nullptr;
};

}  // namespace cohort::detail
