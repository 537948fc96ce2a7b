// A sweep from the host: a single-pass scan whose blocks draw their tiles by ticket.
//
// In each round a block loads a tile, posts its total, and writes the tile that it loaded a round before. By then the
// earlier tiles' totals have almost always arrived, so unlike in decoupled look-back nothing waits. Each block adds up
// all those totals itself, in fixed groups, so floats come out the same whichever blocks run.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/scan/sweep.cuh>

#ifndef COHORT_T
#define COHORT_T 512
#define COHORT_B 64
#define COHORT_R 2
#endif

namespace cohort::detail {

template <unsigned Threads, unsigned BlocksAnSm, size_t BytesAThread>
struct sweep_policy {
  static constexpr unsigned threads = block_threads(Threads);
  static constexpr unsigned blocks_an_sm = BlocksAnSm;
  static constexpr sweep_budget budget{BytesAThread, BytesAThread};
};

template <class Value, class... Args>
using sweep_policy_for =
    conditional_t<(sizeof(Value) > 16), sweep_policy<512, 1, 112>, sweep_policy<COHORT_T, COHORT_R, COHORT_B>>;

// How a range is cut. A warp takes a piece, and a tile has as many pieces as a block has warps, or fewer if that lets a
// short range use more SMs.
template <unsigned Warps>
struct sweep_tiling {
  static constexpr unsigned tiles_to_aim_for = device::is_simulated ? 4 : 128;
  static constexpr unsigned fewest_pieces = device::is_simulated ? 1 : 4;

  unsigned pieces_a_tile;
  unsigned tiles;

  COHORT_HOST_DEVICE explicit sweep_tiling(uint64_t pieces)
      : pieces_a_tile(pieces <= Warps || pieces >= Warps * tiles_to_aim_for
                          ? Warps
                          : max_of(ceil_div(static_cast<unsigned>(pieces), tiles_to_aim_for), fewest_pieces)),
        tiles(static_cast<unsigned>(pieces_a_tile == Warps ? max_of(ceil_div(pieces, Warps), 1)
                                                           : ceil_div(static_cast<unsigned>(pieces), pieces_a_tile))) {}

  // For any range of up to so many pieces, which alignment may make one more.
  static uint64_t most_tiles(uint64_t pieces) {
    return pieces <= Warps
               ? 1
               : max_of(ceil_div(pieces + 1, Warps), min_of(ceil_div(pieces + 1, fewest_pieces), tiles_to_aim_for));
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
    cell<Bytes> of_warps[warps];
    cell<Bytes> of_groups[warps];
    cell<Bytes> of_tile;
    unsigned next_tile;
  };

  struct prefetch_tile {
    stretch part;

    template <class Iterator>
    COHORT_DEVICE void operator()(const Iterator& first) const {
      if constexpr (cuda::std::is_pointer_v<source_t<Iterator>>) {
        const auto* source = detail::source_in(first) + part.begin;
        arch::prefetch_span(block::lane(), source, part.count * static_cast<unsigned>(sizeof(*source)));
      }
    }
  };

 public:
  static constexpr sweep_budget budget = Policy::budget;

  // One that does not deliver only finds the totals.
  COHORT_DEVICE ticket_sweep(const tile_states& states, bool delivers) : states_(states), delivers_(delivers) {}

  COHORT_DEVICE bool reports() const { return has_totals_ && block{}.is_root(); }

  template <class Job>
  COHORT_DEVICE void run(uint64_t count, unsigned head, writes landing, Job& job) {
    using T = typename Job::value;
    constexpr unsigned piece_length = warp_size * Job::items;
    const piece_maker<block, Job::items, Job::run> pieces(block{});
    const unsigned skew = head == 0 || count <= warps * piece_length ? 0 : static_cast<unsigned>(Job::run) - head;
    const uint64_t piece_count = ceil_div(count + skew, piece_length);
    const sweep_tiling<warps> tiling(piece_count);
    const unsigned tiles = tiling.tiles;
    const unsigned blocks = min_of(arch::grid_shape().x, tiles);
    if (arch::block_index().x >= blocks) return;
    has_totals_ = count == 0;
    if (count == 0) return;

    const unsigned own_warp = block{}.thread_rank() / warp_size;
    const auto part_of = [&](unsigned tile, unsigned first_piece, unsigned length) {
      const uint64_t skewed = (uint64_t{tile} * tiling.pieces_a_tile + first_piece) * piece_length;
      const uint64_t begin = max_of(skewed, skew) - skew;
      const uint64_t end = min_of(skewed + length - skew, count);
      const stretch part{begin, tile < tiles && first_piece < tiling.pieces_a_tile && begin < end
                                    ? static_cast<unsigned>(end - begin)
                                    : 0};
      return Job::order == direction::forward ? part : stretch{count - part.begin - part.count, part.count};
    };

    // A block for each tile draws once. Otherwise each goes on until it draws a ticket that is no tile.
    const bool draws_again = blocks < tiles;
    const unsigned draws = draws_again ? tiles + blocks : tiles;
    const ticket first = detail::draw_ticket(states_, draws);
    auto& shared = detail::shared_storage<storage<sizeof(T)>>();

    using loaded_piece = decltype(job.fetch(pieces.whole({})));
    using kept_piece = decltype(job.digest(pieces.whole({}), detail::blank<loaded_piece>()));
    auto kept = detail::blank<kept_piece>();
    T before_kept = detail::blank<T>();  // the fold of the earlier pieces of its tile
    unsigned tile = first.number;
    unsigned held = no_tile;
    unsigned group = 0;  // the job has taken note of the groups before this one

    COHORT_NO_UNROLL
    while (tile < tiles || held != no_tile) {
      // 1. Load this round's tile. Meanwhile draw the next, and look for the totals that the last one needs.
      const stretch part = part_of(tile, own_warp, piece_length);
      auto loaded = detail::blank<loaded_piece>();
      if (pieces.is_whole(part)) [[likely]] {
        detail::overwrite(loaded, job.fetch(pieces.whole(part)));
      } else if (pieces.has_data(part)) {
        detail::overwrite(loaded, job.fetch(pieces.partial(part)));
      }
      auto seen = states_.peek<T>(first.stamp, watched(group), is_needed(group, held));
      if (arch::warp_agrees(own_warp == 0)) {
        unsigned next = no_tile;
        if (draws_again && tile < tiles) {
          if (block::lane() == 0) next = states_.finish_draw(states_.start_draw(), draws).number;
          next = detail::read_lane(warp{}, next, 0);
          job.prefetch(prefetch_tile{part_of(next, 0, tiling.pieces_a_tile * piece_length)});
        }
        if (block::lane() == 0) shared.next_tile = next;
      }

      // 2. Scan it, and post its total.
      auto fresh = detail::blank<kept_piece>();
      if (pieces.is_whole(part)) [[likely]] {
        detail::overwrite(fresh, job.digest(pieces.whole(part), loaded));
      } else if (pieces.has_data(part)) {
        detail::overwrite(fresh, job.digest(pieces.partial(part), loaded));
      }
      if (block::lane() == 0) detail::write_cell(shared.of_warps + own_warp, fresh.total);
      arch::sync_block_aligned();
      const unsigned next = shared.next_tile;
      T before_fresh = before_kept;
      if (arch::warp_agrees(part.count > 0)) {
        const auto filled =
            static_cast<unsigned>(min_of(piece_count - uint64_t{tile} * tiling.pieces_a_tile, tiling.pieces_a_tile));
        const T through = detail::scan_lanes<direction::forward, warps>(
            warp{}, detail::read_cell<T>(shared.of_warps + min_of(block::lane(), filled - 1)), job.op, filled);
        detail::overwrite(before_fresh, detail::read_lane(warp{}, through, max_of(own_warp, 1) - 1));
        if (own_warp == 0 && block::lane() + 1 == filled) {
          detail::write_cell(&shared.of_tile, through);
          if (landing == writes::over_reads) arch::fence_device();
          if (tile + 1 < tiles) states_.post(first.stamp, tile, through);
        }
      }

      // 3. Catch up with the totals before the last tile, a warp to each group.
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
        for (unsigned g = 0; g < whole; ++g) job.advance(detail::read_cell<T>(shared.of_groups + g));
        if (whole < warps) [[likely]]
          break;
        group += warps;
        seen = states_.peek<T>(first.stamp, watched(group), is_needed(group, held));
        arch::sync_block_aligned();
      }

      // 4. Deliver the last tile, and keep this one.
      if (held != no_tile) {
        const partial<T> in_group{detail::read_cell<T>(shared.of_groups + (last_group - group)),
                                  held % group_tiles != 0};
        const stretch done = part_of(delivers_ ? held : no_tile, own_warp, piece_length);
        if (pieces.is_whole(done)) [[likely]] {
          job.deliver(pieces.whole(done), kept, detail::join(in_group, {before_kept, own_warp > 0}, job.op));
        } else if (pieces.has_data(done)) {
          job.deliver(pieces.partial(done), kept, detail::join(in_group, {before_kept, own_warp > 0}, job.op));
        }
        if (held + 1 == tiles) return finish(job, in_group, detail::read_cell<T>(&shared.of_tile));
      }
      group = last_group;
      detail::overwrite(kept, fresh);
      detail::overwrite(before_kept, before_fresh);
      held = tile < tiles ? tile : no_tile;
      tile = next;
    }
  }

 private:
  // The tile whose total this thread reads, when the first warp reads those of `group`.
  COHORT_DEVICE static unsigned watched(unsigned group) {
    return (group + block{}.thread_rank() / warp_size) * group_tiles + block::lane();
  }

  COHORT_DEVICE static bool is_needed(unsigned group, unsigned held) {
    return held != no_tile && block::lane() < group_tiles && watched(group) < held;
  }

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

// `Verb` has a `shape` for its arguments, and `run(sweep, arguments...)`, whose result if any goes to `result`.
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

template <class Verb, class Output, class Data, class... Args>
void launch_sweep(call_context& context, bool delivers, const Output& result, const Data& data, const Args&... args) {
  using shape = typename Verb::template shape<Data, Args...>;
  using policy = sweep_policy_for<typename shape::value, Data, Args...>;
  const uint64_t tiles = sweep_tiling<policy::threads / warp_size>::most_tiles(
      ceil_div(data.count, warp_size * shape::template items<policy>));
  const auto blocks = static_cast<unsigned>(min_of(tiles, context.target.sms * policy::blocks_an_sm));
  context.launch<sweep_body<Verb, policy>>({blocks, policy::threads}, context.states_for<typename shape::value>(tiles),
                                           delivers, result, data, args...);
}

// A verb that writes a result for each element.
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

// A verb that packs some results side by side, and returns how many. An output that might be too short for them costs a
// count beforehand, so that the call can throw with nothing written.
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

 private:
  struct room_known {
    template <class Memory>
    bool operator()(const Memory& out, uint64_t count) const {
      return detail::has_room(out, count);
    }
  };

  struct room_usable {
    template <class Memory>
    bool operator()(const Memory& out, uint64_t count) const {
      return detail::can_take(out, count);
    }
  };
};

}  // namespace cohort::detail
