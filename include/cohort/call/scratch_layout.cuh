// Scratch layouts. A layout is a type that describes the arrays that an algorithm keeps in scratch. `bytes(threads)`
// gives their size, and `in(team, memory)` gives access to them.
//
// Automatic scratch is a static pool for each kind of array. It is divided by position in the block, so disjoint groups
// never use the same bytes. Calls that ask for the same pool share it, and are safe back to back as long as each keeps
// the `slot_rule` of its layout.
#pragma once

#include <cohort/call/memory.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// An array in scratch with `PerOwner` values for each owner, indexed in rank order. An owner is a thread or a warp
// (`Owner` is 1 or 32). The values are contiguous if `Slice` is 0. Otherwise each owner has a slice of that many bytes,
// indexed by its position in the block.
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

// When a call may touch the slots, so that the next call can reuse them with no sync between.
enum class slot_rule : unsigned char {
  own,     // before its first sync a member writes only its own slots, and after its last it reads no others
  results  // written only between the call's syncs, so that each warp may read its own after the last
};

template <class Tag, unsigned Owner, size_t Slice>
struct slot_pool;

// The layout of a `slot_array`.
template <class T, size_t PerOwner, unsigned Owner, slot_rule Rule>
struct slot_layout {
  COHORT_CONSTEXPR static size_t bytes(unsigned threads) { return padded(slice * ceil_div(threads, Owner)); }

  template <class Team, class Memory>
  COHORT_DEVICE static auto in(const Team& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_explicit) {
      return slot_array<T, PerOwner, Team, Owner, Memory::slice>{team, memory.scratch.data};
    } else {
      // A whole block's results have a pool to themselves, so any warp may read the results of any other.
      using tag = conditional_t<Rule == slot_rule::own, void, cuda::std::bool_constant<Team::whole_block>>;
      unsigned char* pool = detail::automatic_pool<slot_pool<tag, Owner, slice>, bytes(Team::shape::max_block)>();
      if constexpr (Team::contiguous) {
        return slot_array<T, PerOwner, Team, Owner, 0>{team, pool + team.thread_at(0) / Owner * slice};
      } else {
        return slot_array<T, PerOwner, Team, Owner, slice>{team, pool};
      }
    }
  }

  // `in` for a verb's own group and options. It also makes the checks that every call gets.
  template <group Group, class... Options>
  COHORT_NODISCARD COHORT_DEVICE static auto take(const Group& g, const Options&... options) {
    static_assert(team_t<Group>::within_block,
                  "cohort: shared memory serves a group inside a block; pass this_block, or a part of it");
    static_assert(Owner == 1 || team_t<Group>::whole_warps, "cohort: per_warp needs whole warps; use per_thread");
    detail::require_plain_bytes<T>();
    const auto team = detail::team_of(g);
    return in(team, detail::memory_for<slot_layout>(team, options...));
  }

 private:
  static constexpr size_t slice = PerOwner * sizeof(T);
};

// Slots for each warp under `slot_rule::results`. A call that has read them ends with `finish_reading`.
template <class T, size_t N = 1>
using results_per_warp = slot_layout<T, N, warp_size, slot_rule::results>;

// Scratch that the caller gave must be free on return, which costs one more sync.
template <class Team, class Memory>
COHORT_DEVICE void finish_reading([[maybe_unused]] const Team& team, const Memory& /*memory*/) {
  if constexpr (Memory::is_explicit) team.sync_aligned();
}

template <class Tag>
struct block_pool;

// A layout of `Bytes` bytes for the whole group. Only whole blocks take it from automatic scratch, so its pool is not
// divided among groups. `Tag` gives separate uses separate pools.
template <size_t Bytes, class Tag = void>
struct per_block {
  COHORT_CONSTEXPR static size_t bytes(unsigned /*threads*/) { return padded(Bytes); }

  template <class Team, class Memory>
  COHORT_DEVICE static unsigned char* in(const Team& /*team*/, [[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_explicit) {
      return memory.scratch.data;
    } else {
      return detail::automatic_pool<block_pool<Tag>, padded(Bytes)>();
    }
  }
};

using no_scratch = per_block<0>;

// `Layout`, placed after all of `Earlier`. Its size is that of both, so the last of a chain gives the size of the
// whole.
template <class Earlier, class Layout>
struct after {
  COHORT_CONSTEXPR static size_t bytes(unsigned threads) { return Earlier::bytes(threads) + Layout::bytes(threads); }

  // The memory that follows `Earlier`, to pass to another algorithm whose layout is `Layout`.
  template <class Team, class Memory>
  COHORT_DEVICE static Memory memory_in(const Team& team, const Memory& memory) {
    return memory.beyond(Earlier::bytes(team.size()));
  }

  template <class Team, class Memory>
  COHORT_DEVICE static auto in(const Team& team, const Memory& memory) {
    return Layout::in(team, memory_in(team, memory));
  }
};

// Layouts that use the same bytes at different times.
template <class... Layouts>
struct either {
  COHORT_CONSTEXPR static size_t bytes(unsigned threads) {
    size_t most = 0;
    ((most = max_of(most, Layouts::bytes(threads))), ...);
    return most;
  }
};

}  // namespace detail

// Scratch with N values for each member of a group, or for each warp of a group of whole warps. `take(g, options...)`
// gives an array with `get(i)` and `set(i, value)`, in which rank r owns i = r * N to r * N + N - 1. The array lies in
// the option `scratch{...}` if that is given, and otherwise in automatic scratch that no sibling group uses. Before its
// first sync a member may write only its own values, and after its last it may read no others.
template <class T, detail::size_t N = 1>
using per_thread = detail::slot_layout<T, N, 1, detail::slot_rule::own>;

template <class T, detail::size_t N = 1>
using per_warp = detail::slot_layout<T, N, detail::warp_size, detail::slot_rule::own>;

}  // namespace cohort::inline COHORT_ABI
