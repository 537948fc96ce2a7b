// The best k of the data.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/select/radix.cuh>
#include <cohort/select/rounds.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort {
namespace detail {

struct top_k_verb : verb_base {
  COHORT_USAGE("top_k(group, data, k, values_out, indices_out, options...) with both outputs, or top_k(group, data, k, "
               "options...) with neither")

  template <class Team>
  static constexpr bool selects_by_radix = (Team::whole_block && !Team::within_warp) || Team::whole_cluster;

  template <class Group, class Data, class... Extra>
  using scratch_layout =
      either<rounds_layout<team_t<Group>, seen_t<Data, Extra...>>,
             conditional_t<radix_key<element_t<seen_t<Data, Extra...>>> && selects_by_radix<team_t<Group>>,
                           typename radix_layout<team_t<Group>>::scans, no_scratch>>;

  template <group Group, any_data Data, integer K, any_data Values, any_data Indices, class... Options>
  [[nodiscard]] COHORT_DEVICE unsigned operator()(const Group& g, const Data& data, K k, Values&& values_out,
                                                  Indices&& indices_out, const Options&... options) const {
    detail::check_length<Data>();
    const auto values = detail::as_output(g, values_out);
    const auto indices = detail::as_output(g, indices_out);
    const auto deliver = [&](unsigned i, const element_t<seen_t<Data, Options...>>& value,
                             position_t<team_t<Group>, Data> index) {
      COHORT_CHECK(detail::has_room(values, i + 1) && detail::has_room(indices, i + 1),
                   "an output of top_k is too short; it needs room for k results, or for all the data if that is less");
      detail::write_element(detail::start_of(values), i, value);
      detail::write_element(detail::start_of(indices), i, index);
    };
    if constexpr (checked)
      check_overlap(g, data, as_count(k), detail::start_of(values), detail::start_of(indices), options...);
    using index = decltype(detail::start_of(indices)[0]);
    constexpr int index_bits =
        integer<remove_cvref_t<index>> ? 8 * sizeof(index) - cuda::std::is_signed_v<remove_cvref_t<index>> : 64;
    return select<index_bits, results_go::anywhere>(g, data, k, deliver, options...);
  }

  template <group Group, any_data Data, integer K, option... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Data& data, K k,
                                                 const Options&... options) const {
    using result = indexed<element_t<seen_t<Data, Options...>>, position_t<team_t<Group>, Data>>;
    COHORT_CHECK(is_below(k, uint64_t{g.size()} + 1),
                 "without outputs, the k of top_k is from 0 to the group's size; pass values_out and indices_out");
    result own{detail::blank<element_t<seen_t<Data, Options...>>>(), 0};
    const auto deliver = [&](unsigned /*i*/, const element_t<seen_t<Data, Options...>>& value,
                             position_t<team_t<Group>, Data> index) { detail::overwrite(own, {value, index}); };
    const unsigned found = select<64, results_go::by_rank>(g, data, k, deliver, options...);
    return g.thread_rank() < found ? cuda::std::optional<result>{own} : cuda::std::optional<result>{};
  }

 private:
  // Up to here, rounds over items are quicker than a histogram and a sort.
  static constexpr unsigned few_rounds = 16;

  // Radix selection has 32-bit indices, so longer ranges take the plain path.
  template <class Team, class Key, class... Options>
  COHORT_DEVICE static bool walks_by_radix(uint64_t count) {
    return selects_by_radix<Team> && radix_key<Key> && !given<kinds::comparison, Options...> && count <= ~0U;
  }

  template <class Group, class Data, class Values, class Indices, class... Options>
  COHORT_DEVICE static void check_overlap([[maybe_unused]] const Group& g, [[maybe_unused]] const Data& data,
                                          [[maybe_unused]] uint64_t k, [[maybe_unused]] const Values& values,
                                          [[maybe_unused]] const Indices& indices, const Options&... /*options*/) {
    if constexpr (memory_range<Data>) {
      k = min_of(k, data.count);
      const byte_extent read = detail::extent_of(data, 0);
      COHORT_CHECK(
          (k <= g.size() ||
           walks_by_radix<team_t<Group>, element_t<seen_t<Data, Options...>>, Options...>(data.count) ||
           !(read.meets(detail::extent_of(values, k)) || read.meets(detail::extent_of(indices, k)))),
          "this top_k reads its range again after writing results, as k is above the group's size; pass outputs "
          "that do not overlap the range");
    }
  }

  template <int IndexBits, results_go Where, class Group, class Data, class K, class Deliver, class... Options>
  COHORT_DEVICE static unsigned select(const Group& g, const Data& given_data, K wanted, const Deliver& deliver,
                                       const Options&... options) {
    using team_type = team_t<Group>;
    using key = element_t<seen_t<Data, Options...>>;
    static_assert(
        detail::only_options<kinds::smallest | kinds::unordered | kinds::comparison | kinds::valid |
                                 kinds::arrangement | kinds::transform | kinds::memory,
                             Options...>(),
        "cohort: the options of top_k are smallest, unordered, by{less}, valid, striped, transform and scratch");
    static_assert(team_type::kind != reach::grid,
                  "cohort: top_k does not work on a grid; use a block or a cluster, or select in each block and then "
                  "among the blocks' results");
    static_assert(ordered_key<key> || given<kinds::comparison, Options...>,
                  "cohort: these keys have no order of their own; pass by{less}");
    constexpr extreme best = has_option<smallest, Options...> ? extreme::least : extreme::greatest;
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::arrange_data(team, given_data, options...);
    const auto& data = detail::as_seen(given_data, options...);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Options...>>(team, options...);
    COHORT_CHECK(!is_negative(wanted), "the k of top_k cannot be negative");
    detail::check_same(team, as_count(wanted));
    COHORT_REQUIRE(where.count == 0 || (where.count - 1) >> min_of(IndexBits, 8 * sizeof(where.count) - 1) == 0,
                   "the indices of top_k are too narrow for the positions; use a wider integer");
    const uint64_t available = min_of<uint64_t>(where.count, as_count(wanted));
    COHORT_REQUIRE(available <= max_top_k, "top_k returns at most max_top_k (2,048) results; for more, sort");
    const auto k = static_cast<unsigned>(available);

    if constexpr (given<kinds::comparison, Options...> || !radix_key<key>) {
      const auto less = cohort::option_or(by<wide_less>{}, options...).less;
      detail::select_by_scanning(team, data, where, k, user_ranking<remove_cvref_t<decltype(less)>, best>{less}, memory,
                                 deliver);
    } else {
      if constexpr (selects_by_radix<team_type>) {
        if (memory_range<Data> ? IndexBits <= 32 || walks_by_radix<team_type, key>(where.count) : k > few_rounds) {
          using radix = radix_select<team_type, key, best>;
          constexpr result_order order =
              has_option<unordered, Options...> ? result_order::any : result_order::best_first;
          if (k > 0) radix::template run<order, Where>(team, data, where, k, memory, deliver);
          return k;
        }
      }
      if constexpr (memory_range<Data>) {
        detail::select_by_scanning(team, data, where, k, radix_ranking<key, best>{}, memory, deliver);
      } else {
        detail::select_by_popping<best>(team, data, where, k, memory, deliver);
      }
    }
    return k;
  }
};

}  // namespace detail

// top_k(g, data, k, values_out, indices_out, options...): writes the k greatest elements and their positions, best
// first, and returns how many there were: k, or all the data if that is less. Keys are ordered as by `sort`, and the
// lowest index comes first among equals. The outputs are memory, visible after the group's next sync.
//
// top_k(g, data, k, options...): for k up to the group's size, thread rank i gets the i-th as an optional
// `{value, index}`.
//
// Every member calls, with the same k. Groups larger than a warp sync. Not for a grid.
COHORT_CONSTANT detail::top_k_verb top_k{};

}  // namespace cohort
