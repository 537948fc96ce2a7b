// The odd-even transposition sort of a tile's records. It works on sorted runs of eight records: a round merges
// neighbouring runs in pairs, and splits each result into a lower and an upper run. It suits records that are already
// near their slots, as its time depends only on how near: an unsorted interval that touches n runs is sorted after n
// rounds.
#pragma once

#include <cohort/partition/host/tiles.cuh>
#include <cohort/sort/networks.cuh>

namespace cohort::detail {

// A record is a 62-bit number that stands for a row: the bits to sort by, above the 16 bits of its `origin`.
template <class Shape>
class transposition_sort {
 public:
  static constexpr unsigned run_length = Shape::items / 2;
  static constexpr uint64_t last_record = (uint64_t{1} << 62) - 1;

  struct storage {
    alignas(16) uint64_t records[Shape::rows + Shape::items];
  };

  COHORT_DEVICE explicit transposition_sort(storage& shared)
      : bytes_(reinterpret_cast<unsigned char*>(shared.records)) {}

  // The rounds that sort an interval of `size` records, wherever it starts.
  COHORT_DEVICE static unsigned rounds_for(unsigned size) { return (size + 2 * run_length - 2) / run_length; }

  COHORT_DEVICE void put(unsigned slot, uint64_t record) const { detail::write_cell(bytes_ + offset_of(slot), record); }

  // Sorts the records and writes their `origins`, which are visible after the block's next sync. The block must have
  // synced since the last `put`. The `count` records must be followed by greater ones, up to one run beyond the last
  // thread that has any. It takes at least two rounds.
  COHORT_DEVICE void run(unsigned count, unsigned rounds, origin* origins) const {
    const unsigned first = Shape::thread() * Shape::items;
    const bool is_working = first < count;
    half outer{};
    half kept{};
    if (is_working) {
      whole both = joined(read(first), read(first + run_length));
      detail::sort_own(order{}, both);
      split(both, outer, kept);
    }

    // A thread keeps the upper of its two runs in registers, and merges it with the run after it and the run before it
    // in turn.
    COHORT_NO_UNROLL
    for (unsigned round = 2;; round += 2) {
      if (is_working) write(first, outer);
      if (first == 0) write_origins(origins, outer);
      Shape::sync();
      if (is_working) merge(kept, read(first + Shape::items), kept, outer);
      if (round >= rounds) break;
      if (is_working) write(first + Shape::items, outer);
      Shape::sync();
      if (is_working) merge(read(first), kept, outer, kept);
    }
    if (is_working) write_origins(origins + first + run_length, kept);
    if (first + Shape::items < count) write_origins(origins + first + Shape::items, outer);
  }

 private:
  using half = cuda::std::array<uint64_t, run_length>;
  using whole = cuda::std::array<uint64_t, Shape::items>;
  using pair = cuda::std::array<uint64_t, 2>;

  // Read as doubles, the records are finite and not negative, so they compare in one instruction on the idle FP64 pipe.
  struct order {
    static constexpr bool compares_as_double = arch::has_fast_doubles;

    COHORT_DEVICE static bool before(uint64_t a, uint64_t b) {
      return compares_as_double ? detail::from_bytes<double>(a) < detail::from_bytes<double>(b) : a < b;
    }
  };

  // The byte offset of a slot. Each thread's pairs of records are swizzled, so that neighbouring threads read different
  // banks.
  COHORT_DEVICE static unsigned offset_of(unsigned slot) { return slot * 8 ^ (slot & 0x70); }

  COHORT_DEVICE half read(unsigned first) const {
    const unsigned at = offset_of(first);
    return detail::from_bytes<half>(
        detail::generate<run_length / 2>([&](unsigned j) { return detail::read_cell<pair>(bytes_ + (at ^ j * 16)); }));
  }

  COHORT_DEVICE void write(unsigned first, const half& records) const {
    const unsigned at = offset_of(first);
    COHORT_UNROLL
    for (unsigned j = 0; j < run_length / 2; ++j)
      detail::write_cell(bytes_ + (at ^ j * 16), pair{records[2 * j], records[2 * j + 1]});
  }

  COHORT_DEVICE static void write_origins(origin* to, const half& records) {
    detail::write_cell(to, detail::generate<run_length / 2>([&](unsigned j) {
                         return (static_cast<unsigned>(records[2 * j]) & 0xffffU) |
                                static_cast<unsigned>(records[2 * j + 1]) << 16;
                       }));
  }

  COHORT_DEVICE static whole joined(const half& a, const half& b) {
    return detail::generate<Shape::items>(
        [&](unsigned k) { return k < run_length ? a[k % run_length] : b[k % run_length]; });
  }

  COHORT_DEVICE static void split(const whole& both, half& low, half& high) {
    low = detail::generate<run_length>([&](unsigned k) { return both[k]; });
    high = detail::generate<run_length>([&](unsigned k) { return both[run_length + k]; });
  }

  COHORT_DEVICE static void merge(const half& a, const half& b, half& low, half& high) {
    whole both = joined(a, b);
    detail::sort_own<run_length, run_length>(order{}, both);
    split(both, low, high);
  }

  unsigned char* bytes_;
};

}  // namespace cohort::detail
