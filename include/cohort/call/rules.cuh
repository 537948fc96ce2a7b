// The rules of a call, each stated once. A verb's `check(checks, ...)` runs on either side: with `kernel_checks` a
// broken rule traps, and with `host_checks` it throws. Both have these members:
//
//   is_thorough            whether to test the rules that only checked builds pay for
//   own_options            the kinds of option that every verb takes on this side
//   fail(message)
//   reads(range, role)     the memory can be read by the group; `role` names it in the host's message
//   writes(range, role)    the same for an output
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/call/overlap.cuh>

#define COHORT_RULE(checks, condition, message) ((condition) ? void() : (checks).fail("cohort: " message "\n"))

// On the host, and in checked builds of a kernel.
#define COHORT_CHECKED_RULE(checks, condition, message) \
  COHORT_RULE(checks, !(checks).is_thorough || (condition), message)

// Starts a template whose first parameter is either kind of checks.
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
  template <class Iterator>
  COHORT_DEVICE bool is_reachable([[maybe_unused]] const Iterator& first) const {
    if constexpr (cuda::std::is_pointer_v<Iterator>) {
      return is_one_thread || !arch::is_local(first);
    } else {
      return true;
    }
  }
};

// An output that gets `at_least` elements. Returning `auto` makes this error come before any that follow.
COHORT_RULES_FOR(class Memory)
COHORT_HOST_DEVICE auto check_output([[maybe_unused]] const Checks& checks, [[maybe_unused]] const Memory& out,
                                     [[maybe_unused]] uint64_t at_least,
                                     [[maybe_unused]] const char* role = "the output") {
  static_assert(indexable<Memory>,
                "cohort: an output is memory; pass a pointer, an iterator, an array, a span, a range or discard");
  if constexpr (indexable<Memory>) checks.writes(detail::known_part(out, at_least), role);
}

// An output that gets one result for each element of `data`.
COHORT_RULES_FOR(class Iterator, class Memory)
COHORT_HOST_DEVICE auto check_mapped(const Checks& checks, const range<Iterator>& data, const Memory& out) {
  COHORT_RULE(checks, detail::has_room(out, data.count),
              "the output is shorter than the range; give it room for every element");
  detail::check_output(checks, out, data.count);
  COHORT_RULE(checks, !detail::overlaps<overlap::in_part>(out, data, data.count),
              "the output overlaps the range; it may be exactly the range, or else must lie apart from it");
}

// An output that gets some of the elements of `data`, or a result for some, side by side. If it gets none, it may be a
// null pointer.
COHORT_RULES_FOR(class Iterator, class Memory)
COHORT_HOST_DEVICE auto check_packed(const Checks& checks, const range<Iterator>& data, const Memory& out) {
  detail::check_output(checks, out, detail::can_take(out, 1) ? min_of(data.count, 1) : 0);
  COHORT_RULE(checks, !detail::overlaps<overlap::ahead>(out, data, data.count),
              "an output starts inside the range; it may be exactly its own input, or else must lie apart");
}

// Where `from` is `positions`, its first `count` go to `to`.
COHORT_RULES_FOR(class From, class To)
COHORT_HOST_DEVICE void check_positions([[maybe_unused]] const Checks& checks, [[maybe_unused]] const From& from,
                                        const To& /*to*/, [[maybe_unused]] uint64_t count) {
  if constexpr (is_same_v<start_t<From>, position_iterator>) {
    COHORT_RULE(checks, detail::can_number<destination_t<To>>(detail::start_of(from).first + count),
                "an output's integers are too narrow for the positions; use wider ones");
  }
}

}  // namespace cohort::detail
