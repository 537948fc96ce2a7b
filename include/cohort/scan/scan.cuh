// Prefix folds in position order.
//
// Every member calls, with the same operator and options. The operator must be associative, nothing more. A value is
// returned; items change in place. Positions past `valid{n}` are left as they were. Groups larger than a warp sync.
#pragma once

#include <cohort/scan/values.cuh>

namespace cohort {

// Receives, in every member, the fold of `init` and all the data. It may be the variable that `init` came from.
template <class T>
struct total {
  static constexpr unsigned cohort_option = detail::kinds::total;
  T& target;
};

template <class T>
total(T&) -> total<T>;

// Scan the valid positions from last to first.
COHORT_CONSTANT detail::flag_option<detail::kinds::reverse> reverse{};

namespace detail {

enum class scan_kind : unsigned char { inclusive, exclusive };

// Scans one row of a thread's items, given what came before them.
template <class Traits, scan_kind Kind, direction Order, class Items, class Arrangement>
COHORT_DEVICE void scan_own(Items& data, const Arrangement& where, unsigned first,
                            partial<typename Traits::value> before, const typename Traits::op& op) {
  COHORT_UNROLL
  for (unsigned step = 0; step < Arrangement::run; ++step) {
    const unsigned k = first + (Order == direction::backward ? Arrangement::run - 1 - step : step);
    if (!where.holds(k)) continue;
    const auto through = detail::join(before, {Traits::lift(detail::copy_of(detail::item(data, k))), true}, op);
    detail::set_item(
        data, k,
        detail::convert<typename Traits::element>(Kind == scan_kind::inclusive ? through.value : before.value));
    detail::overwrite(before, through);
  }
}

template <scan_kind Kind>
struct scan_verb : folding_verb {
  COHORT_USAGE("inclusive_scan(group, data[, op], options...), and exclusive_scan likewise")

  template <group Group, any_data Data, class... Args>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Data&& data, const Args&... args) const {
    detail::check_held<Data, ((!option<Args> && !number<Args>) || ...)>();
    static_assert(detail::only_options<kinds::operand | kinds::init | kinds::total | kinds::reverse |
                                           kinds::commutative | kinds::valid | kinds::arrangement | kinds::memory,
                                       Args...>(),
                  "cohort: the options of a scan are init, total, reverse, commutative, valid, striped, scratch and "
                  "workspace");
    detail::check_items<Data, Args...>();
    using traits = fold_traits<Data, Args...>;
    using value = typename traits::value;
    constexpr bool inclusive = Kind == scan_kind::inclusive;
    static_assert(inclusive || traits::has_init || traits::is_sum,
                  "cohort: an exclusive scan that is not a sum needs a first value; pass init{v}, or for a sum leave "
                  "the operator out");
    constexpr direction order = has_option<reverse, Args...> ? direction::backward : direction::forward;
    constexpr bool wants_total = given<kinds::total, Args...>;

    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...);
    const auto where = cohort::arrangement_of<item_count<Data>>(team, args...);
    const auto op = traits::operator_in(args...);
    partial<value> carry = detail::initial<traits>(args...);
    if constexpr (!inclusive && !traits::has_init) detail::overwrite(carry, {value{}, true});
    COHORT_CHECK(!wants_total || traits::is_sum || carry.any || where.count > 0,
                 "a scan of no data has no total; pass init{v}");
    const auto report_total = [&] {
      if constexpr (wants_total) {
        auto& target = detail::pick<kinds::total>(args...).target;
        using stated = remove_cvref_t<decltype(target)>;
        static_assert(detail::holds_all<stated, typename traits::stated>(),
                      "cohort: total would narrow the result; give it the accumulator's type");
        const auto folded = detail::convert<stated>(detail::choose(carry.any, carry.value, detail::blank<value>()));
        if (carry.any) {
          target = folded;
        } else {
          detail::overwrite(target, folded);
        }
      }
    };

    if constexpr (items<Data>) {
      constexpr unsigned rows = decltype(where)::rows;
      constexpr unsigned run = decltype(where)::run;
      constexpr scan_mode mode{.order = order, .total = wants_total || rows > 1};
      COHORT_UNROLL
      for (unsigned step = 0; step < rows; ++step) {
        const unsigned row = order == direction::backward ? rows - 1 - step : step;
        const value own = detail::fold_own<traits, order>(data, where, row * run, run, op);
        const auto active = where.active(row);
        const auto found = detail::scan_values<mode>(team, own, op, active, memory);
        detail::scan_own<traits, Kind, order>(data, where, row * run, detail::join(carry, found.prefix, op), op);
        if constexpr (mode.total)
          detail::overwrite(carry, detail::join(carry, {found.total, detail::is_among(0U, active)}, op));
      }
      report_total();
    } else {
      const value own = traits::lift(detail::copy_of(detail::item(data, 0)));
      constexpr scan_mode mode{.inclusive = inclusive, .order = order, .total = wants_total};
      const auto found = detail::scan_values<mode>(team, own, op, where.active(), memory);
      const value result = detail::choose(where.holds(0), detail::join(carry, found.prefix, op).value, own);
      if constexpr (wants_total) detail::overwrite(carry, detail::join(carry, {found.total, where.count > 0}, op));
      report_total();
      return detail::convert<typename traits::result>(result);
    }
  }
};

}  // namespace detail

// inclusive_scan(g, data[, op], options...): each position gets the fold of `init`, those before it, and itself.
COHORT_CONSTANT detail::warns_of_padding<detail::scan_verb<detail::scan_kind::inclusive>> inclusive_scan{};

// exclusive_scan(g, data[, op], options...): each position gets the fold of `init` and those before it. Only a sum may
// leave `init` out.
COHORT_CONSTANT detail::warns_of_padding<detail::scan_verb<detail::scan_kind::exclusive>> exclusive_scan{};

}  // namespace cohort
