// broadcast, which gives one member's value to all. Every member calls, and groups larger than a warp sync.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/transport/threads.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct broadcast_verb : verb_base {
  COHORT_USAGE("broadcast(group, value[, integer rank])")

  template <class Group, class T>
  using scratch_layout = broadcast_layout<team_t<Group>, T>;

  template <class T>
  using grid_value = T;

  template <group Group, any_data T, integer Rank, class... Options>
  [[nodiscard]] COHORT_DEVICE whole_value_t<T> operator()(const Group& g, const T& value, Rank source,
                                                          const Options&... options) const {
    check_options<Options...>();
    const auto team = detail::team_of(g);
    COHORT_CHECK(is_below(source, team.size()),
                 "the rank of a broadcast is out of range; it must be below the group's size in threads");
    const auto memory = detail::memory_for<scratch_layout<Group, whole_value_t<T>>>(team, options...);
    if constexpr (checked) check_one_source<sizeof(whole_value_t<T>)>(team, static_cast<unsigned>(source), memory);
    return detail::read_one_thread(team, detail::whole_value(value),
                                   static_cast<typename team_t<Group>::index_type>(source), memory);
  }

  template <group Group, any_data T, option... Options>
  [[nodiscard]] COHORT_DEVICE whole_value_t<T> operator()(const Group& g, const T& value,
                                                          const Options&... options) const {
    check_options<Options...>();
    const auto team = detail::team_of(g);
    return detail::read_one_thread(team, detail::whole_value(value), 0,
                                   detail::memory_for<scratch_layout<Group, whole_value_t<T>>>(team, options...));
  }

 private:
  template <class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(detail::only_options<kinds::memory, Options...>(),
                  "cohort: the options of broadcast are scratch and workspace");
  }

  // Checks that every member passed the same `source`. The first member broadcasts its own, in fragments small enough
  // for the value's scratch, and the others compare.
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

}  // namespace detail

// broadcast(g, value, thread_rank = 0): one thread's value, in every member. The rank is the same in all.
COHORT_CONSTANT detail::broadcast_verb broadcast{};

}  // namespace cohort::inline COHORT_ABI
