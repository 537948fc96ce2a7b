// The arrays of a table as bytes, so that one kernel moves columns of any types, and how a block moves a tile of them.
#pragma once

#include <cohort/arch/async_copy.cuh>
#include <cohort/gpu/kernel.cuh>
#include <cohort/move/columns.cuh>

namespace cohort::detail {

inline constexpr unsigned sort_threads = block_threads(512);

struct row_span {
  uint64_t begin;
  uint64_t end;
};

struct raw_column {
  const unsigned char* from;  // null stands for the positions from `first_position` on
  unsigned char* to;
  unsigned char* spare;  // as long as `to`
  unsigned size;         // of an element
  unsigned word;         // the widest access that all three are aligned for, of up to 16 bytes

  // Its place in a block's stage. The columns of a batch are there together, and the first of a batch is at 0.
  unsigned staged_at = 0;
  bool counts_in_segment = false;  // whether those positions start again in each segment
  uint64_t first_position = 0;

  COHORT_HOST_DEVICE bool is_word() const { return word == size && size <= sizeof(uint64_t); }
  COHORT_HOST_DEVICE bool is_staged() const { return is_word() && from != nullptr; }
  COHORT_HOST_DEVICE bool starts_batch() const { return staged_at == 0; }
};

// Whether a column can move as bytes: from an array to one of its type, or from `positions` to integers.
template <class From, class To, class T = cuda::std::remove_pointer_t<start_t<To>>>
concept moves_as_bytes = is_writable_pointer<start_t<To>> &&
                         (one_of<start_t<From>, T*, const T*> ||
                          (is_same_v<start_t<From>, position_iterator> && integer<T> && sizeof(T) <= sizeof(uint64_t)));

template <class From, class To>
  requires moves_as_bytes<From, To>
raw_column as_raw_column(const column<From, To>& c) {
  auto* to = detail::start_of(c.to);
  detail::require_plain_bytes<copyable_t<decltype(*to)>>();
  raw_column raw{nullptr, reinterpret_cast<unsigned char*>(to), nullptr, sizeof(*to), 0};
  if constexpr (is_same_v<start_t<From>, position_iterator>) {
    raw.first_position = detail::start_of(c.from).first;
  } else {
    raw.from = reinterpret_cast<const unsigned char*>(detail::start_of(c.from));
  }
  const size_t addresses = reinterpret_cast<size_t>(raw.from) | reinterpret_cast<size_t>(raw.to);
  raw.word = static_cast<unsigned>(gcd(addresses, gcd(sizeof(*to), arch::vector_bytes)));
  return raw;
}

// In a sort, the first column holds the keys.
template <size_t Columns>
using raw_table = cuda::std::array<raw_column, Columns>;

// Whether an argument is a column whose rows go anywhere.
template <class Arg>
inline constexpr bool is_kept_column = false;

template <class From, class To>
inline constexpr bool is_kept_column<column<From, To>> = !discarded<To>;

// The table of those among some arguments.
template <class... Args>
auto as_raw_table(const Args&... args) {
  raw_table<(size_t{is_kept_column<Args>} + ... + 0)> table{};
  [[maybe_unused]] size_t filled = 0;
  [[maybe_unused]] const auto add = [&]<class Arg>([[maybe_unused]] const Arg& arg) {
    if constexpr (is_kept_column<Arg>) table[filled++] = detail::as_raw_column(arg);
  };
  (add(args), ...);
  return table;
}

// Gives the columns their places in a stage for tiles of `rows`, and returns its size: at most `budget`, or one column.
template <size_t Columns>
size_t plan_stage(raw_table<Columns>& table, unsigned rows, size_t budget) {
  size_t used = 0;
  size_t most = 0;
  for (raw_column& c : table) {
    const size_t bytes = (c.is_staged() ? size_t{rows} * c.size : 0) + arch::vector_bytes;
    if (c.is_staged() && used + bytes > budget) used = 0;
    c.staged_at = static_cast<unsigned>(used);
    used += bytes;
    most = max_of(most, used);
  }
  return most;
}

// The shared memory of a block that keeps `own` bytes before its stage. Two blocks of `sort_threads` are to fit an SM.
template <size_t Columns>
size_t with_stage(const device& target, raw_table<Columns>& table, unsigned rows, size_t own) {
  constexpr size_t reserved = 1024;
  const size_t most = rows > 8 * sort_threads ? target.shared_bytes_a_block : target.shared_bytes_an_sm / 2 - reserved;
  return own + detail::plan_stage(table, rows, max_of(most, own) - own);
}

template <size_t Bytes>
COHORT_DEVICE void copy_cells(unsigned char* to, const unsigned char* from, unsigned bytes) {
  COHORT_NO_UNROLL
  for (unsigned at = 0; at < bytes; at += Bytes) detail::write_cell(to + at, detail::read_cell<cell<Bytes>>(from + at));
}

// Row `row` of `from` becomes row `target` of `to`.
COHORT_DEVICE void copy_row(const raw_column& c, unsigned char* to, uint64_t target, const unsigned char* from,
                            uint64_t row) {
  to += target * c.size;
  from += row * c.size;
  if (c.word == 16) {
    copy_cells<16>(to, from, c.size);
  } else if (c.word >= 4) {
    copy_cells<4>(to, from, c.size);
  } else {
    copy_cells<1>(to, from, c.size);
  }
}

// A position into row `row` of `to`.
COHORT_DEVICE void write_position_to(const raw_column& c, unsigned char* to, uint64_t row, uint64_t position) {
  to += row * c.size;
  if (c.size == sizeof(unsigned)) return detail::write_cell(to, static_cast<unsigned>(position));
  copy_cells<1>(to, reinterpret_cast<const unsigned char*>(&position), c.size);
}

// Which of a column's arrays gets the rows. It may be their source.
enum class destination : unsigned char { output, spare };

// Moves `count` rows from `begin` on. They come into shared memory in order while the block works out their route, and
// leave it in the order of their targets. Elements that are no single word are fetched from global memory instead.
//
// The rows leave from slots, which are striped over the block. A route says, for each of a thread's `items` slots,
// which row of the tile it has, `origin(k)`, and what to add to the slot's number for its row of the table, `shift(k)`.
template <class Block, size_t Columns>
class moving_tile {
 public:
  // The stage must be free.
  COHORT_DEVICE moving_tile(const raw_table<Columns>& table, unsigned char* stage, uint64_t begin, unsigned count,
                            destination where = destination::output)
      : table_(table), stage_(stage), begin_(begin), count_(count), leaving_(count), where_(where) {
    start_batch(0);
  }

  // The keys and the rest of the first batch are there after this, which syncs.
  COHORT_DEVICE static void arrive() {
    arch::await_copies();
    Block{}.sync();
  }

  template <class Key>
  COHORT_DEVICE const Key* keys() const {
    return reinterpret_cast<const Key*>(staged(table_[0]));
  }

  // Where a route drops some rows.
  COHORT_DEVICE void keep_only(unsigned rows) { leaving_ = rows; }

  // Comes after `arrive`. The stage is free after the block's next sync.
  template <class Route>
  COHORT_DEVICE void leave(const Route& route) const {
    COHORT_NO_UNROLL
    for (unsigned number = 0; number < Columns; ++number) {
      const raw_column& c = table_[number];
      if (number > 0 && c.starts_batch()) {
        Block{}.sync();
        start_batch(number);
        arrive();
      }
      if (!c.is_word()) {
        write_rows(c, route);
      } else if (c.size == 4) {
        write_words<4>(c, route);
      } else if (c.size == 8) {
        write_words<8>(c, route);
      } else if (c.size == 2) {
        write_words<2>(c, route);
      } else {
        write_words<1>(c, route);
      }
    }
  }

 private:
  COHORT_DEVICE static unsigned slot(unsigned k) { return k * Block{}.size() + Block{}.thread_rank(); }

  COHORT_DEVICE unsigned char* target_of(const raw_column& c) const {
    unsigned char* to = where_ == destination::output ? c.to : c.spare;
    arch::assume(arch::is_global(to));
    return to;
  }

  // Where elements that are not staged are read, since they cannot move in place.
  COHORT_DEVICE unsigned char* stand_in(const raw_column& c) const {
    return c.from != target_of(c) ? nullptr : where_ == destination::output ? c.spare : c.to;
  }

  // The rows are aligned in the stage as they are in the table.
  COHORT_DEVICE unsigned char* staged(const raw_column& c) const {
    const auto address = static_cast<unsigned>(reinterpret_cast<size_t>(c.from) + begin_ * c.size);
    return stage_ + (c.staged_at + address % static_cast<unsigned>(arch::vector_bytes));
  }

  COHORT_DEVICE void start_batch(unsigned first) const {
    COHORT_NO_UNROLL
    for (unsigned number = first; number < Columns && (number == first || !table_[number].starts_batch()); ++number) {
      const raw_column& c = table_[number];
      if (c.is_staged()) {
        start_column(c);
      } else if (unsigned char* copy = stand_in(c)) {
        COHORT_NO_UNROLL
        for (unsigned row = Block{}.thread_rank(); row < count_; row += Block{}.size())
          detail::copy_row(c, copy, begin_ + row, c.from, begin_ + row);
      }
    }
  }

  COHORT_DEVICE void start_column(const raw_column& c) const {
    constexpr auto vector = static_cast<unsigned>(arch::vector_bytes);
    const unsigned char* from = c.from + begin_ * c.size;
    unsigned char* to = staged(c);
    const unsigned rank = Block{}.thread_rank();
    const unsigned bytes = count_ * c.size;
    const unsigned head = min_of(static_cast<unsigned>(0 - reinterpret_cast<size_t>(from)) % vector, bytes);
    const unsigned whole = (bytes - head) / vector * vector;
    COHORT_NO_UNROLL
    for (unsigned at = head + rank * vector; at < head + whole; at += Block{}.size() * vector)
      arch::start_copy<vector>(to + at, from + at);

    // What lies before the first vector and after the last.
    const unsigned loose = c.size >= 4 ? 4 * rank : rank;
    if (loose >= bytes - whole) return;
    const unsigned at = loose < head ? loose : loose + whole;
    if (c.size >= 4) {
      arch::start_copy<4>(to + at, from + at);
    } else {
      to[at] = from[at];
    }
  }

  template <size_t Bytes, class Route>
  COHORT_DEVICE void write_words(const raw_column& c, const Route& route) const {
    using word = cell<Bytes>;
    const auto write_all = [&, to = reinterpret_cast<word*>(target_of(c)) + slot(0)](auto value_at) {
      const auto write = [&](unsigned k) { (to + route.shift(k))[k * Block{}.size()] = value_at(route.origin(k)); };
      if constexpr (!Route::is_mostly_full) {
        COHORT_UNROLL
        for (unsigned k = 0; k < Route::items; ++k) {
          if (slot(k) < leaving_) write(k);
        }
      } else if (leaving_ == Route::items * Block{}.size()) {
        COHORT_UNROLL
        for (unsigned k = 0; k < Route::items; ++k) write(k);
      } else {
        COHORT_NO_UNROLL
        for (unsigned k = 0; slot(k) < leaving_; ++k) write(k);
      }
    };
    if (c.from == nullptr) {
      write_all([first = c.first_position + begin_](unsigned row) { return detail::from_bytes<word>(first + row); });
    } else {
      write_all([from = reinterpret_cast<const word*>(staged(c))](unsigned row) { return from[row]; });
    }
  }

  template <class Route>
  COHORT_DEVICE void write_rows(const raw_column& c, const Route& route) const {
    const unsigned char* copy = stand_in(c);
    COHORT_NO_UNROLL
    for (unsigned k = 0; slot(k) < leaving_; ++k)
      detail::copy_row(c, target_of(c), route.shift(k) + slot(k), copy == nullptr ? c.from : copy,
                       begin_ + route.origin(k));
  }

  const raw_table<Columns>& table_;
  unsigned char* stage_;
  uint64_t begin_;
  unsigned count_;
  unsigned leaving_;
  destination where_;
};

}  // namespace cohort::detail
