// partition_by: a stable split of a table's rows into parts, by their labels. parts.cuh has the algorithm.
#pragma once

#include <cohort/partition/parts.cuh>

namespace cohort::detail::kinds {
struct pad_to;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// Each part's length is rounded up to a multiple of this. Nothing is written to the gaps.
struct pad_to {
  using cohort_option = detail::kinds::pad_to;

  COHORT_CONSTEXPR explicit pad_to(detail::integer auto n) : multiple(detail::as_count(n)) {}

  detail::uint64_t multiple;
};

namespace detail {

#define COHORT_PARTS_APART_RULE \
  "the destinations and offsets of partition_by must lie apart from each other, the labels and the sources"

struct partition_by_verb : verb_base {
  COHORT_USAGE("partition_by(group, labels, offsets_out, column{from, to}..., options...)")

  template <class Group, class... Data>
  using scratch_layout = typename parts_layout<team_t<Group>>::scans;

  template <class... Data>
  using grid_value = table_page<parts_a_page>;

  template <group Group, any_data Labels, any_data Offsets, class... Args>
  COHORT_DEVICE void operator()(const Group& g, const Labels& labels, Offsets&& offsets_out,
                                const Args&... args) const {
    const auto team = detail::team_with_own_barrier(g);
    auto offsets = detail::as_output(offsets_out);
    check(kernel_checks(team), labels, offsets, args...);
    const uint64_t multiple = cohort::option_or(pad_to{1}, args...).multiple;
    detail::arrange_data(team, labels, args...);
    detail::check_same(team, offsets);
    detail::check_same(team, multiple);
    COHORT_CHECK(!arch::is_local(detail::start_of(offsets)),
                 "partition_by counts in its offsets atomically, so they cannot be a thread's own; pass shared or "
                 "global memory");

    const auto seen = detail::as_seen(labels, args...);
    const counting_partition<team_t<Group>, decltype(seen.first), element_t<decltype(offsets)>> partition{
        team, seen, detail::start_of(offsets), static_cast<unsigned>(offsets.count - 1),
        static_cast<unsigned>(multiple)};
    partition.run(detail::memory_for<scratch_layout<Group>>(team, args...), args...);
  }

  COHORT_RULES_FOR(class Labels, class Offsets, class... Args)
  COHORT_HOST_DEVICE static auto check(const Checks& checks, const Labels& labels, const Offsets& offsets,
                                       const Args&... args) {
    check_types<Labels, Offsets, Args...>();
    COHORT_RULE(
        checks,
        offsets.count - 2 < (1U << 31) - 1 && detail::pick<kinds::pad_to>(args..., pad_to{1}).multiple - 1 < 1U << 31,
        "partition_by needs from 2 to 2^31 offsets, one more than the parts, and a pad_to from 1 to 2^31");
    COHORT_CHECKED_RULE(checks, !detail::overlaps<overlap::any>(offsets, labels), COHORT_PARTS_APART_RULE);
    (check_column(checks, args, labels, offsets, args...), ...);
  }

 private:
  template <class Labels, class Offsets, class... Args>
  COHORT_CONSTEXPR static auto check_types() {
    static_assert(
        detail::only_options<kinds::of<kinds::operand, kinds::pad_to, kinds::transform, kinds::memory>, Args...>(),
        "cohort: the options of partition_by are pad_to, transform, scratch and workspace");
    static_assert(((option<Args> || is_column<Args>) && ...),
                  "cohort: partition_by takes each array as column{from, to}, after the offsets");
    static_assert(memory_range<Labels>, "cohort: the labels of partition_by are memory; pass range{pointer, count}");
    using label = element_t<seen_t<Labels, Args...>>;
    static_assert((integer<label> || cuda::std::is_enum_v<label>) && sizeof(label) <= sizeof(uint64_t),
                  "cohort: labels are integers or enums; make them so with transform");
    static_assert(memory_range<Offsets>,
                  "cohort: offsets need a length, one more than the parts; pass range{pointer, count} or a span");
    static_assert(is_writable_pointer<start_t<Offsets>> && integer<destination_t<Offsets>> &&
                      one_of<unsigned_of<sizeof(destination_t<Offsets>)>, unsigned, uint64_t>,
                  "cohort: the offsets of partition_by are 32- or 64-bit integers in memory that can be written");
  }

  // A destination that is a bare pointer has no known length, so only its first element is checked, and nothing if it
  // is null.
  COHORT_RULES_FOR(class Column, class Labels, class Offsets, class... Args)
  COHORT_HOST_DEVICE static void check_column([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Column& c,
                                              [[maybe_unused]] const Labels& labels,
                                              [[maybe_unused]] const Offsets& offsets,
                                              [[maybe_unused]] const Args&... args) {
    if constexpr (is_column<Column>) {
      constexpr bool may_be_in_place = false;
      const auto read = detail::first_of(c.from, labels.count);
      const auto written = detail::known_range(c.to, detail::can_take(c.to, 1) ? min_of(labels.count, 1) : 0);
      COHORT_RULE(checks, detail::has_room(c.from, labels.count), "the source of a column is shorter than the labels");
      detail::check_positions(checks, c.from, c.to, labels.count);
      checks.reads(read, "the source of a column");
      detail::check_output(checks, written, 0, "the destination of a column");
      COHORT_CHECKED_RULE(checks,
                          !detail::overlaps<overlap::any>(written, labels) &&
                              !detail::overlaps<overlap::any>(written, offsets) &&
                              !detail::overlaps<overlap::any>(offsets, read) &&
                              (written.count == 0 ||
                               !(detail::clashes<indexed_side::to>(c, args, labels.count, may_be_in_place) || ...)),
                          COHORT_PARTS_APART_RULE);
    }
  }
};

}  // namespace detail

// partition_by(g, labels, offsets_out, column{from, to}..., options...): sends the rows of each column to the part that
// their label names, in their order. Part p is `to` from `offsets_out[p]` up to `offsets_out[p + 1]`, and a row whose
// label names none is dropped. Every member calls, with the same arguments. The results are visible after the group's
// next sync. The group syncs.
COHORT_CONSTANT detail::partition_by_verb partition_by{};

}  // namespace cohort::inline COHORT_ABI
