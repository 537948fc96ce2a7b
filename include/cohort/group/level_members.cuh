// The members of a team that is one whole thread, warp, block, cluster or grid. part_members.cuh has the members of a
// part of a group. Both kinds offer:
//
//   static_count<U>, count<U>(), rank<U>()   the size and this thread's rank in units U, up to the group's own unit
//   member()                                 whether this thread belongs
//   thread_at(r)                             the rank in the block of the member with rank r; inside a block only
//   lanes()                                  the members as a lane mask; inside a warp only
//   blocks()                                 the members as a `block_span`; for blocks of a cluster or grid only
//
// and the compile-time facts that collectives dispatch on.
#pragma once

#include <cohort/group/cccl.cuh>

namespace cohort::detail {

// Consecutive blocks, by their ranks in the cluster or grid.
struct block_span {
  unsigned first;
  unsigned count;
};

// How many `Unit`s one `Level` holds, or `dynamic_extent` if the hierarchy does not tell.
template <class Unit, class Level, class Shape>
COHORT_CONSTEXPR size_t static_units() {
  constexpr size_t threads = Shape::block::volume;
  if constexpr (is_same_v<Unit, Level>) {
    return 1;
  } else if constexpr (is_same_v<Level, warp_level>) {
    return extent_divides(warp_size, threads) ? warp_size : threads < warp_size ? threads : dynamic_extent;
  } else if constexpr (is_same_v<Level, block_level>) {
    return is_same_v<Unit, warp_level> && is_static(threads) ? ceil_div(threads, warp_size) : threads;
  } else if constexpr (is_same_v<Unit, cluster_level>) {
    constexpr bool known = is_static(Shape::grid::volume) && is_static(Shape::cluster::volume);
    return known ? Shape::grid::volume / Shape::cluster::volume : dynamic_extent;
  } else {
    constexpr size_t blocks = is_same_v<Level, grid_level> ? Shape::grid::volume : Shape::cluster::volume;
    return extent_product(blocks, detail::static_units<Unit, block_level, Shape>());
  }
}

template <class Level, class Hierarchy>
struct level_members {
  using hierarchy_type = Hierarchy;
  using shape = launch_shape<Hierarchy>;
  using index_type = conditional_t<is_same_v<Level, grid_level>, uint64_t, unsigned>;

  template <class Unit>
  static constexpr size_t static_count = detail::static_units<Unit, Level, shape>();

  static constexpr bool whole_block = is_same_v<Level, block_level>;
  static constexpr bool whole_cluster = is_same_v<Level, cluster_level>;
  static constexpr bool whole_grid = is_same_v<Level, grid_level>;
  // The members are consecutive whole blocks.
  static constexpr bool cluster_blocks = whole_cluster;
  static constexpr bool grid_blocks = whole_grid;
  static constexpr bool within_block = !whole_cluster && !whole_grid;
  // An upper bound on the number of members in one block.
  static constexpr unsigned max_size = is_same_v<Level, thread_level> ? 1
                                       : is_same_v<Level, warp_level> ? min_of(warp_size, shape::max_block)
                                                                      : shape::max_block;
  static constexpr bool within_warp = within_block && max_size <= warp_size;
  static constexpr bool whole_warps = within_block && !is_same_v<Level, thread_level>;
  // The members are whole warps, each of which has all 32 lanes.
  static constexpr bool full_warps = whole_warps && extent_divides(warp_size, shape::block::volume);
  // Members are consecutive threads of the block.
  static constexpr bool contiguous = true;
  // A divisor of the first member's rank in the block; 0 if that rank is 0.
  static constexpr size_t alignment = is_same_v<Level, thread_level> ? 1 : is_same_v<Level, warp_level> ? warp_size : 0;

  template <class Unit>
  COHORT_DEVICE static index_type count() {
    if constexpr (whole_cluster || is_same_v<Unit, cluster_level>) shape::require_clusters();
    if constexpr (is_static(static_count<Unit>)) {
      return static_cast<index_type>(static_count<Unit>);
    } else if constexpr (is_same_v<Level, warp_level>) {
      return min_of(warp_size, shape::block_size() - thread_at(0));
    } else if constexpr (whole_block) {
      return is_same_v<Unit, warp_level> ? ceil_div(shape::block_size(), warp_size) : shape::block_size();
    } else if constexpr (is_same_v<Unit, cluster_level>) {
      return shape::template volume<uint64_t>(arch::grid_shape_in_clusters());
    } else if constexpr (whole_cluster) {
      return shape::cluster_size() * level_members<block_level, Hierarchy>::template count<Unit>();
    } else {
      return shape::grid_size() * level_members<block_level, Hierarchy>::template count<Unit>();
    }
  }

  template <class Unit>
  COHORT_DEVICE static index_type rank() {
    if constexpr (whole_cluster || is_same_v<Unit, cluster_level>) shape::require_clusters();
    if constexpr (is_same_v<Unit, Level>) {
      return 0;
    } else if constexpr (is_same_v<Level, warp_level>) {
      return shape::thread_rank() % warp_size;
    } else if constexpr (whole_block) {
      return is_same_v<Unit, warp_level> ? shape::thread_rank() / warp_size : shape::thread_rank();
    } else if constexpr (is_same_v<Unit, cluster_level>) {
      return shape::template linear<uint64_t>(arch::cluster_index(), arch::grid_shape_in_clusters());
    } else {
      using in_block = level_members<block_level, Hierarchy>;
      const auto blocks_before =
          static_cast<index_type>(whole_cluster ? arch::block_rank_in_cluster() : shape::block_rank());
      return blocks_before * in_block::template count<Unit>() + in_block::template rank<Unit>();
    }
  }

  COHORT_DEVICE static bool member() { return true; }
  COHORT_DEVICE static block_span blocks() { return {0, static_cast<unsigned>(count<block_level>())}; }

  COHORT_DEVICE static unsigned thread_at(unsigned member_rank) {
    return shape::thread_rank() - static_cast<unsigned>(rank<thread_level>()) + member_rank;
  }

  COHORT_DEVICE static unsigned lanes() {
    return low_bits(static_cast<unsigned>(count<thread_level>())) << (thread_at(0) % warp_size);
  }
};

}  // namespace cohort::detail
