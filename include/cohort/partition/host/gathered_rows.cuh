// Finds where in memory each row of a gathered tile lies, from the tile's runs.
#pragma once

#include <cohort/partition/host/tiles.cuh>

namespace cohort::detail {

// Where the runs of a tile start. It is in shared memory.
template <class Shape>
struct run_marks {
  unsigned heads[Shape::rows / warp_size];  // a bit for each row that starts a run, other than the first
  unsigned counts[Shape::warps];            // how many such bits each warp tile has
};

// The rows are "near" if they lie within `near_rows` of the tile's first. They are then addressed by 32-bit offsets
// from it, which is quicker.
template <class Shape>
class gathered_rows {
  static constexpr uint64_t near_rows = device::is_simulated ? 4 * Shape::rows : uint64_t{1} << 31;

 public:
  // If the tile is gathered, the block syncs, and the marks are free after its next sync.
  COHORT_DEVICE gathered_rows(const tile_span& tile, const row_run* runs, run_marks<Shape>& marks)
      : tile_(tile), runs_(runs) {
    if (!tile.is_gathered()) return;
    const auto slot_of = [&](unsigned number) {
      return number < tile.end_run ? static_cast<unsigned>(runs[number].begin_after(tile.begin)) : 0;
    };
    unsigned number = tile.first_run + 1 + Shape::thread();
    unsigned slot = slot_of(number);
    const uint64_t shift = runs[tile.first_run].shift();
    const uint64_t last = runs[tile.end_run - 1].shift() - shift + tile.count - 1;
    if (Shape::thread() < Shape::rows / warp_size) marks.heads[Shape::thread()] = 0;
    if (Shape::thread() < Shape::warps) marks.counts[Shape::thread()] = 0;
    Shape::sync();
    COHORT_NO_UNROLL
    for (; slot != 0; number += Shape::threads, slot = slot_of(number)) {
      arch::atomic_or(marks.heads + slot / warp_size, 1U << slot % warp_size);
      arch::atomic_add(marks.counts + slot / Shape::warp_rows, 1U);
    }
    first = tile.begin + shift;
    last_ = static_cast<unsigned>(min_of(last, near_rows));
    Shape::sync();
    heads_ = marks.heads[Shape::warp_rank() * Shape::items + Shape::lane() % Shape::items];
    run_ = tile.first_run + Shape::sum_below(marks.counts, Shape::warp_rank());
  }

  uint64_t first = 0;  // where the tile's first row lies

  COHORT_DEVICE bool are_near() const { return arch::warp_agrees(tile_.is_gathered() && last_ < near_rows); }

  // For near rows: how far after the tile's first row each of this thread's rows lies. Items past the end of the tile
  // repeat its last row.
  COHORT_DEVICE typename Shape::words offsets() const {
    unsigned number = run_;
    const unsigned own = static_cast<unsigned>(tile_.begin - first) + Shape::slot(0);
    return detail::generate<Shape::items>([&](unsigned k) {
      const unsigned heads = arch::shuffle<lane_move::index>(all_lanes, heads_, k, warp_size);
      const unsigned shift = runs_[number + arch::popcount(heads << (warp_size - 1 - Shape::lane()))].low_shift;
      number += arch::popcount(heads);
      return min_of(own + shift + k * warp_size, last_);
    });
  }

  // Where the row of a slot lies, whether or not the rows are near. It is a binary search of the runs.
  COHORT_DEVICE uint64_t find(unsigned slot) const {
    unsigned low = tile_.first_run;
    COHORT_NO_UNROLL
    for (unsigned left = tile_.end_run - low; left > 1; left -= left / 2) {
      if (runs_[low + left / 2].begin_after(tile_.begin) <= static_cast<int>(slot)) low += left / 2;
    }
    return tile_.begin + slot + runs_[low].shift();
  }

 private:
  const tile_span& tile_;
  const row_run* runs_;
  unsigned last_ = 0;   // how far after the first row the last lies, up to `near_rows`
  unsigned heads_ = 0;  // lane k holds the bits that mark the starts of runs in the warp's stripe k
  unsigned run_ = 0;    // the run of the row before this warp's first, or the tile's first run
};

}  // namespace cohort::detail
