// The scan of one value a block across a cluster or grid. Each block sends its value to a mailbox, and the first warp
// of each block reads the mailboxes and folds them.
#pragma once

#include <cohort/fold/scratch.cuh>
#include <cohort/scan/in_warp.cuh>

namespace cohort::detail {

// Which blocks' values a warp reads. The blocks are counted in the scan's direction.
struct block_counts {
  unsigned heard;   // how many it waits for
  unsigned active;  // how many have data
  unsigned before;  // how many of those come before its own block
};

inline constexpr size_t fold_blocks_batch_bytes = 24;

// Called by a block's first warp. Returns, in lane 0, the fold of the blocks before its own if `Mode.prefix` is set,
// and the fold of all the blocks if `Mode.total` is. Each lane folds consecutive blocks, with about `BatchBytes` of
// reads in flight.
template <scan_mode Mode, size_t BatchBytes = fold_blocks_batch_bytes, class T, class Team, class Op>
COHORT_DEVICE cuda::std::array<T, 2> fold_blocks(const mailboxes<T, Team>& boxes, block_counts blocks, const Op& op) {
  constexpr bool is_cluster = Team::kind == reach::cluster;
  constexpr auto batch = static_cast<unsigned>(is_cluster ? 1 : max_of(BatchBytes / max_of(sizeof(T), 4), 1));
  const warp_team<block_team<Team>> warp{};
  if constexpr (is_cluster) arch::assume(blocks.heard <= arch::largest_cluster);
  const unsigned lanes = min_of(Team::shape::block_size(), warp_size);  // the compiler sees that it is uniform
  const unsigned blocks_a_lane = blocks.heard <= lanes ? 1
                                 : lanes == warp_size  ? ceil_div(blocks.heard, warp_size)
                                                       : ceil_div(blocks.heard, lanes);
  const unsigned begin = warp.thread_rank() * blocks_a_lane;
  const unsigned end = min_of(begin + blocks_a_lane, blocks.heard);
  T earlier = detail::blank<T>();
  T all = earlier;
  COHORT_NO_UNROLL
  for (unsigned done = 0; done < blocks_a_lane; done += batch) {
    const unsigned step = begin + done;
    const auto found = boxes.template read<batch>(end - min_of(step, end), [&](unsigned i) {
      return Mode.is_backward() ? blocks.active - 1 - step - i : step + i;
    });
    if (done == 0) detail::overwrite(all, found[0]);
    COHORT_UNROLL
    for (unsigned i = 0; i < batch; ++i) {
      detail::fold_if(done + i > 0 && step + i < min_of(end, blocks.active), all, all, found[i], op);
      if constexpr (Mode.prefix) detail::overwrite(earlier, detail::choose(step + i < blocks.before, all, earlier));
    }
  }
  const auto fold_lanes = [&](const T& own, unsigned count) {
    return detail::reduce_lanes<result_in::root, (is_cluster ? arch::largest_cluster : warp_size)>(
        warp, own, op, arch::popcount(arch::ballot(all_lanes, begin < min_of(end, count))));
  };
  cuda::std::array<T, 2> folds{all, all};
  if constexpr (Mode.prefix) detail::overwrite(folds[0], fold_lanes(earlier, blocks.before));
  if constexpr (Mode.total) detail::overwrite(folds[1], fold_lanes(all, blocks.active));
  return folds;
}

// Returns, in every thread, the fold of the blocks before its own and the fold of all the blocks. `of_block` is the
// block's own fold, and matters only in its thread 0.
template <scan_mode Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> combine_blocks(const Team& team, mailboxes<T, Team>& boxes, const T& of_block, const Op& op,
                                        [[maybe_unused]] Active active, const Memory& memory) {
  const auto all = static_cast<unsigned>(detail::blocks_in(team));
  unsigned blocks = all;
  if constexpr (!is_same_v<Active, everyone>)
    blocks = ceil_div(static_cast<unsigned>(active), Team::shape::block_size());
  const auto own = static_cast<unsigned>(team.template rank<block_level>());
  const unsigned before = own >= blocks ? 0 : Mode.is_backward() ? blocks - 1 - own : own;

  const mail_read read = Mode.total && blocks == all ? mail_read::all : mail_read::some;
  const auto found = detail::exchange_across_blocks<cuda::std::array<T, 2>>(boxes, of_block, memory, read, [&] {
    return detail::fold_blocks<Mode>(boxes, {Mode.total ? blocks : before, blocks, before}, op);
  });
  return {{found[0], before > 0}, found[1]};
}

// How many of the team's first `active` threads are in the caller's block.
template <class Team, class Active>
COHORT_DEVICE auto active_in_block(const Team& team, Active active) {
  const unsigned size = Team::shape::block_size();
  return detail::active_within(active, team.template rank<block_level>() * size, size);
}

}  // namespace cohort::detail
