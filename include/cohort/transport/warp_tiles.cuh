// Cutting a range into warp tiles. A warp tile is the part of a team's tile that one warp holds as items, so its lanes
// can work on it with shuffles alone.
#pragma once

#include <cohort/transport/transfer.cuh>

namespace cohort::detail {

// The team that holds one warp tile: the team itself if it lies in one warp, and otherwise the caller's warp. If the
// team is not made of whole warps, each thread holds a warp tile of its own.
template <class Team>
using lanes_t =
    conditional_t<Team::within_warp, Team,
                  conditional_t<Team::kind == reach::threads, level_team<thread_level, typename Team::hierarchy_type>,
                                warp_team<local_team<Team>>>>;

template <class Team>
COHORT_DEVICE lanes_t<Team> lanes_of([[maybe_unused]] const Team& team) {
  if constexpr (Team::within_warp) {
    return team;
  } else {
    return {};
  }
}

// Consecutive positions of a range.
struct interval {
  uint64_t begin;
  unsigned count;
};

// Describes a warp tile: the lanes that hold it, the arrangement of their items, and its first position in the range.
template <class Lanes, class Arrangement>
struct warp_tile {
  Lanes lanes;
  Arrangement where;
  uint64_t begin;
};

// Broadcasts the item at `position` of a warp tile to all its lanes.
template <class WarpTile, class T, size_t N>
COHORT_DEVICE T item_of_warp_tile(const WarpTile& warp_tile, const cuda::std::array<T, N>& held, unsigned position) {
  T own = held[0];
  COHORT_UNROLL
  for (unsigned k = 1; k < N; ++k)
    detail::overwrite(own, detail::choose(k == warp_tile.where.item_at(position), held[k], own));
  return detail::read_lane(warp_tile.lanes, own, warp_tile.where.rank_at(position));
}

// Returns `condition`, which must be the same in all the lanes. For a whole warp it tells the compiler so, which keeps
// the warp converged in a branch on it.
template <class Lanes>
COHORT_DEVICE bool lanes_agree(const Lanes& /*lanes*/, bool condition) {
  return Lanes::whole_warps ? arch::warp_agrees(condition) : condition;
}

// COHORT_REQUIRE for a condition that is the same in all the lanes.
#define COHORT_REQUIRE_IN(lanes, condition, message) COHORT_REQUIRE(!detail::lanes_agree(lanes, !(condition)), message)

// Makes the warp tiles of a team, with `N` items a thread in runs of `Run`. `whole` makes a full one, whose positions
// need no bounds tests, and `partial` makes one of any length.
template <class Team, unsigned N, size_t Run>
class warp_tiler {
  static constexpr bool is_warp = lanes_t<Team>::whole_warps && Team::max_size >= warp_size;

 public:
  COHORT_DEVICE explicit warp_tiler(const Team& team) : lanes_(detail::lanes_of(team)) {}

  // `offset` is where in the team's tile this warp tile starts, given the caller's `rank` in the team. `capacity` is
  // how many positions a warp tile can hold.
  COHORT_DEVICE auto offset(typename Team::index_type rank) const { return (rank - lanes_.thread_rank()) * N; }
  COHORT_DEVICE unsigned capacity() const { return lanes_.size() * N; }

  COHORT_DEVICE bool is_whole(interval positions) const {
    return detail::lanes_agree(lanes_, positions.count == (is_warp ? warp_size * N : capacity()));
  }

  COHORT_DEVICE bool has_data(interval positions) const { return detail::lanes_agree(lanes_, positions.count > 0); }

  COHORT_DEVICE auto whole(interval positions) const {
    constexpr bool full = true;
    using where = arrangement<unsigned, N, Run, full>;
    if constexpr (is_warp) {
      return warp_tile<full_warp_team<Team>, where>{
          {}, {lanes_.thread_rank(), warp_size, warp_size * N}, positions.begin};
    } else {
      return warp_tile<lanes_t<Team>, where>{
          lanes_, {lanes_.thread_rank(), lanes_.size(), capacity()}, positions.begin};
    }
  }

  COHORT_DEVICE auto partial(interval positions) const {
    constexpr bool full = false;
    const unsigned size = is_static(lanes_t<Team>::static_size) ? lanes_.size() : arch::pinned(lanes_.size());
    return warp_tile<lanes_t<Team>, arrangement<unsigned, N, Run, full>>{
        lanes_, {arch::pinned(lanes_.thread_rank()), size, positions.count}, positions.begin};
  }

 private:
  lanes_t<Team> lanes_;
};

}  // namespace cohort::detail
