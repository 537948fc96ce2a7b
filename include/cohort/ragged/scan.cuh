// Segmented scans, which start again in each segment. The segments come from `segments` or `rows`, or for any data from
// the options `heads` or `by_key`. The contract is that of the plain scans in scan/scan.cuh.
#pragma once

#include <cohort/ragged/reduce.cuh>
#include <cohort/ragged/runs.cuh>

namespace cohort::detail {

// The sweep's job (see scan/sweep.cuh) for the scan of a range with `heads` or `by_key`. Each warp tile is scanned on
// its own. A round later, the items before its first head are joined to the segment that earlier warp tiles left open.
template <unsigned Items, class Finder, class Input, class Traits, scan_kind Kind, class Output>
struct run_scanner {
  using T = typename Traits::value;
  using value = open_fold<T>;
  static constexpr direction order = direction::forward;
  static constexpr unsigned items = Items;
  static constexpr auto run = static_cast<unsigned>(gcd(items, longest_run_chunk));

  struct fetched {
    typename Finder::template loaded<items> marks;
    cuda::std::array<T, items> values;
  };

  struct digested {
    cuda::std::array<T, items> scanned;  // within the warp tile
    unsigned heads;
    unsigned first_head;  // the position of the warp tile's first head, or all ones if it has none
    value total;
  };

  Finder finder;
  Input in;
  Output out;
  restarting<typename Traits::op> op;
  partial<T> start;
  value carry{detail::blank<T>(), false, false};

  template <class WarpTile>
  COHORT_DEVICE fetched fetch(const WarpTile& warp_tile) const {
    const auto marks = finder.template fetch<items>(warp_tile);
    const auto elements = detail::read_items<items>(detail::advanced(in, warp_tile.begin), warp_tile.where);
    return {marks, detail::lift_items<T>(elements, warp_tile.where, 0, lift_element<Traits>{})};
  }

  template <class Start>
  COHORT_DEVICE void prefetch(Start begin) const {
    begin(finder.first);
    begin(in);
  }

  template <class WarpTile>
  COHORT_DEVICE digested digest(const WarpTile& warp_tile, fetched loaded) const {
    const restarts found = finder.template find<items>(warp_tile, loaded.marks);
    const unsigned own_first = found.heads == 0 ? ~0U : warp_tile.where.position(arch::lowest_bit(found.heads));
    const unsigned first_head = detail::reduce_lanes(warp_tile.lanes, own_first, minimum_op{}, everyone{});
    const T last = detail::scan_runs(warp_tile, loaded.values, found.heads, op.op);
    return {loaded.values,
            found.heads,
            first_head,
            {last, !found.ends_warp_tile, found.ends_warp_tile || first_head != ~0U}};
  }

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const digested& kept, const partial<value>& in_tile) const {
    const partial<T> open = detail::join({carry, true}, in_tile, op).value.fold();
    const unsigned continued = open.any ? kept.first_head : 0;
    const auto scanned = detail::generate<items>([&](unsigned k) {
      const bool continues = warp_tile.where.holds(k) && warp_tile.where.position(k) < continued;
      return detail::join(partial<T>{open.value, continues}, {kept.scanned[k], true}, op.op).value;
    });
    const unsigned heads = kept.heads | (!open.any && warp_tile.lanes.is_root() ? 1 : 0);
    detail::write_held_items(detail::advanced(out, warp_tile.begin),
                             detail::scan_results<Traits, Kind == scan_kind::inclusive>(
                                 warp_tile.lanes, scanned, warp_tile.where, heads, open.value, start, op.op),
                             warp_tile.where);
  }

  COHORT_DEVICE void advance(const value& total) { detail::overwrite(carry, op(carry, total)); }
};

template <scan_kind Kind>
struct in_segments<scan_verb<Kind>> : verb_base {
  COHORT_USAGE("inclusive_scan(group, segments or rows, out[, op], options...), or a plain scan with heads or by_key, "
               "and exclusive_scan likewise")

  // The type of a flag or key. In a scan of items, keys pass between threads too, so the scratch must be able to hold
  // one.
  template <class... Extra>
  using mark = element_t<decltype(picked_t<kinds::heads, Extra..., heads<bool>>::marks)>;

  template <class Data, class... Extra>
  using widest = open_fold<widest_written_t<flat_t<Data>, Extra...>>;

  template <class Data, class... Extra>
  using grid_value = conditional_t<!memory_range<Data> && (sizeof(mark<Extra...>) > sizeof(widest<Data, Extra...>)),
                                   mark<Extra...>, widest<Data, Extra...>>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = conditional_t<
      memory_range<Data>, tile_prefix_layout<team_t<Group>, grid_value<Data, Extra...>>,
      either<fold_layout<team_t<Group>, grid_value<Data, Extra...>>, fold_layout<team_t<Group>, unsigned>>>;

  template <class Data, class Output, class... Args>
  using folded_t = typename fold_types<flat_t<Data>, written_to<Output>, Args...>::value;

  template <class Data, class Output, class... Args>
  using shape =
      runs_shape<open_fold<folded_t<Data, Output, Args...>>,
                 destination_t<decltype(picked_t<kinds::heads, Args...>::marks)>, folded_t<Data, Output, Args...>>;

  template <group Group, ragged_data Form, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto out = detail::as_output(output);
    check(kernel_checks(team), form, out, args...);
    detail::arrange_form(team, form, args...);
    using layout = segments_layout<team_t<Group>, folded_t<Form, Output, Args...>>;
    run_on_form(team, detail::memory_for<layout>(team, args...), form, out, args...);
  }

  COHORT_RULES_FOR(ragged_data Form, any_data Output, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const Form& form, const Output& out,
                                       const Args&... /*args*/) {
    check_call<kinds::transform, Args...>();
    detail::check_form(checks, form);
    detail::check_mapped(checks, form.data, out);
    COHORT_RULE(checks, !detail::meets_offsets(form, out, form.data.count),
                "the output of a scan must lie apart from its offsets");
  }

  template <class Team, class Memory, class Form, class Output, class... Args>
  COHORT_DEVICE static void run_on_form(const Team& team, const Memory& memory, const Form& form, const Output& out,
                                        const Args&... args) {
    using traits = fold_traits<flat_t<Form>, written_to<Output>, Args...>;
    constexpr direction order = order_for<Args...>;
    const uint64_t count = form.data.count;
    const auto in = detail::as_seen(form.data, args...).first;
    detail::scan_segments<traits, Kind == scan_kind::inclusive>(
        team, detail::in_order<order>(in, count), offsets_in<order>(detail::bounds_with_gaps(form), count),
        detail::in_order<order>(detail::start_of(out), count), start_of_segment<traits>(args...),
        traits::operator_in(args...), memory);
  }

  template <group Group, class Iterator, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto out = detail::as_output(output);
    check(kernel_checks(team), data, out, args...);
    detail::arrange_data(team, data, args...);
    auto sweep = detail::sweep_by<typename shape<range<Iterator>, Output, Args...>::value>(team, args...);
    run(sweep, data, out, args...);
  }

  COHORT_RULES_FOR(class Iterator, any_data Output, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data, const Output& out,
                                       const Args&... args) {
    check_call<kinds::of<kinds::heads, kinds::transform>, Args...>();
    detail::check_mapped(checks, data, out);
    const auto option = detail::pick<kinds::heads>(args...);
    static_assert(indexable<decltype(option.marks)>,
                  "cohort: for a range, heads and by_key take memory: a pointer, an iterator, a span or a range");
    const auto marks = detail::as_memory(option.marks);
    COHORT_RULE(checks, detail::has_room(marks, data.count), "heads and by_key need a flag or a key for each element");
    checks.reads(detail::first_of(marks, data.count), "the flags or keys");
    COHORT_RULE(checks, !detail::overlaps<overlap::partial>(out, marks, data.count),
                "the output of a scan overlaps its flags or keys; it may be exactly those, or else must lie apart");
  }

  template <class Sweep, class Iterator, class Output, class... Args>
  COHORT_DEVICE static void run(Sweep& sweep, const range<Iterator>& data, const Output& output, const Args&... args) {
    using traits = fold_traits<range<Iterator>, written_to<Output>, Args...>;
    constexpr direction order = order_for<Args...>;
    constexpr unsigned n = shape<range<Iterator>, Output, Args...>::template items<Sweep>;
    const auto option = detail::pick<kinds::heads>(args...);
    const auto given_marks = detail::start_of(detail::as_memory(option.marks));
    auto marks = detail::in_order<order>(given_marks, data.count);
    auto in = detail::in_order<order>(detail::as_seen(data, args...).first, data.count);
    auto out = detail::in_order<order>(detail::start_of(output), data.count);
    auto goes_on = detail::run_test_in<order>(args...);
    using finder = restart_finder<decltype(option)::how, order, decltype(marks), decltype(goes_on)>;
    run_scanner<n, finder, decltype(in), traits, Kind, decltype(out)> job{
        {marks, data.count, goes_on}, in, out, {traits::operator_in(args...)}, start_of_segment<traits>(args...)};
    const bool over_marks = detail::overlaps<overlap::possible>(output, given_marks, data.count);
    sweep.run(data.count, 0, over_marks ? writes::over_reads : writes::apart, job);
  }

  template <group Group, any_data Data, class... Args>
    requires(!memory_range<Data>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Data&& data, const Args&... args) const {
    detail::check_length<Data>();
    check_call<kinds::of<kinds::heads, kinds::valid, kinds::arrangement>, Args...>();
    detail::check_data<Data, Args...>();
    using traits = fold_traits<Data, written_in_place<Data>, Args...>;
    using T = typename traits::value;
    constexpr unsigned n = item_count<Data>;
    constexpr scan_mode mode{.inclusive = Kind == scan_kind::inclusive, .order = order_for<Args...>};
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...);
    const auto where = cohort::arrangement_of<n>(team, args...);
    const restarting<typename traits::op> op{traits::operator_in(args...)};
    const auto is_head = detail::heads_of_items<mode.order>(team, detail::pick<kinds::heads>(args...),
                                                            detail::run_test_in<mode.order>(args...), where, memory);
    auto folds = detail::generate<n>([&](unsigned k) {
      return open_fold<T>{where.holds(k) ? traits::lift(detail::copy_of(detail::item(data, k))) : detail::blank<T>(),
                          true, is_head[k]};
    });
    detail::scan_items<lifted_traits<open_fold<T>, decltype(op)>, mode>(team, folds, where, {folds[0], false}, op,
                                                                        memory);
    const auto result = [&, start = start_of_segment<traits>(args...)](unsigned k) {
      return detail::join(start, {folds[k].value, mode.inclusive || !is_head[k]}, op.op).value;
    };
    if constexpr (items<Data>) {
      COHORT_UNROLL
      for (unsigned k = 0; k < n; ++k) {
        if (where.holds(k)) detail::set_item(data, k, detail::convert<typename traits::element>(result(k)));
      }
    } else {
      return detail::convert<typename traits::result>(
          where.holds(0) ? result(0) : traits::lift(detail::copy_of(detail::item(data, 0))));
    }
  }

 private:
  template <class Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_call() {
    static_assert(
        !given<kinds::equality, Args...> || picked_t<kinds::heads, Args..., heads<bool>>::how == marked_by::keys,
        "cohort: equal_by compares the keys of by_key; pass that too");
    static_assert(
        detail::only_options<kinds::of<Allowed, kinds::equality, kinds::operand, kinds::init, kinds::reverse,
                                       kinds::commutative, kinds::memory>,
                             Args...>(),
        "cohort: a scan within segments has no total, and its segments come from one of segments, rows, heads "
        "and by_key; its other options are those of any scan");
  }

  template <class Traits, class... Args>
  COHORT_DEVICE static partial<typename Traits::value> start_of_segment(const Args&... args) {
    return scan_verb<Kind>::template first_value<Traits>(args...);
  }

  template <direction Order, class Offsets>
  COHORT_DEVICE static auto offsets_in(const Offsets& offsets, [[maybe_unused]] uint64_t count) {
    if constexpr (Order == direction::forward) {
      return offsets;
    } else {
      return mirrored_offsets<Offsets>{offsets, offsets.count, count};
    }
  }
};

}  // namespace cohort::detail
