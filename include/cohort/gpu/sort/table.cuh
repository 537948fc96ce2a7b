// The arrays of a table as bytes, so that one kernel moves columns of any types, and how a block moves a tile of them.
#pragma once

#include <cohort/call/verb.cuh>

namespace cohort::detail {

// The simulator's blocks are small, so that short arrays take every path.
#ifdef COHORT_SIMULATOR
inline constexpr unsigned sort_threads = 64;
#else
inline constexpr unsigned sort_threads = 512;
#endif

using sort_block = this_block<hierarchy<block_dims<sort_threads>>>;

struct raw_column {
  const unsigned char* from;  // null stands for the positions 0, 1, 2, ...
  unsigned char* to;
  unsigned char* spare;  // as long as `to`
  unsigned size;         // of an element
  unsigned word;         // the widest access that all three are aligned for, of up to 16 bytes
};

// The first column holds the keys.
template <size_t Columns>
using raw_table = cuda::std::array<raw_column, Columns>;

template <size_t Columns>
COHORT_DEVICE void prefetch_rows(const raw_table<Columns>& table, unsigned first_column, uint64_t begin,
                                 unsigned count) {
  COHORT_NO_UNROLL
  for (unsigned c = first_column; c < Columns; ++c) {
    if (table[c].from == nullptr) continue;
    COHORT_NO_UNROLL
    for (size_t at = sort_block{}.thread_rank() * arch::cache_line; at < size_t{count} * table[c].size;
         at += sort_threads * arch::cache_line)
      arch::prefetch(table[c].from + begin * table[c].size + at);
  }
}

// A route says how the `N` rows that each thread has of a tile move through a stage in shared memory, so that global
// memory is read and written in order:
//
//   read(k), staged(k)   the row of the tile that item k is read from, and the slot that it is put in
//   taken(k), target(k)  the slot from which the thread takes its k-th row to write, and the row of the table it goes
//   to reads(k), writes(k)  whether there are such rows

// Each thread's `value(k)` goes along the route to `put(k, value)`. It syncs twice.
template <class Word, class Route, class Value, class Put>
COHORT_DEVICE void pass_through(const Route& route, unsigned char* stage, Value value, Put put) {
  auto* words = reinterpret_cast<Word*>(stage);
  const auto own = detail::generate<Route::items>([&](unsigned k) { return route.reads(k) ? value(k) : Word{}; });
  sort_block{}.sync();
  COHORT_UNROLL
  for (unsigned k = 0; k < Route::items; ++k) {
    if (route.reads(k)) words[route.staged(k)] = own[k];
  }
  sort_block{}.sync();
  COHORT_UNROLL
  for (unsigned k = 0; k < Route::items; ++k) {
    if (route.writes(k)) put(k, words[route.taken(k)]);
  }
}

template <size_t Bytes, class Route>
COHORT_DEVICE void move_words(const Route& route, unsigned char* stage, const unsigned char* from, uint64_t begin,
                              unsigned char* to) {
  using word = cell<Bytes>;
  const word* first = from == nullptr ? nullptr : reinterpret_cast<const word*>(from) + begin;
  detail::pass_through<word>(
      route, stage,
      [&](unsigned k) {
        return from == nullptr ? detail::from_bytes<word>(begin + route.read(k)) : first[route.read(k)];
      },
      [&](unsigned k, const word& value) { reinterpret_cast<word*>(to)[route.target(k)] = value; });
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

// Moves the tile of `count` rows from `begin` on into `to`, which is the column's `to` or its `spare`, and may be its
// source. Elements that are no single word stay out of the stage: only their numbers pass through it.
template <class Route>
COHORT_DEVICE void move_column(const Route& route, unsigned char* stage, const raw_column& c, uint64_t begin,
                               unsigned count, unsigned char* to) {
  switch (c.word == c.size ? c.size : 0) {
    case 1: return detail::move_words<1>(route, stage, c.from, begin, to);
    case 2: return detail::move_words<2>(route, stage, c.from, begin, to);
    case 4: return detail::move_words<4>(route, stage, c.from, begin, to);
    case 8: return detail::move_words<8>(route, stage, c.from, begin, to);
    default: break;
  }
  const unsigned char* from = c.from;
  if (from == to) {
    unsigned char* other = to == c.to ? c.spare : c.to;
    for (unsigned row = sort_block{}.thread_rank(); row < count; row += sort_threads)
      copy_row(c, other, begin + row, from, begin + row);
    from = other;
  }
  detail::pass_through<unsigned>(
      route, stage, [&](unsigned k) { return route.read(k); },
      [&](unsigned k, unsigned row) { copy_row(c, to, route.target(k), from, begin + row); });
}

}  // namespace cohort::detail
