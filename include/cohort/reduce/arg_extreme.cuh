// arg_max and arg_min, which find the greatest or least element and its position. The rules of a call are those of
// `reduce`.
#pragma once

#include <cohort/reduce/candidates.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

template <extreme End>
struct arg_extreme_verb : verb_base {
  COHORT_USAGE("arg_max(group, data, options...), and arg_min likewise")
  COHORT_TAKES_SEGMENTS(arg_extreme_verb)

  template <class Data, class... Extra>
  using grid_value = indexed<element_t<seen_t<Data, Extra...>>, uint64_t>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Data, Extra...>>;

  template <group Group, any_data Data, class... Options>
    requires(!has_segments<Options...>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, const Options&... options) const {
    detail::check_length<Data>();
    check_options<kinds::to_root, Options...>();
    constexpr result_in who = result_for<Options...>;
    const auto team = detail::team_for_data<Data>(g);
    const auto where = detail::arrange_data(team, data, options...);
    COHORT_REQUIRE((never_empty<Data, Options...> || where.count > 0),
                   "arg_max and arg_min of no data have no answer; test for that case first");
    constexpr bool index_is_lane = team_t<Group>::within_warp && item_count<Data> == 1;
    const auto keeper =
        detail::keeper_for<End, element_t<seen_t<Data, Options...>>, position_t<team_t<Group>, Data>, index_is_lane>(
            options...);
    const auto best =
        detail::find_extreme<who>(team, detail::as_seen(data, options...), where, keeper,
                                  detail::memory_for<scratch_layout<Group, Data, Options...>>(team, options...));
    return detail::deliver_result<who>(team, [&] { return best; });
  }

  template <class Allowed, class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(
        detail::only_options<
            kinds::of<Allowed, kinds::comparison, kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
            Options...>(),
        "cohort: the options of arg_max and arg_min are by{less}, to_root, valid, striped, transform, scratch and "
        "workspace");
  }
};

}  // namespace detail

// arg_max(g, data, options...), arg_min: `{value, index}` of the greatest or least element by `<`. The lowest index
// wins a tie, and the first NaN beats everything.
COHORT_CONSTANT detail::arg_extreme_verb<detail::extreme::greatest> arg_max{};
COHORT_CONSTANT detail::arg_extreme_verb<detail::extreme::least> arg_min{};

}  // namespace cohort::inline COHORT_ABI
