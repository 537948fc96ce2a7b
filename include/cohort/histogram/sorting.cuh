// Counting by sorting: equal bins become runs, a scan adds up each run, and its last item writes the sum.
#pragma once

#include <cohort/histogram/atomics.cuh>
#include <cohort/load_store.cuh>
#include <cohort/scan.cuh>
#include <cohort/shuffle.cuh>
#include <cohort/sort.cuh>

namespace cohort::detail {

// Calls `call(options...)` with the caller's scratch, if there is any.
template <class... Options, class Call>
COHORT_DEVICE auto with_scratch(Call call, [[maybe_unused]] const Options&... options) {
  if constexpr (given<kinds::scratch, Options...>) {
    return call(detail::pick<kinds::scratch>(options...));
  } else {
    return call();
  }
}

template <class Counts, size_t N>
struct run_counter {
  using traits = counter_traits<Counts>;
  using amount = typename traits::amount;
  // Narrow keys sort faster. The number of bins itself stands for a dropped sample.
  using key = conditional_t<(item_count<Counts> < 0xffff), unsigned short, unsigned>;

  struct run {
    unsigned bin;
    amount sum;
  };

  struct add_within_run {
    COHORT_DEVICE run operator()(const run& a, const run& b) const {
      return {b.bin, a.bin == b.bin ? plus_op{}(a.sum, b.sum) : b.sum};
    }
  };

  template <class Team>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads) {
    return greater(
        greater(sorting_verb::scratch_size<Team, key[N]>(threads, 0), detail::fold_size<Team>(sizeof(run), threads)),
        shuffle_verb<lane_move::down>::scratch_size<Team, unsigned>(threads, 0));
  }

  // With `Alone` no other group is adding to the counters, and they are zero.
  template <bool Alone, class Group, class Data, class Placement, class Counters, class... Options>
  COHORT_DEVICE static void count(const Group& g, const Data& data, const Placement& where, const Counters& counts,
                                  const Options&... options) {
    if constexpr (team_t<Group>::whole_warps && !given<kinds::weights | kinds::ranks, Options...>) {
      count_warp_by_warp<Alone>(detail::team_of(g), data, where, counts, options...);
    } else {
      count_together<Alone>(g, data, where, counts, options...);
    }
  }

 private:
  // Plain counts need no order across warps: each sorts its own items in registers, and they take turns to add.
  template <bool Alone, class Team, class Data, class Placement, class Counters, class... Options>
  COHORT_DEVICE static void count_warp_by_warp(const Team& team, const Data& data, const Placement& where,
                                               const Counters& counts, const Options&... options) {
    const counter_finder<Options...> find(counts.bins(), options...);
    const warp_team<Team> warp{};
    const unsigned lane = team.lane();
    cuda::std::array<unsigned, N> bins;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      bins[k] = no_bin;
      if (where.holds(k))
        find(detail::copy_of(detail::item(data, k)), where.position(k), 0, [&](unsigned bin) { bins[k] = bin; });
    }
    detail::sort_lanes(warp, radix_order<unsigned, false>{}, bins);

    // A run starts where the one before it ends, which may be in an earlier lane.
    const unsigned next_lanes = detail::move_lanes<lane_move::down>(all_lanes, bins[0], 1);
    const auto ends_run = [&](unsigned k) {
      return bins[k] != (k + 1 < N ? bins[k + 1] : lane + 1 < warp.size() ? next_lanes : no_bin);
    };
    const auto end_of = [&](unsigned k) { return lane * static_cast<unsigned>(N) + k + 1; };
    unsigned last_end = 0;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) last_end = ends_run(k) ? end_of(k) : last_end;
    const unsigned earlier = arch::ballot(all_lanes, last_end != 0) & low_bits(lane);
    const unsigned earlier_end = detail::read_lane(warp, last_end, arch::highest_bit(earlier));

    const auto add_runs = [&] {
      unsigned start = earlier == 0 ? 0 : earlier_end;
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (!ends_run(k)) continue;
        const auto length = static_cast<typename traits::scalar>(traits::amount_of(one{})[0] * (end_of(k) - start));
        if constexpr (Alone) {
          counts.data()[bins[k]] += length;
        } else {
          counts.add(bins[k], 0, length);
        }
        start = end_of(k);
      }
    };
    for (unsigned turn = 0; turn < (Alone ? ceil_div(team.size(), warp_size) : 1); ++turn) {
      if (turn > 0) team.sync_aligned();
      if (!Alone || turn == team.thread_rank() / warp_size) add_runs();
    }
  }

  template <bool Alone, class Group, class Data, class Placement, class Counters, class... Options>
  COHORT_DEVICE static void count_together(const Group& g, const Data& data, const Placement& where,
                                           const Counters& counts, const Options&... options) {
    constexpr bool weighted = given<kinds::weights, Options...>;
    constexpr bool ranked = given<kinds::ranks, Options...>;
    const counter_finder<Options...> find(counts.bins(), options...);
    const striped_layout<Placement::run> layout;
    const unsigned dropped = counts.bins();

    cuda::std::array<key, N> keys;
    cuda::std::array<amount, N> amounts{};
    cuda::std::array<unsigned short, N> origins;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      keys[k] = static_cast<key>(dropped);
      origins[k] = static_cast<unsigned short>(where.position(k));
      if (!weighted || where.holds(k)) amounts[k] = traits::amount_of(detail::weight_of(k, options...));
      if (where.holds(k))
        find(detail::copy_of(detail::item(data, k)), where.position(k), 0,
             [&](unsigned bin) { keys[k] = static_cast<key>(bin); });
    }
    detail::with_scratch(
        [&](const auto&... lent_scratch) {
          if constexpr (weighted && ranked) {
            sort_by_key_verb{}(g, keys, amounts, origins, layout, blocked{}, lent_scratch...);
          } else if constexpr (weighted) {
            sort_by_key_verb{}(g, keys, amounts, lent_scratch...);
          } else if constexpr (ranked) {
            argsort_verb{}(g, keys, origins, layout, blocked{}, lent_scratch...);
          } else {
            sort_verb{}(g, keys, lent_scratch...);
          }
        },
        options...);

    cuda::std::array<run, N> runs;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) runs[k] = {keys[k], amounts[k]};
    const unsigned next_threads = detail::with_scratch(
        [&](const auto&... lent_scratch) {
          scan_verb<true>{}(g, runs, add_within_run{}, lent_scratch...);
          return shuffle_verb<lane_move::down>{}(group_view{thread_level{}, g}, runs[0].bin, 1, lent_scratch...);
        },
        options...);

    // The last item of a run adds its sum, and learns what the counter was.
    cuda::std::array<run, N> starts{};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const unsigned bin = runs[k].bin;
      const unsigned next = k + 1 < N ? runs[k + 1].bin : g.thread_rank() + 1 < g.size() ? next_threads : dropped;
      starts[k].bin = bin;
      if (bin == next || bin == dropped) continue;
      COHORT_UNROLL
      for (unsigned c = 0; c < traits::width; ++c) {
        if constexpr (Alone) {
          counts.data()[bin * traits::width + c] = runs[k].sum[c];
        } else {
          starts[k].sum[c] = counts.add(bin, c, runs[k].sum[c]);
        }
      }
    }

    if constexpr (ranked) {
      auto& results = detail::pick<kinds::ranks>(options...).items;
      using rank = element_t<decltype(results)>;
      cuda::std::array<rank, N> found;
      detail::with_scratch(
          [&](const auto&... lent_scratch) {
            if constexpr (!Alone)
              scan_verb<true>{}(g, starts, add_within_run{}, flag_option<kinds::reverse>{}, lent_scratch...);
            COHORT_UNROLL
            for (unsigned k = 0; k < N; ++k) {
              const auto before = static_cast<uint64_t>(starts[k].sum[0]) + runs[k].sum[0] - amounts[k][0];
              found[k] = runs[k].bin == dropped ? static_cast<rank>(-1)
                                                : detail::as_rank<rank>(static_cast<typename traits::scalar>(before));
            }
            exchange_verb{}(g, found, origins, new_layout<Placement::run>{}, lent_scratch...);
          },
          options...);
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (where.holds(k)) detail::set_item(results, k, found[k]);
      }
    }
  }
};

}  // namespace cohort::detail
