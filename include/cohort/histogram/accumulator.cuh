// histogram_accumulator, which counts samples one at a time, as a kernel computes them.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/histogram/atomics.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// An accumulator's automatic scratch. It is kept between calls, so it cannot come from the collectives' pools; nor can
// it be chosen by type, as two live accumulators may have the same type. A block's accumulators therefore claim areas
// of a pool of their own at run time. An area is taken while its word in `claims_` equals `claimed`. If uninitialised
// memory happens to hold that value, the area is merely not used.
class claimed_area {
  static constexpr unsigned claimed = 0xc1a13ed5U;
  static constexpr size_t first_bytes = 8192;
  static constexpr size_t small_bytes = 2048;
  static constexpr size_t all_bytes = first_bytes + 2 * small_bytes;

 public:
  static constexpr size_t usual_bytes = first_bytes;

  claimed_area() = default;
  claimed_area(const claimed_area&) = delete;
  claimed_area& operator=(const claimed_area&) = delete;

  COHORT_DEVICE ~claimed_area() {
    for (unsigned area = first_; area < end_; ++area) claims_[area] = 0;
  }

  // The pool has one large area and then two small ones. The first accumulator takes the large area, and also the
  // middle one if it `wants_more`. The second takes what is left. The caller syncs the block afterwards.
  template <class Block, size_t Bytes = all_bytes + arch::vector_bytes>
  COHORT_DEVICE scratch_span claim(const Block& block, bool wants_more) {
    unsigned char* pool = detail::automatic_pool<claimed_area, Bytes>();
    claims_ = reinterpret_cast<unsigned*>(pool + all_bytes);
    block.sync_aligned();
    const auto is_free = detail::generate<3>([&](unsigned area) { return claims_[area] != claimed; });
    block.sync_aligned();
    const unsigned first = is_free[0] ? 0 : !is_free[2] ? 3 : is_free[1] ? 1 : 2;
    const unsigned end = !is_free[0] ? 3 : wants_more && is_free[1] ? 2 : 1;
    if (block.is_root()) {
      first_ = first;
      end_ = end;
      for (unsigned area = first; area < end; ++area) claims_[area] = claimed;
    }
    return {pool + start_of(first), start_of(end) - start_of(first)};
  }

 private:
  COHORT_DEVICE static size_t start_of(unsigned area) { return area == 0 ? 0 : first_bytes + (area - 1) * small_bytes; }

  unsigned* claims_ = nullptr;
  unsigned first_ = 0;  // the areas to release; set only in the block's first thread
  unsigned end_ = 0;
};

}  // namespace detail

// Adds samples to `counts`, through private counters in scratch. Every member constructs it together, when `counts` is
// ready to be added to. The options are even_bins, edge_bins, bin_by and scratch. It holds its scratch until it is
// destroyed. Without the scratch option, a block, cluster or grid has 12 KB in each block for up to two live
// accumulators, and other groups add straight to `counts`.
template <group Group, class Counts, class... Options>
class histogram_accumulator {
  static_assert(
      detail::only_options<detail::kinds::of<detail::kinds::bins, detail::kinds::memory, detail::kinds::method>,
                           Options...>() &&
          !has_option<by_sorting, Options...>,
      "cohort: the options of histogram_accumulator are even_bins, edge_bins, bin_by, by_atomics and "
      "scratch; a weight goes to add");
  using team_type = detail::team_t<Group>;
  using counters = detail::counters<team_type, Counts>;
  using copies = detail::replicated_counts<counters, detail::adding::weights>;
  using cache = detail::mixed_cache<counters>;

 public:
  template <class Given>
    requires detail::is_same_v<detail::counts_t<Given>, Counts>
  COHORT_DEVICE histogram_accumulator(const Group& g, Given&& counts, const Options&... options)
      : team_(detail::team_with_own_barrier(g)),
        counts_(team_, detail::as_counts(counts)),
        find_(counts_.bins(), options...),
        area_(take_area(detail::memory_in(options...))),
        copies_(counts_.bins(), area_, team_.lane()),
        cache_(counts_.bins(), area_, team_type::shape::thread_rank()) {
    find_.check(team_);
    clear();
    counts_.meet_blocks(team_);
    owes_flush_ = adds_to_other_blocks();
  }

  histogram_accumulator(const histogram_accumulator&) = delete;
  histogram_accumulator& operator=(const histogram_accumulator&) = delete;

  COHORT_DEVICE ~histogram_accumulator() {
    COHORT_CHECK(!owes_flush_,
                 "a cluster's accumulator adds to the shared memory of blocks that could exit; end with flush()");
  }

  // Counts a sample. This is not a collective: any thread may call it at any time.
  template <class Sample>
  COHORT_DEVICE void add(const Sample& sample) const {
    add(sample, detail::one{});
  }

  // Adds a sample's weight. For counters that are arrays, that may be a braced list.
  template <class Sample, class Weight = typename counters::amount>
  COHORT_DEVICE void add(const Sample& sample, const Weight& weight) const {
    find_(sample, 0U, 0, [&](unsigned bin) {
      const auto value = counters::amount_of(detail::copy_of(weight));
      if (uses_copies()) {
        copies_.add(counts_, bin, value);
      } else if (uses_cache()) {
        cache_.template add<Weight>(counts_, bin, value);
      } else {
        counts_.add(bin, value);
        if constexpr (detail::checked) owes_flush_ = adds_to_other_blocks();
      }
    });
  }

  // Adds what was counted to `counts`, atomically, and starts again from zero. Every member calls. The counts are
  // complete after the group's next sync. Samples that are not flushed may be lost, and a cluster whose counts are in
  // shared memory must end with a flush.
  COHORT_DEVICE void flush() const {
    const auto local = detail::local_part(team_);
    cache_.end_run(counts_);
    local.sync_aligned();
    if (uses_copies()) {
      copies_.drain(local, counts_);
    } else if (uses_cache()) {
      cache_.drain(local, counts_);
    }
    local.sync_aligned();
    clear();
    counts_.meet_blocks(team_);
    owes_flush_ = false;
  }

 private:
  COHORT_DEVICE bool adds_to_other_blocks() const {
    return counts_.in_every_block() && detail::blocks_in(team_) > 1 && !uses_copies();
  }

  COHORT_DEVICE bool uses_copies() const { return copies::fits(counts_.bins(), area_.bytes); }
  COHORT_DEVICE bool uses_cache() const { return cache::fits(area_.bytes) && !detail::arch::is_shared(counts_.data()); }

  template <class Memory>
  COHORT_DEVICE detail::scratch_span take_area([[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_explicit) {
      detail::check_scratch(team_, memory.scratch.data, memory.scratch.bytes);
      return memory.scratch;
    } else if constexpr (detail::local_team<team_type>::whole_block) {
      return claim_.claim(detail::local_part(team_), !copies::fits(counts_.bins(), detail::claimed_area::usual_bytes));
    } else {
      return {nullptr, 0};
    }
  }

  COHORT_DEVICE void clear() const {
    const auto local = detail::local_part(team_);
    if (uses_copies()) {
      copies_.clear(local);
    } else if (uses_cache()) {
      cache_.clear(local);
    }
    local.sync_aligned();
  }

  team_type team_;
  counters counts_;
  detail::counter_finder<Options...> find_;
  detail::claimed_area claim_;
  detail::scratch_span area_;
  copies copies_;
  cache cache_;
  mutable bool owes_flush_ = false;
};

template <group Group, class Counts, class... Options>
histogram_accumulator(const Group&, Counts&&, const Options&...)
    -> histogram_accumulator<Group, detail::counts_t<Counts>, Options...>;

}  // namespace cohort::inline COHORT_ABI
