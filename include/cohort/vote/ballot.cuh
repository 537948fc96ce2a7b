// ballot, which gathers the flags of a group within a warp into a bit mask. Every member calls.
#pragma once

#include <cohort/vote/any.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct ballot_verb : verb_base {
  COHORT_USAGE("ballot(group, flag)")

  template <group Group, any_data Flag, class... Options>
  [[nodiscard]] COHORT_DEVICE unsigned operator()(const Group& g, const Flag& flag, const Options&... options) const {
    static_assert(detail::only_options<kinds::of<kinds::valid, kinds::memory>, Options...>(),
                  "cohort: the only option of ballot is valid");
    static_assert(within_warp<Group> && !items<Flag>,
                  "cohort: a ballot is 32 bits, so it takes one flag a thread in a group within a warp; use count_if, "
                  "any_of or find_first");
    const auto team = detail::team_of(g);
    detail::check_all_call(team);
    const bool set = cohort::arrangement_of<1>(team, options...).holds(0) && detail::is_set(flag);
    if constexpr (team_t<Group>::contiguous) {
      return detail::flagged_lanes(team, set) >> (team.thread_at(0) % warp_size);
    } else {
      return detail::reduce_lanes(team, (set ? 1U : 0U) << team.thread_rank(), builtin<operation::bit_or>{},
                                  everyone{});
    }
  }
};

}  // namespace detail

// ballot(g, flag): bit r is the flag of the member with thread rank r. For groups within a warp.
COHORT_CONSTANT detail::ballot_verb ballot{};

}  // namespace cohort::inline COHORT_ABI
