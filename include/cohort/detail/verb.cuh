// What every verb has: its function object, and the memory for one call.
#pragma once

#include <cohort/detail/misuse.cuh>
#include <cohort/detail/placement.cuh>
#include <cohort/detail/scratch.cuh>

// Gives a verb the overloads that explain a wrong call. This one is chosen only when no other fits.
#define COHORT_USAGE(call)                                                                                 \
  using verb_base::operator();                                                                             \
  template <class... Args>                                                                                 \
  COHORT_DEVICE auto operator()(last_resort, const Args&...) const {                                       \
    static_assert(sizeof...(Args) == ~size_t{0}, "cohort: these arguments do not fit; the call is " call); \
    return 0;                                                                                              \
  }

namespace cohort::detail {

// A parameter that takes any argument, and is a worse match than one that is deduced.
struct last_resort {
  template <class T>
  COHORT_DEVICE last_resort(const T& /*argument*/) {}
};

// A verb is a function object, so that argument-dependent lookup never finds it. It hides these members where it needs
// memory.
struct verb_base {
  using cohort_verb = void;

  // Chosen only to explain a level in the place of a group.
  template <hierarchy_level Level, class... Args>
  COHORT_DEVICE int operator()(Level /*level*/, const Args&... /*args*/) const {
    static_assert(
        !hierarchy_level<Level>,
        "cohort: a level such as cohort::block is not a group; pass this_block{}, this_warp{} or another group");
    return 0;
  }

  // The scratch that one group needs, with `threads` members in each of its blocks.
  template <class Team, class... Data>
  COHORT_CONSTEXPR static size_t scratch_size(unsigned /*threads*/, size_t /*bins*/) {
    return 0;
  }

  // The largest value that each block of a grid publishes.
  template <class... Data>
  static constexpr size_t published_size = 0;
};

// Scratch that the caller lent. Taking from it moves `data` on.
struct lent {
  unsigned char* data;
  size_t bytes;

  COHORT_DEVICE unsigned char* take(size_t size) {
    unsigned char* taken = data;
    data += padded(size);
    bytes -= padded(size);
    return taken;
  }
};

// What one call may use: `Scratch` is `lent` or `absent`, and `Workspace` is `workspace` or `absent`.
template <class Scratch, class Workspace = absent>
struct call_memory {
  static constexpr bool is_lent = is_same_v<Scratch, lent>;

  Scratch scratch;
  Workspace workspace;
};

template <class... Options>
COHORT_DEVICE auto memory_in(const Options&... options) {
  const auto global = detail::pick<kinds::workspace>(options..., absent{});
  if constexpr (given<kinds::scratch, Options...>) {
    const auto shared = detail::pick<kinds::scratch>(options...);
    COHORT_CHECK(detail::is_aligned(shared.data, arch::vector_bytes),
                 "scratch must be aligned to 16 bytes; declare it as scratch_for, or with alignas(16)");
    return call_memory<lent, remove_cvref_t<decltype(global)>>{{shared.data, shared.bytes}, global};
  } else {
    return call_memory<absent, remove_cvref_t<decltype(global)>>{{}, global};
  }
}

// The memory for a call of `Verb` on `Data` in which the members communicate, having checked the call.
template <class Verb, class... Data, class Team, class... Options>
COHORT_DEVICE auto memory_for([[maybe_unused]] const Team& team, const Options&... options) {
  const auto memory = detail::memory_in(options...);
  detail::check_all_call(team);
  if constexpr (given<kinds::valid, Options...>) detail::check_same(team, detail::pick<kinds::valid>(options...).count);
  if constexpr (given<kinds::scratch, Options...>) {
    constexpr unsigned fewest = is_static(Team::static_size) ? Team::max_size : 1;
    static_assert(
        picked_t<kinds::scratch, Options...>::static_bytes >= Verb::template scratch_size<Team, Data...>(fewest, 0),
        "cohort: too little scratch; declare it as scratch_for<verb, Group, Data...>, or size it with scratch_bytes");
    COHORT_CHECK(
        (memory.scratch.bytes >= Verb::template scratch_size<Team, Data...>(detail::local_part(team).size(), 0)),
        "too little scratch; declare it as scratch_for<verb, Group, Data...>, or size it with scratch_bytes");
    if constexpr (Verb::template scratch_size<Team, Data...>(Team::max_size, 0) > 0) {
      detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
    }
  }
  return memory;
}

}  // namespace cohort::detail
