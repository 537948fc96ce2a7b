// Reduces items or a range: each thread folds its own elements, and then the team folds the threads' results.
#pragma once

#include <cohort/reduce/values.cuh>
#include <cohort/transport/walk.cuh>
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
    const uint64_t end = min_of(data.count, (rank + 1) * each);
    if (rank * each < end) detail::overwrite(folded, lifted(rank * each));
    detail::walk_in_order(data.first, min_of(rank * each + 1, end), end, fold_in);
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
