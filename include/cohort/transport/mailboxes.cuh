// Mailboxes let the blocks of a cluster or grid exchange one value each. cluster_mailboxes.cuh and grid_mailboxes.cuh
// implement them, with these members:
//
//   send(value)                   posts the value of the block's first thread
//   read<Batch>(count, block_of)  the values of blocks `block_of(0)` to `block_of(count - 1)`; for the whole first warp
//   finish(read)                  syncs the block, after which the memory may be used again
#pragma once

#include <cohort/call/scratch_layout.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort::detail {

// Whether a block has read the values of all blocks or only of some. In the second case, `finish` must wait for the
// rest before the mailboxes are used again.
enum class mail_read { some, all };

template <class T, class Team, reach Kind = Team::kind>
class mailboxes;

// Polls until `count` values have arrived, where `count` is at most `Batch`. `load(i, w)` reads 64 bits, whose lower
// half is word w of value i once the upper half equals `stamp`. All the loads are in flight together. The whole warp
// must call.
template <class T, unsigned Batch, class Load>
COHORT_DEVICE cuda::std::array<T, Batch> await_values(unsigned count, unsigned stamp, Load load) {
  constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));
  cuda::std::array<words_of<T>, Batch> found;
  bool stale = true;
  do {
    arch::pause();
    cuda::std::array<uint64_t, Batch * words> seen;
    COHORT_UNROLL
    for (unsigned i = 0; i < Batch * words; ++i) {
      seen[i] = i / words < count ? load(i / words, i % words) : uint64_t{stamp} << 32;
    }
    stale = false;
    COHORT_UNROLL
    for (unsigned i = 0; i < Batch * words; ++i) {
      stale |= seen[i] >> 32 != stamp;
      found[i / words][i % words] = static_cast<unsigned>(seen[i]);
    }
  } while (arch::ballot(all_lanes, stale) != 0);  // lanes that polled on their own would take turns
  return detail::generate<Batch>([&](unsigned i) { return detail::from_bytes<T>(found[i]); });
}

// The first warp of a block waits until the values of all `blocks` have arrived.
template <class Team, class Mailboxes>
COHORT_DEVICE void await_all(const Mailboxes& boxes, unsigned blocks) {
  const warp_team<block_team<Team>> warp{};
  if (Team::shape::thread_rank() >= warp_size) return;
  for (unsigned first = 0; first < blocks; first += warp.size()) {
    const unsigned block = first + warp.thread_rank();
    boxes.template read<1>(block < blocks ? 1 : 0, [&](unsigned /*i*/) { return block; });
  }
}

}  // namespace cohort::detail
