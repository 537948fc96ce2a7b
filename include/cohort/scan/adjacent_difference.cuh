// Each element against the one before it.
//
// Every member calls, with the same operator and options. The results of a value or items go to a variable or items,
// and those of a range to memory, where they are visible after the group's next sync. Either may be the data itself.
// Groups larger than a warp sync.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/scan/items.cuh>
#include <cohort/scan/options.cuh>
#include <cohort/scan/sweep.cuh>

namespace cohort {
namespace detail {

// Narrow numbers are widened first, and integers wrap.
struct subtract {
  template <class T>
  COHORT_DEVICE auto operator()(const T& a, const T& b) const {
    if constexpr (integer<native_t<T>>) {
      using promoted = decltype(+detail::as_native(a));
      using word = cuda::std::make_unsigned_t<promoted>;
      return static_cast<promoted>(detail::convert<word>(a) - detail::convert<word>(b));
    } else if constexpr (number<T>) {
      return detail::convert<widened_t<T>>(a) - detail::convert<widened_t<T>>(b);
    } else if constexpr (requires { a - b; }) {
      return a - b;
    } else {
      static_assert(requires { a - b; }, "cohort: this type has no operator-; pass an operator of your own");
      return a;
    }
  }
};

// Whether the first position has an element before it, from `init`, or keeps its own value.
enum class first_position : unsigned char { follows_init, kept };

// What a call makes of an element and the one before it. `Result` is void where the output does not say.
template <class T, class Op, class Result, first_position First, direction Order>
struct differences {
  using result = conditional_t<
      cuda::std::is_void_v<Result>,
      copyable_t<decltype(cuda::std::declval<Op&>()(cuda::std::declval<const T&>(), cuda::std::declval<const T&>()))>,
      Result>;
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
      return detail::convert<result>(op(elements[k], previous[k]));
    });
  }
};

// The total of a piece is its last element.
template <class Differences, class Team, class Input, class Output>
struct difference_job : mapping_job<Team, Input, Output, iterated_t<Input>, latest, Differences::order> {
  using T = iterated_t<Input>;
  static constexpr unsigned n = difference_job::items;

  struct held_piece {
    cuda::std::array<T, n> elements;
    T total;
  };

  Differences differ;

  template <class Piece>
  COHORT_DEVICE static held_piece digest(const Piece& piece, const cuda::std::array<T, n>& loaded) {
    const unsigned last = Differences::order == direction::forward ? piece.where.count - 1 : 0;
    T own = loaded[0];
    COHORT_UNROLL
    for (unsigned k = 1; k < n; ++k)
      detail::overwrite(own, detail::choose(k == piece.where.item_at(last), loaded[k], own));
    return {loaded, detail::read_lane(piece.lanes, own, piece.where.rank_at(last))};
  }

  template <class Piece>
  COHORT_DEVICE void deliver(const Piece& piece, const held_piece& kept, const partial<T>& in_tile) const {
    const partial<T> before = detail::join(this->carry, in_tile, latest{});
    detail::write_held_items(detail::advanced(this->out, piece.begin),
                             differ.of(piece.lanes, kept.elements, piece.where, before, absent{}), piece.where);
  }
};

struct adjacent_difference_verb : verb_base {
  COHORT_USAGE("adjacent_difference(group, data, out[, op], options...)")

  template <class Data, class... Extra>
  using grid_value = element_t<seen_t<Data, Extra...>>;

  template <class Group, class Data, class... Extra>
  using scratch_layout = conditional_t<memory_range<Data>, relay_layout<team_t<Group>, grid_value<Data, Extra...>>,
                                       fold_layout<team_t<Group>, grid_value<Data, Extra...>>>;

  template <group Group, any_data Data, any_data Output, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Data& data, Output&& output, const Args&... args) const {
    detail::check_length<Data>();
    static_assert(detail::only_options<kinds::operand | kinds::init | kinds::reverse | kinds::valid |
                                           kinds::arrangement | kinds::transform | kinds::memory,
                                       Args...>() &&
                      times_given<kinds::operand, Args...> <= 1,
                  "cohort: adjacent_difference takes one operator, and the options init, reverse, valid, striped, "
                  "transform, scratch and workspace");
    using T = grid_value<Data, Args...>;
    const auto team = detail::team_for_data<Data>(g);
    const auto where = detail::arrange_data(team, data, args...);
    const auto memory = detail::memory_for<scratch_layout<Group, Data, Args...>>(team, args...);
    partial<T> before{detail::blank<T>(), given<kinds::init, Args...>};
    if constexpr (given<kinds::init, Args...>)
      detail::overwrite(before.value, detail::convert<T>(detail::pick<kinds::init>(args...).value));

    if constexpr (memory_range<Data>) {
      auto out = detail::output_for(team, data, output);
      auto in = detail::start_of(detail::as_seen(data, args...));
      using result = conditional_t<cuda::std::is_pointer_v<decltype(out)>, iterated_t<decltype(out)>, void>;
      using differ = differences_for<T, result, Args...>;
      using job = difference_job<differ, team_t<Group>, decltype(in), decltype(out)>;
      job work{{in, out, {}, before}, differ{detail::pick<kinds::operand>(args..., subtract{})}};
      job::sweep_all(team, data.count, work, memory);
    } else {
      static_assert(
          !bare_pointer<Output> && !memory_range<Output> && item_count<Output> == item_count<Data>,
          "cohort: the differences of items go to as many items, which may be the same ones; for memory, pass "
          "a range as the data");
      const differences_for<T, element_t<Output>, Args...> differ{detail::pick<kinds::operand>(args..., subtract{})};
      const auto results = differ.of(team, detail::copy_items<item_count<Data>>(data), where, before, memory);
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Data>; ++k) {
        if (where.holds(k)) detail::set_item(output, k, results[k]);
      }
    }
  }

 private:
  template <class T, class Result, class... Args>
  using differences_for = differences<T, cuda::std::decay_t<picked_t<kinds::operand, Args..., subtract>>, Result,
                                      given<kinds::init, Args...> ? first_position::follows_init : first_position::kept,
                                      order_for<Args...>>;
};

}  // namespace detail

// adjacent_difference(g, data, out[, op], options...): out[p] = op(x[p], x[p - 1]), by default their difference.
// `init{v}` is the element before the first; without it, out[0] = x[0]. With `reverse`, x[p + 1] takes that place.
COHORT_CONSTANT detail::adjacent_difference_verb adjacent_difference{};

}  // namespace cohort
