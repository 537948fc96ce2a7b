// A tile is the rows that one block moves. They lie in the user's arrays, or in runs that an earlier pass has left.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/gpu/kernel.cuh>

namespace cohort::detail {

// Consecutive rows of a tile that lie side by side.
class alignas(8) row_run {
 public:
  // They will lie from `row` on.
  COHORT_DEVICE row_run(uint64_t row, uint64_t lies_at)
      : low_shift(static_cast<unsigned>(lies_at - row)),
        high_(static_cast<unsigned>((lies_at - row) >> 32 << 16 | (row & 0xffff))) {}

  // That row, counted from one that is less than 2^15 away.
  COHORT_DEVICE int begin_after(uint64_t row) const { return static_cast<short>(high_ - row); }

  // From where a row will lie to where it does.
  COHORT_DEVICE uint64_t shift() const {
    return static_cast<uint64_t>(static_cast<int>(high_) >> 16) << 32 | low_shift;
  }

  unsigned low_shift;

 private:
  unsigned high_;  // 16 more bits of the shift, and 16 of the row
};

// The rows will lie from `begin` on.
struct alignas(16) tile_span {
  uint64_t begin;
  uint64_t segment_begin;  // if the rows are the user's
  unsigned count;
  unsigned first_run;
  unsigned end_run;  // 0 if the rows are the user's, and so lie from `begin` on already
  unsigned tag;      // for the kernel that takes it

  COHORT_DEVICE bool is_gathered() const { return end_run != 0; }
};

// A new order of a tile is a list in shared memory: for each slot, the one whose row goes there.
struct origin {
  // Kept as the offset of a word. The top bit is free for the list's maker.
  unsigned short bits;

  COHORT_DEVICE static unsigned bits_for(unsigned slot) { return slot * sizeof(unsigned); }
  COHORT_DEVICE static origin of(unsigned slot) { return {static_cast<unsigned short>(bits_for(slot))}; }
  COHORT_DEVICE unsigned slot() const { return (bits & 0x7ffcU) / sizeof(unsigned); }

  // The element of that slot.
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

// Each warp has consecutive rows of a tile, which are striped over its lanes.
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
  // Seeing that the bits of its terms never meet, the compiler would keep each of a thread's slots in a register.
  COHORT_DEVICE static unsigned slot(unsigned k) { return arch::opaque(warp_begin() + lane()) + k * warp_size; }
  COHORT_DEVICE static bool is_below(unsigned k, unsigned count) {
    return static_cast<int>(k * warp_size) < static_cast<int>(count - slot(0));
  }
  COHORT_DEVICE static void sync() { arch::sync_block_aligned(); }

  // Of the first `count` rows: whether this warp has any, and whether it has no others.
  COHORT_DEVICE static bool warp_has_some(unsigned count) { return arch::warp_agrees(warp_begin() < count); }
  COHORT_DEVICE static bool warp_is_full(unsigned count) {
    return arch::warp_agrees(warp_begin() + warp_rows <= count);
  }

  // Fills a list with the order that the rows have, and syncs.
  COHORT_DEVICE static const origin* keep_order(origin* origins) {
    const unsigned first = thread() * Items;
    detail::write_cell(origins + first, detail::generate<Items>([&](unsigned k) { return origin::of(first + k); }));
    sync();
    return origins;
  }

  template <class T, class Op>
  COHORT_DEVICE static T warp_fold(T value, Op op) {
    return detail::reduce_lanes(warp{}, value, op, everyone{});
  }

  // A fold over the block has two halves, so that several can share the sync between them.
  template <class T, class Op>
  COHORT_DEVICE static void post_fold(T (&posted)[warps], T value, Op op) {
    const T folded = warp_fold(value, op);
    if (lane() == 0) posted[warp_rank()] = folded;
  }

  // The operator must not mind seeing a value twice.
  template <class T, class Op>
  COHORT_DEVICE static T finish_fold(const T (&posted)[warps], Op op) {
    return warp_fold(posted[lane() % warps], op);
  }

  // The sum over the warps below `end`.
  COHORT_DEVICE static unsigned sum_below(const unsigned (&posted)[warps], unsigned end) {
    const unsigned found = posted[lane() % warps];
    return warp_fold(lane() < end ? found : 0, plus_op{});
  }

  // The block syncs.
  COHORT_DEVICE static unsigned exclusive_sum(unsigned (&posted)[warps], unsigned value) {
    const unsigned end = detail::scan_lanes<direction::forward>(warp{}, value, plus_op{}, everyone{});
    if (lane() == warp_size - 1) posted[warp_rank()] = end;
    sync();
    return sum_below(posted, warp_rank()) + end - value;
  }
};

}  // namespace cohort::detail
