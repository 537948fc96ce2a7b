// An exclusive sum of counters in shared memory, which turns the sizes of bins into their offsets. It is a raking scan:
// each thread sums some consecutive counters, and the block scans those sums.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort::detail {

// Calls `visit(i, before, here)` for each of `count` counters, where `before` is the sum of the counters before i, and
// `here` is the value of counter i. `visit` may overwrite that counter.
template <class Block, class Memory, class Visit>
COHORT_DEVICE void scan_counters(const Block& block, const unsigned* counters, unsigned count, const Memory& memory,
                                 Visit visit) {
  const unsigned counters_a_thread = ceil_div(count, block.size()) | 1;  // odd, so that lanes start in different banks
  const unsigned first = block.thread_rank() * counters_a_thread;
  unsigned own = 0;
  for (unsigned step = 0; step < counters_a_thread; ++step) {
    if (first + step < count) own += counters[first + step];
  }
  unsigned before = detail::scan_values<scan_mode{}>(block, own, plus_op{}, everyone{}, memory).prefix.value;
  for (unsigned step = 0; step < counters_a_thread; ++step) {
    if (first + step >= count) continue;
    const unsigned here = counters[first + step];
    visit(first + step, before, here);
    before += here;
  }
}

}  // namespace cohort::detail
