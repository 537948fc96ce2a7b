// Reduces items or a range: each thread folds its own elements, and then the team folds the threads' results.
#pragma once

#include <cohort/reduce/values.cuh>
#include <cohort/transport/walk.cuh>
#include <cohort/transport/warp_tiles.cuh>
#include <cuda/std/optional>

namespace cohort::detail {

template <class... Options>
inline constexpr result_in result_for = has_option<to_root, Options...> ? result_in::root : result_in::all;

// Returns `finish()`. With `to_root` it is wrapped in an optional, which is empty in all but the first thread.
template <result_in Who, class Team, class Finish>
COHORT_DEVICE auto deliver_result([[maybe_unused]] const Team& team, Finish finish) {
  if constexpr (Who == result_in::root) {
    using result = cuda::std::optional<decltype(finish())>;
    return team.is_root() ? result{finish()} : result{};
  } else {
    return finish();
  }
}

// The fold of one thread's elements of a range. Only the first `active` threads have one.
template <class T>
struct thread_fold {
  T folded;
  uint64_t active;
};

// Commutative operators may take the elements in any order.
enum class fold_order : unsigned char { by_position, any };

// How many elements a lane holds of a warp tile in `fold_warp_tiles`, or 0 if they cannot be loaded as vectors.
template <class Iterator>
COHORT_CONSTEXPR unsigned items_in_order() {
  constexpr size_t vectors_a_lane = 4;
  constexpr size_t most_items = 16;
  constexpr size_t vector = detail::elements_per_vector<Iterator>();
  return vector == 1 || is_zip<source_t<Iterator>> ? 0 : min_of(vectors_a_lane * vector, most_items);
}

// The lanes of a warp fold whole warp tiles from `begin` on, in order, and the first lane gets the result. They move
// `begin` past those, and leave between one warp tile and two before `end`.
template <class T, class Lanes, class Iterator, class Lift, class Op>
COHORT_DEVICE partial<T> fold_warp_tiles(const Lanes& lanes, const Iterator& first, uint64_t& begin, uint64_t end,
                                         Lift& lift, const Op& op) {
  constexpr unsigned n = detail::items_in_order<Iterator>();
  using elements = cuda::std::array<iterated_t<source_t<Iterator>>, n>;
  const auto source = detail::source_in(first);
  const unsigned own = lanes.thread_rank() * n;
  const unsigned width = lanes.size() * n;
  partial<T> folded{detail::blank<T>(), false};
  const auto append = [&](const T& value) {
    if (lanes.is_root()) detail::overwrite(folded, detail::join(folded, {value, true}, op));
  };
  const uint64_t aligned = begin + detail::elements_before_run<detail::elements_per_vector<Iterator>()>(source + begin);
  COHORT_NO_UNROLL
  for (; begin < aligned; ++begin) {
    if (lanes.is_root()) append(lift(detail::read_element(first, begin), begin));
  }
  auto loaded = detail::read_cell<elements>(source + begin + own);
  COHORT_NO_UNROLL
  for (; detail::lanes_agree(lanes, end - begin >= 2 * width); begin += width) {
    const elements current = loaded;
    detail::overwrite(loaded, detail::read_cell<elements>(source + begin + width + own));
    const auto seen = detail::seen_through(first, current, begin + own);
    T of_lane = lift(seen[0], begin + own);
    COHORT_UNROLL
    for (unsigned k = 1; k < n; ++k) detail::overwrite(of_lane, op(of_lane, lift(seen[k], begin + own + k)));
    append(detail::reduce_lanes<result_in::root>(lanes, of_lane, op, everyone{}));
  }
  return folded;
}

// Divides a range among a team, and folds this thread's elements. `lift(element, position)` gives the value to fold.
template <class T, fold_order Order, class Team, class Iterator, class Lift, class Op>
COHORT_DEVICE thread_fold<T> fold_own_elements(const Team& team, const range<Iterator>& data, Lift lift, const Op& op) {
  const uint64_t rank = team.thread_rank();
  const uint64_t size = team.size();
  const auto lifted = [&](uint64_t position) -> T {
    return lift(detail::read_element(data.first, position), position);
  };
  T folded = detail::blank<T>();
  const auto fold_in = [&](const iterated_t<Iterator>& element, uint64_t position) {
    detail::overwrite(folded, op(folded, lift(element, position)));
  };
  if constexpr (Order == fold_order::any) {
    // With no identity to start from, each thread starts from one element of its own.
    uint64_t seeds = 0;
    if constexpr (has_identity<Op, T>) {
      folded = detail::identity<T>(op);
    } else {
      seeds = min_of(size, data.count);
      if (rank < seeds) detail::overwrite(folded, lifted(rank));
    }
    const range rest{detail::advanced(data.first, seeds), data.count - seeds};
    detail::for_each_element(team, rest, absent{}, [&](const iterated_t<Iterator>& element, uint64_t position) {
      fold_in(element, seeds + position);
    });
    return {folded, has_identity<Op, T> ? size : seeds};
  } else {
    // Order matters, so each thread takes consecutive elements.
    const uint64_t each = max_of(ceil_div(data.count, size), 1);
    uint64_t begin = rank * each;
    uint64_t end = min_of(data.count, begin + each);
    partial<T> earlier{detail::blank<T>(), false};
    if constexpr (lanes_t<Team>::kind != reach::self && detail::items_in_order<Iterator>() > 0) {
      // Lanes that walk long intervals touch a cache line each with every load. So they first fold most of their
      // elements together, and then divide the rest.
      constexpr unsigned long_interval = 5 * detail::items_in_order<Iterator>();
      const auto lanes = detail::lanes_of(team);
      const unsigned lane = lanes.thread_rank();
      uint64_t warp_begin = begin - lane * each;
      const uint64_t warp_end = min_of(data.count, warp_begin + lanes.size() * each);
      // Every lane must have elements, and a warp of one lane a long interval of them.
      const uint64_t needed = max_of((lanes.size() - 1) * each + 1, long_interval);
      if (detail::lanes_agree(lanes, each >= long_interval && warp_begin + needed <= data.count)) {
        detail::overwrite(earlier, detail::fold_warp_tiles<T>(lanes, data.first, warp_begin, warp_end, lift, op));
        const auto rest = static_cast<unsigned>(warp_end - warp_begin);
        begin = warp_begin + rest * lane / lanes.size();
        end = warp_begin + rest * (lane + 1) / lanes.size();
      }
    }
    if (begin < end) detail::overwrite(folded, detail::join(earlier, {lifted(begin), true}, op).value);
    detail::walk_in_order(data.first, min_of(begin + 1, end), end, fold_in);
    return {folded, ceil_div(data.count, each)};
  }
}

// The fold of all the data, which is meaningless if there is none.
template <class Traits, result_in Who, class Team, class Data, class Arrangement, class Memory>
COHORT_DEVICE typename Traits::value reduce_data(const Team& team, const Data& data,
                                                 [[maybe_unused]] const Arrangement& where,
                                                 const typename Traits::op& op, const Memory& memory) {
  using value = typename Traits::value;
  if constexpr (memory_range<Data>) {
    const auto lift = [](const typename Traits::element& element, uint64_t /*position*/) {
      return Traits::lift(element);
    };
    const auto own = detail::fold_own_elements<value, Traits::commutes ? fold_order::any : fold_order::by_position>(
        team, data, lift, op);
    return detail::reduce_values<Who>(team, own.folded, op, static_cast<typename Team::index_type>(own.active), memory);
  } else if constexpr (Traits::commutes || Arrangement::stripes == 1) {
    return detail::reduce_values<Who>(team, detail::fold_own<Traits>(data, where, 0, item_count<Data>, op), op,
                                      where.active(), memory);
  } else {
    // Striped items with an operator that may not commute: the team reduces one stripe at a time, in order.
    partial<value> folded{detail::blank<value>(), false};
    COHORT_UNROLL
    for (unsigned stripe = 0; stripe < Arrangement::stripes; ++stripe) {
      const value own = detail::fold_own<Traits>(data, where, stripe * Arrangement::run, Arrangement::run, op);
      const auto active = where.active(stripe);
      detail::overwrite(
          folded,
          detail::join(folded, {detail::reduce_values(team, own, op, active, memory), detail::is_among(0U, active)},
                       op));
    }
    return folded.value;
  }
}

}  // namespace cohort::detail
