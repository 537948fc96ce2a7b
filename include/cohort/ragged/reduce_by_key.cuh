// One fold for each run of equal keys.
//
// Every member calls, with the same arguments, and gets the number of runs. Either output may be its own input, and is
// visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/ragged/reduce.cuh>
#include <cohort/ragged/runs.cuh>

namespace cohort {
namespace detail {

// Writes the first key of each run, and its fold when the next starts.
template <class Team, class Finder, class Input, class Traits, class Outputs>
struct run_reducer : run_job<Team, Finder, Input, Traits> {
  using T = typename Traits::value;

  Outputs out;
  partial<T> start;

  template <class Piece>
  COHORT_DEVICE void deliver(const Piece& piece, const typename run_reducer::digested& kept,
                             const partial<run_summary<T>>& in_tile) const {
    if (detail::lanes_agree(piece.lanes, kept.total.runs == 0)) return;
    const auto to = out.from(piece, this->runs + (in_tile.any ? in_tile.value.runs : 0), kept.total.runs);
    const partial<T> open = this->open_at(in_tile);
    const auto ended = detail::predecessors(piece.lanes, kept.scanned, piece.where, open.value);

    // One scan counts the heads of all the rows, in a byte each.
    constexpr unsigned run = run_reducer::run;
    constexpr unsigned rows = run_reducer::items / run;
    const auto heads_in = [&](unsigned row) { return kept.heads >> row * run & low_bits(run); };
    conditional_t<rows <= sizeof(unsigned), unsigned, uint64_t> own = 0;
    COHORT_UNROLL
    for (unsigned row = rows; row > 0; --row) own = own << 8 | arch::popcount(heads_in(row - 1));
    const auto counts =
        detail::scan_values<scan_mode{.total = true}>(piece.lanes, own, plus_op{}, everyone{}, absent{});
    const auto in_lower_lanes = counts.prefix.any ? counts.prefix.value : 0;

    unsigned in_rows = 0;
    COHORT_UNROLL
    for (unsigned row = 0; row < rows; ++row) {
      unsigned at = in_rows + static_cast<uint8_t>(in_lower_lanes >> 8 * row);
      in_rows += static_cast<uint8_t>(counts.total >> 8 * row);
      if (heads_in(row) == 0) continue;
      COHORT_UNROLL
      for (unsigned k = row * run; k < (row + 1) * run; ++k) {
        if ((kept.heads >> k & 1U) == 0) continue;
        const partial<T> earlier{open.value, at == 0 && (k > 0 || !piece.lanes.is_root())};
        to.write(at, kept.found.marks[k]);
        if (k > 0 || to.has_last(at))
          to.write_last(at, result_of(detail::join(earlier, {ended[k], true}, this->op.op).value));
        ++at;
      }
    }
  }

  COHORT_DEVICE auto result_of(const T& folded) const {
    return detail::convert<typename Traits::result>(detail::join(start, {folded, true}, this->op.op).value);
  }
};

#define COHORT_VALUES_RULE "reduce_by_key needs a value for each key"

struct reduce_by_key_verb : counting_verb {
  COHORT_USAGE("reduce_by_key(group, range of keys, values, keys_out, values_out[, op], options...)")

  template <class Values>
  using values_range = range<start_t<const Values>>;

  template <class Keys, class Values, class... Extra>
  using grid_value = run_summary<widest_written_t<values_range<Values>, Extra...>>;

  template <class Group, class Keys, class Values, class... Extra>
  using scratch_layout = relay_layout<team_t<Group>, grid_value<Keys, Values, Extra...>>;

  template <group Group, class Iterator, any_data Values, any_data Keys, any_data Folds, class... Args>
  COHORT_NODISCARD COHORT_DEVICE uint64_t operator()(const Group& g, const range<Iterator>& keys, const Values& values,
                                                     Keys&& keys_out, Folds&& values_out, const Args&... args) const {
    static_assert(
        detail::only_options<kinds::operand | kinds::init | kinds::commutative | kinds::transform | kinds::memory,
                             Args...>(),
        "cohort: the options of reduce_by_key are init, commutative, transform, scratch and workspace");
    const auto team = detail::team_with_own_barrier(g);
    const auto folds = detail::as_output(team, values_out);
    COHORT_REQUIRE(detail::has_room(detail::as_memory(values), keys.count), COHORT_VALUES_RULE);
    const values_range<Values> data{detail::start_of(detail::as_memory(values)), keys.count};
    detail::arrange_data(team, keys);
    detail::arrange_data(team, data, args...);
    using traits = traits_into<values_range<Values>, Folds, Args...>;
    const run_outputs out(keys, data, detail::as_output(team, keys_out), folds);
    const head_finder<marked_by::keys, unwrapped_t<Iterator>> finder{detail::unwrap(keys.first)};
    auto in = detail::start_of(detail::as_seen(data, args...));
    run_reducer<team_t<Group>, remove_cvref_t<decltype(finder)>, decltype(in), traits, decltype(out)> job{
        {finder, in, {traits::operator_in(args...)}}, out, detail::initial<traits>(args...)};
    detail::sweep(team, keys.count, 0, out.landing(), job,
                  detail::memory_for<runs_layout<team_t<Group>, typename traits::value>>(team, args...));
    if (job.runs > 0 && team.is_root()) out.write_last(job.runs, job.result_of(job.carry.value));
    return job.runs;
  }
};

}  // namespace detail

// reduce_by_key(g, keys, values, keys_out, values_out[, op], options...): for each run of equal keys, its first key and
// the fold of `init` and its values. `keys` is a range, and `transform` applies to the values.
COHORT_CONSTANT detail::reduce_by_key_verb reduce_by_key{};

}  // namespace cohort
