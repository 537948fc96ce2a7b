// The reduction behind arg_max and arg_min. It folds candidates, each an element with its position, and keeps the best.
#pragma once

#include <cohort/call/order.cuh>
#include <cohort/reduce/data.cuh>

namespace cohort::inline COHORT_ABI {

// An element and its position. The index is 64-bit for a range or a grid, else `unsigned`.
template <class T, class Index = unsigned>
struct indexed {
  T value;
  Index index;
};

namespace detail {

template <class Team, class Data>
using position_t = conditional_t<memory_range<Data>, uint64_t, typename Team::index_type>;

// The operator that keeps the better of two candidates. The lower index wins a tie, so the operator commutes.
// `IndexIsLane` promises that the candidates come from one warp, and that each one's index is its lane.
template <extreme End, class T, class Index, bool IndexIsLane = false>
struct keep_best {
  using candidate = indexed<T, Index>;
  static constexpr extreme end = End;
  static constexpr bool greatest = End == extreme::greatest;

  // Maps a value to an unsigned integer that is higher for a better value. A NaN is best.
  COHORT_DEVICE static ordered_t<T> merit(const T& value) {
    const ordered_t<T> ordered = detail::to_ordered(value);
    constexpr ordered_t<T> best_number = highest_ordered<T> - (floating<T> && !signed_float<T> ? 1 : 0);
    return greatest || (floating<T> && ordered == highest_ordered<T>) ? ordered : best_number - ordered;
  }

  COHORT_DEVICE static bool beats(const T& a, const T& b) {
    if constexpr (radix_key<T>) {
      return merit(a) > merit(b);
    } else if constexpr (less_comparable<native_t<T>>) {
      return greatest ? detail::as_native(b) < detail::as_native(a) : detail::as_native(a) < detail::as_native(b);
    } else {
      static_assert(less_comparable<T>, "cohort: this type has no operator<; give it one, or pass by{less}");
      return false;
    }
  }

  COHORT_DEVICE candidate operator()(const candidate& a, const candidate& b) const {
    return detail::choose(beats(b.value, a.value) || (b.index < a.index && !beats(a.value, b.value)), b, a);
  }

  // One redux finds the best value, and a vote or a second redux the lowest index that has it.
  COHORT_DEVICE candidate fold_warp(const candidate& own, bool takes_part) const
    requires(arch::has_redux && radix_key<T> && sizeof(T) <= sizeof(unsigned) && is_same_v<Index, unsigned>)
  {
    const auto first_lane = [](bool tied) { return arch::lowest_bit(arch::ballot(all_lanes, tied)); };
    const auto lowest_index = [&](bool tied) {
      return IndexIsLane ? first_lane(tied) : detail::redux_warp<minimum_op>(tied ? own.index : ~0U);
    };
    if constexpr (number<T> && !float8<T>) {
      using op = conditional_t<greatest, maximum_op, minimum_op>;
      const auto value = detail::convert<widened_t<T>>(own.value);
      const auto best = detail::redux_warp<op>(takes_part ? value : detail::identity<widened_t<T>>(op{}));
      // Zeros and NaNs have several bit patterns, so they take the path below, which fetches the winner's own bits.
      if (!floating<T> || arch::magnitude(static_cast<float>(best)) > 0) [[likely]] {
        return {detail::convert<T>(best), lowest_index(takes_part && value == best)};
      }
    }
    const unsigned own_merit = takes_part ? merit(own.value) : 0;
    const bool tied = redux_warp<maximum_op>(own_merit) == own_merit && takes_part;
    const unsigned index = lowest_index(tied);
    return {detail::move_lanes<lane_move::index>(all_lanes, own.value, first_lane(tied && own.index == index)), index};
  }
};

// The same operator for keys of any type, ordered by the comparison `Less`.
template <extreme End, class T, class Index, class Less>
struct keep_best_by {
  using candidate = indexed<T, Index>;

  Less less;

  COHORT_DEVICE bool beats(const T& a, const T& b) const { return End == extreme::greatest ? less(b, a) : less(a, b); }

  COHORT_DEVICE candidate operator()(const candidate& a, const candidate& b) const {
    const bool is_b_later = a.index < b.index;
    const candidate earlier = detail::choose(is_b_later, a, b);
    const candidate later = detail::choose(is_b_later, b, a);
    return detail::choose(beats(later.value, earlier.value), later, earlier);
  }
};

// Returns keep_best or keep_best_by, as the call's options require. A standard comparison of numbers can use keep_best,
// except where it asks for the least float: there a NaN must lose, and in keep_best it wins.
template <extreme End, class T, class Index, bool IndexIsLane = false, class... Options>
COHORT_DEVICE auto keeper_for([[maybe_unused]] const Options&... options) {
  using order = order_in<T, Options...>;
  constexpr extreme own_end = (End == extreme::greatest) != order::is_reversed ? extreme::greatest : extreme::least;
  if constexpr (order::is_users || (has_fields<T> && has_own_order<T>) ||
                (given<kinds::comparison, Options...> && floating<T> && own_end == extreme::least)) {
    return keep_best_by<End, T, Index, key_less<T, Options...>>{key_less<T, Options...>(options...)};
  } else {
    return keep_best<own_end, T, Index, IndexIsLane>{};
  }
}

// The best of this thread's elements of a range, which must not be empty. Only the best of each chunk is compared with
// the best so far. The position within the winning chunk is found once, at the end.
template <extreme End, class Team, class Iterator>
COHORT_DEVICE indexed<iterated_t<Iterator>, uint64_t> best_in_chunks(const Team& team, const range<Iterator>& data) {
  using T = iterated_t<Iterator>;
  using chunk = chunk_t<Iterator>;
  const auto merit = [](const T& value) { return keep_best<End, T, uint64_t>::merit(value); };
  const auto merit_of = [&](const chunk& elements) {
    if constexpr (is_same_v<T, float>) {
      float best = elements[0];
      COHORT_UNROLL
      for (unsigned k = 1; k < item_count<chunk>; ++k) best = arch::pick_extreme<End>(best, elements[k]);
      return merit(best);
    } else {
      ordered_t<T> best = merit(elements[0]);
      COHORT_UNROLL
      for (unsigned k = 1; k < item_count<chunk>; ++k) best = max_of(best, merit(elements[k]));
      return best;
    }
  };

  // A thread starts with the range's first element, and keeps it if it finds only the worst possible value. That is
  // safe, since position 0 wins every tie.
  const auto repeated = [](const T& element) {
    return detail::generate<item_count<chunk>>([&](unsigned /*k*/) { return element; });
  };
  chunk kept = repeated(detail::read_element(data.first, 0));
  ordered_t<T> best = 0;
  uint64_t at = 0;
  const auto keep_if = [&](bool is_better, const chunk& elements, uint64_t position) {
    detail::overwrite(kept, detail::choose(is_better, elements, kept));
    at = is_better ? position : at;
  };
  const auto visit = [&](const chunk& elements, uint64_t position) {
    const ordered_t<T> found = merit_of(elements);
    keep_if(found > best, elements, position);
    best = max_of(best, found);
  };
  const auto visit_loose = [&](const T& element, uint64_t position) {
    keep_if(merit(element) > best || (merit(element) == best && position < at), repeated(element), position);
    best = max_of(best, merit(element));
  };
  detail::walk(team.thread_rank(), team.size(), data, visit, visit_loose);

  indexed<T, uint64_t> own{kept[0], at};
  COHORT_UNROLL
  for (unsigned k = item_count<chunk>; k-- > 0;)
    detail::overwrite(own, detail::choose(merit(kept[k]) == best, {kept[k], at + k}, own));
  return own;
}

// The best candidate in all of a team's data, by the operator `keeper`.
template <result_in Who, class Team, class Data, class Arrangement, class Keeper, class Memory>
COHORT_DEVICE auto find_extreme(const Team& team, const Data& data, [[maybe_unused]] const Arrangement& where,
                                const Keeper& keeper, const Memory& memory) {
  using T = element_t<Data>;
  using candidate = typename Keeper::candidate;
  if constexpr (memory_range<Data> && radix_key<T> && requires { Keeper::end; }) {
    return detail::reduce_values<Who>(team, detail::best_in_chunks<Keeper::end>(team, data), keeper, everyone{},
                                      memory);
  } else if constexpr (memory_range<Data>) {
    const auto lift = [](const T& value, uint64_t position) { return candidate{value, position}; };
    const auto own = detail::fold_own_elements<candidate, fold_order::any>(team, data, lift, keeper);
    return detail::reduce_values<Who>(team, own.folded, keeper, static_cast<typename Team::index_type>(own.active),
                                      memory);
  } else {
    candidate own{detail::copy_of(detail::item(data, 0)), where.position(0)};
    COHORT_UNROLL
    for (unsigned k = 1; k < item_count<Data>; ++k) {
      const T next = detail::copy_of(detail::item(data, k));
      if (where.holds(k) && keeper.beats(next, own.value)) detail::overwrite(own, {next, where.position(k)});
    }
    return detail::reduce_values<Who>(team, own, keeper, where.active(), memory);
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
