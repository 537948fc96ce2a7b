// Software barriers for consecutive blocks of a cluster or grid, for which the hardware has none. Their state does not
// belong to any one group, so any number of parts may nest or overlap.
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/group/barriers.cuh>
#include <cohort/group/level_members.cuh>

namespace cohort::detail {

#ifdef COHORT_EXPLICIT_SCRATCH
inline constexpr bool allows_automatic_scratch = false;
#else
inline constexpr bool allows_automatic_scratch = true;
#endif

// The barrier of a part of a cluster. Each block has two counters in its shared memory for every other block: the
// signals that it has sent there, and those that it has received from there. To sync, a block signals each of the
// others and then waits for a signal from each.
template <class Shape>
struct cluster_part_barrier : unsplit_barrier<cluster_part_barrier<Shape>> {
  block_span waiting;

  // Zeroes the counters. The blocks of `parent` call this together, and then sync.
  COHORT_DEVICE static void clear(block_span parent) {
    for_each_other(parent, [](unsigned other) { counters().sent[other] = counters().received[other] = 0; });
  }

  COHORT_DEVICE void sync() const {
    arch::sync_block();
    for_each_other(waiting, [](unsigned other) {
      arch::signal_block(counters().received + arch::block_rank_in_cluster(), other, ++counters().sent[other]);
    });
    for_each_other(waiting, [](unsigned other) {
      while (arch::read_signal(counters().received + other) == counters().sent[other] - 1) arch::pause();
    });
    arch::sync_block();
  }

 private:
  struct meetings {
    unsigned sent[arch::largest_cluster];
    unsigned received[arch::largest_cluster];
  };

  COHORT_DEVICE static meetings& counters() {
    return *reinterpret_cast<meetings*>(arch::static_shared<block_span, sizeof(meetings)>());
  }

  template <class Visit>
  COHORT_DEVICE static void for_each_other(block_span among, Visit visit) {
    COHORT_NO_UNROLL
    for (unsigned i = Shape::thread_rank(); i < among.count; i += Shape::block_size()) {
      if (among.first + i != arch::block_rank_in_cluster()) visit(among.first + i);
    }
  }
};

// The bits of a packed `block_span`. No GPU holds 2^13 blocks at once, so in a cooperative launch the first rank and
// the count each fit in half of them.
inline constexpr unsigned block_span_bits = 26;

COHORT_DEVICE unsigned pack(block_span blocks) { return blocks.first << block_span_bits / 2 | blocks.count; }

COHORT_DEVICE block_span unpack(uint64_t word) {
  const unsigned mask = low_bits(block_span_bits / 2);
  return {static_cast<unsigned>(word) >> block_span_bits / 2 & mask, static_cast<unsigned>(word) & mask};
}

// The table in global memory behind `grid_part_barrier`. It is all zeros whenever no block waits, so it needs no
// setting up. Launches that run at once can share it, as each of its cache lines has room for the notes of 16 blocks.
inline constexpr unsigned barrier_lines = 2048;
inline constexpr unsigned notes_a_line = arch::cache_line / sizeof(uint64_t);

COHORT_DEVICE uint64_t* barrier_line(unsigned number) {
  alignas(arch::cache_line) static uint64_t table[barrier_lines * notes_a_line];
  return table + number % barrier_lines * notes_a_line;
}

// The barrier of a part of a grid. Each block but the first writes a note in the table: one word that names its launch
// and its part. The part's first block waits until it has seen all the notes, and then erases them, which releases the
// other blocks.
template <class Shape>
struct grid_part_barrier : unsplit_barrier<grid_part_barrier<Shape>> {
  block_span waiting;

  COHORT_DEVICE void sync() const {
    require_cooperative(arch::is_cooperative() && arch::grid_may_be_resident());
    const auto own = static_cast<unsigned>(Shape::block_rank());
    arch::sync_block();
    if (own == waiting.first) {
      for_each_note([](uint64_t* /*note*/) { arch::fence_device(); });
      arch::sync_block();
      arch::fence_device();
      for_each_note([](uint64_t* note) { arch::store_relaxed(note, 0); });
    } else if (Shape::thread_rank() == 0) {
      wait_for_first(own);
    }
    arch::sync_block();
  }

 private:
  COHORT_DEVICE uint64_t note_of(unsigned block) const {
    constexpr unsigned lap_bits = 2;  // tell apart the blocks of one launch that share a line
    return (arch::grid_record() / sizeof(uint64_t) << lap_bits | block / barrier_lines) << block_span_bits |
           pack(waiting);
  }

  COHORT_DEVICE static uint64_t* line_of(unsigned block) {
    const unsigned start = static_cast<unsigned>(arch::grid_record() / sizeof(uint64_t)) * golden_ratio;
    return detail::barrier_line(arch::multiply_high(start, barrier_lines) + block);
  }

  COHORT_DEVICE void wait_for_first(unsigned own) const {
    uint64_t* line = line_of(own);
    arch::fence_device();
    unsigned place = 0;
    while (arch::compare_and_swap(line + place, uint64_t{0}, note_of(own)) != 0) place = (place + 1) % notes_a_line;
    while (arch::load_relaxed(line + place) == note_of(own)) arch::pause();
    arch::fence_device();
  }

  // Waits for the note of each block but the first, and calls `visit` with its address. A note is nearly always the
  // first word of its line, so that word is tried first.
  template <class Visit>
  COHORT_DEVICE void for_each_note(Visit visit) const {
    COHORT_NO_UNROLL
    for (unsigned i = 1 + Shape::thread_rank(); i < waiting.count; i += Shape::block_size()) {
      uint64_t* line = line_of(waiting.first + i);
      const uint64_t wanted = note_of(waiting.first + i);
      unsigned found = arch::load_relaxed(line) == wanted ? 1 : 0;
      while (found == 0) {
        arch::pause();
        COHORT_UNROLL
        for (unsigned place = 0; place < notes_a_line; ++place)
          found |= (arch::load_relaxed(line + place) == wanted ? 1U : 0U) << place;
      }
      visit(line + arch::lowest_bit(found));
    }
  }
};

}  // namespace cohort::detail
