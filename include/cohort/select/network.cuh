// A bitonic sort of entries in shared memory. It only exchanges them, so it loses none whatever a comparison says.
#pragma once

#include <cohort/group/team.cuh>

namespace cohort::detail {

// `array` has `get` and `set`. The team syncs before, and this syncs last. Every comparison ascends, so the entries
// that a power of two lacks act as the last.
template <class Team, class Array, class Precedes>
COHORT_DEVICE void sort_in_shared(const Team& team, const Array& array, unsigned count, Precedes precedes) {
  COHORT_NO_UNROLL
  for (unsigned width = 2; width / 2 < count; width *= 2) {
    COHORT_NO_UNROLL
    for (unsigned distance = width / 2; distance > 0; distance /= 2) {
      const unsigned mask = distance == width / 2 ? width - 1 : distance;
      COHORT_NO_UNROLL
      for (unsigned pair = team.thread_rank();; pair += team.size()) {
        const unsigned low = 2 * pair - (pair & (distance - 1));
        if (low >= count) break;
        if ((low ^ mask) >= count) continue;
        const auto a = array.get(low);
        const auto b = array.get(low ^ mask);
        if (!precedes(b, a)) continue;
        array.set(low, b);
        array.set(low ^ mask, a);
      }

      // The pairs of a full warp stay among its own 64 entries until a stage reaches further.
      const unsigned reach = distance == 1 ? width : distance;
      const bool is_last = distance == 1 && width >= count;
      if (Team::whole_block && team.size() % warp_size == 0 && reach <= warp_size && !is_last) {
        arch::sync_lanes(all_lanes);
      } else {
        team.sync_aligned();
      }
    }
  }
}

}  // namespace cohort::detail
