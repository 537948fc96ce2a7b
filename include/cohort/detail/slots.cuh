// Scratch as the collectives see it: arrays with a few slots for each member, from lent or automatic memory.
//
// Automatic memory is a static pool that is divided by position in the block, so disjoint groups never meet in it.
// Calls that ask for the same pool share it, and stay safe back to back by one of two rules:
//
//   own_slots  Before its first sync a member writes only its own slots, and it reads no others after its last.
//   bulk       Any member may touch any slot between a sync at the start and one at the end. A whole block skips the
//              first, since its pools are used by whole blocks only.
#pragma once

#include <cohort/detail/verb.cuh>

namespace cohort::detail {

inline constexpr size_t static_shared_limit = size_t{48} * 1024;

// All that a histogram takes automatically. Needs from `large_need` up to this share one pool, as no two would fit.
inline constexpr size_t large_pool = size_t{32} * 1024;
inline constexpr size_t large_need = size_t{12} * 1024;

#ifdef COHORT_EXPLICIT_SCRATCH
inline constexpr bool allows_automatic_scratch = false;
#else
inline constexpr bool allows_automatic_scratch = true;
#endif

template <class Tag, size_t BytesNeeded>
COHORT_DEVICE unsigned char* automatic_pool() {
  static_assert(allows_automatic_scratch || BytesNeeded == 0,
                "cohort: COHORT_EXPLICIT_SCRATCH forbids automatic shared memory; pass scratch{...} to this call");
  static_assert(BytesNeeded <= static_shared_limit,
                "cohort: this call needs more than the 48 KB of static shared memory (BytesNeeded, beside this error); "
                "bound the block with max_block_size or block_dims, hold fewer items a thread, or pass scratch{...} in "
                "dynamic shared memory");
  return arch::static_shared<Tag, lesser(BytesNeeded, static_shared_limit)>();
}

// `PerOwner` values for each thread or warp (`Owner` is 1 or 32), indexed in rank order. They lie end to end, unless
// `Slice` is not 0: then each owner has a slice of that many bytes at its position in the block.
template <class T, size_t PerOwner, class Team, unsigned Owner, size_t Slice>
struct slot_array {
  Team team;
  unsigned char* base;

  COHORT_DEVICE unsigned char* address(unsigned index) const {
    if constexpr (Slice == 0) {
      return base + index * static_cast<unsigned>(sizeof(T));
    } else {
      return base + team.thread_at(index / PerOwner * Owner) / Owner * Slice + index % PerOwner * sizeof(T);
    }
  }

  COHORT_DEVICE T get(unsigned index) const { return detail::read_cell<T>(address(index)); }
  COHORT_DEVICE void set(unsigned index, const T& value) const { detail::write_cell(address(index), value); }
};

template <class Tag, unsigned Owner, size_t Slice>
struct own_slots_pool;

template <class T, size_t PerOwner, unsigned Owner, class Tag, class Team, class Memory>
COHORT_DEVICE auto own_slots(const Team& team, [[maybe_unused]] Memory& memory) {
  constexpr size_t slice = PerOwner * sizeof(T);
  if constexpr (Memory::is_lent) {
    return slot_array<T, PerOwner, Team, Owner, 0>{team, memory.scratch.take(ceil_div(team.size(), Owner) * slice)};
  } else {
    constexpr size_t bytes = detail::padded(ceil_div(Team::shape::max_block, Owner) * slice);
    unsigned char* pool = detail::automatic_pool<own_slots_pool<Tag, Owner, slice>, bytes>();
    if constexpr (Team::contiguous) {
      return slot_array<T, PerOwner, Team, Owner, 0>{team, pool + team.thread_at(0) / Owner * slice};
    } else {
      return slot_array<T, PerOwner, Team, Owner, slice>{team, pool};
    }
  }
}

template <class T, class Team, class Memory>
COHORT_DEVICE auto thread_slots(const Team& team, Memory& memory) {
  return detail::own_slots<T, 1, 1, void>(team, memory);
}

template <class T, size_t PerWarp = 1, class Team, class Memory>
COHORT_DEVICE auto warp_slots(const Team& team, Memory& memory) {
  return detail::own_slots<T, PerWarp, warp_size, void>(team, memory);
}

// Slots that are written only between a call's syncs, so that each warp may read its own after the last. A whole block
// has a pool to itself, and may read any. The call ends with `finish_reading`.
template <class T, size_t PerWarp = 1, class Team, class Memory>
COHORT_DEVICE auto result_slots(const Team& team, Memory& memory) {
  return detail::own_slots<T, PerWarp, warp_size, cuda::std::bool_constant<Team::whole_block>>(team, memory);
}

// Lent memory must be free on return, which costs one more sync.
template <class Team, class Memory>
COHORT_DEVICE void finish_reading([[maybe_unused]] const Team& team, const Memory& /*memory*/) {
  if constexpr (Memory::is_lent) team.sync_aligned();
}

COHORT_CONSTEXPR size_t thread_slots_size(size_t bytes_each, unsigned threads) { return padded(bytes_each * threads); }

COHORT_CONSTEXPR size_t warp_slots_size(size_t bytes_each, unsigned threads) {
  return padded(bytes_each * ceil_div(threads, warp_size));
}

// A group's bulk scratch, from which arrays are taken in turn.
template <class Team, size_t Slice>
struct arena {
  Team team;
  lent rest;

  template <class T, size_t PerThread>
  COHORT_DEVICE auto take() {
    const size_t owners = Slice == 0 ? team.size() : 1;
    return slot_array<T, PerThread, Team, 1, Slice>{team, rest.take(owners * PerThread * sizeof(T))};
  }

  // What has not been taken, for another collective to use.
  COHORT_DEVICE call_memory<lent> remainder() const
    requires(Slice == 0)
  {
    return {rest, {}};
  }
};

// The fewest threads that a contiguous team's slices can add up from.
template <class Team>
inline constexpr unsigned granule = !Team::contiguous              ? 1
                                    : is_static(Team::static_size) ? static_cast<unsigned>(Team::static_size)
                                    : Team::whole_warps            ? warp_size
                                                                   : 1;

// The size of the automatic pool for `Need`, whose `bytes(threads)` grows no faster than the threads.
template <class Need, class Team>
COHORT_CONSTEXPR size_t bulk_pool_size() {
  if constexpr (Team::whole_block) {
    constexpr size_t bytes = detail::padded(Need::bytes(Team::max_size));
    return bytes > large_need && bytes <= large_pool ? large_pool : bytes;
  } else {
    return detail::padded(ceil_div(Need::bytes(granule<Team>), granule<Team>)) * Team::shape::max_warps * warp_size;
  }
}

template <size_t Slice>
struct bulk_pool;

// The call must end with a sync of the team.
template <class Need, class Team, class Memory>
COHORT_DEVICE auto bulk(const Team& team, [[maybe_unused]] const Memory& memory) {
  constexpr size_t bytes = detail::bulk_pool_size<Need, Team>();
  if constexpr (Memory::is_lent) {
    return arena<Team, 0>{team, memory.scratch};
  } else if constexpr (Team::whole_block) {
    return arena<Team, 0>{team, {detail::automatic_pool<bulk_pool<0>, bytes>(), bytes}};
  } else {
    constexpr size_t slice = bytes / (Team::shape::max_warps * warp_size);
    unsigned char* pool = detail::automatic_pool<bulk_pool<slice>, bytes>();
    team.sync_aligned();
    if constexpr (Team::contiguous) {
      return arena<Team, 0>{team, {pool + team.thread_at(0) * slice, round_up(team.size(), granule<Team>) * slice}};
    } else {
      return arena<Team, slice>{team, {pool, slice}};
    }
  }
}

// For a shortcut that a verb can do without: the lent scratch, or automatic scratch if its pool is at most `Limit`
// bytes, or else `absent`. The caller tests whether it is large enough.
template <class Need, size_t Limit, class Team, class Memory>
COHORT_DEVICE auto optional_bulk([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
  if constexpr (!Team::within_block || !Team::contiguous || Team::kind == reach::self || Need::bytes(1) == 0) {
    return absent{};
  } else if constexpr (Memory::is_lent || (allows_automatic_scratch && detail::bulk_pool_size<Need, Team>() <= Limit)) {
    if constexpr (Memory::is_lent) detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
    return detail::bulk<Need>(team, memory).rest;
  } else {
    return absent{};
  }
}

// The need of one array.
template <size_t BytesEach>
struct each_thread {
  COHORT_CONSTEXPR static size_t bytes(unsigned threads) { return thread_slots_size(BytesEach, threads); }
};

}  // namespace cohort::detail
