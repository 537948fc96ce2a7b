// Reducing items or a range: each thread folds its own share, then the team folds the threads.
#pragma once

#include <cohort/detail/walk.cuh>
#include <cohort/reduce/across_blocks.cuh>

namespace cohort::detail {

// A thread's share of a range, and how many threads have one. `lift(element, position)` gives the value to fold.
template <class T>
struct share_of_range {
  T folded;
  uint64_t active;
};

template <class T, bool Commutes, class Team, class Iterator, class Lift, class Op>
COHORT_DEVICE share_of_range<T> fold_share(const Team& team, const range<Iterator>& data, Lift lift, const Op& op) {
  const uint64_t rank = team.thread_rank();
  const uint64_t size = team.size();
  const auto lifted = [&](uint64_t position) -> T {
    return lift(detail::read_element(data.first, position), position);
  };
  if constexpr (Commutes) {
    // With no identity to start from, each thread starts from one element of its own.
    uint64_t seeds = 0;
    T folded = detail::blank<T>();
    if constexpr (plain_fold<Op, T>) {
      folded = detail::identity<T>(op);
    } else {
      seeds = lesser(size, data.count);
      if (rank < seeds) detail::overwrite(folded, lifted(rank));
    }
    const range<Iterator> rest{data.first + static_cast<cuda::std::ptrdiff_t>(seeds), data.count - seeds};
    detail::for_each_element(team, rest, absent{}, [&](const auto& element, uint64_t position) {
      detail::overwrite(folded, op(folded, lift(element, seeds + position)));
    });
    return {folded, plain_fold<Op, T> ? size : seeds};
  } else {
    // Order matters, so each thread takes consecutive elements.
    const uint64_t each = greater(ceil_div(data.count, size), 1);
    const uint64_t end = lesser(data.count, (rank + 1) * each);
    T folded = rank * each < end ? lifted(rank * each) : detail::blank<T>();
    for (uint64_t position = rank * each + 1; position < end; ++position) {
      detail::overwrite(folded, op(folded, lifted(position)));
    }
    return {folded, ceil_div(data.count, each)};
  }
}

// The fold of all the data, which is meaningless if there is none. With `ToRoot` only rank 0 gets it.
template <class Traits, bool ToRoot, class Team, class Data, class Placement, class Memory>
COHORT_DEVICE typename Traits::value reduce_data(const Team& team, const Data& data,
                                                 [[maybe_unused]] const Placement& where, const typename Traits::op& op,
                                                 const Memory& memory) {
  using value = typename Traits::value;
  if constexpr (memory_range<Data>) {
    const auto lift = [](const typename Traits::element& element, uint64_t /*position*/) {
      return Traits::lift(element);
    };
    const auto own = detail::fold_share<value, Traits::commutes>(team, data, lift, op);
    return detail::reduce_values<ToRoot>(team, own.folded, op, static_cast<typename Team::index_type>(own.active),
                                         memory);
  } else if constexpr (Traits::commutes || Placement::rows == 1) {
    return detail::reduce_values<ToRoot>(team, detail::fold_own<Traits>(data, where, 0, item_count<Data>, op), op,
                                         where.active(), memory);
  } else {
    partial<value> folded{detail::blank<value>(), false};
    COHORT_UNROLL
    for (unsigned row = 0; row < Placement::rows; ++row) {
      const value own = detail::fold_own<Traits>(data, where, row * Placement::run, Placement::run, op);
      const auto active = where.active(row);
      detail::overwrite(
          folded,
          detail::join(folded, {detail::reduce_values(team, own, op, active, memory), detail::is_among(0U, active)},
                       op));
    }
    return folded.value;
  }
}

}  // namespace cohort::detail
