// The sweep: a single-pass scan over a range, in which each warp tile learns the fold of everything before it. The
// range is taken a tile each round. A tile is loaded in one round and its results are written in the next, by when its
// prefix is ready.
//
// A job says what to do with each warp tile. Scans, compaction and differences of ranges are jobs, with these members:
//
//   value, op                          the type that is folded, and the operator
//   items, run                         how many items a thread holds, and how many consecutive ones form a chunk
//   order                              which end of the range comes first
//   fetch(warp_tile)                   starts the loads, and returns what they load
//   digest(warp_tile, loaded)          returns what to keep until the next round, with its `total` in every lane
//   deliver(warp_tile, kept, before)   writes the results, given the fold of what precedes the warp tile and has not
//                                      been passed to `advance`
//   advance(total)                     adds the total of one or more whole tiles to the job's running prefix
//   prefetch(start)                    calls `start(iterator)` for each input
//   finish()                           optional: one thread calls it after the last tile
//
// A sweep runs a job. It is a `team_sweep` in a user's kernel, or a `ticket_sweep` from the host, with these members:
//
//   budget                             how many bytes of a tile a thread may hold in registers
//   has_scratch                        whether each thread has the shape's `scratch_bytes` of dynamic shared memory
//   run(count, lead, landing, job)     runs the job on `count` elements; if `lead` is not 0, a first warp tile may
//                                      end early so that the others start at `lead` plus a whole number of chunks
//   reports()                          afterwards, true in the one thread that writes the totals
#pragma once

#include <cohort/scan/tile_prefix.cuh>

namespace cohort::detail {

// How many bytes of a tile a thread may hold. Two tiles are in registers at once. `to_map` is for a job that writes a
// result for each element, and `to_select` for one that writes fewer, which has room for more.
struct sweep_budget {
  size_t to_map;
  size_t to_select;
};

// How many items of `bytes` each fit a budget, rounded down to whole chunks of `run` items if one chunk fits. An item
// takes at least one register.
COHORT_CONSTEXPR unsigned sweep_items(size_t budget, size_t bytes, size_t run = 1) {
  const size_t items = max_of(budget / max_of(bytes, sizeof(unsigned)), 1);
  return static_cast<unsigned>(items < run ? items : items / run * run);
}

// The argument of a job's `prefetch`. It starts to bring one warp tile of an input into the cache.
struct prefetch_warp_tile {
  unsigned lane;
  interval wanted;

  template <class Iterator>
  COHORT_DEVICE void operator()(const Iterator& first) const {
    detail::prefetch_elements(lane, first, wanted.begin, wanted.count);
  }
};

// Runs a job on a team, which loads a tile each round and delivers it a round later. The order of folding does not
// depend on timing, so floating-point results are reproducible.
template <class Team, class Job, class Memory>
COHORT_DEVICE void sweep(const Team& team, uint64_t count, unsigned lead, writes landing, Job& job,
                         const Memory& memory) {
  const warp_tiler<Team, Job::items, Job::run> warp_tiles(team);
  tile_prefix<Team, typename Job::value, decltype(job.op), Memory> totals(
      team, job.op, count > team.size() * Job::items ? tiles::several : tiles::one, landing, memory);
  const unsigned full_tile = totals.data_threads() * Job::items;
  const auto offset = static_cast<unsigned>(warp_tiles.offset(totals.data_rank()));
  const auto warp_tile_of = [&](interval tile) {
    interval own{tile.begin + offset, detail::active_within(tile.count, offset, warp_tiles.capacity())};
    if (Job::order == direction::backward) own.begin = count - own.begin - own.count;
    return own;
  };
  const auto threads_in = [](interval tile) { return ceil_div(tile.count, Job::items); };
  using loaded_warp_tile = decltype(job.fetch(warp_tiles.whole({})));
  using kept_warp_tile = decltype(job.digest(warp_tiles.whole({}), detail::blank<loaded_warp_tile>()));

  interval previous{0, 0};
  interval tile{0, static_cast<unsigned>(min_of(count, lead > 0 ? lead : full_tile))};
  auto kept = detail::blank<kept_warp_tile>();
  COHORT_NO_UNROLL
  while (tile.count > 0 || previous.count > 0) {
    const uint64_t end = tile.begin + tile.count;
    const interval next{end, static_cast<unsigned>(min_of(count - end, full_tile))};

    // Load this tile, and meanwhile complete the scan of the previous one.
    const interval own = warp_tile_of(tile);
    auto loaded = detail::blank<loaded_warp_tile>();
    if (warp_tiles.is_whole(own)) [[likely]] {
      detail::overwrite(loaded, job.fetch(warp_tiles.whole(own)));
    } else if (warp_tiles.has_data(own)) {
      detail::overwrite(loaded, job.fetch(warp_tiles.partial(own)));
    }
    if constexpr (lanes_t<Team>::whole_warps && !Team::within_warp)
      job.prefetch(prefetch_warp_tile{team.lane(), warp_tile_of(next)});
    totals.collect(threads_in(previous));

    // Start the scan of this tile.
    auto fresh = detail::blank<kept_warp_tile>();
    if (warp_tiles.is_whole(own)) [[likely]] {
      detail::overwrite(fresh, job.digest(warp_tiles.whole(own), loaded));
    } else if (warp_tiles.has_data(own)) {
      detail::overwrite(fresh, job.digest(warp_tiles.partial(own), loaded));
    }
    totals.post(fresh.total, threads_in(tile));

    // Deliver the previous tile.
    if (previous.count > 0) {
      const auto found = totals.answer();
      const interval done = warp_tile_of(previous);
      if (warp_tiles.is_whole(done)) [[likely]] {
        job.deliver(warp_tiles.whole(done), kept, found.prefix);
      } else if (warp_tiles.has_data(done)) {
        job.deliver(warp_tiles.partial(done), kept, found.prefix);
      }
      job.advance(found.total);
    }
    detail::overwrite(kept, fresh);
    previous = tile;
    tile = next;
  }
  totals.finish();
}

// How many elements of a tile each thread holds.
enum class holding : unsigned char { all_that_fit, one };

// The sweep of a team in a user's kernel.
template <class Team, class Memory, holding Holds = holding::all_that_fit>
struct team_sweep {
  // A grid's round takes some microseconds however small its tile is, so a grid fills its registers: 128 a thread in
  // small blocks, and 64 in larger ones, so that two blocks of 512 threads fit an SM. Smaller teams leave room for
  // their siblings.
  static constexpr unsigned small_block = 256;
  static constexpr unsigned medium_block = 512;
  static constexpr sweep_budget for_grid_of_small_blocks{112, 128};
  static constexpr sweep_budget for_other_grids{48, 48};
  static constexpr sweep_budget for_block_up_to_medium{64, 64};
  static constexpr sweep_budget for_other_teams{32, 32};
  static constexpr sweep_budget budget =
      Holds == holding::one ? sweep_budget{0, 0}
      : Team::grid_blocks   ? (Team::max_size <= small_block ? for_grid_of_small_blocks : for_other_grids)
      : Team::whole_block && Team::max_size <= medium_block ? for_block_up_to_medium
                                                            : for_other_teams;
  static constexpr bool has_scratch = false;
  Team team;
  Memory memory;

  template <class Job>
  COHORT_DEVICE void run(uint64_t count, unsigned lead, writes landing, Job& job) const {
    detail::sweep(team, count, count > team.size() * Job::items ? lead : 0, landing, job, memory);
    if constexpr (requires { job.finish(); }) {
      if (reports()) job.finish();
    }
  }

  COHORT_DEVICE bool reports() const { return team.is_root(); }
  COHORT_DEVICE team_sweep<Team, Memory, holding::one> one_element_each() const { return {team, memory}; }
};

// Makes a team's sweep, with the scratch for a job that folds values of type `T`.
template <class T, class Team, class... Options>
COHORT_DEVICE auto sweep_by(const Team& team, const Options&... options) {
  auto memory = detail::memory_for<tile_prefix_layout<Team, T>>(team, options...);
  return team_sweep<Team, decltype(memory)>{team, memory};
}

// The shape of a job that writes one result for each element. Host code cannot name a job's type, so a shape tells it
// what it needs for a launch: the `value` that is folded, and the `items` that a thread holds.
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

  // Runs the job, with its warp tiles placed so that the stores are aligned. Each warp tile writes only the positions
  // that it has read, so the output may be the input with no extra sync.
  template <class Job>
  COHORT_DEVICE static void sweep_all(Sweep& sweep, uint64_t count, Job& job) {
    const unsigned before = detail::elements_before_run<run>(job.out);
    sweep.run(count, static_cast<unsigned>(Order == direction::forward ? before : (count - before) % run),
              writes::apart, job);
  }
};

}  // namespace cohort::detail
