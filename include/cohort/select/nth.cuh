// `nth`, for medians, percentiles and top-p thresholds. Whole blocks search a range by Floyd-Rivest selection
// (sampled.cuh), and all other cases take a quickselect (pivots.cuh).
#pragma once

#include <cohort/histogram/options.cuh>
#include <cohort/select/pivots.cuh>
#include <cohort/select/sampled.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

#define COHORT_NTH_RULE "nth needs some data, and without weights an n from 0 to one less than its count"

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

  // The mass (see masses.cuh) of the element at a position of a range, or of this thread's item number `at`.
  COHORT_DEVICE uint64_t mass_at([[maybe_unused]] uint64_t at) const {
    if constexpr (is_same_v<Weights, bool>) {
      return weigh(weights);
    } else if constexpr (memory_range<Data>) {
      return weigh(detail::read_element(weights.first, at));
    } else {
      return weigh(detail::copy_of(detail::item(weights, at)));
    }
  }

  // Calls `visit(key, position, mass)` for each of this thread's elements.
  template <class Visit>
  COHORT_DEVICE void operator()(Visit visit) const {
    if constexpr (!memory_range<Data>) {
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Data>; ++k) {
        if (where.holds(k)) visit(detail::copy_of(detail::item(data, k)), where.position(k), mass_at(k));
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
                   [&](const key& value, uint64_t at) { visit(value, at, mass_at(at)); });
    }
  }
};

// The nth of a range, by whole blocks. The first thread of the first block calls `deliver(0, key, position)`.
template <class Block, class Index, class Blocks, class Data, class Weights, class Ranking, class Deliver>
COHORT_DEVICE void nth_by_samples(const Blocks& blocks, const selection_scratch& scratch, const Data& data,
                                  [[maybe_unused]] const Weights& weights, const weigher<element_t<Weights>>& weigh,
                                  const Ranking& order, const sampling& chance, const Deliver& deliver) {
  if constexpr (is_same_v<Weights, bool>) {
    selection<selecting::one_rank, results_go::anywhere, Block, Blocks, element_t<Data>, Index, Ranking> s(
        blocks, scratch, order);
    detail::select_by_samples(s, data, data, weigh.needed - 1, chance, deliver);
  } else {
    selection<selecting::one_weight, results_go::anywhere, Block, Blocks, element_t<Data>, Index, Ranking,
              range_weights<decltype(weights.first)>>
        s(blocks, scratch, order, {weights.first, weigh});
    detail::select_by_samples(s, data, data, weigh.needed, chance, deliver);
  }
}

struct nth_verb : verb_base {
  COHORT_USAGE("nth(group, data, n, options...), or on whole_gpu nth(gpu, segments or rows, n, out, options...)")

  template <class Team, class Data, class... Options>
  using candidate_t = indexed<element_t<seen_t<Data, Options...>>, position_t<Team, Data>>;

  template <class Team, class Data, class... Options>
  static constexpr bool has_samples = memory_range<Data> && takes_samples<Team, element_t<seen_t<Data, Options...>>>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = either<pivots_layout<team_t<Group>, candidate_t<team_t<Group>, Data, Extra...>>,
                                conditional_t<has_samples<team_t<Group>, Data, Extra...>, one_pool_layout, no_scratch>>;

  template <class Data, class... Extra>
  using grid_value = indexed<element_t<seen_t<Data, Extra...>>, uint64_t>;

  template <class Data, class... Extra>
  COHORT_CONSTEXPR static size_t grid_memory(size_t blocks) {
    return detail::selection_workspace<element_t<seen_t<Data, Extra...>>, weighing::weights>(blocks);
  }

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
    if constexpr (has_samples<team_type, Data, Options...>) {
      if (team_type::grid_blocks || where.count <= ~0U) {
        using block = block_team<team_type>;
        using key = decltype(candidate::value);
        using members = blocks_of<team_type, key, is_same_v<weights_type, bool> ? weighing::counts : weighing::weights>;
        const members all(team, memory, 1);
        auto found = detail::no_candidate<candidate>();
        detail::nth_by_samples<block, typename members::index>(
            all.blocks, detail::scratch_of_selection<one_pool_layout>(block{}, memory), data, weights, keys.weigh,
            order, detail::pick<kinds::sampling>(options..., sampling{}),
            [&](uint64_t /*i*/, const key& value, uint64_t /*position*/) { detail::overwrite(found.value, value); });
        all.clean_up();
        if constexpr (team_type::cluster_blocks && decltype(memory)::is_explicit) team.sync_aligned();
        const auto first = [](const candidate& a, const candidate& /*b*/) { return a; };
        return detail::reduce_values(team, found, first, everyone{}, memory).value;
      }
    }
    return detail::select_by_pivots<candidate>(team, keys, order, keys.weigh.needed, memory).value;
  }

  template <class Allowed, class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(
        !given<kinds::smallest, Options...>,
        "cohort: nth counts from the least, so it takes no smallest; to count from the greatest, pass descending");
    static_assert(
        detail::only_options<kinds::of<Allowed, kinds::direction, kinds::comparison, kinds::weights, kinds::valid,
                                       kinds::arrangement, kinds::transform, kinds::memory, kinds::sampling>,
                             Options...>(),
        "cohort: the options of nth are descending, descending_if, descending_in, by{less}, weights, valid, striped, "
        "transform, scratch and workspace");
  }

  // Whether n has an answer among `count` elements. `count` is not 0.
  template <class... Options, class Target>
  COHORT_HOST_DEVICE static auto is_within([[maybe_unused]] const Target& n, [[maybe_unused]] uint64_t count) {
    static_assert(given<kinds::weights, Options...> || integer<Target>,
                  "cohort: without weights, the n of nth is a position; pass an integer");
    if constexpr (!given<kinds::weights, Options...> && integer<Target>) {
      return is_below(n, count);
    } else {
      return true;
    }
  }

 private:
  template <class Data, class Checks, class Target, class... Options>
  COHORT_DEVICE static auto check(const Checks& checks, uint64_t count, const Target& n,
                                  [[maybe_unused]] const Options&... options) {
    check_options<kinds::none, Options...>();
    if constexpr (memory_range<Data>) {
      detail::check_weights(checks, count, options...);
    } else if constexpr (given<kinds::weights, Options...>) {
      using held = decltype(picked_t<kinds::weights, Options...>::data);
      static_assert(!memory_range<held> && item_count<held> == item_count<Data>,
                    "cohort: weights have the shape of the data: as many items, or a range");
    }
    COHORT_RULE(checks, count > 0 && is_within<Options...>(n, count), COHORT_NTH_RULE);
  }
};

}  // namespace detail

// nth(g, data, n, options...): the key at position n of the data as `sort` would leave it. With `weights{w}`, the first
// key of that order at which the running weight exceeds n, or the last if none does; the weights are as for `find_sum`.
// Every member calls with the same n, and gets the result, which is the same on any group. Groups larger than a warp
// sync.
COHORT_CONSTANT detail::nth_verb nth{};

}  // namespace cohort::inline COHORT_ABI
