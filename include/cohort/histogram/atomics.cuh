// The method by_atomics. It adds straight to the caller's counters, or first to whichever kind of private counters fits
// in the scratch.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/histogram/caches.cuh>
#include <cohort/histogram/finder.cuh>

namespace cohort::detail {

// The bytes of automatic scratch for a histogram of items. A histogram of a range has `large_pool`.
inline constexpr size_t small_pool = 4096;

// Stands in for private counters where there are none: it adds straight to the caller's.
struct direct_counts {
  static constexpr bool adds_cheaply = false;
  static constexpr bool conflicts_cost = false;

  template <class Counters>
  COHORT_DEVICE static void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) {
    counts.add(bin, value);
  }
};

// For a cluster whose counters are in shared memory: each block adds only to its own copy, and `total_blocks` adds up
// the copies afterwards.
struct own_block_counts {
  static constexpr bool adds_cheaply = true;
  static constexpr bool conflicts_cost = false;

  template <class Counters>
  COHORT_DEVICE static void add(const Counters& counts, unsigned bin, const typename Counters::amount& value) {
    counts.add_in_own_block(bin, value);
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
template <class Private, class Counters, class Data, class Arrangement, class... Options>
COHORT_DEVICE void count_items(const Private& private_counts, const Counters& counts, const Data& data,
                               const Arrangement& where, const Options&... options) {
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
           [&](unsigned bin) { private_counts.add(counts, bin, value); });
    }
  }
}

// Whether all the samples of a 16-byte chunk have the same bits.
template <class Sample, size_t N>
COHORT_DEVICE bool is_flat(const cuda::std::array<Sample, N>& samples) {
  const auto words = detail::from_bytes<cuda::std::array<unsigned, 4>>(samples);
  constexpr unsigned apart = sizeof(Sample) < sizeof(unsigned) ? 8 * sizeof(Sample) : 0;
  return words[0] == words[2] && words[1] == words[3] && (sizeof(Sample) > sizeof(unsigned) || words[0] == words[1]) &&
         words[0] >> apart == (words[0] & low_bits(32 - apart));
}

// How many chunks of a range a thread loads before it counts them.
template <class Private>
inline constexpr unsigned loads_in_flight = is_same_v<Private, direct_counts> ? 1 : 2;

// Adds this thread's samples of a range. The range's first sample has position `offset`.
template <class Team, class Private, class Counters, class Iterator, class... Options>
COHORT_DEVICE void count_range(const Team& team, const Private& private_counts, const Counters& counts,
                               const range<Iterator>& data, uint64_t offset, const Options&... options) {
  using scalar = typename Counters::scalar;
  const counter_finder<Options...> find(counts.bins(), options...);
  const auto adds = [&](scalar amount) {
    return [&, amount](unsigned bin) { private_counts.add(counts, bin, {Counters::amount_of(one{})[0] * amount}); };
  };
  constexpr size_t N = item_count<chunk_t<Iterator>>;
  const auto visit = [&](const chunk_t<Iterator>& samples, uint64_t position) {
    position += offset;
    if constexpr (Private::adds_cheaply && N > 1) {
      find.without_branches(samples, position, [&](unsigned bin, int amount) { adds(amount)(bin); });
    } else {
      if constexpr (Private::conflicts_cost && N > 1 && sizeof(samples) == arch::vector_bytes &&
                    !given<kinds::channels, Options...>) {
        // Runs of equal samples make lanes collide on one counter, so a chunk of equal samples is added at once.
        if (detail::is_flat(samples)) return find(samples[0], position, 0, adds(N));
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) find(samples[k], position, k, adds(1));
    }
  };
  detail::walk<loads_in_flight<Private>>(
      team.thread_rank(), team.size(), data, visit,
      [&](const iterated_t<Iterator>& sample, uint64_t position) { find(sample, position + offset, 0, adds(1)); });
}

// The same for a whole range with weights.
template <class Team, class Private, class Counters, class Iterator, class... Options>
COHORT_DEVICE void weigh_range(const Team& team, const Private& private_counts, const Counters& counts,
                               const range<Iterator>& data, const Options&... options) {
  const counter_finder<Options...> find(counts.bins(), options...);
  const auto first_weight = detail::weights_of_range(data.count, options...).first;

  // A floating-point atomic is a compare-and-swap loop, in which lanes with the same bin take turns. So a thread first
  // adds up its consecutive weights of one bin in registers.
  unsigned run_bin = no_bin;
  typename Counters::amount run_sum{};
  const auto end_run = [&] {
    if (run_bin != no_bin) private_counts.add(counts, run_bin, run_sum);
  };
  const auto add = [&](unsigned bin, const typename Counters::amount& value) {
    if constexpr (!floating<typename Counters::scalar>) {
      private_counts.add(counts, bin, value);
    } else if (bin == run_bin) {
      COHORT_UNROLL
      for (unsigned c = 0; c < Counters::width; ++c) run_sum[c] += value[c];
    } else {
      end_run();
      run_bin = bin;
      run_sum = value;
    }
  };

  // The weights' size limits the length of a chunk. They are often wider than the samples, and would fill the
  // registers.
  constexpr size_t width =
      next_power_of_two(max_of(arch::vector_bytes / sizeof(iterated_t<remove_cvref_t<decltype(first_weight)>>), 1));
  using chunk = chunk_t<Iterator, width>;
  const auto visit = [&](const chunk& samples, uint64_t position) {
    const auto given_weights = detail::read_elements<item_count<chunk>>(first_weight, position);
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<chunk>; ++k) {
      find(samples[k], position, k, [&](unsigned bin) { add(bin, Counters::amount_of(given_weights[k])); });
    }
  };
  const auto visit_loose = [&](const iterated_t<Iterator>& sample, uint64_t position) {
    find(sample, position, 0,
         [&](unsigned bin) { add(bin, Counters::amount_of(detail::read_element(first_weight, position))); });
  };
  detail::walk<loads_in_flight<Private>, width>(team.thread_rank(), team.size(), data, visit, visit_loose);
  end_run();
}

template <class... Options>
inline constexpr adding adding_for = given<kinds::weights, Options...> ? adding::weights : adding::ones;

// Where a call's private counters come from, and how many bytes they may have.
template <class Team, class Counters, size_t StaticBins, adding What>
struct private_memory {
  using local = local_team<Team>;
  using copies = replicated_counts<Counters, What>;
  static constexpr size_t largest_exact_pool = small_pool / 2;

  // How many of `budget` bytes are worth having. That is all of them, unless the number of bins is known.
  COHORT_CONSTEXPR static size_t useful(size_t bins, size_t budget) {
    return is_static(bins) && copies::fits(bins, budget) ? copies::bytes_used(bins, budget) : budget;
  }

  // A part of a block gets a fraction of the pool, in proportion to its threads.
  template <size_t Budget>
  struct pool_layout {
    COHORT_CONSTEXPR static size_t bytes(unsigned threads) {
      constexpr size_t each = Budget / (local::shape::max_warps * warp_size) / arch::vector_bytes * arch::vector_bytes;
      const size_t used = useful(StaticBins, local::whole_block ? Budget : threads * each);
      // Above `largest_exact_pool`, a block asks for the whole budget, so that histograms of different sizes share one
      // pool.
      return local::whole_block && used > largest_exact_pool ? Budget : used;
    }
  };

  template <size_t Budget, class Memory>
  COHORT_DEVICE static scratch_span take([[maybe_unused]] const local& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_explicit) {
      detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
      return memory.scratch;
    } else if constexpr (Budget > 0 && local::contiguous && local::kind != reach::self) {
      return detail::tile_scratch<pool_layout<Budget>>(team, memory).scratch;
    } else {
      return {nullptr, 0};
    }
  }
};

// Holds the arguments of one call, and counts its data through any kind of private counters.
template <class Team, class Data, class Arrangement, class Counters>
struct atomic_counting {
  const Team& team;
  const Data& data;
  const Arrangement& where;
  const Counters& counts;

  // Adds `count` samples from `offset` on; with items or weights, all of them.
  template <class Private, class... Options>
  COHORT_DEVICE void add(const Private& private_counts, [[maybe_unused]] uint64_t offset,
                         [[maybe_unused]] uint64_t count, const Options&... options) const {
    if constexpr (!memory_range<Data>) {
      detail::count_items(private_counts, counts, data, where, options...);
    } else if constexpr (given<kinds::weights, Options...>) {
      detail::weigh_range(team, private_counts, counts, data, options...);
    } else {
      detail::count_range(team, private_counts, counts, range{detail::advanced(data.first, offset), count}, offset,
                          options...);
    }
  }

  // Clears the private counters, counts into them, and drains them. If the caller's counters are 64-bit, a long range
  // is counted in rounds, so that the 32-bit private counters are drained before they can wrap.
  template <class Private, class... Options>
  COHORT_DEVICE void privately(const Private& private_counts, const Options&... options) const {
    constexpr bool may_wrap =
        memory_range<Data> && sizeof(typename Counters::scalar) == 8 && adding_for<Options...> == adding::ones;
    constexpr uint64_t round = may_wrap ? 1U << 31 : 0;
    const auto local = detail::local_part(team);
    uint64_t offset = 0;
    do {
      private_counts.clear(local);
      local.sync_aligned();
      add(private_counts, offset, may_wrap ? min_of(where.count - offset, round) : where.count, options...);
      local.sync_aligned();
      private_counts.drain(local, counts);
      local.sync_aligned();
      offset += round;
    } while (may_wrap && offset < where.count);
  }
};

// Chooses the kind of private counters, if any, and counts the data.
template <old_counts Old, class Team, class Data, class Arrangement, class Counts, class... Options>
COHORT_DEVICE void count_by_atomics(const Team& team, const Data& data, const Arrangement& where,
                                    const counters<Team, Counts>& counts, const Options&... options) {
  using sink = counters<Team, Counts>;
  constexpr bool weighted = given<kinds::weights, Options...>;
  using source = private_memory<Team, sink, item_count<Counts>, adding_for<Options...>>;
  using copies = typename source::copies;
  const auto local = detail::local_part(team);
  const auto memory = detail::memory_in(options...);
  const unsigned bins = counts.bins();

  const atomic_counting<Team, Data, Arrangement, sink> counting{team, data, where, counts};

  // Scratch repays its clearing and draining if a block has at least one sample for this many bytes.
  constexpr int most_bytes_a_sample = 16;
  const uint64_t blocks = detail::blocks_in(team);
  const auto repays = [&](size_t bytes) { return where.count >= bytes * blocks / most_bytes_a_sample; };
  if constexpr (memory_range<Data>) {
    constexpr bool may_count_in_place = Old == old_counts::cleared && Team::kind == reach::cluster;
    const scratch_span area = source::template take<large_pool>(local, memory);
    if (copies::fits(bins, area.bytes)) {
      if (repays(copies::bytes_used(bins, area.bytes)))
        return counting.privately(copies(bins, area, team.lane()), options...);
    } else if (may_count_in_place && counts.in_every_block()) {
      if constexpr (may_count_in_place) {  // NOLINT(bugprone-redundant-branch-condition): or it would be compiled
        counting.add(own_block_counts{}, 0, where.count, options...);
        return counts.total_blocks(team);
      }
    } else if ((!arch::is_shared(counts.data()) || counts.in_every_block()) && repays(area.bytes)) {
      if constexpr (weighted) {
        if (cached_counts<sink>::fits(area.bytes))
          return counting.privately(cached_counts<sink>(area, local.thread_rank()), options...);
      } else {
        if (packed_counts<sink>::fits(bins, area.bytes))
          return counting.privately(packed_counts<sink>(bins, area), options...);
        if (recent_counts<sink>::fits(area.bytes)) {
          const auto block = static_cast<unsigned>(Team::shape::block_rank());
          return counting.privately(recent_counts<sink>(bins, area, block), options...);
        }
      }
    }
  } else if constexpr (!given<kinds::ranks, Options...> && source::local::whole_block && item_count<Data> > 1) {
    // A tile has too few samples to repay several copies, but one copy still saves atomics on global counters.
    constexpr int fewest_samples_a_bin = 2;
    if (!arch::is_shared(counts.data()) && where.count >= fewest_samples_a_bin * bins * blocks) {
      scratch_span area = source::template take<(allows_automatic_scratch ? small_pool : 0)>(local, memory);
      area.bytes = min_of(area.bytes, padded(copies::bytes_a_copy(bins)));
      if (copies::fits(bins, area.bytes)) return counting.privately(copies(bins, area, team.lane()), options...);
    }
  }
  counting.add(direct_counts{}, 0, where.count, options...);
}

}  // namespace cohort::detail
