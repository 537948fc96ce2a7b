// What the radix selection and its sort share: counting in a block, or in the first block of a cluster.
#pragma once

#include <cohort/scan/counters.cuh>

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

}  // namespace cohort::detail
