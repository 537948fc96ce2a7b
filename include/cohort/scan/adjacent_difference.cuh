// adjacent_difference: an operator applied to each element and the one before it. A scan with the operator `latest`
// brings each position the element before it.
//
// Every member calls, with the same operator and options. The results of a value or items go to a variable or items,
// and those of a range to memory, where they are visible after the group's next sync. Either may be the data itself.
// Groups larger than a warp sync.
#pragma once

#include <cohort/scan/items.cuh>
#include <cohort/scan/options.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// The default operator, a - b. Numbers are first widened to the `Result`, and at least to an int or a float. Integers
// wrap, and tuples are subtracted field by field.
template <class Result>
struct subtract {
  template <class T>
  COHORT_DEVICE auto operator()(const T& a, const T& b) const {
    if constexpr (number<T>) {
      using promoted = decltype(+cuda::std::declval<widened_t<T>>());
      using wide = widened_t<wider_t<plus_op, promoted, conditional_t<number<Result>, Result, void>>>;
      using word =
          typename conditional_t<integer<wide>, cuda::std::make_unsigned<wide>, cuda::std::type_identity<wide>>::type;
      return static_cast<wide>(detail::convert<word>(a) - detail::convert<word>(b));
    } else if constexpr (has_fields<T>) {
      return fields(a, b, field_indices<T>{});
    } else if constexpr (requires { a - b; }) {
      return a - b;
    } else {
      static_assert(requires { a - b; }, "cohort: this type has no operator-; pass an operator of your own");
      return a;
    }
  }

 private:
  template <class T, size_t... I>
  COHORT_DEVICE static auto fields(const T& a, const T& b, index_sequence<I...> /*fields*/) {
    using wanted = conditional_t<field_count<Result> == field_count<T>, Result, T>;
    return cuda::std::make_tuple(subtract<field_t<I, wanted>>{}(cuda::std::get<I>(a), cuda::std::get<I>(b))...);
  }
};

// Whether the first position has an element before it, from `init`, or keeps its own value.
enum class first_position : unsigned char { follows_init, kept };

// Computes the results for a team's items. `Result` is the output's element type, or void if that is unknown. In `of`,
// `before` is the element that precedes the items, if there is one.
template <class T, class Op, class Result, first_position First, direction Order>
struct differences {
  using result = conditional_t<cuda::std::is_void_v<Result>, copyable_t<call_result_t<Op, T, T>>, Result>;
  static constexpr direction order = Order;
  static constexpr scan_mode shifting{.order = Order};

  mutable Op op;

  template <class Team, size_t N, class Arrangement, class Memory>
  COHORT_DEVICE cuda::std::array<result, N> of(const Team& team, const cuda::std::array<T, N>& elements,
                                               const Arrangement& where, const partial<T>& before,
                                               const Memory& memory) const {
    auto previous = elements;
    detail::scan_items<lifted_traits<T, latest>, shifting>(team, previous, where, before, latest{}, memory);
    return detail::generate<N>([&](unsigned k) {
      if (!where.holds(k)) return detail::blank<result>();
      if constexpr (First == first_position::kept) {
        static_assert(number<T> ? number<result> || cuda::std::is_constructible_v<result, const T&>
                                : cuda::std::is_constructible_v<result, const T&>,
                      "cohort: the first element is copied to the output, and cannot become its type; pass init{v} as "
                      "the element before the first");
        if (!before.any && detail::starts_scan<Order>(where, k)) return detail::convert<result>(elements[k]);
      }
      return detail::convert<result>(detail::call(op, elements[k], previous[k]));
    });
  }
};

// The sweep's job for a range. It folds with `latest`, so the total of a warp tile is its last element, and the fold of
// all before a warp tile is the element just before it.
template <class Differences, class Sweep, class Input, class Output>
struct difference_job : mapping_job<Sweep, Input, Output, iterated_t<Input>, latest, Differences::order> {
  using T = iterated_t<Input>;
  static constexpr unsigned n = difference_job::items;

  struct held_warp_tile {
    cuda::std::array<T, n> elements;
    T total;
  };

  Differences differ;

  template <class WarpTile>
  COHORT_DEVICE static held_warp_tile digest(const WarpTile& warp_tile, const cuda::std::array<T, n>& loaded) {
    const unsigned last = Differences::order == direction::forward ? warp_tile.where.count - 1 : 0;
    return {loaded, detail::item_of_warp_tile(warp_tile, loaded, last)};
  }

  template <class WarpTile>
  COHORT_DEVICE void deliver(const WarpTile& warp_tile, const held_warp_tile& kept, const partial<T>& in_tile) const {
    const partial<T> before = detail::join(this->carry, in_tile, latest{});
    detail::write_held_items(detail::advanced(this->out, warp_tile.begin),
                             differ.of(warp_tile.lanes, kept.elements, warp_tile.where, before, absent{}),
                             warp_tile.where);
  }
};

struct adjacent_difference_verb : verb_base {
  COHORT_USAGE("adjacent_difference(group, data, out[, op], options...)")

  template <class Data, class... Extra>
  using grid_value = element_t<seen_t<Data, Extra...>>;

  template <class Group, class Data, class... Extra>
  using scratch_layout =
      conditional_t<memory_range<Data>, tile_prefix_layout<team_t<Group>, grid_value<Data, Extra...>>,
                    fold_layout<team_t<Group>, grid_value<Data, Extra...>>>;

  template <class Data, class Output, class... Args>
  using shape = mapping_shape<start_t<seen_t<Data, Args...>>, start_t<Output>, grid_value<Data, Args...>>;

  template <group Group, any_data Data, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Data& data, Output&& output, const Args&... args) const {
    detail::check_length<Data>();
    check_options<kinds::none, Args...>();
    using T = grid_value<Data, Args...>;
    const auto team = detail::team_for_data<Data>(g);
    [[maybe_unused]] const auto where = detail::arrange_data(team, data, args...);
    if constexpr (memory_range<Data>) {
      const auto out = detail::as_output(output);
      check(kernel_checks(team), data, out, args...);
      auto sweep = detail::sweep_by<T>(team, args...);
      run(sweep, data, out, args...);
    } else {
      static_assert(
          !bare_pointer<Output> && !memory_range<Output> && item_count<Output> == item_count<Data>,
          "cohort: the differences of items go to as many items, which may be the same ones; for memory, pass "
          "a range as the data");
      const auto results = differences_for<T, element_t<Output>>(args...).of(
          team, detail::copy_items<item_count<Data>>(data), where, before_first<T>(args...),
          detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...));
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Data>; ++k) {
        if (where.holds(k)) detail::set_item(output, k, results[k]);
      }
    }
  }

  COHORT_RULES_FOR(class Iterator, any_data Output, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data, const Output& out,
                                       const Args&... /*args*/) {
    check_options<typename Checks::own_options, Args...>();
    detail::check_mapped(checks, data, out);
  }

  template <class Sweep, class Iterator, class Output, class... Args>
  COHORT_DEVICE static void run(Sweep& sweep, const range<Iterator>& data, const Output& out, const Args&... args) {
    using T = grid_value<range<Iterator>, Args...>;
    using target = destination_t<Output>;
    using result = conditional_t<cuda::std::is_pointer_v<start_t<Output>> || is_zip<start_t<Output>> || number<target>,
                                 target, void>;
    auto in = detail::as_seen(data, args...).first;
    auto differ = differences_for<T, result>(args...);
    using job = difference_job<decltype(differ), Sweep, decltype(in), start_t<Output>>;
    job work{{in, detail::start_of(out), {}, before_first<T>(args...)}, differ};
    job::sweep_all(sweep, data.count, work);
  }

 private:
  template <class Allowed, class... Args>
  COHORT_CONSTEXPR static auto check_options() {
    static_assert(detail::only_options<kinds::of<Allowed, kinds::operand, kinds::init, kinds::reverse, kinds::valid,
                                                 kinds::arrangement, kinds::transform, kinds::memory>,
                                       Args...>() &&
                      times_given<kinds::operand, Args...> <= 1,
                  "cohort: adjacent_difference takes one operator, and the options init, reverse, valid, striped, "
                  "transform, scratch and workspace");
  }

  template <class T, class... Args>
  COHORT_DEVICE static partial<T> before_first([[maybe_unused]] const Args&... args) {
    if constexpr (given<kinds::init, Args...>) {
      return {detail::convert<T>(detail::pick<kinds::init>(args...).value), true};
    } else {
      return {detail::blank<T>(), false};
    }
  }

  template <class T, class Result, class... Args>
  COHORT_DEVICE static auto differences_for(const Args&... args) {
    auto op = detail::pick<kinds::operand>(args..., subtract<Result>{});
    constexpr first_position first = given<kinds::init, Args...> ? first_position::follows_init : first_position::kept;
    return differences<T, decltype(op), Result, first, order_for<Args...>>{op};
  }
};

}  // namespace detail

// adjacent_difference(g, data, out[, op], options...): out[p] = op(x[p], x[p - 1]), by default their difference.
// `init{v}` is the element before the first; without it, out[0] = x[0]. With `reverse`, x[p + 1] takes that place.
COHORT_CONSTANT detail::adjacent_difference_verb adjacent_difference{};

}  // namespace cohort::inline COHORT_ABI
