// Moving one value between the members of a group.
//
// Every member calls. A value is any type that owns nothing, and an array moves whole. In a warp a shuffle is one
// instruction for each four bytes and does not order memory; larger groups go through scratch and sync.
#pragma once

#include <cohort/detail/blocks.cuh>
#include <cohort/detail/lanes.cuh>
#include <cohort/group.cuh>

namespace cohort {
namespace detail {

// Values cross a block this many words at a time, which bounds the scratch whatever their size.
COHORT_CONSTEXPR size_t words_per_round(size_t bytes) { return bytes <= sizeof(unsigned) ? 1 : 2; }

// The value of the member with thread rank `source`.
template <class Team, class T, class Memory>
COHORT_DEVICE T read_thread(const Team& team, const T& value, unsigned source, [[maybe_unused]] Memory memory) {
  if constexpr (Team::within_warp) {
    return detail::read_lane(team, value, source);
  } else {
    using piece = cuda::std::array<unsigned, words_per_round(sizeof(T))>;
    constexpr size_t rounds = ceil_div(sizeof(T), sizeof(piece));
    auto pieces = detail::from_bytes<cuda::std::array<piece, rounds>>(value);
    const auto local = detail::local_part(team);
    const auto posted = detail::thread_slots<piece>(local, memory);
    const unsigned char* wanted = posted.address(Team::within_block ? source : source % local.size());
    COHORT_UNROLL
    for (size_t round = 0; round < rounds; ++round) {
      posted.set(local.thread_rank(), pieces[round]);
      team.sync_aligned();
      pieces[round] =
          detail::read_cell<piece>(Team::within_block ? wanted : arch::in_block(wanted, source / local.size()));
      team.sync_aligned();
    }
    return detail::from_bytes<T>(pieces);
  }
}

// The same where every member names one source, which needs only one slot.
template <class Team, class T, class Memory>
COHORT_DEVICE T read_one_thread(const Team& team, const T& value, typename Team::index_type source, Memory memory) {
  if constexpr (Team::kind == reach::warps) {
    const auto posted = detail::warp_slots<T>(team, memory);
    if (team.thread_rank() == source) posted.set(source / warp_size, value);
    team.sync_aligned();
    const T result = posted.get(source / warp_size);
    team.sync_aligned();
    return result;
  } else if constexpr (Team::within_block) {
    return detail::read_thread(team, value, source, memory);
  } else {
    const board<T, Team> posted(memory);
    const auto thread = static_cast<unsigned>(source);
    const unsigned size = Team::shape::block_size();
    return detail::exchange_across_blocks<T>(
        posted, detail::read_one_thread(block_team<Team>{}, value, thread % size, memory), memory, false,
        [&] { return posted.template read<1>(1, [&](unsigned /*i*/) { return thread / size; })[0]; });
  }
}

// The thread that stands in unit `target` where this one stands in its own; itself if a short warp has none.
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

template <class T>
using shuffled_t = conditional_t<is_as_value<T>, element_t<T>, copyable_t<T>>;

template <class T>
COHORT_DEVICE shuffled_t<T> whole_value(const T& value) {
  if constexpr (is_as_value<T>) {
    return value.value;
  } else {
    return detail::copy_of(value);
  }
}

template <lane_move Move>
struct shuffle_verb : verb_base {
  COHORT_USAGE("shuffle(group, value, integer rank); the other shuffles take a distance or a mask")

  template <class Team, class T>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    return Team::within_warp ? 0 : thread_slots_size(words_per_round(sizeof(T)) * sizeof(unsigned), threads);
  }

  template <group Group, any_data T, integer Operand, class... Options>
  [[nodiscard]] COHORT_DEVICE shuffled_t<T> operator()(const Group& g, const T& value, Operand operand,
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
      // A step that leaves the group is no step. A mask can be past the last unit, and still pair two others.
      const unsigned longest = Move == lane_move::butterfly && !team_type::lane_tile ? 2 * units : units;
      const unsigned step = Move == lane_move::index || is_below(operand, longest) ? operand : 0;
      if constexpr (team_type::lane_tile && is_same_v<unit, thread_level>) {
        detail::check_all_call(team);
        return detail::move_lanes<Move>(team.mask(), detail::whole_value(value), step, units);
      } else {
        const unsigned source = detail::same_thread_of<unit>(team, partner(team.template rank<unit>(), step, units));
        return detail::read_thread(team, detail::whole_value(value), source,
                                   detail::memory_for<shuffle_verb, shuffled_t<T>>(team, options...));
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

struct broadcast_base : verb_base {
  template <class Team, class T>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t bins) {
    if constexpr (!Team::within_block) {
      return detail::exchange_size<Team>(sizeof(T), sizeof(T), scratch_size<block_team<Team>, T>(threads, bins));
    } else if constexpr (Team::kind == reach::warps) {
      return warp_slots_size(sizeof(T), threads);
    } else {
      return shuffle_verb<lane_move::index>::scratch_size<Team, T>(threads, bins);
    }
  }

  template <class T>
  static constexpr size_t published_size = sizeof(T);
};

struct broadcast_verb : broadcast_base {
  COHORT_USAGE("broadcast(group, value[, integer rank])")

  template <group Group, any_data T, integer Rank, class... Options>
  [[nodiscard]] COHORT_DEVICE shuffled_t<T> operator()(const Group& g, const T& value, Rank source,
                                                       const Options&... options) const {
    check_options<Options...>();
    const auto team = detail::team_of(g);
    COHORT_CHECK(is_below(source, team.size()),
                 "the rank of a broadcast is out of range; it must be below the group's size in threads");
    const auto memory = detail::memory_for<broadcast_verb, shuffled_t<T>>(team, options...);
    if constexpr (checked) check_one_source<sizeof(shuffled_t<T>)>(team, static_cast<unsigned>(source), memory);
    return detail::read_one_thread(team, detail::whole_value(value),
                                   static_cast<typename team_t<Group>::index_type>(source), memory);
  }

  template <group Group, any_data T, option... Options>
  [[nodiscard]] COHORT_DEVICE shuffled_t<T> operator()(const Group& g, const T& value,
                                                       const Options&... options) const {
    check_options<Options...>();
    const auto team = detail::team_of(g);
    return detail::read_one_thread(team, detail::whole_value(value), 0,
                                   detail::memory_for<broadcast_verb, shuffled_t<T>>(team, options...));
  }

 private:
  template <class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(detail::only_options<kinds::memory, Options...>(),
                  "cohort: the options of broadcast are scratch and workspace");
  }

  // The first member broadcasts its rank, in pieces that fit the value's scratch.
  template <size_t Bytes, class Team, class Memory>
  COHORT_DEVICE static void check_one_source(const Team& team, unsigned source, const Memory& memory) {
    for (size_t shift = 0; shift < 32; shift += 8 * Bytes) {
      const auto own = detail::from_bytes<cell<Bytes>>(source >> shift);
      const auto first = detail::read_one_thread(team, own, 0, memory);
      COHORT_CHECK(detail::from_bytes<unsigned>(first) == detail::from_bytes<unsigned>(own),
                   "the rank of a broadcast must be the same in every member; for ranks that differ, use shuffle");
    }
  }
};

struct invoke_one_verb : broadcast_base {
  COHORT_USAGE("invoke_one(group, f), where f takes no arguments")

  template <group Group, class Function, class... Options>
    requires cuda::std::is_invocable_v<Function&>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Function&& function, const Options&... options) const {
    static_assert(detail::only_options<kinds::memory, Options...>(),
                  "cohort: the options of invoke_one are scratch and workspace");
    using result = remove_cvref_t<decltype(function())>;
    const bool chosen = detail::team_of(g).is_root();
    if constexpr (cuda::std::is_void_v<result>) {
      if (chosen) function();
    } else {
      return broadcast_verb{}(g, chosen ? result{function()} : detail::blank<result>(), options...);
    }
  }
};

}  // namespace detail

// shuffle(g, value, rank): the value of unit `rank`, which may differ by thread. With units above threads it comes from
// the same thread of that unit; a thread that a short warp lacks keeps its own.
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::index> shuffle{};

// shuffle_up(g, value, d), shuffle_down(g, value, d), shuffle_xor(g, value, mask): the value of unit rank - d, rank + d
// or rank ^ mask. A unit with no such partner keeps its own.
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::up> shuffle_up{};
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::down> shuffle_down{};
COHORT_CONSTANT detail::shuffle_verb<detail::lane_move::butterfly> shuffle_xor{};

// broadcast(g, value, thread_rank = 0): one thread's value, in every member. The rank is the same in all.
COHORT_CONSTANT detail::broadcast_verb broadcast{};

// invoke_one(g, f): the first thread calls `f()`. Every member gets its result; if there is none, nothing is synced.
COHORT_CONSTANT detail::invoke_one_verb invoke_one{};

}  // namespace cohort
