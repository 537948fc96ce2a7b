// Reducing one value a thread on any team. A cluster or grid folds each block, then the blocks.
#pragma once

#include <cohort/detail/blocks.cuh>
#include <cohort/reduce/in_block.cuh>

namespace cohort::detail {

// A warp folds `count` slots of a board, from `first` upwards or, with `Reverse`, downwards. Lane 0 gets the result.
template <bool Reverse, class T, class Team, class Op>
COHORT_DEVICE T fold_board(const board<T, Team>& posted, unsigned first, unsigned count, const Op& op) {
  constexpr bool is_cluster = Team::kind == reach::cluster;
  constexpr auto batch = static_cast<unsigned>(is_cluster ? 1 : greater(24 / greater(sizeof(T), 4), 1));
  const warp_team<block_team<Team>> warp{};
  if constexpr (is_cluster) arch::assume(count <= arch::largest_cluster);
  const unsigned share = count <= warp.size() ? 1 : ceil_div(count, warp.size());
  const unsigned begin = warp.thread_rank() * share;
  const unsigned end = lesser(begin + share, count);
  partial<T> folded{detail::blank<T>(), false};
  COHORT_NO_UNROLL
  for (unsigned done = 0; done < share; done += batch) {
    const unsigned step = begin + done;
    const auto found = posted.template read<batch>(
        end - lesser(step, end), [&](unsigned i) { return Reverse ? first - step - i : first + step + i; });
    COHORT_UNROLL
    for (unsigned i = 0; i < batch; ++i)
      detail::overwrite(folded, detail::join(folded, {found[i], step + i < end}, op));
  }
  const unsigned lanes = arch::popcount(arch::ballot(all_lanes, folded.any));
  return detail::reduce_lanes<true, (is_cluster ? arch::largest_cluster : warp_size)>(warp, folded.value, op, lanes);
}

// Given its block's fold in thread 0, tells every thread the fold of the blocks before its own (if `Prefix`) and of all
// (if `Total`).
template <bool Prefix, bool Total, bool Reverse, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE scanned<T> combine_blocks(const Team& team, const board<T, Team>& posted, const T& of_block, const Op& op,
                                        [[maybe_unused]] Active active, const Memory& memory) {
  const auto all = static_cast<unsigned>(detail::blocks_in(team));
  unsigned blocks = all;
  if constexpr (!is_same_v<Active, everyone>)
    blocks = ceil_div(static_cast<unsigned>(active), Team::shape::block_size());
  const auto own = static_cast<unsigned>(team.template rank<block_level>());
  const unsigned before = own >= blocks ? 0 : Reverse ? blocks - 1 - own : own;
  const unsigned first = Reverse ? blocks - 1 : 0;

  using answer = cuda::std::array<T, 2>;
  const auto found = detail::exchange_across_blocks<answer>(posted, of_block, memory, Total && blocks == all, [&] {
    answer folds{of_block, of_block};
    if constexpr (Prefix) detail::overwrite(folds[0], detail::fold_board<Reverse>(posted, first, before, op));
    if constexpr (Total) detail::overwrite(folds[1], detail::fold_board<Reverse>(posted, first, blocks, op));
    return folds;
  });
  return {{found[0], before > 0}, found[1]};
}

template <class Team, class Active>
COHORT_DEVICE auto active_in_block(const Team& team, Active active) {
  const unsigned size = Team::shape::block_size();
  return detail::active_within(active, team.template rank<block_level>() * size, size);
}

// The fold of the first `active` members' values, in rank order. It is meaningless if there are none.
template <bool ToRoot = false, class Team, class T, class Op, class Active, class Memory>
COHORT_DEVICE T reduce_values(const Team& team, const T& value, const Op& op, Active active, Memory memory) {
  if constexpr (Team::within_block) {
    return detail::reduce_in_block<ToRoot>(team, value, op, active, memory);
  } else {
    const board<T, Team> posted(memory);
    const T of_block =
        detail::reduce_in_block<true>(block_team<Team>{}, value, op, detail::active_in_block(team, active), memory);
    return detail::combine_blocks<false, true, false>(team, posted, of_block, op, active, memory).total;
  }
}

// The scratch to reduce or scan values of `bytes`, whatever the operator.
template <class Team>
COHORT_CONSTEXPR size_t fold_size(size_t bytes, unsigned threads) {
  if constexpr (Team::within_block) {
    return detail::block_fold_size<Team>(bytes, threads);
  } else {
    return detail::exchange_size<Team>(bytes, 2 * bytes, detail::block_fold_size<block_team<Team>>(bytes, threads));
  }
}

// The memory needs of a verb that folds one value of `Size<Data...>::value` bytes a thread.
template <template <class...> class Size>
struct folding_verb : verb_base {
  template <class Team, class... Data>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    return detail::fold_size<Team>(Size<Data...>::value, threads);
  }

  template <class... Data>
  static constexpr size_t published_size = Size<Data...>::value;
};

// The same for a verb that folds a count or a position.
struct counting_verb : verb_base {
  template <class Team, class... Data>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    return detail::fold_size<Team>(sizeof(typename Team::index_type), threads);
  }

  template <class... Data>
  static constexpr size_t published_size = sizeof(uint64_t);
};

template <class... Data>
struct accumulator_size : cuda::std::integral_constant<size_t, folded_size<Data...>> {};

}  // namespace cohort::detail
