// Moving items between the positions of a team inside a block.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort::detail {

// Where position `index` lies in a tile of N values a thread, such that neither blocked nor striped accesses meet in a
// bank. It stays among its own thread's N.
template <class T, size_t N>
COHORT_DEVICE unsigned swizzled(unsigned index) {
  constexpr size_t bank_row = 128;
  constexpr auto in_row = static_cast<unsigned>(bank_row / max_of(gcd(sizeof(T), bank_row), sizeof(unsigned)));
  return index ^ (index / in_row % static_cast<unsigned>(gcd(N, in_row)));
}

// Items cross in fragments of at most a word, so the scratch does not grow with their size.
template <class T>
using fragment_t = conditional_t<sizeof(T) <= 2, unsigned_of<sizeof(T)>, unsigned>;

template <class T, size_t N>
using permute_layout = per_thread<fragment_t<T>, N>;

// Each item for which `sends(k)` holds goes to position `to(k)`; then each for which `receives(k)` holds is replaced by
// what is at `from(k)`.
template <class Team, class Memory, class Items, class Sends, class To, class Receives, class From>
COHORT_DEVICE void permute(const Team& team, const Memory& memory, Items& data, Sends sends, To to, Receives receives,
                           From from) {
  using T = element_t<Items>;
  using fragment = fragment_t<T>;
  constexpr unsigned n = item_count<Items>;
  constexpr size_t rounds = ceil_div(sizeof(T), sizeof(fragment));
  const auto tile = permute_layout<T, n>::in(team, memory);
  cuda::std::array<cuda::std::array<fragment, rounds>, n> fragments;
  COHORT_UNROLL
  for (unsigned k = 0; k < n; ++k)
    fragments[k] = detail::from_bytes<cuda::std::array<fragment, rounds>>(detail::copy_of(detail::item(data, k)));
  COHORT_UNROLL
  for (size_t round = 0; round < rounds; ++round) {
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) {
      if (sends(k)) tile.set(detail::swizzled<fragment, n>(to(k)), fragments[k][round]);
    }
    team.sync_aligned();
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) {
      if (receives(k)) fragments[k][round] = tile.get(detail::swizzled<fragment, n>(from(k)));
    }
    team.sync_aligned();
  }
  COHORT_UNROLL
  for (unsigned k = 0; k < n; ++k) {
    if (cuda::std::is_trivially_copy_assignable_v<T> || receives(k))
      detail::set_item(data, k, detail::from_bytes<T>(fragments[k]));
  }
}

// N * N shuffles beat scratch for so few items, and a thread alone needs neither.
template <class Team, size_t N>
inline constexpr bool pulls_by_shuffles = Team::kind == reach::self || (Team::within_warp && N <= 2);

// Items that lie as `source` says are arranged as `target` says, position `from(k)` of the one becoming item k of the
// other. `memory` is tile scratch; a team in one warp may go without, and pays N * N shuffles.
template <class Team, class Memory, class Items, class Source, class Target, class From>
COHORT_DEVICE void pull([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory, Items& data,
                        const Source& source, const Target& target, From from) {
  constexpr unsigned n = item_count<Items>;
  if constexpr (is_same_v<Memory, absent>) {
    const auto before = detail::copy_items<n>(data);
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) {
      const unsigned position = target.holds(k) ? from(k) : 0;
      COHORT_UNROLL
      for (unsigned j = 0; j < n; ++j) {
        const auto offered = detail::read_lane(team, before[j], source.rank_at(position));
        if (target.holds(k) && source.item_at(position) == j) detail::set_item(data, k, offered);
      }
    }
  } else {
    detail::permute(
        team, memory, data, [&](unsigned k) { return source.holds(k); }, [&](unsigned k) { return source.position(k); },
        [&](unsigned k) { return target.holds(k); }, from);
  }
}

// The scratch for `pull`, if it needs one.
template <class Layout, size_t N, class Team, class Memory>
COHORT_DEVICE auto scratch_for_pull([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
  if constexpr (pulls_by_shuffles<Team, N>) {
    return absent{};
  } else {
    return detail::tile_scratch<Layout>(team, memory);
  }
}

}  // namespace cohort::detail
