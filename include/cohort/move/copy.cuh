// copy, which copies a range to other memory.
#pragma once

#include <cohort/call/memory_argument.cuh>
#include <cohort/call/verb.cuh>
#include <cohort/move/runs.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// Whether a copy is a plain memcpy: both sides are pointers to the same trivially assignable type.
template <class Input, class Output>
concept copies_as_bytes =
    is_writable_pointer<Output> && !cuda::std::is_volatile_v<cuda::std::remove_pointer_t<Output>> &&
    one_of<Input, Output, const cuda::std::remove_pointer_t<Output>*> &&
    cuda::std::is_trivially_copy_assignable_v<iterated_t<Output>>;

struct copy_verb : verb_base {
  COHORT_USAGE("copy(group, range, out[, transform{f}])")

  template <group Group, any_data Range, any_data Output, class... Options>
  COHORT_DEVICE void operator()(const Group& g, const Range& data, Output&& output, const Options&... options) const {
    static_assert(memory_range<Range>,
                  "cohort: copy reads a range; pass range{pointer, count}, or for items use store");
    static_assert(detail::only_options<kinds::of<kinds::transform, kinds::memory>, Options...>(),
                  "cohort: the only option of copy is transform");
    const auto team = detail::team_with_own_barrier(g);
    detail::arrange_data(team, data, options...);
    detail::check_mapped(kernel_checks(team), data, detail::as_output(output));
    auto out = detail::start_of(detail::as_memory(output));
    auto from = detail::start_of(detail::as_seen(data, options...));
    if constexpr (copies_as_bytes<decltype(from), decltype(out)>) {
      detail::copy_memory(team, reinterpret_cast<const unsigned char*>(from), data.count * sizeof(*out),
                          reinterpret_cast<unsigned char*>(out));
    } else {
      detail::copy_elements(team, from, data.count, out);
    }
  }
};

}  // namespace detail

// copy(g, range, out): out[p] = x[p], converted as by `store`, in vectors at any alignment. `out` may be the range
// itself. Every member calls, and nothing is synced: what is written is visible after the group's next sync.
COHORT_CONSTANT detail::copy_verb copy{};

}  // namespace cohort::inline COHORT_ABI
