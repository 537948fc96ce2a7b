// The votes: any_of, all_of, none_of, count_if and find_first. They take one flag for each thread, items, or a range.
// Anything that converts to bool is a flag, and a predicate after a range turns its elements into flags.
//
// Every member calls and gets the answer. A position counts within the group, and is never a lane number. The options
// are valid, striped, transform, scratch and workspace. Groups larger than a warp sync.
#pragma once

#include <cohort/vote/any.cuh>
#include <cohort/vote/range.cuh>
#include <cuda/std/optional>

namespace cohort::inline COHORT_ABI {
namespace detail {

enum class question : unsigned char { any, all, none, count, first };

struct itself {
  template <class T>
  COHORT_DEVICE T operator()(const T& element) const {
    return element;
  }
};

// `all` looks for an element that fails the predicate, and the others for one that passes.
template <question Question, class Predicate>
struct vote_test {
  mutable Predicate predicate;

  template <class T>
  COHORT_DEVICE bool operator()(const T& element) const {
    static_assert(takes<Predicate, T>, "cohort: the predicate of a vote must take one element");
    return detail::is_set(detail::call(predicate, element)) != (Question == question::all);
  }
};

template <question Question>
struct vote_verb : counting_verb {
  COHORT_USAGE(
      "any_of(group, flags, options...) or any_of(group, range[, predicate], options...), and the other votes likewise")

  template <group Group, any_data Flags, class... Options>
    requires(!memory_range<Flags>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Flags& flags, const Options&... options) const {
    detail::check_length<Flags, !given<kinds::operand, Options...>>();
    static_assert(detail::only_options<kinds::of<kinds::valid, kinds::arrangement, kinds::memory>, Options...>(),
                  "cohort: the options of a vote are valid, striped, scratch and workspace; only a range takes a "
                  "predicate or transform");
    detail::check_data<Flags, Options...>();
    using team_type = team_t<Group>;
    using index = typename team_type::index_type;
    constexpr unsigned n = item_count<Flags>;
    constexpr index nowhere = ~index{0};
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<scratch_layout<Group>>(team, options...);
    const auto where = cohort::arrangement_of<n>(team, options...);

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

  template <group Group, class Iterator, class... Args>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const range<Iterator>& data,
                                                 const Args&... args) const {
    check_options<kinds::none, Args...>();
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, args...);
    const auto memory = detail::memory_for<scratch_layout<Group, range<Iterator>>>(team, args...);
    const auto test = test_in(args...);

    if constexpr (Question == question::count) {
      return detail::count_in_range(team, detail::as_seen(data, args...), test, memory);
    } else {
      const uint64_t first = detail::first_in_range(team, detail::as_seen(data, args...), test, memory);
      if constexpr (Question == question::first) {
        return first < data.count ? cuda::std::optional<uint64_t>{first} : cuda::std::optional<uint64_t>{};
      } else {
        return (first < data.count) == (Question == question::any);
      }
    }
  }

  template <class Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(
        detail::only_options<kinds::of<Allowed, kinds::operand, kinds::transform, kinds::memory>, Args...>() &&
            times_given<kinds::operand, Args...> <= 1,
        "cohort: a vote on a range takes one predicate at most, and the options transform, scratch and workspace");
  }

  template <class... Args>
  COHORT_DEVICE static auto test_in(const Args&... args) {
    auto predicate = detail::pick<kinds::operand>(args..., itself{});
    return vote_test<Question, decltype(predicate)>{predicate};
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

}  // namespace cohort::inline COHORT_ABI
