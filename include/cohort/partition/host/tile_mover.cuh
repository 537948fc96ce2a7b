// How a block moves a tile of a table: it gathers the rows into shared memory, and writes them back whole in a new
// order. Writing less than a 32-byte sector costs as much as writing several whole ones, while such reads are nearly
// free, so the kernels of a sort gather rows rather than scatter them.
#pragma once

#include <cohort/arch/async_copy.cuh>
#include <cohort/partition/host/gathered_rows.cuh>
#include <cohort/partition/host/table.cuh>

namespace cohort::detail {

// The stage is the shared memory that holds a tile's columns, one batch of columns at a time. The first batch includes
// the keys. Other columns whose elements exceed `widest_staged` bytes are not staged.
template <class Table, size_t KeyColumns>
struct stage_layout {
  static constexpr size_t columns = Table::column_count;

  COHORT_CONSTEXPR static size_t bytes_before(size_t column) {
    size_t bytes = 0;
    for (size_t c = 0; c < column; ++c) bytes += Table::size_of(c);
    return bytes;
  }

  // The stage's bytes for each row of a tile. For a column that is not staged, they hold the offset at which the row
  // lies.
  static constexpr size_t row_bytes = max_of(bytes_before(KeyColumns), min_of(bytes_before(columns), widest_staged));

  COHORT_CONSTEXPR static bool is_staged(size_t column) {
    return column + 1 <= KeyColumns || Table::size_of(column) <= widest_staged;
  }

  // The column after the batch that starts with `first`.
  COHORT_CONSTEXPR static size_t batch_end(size_t first) {
    size_t end = first;
    while (end < columns && is_staged(end) && bytes_before(end + 1) - bytes_before(first) <= row_bytes) ++end;
    return end;
  }
};

// The stage follows a kernel's other shared memory, at the start of a cache line. Copies into it take three times as
// long otherwise.
template <class Storage>
inline constexpr size_t bytes_before_stage = round_up(sizeof(Storage), arch::cache_line);

// How a tile is written: slot s gets the row from `origins[s]`, for the first `count` slots, in the arrays at `to`.
struct tile_route {
  const origin* origins;
  unsigned count;
  place to;
};

// Describes the segments of a tile that lies within a single one.
struct in_one_segment {
  static constexpr bool may_be_several = false;
  uint64_t first;  // the position of the tile's first row in the segment

  COHORT_DEVICE uint64_t position(unsigned slot) const { return first + slot; }
  COHORT_DEVICE static bool has_gaps() { return false; }
  COHORT_DEVICE static bool is_gap(unsigned /*slot*/) { return false; }
};

// Moves one tile. A kernel starts the loads, waits for the keys with `arrive`, finds the new order, and writes the tile
// with `leave`. `Segments` has the members of `in_one_segment`.
template <class Shape, class Table, size_t KeyColumns, class Segments>
class tile_mover {
  using layout = stage_layout<Table, KeyColumns>;
  using words = typename Shape::words;

  template <size_t I>
  using raw = typename remove_cvref_t<decltype(detail::field_of<I>(cuda::std::declval<Table>()))>::raw;

 public:
  // If the tile is gathered, its rows are read from the copy `from`. The stage has room for `stage_rows` rows, a whole
  // number of warp tiles.
  COHORT_DEVICE tile_mover(const Table& table, const tile_span& tile, const gathered_rows<Shape>& rows, place from,
                           const Segments& segments, unsigned char* stage, unsigned stage_rows)
      : table_(table),
        tile_(tile),
        rows_(rows),
        from_(from),
        segments_(segments),
        stage_(stage),
        stage_rows_(stage_rows),
        offsets_(offsets()) {}

  COHORT_DEVICE void start_keys() const { start<0, 0>(cuda::std::make_index_sequence<KeyColumns>{}, offsets_); }

  // Starts loading the other columns of the first batch. Only a few loads can be in flight at once, so a warp that has
  // much to do with the keys should call this later.
  COHORT_DEVICE void start_values() const {
    start<0, KeyColumns>(cuda::std::make_index_sequence<layout::batch_end(0) - KeyColumns>{}, offsets_);
  }

  // Waits until this warp's rows are in the stage. Those of the other warps are visible after the block's next sync.
  COHORT_DEVICE static void arrive() {
    arch::await_copies();
    arch::sync_lanes(all_lanes);
  }

  template <class Keys>
  COHORT_DEVICE typename Keys::key key(unsigned slot) const {
    return key<Keys>(slot, cuda::std::make_index_sequence<KeyColumns>{});
  }

  // Writes the columns from `First` on in their new order, batch by batch. The loads of the first of these batches must
  // have been started. The stage is free after the block's next sync.
  template <size_t First = 0>
  COHORT_DEVICE void leave(const tile_route& route) const {
    constexpr size_t end = max_of(layout::batch_end(First), First + 1);
    if constexpr (layout::is_staged(First)) {
      arch::await_copies();
      Shape::sync();
      write_batch<First>(route, cuda::std::make_index_sequence<end - First>{});
    } else {
      write_wide(detail::field_of<First>(table_), route);
    }
    if constexpr (end < layout::columns) {
      const words again = layout::is_staged(end) ? offsets() : words{};
      Shape::sync();
      start<end, end>(cuda::std::make_index_sequence<layout::batch_end(end) - end>{}, again);
      leave<end>(route);
    }
  }

 private:
  COHORT_DEVICE words offsets() const {
    return rows_.are_near() && Shape::warp_has_some(tile_.count) ? rows_.offsets() : words{};
  }

  // Where column I is in the stage, when that holds the batch that starts with column `First`.
  template <size_t First, size_t I>
  COHORT_DEVICE raw<I>* staged() const {
    constexpr auto before = static_cast<unsigned>(layout::bytes_before(I) - layout::bytes_before(First));
    return reinterpret_cast<raw<I>*>(stage_ + before * stage_rows_);
  }

  template <class Keys, size_t... I>
  COHORT_DEVICE typename Keys::key key(unsigned slot, index_sequence<I...> /*fields*/) const {
    return Keys::join(raw<I>(staged<0, I>()[slot])...);
  }

  // Starts loading the columns `From + J` of the batch that starts with column `First`.
  template <size_t First, size_t From, size_t... J>
  COHORT_DEVICE void start(index_sequence<J...> /*columns*/, [[maybe_unused]] const words& offsets) const {
    if (sizeof...(J) == 0 || !Shape::warp_has_some(tile_.count)) return;
    if (rows_.are_near()) {
      (start_near(detail::field_of<From + J>(table_), offsets, staged<First, From + J>()), ...);
    } else if (!tile_.is_gathered()) {
      (start_users(detail::field_of<From + J>(table_).source, staged<First, From + J>()), ...);
    } else {
      COHORT_NO_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) {
        [[maybe_unused]] const uint64_t row = rows_.find(min_of(Shape::slot(k), tile_.count - 1));
        ((staged<First, From + J>()[Shape::slot(k)] = detail::field_of<From + J>(table_).copy_at(from_)[row]), ...);
      }
    }
  }

  template <class Raw>
  COHORT_DEVICE static void start_element(Raw* staged, const Raw* element) {
    COHORT_UNROLL
    for (size_t at = 0; at < sizeof(Raw); at += alignof(Raw))
      arch::start_copy<max_of(alignof(Raw), sizeof(unsigned))>(reinterpret_cast<unsigned char*>(staged) + at,
                                                               reinterpret_cast<const unsigned char*>(element) + at);
  }

  // Loads a column of a gathered tile whose rows are near enough for 32-bit offsets.
  template <class Column, class Raw>
  COHORT_DEVICE void start_near(const Column& c, const words& offsets, Raw* staged) const {
    const Raw* first = arch::fixed_global(c.copy_at(from_) + rows_.first);
    if constexpr (alignof(Raw) >= sizeof(unsigned)) {
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) start_element(staged + Shape::slot(k), first + offsets[k]);
    } else {
      const auto elements = detail::generate<Shape::items>([&](unsigned k) { return first[offsets[k]]; });
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) staged[Shape::slot(k)] = elements[k];
    }
  }

  // Loads a column from the user's source, with the widest copies that its type and alignment allow.
  template <class Source, class Raw>
  COHORT_DEVICE void start_users(const Source& source, Raw* staged) const {
    if constexpr (cuda::std::is_pointer_v<Source>) {
      constexpr auto vector = static_cast<unsigned>(arch::vector_bytes);
      const auto* from = reinterpret_cast<const unsigned char*>(source + tile_.begin + Shape::warp_begin());
      const bool is_whole = Shape::warp_is_full(tile_.count) && !segments_.has_gaps();
      if (is_whole && arch::warp_agrees(detail::is_aligned(from, vector))) {
        auto* to = reinterpret_cast<unsigned char*>(staged + Shape::warp_begin());
        COHORT_UNROLL
        for (unsigned at = 0; at < Shape::warp_rows * sizeof(Raw); at += warp_size * vector) {
          const unsigned own = at + Shape::lane() * vector;
          if (own < Shape::warp_rows * sizeof(Raw)) arch::start_copy<vector>(to + own, from + own);
        }
        return;
      }
      if (is_whole && alignof(Raw) >= sizeof(unsigned)) {
        const Raw* own = source + tile_.begin + Shape::slot(0);
        COHORT_UNROLL
        for (unsigned k = 0; k < Shape::items; ++k) start_element(staged + Shape::slot(k), own + k * warp_size);
        return;
      }
    }
    const auto is_read = [&](unsigned slot) { return slot < tile_.count && !segments_.is_gap(slot); };
    if constexpr (cuda::std::is_pointer_v<Source> && alignof(Raw) >= sizeof(unsigned)) {
      COHORT_NO_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) {
        if (is_read(Shape::slot(k))) start_element(staged + Shape::slot(k), source + tile_.begin + Shape::slot(k));
      }
    } else {
      constexpr int most_in_flight = sizeof(Raw) <= sizeof(unsigned) ? 16 : 8;
      constexpr unsigned in_flight = min_of(Shape::items, most_in_flight);
      COHORT_NO_UNROLL
      for (unsigned k = 0; k < Shape::items; k += in_flight) {
        const auto elements = detail::generate<in_flight>([&](unsigned j) {
          const unsigned slot = Shape::slot(k + j);
          return is_read(slot) ? detail::read_source(source, tile_.begin + slot, segments_.position(slot)) : Raw{};
        });
        COHORT_UNROLL
        for (unsigned j = 0; j < in_flight; ++j) staged[Shape::slot(k + j)] = elements[j];
      }
    }
  }

  // The first slot that this thread writes. The threads are rotated so that each warp starts at a row that is a
  // multiple of 32, and so writes whole sectors of an aligned array.
  COHORT_DEVICE unsigned first_slot() const {
    return (Shape::thread() - static_cast<unsigned>(tile_.begin % warp_size)) % Shape::threads;
  }

  template <size_t First, size_t... J>
  COHORT_DEVICE void write_batch(const tile_route& route, index_sequence<J...> /*columns*/) const {
    constexpr unsigned in_flight = 4;
    unsigned slot = first_slot();
    if (!segments_.has_gaps() &&
        (route.to != place::user || (detail::field_of<First + J>(table_).has_array_as_sink && ...))) {
      const auto write = [&](auto* array, const auto* staged, const auto& origins) {
        if (array == nullptr) return;
        auto* to = array + tile_.begin + slot;
        const auto elements = detail::generate<in_flight>([&](unsigned j) { return origins[j].in(staged); });
        COHORT_UNROLL
        for (unsigned j = 0; j < in_flight; ++j) to[j * Shape::threads] = elements[j];
      };
      COHORT_NO_UNROLL
      for (; slot + (in_flight - 1) * Shape::threads < route.count; slot += in_flight * Shape::threads) {
        const auto origins =
            detail::generate<in_flight>([&](unsigned j) { return route.origins[slot + j * Shape::threads]; });
        (write(detail::field_of<First + J>(table_).array_at(route.to), staged<First, First + J>(), origins), ...);
      }
    }
    COHORT_NO_UNROLL
    for (; slot < route.count; slot += Shape::threads) {
      if (segments_.is_gap(slot)) continue;
      const origin from = route.origins[slot];
      (detail::field_of<First + J>(table_).write(route.to, tile_.begin + slot, from.in(staged<First, First + J>())),
       ...);
    }
  }

  // Writes a column that is not staged, by reading its elements from global memory in their new order. The user's
  // source may also be the destination, so it is first saved in the spare copy, unless that is where the rows go. The
  // stage must be free.
  template <class Column>
  COHORT_DEVICE void write_wide(const Column& c, const tile_route& route) const {
    auto* staged = reinterpret_cast<unsigned*>(stage_);
    const bool are_near = rows_.are_near();
    const place from = tile_.is_gathered() ? from_ : route.to == place::spare ? place::user : place::spare;
    if (are_near && Shape::warp_has_some(tile_.count)) {
      const words own = rows_.offsets();
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) staged[Shape::slot(k)] = own[k];
    } else if (!tile_.is_gathered() && from == place::spare) {
      COHORT_NO_UNROLL
      for (unsigned slot = Shape::thread(); slot < tile_.count; slot += Shape::threads) {
        if (!segments_.is_gap(slot)) c.spare[tile_.begin + slot] = c.read(place::user, tile_.begin + slot);
      }
    }
    Shape::sync();
    COHORT_NO_UNROLL
    for (unsigned slot = first_slot(); slot < route.count; slot += Shape::threads) {
      if (segments_.is_gap(slot)) continue;
      const unsigned was = route.origins[slot].slot();
      const uint64_t row = are_near              ? rows_.first + staged[was]
                           : tile_.is_gathered() ? rows_.find(was)
                                                 : tile_.begin + was;
      c.write(route.to, tile_.begin + slot, c.read(from, row));
    }
  }

  const Table& table_;
  const tile_span& tile_;
  const gathered_rows<Shape>& rows_;
  place from_;
  const Segments& segments_;
  unsigned char* stage_;
  unsigned stage_rows_;
  words offsets_;
};

// The longest tile whose `bytes_for(rows)` of shared memory fit a block: `Shape::rows`, halved as often as needed, but
// at least a warp tile.
template <class Shape, class BytesFor>
unsigned rows_that_fit(const device& target, BytesFor bytes_for) {
  unsigned rows = Shape::rows;
  while (rows > Shape::warp_rows && bytes_for(rows) > target.shared_bytes_a_block) rows /= 2;
  return rows;
}

}  // namespace cohort::detail
