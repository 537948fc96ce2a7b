// Compaction: a scan of the flags gives each kept item its place.
#pragma once

#include <cohort/detail/memory_argument.cuh>
#include <cohort/detail/transfer.cuh>
#include <cohort/reduce/scan_values.cuh>

namespace cohort::detail {

struct compact_verb : counting_verb {
  COHORT_USAGE("compact(group, items, flags, out, options...)")

  template <group Group, any_data Items, any_data Flags, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Items& data, const Flags& flags, Output&& output,
                                                 const Options&... options) const {
    detail::check_held<Items, requires { detail::start_of(detail::as_memory(output))[0] = data; }>();
    static_assert(detail::only_options<kinds::valid | kinds::layout | kinds::memory, Options...>(),
                  "cohort: the options of compact are valid, striped, scratch and workspace");
    detail::check_items<Items>();
    static_assert(item_count<Flags> == item_count<Items>, "cohort: compact needs one flag for each item");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = detail::place_items<item_count<Items>>(team, options...);
    const auto memory = detail::memory_for<compact_verb>(team, options...);
    const auto out = detail::as_output(team, output);
    const auto kept = [&](unsigned k) { return where.holds(k) && detail::is_set(detail::item(flags, k)); };
    constexpr unsigned run = decltype(where)::run;
    // Lanes with several consecutive items would write far apart, so they line them up in scratch first.
    using element = element_t<Items>;
    using staging = each_thread<(run > 1 && sizeof(element) <= arch::vector_bytes ? run * sizeof(element) : 0)>;
    const auto area = detail::optional_bulk<staging, large_need>(team, memory);

    using index = typename team_t<Group>::index_type;
    index written = 0;
    COHORT_UNROLL
    for (unsigned begin = 0; begin < item_count<Items>; begin += run) {
      index own = 0;
      COHORT_UNROLL
      for (unsigned k = begin; k < begin + run; ++k) own += kept(k) ? 1 : 0;
      const auto found = detail::scan_values<scan_mode<false, false, true>>(team, own, plus_op{}, everyone{}, memory);
      COHORT_CHECK(detail::has_room(out, written + found.total),
                   "the output of compact is too short for the flagged items");
      const auto place_kept = [&](auto place) {
        index at = found.prefix.any ? found.prefix.value : 0;
        COHORT_UNROLL
        for (unsigned k = begin; k < begin + run; ++k) {
          if (kept(k)) place(at++, detail::copy_of(detail::item(data, k)));
        }
      };
      const auto write = [&](index at, const element& value) {
        detail::write_element(detail::start_of(out), written + at, value);
      };
      bool staged = false;
      if constexpr (!is_same_v<decltype(area), const absent>) {
        staged = found.total > team.size() && area.bytes >= found.total * sizeof(element);
        if (staged) {
          const slot_array<element, run, team_t<Group>, 1, 0> line{team, area.data};
          place_kept([&](index at, const element& value) { line.set(at, value); });
          team.sync_aligned();
          for (index at = team.thread_rank(); at < found.total; at += team.size()) write(at, line.get(at));
          team.sync_aligned();
        }
      }
      if (!staged) place_kept(write);
      written += found.total;
    }
    return written;
  }
};

}  // namespace cohort::detail
