// The rules that a call's arguments must keep, written once for kernels and for the host. A verb's `check(checks, ...)`
// runs on either side: with `kernel_checks` a broken rule traps, and with `host_checks` it throws. Both types have
// these members:
//
//   is_thorough            whether to test the rules that only checked builds pay for
//   own_options            the kinds of option that every verb takes on this side
//   fail(message)          traps or throws
//   reads(range, role)     checks that the group can read the memory; `role` names it in the host's message
//   writes(range, role)    the same for an output
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/call/overlap.cuh>

#define COHORT_RULE(checks, condition, message) ((condition) ? void() : (checks).fail("cohort: " message "\n"))

// A rule that is always tested on the host, and in a kernel only in checked builds.
#define COHORT_CHECKED_RULE(checks, condition, message) \
  COHORT_RULE(checks, !(checks).is_thorough || (condition), message)

// The template header of a function whose first template parameter, `Checks`, is `kernel_checks` or `host_checks`.
#define COHORT_RULES_FOR(...) COHORT_EITHER_SIDE template <class Checks __VA_OPT__(, ) __VA_ARGS__>

namespace cohort::detail {

struct kernel_checks {
  static constexpr bool is_thorough = checked;
  using own_options = kinds::none;
  bool is_one_thread;

  template <class Team>
  COHORT_DEVICE explicit kernel_checks(const Team& team) : is_one_thread(team.size() == 1) {}

  COHORT_DEVICE static void fail(const char* message) { arch::trap(message); }

  template <class Iterator>
  COHORT_DEVICE void reads(const range<Iterator>& memory, const char* /*role*/) const {
    COHORT_CHECK(is_reachable(memory.first),
                 "a range is read by the whole group, so it cannot be a thread's own array; pass the array itself as "
                 "items, or a range of shared or global memory");
  }

  template <class Iterator>
  COHORT_DEVICE void writes(const range<Iterator>& memory, const char* /*role*/) const {
    COHORT_CHECK(is_reachable(memory.first),
                 "an output is written by the whole group, so it cannot be a thread's own variable; pass shared or "
                 "global memory");
  }

 private:
  struct find_local {
    bool is_found = false;

    template <class T>
    COHORT_DEVICE void operator()(T* array) {
      is_found |= arch::is_local(array);
    }
  };

  template <class Iterator>
  COHORT_DEVICE bool is_reachable(const Iterator& first) const {
    find_local local;
    detail::for_each_array(first, local);
    return is_one_thread || !local.is_found;
  }
};

// `has_room` and `can_take` as function objects.
struct room_known {
  template <class Memory>
  COHORT_HOST_DEVICE bool operator()(const Memory& out, uint64_t count) const {
    return detail::has_room(out, count);
  }
};

struct room_usable {
  template <class Memory>
  COHORT_HOST_DEVICE bool operator()(const Memory& out, uint64_t count) const {
    return detail::can_take(out, count);
  }
};

// Checks an output that gets `at_least` elements or more. Returning `auto` makes this error come before any that
// follow.
COHORT_RULES_FOR(class Memory)
COHORT_HOST_DEVICE auto check_output([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Memory& out,
                                     [[maybe_unused]] uint64_t at_least,
                                     [[maybe_unused]] const char* role = "the output") {
  static_assert(indexable<Memory>,
                "cohort: an output is memory; pass a pointer, an iterator, an array, a span, a range or discard");
  if constexpr (indexable<Memory>) {
    checks.writes(detail::known_range(out, at_least), role);
    if constexpr (is_zip<start_t<Memory>>)
      COHORT_RULE(checks, !detail::overlaps_itself(detail::start_of(out), at_least),
                  "the arrays of a zip that is written overlap; give each field its own, or discard");
  }
}

// Checks an output that gets one result for each element of `data`.
COHORT_RULES_FOR(class Iterator, class Memory)
COHORT_HOST_DEVICE auto check_mapped(const Checks& checks, const range<Iterator>& data, const Memory& out) {
  COHORT_RULE(checks, detail::has_room(out, data.count),
              "the output is shorter than the range; give it room for every element");
  detail::check_output(checks, out, data.count);
  COHORT_RULE(checks, !detail::overlaps<overlap::partial>(out, data, data.count),
              "the output overlaps the range; it may be exactly the range, or else must lie apart from it");
}

// Checks a compacted output, which gets one entry for each of some elements of `data`. If it gets none, it may be a
// null pointer.
COHORT_RULES_FOR(class Iterator, class Memory)
COHORT_HOST_DEVICE auto check_packed(const Checks& checks, const range<Iterator>& data, const Memory& out) {
  detail::check_output(checks, out, detail::can_take(out, 1) ? min_of(data.count, 1) : 0);
  COHORT_RULE(checks, !detail::overlaps<overlap::ahead>(out, data, data.count),
              "an output starts inside the range; it may be exactly its own input, or else must lie apart");
}

template <class From, class To>
COHORT_HOST_DEVICE bool holds_positions([[maybe_unused]] const From& from, const To& /*to*/,
                                        [[maybe_unused]] uint64_t count) {
  if constexpr (is_same_v<From, position_iterator>) {
    return detail::can_number<iterated_t<To>>(from.first + count);
  } else {
    return true;
  }
}

template <size_t... I, class... From, class... To>
COHORT_HOST_DEVICE bool holds_positions(const zipped<index_sequence<I...>, From...>& from,
                                        const zipped<index_sequence<I...>, To...>& to, uint64_t count) {
  return (detail::holds_positions(detail::field_of<I>(from), detail::field_of<I>(to), count) && ...);
}

// If `from` or a field of it is `positions`, checks that the elements of `to` can hold the first `count` of them.
COHORT_RULES_FOR(class From, class To)
COHORT_HOST_DEVICE void check_positions(const Checks& checks, const From& from, const To& to, uint64_t count) {
  COHORT_RULE(checks, detail::holds_positions(detail::start_of(from), detail::start_of(to), count),
              "an output's integers are too narrow for the positions; use wider ones");
}

}  // namespace cohort::detail
