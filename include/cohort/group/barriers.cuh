// The barriers that a team can wait at. Each has these members:
//
//   sync()                  waits for all members, which may call from different places in the code
//   sync_aligned()          the same, for members that are all at one instruction
//   arrive(), wait(token)   a sync in two halves
//   barrier_ids             the mask of the hardware's named barriers that it takes
//   shares_barrier          whether the team's siblings wait at it too
//   warps_in_step           whether all lanes of a member's warp, members or not, make the same collective calls
#pragma once

#include <cohort/arch/cluster.cuh>
#include <cohort/arch/warp.cuh>
#include <cohort/base/checks.cuh>
#include <cohort/group/concepts.cuh>

namespace cohort::detail {

struct no_token {};

// The base class of the barriers, with their defaults. They suit hardware that cannot split a sync: `arrive` does
// nothing, and `wait` is the whole sync.
template <class Barrier>
struct unsplit_barrier {  // NOLINT(bugprone-crtp-constructor-accessibility): barriers are aggregates
  static constexpr unsigned barrier_ids = 0;
  static constexpr bool shares_barrier = false;
  static constexpr bool warps_in_step = false;

  COHORT_DEVICE void sync_aligned() const { static_cast<const Barrier*>(this)->sync(); }
  COHORT_DEVICE no_token arrive() const { return {}; }
  COHORT_DEVICE void wait(no_token /*token*/) const { static_cast<const Barrier*>(this)->sync(); }
};

// The barrier of some lanes of one warp.
struct lane_barrier : unsplit_barrier<lane_barrier> {
  unsigned waiting_lanes;

  COHORT_DEVICE void sync() const { arch::sync_lanes(waiting_lanes); }
};

COHORT_DEVICE void require_cooperative(bool is_so) {
  COHORT_REQUIRE(is_so,
                 "a grid can sync or exchange values only in a cooperative launch; use cudaLaunchCooperativeKernel");
}

COHORT_DEVICE void check_none_exited([[maybe_unused]] bool all_are_here) {
  COHORT_CHECK(all_are_here,
               "every member must call a collective, but some have exited; keep them, and pass valid{n} or a neutral "
               "value");
}

// The barrier of a whole thread, warp, block, cluster or grid.
template <class Level>
struct level_barrier : unsplit_barrier<level_barrier<Level>> {
  COHORT_DEVICE void sync() const {
    // Lanes that a short last warp lacks are not waited for.
    if constexpr (is_same_v<Level, warp_level>) arch::sync_lanes(all_lanes);
    if constexpr (is_same_v<Level, block_level>) arch::sync_block();
    if constexpr (is_same_v<Level, grid_level>) {
      require_cooperative(arch::is_cooperative() && arch::grid_may_be_resident());
      arch::sync_grid();
    }
  }

  // The sync that collectives use. Every thread must call those, so a checked build tests that none has exited the
  // block.
  COHORT_DEVICE void sync_aligned() const {
    if constexpr (is_same_v<Level, block_level> && checked) {
      const arch::xyz shape = arch::block_shape();
      check_none_exited(arch::sync_block_count(true) == shape.x * shape.y * shape.z);
    } else if constexpr (is_same_v<Level, block_level>) {
      arch::sync_block_aligned();
    } else {
      sync();
    }
  }
};

template <>
struct level_barrier<cluster_level> : unsplit_barrier<level_barrier<cluster_level>> {
  COHORT_DEVICE static no_token arrive() {
    arch::arrive_cluster();
    return {};
  }
  COHORT_DEVICE static void wait(no_token /*token*/) { arch::wait_cluster(); }
  COHORT_DEVICE static void sync() { wait(arrive()); }
};

// One of the hardware's named barriers, with an id from First to Last.
template <unsigned First, unsigned Last>
struct named_barrier : unsplit_barrier<named_barrier<First, Last>> {
  static constexpr unsigned barrier_ids = low_bits(Last + 1) & ~low_bits(First);

  unsigned offset;  // of the id from First
  unsigned waiting_threads;

  COHORT_DEVICE void sync() const {
    if constexpr (Last >= last_barrier_id - 1 && First < Last) {
      arch::sync_named(First + offset, waiting_threads);  // the kernel reserves every barrier either way
    } else {
      sync_among<First, Last>();
    }
  }

  // Finds the id by a binary search over constants. An id in a register would make the kernel reserve all 16 barriers.
  template <unsigned Low, unsigned High>
  COHORT_DEVICE void sync_among() const {
    if constexpr (Low == High) {
      arch::sync_named<Low>(waiting_threads);
    } else if (arch::warp_agrees(offset <= (Low + High) / 2 - First)) {
      sync_among<Low, (Low + High) / 2>();
    } else {
      sync_among<(Low + High) / 2 + 1, High>();
    }
  }
};

// A larger group's barrier, at which all siblings wait together. They may reach it from different instructions.
// `WarpsInStep` says whether every lane of a member's warp makes the same collective calls.
template <class Barrier, bool WarpsInStep = false>
struct borrowed_barrier : Barrier {
  static constexpr bool shares_barrier = true;
  static constexpr bool warps_in_step = WarpsInStep;

  COHORT_DEVICE void sync_aligned() const { this->sync(); }
};

}  // namespace cohort::detail
