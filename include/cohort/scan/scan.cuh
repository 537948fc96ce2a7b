// inclusive_scan and exclusive_scan: prefix folds, in the order of the positions.
//
// Every member calls, with the same operator and options. The operator must be associative, and need not commute. The
// scan of a value returns its result. Items are scanned in place, and those past `valid{n}` stay as they are. The
// results of a range go to an output, which may be the range itself, and are visible after the group's next sync.
// Groups larger than a warp sync.
#pragma once

#include <cohort/scan/options.cuh>
#include <cohort/scan/range.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

enum class scan_kind : unsigned char { inclusive, exclusive };

#define COHORT_NO_TOTAL_RULE "a scan of no data has no total with this operator; pass init{v}"

template <scan_kind Kind>
struct scan_verb : folding_verb {
  COHORT_USAGE("inclusive_scan(group, data[, op], options...) or inclusive_scan(group, range, out[, op], options...), "
               "and exclusive_scan likewise")
  COHORT_TAKES_SEGMENTS(scan_verb)

  // The output's type can widen a fold of numbers, so the scratch is sized for the widest such type.
  template <class Group, class Data, class... Extra>
  using scratch_layout =
      conditional_t<memory_range<Data>, tile_prefix_layout<team_t<Group>, widest_written_t<Data, Extra...>>,
                    either<folding_verb::scratch_layout<Group, Data, Extra...>,
                           fold_layout<team_t<Group>, widest_written_t<Data, Extra...>>>>;

  template <class Data, class Output, class... Args>
  using shape = mapping_shape<start_t<seen_t<Data, Args...>>, start_t<Output>,
                              typename fold_types<Data, written_to<Output>, Args...>::value>;

  template <group Group, any_data Data, class... Args>
    requires(!memory_range<Data> && !has_segments<Args...>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Data&& data, const Args&... args) const {
    detail::check_length<Data, ((!option<Args> && !number<Args> && !cuda::std::is_convertible_v<Args, const void*>) ||
                                ...)>();
    check_options<kinds::none, Args...>();
    detail::check_data<Data, Args...>();
    using traits = fold_traits<Data, written_in_place<Data>, Args...>;
    using value = typename traits::value;
    constexpr scan_mode mode = mode_for<Args...>;
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<fold_layout<team_t<Group>, value>>(team, args...);
    const auto where = cohort::arrangement_of<item_count<Data>>(team, args...);
    const auto op = traits::operator_in(args...);
    COHORT_REQUIRE((!mode.total || traits::is_sum || traits::has_init || never_empty<Data, Args...> || where.count > 0),
                   COHORT_NO_TOTAL_RULE);
    const partial<value> first = first_value<traits>(args...);

    if constexpr (items<Data>) {
      detail::report_total<traits>(true, detail::scan_items<traits, mode>(team, data, where, first, op, memory),
                                   args...);
    } else {
      const value own = traits::lift(detail::copy_of(detail::item(data, 0)));
      const auto found = detail::scan_values<mode>(team, own, op, where.active(), memory);
      const value result = detail::choose(where.holds(0), detail::join(first, found.prefix, op).value, own);
      if constexpr (mode.total)
        detail::report_total<traits>(true, detail::join(first, {found.total, where.count > 0}, op), args...);
      return detail::convert<typename traits::result>(result);
    }
  }

  template <group Group, class Iterator, any_data Output, class... Args>
    requires(!has_segments<Args...>)
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto out = detail::as_output(output);
    check(kernel_checks(team), data, out, args...);
    detail::arrange_data(team, data, args...);
    auto sweep = detail::sweep_by<typename shape<range<Iterator>, decltype(out), Args...>::value>(team, args...);
    // A long tile would leave a short range to a few of a grid's SMs, and they would do all of a transform's loads.
    if constexpr (team_t<Group>::grid_blocks && given<kinds::transform, Args...>) {
      auto spread = sweep.one_element_each();
      if (data.count <= team.size()) return run(spread, data, out, args...);
    }
    run(sweep, data, out, args...);
  }

  COHORT_RULES_FOR(class Iterator, any_data Output, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data, const Output& out,
                                       const Args&... /*args*/) {
    check_options<typename Checks::own_options, Args...>();
    detail::check_mapped(checks, data, out);
    using types = fold_types<range<Iterator>, written_to<Output>, Args...>;
    constexpr bool always_has_total = types::has_init || folds_nothing<typename types::given_op, typename types::value>;
    COHORT_RULE(checks, (!given<kinds::total, Args...> || always_has_total || data.count > 0), COHORT_NO_TOTAL_RULE);
  }

  template <class Sweep, class Iterator, class Output, class... Args>
  COHORT_DEVICE static void run(Sweep& sweep, const range<Iterator>& data, const Output& out, const Args&... args) {
    using traits = fold_traits<range<Iterator>, written_to<Output>, Args...>;
    const auto folded =
        detail::scan_range<traits, mode_for<Args...>>(sweep, detail::as_seen(data, args...), detail::start_of(out),
                                                      first_value<traits>(args...), traits::operator_in(args...));
    detail::report_total<traits>(sweep.reports(), folded, args...);
  }

  // The value that the scan starts from: `init`, zero for an exclusive sum without it, or else nothing.
  template <class Traits, class... Args>
  COHORT_DEVICE static partial<typename Traits::value> first_value([[maybe_unused]] const Args&... args) {
    static_assert(Kind == scan_kind::inclusive || Traits::has_init || Traits::is_sum,
                  "cohort: an exclusive scan that is not a sum needs a first value; pass init{v}, or for a sum leave "
                  "the operator out");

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

  template <class Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(detail::only_options<
                      kinds::of<Allowed, kinds::operand, kinds::init, kinds::total, kinds::reverse, kinds::commutative,
                                kinds::valid, kinds::arrangement, kinds::transform, kinds::memory>,
                      Args...>(),
                  "cohort: the options of a scan are init, total, reverse, commutative, valid, striped, transform, "
                  "scratch and workspace");
  }
};

}  // namespace detail

// inclusive_scan(g, data[, op], options...): each position gets the fold of `init`, those before it, and itself.
// A range is followed by its output: inclusive_scan(g, range, out[, op], options...).
COHORT_CONSTANT detail::scan_verb<detail::scan_kind::inclusive> inclusive_scan{};

// exclusive_scan(g, data[, op], options...): each position gets the fold of `init` and those before it. Only a sum may
// leave `init` out.
COHORT_CONSTANT detail::scan_verb<detail::scan_kind::exclusive> exclusive_scan{};

}  // namespace cohort::inline COHORT_ABI
