// merge: the stable merge of two sorted ranges, by the merge path. The lanes of a warp load a tile of the path into
// scratch. Each lane searches the tile for its own place on the path, and merges a few consecutive results serially.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/search/tiles.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// Returns the N merged results of a tile from number `first` on. `element(i)` reads the tile, which has `count`
// elements: `from_a` of the first range, and then those of the second. Results past `count` repeat some element.
template <unsigned N, class Element, class Less>
COHORT_DEVICE auto merge_items(Element element, unsigned from_a, unsigned count, unsigned first, const Less& less) {
  const unsigned steps = min_of(first, count);
  unsigned low = steps - min_of(steps, count - from_a);
  COHORT_NO_UNROLL
  for (unsigned high = min_of(steps, from_a); low < high;) {
    const unsigned middle = (low + high) / 2;
    const bool is_later = less(element(from_a + steps - 1 - middle), element(middle));
    high = is_later ? middle : high;
    low = is_later ? low : middle + 1;
  }
  unsigned in_a = low;
  unsigned in_b = from_a + steps - low;
  auto x = element(min_of(in_a, count - 1));
  auto y = element(min_of(in_b, count - 1));
  return detail::generate<N>([&](unsigned /*k*/) {
    const bool is_less = less(y, x);
    const bool takes_b = (in_b < count) & ((in_a >= from_a) | is_less);
    const auto taken = detail::choose(takes_b, y, x);
    in_a += takes_b ? 0 : 1;
    in_b += takes_b ? 1 : 0;
    const auto next = element(min_of(takes_b ? in_b : in_a, count - 1));
    detail::overwrite(x, detail::choose(takes_b, x, next));
    detail::overwrite(y, detail::choose(takes_b, next, y));
    return taken;
  });
}

// How many results a lane merges, and the scratch that takes. The number is odd, so that the lanes use different banks.
// An element too large for a thread's scratch is not staged, but merged straight from the ranges.
template <class Team, class T>
struct merge_shape {
  static constexpr unsigned small_block = 256;
  static constexpr size_t bytes_in_small_blocks = 60;
  static constexpr size_t bytes_in_large_blocks = 28;
  static constexpr unsigned unstaged_items = 4;
  static constexpr size_t bytes_a_thread =
      Team::shape::max_block <= small_block ? bytes_in_small_blocks : bytes_in_large_blocks;
  static constexpr bool is_staged = sizeof(T) <= bytes_a_thread;
  static constexpr unsigned items =
      is_staged ? (bytes_a_thread / max_of(sizeof(T), sizeof(unsigned)) - 1) | 1 : unstaged_items;
  using layout = conditional_t<is_staged, per_thread<T, items>, no_scratch>;
};

struct merge_verb : verb_base {
  COHORT_USAGE("merge(group, sorted range, sorted range, out, options...)")

  template <class Group, class A, class... Extra>
  using scratch_layout = typename merge_shape<team_t<Group>, element_t<A>>::layout;

  template <group Group, class A, class B, any_data Output, option... Options>
  COHORT_DEVICE void operator()(const Group& g, const range<A>& a, const range<B>& b, Output&& output,
                                const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    check(kernel_checks(team), a, b, detail::as_output(output), options...);
    detail::arrange_data(team, a);
    detail::arrange_data(team, b);
    using T = iterated_t<A>;
    using shape = merge_shape<team_t<Group>, T>;
    constexpr unsigned n = shape::items;
    const key_less<T, Options...> less(options...);
    detail::check_sorted(team, a, less);
    detail::check_sorted(team, b, less);

    const auto memory = detail::memory_for<typename shape::layout>(team, options...);
    const auto in_block = detail::local_part(team);
    const auto lanes = detail::lanes_of(team);
    const unsigned rank = lanes.thread_rank();
    const auto is_before = [&](const T& x, const T& y) { return !less(y, x); };
    detail::for_each_path_tile<n>(team, a, b, is_before, [&](const path_tile& tile) {
      const unsigned count = tile.a.count + tile.b.count;
      const auto from_a = detail::advanced(a.first, tile.a.begin);
      const auto from_b = detail::advanced(b.first, tile.b.begin);
      const auto to = detail::write_position(detail::as_memory(output), tile.a.begin + tile.b.begin);
      const auto read = [&](unsigned i) -> T {
        return i < tile.a.count ? detail::read_element(from_a, i) : detail::read_element(from_b, i - tile.a.count);
      };
      if constexpr (shape::is_staged) {
        // Load the tile striped into scratch, merge it blocked, and pass the results through scratch to store them
        // striped.
        const auto staged = shape::layout::in(in_block, memory);
        const unsigned first = arch::opaque((in_block.thread_rank() - rank) * n);
        const uint64_t in_b = uint64_t{rank} - tile.a.count;  // may wrap; each load then has a constant offset
        auto loaded = detail::blank<cuda::std::array<T, n>>();
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) {
          const unsigned stripe_begin = k * lanes.size();
          if (stripe_begin + rank < tile.a.count)
            detail::overwrite(loaded[k], detail::read_element(from_a, uint64_t{rank} + stripe_begin));
          if (stripe_begin + rank - tile.a.count < tile.b.count)
            detail::overwrite(loaded[k], detail::read_element(from_b, in_b + stripe_begin));
        }
        lanes.sync();
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) staged.set(first + k * lanes.size() + rank, loaded[k]);
        lanes.sync();
        const auto merged = detail::merge_items<n>([&](unsigned i) { return staged.get(first + i); }, tile.a.count,
                                                   count, rank * n, less);
        lanes.sync();
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) staged.set(first + rank * n + k, merged[k]);
        lanes.sync();
        COHORT_UNROLL
        for (unsigned k = 0; k < n; ++k) {
          const T result = staged.get(first + k * lanes.size() + rank);
          if (k * lanes.size() + rank < count) detail::write_element(to, uint64_t{rank} + k * lanes.size(), result);
        }
      } else {
        const auto merged = detail::merge_items<n>(read, tile.a.count, count, rank * n, less);
        detail::write_held_items(to, merged, cohort::arrangement_of<n>(lanes, valid{count}));
      }
    });
    if constexpr (shape::is_staged) {
      lanes.sync();
      detail::finish_reading(in_block, memory);
    }
  }

  COHORT_RULES_FOR(class A, class B, any_data Output, option... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<A>& a, const range<B>& b, const Output& out,
                                       const Options&... /*options*/) {
    static_assert(detail::only_options<kinds::of<kinds::direction, kinds::comparison, kinds::memory>, Options...>(),
                  "cohort: the options of merge are descending, descending_in, by{less} and scratch");
    static_assert(is_same_v<iterated_t<A>, iterated_t<B>>,
                  "cohort: merge takes two ranges of one type; copy one into the other's type first");
    checks.reads(b, "the second range");
    const auto written = detail::first_of(out, a.count + b.count);
    COHORT_RULE(checks, detail::has_room(out, written.count), "the output of merge needs room for both ranges");
    detail::check_output(checks, out, written.count);
    detail::check_positions(checks, a, out, a.count);
    detail::check_positions(checks, b, out, b.count);
    COHORT_RULE(checks, !detail::overlaps<overlap::any>(written, a) && !detail::overlaps<overlap::any>(written, b),
                "the output of merge must lie apart from both ranges");
  }
};

}  // namespace detail

// merge(g, a, b, out, options...): the elements of both ranges in order. Of equal ones, those of `a` come first. Every
// member calls, and the results are visible after the group's next sync.
COHORT_CONSTANT detail::merge_verb merge{};

}  // namespace cohort::inline COHORT_ABI
