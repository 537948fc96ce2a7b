// A sorted list of the best records that a full warp has been offered, held in its lanes' registers. Records enter by
// insertion, or by a bitonic merge.
#pragma once

#include <cohort/sort/networks.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// Each lane holds `N` consecutive records, where `N` is a power of two. Only the first k of the list are sure to be
// right.
template <class Warp, class Order, size_t N>
class warp_list {
 public:
  using record = typename Order::record;
  using records = cuda::std::array<record, N>;

  // The record of an empty place, which comes after all others.
  COHORT_DEVICE static record none() { return Order::make(~typename Order::bits{0}, ~0U); }

  // k is from 1 to 32 * N.
  COHORT_DEVICE explicit warp_list(unsigned k)
      : held(detail::generate<N>([](unsigned /*j*/) { return none(); })), k_(k) {}

  records held;

  // Record number `rank`, which may differ between the lanes.
  COHORT_DEVICE record operator[](unsigned rank) const {
    record found = detail::read_lane(Warp{}, held[0], rank / N);
    COHORT_UNROLL
    for (unsigned j = 1; j < N; ++j)
      found = detail::choose(rank % N == j, detail::read_lane(Warp{}, held[j], rank / N), found);
    return found;
  }

  // The k-th record. Only records that come before it can enter.
  COHORT_DEVICE const record& threshold() const { return threshold_; }

  // Call this after `held` has changed.
  COHORT_DEVICE void update_threshold() {
    record own = held[0];
    COHORT_UNROLL
    for (unsigned j = 1; j < N; ++j) own = detail::choose((k_ - 1) % N == j, held[j], own);
    threshold_ = detail::read_lane(Warp{}, own, (k_ - 1) / N);
  }

  // Each lane offers one record. If few come before the threshold, they are inserted one by one. Otherwise all are
  // sorted and merged into the list.
  COHORT_DEVICE void offer(const record& own) {
    constexpr unsigned few = 8;
    unsigned pending = arch::ballot(all_lanes, Order::before(own, threshold_));
    if (pending == 0) return;
    if (arch::popcount(pending) > few) {
      cuda::std::array<record, 1> stripe{own};
      detail::sort_lanes(Warp{}, Order{}, stripe);
      merge(warp_size, [&](unsigned rank) { return detail::read_lane(Warp{}, stripe[0], rank); });
    } else {
      COHORT_NO_UNROLL
      for (; pending != 0; pending &= pending - 1) insert(detail::read_lane(Warp{}, own, arch::lowest_bit(pending)));
    }
    update_threshold();
  }

  // Merges in `count` sorted records, which every lane reads as `other(rank)`. Each place takes the better of its own
  // record and the one at the mirrored place of the other list. That leaves the best of both lists as a bitonic
  // sequence, which a bitonic network sorts.
  template <class Other>
  COHORT_DEVICE void merge(unsigned count, Other other) {
    COHORT_UNROLL
    for (unsigned j = 0; j < N; ++j) {
      const unsigned rank = (warp_size - Warp::lane()) * N - 1 - j;
      const record image = other(min_of(rank, count - 1));
      held[j] = detail::choose((rank < count) & Order::before(image, held[j]), image, held[j]);
    }
    COHORT_UNROLL
    for (unsigned mask = warp_size / 2; mask > 0; mask /= 2)
      detail::trade_records<pairing::straight>(Warp{}, Order{}, held, mask);
    detail::sort_own_bitonic(Order{}, held);
  }

 private:
  COHORT_DEVICE void insert(const record& newcomer) {
    record above = detail::move_lanes<lane_move::up>(all_lanes, held[N - 1], 1);
    bool is_past = Order::before(newcomer, above);
    is_past &= Warp::lane() > 0;
    COHORT_UNROLL
    for (unsigned j = 0; j < N; ++j) {
      const record own = held[j];
      const bool yields = Order::before(newcomer, own);
      held[j] = detail::choose(is_past, above, detail::choose(yields, newcomer, own));
      above = own;
      is_past = yields;
    }
  }

  unsigned k_;
  record threshold_ = none();
};

}  // namespace cohort::detail
