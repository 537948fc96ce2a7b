// The code that unique, reduce_by_key and the scans with `heads` or `by_key` have in common. A run is a maximal
// interval of equal keys, and its first position is a head. These verbs are jobs for a sweep (see scan/sweep.cuh),
// which tells each warp tile the fold of the run that it continues and, for a reduction, how many runs came before it.
// A sweep divides the elements evenly, so the lengths of the runs do not affect the balance.
#pragma once

#include <cohort/ragged/heads.cuh>
#include <cohort/ragged/walks.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort::detail {

// The total of a warp tile or a tile that is not empty.
template <class T>
struct run_summary {
  T value;        // the fold since the last head
  unsigned runs;  // how many runs start in it
};

// The operator that joins the summaries of two neighbouring intervals.
template <class Op>
struct joining_runs {
  Op op;

  template <class T>
  COHORT_DEVICE run_summary<T> operator()(const run_summary<T>& a, const run_summary<T>& b) const {
    return {detail::join(partial<T>{a.value, b.runs == 0}, {b.value, true}, op).value, a.runs + b.runs};
  }
};

template <class Op, class T>
inline constexpr bool is_harmless<joining_runs<Op>, run_summary<T>> = has_identity<Op, T>;

// The most consecutive items that a thread holds in a job that scans runs.
inline constexpr size_t longest_run_chunk = 4;

// The shape of such a job. Each item is a `Mark`, which is a key or a flag, and a value of type `T`.
template <class Posted, class Mark, class T>
struct runs_shape {
  using value = Posted;

  template <class Sweep>
  static constexpr unsigned items = detail::sweep_items(
      Sweep::budget.to_select, (register_count<Mark> + register_count<T>)*sizeof(unsigned), longest_run_chunk);
};

// Scans a warp tile in place, starting again at each of its `heads`, and returns the result at its last position. It
// goes a stripe at a time, where a stripe is one chunk of consecutive items from every lane.
template <class WarpTile, class T, size_t N, class Op>
COHORT_DEVICE T scan_runs(const WarpTile& warp_tile, cuda::std::array<T, N>& values, unsigned heads, const Op& op) {
  constexpr unsigned run = decltype(warp_tile.where)::run;
  const unsigned width = warp_tile.where.size * run;
  T last = detail::blank<T>();
  COHORT_UNROLL
  for (unsigned first = 0; first < N; first += run) {
    const unsigned stripe_heads = (heads >> first & low_bits(run)) | detail::empty_items<run>(warp_tile.where, first);
    const auto stripe = detail::scan_with_heads(warp_tile.lanes, detail::copy_items<run>(values, first), stripe_heads,
                                                {last, first > 0}, op);
    COHORT_UNROLL
    for (unsigned k = 0; k < run; ++k) detail::overwrite(values[first + k], stripe[k]);
    if constexpr (decltype(warp_tile.where)::full) {
      detail::overwrite(last, detail::read_lane(warp_tile.lanes, stripe[run - 1], warp_tile.where.size - 1));
    } else {
      const unsigned held = detail::active_within(warp_tile.where.count, first / run * width, width);
      const T found = detail::value_at(warp_tile.lanes, stripe, max_of(held, 1) - 1);
      if (held > 0) detail::overwrite(last, found);
    }
  }
  return last;
}

// Checks an output for runs. It may be exactly its `own` input, and must otherwise lie apart from that and the `other`.
COHORT_RULES_FOR(class Output, class Own, class Other)
COHORT_HOST_DEVICE auto check_run_output(const Checks& checks, const Output& out, const range<Own>& own,
                                         const range<Other>& other) {
  detail::check_packed(checks, own, out);
  const auto start = detail::first_of(out, 1);
  COHORT_RULE(checks, !detail::overlaps<overlap::any>(start, other) || detail::overlaps<overlap::any>(start, own),
              "an output for runs may be exactly its own input, or else must lie apart from the keys and values");
}

#define COHORT_RUNS_ROOM_RULE "an output is too short for the runs"

// The two outputs of a verb over runs: one for the first key of each run, and one for its result.
template <class Iterator, class Keys, class Results>
class run_outputs {
 public:
  // `values` is the input that the results may overwrite.
  template <class Values>
  COHORT_DEVICE run_outputs(const range<Iterator>& keys, const Values& values, const Keys& keys_out,
                            const Results& results_out)
      : in_(keys),
        keys_(keys_out),
        results_(results_out),
        keys_land_(detail::overlaps<overlap::possible>(keys_out, keys, keys.count)),
        results_land_(detail::overlaps<overlap::possible>(results_out, values, keys.count)) {}

  COHORT_DEVICE writes landing() const { return keys_land_ || results_land_ ? writes::over_reads : writes::apart; }

  // Returns the writer of a warp tile in which `runs` runs start, after `before` earlier runs. The writer's `write(i,
  // key)` stores the key of the i-th of them, and its `write_last(i, result)` the result of the run before that one.
  //
  // In place, as long as every key has been a run of its own, a warp tile's last key is stored at its own position. The
  // next warp tile may be about to read it there, so that warp tile stores it instead.
  template <class WarpTile>
  COHORT_DEVICE auto from(const WarpTile& warp_tile, uint64_t before, unsigned runs) const {
    COHORT_REQUIRE_IN(warp_tile.lanes,
                      detail::can_take(keys_, before + runs) && detail::can_take(results_, before + runs),
                      COHORT_RUNS_ROOM_RULE);
    unsigned written_keys = runs;
    if (keys_land_ && before == warp_tile.begin) [[unlikely]] {
      if (before > 0 && warp_tile.lanes.is_root())
        detail::write_element(detail::start_of(keys_), before - 1, detail::read_element(in_.first, before - 1));
      if (runs == warp_tile.where.count && before + runs < in_.count) --written_keys;
    }
    return writer<decltype(detail::write_position(keys_, 0)), decltype(detail::write_position(results_, 0))>{
        detail::write_position(keys_, before), detail::write_position(results_, max_of(before, 1) - 1),
        before == 0 ? 1U : 0U, written_keys};
  }

  // Stores the result of the range's last run, which no head follows.
  template <class Result>
  COHORT_DEVICE void write_last(uint64_t runs, const Result& result) const {
    detail::write_element(detail::start_of(results_), runs - 1, result);
  }

 private:
  template <class KeysAt, class ResultsAt>
  struct writer {
    KeysAt keys;
    ResultsAt results;
    unsigned skipped;  // 1 if run 0 is the range's first, which has no run before it
    unsigned written_keys;

    template <class Key>
    COHORT_DEVICE void write(unsigned i, const Key& key) const {
      if (i < written_keys) detail::write_element(keys, i, key);
    }

    COHORT_DEVICE bool has_last(unsigned i) const { return i >= skipped; }

    template <class Result>
    COHORT_DEVICE void write_last(unsigned i, const Result& result) const {
      detail::write_element(results, i - skipped, result);
    }
  };

  range<Iterator> in_;
  Keys keys_;
  Results results_;
  bool keys_land_;
  bool results_land_;
};

}  // namespace cohort::detail
