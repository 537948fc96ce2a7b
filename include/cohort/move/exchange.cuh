// exchange, which moves items between the threads of a group.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/transport/permute.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

struct exchange_verb : verb_base {
  COHORT_USAGE("exchange(group, items, arrangement or positions, options...)")

  template <class Group, class Items, class... Extra>
  using scratch_layout = permute_layout<element_t<Items>, item_count<Items>>;

  template <group Group, any_data Items, class... Args>
  COHORT_DEVICE void operator()(const Group& g, Items&& data, const Args&... args) const {
    static_assert(
        detail::only_options<
            kinds::of<kinds::operand, kinds::arrangement, kinds::new_arrangement, kinds::valid, kinds::memory>,
            Args...>(),
        "cohort: the options of exchange are striped, to_striped, to_blocked, valid and scratch");
    static_assert(team_t<Group>::within_block,
                  "cohort: exchange works inside a block; in a cluster or grid use scatter through global memory");
    static_assert(
        times_given<kinds::operand, Args...> <= 1 && given<kinds::of<kinds::operand, kinds::new_arrangement>, Args...>,
        "cohort: exchange needs to know where the items go; pass to_striped, to_blocked, or one array of "
        "positions");
    detail::check_items<Items>();
    constexpr unsigned n = item_count<Items>;
    using layout = scratch_layout<Group, Items>;
    const auto team = detail::team_with_own_barrier(g);
    const auto memory = detail::memory_for<layout>(team, args...);
    if constexpr (given<kinds::operand, Args...>) {
      const auto source = cohort::arrangement_of<n>(team, args...);
      scatter_items(team, detail::tile_scratch<layout>(team, memory), data, detail::operand_in(args...), source,
                    detail::target_arrangement(source, args...));
    } else {
      // If to_blocked is given with no source arrangement, the items are taken to be striped.
      constexpr bool from_striped = picked_t<kinds::new_arrangement, Args...>::run == 0;
      const auto source =
          cohort::arrangement_of<n>(team, args..., conditional_t<from_striped, striped_arrangement<1>, absent>{});
      const auto target = detail::target_arrangement(source, args...);
      detail::pull(team, detail::scratch_for_pull<layout, n>(team, memory), data, source, target,
                   [&](unsigned k) { return target.position(k); });
    }
  }

 private:
  template <class Team, class Memory, class Items, class Positions, class Source, class Target>
  COHORT_DEVICE static void scatter_items(const Team& team, const Memory& memory, Items& data,
                                          const Positions& positions, const Source& source, const Target& target) {
    static_assert(item_count<Positions> == item_count<Items> && integer<element_t<Positions>>,
                  "cohort: exchange needs one integer position for each item");
    const auto destination = [&](unsigned k) {
      COHORT_CHECK(is_below(detail::copy_of(detail::item(positions, k)), source.count),
                   "a position given to exchange is out of range; they must be a permutation of the valid positions");
      return static_cast<unsigned>(detail::item(positions, k));
    };
    if constexpr (checked) check_distinct<element_t<Items>, item_count<Items>>(team, memory, source, destination);
    detail::permute(
        team, memory, data, [&](unsigned k) { return source.holds(k); }, destination,
        [&](unsigned k) { return target.holds(k); }, [&](unsigned k) { return target.position(k); });
  }

  // Checks that no position is given twice. Each item sets a bit in its destination's slot, which must have been clear.
  template <class T, size_t N, class Team, class Memory, class Source, class Destination>
  COHORT_DEVICE static void check_distinct(const Team& team, const Memory& memory, const Source& source,
                                           Destination destination) {
    const auto tile = permute_layout<T, N>::in(team, memory);
    for (unsigned k = 0; k < N; ++k) tile.set(team.thread_rank() * N + k, 0);
    team.sync_aligned();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (!source.holds(k)) continue;
      unsigned char* slot = tile.address(destination(k));
      const auto byte = static_cast<unsigned>(reinterpret_cast<size_t>(slot) % sizeof(unsigned));
      const unsigned before = arch::atomic_or(reinterpret_cast<unsigned*>(slot - byte), 1U << 8 * byte);
      COHORT_CHECK((before >> 8 * byte & 1U) == 0,
                   "a position is given to exchange twice; they must be a permutation of the valid positions");
    }
    team.sync_aligned();
  }
};

}  // namespace detail

// exchange(g, items, to_striped), exchange(g, items, to_blocked): changes the arrangement, keeping each item's
// position. exchange(g, items, positions): moves each item to the position given for it; these must be a permutation.
// Every member calls. Groups larger than a warp sync. For groups inside a block.
COHORT_CONSTANT detail::exchange_verb exchange{};

}  // namespace cohort::inline COHORT_ABI
