// Scanning the items of any team, a row at a time.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort::detail {

// In the place of `fold_traits`, for items that are accumulators already.
template <class T, class Op>
struct lifted_traits {
  using element = T;
  using value = T;
  using op = Op;

  COHORT_DEVICE static T lift(const T& element_value) { return element_value; }
};

// Scans one row of a thread's items, given what came before them.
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

// Scans in place, after `carry`. If `Mode` asks for the total, it returns the fold of that and all the items.
template <class Traits, scan_mode Mode, class Team, class Items, class Arrangement, class Memory>
COHORT_DEVICE partial<typename Traits::value> scan_items(const Team& team, Items& data, const Arrangement& where,
                                                         partial<typename Traits::value> carry,
                                                         const typename Traits::op& op, const Memory& memory) {
  constexpr unsigned rows = Arrangement::rows;
  constexpr unsigned run = Arrangement::run;
  constexpr scan_mode of_threads{.order = Mode.order, .total = Mode.total || rows > 1};
  COHORT_UNROLL
  for (unsigned step = 0; step < rows; ++step) {
    const unsigned row = Mode.is_backward() ? rows - 1 - step : step;
    const auto own = detail::fold_own<Traits, Mode.order>(data, where, row * run, run, op);
    const auto active = where.active(row);
    const auto found = detail::scan_values<of_threads>(team, own, op, active, memory);
    detail::scan_own<Traits, Mode>(data, where, row * run, detail::join(carry, found.prefix, op), op);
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
    return k + 1 == Arrangement::rows * Arrangement::run && where.rank + 1 == where.size;
  } else {
    return where.position(k) + 1 == where.count;
  }
}

}  // namespace cohort::detail
