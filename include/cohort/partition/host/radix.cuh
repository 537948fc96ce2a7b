// A least-significant-digit radix sort that is made of partition passes. It serves the sorts of narrow keys, and
// partition_by.
#pragma once

#include <cohort/partition/host/runs.cuh>

namespace cohort::detail {

// The length of `data` as a range of positions, which a kernel can take whether the length is known on the host or only
// on the device.
template <class Iterator>
auto row_count_of(const range<Iterator>& data) {
  if constexpr (counted_on_device<range<Iterator>>) {
    return range{position_iterator{}, count_at{data.true_count, data.count}};
  } else {
    return range{position_iterator{}, data.count};
  }
}

// How many blocks to launch for a list of up to about `entries`. A kernel loops over its list, so any number is
// correct. It gets one for each entry if the host knows roughly how many there are, and otherwise few enough that an
// empty list costs little.
inline unsigned blocks_for_list(const device& target, uint64_t entries, bool is_known) {
  constexpr unsigned blocks_an_sm = 8;
  return static_cast<unsigned>(max_of(is_known ? entries : min_of(entries, target.sms * blocks_an_sm), 1));
}

// Cuts the user's rows into the tiles of the first pass.
template <class Shape>
struct list_users_tiles : overlapping_kernel {
  static constexpr unsigned threads = Shape::threads;
  static constexpr unsigned blocks_an_sm = 1;

  COHORT_DEVICE static void run(const range<position_iterator>& rows, const pass_lists& lists) {
    const this_grid<> grid;
    const tile_cutter cutter{lists.listed.tiles, 0, rows.count, lists.tile_rows, 0};
    cutter.cut(static_cast<unsigned>(grid.thread_rank()), static_cast<unsigned>(grid.size()));
    if (grid.thread_rank() == 0) *lists.listed.count = cutter.tile_count();
  }
};

// After a pass, block b lists the runs and tiles of bin b for the next kernel. Each tile is tagged with its bin, and
// `bin_ends[b]` gets the row at which the bin ends.
template <class Shape>
struct list_digits : overlapping_kernel {
  static constexpr unsigned threads = Shape::threads;
  static constexpr unsigned blocks_an_sm = 2;

  COHORT_DEVICE static void run(const pass_lists& done, const tile_list& next, uint64_t* bin_ends) {
    const unsigned bin = arch::block_index().x;
    using lister = bin_lister<Shape::most_bins, Shape>;
    const tile_cutter listed = lister::run(*cohort::dynamic_shared<typename lister::storage>(), done,
                                           {0, *done.listed.count}, 0, bin, next.tiles, bin);
    if (Shape::thread() != 0) return;
    bin_ends[bin] = listed.begin + listed.size;
    if (bin + 1 == arch::grid_shape().x) *next.count = listed.tile_of(listed.begin + listed.size) + bin + 1;
  }
};

// The last kernel: it gathers the bins of the last pass, and writes their rows in order. `placement.shift(bin)` is
// added to the positions of a bin's rows. The whole block calls it, after calling `placement.prepare()` once.
template <class Shape, class Table>
struct gather_tiles : overlapping_kernel {
  static constexpr unsigned threads = Shape::threads;
  static constexpr unsigned blocks_an_sm = Table::column_count == 1 && Table::size_of(0) <= sizeof(unsigned) ? 3 : 2;

  template <class Placement>
  COHORT_DEVICE static void run(const Table& table, const pass_lists& lists, place to, const Placement& placement) {
    auto& marks = *reinterpret_cast<run_marks<Shape>*>(arch::static_shared<gather_tiles, sizeof(run_marks<Shape>)>());
    placement.prepare();
    detail::for_each_entry(lists.listed.tiles, lists.listed.count, [&](unsigned /*number*/, const tile_span& tile) {
      if (tile.count == 0) return;
      const gathered_rows<Shape> rows(tile, lists.runs, marks);
      const uint64_t begin = tile.begin + placement.shift(tile.tag);
      if (!rows.are_near()) {
        COHORT_NO_UNROLL
        for (unsigned slot = Shape::thread(); slot < tile.count; slot += threads)
          table.move_row(place::spare, rows.find(slot), to, begin + slot);
      } else if (Shape::warp_has_some(tile.count)) {
        move_warps_rows(table, rows, to, begin + Shape::warp_begin(),
                        min_of(tile.count - Shape::warp_begin(), Shape::warp_rows));
      }
    });
  }

 private:
  // Moves one warp tile. Its rows are first rotated across the lanes, so that lane 0 writes a position that is a
  // multiple of 32, which starts a sector. Rows that wrap round past the last lane are written one step later.
  COHORT_DEVICE static void move_warps_rows(const Table& table, const gathered_rows<Shape>& rows, place to,
                                            uint64_t begin, unsigned count) {
    const auto turn = static_cast<unsigned>(begin % warp_size);
    const unsigned slot = Shape::lane() - turn;
    const auto own = rows.offsets();
    const auto offsets = detail::generate<Shape::items + 1>([&](unsigned k) {
      const bool comes_round = Shape::lane() + turn >= warp_size;
      const unsigned sent = detail::choose(comes_round, own[max_of(k, 1) - 1], own[min_of(k, Shape::items - 1)]);
      return arch::shuffle<lane_move::index>(all_lanes, sent, slot % warp_size, warp_size);
    });
    table.for_each([&](const auto& c) {
      const auto* from = arch::fixed_global(c.spare + rows.first);
      auto* array = c.array_at(to);
      if (array == nullptr && c.has_array_as_sink) return;
      const uint64_t first = begin - turn + Shape::lane();
      const auto write = [&](unsigned k, const auto& element) {
        if (slot + k * warp_size >= count) return;
        if (c.has_array_as_sink) {
          (array + first)[k * warp_size] = element;
        } else {
          c.write(to, first + k * warp_size, element);
        }
      };
      if constexpr (sizeof(*from) <= widest_staged) {
        const auto elements = detail::generate<Shape::items + 1>([&](unsigned k) { return from[offsets[k]]; });
        COHORT_UNROLL
        for (unsigned k = 0; k <= Shape::items; ++k) write(k, elements[k]);
      } else {
        COHORT_UNROLL
        for (unsigned k = 0; k <= Shape::items; ++k) write(k, from[offsets[k]]);
      }
    });
  }
};

// The placement that leaves no gaps between the bins.
struct side_by_side {
  COHORT_DEVICE static void prepare() {}
  COHORT_DEVICE static uint64_t shift(unsigned /*bin*/) { return 0; }
};

inline constexpr unsigned dropped = ~0U;

// Labels a row by a digit of `code(key)`. With `Drops`, a row whose code is `dropped` is left out of the output.
template <class Keys, class Code, bool Drops>
struct digit_labeller {
  using keys = Keys;
  static constexpr bool drops = Drops;
  static constexpr bool searches = false;
  using storage = absent;

  Code code;
  unsigned shift;
  unsigned mask;

  template <class Mover>
  COHORT_DEVICE auto operator()(const tile_span& tile, const Mover& mover,
                                const label_memory<storage>& /*shared*/) const {
    using shape = pass_shape<typename Keys::key>;
    mover.arrive();
    if (!shape::warp_has_some(tile.count)) return typename shape::words{};
    return detail::generate<shape::items>([&](unsigned k) {
      const auto whole = static_cast<unsigned>(code(mover.template key<Keys>(shape::slot(k))));
      return Drops && whole == dropped ? shape::most_bins : whole >> shift & mask;
    });
  }
};

// Sorts a table by the lowest `width` bits of each key's code, an unsigned integer. Call `partition`, and then
// `gather`.
template <class Keys, class Code, bool Drops>
class radix_sort {
  using shape = pass_shape<typename Keys::key>;
  using pass = partition_tiles<digit_labeller<Keys, Code, Drops>>;

 public:
  template <class Rows>
  radix_sort(call_context& context, const Rows& rows, unsigned width)
      : passes(max_of(ceil_div(width, log2_of(shape::most_bins)), 1)),
        bins(1U << ceil_div(width, passes)),
        bin_ends(context.take<uint64_t>(bins)),
        context_(context),
        is_known_(!counted_on_device<Rows>) {
    const unsigned tile_rows = pass::tile_rows(context.target, rows.count, context.target.sms);
    tiles_ = ceil_div(rows.count, tile_rows);
    const uint64_t split = passes == 1 ? tiles_ : tiles_ + bins;
    for (tile_list& listed : tiles_by_turns_)
      listed = {context.take<tile_span>(tiles_ + bins), context.take<unsigned>(1)};
    lists_ = {tiles_by_turns_[0], context.take<row_run>(split * bins), context.take<bin_span>(split * shape::most_bins),
              context.take<uint64_t>(split), tile_rows};
    context.launch<list_users_tiles<shape>>({blocks(ceil_div(tiles_, shape::threads)), shape::threads}, rows, lists_);
  }

  const unsigned passes;
  const unsigned bins;
  uint64_t* const bin_ends;  // where each bin of the last pass ends

  // Launches the passes. The table must have its spare copy, and for more than one pass the other copy too.
  template <class Table>
  void partition(const Table& table, const Code& code) {
    for (unsigned number = 0; number < passes; ++number) {
      pass::launch(context_, blocks(number == 0 ? tiles_ : tiles_ + bins), table,
                   {code, number * log2_of(bins), bins - 1}, lists_, written_by_pass(passes - number));
      const tile_list next = tiles_by_turns_[(number + 1) % 2];
      context_.launch<list_digits<shape>>(
          {bins, shape::threads, sizeof(typename bin_lister<shape::most_bins, shape>::storage)}, lists_, next,
          bin_ends);
      lists_.listed = next;
    }
  }

  // Writes the sorted rows to `to`. The `table` may have any of the columns that `partition` was given.
  template <class Table, class Placement>
  void gather(const Table& table, place to, const Placement& placement) const {
    context_.launch<gather_tiles<shape, Table>>({blocks(tiles_ + bins), shape::threads}, table, lists_, to, placement);
  }

 private:
  [[nodiscard]] unsigned blocks(uint64_t tiles) const { return blocks_for_list(context_.target, tiles, is_known_); }

  call_context& context_;
  bool is_known_;
  uint64_t tiles_;
  tile_list tiles_by_turns_[2]{};
  pass_lists lists_{};
};

}  // namespace cohort::detail
