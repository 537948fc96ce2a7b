// The tiles of the sorts and partitions from the host. A tile is the rows that one block holds at once, and a slot is a
// position in a tile.
//
// The first kernel reads a tile straight from the user's arrays. A pass reorders rows only within their tiles, so a
// later kernel gathers its tile from runs that lie in many tiles of the pass before. A row of a gathered tile therefore
// has two positions: its number in the order that the pass has found, and where it lies in memory.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/gpu/kernel.cuh>

namespace cohort::detail {

// A run: rows that have consecutive numbers and also lie side by side in memory. It ends where the next run begins.
class alignas(8) row_run {
 public:
  // The run's first row has the number `row`, and is stored at `lies_at`.
  COHORT_DEVICE row_run(uint64_t row, uint64_t lies_at)
      : low_shift(static_cast<unsigned>(lies_at - row)),
        high_(static_cast<unsigned>((lies_at - row) >> 32 << 16 | (row & 0xffff))) {}

  // The number of the run's first row, minus `row`. The two must be less than 2^15 apart.
  COHORT_DEVICE int begin_after(uint64_t row) const { return static_cast<short>(high_ - row); }

  // What to add to the number of one of the run's rows to find where it lies.
  COHORT_DEVICE uint64_t shift() const {
    return static_cast<uint64_t>(static_cast<int>(high_) >> 16) << 32 | low_shift;
  }

  unsigned low_shift;

 private:
  unsigned high_;  // bits 32 to 47 of the shift, above the low 16 bits of the first row's number
};

// A tile, as an entry of a work list: `count` rows, numbered from `begin` on. A gathered tile consists of the runs from
// `first_run` up to `end_run`.
struct alignas(16) tile_span {
  uint64_t begin;
  uint64_t segment_begin;  // the first row of its segment, if the tile is not gathered
  unsigned count;
  unsigned first_run;
  unsigned end_run;  // 0 if the tile is not gathered: its rows lie in the user's arrays, from `begin` on
  unsigned tag;      // its meaning is up to the kernel that takes the tile

  COHORT_DEVICE bool is_gathered() const { return end_run != 0; }
};

// The slot that a row comes from. A permutation of a tile is an array of these in shared memory, one for each new slot.
struct origin {
  // The slot times four, which is its byte offset in an array of words. The code that fills the array may use the top
  // bit as a mark.
  unsigned short bits;

  COHORT_DEVICE static unsigned bits_for(unsigned slot) { return slot * sizeof(unsigned); }
  COHORT_DEVICE static origin of(unsigned slot) { return {static_cast<unsigned short>(bits_for(slot))}; }
  COHORT_DEVICE unsigned slot() const { return (bits & 0x7ffcU) / sizeof(unsigned); }

  // The element of `array` at this slot.
  template <class T>
  COHORT_DEVICE T in(const T* array) const {
    if constexpr (sizeof(T) % sizeof(unsigned) == 0) {
      constexpr unsigned words = sizeof(T) / sizeof(unsigned);
      return *reinterpret_cast<const T*>(reinterpret_cast<const unsigned char*>(array) + (bits & 0x7ffcU) * words);
    } else {
      return array[slot()];
    }
  }
};

// How a block holds a tile, and its folds and scans. Each warp has a warp tile of consecutive rows, striped over its
// lanes.
template <unsigned Threads, unsigned Items>
struct tile_shape {
  static constexpr unsigned threads = Threads;
  static constexpr unsigned items = Items;
  static constexpr unsigned warps = Threads / warp_size;
  static constexpr unsigned warp_rows = warp_size * Items;
  static constexpr unsigned rows = Threads * Items;
  using block = block_of<Threads>;
  using warp = warp_team<team_t<block>>;
  using words = cuda::std::array<unsigned, Items>;

  COHORT_DEVICE static unsigned thread() { return arch::thread_index().x; }
  COHORT_DEVICE static unsigned lane() { return thread() % warp_size; }
  COHORT_DEVICE static unsigned warp_rank() { return thread() / warp_size; }
  COHORT_DEVICE static unsigned warp_begin() { return warp_rank() * warp_rows; }
  // The slot of this thread's item k. Without `opaque`, the compiler would see that the terms have no bits in common,
  // and would keep each of a thread's slots in a register.
  COHORT_DEVICE static unsigned slot(unsigned k) { return arch::opaque(warp_begin() + lane()) + k * warp_size; }
  // Whether `slot(k) < count`.
  COHORT_DEVICE static bool is_below(unsigned k, unsigned count) {
    return static_cast<int>(k * warp_size) < static_cast<int>(count - slot(0));
  }
  COHORT_DEVICE static void sync() { arch::sync_block_aligned(); }

  // For a tile of `count` rows: whether this warp holds any of them, and whether they fill its warp tile.
  COHORT_DEVICE static bool warp_has_some(unsigned count) { return arch::warp_agrees(warp_begin() < count); }
  COHORT_DEVICE static bool warp_is_full(unsigned count) {
    return arch::warp_agrees(warp_begin() + warp_rows <= count);
  }

  // Fills this warp's interval of `origins` with the identity permutation.
  COHORT_DEVICE static void write_identity(origin* origins) {
    const unsigned first = thread() * Items;
    detail::write_cell(origins + first, detail::generate<Items>([&](unsigned k) { return origin::of(first + k); }));
  }

  // Fills all of `origins` with it, and syncs.
  COHORT_DEVICE static const origin* keep_order(origin* origins) {
    write_identity(origins);
    sync();
    return origins;
  }

  template <class T, class Op>
  COHORT_DEVICE static T warp_fold(T value, Op op) {
    return detail::reduce_lanes(warp{}, value, op, everyone{});
  }

  // A fold over the block is `post_fold`, a sync, and `finish_fold`. The caller syncs, so that several folds can share
  // one sync.
  template <class T, class Op>
  COHORT_DEVICE static void post_fold(T (&posted)[warps], T value, Op op) {
    const T folded = warp_fold(value, op);
    if (lane() == 0) posted[warp_rank()] = folded;
  }

  // Several lanes read each warp's value, so the operator must be idempotent, like a minimum.
  template <class T, class Op>
  COHORT_DEVICE static T finish_fold(const T (&posted)[warps], Op op) {
    return warp_fold(posted[lane() % warps], op);
  }

  // The sum of what the warps below `end` have posted.
  COHORT_DEVICE static unsigned sum_below(const unsigned (&posted)[warps], unsigned end) {
    const unsigned found = posted[lane() % warps];
    return warp_fold(lane() < end ? found : 0, plus_op{});
  }

  // The exclusive prefix sum of `value` over the block, which syncs.
  COHORT_DEVICE static unsigned exclusive_sum(unsigned (&posted)[warps], unsigned value) {
    const unsigned end = detail::scan_lanes<direction::forward>(warp{}, value, plus_op{}, everyone{});
    if (lane() == warp_size - 1) posted[warp_rank()] = end;
    sync();
    return sum_below(posted, warp_rank()) + end - value;
  }
};

}  // namespace cohort::detail
