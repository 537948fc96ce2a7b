// The reduction of `rows` so short that a warp holds one at once. Their ends are known, so nothing is searched. Each
// row takes a power of two of lanes, which fold their own elements and then join them by shuffles.
#pragma once

#include <cohort/ragged/walks.cuh>

namespace cohort::detail {

template <class Team, class Input, class T>
inline constexpr unsigned longest_short_row = warp_size * items_to_reduce<Team, Input, T>;

// The team must consist of full warps. Each row starts `stride` elements after the start of the one before. `Job` is as
// for `run_on_segments` in ragged/reduce.cuh.
template <class Team, class Input, class Job, class Output>
COHORT_DEVICE void reduce_short_rows(const Team& team, const Input& in, const even_offsets& rows, uint64_t stride,
                                     const Job& job, const Output& out) {
  using T = typename Job::value;
  using Op = decltype(job.op);
  const auto& op = job.op;
  constexpr unsigned n = items_to_reduce<Team, Input, T>;
  constexpr unsigned in_flight = 2;
  constexpr bool full = false;
  const auto length = static_cast<unsigned>(rows.length);
  const unsigned shift = bit_width((length - 1) / n);
  const unsigned width = 1U << shift;
  const unsigned rank = team.lane() & (width - 1);
  const uint64_t step = team.size() >> shift;
  const auto where_in = [&](uint64_t s) {
    return arrangement<unsigned, n, n, full>{rank, width, s < rows.count ? length : 0};
  };
  const auto begin_of = [&](uint64_t s) { return s < rows.count ? s * stride : 0; };

  COHORT_NO_UNROLL
  for (uint64_t first = team.thread_rank() >> shift; arch::warp_agrees(first < rows.count); first += in_flight * step) {
    const auto loaded = detail::generate<in_flight>([&](unsigned b) {
      const uint64_t s = first + b * step;
      const uint64_t later = s + in_flight * step;
      if (later < rows.count) detail::prefetch_elements(0, in, later * stride + rank * n, rank * n < length ? 1 : 0);
      return detail::read_items<n>(detail::advanced(in, begin_of(s)), where_in(s));
    });
    COHORT_UNROLL
    for (unsigned b = 0; b < in_flight; ++b) {
      const uint64_t s = first + b * step;
      const auto where = where_in(s);
      T own = detail::fold_own<lifted_traits<T, Op>>(detail::lift_items<T>(loaded[b], where, begin_of(s), job.lift),
                                                     where, 0, n, op);
      COHORT_NO_UNROLL
      for (unsigned distance = 1; arch::warp_agrees(distance < width); distance *= 2) {
        const T later = detail::move_lanes<lane_move::down>(all_lanes, own, distance);
        if ((rank + distance) * n < where.count) detail::overwrite(own, op(own, later));
      }
      if (rank == 0 && s < rows.count) job.write(out, s, partial<T>{own, true}, begin_of(s));
    }
  }
}

}  // namespace cohort::detail
