// The tuned sort for several warps: one pass deals the keys into as many buckets as there are keys, and each key then
// counts the smaller ones in its bucket. That step is quadratic in a bucket's size. So if even buckets turn out
// crowded, the sort draws new ones from a sample of the keys, and if those are crowded too it declines.
#pragma once

#include <cohort/reduce/scan_values.cuh>
#include <cohort/sort/spread.cuh>

namespace cohort::detail {

template <class Team, class Key, size_t N>
struct bucket_sort {
  using spread = spreader<Team, Key, N>;
  using bits = typename spread::bits;
  using order = typename spread::order;
  using record = typename spread::record;
  using extremes = typename spread::extremes;

  // Counters move in runs of up to four.
  static constexpr auto run_length = static_cast<unsigned>(gcd(N, 4));
  static constexpr unsigned runs = N / run_length;
  using counter_run = cuda::std::array<unsigned, run_length>;

  // A tag is a position, then the size of the key's bucket, then its slot in the bucket. A counter becomes the same
  // with the bucket's start for the position.
  static constexpr unsigned field_bits = 9;
  static constexpr unsigned field_mask = (1U << field_bits) - 1;
  static constexpr unsigned position_shift = 2 * field_bits;
  static constexpr unsigned most_keys = 1U << (32 - position_shift);

  // One scan adds up both the keys and, in its upper bits, the comparisons they would need, in units of 64.
  static constexpr unsigned cost_shift = 15;
  static constexpr unsigned cost_unit = 64;
  static constexpr unsigned most_cost = 2048;  // also keeps a bucket's size within its field
  // The most comparisons a key that are cheaper than the next resort.
  static constexpr unsigned before_sampling = 16;
  static constexpr unsigned before_declining = 48;

  // The records take the place of the counters and of all that lies behind them.
  COHORT_CONSTEXPR static size_t bytes(unsigned threads) {
    return greater(thread_slots_size(N * sizeof(record), threads),
                   thread_slots_size(N * sizeof(unsigned), threads) + warp_slots_size(sizeof(extremes), threads) +
                       warp_slots_size(sizeof(unsigned), threads) + spread::table_bytes);
  }

  // Where a bucket's counter is, such that threads reading their own runs do not meet in a bank.
  COHORT_DEVICE static unsigned counter_of(unsigned bucket) {
    return bucket ^ (bucket / warp_size % static_cast<unsigned>(gcd(runs, warp_size / run_length)) * run_length);
  }

  COHORT_DEVICE static void clear(const Team& team, unsigned* counters) {
    COHORT_UNROLL
    for (unsigned r = 0; r < runs; ++r)
      detail::write_cell(counters + (r * team.size() + team.thread_rank()) * run_length, counter_run{});
  }

  // Turns each count into the bucket's start and size. Returns false, in every member, if the buckets are crowded.
  COHORT_DEVICE static bool place_buckets(const Team& team, unsigned* counters, unsigned comparisons_a_key,
                                          const call_memory<lent>& spare) {
    const auto own_run = [&](unsigned r) {
      return counters + counter_of((team.thread_rank() * runs + r) * run_length);
    };
    cuda::std::array<counter_run, runs> sizes;
    unsigned keys = 0;
    unsigned comparisons = 0;
    COHORT_UNROLL
    for (unsigned r = 0; r < runs; ++r) {
      sizes[r] = detail::read_cell<counter_run>(own_run(r));
      for (const unsigned size : sizes[r]) {
        keys += size;
        comparisons += size * size;
      }
    }
    const unsigned packed = lesser(comparisons / cost_unit, most_cost) << cost_shift | keys;
    const auto found =
        detail::scan_values<scan_mode<false, false, true, false>>(team, packed, plus_op{}, everyone{}, spare);
    if (found.total >> cost_shift >= lesser(team.size() * N * comparisons_a_key / cost_unit, most_cost)) {
      team.sync_aligned();
      return false;
    }

    unsigned start = found.prefix.value << position_shift;
    COHORT_UNROLL
    for (unsigned r = 0; r < runs; ++r) {
      for (unsigned& counter : sizes[r]) {
        const unsigned size = counter;
        counter = start + (size << field_bits);
        start += size << position_shift;
      }
      detail::write_cell(own_run(r), sizes[r]);
    }
    team.sync_aligned();
    return true;
  }

  // The place in the sorted order of the record at `index`. Buckets ascend, so any window around the record's bucket
  // gives the right count, and one of a convenient length needs no tests. Few buckets are longer than its first step.
  COHORT_DEVICE static unsigned rank_in_tile(const unsigned char* tile, unsigned capacity, unsigned index,
                                             const record& own) {
    constexpr unsigned first_step = 4;
    constexpr unsigned step = floating<Key> ? 2 : 4;
    constexpr auto width = static_cast<unsigned>(sizeof(record));
    const unsigned tag = order::tag(own);
    const unsigned length = ((tag >> field_bits) + step - 1) & (field_mask + 1 - step);
    unsigned place = lesser(index - (tag & field_mask), capacity - greater(length, first_step));
    const unsigned slot = index - place;
    const unsigned begin = place * width;
    const auto compare = [&](unsigned offset) {
      place = order::count_if_before(place, detail::read_cell<record>(tile + offset), own);
    };
    // The first step leaves out the record itself, or else its last.
    COHORT_UNROLL
    for (unsigned other = 0; other < first_step - 1; ++other) {
      compare((other < slot ? begin : begin + width) + other * width);
    }
    if (length > first_step) {
      if (slot >= first_step) compare(begin + (first_step - 1) * width);
      COHORT_NO_UNROLL
      for (unsigned at = begin + first_step * width; at < begin + length * width; at += step * width) {
        COHORT_UNROLL
        for (unsigned other = 0; other < step; ++other) compare(at + other * width);
      }
    }
    return place;
  }

  // Sorts `ordered` into the layout of `target` and says where each came from, or returns false having changed nothing.
  // The team is contiguous, and its warps are full.
  template <class Source, class Target>
  COHORT_DEVICE static bool run(arena<Team, 0> memory, bool descending, const Source& source, const Target& target,
                                cuda::std::array<bits, N>& ordered, cuda::std::array<unsigned, N>& origins) {
    const Team team = memory.team;
    const auto buckets = static_cast<unsigned>(team.size() * N);
    // With room for two tiles, each step writes where the one before it did not read, which spares two syncs.
    const bool roomy =
        memory.rest.bytes >= detail::thread_slots_size(N * sizeof(record), team.size()) + bytes(team.size());
    const auto tile = arena<Team, 0>{memory}.template take<record, N>();
    if (roomy) memory.template take<record, N>();
    const auto sorted = arena<Team, 0>{memory}.template take<record, N>();
    auto* counters = reinterpret_cast<unsigned*>(memory.template take<unsigned, N>().base);
    unsigned char* table = memory.rest.take(spread::table_bytes);
    auto spare = memory.remainder();

    clear(team, counters);
    const extremes ends = spread::find_extremes(team, detail::warp_slots<extremes>(team, spare), ordered, source);
    cuda::std::array<unsigned, N> bucket{};
    bool by_value = false;
    if constexpr (floating<Key>) by_value = spread::by_value(ordered, ends, descending, buckets, bucket);
    if (!by_value) spread::by_bits(ordered, ends, source, buckets, bucket);

    cuda::std::array<unsigned, N> tags{};
    const auto deal = [&](unsigned comparisons_a_key) {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        bucket[k] = counter_of(bucket[k]);
        if (source.holds(k)) tags[k] = arch::atomic_add(counters + bucket[k], 1U);
      }
      team.sync_aligned();
      return place_buckets(team, counters, comparisons_a_key, spare);
    };
    if (!deal(before_sampling)) [[unlikely]] {
      spread::by_sample(team, tile, table, ordered, ends, source, buckets, bucket);
      clear(team, counters);
      team.sync_aligned();
      if (!deal(before_declining)) return false;
    }

    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (source.holds(k)) tags[k] += counters[bucket[k]];
    }
    if (!roomy) team.sync_aligned();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const unsigned tag = source.position(k) << position_shift | (tags[k] & low_bits(position_shift));
      // An item without data has the highest bits, and stays at its position behind the others.
      const unsigned index =
          source.holds(k) ? (tags[k] >> position_shift) + (tags[k] & field_mask) : source.position(k);
      tile.set(index, order::make(ordered[k], tag));
    }
    team.sync_aligned();

    // Neighbouring lanes take neighbouring records, so they read the same buckets.
    const auto dealt = source.template as<1>();
    cuda::std::array<record, N> records{};
    cuda::std::array<unsigned, N> places{};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (dealt.holds(k)) records[k] = tile.get(dealt.position(k));
    }
    const auto slot = [](unsigned place) { return Target::run == 1 ? place : detail::swizzled<record, N>(place); };
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (!dealt.holds(k)) continue;
      places[k] = slot(rank_in_tile(tile.base, buckets, dealt.position(k), records[k]));
      if (roomy) sorted.set(places[k], records[k]);
    }
    if (!roomy) {
      team.sync_aligned();
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (dealt.holds(k)) sorted.set(places[k], records[k]);
      }
    }
    team.sync_aligned();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (!target.holds(k)) continue;
      const record found = sorted.get(slot(target.position(k)));
      ordered[k] = order::key(found);
      origins[k] = order::tag(found) >> position_shift;
    }
    team.sync_aligned();
    return true;
  }
};

}  // namespace cohort::detail
