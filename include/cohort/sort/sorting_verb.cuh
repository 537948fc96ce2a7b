// What the sorts share. A group sorts its own tile, not a whole array.
//
// Every member calls, with the same options. The sort is stable and in place. Keys are integers, enums or floats, or
// anything with `by{less}`. Among floats every NaN is equal and above +inf, -0 equals +0, and keys keep their bits.
// Positions past `valid{n}` are left as they were. Groups larger than a warp sync. For groups inside a block.
#pragma once

#include <cohort/sort/sorter.cuh>

namespace cohort::detail {

struct sorting_verb : verb_base {
  template <class Team, class Keys, class Comparison>
  using largest_layout =
      typename sorter<Team, element_t<Keys>, item_count<Keys>, Comparison, sort_carries::values, scratch_span>::layout;

  // Enough for either kind of comparison, and for the vote on whether floats hold a NaN.
  template <class Group, class Keys, class... Extra>
  using scratch_layout = either<largest_layout<team_t<Group>, Keys, default_comparison<element_t<Keys>>>,
                                largest_layout<team_t<Group>, Keys, by<absent>>, fold_layout<team_t<Group>, bool>>;

 protected:
  // Sorts the keys and returns their `sorted_order`. `Allowed` adds to the options.
  template <sort_carries Carries, unsigned Allowed = 0, class Group, class Keys, class... Args>
  COHORT_DEVICE static auto run(const Group& g, Keys& keys, const Args&... args) {
    using team_type = team_t<Group>;
    using key = element_t<Keys>;
    constexpr size_t n = item_count<Keys>;
    detail::check_held<Keys, given<kinds::comparison, Args...>>();
    static_assert(detail::only_options<Allowed | kinds::direction | kinds::comparison | kinds::arrangement |
                                           kinds::new_arrangement | kinds::valid | kinds::memory,
                                       Args...>(),
                  "cohort: the options of a sort are descending, descending_if, by{less}, striped, to_striped, "
                  "to_blocked, valid and scratch; value arrays go to sort_by_key");
    static_assert(team_type::within_block,
                  "cohort: a sort works inside a block; sort each block's tile, or a whole array with "
                  "cub::DeviceRadixSort");
    static_assert(ordered_key<key> || given<kinds::comparison, Args...>,
                  "cohort: these keys have no order of their own; pass by{less}");
    static_assert(memory_range<Keys> || n * team_type::max_size <= 1U << position_bits,
                  "cohort: a group sorts at most 65,536 keys; hold fewer a thread, or bound the block with "
                  "max_block_size");
    detail::check_items<Keys>();
    const auto team = detail::team_with_own_barrier(g);
    const auto memory = detail::memory_for<scratch_layout<Group, Keys>>(team, args...);
    const auto source = cohort::arrangement_of<n>(team, args...);
    const auto target = detail::target_arrangement(source, args...);
    const auto comparison = detail::pick<kinds::comparison>(args..., default_comparison<key>{});
    const bool greatest_first = cohort::option_or(descending_if{false}, args...).flag;
    detail::check_same(team, greatest_first);
    return sorter<team_type, key, n, remove_cvref_t<decltype(comparison)>, Carries, decltype(memory.scratch)>::run(
        team, keys, source, target, comparison, greatest_first, memory);
  }
};

}  // namespace cohort::detail
