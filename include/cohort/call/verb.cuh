// The base class and the macros of every verb. A verb is the function object of one collective, such as `reduce`.
#pragma once

#include <cohort/call/arrangement.cuh>
#include <cohort/call/scratch_layout.cuh>
#include <cohort/group/groups.cuh>

// Wraps host code, which NVRTC does not accept.
#ifdef __CUDACC_RTC__
#define COHORT_ON_HOST(...)
#else
#define COHORT_ON_HOST(...) __VA_ARGS__
#endif

// Gives a verb its overload for `whole_gpu`, and the overloads that explain a wrong call. `call` is the right call as
// text, for the error. The last overload is chosen only when no other fits.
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

// Runs a verb from the host. It is defined in gpu/whole_gpu.cuh.
template <class Gpu>
struct host_calls;

// A parameter that takes any argument in a kernel, and is a worse match than one that is deduced.
struct last_resort {
  template <class T>
    requires(!host_group<T>)
  COHORT_DEVICE last_resort(const T& /*argument*/) {}
};

// The base of every verb. A verb is a function object, so that argument-dependent lookup never finds it. A verb that
// needs memory declares its own `scratch_layout`, `grid_value` or `grid_memory`, which hide the defaults here.
struct verb_base {
  // This overload only gives a clear error when a level is passed instead of a group.
  template <hierarchy_level Level, class... Args>
  COHORT_DEVICE int operator()(Level /*level*/, const Args&... /*args*/) const {
    static_assert(
        !hierarchy_level<Level>,
        "cohort: a level such as cohort::block is not a group; pass this_block{}, this_warp{} or another group");
    return 0;
  }

  // The layout of the scratch that one group needs, given the types of the data.
  template <class Group, class... Data>
  using scratch_layout = no_scratch;

  // The type of the largest value that each block of a grid sends to the others, or void if it sends none.
  template <class... Data>
  using grid_value = void;

  // The bytes of workspace that the verb needs for anything other than those values.
  template <class... Data>
  COHORT_CONSTEXPR static size_t grid_memory(size_t /*blocks*/) {
    return 0;
  }
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
