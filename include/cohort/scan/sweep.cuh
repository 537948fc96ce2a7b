// One pass over a range, in which each piece learns the fold of all before it. Scans, compaction and differences of
// ranges are jobs for it. A job has these members:
//
//   value, op                      what is folded, and how
//   items, run, order              how a thread holds its part of a piece, and which end of the range comes first
//   fetch(piece)                   starts the loads
//   digest(piece, loaded)          gives what is kept of the piece for a round, with its `total` in every lane
//   deliver(piece, kept, before)   writes the results, given the fold of the tile's earlier pieces
//   advance(total)                 takes note of a whole tile
//   prefetch(lane, stretch)
//
// The team takes a tile each round, and delivers it a round later. Nothing depends on timing, so floats repeat.
#pragma once

#include <cohort/scan/relay.cuh>

namespace cohort::detail {

// How many items of `bytes` each a thread holds of a tile, in whole runs if it can. Two tiles are in registers at once.
// A grid's round takes some microseconds however small, so it fills its registers; smaller teams leave room for their
// siblings.
template <class Team>
COHORT_CONSTEXPR size_t sweep_items(size_t bytes, size_t run = 1) {
  constexpr size_t budget = Team::whole_grid ? (Team::max_size <= 512 ? 112 : 48 * 1024 / Team::max_size)
                            : Team::whole_block && Team::max_size <= 512 ? 64
                                                                         : 32;
  const size_t items = max_of(budget / max_of(bytes, sizeof(unsigned)), 1);
  return items < run ? items : items / run * run;
}

// A first tile of `head` elements, if that is not 0, lets the others start where accesses are aligned.
template <class Team, class Job, class Memory>
COHORT_DEVICE void sweep(const Team& team, uint64_t count, unsigned head, writes landing, Job& job,
                         const Memory& memory) {
  const piece_maker<Team, Job::items, Job::run> pieces(team);
  relay<Team, typename Job::value, decltype(job.op), Memory> totals(
      team, job.op, count > team.size() * Job::items ? tiles::several : tiles::one, landing, memory);
  const unsigned full_tile = totals.carriers() * Job::items;
  const auto offset = static_cast<unsigned>(pieces.offset(totals.carrier_rank()));
  const auto piece_of = [&](stretch tile) {
    stretch part{tile.begin + offset, detail::active_within(tile.count, offset, pieces.capacity())};
    if (Job::order == direction::backward) part.begin = count - part.begin - part.count;
    return part;
  };
  const auto threads_in = [](stretch tile) { return ceil_div(tile.count, Job::items); };
  using loaded_piece = decltype(job.fetch(pieces.whole({})));
  using kept_piece = decltype(job.digest(pieces.whole({}), detail::blank<loaded_piece>()));

  stretch last{0, 0};
  stretch tile{0, static_cast<unsigned>(min_of(count, head > 0 ? head : full_tile))};
  auto kept = detail::blank<kept_piece>();
  COHORT_NO_UNROLL
  while (tile.count > 0 || last.count > 0) {
    const uint64_t end = tile.begin + tile.count;
    const stretch next{end, static_cast<unsigned>(min_of(count - end, full_tile))};

    // Load this tile, and meanwhile complete the scan of the last.
    const stretch part = piece_of(tile);
    auto loaded = detail::blank<loaded_piece>();
    if (pieces.is_whole(part)) [[likely]] {
      detail::overwrite(loaded, job.fetch(pieces.whole(part)));
    } else if (pieces.has_data(part)) {
      detail::overwrite(loaded, job.fetch(pieces.partial(part)));
    }
    if constexpr (lanes_t<Team>::whole_warps && !Team::within_warp) job.prefetch(team.lane(), piece_of(next));
    totals.collect(threads_in(last));

    // Start the scan of this tile.
    auto fresh = detail::blank<kept_piece>();
    if (pieces.is_whole(part)) [[likely]] {
      detail::overwrite(fresh, job.digest(pieces.whole(part), loaded));
    } else if (pieces.has_data(part)) {
      detail::overwrite(fresh, job.digest(pieces.partial(part), loaded));
    }
    totals.post(fresh.total, threads_in(tile));

    // Deliver the last.
    if (last.count > 0) {
      const auto found = totals.answer();
      const stretch done = piece_of(last);
      if (pieces.is_whole(done)) [[likely]] {
        job.deliver(pieces.whole(done), kept, found.prefix);
      } else if (pieces.has_data(done)) {
        job.deliver(pieces.partial(done), kept, found.prefix);
      }
      job.advance(found.total);
    }
    detail::overwrite(kept, fresh);
    last = tile;
    tile = next;
  }
  totals.finish();
}

// The wider of the elements that are loaded and stored.
template <class Input, class Output>
inline constexpr size_t accessed_bytes = sizeof(iterated_t<source_t<Input>>);

template <class Input, class T>
inline constexpr size_t accessed_bytes<Input, T*> = max_of(sizeof(iterated_t<source_t<Input>>), sizeof(T));

// The base of a job that writes one result for each element, and whose pieces need the fold of all before them.
template <class Team, class Input, class Output, class T, class Op, direction Order>
struct mapping_job {
  using value = T;
  static constexpr direction order = Order;
  static constexpr size_t accessed = accessed_bytes<Input, Output>;
  static constexpr size_t vector_run = arch::vector_bytes / gcd(accessed, arch::vector_bytes);
  static constexpr auto items =
      static_cast<unsigned>(detail::sweep_items<Team>(max_of(accessed, sizeof(T)), vector_run));
  static constexpr size_t run = gcd(items, vector_run);

  Input in;
  Output out;
  Op op;
  partial<T> carry;  // the fold of the tiles that have been delivered

  template <class Piece>
  COHORT_DEVICE auto fetch(const Piece& piece) const {
    return detail::read_items<items>(detail::advanced(in, piece.begin), piece.where);
  }

  COHORT_DEVICE void prefetch(unsigned lane, stretch part) const {
    detail::prefetch_elements(lane, in, part.begin, part.count);
  }

  COHORT_DEVICE void advance(const T& total) { detail::overwrite(carry, detail::join(carry, {total, true}, op)); }

  // Each piece is written where it was read, so the output may be the input with no sync.
  template <class Job, class Memory>
  COHORT_DEVICE static void sweep_all(const Team& team, uint64_t count, Job& job, const Memory& memory) {
    const unsigned before = detail::elements_before_run<run>(job.out);
    const auto head = static_cast<unsigned>(Order == direction::forward ? before : (count - before) % run);
    detail::sweep(team, count, count > team.size() * items ? head : 0, writes::apart, job, memory);
  }
};

}  // namespace cohort::detail
