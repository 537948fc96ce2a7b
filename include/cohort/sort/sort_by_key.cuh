// Sorting keys with their values. sorting_verb.cuh has the rules.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort {
namespace detail {

struct sort_by_key_verb : sorting_verb {
  COHORT_USAGE("sort_by_key(group, keys, values..., options...)")

  template <group Group, any_data Keys, class... Args>
    requires(!memory_range<Keys>)
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Args&&... args) const {
    static_assert(((option<Args> || item_count<Args> == item_count<Keys>) && ...),
                  "cohort: each value array needs as many items as the keys; a comparison is spelled by{less}");
    constexpr sort_carries carries = given<kinds::operand, Args...> ? sort_carries::values : sort_carries::nothing;
    [[maybe_unused]] const auto order = run<carries, kinds::operand>(g, keys, args...);
    (move_operand(args, order), ...);
  }

  template <group Group, class Iterator, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const range<Iterator>& keys, Args&&... args) const {
    [[maybe_unused]] const auto order = run_on_range<sort_carries::origins, kinds::operand>(g, keys, args...);
    (move_column(args, order), ...);
  }

 private:
  template <class Arg, class Order>
  COHORT_DEVICE static void move_column([[maybe_unused]] Arg& arg, [[maybe_unused]] const Order& order) {
    if constexpr (!option<Arg>) {
      const auto c = detail::as_column(arg);
      detail::check_output(order.team, c.to);
      COHORT_REQUIRE(detail::has_room(c.from, order.target.count) && detail::has_room(c.to, order.target.count),
                     "an array of values is shorter than the keys");
      detail::move_directly<indexed_side::from, map_form::items>(order.team, order.origins, order.target, 0, c);
    }
  }

  template <class Arg, class Order>
  COHORT_DEVICE static void move_operand([[maybe_unused]] Arg& arg, [[maybe_unused]] const Order& order) {
    if constexpr (!option<Arg>) {
      detail::check_items<Arg>();
      order.move(arg);
    }
  }
};

}  // namespace detail

// sort_by_key(g, keys, values..., options...): any number of value arrays, of any types, follow the keys. With a
// range they are memory, or a `column{from, to}` whose source is left alone.
COHORT_CONSTANT detail::sort_by_key_verb sort_by_key{};

}  // namespace cohort
