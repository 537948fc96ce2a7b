// expand: calls a function for each position of some segments, such as each edge of some vertices. It is a
// load-balancing search, by the merge path of ragged/load_balance.cuh.
//
// Every member calls, with the same offsets. It never syncs, so a grid needs no cooperative launch.
#pragma once

#include <cohort/ragged/load_balance.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct expand_verb : verb_base {
  COHORT_USAGE("expand(group, offsets, function)")

  template <group Group, any_data Offsets, any_data Function, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Offsets& given, Function function,
                                const Options&... /*options*/) const {
    static_assert(detail::only_options<kinds::memory, Options...>(), "cohort: expand takes no options");
    static_assert(cuda::std::is_invocable_v<Function&, uint64_t, uint64_t, uint64_t>,
                  "cohort: the function of expand takes a segment, a rank in it and a position, as 64-bit integers");
    detail::check_offsets<offsets_t<const Offsets&>>();
    const auto bounds = detail::as_offsets(given);
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, bounds);
    const auto offsets = detail::list_offsets(
        bounds, ~uint64_t{0} >> (64 - min_of(detail::value_bits<element_t<decltype(bounds)>>(), 63)));
    using position = typename decltype(offsets)::position;
    const auto lanes = detail::lanes_of(team);
    const unsigned rank = lanes.thread_rank();
    const auto interval = detail::own_interval(team, offsets);
    end_cursor cursor(lanes, offsets, interval);

    ragged_warp_tile<position> warp_tile{interval.begin.position, 0, false};
    COHORT_NO_UNROLL
    while (detail::lanes_agree(lanes, !warp_tile.is_last)) {
      const position left = interval.end.position - (warp_tile.begin + warp_tile.count);
      warp_tile = {warp_tile.begin + warp_tile.count, static_cast<unsigned>(min_of<position>(left, lanes.size())),
                   left <= lanes.size()};

      // A lane's segment is the first that ends after its position.
      uint64_t segment = cursor.next();
      COHORT_NO_UNROLL
      while (cursor.has_end_in(warp_tile))
        segment += ends_up_to(lanes, cursor.take(warp_tile).end, rank, warp_tile.count);
      if (rank < warp_tile.count && segment < offsets.count)
        function(segment, uint64_t{warp_tile.begin + rank - offsets[segment]}, uint64_t{warp_tile.begin + rank});
    }
  }

 private:
  // How many lanes have an `end` of at most `position`, which is below `bound`. The ends ascend with the rank. If they
  // all differ, a mask with a bit for each gives the count. Empty segments make some equal, and then a binary search
  // over the lanes finds it.
  template <class Lanes>
  COHORT_DEVICE static unsigned ends_up_to(const Lanes& lanes, unsigned end, unsigned position, unsigned bound) {
    const unsigned marks =
        detail::reduce_lanes(lanes, end < bound ? 1U << end : 0, builtin<operation::bit_or>{}, everyone{});
    if (detail::lanes_agree(lanes, arch::popcount(marks) == detail::count_lanes(lanes, end < bound)))
      return arch::popcount(marks & low_bits(position + 1));

    unsigned count = 0;
    const auto try_step = [&](unsigned step) {
      const unsigned other = detail::read_lane(lanes, end, min_of(count + step, lanes.size()) - 1);
      if (count + step <= lanes.size() && other <= position) count += step;
    };
    COHORT_UNROLL
    for (auto step = static_cast<unsigned>(next_power_of_two(Lanes::max_size) / 2); step > 0; step /= 2) try_step(step);
    try_step(1);
    return count;
  }
};

}  // namespace detail

// expand(g, offsets, f): calls `f(segment, rank_in_segment, position)` once for each position from the first offset up
// to the last. Neighbouring positions go to neighbouring threads.
COHORT_CONSTANT detail::expand_verb expand{};

}  // namespace cohort::inline COHORT_ABI
