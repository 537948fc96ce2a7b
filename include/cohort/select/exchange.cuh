// How the blocks of a selection add up their tallies and buckets, and send entries to the blocks that will rank them.
#pragma once

#include <cohort/select/selection.cuh>

namespace cohort::detail {

// Replaces each block's tally with the sum over all the blocks, and posts the picks for the team's splitters. The team
// syncs.
template <any_selection S>
COHORT_DEVICE void share_tallies(S& s) {
  const auto block = S::block();
  const unsigned blocks = s.blocks.count;
  s.parity ^= 1;
  COHORT_NO_UNROLL
  for (unsigned i = block.thread_rank() * blocks + s.blocks.rank; i < max_of(s.bucket_limit, blocks);
       i += block.size() * blocks)
    s.shared.common.picks.set(i, s.pick(i & (s.bucket_limit - 1), s.bucket_limit));
  if (s.blocks.rank + 1 == blocks) {
    s.list.each(s.bucket_limit, [&](unsigned b) {
      s.team_sizes()[b] = 0;
      if constexpr (S::is_weighted) s.team_masses()[b] = {};
    });
  }
  if (block.is_root()) {
    s.shared.common.tallies[s.blocks.rank] = s.shared.tally;
    s.shared.tally = {};
    s.shared.held_before = s.shared.donor = s.shared.most_held = 0;
  }
  s.blocks.sync();

  pass_tally& sum = s.shared.tally;
  COHORT_NO_UNROLL
  for (unsigned first = block.thread_rank() / warp_size * warp_size; first < blocks; first += block.size()) {
    const unsigned other = first + block.lane();
    const pass_tally theirs = other < blocks ? s.shared.common.tallies[other] : pass_tally{};
    sum.ahead.add_from_warp(block, theirs.ahead.value());
    sum.inside.add_from_warp(block, theirs.inside.value());
    if constexpr (S::is_weighted) {
      sum.ahead_mass.add_from_warp(block, theirs.ahead_mass.value());
      sum.inside_mass.add_from_warp(block, theirs.inside_mass.value());
      sum.expected.add_from_warp(block, theirs.expected.value());
    }
    if (theirs.prints.low != 0) arch::atomic_add(&sum.prints.low, theirs.prints.low);
    if (theirs.lost != 0) arch::atomic_add(&sum.lost, 1U);
    arch::atomic_add(&sum.held, theirs.held);
    arch::atomic_add(&s.shared.held_before, other < s.blocks.rank ? theirs.held : 0);
    if constexpr (S::in_first_block) arch::atomic_max(&s.shared.most_held, theirs.held);
    arch::atomic_max(&s.shared.donor, theirs.held > 0 ? other : 0);
  }
}

// Sorts the picks into the tree of splitters. If they are too many for one block, each block ranks some, and the team
// syncs to exchange the ranks.
template <any_selection S>
COHORT_DEVICE void sort_picks(S& s, unsigned buckets) {
  const bool is_shared = S::in_global_memory && buckets > S::buckets_of_a_block;
  const unsigned count = is_shared ? max_of(buckets >> arch::highest_bit(s.blocks.count), 1) : buckets;
  const unsigned first = is_shared ? s.blocks.rank * count : 0;
  if (first < buckets) s.list.rank_picks(first, count);
  if (is_shared) {
    s.list.each(first < buckets ? count : 0, [&](unsigned i) {
      s.shared.common.ranks[first + i] = static_cast<unsigned short>(s.list.counters[first + i]);
    });
    s.blocks.sync();
  }
  s.list.build_tree(
      [&](unsigned b) { return is_shared ? s.shared.common.ranks[b] : arch::peek_shared(s.list.counters + b); });
}

// Chooses splitters, puts each entry in a bucket, and returns the scan of the buckets. The block syncs. With
// `is_shared`, the buckets span all the blocks' lists and the team syncs too. Each counter then becomes the number of
// entries that other blocks added to that bucket before this one.
template <any_selection S>
COHORT_DEVICE typename S::scan_type count_buckets(S& s, bool is_shared, unsigned buckets) {
  if constexpr (S::is_weighted)
    s.list.each(s.held, [&](unsigned slot) {
      detail::prefetch_elements(0, s.weights.first, s.list.entries.get(slot).index(), 1);
    });
  s.list.take_picks(buckets, [&](unsigned b) {
    if constexpr (S::is_weighted) s.masses[b] = {};
    if (!is_shared) return s.pick(b, buckets);
    const unsigned spread = arch::highest_bit(s.bucket_limit) - arch::highest_bit(buckets);
    typename S::item posted = s.shared.common.picks.get(b << spread | (b & low_bits(spread)));
    if (posted.index() == ~typename S::index_type{0}) posted = s.shared.common.picks.get(s.shared.donor);
    return posted;
  });
  detail::sort_picks(s, buckets);
  s.list.label(s.held, s.mass_of(), [&]([[maybe_unused]] unsigned bucket, [[maybe_unused]] uint64_t mass) {
    if constexpr (S::is_weighted) s.masses[bucket].add(mass);
  });
  if (is_shared) {
    s.list.each(buckets, [&](unsigned b) {
      if (s.list.counters[b] == 0) return;
      s.list.counters[b] = arch::atomic_add(s.team_sizes() + b, s.list.counters[b]);
      if constexpr (S::is_weighted) s.team_masses()[b].add(s.masses[b].value());
    });
    s.blocks.sync();
  }
  return {is_shared ? s.team_sizes() : s.list.counters, is_shared ? s.team_masses() : s.masses, buckets,
          s.shared.scanning};
}

template <any_selection S>
COHORT_DEVICE void receive_entries(S& s, const entry_array<typename S::item>& from, unsigned begin) {
  COHORT_UNROLL_BY(2)
  for (unsigned slot = S::block().thread_rank(); slot < s.held; slot += S::block().size())
    s.list.entries.set(slot, from.get(begin + slot));
  S::block().sync_aligned();
}

// Moves all the entries to the first block, and syncs the team.
template <any_selection S>
COHORT_DEVICE void gather_entries(S& s) {
  if (!S::in_first_block || s.blocks.rank > 0)
    s.list.each(s.held, [&](unsigned slot) { s.inbox().set(s.shared.held_before + slot, s.list.entries.get(slot)); });
  s.blocks.sync();
  s.held = s.blocks.rank == 0 ? s.shared.plan.held : 0;
  if constexpr (!S::in_first_block) detail::receive_entries(s, s.shared.common.inbox, 0);
}

// Spreads the wanted buckets over the blocks, or returns false if they do not fit. The buckets are laid end to end and
// divided into equal intervals, and each block takes the buckets that begin in its interval. The entries travel through
// the inbox or, in a cluster, through the upper half of the receiving block's candidate list. `skipped` becomes the
// number of sent entries that come before this block's.
template <any_selection S>
COHORT_DEVICE bool send_buckets(S& s, [[maybe_unused]] const typename S::scan_type& scan,
                                [[maybe_unused]] unsigned& skipped) {
  if constexpr (S::has_one_finisher) {
    return false;
  } else {
    constexpr unsigned least_quota = 64;
    const found_bucket first = s.shared.found.first;
    const found_bucket last = s.shared.found.last;
    const unsigned total = last.end - first.begin;
    const unsigned half = s.list.capacity / 2;
    const unsigned quota = S::wants_many ? max_of(ceil_div(total, s.blocks.count), least_quota) : 1;
    bool fits = S::in_first_block ? s.shared.most_held <= half : total <= s.inbox_entries();
    scan.each([&](const found_bucket& own) {
      if (own.number - first.number > last.number - first.number || own.end == own.begin) return;
      const unsigned begin = own.begin - first.begin;
      const unsigned taker = begin / quota;
      s.list.counters[own.number] += S::in_first_block ? (taker << 16) + half + begin % quota : begin;
      fits &= begin % quota + own.end - own.begin <= (S::in_first_block ? half : s.list.capacity);
      if (taker != s.blocks.rank) return;
      arch::atomic_min(&s.shared.own_begin, begin);
      arch::atomic_max(&s.shared.own_end, own.end - first.begin);
    });
    if (arch::sync_block_any(!fits)) return false;
    s.list.distribute(s.held, first.number, last.number, [&](unsigned at, unsigned slot) {
      if constexpr (S::in_first_block) {
        entry_array<typename S::item>{s.in_block(s.list.entries.cells, at >> 16)}.set(at & 0xffffU,
                                                                                      s.list.entries.get(slot));
      } else {
        s.shared.common.inbox.set(at, s.list.entries.get(slot));
      }
    });
    if (S::block().is_root()) s.shrink_bracket();
    s.blocks.sync();
    skipped = s.shared.own_begin;
    s.held = max_of(s.shared.own_end, skipped) - skipped;
    detail::receive_entries(s,
                            S::in_first_block ? entry_array<typename S::item>{s.list.entries.cells}
                                              : entry_array<typename S::item>{s.shared.common.inbox.cells},
                            S::in_first_block ? half + skipped - s.blocks.rank * quota : skipped);
    return true;
  }
}

}  // namespace cohort::detail
