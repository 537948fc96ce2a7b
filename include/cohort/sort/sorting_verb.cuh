// What sort, sort_by_key and argsort have in common: their contract, their checks, and the way from their arguments to
// a `sorter`.
//
// Every member calls, with the same options. The sort is stable and in place. Keys are integers, enums or floats, or
// anything with `by{less}`. Among floats every NaN is equal and above +inf, -0 equals +0, and keys keep their bits.
// Positions past `valid{n}` are left as they were. Groups larger than a warp sync. The group is either inside a block,
// and sorts its items or a short range, or it is `whole_gpu`.
#pragma once

#include <cohort/move/columns.cuh>
#include <cohort/sort/sorter.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

inline constexpr int most_range_sort_items = 16;

// How many keys of a range each thread holds: the largest power of two, up to that limit, for which the records of the
// team's largest possible block fit `large_pool`.
template <class Team, class Key>
inline constexpr size_t range_sort_items = min_of(
    next_power_of_two(max_of(large_pool / (Team::shape::max_warps * warp_size * sizeof(tagged<Key>)), 1) + 1) / 2,
    most_range_sort_items);

// An array of values as a column. One that is not a column already is its own source and destination.
template <class Values>
COHORT_HOST_DEVICE auto as_column(Values& values) {
  if constexpr (is_column<remove_cvref_t<Values>>) {
    return values;
  } else {
    return column{values, values};
  }
}

template <class Key, class Allowed, class... Args>
COHORT_CONSTEXPR auto check_sort_options() {
  static_assert(
      detail::only_options<kinds::of<Allowed, kinds::direction, kinds::comparison, kinds::bit_range, kinds::memory>,
                           Args...>(),
      "cohort: the options of a sort are descending, descending_if, by{less}, bits and scratch; for items "
      "also striped, "
      "to_striped, to_blocked and valid; for a range also transform and into, or in argsort keep_keys; value arrays go "
      "to "
      "sort_by_key");
  order_in<Key, Args...>::require();
  static_assert(
      !given<kinds::bit_range, Args...> || (radix_key<Key> && !floating<Key> && !given<kinds::comparison, Args...>),
      "cohort: bits takes integer keys of up to 64 bits, and no by{less}");
  static_assert(times_given<kinds::of<kinds::into, kinds::keep_keys>, Args...> <= 1,
                "cohort: into receives the sorted keys, and keep_keys writes none; keep one");
}

#define COHORT_BITS_RULE "bits{first, last} needs 0 <= first <= last <= the width of the key"

// The keys of a range as a column. Its destination is `into`, nowhere with `keep_keys`, and otherwise the range itself.
template <class Keys, class... Args>
COHORT_HOST_DEVICE auto key_column(const Keys& keys, [[maybe_unused]] const Args&... args) {
  if constexpr (given<kinds::of<kinds::into, kinds::keep_keys>, Args...>) {
    return column{keys, detail::output_in<kinds::into>(args...)};
  } else {
    return column{keys, keys};
  }
}

// Whether the range's own elements are moved, as one more column. With a `transform`, the keys are what it returns, and
// `into` receives those. With neither `into` nor `keep_keys`, the elements are put in the order of their keys instead.
template <class... Args>
inline constexpr bool moves_elements =
    given<kinds::transform, Args...> && !given<kinds::of<kinds::into, kinds::keep_keys>, Args...>;

template <class Keys, class... Args>
COHORT_HOST_DEVICE auto sorted_keys_in([[maybe_unused]] const Keys& keys, [[maybe_unused]] const Args&... args) {
  if constexpr (moves_elements<Args...>) {
    return discard_iterator{};
  } else {
    return detail::key_column(keys, args...).to;
  }
}

template <class Keys, class... Args>
COHORT_HOST_DEVICE auto elements_column([[maybe_unused]] const Keys& keys, const Args&... /*args*/) {
  if constexpr (moves_elements<Args...>) {
    return column{keys, keys};
  } else {
    return no_option{};
  }
}

template <class Arg>
COHORT_HOST_DEVICE auto column_or_option(Arg& arg) {
  if constexpr (option<Arg>) {
    return no_option{};
  } else {
    static_assert(is_column<remove_cvref_t<Arg>> || (indexable<Arg> && !without_memory<start_t<Arg>>),
                  "cohort: with a range of keys, the values are memory or a column{from, to}, such as "
                  "column{positions, out}; a comparison is spelled by{less}");
    return detail::as_column(arg);
  }
}

// Checks the lengths and overlaps of the columns of a table of `count` rows. Arguments that are not columns are
// skipped.
template <class... Columns>
struct table_rules {
  COHORT_RULES_FOR()
  COHORT_HOST_DEVICE static void check(const Checks& checks, uint64_t count, const Columns&... all) {
    (check_one(checks, count, all, all...), ...);
  }

 private:
  COHORT_RULES_FOR(class Column)
  COHORT_HOST_DEVICE static void check_one([[maybe_unused]] const Checks& checks, [[maybe_unused]] uint64_t count,
                                           [[maybe_unused]] const Column& c, [[maybe_unused]] const Columns&... all) {
    if constexpr (is_column<Column>) {
      COHORT_RULE(checks, detail::has_room(c.from, count) && detail::has_room(c.to, count),
                  "an array of values, or an output, is shorter than the keys");
      checks.reads(detail::first_of(c.from, count), "an array to sort");
      detail::check_output(checks, detail::first_of(c.to, count), 0);
      COHORT_CHECKED_RULE(
          checks, !(clashes(c, all, count) || ...),
          "the arrays of a sort overlap; an output may be exactly its own source, or else must lie apart");
    }
  }

  template <class Column, class Other>
  COHORT_HOST_DEVICE static bool clashes([[maybe_unused]] const Column& c, [[maybe_unused]] const Other& other,
                                         [[maybe_unused]] uint64_t count) {
    if constexpr (is_column<Other>) {
      return static_cast<const void*>(&c) == &other ? detail::overlaps<overlap::partial>(c.to, c.from, count)
                                                    : detail::overlaps<overlap::any>(c.to, other.from, count) ||
                                                          detail::overlaps<overlap::any>(c.to, other.to, count);
    } else {
      return false;
    }
  }
};

struct sorting_verb : verb_base {
  // How many keys each thread holds.
  template <class Team, class Keys>
  static constexpr size_t held = memory_range<Keys> ? range_sort_items<Team, element_t<Keys>> : item_count<Keys>;

  template <class Team, class Keys, class Comparison>
  using largest_layout =
      typename sorter<Team, element_t<Keys>, held<Team, Keys>, Comparison, sort_carries::values, scratch_span>::layout;

  // Enough scratch with or without `by{less}`, and for the vote on whether any float is a NaN or -0.
  template <class Group, class Keys, class... Extra>
  using scratch_layout = either<largest_layout<team_t<Group>, Keys, typename order_in<element_t<Keys>>::comparison>,
                                largest_layout<team_t<Group>, Keys, by<absent>>, fold_layout<team_t<Group>, bool>>;

 protected:
  // The checks for a range. `Allowed` names the verb's further options, and `columns` are the arrays other than the
  // keys.
  COHORT_EITHER_SIDE
  template <class Allowed, class... Args, class Checks, class Iterator, class KeyColumn, class... Columns>
  COHORT_HOST_DEVICE static auto check_table(const Checks& checks, const range<Iterator>& keys, const KeyColumn& first,
                                             const Columns&... columns) {
    detail::check_sort_options<element_t<seen_t<range<Iterator>, Args...>>,
                               kinds::of<Allowed, kinds::into, kinds::transform>, Args...>();
    table_rules<KeyColumn, Columns...>::check(checks, keys.count, first, columns...);
  }

  // Sorts items and returns their `sorted_order`. `Allowed` names the verb's further options.
  template <sort_carries Carries, class Allowed = kinds::none, class Group, class Keys, class... Args>
  COHORT_DEVICE static auto run(const Group& g, Keys& keys, const Args&... args) {
    detail::check_length<Keys, given<kinds::comparison, Args...>>();
    detail::check_sort_options<element_t<Keys>,
                               kinds::of<Allowed, kinds::arrangement, kinds::new_arrangement, kinds::valid>, Args...>();
    static_assert(item_count<Keys> * team_t<Group>::max_size <= 1U << position_bits,
                  "cohort: a group sorts at most 65,536 keys; hold fewer a thread, or bound the block with "
                  "max_block_size");
    detail::check_data<Keys>();
    const auto team = team_in_block(g);
    const auto source = cohort::arrangement_of<item_count<Keys>>(team, args...);
    return sort_items<Carries, Group>(team, keys, source, detail::target_arrangement(source, args...), args...);
  }

  // The same for a range, whose sorted positions are striped over the team.
  template <sort_carries Carries, class Group, class Iterator, class... Args>
  COHORT_DEVICE static auto run_on_range(const Group& g, const range<Iterator>& keys, const Args&... args) {
    constexpr size_t n = held<team_t<Group>, seen_t<range<Iterator>, Args...>>;
    const auto team = team_in_block(g);
    detail::arrange_data(team, keys, args...);
    COHORT_REQUIRE(
        keys.count <= team.size() * n,
        "the range is too long for this group to sort; max_sort_length gives the limit, and whole_gpu has none");
    const auto where = cohort::arrangement_of<n>(team, valid{keys.count}, striped);
    auto own = detail::read_items<n>(detail::start_as_seen(keys, args...), where);
    constexpr sort_carries carries = moves_elements<Args...> ? sort_carries::origins : Carries;
    const auto order = sort_items<carries, Group>(team, own, where, where, args...);
    detail::write_held_items(detail::start_of(detail::sorted_keys_in(keys, args...)), own, where);
    detail::move_directly<indexed_side::from, map_form::items>(team, order.origins, where, 0,
                                                               detail::elements_column(keys, args...));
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
    const auto comparison = order_in<key, Args...>::comparison_in(args...);
    const bool greatest_first = order_in<key, Args...>::descends(args...);
    detail::check_same(team, greatest_first);
    if constexpr (given<kinds::bit_range, Args...>) {
      const bits field = detail::pick<kinds::bit_range>(args...);
      COHORT_REQUIRE(detail::fits_key<key>(field), COHORT_BITS_RULE);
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

}  // namespace cohort::inline COHORT_ABI
