// The compaction of a range, like CUB's DeviceSelect::If. Items are striped over the lanes, so one ballot for each
// stripe ranks the kept elements, and neighbouring lanes write neighbouring positions.
#pragma once

#include <cohort/move/columns.cuh>
#include <cohort/scan/sweep.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// Decides which elements of a warp tile are kept, and ranks them. `Keep` is a predicate, or an iterator over flags.
// `fetch`, `prefetch` and `digest` are the steps of a job, which scan/sweep.cuh describes.
template <unsigned N, class Input, class Keep>
struct selector {
  static_assert(N <= 32);
  static constexpr unsigned items = N;
  static constexpr size_t run = 1;
  using T = iterated_t<Input>;

  struct flagged_items {
    cuda::std::array<T, N> elements;
    unsigned kept;   // a bit for each item
    unsigned total;  // how many the whole warp tile keeps
  };

  Input in;
  mutable Keep keep;

  template <class WarpTile>
  COHORT_DEVICE flagged_items fetch(const WarpTile& warp_tile) const {
    flagged_items found{detail::read_items<N>(detail::advanced(in, warp_tile.begin), warp_tile.where), 0, 0};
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
  COHORT_DEVICE flagged_items digest(const WarpTile& warp_tile, flagged_items found) const {
    if constexpr (!indexable<Keep>) {
      static_assert(takes<Keep, T>, "cohort: compact of a range needs a predicate on one element, or a range of flags; "
                                    "an element of a zip is a cuda::std::tuple");
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        const T& element = found.elements[k];
        if (warp_tile.where.holds(k) && detail::is_set(detail::call(keep, element))) found.kept |= 1U << k;
      }
    }
    found.total = detail::reduce_lanes(warp_tile.lanes, arch::popcount(found.kept), plus_op{}, everyone{});
    return found;
  }

  // Calls `put(k, is_kept, kept_before)` for each item k that holds data. `kept_before` counts the kept elements before
  // it in the warp tile.
  template <class WarpTile, class Put>
  COHORT_DEVICE static void rank(const WarpTile& warp_tile, const flagged_items& found, Put put) {
    const unsigned lower_lanes = low_bits(warp_tile.lanes.lane());
    unsigned in_earlier_stripes = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const bool is_kept = (found.kept & 1U << k) != 0;
      const unsigned stripe = detail::flagged_lanes(warp_tile.lanes, is_kept);
      if (warp_tile.where.holds(k))
        put(k, is_kept, arch::opaque(in_earlier_stripes + arch::popcount(stripe & lower_lanes)));
      in_earlier_stripes += arch::popcount(stripe);
    }
  }

  // Copies a column's elements at the kept positions to its destination, from position `first` on, as far as there is
  // room. Each thread has a batch of loads in flight at once.
  template <class WarpTile, class Column>
  COHORT_DEVICE static void move_column([[maybe_unused]] const WarpTile& warp_tile, [[maybe_unused]] unsigned kept,
                                        [[maybe_unused]] const Column& c, [[maybe_unused]] uint64_t first) {
    if constexpr (is_column<Column>) {
      using value = destination_t<decltype(c.from)>;
      constexpr size_t bytes_in_flight = 4 * arch::vector_bytes;
      constexpr auto batch = static_cast<unsigned>(
          gcd(N, next_power_of_two(ceil_div(bytes_in_flight, max_of(sizeof(value), sizeof(unsigned))))));
      const auto from = detail::advanced(detail::start_of(c.from), warp_tile.begin);
      const auto to = detail::write_position(c.to, min_of(first, detail::known_length(c.to)));
      unsigned in_earlier_stripes = 0;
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
          const unsigned stripe = detail::flagged_lanes(warp_tile.lanes, (kept >> k & 1U) != 0);
          const unsigned at = in_earlier_stripes + arch::popcount(stripe & low_bits(warp_tile.lanes.lane()));
          if ((kept >> k & 1U) != 0 && detail::has_room(c.to, first + at + 1)) detail::write_element(to, at, values[k]);
          in_earlier_stripes += arch::popcount(stripe);
        }
      }
    }
  }
};

// For a column, whether `takes(destination, count)` holds. It is true for any other argument.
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

// What a sweep needs to know of a compaction: the type that it scans, and the items that a thread holds.
template <class T>
struct compaction_shape {
  using value = unsigned;

  template <class Sweep>
  static constexpr unsigned items = detail::sweep_items(Sweep::budget.to_select, sizeof(T));
};

// With `append_at`, each warp tile makes one atomic addition to the same counter, and those of a whole GPU queue up.
// Long warp tiles keep them few, so each thread holds this many bytes.
inline constexpr int appended_bytes = 128;

template <class T>
inline constexpr size_t appended_items = max_of(appended_bytes / max_of(sizeof(T), sizeof(unsigned)), 1);

template <unsigned N, class Iterator, class Keep>
COHORT_DEVICE auto make_selector(const range<Iterator>& data, const Keep& keep) {
  return selector<N, decltype(data.first), start_t<const Keep>>{data.first, detail::start_of(keep)};
}

#define COHORT_COMPACT_ROOM_RULE "an output of compact is too short for its elements"

// The stable compaction, as a job for a sweep. The sweep scans the numbers of kept elements, which tells each warp tile
// where to write.
template <class Selector, class Output, class Rejects, class... Args>
struct compact_job : Selector {
  using value = unsigned;
  static constexpr direction order = direction::forward;

  Output out;
  Rejects rejects;
  cuda::std::tuple<const Args&...> args;  // the call's columns and options
  plus_op op{};
  uint64_t written = 0;  // the elements that earlier tiles have kept

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const typename Selector::flagged_items& found,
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
    move_columns(warp_tile, found, before, cuda::std::index_sequence_for<Args...>{});
  }

  template <class WarpTile, size_t... I>
  COHORT_DEVICE void move_columns([[maybe_unused]] const WarpTile& warp_tile,
                                  [[maybe_unused]] const typename Selector::flagged_items& found,
                                  [[maybe_unused]] uint64_t before, index_sequence<I...> /*args*/) const {
    if constexpr ((is_column<Args> || ...))
      COHORT_REQUIRE_IN(warp_tile.lanes,
                        (detail::column_takes(room_usable{}, cuda::std::get<I>(args), before + found.total) && ...),
                        COHORT_COMPACT_ROOM_RULE);
    (Selector::move_column(warp_tile, found.kept, cuda::std::get<I>(args), before), ...);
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
  (Selector::move_column(warp_tile, found.kept, args, first), ...);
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

// The unordered compaction of `append_at`. Each warp tile reserves its output positions with one atomic addition, so
// the warps never wait for each other.
template <class Team, class Selector, class Output, class Counter, class... Args>
COHORT_DEVICE void append_kept(const Team& team, const Selector& chooser, uint64_t count, const Output& out,
                               Counter* counter, const Args&... args) {
  const warp_tiler<Team, Selector::items, Selector::run> warp_tiles(team);
  const uint64_t tile = uint64_t{team.size()} * Selector::items;
  COHORT_NO_UNROLL
  for (uint64_t begin = warp_tiles.offset(team.thread_rank());
       detail::lanes_agree(detail::lanes_of(team), begin < count); begin += tile) {
    const interval own{begin, static_cast<unsigned>(min_of(count - begin, warp_tiles.capacity()))};
    if (warp_tiles.is_whole(own)) [[likely]] {
      detail::append_warp_tile(chooser, warp_tiles.whole(own), out, counter, args...);
    } else {
      detail::append_warp_tile(chooser, warp_tiles.partial(own), out, counter, args...);
    }
  }
}

}  // namespace cohort::detail
