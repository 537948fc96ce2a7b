// Sorting keys with their values. sorting_verb.cuh has the rules.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort {
namespace detail {

struct sort_by_key_verb : sorting_verb {
  COHORT_USAGE("sort_by_key(group, keys, values..., options...)")

  template <group Group, any_data Keys, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Args&&... args) const {
    static_assert(((option<Args> || item_count<Args> == item_count<Keys>) && ...),
                  "cohort: each value array needs as many items as the keys; a comparison is spelled by{less}");
    constexpr sort_carries carries = given<kinds::operand, Args...> ? sort_carries::values : sort_carries::nothing;
    [[maybe_unused]] const auto order = run<carries, kinds::operand>(g, keys, args...);
    (move_operand(args, order), ...);
  }

 private:
  template <class Arg, class Order>
  COHORT_DEVICE static void move_operand([[maybe_unused]] Arg& arg, [[maybe_unused]] const Order& order) {
    if constexpr (!option<Arg>) {
      detail::check_items<Arg>();
      order.move(arg);
    }
  }
};

}  // namespace detail

// sort_by_key(g, keys, values..., options...): any number of value arrays, of any types, follow the keys.
COHORT_CONSTANT detail::sort_by_key_verb sort_by_key{};

}  // namespace cohort
