// Questions about flags: one a thread, or items. Anything that converts to bool is a flag.
//
// Every member calls and gets the answer, in ranks and positions, never lanes. The options are valid, striped, scratch
// and workspace. Groups larger than a warp sync.
#pragma once

#include <cohort/group.cuh>
#include <cohort/reduce/across_blocks.cuh>
#include <cuda/std/optional>

namespace cohort {
namespace detail {

enum class question : unsigned char { any, all, none, count, first };

template <class Team>
COHORT_DEVICE unsigned flagged_lanes(const Team& team, bool flag) {
  const unsigned flagged = arch::ballot(team.mask(), flag);
  return Team::whole_warps ? flagged : flagged & team.lanes();
}

// Whether the block's barrier instruction can carry the vote itself.
template <class Team>
inline constexpr bool votes_at_barrier = Team::whole_block && !Team::shares_barrier && !Team::within_warp;

template <class Team, class Memory>
COHORT_DEVICE bool any_thread([[maybe_unused]] const Team& team, bool flag, [[maybe_unused]] const Memory& memory) {
  if constexpr (Team::within_warp) {
    return detail::flagged_lanes(team, flag) != 0;
  } else if constexpr (votes_at_barrier<Team>) {
    if constexpr (checked) team.sync_aligned();
    return arch::sync_block_any(flag);
  } else {
    return detail::reduce_values(team, flag, maximum_op{}, everyone{}, memory);
  }
}

template <question Question>
struct vote_verb : counting_verb {
  COHORT_USAGE("any_of(group, flags, options...), and the other votes likewise")

  template <group Group, any_data Flags, class... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Flags& flags, const Options&... options) const {
    detail::check_held<Flags, !given<kinds::operand, Options...>>();
    static_assert(detail::only_options<kinds::valid | kinds::layout | kinds::memory, Options...>(),
                  "cohort: the options of a vote are valid, striped, scratch and workspace");
    detail::check_items<Flags, Options...>();
    using team_type = team_t<Group>;
    using index = typename team_type::index_type;
    constexpr unsigned n = item_count<Flags>;
    constexpr index nowhere = ~index{0};
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<vote_verb>(team, options...);
    const auto where = detail::place_items<n>(team, options...);

    // `all` looks for a flag that is not set; the others for one that is.
    index count = 0;
    index first = nowhere;
    COHORT_UNROLL
    for (unsigned k = n; k-- > 0;) {
      if (where.holds(k) && detail::is_set(detail::item(flags, k)) != (Question == question::all)) {
        ++count;
        first = where.position(k);
      }
    }

    if constexpr (Question == question::first) {
      first = detail::reduce_values(team, first, minimum_op{}, everyone{}, memory);
      return first == nowhere ? cuda::std::optional<index>{} : cuda::std::optional<index>{first};
    } else if constexpr (Question != question::count) {
      return detail::any_thread(team, count != 0, memory) == (Question == question::any);
    } else if constexpr (n == 1 && team_type::within_warp) {
      return arch::popcount(detail::flagged_lanes(team, count != 0));
    } else if constexpr (n == 1 && votes_at_barrier<team_type>) {
      if constexpr (checked) team.sync_aligned();
      return arch::sync_block_count(count != 0);
    } else {
      return detail::reduce_values(team, count, plus_op{}, everyone{}, memory);
    }
  }
};

struct ballot_verb : verb_base {
  COHORT_USAGE("ballot(group, flag)")

  template <group Group, any_data Flag, class... Options>
  [[nodiscard]] COHORT_DEVICE unsigned operator()(const Group& g, const Flag& flag, const Options&... options) const {
    static_assert(detail::only_options<kinds::valid | kinds::memory, Options...>(),
                  "cohort: the only option of ballot is valid");
    static_assert(within_warp<Group> && !items<Flag>,
                  "cohort: a ballot is 32 bits, so it takes one flag a thread in a group within a warp; use count_if, "
                  "any_of or find_first");
    const auto team = detail::team_of(g);
    detail::check_all_call(team);
    const bool set = detail::place_items<1>(team, options...).holds(0) && detail::is_set(flag);
    if constexpr (team_t<Group>::contiguous) {
      return detail::flagged_lanes(team, set) >> (team.thread_at(0) % warp_size);
    } else {
      return detail::reduce_lanes(team, (set ? 1U : 0U) << team.thread_rank(), builtin<operation::bit_or>{},
                                  everyone{});
    }
  }
};

}  // namespace detail

// any_of(g, flags), all_of, none_of. With no valid flags, `all_of` and `none_of` are true.
COHORT_CONSTANT detail::vote_verb<detail::question::any> any_of{};
COHORT_CONSTANT detail::vote_verb<detail::question::all> all_of{};
COHORT_CONSTANT detail::vote_verb<detail::question::none> none_of{};

// count_if(g, flags): how many are set.
COHORT_CONSTANT detail::vote_verb<detail::question::count> count_if{};

// find_first(g, flags): the lowest position that is set, as an optional.
COHORT_CONSTANT detail::vote_verb<detail::question::first> find_first{};

// ballot(g, flag): bit r is the flag of the member with thread rank r. For groups within a warp.
COHORT_CONSTANT detail::ballot_verb ballot{};

}  // namespace cohort
