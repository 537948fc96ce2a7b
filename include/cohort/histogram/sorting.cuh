// The method by_sorting. Sorting the items by bin makes each bin a run. A segmented scan adds up each run, and the
// run's last item writes the sum.
#pragma once

#include <cohort/histogram/atomics.cuh>
#include <cohort/move/exchange.cuh>
#include <cohort/scan/scan.cuh>
#include <cohort/shuffle/shuffle.cuh>
#include <cohort/sort/argsort.cuh>
#include <cohort/sort/sort.cuh>
#include <cohort/sort/sort_by_key.cuh>

namespace cohort::detail {

// The caller's scratch option, to pass on to other verbs. If there is none, an option that those verbs ignore.
template <class... Options>
COHORT_DEVICE auto scratch_option(const Options&... options) {
  return detail::pick<kinds::scratch>(options..., flag_option<kinds::workspace>{});
}

template <class Counts, size_t N, old_counts Old>
struct run_counter {
  static constexpr bool alone = Old == old_counts::cleared;  // no other group adds, so no atomics are needed
  using traits = counter_traits<Counts>;
  using amount = typename traits::amount;
  // A key is a bin, and is 16 bits if possible, which sorts faster. A dropped sample's key is the number of bins.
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

  template <class Group>
  using layout = either<sorting_verb::scratch_layout<Group, key[N]>, fold_layout<team_t<Group>, run>,
                        read_thread_layout<team_t<Group>, unsigned>>;

  template <class Group, class Data, class Arrangement, class Counters, class... Options>
  COHORT_DEVICE static void count(const Group& g, const Data& data, const Arrangement& where, const Counters& counts,
                                  const Options&... options) {
    if constexpr (team_t<Group>::whole_warps && !given<kinds::of<kinds::weights, kinds::ranks>, Options...>) {
      count_warp_by_warp(detail::team_of(g), data, where, counts, options...);
    } else {
      count_together(g, data, where, counts, options...);
    }
  }

 private:
  // Counts without weights or ranks need no order across warps. Each warp sorts its own items in registers, and adds
  // the length of each run. The warps use atomics, or else take turns.
  template <class Team, class Data, class Arrangement, class Counters, class... Options>
  COHORT_DEVICE static void count_warp_by_warp(const Team& team, const Data& data, const Arrangement& where,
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
    detail::sort_lanes(warp, keys_order<unsigned>{}, bins);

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
        if constexpr (alone) {
          counts.data()[bins[k]] += length;
        } else {
          counts.add(bins[k], 0, length);
        }
        start = end_of(k);
      }
    };
    for (unsigned turn = 0; turn < (alone ? ceil_div(team.size(), warp_size) : 1); ++turn) {
      if (turn > 0) team.sync_aligned();
      if (!alone || turn == team.thread_rank() / warp_size) add_runs();
    }
  }

  // The general case: the whole group sorts, carrying the weights and the original positions along if they are needed.
  template <class Group, class Data, class Arrangement, class Counters, class... Options>
  COHORT_DEVICE static void count_together(const Group& g, const Data& data, const Arrangement& where,
                                           const Counters& counts, const Options&... options) {
    constexpr bool weighted = given<kinds::weights, Options...>;
    constexpr bool ranked = given<kinds::ranks, Options...>;
    const counter_finder<Options...> find(counts.bins(), options...);
    const striped_arrangement<Arrangement::run> arranged;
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
    const auto memory = detail::scratch_option(options...);
    if constexpr (weighted && ranked) {
      sort_by_key_verb{}(g, keys, amounts, origins, arranged, blocked{}, memory);
    } else if constexpr (weighted) {
      sort_by_key_verb{}(g, keys, amounts, memory);
    } else if constexpr (ranked) {
      argsort_verb{}(g, keys, origins, arranged, blocked{}, memory);
    } else {
      sort_verb{}(g, keys, memory);
    }

    cuda::std::array<run, N> runs;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) runs[k] = {keys[k], amounts[k]};
    scan_verb<scan_kind::inclusive>{}(g, runs, add_within_run{}, memory);
    const unsigned next_threads =
        shuffle_verb<lane_move::down>{}(group_view{thread_level{}, g}, runs[0].bin, 1, memory);

    // The last item of each run adds the run's sum to the counter, and keeps the counter's old value in `starts`.
    cuda::std::array<run, N> starts{};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const unsigned bin = runs[k].bin;
      const unsigned next = k + 1 < N ? runs[k + 1].bin : g.thread_rank() + 1 < g.size() ? next_threads : dropped;
      starts[k].bin = bin;
      if (bin == next || bin == dropped) continue;
      COHORT_UNROLL
      for (unsigned c = 0; c < traits::width; ++c) {
        if constexpr (alone) {
          counts.data()[bin * traits::width + c] = runs[k].sum[c];
        } else {
          starts[k].sum[c] = counts.add(bin, c, runs[k].sum[c]);
        }
      }
    }

    // An item's rank is its counter's old value plus the sum of the items before it in its run. The ranks are then sent
    // back to the items' original positions.
    if constexpr (ranked) {
      auto& results = detail::pick<kinds::ranks>(options...).items;
      using rank = element_t<decltype(results)>;
      cuda::std::array<rank, N> found;
      if constexpr (!alone)
        scan_verb<scan_kind::inclusive>{}(g, starts, add_within_run{}, flag_option<kinds::reverse>{}, memory);
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        const auto before = static_cast<uint64_t>(starts[k].sum[0]) + runs[k].sum[0] - amounts[k][0];
        found[k] = runs[k].bin == dropped ? static_cast<rank>(-1)
                                          : detail::as_rank<rank>(static_cast<typename traits::scalar>(before));
      }
      exchange_verb{}(g, found, origins, new_arrangement<Arrangement::run>{}, memory);
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (where.holds(k)) detail::set_item(results, k, found[k]);
      }
    }
  }
};

}  // namespace cohort::detail
