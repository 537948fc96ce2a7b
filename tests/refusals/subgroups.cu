// Mappings, tiles and synchronizers.
#include <cohort/barrier.cuh>

using cohort::generic_group;
using cohort::gpu_thread;
using cohort::group_by;
using cohort::interwarp_synchronizer;
using cohort::warp;

using barrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void kernel(barrier (&three)[3], unsigned label) {
  const cohort::this_block block{cohort::block_dims<384>()};
  const cohort::this_block any_block;
  const generic_group thirds{warp, block, group_by<4>{}, interwarp_synchronizer<1>{}};
  const generic_group owner{gpu_thread, block, cohort::stride_by<3>{}, cohort::barrier_synchronizer{three}};
#if EMPTY_GROUP  // error: a group holds at least one unit
  generic_group{gpu_thread, block, cohort::take<0>{}}.sync();
#elif DOES_NOT_DIVIDE        // error: the group size does not divide the parent's
  generic_group{warp, block, group_by<5>{}, interwarp_synchronizer<1>{}}.sync();
#elif PAST_THE_END           // error: take and slice must stay inside the parent
  generic_group{warp, block, cohort::slice<12, 1>{}}.sync();
#elif UNIT_ABOVE_PARENT      // error: cannot be split in a unit above its own
  generic_group{warp, cohort::tile<64>(block), group_by<1>{}}.sync();
#elif PARTITION_OF_BLOCK     // error: a partition splits the threads of one warp
  generic_group{gpu_thread, block, cohort::labeled_partition{label}}.sync();
#elif LABELS_ACROSS_WARPS    // error: cannot be numbered across warps
  generic_group{gpu_thread, block, group_by<32>{} | cohort::labeled_partition{label}}.sync();
#elif RANK_IN_STRANGER       // error: a rank and a count only among its siblings
  label = thirds.rank(cohort::grid);
#elif ODD_TILE               // error: a tile's size divides 32 or is a multiple of it
  cohort::tile<12>(block).sync();
#elif TILE_OF_SCATTERED      // error: a tile needs a parent of consecutive threads
  cohort::tile<2>(owner).sync();
#elif TILE_ABOVE_PARENT      // error: this tile is larger than its parent can be
  cohort::tile<64>(cohort::this_warp{}).sync();
#elif TOO_MANY_TILES         // error: describe the block with block_dims or max_block_size
  cohort::tile<64>(any_block).sync();
#elif THREE_WARPS            // error: only aligned power-of-two tiles get barrier ids automatically
  cohort::tile<96>(block).sync();
#elif NO_SAFE_BARRIER        // error: pass barrier_synchronizer (any threads)
  generic_group{gpu_thread, block, group_by<6>{}}.sync();
#elif EVERY_SECOND_BLOCK     // error: only consecutive whole blocks of a cluster or grid get a barrier automatically
  generic_group{cohort::block, cohort::this_grid{}, cohort::stride_by<2>{}}.sync();
#elif GROUP_AS_UNIT          // error: a variable named block or warp hides it, so write cohort::block or cohort::warp
  generic_group{block, cohort::this_grid{}, group_by<2>{}}.sync();
#elif GROUP_AS_VIRTUAL_UNIT  // error: the first argument is a unit, not a group
  cohort::virtual_group{block, cohort::this_grid{}, group_by<2>{}}.sync();
#elif GROUP_AS_UNIT_OF_VIEW  // error: the first argument is a unit, not a group
  cohort::group_view{block, cohort::this_grid{}}.sync();
#elif LANES_ACROSS_WARPS     // error: lane_synchronizer cannot reach across warps
  cohort::tile<64>(block, cohort::lane_synchronizer{}).sync();
#elif ID_ZERO                // error: barrier ids run from 1 to 15
  cohort::tile<64>(block, interwarp_synchronizer<0>{}).sync();
#elif SIXTEENTH_ID           // error: too many groups for barrier ids 1 to 15
  cohort::tile<64>(cohort::this_block{cohort::block_dims<1024>()}, interwarp_synchronizer<1>{}).sync();
#elif PART_OF_A_WARP         // error: interwarp_synchronizer needs whole warps
  generic_group{gpu_thread, block, group_by<48>{}, interwarp_synchronizer<1>{}}.sync();
#elif IDS_OF_THE_PARENT      // error: overlap those of an enclosing group
  const generic_group first{warp, block, cohort::take<4>{}, interwarp_synchronizer<2>{}};
  cohort::tile<64>(first, interwarp_synchronizer<1>{}).sync();
#elif AUTOMATIC_AMONG_NAMED  // error: passes them to every multi-warp group
  cohort::tile<64>(thirds).sync();
#elif VIRTUAL_WITH_REST      // error: need an exhaustive mapping
  cohort::virtual_group{gpu_thread, block, cohort::take<7>{}}.sync();
#elif TOO_FEW_BARRIERS       // error: too few barriers
  generic_group{gpu_thread, block, group_by<96>{}, cohort::barrier_synchronizer{three}}.sync();
#elif NARROW_SCOPE           // error: the barrier's scope must cover the group
  generic_group{cohort::block, cohort::this_cluster{}, group_by<2>{}, cohort::barrier_synchronizer{three}}.sync();
#endif
  thirds.sync();
  any_block.sync();
  *cohort::dynamic_shared<unsigned>() = label;
}
