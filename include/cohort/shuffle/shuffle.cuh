// The shuffles, in which each unit of a group (a thread, a warp or a block) reads the value of another.
//
// Every member calls. A value is any type that owns nothing, and an array moves whole. In a warp a shuffle is one
// instruction for each four bytes and does not order memory; larger groups go through scratch and sync.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/transport/threads.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// The rank of the thread that has the same place in unit `target` as this thread has in its own unit. If `target` is a
// short warp with no such thread, it is this thread's rank.
template <class Unit, class Team>
COHORT_DEVICE unsigned same_thread_of(const Team& team, unsigned target) {
  using block = block_team<Team>;
  if constexpr (is_same_v<Unit, thread_level>) {
    return target;
  } else if constexpr (is_same_v<Unit, block_level>) {
    return target * block{}.size() + block{}.thread_rank();
  } else if constexpr (Team::within_block) {
    const unsigned thread = target * warp_size + team.lane();
    return thread < team.size() ? thread : team.thread_rank();
  } else {
    const unsigned warps = block::template count<warp_level>();
    const unsigned thread = target % warps * warp_size + team.lane();
    return thread < block{}.size() ? target / warps * block{}.size() + thread : team.thread_rank();
  }
}

template <lane_move Move>
struct shuffle_verb : verb_base {
  COHORT_USAGE("shuffle(group, value, integer rank); the other shuffles take a distance or a mask")

  template <class Group, class T>
  using scratch_layout = read_thread_layout<team_t<Group>, T>;

  template <group Group, any_data T, integer Operand, class... Options>
  [[nodiscard]] COHORT_DEVICE whole_value_t<T> operator()(const Group& g, const T& value, Operand operand,
                                                          const Options&... options) const {
    static_assert(detail::only_options<kinds::memory, Options...>(), "cohort: the only option of a shuffle is scratch");
    using unit = unit_t<Group>;
    const auto team = detail::team_of(g);
    using team_type = team_t<Group>;
    if constexpr (single_unit_group<Group>) {
      static_assert(Move == lane_move::index || is_same_v<unit, thread_level>,
                    "cohort: a this_* group has one unit, so there is nothing to shift; to shuffle among its threads, "
                    "pass group_view{gpu_thread, group}");
      COHORT_REQUIRE(Move != lane_move::index || operand == 0,
                     "a this_* group has one unit, so only rank 0 exists; to shuffle among its threads, pass "
                     "group_view{gpu_thread, group}");
      return detail::whole_value(value);
    } else if constexpr (team_type::kind == reach::grid) {
      static_assert(team_type::kind != reach::grid,
                    "cohort: a grid cannot shuffle; use broadcast, or write to global memory and sync the grid");
    } else {
      const unsigned units = team.template count<unit>();
      COHORT_CHECK(Move != lane_move::index || is_below(operand, units),
                   "the rank of a shuffle is out of range; it must be below the number of units in the group");
      COHORT_CHECK(!is_negative(operand), "the distance or mask of a shuffle cannot be negative");
      // A distance that is too long for any unit to have a partner becomes 0, so each unit keeps its own value. An XOR
      // mask can be past the last rank and still pair two units, so its limit is higher.
      const unsigned longest = Move == lane_move::butterfly && !team_type::lane_tile ? 2 * units : units;
      const unsigned step = Move == lane_move::index || is_below(operand, longest) ? operand : 0;
      if constexpr (team_type::lane_tile && is_same_v<unit, thread_level>) {
        detail::check_all_call(team);
        return detail::move_lanes<Move>(team.mask(), detail::whole_value(value), step, units);
      } else {
        const unsigned source = detail::same_thread_of<unit>(team, partner(team.template rank<unit>(), step, units));
        return detail::read_thread(team, detail::whole_value(value), source,
                                   detail::memory_for<scratch_layout<Group, whole_value_t<T>>>(team, options...));
      }
    }
  }

 private:
  COHORT_DEVICE static unsigned partner(unsigned own, unsigned step, unsigned units) {
    if constexpr (Move == lane_move::index) {
      return step;
    } else {
      const unsigned other = Move == lane_move::up ? own - step : Move == lane_move::down ? own + step : own ^ step;
      return other < units ? other : own;
    }
  }
};

}  // namespace detail

// shuffle(g, value, rank): the value of unit `rank`, which may differ by thread. If the units are warps or blocks, a
// thread reads from the thread at the same place in that unit. Where a short warp has no such thread, it keeps its own
// value.
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::index> shuffle{};

// shuffle_up(g, value, d), shuffle_down(g, value, d), shuffle_xor(g, value, mask): the value of unit rank - d, rank + d
// or rank ^ mask. A unit with no such partner keeps its own.
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::up> shuffle_up{};
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::down> shuffle_down{};
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::butterfly> shuffle_xor{};

}  // namespace cohort::inline COHORT_ABI
