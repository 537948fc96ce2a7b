// The last steps of a block in a selection: ranking the entries of the wanted buckets, and handing over the results as
// `deliver(i, key, position)`.
#pragma once

#include <cohort/select/selection.cuh>

namespace cohort::detail {

// Finds the two entries that cover the ends of `found.sought`, and stores their slots in `pivots`.
template <any_selection S>
COHORT_DEVICE void find_pivots(S& s) {
  const found_buckets& found = s.shared.found;
  const unsigned in_first = found.first.number == found.last.number ? 0 : found.first.end - found.first.begin;
  const unsigned count = in_first + found.last.end - found.last.begin;
  const auto place_of = [&](unsigned i) {
    return i < in_first ? found.first.begin + i : found.last.begin + i - in_first;
  };
  const auto read_mass = [&, of = s.mass_of()](unsigned i) {
    return of(s.list.entries.get(s.list.slot_at[place_of(i)]));
  };

  // Weights come from global memory, so they are cached in the array of the buckets' masses, which is no longer needed.
  if constexpr (S::is_weighted) {
    s.list.each(min_of(count, s.bucket_limit), [&](unsigned i) { s.masses[i] = wide_counter::of(read_mass(i)); });
    S::block().sync_aligned();
  }
  const auto mass = [&](unsigned i) {
    if constexpr (S::is_weighted) {
      if (i < s.bucket_limit) return s.masses[i].value();
    }
    return read_mass(i);
  };
  s.list.each(count, [&](unsigned i) {
    const found_bucket& own = i < in_first ? found.first : found.last;
    const unsigned at = place_of(i);
    const unsigned slot = s.list.slot_at[at];
    const uint64_t before = saturating_plus{}(
        own.mass_before,
        s.list.mass_before(slot, own.begin, own.end, [&](unsigned other) { return mass(other - at + i); }));
    const auto has = [&](uint64_t sought) { return sought >= before && sought - before < mass(i); };
    if (has(found.sought.first)) arch::atomic_exchange(&s.shared.pivots[0], slot);
    if (has(found.sought.last)) arch::atomic_exchange(&s.shared.pivots[1], slot);
  });
}

template <any_selection S, class Deliver>
COHORT_DEVICE void hand_over(S& s, uint64_t rank, const typename S::item& result, const Deliver& deliver) {
  if constexpr (!S::order_type::is_consistent) s.delivered_prints += detail::fingerprint(result.index()) >> 32;
  deliver(rank, s.order.decode(result.key()), result.index());
}

// Ranks the entries within their buckets, and delivers them as the results from number `first` on. If an order that
// contradicts itself gives two entries the same rank, all the entries keep the places that `distribute` gave them.
template <any_selection S, class Deliver>
COHORT_DEVICE void deliver_ranks(S& s, uint64_t first, uint64_t k, const Deliver& deliver) {
  const unsigned placed = s.shared.found.last.end;
  unsigned disorder = 0;
  s.list.each(placed, [&](unsigned at) {
    const unsigned slot = s.list.slot_at[at];
    const unsigned bucket = s.list.labels[slot];
    const unsigned begin = bucket == 0 ? 0 : s.list.counters[bucket - 1];
    const bool is_ranked = s.needs_order || bucket == s.shared.found.last.number;
    const unsigned rank = is_ranked ? begin + s.list.mass_before(slot, begin, s.list.counters[bucket],
                                                                 [](unsigned /*other*/) { return 1U; })
                                    : at;
    s.list.labels[slot] = static_cast<unsigned short>(S::list_type::ranked | rank);
    if constexpr (!S::order_type::is_consistent)
      disorder += (detail::fingerprint(rank) >> 32) - (detail::fingerprint(at) >> 32);
  });
  if constexpr (!S::order_type::is_consistent) arch::atomic_add(&s.shared.disorder, disorder);
  S::block().sync_aligned();
  s.list.each(s.shared.disorder == 0 ? s.held : 0, [&](unsigned slot) {
    const unsigned rank = s.list.labels[slot] ^ S::list_type::ranked;
    if (rank < placed) s.list.slot_at[rank] = static_cast<unsigned short>(slot);
  });
  S::block().sync_aligned();
  const uint64_t end = S::has_one_finisher ? min_of(k, S::block().size()) : k;
  s.list.each(static_cast<unsigned>(min_of(end - first, s.held)), [&](unsigned rank) {
    detail::hand_over(s, first + rank, s.list.entries.get(s.list.slot_at[rank]), deliver);
  });
}

// In a cluster, each thread outside the first block fetches the result of its own rank from that block. The team syncs.
template <any_selection S, class Deliver>
COHORT_DEVICE void deliver_to_other_blocks(S& s, uint64_t k, const Deliver& deliver) {
  s.blocks.sync();
  const unsigned rank = s.blocks.rank * S::block().size() + S::block().thread_rank();
  if (s.blocks.rank > 0 && rank < k)
    detail::hand_over(s, rank, s.inbox().get(s.in_block(s.list.slot_at, 0)[rank]), deliver);
  s.blocks.sync();
}

// Delivers the first k elements of the data. This is for an order that contradicts itself, where any distinct elements
// will do. Each thread reads its first element before any result is written.
template <any_selection S, class Data, class Deliver>
COHORT_DEVICE void deliver_first_elements(S& s, const Data& data, uint64_t k, const Deliver& deliver) {
  const uint64_t threads = uint64_t{s.blocks.count} * S::block().size();
  uint64_t rank = uint64_t{s.blocks.rank} * S::block().size() + S::block().thread_rank();
  typename S::key_type own = detail::read_element(data.first, min_of(rank, k - 1));
  S::block().sync_aligned();
  if (s.blocks.count > 1) s.blocks.sync();
  COHORT_NO_UNROLL
  while (rank < k) {
    deliver(rank, own, static_cast<typename S::index_type>(rank));
    rank += threads;
    if (rank < k) detail::overwrite(own, detail::read_element(data.first, rank));
  }
}

}  // namespace cohort::detail
