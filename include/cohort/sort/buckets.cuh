// A bucket sort, the tuned sort for a team of several warps. One pass distributes the keys into as many buckets as
// there are keys, and each key then finds its rank by counting the smaller ones in its bucket. That step is quadratic
// in a bucket's size. So if buckets of equal width turn out crowded, the sort chooses others from a sample of the keys.
// If those are crowded too it gives up, and the caller takes the merge sort.
#pragma once

#include <cohort/scan/values.cuh>
#include <cohort/sort/spread.cuh>

namespace cohort::detail {

template <class Team, class Key, size_t N>
class bucket_sort {
  using spread = spreader<Team, Key, N>;
  using bits = typename spread::bits;
  using order = typename spread::order;
  using record = typename spread::record;
  using extremes = typename spread::extremes;

  // A thread reads and writes its counters in runs of up to four, with one access for each run.
  static constexpr auto run_length = static_cast<unsigned>(gcd(N, 4));
  static constexpr unsigned runs = N / run_length;
  using counter_run = cuda::std::array<unsigned, run_length>;

  // A record's tag has three fields, from the highest bits down: the key's position, the size of its bucket, and its
  // slot in the bucket. After the scan a counter has the same fields, with the bucket's start as the position and a
  // slot of 0.
  static constexpr unsigned field_bits = 9;
  static constexpr unsigned field_mask = (1U << field_bits) - 1;
  static constexpr unsigned position_shift = 2 * field_bits;

  // One scan adds up both the keys and, from bit `cost_shift` up, their cost: the comparisons that they would need,
  // divided by `cost_divisor`.
  static constexpr unsigned cost_shift = 15;
  static constexpr unsigned cost_divisor = 64;
  static constexpr unsigned most_cost = 2048;  // also keeps a bucket's size within its field
  // The comparisons for each key beyond which it is cheaper to sample, and then to give up.
  static constexpr unsigned before_sampling = 16;
  static constexpr unsigned before_giving_up = 48;

  // The records use the same scratch as the other arrays, and overwrite them once they have been read.
  using tile_layout = per_thread<record, N>;
  using counters_layout = per_thread<unsigned, N>;
  using table_layout = after<counters_layout, per_block<spread::table_bytes>>;
  using extremes_layout = after<table_layout, per_warp<extremes>>;
  using scan_layout = after<extremes_layout, typename warp_fold_layout<unsigned>::posted>;

 public:
  using layout = either<tile_layout, scan_layout>;
  static constexpr unsigned most_keys = 1U << (32 - position_shift);

  // Sorts `ordered` into the arrangement of `target` and writes where each key came from to `origins`, or returns false
  // having changed neither. The team is contiguous, and its first warp is full.
  template <class Memory, class Source, class Target>
  COHORT_DEVICE static bool run(const Team& team, const Memory& memory, bool descending, const Source& source,
                                const Target& target, cuda::std::array<bits, N>& ordered,
                                cuda::std::array<unsigned, N>& origins) {
    const auto buckets = static_cast<unsigned>(team.size() * N);
    // With room for two tiles, each step writes where the one before it did not read, which spares two syncs.
    const bool roomy = memory.scratch.bytes >= after<tile_layout, layout>::bytes(team.size());
    const Memory work = memory.beyond(roomy ? tile_layout::bytes(team.size()) : 0);
    const auto tile = tile_layout::in(team, memory);
    const auto sorted = tile_layout::in(team, work);
    auto* counters = reinterpret_cast<unsigned*>(counters_layout::in(team, work).base);

    // 1. Give each key a bucket, evenly between the least and the greatest.
    clear(team, counters);
    const extremes ends = spread::find_extremes(team, extremes_layout::in(team, work), ordered, source);
    cuda::std::array<unsigned, N> bucket{};
    bool by_value = false;
    if constexpr (floating<Key>) by_value = spread::by_value(ordered, ends, descending, buckets, bucket);
    if (!by_value) spread::by_bits(ordered, ends, source, buckets, bucket);

    // 2. Count the keys in each bucket, which also gives each key a slot in its bucket, and scan the counts. If the
    // buckets are crowded, try again with buckets from a sample.
    cuda::std::array<unsigned, N> tags{};
    const auto count_buckets = [&](unsigned comparisons_a_key) {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        bucket[k] = counter_of(bucket[k]);
        if (source.holds(k)) tags[k] = arch::atomic_add(counters + bucket[k], 1U);
      }
      team.sync_aligned();
      return scan_buckets(team, counters, comparisons_a_key, scan_layout::memory_in(team, work));
    };
    if (!count_buckets(before_sampling)) [[unlikely]] {
      spread::by_sample(team, tile, table_layout::in(team, work), ordered, ends, source, buckets, bucket);
      clear(team, counters);
      team.sync_aligned();
      if (!count_buckets(before_giving_up)) return false;
    }

    // 3. Write each key to its bucket, with a tag that says where it came from and where the bucket is.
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

    // 4. Rank each record in its bucket. Neighbouring lanes take neighbouring records, so they read the same buckets.
    const auto bucketed = source.template as<1>();
    cuda::std::array<record, N> records{};
    cuda::std::array<unsigned, N> destinations{};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (bucketed.holds(k)) records[k] = tile.get(bucketed.position(k));
    }
    const auto slot = [](unsigned rank) { return Target::run == 1 ? rank : detail::swizzled<record, N>(rank); };
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (!bucketed.holds(k)) continue;
      destinations[k] = slot(rank_in_tile(tile.base, buckets, bucketed.position(k), records[k]));
      if (roomy) sorted.set(destinations[k], records[k]);
    }
    if (!roomy) {
      team.sync_aligned();
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        if (bucketed.holds(k)) sorted.set(destinations[k], records[k]);
      }
    }
    team.sync_aligned();

    // 5. Read them back in order.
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

 private:
  // The index of a bucket's counter. It is swizzled, so that threads that read their own runs have no bank conflicts.
  COHORT_DEVICE static unsigned counter_of(unsigned bucket) {
    return bucket ^ (bucket / warp_size % static_cast<unsigned>(gcd(runs, warp_size / run_length)) * run_length);
  }

  COHORT_DEVICE static void clear(const Team& team, unsigned* counters) {
    COHORT_UNROLL
    for (unsigned r = 0; r < runs; ++r)
      detail::write_cell(counters + (r * team.size() + team.thread_rank()) * run_length, counter_run{});
  }

  // Turns each count into the bucket's start and size. Returns false, in every member, if the buckets are crowded.
  template <class Memory>
  COHORT_DEVICE static bool scan_buckets(const Team& team, unsigned* counters, unsigned comparisons_a_key,
                                         const Memory& memory) {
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
    const unsigned packed = min_of(comparisons / cost_divisor, most_cost) << cost_shift | keys;
    constexpr scan_mode mode{.total = true, .last_sync = false};
    const auto found = detail::scan_values<mode>(team, packed, plus_op{}, everyone{}, memory);
    if (found.total >> cost_shift >= min_of(team.size() * N * comparisons_a_key / cost_divisor, most_cost)) {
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

  // The rank in the whole tile of the record `own`, which is at `index`. It is the start of a window around the
  // record's bucket, plus the smaller records in that window. Buckets ascend, so any such window gives the same rank,
  // and one that is a whole number of steps long needs no bounds tests. Few buckets are longer than the first step.
  COHORT_DEVICE static unsigned rank_in_tile(const unsigned char* tile, unsigned capacity, unsigned index,
                                             const record& own) {
    constexpr unsigned first_step = 4;
    constexpr unsigned step = floating<Key> ? 2 : 4;
    constexpr auto width = static_cast<unsigned>(sizeof(record));
    const unsigned tag = order::tag(own);
    const unsigned length = ((tag >> field_bits) + step - 1) & (field_mask + 1 - step);
    unsigned rank = min_of(index - (tag & field_mask), capacity - max_of(length, first_step));
    const unsigned slot = index - rank;
    const unsigned begin = rank * width;
    const auto compare = [&](unsigned offset) {
      rank = order::count_if_before(rank, detail::read_cell<record>(tile + offset), own);
    };
    // The first step skips one of its records: `own` if that is among them, and otherwise the last, which is compared
    // below.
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
    return rank;
  }
};

}  // namespace cohort::detail
