// sort_by_key: sorts keys with their values. sorting_verb.cuh has the contract of all the sorts.
#pragma once

#include <cohort/sort/sorting_verb.cuh>

namespace cohort::inline COHORT_ABI {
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
    check(kernel_checks(g), keys, keys.count, args...);
    [[maybe_unused]] const auto order = run_on_range<sort_carries::origins>(g, keys, args...);
    (detail::move_directly<indexed_side::from, map_form::items>(order.team, order.origins, order.target, 0,
                                                                detail::column_or_option(args)),
     ...);
  }

  COHORT_RULES_FOR(class Iterator, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& keys, uint64_t /*longest*/,
                                       Args&... args) {
    check_table<kinds::operand, remove_cvref_t<Args>...>(checks, keys, detail::key_column(keys, args...),
                                                         detail::column_or_option(args)...);
    (check_numbered(checks, detail::column_or_option(args), keys.count), ...);
  }

 private:
  COHORT_RULES_FOR(class Column)
  COHORT_HOST_DEVICE static void check_numbered([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Column& c,
                                                [[maybe_unused]] uint64_t count) {
    if constexpr (is_column<Column>) detail::check_positions(checks, c.from, c.to, count);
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

}  // namespace cohort::inline COHORT_ABI
