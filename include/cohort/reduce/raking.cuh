// Tuned block reductions of plain numbers with the built-in operators: warp reductions for a few warps, and a raking
// reduction for more.
#pragma once

#include <cohort/fold/scratch.cuh>
#include <cohort/fold/warp.cuh>

namespace cohort::detail {

// The most warps that reduce_few_warps takes. Its last line folds exactly this many.
inline constexpr int few_warps = 4;

// Each warp folds its lanes, and then every thread folds the warps' results.
template <class Team, class T, class Op, class Memory>
COHORT_DEVICE T reduce_few_warps(const Team& team, T value, const Op& op, Memory memory) {
  const auto posted = warp_fold_layout<T>::posted::in(team, memory);
  value = detail::reduce_lanes(warp_team<Team>{}, value, op, everyone{});
  if (team.lane() == 0) posted.set(team.thread_rank() / warp_size, value);
  team.sync_aligned();
  cuda::std::array<T, few_warps> of_warps;
  COHORT_UNROLL
  for (unsigned w = 0; w < few_warps; ++w)
    of_warps[w] = w * warp_size < Team::static_size ? posted.get(w) : detail::identity<T>(op);
  team.sync_aligned();
  return op(op(of_warps[0], of_warps[1]), op(of_warps[2], of_warps[3]));
}

// A raking reduction of 32-bit numbers. Every thread writes its value to shared memory, and one or two warps, the
// rakers, fold all the values, four to a load. That takes far fewer instructions than a fold in every warp. The rakers
// leave two partial results, because the last step is quicker in the threads that read them.
template <class Team, class T, class Op>
class raking {
  static constexpr unsigned rakers = has_redux<Op, T> ? 2 * warp_size : warp_size;
  static constexpr unsigned one_pass = 8 * warp_size;  // the values that the rakers read at once
  using quad = cuda::std::array<T, 4>;
  using halves = cuda::std::array<T, 2>;

  COHORT_DEVICE static T fold(const quad& q) { return Op{}(Op{}(q[0], q[1]), Op{}(q[2], q[3])); }

  // The fold of this raker's values among the `one_pass` that start at `begin`. It leaves out the last `size % 4`.
  template <class Slots>
  COHORT_DEVICE static T rake(const Slots& posted, unsigned size, unsigned begin, unsigned raker) {
    const auto read = [&](unsigned first) {
      const T folded = fold(detail::read_cell<quad>(posted.address(min_of(first, max_of(size / 4 * 4, 4) - 4))));
      return first < size / 4 * 4 ? folded : detail::identity<T>(Op{});
    };
    const unsigned first = begin + 4 * raker;
    return 4 * rakers == one_pass ? read(first) : Op{}(read(first), read(first + 4 * rakers));
  }

  // Two steps of a butterfly at once. Three independent shuffles take little more time than one.
  COHORT_DEVICE static T two_steps(T value, unsigned distance) {
    const auto from = [&](unsigned mask) { return detail::move_lanes<lane_move::butterfly>(all_lanes, value, mask); };
    return fold({value, from(distance), from(2 * distance), from(3 * distance)});
  }

 public:
  template <class Memory>
  COHORT_DEVICE static T run(const Team& team, T value, Memory memory) {
    const auto posted = raking_layout<T>::posted::in(team, memory);
    const auto results = raking_layout<T>::results::in(team, memory);
    const unsigned size = team.size();
    const unsigned rank = team.thread_rank();
    const unsigned lane = team.lane();
    const unsigned readers = Team::whole_block ? 1 : ceil_div(size, warp_size);

    const auto publish = [&](T raked) {
      if constexpr (has_redux<Op, T>) {
        raked = detail::redux_warp<Op>(raked);
        if (lane < readers) results.set(2 * lane + rank / warp_size, raked);
      } else {
        raked = two_steps(two_steps(raked, 8), 2);
        if (lane < 2 * readers) results.set(lane, raked);
        if (lane + warp_size < 2 * readers) results.set(lane + warp_size, raked);
      }
    };

    posted.set(rank, value);
    team.sync_aligned();
    if (rank < rakers) {
      T raked = rake(posted, size, 0, rank);
      if (size <= one_pass && size % 4 == 0 && size >= rakers) [[likely]] {
        publish(raked);
      } else if (size >= rakers) {
        if constexpr (is_static(Team::static_size)) {
          COHORT_UNROLL
          for (unsigned at = one_pass; at < size; at += one_pass) raked = Op{}(raked, rake(posted, size, at, rank));
        } else {
          COHORT_NO_UNROLL
          for (unsigned at = one_pass; at < size; at += one_pass) raked = Op{}(raked, rake(posted, size, at, rank));
        }
        publish(rank < size % 4 ? Op{}(raked, posted.get(size - 1 - rank)) : raked);
      } else if (rank < warp_size) {
        // The team has fewer threads than there are rakers, so the first warp folds the values directly.
        if constexpr (has_redux<Op, T>) {
          value = detail::redux_warp<Op>(rank + warp_size < size ? Op{}(value, posted.get(rank + warp_size)) : value);
        } else if (rank == 0) {
          COHORT_NO_UNROLL
          for (unsigned other = 1; other < size; ++other) value = Op{}(value, posted.get(other));
        }
        if (lane < readers) detail::write_cell(results.address(2 * lane), halves{value, detail::identity<T>(Op{})});
      }
    }
    team.sync_aligned();
    const auto own = detail::read_cell<halves>(results.address(Team::whole_block ? 0 : rank / warp_size * 2));
    detail::finish_reading(team, memory);
    return Op{}(own[0], own[1]);
  }
};

}  // namespace cohort::detail
