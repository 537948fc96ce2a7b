// The scratch layouts of reductions and scans. A layout does not depend on the operator, and the same scratch serves a
// reduction or a scan.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/fold/fold.cuh>
#include <cohort/transport/blocks.cuh>

namespace cohort::detail {

// A slot for each warp's own fold, and then a slot from which each warp reads the result.
template <class T>
struct warp_fold_layout {
  using posted = per_warp<T>;
  using results = after<posted, results_per_warp<T>>;
};

// A slot for each thread's value, and then two slots for each warp, from which it reads the two partial results.
template <class T>
struct raking_layout {
  using posted = per_thread<T>;
  using results = after<posted, results_per_warp<T, 2>>;
};

template <class Team, class T>
struct fold_scratch {
  using of_warps = either<typename warp_fold_layout<T>::results,
                          conditional_t<sizeof(T) == sizeof(unsigned), typename raking_layout<T>::results, no_scratch>>;
  using type = conditional_t<Team::within_warp, no_scratch,
                             conditional_t<Team::kind == reach::threads, per_thread<T>, of_warps>>;
};

// The scratch with which a team folds one `T` for each thread.
template <class Team, class T>
using fold_layout = typename fold_scratch<Team, T>::type;

// A cluster or grid also needs scratch for the exchange between blocks, from which a block gets two values: its prefix
// and the total.
template <class Team, class T>
  requires(Team::cluster_blocks || Team::grid_blocks)
struct fold_scratch<Team, T> {
  using type = across_blocks_layout<Team, T, cuda::std::array<T, 2>, fold_layout<block_team<Team>, T>>;
};

// The base of a verb that folds its data.
struct folding_verb : verb_base {
  template <class Data, class... Extra>
  using grid_value = widest_folded_t<Data, Extra...>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = fold_layout<team_t<Group>, grid_value<Data, Extra...>>;
};

// The base of a verb that folds a count or a position, which in a range has 64 bits.
struct counting_verb : verb_base {
  template <class... Data>
  using grid_value = uint64_t;

  template <class Group, class... Data>
  using scratch_layout =
      fold_layout<team_t<Group>,
                  conditional_t<(memory_range<Data> || ...), uint64_t, typename team_t<Group>::index_type>>;
};

}  // namespace cohort::detail
