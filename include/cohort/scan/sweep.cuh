// One pass over a range, in which each warp tile learns the fold of all before it. Scans, compaction and differences of
// ranges are jobs for it. A job has these members:
//
//   value, op                      what is folded, and how
//   items, run, order              how a thread holds its part of a warp tile, and which end of the range comes first
//   fetch(warp_tile)                   starts the loads
//   digest(warp_tile, loaded)          gives what is kept of the warp tile for a round, with its `total` in every lane
//   deliver(warp_tile, kept, before)   writes the results, given the fold of the tile's earlier warp tiles
//   advance(total)                 takes note of a whole tile
//   prefetch(start)                calls `start(iterator)` for each input
//   finish()                       optional: one thread calls it after the last tile
//
// A sweep runs a job. It is a `team_sweep` in a user's kernel, or a `ticket_sweep` from the host, with these members:
//
//   budget                            the registers that a thread may fill
//   has_scratch                       whether each thread has the shape's `scratch_bytes` of dynamic shared memory
//   run(count, head, landing, job)    a first warp tile of `head` elements, if not 0, lets the others be aligned
//   reports()                         afterwards, true in the one thread that writes the totals
#pragma once

#include <cohort/scan/tile_prefix.cuh>

namespace cohort::detail {

// The bytes that a thread holds of a tile. Two tiles are in registers at once. A job that writes fewer elements than it
// reads has room for more.
struct sweep_budget {
  size_t to_map;
  size_t to_select;
};

// How many items of `bytes` each fit a budget, in whole runs if they can.
COHORT_CONSTEXPR unsigned sweep_items(size_t budget, size_t bytes, size_t run = 1) {
  const size_t items = max_of(budget / max_of(bytes, sizeof(unsigned)), 1);
  return static_cast<unsigned>(items < run ? items : items / run * run);
}

struct prefetch_warp_tile {
  unsigned lane;
  interval part;

  template <class Iterator>
  COHORT_DEVICE void operator()(const Iterator& first) const {
    detail::prefetch_elements(lane, first, part.begin, part.count);
  }
};

// The team takes a tile each round, and delivers it a round later. Nothing depends on timing, so floats repeat.
template <class Team, class Job, class Memory>
COHORT_DEVICE void sweep(const Team& team, uint64_t count, unsigned head, writes landing, Job& job,
                         const Memory& memory) {
  const warp_tiler<Team, Job::items, Job::run> warp_tiles(team);
  tile_prefix<Team, typename Job::value, decltype(job.op), Memory> totals(
      team, job.op, count > team.size() * Job::items ? tiles::several : tiles::one, landing, memory);
  const unsigned full_tile = totals.carriers() * Job::items;
  const auto offset = static_cast<unsigned>(warp_tiles.offset(totals.carrier_rank()));
  const auto warp_tile_of = [&](interval tile) {
    interval part{tile.begin + offset, detail::active_within(tile.count, offset, warp_tiles.capacity())};
    if (Job::order == direction::backward) part.begin = count - part.begin - part.count;
    return part;
  };
  const auto threads_in = [](interval tile) { return ceil_div(tile.count, Job::items); };
  using loaded_warp_tile = decltype(job.fetch(warp_tiles.whole({})));
  using kept_warp_tile = decltype(job.digest(warp_tiles.whole({}), detail::blank<loaded_warp_tile>()));

  interval last{0, 0};
  interval tile{0, static_cast<unsigned>(min_of(count, head > 0 ? head : full_tile))};
  auto kept = detail::blank<kept_warp_tile>();
  COHORT_NO_UNROLL
  while (tile.count > 0 || last.count > 0) {
    const uint64_t end = tile.begin + tile.count;
    const interval next{end, static_cast<unsigned>(min_of(count - end, full_tile))};

    // Load this tile, and meanwhile complete the scan of the last.
    const interval part = warp_tile_of(tile);
    auto loaded = detail::blank<loaded_warp_tile>();
    if (warp_tiles.is_whole(part)) [[likely]] {
      detail::overwrite(loaded, job.fetch(warp_tiles.whole(part)));
    } else if (warp_tiles.has_data(part)) {
      detail::overwrite(loaded, job.fetch(warp_tiles.partial(part)));
    }
    if constexpr (lanes_t<Team>::whole_warps && !Team::within_warp)
      job.prefetch(prefetch_warp_tile{team.lane(), warp_tile_of(next)});
    totals.collect(threads_in(last));

    // Start the scan of this tile.
    auto fresh = detail::blank<kept_warp_tile>();
    if (warp_tiles.is_whole(part)) [[likely]] {
      detail::overwrite(fresh, job.digest(warp_tiles.whole(part), loaded));
    } else if (warp_tiles.has_data(part)) {
      detail::overwrite(fresh, job.digest(warp_tiles.partial(part), loaded));
    }
    totals.post(fresh.total, threads_in(tile));

    // Deliver the last.
    if (last.count > 0) {
      const auto found = totals.answer();
      const interval done = warp_tile_of(last);
      if (warp_tiles.is_whole(done)) [[likely]] {
        job.deliver(warp_tiles.whole(done), kept, found.prefix);
      } else if (warp_tiles.has_data(done)) {
        job.deliver(warp_tiles.partial(done), kept, found.prefix);
      }
      job.advance(found.total);
    }
    detail::overwrite(kept, fresh);
    last = tile;
    tile = next;
  }
  totals.finish();
}

template <class Team, class Memory>
struct team_sweep {
  // A grid's round takes some microseconds however small, so it fills its registers: 128 a thread in small blocks, and
  // in others 64, so that two blocks of 512 fit an SM. Smaller teams leave room for their siblings.
  static constexpr sweep_budget budget = Team::grid_blocks
                                             ? (Team::max_size <= 256 ? sweep_budget{112, 128} : sweep_budget{48, 48})
                                         : Team::whole_block && Team::max_size <= 512 ? sweep_budget{64, 64}
                                                                                      : sweep_budget{32, 32};
  static constexpr bool has_scratch = false;
  Team team;
  Memory memory;

  template <class Job>
  COHORT_DEVICE void run(uint64_t count, unsigned head, writes landing, Job& job) const {
    detail::sweep(team, count, count > team.size() * Job::items ? head : 0, landing, job, memory);
    if constexpr (requires { job.finish(); }) {
      if (reports()) job.finish();
    }
  }

  COHORT_DEVICE bool reports() const { return team.is_root(); }
};

// For a job that folds `T`s.
template <class T, class Team, class... Options>
COHORT_DEVICE auto sweep_by(const Team& team, const Options&... options) {
  auto memory = detail::memory_for<tile_prefix_layout<Team, T>>(team, options...);
  return team_sweep<Team, decltype(memory)>{team, memory};
}

// What the host must know of a job, which it cannot name: the `value` that is folded, and the items a thread.
template <class Input, class Output, class T>
struct mapping_shape {
  using value = T;
  static constexpr size_t widest = max_of(access_bytes<source_t<Input>>,
                                          cuda::std::is_pointer_v<Output> || is_zip<Output> ? access_bytes<Output> : 1);
  static constexpr size_t vector_run = arch::vector_bytes / gcd(widest, arch::vector_bytes);

  template <class Sweep>
  static constexpr unsigned items = detail::sweep_items(
      Sweep::budget.to_map, detail::greatest_of(widest, sizeof(iterated_t<source_t<Input>>), sizeof(T)), vector_run);
};

// The base of a job that writes one result for each element, and whose warp tiles need the fold of all before them.
template <class Sweep, class Input, class Output, class T, class Op, direction Order>
struct mapping_job {
  using value = T;
  using shape = mapping_shape<Input, Output, T>;
  static constexpr direction order = Order;
  static constexpr unsigned items = shape::template items<Sweep>;
  static constexpr size_t run = gcd(items, shape::vector_run);

  Input in;
  Output out;
  Op op;
  partial<T> carry;  // the fold of the tiles that have been delivered

  template <class WarpTile>
  COHORT_DEVICE auto fetch(const WarpTile& warp_tile) const {
    return detail::read_items<items>(detail::advanced(in, warp_tile.begin), warp_tile.where);
  }

  template <class Start>
  COHORT_DEVICE void prefetch(Start start) const {
    start(in);
  }

  COHORT_DEVICE void advance(const T& total) { detail::overwrite(carry, detail::join(carry, {total, true}, op)); }

  // Each warp tile is written where it was read, so the output may be the input with no sync.
  template <class Job>
  COHORT_DEVICE static void sweep_all(Sweep& sweep, uint64_t count, Job& job) {
    const unsigned before = detail::elements_before_run<run>(job.out);
    sweep.run(count, static_cast<unsigned>(Order == direction::forward ? before : (count - before) % run),
              writes::apart, job);
  }
};

}  // namespace cohort::detail
