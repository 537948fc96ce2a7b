// Finds the buckets of a candidate list, or of a team's candidate lists, in which the wanted entries lie.
#pragma once

#include <cohort/select/bracket.cuh>
#include <cohort/select/candidate_list.cuh>

namespace cohort::detail {

// A bucket, whose entries have the ranks from `begin` up to `end`. The masses are running sums, without and with its
// own entries.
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

// A prefix sum of the buckets' sizes and masses. The first few warps do it, and each of their threads takes a few
// consecutive buckets.
template <class Block, bool IsWeighted>
class bucket_scan {
  static constexpr unsigned most_warps = 8;

 public:
  struct storage {
    unsigned sizes[most_warps];
    uint64_t masses[most_warps];
  };

  // The block syncs. There are `masses` only with weights.
  COHORT_DEVICE bucket_scan(const unsigned* sizes, const wide_counter* masses, unsigned buckets, storage& posted)
      : sizes_(sizes), masses_(masses) {
    const Block block{};
    const unsigned threads = min_of(block.size(), most_warps * warp_size);
    const unsigned shift = arch::highest_bit(max_of(buckets, threads)) - arch::highest_bit(threads);
    const unsigned warp = block.thread_rank() / warp_size;
    const unsigned warps = ceil_div(buckets >> shift, warp_size);
    first_ = min_of(block.thread_rank() << shift, buckets);
    end_ = min_of(first_ + (1U << shift), buckets);
    if (warp < warps) scan_in_warp(posted, warp);
    block.sync_aligned();
    if (first_ == end_) return;
    COHORT_UNROLL
    for (unsigned other = 0; other < most_warps; ++other) {
      const unsigned size = other < warps ? posted.sizes[other] : 0;
      begin_ += other < warp ? size : 0;
      if constexpr (IsWeighted) {
        total_ = saturating_plus{}(total_, other < warps ? posted.masses[other] : 0);
        if (other + 1 == warp) mass_before_ = saturating_plus{}(mass_before_, total_);
      } else {
        total_ = static_cast<unsigned>(total_) + size;
      }
    }
  }

  // Whether this thread has any buckets, and so knows their `total` mass.
  COHORT_DEVICE bool takes_part() const { return first_ < end_; }
  COHORT_DEVICE uint64_t total() const { return total_; }

  // Calls `visit(bucket)` for each of this thread's buckets. `visit` may overwrite that bucket's size.
  template <class Visit>
  COHORT_DEVICE void each(Visit visit) const {
    found_bucket own{0, 0, begin_, 0, IsWeighted ? mass_before_ : begin_};
    COHORT_NO_UNROLL
    for (unsigned b = first_; b < end_; ++b) {
      const unsigned end = own.end + sizes_[b];
      own = {b, own.end, end, own.mass_through,
             IsWeighted ? saturating_plus{}(own.mass_through, masses_[b].value()) : uint64_t{end}};
      visit(own);
    }
  }

  // Records `own` in `found` if it covers either end of `sought`. The block may read that after its next sync. A mass
  // past the total counts as the last.
  COHORT_DEVICE void note(const found_bucket& own, const mass_span& sought, found_buckets& found) const {
    const auto has = [&](uint64_t mass) {
      using word = conditional_t<IsWeighted, uint64_t, unsigned>;
      const auto before = static_cast<word>(own.mass_before);
      return static_cast<word>(min_of(mass, total_ - 1)) - before < static_cast<word>(own.mass_through) - before;
    };
    if (has(sought.first)) found.first = own;
    if (!has(sought.last)) return;
    found.last = own;
    found.sought = sought;
    found.total = total_;
  }

 private:
  COHORT_DEVICE void scan_in_warp(storage& posted, unsigned warp) {
    const warp_team<Block> lanes{};
    const bool is_last = lanes.thread_rank() + 1 == lanes.size();
    unsigned size = 0;
    [[maybe_unused]] uint64_t mass = 0;
    COHORT_UNROLL_BY(4)
    for (unsigned b = first_; b < end_; ++b) {
      size += sizes_[b];
      if constexpr (IsWeighted) mass = saturating_plus{}(mass, masses_[b].value());
    }
    const unsigned end = detail::scan_lanes<direction::forward>(lanes, size, plus_op{}, everyone{});
    begin_ = end - size;
    if (is_last) posted.sizes[warp] = end;
    if constexpr (IsWeighted) {
      mass = detail::scan_lanes<direction::forward>(lanes, mass, saturating_plus{}, everyone{});
      if (is_last) posted.masses[warp] = mass;
      mass = detail::read_lane(lanes, mass, max_of(lanes.thread_rank(), 1) - 1);
      mass_before_ = lanes.is_root() ? 0 : mass;
    }
  }

  const unsigned* sizes_;
  const wide_counter* masses_;
  uint64_t total_ = 0;
  uint64_t mass_before_ = 0;
  unsigned begin_ = 0;
  unsigned first_;
  unsigned end_;
};

}  // namespace cohort::detail
