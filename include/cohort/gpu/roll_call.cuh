// A barrier across the blocks of a launch that is not cooperative. The blocks first answer a roll call (an occupancy
// discovery protocol). Those that start in time take part, and the others leave at once, so the barrier never waits for
// a block that has not started.
#pragma once

#include <cohort/gpu/kernel.cuh>

namespace cohort::detail {

// Finds which blocks take part, through one 64-bit word of global memory that starts as zero. The lower half of the
// word counts the blocks that have answered. The upper half stays zero unless the roll is closed early, and then holds
// the number that answered in time.
class roll_call {
 public:
  // All threads of a block call this, and it syncs them. Up to `expected` blocks call, and `expected` is at least 1.
  // `polls` is the time that one block would need for the whole job, measured in reads of the word.
  COHORT_DEVICE roll_call(uint64_t* word, unsigned expected, uint64_t polls) {
    if (expected == 1) return;
    auto& answer = *reinterpret_cast<uint2*>(arch::static_shared<roll_call, sizeof(uint2)>());
    if (arch::thread_index().x == 0) answer = attend(word, expected, polls);
    arch::sync_block_aligned();
    rank = answer.x;
    present = answer.y;
  }

  unsigned rank = 0;  // a block that is late has `rank >= present`
  unsigned present = 1;

 private:
  // Answers the roll call, and gives this block's rank and the number of blocks present. The first block to answer
  // closes the roll once it has waited about as long as doing without the missing blocks would cost.
  COHORT_DEVICE static uint2 attend(uint64_t* word, unsigned expected, uint64_t polls) {
    constexpr unsigned least_polls = 8;
    uint64_t seen = arch::atomic_add(word, uint64_t{1}) + 1;
    const unsigned own = static_cast<unsigned>(seen) - 1;
    COHORT_NO_UNROLL
    for (uint64_t waited = 0; seen >> 32 == 0 && seen < expected; ++waited) {
      const bool is_enough =
          waited >= least_polls && (waited - least_polls) * seen * expected >= polls * (expected - seen);
      if (own == 0 && is_enough) arch::compare_and_swap(word, seen, seen << 32 | seen);
      arch::pause();
      seen = arch::load_relaxed(word);
    }
    return {own, seen >> 32 == 0 ? expected : static_cast<unsigned>(seen >> 32)};
  }
};

// A barrier for `blocks` blocks that have all started. The counter starts as zero. A block must make all its syncs
// through one copy of this object, since `passed` counts them.
struct counting_barrier {
  uint64_t* counter;
  unsigned blocks;
  mutable unsigned passed = 0;

  COHORT_DEVICE void sync_aligned() const {
    arch::sync_block_aligned();
    ++passed;
    if (arch::thread_index().x == 0) {
      arch::add_releasing(counter, 1);
      while (arch::load_acquiring(counter) < uint64_t{passed} * blocks) arch::pause();
    }
    arch::sync_block_aligned();
  }
};

}  // namespace cohort::detail
