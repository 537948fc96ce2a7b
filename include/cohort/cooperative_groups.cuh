// Lets a `this_*` group be built from the matching cooperative_groups handle:
//
//   cohort::this_block block{cooperative_groups::this_thread_block()};
//
// It is apart from group.cuh because <cooperative_groups.h> is slow to compile, and needs a CUDA compiler.
#pragma once

#include <cohort/group/groups.cuh>

#ifndef COHORT_SIMULATOR
#include <cooperative_groups.h>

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

}  // namespace cohort::detail
#endif
