// How the warp tiles of a sweep's tile learn what comes before them, one round after they ask. In each round every
// member calls these, with `threads` the number of members that hold data in the tile concerned:
//
//   collect(threads)       completes the scan of the last tile, while the loads of this one are in flight
//   post(total, threads)   starts the scan of this tile, given the total of the caller's warp tile
//   answer()               the fold of the warp tiles before the caller's in the last tile, and of all of them
//
// `carriers()` members can hold data. The caller is number `carrier_rank()`, which is past them if it holds none.
#pragma once

#include <cohort/scan/values.cuh>
#include <cohort/transport/warp_tiles.cuh>

namespace cohort::detail {

// Whether a warp tile's results may land on what other warp tiles of its tile have read. Its answer then orders memory
// too.
enum class writes : unsigned char { apart, over_reads };

enum class tiles : unsigned char { one, several };

// For a team of one warp tile, or whose warp tiles are single threads: it scans at once, and keeps the answer for a
// round.
template <class Team, class T, class Op, class Memory>
class tile_prefix {
 public:
  using layout = fold_layout<Team, T>;

  COHORT_DEVICE tile_prefix(const Team& team, const Op& op, tiles /*count*/, writes landing, const Memory& memory)
      : team_(team), op_(op), landing_(landing), memory_(memory) {}

  COHORT_DEVICE unsigned carriers() const { return team_.size(); }
  COHORT_DEVICE unsigned carrier_rank() const { return team_.thread_rank(); }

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

// For whole warps, with one barrier a round. Each warp has two pairs of slots, for odd and even rounds. It leaves its
// total in one, which the block's first warp replaces with the answer before the next barrier. A grid's blocks send
// their totals in one round and read them in the next, so they seldom wait for each other. That takes the first warp as
// long as a warp tile would, so if there are several tiles it holds no data, and has the last slots.
template <class Team, class T, class Op, class Memory>
  requires(!Team::within_warp && Team::kind != reach::threads)
class tile_prefix<Team, T, Op, Memory> {
  static constexpr scan_mode with_total{.total = true};
  static constexpr bool is_grid = Team::kind == reach::grid;
  static constexpr bool is_cluster = Team::kind == reach::cluster;
  using pairs = per_warp<T, 4>;

  struct no_mailboxes {
    COHORT_DEVICE no_mailboxes(const Team& /*team*/, const Memory& /*memory*/) {}
  };

 public:
  using layout = after<pairs, conditional_t<is_cluster, fold_layout<Team, T>, no_scratch>>;

  COHORT_DEVICE tile_prefix(const Team& team, const Op& op, tiles count, writes landing, const Memory& memory)
      : team_(team), op_(op), landing_(landing), memory_(memory), boxes_(team, memory) {
    const unsigned size = local().size();
    const bool spares_a_warp = is_grid && count == tiles::several && size % warp_size == 0 && size > 2 * warp_size;
    in_block_carriers_ = spares_a_warp ? size - warp_size : size;
    const unsigned turned = local().thread_rank() + in_block_carriers_;
    slot_ = (!is_grid ? local().thread_rank() : turned >= size ? turned - size : turned) / warp_size * 4;
  }

  COHORT_DEVICE unsigned carriers() const {
    return static_cast<unsigned>(detail::blocks_in(team_)) * in_block_carriers_;
  }

  COHORT_DEVICE unsigned carrier_rank() const {
    const unsigned rank = slot_ / 4 * warp_size + Team::lane();
    if constexpr (Team::within_block) {
      return rank;
    } else {
      return (!is_grid || rank < in_block_carriers_ ? own_block() * in_block_carriers_ : carriers()) + rank;
    }
  }

  COHORT_DEVICE void collect(unsigned threads) {
    if (threads == 0) return;
    scanned<T> blocks{{in_block_.total, false}, in_block_.total};
    if constexpr (is_cluster) detail::overwrite(blocks, scan_cluster(threads));
    if (!is_first_warp()) return;
    if constexpr (is_grid) detail::overwrite(blocks, read_grid(threads));
    if (Team::lane() * warp_size < local().size()) {
      posted().set(Team::lane() * 4 + pair_, detail::join(blocks.prefix, in_block_.prefix, op_).value);
      posted().set(Team::lane() * 4 + pair_ + 1, blocks.total);
    }
  }

  COHORT_DEVICE void post(const T& total, unsigned threads) {
    const lanes_t<Team> warp{};
    pair_ ^= 2;
    warp.sync();  // all have read the answer that was here
    if (Team::lane() == 0) posted().set(slot_ + pair_, total);
    local().sync_aligned();
    if (threads == 0 || !is_first_warp()) return;
    if constexpr (!Team::within_block)
      threads = detail::active_within(threads, own_block() * in_block_carriers_, in_block_carriers_);
    const unsigned warps = ceil_div(threads, warp_size);
    const T of_warp = Team::lane() < warps ? posted().get(Team::lane() * 4 + pair_) : total;
    detail::overwrite(in_block_, detail::scan_values<with_total>(warp, of_warp, op_, warps, absent{}));
    if constexpr (is_grid) {
      if (landing_ == writes::over_reads) arch::fence_device();
      boxes_.send(in_block_.total);
    }
  }

  COHORT_DEVICE scanned<T> answer() const {
    const unsigned slot = slot_ + (pair_ ^ 2);
    return {{posted().get(slot), carrier_rank() != Team::lane()}, posted().get(slot + 1)};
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

  COHORT_DEVICE scanned<T> scan_cluster(unsigned threads) const {
    if (landing_ == writes::over_reads) team_.sync_aligned();
    const Memory rest = layout::memory_in(local(), memory_);
    mailboxes<T, Team> boxes(team_, rest);
    return detail::combine_blocks<with_total>(team_, boxes, in_block_.total, op_, threads,
                                              fold_layout<Team, T>::memory_in(local(), rest));
  }

  COHORT_DEVICE scanned<T> read_grid(unsigned threads) {
    constexpr size_t batch_bytes = min_of(5 * max_of(sizeof(T), 4), 80);  // one batch for up to 160 blocks
    const auto blocks = static_cast<unsigned>(detail::blocks_in(team_));
    unsigned active = blocks;
    if (threads < carriers()) [[unlikely]]
      active = ceil_div(threads, in_block_carriers_);
    const unsigned before = min_of(own_block(), active);
    const auto folds = detail::fold_blocks<with_total, batch_bytes>(boxes_, {blocks, active, before}, op_);
    if (landing_ == writes::over_reads) arch::fence_device();
    boxes_.next();
    const auto shared = detail::read_lane(lanes_t<Team>{}, folds, 0);
    return {{shared[0], before > 0}, shared[1]};
  }

  Team team_;
  Op op_;
  writes landing_;
  Memory memory_;
  conditional_t<is_grid, mailboxes<T, Team, reach::grid>, no_mailboxes> boxes_;
  scanned<T> in_block_ = detail::blank<scanned<T>>();  // in the first warp, lane w has the prefix of warp w
  unsigned in_block_carriers_;
  unsigned slot_;  // the first of this warp's
  unsigned pair_ = 0;
};

template <class Team, class T>
using tile_prefix_layout = typename tile_prefix<Team, T, absent, absent>::layout;

}  // namespace cohort::detail
