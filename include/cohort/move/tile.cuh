// What load and store share: the checks and the arrangement of a range that fits in a team's items.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/call/verb.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::detail {

// Checks the call, and returns which element of the range each of the team's items stands for.
template <class Items, class Team, class Range, class... Options>
COHORT_DEVICE auto arrange_range(const Team& team, const Range& memory, const Options&... options) {
  static_assert(
      memory_range<Range>,
      "cohort: load and store take the memory first, with its length; pass range{pointer, count}, then the items");
  static_assert(detail::only_options<kinds::of<kinds::arrangement, kinds::transform, kinds::memory>, Options...>(),
                "cohort: the only option of load and store is striped, and load takes transform; for fewer elements, "
                "shorten the range");
  detail::check_data<Range>();
  detail::check_items<Items>();
  const uint64_t capacity = uint64_t{team.size()} * item_count<Items>;
  COHORT_REQUIRE(
      memory.count <= capacity,
      "the range has more data than the items hold; shorten it to the group's size times the items a thread");
  auto where = cohort::arrangement_of<item_count<Items>>(team, valid{min_of(memory.count, capacity)}, options...);
  if constexpr (is_static(Team::static_size)) arch::assume(where.rank < Team::static_size);
  // Unless the team's size is static, the count cannot become a constant, and the compiler would duplicate code for
  // each outcome of the minimum above. So the count is hidden from it, except for the low bits, from which it may still
  // know that the count is a whole number of runs.
  if constexpr (Team::within_block && !is_static(Team::static_size)) {
    constexpr unsigned run = decltype(where)::run;
    where.count =
        is_power_of_two(run) ? (arch::opaque(where.count) & ~(run - 1)) | where.count % run : arch::opaque(where.count);
  }
  return where;
}

}  // namespace cohort::detail
