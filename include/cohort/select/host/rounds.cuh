// A search that reads a range as often as it needs, in one launch whose blocks need not be resident together.
//
// Ticket t stands for tile t % tiles of round t / tiles. A block waits for the state of its round, reads its tile and
// posts what it has found. The block with a round's last tile then makes the state of the next. Every wait is for an
// earlier ticket. A search has these members:
//
//   state, finding                       `state` has `is_over()`
//   start()                              the first state
//   read(state, tile)                    a finding, in the block's first thread
//   next(state, await)                   the whole block calls; `await(tile, is_wanted)` gives a finding to a warp
//   finish(state)                        one thread calls
#pragma once

#include <cohort/reduce/host/tiles.cuh>

namespace cohort::detail {

// Its memory is zero at the start, and a round's stamp is one more than its number.
struct search_memory {
  tile_states findings;
  tile_states state;

  // Clears `extra` bytes after it too, and returns where those are.
  template <class State, class Finding>
  static auto take(call_context& context, unsigned tiles, size_t extra) {
    const size_t for_findings = tile_states::bytes_for<Finding>(tiles);
    const size_t own = for_findings + tile_states::bytes_for<State>(1);
    auto* memory = context.take<unsigned char>(own + extra);
    context.zero(memory, own + extra);
    return std::pair{search_memory{tile_states(memory), tile_states(memory + for_findings)}, memory + own};
  }
};

// There are no more blocks than tiles.
template <class Search>
COHORT_DEVICE void search_in_rounds(const search_memory& memory, unsigned tiles, const Search& search) {
  using state = typename Search::state;
  using finding = typename Search::finding;
  const bool is_root = arch::thread_index().x == 0;
  COHORT_NO_UNROLL
  while (true) {
    const unsigned drawn =
        detail::share_ticket(is_root, {is_root ? static_cast<unsigned>(memory.findings.start_draw()) : 0, 0}).number;
    const unsigned round = drawn / tiles;
    const unsigned tile = drawn % tiles;
    auto& shared = detail::shared_storage<cell<sizeof(state)>>();
    if (arch::warp_agrees(arch::thread_index().x < warp_size)) {
      const state found = round == 0 ? search.start() : memory.state.await<state>(round, 0, is_root);
      arch::fence_device();
      if (is_root) detail::write_cell(&shared, found);
    }
    arch::sync_block_aligned();
    const auto now = detail::read_cell<state>(&shared);
    if (now.is_over()) return;

    const finding own = search.read(now, tile);
    arch::sync_block_aligned();
    if (is_root) {
      arch::fence_device();
      memory.findings.post(round + 1, tile, own);
    }
    if (tile + 1 < tiles) continue;

    const state next = search.next(now, [&](unsigned other, bool is_wanted) {
      const finding found = memory.findings.await<finding>(round + 1, other, is_wanted);
      arch::fence_device();
      return found;
    });
    arch::sync_block_aligned();
    if (is_root) {
      if (next.is_over()) search.finish(next);
      arch::fence_device();
      memory.state.post(round + 1, 0, next);
    }
  }
}

}  // namespace cohort::detail
