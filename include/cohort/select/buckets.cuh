// Finds the buckets of a shortlist, or of a team's shortlists, in which the wanted entries lie.
#pragma once

#include <cohort/scan/values.cuh>
#include <cohort/select/bracket.cuh>

namespace cohort::detail {

// With the entries before it and in it.
struct found_bucket {
  unsigned number;
  unsigned begin;
  unsigned end;
  uint64_t mass_before;
  uint64_t mass_through;
};

struct found_buckets {
  found_bucket first;
  found_bucket last;
  mass_span sought;
  uint64_t total;  // of the masses
};

// A scan of the buckets, of which each thread has a few in a row. `masses` is null if each entry's is 1.
template <class Block, bool IsWeighted>
class bucket_scan {
 public:
  static constexpr size_t scratch_bytes = fold_layout<Block, uint64_t>::bytes(Block::max_size);

  // The block syncs.
  COHORT_DEVICE bucket_scan(const unsigned* sizes, const wide_counter* masses, unsigned buckets, unsigned entries,
                            unsigned char* scratch)
      : sizes_(sizes), masses_(masses), total_(entries) {
    const unsigned share = ceil_div(buckets, Block{}.size());
    first_ = min_of(Block{}.thread_rank() * share, buckets);
    end_ = min_of(first_ + share, buckets);
    uint64_t size = 0;
    uint64_t mass = 0;
    COHORT_NO_UNROLL
    for (unsigned b = first_; b < end_; ++b) {
      size += sizes[b];
      if constexpr (IsWeighted) mass = saturating_plus{}(mass, masses[b].value());
    }
    const call_memory<scratch_span> memory{{scratch, scratch_bytes}, {}};
    mass_before_ = detail::scan_values<scan_mode{}>(Block{}, size, plus_op{}, everyone{}, memory).prefix.value;
    begin_ = static_cast<unsigned>(mass_before_);
    if constexpr (IsWeighted) {
      const auto scanned =
          detail::scan_values<scan_mode{.total = true}>(Block{}, mass, saturating_plus{}, everyone{}, memory);
      mass_before_ = scanned.prefix.any ? scanned.prefix.value : 0;
      total_ = scanned.total;
    }
  }

  COHORT_DEVICE uint64_t total() const { return total_; }

  // Calls `visit(bucket)` for each of this thread's, after which its size is not read again.
  template <class Visit>
  COHORT_DEVICE void each(Visit visit) const {
    found_bucket own{0, 0, begin_, 0, mass_before_};
    COHORT_NO_UNROLL
    for (unsigned b = first_; b < end_; ++b) {
      const unsigned end = own.end + sizes_[b];
      own = {b, own.end, end, own.mass_through,
             IsWeighted ? saturating_plus{}(own.mass_through, masses_[b].value()) : uint64_t{end}};
      visit(own);
    }
  }

  // What is found is visible after the block's next sync. Masses past the total stand for the last.
  COHORT_DEVICE void note(const found_bucket& own, const mass_span& sought, found_buckets& found) const {
    const auto has = [&](uint64_t mass) {
      return min_of(mass, total_ - 1) - own.mass_before < own.mass_through - own.mass_before;
    };
    if (has(sought.first)) found.first = own;
    if (!has(sought.last)) return;
    found.last = own;
    found.sought = sought;
    found.total = total_;
  }

 private:
  const unsigned* sizes_;
  const wide_counter* masses_;
  uint64_t total_;
  uint64_t mass_before_;
  unsigned begin_;
  unsigned first_;
  unsigned end_;
};

}  // namespace cohort::detail
