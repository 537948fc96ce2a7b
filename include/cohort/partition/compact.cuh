// compact: stream compaction of items or of a range. An exclusive scan of the flags gives each kept element its
// position in the output. select_if.cuh has the algorithm for a range.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/partition/select_if.cuh>

namespace cohort::detail::kinds {
struct rejected;
struct append_at;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// The output for the elements of a range that compact does not keep. They stay in position order too.
template <class Memory>
struct rejected : detail::output_option<detail::kinds::rejected, Memory> {
  using detail::output_option<detail::kinds::rejected, Memory>::output_option;
};

template <detail::any_data Given>
rejected(Given&&) -> rejected<detail::memory_t<Given>>;

// A counter at which compact appends: a 32- or 64-bit integer in shared or global memory, or a pointer to one. The kept
// elements of a range go to the output from that position on, and the counter grows by their number, atomically. What
// an output of known length cannot hold is dropped, but still counted.
template <class Counter>
struct append_at {
  static_assert(detail::integer<Counter> && (sizeof(Counter) == 4 || sizeof(Counter) == 8) &&
                    !cuda::std::is_const_v<Counter>,
                "cohort: append_at takes a 32- or 64-bit integer that can be written, or a pointer to one");
  using cohort_option = detail::kinds::append_at;

  template <detail::any_data Memory>
    requires detail::indexable<Memory>
  COHORT_HOST_DEVICE explicit append_at(Memory&& memory) : counter(detail::start_of(detail::as_memory(memory))) {}
  COHORT_HOST_DEVICE explicit append_at(cuda::std::type_identity_t<Counter>& variable) : counter(&variable) {}

  Counter* counter;
};

template <detail::integer Counter>
append_at(Counter&) -> append_at<Counter>;

template <detail::any_data Memory>
  requires detail::indexable<Memory>
append_at(Memory&&) -> append_at<cuda::std::remove_pointer_t<detail::start_t<Memory>>>;

namespace detail {

// Calls `put(at, item)` for each kept item among the `Run` items from `begin` on, with `at` counting up.
template <unsigned Run, class Items, class Kept, class Index, class Put>
COHORT_DEVICE void put_kept(const Items& data, unsigned begin, Kept kept, Index at, Put put) {
  COHORT_UNROLL
  for (unsigned k = begin; k < begin + Run; ++k) {
    if (kept(k)) put(at++, detail::copy_of(detail::item(data, k)));
  }
}

struct compact_verb : counting_verb {
  COHORT_USAGE("compact(group, items, flags, out, options...) or compact(group, range, keep, out, column{from, to}..., "
               "options...)")

  template <class Group, class... Data>
  using scratch_layout = conditional_t<(memory_range<Data> || ...), tile_prefix_layout<team_t<Group>, unsigned>,
                                       counting_verb::scratch_layout<Group>>;

  template <group Group, any_data Items, any_data Flags, any_data Output, class... Options>
    requires(!memory_range<Items>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, const Items& data, const Flags& flags, Output&& output,
                                                 const Options&... options) const {
    detail::check_length<Items, requires { detail::start_of(detail::as_memory(output))[0] = data; }>();
    static_assert(detail::only_options<kinds::of<kinds::valid, kinds::arrangement, kinds::memory>, Options...>(),
                  "cohort: with items, the options of compact are valid, striped, scratch and workspace");
    detail::check_data<Items>();
    static_assert(item_count<Flags> == item_count<Items>, "cohort: compact needs one flag for each item");
    const auto team = detail::team_with_own_barrier(g);
    const auto where = cohort::arrangement_of<item_count<Items>>(team, options...);
    const auto memory = detail::memory_for<scratch_layout<Group>>(team, options...);
    const auto out = detail::as_output(output);
    detail::check_output(kernel_checks(team), out, 0);
    const auto kept = [&](unsigned k) { return where.holds(k) && detail::is_set(detail::item(flags, k)); };
    constexpr unsigned run = decltype(where)::run;
    // If each lane has several consecutive items, neighbouring lanes would write far apart. So the kept items are
    // staged in scratch first, where they fit.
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
      COHORT_REQUIRE(detail::has_room(out, written + found.total),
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
    const auto team = detail::team_with_own_barrier(g);
    const auto out = detail::as_output(output);
    const auto choice = detail::as_memory(keep);
    check(kernel_checks(team), data, choice, out, options...);
    detail::arrange_data(team, data, options...);
    if constexpr (given<kinds::append_at, Options...>) {
      using T = element_t<seen_t<range<Iterator>, Options...>>;
      auto* counter = detail::pick<kinds::append_at>(options...).counter;
      COHORT_CHECK(
          !arch::is_local(counter),
          "append_at adds to its counter atomically, so that cannot be a thread's own variable; pass shared or "
          "global memory");
      detail::append_kept(team, detail::make_selector<appended_items<T>>(detail::as_seen(data, options...), choice),
                          data.count, out, counter, options...);
    } else {
      auto sweep = detail::sweep_by<unsigned>(team, options...);
      return run(sweep, data, choice, out, options...);
    }
  }

  template <class Data, class Keep, class Output, class... Options>
  using shape = compaction_shape<element_t<seen_t<Data, Options...>>>;

  COHORT_RULES_FOR(class Iterator, any_data Keep, any_data Output, class... Options)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const range<Iterator>& data,
                                       [[maybe_unused]] const Keep& keep, const Output& out,
                                       const Options&... options) {
    static_assert(detail::only_options<kinds::of<typename Checks::own_options, kinds::operand, kinds::rejected,
                                                 kinds::unordered, kinds::append_at, kinds::transform, kinds::memory>,
                                       Options...>(),
                  "cohort: with a range, the options of compact are rejected, unordered, append_at, transform, scratch "
                  "and workspace");
    static_assert(((option<Options> || is_column<Options>) && ...),
                  "cohort: compact takes each further array as column{from, to}");
    constexpr bool appends = given<kinds::append_at, Options...>;
    static_assert(
        !appends || (has_option<unordered, Options...> && !given<kinds::of<kinds::rejected, kinds::into>, Options...>),
        "cohort: append_at keeps no order and no rejected elements; pass unordered with it, and not rejected "
        "or into");
    if constexpr (indexable<Keep>) {
      COHORT_RULE(checks, detail::has_room(keep, data.count), "compact needs one flag for each element");
      checks.reads(detail::first_of(keep, data.count), "the flags");
    }
    const auto rejects = detail::output_in<kinds::rejected>(options...);
    detail::check_packed(checks, data, out);
    detail::check_packed(checks, data, rejects);
    if constexpr (!given<kinds::transform, Options...>) {
      detail::check_positions(checks, data, out, data.count);
      detail::check_positions(checks, data, rejects, data.count);
    }
    COHORT_RULE(checks, !appends || !detail::overlaps<overlap::any>(detail::known_range(out, 1), data),
                "with append_at, the output of compact cannot overlap the range");
    (check_column(checks, options, data, keep, out, options...), ...);
  }

  // Whether `takes(output, count)` holds for each output, if `kept` elements are kept and `others` are rejected.
  COHORT_EITHER_SIDE
  template <class Takes, class Data, class Keep, class Output, class... Options>
  COHORT_HOST_DEVICE static bool outputs_take(Takes takes, uint64_t kept, uint64_t others, const Data& /*data*/,
                                              const Keep& /*keep*/, const Output& out, const Options&... options) {
    return takes(out, kept) && takes(detail::output_in<kinds::rejected>(options...), others) &&
           (detail::column_takes(takes, options, kept) && ...);
  }

  template <class Sweep, class Iterator, class Keep, class Output, class... Options>
  COHORT_DEVICE static uint64_t run(Sweep& sweep, const range<Iterator>& data, const Keep& keep, const Output& out,
                                    const Options&... options) {
    constexpr unsigned n = shape<range<Iterator>, Keep, Output, Options...>::template items<Sweep>;
    auto chooser = detail::make_selector<n>(detail::as_seen(data, options...), keep);
    auto rejects = detail::output_in<kinds::rejected>(options...);
    const bool in_place = may_land_on(out, data, keep) || may_land_on(rejects, data, keep);
    compact_job<decltype(chooser), Output, decltype(rejects), Options...> job{chooser, out, rejects, {options...}};
    sweep.run(data.count, 0, in_place ? writes::over_reads : writes::apart, job);
    return job.written;
  }

 private:
  // A column may overlap no output: it is read a round after its tile, when later tiles may already have been written.
  COHORT_RULES_FOR(class Column, class Data, class Keep, class Output, class... Options)
  COHORT_HOST_DEVICE static void check_column([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Column& c,
                                              [[maybe_unused]] const Data& data, [[maybe_unused]] const Keep& keep,
                                              [[maybe_unused]] const Output& out,
                                              [[maybe_unused]] const Options&... options) {
    if constexpr (is_column<Column>) {
      const uint64_t some = min_of(data.count, 1);
      const auto from = detail::first_of(c.from, data.count);
      const auto to = detail::first_of(c.to, detail::can_take(c.to, 1) ? some : 0);
      COHORT_RULE(checks, detail::has_room(c.from, data.count),
                  "a column of compact needs an element for each of the range's");
      checks.reads(from, "the source of a column");
      detail::check_output(checks, c.to, to.count, "the destination of a column");
      detail::check_positions(checks, c.from, c.to, data.count);
      bool clashes = detail::overlaps<overlap::any>(to, data) ||
                     detail::overlaps<overlap::any>(to, detail::first_of(out, some)) ||
                     detail::overlaps<overlap::any>(detail::first_of(out, some), from) ||
                     detail::overlaps<overlap::any>(
                         detail::first_of(detail::output_in<kinds::rejected>(options...), some), from) ||
                     (detail::clashes<indexed_side::to>(c, options, data.count, false) || ...);
      if constexpr (indexable<Keep>) clashes |= detail::overlaps<overlap::any>(to, detail::first_of(keep, data.count));
      COHORT_RULE(checks, !clashes,
                  "a column of compact overlaps another argument; to filter a table in place, zip its arrays as the "
                  "range and as the output");
    }
  }

  // Whether writing `out` may overwrite the range or its flags.
  template <class Output, class Iterator, class Keep>
  COHORT_DEVICE static bool may_land_on(const Output& out, const range<Iterator>& data,
                                        [[maybe_unused]] const Keep& keep) {
    if constexpr (indexable<Keep>) {
      if (detail::overlaps<overlap::possible>(out, keep, data.count)) return true;
    }
    return detail::overlaps<overlap::possible>(out, data, data.count);
  }
};

}  // namespace detail

// compact(g, items, flags, out, options...): writes the flagged items to `out` in position order, and returns how many
// to every member. They are visible after the group's next sync. Groups larger than a warp sync.
//
// compact(g, range, keep, out, column{from, to}..., options...): the same for a range and its columns, where `keep` is
// a predicate or a range of flags, and `out` may be the range itself. With `unordered` and `append_at` it returns
// nothing and never syncs, so a grid needs no cooperative launch.
COHORT_CONSTANT detail::compact_verb compact{};

}  // namespace cohort::inline COHORT_ABI
