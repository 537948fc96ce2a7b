// Compaction: a scan of the flags gives each kept item its position in the output.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/sieve.cuh>

namespace cohort {

// Where the compaction of a range puts the other elements, in position order too.
template <class Memory>
struct rejected {
  static constexpr unsigned cohort_option = detail::kinds::rejected;

  COHORT_EITHER_SIDE
  template <detail::any_data Given>
  COHORT_HOST_DEVICE explicit rejected(Given&& memory) : out(detail::as_memory(memory)) {}

  Memory out;
};

template <detail::any_data Given>
rejected(Given&&) -> rejected<detail::memory_t<Given>>;

// A 32- or 64-bit integer in shared or global memory, or a pointer to one. The kept elements of a range go to the
// output from that position on, and it grows by their number, atomically. What an output of known length cannot hold is
// dropped, but still counted.
template <class Counter>
struct append_at {
  static_assert(detail::integer<Counter> && (sizeof(Counter) == 4 || sizeof(Counter) == 8) &&
                    !cuda::std::is_const_v<Counter>,
                "cohort: append_at takes a 32- or 64-bit integer that can be written, or a pointer to one");
  static constexpr unsigned cohort_option = detail::kinds::append_at;

  COHORT_HOST_DEVICE explicit append_at(Counter* address) : counter(address) {}
  COHORT_HOST_DEVICE explicit append_at(Counter& variable) : counter(&variable) {}

  Counter* counter;
};

template <class Counter>
append_at(Counter*) -> append_at<Counter>;

namespace detail {

// Whether an output starts inside what is read, where it would overwrite elements that have yet to be.
template <class Iterator, class Output>
COHORT_HOST_DEVICE bool runs_ahead_of(const range<Iterator>& data, const Output& out) {
  const byte_extent from = detail::extent_of(data, 0);
  const byte_extent to = detail::extent_of(detail::start_of(out), data.count);
  return from.meets(to) && to.begin >= from.begin && to.end > from.end;
}

// Calls `put(at, item)` for each kept item of the run from `begin` on, counting up from `at`.
template <unsigned Run, class Items, class Kept, class Index, class Put>
COHORT_DEVICE void put_kept(const Items& data, unsigned begin, Kept kept, Index at, Put put) {
  COHORT_UNROLL
  for (unsigned k = begin; k < begin + Run; ++k) {
    if (kept(k)) put(at++, detail::copy_of(detail::item(data, k)));
  }
}

struct compact_verb : counting_verb {
  COHORT_USAGE("compact(group, items, flags, out, options...) or compact(group, range, keep, out, options...)")

  template <class Group, class... Data>
  using scratch_layout = conditional_t<(memory_range<Data> || ...), relay_layout<team_t<Group>, unsigned>,
                                       counting_verb::scratch_layout<Group>>;

  template <group Group, any_data Items, any_data Flags, any_data Output, class... Options>
    requires(!memory_range<Items>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Items& data, const Flags& flags, Output&& output,
                                                 const Options&... options) const {
    detail::check_length<Items, requires { detail::start_of(detail::as_memory(output))[0] = data; }>();
    static_assert(detail::only_options<kinds::valid | kinds::arrangement | kinds::memory, Options...>(),
                  "cohort: with items, the options of compact are valid, striped, scratch and workspace");
    detail::check_data<Items>();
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

  template <group Group, class Iterator, any_data Keep, any_data Output, class... Options>
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const range<Iterator>& data, const Keep& keep,
                                                 Output&& output, const Options&... options) const {
    static_assert(
        detail::only_options<kinds::rejected | kinds::unordered | kinds::append_at | kinds::transform | kinds::memory,
                             Options...>(),
        "cohort: with a range, the options of compact are rejected, unordered, append_at, transform, scratch "
        "and workspace");
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, options...);
    auto out = detail::as_output(team, output);
    using T = element_t<seen_t<range<Iterator>, Options...>>;
    const auto seen = detail::as_seen(data, options...);
    if constexpr (given<kinds::append_at, Options...>) {
      static_assert(
          has_option<unordered, Options...> && !given<kinds::rejected, Options...>,
          "cohort: append_at keeps no order and no rejected elements; pass unordered with it, and not rejected");
      auto* counter = detail::pick<kinds::append_at>(options...).counter;
      COHORT_CHECK(
          !arch::is_local(counter),
          "append_at adds to its counter atomically, so that cannot be a thread's own variable; pass shared or "
          "global memory");
      COHORT_CHECK(!detail::extent_of(data, 0).meets(detail::extent_of(out, 1)),
                   "with append_at, the output of compact cannot overlap the range");
      detail::append_kept(team, detail::make_sieve<appended_items<T>>(seen, keep), data.count, out, counter);
    } else {
      auto chooser = detail::make_sieve<sifted_items<team_t<Group>, T>>(seen, keep);
      auto rejects = rejects_in(team, options...);
      const bool keeps_in_place = lands_on_input(data, chooser.keep, out);
      const bool in_place = lands_on_input(data, chooser.keep, rejects) || keeps_in_place;
      compact_job<decltype(chooser), decltype(out), decltype(rejects)> job{chooser, out, rejects};
      detail::sweep(team, data.count, 0, in_place ? writes::over_reads : writes::apart, job,
                    detail::memory_for<scratch_layout<Group, range<Iterator>>>(team, options...));
      return job.written;
    }
  }

 private:
  template <class Team, class... Options>
  COHORT_DEVICE static auto rejects_in([[maybe_unused]] const Team& team, [[maybe_unused]] const Options&... options) {
    if constexpr (given<kinds::rejected, Options...>) {
      const auto rejects = detail::pick<kinds::rejected>(options...).out;
      return detail::as_output(team, rejects);
    } else {
      return absent{};
    }
  }

  // Whether the output may be the data or the flags. Two iterators may name the same memory and not show it.
  template <class Iterator, class Keep, class Output>
  COHORT_DEVICE static bool lands_on_input([[maybe_unused]] const range<Iterator>& data,
                                           [[maybe_unused]] const Keep& keep, [[maybe_unused]] const Output& out) {
    if constexpr (is_same_v<Output, absent>) {
      return false;
    } else {
      COHORT_CHECK(!detail::runs_ahead_of(data, out),
                   "an output of compact starts inside the range; it may be the range itself, or else must lie apart");
      const byte_extent written = detail::extent_of(out, data.count);
      bool lands = written.meets(detail::extent_of(data, 0)) ||
                   (is_same_v<decltype(detail::start_of(out)), Iterator> && !cuda::std::is_pointer_v<Iterator>);
      if constexpr (flags_in_memory<Keep>) lands = lands || written.meets(detail::extent_of(keep, data.count));
      return lands;
    }
  }
};

}  // namespace detail

// compact(g, items, flags, out, options...): writes the flagged items to `out` in position order, and returns how many
// to every member. They are visible after the group's next sync. Groups larger than a warp sync.
//
// compact(g, range, keep, out, options...): the same for a range, where `keep` is a predicate or a range of flags, and
// `out` may be the range itself. With `unordered` and `append_at` it returns nothing and never syncs, so a grid needs
// no cooperative launch.
COHORT_CONSTANT detail::compact_verb compact{};

}  // namespace cohort
