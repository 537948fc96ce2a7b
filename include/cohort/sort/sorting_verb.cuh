// What the sorts share.
//
// Every member calls, with the same options. The sort is stable and in place. Keys are integers, enums or floats, or
// anything with `by{less}`. Among floats every NaN is equal and above +inf, -0 equals +0, and keys keep their bits.
// Positions past `valid{n}` are left as they were. Groups larger than a warp sync. For groups inside a block, which
// sort their items or a short range, and for `whole_gpu`.
#pragma once

#include <cohort/move/columns.cuh>
#include <cohort/sort/sorter.cuh>

namespace cohort {
namespace detail {

// How many keys of a range each thread holds: up to 16, in 32 KB of scratch for the largest block that there can be.
template <class Team, class Key>
inline constexpr size_t range_sort_items = min_of(
    next_power_of_two(max_of(large_pool / (Team::shape::max_warps * warp_size * sizeof(tagged<Key>)), 1) + 1) / 2, 16);

// An array that follows the keys of a range, as a source and a destination.
template <class Values>
COHORT_HOST_DEVICE auto as_column(Values& values) {
  if constexpr (is_column<remove_cvref_t<Values>>) {
    return values;
  } else {
    return column{values, values};
  }
}

template <class Key, unsigned Allowed, class... Args>
COHORT_CONSTEXPR auto check_sort_options() {
  static_assert(detail::only_options<Allowed | kinds::direction | kinds::comparison | kinds::bit_range | kinds::memory,
                                     Args...>(),
                "cohort: the options of a sort are descending, descending_if, by{less}, bits and scratch; for items "
                "also striped, "
                "to_striped, to_blocked and valid; for a range also into, or in argsort keep_keys; value arrays go to "
                "sort_by_key");
  static_assert(ordered_key<Key> || given<kinds::comparison, Args...>,
                "cohort: these keys have no order of their own; pass by{less}");
  static_assert(
      !given<kinds::bit_range, Args...> || (radix_key<Key> && !floating<Key> && !given<kinds::comparison, Args...>),
      "cohort: bits takes integer keys of up to 64 bits, and no by{less}");
  static_assert(times_given<kinds::into | kinds::keep_keys, Args...> <= 1,
                "cohort: into receives the sorted keys, and keep_keys writes none; keep one");
}

struct sorting_verb : verb_base {
  template <class Team, class Keys>
  static constexpr size_t held = memory_range<Keys> ? range_sort_items<Team, element_t<Keys>> : item_count<Keys>;

  template <class Team, class Keys, class Comparison>
  using largest_layout =
      typename sorter<Team, element_t<Keys>, held<Team, Keys>, Comparison, sort_carries::values, scratch_span>::layout;

  // Enough for either kind of comparison, and for the vote on whether floats hold a NaN.
  template <class Group, class Keys, class... Extra>
  using scratch_layout = either<largest_layout<team_t<Group>, Keys, default_comparison<element_t<Keys>>>,
                                largest_layout<team_t<Group>, Keys, by<absent>>, fold_layout<team_t<Group>, bool>>;

 protected:
  // Sorts the keys and returns their `sorted_order`. `Allowed` adds to the options.
  template <sort_carries Carries, unsigned Allowed = 0, class Group, class Keys, class... Args>
  COHORT_DEVICE static auto run(const Group& g, Keys& keys, const Args&... args) {
    detail::check_length<Keys, given<kinds::comparison, Args...>>();
    detail::check_sort_options<element_t<Keys>, Allowed | kinds::arrangement | kinds::new_arrangement | kinds::valid,
                               Args...>();
    static_assert(item_count<Keys> * team_t<Group>::max_size <= 1U << position_bits,
                  "cohort: a group sorts at most 65,536 keys; hold fewer a thread, or bound the block with "
                  "max_block_size");
    detail::check_data<Keys>();
    const auto team = team_in_block(g);
    const auto source = cohort::arrangement_of<item_count<Keys>>(team, args...);
    return sort_items<Carries, Group>(team, keys, source, detail::target_arrangement(source, args...), args...);
  }

  // The same for a range, whose sorted positions are striped over the team.
  template <sort_carries Carries, unsigned Allowed = 0, class Group, class Iterator, class... Args>
  COHORT_DEVICE static auto run_on_range(const Group& g, const range<Iterator>& keys, const Args&... args) {
    detail::check_sort_options<iterated_t<Iterator>, Allowed | kinds::into, Args...>();
    constexpr size_t n = held<team_t<Group>, range<Iterator>>;
    const auto team = team_in_block(g);
    detail::arrange_data(team, keys);
    COHORT_REQUIRE(
        keys.count <= team.size() * n,
        "the range is too long for this group to sort; max_sort_length gives the limit, and whole_gpu has none");
    const auto where = cohort::arrangement_of<n>(team, valid{keys.count}, striped);
    auto own = detail::read_items<n>(detail::start_of(keys), where);
    const auto order = sort_items<Carries, Group>(team, own, where, where, args...);
    if constexpr (given<kinds::into, Args...>) {
      auto* address = detail::pick<kinds::into>(args...).address;
      detail::write_held_items(detail::output_for(team, keys, address), own, where);
    } else if constexpr (!given<kinds::keep_keys, Args...>) {
      detail::write_held_items(detail::start_of(keys), own, where);
    }
    return order;
  }

 private:
  template <class Group>
  COHORT_DEVICE static auto team_in_block(const Group& g) {
    static_assert(team_t<Group>::within_block,
                  "cohort: in a kernel, a sort works inside a block; sort each block's tile, or a whole array from the "
                  "host with whole_gpu");
    return detail::team_with_own_barrier(g);
  }

  template <sort_carries Carries, class Group, class Keys, class Source, class Target, class... Args>
  COHORT_DEVICE static auto sort_items(const team_t<Group>& team, Keys& keys, const Source& source,
                                       const Target& target, const Args&... args) {
    using key = element_t<Keys>;
    constexpr size_t n = item_count<Keys>;
    const auto memory = detail::memory_for<scratch_layout<Group, Keys>>(team, args...);
    const auto comparison = detail::pick<kinds::comparison>(args..., default_comparison<key>{});
    const bool greatest_first = cohort::option_or(descending_if{false}, args...).flag;
    detail::check_same(team, greatest_first);
    if constexpr (given<kinds::bit_range, Args...>) {
      const bits field = detail::pick<kinds::bit_range>(args...);
      COHORT_CHECK(detail::fits_key<key>(field), "bits{first, last} needs 0 <= first <= last <= the width of the key");
      auto fields = detail::generate<n>([&](unsigned k) {
        return source.holds(k) ? detail::bits_of_key(detail::copy_of(detail::item(keys, k)), field)
                               : unsigned_of<sizeof(key)>{0};
      });
      const auto order =
          sorter<team_t<Group>, unsigned_of<sizeof(key)>, n, absent, sort_carries::values,
                 decltype(memory.scratch)>::run(team, fields, source, target, absent{}, greatest_first, memory);
      order.move(keys);
      return order;
    } else {
      return sorter<team_t<Group>, key, n, remove_cvref_t<decltype(comparison)>, Carries,
                    decltype(memory.scratch)>::run(team, keys, source, target, comparison, greatest_first, memory);
    }
  }
};

}  // namespace detail

// The longest range of `Key`s that a `Group` of so many threads can sort.
template <group Group, class Key>
[[nodiscard]] COHORT_CONSTEXPR detail::size_t max_sort_length(unsigned threads = detail::team_t<Group>::max_size) {
  return threads * detail::range_sort_items<detail::team_t<Group>, Key>;
}

}  // namespace cohort
