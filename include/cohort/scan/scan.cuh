// Prefix folds in position order.
//
// Every member calls, with the same operator and options. The operator must be associative, nothing more. A value is
// returned; items change in place, except past `valid{n}`; a range's results go to an output, which may be the range
// itself, and are visible after the group's next sync. Groups larger than a warp sync.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/scan/options.cuh>
#include <cohort/scan/range.cuh>

namespace cohort {
namespace detail {

enum class scan_kind : unsigned char { inclusive, exclusive };

// What a range is scanned as: with one of our operators and no `init`, the output's number if that holds its elements.
template <class Data, class Output, class... Args>
struct scanned_as {
  using type = Data;
};

template <class Data, number Wide, class... Args>
  requires(number<stated_t<Data, Args...>> && is_builtin<given_op_t<Data, Args...>> && !given<kinds::init, Args...> &&
           !is_bitwise<given_op_t<Data, Args...>> && detail::holds_all<Wide, stated_t<Data, Args...>>())
struct scanned_as<Data, Wide*, Args...> {
  using type = Wide;
};

template <scan_kind Kind>
struct scan_verb : folding_verb {
  COHORT_USAGE("inclusive_scan(group, data[, op], options...) or inclusive_scan(group, range, out[, op], options...), "
               "and exclusive_scan likewise")
  COHORT_TAKES_SEGMENTS(scan_verb)

  // A range of numbers may be scanned as the widest.
  template <class T>
  using swept_t = conditional_t<number<T> && sizeof(T) < sizeof(uint64_t), uint64_t, T>;

  template <class Group, class Data, class... Extra>
  using scratch_layout =
      conditional_t<memory_range<Data>, relay_layout<team_t<Group>, swept_t<grid_value<Data, Extra...>>>,
                    folding_verb::scratch_layout<Group, Data, Extra...>>;

  template <group Group, any_data Data, class... Args>
    requires(!memory_range<Data> && !has_segments<Args...>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Data&& data, const Args&... args) const {
    detail::check_length<Data, ((!option<Args> && !number<Args> && !cuda::std::is_convertible_v<Args, const void*>) ||
                                ...)>();
    check_call<Data, Args...>();
    using traits = fold_traits<Data, Args...>;
    using value = typename traits::value;
    constexpr scan_mode mode = mode_for<Args...>;
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...);
    const auto where = cohort::arrangement_of<item_count<Data>>(team, args...);
    const auto op = traits::operator_in(args...);
    const partial<value> first = first_value<traits>(where.count, args...);
    const auto total_option = detail::pick<kinds::total>(args..., absent{});

    if constexpr (items<Data>) {
      detail::report_total<traits>(team, total_option,
                                   detail::scan_items<traits, mode>(team, data, where, first, op, memory));
    } else {
      const value own = traits::lift(detail::copy_of(detail::item(data, 0)));
      const auto found = detail::scan_values<mode>(team, own, op, where.active(), memory);
      const value result = detail::choose(where.holds(0), detail::join(first, found.prefix, op).value, own);
      if constexpr (mode.total)
        detail::report_total<traits>(team, total_option, detail::join(first, {found.total, where.count > 0}, op));
      return detail::convert<typename traits::result>(result);
    }
  }

  template <group Group, class Iterator, any_data Output, class... Args>
    requires(!has_segments<Args...>)
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                const Args&... args) const {
    check_call<range<Iterator>, Args...>();
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, args...);
    auto out = detail::output_for(team, data, output);
    using traits = fold_traits<typename scanned_as<range<Iterator>, decltype(out), Args...>::type, Args...>;
    const auto memory = detail::memory_for<relay_layout<team_t<Group>, typename traits::value>>(team, args...);
    const uint64_t answerable = folds_nothing<typename traits::op, typename traits::value> ? 1 : data.count;
    const auto folded = detail::scan_range<traits, mode_for<Args...>>(team, detail::as_seen(data, args...), out,
                                                                      first_value<traits>(answerable, args...),
                                                                      traits::operator_in(args...), memory);
    detail::report_total<traits>(team, detail::pick<kinds::total>(args..., absent{}), folded);
  }

  template <class Traits, class... Args>
  COHORT_DEVICE static partial<typename Traits::value> first_value([[maybe_unused]] uint64_t count,
                                                                   const Args&... args) {
    static_assert(Kind == scan_kind::inclusive || Traits::has_init || Traits::is_sum,
                  "cohort: an exclusive scan that is not a sum needs a first value; pass init{v}, or for a sum leave "
                  "the operator out");
    COHORT_CHECK(!mode_for<Args...>.total || Traits::is_sum || Traits::has_init || count > 0,
                 "a scan of no data has no total; pass init{v}");
    if constexpr (Kind == scan_kind::exclusive && !Traits::has_init) {
      return {typename Traits::value{}, true};
    } else {
      return detail::initial<Traits>(args...);
    }
  }

 private:
  template <class... Args>
  static constexpr scan_mode mode_for{
      .inclusive = Kind == scan_kind::inclusive, .order = order_for<Args...>, .total = given<kinds::total, Args...>};

  template <class Data, class... Args>
  COHORT_CONSTEXPR static auto check_call() {
    static_assert(
        detail::only_options<kinds::operand | kinds::init | kinds::total | kinds::reverse | kinds::commutative |
                                 kinds::valid | kinds::arrangement | kinds::transform | kinds::memory,
                             Args...>(),
        "cohort: the options of a scan are init, total, reverse, commutative, valid, striped, transform, "
        "scratch and workspace");
    detail::check_data<Data, Args...>();
  }
};

}  // namespace detail

// inclusive_scan(g, data[, op], options...): each position gets the fold of `init`, those before it, and itself.
// A range is followed by its output: inclusive_scan(g, range, out[, op], options...).
COHORT_CONSTANT detail::warns_of_padding<detail::scan_verb<detail::scan_kind::inclusive>> inclusive_scan{};

// exclusive_scan(g, data[, op], options...): each position gets the fold of `init` and those before it. Only a sum may
// leave `init` out.
COHORT_CONSTANT detail::warns_of_padding<detail::scan_verb<detail::scan_kind::exclusive>> exclusive_scan{};

}  // namespace cohort
