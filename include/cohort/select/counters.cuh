// What the radix selection and its sort share: counting in a block, or in the first block of a cluster.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort::detail {

template <class Team>
COHORT_DEVICE bool is_first_block() {
  return Team::within_block || arch::block_rank_in_cluster() == 0;
}

template <class Team, class T>
COHORT_DEVICE T* in_first_block(T* own) {
  return Team::within_block ? own : arch::in_block(own, 0);
}

// A sync of a whole block or cluster that is enough unless a block has written to another's memory.
template <class Team>
COHORT_DEVICE void sync_own_writes() {
  if constexpr (Team::within_block) {
    arch::sync_block_aligned();
  } else {
    arch::sync_cluster_shared();
  }
}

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
