// Counting with atomics: straight into the caller's counters, or through whichever tally the scratch allows.
#pragma once

#include <cohort/histogram/tallies.cuh>

namespace cohort::detail {

// What items take automatically.
inline constexpr size_t small_pool = 4096;

// No private counters.
struct no_tally {
  static constexpr bool adds_cheaply = false;
  static constexpr bool conflicts_cost = false;

  template <class Counters>
  COHORT_DEVICE static void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) {
    counts.add(bin, value);
  }
};

// The weight of item k.
template <class... Options>
COHORT_DEVICE auto weight_of([[maybe_unused]] unsigned k, [[maybe_unused]] const Options&... options) {
  if constexpr (given<kinds::weights, Options...>) {
    return detail::copy_of(detail::item(detail::pick<kinds::weights>(options...).data, k));
  } else {
    return one{};
  }
}

// Adds this thread's items.
template <class Tally, class Counters, class Data, class Placement, class... Options>
COHORT_DEVICE void count_items(const Tally& tally, const Counters& counts, const Data& data, const Placement& where,
                               const Options&... options) {
  const counter_finder<Options...> find(counts.bins(), options...);
  COHORT_UNROLL
  for (unsigned k = 0; k < item_count<Data>; ++k) {
    if (!where.holds(k)) continue;
    const auto value = Counters::amount_of(detail::weight_of(k, options...));
    if constexpr (given<kinds::ranks, Options...>) {
      auto& results = detail::pick<kinds::ranks>(options...).items;
      using rank = element_t<decltype(results)>;
      auto before = static_cast<rank>(-1);
      find(detail::copy_of(detail::item(data, k)), where.position(k), 0,
           [&](unsigned bin) { before = detail::as_rank<rank>(counts.add(bin, 0, value[0])); });
      detail::set_item(results, k, before);
    } else {
      find(detail::copy_of(detail::item(data, k)), where.position(k), 0,
           [&](unsigned bin) { tally.add(counts, bin, value); });
    }
  }
}

// Whether all the samples of a vector have the same bits.
template <class Sample, size_t N>
COHORT_DEVICE bool is_flat(const cuda::std::array<Sample, N>& samples) {
  const auto words = detail::from_bytes<cuda::std::array<unsigned, 4>>(samples);
  constexpr unsigned apart = sizeof(Sample) < sizeof(unsigned) ? 8 * sizeof(Sample) : 0;
  return words[0] == words[2] && words[1] == words[3] && (sizeof(Sample) > sizeof(unsigned) || words[0] == words[1]) &&
         words[0] >> apart == (words[0] & low_bits(32 - apart));
}

template <class Tally>
inline constexpr unsigned loads_in_flight = is_same_v<Tally, no_tally> ? 1 : 2;

// Adds this thread's share of a range of samples that starts at position `offset`.
template <class Team, class Tally, class Counters, class Iterator, class... Options>
COHORT_DEVICE void count_range(const Team& team, const Tally& tally, const Counters& counts,
                               const range<Iterator>& data, uint64_t offset, const Options&... options) {
  using scalar = typename Counters::scalar;
  const counter_finder<Options...> find(counts.bins(), options...);
  const auto adds = [&](scalar amount) {
    return [&, amount](unsigned bin) { tally.add(counts, bin, {Counters::amount_of(one{})[0] * amount}); };
  };
  const auto visit = [&]<class Sample, size_t N>(const cuda::std::array<Sample, N>& samples, uint64_t position) {
    position += offset;
    if constexpr (Tally::adds_cheaply && N > 1) {
      find.without_branches(samples, position, [&](unsigned bin, int amount) { adds(amount)(bin); });
    } else {
      if constexpr (Tally::conflicts_cost && N > 1 && !given<kinds::channels, Options...>) {
        // Flat stretches of data are what makes lanes collide; count those a vector at a time.
        if (detail::is_flat(samples)) return find(samples[0], position, 0, adds(N));
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) find(samples[k], position, k, adds(1));
    }
  };
  detail::walk<loads_in_flight<Tally>>(team.thread_rank(), team.size(), data, visit);
}

// The same for a whole range with weights.
template <class Team, class Tally, class Counters, class Iterator, class... Options>
COHORT_DEVICE void weigh_range(const Team& team, const Tally& tally, const Counters& counts,
                               const range<Iterator>& data, const Options&... options) {
  const counter_finder<Options...> find(counts.bins(), options...);
  const auto first_weight = detail::pick<kinds::weights>(options...).data.first;

  // A floating-point atomic is a loop that lanes of one bin go through in turn, so a run of one bin is added up first.
  unsigned run_bin = no_bin;
  typename Counters::amount run_sum{};
  const auto end_run = [&] {
    if (run_bin != no_bin) tally.add(counts, run_bin, run_sum);
  };
  const auto add = [&](unsigned bin, const typename Counters::amount& value) {
    if constexpr (!floating<typename Counters::scalar>) {
      tally.add(counts, bin, value);
    } else if (bin == run_bin) {
      COHORT_UNROLL
      for (unsigned c = 0; c < Counters::width; ++c) run_sum[c] += value[c];
    } else {
      end_run();
      run_bin = bin;
      run_sum = value;
    }
  };

  const auto visit = [&]<class Sample, size_t N>(const cuda::std::array<Sample, N>& samples, uint64_t position) {
    const auto given_weights = detail::read_elements<N>(first_weight, position);
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      find(samples[k], position, k, [&](unsigned bin) { add(bin, Counters::amount_of(given_weights[k])); });
    }
  };
  // Weights are often wider than samples, and would fill the registers.
  constexpr size_t width =
      next_power_of_two(greater(arch::vector_bytes / sizeof(iterated_t<remove_cvref_t<decltype(first_weight)>>), 1));
  detail::walk<loads_in_flight<Tally>, width>(team.thread_rank(), team.size(), data, visit);
  end_run();
}

// Where a call's private counters come from, and how many bytes they may have.
template <class Team, class Counters, size_t StaticBins, bool Weighted>
struct tally_memory {
  using local = local_team<Team>;
  using copies = copies_tally<Counters, Weighted>;

  // The most that is worth having, out of `budget`.
  COHORT_CONSTEXPR static size_t useful(size_t bins, size_t budget) {
    return is_static(bins) && copies::fits(bins, budget) ? copies::bytes_used(bins, budget) : budget;
  }

  // Parts of a block get a share of the pool in proportion to their threads.
  template <size_t Budget>
  struct need {
    COHORT_CONSTEXPR static size_t bytes(unsigned threads) {
      constexpr size_t each = Budget / (local::shape::max_warps * warp_size) / arch::vector_bytes * arch::vector_bytes;
      const size_t used = useful(StaticBins, local::whole_block ? Budget : threads * each);
      // Histograms of different sizes share the large pool rather than each adding one of its own.
      return local::whole_block && used > small_pool / 2 ? Budget : used;
    }
  };

  template <size_t Budget, class Memory>
  COHORT_DEVICE static lent take([[maybe_unused]] const local& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_lent) {
      detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
      return memory.scratch;
    } else if constexpr (Budget > 0 && local::contiguous && local::kind != reach::self) {
      return detail::bulk<need<Budget>>(team, memory).rest;
    } else {
      return {nullptr, 0};
    }
  }
};

template <class Team, class Data, class Placement, class Counts, class... Options>
COHORT_DEVICE void count_by_atomics(const Team& team, const Data& data, const Placement& where,
                                    const counters<Team, Counts>& counts, const Options&... options) {
  using sink = counters<Team, Counts>;
  constexpr bool weighted = given<kinds::weights, Options...>;
  using source = tally_memory<Team, sink, item_count<Counts>, weighted>;
  using copies = typename source::copies;
  const auto local = detail::local_part(team);
  const auto memory = detail::memory_in(options...);
  const unsigned bins = counts.bins();

  const auto count_with = [&](const auto& tally, [[maybe_unused]] uint64_t offset, [[maybe_unused]] uint64_t count) {
    if constexpr (!memory_range<Data>) {
      detail::count_items(tally, counts, data, where, options...);
    } else if constexpr (weighted) {
      detail::weigh_range(team, tally, counts, data, options...);
    } else {
      detail::count_range(team, tally, counts, Data{data.first + static_cast<cuda::std::ptrdiff_t>(offset), count},
                          offset, options...);
    }
  };
  // 32-bit private counters are drained into 64-bit ones before they can wrap.
  const auto count_privately = [&](const auto& tally) {
    constexpr uint64_t round = memory_range<Data> && sizeof(typename sink::scalar) == 8 && !weighted ? 1U << 31 : 0;
    uint64_t offset = 0;
    do {
      tally.clear(local);
      local.sync_aligned();
      count_with(tally, offset, round == 0 ? where.count : lesser(where.count - offset, round));
      local.sync_aligned();
      tally.drain(local, counts);
      local.sync_aligned();
      offset += round;
    } while (round != 0 && offset < where.count);
  };

  // Clearing and draining a byte of scratch is worth it for a sixteenth of a sample or more.
  const uint64_t blocks = detail::blocks_in(team);
  const auto repays = [&](size_t bytes) { return where.count >= bytes * blocks / 16; };
  if constexpr (memory_range<Data>) {
    const lent area = source::template take<large_pool>(local, memory);
    if (copies::fits(bins, area.bytes)) {
      if (repays(copies::bytes_used(bins, area.bytes))) return count_privately(copies(bins, area, team.lane()));
    } else if (!arch::is_shared(counts.data()) && repays(area.bytes)) {
      if constexpr (!weighted) {
        if (packed_tally<sink>::fits(bins, area.bytes)) return count_privately(packed_tally<sink>(bins, area));
      }
      if (cache_tally<sink, weighted>::fits(area.bytes)) return count_privately(cache_tally<sink, weighted>(area));
    }
  } else if constexpr (!given<kinds::ranks, Options...> && source::local::whole_block && item_count<Data> > 1) {
    // A tile is too small to repay many copies, but one still spares global counters.
    if (!arch::is_shared(counts.data()) && where.count >= 2 * bins * blocks) {
      lent area = source::template take<(allows_automatic_scratch ? small_pool : 0)>(local, memory);
      area.bytes = lesser(area.bytes, detail::padded(copies::bytes_a_copy(bins)));
      if (copies::fits(bins, area.bytes)) return count_privately(copies(bins, area, team.lane()));
    }
  }
  count_with(no_tally{}, 0, where.count);
}

}  // namespace cohort::detail
