// Moving items between memory and threads, and between threads.
#pragma once

#include <cohort/detail/memory_argument.cuh>
#include <cohort/detail/permute.cuh>
#include <cohort/detail/transfer.cuh>
#include <cohort/group.cuh>

namespace cohort {
namespace detail {

// The placement of a range in a team's items.
template <class Items, class Team, class Range, class... Options>
COHORT_DEVICE auto place_range(const Team& team, const Range& memory, const Options&... options) {
  static_assert(
      memory_range<Range>,
      "cohort: load and store take the memory first, with its length; pass range{pointer, count}, then the items");
  static_assert(detail::only_options<kinds::layout | kinds::memory, Options...>(),
                "cohort: the only option of load and store is striped; for fewer elements, shorten the range");
  detail::check_items<Items>();
  const uint64_t capacity = uint64_t{team.size()} * item_count<Items>;
  COHORT_CHECK(memory.count <= capacity,
               "the range has more data than the items hold; shorten it to the group's size times the items a thread");
  return detail::place_items<item_count<Items>>(team, valid{lesser(memory.count, capacity)}, options...);
}

struct load_verb : verb_base {
  COHORT_USAGE("load(group, range, items[, striped])")

  template <group Group, any_data Range, any_data Items, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& from, Items&& data, const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::place_range<Items>(team, from, options...);
    detail::check_reachable(team, from);
    const auto found = detail::read_items<item_count<Items>>(from.first, where);
    COHORT_UNROLL
    for (unsigned k = 0; k < item_count<Items>; ++k) {
      if (where.holds(k)) detail::set_item(data, k, detail::convert<element_t<Items>>(found[k]));
    }
  }
};

struct store_verb : verb_base {
  COHORT_USAGE("store(group, range, items[, striped])")

  template <group Group, any_data Range, any_data Items, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& to, const Items& data, const Options&... options) const {
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::place_range<Items>(team, to, options...);
    detail::check_output(team, to);
    detail::write_all_items(team, to.first, data, where);
  }
};

struct exchange_verb : verb_base {
  COHORT_USAGE("exchange(group, items, layout or positions, options...)")

  template <class Team, class Items, class... Extra>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned threads, size_t /*bins*/) {
    return permute_need<element_t<Items>, item_count<Items>>::bytes(threads);
  }

  template <group Group, any_data Items, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Items&& data, const Args&... args) const {
    static_assert(
        detail::only_options<kinds::operand | kinds::layout | kinds::new_layout | kinds::valid | kinds::memory,
                             Args...>(),
        "cohort: the options of exchange are striped, to_striped, to_blocked, valid and scratch");
    static_assert(team_t<Group>::within_block,
                  "cohort: exchange works inside a block; in a cluster or grid use scatter through global memory");
    static_assert(times_given<kinds::operand, Args...> <= 1 && given<kinds::operand | kinds::new_layout, Args...>,
                  "cohort: exchange needs to know where the items go; pass to_striped, to_blocked, or one array of "
                  "positions");
    detail::check_items<Items>();
    constexpr unsigned n = item_count<Items>;
    using need = permute_need<element_t<Items>, n>;
    const auto team = detail::team_with_own_barrier(g);
    const auto memory = detail::memory_for<exchange_verb, Items>(team, args...);
    if constexpr (given<kinds::operand, Args...>) {
      const auto source = detail::place_items<n>(team, args...);
      scatter_items(detail::bulk<need>(team, memory), data, detail::operand_in(args...), source,
                    detail::new_placement(source, args...));
    } else {
      // Alone, to_blocked can only mean that the items are striped.
      constexpr bool from_striped = picked_t<kinds::new_layout, Args...>::run == 0;
      const auto source =
          detail::place_items<n>(team, args..., conditional_t<from_striped, striped_layout<1>, absent>{});
      const auto target = detail::new_placement(source, args...);
      detail::pull(team, detail::bulk_for_pull<need, n>(team, memory), data, source, target,
                   [&](unsigned k) { return target.position(k); });
    }
  }

 private:
  template <class Arena, class Items, class Positions, class Source, class Target>
  COHORT_DEVICE static void scatter_items(const Arena& memory, Items& data, const Positions& positions,
                                          const Source& source, const Target& target) {
    static_assert(item_count<Positions> == item_count<Items> && integer<element_t<Positions>>,
                  "cohort: exchange needs one integer position for each item");
    const auto destination = [&](unsigned k) {
      COHORT_CHECK(is_below(detail::copy_of(detail::item(positions, k)), source.count),
                   "a position given to exchange is out of range; they must be a permutation of the valid positions");
      return static_cast<unsigned>(detail::item(positions, k));
    };
    if constexpr (checked) check_distinct<piece_t<element_t<Items>>, item_count<Items>>(memory, source, destination);
    detail::permute(
        memory, data, [&](unsigned k) { return source.holds(k); }, destination,
        [&](unsigned k) { return target.holds(k); }, [&](unsigned k) { return target.position(k); });
  }

  // Each item sets a bit in the slot that it will go to.
  template <class Piece, size_t N, class Arena, class Source, class Destination>
  COHORT_DEVICE static void check_distinct(Arena memory, const Source& source, Destination destination) {
    const auto tile = memory.template take<Piece, N>();
    for (unsigned k = 0; k < N; ++k) tile.set(memory.team.thread_rank() * N + k, 0);
    memory.team.sync_aligned();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (!source.holds(k)) continue;
      unsigned char* slot = tile.address(destination(k));
      const auto byte = static_cast<unsigned>(reinterpret_cast<size_t>(slot) % sizeof(unsigned));
      const unsigned before = arch::atomic_or(reinterpret_cast<unsigned*>(slot - byte), 1U << 8 * byte);
      COHORT_CHECK((before >> 8 * byte & 1U) == 0,
                   "a position is given to exchange twice; they must be a permutation of the valid positions");
    }
    memory.team.sync_aligned();
  }
};

}  // namespace detail

// load(g, range, items[, striped]): item k gets the element at its position, converted. A short range leaves the other
// items alone. Runs of items move in accesses of up to 16 bytes when the range is aligned for that. Nothing is synced.
COHORT_CONSTANT detail::load_verb load{};

// store(g, range, items[, striped]): the inverse. What it writes is visible to the group after its next sync.
COHORT_CONSTANT detail::store_verb store{};

// exchange(g, items, to_striped), exchange(g, items, to_blocked): changes the layout, keeping each item's position.
// exchange(g, items, positions): moves each item to the position given for it; these must be a permutation.
// Every member calls. Groups larger than a warp sync. For groups inside a block.
COHORT_CONSTANT detail::exchange_verb exchange{};

}  // namespace cohort
