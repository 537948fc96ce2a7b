// A stable split of a table's rows by their labels.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/select/parts.cuh>

namespace cohort {

// As the source of a column: 0, 1, 2, ...
COHORT_CONSTANT detail::position_iterator positions{};

// Each part's length is rounded up to a multiple of this. Nothing is written to the gaps.
struct pad_to {
  static constexpr unsigned cohort_option = detail::kinds::pad_to;

  COHORT_CONSTEXPR explicit pad_to(detail::integer auto n) : multiple(detail::as_count(n)) {}

  detail::uint64_t multiple;
};

namespace detail {

#define COHORT_PARTS_RULE \
  "partition_by needs from 2 to 2^31 offsets, one more than the parts, and a pad_to from 1 to 2^31"
#define COHORT_SOURCE_RULE "the source of a column is shorter than the labels"
#define COHORT_POSITIONS_RULE "a column's integers are too narrow for the positions; use wider ones"
#define COHORT_PARTS_APART_RULE \
  "the destinations and offsets of partition_by must lie apart from each other, the labels and the sources"

// What the host and a kernel both ask of a call.
template <class Labels, class Offsets, class... Args>
struct partition_rules {
  static_assert(detail::only_options<kinds::operand | kinds::pad_to | kinds::transform | kinds::memory, Args...>(),
                "cohort: the options of partition_by are pad_to, transform, scratch and workspace");
  static_assert(((option<Args> || is_column<Args>) && ...),
                "cohort: partition_by takes each array as column{from, to}, after the offsets");
  static_assert(memory_range<Labels>, "cohort: the labels of partition_by are memory; pass range{pointer, count}");
  using label = element_t<seen_t<Labels, Args...>>;
  static_assert((integer<label> || cuda::std::is_enum_v<label>) && sizeof(label) <= sizeof(uint64_t),
                "cohort: labels are integers or enums; make them so with transform");
  static_assert(memory_range<Offsets>,
                "cohort: offsets need a length, one more than the parts; pass range{pointer, count} or a span");
  static_assert(is_writable_pointer<start_t<Offsets>> && integer<iterated_t<start_t<Offsets>>> &&
                    one_of<unsigned_of<sizeof(iterated_t<start_t<Offsets>>)>, unsigned, uint64_t>,
                "cohort: the offsets of partition_by are 32- or 64-bit integers in memory that can be written");

  COHORT_HOST_DEVICE static bool is_in_range(const Offsets& offsets, uint64_t multiple) {
    return offsets.count - 2 < (1U << 31) - 1 && multiple - 1 < 1U << 31;
  }

  template <class Column>
  COHORT_HOST_DEVICE static bool has_source([[maybe_unused]] const Column& c, [[maybe_unused]] uint64_t count) {
    if constexpr (is_column<Column>) {
      return detail::has_room(c.from, count);
    } else {
      return true;
    }
  }

  template <class Column>
  COHORT_CONSTEXPR static bool holds_positions([[maybe_unused]] uint64_t count) {
    if constexpr (requires { requires is_same_v<decltype(Column::from), position_iterator>; }) {
      return detail::can_number(detail::index_bits<start_t<decltype(Column::to)>>(), count);
    } else {
      return true;
    }
  }

  // Of a destination that is a pointer, only the first element is known.
  template <class Column>
  COHORT_HOST_DEVICE static bool lies_apart([[maybe_unused]] const Column& c, [[maybe_unused]] const Labels& labels,
                                            [[maybe_unused]] const Offsets& offsets,
                                            [[maybe_unused]] const Args&... args) {
    if constexpr (is_column<Column>) {
      constexpr bool may_be_in_place = false;
      const byte_extent written = detail::extent_of(c.to, min_of(labels.count, 1));
      const byte_extent bounds = detail::extent_of(offsets, 0);
      return !written.meets(detail::extent_of(labels, 0)) && !written.meets(bounds) &&
             !bounds.meets(detail::extent_of(c.from, labels.count)) &&
             !(detail::clashes<indexed_side::to>(c, args, labels.count, may_be_in_place) || ...);
    } else {
      return true;
    }
  }

  COHORT_HOST_DEVICE static bool all_lie_apart(const Labels& labels, const Offsets& offsets, const Args&... args) {
    return !detail::extent_of(labels, 0).meets(detail::extent_of(offsets, 0)) &&
           (lies_apart(args, labels, offsets, args...) && ...);
  }
};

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
    auto offsets = detail::as_output(team, offsets_out);
    using rules = partition_rules<Labels, decltype(offsets), Args...>;
    const uint64_t multiple = cohort::option_or(pad_to{1}, args...).multiple;
    COHORT_REQUIRE(rules::is_in_range(offsets, multiple), COHORT_PARTS_RULE);
    detail::arrange_data(team, labels, args...);
    detail::check_same(team, offsets);
    detail::check_same(team, multiple);
    COHORT_CHECK(!arch::is_local(detail::start_of(offsets)),
                 "partition_by counts in its offsets atomically, so they cannot be a thread's own; pass shared or "
                 "global memory");
    COHORT_REQUIRE((rules::has_source(args, labels.count) && ...), COHORT_SOURCE_RULE);
    COHORT_REQUIRE((rules::template holds_positions<Args>(labels.count) && ...), COHORT_POSITIONS_RULE);
    COHORT_CHECK(rules::all_lie_apart(labels, offsets, args...), COHORT_PARTS_APART_RULE);
    (check_memory(team, args), ...);

    const auto seen = detail::as_seen(labels, args...);
    const counting_partition<team_t<Group>, decltype(seen.first), element_t<decltype(offsets)>> partition{
        team, seen, detail::start_of(offsets), static_cast<unsigned>(offsets.count - 1),
        static_cast<unsigned>(multiple)};
    partition.run(detail::memory_for<scratch_layout<Group>>(team, args...), args...);
  }

 private:
  template <class Team, class Column>
  COHORT_DEVICE static void check_memory([[maybe_unused]] const Team& team, [[maybe_unused]] const Column& c) {
    if constexpr (is_column<Column>) {
      detail::check_output(team, c.to);
      detail::check_reachable(team, range{detail::start_of(c.from), 0});
    }
  }
};

}  // namespace detail

// partition_by(g, labels, offsets_out, column{from, to}..., options...): sends the rows of each column to the part that
// their label names, in their order. Part p is `to` from `offsets_out[p]` up to `offsets_out[p + 1]`, and a row whose
// label names none is dropped. Every member calls, with the same arguments. The results are visible after the group's
// next sync. The group syncs.
COHORT_CONSTANT detail::partition_by_verb partition_by{};

}  // namespace cohort
