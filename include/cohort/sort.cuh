// Sorting the items that a group holds. A group sorts its own tile, not a whole array.
//
// Every member calls, with the same options. The sort is stable and in place. Keys are integers, enums or floats, or
// anything with `by{less}`. Among floats every NaN is equal and above +inf, -0 equals +0, and keys keep their bits.
// Positions past `valid{n}` are left as they were. Groups larger than a warp sync. For groups inside a block.
#pragma once

#include <cohort/group.cuh>
#include <cohort/sort/sorter.cuh>

namespace cohort {
namespace detail {

struct sorting_verb : verb_base {
  // Enough for either kind of comparison.
  template <class Team, class Keys, class... Extra>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    using key = element_t<Keys>;
    using comparison = default_comparison<key>;
    const size_t tuned = sorter<Team, key, item_count<Keys>, comparison, true, true, true>::bytes(threads);
    const size_t plain = sorter<Team, key, item_count<Keys>, by<absent>, true, true, true>::bytes(threads);
    return greater(greater(tuned, plain), detail::fold_size<Team>(sizeof(bool), threads));
  }

 protected:
  // `Allowed` adds to the options; `carry(target, origins, move)` runs once the keys are sorted.
  template <unsigned Allowed, bool Origins, bool Moves, class Group, class Keys, class Carry, class... Args>
  COHORT_DEVICE static void run(const Group& g, Keys& keys, Carry carry, const Args&... args) {
    using team_type = team_t<Group>;
    using key = element_t<Keys>;
    constexpr size_t n = item_count<Keys>;
    detail::check_held<Keys, given<kinds::comparison, Args...>>();
    static_assert(detail::only_options<Allowed | kinds::direction | kinds::comparison | kinds::layout |
                                           kinds::new_layout | kinds::valid | kinds::memory,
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
    const auto memory = detail::memory_for<sorting_verb, Keys>(team, args...);
    const auto source = detail::place_items<n>(team, args...);
    const auto target = detail::new_placement(source, args...);
    const auto comparison = detail::pick<kinds::comparison>(args..., default_comparison<key>{});
    detail::check_same(team, detail::is_descending(args...));
    sorter<team_type, key, n, remove_cvref_t<decltype(comparison)>, Origins, Moves, decltype(memory)::is_lent>::run(
        team, keys, source, target, comparison, detail::is_descending(args...), memory,
        [&](const auto& origins, const auto& move) { carry(target, origins, move); });
  }
};

struct sort_verb : sorting_verb {
  COHORT_USAGE("sort(group, keys, options...)")

  template <group Group, any_data Keys, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, const Options&... options) const {
    const auto carry = [&](const auto& /*target*/, const auto& /*origins*/, const auto& /*move*/) {};
    run<0, false, false>(g, keys, carry, options...);
  }
};

struct sort_by_key_verb : sorting_verb {
  COHORT_USAGE("sort_by_key(group, keys, values..., options...)")

  template <group Group, any_data Keys, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Args&&... args) const {
    static_assert(((option<Args> || item_count<Args> == item_count<Keys>) && ...),
                  "cohort: each value array needs as many items as the keys; a comparison is spelled by{less}");
    constexpr bool has_values = given<kinds::operand, Args...>;
    const auto carry = [&](const auto& /*target*/, const auto& /*origins*/, const auto& move) {
      (move_operand(args, move), ...);
    };
    run<kinds::operand, has_values, has_values>(g, keys, carry, args...);
  }

 private:
  template <class Arg, class Move>
  COHORT_DEVICE static void move_operand([[maybe_unused]] Arg& arg, [[maybe_unused]] const Move& move) {
    if constexpr (!option<Arg>) {
      detail::check_items<Arg>();
      move(arg);
    }
  }
};

struct argsort_verb : sorting_verb {
  COHORT_USAGE("argsort(group, keys, indices, options...)")

  template <group Group, any_data Keys, any_data Indices, class... Options>
  COHORT_DEVICE void operator()(const Group& g, Keys&& keys, Indices&& indices, const Options&... options) const {
    using index = element_t<Indices>;
    static_assert(item_count<Indices> == item_count<Keys> && integer<index>,
                  "cohort: argsort needs one integer index for each key");
    const auto carry = [&](const auto& target, const auto& origins, const auto& /*move*/) {
      COHORT_REQUIRE(
          target.count == 0 || is_below(target.count - 1, uint64_t{1} << lesser(detail::value_bits<index>(), 32)),
          "the indices of argsort are too narrow for the positions; use a wider integer");
      COHORT_UNROLL
      for (unsigned k = 0; k < item_count<Keys>; ++k) {
        if (target.holds(k)) detail::set_item(indices, k, static_cast<index>(origins[k]));
      }
    };
    run<0, true, false>(g, keys, carry, options...);
  }
};

}  // namespace detail

// sort(g, keys, options...): least first.
COHORT_CONSTANT detail::sort_verb sort{};

// sort_by_key(g, keys, values..., options...): any number of value arrays, of any types, follow the keys.
COHORT_CONSTANT detail::sort_by_key_verb sort_by_key{};

// argsort(g, keys, indices, options...): sorts the keys, and writes the position that each came from.
COHORT_CONSTANT detail::argsort_verb argsort{};

}  // namespace cohort
