// lower_bound and upper_bound: searches of a sorted range for values, called needles, as in the standard library. Each
// needle takes a binary search. If the needles are sorted too, the merge path narrows each search to one tile.
//
// Nothing is synced: the positions are visible after the group's next sync.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/search/tiles.cuh>

namespace cohort::detail::kinds {
struct sorted_needles;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// The needles are sorted too, in the same order. The time is then linear.
COHORT_CONSTANT detail::flag_option<detail::kinds::sorted_needles> sorted_needles{};

namespace detail {

enum class bound : unsigned char { lower, upper };

// Whether an element of the sorted range lies before the bound of a needle.
template <bound Side, class Less>
struct before_bound {
  Less less;

  template <class Key, class Needle>
  COHORT_DEVICE bool operator()(const Key& key, const Needle& needle) const {
    if constexpr (Side == bound::lower) {
      return less(key, needle);
    } else {
      return !less(needle, key);
    }
  }
};

// Binary searches for N needles. All take the same number of steps, so their loads are in flight together.
template <class Iterator, class Index, class Needle, size_t N, class Before>
COHORT_DEVICE cuda::std::array<Index, N> search_each(const Iterator& sorted, Index count,
                                                     const cuda::std::array<Needle, N>& needles,
                                                     const Before& is_before) {
  cuda::std::array<Index, N> found{};
  COHORT_NO_UNROLL
  for (Index left = count; left > 0; left /= 2) {
    const Index half = left - left / 2;
    const auto keys =
        detail::generate<N>([&](unsigned k) { return detail::read_element(sorted, found[k] + half - 1); });
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if constexpr (!decltype(is_before.less)::is_users || is_same_v<Needle, iterated_t<Iterator>>) {
        COHORT_CHECK(
            found[k] + half == count || !is_before.less(detail::read_element(sorted, found[k] + half), keys[k]),
            COHORT_UNSORTED_RULE);
      }
      found[k] += is_before(keys[k], needles[k]) ? half : 0;
    }
  }
  return found;
}

// Searches `sorted` for a strided subset of the needles: those of thread `rank` among `size` threads, `InFlight` at a
// time. It adds `skipped` to each position that it writes.
template <unsigned InFlight, class Index, class Iterator, class Needles, class Output, class Before>
COHORT_DEVICE void search_needles(Index rank, Index size, const Iterator& sorted, Index count, uint64_t skipped,
                                  const Needles& needles, Index needle_count, const Output& out,
                                  const Before& is_before) {
  COHORT_NO_UNROLL
  for (Index first = rank; first < needle_count; first += InFlight * size) {
    const auto own = detail::generate<InFlight>([&](unsigned k) {
      return detail::read_element(needles, first + k * size < needle_count ? first + k * size : first);
    });
    const auto found = detail::search_each(sorted, count, own, is_before);
    COHORT_UNROLL
    for (unsigned k = 0; k < InFlight; ++k) {
      if (first + k * size < needle_count) detail::write_element(out, first + k * size, skipped + found[k]);
    }
  }
}

template <bound Side>
struct bound_verb : verb_base {
  COHORT_USAGE("lower_bound(group, sorted range, range of needles, out, options...) or in a kernel lower_bound(group, "
               "sorted range, x, options...), and upper_bound likewise")

  template <group Group, class Iterator, any_data Needle, option... Options>
    requires(!memory_range<Needle>)
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& /*g*/, const range<Iterator>& sorted,
                                                     const Needle& needle, const Options&... options) const {
    check_options<kinds::none, Options...>();
    detail::check_data<range<Iterator>, Options...>();
    const auto keys = detail::as_seen(sorted, options...);
    const cuda::std::array<whole_value_t<Needle>, 1> own{detail::whole_value(needle)};
    return detail::search_each(keys.first, keys.count, own, test_for<element_t<decltype(keys)>>(options...))[0];
  }

  template <group Group, class Iterator, class Needles, any_data Output, option... Options>
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& sorted, const range<Needles>& needles,
                                Output&& output, const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    check(kernel_checks(team), sorted, needles, detail::as_output(output), options...);
    detail::arrange_data(team, sorted, options...);
    detail::arrange_data(team, needles);
    const auto out = detail::start_of(detail::as_memory(output));
    const auto keys = detail::as_seen(sorted, options...);
    const auto is_before = test_for<element_t<decltype(keys)>>(options...);

    if constexpr (has_option<sorted_needles, Options...>) {
      if constexpr (!decltype(is_before.less)::is_users ||
                    is_same_v<element_t<decltype(needles)>, element_t<decltype(keys)>>)
        detail::check_sorted(team, needles, is_before.less);
      // The merge path covers all the keys. With more keys than this for each needle, separate binary searches read
      // less.
      constexpr unsigned keys_a_needle = 32;
      constexpr unsigned steps_a_lane = 16;
      constexpr unsigned searches_in_a_tile = steps_a_lane / 4;  // that a lane has in flight
      const auto lanes = detail::lanes_of(team);
      if (keys.count / keys_a_needle <= needles.count) {
        return detail::for_each_path_tile<steps_a_lane>(team, keys, needles, is_before, [&](const path_tile& tile) {
          detail::search_needles<searches_in_a_tile, unsigned>(
              lanes.thread_rank(), lanes.size(), detail::advanced(keys.first, tile.a.begin), tile.a.count, tile.a.begin,
              detail::advanced(needles.first, tile.b.begin), tile.b.count, detail::advanced(out, tile.b.begin),
              is_before);
        });
      }
    }
    // More searches at once in a thread would evict each other's cache lines.
    constexpr unsigned searches_in_flight = 1;
    detail::search_needles<searches_in_flight, uint64_t>(team.thread_rank(), team.size(), keys.first, keys.count, 0,
                                                         needles.first, needles.count, out, is_before);
  }

  COHORT_RULES_FOR(class Iterator, class Needles, any_data Output, option... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& sorted,
                                       const range<Needles>& needles, const Output& out,
                                       const Options&... /*options*/) {
    check_options<kinds::sorted_needles, Options...>();
    checks.reads(needles, "the needles");
    detail::check_mapped(checks, needles, out);
    static_assert(integer<destination_t<Output>> || !number<destination_t<Output>>,
                  "cohort: a search writes positions; pass memory for integers");
    COHORT_RULE(checks, detail::counts_to<destination_t<Output>>(sorted.count),
                "an output's integers are too narrow for the positions; use wider ones");
    const auto written = detail::first_of(out, needles.count);
    COHORT_RULE(checks,
                (!detail::overlaps<overlap::any>(written, sorted) &&
                 !(has_option<sorted_needles, Options...> && detail::overlaps<overlap::any>(written, needles))),
                "the output of a search must lie apart from the sorted range, and from sorted_needles");
  }

 private:
  template <class Allowed, class... Options>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(
        detail::only_options<kinds::of<Allowed, kinds::direction, kinds::comparison, kinds::transform, kinds::memory>,
                             Options...>(),
        "cohort: the options of lower_bound and upper_bound are descending, descending_in, by{less}, transform and, "
        "for a range of needles, sorted_needles");
  }

  template <class Key, class... Options>
  COHORT_DEVICE static before_bound<Side, key_less<Key, Options...>> test_for(const Options&... options) {
    return {key_less<Key, Options...>(options...)};
  }
};

}  // namespace detail

// lower_bound(g, sorted, needles, out, options...): for each needle, the first position whose element does not come
// before it. Every member calls. lower_bound(g, sorted, x, options...) returns that for this member's own x.
COHORT_CONSTANT detail::bound_verb<detail::bound::lower> lower_bound{};

// The same for the first position whose element comes after the needle.
COHORT_CONSTANT detail::bound_verb<detail::bound::upper> upper_bound{};

}  // namespace cohort::inline COHORT_ABI
