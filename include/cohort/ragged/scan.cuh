// Scans that start again in each segment: of `segments` or `rows`, or of any data with `heads` or `by_key`. They are
// called as the others are.
#pragma once

#include <cohort/ragged/reduce.cuh>
#include <cohort/ragged/runs.cuh>

namespace cohort::detail {

template <class Team, class Finder, class Input, class Traits, scan_kind Kind, class Output>
struct run_scanner : run_job<Team, Finder, Input, Traits> {
  using T = typename Traits::value;

  Output out;
  partial<T> start;

  template <class Piece>
  COHORT_DEVICE void deliver(const Piece& piece, const typename run_scanner::digested& kept,
                             const partial<run_summary<T>>& in_tile) const {
    const partial<T> open = this->open_at(in_tile);
    detail::write_held_items(
        detail::advanced(out, piece.begin),
        detail::scan_results<Traits, Kind == scan_kind::inclusive>(
            piece.lanes, this->completed(piece, kept, open), piece.where, kept.heads, open.value, start, this->op.op),
        piece.where);
  }
};

#define COHORT_SCAN_APART_RULE "the output of a scan must lie apart from its offsets, flags or keys"

template <scan_kind Kind>
struct in_segments<scan_verb<Kind>> : verb_base {
  COHORT_USAGE("inclusive_scan(group, segments or rows, out[, op], options...), or a plain scan with heads or by_key, "
               "and exclusive_scan likewise")

  // The items of `by_key` also pass their keys along.
  template <class... Extra>
  using mark = element_t<decltype(picked_t<kinds::heads, Extra..., heads<bool>>::marks)>;

  template <class Data, class... Extra>
  using grid_value =
      conditional_t<memory_range<Data>, run_summary<widest_written_t<Data, Extra...>>,
                    conditional_t<(sizeof(mark<Extra...>) > sizeof(open_fold<widest_written_t<Data, Extra...>>)),
                                  mark<Extra...>, open_fold<widest_written_t<Data, Extra...>>>>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = conditional_t<
      memory_range<Data>, relay_layout<team_t<Group>, grid_value<Data, Extra...>>,
      either<fold_layout<team_t<Group>, grid_value<Data, Extra...>>, fold_layout<team_t<Group>, unsigned>>>;

  template <group Group, ragged_data Form, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Form& form, Output&& output, const Args&... args) const {
    check_call<kinds::transform, Args...>();
    constexpr direction order = order_for<Args...>;
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, form.data, args...);
    const auto offsets = detail::offsets_of(team, form);
    const auto out = detail::output_for(team, form.data, output);
    COHORT_CHECK(!detail::meets_offsets(form, out, form.data.count), COHORT_SCAN_APART_RULE);
    using traits = traits_into<flat_t<Form>, Output, Args...>;
    const uint64_t count = form.data.count;
    const auto in = detail::start_of(detail::as_seen(form.data, args...));
    detail::scan_segments<traits, Kind == scan_kind::inclusive>(
        team, detail::in_order<order>(detail::without_padding(form, in), count), offsets_in<order>(offsets, count),
        detail::in_order<order>(detail::without_padding(form, out), count), start_of_segment<traits>(args...),
        traits::operator_in(args...),
        detail::memory_for<segments_layout<team_t<Group>, typename traits::value>>(team, args...));
  }

  template <group Group, class Iterator, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& data, Output&& output,
                                const Args&... args) const {
    check_call<kinds::heads | kinds::transform, Args...>();
    constexpr direction order = order_for<Args...>;
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, args...);
    const auto plain_out = detail::output_for(team, data, output);
    const auto option = detail::pick<kinds::heads>(args...);
    auto finder = detail::make_head_finder<order>(option, data.count);
    COHORT_CHECK(!detail::extent_of(plain_out, data.count)
                      .meets(detail::extent_of(detail::start_of(detail::as_memory(option.marks)), data.count)),
                 COHORT_SCAN_APART_RULE);
    using traits = traits_into<range<Iterator>, Output, Args...>;
    auto in = detail::in_order<order>(detail::start_of(detail::as_seen(data, args...)), data.count);
    auto out = detail::in_order<order>(plain_out, data.count);
    run_scanner<team_t<Group>, decltype(finder), decltype(in), traits, Kind, decltype(out)> job{
        {finder, in, {traits::operator_in(args...)}}, out, start_of_segment<traits>(args...)};
    detail::sweep(team, data.count, 0, writes::apart, job,
                  detail::memory_for<runs_layout<team_t<Group>, typename traits::value>>(team, args...));
  }

  template <group Group, any_data Data, class... Args>
    requires(!memory_range<Data>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Data&& data, const Args&... args) const {
    detail::check_length<Data>();
    check_call<kinds::heads | kinds::valid | kinds::arrangement, Args...>();
    detail::check_data<Data, Args...>();
    using traits = fold_traits<Data, Args...>;
    using T = typename traits::value;
    constexpr unsigned n = item_count<Data>;
    constexpr scan_mode mode{.inclusive = Kind == scan_kind::inclusive, .order = order_for<Args...>};
    const auto team = detail::team_of(g);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...);
    const auto where = cohort::arrangement_of<n>(team, args...);
    const restarting<typename traits::op> op{traits::operator_in(args...)};
    const auto is_head = detail::heads_of_items<mode.order>(team, detail::pick<kinds::heads>(args...), where, memory);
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
  template <unsigned Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_call() {
    static_assert(
        detail::only_options<
            Allowed | kinds::operand | kinds::init | kinds::reverse | kinds::commutative | kinds::memory, Args...>(),
        "cohort: a scan within segments has no total, and its segments come from one of segments, rows, heads "
        "and by_key; its other options are those of any scan");
  }

  template <class Traits, class... Args>
  COHORT_DEVICE static partial<typename Traits::value> start_of_segment(const Args&... args) {
    return scan_verb<Kind>::template first_value<Traits>(1, args...);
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
