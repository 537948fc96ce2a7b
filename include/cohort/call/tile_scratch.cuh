// Scratch for a whole tile, of which any member may touch any byte between a sync at the start and one at the end. A
// whole block skips the first, since only whole blocks use its pools.
#pragma once

#include <cohort/call/scratch_layout.cuh>

namespace cohort::detail {

// All that a histogram takes automatically. Needs from `large_need` up to this share one pool, as no two would fit.
inline constexpr size_t large_pool = size_t{32} * 1024;
inline constexpr size_t large_need = size_t{12} * 1024;

// The fewest threads that a contiguous team's slices can add up from.
template <class Team>
inline constexpr unsigned granule = !Team::contiguous              ? 1
                                    : is_static(Team::static_size) ? static_cast<unsigned>(Team::static_size)
                                    : Team::whole_warps            ? warp_size
                                                                   : 1;

// The size of the automatic pool for `Layout`, whose `bytes(threads)` grows no faster than the threads.
template <class Layout, class Team>
COHORT_CONSTEXPR size_t tile_pool_size() {
  if constexpr (Team::whole_block) {
    constexpr size_t bytes = padded(Layout::bytes(Team::max_size));
    return bytes > large_need && bytes <= large_pool ? large_pool : bytes;
  } else {
    return padded(ceil_div(Layout::bytes(granule<Team>), granule<Team>)) * Team::shape::max_warps * warp_size;
  }
}

template <size_t Slice>
struct tile_pool;

// Memory in which `Layout` lies, automatic or not. The call must end with a sync of the team.
template <class Layout, class Team, class Memory>
COHORT_DEVICE auto tile_scratch([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
  using whole = call_memory<scratch_span>;
  constexpr size_t bytes = detail::tile_pool_size<Layout, Team>();
  if constexpr (Memory::is_explicit) {
    return whole{memory.scratch, {}};
  } else if constexpr (Team::whole_block) {
    return whole{{detail::automatic_pool<tile_pool<0>, bytes>(), bytes}, {}};
  } else {
    constexpr size_t slice = bytes / (Team::shape::max_warps * warp_size);
    unsigned char* pool = detail::automatic_pool<tile_pool<slice>, bytes>();
    team.sync_aligned();
    if constexpr (Team::contiguous) {
      return whole{{pool + team.thread_at(0) * slice, round_up(team.size(), granule<Team>) * slice}, {}};
    } else {
      return call_memory<scratch_span, absent, slice>{{pool, slice}, {}};
    }
  }
}

// For a shortcut that a verb can do without: the caller's scratch, or automatic scratch if its pool is at most `Limit`
// bytes, or else `absent`. The verb tests whether it is large enough.
template <class Layout, size_t Limit, class Team, class Memory>
COHORT_DEVICE auto optional_tile_scratch([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
  if constexpr (!Team::within_block || !Team::contiguous || Team::kind == reach::self || Layout::bytes(1) == 0) {
    return absent{};
  } else if constexpr (Memory::is_explicit ||
                       (allows_automatic_scratch && detail::tile_pool_size<Layout, Team>() <= Limit)) {
    if constexpr (Memory::is_explicit) detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
    return detail::tile_scratch<Layout>(team, memory);
  } else {
    return absent{};
  }
}

}  // namespace cohort::detail
