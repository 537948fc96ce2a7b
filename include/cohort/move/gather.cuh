// gather, which reads columns from the positions that a map gives. columns.cuh has the rules.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/move/columns.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// The size of a column's elements if it can be staged in scratch, or else 0.
template <class Arg>
inline constexpr size_t staged_size = 0;

template <class Iterator, class To>
inline constexpr size_t staged_size<column<range<Iterator>, To>> =
    sizeof(iterated_t<Iterator>) <= arch::vector_bytes ? sizeof(iterated_t<Iterator>) : 0;

// Gathers column `c`, and the rest by recursion. A source that is no longer than the tile is staged: it is read into
// scratch with coalesced loads, and gathered from there.
template <class Team, class Map, class Arrangement, class Area, class First, class... Rest>
COHORT_DEVICE void gather_columns(const Team& team, const Map& map, const Arrangement& where, const Area& area,
                                  const First& c, const Rest&... rest) {
  const auto move_rest = [&] {
    if constexpr (sizeof...(Rest) > 0) detail::gather_columns(team, map, where, area, rest...);
  };
  if constexpr (is_same_v<Area, absent> || staged_size<First> == 0) {
    detail::move_directly<indexed_side::from, map_form::items>(team, map, where, 0, c);
    move_rest();
  } else {
    using T = element_t<decltype(c.from)>;
    constexpr unsigned n = item_count<Map>;
    constexpr size_t run = gcd(n, detail::elements_per_vector<decltype(c.from.first)>());
    const bool stages = c.from.count <= team.size() * n && area.scratch.bytes >= team.size() * n * sizeof(T);
    const auto in_order = cohort::arrangement_of<n>(team, valid{stages ? c.from.count : 0}, striped_arrangement<run>{});
    auto values = detail::read_items<n>(c.from.first, in_order);

    // The later columns are moved while this one's loads are in flight, if they need few enough registers.
    constexpr int most_bytes_in_flight = 96;  // of the later columns, for each thread
    constexpr bool overlaps_rest = (0 + ... + staged_size<Rest>)*n <= most_bytes_in_flight;
    if constexpr (overlaps_rest) move_rest();
    if (stages) {
      const auto tile = per_thread<T, n>::in(team, area);
      const auto runs = detail::from_bytes<cuda::std::array<cuda::std::array<T, run>, n / run>>(values);
      COHORT_UNROLL
      for (unsigned stripe = 0; stripe < n / run; ++stripe)
        detail::write_cell(tile.address(in_order.position(stripe * run)), runs[stripe]);
      team.sync_aligned();
      const auto wanted = [&](unsigned k) { return detail::moves<indexed_side::from>(map, where, c, k); };
      COHORT_UNROLL
      for (unsigned k = 0; k < n; ++k) {
        if (wanted(k)) detail::overwrite(values[k], tile.get(static_cast<unsigned>(detail::item(map, k))));
      }
      detail::write_items(detail::start_of(c.to), values, where, wanted);
      team.sync_aligned();
    } else {
      detail::move_directly<indexed_side::from, map_form::items>(team, map, where, 0, c);
    }
    if constexpr (!overlaps_rest) move_rest();
  }
}

struct gather_verb : verb_base {
  COHORT_USAGE("gather(group, map, column{from, to}..., options...)")

  // A tile of the widest column that can be staged.
  template <class Group, class Map, class... Columns>
  using scratch_layout =
      per_thread<unsigned char,
                 (memory_range<Map> || !team_t<Group>::within_block
                      ? 0
                      : item_count<Map> * greatest_of(size_t{0}, staged_size<remove_cvref_t<Columns>>...))>;

  template <group Group, any_data Map, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Map& map, const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    [[maybe_unused]] const auto where = detail::arrange_map<indexed_side::from>(team, map, args...);
    if constexpr (memory_range<Map>) {
      detail::move_by_range<indexed_side::from>(team, detail::as_seen(map, args...), args...);
    } else {
      const auto area = detail::optional_tile_scratch<scratch_layout<Group, Map, Args...>, large_pool>(
          team, detail::memory_in(args...));
      detail::gather_columns(team, map, where, area, args...);
    }
  }
};

}  // namespace detail

// gather(g, map, column{from, to}..., options...): to[i] = from[map[i]] for each column. Inside a block, a `from` that
// is a range no longer than the items is staged in scratch, which is much faster.
COHORT_CONSTANT detail::gather_verb gather{};

}  // namespace cohort::inline COHORT_ABI
