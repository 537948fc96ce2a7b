// Turning counters in shared memory into the places where their elements go.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort::detail {

// Calls `visit(i, before, here)` for each of `count` counters: the sum of those before it, and its own value, which
// `visit` may change.
template <class Block, class Memory, class Visit>
COHORT_DEVICE void scan_counters(const Block& block, const unsigned* counters, unsigned count, const Memory& memory,
                                 Visit visit) {
  const unsigned share = ceil_div(count, block.size()) | 1;  // odd, so that lanes start in different banks
  const unsigned first = block.thread_rank() * share;
  unsigned own = 0;
  for (unsigned step = 0; step < share; ++step) {
    if (first + step < count) own += counters[first + step];
  }
  unsigned before = detail::scan_values<scan_mode{}>(block, own, plus_op{}, everyone{}, memory).prefix.value;
  for (unsigned step = 0; step < share; ++step) {
    if (first + step >= count) continue;
    const unsigned here = counters[first + step];
    visit(first + step, before, here);
    before += here;
  }
}

}  // namespace cohort::detail
