// The temporary storage that a caller may lend to a collective, and how to size it: `scratch` in shared memory, and
// `workspace` in global memory.
#pragma once

#include <cohort/arch/memory.cuh>
#include <cohort/call/options.cuh>
#include <cohort/group/team.cuh>

namespace cohort::inline COHORT_ABI {

// Shared memory for one group, aligned to 16 bytes: an object such as a `scratch_for`, or a span. The call uses no
// other shared memory. The memory must be free when the call starts, and is free again when it returns. In a cluster it
// lies at the same address in every block.
template <detail::size_t Bytes>
struct scratch {
  using cohort_option = detail::kinds::scratch;
  static constexpr detail::size_t static_bytes = Bytes;

  template <class T>
    requires(!cuda::std::is_const_v<T> && !detail::option<T> && !detail::bare_pointer<T>)
  COHORT_DEVICE explicit scratch(T& object) : data(reinterpret_cast<unsigned char*>(&object)), bytes(sizeof(T)) {}

  template <detail::bare_pointer Pointer>
  COHORT_DEVICE explicit scratch(Pointer&& /*pointer*/) : data(nullptr), bytes(0) {
    static_assert(!detail::bare_pointer<Pointer>,
                  "cohort: scratch needs to know its size, which a pointer does not tell; pass the object, or a span "
                  "such as cuda::std::span{dynamic_shared(), bytes}");
  }

  template <class T, detail::size_t Extent>
  COHORT_DEVICE explicit scratch(cuda::std::span<T, Extent> span)
      : data(reinterpret_cast<unsigned char*>(span.data())), bytes(span.size_bytes()) {}

  unsigned char* data;
  detail::size_t bytes;
};

template <class T>
  requires(!detail::option<T> && !detail::bare_pointer<T>)
scratch(T&) -> scratch<sizeof(T)>;

template <detail::bare_pointer Pointer>
scratch(Pointer&&) -> scratch<dynamic_extent>;

template <class T, detail::size_t Extent>
scratch(cuda::std::span<T, Extent>) -> scratch<detail::extent_product(Extent, sizeof(T))>;

// Global memory through which a grid exchanges values: `workspace_bytes` long, aligned to 16 bytes, zeroed once, and
// used by one launch at a time. Smaller groups ignore it.
struct workspace {
  using cohort_option = detail::kinds::workspace;

  template <class T, detail::size_t Extent>
  COHORT_HOST_DEVICE explicit workspace(cuda::std::span<T, Extent> span)
      : data(reinterpret_cast<unsigned char*>(span.data())), bytes(span.size_bytes()) {}

  template <detail::bare_pointer Pointer>
  COHORT_HOST_DEVICE explicit workspace(Pointer /*pointer*/) : data(nullptr), bytes(0) {
    static_assert(!detail::bare_pointer<Pointer>,
                  "cohort: a workspace needs to know its size; pass cuda::std::span{pointer, bytes}");
  }

  unsigned char* data;
  detail::size_t bytes;
};

namespace detail {

// The number of 64-bit words in a block's slot in a workspace, for a value of `bytes` bytes. Each word holds 32 bits of
// the value and a stamp. A slot is whole cache lines, since blocks that shared a line would slow each other down.
COHORT_CONSTEXPR size_t workspace_slot_words(size_t bytes) {
  return round_up(ceil_div(bytes, sizeof(unsigned)), arch::cache_line / sizeof(uint64_t));
}

template <size_t Bytes>
struct alignas(arch::vector_bytes) scratch_storage {
  unsigned char bytes[Bytes];
};

// A layout's size is `bytes(threads)`; a histogram's depends on its bins too.
template <class Layout>
COHORT_CONSTEXPR size_t bytes_of(unsigned threads, [[maybe_unused]] size_t bins) {
  if constexpr (requires { Layout::bytes(threads, bins); }) {
    return Layout::bytes(threads, bins);
  } else {
    return Layout::bytes(threads);
  }
}

}  // namespace detail

// The bytes of scratch that one `Group` needs to call `Verb` on `Data`. `threads` is the size of the group (of one
// block, for a cluster or grid), and `bins` is a histogram's number of bins. `Data` lists the types of the data
// arguments, then those of `init` and `weights` if any. The result is a multiple of 16, so the scratch of sibling
// groups can lie end to end.
template <auto Verb, group Group, class... Data>
[[nodiscard]] COHORT_CONSTEXPR detail::size_t scratch_bytes(unsigned threads = detail::team_t<Group>::max_size,
                                                            detail::size_t bins = dynamic_extent) {
  using verb = detail::verb_for<decltype(Verb), Data...>;
  using caller = detail::remove_cvref_t<Group>;
  static_assert(
      requires { typename verb::template scratch_layout<caller, Data...>; },
      "cohort: list the type of each of the verb's data arguments, as in "
      "scratch_for<histogram, Group, int[4], unsigned[256]>");
  return detail::padded(detail::bytes_of<typename verb::template scratch_layout<caller, Data...>>(threads, bins));
}

// That scratch as a trivial type, like CUB's TempStorage. It suffices for the largest size that `Group` can have.
template <auto Verb, group Group, class... Data>
using scratch_for = detail::scratch_storage<detail::max_of(cohort::scratch_bytes<Verb, Group, Data...>(), 16)>;

// The bytes of workspace that a grid of `blocks` blocks needs to call `Verb` on `Data`. For several calls, take the
// largest. The second half of a workspace serves calls by parts of the grid.
template <auto Verb, class... Data>
[[nodiscard]] COHORT_CONSTEXPR detail::size_t workspace_bytes([[maybe_unused]] detail::size_t blocks) {
  using verb = detail::verb_for<decltype(Verb), Data...>;
  using sent = typename verb::template grid_value<Data...>;
  if constexpr (cuda::std::is_void_v<sent>) {
    return 0;
  } else {
    // One slot holds the block's bookkeeping, and its values alternate between the other two.
    constexpr int slots_a_block = 3;
    return 2 * detail::max_of(
                   slots_a_block * blocks * detail::workspace_slot_words(sizeof(sent)) * sizeof(detail::uint64_t),
                   verb::template grid_memory<Data...>(blocks));
  }
}

}  // namespace cohort::inline COHORT_ABI
