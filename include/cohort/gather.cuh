// Rearranging columns of memory by one map.
//
// Every member calls, with the same columns. The map is items or a range of integers, and a negative entry is skipped.
// What is written is visible after the group's next sync. A destination may overlap nothing, except that inside a
// block, with a map of items, it may be its own column's source.
#pragma once

#include <cohort/detail/memory_argument.cuh>
#include <cohort/detail/slots.cuh>
#include <cohort/detail/transfer.cuh>
#include <cohort/group.cuh>

namespace cohort {

// A source and a destination. Each is a pointer or iterator, or a range or span, whose bounds checked builds enforce.
template <class From, class To>
struct column {
  template <class Source, class Destination>
  COHORT_DEVICE column(Source&& source, Destination&& destination)
      : from(detail::as_memory(source)), to(detail::as_memory(destination)) {}

  From from;
  To to;
};

template <class Source, class Destination>
column(Source&&, Destination&&) -> column<detail::memory_t<Source>, detail::memory_t<Destination>>;

namespace detail {

template <class T>
inline constexpr bool is_column = false;

template <class From, class To>
inline constexpr bool is_column<column<From, To>> = true;

// The size of an element that is worth staging in scratch, or 0.
template <class Arg>
inline constexpr size_t staged_size = 0;

template <class Iterator, class To>
inline constexpr size_t staged_size<column<range<Iterator>, To>> =
    sizeof(iterated_t<Iterator>) <= arch::vector_bytes ? sizeof(iterated_t<Iterator>) : 0;

template <class... Args>
COHORT_CONSTEXPR size_t widest_staged() {
  size_t widest = 0;
  ((widest = greater(widest, staged_size<remove_cvref_t<Args>>)), ...);
  return widest;
}

template <class From, class To>
COHORT_DEVICE bool is_in_place(const column<From, To>& c) {
  const byte_extent from = detail::extent_of(detail::start_of(c.from), 1);
  const byte_extent to = detail::extent_of(detail::start_of(c.to), 1);
  return from.begin != from.end && from.begin == to.begin && from.end == to.end;
}

// Whether the destination could be the source. Two iterators may name the same memory and not show it.
template <class From, class To>
COHORT_DEVICE bool may_share_memory(const column<From, To>& c) {
  using cuda::std::is_pointer_v;
  return (!is_pointer_v<decltype(detail::start_of(c.from))> && !is_pointer_v<decltype(detail::start_of(c.to))>) ||
         detail::is_in_place(c);
}

template <bool Gathers>
struct column_verb : verb_base {
  COHORT_USAGE("gather(group, map, column{from, to}..., options...), and scatter likewise")

  template <class Team, class Map, class... Columns>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    if (!Gathers || memory_range<Map> || !Team::within_block) return 0;
    return detail::thread_slots_size(item_count<Map> * detail::widest_staged<Columns...>(), threads);
  }

  template <group Group, any_data Map, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Map& map, const Args&... args) const {
    detail::check_length<Map>();
    static_assert(detail::only_options<kinds::operand | kinds::valid | kinds::layout | kinds::memory, Args...>(),
                  "cohort: the options of gather and scatter are valid, striped and scratch");
    static_assert(((option<Args> || is_column<Args>) && ...) && given<kinds::operand, Args...>,
                  "cohort: gather and scatter take one or more column{from, to} after the map");
    static_assert(integer<element_t<Map>>, "cohort: the map of a gather or scatter holds integers");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::place_data(team, map, args...);
    constexpr bool may_be_in_place = !memory_range<Map> && team_t<Group>::within_block;
    if constexpr (checked) (check_column(team, args, where.count, may_be_in_place, args...), ...);

    if constexpr (memory_range<Map>) {
      constexpr unsigned in_flight = 4;
      const uint64_t tile = uint64_t{team.size()} * in_flight;
      for (uint64_t offset = 0; offset < map.count; offset += tile) {
        const auto part = detail::place_items<in_flight>(team, valid{lesser(map.count - offset, tile)}, striped);
        const auto entries = detail::read_items<in_flight>(map.first + static_cast<cuda::std::ptrdiff_t>(offset), part);
        (move_directly<false>(team, entries, part, offset, args), ...);
      }
    } else {
      using staging = each_thread<Gathers ? item_count<Map> * detail::widest_staged<Args...>() : 0>;
      move_columns(team, map, where, detail::optional_bulk<staging, large_pool>(team, detail::memory_in(args...)),
                   args...);
    }
  }

 private:
  template <class Team, class Column, class... Args>
  COHORT_DEVICE static void check_column([[maybe_unused]] const Team& team, [[maybe_unused]] const Column& c,
                                         [[maybe_unused]] uint64_t count, [[maybe_unused]] bool may_be_in_place,
                                         [[maybe_unused]] const Args&... args) {
    if constexpr (is_column<Column>) {
      detail::check_output(team, c.to);
      if constexpr (memory_range<decltype(c.from)>) detail::check_reachable(team, c.from);
      COHORT_CHECK(Gathers ? detail::has_room(c.to, count) : detail::has_room(c.from, count),
                   "a column is shorter than the map; pass valid{n} with a map of items, or shorten the map's range");
      // Of the side that the map indexes, only a range has a known length.
      const uint64_t some = lesser(count, 1);
      const byte_extent written = detail::extent_of(c.to, Gathers ? count : some);
      const auto clashes = [&]<class Other>([[maybe_unused]] const Other& other) {
        if constexpr (is_column<Other>) {
          const bool reads_it = written.meets(detail::extent_of(other.from, Gathers ? some : count));
          if (static_cast<const void*>(__builtin_addressof(other)) == __builtin_addressof(c))
            return reads_it && !(may_be_in_place && detail::is_in_place(c));
          return reads_it || written.meets(detail::extent_of(other.to, Gathers ? count : some));
        } else {
          return false;
        }
      };
      COHORT_CHECK(!(clashes(args) || ...),
                   "columns overlap; a destination may only be its own column's source exactly, inside a block and "
                   "with a map of items");
    }
  }

  // Whether item k moves, having checked its entry against the side that it indexes.
  template <class Map, class Placement, class Column>
  COHORT_DEVICE static bool moves(const Map& map, const Placement& where, [[maybe_unused]] const Column& c,
                                  unsigned k) {
    const auto entry = detail::copy_of(detail::item(map, k));
    const bool wanted = where.holds(k) && !is_negative(entry);
    [[maybe_unused]] const uint64_t reached = as_count(entry) + 1;
    COHORT_CHECK(
        !wanted || (reached != 0 && (Gathers ? detail::has_room(c.from, reached) : detail::has_room(c.to, reached))),
        "a map entry is past the end of its column; keep it below the range's count, or negative to skip it");
    return wanted;
  }

  // All reads come before all writes, so they are in flight together, and a sync between them makes it safe in place.
  template <bool MayBeInPlace, class Team, class Map, class Placement, class Column>
  COHORT_DEVICE static void move_directly([[maybe_unused]] const Team& team, [[maybe_unused]] const Map& map,
                                          [[maybe_unused]] const Placement& where, [[maybe_unused]] uint64_t offset,
                                          [[maybe_unused]] const Column& c) {
    if constexpr (is_column<Column>) {
      constexpr unsigned n = item_count<Map>;
      const auto from = detail::start_of(c.from);
      const auto to = detail::start_of(c.to);
      const auto wanted = [&](unsigned k) { return moves(map, where, c, k); };
      const auto skipped = static_cast<cuda::std::ptrdiff_t>(offset);
      auto values = detail::blank<cuda::std::array<iterated_t<remove_cvref_t<decltype(from)>>, n>>();
      if constexpr (Gathers) {
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) {
          if (wanted(k)) detail::overwrite(values[k], detail::read_element(from, detail::item(map, k)));
        }
      } else {
        detail::overwrite(values, detail::read_items<n>(from + skipped, where));
      }
      if constexpr (MayBeInPlace) {
        if (detail::may_share_memory(c)) team.sync_aligned();
      }
      if constexpr (Gathers) {
        detail::write_items(to + skipped, values, where, wanted);
      } else {
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) {
          if (wanted(k)) detail::write_element(to, detail::item(map, k), values[k]);
        }
      }
    }
  }

  // A source that is no longer than the tile is read in order into scratch, and picked from there.
  template <class Team, class Map, class Placement, class Area, class First, class... Rest>
  COHORT_DEVICE static void move_columns(const Team& team, const Map& map, const Placement& where, const Area& area,
                                         const First& c, const Rest&... rest) {
    const auto move_rest = [&] {
      if constexpr (sizeof...(Rest) > 0) move_columns(team, map, where, area, rest...);
    };
    if constexpr (is_same_v<Area, absent> || staged_size<First> == 0) {
      move_directly<Team::within_block>(team, map, where, 0, c);
      move_rest();
    } else {
      using T = element_t<decltype(c.from)>;
      constexpr unsigned n = item_count<Map>;
      constexpr size_t run = gcd(n, detail::elements_per_vector<decltype(c.from.first)>());
      const bool stages = c.from.count <= team.size() * n && area.bytes >= team.size() * n * sizeof(T);
      const auto in_order = detail::place_items<n>(team, valid{stages ? c.from.count : 0}, striped_layout<run>{});
      auto values = detail::read_items<n>(c.from.first, in_order);

      // The later columns are read meanwhile, as far as registers allow.
      constexpr bool overlaps_rest = (0 + ... + staged_size<Rest>)*n <= 96;
      if constexpr (overlaps_rest) move_rest();
      if (stages) {
        const slot_array<T, n, Team, 1, 0> tile{team, area.data};
        const auto runs = detail::from_bytes<cuda::std::array<cuda::std::array<T, run>, n / run>>(values);
        COHORT_UNROLL
        for (unsigned row = 0; row < n / run; ++row)
          detail::write_cell(tile.address(in_order.position(row * run)), runs[row]);
        team.sync_aligned();
        const auto wanted = [&](unsigned k) { return moves(map, where, c, k); };
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) {
          if (wanted(k)) detail::overwrite(values[k], tile.get(static_cast<unsigned>(detail::item(map, k))));
        }
        detail::write_items(detail::start_of(c.to), values, where, wanted);
        team.sync_aligned();
      } else {
        move_directly<true>(team, map, where, 0, c);
      }
      if constexpr (!overlaps_rest) move_rest();
    }
  }
};

}  // namespace detail

// gather(g, map, column{from, to}..., options...): to[i] = from[map[i]] for each column. Inside a block, a `from` that
// is a range no longer than the items is staged in scratch, which is much faster.
COHORT_CONSTANT detail::column_verb<true> gather{};

// scatter(g, map, column{from, to}..., options...): to[map[i]] = from[i]. No two entries may be equal.
COHORT_CONSTANT detail::column_verb<false> scatter{};

}  // namespace cohort
