// Where a thread's items stand among its group's, and which threads and items hold data.
#pragma once

#include <cohort/detail/data.cuh>

namespace cohort::detail {

// Which threads have data: all of them, or as an integer the first so many.
struct everyone {};

template <class Index, class Active>
COHORT_DEVICE bool is_among([[maybe_unused]] Index rank, [[maybe_unused]] Active active) {
  if constexpr (is_same_v<Active, everyone>) {
    return true;
  } else {
    return rank < active;
  }
}

template <class Team, class Active>
COHORT_DEVICE auto count_active([[maybe_unused]] const Team& team, [[maybe_unused]] Active active) {
  if constexpr (is_same_v<Active, everyone>) {
    return team.size();
  } else {
    return active;
  }
}

// How many of the `size` threads from rank `first` on are active.
template <class Index, class Active>
COHORT_DEVICE auto active_within(Active active, [[maybe_unused]] Index first, [[maybe_unused]] unsigned size) {
  if constexpr (is_same_v<Active, everyone>) {
    return active;
  } else {
    return static_cast<unsigned>(active <= first ? 0 : lesser<Index>(active - first, size));
  }
}

// Where a thread's N items stand in its group's sequence, and which of them hold data. The items form `rows` runs, and
// the runs of one row lie side by side in rank order. Blocked items are one row.
template <class Index, size_t N, size_t Run, bool Full>
struct placement {
  static_assert(N % Run == 0, "cohort: striped_by<V> needs a number of items that V divides");
  static constexpr unsigned run = Run;
  static constexpr unsigned rows = N / Run;
  static constexpr bool full = Full;

  Index rank;
  Index size;
  Index count;  // of positions that hold data

  COHORT_DEVICE Index position(unsigned k) const { return (k / run * size + rank) * run + k % run; }

  // The middle test is implied by the last, but it folds to a constant when the caller's count is the tile's size.
  COHORT_DEVICE bool holds(unsigned k) const { return Full || (count == size * N) | (position(k) < count); }

  // The thread and the item at a position.
  COHORT_DEVICE Index rank_at(Index at) const { return rows == 1 ? at / run : at / run % size; }
  COHORT_DEVICE Index item_at(Index at) const { return (rows == 1 ? 0 : at / run / size * run) + at % run; }

  // The threads that have data in a row.
  COHORT_DEVICE auto active([[maybe_unused]] unsigned row = 0) const {
    if constexpr (Full) {
      return everyone{};
    } else {
      const Index runs = ceil_div(count, run);
      return runs <= row * size ? Index{0} : lesser(runs - row * size, size);
    }
  }

  // The same data in another layout.
  template <size_t NewRun>
  COHORT_DEVICE auto as() const {
    return placement<Index, N, NewRun == 0 ? N : NewRun, Full>{rank, size, count};
  }
};

template <size_t N, class Team, class... Options>
COHORT_DEVICE auto place_items(const Team& team, [[maybe_unused]] const Options&... options) {
  using index = typename Team::index_type;
  constexpr size_t run = picked_t<kinds::layout, Options..., blocked>::run;
  index count = team.size() * static_cast<index>(N);
  if constexpr (given<kinds::valid, Options...>) {
    const uint64_t stated = detail::pick<kinds::valid>(options...).count;
    COHORT_CHECK(stated <= count,
                 "valid{n} names more data than the items hold; n must be from 0 to the group's size times the items "
                 "a thread");
    count = static_cast<index>(stated);
  }
  return placement<index, N, run == 0 ? N : run, !given<kinds::valid, Options...>>{team.thread_rank(), team.size(),
                                                                                   count};
}

// The layout that to_striped or to_blocked asks for; without them, the same.
template <class Placement, class... Options>
COHORT_DEVICE auto new_placement(const Placement& where, const Options&... /*options*/) {
  return where.template as<picked_t<kinds::new_layout, Options..., new_layout<Placement::run>>::run>();
}

}  // namespace cohort::detail
