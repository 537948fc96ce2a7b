// Rearranging the items of a team inside a block, through shared memory or by shuffles.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort::detail {

// The index in shared memory of position `index` of a tile of N values a thread. The XOR swizzle avoids bank conflicts
// in both blocked and striped accesses. It moves a value only within the N slots of the thread that owns it.
template <class T, size_t N>
COHORT_DEVICE unsigned swizzled(unsigned index) {
  constexpr size_t bytes_across_banks = 128;
  constexpr auto values_across_banks =
      static_cast<unsigned>(bytes_across_banks / max_of(gcd(sizeof(T), bytes_across_banks), sizeof(unsigned)));
  return index ^ (index / values_across_banks % static_cast<unsigned>(gcd(N, values_across_banks)));
}

// Items pass through scratch in fragments of at most a word, so the scratch does not grow with their size.
template <class T>
using fragment_t = conditional_t<sizeof(T) <= 2, unsigned_of<sizeof(T)>, unsigned>;

template <class T, size_t N>
using permute_layout = per_thread<fragment_t<T>, N>;

// Permutes items through scratch. Item k is written to position `to(k)` of the tile if `sends(k)`. Then item k is
// replaced by the value at position `from(k)` if `receives(k)`.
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

inline constexpr int most_items_pulled_by_shuffles = 2;

// Whether `pull` does without scratch. For few items, N * N shuffles are faster, and a single thread needs neither.
template <class Team, size_t N>
inline constexpr bool pulls_by_shuffles =
    Team::kind == reach::self || (Team::within_warp && N <= most_items_pulled_by_shuffles);

// A gather within a tile: item k becomes the value that was at position `from(k)`. `source` is the arrangement of the
// items before, and `target` after. `memory` is tile scratch. A team in one warp may pass `absent` instead, and pays N
// * N shuffles.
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
