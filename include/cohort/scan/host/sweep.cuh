// The sweep for calls from the host: a single-pass scan, which is a variant of decoupled look-back. Blocks draw their
// tiles by ticket (see gpu/tile_states.cuh), and run the jobs that scan/sweep.cuh describes.
//
// In each round a block loads a tile, posts its total, and writes the results of the tile that it loaded a round
// before. By then the totals of the earlier tiles have almost always arrived, so the look-back seldom waits. No block
// posts a prefix. Each folds all the earlier totals itself, in fixed groups of consecutive tiles, so floating-point
// results are the same whichever blocks run.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort::detail {

// The tuning of a sweep: the size of a block, the blocks that run on an SM at once, and the two fields of the budget.
template <unsigned Threads, unsigned BlocksAnSm, size_t ToMap, size_t ToSelect = ToMap>
struct sweep_policy {
  static constexpr unsigned threads = block_threads(Threads);
  static constexpr unsigned blocks_an_sm = BlocksAnSm;
  static constexpr sweep_budget budget{ToMap, ToSelect};
};

// Whether an argument is a function that is large enough to hold a pointer, and so may wait on memory.
template <class Arg>
concept large_function = sizeof(Arg) >= sizeof(void*) && cuda::std::is_class_v<Arg> && !option<Arg> &&
                         !indexable<const Arg> && !requires { Arg::from; };

template <class Arg>
inline constexpr bool may_wait = large_function<Arg>;

template <class Function>
inline constexpr bool may_wait<transform<Function>> = may_wait<Function>;

// The policies, as measured on an H200. Long tiles spread the cost of a round over more elements, but take so many
// registers that an SM runs only a quarter of the threads that it could. A function that waits on memory needs more
// threads: with them, one that does a search takes 400 us instead of 670.
using sweep_policy_for_large_values = sweep_policy<512, 1, 112>;
using sweep_policy_for_waiting = sweep_policy<640, 2, 48>;
using sweep_policy_for_numbers = sweep_policy<256, 2, 128>;
using sweep_policy_for_others = sweep_policy<512, 1, 128, 144>;
inline constexpr size_t largest_small_sweep_value = 24;  // bytes

template <class Value, bool MayWait>
using sweep_policy_for = conditional_t<
    (sizeof(Value) > largest_small_sweep_value), sweep_policy_for_large_values,
    conditional_t<MayWait, sweep_policy_for_waiting,
                  conditional_t<cuda::std::is_arithmetic_v<Value>, sweep_policy_for_numbers, sweep_policy_for_others>>>;

// How a range is cut into tiles. A tile has a warp tile for each warp of a block, or fewer if that spreads a short
// range over more SMs.
template <unsigned Warps>
struct sweep_tiling {
  static constexpr unsigned tiles_to_aim_for = device::is_simulated ? 4 : 128;
  static constexpr unsigned fewest_warp_tiles = device::is_simulated ? 1 : 4;

  unsigned warp_tiles_a_tile;
  unsigned tiles;

  COHORT_HOST_DEVICE explicit sweep_tiling(uint64_t warp_tiles)
      : warp_tiles_a_tile(
            warp_tiles <= Warps || warp_tiles >= Warps * tiles_to_aim_for
                ? Warps
                : max_of(ceil_div(static_cast<unsigned>(warp_tiles), tiles_to_aim_for), fewest_warp_tiles)),
        tiles(static_cast<unsigned>(warp_tiles_a_tile == Warps
                                        ? max_of(ceil_div(warp_tiles, Warps), 1)
                                        : ceil_div(static_cast<unsigned>(warp_tiles), warp_tiles_a_tile))) {}

  // An upper bound on the tiles of any range of up to `warp_tiles` warp tiles. Aligning the range may add a warp tile.
  static uint64_t most_tiles(uint64_t warp_tiles) {
    return warp_tiles <= Warps ? 1
                               : max_of(ceil_div(warp_tiles + 1, Warps),
                                        min_of(ceil_div(warp_tiles + 1, fewest_warp_tiles), tiles_to_aim_for));
  }
};

template <class Policy>
class ticket_sweep {
  using block = team_t<block_of<Policy::threads>>;
  using warp = full_warp_team<block>;
  static constexpr unsigned warps = Policy::threads / warp_size;
  static constexpr unsigned group_tiles = device::is_simulated ? 4 : warp_size;
  static constexpr unsigned no_tile = ~0U;

  template <size_t Bytes>
  struct storage {
    cell<Bytes> of_warps[warps];       // the total of each warp tile
    cell<Bytes> through_warps[warps];  // the inclusive scan of those
    cell<Bytes> of_groups[warps];      // the fold of the group of tiles that each warp has looked back at
    cell<Bytes> of_tile;               // the total of the block's latest tile
    unsigned next_tile;
  };

  struct prefetch_tile {
    interval wanted;

    template <class T>
    COHORT_DEVICE void operator()(T* array) const {
      arch::prefetch_span(block::lane(), array + wanted.begin, wanted.count * static_cast<unsigned>(sizeof(T)));
    }

    template <class Iterator>
    COHORT_DEVICE void operator()(const Iterator& first) const {
      detail::for_each_array(first, *this);
    }
  };

 public:
  static constexpr sweep_budget budget = Policy::budget;
  static constexpr bool has_scratch = true;

  // If `delivers` is false, the sweep writes no results and only finds the totals.
  COHORT_DEVICE ticket_sweep(const tile_states& states, bool delivers) : states_(states), delivers_(delivers) {}

  COHORT_DEVICE bool reports() const { return has_totals_ && block{}.is_root(); }

  template <class Job>
  COHORT_DEVICE void run(uint64_t count, unsigned lead, writes landing, Job& job) {
    using T = typename Job::value;
    constexpr unsigned warp_tile_length = warp_size * Job::items;
    const warp_tiler<block, Job::items, Job::run> warp_tiles(block{});
    const unsigned skew = lead == 0 || count <= warps * warp_tile_length ? 0 : static_cast<unsigned>(Job::run) - lead;
    const uint64_t warp_tile_count = ceil_div(count + skew, warp_tile_length);
    const sweep_tiling<warps> tiling(warp_tile_count);
    const unsigned tiles = tiling.tiles;
    const unsigned blocks = min_of(arch::grid_shape().x, tiles);
    if (arch::block_index().x >= blocks) return;
    has_totals_ = count == 0;
    if (count == 0) return;

    // Warp tiles are numbered through the whole range. All but the first and the last are whole.
    const unsigned own_warp = block{}.thread_rank() / warp_size;
    const auto warp_tile_in = [&](unsigned tile) { return uint64_t{tile} * tiling.warp_tiles_a_tile + own_warp; };
    const bool has_warp_tiles = own_warp < tiling.warp_tiles_a_tile;
    const uint64_t first_whole = skew > 0 ? 1 : 0;
    const uint64_t whole_warp_tiles =
        has_warp_tiles ? max_of((count + skew) / warp_tile_length, first_whole) - first_whole : 0;
    const auto is_whole = [&](uint64_t warp_tile) {
      return arch::warp_agrees(warp_tile - first_whole < whole_warp_tiles);
    };
    const auto has_data = [&](uint64_t warp_tile) {
      return arch::warp_agrees(has_warp_tiles & (warp_tile < warp_tile_count));
    };
    const auto in_order = [&](uint64_t begin, unsigned length) {
      return interval{Job::order == direction::forward ? begin : count - begin - length, length};
    };
    const auto as_whole = [&](uint64_t warp_tile) {
      return warp_tiles.whole(in_order(warp_tile * warp_tile_length - skew, warp_tile_length));
    };
    const auto clipped = [&](uint64_t warp_tile, unsigned length) {
      const uint64_t begin = max_of(warp_tile * warp_tile_length, skew) - skew;
      return in_order(begin,
                      static_cast<unsigned>(min_of(warp_tile * warp_tile_length + length - skew, count) - begin));
    };

    // If there is a block for each tile, each draws once. Otherwise each keeps drawing until its ticket is past the
    // last tile.
    const bool draws_again = blocks < tiles;
    const unsigned draws = draws_again ? tiles + blocks : tiles;
    const ticket first = detail::draw_ticket(states_, draws);
    auto& shared = detail::shared_storage<storage<sizeof(T)>>();

    using kept_warp_tile = decltype(job.digest(warp_tiles.whole({}), job.fetch(warp_tiles.whole({}))));
    auto kept = detail::blank<kept_warp_tile>();
    partial<T> before_kept = detail::empty_fold<T>(job.op);  // the fold of the earlier warp tiles of `held`
    unsigned tile = first.number;
    unsigned held = no_tile;  // the tile that was loaded in the previous round
    unsigned group = 0;       // the totals of the groups before this one have been passed to `job.advance`

    COHORT_NO_UNROLL
    while (arch::warp_agrees(tile < tiles || held != no_tile)) {
      // 1. Load this round's tile, and digest each warp tile. Meanwhile draw the next tile, and start to read the
      // earlier tiles' totals that `held` needs.
      const auto draw_next = [&] {
        if (!arch::warp_agrees(own_warp == 0)) return;
        unsigned next = no_tile;
        if (draws_again) {
          if (block::lane() == 0) next = states_.finish_draw(states_.start_draw(), draws).number;
          next = detail::read_lane(warp{}, next, 0);
          if (arch::warp_agrees(next < tiles))
            job.prefetch(prefetch_tile{
                clipped(uint64_t{next} * tiling.warp_tiles_a_tile, tiling.warp_tiles_a_tile * warp_tile_length)});
        }
        if (block::lane() == 0) shared.next_tile = next;
      };
      auto seen = states_.peek<T>(first.stamp, watched(group), is_needed(group, held));
      const uint64_t warp_tile = warp_tile_in(tile);
      auto fresh = detail::blank<kept_warp_tile>();
      if (is_whole(warp_tile)) [[likely]] {
        const auto loaded = job.fetch(as_whole(warp_tile));
        draw_next();
        detail::overwrite(fresh, job.digest(as_whole(warp_tile), loaded));
      } else if (has_data(warp_tile)) {
        draw_next();
        const auto own = warp_tiles.partial(clipped(warp_tile, warp_tile_length));
        detail::overwrite(fresh, job.digest(own, job.fetch(own)));
      }
      if (block::lane() == 0) detail::write_cell(shared.of_warps + own_warp, fresh.total);

      arch::sync_block_aligned();

      // 2. The last warp scans the warp tiles' totals, and posts the total of the tile.
      const unsigned next = tile < tiles ? shared.next_tile : no_tile;
      if (arch::warp_agrees(own_warp == warps - 1 && tile < tiles)) {
        const unsigned filled = tile + 1 < tiles
                                    ? tiling.warp_tiles_a_tile
                                    : static_cast<unsigned>(warp_tile_count) - tile * tiling.warp_tiles_a_tile;

        const T through = detail::scan_lanes<direction::forward, warps>(
            warp{}, detail::read_cell<T>(shared.of_warps + min_of(block::lane(), filled - 1)), job.op, filled);
        if (block::lane() < filled) detail::write_cell(shared.through_warps + block::lane(), through);
        if (block::lane() + 1 == filled && tile + 1 < tiles) {
          if (landing == writes::over_reads) arch::fence_device();
          states_.post(first.stamp, tile, through);
        }
        if (block::lane() + 1 == filled) detail::write_cell(&shared.of_tile, through);
      }

      // 3. Look back: fold the totals of the tiles before `held`, with one warp for each group of tiles. The whole
      // groups go to `job.advance`. If there are more groups than warps, this repeats.
      const unsigned last_group = held == no_tile ? group : held / group_tiles;
      COHORT_NO_UNROLL
      while (true) {
        const bool needs = is_needed(group, held);
        if (const unsigned posted = arch::popcount(arch::ballot(all_lanes, needs))) {
          const T total = detail::reduce_lanes<result_in::root>(
              warp{}, states_.await<T>(first.stamp, watched(group), needs, seen), job.op, posted);
          if (landing == writes::over_reads) arch::fence_device();
          if (block::lane() == 0) detail::write_cell(shared.of_groups + own_warp, total);
        }
        arch::sync_block_aligned();
        const unsigned whole = min_of(last_group - group, warps);
        COHORT_NO_UNROLL
        for (unsigned g = 0; arch::warp_agrees(g < whole); ++g) job.advance(detail::read_cell<T>(shared.of_groups + g));
        if (arch::warp_agrees(whole < warps)) [[likely]]
          break;
        group += warps;
        seen = states_.peek<T>(first.stamp, watched(group), is_needed(group, held));
        arch::sync_block_aligned();
      }

      // 4. Deliver `held`, and keep this round's tile for the next round.
      if (arch::warp_agrees(held != no_tile)) {
        const partial<T> in_group =
            or_empty(held % group_tiles != 0, detail::read_cell<T>(shared.of_groups + (last_group - group)), job);
        const uint64_t done = warp_tile_in(delivers_ ? held : no_tile);
        if (is_whole(done)) [[likely]] {
          job.deliver(as_whole(done), kept, detail::join(in_group, before_kept, job.op));
        } else if (has_data(done)) {
          job.deliver(warp_tiles.partial(clipped(done, warp_tile_length)), kept,
                      detail::join(in_group, before_kept, job.op));
        }
        if (arch::warp_agrees(held + 1 == tiles)) return finish(job, in_group, detail::read_cell<T>(&shared.of_tile));
      }
      group = last_group;
      detail::overwrite(kept, fresh);
      detail::overwrite(
          before_kept,
          or_empty(own_warp > 0, detail::read_cell<T>(shared.through_warps + max_of(own_warp, 1) - 1), job));
      held = tile < tiles ? tile : no_tile;
      tile = next;
    }
  }

 private:
  // `value` if `is_any`, and otherwise the fold of nothing.
  template <class T, class Job>
  COHORT_DEVICE static partial<T> or_empty(bool is_any, const T& value, const Job& job) {
    const partial<T> none = detail::empty_fold<T>(job.op);
    return {none.any ? detail::choose(is_any, value, none.value) : value, is_any || none.any};
  }

  // The tile whose total this thread reads, when the first warp reads those of `group`.
  COHORT_DEVICE static unsigned watched(unsigned group) {
    return (group + block{}.thread_rank() / warp_size) * group_tiles + block::lane();
  }

  COHORT_DEVICE static bool is_needed(unsigned group, unsigned held) {
    return held != no_tile && block::lane() < group_tiles && watched(group) < held;
  }

  // Called by the block that delivers the last tile. One thread completes the job's totals.
  template <class Job, class T>
  COHORT_DEVICE void finish(Job& job, const partial<T>& in_group, const T& of_tile) {
    has_totals_ = true;
    if (!reports()) return;
    job.advance(detail::join(in_group, {of_tile, true}, job.op).value);
    if constexpr (requires { job.finish(); }) {
      if (delivers_) job.finish();
    }
  }

  tile_states states_;
  bool delivers_;
  bool has_totals_ = false;
};

// The body of a sweep's kernel. `Verb` has a `shape` for its arguments, and a function `run(sweep, arguments...)`. If
// that returns a count, it is written to `result`.
template <class Verb, class Policy>
struct sweep_body : Policy {
  template <class Output, class... Args>
  COHORT_DEVICE static void run(const tile_states& states, bool delivers, [[maybe_unused]] const Output& result,
                                const Args&... args) {
    ticket_sweep<Policy> sweep(states, delivers);
    if constexpr (cuda::std::is_void_v<decltype(Verb::run(sweep, args...))>) {
      Verb::run(sweep, args...);
    } else {
      const uint64_t count = Verb::run(sweep, args...);
      if (sweep.reports()) detail::write_result(result, count);
    }
  }
};

// Picks the policy and launches a sweep, with no more blocks than run at once.
template <class Verb, class Output, class Data, class... Args>
void launch_sweep(call_context& context, bool delivers, const Output& result, const Data& data, const Args&... args) {
  using shape = typename Verb::template shape<Data, Args...>;
  constexpr bool waits = (may_wait<Args> || ...);
  using policy = sweep_policy_for<typename shape::value, waits>;
  const uint64_t tiles = sweep_tiling<policy::threads / warp_size>::most_tiles(
      ceil_div(data.count, warp_size * shape::template items<policy>));
  const auto blocks = static_cast<unsigned>(min_of(tiles, context.target.sms * policy::blocks_an_sm));
  launch_config config{blocks, policy::threads};
  if constexpr (requires { shape::scratch_bytes; }) config.shared_bytes = policy::threads * shape::scratch_bytes;
  context.launch<sweep_body<Verb, policy>>(config, context.states_for<typename shape::value>(tiles), delivers, result,
                                           data, args...);
}

// The base of `on_host` for a verb that writes one result for each element.
template <class Verb>
struct mapping_on_host : host_verb {
  template <class Iterator, any_data Output, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Output& out, const Args&... args) {
    Verb::check(checks, data, out, args...);
  }

  template <class Iterator, any_data Output, class... Args>
  static void run(call_context& context, const range<Iterator>& data, const Output& out, const Args&... args) {
    detail::launch_sweep<Verb>(context, true, discard_iterator{}, data, out, args...);
  }
};

// The base of `on_host` for a verb that compacts its results and returns their number. If an output might be too short,
// a first sweep only counts them, so that the call can throw before anything is written.
template <class Verb>
struct packing_on_host : returning_host_verb {
  template <class Iterator, class... Args>
    requires requires(const host_checks& checks, const range<Iterator>& data, const Args&... args) {
      Verb::check(checks, data, args...);
    }
  static auto check(const host_checks& checks, const range<Iterator>& data, const Args&... args) {
    Verb::check(checks, data, args...);
    check_count_into(checks, data.count, args...);
    COHORT_RULE(
        checks,
        (!given<kinds::into, Args...> || Verb::outputs_take(room_known{}, data.count, data.count, data, args...)),
        "with into, a call cannot count first, so an output of known length needs room for every element; pass a "
        "pointer if you know that there are fewer results");
  }

  template <class Iterator, class... Args>
  static auto run(call_context& context, const range<Iterator>& data, const Args&... args) {
    const auto launch = [&](bool delivers) {
      return context.result<uint64_t>(
          [&](const auto& result) { detail::launch_sweep<Verb>(context, delivers, result, data, args...); }, args...);
    };
    if constexpr (!given<kinds::into, Args...>) {
      if (context.is_dry() || !Verb::outputs_take(room_usable{}, data.count, data.count, data, args...)) {
        const uint64_t count = launch(false);
        COHORT_RULE(host_checks(context.target),
                    context.is_dry() || Verb::outputs_take(room_usable{}, count, data.count - count, data, args...),
                    "an output is too short for its elements");
      }
    }
    return launch(true);
  }
};

}  // namespace cohort::detail
