// A sweep over a range that has heads, in which each piece learns how many runs came before it and the fold of the one
// that it continues. The sweep shares out elements, so the runs' lengths do not matter.
#pragma once

#include <cohort/ragged/heads.cuh>
#include <cohort/ragged/walks.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort::detail {

// Of a piece or a tile, which has data.
template <class T>
struct run_summary {
  T value;  // the fold since the last head
  unsigned runs;
};

template <class Op>
struct joining_runs {
  Op op;

  template <class T>
  COHORT_DEVICE run_summary<T> operator()(const run_summary<T>& a, const run_summary<T>& b) const {
    return {detail::join(partial<T>{a.value, b.runs == 0}, {b.value, true}, op).value, a.runs + b.runs};
  }
};

template <class Team, class T>
using runs_layout = relay_layout<Team, run_summary<T>>;

// In fours if it can.
template <class Team>
COHORT_CONSTEXPR size_t run_items(size_t mark_bytes, size_t value_bytes) {
  return detail::sweep_items<Team>(mark_bytes + value_bytes, 4);
}

// The base of a job for `sweep`. `Input` is `absent` if the runs are only counted.
template <class Team, class Finder, class Input, class Traits>
struct run_job {
  using T = typename Traits::value;
  using value = run_summary<T>;
  static constexpr bool folds = !is_same_v<Input, absent>;
  static constexpr direction order = direction::forward;
  static constexpr auto items =
      static_cast<unsigned>(detail::run_items<Team>(sizeof(typename Finder::mark), folds ? sizeof(T) : 0));
  static constexpr auto run = static_cast<unsigned>(gcd(items, 4));
  using marks = typename Finder::template loaded<items>;

  struct digested {
    marks found;
    cuda::std::array<T, items> scanned;  // within the piece
    unsigned heads;
    unsigned first_head;  // its position, or all ones
    value total;
  };

  Finder finder;
  Input in;
  joining_runs<typename Traits::op> op;
  partial<T> carry{detail::blank<T>(), false};
  uint64_t runs = 0;

  template <class Piece>
  COHORT_DEVICE digested fetch(const Piece& piece) const {
    auto started = detail::blank<digested>();
    detail::overwrite(started.found, finder.template fetch<items>(piece));
    if constexpr (folds) {
      const auto elements = detail::read_items<items>(detail::advanced(in, piece.begin), piece.where);
      detail::overwrite(started.scanned, detail::lift_items<T>(elements, piece.where, 0, lift_element<Traits>{}));
    }
    return started;
  }

  COHORT_DEVICE void prefetch(unsigned lane, stretch part) const {
    detail::prefetch_elements(lane, finder.first, part.begin, part.count);
    if constexpr (folds) detail::prefetch_elements(lane, in, part.begin, part.count);
  }

  template <class Piece>
  COHORT_DEVICE digested digest(const Piece& piece, digested kept) const {
    kept.heads = Finder::template heads_in<items>(piece, kept.found);
    kept.total.runs = detail::reduce_lanes(piece.lanes, arch::popcount(kept.heads), plus_op{}, everyone{});
    if constexpr (folds) {
      const unsigned own_first = kept.heads == 0 ? ~0U : piece.where.position(arch::lowest_bit(kept.heads));
      kept.first_head = detail::reduce_lanes(piece.lanes, own_first, minimum_op{}, everyone{});
      const unsigned width = piece.where.size * run;
      COHORT_UNROLL
      for (unsigned first = 0; first < items; first += run) {
        const unsigned heads = (kept.heads >> first & low_bits(run)) | detail::empty_items<run>(piece.where, first);
        const auto row = detail::scan_row(piece.lanes, detail::copy_items<run>(kept.scanned, first), heads,
                                          {kept.total.value, first > 0}, op.op);
        COHORT_UNROLL
        for (unsigned k = 0; k < run; ++k) detail::overwrite(kept.scanned[first + k], row[k]);
        if constexpr (decltype(piece.where)::full) {
          detail::overwrite(kept.total.value, detail::read_lane(piece.lanes, row[run - 1], piece.where.size - 1));
        } else {
          const unsigned held = detail::active_within(piece.where.count, first / run * width, width);
          const T last = detail::value_at(piece.lanes, row, max_of(held, 1) - 1);
          if (held > 0) detail::overwrite(kept.total.value, last);
        }
      }
    }
    return kept;
  }

  COHORT_DEVICE void advance(const value& total) {
    detail::overwrite(carry, continued(total));
    runs += total.runs;
  }

 protected:
  // The fold of the run that is open at the start of a piece. It is meaningless for the range's first.
  COHORT_DEVICE partial<T> open_at(const partial<value>& in_tile) const {
    return in_tile.any ? continued(in_tile.value) : carry;
  }

  // The inclusive scan of a piece, within whole runs.
  template <class Piece>
  COHORT_DEVICE cuda::std::array<T, items> completed(const Piece& piece, const digested& kept,
                                                     const partial<T>& open) const {
    return detail::generate<items>([&](unsigned k) {
      const bool continues = piece.where.holds(k) && piece.where.position(k) < kept.first_head;
      return detail::join(partial<T>{open.value, continues}, {kept.scanned[k], true}, op.op).value;
    });
  }

 private:
  COHORT_DEVICE partial<T> continued(const value& later) const {
    return detail::join({carry.value, later.runs == 0}, partial<T>{later.value, true}, op.op);
  }
};

// Writes the first key of each run and, if it folds, each run's fold when the next starts.
template <class Team, class Finder, class Input, class Traits, class Keys, class Folds>
struct run_writer : run_job<Team, Finder, Input, Traits> {
  using T = typename Traits::value;

  Keys keys_out;
  Folds folds_out;
  partial<T> start;
  bool keys_stay;  // whether they are written over themselves

  template <class Piece>
  COHORT_DEVICE void deliver(const Piece& piece, const typename run_writer::digested& kept,
                             const partial<run_summary<T>>& in_tile) const {
    if (detail::lanes_agree(piece.lanes, kept.total.runs == 0)) return;
    const uint64_t before = this->runs + (in_tile.any ? in_tile.value.runs : 0);
    COHORT_REQUIRE(
        detail::has_room(keys_out, before + kept.total.runs) && detail::has_room(folds_out, before + kept.total.runs),
        "an output is too short for the runs");
    // The next piece reads this one's last key, which must not be written meanwhile even with itself.
    const bool writes_keys = !keys_stay || before + kept.total.runs < piece.begin + piece.where.count;
    const auto keys_to = detail::advanced(detail::start_of(keys_out), before);
    auto ended = kept.scanned;
    if constexpr (run_writer::folds) {
      const partial<T> open = this->open_at(in_tile);
      detail::overwrite(ended,
                        detail::predecessors(piece.lanes, this->completed(piece, kept, open), piece.where, open.value));
    }

    const unsigned lower_lanes = low_bits(piece.lanes.lane());
    unsigned in_rows = 0;
    COHORT_UNROLL
    for (unsigned first = 0; first < run_writer::items; first += run_writer::run) {
      unsigned at = in_rows;
      COHORT_UNROLL
      for (unsigned k = first; k < first + run_writer::run; ++k) {
        const unsigned flagged = detail::flagged_lanes(piece.lanes, (kept.heads >> k & 1U) != 0);
        at += arch::popcount(flagged & lower_lanes);
        in_rows += arch::popcount(flagged);
      }
      COHORT_UNROLL
      for (unsigned k = first; k < first + run_writer::run; ++k) {
        if ((kept.heads >> k & 1U) == 0) continue;
        if (writes_keys) detail::write_element(keys_to, at, kept.found.marks[k]);
        if (k > 0 || before + at > 0) write_fold(before + at - 1, ended[k]);
        ++at;
      }
    }
  }

  COHORT_DEVICE void write_fold([[maybe_unused]] uint64_t at, [[maybe_unused]] const T& folded) const {
    if constexpr (run_writer::folds) {
      detail::write_element(
          detail::start_of(folds_out), at,
          detail::convert<typename Traits::result>(detail::join(start, {folded, true}, this->op.op).value));
    }
  }
};

#define COHORT_RUNS_RULE \
  "an output for runs may be exactly its own input, or else must lie apart from the keys and values"

// Whether an output of up to `count` elements meets an input other than by starting with its own.
template <class Output, class Own, class Other>
COHORT_HOST_DEVICE bool clashes_with_runs(const Output& out, const Own& own, const Other& other, uint64_t count) {
  const byte_extent first = detail::extent_of(detail::start_of(out), min_of(count, 1));
  const byte_extent own_first = detail::extent_of(detail::start_of(own), 1);
  const bool in_place = first.begin == own_first.begin && first.end == own_first.end;
  return !in_place && (first.meets(detail::extent_of(detail::start_of(own), count)) ||
                       first.meets(detail::extent_of(detail::start_of(other), count)));
}

// Whether an output may be that input. Two iterators may name the same memory and not show it.
template <class Output, class Input>
COHORT_DEVICE bool may_be_input(const Output& out, const Input& in, uint64_t count) {
  using from = decltype(detail::start_of(in));
  return detail::extent_of(detail::start_of(out), count).meets(detail::extent_of(detail::start_of(in), count)) ||
         (is_same_v<decltype(detail::start_of(out)), from> && !cuda::std::is_pointer_v<from>);
}

// Returns how many runs there are. `values` is what `in` reads, for the checks.
template <class Traits, class Team, class Iterator, class Values, class Input, class Keys, class Folds, class... Args>
COHORT_DEVICE uint64_t write_runs(const Team& team, const range<Iterator>& keys, [[maybe_unused]] const Values& values,
                                  const Input& in, const Keys& keys_out, const Folds& folds_out,
                                  const typename Traits::op& op, const partial<typename Traits::value>& start,
                                  const Args&... args) {
  using finder = head_finder<marked_by::keys, unwrapped_t<Iterator>>;
  COHORT_CHECK(!detail::clashes_with_runs(keys_out, keys, values, keys.count), COHORT_RUNS_RULE);
  bool lands = detail::may_be_input(keys_out, keys, keys.count);
  if constexpr (!is_same_v<Folds, absent>) {
    COHORT_CHECK(!detail::clashes_with_runs(folds_out, values, keys, keys.count), COHORT_RUNS_RULE);
    lands = lands || detail::may_be_input(folds_out, values, keys.count);
  }
  const bool keys_stay =
      detail::extent_of(detail::start_of(keys_out), 1).meets(detail::extent_of(detail::start_of(keys), 1));
  run_writer<Team, finder, Input, Traits, Keys, Folds> job{
      {finder{detail::unwrap(keys.first)}, in, {op}}, keys_out, folds_out, start, keys_stay};
  detail::sweep(team, keys.count, 0, lands ? writes::over_reads : writes::apart, job,
                detail::memory_for<runs_layout<Team, typename Traits::value>>(team, args...));
  if (job.runs > 0 && team.is_root()) job.write_fold(job.runs - 1, job.carry.value);
  return job.runs;
}

}  // namespace cohort::detail
