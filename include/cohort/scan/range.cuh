// The scan of a range, as a job for a sweep (see scan/sweep.cuh). `digest` scans each warp tile on its own. A round
// later, `deliver` joins those prefixes to the fold of everything before the warp tile, and writes them.
#pragma once

#include <cohort/scan/items.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort::detail {

template <class Traits, scan_mode Mode, class Sweep, class Input, class Output>
struct scan_job : mapping_job<Sweep, Input, Output, typename Traits::value, typename Traits::op, Mode.order> {
  using T = typename Traits::value;
  static constexpr unsigned n = scan_job::items;

  struct scanned_warp_tile {
    cuda::std::array<T, n> prefixes;
    T total;
  };

  template <class WarpTile>
  COHORT_DEVICE scanned_warp_tile digest(const WarpTile& warp_tile,
                                         const cuda::std::array<iterated_t<Input>, n>& loaded) const {
    auto prefixes = detail::generate<n>([&](unsigned k) {
      return warp_tile.where.holds(k) ? Traits::lift(detail::convert<typename Traits::element>(loaded[k]))
                                      : detail::blank<T>();
    });
    constexpr scan_mode with_total{.inclusive = Mode.inclusive, .order = Mode.order, .total = true};
    const auto total = detail::scan_items<lifted_traits<T, typename Traits::op>, with_total>(
        warp_tile.lanes, prefixes, warp_tile.where, detail::empty_fold<T>(this->op), this->op, absent{});
    return {prefixes, total.value};
  }

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const scanned_warp_tile& kept,
                             const partial<T>& in_tile) const {
    constexpr bool starts_blank = !Mode.inclusive && !has_identity<typename Traits::op, T>;
    const partial<T> before = detail::join(this->carry, in_tile, this->op);
    const auto results = detail::generate<n>([&](unsigned k) {
      const bool any =
          warp_tile.where.holds(k) && !(starts_blank && detail::starts_scan<Mode.order>(warp_tile.where, k));
      return detail::convert<typename Traits::result>(detail::join(before, {kept.prefixes[k], any}, this->op).value);
    });
    detail::write_held_items(detail::advanced(this->out, warp_tile.begin), results, warp_tile.where);
  }
};

// Scans `data` into `out`, starting from `carry`. Returns the fold of `carry` and all the data, at least in the thread
// for which `sweep.reports()` is true.
template <class Traits, scan_mode Mode, class Sweep, class Iterator, class Output>
COHORT_DEVICE partial<typename Traits::value> scan_range(Sweep& sweep, const range<Iterator>& data, const Output& out,
                                                         const partial<typename Traits::value>& carry,
                                                         const typename Traits::op& op) {
  using T = typename Traits::value;
  using job = scan_job<Traits, Mode, Sweep, decltype(data.first), Output>;
  job scan{{data.first, out, op, detail::join(detail::empty_fold<T>(op), carry, op)}};
  job::sweep_all(sweep, data.count, scan);
  return {scan.carry.value, carry.any || data.count > 0};
}

}  // namespace cohort::detail
