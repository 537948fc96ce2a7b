// Scratch for a whole tile. Any member may touch any byte of it between a sync at the start of the call and one at the
// end. A whole block skips the first sync, since only whole blocks use its pools.
#pragma once

#include <cohort/call/scratch_layout.cuh>

namespace cohort::detail {

// `large_pool` is the most automatic scratch that a histogram takes. Any need above `large_need` and up to `large_pool`
// is rounded up to it, so that such calls share one pool instead of each adding its own to the kernel's 48 KB.
inline constexpr size_t large_pool = size_t{32} * 1024;
inline constexpr size_t large_need = size_t{12} * 1024;

// In an automatic pool each thread has a slice, and a contiguous team joins its members' slices. This is the fewest
// threads whose slices the team is sure to have.
template <class Team>
inline constexpr unsigned granule = !Team::contiguous              ? 1
                                    : is_static(Team::static_size) ? static_cast<unsigned>(Team::static_size)
                                    : Team::whole_warps            ? warp_size
                                                                   : 1;

// The size of the automatic pool for `Layout`. `Layout::bytes(threads)` must grow no faster than the number of threads.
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

// The memory for `Layout`, as explicit scratch: the caller's, or the team's slices of an automatic pool. The call must
// end with a sync of the team.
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

// `tile_scratch` for a faster path that a verb can do without. It gives the caller's scratch, or automatic scratch if
// the pool is at most `Limit` bytes, or else `absent`. The verb must test whether the scratch is large enough.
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
