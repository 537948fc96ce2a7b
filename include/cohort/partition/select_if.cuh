// Compacting a range. Items are striped, so a ballot for each ranks the kept ones, and neighbours write side by side.
#pragma once

#include <cohort/move/columns.cuh>
#include <cohort/scan/sweep.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// Tells the kept elements of a warp tile from the rest. `Keep` is a predicate, or an iterator over flags.
template <unsigned N, class Input, class Keep>
struct selector {
  static_assert(N <= 32);
  static constexpr unsigned items = N;
  static constexpr size_t run = 1;
  using T = iterated_t<Input>;

  struct sifted {
    cuda::std::array<T, N> elements;
    unsigned kept;  // a bit for each item
    unsigned total;
  };

  Input in;
  mutable Keep keep;

  template <class WarpTile>
  COHORT_DEVICE sifted fetch(const WarpTile& warp_tile) const {
    sifted found{detail::read_items<N>(detail::advanced(in, warp_tile.begin), warp_tile.where), 0, 0};
    if constexpr (indexable<Keep>) {
      const auto flags = detail::read_items<N>(detail::advanced(keep, warp_tile.begin), warp_tile.where);
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) found.kept |= warp_tile.where.holds(k) && detail::is_set(flags[k]) ? 1U << k : 0;
    }
    return found;
  }

  template <class Start>
  COHORT_DEVICE void prefetch(Start start) const {
    start(in);
    if constexpr (indexable<Keep>) start(keep);
  }

  template <class WarpTile>
  COHORT_DEVICE sifted digest(const WarpTile& warp_tile, sifted found) const {
    if constexpr (!indexable<Keep>) {
      static_assert(takes<Keep, T>,
                    "cohort: what compact keeps of a range is said by a predicate on one element, or a range of flags");
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        const T& element = found.elements[k];
        if (warp_tile.where.holds(k) && detail::is_set(detail::call(keep, element))) found.kept |= 1U << k;
      }
    }
    found.total = detail::reduce_lanes(warp_tile.lanes, arch::popcount(found.kept), plus_op{}, everyone{});
    return found;
  }

  // Calls `put(item, is_kept, kept_before)` for each item that holds data.
  template <class WarpTile, class Put>
  COHORT_DEVICE static void rank(const WarpTile& warp_tile, const sifted& found, Put put) {
    const unsigned lower_lanes = low_bits(warp_tile.lanes.lane());
    unsigned in_rows = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const bool is_kept = (found.kept & 1U << k) != 0;
      const unsigned row = detail::flagged_lanes(warp_tile.lanes, is_kept);
      if (warp_tile.where.holds(k)) put(k, is_kept, arch::opaque(in_rows + arch::popcount(row & lower_lanes)));
      in_rows += arch::popcount(row);
    }
  }

  // Moves a column's elements at the kept positions to `first` on, as far as there is room. Several are in flight at
  // once.
  template <class WarpTile, class Column>
  COHORT_DEVICE static void follow([[maybe_unused]] const WarpTile& warp_tile, [[maybe_unused]] unsigned kept,
                                   [[maybe_unused]] const Column& c, [[maybe_unused]] uint64_t first) {
    if constexpr (is_column<Column>) {
      using value = destination_t<decltype(c.from)>;
      constexpr auto batch = static_cast<unsigned>(
          gcd(N, next_power_of_two(ceil_div(4 * arch::vector_bytes, max_of(sizeof(value), sizeof(unsigned))))));
      const auto from = detail::advanced(detail::start_of(c.from), warp_tile.begin);
      const auto to = detail::write_position(c.to, min_of(first, detail::known_length(c.to)));
      unsigned in_rows = 0;
      COHORT_NO_UNROLL
      for (unsigned begin = 0; begin < N; begin += batch, kept >>= batch % 32) {
        auto values = detail::blank<cuda::std::array<value, batch>>();
        COHORT_UNROLL
        for (unsigned k = 0; k < batch; ++k) {
          if ((kept >> k & 1U) != 0)
            detail::overwrite(values[k], detail::read_element(from, warp_tile.where.position(begin + k)));
        }
        COHORT_UNROLL
        for (unsigned k = 0; k < batch; ++k) {
          const unsigned row = detail::flagged_lanes(warp_tile.lanes, (kept >> k & 1U) != 0);
          const unsigned at = in_rows + arch::popcount(row & low_bits(warp_tile.lanes.lane()));
          if ((kept >> k & 1U) != 0 && detail::has_room(c.to, first + at + 1)) detail::write_element(to, at, values[k]);
          in_rows += arch::popcount(row);
        }
      }
    }
  }
};

// Whether `takes(destination, count)` holds, if an argument is a column.
COHORT_EITHER_SIDE
template <class Takes, class Arg>
COHORT_HOST_DEVICE bool column_takes([[maybe_unused]] Takes takes, [[maybe_unused]] const Arg& arg,
                                     [[maybe_unused]] uint64_t count) {
  if constexpr (is_column<Arg>) {
    return takes(arg.to, count);
  } else {
    return true;
  }
}

template <class T>
struct compaction_shape {
  using value = unsigned;

  template <class Sweep>
  static constexpr unsigned items = detail::sweep_items(Sweep::budget.to_select, sizeof(T));
};

// Appending takes one atomic addition for each warp tile, and those of a whole GPU queue up, so its warp tiles are
// long.

template <class T>
inline constexpr size_t appended_items = max_of(128 / max_of(sizeof(T), sizeof(unsigned)), 1);

template <unsigned N, class Iterator, class Keep>
COHORT_DEVICE auto make_selector(const range<Iterator>& data, const Keep& keep) {
  return selector<N, decltype(data.first), start_t<const Keep>>{data.first, detail::start_of(keep)};
}

#define COHORT_COMPACT_ROOM_RULE "an output of compact is too short for its elements"

// The stable compaction.
template <class Selector, class Output, class Rejects, class... Args>
struct compact_job : Selector {
  using value = unsigned;
  static constexpr direction order = direction::forward;

  Output out;
  Rejects rejects;
  cuda::std::tuple<const Args&...> args;  // among which are the columns
  plus_op op{};
  uint64_t written = 0;

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const typename Selector::sifted& found,
                             const partial<unsigned>& in_tile) const {
    const uint64_t before = written + (in_tile.any ? in_tile.value : 0);
    COHORT_REQUIRE_IN(warp_tile.lanes,
                      detail::can_take(out, before + found.total) &&
                          detail::can_take(rejects, warp_tile.begin + warp_tile.where.count - before - found.total),
                      COHORT_COMPACT_ROOM_RULE);
    const auto kept_to = detail::write_position(out, before);
    [[maybe_unused]] const auto others_to = detail::write_position(rejects, warp_tile.begin - before);
    Selector::rank(warp_tile, found, [&](unsigned k, bool is_kept, unsigned kept_before) {
      if (is_kept) {
        detail::write_element(kept_to, kept_before, found.elements[k]);
      } else {
        detail::write_element(others_to, warp_tile.where.position(k) - kept_before, found.elements[k]);
      }
    });
    follow_all(warp_tile, found, before, cuda::std::index_sequence_for<Args...>{});
  }

  template <class WarpTile, size_t... I>
  COHORT_DEVICE void follow_all([[maybe_unused]] const WarpTile& warp_tile,
                                [[maybe_unused]] const typename Selector::sifted& found,
                                [[maybe_unused]] uint64_t before, index_sequence<I...> /*args*/) const {
    if constexpr ((is_column<Args> || ...))
      COHORT_REQUIRE_IN(warp_tile.lanes,
                        (detail::column_takes(room_usable{}, cuda::std::get<I>(args), before + found.total) && ...),
                        COHORT_COMPACT_ROOM_RULE);
    (Selector::follow(warp_tile, found.kept, cuda::std::get<I>(args), before), ...);
  }

  COHORT_DEVICE void advance(unsigned total) { written += total; }
};

template <class Selector, class WarpTile, class Output, class Counter, class... Args>
COHORT_DEVICE void append_warp_tile(const Selector& chooser, const WarpTile& warp_tile, const Output& out,
                                    Counter* counter, const Args&... args) {
  const auto found = chooser.digest(warp_tile, chooser.fetch(warp_tile));
  if (detail::lanes_agree(warp_tile.lanes, found.total == 0)) return;
  Counter taken = 0;
  if (warp_tile.lanes.is_root()) taken = arch::atomic_add(counter, static_cast<Counter>(found.total));
  uint64_t first = static_cast<unsigned_of<sizeof(Counter)>>(detail::read_lane(warp_tile.lanes, taken, 0));
  (Selector::follow(warp_tile, found.kept, args, first), ...);
  unsigned room = ~0U;
  if constexpr (memory_range<Output>) {
    first = min_of(first, out.count);
    room = static_cast<unsigned>(min_of(out.count - first, room));
  }
  const auto kept_to = detail::write_position(out, first);
  Selector::rank(warp_tile, found, [&](unsigned k, bool is_kept, unsigned kept_before) {
    if (is_kept && (!memory_range<Output> || kept_before < room))
      detail::write_element(kept_to, kept_before, found.elements[k]);
  });
}

// Each warp tile takes its places with one atomic addition, so the members never wait for each other.
template <class Team, class Selector, class Output, class Counter, class... Args>
COHORT_DEVICE void append_kept(const Team& team, const Selector& chooser, uint64_t count, const Output& out,
                               Counter* counter, const Args&... args) {
  const warp_tiler<Team, Selector::items, Selector::run> warp_tiles(team);
  const uint64_t tile = uint64_t{team.size()} * Selector::items;
  COHORT_NO_UNROLL
  for (uint64_t begin = warp_tiles.offset(team.thread_rank());
       detail::lanes_agree(detail::lanes_of(team), begin < count); begin += tile) {
    const interval part{begin, static_cast<unsigned>(min_of(count - begin, warp_tiles.capacity()))};
    if (warp_tiles.is_whole(part)) [[likely]] {
      detail::append_warp_tile(chooser, warp_tiles.whole(part), out, counter, args...);
    } else {
      detail::append_warp_tile(chooser, warp_tiles.partial(part), out, counter, args...);
    }
  }
}

}  // namespace cohort::detail
