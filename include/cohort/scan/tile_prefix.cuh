// The scan of the warp tiles' totals within one tile of a sweep (see scan/sweep.cuh). It is pipelined: a warp tile
// posts its total in one round, and gets its prefix in the next. In each round every member calls these in order, where
// `threads` is the number of members that hold data in the tile concerned:
//
//   collect(threads)       completes the scan of the previous tile, while the loads of this one are in flight
//   post(total, threads)   starts the scan of this tile, given the total of the caller's warp tile
//   answer()               for the previous tile, the fold of the warp tiles before the caller's, and of all of them
//
// `data_threads()` members can hold data. `data_rank()` is the caller's rank among them, and is at least
// `data_threads()` if the caller holds none.
#pragma once

#include <cohort/scan/values.cuh>
#include <cohort/transport/warp_tiles.cuh>

namespace cohort::detail {

// Whether a warp tile's results may overwrite input that other warp tiles read. If so, the scan also orders memory, so
// that the earlier warp tiles have finished their reads when a warp tile gets its prefix.
enum class writes : unsigned char { apart, over_reads };

// How many tiles the range fills.
enum class tiles : unsigned char { one, several };

// The version for a team within one warp, and for a team whose warp tiles are single threads. `post` does the whole
// scan, and the answer is kept until the next round.
template <class Team, class T, class Op, class Memory>
class tile_prefix {
 public:
  using layout = fold_layout<Team, T>;

  COHORT_DEVICE tile_prefix(const Team& team, const Op& op, tiles /*count*/, writes landing, const Memory& memory)
      : team_(team), op_(op), landing_(landing), memory_(memory) {}

  COHORT_DEVICE unsigned data_threads() const { return team_.size(); }
  COHORT_DEVICE unsigned data_rank() const { return team_.thread_rank(); }

  COHORT_DEVICE void collect(unsigned /*threads*/) { detail::overwrite(last_, next_); }

  COHORT_DEVICE void post(const T& total, [[maybe_unused]] unsigned threads) {
    if constexpr (Team::within_warp) {
      if (landing_ == writes::over_reads) team_.sync();
      detail::overwrite(next_, {{total, false}, total});
    } else if (threads > 0) {
      detail::overwrite(next_, detail::scan_values<scan_mode{.total = true}>(team_, total, op_, threads, memory_));
    }
  }

  COHORT_DEVICE scanned<T> answer() const { return last_; }
  COHORT_DEVICE static void finish() {}

 private:
  Team team_;
  Op op_;
  writes landing_;
  Memory memory_;
  scanned<T> last_ = detail::blank<scanned<T>>();
  scanned<T> next_ = detail::blank<scanned<T>>();
};

// The version for a team of whole warps, which takes one barrier a round. Each warp has two pairs of slots in shared
// memory, one for odd rounds and one for even. The warp posts its total in the round's pair. Before the next barrier,
// the block's first warp replaces that with the answer: the prefix, and the total of the tile.
//
// The blocks of a grid send their totals in one round and read them in the next, so they seldom wait for each other.
// That exchange takes the first warp as long as a warp tile would. So if the range has several tiles, the first warp
// holds no data, and its slots come after those of the other warps.
template <class Team, class T, class Op, class Memory>
  requires(!Team::within_warp && Team::kind != reach::threads)
class tile_prefix<Team, T, Op, Memory> {
  static constexpr scan_mode with_total{.total = true};
  static constexpr bool is_grid = Team::kind == reach::grid;
  static constexpr bool is_cluster = Team::kind == reach::cluster;
  static constexpr unsigned slots_a_warp = 4;
  using pairs = per_warp<T, slots_a_warp>;

  struct no_mailboxes {
    COHORT_DEVICE no_mailboxes(const Team& /*team*/, const Memory& /*memory*/) {}
  };

 public:
  using layout = after<pairs, conditional_t<is_cluster, fold_layout<Team, T>, no_scratch>>;

  COHORT_DEVICE tile_prefix(const Team& team, const Op& op, tiles count, writes landing, const Memory& memory)
      : team_(team), op_(op), landing_(landing), memory_(memory), boxes_(team, memory) {
    const unsigned size = local().size();
    constexpr unsigned fewest_data_warps = 2;
    const bool spares_a_warp =
        is_grid && count == tiles::several && size % warp_size == 0 && size > fewest_data_warps * warp_size;
    data_threads_a_block_ = spares_a_warp ? size - warp_size : size;
    const unsigned rotated = local().thread_rank() + data_threads_a_block_;
    slot_ = (!is_grid ? local().thread_rank() : rotated >= size ? rotated - size : rotated) / warp_size * slots_a_warp;
  }

  COHORT_DEVICE unsigned data_threads() const {
    return static_cast<unsigned>(detail::blocks_in(team_)) * data_threads_a_block_;
  }

  COHORT_DEVICE unsigned data_rank() const {
    const unsigned rank = slot_ / slots_a_warp * warp_size + Team::lane();
    if constexpr (Team::within_block) {
      return rank;
    } else {
      return (!is_grid || rank < data_threads_a_block_ ? own_block() * data_threads_a_block_ : data_threads()) + rank;
    }
  }

  COHORT_DEVICE void collect(unsigned threads) {
    if (threads == 0) return;
    scanned<T> blocks{{in_block_.total, false}, in_block_.total};
    if constexpr (is_cluster) detail::overwrite(blocks, scan_cluster(threads));
    if (!is_first_warp()) return;
    if constexpr (is_grid) detail::overwrite(blocks, read_grid(threads));
    if (Team::lane() * warp_size < local().size()) {
      posted().set(Team::lane() * slots_a_warp + pair_, detail::join(blocks.prefix, in_block_.prefix, op_).value);
      posted().set(Team::lane() * slots_a_warp + pair_ + 1, blocks.total);
    }
  }

  COHORT_DEVICE void post(const T& total, unsigned threads) {
    const lanes_t<Team> warp{};
    pair_ ^= 2;
    warp.sync();  // every lane has read the answer that these slots held
    if (Team::lane() == 0) posted().set(slot_ + pair_, total);
    local().sync_aligned();
    if (threads == 0 || !is_first_warp()) return;
    if constexpr (!Team::within_block)
      threads = detail::active_within(threads, own_block() * data_threads_a_block_, data_threads_a_block_);
    const unsigned warps = ceil_div(threads, warp_size);
    const T of_warp = Team::lane() < warps ? posted().get(Team::lane() * slots_a_warp + pair_) : total;
    detail::overwrite(in_block_, detail::scan_values<with_total>(warp, of_warp, op_, warps, absent{}));
    if constexpr (is_grid) {
      if (landing_ == writes::over_reads) arch::fence_device();
      boxes_.send(in_block_.total);
    }
  }

  COHORT_DEVICE scanned<T> answer() const {
    const unsigned slot = slot_ + (pair_ ^ 2);
    return {{posted().get(slot), data_rank() != Team::lane()}, posted().get(slot + 1)};
  }

  COHORT_DEVICE void finish() {
    if constexpr (is_grid) boxes_.finish_series();
    local().sync_aligned();
  }

 private:
  COHORT_DEVICE local_team<Team> local() const { return detail::local_part(team_); }
  COHORT_DEVICE auto posted() const { return pairs::in(local(), memory_); }
  COHORT_DEVICE bool is_first_warp() const { return arch::warp_agrees(local().thread_rank() < warp_size); }
  COHORT_DEVICE unsigned own_block() const { return static_cast<unsigned>(team_.template rank<block_level>()); }

  // The fold of the cluster's blocks before this one, and of all of them. Every thread calls.
  COHORT_DEVICE scanned<T> scan_cluster(unsigned threads) const {
    if (landing_ == writes::over_reads) team_.sync_aligned();
    const Memory rest = layout::memory_in(local(), memory_);
    mailboxes<T, Team> boxes(team_, rest);
    return detail::combine_blocks<with_total>(team_, boxes, in_block_.total, op_, threads,
                                              fold_layout<Team, T>::memory_in(local(), rest));
  }

  // The same for a grid, from the totals that its blocks sent in `post`. Only the first warp calls.
  COHORT_DEVICE scanned<T> read_grid(unsigned threads) {
    constexpr size_t reads_a_lane = 5;  // one batch then covers up to 160 blocks
    constexpr size_t most_batch_bytes = 80;
    constexpr size_t batch_bytes = min_of(reads_a_lane * max_of(sizeof(T), 4), most_batch_bytes);
    const auto blocks = static_cast<unsigned>(detail::blocks_in(team_));
    unsigned active = blocks;
    if (threads < data_threads()) [[unlikely]]
      active = ceil_div(threads, data_threads_a_block_);
    const unsigned before = min_of(own_block(), active);
    const auto folds = detail::fold_blocks<with_total, batch_bytes>(boxes_, {blocks, active, before}, op_);
    if (landing_ == writes::over_reads) arch::fence_device();
    boxes_.next();
    const auto of_first_lane = detail::read_lane(lanes_t<Team>{}, folds, 0);
    return {{of_first_lane[0], before > 0}, of_first_lane[1]};
  }

  Team team_;
  Op op_;
  writes landing_;
  Memory memory_;
  conditional_t<is_grid, mailboxes<T, Team, reach::grid>, no_mailboxes> boxes_;
  scanned<T> in_block_ = detail::blank<scanned<T>>();  // in the first warp, lane w has the prefix of warp w
  unsigned data_threads_a_block_;
  unsigned slot_;      // the first of this warp's slots
  unsigned pair_ = 0;  // the offset of the pair that was last posted to: 0 or 2
};

template <class Team, class T>
using tile_prefix_layout = typename tile_prefix<Team, T, absent, absent>::layout;

}  // namespace cohort::detail
