// The scan of several items a thread on any team. It goes a stripe at a time, where a stripe is one chunk of
// `Arrangement::run` consecutive items from every thread. Blocked items form a single stripe. Each thread folds its
// chunk, the team scans those folds, and each thread then scans its chunk from its prefix.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort::detail {

// Stands in for `fold_traits` when the items already have the type in which they are folded.
template <class T, class Op>
struct lifted_traits {
  using element = T;
  using value = T;
  using op = Op;

  COHORT_DEVICE static T lift(const T& element_value) { return element_value; }
};

// Scans in place the chunk of a thread's items that starts at item `first`. `before` is the fold of all that precedes
// it.
template <class Traits, scan_mode Mode, class Items, class Arrangement>
COHORT_DEVICE void scan_own(Items& data, const Arrangement& where, unsigned first,
                            partial<typename Traits::value> before, const typename Traits::op& op) {
  COHORT_UNROLL
  for (unsigned step = 0; step < Arrangement::run; ++step) {
    const unsigned k = first + (Mode.is_backward() ? Arrangement::run - 1 - step : step);
    if (!where.holds(k)) continue;
    const auto through = detail::join(before, {Traits::lift(detail::copy_of(detail::item(data, k))), true}, op);
    detail::set_item(data, k, detail::convert<typename Traits::element>(Mode.inclusive ? through.value : before.value));
    detail::overwrite(before, through);
  }
}

// Scans the team's items in place, starting from `carry`. If `Mode.total` is set, it returns the fold of `carry` and
// all the items.
template <class Traits, scan_mode Mode, class Team, class Items, class Arrangement, class Memory>
COHORT_DEVICE partial<typename Traits::value> scan_items(const Team& team, Items& data, const Arrangement& where,
                                                         partial<typename Traits::value> carry,
                                                         const typename Traits::op& op, const Memory& memory) {
  constexpr unsigned stripes = Arrangement::stripes;
  constexpr unsigned run = Arrangement::run;
  constexpr scan_mode of_threads{.order = Mode.order, .total = Mode.total || stripes > 1};
  COHORT_UNROLL
  for (unsigned step = 0; step < stripes; ++step) {
    const unsigned stripe = Mode.is_backward() ? stripes - 1 - step : step;
    const auto own = detail::fold_own<Traits, Mode.order>(data, where, stripe * run, run, op);
    const auto active = where.active(stripe);
    const auto found = detail::scan_values<of_threads>(team, own, op, active, memory);
    detail::scan_own<Traits, Mode>(data, where, stripe * run, detail::join(carry, found.prefix, op), op);
    if constexpr (of_threads.total)
      detail::overwrite(carry, detail::join(carry, {found.total, detail::is_among(0U, active)}, op));
  }
  return carry;
}

// Whether item k is the one at which a scan starts.
template <direction Order, class Arrangement>
COHORT_DEVICE bool starts_scan(const Arrangement& where, unsigned k) {
  if constexpr (Order == direction::forward) {
    return k == 0 && where.rank == 0;
  } else if constexpr (Arrangement::full) {
    return k + 1 == Arrangement::stripes * Arrangement::run && where.rank + 1 == where.size;
  } else {
    return where.position(k) + 1 == where.count;
  }
}

}  // namespace cohort::detail
