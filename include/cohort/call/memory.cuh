// The temporary memory of one call in a kernel: the scratch and workspace that its options give, or else automatic
// scratch, which is static shared memory that cohort declares.
#pragma once

#include <cohort/call/misuse.cuh>
#include <cohort/call/scratch.cuh>
#include <cohort/group/block_barriers.cuh>

namespace cohort::detail {

struct scratch_span {
  unsigned char* data;
  size_t bytes;
};

// The scratch and workspace of a call. `Scratch` is `scratch_span`, or `absent` for automatic scratch; `Workspace` is
// `workspace` or `absent`. If `Slice` is not 0 the scratch is not contiguous: each member has a slice of that many
// bytes, indexed by its position in the block.
template <class Scratch, class Workspace = absent, size_t Slice = 0>
struct call_memory {
  static constexpr bool is_explicit = is_same_v<Scratch, scratch_span>;
  static constexpr size_t slice = Slice;

  Scratch scratch;
  Workspace workspace;

  // The same memory without the first `bytes` of its scratch. Automatic scratch has a pool for each array, and so is
  // returned unchanged.
  COHORT_DEVICE call_memory beyond([[maybe_unused]] size_t bytes) const {
    if constexpr (is_explicit) {
      return {{scratch.data + bytes, scratch.bytes - bytes}, workspace};
    } else {
      return *this;
    }
  }
};

template <class... Options>
COHORT_DEVICE auto memory_in(const Options&... options) {
  const auto global = detail::pick<kinds::workspace>(options..., absent{});
  if constexpr (given<kinds::scratch, Options...>) {
    const auto shared = detail::pick<kinds::scratch>(options...);
    COHORT_CHECK(detail::is_aligned(shared.data, arch::vector_bytes),
                 "scratch must be aligned to 16 bytes; declare it as scratch_for, or with alignas(16)");
    return call_memory<scratch_span, remove_cvref_t<decltype(global)>>{{shared.data, shared.bytes}, global};
  } else {
    return call_memory<absent, remove_cvref_t<decltype(global)>>{{}, global};
  }
}

// The memory of a call in which the members communicate. It also checks that all members make the call, that they agree
// on `valid`, and that the caller's scratch is large enough for `Layout`.
template <class Layout, class Team, class... Options>
COHORT_DEVICE auto memory_for([[maybe_unused]] const Team& team, const Options&... options) {
  const auto memory = detail::memory_in(options...);
  detail::check_all_call(team);
  if constexpr (given<kinds::valid, Options...>) detail::check_same(team, detail::pick<kinds::valid>(options...).count);
  if constexpr (given<kinds::scratch, Options...>) {
    constexpr unsigned fewest = is_static(Team::static_size) ? Team::max_size : 1;
    static_assert(
        picked_t<kinds::scratch, Options...>::static_bytes >= Layout::bytes(fewest),
        "cohort: too little scratch; declare it as scratch_for<verb, Group, Data...>, or size it with scratch_bytes");
    COHORT_CHECK(memory.scratch.bytes >= Layout::bytes(detail::local_part(team).size()),
                 "too little scratch; declare it as scratch_for<verb, Group, Data...>, or size it with scratch_bytes");
    if constexpr (Layout::bytes(Team::max_size) > 0)
      detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
  }
  return memory;
}

inline constexpr size_t static_shared_limit = size_t{48} * 1024;

// A pool of automatic scratch: one static array of shared memory for each `Tag` and size.
template <class Tag, size_t BytesNeeded>
COHORT_DEVICE unsigned char* automatic_pool() {
  static_assert(allows_automatic_scratch || BytesNeeded == 0,
                "cohort: COHORT_EXPLICIT_SCRATCH forbids automatic shared memory; pass scratch{...} to this call");
  static_assert(BytesNeeded <= static_shared_limit,
                "cohort: this call needs more than the 48 KB of static shared memory (BytesNeeded, beside this error); "
                "bound the block with max_block_size or block_dims, hold fewer items a thread, or pass scratch{...} in "
                "dynamic shared memory");
  return arch::static_shared<Tag, min_of(BytesNeeded, static_shared_limit)>();
}

}  // namespace cohort::detail
