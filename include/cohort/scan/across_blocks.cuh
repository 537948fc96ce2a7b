// Folding one value for each block of a cluster or grid.
#pragma once

#include <cohort/fold/scratch.cuh>
#include <cohort/scan/in_warp.cuh>

namespace cohort::detail {

// A warp folds the values of `count` blocks, from `first` on in either direction. Lane 0 gets the result.
template <direction Order, class T, class Team, class Op>
COHORT_DEVICE T fold_blocks(const mailboxes<T, Team>& boxes, unsigned first, unsigned count, const Op& op) {
  constexpr bool is_cluster = Team::kind == reach::cluster;
  constexpr auto batch = static_cast<unsigned>(is_cluster ? 1 : max_of(24 / max_of(sizeof(T), 4), 1));
  const warp_team<block_team<Team>> warp{};
  if constexpr (is_cluster) arch::assume(count <= arch::largest_cluster);
  const unsigned share = count <= warp.size() ? 1 : ceil_div(count, warp.size());
  const unsigned begin = warp.thread_rank() * share;
  const unsigned end = min_of(begin + share, count);
  partial<T> folded{detail::blank<T>(), false};
  COHORT_NO_UNROLL
  for (unsigned done = 0; done < share; done += batch) {
    const unsigned step = begin + done;
    const auto found = boxes.template read<batch>(end - min_of(step, end), [&](unsigned i) {
      return Order == direction::backward ? first - step - i : first + step + i;
    });
    COHORT_UNROLL
    for (unsigned i = 0; i < batch; ++i)
      detail::overwrite(folded, detail::join(folded, {found[i], step + i < end}, op));
  }
  const unsigned lanes = arch::popcount(arch::ballot(all_lanes, folded.any));
  return detail::reduce_lanes<result_in::root, (is_cluster ? arch::largest_cluster : warp_size)>(warp, folded.value, op,
                                                                                                 lanes);
}

// Given its block's fold in thread 0, tells every thread the fold of the blocks before its own and of all.
template <scan_mode Mode, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> combine_blocks(const Team& team, const mailboxes<T, Team>& boxes, const T& of_block,
                                        const Op& op, [[maybe_unused]] Active active, const Memory& memory) {
  const auto all = static_cast<unsigned>(detail::blocks_in(team));
  unsigned blocks = all;
  if constexpr (!is_same_v<Active, everyone>)
    blocks = ceil_div(static_cast<unsigned>(active), Team::shape::block_size());
  const auto own = static_cast<unsigned>(team.template rank<block_level>());
  const unsigned before = own >= blocks ? 0 : Mode.is_backward() ? blocks - 1 - own : own;
  const unsigned first = Mode.is_backward() ? blocks - 1 : 0;

  using answer = cuda::std::array<T, 2>;
  const mail_read read = Mode.total && blocks == all ? mail_read::all : mail_read::some;
  const auto found = detail::exchange_across_blocks<answer>(boxes, of_block, memory, read, [&] {
    answer folds{of_block, of_block};
    if constexpr (Mode.prefix) detail::overwrite(folds[0], detail::fold_blocks<Mode.order>(boxes, first, before, op));
    if constexpr (Mode.total) detail::overwrite(folds[1], detail::fold_blocks<Mode.order>(boxes, first, blocks, op));
    return folds;
  });
  return {{found[0], before > 0}, found[1]};
}

template <class Team, class Active>
COHORT_DEVICE auto active_in_block(const Team& team, Active active) {
  const unsigned size = Team::shape::block_size();
  return detail::active_within(active, team.template rank<block_level>() * size, size);
}

}  // namespace cohort::detail
