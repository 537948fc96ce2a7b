// A single-pass reduction of a range, launched from the host. Each block folds one tile and posts the result to global
// memory, and the last block to start folds those results. The tiles depend only on the range's length, so
// floating-point results are the same on any number of SMs.
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/reduce/data.cuh>

namespace cohort::detail {

// The base class of the bodies of such kernels.
struct fold_kernel {
  static constexpr unsigned threads = block_threads(256);
  static constexpr unsigned blocks_an_sm = 4;
  using block = team_t<block_of<threads>>;

  // The most tiles, and so blocks, in a launch: as many blocks of a light kernel as run at once on an H100 with two of
  // its SMs busy.
  static constexpr unsigned most_tiles = device::is_simulated ? 2 * threads + 8 : 1040;

  static constexpr int chunks_in_flight = 4;  // for each thread

  // The number of elements that a block loads at once.
  template <class Data>
  static constexpr unsigned shortest_tile = threads * chunks_in_flight * item_count<chunk_t<decltype(Data::first)>>;

  // Enough blocks for this range or any shorter one.
  template <class Data>
  static unsigned blocks_for(const Data& data) {
    return static_cast<unsigned>(min_of(max_of(ceil_div(data.count, shortest_tile<Data>), 1), most_tiles));
  }

  struct tiling {
    uint64_t length;
    unsigned tiles;

    // Cuts `count` elements into at most `most` tiles, whose length is a multiple of `shortest`. The last may be short.
    COHORT_DEVICE tiling(uint64_t count, unsigned shortest, unsigned most = most_tiles) {
      const uint64_t steps = max_of(ceil_div(count, shortest), 1);
      const uint64_t each = steps <= most ? 1 : ceil_div(steps, most);
      length = each * shortest;
      tiles = static_cast<unsigned>(each == 1 ? steps : ceil_div(steps, each));
    }

    template <class Iterator>
    COHORT_DEVICE auto tile_of(const range<Iterator>& data, unsigned tile) const {
      return range{detail::advanced(data.first, tile * length), min_of(data.count - tile * length, length)};
    }
  };

  // Waits for the values that `count` tiles from `first` on post, and folds them in order. The block's first thread
  // gets the result.
  template <class T, class Op>
  COHORT_DEVICE static T fold_posted(const tile_states& states, unsigned stamp, unsigned first, unsigned count,
                                     const Op& op) {
    constexpr int small_values_in_flight = 4;
    constexpr unsigned batch = sizeof(T) <= sizeof(uint64_t) ? small_values_in_flight : 1;
    const unsigned each = ceil_div(count, threads);
    const unsigned begin = block{}.thread_rank() * each;
    T own = detail::blank<T>();
    COHORT_NO_UNROLL
    for (unsigned done = 0; done < each; done += batch) {
      const auto is_own = [&](unsigned k) { return done + k < each && begin + done + k < count; };
      const auto seen = detail::generate<batch>(
          [&](unsigned k) { return states.peek<T>(stamp, first + begin + done + k, is_own(k)); });
      COHORT_UNROLL
      for (unsigned k = 0; k < batch; ++k) {
        const T posted = states.await<T>(stamp, first + begin + done + k, is_own(k), seen[k]);
        if (is_own(k)) detail::overwrite(own, detail::join({own, done + k > 0}, partial<T>{posted, true}, op).value);
      }
    }
    return detail::reduce_values<result_in::root>(block{}, own, op, ceil_div(count, each), detail::memory_in());
  }

  // Combines the results of the first `tiles` blocks. Each block constructs one before it reads its tile, so that the
  // atomic that draws its ticket overlaps the reading.
  class joiner {
   public:
    COHORT_DEVICE joiner(const tile_states& states, unsigned tiles) : states_(states), tiles_(tiles) {
      if (tiles > 1 && block{}.is_root()) started_ = states.start_draw();
    }

    // Posts the first thread's value. Returns whether this block drew the last ticket. If so, all the others have
    // started, and it may wait for their values.
    template <class T>
    COHORT_DEVICE bool post(const T& own) {
      if (tiles_ == 1) return true;
      if (block{}.is_root()) {
        drawn_ = states_.finish_draw(started_, tiles_);
        states_.post(drawn_.stamp, arch::block_index().x, own);
      }
      drawn_ = detail::share_ticket(block{}.is_root(), drawn_);
      return drawn_.number + 1 == tiles_;
    }

    COHORT_DEVICE unsigned stamp() const { return drawn_.stamp; }

    // Posts the first thread's value, and folds all the tiles' values in the last block. Only that block's first thread
    // gets a result with `any` set.
    template <class T, class Op>
    COHORT_DEVICE partial<T> join(const T& own, const Op& op) {
      if (!post(own)) return {own, false};
      return {tiles_ == 1 ? own : fold_posted<T>(states_, drawn_.stamp, 0, tiles_, op), block{}.is_root()};
    }

   private:
    tile_states states_;
    unsigned tiles_;
    uint64_t started_ = 0;
    ticket drawn_{};
  };

  // Folds the results of `fold_tile(tile, position)` over the tiles of a range, and calls `finish(fold)` in one thread
  // of the grid.
  template <class T, class Iterator, class Op, class FoldTile, class Finish>
  COHORT_DEVICE static void fold_range(const tile_states& states, const range<Iterator>& data, const Op& op,
                                       FoldTile fold_tile, Finish finish) {
    const tiling cut(data.count, shortest_tile<range<Iterator>>);
    const unsigned tile = arch::block_index().x;
    if (tile >= cut.tiles) return;
    partial<T> all{detail::blank<T>(), block{}.is_root()};
    if (data.count > 0) {
      joiner tiles(states, cut.tiles);
      detail::overwrite(all, tiles.join(fold_tile(cut.tile_of(data, tile), tile * cut.length), op));
    }
    if (all.any) finish(partial<T>{all.value, data.count > 0});
  }
};

// Launches `Body::run(states, result, data, args...)`. Each of its blocks may post one value of type `Posted`.
template <class Body, class Result, class Posted, class Data, class... Args>
auto launch_fold(call_context& context, unsigned blocks, const Data& data, const Args&... args) {
  return context.result<Result>(
      [&](const auto& result) {
        context.launch<Body>({blocks, Body::threads}, context.states_for<Posted>(blocks), result, data, args...);
      },
      args...);
}

}  // namespace cohort::detail
