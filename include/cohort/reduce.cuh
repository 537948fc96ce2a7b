// Reductions.
//
// Every member calls, with the same operator and options, and gets the result with the same bits. The operator must be
// associative, nothing more; the default is `plus`. Groups larger than a warp sync.
#pragma once

#include <cohort/group.cuh>
#include <cohort/reduce/arg_extreme.cuh>
#include <cohort/reduce/many.cuh>
#include <cuda/std/optional>

namespace cohort {
namespace detail {

// The result as `to_root` asks for it.
template <bool ToRoot, class Team, class Finish>
COHORT_DEVICE auto deliver_result([[maybe_unused]] const Team& team, Finish finish) {
  if constexpr (ToRoot) {
    using result = cuda::std::optional<decltype(finish())>;
    return team.is_root() ? result{finish()} : result{};
  } else {
    return finish();
  }
}

// Walking a range takes no sync, but siblings that share a barrier are promised only values and items.
template <class Data, class Group>
COHORT_DEVICE auto team_for_data(const Group& g) {
  if constexpr (memory_range<Data>) {
    return detail::team_with_own_barrier(g);
  } else {
    return detail::team_of(g);
  }
}

struct reduce_verb : folding_verb<accumulator_size> {
  COHORT_USAGE("reduce(group, data[, op], options...)")

  template <group Group, any_data Data, class... Args>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, const Args&... args) const {
    static_assert(
        detail::only_options<kinds::operand | kinds::init | kinds::commutative | kinds::to_root | kinds::valid |
                                 kinds::layout | kinds::memory,
                             Args...>(),
        "cohort: the options of reduce are init, commutative, to_root, valid, striped, scratch and workspace");
    using traits = fold_traits<Data, Args...>;
    constexpr bool root_only = given<kinds::to_root, Args...>;
    const auto team = detail::team_for_data<Data>(g);
    const auto where = detail::place_data(team, data, args...);
    const auto op = traits::operator_in(args...);
    COHORT_CHECK(traits::has_init || where.count > 0, "a reduction of no data has no answer; pass init{v}");
    const auto folded = detail::reduce_data<traits, root_only>(
        team, data, where, op, detail::memory_for<reduce_verb, Data, Args...>(team, args...));
    return detail::deliver_result<root_only>(team, [&] {
      return detail::convert<typename traits::result>(
          detail::join(detail::initial<traits>(args...), {folded, where.count > 0}, op).value);
    });
  }
};

// What reduce_each and reduce_scatter do before and after the exchange.
template <class Team, class Items, class... Args>
struct many_folds {
  static_assert(
      detail::only_options<kinds::operand | kinds::init | kinds::commutative | kinds::valid | kinds::memory, Args...>(),
      "cohort: the options of reduce_each and reduce_scatter are init, commutative, valid, scratch and "
      "workspace");
  using traits = fold_traits<Items, Args...>;
  using value = typename traits::value;

  COHORT_DEVICE static auto lifted(const Items& data) {
    detail::check_data<Items>();
    return detail::generate<item_count<Items>>([&](unsigned k) { return traits::lift(detail::copy_of(data[k])); });
  }

  COHORT_DEVICE static auto active(const Team& team, const Args&... args) {
    const auto where = detail::place_items<1>(team, args...);
    COHORT_CHECK(traits::has_init || where.count > 0, "a reduction of no data has no answer; pass init{v}");
    return where.active();
  }

  template <class Active>
  COHORT_DEVICE static value finished(const value& folded, Active threads, const Args&... args) {
    return detail::join(detail::initial<traits>(args...), {folded, detail::is_among(0U, threads)},
                        traits::operator_in(args...))
        .value;
  }
};

struct reduce_each_verb : many_folds_verb {
  COHORT_USAGE("reduce_each(group, items[, op], options...), where the items are an array")

  template <group Group, items Items, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Items&& data, const Args&... args) const {
    using steps = many_folds<team_t<Group>, remove_cvref_t<Items>, Args...>;
    const auto team = detail::team_of(g);
    const auto active = steps::active(team, args...);
    const auto results = detail::reduce_many(team, steps::lifted(data), steps::traits::operator_in(args...), active,
                                             detail::memory_for<reduce_each_verb, Items, Args...>(team, args...));
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Items>; ++k) {
      detail::set_item(data, k, detail::convert<element_t<Items>>(steps::finished(results[k], active, args...)));
    }
  }
};

struct reduce_scatter_verb : many_folds_verb {
  COHORT_USAGE("reduce_scatter(group, items, f[, op], options...), where the items are an array")

  template <group Group, items Items, any_data Receiver, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Items& data, Receiver&& receive, const Args&... args) const {
    using steps = many_folds<team_t<Group>, Items, Args...>;
    const auto team = detail::team_of(g);
    const auto active = steps::active(team, args...);
    detail::scatter_many(
        team, steps::lifted(data), steps::traits::operator_in(args...), active,
        detail::memory_for<reduce_scatter_verb, Items, Args...>(team, args...),
        [&](unsigned k, const typename steps::value& folded) {
          receive(k, detail::convert<typename steps::traits::result>(steps::finished(folded, active, args...)));
        });
  }
};

template <bool Greatest>
struct arg_extreme_verb : folding_verb<candidate_size> {
  COHORT_USAGE("arg_max(group, data, options...), and arg_min likewise")

  template <group Group, any_data Data, class... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, const Options&... options) const {
    detail::check_length<Data>();
    static_assert(detail::only_options<kinds::to_root | kinds::valid | kinds::layout | kinds::memory, Options...>(),
                  "cohort: the options of arg_max and arg_min are to_root, valid, striped, scratch and workspace");
    constexpr bool root_only = given<kinds::to_root, Options...>;
    const auto team = detail::team_for_data<Data>(g);
    const auto where = detail::place_data(team, data, options...);
    COHORT_CHECK(where.count > 0, "arg_max and arg_min of no data have no answer; test for that case first");
    const auto best = detail::find_extreme<Greatest, root_only>(
        team, data, where, detail::memory_for<arg_extreme_verb, Data>(team, options...));
    return detail::deliver_result<root_only>(team, [&] { return best; });
  }
};

}  // namespace detail

// reduce(g, data[, op], options...): the fold of a value a thread, items or a range, in position order. The result has
// the type of `init`, or else of the data; a sum of 8- or 16-bit floats is a float.
COHORT_CONSTANT detail::warns_of_padding<detail::reduce_verb> reduce{};

// reduce_each(g, items[, op], options...): replaces item k, in every member, with the fold of all members' item k.
// Here `valid{n}` counts threads.
COHORT_CONSTANT detail::warns_of_padding<detail::reduce_each_verb> reduce_each{};

// reduce_scatter(g, items, f[, op], options...): the same folds, each given to one member as `f(k, result)`. `f` must
// not sync or call a collective.
COHORT_CONSTANT detail::warns_of_padding<detail::reduce_scatter_verb> reduce_scatter{};

// arg_max(g, data, options...), arg_min: `{value, index}` of the greatest or least element by `<`. The lowest index
// wins a tie, and the first NaN beats everything.
COHORT_CONSTANT detail::arg_extreme_verb<true> arg_max{};
COHORT_CONSTANT detail::arg_extreme_verb<false> arg_min{};

}  // namespace cohort
