// reduce, which folds all of a group's data into one value.
//
// Every member calls, with the same operator and options, and gets a result with the same bits. The operator must be
// associative, but need not commute; the default is `plus`. Groups larger than a warp sync.
#pragma once

#include <cohort/reduce/data.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct reduce_verb : folding_verb {
  COHORT_USAGE("reduce(group, data[, op], options...)")
  COHORT_TAKES_SEGMENTS(reduce_verb)

  template <group Group, any_data Data, class... Args>
    requires(!has_segments<Args...>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, const Args&... args) const {
    check_options<kinds::to_root, Args...>();
    using traits = fold_traits<Data, Args...>;
    constexpr result_in who = result_for<Args...>;
    const auto team = detail::team_for_data<Data>(g);
    const auto where = detail::arrange_data(team, data, args...);
    const auto op = traits::operator_in(args...);
    COHORT_REQUIRE((traits::has_init || never_empty<Data, Args...> || where.count > 0), COHORT_NO_ANSWER_RULE);
    const auto folded =
        detail::reduce_data<traits, who>(team, detail::as_seen(data, args...), where, op,
                                         detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...));
    return detail::deliver_result<who>(team, [&] {
      return detail::convert<typename traits::result>(
          detail::join(detail::initial<traits>(args...), {folded, where.count > 0}, op).value);
    });
  }

  template <class Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(detail::only_options<kinds::of<Allowed, kinds::operand, kinds::init, kinds::commutative, kinds::valid,
                                                 kinds::arrangement, kinds::transform, kinds::memory>,
                                       Args...>(),
                  "cohort: the options of reduce are init, commutative, to_root, valid, striped, transform, scratch "
                  "and workspace");
  }
};

}  // namespace detail

// reduce(g, data[, op], options...): the fold of a value a thread, items or a range, in position order. The result has
// the type of `init`, or else of the data; but a sum or product of narrow numbers is wider.
COHORT_CONSTANT detail::reduce_verb reduce{};

}  // namespace cohort::inline COHORT_ABI
