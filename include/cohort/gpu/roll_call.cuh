// Lets the blocks of an ordinary launch sync. Those that start in time answer a roll call, and the others leave at
// once, so no block ever waits for one that has not started.
#pragma once

#include <cohort/gpu/kernel.cuh>

namespace cohort::detail {

// Its word is zero at the start. The lower half counts the blocks that have answered, and the upper half, once it is
// not zero, those that did so in time.
class roll_call {
 public:
  // The whole block calls, and syncs. Up to `expected` blocks do, which is at least 1, for a job that would take one of
  // them as long as `polls` reads of the word.
  COHORT_DEVICE roll_call(uint64_t* word, unsigned expected, uint64_t polls) {
    if (expected == 1) return;
    auto& answer = *reinterpret_cast<uint2*>(arch::static_shared<roll_call, sizeof(uint2)>());
    if (arch::thread_index().x == 0) answer = attend(word, expected, polls);
    arch::sync_block_aligned();
    rank = answer.x;
    present = answer.y;
  }

  unsigned rank = 0;  // a block that is late has a rank that is not below `present`
  unsigned present = 1;

 private:
  // The first block waits for the others about as long as their absence would cost.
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

// For `blocks` that have started. Its counter is zero at first, and all syncs go through one copy of this.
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
