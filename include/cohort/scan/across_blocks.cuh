// Folding one value for each block of a cluster or grid.
#pragma once

#include <cohort/fold/scratch.cuh>
#include <cohort/scan/in_warp.cuh>

namespace cohort::detail {

// Which blocks' values a warp reads, counted in the scan's direction: it waits for `heard`, of which `active` have
// data, and `before` of those come before its own.
struct block_counts {
  unsigned heard;
  unsigned active;
  unsigned before;
};

// The first warp folds the blocks before its own and all of them, as far as `Mode` asks. Lane 0 gets the two results.
// Each lane has about `BatchBytes` of reads in flight.
template <scan_mode Mode, size_t BatchBytes = 24, class T, class Team, class Op>
COHORT_DEVICE cuda::std::array<T, 2> fold_blocks(const mailboxes<T, Team>& boxes, block_counts blocks, const Op& op) {
  constexpr bool is_cluster = Team::kind == reach::cluster;
  constexpr auto batch = static_cast<unsigned>(is_cluster ? 1 : max_of(BatchBytes / max_of(sizeof(T), 4), 1));
  const warp_team<block_team<Team>> warp{};
  if constexpr (is_cluster) arch::assume(blocks.heard <= arch::largest_cluster);
  const unsigned lanes = min_of(Team::shape::block_size(), warp_size);  // visibly the same in all of them
  const unsigned share = blocks.heard <= lanes ? 1
                         : lanes == warp_size  ? ceil_div(blocks.heard, warp_size)
                                               : ceil_div(blocks.heard, lanes);
  const unsigned begin = warp.thread_rank() * share;
  const unsigned end = min_of(begin + share, blocks.heard);
  T earlier = detail::blank<T>();
  T all = earlier;
  COHORT_NO_UNROLL
  for (unsigned done = 0; done < share; done += batch) {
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

// Given its block's fold in thread 0, tells every thread the fold of the blocks before its own and of all.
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

template <class Team, class Active>
COHORT_DEVICE auto active_in_block(const Team& team, Active active) {
  const unsigned size = Team::shape::block_size();
  return detail::active_within(active, team.template rank<block_level>() * size, size);
}

}  // namespace cohort::detail
