// partition_by from the host: one block for a short table, a multisplit for few parts, and otherwise a radix sort of
// the labels.
#pragma once

#include <cohort/partition/host/multisplit.cuh>
#include <cohort/partition/host/partition_kernels.cuh>

namespace cohort::detail {

template <class Arg>
inline constexpr bool suits_multisplit = true;

template <class From, class To>
inline constexpr bool suits_multisplit<column<From, To>> = discarded<To> || moves_as_bytes<From, To>;

template <>
struct on_host<partition_by_verb> : host_verb {
  static constexpr const char* name = "cohort::partition_by";

  template <class Iterator, any_data Offsets, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& labels, const Offsets& offsets,
                    const Args&... args) {
    static_assert(!counted_on_device<range<Iterator>>, COHORT_NO_COUNT_AT_RULE);
    partition_by_verb::check(checks, labels, offsets, args...);
    checks.writes(offsets, "the offsets");
    const uint64_t longest = detail::longest_partition(labels.count, offsets.count - 1,
                                                       detail::pick<kinds::pad_to>(args..., pad_to{1}).multiple);
    COHORT_RULE(checks, detail::counts_to<element_t<Offsets>>(longest), COHORT_OFFSETS_WIDTH_RULE);
    COHORT_RULE(
        checks, (has_known_room(args, longest) && ...),
        "on whole_gpu, a destination of known length needs room for every row and the most padding; pass a pointer "
        "if you know that less is used");
  }

  template <class Iterator, class Offset, class... Args>
  static void run(call_context& context, const range<Iterator>& labels, const range<Offset*>& offsets,
                  const Args&... args) {
    const part_offsets parts{reinterpret_cast<unsigned char*>(offsets.first), sizeof(Offset),
                             static_cast<unsigned>(max_of(offsets.count, 2) - 1),
                             static_cast<unsigned>(detail::pick<kinds::pad_to>(args..., pad_to{1}).multiple)};
    const auto function = detail::pick<kinds::transform>(args..., no_option{});
    if (suits_one_block(labels.count, parts.parts))
      return context.launch<partition_in_block>({1, partition_in_block::threads}, labels, offsets, args...);
    if constexpr ((suits_multisplit<Args> && ...) && (is_kept_column<Args> || ...)) {
      if (parts.parts <= most_ways)
        return by_multisplit(context, labels, function, parts, detail::as_raw_table(args...));
    }
    labels.count >> 32 == 0 ? by_sorting_labels<unsigned>(context, labels, function, parts, args...)
                            : by_sorting_labels<uint64_t>(context, labels, function, parts, args...);
  }

 private:
  template <class Column>
  static bool has_known_room([[maybe_unused]] const Column& c, [[maybe_unused]] uint64_t count) {
    if constexpr (is_column<Column>) {
      return detail::has_room(c.to, count);
    } else {
      return true;
    }
  }

  // A block's time grows with the rows for each warp that its table of counters has room for.
  static bool suits_one_block(uint64_t rows, unsigned parts) {
    constexpr unsigned rows_a_lane = 16;
    const uint64_t warps = max_of(large_pool / sizeof(unsigned) / parts, 1) - 1;
    return warps > 0 && rows <= min_of(warps * warp_size, partition_in_block::threads) * rows_a_lane;
  }

  template <class Labels, class Transform, size_t Columns>
  static void by_multisplit(call_context& context, const Labels& labels, const Transform& function,
                            const part_offsets& parts, raw_table<Columns> table) {
    partition_pass pass =
        detail::plan_pass(context.target, labels.count, 1, static_cast<double>(labels.count), parts.parts);
    pass_arrays arrays;
    arrays.make_room_for(pass);
    arrays.take(context);
    arrays.lend_to(pass);
    auto* kept = context.take<unsigned char>(size_t{pass.tiles()} * sort_threads);

    context.launch(label_parts<Labels, Transform>, {pass.chunks(), sort_threads}, labels, function, pass, kept);
    detail::scan_counts(context, pass);
    const size_t bytes = detail::with_stage(context.target, table, partition_tile, sizeof(tile_partition::storage));
    context.launch(move_kept_to_parts<Columns>,
                   {static_cast<unsigned>(ceil_div(labels.count, partition_tile)), mover_threads, bytes}, table, pass,
                   kept, parts);
  }

  template <class Index, class Labels, class Transform, class... Args>
  static void by_sorting_labels(call_context& context, const Labels& labels, const Transform& function,
                                const part_offsets& parts, const Args&... args) {
    const auto over = [&](uint64_t count) {
      return detail::spread(context.target, count, 1, 256, context.target.sms * 256);
    };
    const size_t bounds = size_t{parts.parts} + 1;
    const sorted_parts sorted{context.take<unsigned>(labels.count), labels.count, context.take<uint64_t>(bounds),
                              context.take<uint64_t>(bounds)};
    auto* origins = context.take<Index>(labels.count);
    auto table = detail::as_raw_table(column{sorted.labels, sorted.labels}, column{position_iterator{}, origins});
    detail::take_spares(context, table, labels.count);

    context.launch(write_parts<Labels, Transform>, over(labels.count), labels, function, parts.parts, sorted.labels);
    detail::radix_sort(context, table, labels.count, label_order{}, std::bit_width(parts.parts));
    context.launch(measure_parts<>, over(bounds), sorted, parts);
    context.run(exclusive_scan, range{sorted.places, bounds}, sorted.places);
    context.launch(fetch_parts<Index, Args...>, over(max_of(labels.count, parts.parts)), sorted, origins, parts,
                   args...);
  }
};

}  // namespace cohort::detail
