// partition_by from the host: one block for a short table, and otherwise a radix sort by the labels.
#pragma once

#include <bit>
#include <cohort/partition/host/radix.cuh>
#include <cohort/partition/partition_by.cuh>
#include <cohort/scan/host/scan.cuh>

namespace cohort::detail {

struct partition_in_block {
  static constexpr unsigned threads = device::most_threads;
  static constexpr unsigned blocks_an_sm = 1;

  template <class... Args>
  COHORT_DEVICE static void run(const Args&... args) {
    partition_by_verb{}(block_of<threads>{}, args...);
  }

  // Whether the table is short enough for one block. Only as many warps work as the scratch has counters for, so the
  // limit falls as the parts grow in number.
  static bool suits(uint64_t rows, unsigned parts) {
    constexpr unsigned rows_a_lane = 16;
    const uint64_t warps = max_of(large_pool / sizeof(unsigned) / parts, 1) - 1;
    return warps > 0 && rows <= min_of(warps * warp_size, threads) * rows_a_lane;
  }
};

// An iterator that turns each label into a key for the radix sort: its part, or `parts` if it has none.
template <class Iterator>
struct parts_of_labels {
  using value_type = unsigned;
  Iterator labels;
  unsigned parts;

  COHORT_DEVICE unsigned operator[](cuda::std::ptrdiff_t at) const {
    return detail::part_of(detail::read_element(labels, at), parts);
  }
};

// The source of the key column. An array of 32-bit labels serves as it is, since it then loads asynchronously.
template <class Iterator>
auto keys_for_labels(const Iterator& labels, [[maybe_unused]] unsigned parts) {
  if constexpr (one_of<Iterator, unsigned*, const unsigned*, int*, const int*>) {
    return reinterpret_cast<const unsigned*>(labels);
  } else {
    return parts_of_labels<Iterator>{labels, parts};
  }
}

struct part_code {
  unsigned parts;

  COHORT_DEVICE unsigned operator()(unsigned key) const { return key < parts ? key : dropped; }
};

// The user's offsets, of `size` bytes each (4 or 8), with the number of parts and the multiple that each is padded to.
struct part_offsets {
  unsigned char* first;
  unsigned size;
  unsigned parts;
  unsigned multiple;

  COHORT_DEVICE void set(uint64_t part, uint64_t offset) const {
    if (size == sizeof(unsigned)) return detail::write_cell(first + part * size, static_cast<unsigned>(offset));
    detail::write_cell(first + part * size, offset);
  }
};

using parts_shape = pass_shape<unsigned>;

// The placement of the last pass's bins, for `gather_tiles`. If there was only one pass, the bins are the parts. Every
// block then works out the padding before each part, and block 0 writes the offsets.
struct padded_bins {
  const uint64_t* ends;
  unsigned bins;
  part_offsets offsets;
  bool has_room;  // whether every destination can take at least one row

  COHORT_DEVICE void prepare() const {
    const bool is_first = arch::block_index().x == 0;
    COHORT_REQUIRE(has_room || ends[bins - 1] == 0, COHORT_PARTS_ROOM_RULE);
    if (!are_parts() || (offsets.multiple == 1 && !is_first)) return;
    const unsigned part = parts_shape::thread();
    const uint64_t end = ends[min_of(part, bins - 1)];
    const uint64_t length = part < bins ? end - (part == 0 ? 0 : ends[part - 1]) : 0;
    const uint64_t gap = detail::pad_length(length, offsets.multiple) - length;
    const uint64_t gaps = cohort::exclusive_scan(parts_shape::block{}, gap);
    if (part < bins) shifts()[part] = gaps;
    if (is_first && part < offsets.parts) offsets.set(part + 1, end + gaps + gap);
    if (is_first && part == 0) offsets.set(0, 0);
    parts_shape::sync();
  }

  COHORT_DEVICE uint64_t shift(unsigned bin) const { return are_parts() && offsets.multiple > 1 ? shifts()[bin] : 0; }

 private:
  COHORT_DEVICE bool are_parts() const { return offsets.parts <= bins; }

  COHORT_DEVICE static uint64_t* shifts() {
    return reinterpret_cast<uint64_t*>(arch::static_shared<padded_bins, parts_shape::most_bins * sizeof(uint64_t)>());
  }
};

// After several passes, the parts are found by searching the sorted labels, of which there are `*kept`.
struct sorted_labels {
  const unsigned* labels;
  const uint64_t* kept;

  COHORT_DEVICE uint64_t rows_below(uint64_t part) const {
    const uint64_t count = *kept;
    uint64_t found = 0;
    COHORT_NO_UNROLL
    for (uint64_t step = uint64_t{1} << bit_width(count) >> 1; step > 0; step /= 2) {
      if (found + step <= count && labels[found + step - 1] < part) found += step;
    }
    return found;
  }
};

// Writes the length of the padding after each part to `gaps`.
struct find_gaps : element_wise {
  COHORT_DEVICE static void run(const sorted_labels& sorted, const part_offsets& offsets, uint64_t* gaps) {
    const this_grid<> grid;
    for (uint64_t part = grid.thread_rank(); part <= offsets.parts; part += grid.size()) {
      const uint64_t length = sorted.rows_below(part + 1) - sorted.rows_below(part);
      gaps[part] = detail::pad_length(length, offsets.multiple) - length;
    }
  }
};

// Writes the offsets. If there is padding, `shifts` has the total before each part, and the kernel also moves the
// sorted rows from their copy to their padded positions.
struct place_parts : element_wise {
  template <class Table>
  COHORT_DEVICE static void run(const sorted_labels& sorted, const part_offsets& offsets, const uint64_t* shifts,
                                const Table& columns) {
    const this_grid<> grid;
    for (uint64_t part = grid.thread_rank(); part <= offsets.parts; part += grid.size())
      offsets.set(part, sorted.rows_below(part) + (shifts == nullptr ? 0 : shifts[part]));
    if (shifts == nullptr) return;
    for (uint64_t row = grid.thread_rank(); row < *sorted.kept; row += grid.size())
      columns.move_row(place::copy, row, place::user, row + shifts[sorted.labels[row]]);
  }
};

template <>
struct on_host<partition_by_verb> : host_verb {
  static constexpr const char* name = "cohort::partition_by";

  template <class Iterator, any_data Offsets, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& labels, const Offsets& offsets,
                    const Args&... args) {
    static_assert(!counted_on_device<Offsets>,
                  "cohort: the number of parts cannot be count_at; give the most, and the others stay empty");
    partition_by_verb::check(checks, labels, offsets, args...);
    checks.writes(offsets, "the offsets");
    detail::check_table_length(checks, labels.count);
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
    if (partition_in_block::suits(labels.count, parts.parts))
      return context.launch<partition_in_block>({1, partition_in_block::threads}, labels, offsets, args...);

    // The labels are the key column. They are written out only if there is more than one pass.
    radix_sort<key_columns<unsigned, 1>, part_code, true> sort(context, detail::row_count_of(labels),
                                                               std::bit_width(parts.parts - 1));
    const bool is_one_pass = sort.passes == 1;
    const auto seen = detail::start_as_seen(labels, args...);
    auto* sorted = is_one_pass ? nullptr : context.take<unsigned>(labels.count);
    const auto keys = table_builder{context, labels.count, !is_one_pass, !is_one_pass, true}.columns(
        detail::keys_for_labels(seen, parts.parts), sorted);
    const table_builder builder{context, labels.count, !is_one_pass, true, false};
    const auto columns = detail::join_tables(table_of<>{}, builder(args)...);

    const bool pads_later = !is_one_pass && parts.multiple > 1;
    const padded_bins placement{sort.bin_ends, sort.bins, parts, (detail::has_room_for(args, 1) && ...)};
    sort.partition(detail::join_tables(keys, columns), part_code{parts.parts});
    if (is_one_pass) return sort.gather(columns, place::user, placement);
    sort.gather(detail::join_tables(keys, columns), pads_later ? place::copy : place::user, placement);

    const sorted_labels found{sorted, sort.bin_ends + sort.bins - 1};
    uint64_t* shifts = nullptr;
    if (pads_later) {
      shifts = context.take<uint64_t>(offsets.count);
      context.launch<find_gaps>(element_wise::over(context.target, offsets.count), found, parts, shifts);
      context.run(exclusive_scan, range{shifts, offsets.count}, shifts);
    }
    context.launch<place_parts>(
        element_wise::over(context.target, max_of(offsets.count, pads_later ? labels.count : 0)), found, parts,
        static_cast<const uint64_t*>(shifts), columns);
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
};

}  // namespace cohort::detail
