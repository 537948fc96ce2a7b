// The candidates of a top-k in scratch, and the sample sort that finds which of them each result is.
//
// The sort only compares, and no two candidates have one index, so ties cost it nothing. It moves their numbers, as
// there is no room for a second copy of them. A cluster's first block does it all: sharing the work costs about as
// much in syncs and remote reads as it saves.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/candidates.cuh>
#include <cohort/select/counters.cuh>
#include <cohort/select/key_codes.cuh>
#include <cohort/sort/splitters.cuh>

namespace cohort::detail {

// The same for every key, so that calls share it.
struct shortlist_tables {
  static constexpr unsigned most_buckets = 256;

  unsigned char results[max_top_k * sizeof(unsigned short)];  // before those, samples and then each candidate's bucket
  unsigned counters[most_buckets];                            // at last, where each bucket ends
  unsigned entered;
  unsigned offset;  // of this block's entries in the first block
};

template <class Team, class Key, extreme Best>
class shortlist {
  using block_type = block_team<Team>;
  using codes = key_codes<Key, Best>;
  using code = typename codes::code;
  using order = bits_order<Key, 32>;
  using record = typename order::record;
  using entry = tagged<code>;  // a candidate and its index
  using number = unsigned short;

  template <class T>
  using array_at = slot_array<T, 1, block_type, 1, 0>;

  static constexpr unsigned most_buckets = shortlist_tables::most_buckets;
  static constexpr unsigned quad = 4;

 public:
  static constexpr size_t area_bytes = large_pool;
  static constexpr unsigned capacity = area_bytes / (sizeof(entry) + sizeof(number)) / quad * quad;
  static_assert(capacity >= max_top_k);

  using tables = shortlist_tables;

  // The list is empty after the team's next sync, and the area is not touched before `enter`.
  COHORT_DEVICE shortlist(unsigned char* area, tables* side) : area_(area), side_(side) {
    if (block_type{}.is_root()) side_->entered = 0;
  }

  COHORT_DEVICE void enter(const Key& key, unsigned index) const {
    entries().set(arch::take_ticket(&side_->entered), make_entry(codes::encode(key), index));
  }

  // Finds the first `k` results among the `count` candidates that the team has entered. It syncs the team first.
  template <result_order Order, class Memory>
  COHORT_DEVICE void sort(unsigned count, unsigned k, const Memory& memory) {
    if (!detail::is_first_block<Team>()) append_to_first_block();
    Team{}.sync_aligned();
    if (detail::is_first_block<Team>()) {
      buckets_ = min_of(1U << arch::highest_bit(count / 8 + 1), most_buckets);
      draw_splitters(count);
      deal(count, memory);
      each(count, [&](unsigned at) {
        const unsigned* ends = side_->counters;
        const unsigned bucket = leading<most_buckets>(buckets_, [&](unsigned b) { return ends[b] <= at; });
        const unsigned begin = bucket == 0 ? 0 : ends[bucket - 1];
        if (begin >= k) return;
        const unsigned rank =
            Order == result_order::best_first || ends[bucket] > k ? rank_in_bucket(at, begin, ends[bucket]) : at;
        if (rank < k) results().set(rank, dealt().get(at));
      });
    }
  }

  // `Readers` are the first block or the whole team. They sync before and after.
  template <class Readers>
  COHORT_DEVICE indexed<Key> result(unsigned i) const {
    const entry found = in_first<Readers>(entries()).get(in_first<Readers>(results()).get(i));
    return {codes::decode(found.key()), found.tag};
  }

 private:
  COHORT_DEVICE array_at<entry> entries() const { return {{}, area_}; }
  COHORT_DEVICE array_at<number> results() const { return {{}, side_->results}; }

  // The candidates' numbers, bucket by bucket. The samples lie there first, and then the splitters.
  COHORT_DEVICE array_at<number> dealt() const { return {{}, area_ + capacity * sizeof(entry)}; }
  COHORT_DEVICE array_at<record> samples() const { return {{}, dealt().base}; }
  COHORT_DEVICE splitter_tree<order, most_buckets> splitters() const { return {dealt().base, buckets_}; }

  template <class Among, class T>
  COHORT_DEVICE static array_at<T> in_first(const array_at<T>& own) {
    return {{}, detail::in_first_block<Among>(own.base)};
  }

  COHORT_DEVICE static entry make_entry(code key, unsigned index) {
    return {detail::from_bytes<words_of<code>>(key), index};
  }

  COHORT_DEVICE record record_of(unsigned candidate) const {
    const entry found = entries().get(candidate);
    return order::make(codes::equals_of(found.key()).first, found.tag);
  }

  template <class Visit>
  COHORT_DEVICE static void each(unsigned count, Visit visit) {
    COHORT_NO_UNROLL
    for (unsigned i = block_type{}.thread_rank(); i < count; i += block_type{}.size()) visit(i);
  }

  // How many of a power of two of things satisfy `holds`. Those that do come first, and the last is not asked about.
  template <unsigned Most, class Holds>
  COHORT_DEVICE static unsigned leading(unsigned things, Holds holds) {
    unsigned found = 0;
    COHORT_UNROLL
    for (unsigned step = Most / 2; step > 0; step /= 2) {
      if (step < things && holds(found + step - 1)) found += step;
    }
    return found;
  }

  COHORT_DEVICE void append_to_first_block() const {
    const block_type block{};
    block.sync_aligned();
    const unsigned own = side_->entered;
    if (block.is_root()) side_->offset = arch::atomic_add(&detail::in_first_block<Team>(side_)->entered, own);
    block.sync_aligned();
    each(own, [&](unsigned i) { in_first<Team>(entries()).set(side_->offset + i, entries().get(i)); });
  }

  // The samples are sorted in short runs by counting, and then each searches all the runs.
  COHORT_DEVICE void draw_splitters(unsigned count) const {
    const array_at<record> in_runs{{}, side_->results};
    each(buckets_, [&](unsigned b) { samples().set(b, record_of(sample_position(b, buckets_, count))); });
    each(most_buckets, [&](unsigned b) { side_->counters[b] = 0; });
    block_type{}.sync_aligned();
    each(buckets_, [&](unsigned b) {
      const record own = samples().get(b);
      const unsigned begin = b / warp_size * warp_size;
      unsigned rank = begin;
      for (unsigned i = 0; i < min_of(buckets_, warp_size); ++i) {
        rank = order::count_if_before(rank, samples().get(begin + i), own);
      }
      in_runs.set(rank, own);
    });
    block_type{}.sync_aligned();
    each(buckets_, [&](unsigned b) {
      const record own = in_runs.get(b);
      splitters().set(buckets_ > warp_size ? rank_in_runs(in_runs, own) : b, own);
    });
    block_type{}.sync_aligned();
  }

  // With no branch between them, the searches are in flight together.
  COHORT_DEVICE unsigned rank_in_runs(const array_at<record>& in_runs, const record& own) const {
    unsigned rank = 0;
    COHORT_UNROLL
    for (unsigned begin = 0; begin < most_buckets; begin += warp_size) {
      const auto precedes_own = [&](unsigned i) {
        return order::before(in_runs.get((begin & (buckets_ - 1)) + i), own);
      };
      const unsigned nearly = leading<warp_size>(warp_size, precedes_own);
      const unsigned found = nearly + (precedes_own(nearly) ? 1 : 0);
      rank += begin < buckets_ ? found : 0;
    }
    return rank;
  }

  template <class Memory>
  COHORT_DEVICE void deal(unsigned count, const Memory& memory) const {
    const block_type block{};
    unsigned char* bucket_of = side_->results;
    unsigned* counters = side_->counters;
    each(count, [&](unsigned i) {
      const unsigned bucket = splitters().bucket_of(record_of(i));
      bucket_of[i] = static_cast<unsigned char>(bucket);
      arch::atomic_add(counters + bucket, 1U);
    });
    block.sync_aligned();
    detail::scan_counters(block, counters, most_buckets, memory,
                          [&](unsigned b, unsigned before, unsigned /*here*/) { counters[b] = before; });
    block.sync_aligned();
    each(count, [&](unsigned i) {
      const unsigned at = arch::atomic_add(counters + bucket_of[i], 1U);
      dealt().set(at, static_cast<number>(i));
    });
    // The last quad is filled with entries that precede none.
    each(round_up(count, quad) - count, [&](unsigned i) {
      entries().set(count + i, make_entry(~code{0}, ~0U));
      dealt().set(count + i, static_cast<number>(count + i));
    });
    block.sync_aligned();
  }

  // Buckets ascend, so any window around the candidate's own gives the right count. This one is whole quads.
  COHORT_DEVICE unsigned rank_in_bucket(unsigned at, unsigned begin, unsigned end) const {
    const entry own = entries().get(dealt().get(at));
    const auto equals = codes::equals_of(own.key());
    unsigned rank = begin / quad * quad;
    COHORT_NO_UNROLL
    for (unsigned i = rank; i < end; i += quad) {
      const auto numbers = detail::read_cell<cuda::std::array<number, quad>>(dealt().address(i));
      COHORT_UNROLL
      for (const unsigned candidate : numbers) {
        const entry other = entries().get(candidate);
        const bool is_better = other.key() < equals.first;
        const bool is_no_worse = other.key() <= equals.last;
        if (is_better | (is_no_worse & (other.tag < own.tag))) ++rank;
      }
    }
    return rank;
  }

  unsigned char* area_;
  tables* side_;
  unsigned buckets_ = 0;
};

}  // namespace cohort::detail
