// A block's 16 barriers, of which __syncthreads is number 0. As on hardware they count warps: a warp arrives, as 32
// threads, when all its lanes that have not exited are there.
#pragma once

#include <cohort/sim/scheduler.hpp>

namespace cohort::sim::detail {

inline constexpr unsigned whole_block = 0;

inline void release_exited_threads(const block_state& block, race_clock& clock) {
  if (!checks_races) return;
  for (const thread_state& thread : block.threads) {
    if (thread.doing == activity::exited) clock.release(thread.identity());
  }
}

inline void reset_barrier(barrier_state& barrier) {
  barrier.arrived_warps = barrier.waiting_warps = barrier.votes = 0;
  barrier.whole_block = false;
  barrier.first = nullptr;
  barrier.clock.reset();
}

inline void try_complete_barrier(block_state& block, barrier_state& barrier) {
  if (barrier.arrived_warps == 0) return;
  if (barrier.whole_block) {
    if (block.alive_warps & ~barrier.arrived_warps) return;
    release_exited_threads(block, barrier.clock);
  } else if (static_cast<unsigned>(__builtin_popcount(barrier.arrived_warps)) * warp_lanes < barrier.threads) {
    return;
  }
  for (const unsigned rank : set_bits{barrier.waiting_warps}) {
    const warp_state& warp = block.warps[rank];
    for (const unsigned lane : set_bits{warp.alive}) {
      thread_state& thread = warp.lanes[lane];
      thread.result = barrier.votes;
      barrier.clock.acquire(thread.identity());
      wake(thread);
    }
  }
  reset_barrier(barrier);
  note_progress();
}

inline void require_same_barrier(thread_state& self, const thread_state& one, const thread_state& other) {
  if (one.call_site && other.call_site && one.call_site != other.call_site) {
    misuse(
        self,
        "threads reach a block's collective, or its sync_aligned, from different places; call it outside the branch");
  }
  if (one.vote != other.vote) {
    misuse(self, "threads meet at a barrier in different kinds of __syncthreads; all must vote alike, or none");
  }
}

// Lets the warp of `self` arrive, if all its living lanes are at one barrier.
inline void try_arrive_warp(thread_state& self) {
  warp_state& warp = *self.warp;
  if (warp.in_barrier == 0 || warp.in_barrier != warp.alive) return;
  const thread_state& first = warp.lanes[lowest_bit(warp.alive)];
  for (const unsigned lane : set_bits{warp.alive}) {
    const thread_state& thread = warp.lanes[lane];
    if (thread.barrier_id != first.barrier_id || thread.barrier_threads != first.barrier_threads ||
        thread.doing != first.doing) {
      misuse(self, "lanes %u and %u of warp %u are at different barriers; a barrier takes whole warps", first.lane,
             lane, warp.rank);
    }
  }

  block_state& block = *self.block;
  barrier_state& barrier = block.barriers[first.barrier_id];
  const unsigned threads = first.barrier_threads == whole_block ? block.warp_count * warp_lanes : first.barrier_threads;
  if (barrier.arrived_warps && barrier.threads != threads) {
    misuse(self, "barrier %u is used for %u threads while others wait there for %u", first.barrier_id, threads,
           barrier.threads);
  }
  if (barrier.arrived_warps >> warp.rank & 1) {
    misuse(self, "warp %u arrives twice at barrier %u before it completes", warp.rank, first.barrier_id);
  }

  const bool waits = first.doing == activity::barrier_sync;
  barrier.threads = threads;
  barrier.whole_block |= first.barrier_threads == whole_block;
  barrier.arrived_warps |= 1u << warp.rank;
  barrier.waiting_warps |= unsigned{waits} << warp.rank;
  warp.in_barrier = 0;
  if (waits && !barrier.first) barrier.first = &first;
  for (const unsigned lane : set_bits{warp.alive}) {
    thread_state& thread = warp.lanes[lane];
    if (waits) require_same_barrier(self, *barrier.first, thread);
    barrier.votes += thread.operand != 0;
    barrier.clock.release(thread.identity());
    if (!waits) wake(thread);
  }
  try_complete_barrier(block, barrier);
}

inline void leave_block_barriers(thread_state& self) {
  try_arrive_warp(self);
  if (self.warp->alive == 0) try_complete_barrier(*self.block, self.block->barriers[0]);
}

// Returns how many of the barrier's threads voted.
inline unsigned enter_barrier(thread_state& self, activity how, unsigned id, unsigned threads, bool vote) {
  use_patience(self, cost_of_work);
  self.doing = how;
  self.barrier_id = id;
  self.barrier_threads = threads;
  self.operand = vote;
  self.warp->in_barrier |= 1u << self.lane;
  try_arrive_warp(self);
  suspend(self);
  self.vote = barrier_vote::none;
  self.call_site = 0;
  return static_cast<unsigned>(self.result);
}

inline void enter_named_barrier(activity how, unsigned id, unsigned threads) {
  const unwatched scope;
  thread_state& self = calling_thread();
  const unsigned most = self.block->warp_count * warp_lanes;
  if (id >= barrier_ids) misuse(self, "a barrier id is from 0 to 15, not %u", id);
  if (threads == 0 || threads % warp_lanes || threads > most) {
    misuse(self, "the count of barrier %u must be a multiple of 32 from 32 to %u, not %u", id, most, threads);
  }
  enter_barrier(self, how, id, threads, false);
}

inline unsigned sync_block(barrier_vote kind, bool vote) {
  const unwatched scope;
  thread_state& self = calling_thread();
  self.vote = kind;
  return enter_barrier(self, activity::barrier_sync, 0, whole_block, vote);
}

// Records the chain of calls that leads to the next barrier. An optimiser may copy or merge calls, so only unoptimised
// code can tell.
inline void note_aligned_barrier() {
#ifndef __OPTIMIZE__
  const unwatched scope;
  thread_state& self = calling_thread();
  const auto top = reinterpret_cast<std::uintptr_t>(self.context->stack) + self.context->stack_bytes;
  auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  std::uint64_t hash = 1;
  while (frame != 0) {
    const auto* saved = reinterpret_cast<const std::uintptr_t*>(frame);  // the caller's frame, and where it goes on
    if (saved[0] != 0 && (saved[0] <= frame || saved[0] > top - 2 * sizeof frame)) return;
    hash = (hash ^ saved[1]) * 0x100000001b3;
    frame = saved[0];
  }
  self.call_site = hash;
#endif
}

// PTX's barrier.sync and barrier.arrive.
inline void barrier_sync(unsigned id, unsigned threads) { enter_named_barrier(activity::barrier_sync, id, threads); }
inline void barrier_arrive(unsigned id, unsigned threads) {
  enter_named_barrier(activity::barrier_arrive, id, threads);
}

}  // namespace cohort::sim::detail

#define COHORT_SIM_SYNC(kind, vote) cohort::sim::detail::sync_block(cohort::sim::detail::barrier_vote::kind, vote)
inline void __syncthreads() { COHORT_SIM_SYNC(none, false); }
inline int __syncthreads_count(int predicate) { return static_cast<int>(COHORT_SIM_SYNC(count, predicate)); }
inline int __syncthreads_and(int predicate) { return COHORT_SIM_SYNC(all, !predicate) == 0; }
inline int __syncthreads_or(int predicate) { return COHORT_SIM_SYNC(any, predicate) != 0; }
#undef COHORT_SIM_SYNC

inline void __barrier_sync_count(unsigned id, unsigned threads) { cohort::sim::detail::barrier_sync(id, threads); }
