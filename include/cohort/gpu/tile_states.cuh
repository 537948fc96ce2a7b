// Tile states for decoupled look-back, as in CUB: the global memory through which the blocks of a launch that is not
// cooperative tell each other the totals of their tiles.
//
// A block draws a ticket from an atomic counter, and may then wait only for blocks that hold earlier tickets. Those
// have started, so they will finish however few SMs are free. The upper half of the counter numbers the launches, and
// the lower half the tickets. The last draw of a launch sets the counter up for the next.
//
// Each 32-bit fragment of a total is stored in one word with the number of its launch, which is called the stamp. So a
// reader needs no fence, and nothing is cleared between launches. The memory must be zero before the first launch.
#pragma once

#include <cohort/arch/barriers.cuh>
#include <cohort/arch/memory.cuh>
#include <cohort/arch/warp.cuh>
#include <cohort/base/bytes.cuh>

namespace cohort::detail {

struct ticket {
  unsigned number;
  unsigned stamp;
};

class tile_states {
  // The counter has a cache line to itself.
  static constexpr size_t counter_words = arch::cache_line / sizeof(uint64_t);

  template <class T>
  static constexpr unsigned words_in = ceil_div(sizeof(T), sizeof(unsigned));

 public:
  template <class T>
  using stamped = cuda::std::array<uint64_t, words_in<T>>;

  template <class T>
  COHORT_CONSTEXPR static size_t bytes_for(uint64_t tiles) {
    return (counter_words + tiles * words_in<T>)*sizeof(uint64_t);
  }

  COHORT_HOST_DEVICE explicit tile_states(void* memory) : words_(static_cast<uint64_t*>(memory)) {}

  // A draw takes a ticket in two steps, so that the thread can do other work while the atomic is in flight. `draws` is
  // the number of draws in the whole launch.
  COHORT_DEVICE uint64_t start_draw() const { return arch::atomic_add(words_, uint64_t{1}); }

  COHORT_DEVICE ticket finish_draw(uint64_t started, unsigned draws) const {
    const ticket drawn{static_cast<unsigned>(started), static_cast<unsigned>(started >> 32) + 1};
    if (drawn.number + 1 == draws) arch::store_relaxed(words_, drawn.stamp == ~0U ? 0 : uint64_t{drawn.stamp} << 32);
    return drawn;
  }

  template <class T>
  COHORT_DEVICE void post(unsigned stamp, unsigned tile, const T& value) const {
    const auto fragments = detail::from_bytes<words_of<T>>(value);
    COHORT_UNROLL
    for (unsigned w = 0; w < words_in<T>; ++w)
      arch::store_relaxed(slot<T>(tile) + w, arch::join_words(stamp, fragments[w]));
  }

  // Reads a tile's slot once, without waiting. If `is_wanted` is false nothing is read, and the result counts as
  // arrived.
  template <class T>
  COHORT_DEVICE stamped<T> peek(unsigned stamp, unsigned tile, bool is_wanted) const {
    stamped<T> seen;
    COHORT_UNROLL
    for (unsigned w = 0; w < words_in<T>; ++w)
      seen[w] = is_wanted ? arch::load_relaxed(slot<T>(tile) + w) : uint64_t{stamp} << 32;
    return seen;
  }

  template <size_t Words>
  COHORT_DEVICE static bool has_arrived(unsigned stamp, const cuda::std::array<uint64_t, Words>& seen) {
    bool is_fresh = true;
    COHORT_UNROLL
    for (const uint64_t word : seen) is_fresh &= word >> 32 == stamp;
    return is_fresh;
  }

  template <class T>
  COHORT_DEVICE static T value_in(const stamped<T>& seen) {
    return detail::from_bytes<T>(
        detail::generate<words_in<T>>([&](unsigned w) { return static_cast<unsigned>(seen[w]); }));
  }

  // Waits until a tile's value has arrived, and returns it. A whole warp calls, each lane with its own tile and the
  // result of an earlier `peek` at it.
  template <class T>
  COHORT_DEVICE T await(unsigned stamp, unsigned tile, bool is_wanted, stamped<T> seen) const {
    COHORT_NO_UNROLL
    while (arch::ballot(all_lanes, !has_arrived(stamp, seen)) != 0) {
      arch::pause();
      seen = peek<T>(stamp, tile, is_wanted);
    }
    return value_in<T>(seen);
  }

  template <class T>
  COHORT_DEVICE T await(unsigned stamp, unsigned tile, bool is_wanted) const {
    return await<T>(stamp, tile, is_wanted, peek<T>(stamp, tile, is_wanted));
  }

 private:
  template <class T>
  COHORT_DEVICE uint64_t* slot(unsigned tile) const {
    return words_ + counter_words + size_t{tile} * words_in<T>;
  }

  uint64_t* words_;
};

// A `Storage` in static shared memory, for the kernels that cohort launches.
template <class Storage>
COHORT_DEVICE Storage& shared_storage() {
  return *reinterpret_cast<Storage*>(arch::static_shared<Storage, sizeof(Storage)>());
}

// Broadcasts one thread's ticket to the whole block. It syncs once.
COHORT_DEVICE ticket share_ticket(bool is_holder, const ticket& drawn) {
  auto& shared = detail::shared_storage<ticket>();
  if (is_holder) shared = drawn;
  arch::sync_block_aligned();
  return shared;
}

// Draws one ticket for the whole block. Each of `blocks` blocks calls this once. A single block needs no counter.
COHORT_DEVICE ticket draw_ticket(const tile_states& states, unsigned blocks) {
  if (blocks == 1) return {0, 0};
  const bool is_root = arch::thread_index().x == 0;
  return share_ticket(is_root, is_root ? states.finish_draw(states.start_draw(), blocks) : ticket{});
}

}  // namespace cohort::detail
