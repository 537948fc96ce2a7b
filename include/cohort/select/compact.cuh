// Compaction: a scan of the flags gives each kept item its position in the output.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/call/tile_scratch.cuh>
#include <cohort/scan/values.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort {
namespace detail {

// Calls `put(at, item)` for each kept item of the run from `begin` on, counting up from `at`.
template <unsigned Run, class Items, class Kept, class Index, class Put>
COHORT_DEVICE void put_kept(const Items& data, unsigned begin, Kept kept, Index at, Put put) {
  COHORT_UNROLL
  for (unsigned k = begin; k < begin + Run; ++k) {
    if (kept(k)) put(at++, detail::copy_of(detail::item(data, k)));
  }
}

struct compact_verb : counting_verb {
  COHORT_USAGE("compact(group, items, flags, out, options...)")

  template <group Group, any_data Items, any_data Flags, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Items& data, const Flags& flags, Output&& output,
                                                 const Options&... options) const {
    detail::check_held<Items, requires { detail::start_of(detail::as_memory(output))[0] = data; }>();
    static_assert(detail::only_options<kinds::valid | kinds::arrangement | kinds::memory, Options...>(),
                  "cohort: the options of compact are valid, striped, scratch and workspace");
    detail::check_items<Items>();
    static_assert(item_count<Flags> == item_count<Items>, "cohort: compact needs one flag for each item");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = cohort::arrangement_of<item_count<Items>>(team, options...);
    const auto memory = detail::memory_for<scratch_layout<Group>>(team, options...);
    const auto out = detail::as_output(team, output);
    const auto kept = [&](unsigned k) { return where.holds(k) && detail::is_set(detail::item(flags, k)); };
    constexpr unsigned run = decltype(where)::run;
    // Lanes with several consecutive items would write far apart, so they line them up in scratch first.
    using element = element_t<Items>;
    using staging = per_thread<element, (run > 1 && sizeof(element) <= arch::vector_bytes ? run : 0)>;
    const auto area = detail::optional_tile_scratch<staging, large_need>(team, memory);

    using index = typename team_t<Group>::index_type;
    index written = 0;
    COHORT_UNROLL
    for (unsigned begin = 0; begin < item_count<Items>; begin += run) {
      index own = 0;
      COHORT_UNROLL
      for (unsigned k = begin; k < begin + run; ++k) own += kept(k) ? 1 : 0;
      const auto found = detail::scan_values<scan_mode{.total = true}>(team, own, plus_op{}, everyone{}, memory);
      COHORT_CHECK(detail::has_room(out, written + found.total),
                   "the output of compact is too short for the flagged items");
      const index first = found.prefix.any ? found.prefix.value : 0;
      const auto write = [&](index at, const element& value) {
        detail::write_element(detail::start_of(out), written + at, value);
      };
      bool staged = false;
      if constexpr (!is_same_v<decltype(area), const absent>) {
        staged = found.total > team.size() && area.scratch.bytes >= found.total * sizeof(element);
        if (staged) {
          const auto line = staging::in(team, area);
          detail::put_kept<run>(data, begin, kept, first, [&](index at, const element& value) { line.set(at, value); });
          team.sync_aligned();
          for (index at = team.thread_rank(); at < found.total; at += team.size()) write(at, line.get(at));
          team.sync_aligned();
        }
      }
      if (!staged) detail::put_kept<run>(data, begin, kept, first, write);
      written += found.total;
    }
    return written;
  }
};

}  // namespace detail

// compact(g, items, flags, out, options...): writes the flagged items to `out` in position order, and returns how many
// to every member. They are visible after the group's next sync. Groups larger than a warp sync.
COHORT_CONSTANT detail::compact_verb compact{};

}  // namespace cohort
