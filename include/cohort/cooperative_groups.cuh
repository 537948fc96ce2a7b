// Lets a group be built from the matching cooperative_groups handle:
//
//   cohort::this_block block{cooperative_groups::this_thread_block()};
//   cohort::coalesced_group lanes{cooperative_groups::coalesced_threads()};
//   auto eight = cohort::tile(cooperative_groups::tiled_partition<8>(parent));
//
// It is apart from group.cuh because <cooperative_groups.h> is slow to compile, and needs a CUDA compiler.
#pragma once

#include <cohort/group/groups.cuh>

#ifndef COHORT_SIMULATOR
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

namespace cohort::detail {

template <class Parent>
struct hierarchy_of<thread_level, cooperative_groups::thread_block_tile<1, Parent>>
    : hierarchy_of<thread_level, hierarchy<>> {};

template <class Parent>
struct hierarchy_of<warp_level, cooperative_groups::thread_block_tile<warp_size, Parent>>
    : hierarchy_of<warp_level, hierarchy<>> {};

template <>
struct hierarchy_of<block_level, cooperative_groups::thread_block> : hierarchy_of<block_level, hierarchy<>> {};

// cluster_group is declared only for sm_90 and later, so it is recognised by a member that no other handle has.
template <class Handle>
  requires requires(const Handle& handle) { handle.query_shared_rank(nullptr); }
struct hierarchy_of<cluster_level, Handle> : hierarchy_of<cluster_level, hierarchy<>> {};

template <>
struct hierarchy_of<grid_level, cooperative_groups::grid_group> : hierarchy_of<grid_level, hierarchy<>> {};

template <>
struct foreign_lanes<cooperative_groups::coalesced_group> {
  COHORT_DEVICE static unsigned of(const cooperative_groups::coalesced_group& handle) {
    return cooperative_groups::reduce(handle, 1U << team_t<this_warp<>>::lane(),
                                      cooperative_groups::bit_or<unsigned>{});
  }
};

}  // namespace cohort::detail

namespace cohort::inline COHORT_ABI {

// The same threads as the handle. A tile of over 32 takes a named barrier, and may need a description of its block,
// such as `max_block_size<256>()`, for its id.
template <unsigned N, class Parent, class... Description>
  requires requires(const Description&... block) { this_block{block...}; }
COHORT_NODISCARD COHORT_DEVICE auto tile(const cooperative_groups::thread_block_tile<N, Parent>& /*handle*/,
                                         const Description&... block) {
  return cohort::tile<N>(this_block{block...});
}

}  // namespace cohort::inline COHORT_ABI
#endif
