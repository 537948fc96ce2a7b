// The algorithms of reduce_each and reduce_scatter, which do N reductions at once: item k of every thread is folded
// into result k.
#pragma once

#include <cohort/reduce/values.cuh>

namespace cohort::detail {

// Reduce-scatter by recursive halving. At each step of a butterfly, a lane keeps one half of its items and sends the
// other half to its partner, so N items cost about N shuffles rather than 5N. The first `count` items of `held` belong
// to results `first` onwards, and any others are padding.
template <unsigned Distance, class T, size_t N, class Op, class Deliver>
COHORT_DEVICE void fold_by_halving(unsigned mask, unsigned lane, const cuda::std::array<T, N>& held, unsigned first,
                                   unsigned count, const Op& op, const Deliver& deliver) {
  if constexpr (Distance == 0) {
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (k < count) deliver(first + k, held[k]);
    }
  } else {
    constexpr unsigned half = (N + 1) / 2;
    const bool upper = arch::opaque(lane & Distance) != 0;
    cuda::std::array<T, half> kept;
    COHORT_UNROLL
    for (unsigned k = 0; k < half; ++k) {
      const T low = held[k];
      const T high = held[k + half < N ? k + half : k];
      kept[k] = op(detail::choose(upper, high, low),
                   detail::move_lanes<lane_move::butterfly>(mask, detail::choose(upper, low, high), Distance));
    }
    const unsigned low_count = min_of(count, half);
    detail::fold_by_halving<Distance / 2>(mask, lane, kept, upper ? first + half : first,
                                          upper ? count - low_count : low_count, op, deliver);
  }
}

// Calls `deliver(k, results[k])` once for each k, spread over the members.
template <class Team, class T, size_t N, class Deliver>
COHORT_DEVICE void distribute_results(const Team& team, const cuda::std::array<T, N>& results, const Deliver& deliver) {
  COHORT_UNROLL
  for (unsigned k = 0; k < N; ++k) {
    if (team.thread_rank() == (k < team.size() ? k : 0)) deliver(k, results[k]);
  }
}

// Reduce-scatter within a warp: calls `deliver(k, result)` in one lane for each k.
template <class Team, class T, size_t N, class Op, class Active, class Deliver>
COHORT_DEVICE void scatter_lanes(const Team& team, cuda::std::array<T, N> own, const Op& op, Active active,
                                 const Deliver& deliver) {
  if constexpr (plain_fold<Op, T> && (Team::lane_tile || (Team::whole_warps && !is_static(Team::static_size)))) {
    constexpr unsigned width = Team::lane_tile ? Team::static_size : warp_size;
    if (Team::lane_tile || team.no_warp_is_short()) [[likely]] {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) own[k] = detail::or_identity<Op>(own[k], team.thread_rank(), active);
      detail::fold_by_halving<width / 2>(team.mask(), team.lane(), own, 0, N, op, deliver);
      return;
    }
  }
  if constexpr (Team::whole_warps && plain_fold<Op, T>) {
    // A short warp is rare, so it reduces one item at a time, which needs no more registers than the path above.
    COHORT_NO_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const T folded = detail::reduce_lanes<result_in::root>(team, own[0], op, active);
      if (team.is_root()) deliver(k, folded);
      COHORT_UNROLL
      for (unsigned next = 1; next < N; ++next) own[next - 1] = own[next];
    }
  } else {
    detail::distribute_results(team, detail::reduce_lanes(team, own, elementwise<Op>{op}, active), deliver);
  }
}

// Reduce-scatter across warps. Each warp writes its N results to scratch, and for each k one thread folds the warps'
// results. The caller syncs afterwards.
template <class Team, class T, size_t N, class Op, class Active, class Slots, class Deliver>
COHORT_DEVICE void scatter_warps(const Team& team, const cuda::std::array<T, N>& own, const Op& op, Active active,
                                 const Slots& posted, const Deliver& deliver) {
  const warp_team<Team> own_warp{};
  const unsigned warp = team.thread_rank() / warp_size;
  detail::scatter_lanes(own_warp, own, op, detail::active_within(active, warp * warp_size, own_warp.size()),
                        [&](unsigned k, const T& value) { posted.set(warp * N + k, value); });
  team.sync_aligned();
  const unsigned warps = ceil_div(detail::count_active(team, active), warp_size);
  for (unsigned k = team.thread_rank(); k < N; k += team.size()) {
    T folded = posted.get(k);
    for (unsigned other = 1; other < warps; ++other) detail::overwrite(folded, op(folded, posted.get(other * N + k)));
    deliver(k, folded);
  }
}

// The lane, among `width`, in which fold_by_halving leaves result k of n. n must be at most `width`.
COHORT_CONSTEXPR unsigned lane_after_halving(unsigned k, unsigned n, unsigned width) {
  unsigned lane = 0;
  for (unsigned distance = width / 2; distance > 0; distance /= 2) {
    n = (n + 1) / 2;
    if (k >= n) {
      k -= n;
      lane += distance;
    }
  }
  return lane;
}

template <class Team, class T, size_t N>
using many_folds_layout =
    conditional_t<Team::kind == reach::warps, per_warp<T, N>,
                  fold_layout<Team, conditional_t<Team::kind == reach::threads, T, cuda::std::array<T, N>>>>;

// Returns all N results in every member.
template <class Team, class T, size_t N, class Op, class Active, class Memory>
COHORT_DEVICE cuda::std::array<T, N> reduce_many(const Team& team, cuda::std::array<T, N> own, const Op& op,
                                                 Active active, Memory memory) {
  if constexpr (Team::lane_tile && plain_fold<Op, T> && N > 1 && N <= Team::static_size &&
                !(Team::whole_warps && has_redux<Op, T>)) {
    T found = own[0];
    detail::scatter_lanes(team, own, op, active, [&](unsigned /*k*/, T value) { found = value; });
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k)
      own[k] = detail::read_lane(team, found, detail::lane_after_halving(k, N, Team::static_size));
  } else if constexpr (Team::kind == reach::threads || (Team::within_warp && Team::contiguous)) {
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) detail::overwrite(own[k], detail::reduce_values(team, own[k], op, active, memory));
  } else if constexpr (Team::kind == reach::warps) {
    const auto posted = detail::many_folds_layout<Team, T, N>::in(team, memory);
    detail::scatter_warps(team, own, op, active, posted, [&](unsigned k, const T& value) { posted.set(k, value); });
    team.sync_aligned();
    detail::overwrite(own, detail::read_cell<cuda::std::array<T, N>>(posted.address(0)));
    team.sync_aligned();
  } else {
    detail::overwrite(own, detail::reduce_values(team, own, elementwise<Op>{op}, active, memory));
  }
  return own;
}

// Gives each result to one member, by calling `deliver(k, result)` there.
template <class Team, class T, size_t N, class Op, class Active, class Memory, class Deliver>
COHORT_DEVICE void scatter_many(const Team& team, const cuda::std::array<T, N>& own, const Op& op, Active active,
                                [[maybe_unused]] Memory memory, const Deliver& deliver) {
  if constexpr (Team::within_warp) {
    detail::scatter_lanes(team, own, op, active, deliver);
  } else if constexpr (Team::kind == reach::warps) {
    detail::scatter_warps(team, own, op, active, detail::many_folds_layout<Team, T, N>::in(team, memory), deliver);
    team.sync_aligned();
  } else {
    detail::distribute_results(team, detail::reduce_many(team, own, op, active, memory), deliver);
  }
}

struct many_folds_verb : verb_base {
  template <class Items, class... Extra>
  using grid_value = cuda::std::array<widest_folded_t<Items, Extra...>, item_count<Items>>;

  template <class Group, class Items, class... Extra>
  using scratch_layout = many_folds_layout<team_t<Group>, widest_folded_t<Items, Extra...>, item_count<Items>>;
};

// The steps that reduce_each and reduce_scatter share: converting the items, finding the threads with data, and
// applying `init` to a result.
template <class Team, class Items, class Written, class... Args>
struct many_folds {
  static_assert(detail::only_options<
                    kinds::of<kinds::operand, kinds::init, kinds::commutative, kinds::valid, kinds::memory>, Args...>(),
                "cohort: the options of reduce_each and reduce_scatter are init, commutative, valid, scratch and "
                "workspace");
  using traits = fold_traits<Items, Written, Args...>;
  using value = typename traits::value;

  COHORT_DEVICE static auto lifted(const Items& data) {
    detail::check_data<Items>();
    return detail::generate<item_count<Items>>([&](unsigned k) { return traits::lift(detail::copy_of(data[k])); });
  }

  COHORT_DEVICE static auto active(const Team& team, const Args&... args) {
    const auto where = cohort::arrangement_of<1>(team, args...);
    COHORT_REQUIRE(traits::has_init || where.count > 0, COHORT_NO_ANSWER_RULE);
    return where.active();
  }

  template <class Active>
  COHORT_DEVICE static value finished(const value& folded, Active threads, const Args&... args) {
    return detail::join(detail::initial<traits>(args...), {folded, detail::is_among(0U, threads)},
                        traits::operator_in(args...))
        .value;
  }
};

}  // namespace cohort::detail
