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

template <class Op, class T>
inline constexpr bool is_harmless<joining_runs<Op>, run_summary<T>> = plain_fold<Op, T>;

template <class Team, class T>
using runs_layout = relay_layout<Team, run_summary<T>>;

// In fours if it can.
template <class Team>
COHORT_CONSTEXPR size_t run_items(size_t mark_bytes, size_t value_bytes) {
  const size_t in_registers = max_of(mark_bytes, sizeof(unsigned)) + max_of(value_bytes, sizeof(unsigned));
  return detail::sweep_items<Team>(Team::whole_grid ? in_registers * 7 / 8 : mark_bytes + value_bytes, 4);
}

// The base of a job for `sweep`.
template <class Team, class Finder, class Input, class Traits>
struct run_job {
  using T = typename Traits::value;
  using value = run_summary<T>;
  static constexpr direction order = direction::forward;
  static constexpr auto items =
      static_cast<unsigned>(detail::run_items<Team>(sizeof(typename Finder::mark), sizeof(T)));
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
    const auto elements = detail::read_items<items>(detail::advanced(in, piece.begin), piece.where);
    detail::overwrite(started.scanned, detail::lift_items<T>(elements, piece.where, 0, lift_element<Traits>{}));
    return started;
  }

  COHORT_DEVICE void prefetch(unsigned lane, stretch part) const {
    detail::prefetch_elements(lane, finder.first, part.begin, part.count);
    detail::prefetch_elements(lane, in, part.begin, part.count);
  }

  template <class Piece>
  COHORT_DEVICE digested digest(const Piece& piece, digested kept) const {
    kept.heads = Finder::template heads_in<items>(piece, kept.found);
    kept.total.runs = detail::reduce_lanes(piece.lanes, arch::popcount(kept.heads), plus_op{}, everyone{});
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

// Where the first key and the result of each run go. `Results` may be `absent`.
template <class Keys, class Results>
class run_outputs {
 public:
  // `values` is what the results may replace.
  template <class Iterator, class Values>
  COHORT_DEVICE run_outputs(const range<Iterator>& keys, [[maybe_unused]] const Values& values, const Keys& keys_out,
                            const Results& results_out)
      : keys_(keys_out),
        results_(results_out),
        keys_stay_(
            detail::extent_of(detail::start_of(keys_out), 1).meets(detail::extent_of(detail::start_of(keys), 1))),
        lands_(detail::may_be_input(keys_out, keys, keys.count)) {
    COHORT_CHECK(!detail::clashes_with_runs(keys_out, keys, values, keys.count), COHORT_RUNS_RULE);
    if constexpr (!is_same_v<Results, absent>) {
      COHORT_CHECK(!detail::clashes_with_runs(results_out, values, keys, keys.count), COHORT_RUNS_RULE);
      lands_ = lands_ || detail::may_be_input(results_out, values, keys.count);
    }
  }

  COHORT_DEVICE writes landing() const { return lands_ ? writes::over_reads : writes::apart; }

  // For a piece that starts `runs` runs after `before` others. Its `write(i, key)` is for the i-th of them, and
  // `write_last(i, result)` for the run before that.
  template <class Piece>
  COHORT_DEVICE auto from(const Piece& piece, uint64_t before, unsigned runs) const {
    COHORT_REQUIRE(detail::has_room(keys_, before + runs) && detail::has_room(results_, before + runs),
                   "an output is too short for the runs");
    // The next piece reads this one's last key, which must not be written meanwhile even with itself.
    const bool writes_keys = !keys_stay_ || before + runs < piece.begin + piece.where.count;
    return writer<decltype(detail::write_position(keys_, 0)), decltype(detail::write_position(results_, 0))>{
        detail::write_position(keys_, before), detail::write_position(results_, max_of(before, 1) - 1),
        before == 0 ? 1U : 0U, writes_keys};
  }

  template <class Result>
  COHORT_DEVICE void write_last([[maybe_unused]] uint64_t runs, [[maybe_unused]] const Result& result) const {
    if constexpr (!is_same_v<Results, absent>) detail::write_element(detail::start_of(results_), runs - 1, result);
  }

 private:
  template <class KeysAt, class ResultsAt>
  struct writer {
    KeysAt keys;
    ResultsAt results;
    unsigned skipped;  // nothing comes before the range's first run
    bool writes_keys;

    template <class Key>
    COHORT_DEVICE void write(unsigned i, const Key& key) const {
      if (writes_keys) detail::write_element(keys, i, key);
    }

    COHORT_DEVICE bool has_last(unsigned i) const { return i >= skipped; }

    template <class Result>
    COHORT_DEVICE void write_last(unsigned i, const Result& result) const {
      detail::write_element(results, i - skipped, result);
    }
  };

  Keys keys_;
  Results results_;
  bool keys_stay_;
  bool lands_;
};

}  // namespace cohort::detail
