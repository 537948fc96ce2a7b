// The candidates of a top-k in one block's scratch, and the sample sort that finds which of them each result is.
#pragma once

#include <cohort/reduce/scan_values.cuh>
#include <cohort/select/candidates.cuh>

namespace cohort::detail {

// Calls `visit(i, before)` for each of `count` counters, with the sum of those before it. `visit` may change counter i.
template <class Block, class Memory, class Visit>
COHORT_DEVICE void scan_counters(const Block& block, const unsigned* counters, unsigned count, const Memory& memory,
                                 Visit visit) {
  const unsigned share = ceil_div(count, block.size());
  const unsigned begin = block.thread_rank() * share;
  const unsigned end = lesser(begin + share, count);
  unsigned own = 0;
  for (unsigned i = begin; i < end; ++i) own += counters[i];
  unsigned before = scan_values<scan_mode<false, false, false>>(block, own, plus_op{}, everyone{}, memory).prefix.value;
  for (unsigned i = begin; i < end; ++i) {
    const unsigned here = counters[i];
    visit(i, before);
    before += here;
  }
}

// The sort only compares, and no two candidates have one index, so ties cost it nothing. It moves their numbers, as
// there is no room for a second copy of them.
template <class Block, class Key, bool Smallest>
class shortlist {
  using order = bits_order<Key, 32>;
  using record = typename order::record;
  using number = unsigned short;

  template <class T>
  using array_at = slots<T, 1, Block, 1, 0>;

  static constexpr unsigned most_buckets = 256;

 public:
  using entry = tagged<Key>;  // a candidate and its index

  static constexpr size_t area_bytes = large_pool;
  static constexpr unsigned capacity = area_bytes / (sizeof(entry) + sizeof(number)) / 4 * 4;
  static_assert(capacity >= max_top_k);

  struct tables {
    unsigned counters[most_buckets];
    unsigned char results[max_top_k * sizeof(number)];  // before those, the samples and then each candidate's bucket
  };

  COHORT_DEVICE shortlist(unsigned char* area, tables* side) : area_(area), side_(side) {}

  COHORT_DEVICE array_at<entry> entries() const { return {{}, area_}; }
  COHORT_DEVICE entry result(unsigned i) const { return entries().get(results().get(i)); }

  // Finds the first `k` results among `count` entries. The caller syncs before and after.
  template <bool Ordered, class Memory>
  COHORT_DEVICE void sort(unsigned count, unsigned k, const Memory& memory) const {
    const unsigned buckets = lesser(1U << arch::highest_bit(count / 8 + 1), most_buckets);
    draw_splitters(count, buckets);
    deal(count, buckets, memory);
    each(count, [&](unsigned at) {
      // Each counter is now the end of its bucket.
      const unsigned bucket = last_of(buckets, [&](unsigned b) { return side_->counters[b - 1] <= at; });
      const unsigned begin = bucket == 0 ? 0 : side_->counters[bucket - 1];
      const unsigned end = side_->counters[bucket];
      if (begin >= k) return;
      const unsigned rank = Ordered || end > k ? rank_in_bucket(at, begin, end) : at;
      if (rank < k) results().set(rank, dealt().get(at));
    });
  }

 private:
  COHORT_DEVICE array_at<number> results() const { return {{}, side_->results}; }

  // The candidates' numbers, bucket by bucket. The splitters lie there first.
  COHORT_DEVICE array_at<number> dealt() const { return {{}, area_ + capacity * sizeof(entry)}; }
  COHORT_DEVICE array_at<record> splitters() const { return {{}, dealt().base}; }

  COHORT_DEVICE record record_of(unsigned candidate) const {
    const entry found = entries().get(candidate);
    return order::make(radix_ranking<Key, Smallest>::bits(found.key()), found.tag);
  }

  template <class Visit>
  COHORT_DEVICE static void each(unsigned count, Visit visit) {
    COHORT_NO_UNROLL
    for (unsigned i = Block{}.thread_rank(); i < count; i += Block{}.size()) visit(i);
  }

  // The last of a power of two of buckets that is `reached`, as bucket 0 always is.
  template <class Reached>
  COHORT_DEVICE static unsigned last_of(unsigned buckets, Reached reached) {
    unsigned bucket = 0;
    COHORT_UNROLL
    for (unsigned step = most_buckets / 2; step > 0; step /= 2) {
      if (step < buckets && reached(bucket + step)) bucket += step;
    }
    return bucket;
  }

  // Samples each stretch of the entries, at an irregular offset, and sorts the samples by counting.
  COHORT_DEVICE void draw_splitters(unsigned count, unsigned buckets) const {
    const array_at<record> samples{{}, side_->results};
    const unsigned shift = arch::lowest_bit(buckets);
    each(buckets, [&](unsigned b) {
      samples.set(b, record_of((b * count >> shift) + arch::multiply_high(b * b * golden_ratio, count >> shift)));
      side_->counters[b] = 0;
    });
    Block{}.sync_aligned();
    each(buckets, [&](unsigned b) {
      const record own = samples.get(b);
      unsigned rank = 0;
      for (unsigned other = 0; other < buckets; ++other) rank = order::count_if_before(rank, samples.get(other), own);
      splitters().set(rank, own);
    });
    Block{}.sync_aligned();
  }

  template <class Memory>
  COHORT_DEVICE void deal(unsigned count, unsigned buckets, const Memory& memory) const {
    unsigned char* bucket_of = side_->results;
    unsigned* counters = side_->counters;
    each(count, [&](unsigned i) {
      const record own = record_of(i);
      const unsigned bucket = last_of(buckets, [&](unsigned b) { return !order::before(own, splitters().get(b)); });
      bucket_of[i] = static_cast<unsigned char>(bucket);
      arch::atomic_add(counters + bucket, 1U);
    });
    Block{}.sync_aligned();
    scan_counters(Block{}, counters, buckets, memory, [&](unsigned b, unsigned before) { counters[b] = before; });
    Block{}.sync_aligned();
    each(count,
         [&](unsigned i) { dealt().set(arch::atomic_add(counters + bucket_of[i], 1U), static_cast<number>(i)); });
    Block{}.sync_aligned();
  }

  COHORT_DEVICE unsigned rank_in_bucket(unsigned at, unsigned begin, unsigned end) const {
    const record own = record_of(dealt().get(at));
    unsigned rank = begin;
    for (unsigned other = begin; other < end; ++other) {
      rank = order::count_if_before(rank, record_of(dealt().get(other)), own);
    }
    return rank;
  }

  unsigned char* area_;
  tables* side_;
};

}  // namespace cohort::detail
