// unique: keeps the first element of each run of equal elements. With `run_lengths` it is a run-length encoding.
//
// Every member calls, with the same arguments, and gets the number of runs. The output may be the range itself, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/runs.cuh>

namespace cohort::detail::kinds {
struct run_lengths;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Where `unique` writes the length of each run, as integers that hold the range's count.
template <class Memory>
struct run_lengths : detail::output_option<detail::kinds::run_lengths, Memory> {
  using detail::output_option<detail::kinds::run_lengths, Memory>::output_option;
};

template <detail::any_data Given>
run_lengths(Given&&) -> run_lengths<detail::memory_t<Given>>;

namespace detail {

// The sweep's job (see scan/sweep.cuh) for unique. It holds only keys, in a striped arrangement as compaction does. The
// length of a run is the distance between two heads. `Length` is the unsigned type of the lengths, or `absent` if none
// are written.
template <unsigned Items, class Iterator, class Test, class Length, class Outputs>
struct run_encoder {
  using finder = head_finder<Iterator, Test>;
  using value = run_summary<unsigned>;  // its `value` counts the elements since the last head
  static constexpr direction order = direction::forward;
  static constexpr unsigned items = Items;
  static constexpr size_t run = 1;
  using marks = typename finder::template loaded<items>;

  struct digested {
    cuda::std::array<iterated_t<Iterator>, items> keys;
    unsigned heads;
    value total;
  };

  finder keys;
  Outputs out;
  joining_runs<plus_op> op{};
  uint64_t open = 0;  // the length of the last run so far
  uint64_t runs = 0;

  template <class WarpTile>
  COHORT_DEVICE marks fetch(const WarpTile& warp_tile) const {
    return keys.template fetch<items>(warp_tile);
  }

  template <class Start>
  COHORT_DEVICE void prefetch(Start start) const {
    start(keys.first);
  }

  template <class WarpTile>
  COHORT_DEVICE digested digest(const WarpTile& warp_tile, const marks& found) const {
    const unsigned heads = keys.template heads_in<items>(warp_tile, found);
    const unsigned own_last = heads == 0 ? 0 : warp_tile.where.position(arch::highest_bit(heads));
    return {found.keys,
            heads,
            {warp_tile.where.count - detail::reduce_lanes(warp_tile.lanes, own_last, maximum_op{}, everyone{}),
             detail::reduce_lanes(warp_tile.lanes, arch::popcount(heads), plus_op{}, everyone{})}};
  }

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const digested& kept, const partial<value>& in_tile) const {
    const value earlier = in_tile.any ? in_tile.value : value{};
    const auto to = out.from(warp_tile, runs + earlier.runs, kept.total.runs);
    if (detail::lanes_agree(warp_tile.lanes, kept.total.runs == 0)) return;
    const unsigned lower_lanes = low_bits(warp_tile.lanes.lane());
    [[maybe_unused]] const auto position_of = [&](unsigned k, unsigned lanes) {
      return k * warp_tile.where.size + detail::rank_of_lane(warp_tile.lanes, arch::highest_bit(lanes));
    };

    // Positions count from the warp tile's start. That of a head in an earlier warp tile is negative, and wraps.
    using position = conditional_t<sizeof(Length) <= sizeof(unsigned), unsigned, uint64_t>;
    [[maybe_unused]] auto last_head = static_cast<position>(0 - open_after(earlier));
    unsigned earlier_heads = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      const bool is_head = (kept.heads & 1U << k) != 0;
      const unsigned flagged = detail::flagged_lanes(warp_tile.lanes, is_head);
      const unsigned lower = flagged & lower_lanes;
      const unsigned at = arch::opaque(earlier_heads + arch::popcount(lower));
      if (is_head) to.write(at, kept.keys[k]);
      if constexpr (!is_same_v<Length, absent>) {
        const position length = warp_tile.where.position(k) - (lower != 0 ? position_of(k, lower) : last_head);
        if (is_head && (k > 0 || to.has_last(at))) to.write_last(at, static_cast<Length>(length));
        if (flagged != 0) last_head = position_of(k, flagged);
      }
      earlier_heads += arch::popcount(flagged);
    }
  }

  COHORT_DEVICE void advance(const value& total) {
    open = open_after(total);
    runs += total.runs;
  }

  COHORT_DEVICE void finish() const {
    if (runs > 0) out.write_last(runs, open);
  }

  // The length of the open run, once the elements that `later` summarises are included.
  COHORT_DEVICE uint64_t open_after(const value& later) const { return (later.runs == 0 ? open : 0) + later.value; }
};

template <class Key>
struct unique_shape {
  using value = run_summary<unsigned>;

  template <class Sweep>
  static constexpr unsigned items = detail::sweep_items(Sweep::budget.to_map, sizeof(Key));
};

struct unique_verb : counting_verb {
  COHORT_USAGE("unique(group, range, out, options...)")

  template <class... Data>
  using grid_value = run_summary<unsigned>;

  template <class Group, class... Data>
  using scratch_layout = tile_prefix_layout<team_t<Group>, run_summary<unsigned>>;

  template <group Group, class Iterator, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                                     const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto out = detail::as_output(output);
    check(kernel_checks(team), data, out, options...);
    detail::arrange_data(team, data, options...);
    auto sweep = detail::sweep_by<run_summary<unsigned>>(team, options...);
    return run(sweep, data, out, options...);
  }

  template <class Data, class Output, class... Options>
  using shape = unique_shape<element_t<seen_t<Data, Options...>>>;

  COHORT_RULES_FOR(class Iterator, any_data Output, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data, const Output& out,
                                       const Options&... options) {
    static_assert(detail::only_options<kinds::of<typename Checks::own_options, kinds::run_lengths, kinds::equality,
                                                 kinds::transform, kinds::memory>,
                                       Options...>(),
                  "cohort: the options of unique are run_lengths, equal_by, transform, scratch and workspace");
    const auto lengths = detail::output_in<kinds::run_lengths>(options...);
    using length = destination_t<decltype(lengths)>;
    static_assert(!number<length> || (integer<length> && sizeof(length) <= sizeof(uint64_t)),
                  "cohort: run_lengths takes memory for integers");
    COHORT_RULE(checks, detail::counts_to<length>(data.count),
                "the integers of run_lengths are too narrow for the range's count; use wider ones");
    detail::check_packed(checks, data, out);
    detail::check_run_output(checks, lengths, range{position_iterator{}, data.count}, data);
  }

  COHORT_EITHER_SIDE
  template <class Takes, class Data, class Output, class... Options>
  COHORT_HOST_DEVICE static bool outputs_take(Takes takes, uint64_t runs, uint64_t /*others*/, const Data& /*data*/,
                                              const Output& out, const Options&... options) {
    return takes(out, runs) && takes(detail::output_in<kinds::run_lengths>(options...), runs);
  }

  template <class Sweep, class Iterator, class Output, class... Options>
  COHORT_DEVICE static uint64_t run(Sweep& sweep, const range<Iterator>& data, const Output& keys_out,
                                    const Options&... options) {
    constexpr unsigned n = shape<range<Iterator>, Output, Options...>::template items<Sweep>;
    const auto keys = detail::as_seen(data, options...);
    const auto lengths = detail::output_in<kinds::run_lengths>(options...);
    using given_length = destination_t<decltype(lengths)>;
    using length = conditional_t<discarded<decltype(lengths)>, absent,
                                 conditional_t<integer<given_length>, ordered_t<given_length>, uint64_t>>;
    run_outputs out(keys, position_iterator{}, keys_out, lengths);
    auto goes_on = detail::run_test_in(options...);
    run_encoder<n, decltype(keys.first), decltype(goes_on), length, decltype(out)> job{{keys.first, goes_on}, out};
    sweep.run(keys.count, 0, out.landing(), job);
    return job.runs;
  }
};

}  // namespace detail

// unique(g, range, out, options...): writes the first element of each run of equal elements, and returns the number of
// runs. `run_lengths{out2}` also writes their lengths.
COHORT_CONSTANT detail::unique_verb unique{};

}  // namespace cohort::inline COHORT_ABI
