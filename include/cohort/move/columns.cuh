// What gather and scatter share: rearranging columns of memory by one map.
//
// Every member calls, with the same columns. The map is items or a range of integers, and a negative entry is skipped.
// What is written is visible after the group's next sync. A destination may overlap nothing, except that inside a
// block, with a map of items, it may be its own column's source.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/call/verb.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::inline COHORT_ABI {

// A source and a destination. Each is a pointer, an iterator, a range or a span. Checked builds enforce the bounds of a
// range or span.
template <class From, class To>
struct column {
  COHORT_EITHER_SIDE
  template <class Source, class Destination>
  COHORT_HOST_DEVICE column(Source&& source, Destination&& destination)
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

// Whether the destination could be the source.
template <class From, class To>
COHORT_DEVICE bool may_share_memory(const column<From, To>& c) {
  return detail::overlaps<overlap::possible>(c.to, c.from, 1);
}

// The side of a column that the map indexes: gather reads there, and scatter writes there.
enum class indexed_side : unsigned char { from, to };

// Whether what `c` writes overlaps what `other` reads or writes. On the side that the map indexes, only a range has a
// known length, so a pointer counts as one element.
template <indexed_side Side, class Column, class Other>
COHORT_HOST_DEVICE bool clashes([[maybe_unused]] const Column& c, [[maybe_unused]] const Other& other,
                                [[maybe_unused]] uint64_t count, [[maybe_unused]] bool may_be_in_place) {
  if constexpr (is_column<Other>) {
    const uint64_t read = Side == indexed_side::from ? min_of(count, 1) : count;
    const uint64_t written = Side == indexed_side::to ? min_of(count, 1) : count;
    const auto to = detail::known_range(c.to, written);
    const auto from = detail::known_range(other.from, read);
    if (static_cast<const void*>(__builtin_addressof(other)) == __builtin_addressof(c))
      return may_be_in_place ? detail::overlaps<overlap::partial>(to, from) : detail::overlaps<overlap::any>(to, from);
    return detail::overlaps<overlap::any>(to, from) ||
           detail::overlaps<overlap::any>(to, detail::known_range(other.to, written));
  } else {
    return false;
  }
}

// Checks one column for a map of `count` entries, and ignores any other argument. The indexed side may be empty, since
// every entry may be negative.
COHORT_EITHER_SIDE
template <indexed_side Side, class Checks, class Column, class... Args>
COHORT_HOST_DEVICE void check_column([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Column& c,
                                     [[maybe_unused]] uint64_t count, [[maybe_unused]] bool may_be_in_place,
                                     [[maybe_unused]] const Args&... args) {
  if constexpr (is_column<Column>) {
    constexpr bool gathers = Side == indexed_side::from;
    COHORT_RULE(checks, gathers ? detail::has_room(c.to, count) : detail::has_room(c.from, count),
                "a column is shorter than the map; pass valid{n} with a map of items, or shorten the map's range");
    checks.reads(detail::known_range(c.from, gathers ? min_of(count, 1) : count), "the source of a column");
    detail::check_output(checks, c.to, gathers ? count : min_of(count, 1), "the destination of a column");
    if (!gathers) detail::check_positions(checks, c.from, c.to, count);
    COHORT_CHECKED_RULE(
        checks, !(detail::clashes<Side>(c, args, count, may_be_in_place) || ...),
        "columns overlap; a destination may only be its own column's source exactly, inside a block and "
        "with a map of items");
  }
}

// Whether entry k of the map moves an element. Checked builds also test it against the length of the side it indexes.
template <indexed_side Side, class Map, class Arrangement, class Column>
COHORT_DEVICE bool moves(const Map& map, const Arrangement& where, [[maybe_unused]] const Column& c, unsigned k) {
  const auto entry = detail::copy_of(detail::item(map, k));
  const bool wanted = where.holds(k) && !is_negative(entry);
  [[maybe_unused]] const uint64_t reached = as_count(entry) + 1;
  COHORT_CHECK(!wanted || (reached != 0 && (Side == indexed_side::from ? detail::has_room(c.from, reached)
                                                                       : detail::has_room(c.to, reached))),
               "a map entry is past the end of its column; keep it below the range's count, or negative to skip it");
  return wanted;
}

// Whether a map is the caller's items, or one tile of a longer range. Only with items is a whole column read before any
// of it is written.
enum class map_form : unsigned char { items, tile_of_range };

// Moves one column, with no scratch. All the reads come before all the writes, so the reads are in flight together. If
// the column may be moved in place, the team syncs between the two.
template <indexed_side Side, map_form Form, class Team, class Map, class Arrangement, class Column>
COHORT_DEVICE void move_directly([[maybe_unused]] const Team& team, [[maybe_unused]] const Map& map,
                                 [[maybe_unused]] const Arrangement& where, [[maybe_unused]] uint64_t offset,
                                 [[maybe_unused]] const Column& c) {
  if constexpr (is_column<Column>) {
    constexpr unsigned n = item_count<Map>;
    const auto from = detail::start_of(c.from);
    const auto to = detail::start_of(c.to);
    const auto wanted = [&](unsigned k) { return detail::moves<Side>(map, where, c, k); };
    const auto skipped = static_cast<cuda::std::ptrdiff_t>(offset);
    auto values = detail::blank<cuda::std::array<iterated_t<remove_cvref_t<decltype(from)>>, n>>();
    if constexpr (Side == indexed_side::from) {
      COHORT_UNROLL
      for (unsigned k = 0; k < n; ++k) {
        if (wanted(k)) detail::overwrite(values[k], detail::read_element(from, detail::item(map, k)));
      }
    } else {
      detail::overwrite(values, detail::read_items<n>(from + skipped, where));
    }
    if constexpr (Form == map_form::items && Team::within_block) {
      if (detail::may_share_memory(c)) team.sync_aligned();
    }
    if constexpr (Side == indexed_side::from) {
      detail::write_items(to + skipped, values, where, wanted);
    } else {
      COHORT_UNROLL
      for (unsigned k = 0; k < n; ++k) {
        if (wanted(k)) detail::write_element(to, detail::item(map, k), values[k]);
      }
    }
  }
}

template <class Map, class... Args>
COHORT_CONSTEXPR auto check_map() {
  detail::check_length<Map>();
  static_assert(
      detail::only_options<kinds::of<kinds::operand, kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
                           Args...>(),
      "cohort: the options of gather and scatter are valid, striped, transform and scratch");
  static_assert(((option<Args> || is_column<Args>) && ...) && given<kinds::operand, Args...>,
                "cohort: gather and scatter take one or more column{from, to} after the map");
  static_assert(integer<element_t<seen_t<Map, Args...>>>, "cohort: the map of a gather or scatter holds integers");
}

// Checks the call, and returns the arrangement of the map's entries.
template <indexed_side Side, class Team, class Map, class... Args>
COHORT_DEVICE auto arrange_map(const Team& team, const Map& map, const Args&... args) {
  detail::check_map<Map, Args...>();
  const auto where = detail::arrange_data(team, map, args...);
  [[maybe_unused]] constexpr bool may_be_in_place = !memory_range<Map> && Team::within_block;
  (detail::check_column<Side>(kernel_checks(team), args, where.count, may_be_in_place, args...), ...);
  return where;
}

// Moves every column by a map that is a range, one striped tile of the map at a time.
template <indexed_side Side, class Team, class Iterator, class... Args>
COHORT_DEVICE void move_by_range(const Team& team, const range<Iterator>& map, const Args&... args) {
  constexpr unsigned in_flight = 4;
  const uint64_t tile = uint64_t{team.size()} * in_flight;
  for (uint64_t offset = 0; offset < map.count; offset += tile) {
    const auto where = cohort::arrangement_of<in_flight>(team, valid{min_of(map.count - offset, tile)}, striped);
    const auto entries = detail::read_items<in_flight>(detail::advanced(map.first, offset), where);
    (detail::move_directly<Side, map_form::tile_of_range>(team, entries, where, offset, args), ...);
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
