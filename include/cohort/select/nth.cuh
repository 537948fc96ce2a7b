// Medians, percentiles and top-p thresholds.
#pragma once

#include <cohort/histogram/options.cuh>
#include <cohort/select/digits.cuh>
#include <cohort/select/pivots.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// The weights of a call: items, a range, or `true` if each is 1.
template <class Data, class... Options>
COHORT_DEVICE decltype(auto) weights_of_keys([[maybe_unused]] uint64_t count,
                                             [[maybe_unused]] const Options&... options) {
  if constexpr (!given<kinds::weights, Options...>) {
    return true;
  } else if constexpr (memory_range<Data>) {
    return detail::weights_of_range(count, options...);
  } else {
    return detail::pick<kinds::weights>(options...).data;
  }
}

// Keys with their weights, which are `bool` if each is 1.
template <class Team, class Data, class Arrangement, class Weights>
struct weighed_keys {
  using key = element_t<Data>;
  using position = position_t<Team, Data>;

  const Team& team;
  const Data& data;
  const Arrangement& where;
  const Weights& weights;
  weigher<element_t<Weights>> weigh;

  // Of a position in a range, or of an item.
  COHORT_DEVICE uint64_t units_at([[maybe_unused]] uint64_t at) const {
    if constexpr (is_same_v<Weights, bool>) {
      return weigh(weights);
    } else if constexpr (memory_range<Data>) {
      return weigh(detail::read_element(weights.first, at));
    } else {
      return weigh(detail::copy_of(detail::item(weights, at)));
    }
  }

  // Calls `visit(key, position, units)` for this thread's share.
  template <class Visit>
  COHORT_DEVICE void operator()(Visit visit) const {
    if constexpr (!memory_range<Data>) {
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Data>; ++k) {
        if (where.holds(k)) visit(detail::copy_of(detail::item(data, k)), where.position(k), units_at(k));
      }
    } else if constexpr (is_same_v<Weights, bool>) {
      detail::for_each_element(team, data, where, [&](const key& value, uint64_t at) { visit(value, at, 1); });
    } else {
      using chunk = chunk_t<decltype(data.first)>;
      const auto visit_chunk = [&](const chunk& keys, uint64_t at) {
        const auto theirs = detail::read_elements<item_count<chunk>>(weights.first, at);
        COHORT_UNROLL
        for (unsigned k = 0; k < item_count<chunk>; ++k) visit(keys[k], at + k, weigh(theirs[k]));
      };
      detail::walk(team.thread_rank(), team.size(), data, visit_chunk,
                   [&](const key& value, uint64_t at) { visit(value, at, units_at(at)); });
    }
  }
};

struct nth_verb : verb_base {
  COHORT_USAGE("nth(group, data, n, options...)")

  template <class Team, class Data, class... Options>
  using candidate_t = indexed<element_t<seen_t<Data, Options...>>, position_t<Team, Data>>;

  template <class Team, class Data, class... Options>
  static constexpr bool by_digits = memory_range<Data> && local_team<Team>::whole_block && !Team::within_warp &&
                                    ranks_by_bits<element_t<seen_t<Data, Options...>>, Options...>;

  template <class Group, class Data, class... Extra>
  using scratch_layout =
      either<pivots_layout<team_t<Group>, candidate_t<team_t<Group>, Data, Extra...>>, crossing_layout<team_t<Group>>,
             conditional_t<by_digits<team_t<Group>, Data, Extra...>, digits_layout::sharing, no_scratch>>;

  template <class Data, class... Extra>
  using grid_value =
      table_page<max_of(2 * half_digits, item_count<words_of<indexed<element_t<seen_t<Data, Extra...>>, uint64_t>>>)>;

  template <group Group, any_data Data, number Target, option... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& given_data, Target n,
                                                 const Options&... options) const {
    using team_type = team_t<Group>;
    using candidate = candidate_t<team_type, Data, Options...>;
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_data(team, given_data, options...);
    const auto& data = detail::as_seen(given_data, options...);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Options...>>(team, options...);
    check<Data>(kernel_checks(team), where.count, n, options...);
    const auto order = detail::as_sorted<decltype(candidate::value)>(options...);
    detail::check_same(team, order.greatest_first);
    detail::check_same(team, detail::from_bytes<uint64_t>(n));
    const auto& weights = detail::weights_of_keys<Data>(where.count, options...);
    using weights_type = remove_cvref_t<decltype(weights)>;
    const weighed_keys<team_type, seen_t<Data, Options...>, remove_cvref_t<decltype(where)>, weights_type> keys{
        team, data, where, weights, weigher<element_t<weights_type>>(n)};
    if constexpr (by_digits<team_type, Data, Options...>) {
      constexpr weighing what = given<kinds::weights, Options...> ? weighing::weights : weighing::counts;
      return select_by_digits<what, candidate>(team, keys, order, memory);
    } else {
      return detail::select_by_pivots<candidate>(team, keys, order, keys.weigh.needed, memory).value;
    }
  }

  COHORT_EITHER_SIDE
  template <class Data, class Checks, class Target, class... Options>
  COHORT_HOST_DEVICE static auto check(const Checks& checks, uint64_t count, [[maybe_unused]] const Target& n,
                                       [[maybe_unused]] const Options&... options) {
    static_assert(
        !given<kinds::smallest, Options...>,
        "cohort: nth counts from the least, so it takes no smallest; to count from the greatest, pass descending");
    static_assert(detail::only_options<
                      kinds::of<typename Checks::own_options, kinds::direction, kinds::comparison, kinds::weights,
                                kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
                      Options...>(),
                  "cohort: the options of nth are descending, descending_if, by{less}, weights, valid, striped, "
                  "transform, scratch and workspace");
    bool has_answer = count > 0;
    if constexpr (!given<kinds::weights, Options...>) {
      static_assert(integer<Target>, "cohort: without weights, the n of nth is a position; pass an integer");
      if constexpr (integer<Target>) has_answer = is_below(n, count);
    } else if constexpr (memory_range<Data>) {
      detail::check_weights(checks, count, options...);
    } else {
      using held = decltype(picked_t<kinds::weights, Options...>::data);
      static_assert(!memory_range<held> && item_count<held> == item_count<Data>,
                    "cohort: weights have the shape of the data: as many items, or a range");
    }
    COHORT_RULE(checks, has_answer, "nth needs some data, and without weights an n from 0 to one less than its count");
  }

 private:
  template <weighing What, class Candidate, class Team, class Keys, class Ranking, class Memory>
  COHORT_DEVICE static auto select_by_digits(const Team& team, const Keys& keys, const Ranking& order,
                                             const Memory& memory) {
    using key = typename Keys::key;
    if constexpr (What == weighing::counts) {
      COHORT_REQUIRE(keys.data.count / detail::blocks_in(team) < 1U << 31,
                     "nth counts fewer than 2^31 elements in each block; use more blocks, or whole_gpu");
    }
    const crossing found = digit_select<Team, key, What>::run(team, keys, order, keys.weigh.needed, memory);
    if constexpr (What == weighing::weights) {
      // The target is met before the first key, or not even by the last.
      const auto is_nearer_the_end = [&](const Candidate& a, const Candidate& b) {
        return detail::precedes(order, a, b) == (keys.weigh.needed == 0);
      };
      if (found.needed == 0) return detail::most_preferred<Candidate>(team, keys, is_nearer_the_end, memory).value;
    }
    const auto bits = static_cast<ordered_t<key>>(found.position);
    const ordered_t<key> ordered = detail::invert_if<key>(bits, order.greatest_first);
    if constexpr (signed_float<key>) {
      // Which zero or NaN it is depends on its place among its equals.
      if (detail::is_ambiguous<key>(ordered)) {
        const auto if_equal = [&](const key& value, uint64_t at) {
          return order.bits(value) == bits ? keys.units_at(at) : 0;
        };
        const key value = detail::read_element(
            keys.data.first, detail::find_crossing(team, keys.data, if_equal, found.needed, memory).position);
        team.sync_aligned();  // so that the range may change on return
        return value;
      }
    }
    return detail::from_ordered<key>(ordered);
  }
};

}  // namespace detail

// nth(g, data, n, options...): the key at position n of the data as `sort` would leave it. With `weights{w}`, the first
// key of that order at which the running weight exceeds n, or the last if none does; the weights are as for `find_sum`.
// Every member calls with the same n, and gets the result, which is the same on any group. Groups larger than a warp
// sync.
COHORT_CONSTANT detail::nth_verb nth{};

}  // namespace cohort::inline COHORT_ABI
