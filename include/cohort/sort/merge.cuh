// A merge sort through scratch, in which each thread finds its interval of a merge by the merge path. It serves any
// team in a block, any order and any data, in O(n log n).
#pragma once

#include <cohort/sort/networks.cuh>
#include <cohort/transport/permute.cuh>

namespace cohort::detail {

// Gives this thread the N records from position `own_begin` on of the merge of the sorted runs [begin, middle) and
// [middle, end). `read(index)` gives a record of those runs.
template <class Order, class Read, class Record, size_t N>
COHORT_DEVICE void merge_own_interval(const Order& order, Read read, unsigned begin, unsigned middle, unsigned end,
                                      unsigned own_begin, cuda::std::array<Record, N>& records) {
  // Search the diagonal for how many of the records before this thread's come from the left run.
  const unsigned diagonal = own_begin + middle;  // left + right stays at this
  unsigned left = max_of(diagonal, end + begin) - end;
  for (unsigned most = min_of(own_begin, middle); left < most;) {
    const unsigned probe = (left + most) / 2;
    if (order.before(read(diagonal - 1 - probe), read(probe))) {
      most = probe;
    } else {
      left = probe + 1;
    }
  }
  unsigned right = diagonal - left;

  Record a = read(min_of(left, end - 1));
  Record b = read(min_of(right, end - 1));
  COHORT_UNROLL
  for (unsigned k = 0; k < N; ++k) {
    const bool from_right = right < end && (left >= middle || order.before(b, a));
    records[k] = detail::choose(from_right, b, a);
    right += from_right ? 1 : 0;
    left += from_right ? 0 : 1;
    const Record next = read(min_of(from_right ? right : left, end - 1));
    a = detail::choose(from_right, a, next);
    b = detail::choose(from_right, next, b);
  }
}

// Whether each thread or each warp sorts one of the first runs, in its registers.
enum class first_runs : unsigned char { threads, warps };

template <class Record, size_t N>
using merge_layout = per_thread<Record, N>;

// Sorts the records, into the arrangement of `target`. Threads from rank `used` on, if there are any, must already hold
// the records that sort last.
template <first_runs First, class Team, class Memory, class Order, class Record, size_t N, class Target>
COHORT_DEVICE void merge_sort(const Team& team, const Memory& memory, const Order& order,
                              cuda::std::array<Record, N>& records, const Target& target,
                              unsigned used = largest_block) {
  const auto tile = merge_layout<Record, N>::in(team, memory);
  constexpr auto n = static_cast<unsigned>(N);
  const unsigned own_begin = team.thread_rank() * n;
  const unsigned total = team.size() * n;
  const auto read = [&](unsigned index) { return tile.get(detail::swizzled<Record, N>(index)); };
  const auto post = [&] {
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) tile.set(detail::swizzled<Record, N>(own_begin + k), records[k]);
    team.sync_aligned();
  };

  if constexpr (First == first_runs::warps) {
    detail::sort_lanes(warp_team<Team>{}, order, records);
  } else {
    detail::sort_own(order, records);
  }
  COHORT_NO_UNROLL
  for (unsigned width = First == first_runs::warps ? warp_size : 1; width < min_of(team.size(), used); width *= 2) {
    post();
    const unsigned begin = (team.thread_rank() & (0 - 2 * width)) * n;
    detail::merge_own_interval(order, read, begin, min_of(begin + width * n, total),
                               min_of(begin + 2 * width * n, total), own_begin, records);
    team.sync_aligned();
  }
  if constexpr (Target::stripes > 1) {
    post();
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) records[k] = read(target.position(k));
    team.sync_aligned();
  }
}

// Whether the result of `merge_sort` has each record exactly once. With a comparison that contradicts itself, two
// threads may have taken the same record. To find that out, each record claims the position that it came from. It syncs
// the team last.
template <class Team, class Memory, class Key, size_t N, class Target>
COHORT_DEVICE bool has_each_record_once(const Team& team, const Memory& memory,
                                        const cuda::std::array<tagged<Key>, N>& records, const Target& target) {
  const auto tile = merge_layout<tagged<Key>, N>::in(team, memory);
  const auto claim_of = [&](unsigned position) { return reinterpret_cast<unsigned*>(tile.address(position)); };
  unsigned* failed = claim_of(0) + 1;
  COHORT_UNROLL
  for (unsigned k = 0; k < N; ++k) detail::write_cell(claim_of(k * team.size() + team.thread_rank()), 0U);
  if (team.is_root()) detail::write_cell(failed, 0U);
  team.sync_aligned();

  bool clashes = false;
  COHORT_UNROLL
  for (unsigned k = 0; k < N; ++k) {
    if (target.holds(k))
      clashes |= records[k].tag >= target.count || arch::atomic_exchange(claim_of(records[k].tag), 1) != 0;
  }
  if (clashes) arch::atomic_or(failed, 1);
  team.sync_aligned();
  const bool is_whole = detail::read_cell<unsigned>(failed) == 0;
  team.sync_aligned();
  return is_whole;
}

}  // namespace cohort::detail
