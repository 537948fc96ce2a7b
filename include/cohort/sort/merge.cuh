// Merge sort through scratch: the path that serves any team in a block, any order and any data, in O(n log n).
#pragma once

#include <cohort/sort/networks.cuh>
#include <cohort/transport/permute.cuh>

namespace cohort::detail {

// The records that this thread has after merging the sorted runs [begin, middle) and [middle, end) of `tile`.
template <class Order, class Read, class Record, size_t N>
COHORT_DEVICE void merge_share(const Order& order, Read read, unsigned begin, unsigned middle, unsigned end,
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

// Who sorts the first runs, in registers.
enum class first_runs : unsigned char { threads, warps };

template <class Record, size_t N>
using merge_layout = per_thread<Record, N>;

// Leaves the records sorted, in the arrangement of `target`. Those of the threads from `used` on, if any, must be
// the last already.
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
    detail::merge_share(order, read, begin, min_of(begin + width * n, total), min_of(begin + 2 * width * n, total),
                        own_begin, records);
    team.sync_aligned();
  }
  if constexpr (Target::rows > 1) {
    post();
    COHORT_UNROLL
    for (unsigned k = 0; k < n; ++k) records[k] = read(target.position(k));
    team.sync_aligned();
  }
}

// Whether `merge_sort` has left each row once. With a comparison that contradicts itself, two threads may have taken
// the same record, so each record claims the slot that it came from. It syncs the team last.
template <class Team, class Memory, class Key, size_t N, class Target>
COHORT_DEVICE bool has_each_row_once(const Team& team, const Memory& memory,
                                     const cuda::std::array<tagged<Key>, N>& records, const Target& target) {
  const auto tile = merge_layout<tagged<Key>, N>::in(team, memory);
  const auto claim_of = [&](unsigned row) { return reinterpret_cast<unsigned*>(tile.address(row)); };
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
