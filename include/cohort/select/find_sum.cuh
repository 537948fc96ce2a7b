// `find_sum`: where a running sum first exceeds a target. With a random target, that draws from a distribution.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/select/crossing.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct find_sum_verb : counting_verb {
  COHORT_USAGE("find_sum(group, data, target, options...)")

  template <class Group, class... Data>
  using scratch_layout = crossing_layout<team_t<Group>>;

  template <class... Data>
  using grid_value = crossing;

  template <group Group, any_data Data, number Target, option... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, Target target,
                                                 const Options&... options) const {
    check_options<kinds::none, Options...>();
    using position = position_t<team_t<Group>, Data>;
    using result = cuda::std::optional<position>;
    using weight = element_t<seen_t<Data, Options...>>;
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_data(team, data, options...);
    const auto memory = detail::memory_for<scratch_layout<Group>>(team, options...);
    const weigher<weight> weigh(target);
    detail::check_same(team, detail::from_bytes<uint64_t>(target));
    if (weigh.needed == 0) return where.count > 0 ? result{0} : result{};

    crossing found{};
    if constexpr (memory_range<Data>) {
      const auto weigh_element = [&](const weight& value, uint64_t /*position*/) { return weigh(value); };
      found = detail::find_crossing(team, detail::as_seen(data, options...), weigh_element, weigh.needed, memory);
    } else {
      found = detail::find_crossing_in_items(team, data, where, weigh, weigh.needed, memory);
    }
    return found.needed > 0 ? result{static_cast<position>(found.position)} : result{};
  }

  template <class Allowed, class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(
        detail::only_options<kinds::of<Allowed, kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
                             Options...>(),
        "cohort: the options of find_sum are valid, striped, transform, scratch and workspace");
  }
};

}  // namespace detail

// find_sum(g, data, target, options...): the first position at which the running sum exceeds `target`, as an optional.
// The data is not negative, and a NaN adds nothing. Every member calls with the same target, and gets the result, which
// is the same on any group. Groups larger than a warp sync.
COHORT_CONSTANT detail::find_sum_verb find_sum{};

}  // namespace cohort::inline COHORT_ABI
