// What every verb has.
#pragma once

#include <cohort/call/arrangement.cuh>
#include <cohort/call/scratch_layout.cuh>
#include <cohort/group/groups.cuh>

// NVRTC takes no function for the host.
#ifdef __CUDACC_RTC__
#define COHORT_ON_HOST(...)
#else
#define COHORT_ON_HOST(...) __VA_ARGS__
#endif

// Gives a verb its call from the host, and the overloads that explain a wrong call. The last is chosen only when no
// other fits.
#define COHORT_USAGE(call)                                                                                            \
  using verb_base::operator();                                                                                        \
  COHORT_ON_HOST(template <host_group Gpu, class... Args> COHORT_NODISCARD auto operator()(Gpu&& gpu, Args&&... args) \
                     const { return host_calls<Gpu>::run(gpu, *this, args...); })                                     \
  template <class... Args>                                                                                            \
  COHORT_CONSTEXPR static auto explain_call() {                                                                       \
    constexpr bool has_form = (ragged_data<Args> || ...);                                                             \
    static_assert(!has_form, "cohort: segments or rows do not fit this call; the call is " call);                     \
    static_assert(has_form, "cohort: these arguments do not fit; the call is " call);                                 \
    return 0;                                                                                                         \
  }                                                                                                                   \
  template <class... Args>                                                                                            \
  COHORT_DEVICE auto operator()(last_resort, const Args&...) const {                                                  \
    return explain_call<Args...>();                                                                                   \
  }

// Hands a verb's calls that have segments to `in_segments`.
#define COHORT_TAKES_SEGMENTS(verb)                                                      \
  using segmented = in_segments<verb>;                                                   \
  template <group Group, class... Args>                                                  \
    requires has_segments<Args...>                                                       \
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const Group& g, Args&&... args) const { \
    return verb_for<verb, Args...>{}(g, args...);                                        \
  }

namespace cohort::inline COHORT_ABI {

class whole_gpu;

namespace detail {

template <class G>
concept host_group = is_same_v<remove_cvref_t<G>, whole_gpu>;

// Defined with `whole_gpu`.
template <class Gpu>
struct host_calls;

// A parameter that takes any argument in a kernel, and is a worse match than one that is deduced.
struct last_resort {
  template <class T>
    requires(!host_group<T>)
  COHORT_DEVICE last_resort(const T& /*argument*/) {}
};

// A verb is a function object, so that argument-dependent lookup never finds it. It hides these members where it needs
// memory.
struct verb_base {
  // Chosen only to explain a level in the place of a group.
  template <hierarchy_level Level, class... Args>
  COHORT_DEVICE int operator()(Level /*level*/, const Args&... /*args*/) const {
    static_assert(
        !hierarchy_level<Level>,
        "cohort: a level such as cohort::block is not a group; pass this_block{}, this_warp{} or another group");
    return 0;
  }

  // What one group needs, given the types of the data.
  template <class Group, class... Data>
  using scratch_layout = no_scratch;

  // The largest value that each block of a grid sends the others.
  template <class... Data>
  using grid_value = void;

  // The workspace that it needs for anything else.
  template <class... Data>
  COHORT_CONSTEXPR static size_t grid_memory(size_t /*blocks*/) {
    return 0;
  }
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
