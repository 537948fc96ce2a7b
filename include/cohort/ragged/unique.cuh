// The first of each run of equal elements.
//
// Every member calls, with the same arguments, and gets the number of runs. The output may be the range itself, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/runs.cuh>

namespace cohort {

// Where `unique` writes the length of each run, as integers that hold the range's count.
template <class Memory>
struct run_lengths {
  static constexpr unsigned cohort_option = detail::kinds::run_lengths;

  COHORT_EITHER_SIDE
  template <detail::any_data Given>
  COHORT_HOST_DEVICE explicit run_lengths(Given&& memory) : out(detail::as_memory(memory)) {}

  Memory out;
};

template <detail::any_data Given>
run_lengths(Given&&) -> run_lengths<detail::memory_t<Given>>;

namespace detail {

// A job for `sweep` that holds only keys, striped as for compaction. A run's length is the distance between two heads.
// `Length` is an unsigned integer, or `absent`.
template <class Team, class Iterator, class Length, class Outputs>
struct run_encoder {
  using finder = head_finder<marked_by::keys, Iterator>;
  using value = run_summary<unsigned>;  // of ones
  static constexpr direction order = direction::forward;
  static constexpr auto items = static_cast<unsigned>(detail::sweep_items<Team>(sizeof(iterated_t<Iterator>)));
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

  template <class Piece>
  COHORT_DEVICE marks fetch(const Piece& piece) const {
    return keys.template fetch<items>(piece);
  }

  COHORT_DEVICE void prefetch(unsigned lane, stretch part) const {
    detail::prefetch_elements(lane, keys.first, part.begin, part.count);
  }

  template <class Piece>
  COHORT_DEVICE static digested digest(const Piece& piece, const marks& found) {
    const unsigned heads = finder::template heads_in<items>(piece, found);
    const unsigned own_last = heads == 0 ? 0 : piece.where.position(arch::highest_bit(heads));
    return {found.marks,
            heads,
            {piece.where.count - detail::reduce_lanes(piece.lanes, own_last, maximum_op{}, everyone{}),
             detail::reduce_lanes(piece.lanes, arch::popcount(heads), plus_op{}, everyone{})}};
  }

  template <class Piece>
  COHORT_DEVICE void deliver(const Piece& piece, const digested& kept, const partial<value>& in_tile) const {
    if (detail::lanes_agree(piece.lanes, kept.total.runs == 0)) return;
    const value earlier = in_tile.any ? in_tile.value : value{};
    const auto to = out.from(piece, runs + earlier.runs, kept.total.runs);
    const unsigned lower_lanes = low_bits(piece.lanes.lane());
    [[maybe_unused]] const auto position_of = [&](unsigned k, unsigned lanes) {
      return k * piece.where.size + detail::rank_of_lane(piece.lanes, arch::highest_bit(lanes));
    };

    // Positions count from the piece's start, and wrap.
    using position = conditional_t<sizeof(Length) <= sizeof(unsigned), unsigned, uint64_t>;
    [[maybe_unused]] auto last_head = static_cast<position>(0 - open_after(earlier));
    unsigned in_rows = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < items; ++k) {
      const bool is_head = (kept.heads & 1U << k) != 0;
      const unsigned flagged = detail::flagged_lanes(piece.lanes, is_head);
      const unsigned lower = flagged & lower_lanes;
      const unsigned at = arch::opaque(in_rows + arch::popcount(lower));
      if (is_head) to.write(at, kept.keys[k]);
      if constexpr (!is_same_v<Length, absent>) {
        const position length = piece.where.position(k) - (lower != 0 ? position_of(k, lower) : last_head);
        if (is_head && (k > 0 || to.has_last(at))) to.write_last(at, static_cast<Length>(length));
        if (flagged != 0) last_head = position_of(k, flagged);
      }
      in_rows += arch::popcount(flagged);
    }
  }

  COHORT_DEVICE void advance(const value& total) {
    open = open_after(total);
    runs += total.runs;
  }

  COHORT_DEVICE uint64_t open_after(const value& later) const { return (later.runs == 0 ? open : 0) + later.value; }
};

#define COHORT_LENGTHS_RULE "the integers of run_lengths are too narrow for the range's count; use wider ones"

template <class Lengths>
COHORT_CONSTEXPR bool holds_lengths(uint64_t count) {
  using length = iterated_t<start_t<Lengths>>;
  static_assert(integer<length> && sizeof(length) <= sizeof(uint64_t), "cohort: run_lengths takes memory for integers");
  return count >> min_of(detail::value_bits<length>(), 63) == 0;
}

struct unique_verb : counting_verb {
  COHORT_USAGE("unique(group, range, out, options...)")

  template <class... Data>
  using grid_value = run_summary<unsigned>;

  template <class Group, class... Data>
  using scratch_layout = runs_layout<team_t<Group>, unsigned>;

  template <group Group, class Iterator, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                                     const Options&... options) const {
    static_assert(detail::only_options<kinds::run_lengths | kinds::transform | kinds::memory, Options...>(),
                  "cohort: the options of unique are run_lengths, transform, scratch and workspace");
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, options...);
    const auto out = detail::as_output(team, output);
    const auto keys = detail::as_seen(data, options...);
    if constexpr (given<kinds::transform, Options...>) {
      COHORT_CHECK(!detail::extent_of(data, 0).meets(detail::extent_of(detail::start_of(out), 1)),
                   "with transform, the output of unique must lie apart from the range");
    }
    if constexpr (given<kinds::run_lengths, Options...>) {
      const auto given_lengths = detail::pick<kinds::run_lengths>(options...).out;
      const auto lengths = detail::as_output(team, given_lengths);
      COHORT_REQUIRE(detail::holds_lengths<decltype(lengths)>(data.count), COHORT_LENGTHS_RULE);
      return count_runs<ordered_t<iterated_t<start_t<decltype(lengths)>>>>(team, keys, out, lengths, options...);
    } else {
      return count_runs<absent>(team, keys, out, absent{}, options...);
    }
  }

 private:
  template <class Length, class Team, class Iterator, class Keys, class Lengths, class... Options>
  COHORT_DEVICE static uint64_t count_runs(const Team& team, const range<Iterator>& keys, const Keys& keys_out,
                                           const Lengths& lengths, const Options&... options) {
    const run_outputs out(keys, absent{}, keys_out, lengths);
    run_encoder<Team, unwrapped_t<Iterator>, Length, decltype(out)> job{{detail::unwrap(keys.first)}, out};
    detail::sweep(team, keys.count, 0, out.landing(), job,
                  detail::memory_for<runs_layout<Team, unsigned>>(team, options...));
    if constexpr (!is_same_v<Length, absent>) {
      if (job.runs > 0 && team.is_root()) out.write_last(job.runs, static_cast<Length>(job.open));
    }
    return job.runs;
  }
};

}  // namespace detail

// unique(g, range, out, options...): with `run_lengths{out2}`, a run-length encoding.
COHORT_CONSTANT detail::unique_verb unique{};

}  // namespace cohort
