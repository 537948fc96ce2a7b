// Sorting networks: Batcher's odd-even merge sort in one thread's registers, and a bitonic network across the lanes of
// a warp. They need no scratch.
#pragma once

#include <cohort/sort/records.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort::detail {

// Whichever of two records sorts first, or with `last` the other one.
template <class Order, class Record>
COHORT_DEVICE Record keep_one([[maybe_unused]] const Order& order, const Record& own, const Record& other, bool last) {
  if constexpr (is_same_v<Record, unsigned>) {
    return last ? max_of(own, other) : min_of(own, other);  // one instruction
  } else {
    return detail::choose(order.before(other, own) != last, other, own);
  }
}

// A compare-exchange: afterwards `a` does not sort after `b`.
template <class Order, class Record>
COHORT_DEVICE void put_in_order([[maybe_unused]] const Order& order, Record& a, Record& b) {
  const Record old_a = a;
  if constexpr (is_same_v<Record, unsigned>) {
    a = min_of(a, b);
    b = max_of(old_a, b);
  } else if constexpr (is_same_v<Record, uint64_t> && !Order::compares_as_double) {
    // The exclusive-or recovers the maximum, which would otherwise take a comparison of its own.
    a = min_of(a, b);
    b ^= old_a ^ a;
  } else {
    const bool exchanged = order.before(b, a);
    a = detail::choose(exchanged, b, a);
    b = detail::choose(exchanged, old_a, b);
  }
}

// Sorts one thread's records by Batcher's odd-even merge sort, for any N. Each instantiation is one layer of the
// network: it compares records `Distance` apart, as a step in merging sorted runs of length `Run`.
template <unsigned Run = 1, unsigned Distance = 1, class Order, class Record, size_t N>
COHORT_DEVICE void sort_own([[maybe_unused]] const Order& order,
                            [[maybe_unused]] cuda::std::array<Record, N>& records) {
  if constexpr (Run < N) {
    COHORT_UNROLL
    for (unsigned low = 0; low + Distance < N; ++low) {
      const bool paired = ((low & Distance) != 0) == (Distance != Run);
      if (paired && low / (2 * Run) == (low + Distance) / (2 * Run)) {
        detail::put_in_order(order, records[low], records[low + Distance]);
      }
    }
    detail::sort_own<(Distance == 1 ? 2 * Run : Run), (Distance == 1 ? 2 * Run : Distance / 2)>(order, records);
  }
}

// Sorts a bitonic sequence whose length is a power of two.
template <class Order, class Record, size_t N>
COHORT_DEVICE void sort_own_bitonic(const Order& order, cuda::std::array<Record, N>& records) {
  COHORT_UNROLL
  for (unsigned distance = N / 2; distance > 0; distance /= 2) {
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if ((k & distance) == 0) detail::put_in_order(order, records[k], records[k | distance]);
    }
  }
}

// Which of a partner's records is compared with record k: its record k, or its record N - 1 - k.
enum class pairing : unsigned char { straight, mirrored };

// The `value` of the member whose rank is this one's ^ `mask`. It is meaningless if there is no such member.
template <class Team, class T>
COHORT_DEVICE T read_partner(const Team& team, const T& value, unsigned mask) {
  if constexpr (Team::lane_tile || Team::whole_warps) {
    return detail::move_lanes<lane_move::butterfly>(team.mask(), value, mask);
  } else {
    const unsigned rank = team.thread_rank();
    return detail::read_lane(team, value, (rank ^ mask) < team.size() ? rank ^ mask : rank);
  }
}

// A compare-exchange of each record with one of the member whose rank is this one's ^ `mask`. The lower rank keeps the
// record that sorts first.
template <pairing How, class Team, class Order, class Record, size_t N>
COHORT_DEVICE void trade_records(const Team& team, const Order& order, cuda::std::array<Record, N>& records,
                                 unsigned mask) {
  const unsigned rank = team.thread_rank();
  const bool paired = Team::lane_tile || (rank ^ mask) < team.size();
  const bool upper = (rank ^ mask) < rank;
  const auto offered = detail::generate<N>(
      [&](unsigned k) { return detail::read_partner(team, records[How == pairing::mirrored ? N - 1 - k : k], mask); });
  if constexpr (is_user_order<Order>) {
    // A user's comparison might give the two partners different answers, so the lower rank decides for both.
    cuda::std::array<unsigned, ceil_div(N, 32)> own{};
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) own[k / 32] |= paired && order.before(offered[k], records[k]) ? 1U << k % 32 : 0;
    const auto theirs = detail::read_partner(team, own, mask);
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      const unsigned j = How == pairing::mirrored ? N - 1 - k : k;
      const unsigned trades = upper ? theirs[j / 32] >> j % 32 : own[k / 32] >> k % 32;
      records[k] = detail::choose((trades & 1U) != 0, offered[k], records[k]);
    }
  } else if (paired) {
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) records[k] = detail::keep_one(order, records[k], offered[k], upper);
  }
}

// Sorts the records of a team within a warp, into the blocked arrangement. In this form of the bitonic network every
// comparison puts the lesser record at the lower position, so missing lanes act as records that sort last. If N is not
// a power of two, each step merges the sorted records of two threads, and gives each thread one half.
template <unsigned Width = 2, class Team, class Order, class Record, size_t N>
COHORT_DEVICE void sort_lanes([[maybe_unused]] const Team& team, const Order& order,
                              cuda::std::array<Record, N>& records) {
  constexpr bool bitonic = is_power_of_two(N);
  if constexpr (Width == 2) detail::sort_own(order, records);
  if constexpr (Team::kind != reach::self && Width / 2 < Team::max_size) {
    if constexpr (bitonic) {
      detail::trade_records<pairing::mirrored>(team, order, records, Width - 1);
      COHORT_UNROLL
      for (unsigned mask = Width / 4; mask > 0; mask /= 2)
        detail::trade_records<pairing::straight>(team, order, records, mask);
      detail::sort_own_bitonic(order, records);
    } else {
      COHORT_NO_UNROLL
      for (unsigned mask = Width - 1; mask > 0; mask = mask == Width - 1 ? Width / 4 : mask / 2) {
        detail::trade_records<pairing::mirrored>(team, order, records, mask);
        detail::sort_own(order, records);
      }
    }
    detail::sort_lanes<2 * Width>(team, order, records);
  }
}

}  // namespace cohort::detail
