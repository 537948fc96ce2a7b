// Arrangements of items (blocked, striped, or striped in runs): the position of each of a thread's items in the
// sequence that its group holds, and which threads and items hold data.
#pragma once

#include <cohort/call/data.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// An `Active` argument says which threads hold data. It is either `everyone`, or an integer n for the first n ranks.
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
    return static_cast<unsigned>(active <= first ? 0 : min_of<Index>(active - first, size));
  }
}

// The positions of a thread's N items in its group's sequence, and which of them hold data. The items form runs of
// `Run` consecutive positions. Run s of every thread, side by side in rank order, makes stripe s.
// Blocked items are a single stripe. `Full` says that every item holds data.
template <class Index, size_t N, size_t Run, bool Full>
struct arrangement {
  static_assert(N % Run == 0, "cohort: striped_by<V> needs a number of items that V divides");
  static constexpr unsigned run = Run;
  static constexpr unsigned stripes = N / Run;
  static constexpr bool full = Full;

  Index rank;
  Index size;
  Index count;  // how many positions hold data

  COHORT_DEVICE Index position(unsigned k) const { return (k / run * size + rank) * run + k % run; }

  // Whether item k holds data. `count == size * N` changes no answer, but it folds to a constant when the caller's
  // count is the tile's size.
  COHORT_DEVICE bool holds(unsigned k) const { return Full || (count == size * N) | (position(k) < count); }

  // How many items hold data in the run that starts at item `begin`.
  COHORT_DEVICE unsigned held_from(unsigned begin) const {
    const Index at = position(begin);
    return Full ? run : static_cast<unsigned>(min_of<Index>(max_of(count, at) - at, run));
  }

  // The rank of the thread that holds a position, and which of its items that is.
  COHORT_DEVICE Index rank_at(Index at) const { return stripes == 1 ? at / run : at / run % size; }
  COHORT_DEVICE Index item_at(Index at) const { return (stripes == 1 ? 0 : at / run / size * run) + at % run; }

  // The threads that hold data in a stripe, as an `Active` value.
  COHORT_DEVICE auto active([[maybe_unused]] unsigned stripe = 0) const {
    if constexpr (Full) {
      return everyone{};
    } else {
      const Index runs = ceil_div(count, run);
      return runs <= stripe * size ? Index{0} : min_of(runs - stripe * size, size);
    }
  }

  // The arrangement of the same positions in runs of `NewRun`. A run of 0 means blocked.
  template <size_t NewRun>
  COHORT_DEVICE auto as() const {
    return arrangement<Index, N, NewRun == 0 ? N : NewRun, Full>{rank, size, count};
  }
};

// The arrangement that `to_striped` or `to_blocked` asks for. Without those options it is the same as `where`.
template <class Arrangement, class... Options>
COHORT_DEVICE auto target_arrangement(const Arrangement& where, const Options&... /*options*/) {
  return where.template as<picked_t<kinds::new_arrangement, Options..., new_arrangement<Arrangement::run>>::run>();
}

}  // namespace detail

// The arrangement of this thread's N items under the options `valid` and `striped`. Item k is at `position(k)`, and
// holds data if `holds(k)`. `count` is the number of positions in the group that hold data.
template <detail::size_t N, class Group, class... Options>
  requires requires(const Group& g) { g.thread_rank(); }
COHORT_NODISCARD COHORT_DEVICE auto arrangement_of(const Group& g, [[maybe_unused]] const Options&... options) {
  using index = decltype(g.size());
  constexpr detail::size_t run = detail::picked_t<detail::kinds::arrangement, Options..., detail::blocked>::run;
  constexpr bool full = !detail::given<detail::kinds::valid, Options...>;
  index count = g.size() * static_cast<index>(N);
  if constexpr (!full) {
    const detail::uint64_t stated = detail::pick<detail::kinds::valid>(options...).count;
    COHORT_CHECK(stated <= count,
                 "valid{n} names more data than the items hold; n must be from 0 to the group's size times the items "
                 "a thread");
    count = static_cast<index>(stated);
  }
  return detail::arrangement<index, N, run == 0 ? N : run, full>{g.thread_rank(), g.size(), count};
}

}  // namespace cohort::inline COHORT_ABI
