// The mailboxes of a cluster, or of a part of one, which lie in the blocks' shared memory. mailboxes.cuh lists the
// interface.
#pragma once

#include <cohort/transport/mailboxes.cuh>

namespace cohort::detail {

// The most bytes that a block writes to the other blocks. Readers fetch larger values, as a copy from every block would
// take too much shared memory.
inline constexpr size_t largest_sent = 16;

// For small values in a whole cluster. Each block writes its value to an inbox in every block's shared memory, with a
// stamp on each word, and polls its own inbox. A block that has heard from all may reuse that memory or exit, which
// spares the full cluster sync that must follow a remote read.
template <class T, class Team>
  requires(sizeof(T) <= largest_sent && Team::whole_cluster)
class mailboxes<T, Team, reach::cluster> {
  static constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));
  static constexpr unsigned stamp = 1;

 public:
  using layout = per_block<arch::largest_cluster * words * sizeof(uint64_t)>;

  template <class Memory>
  COHORT_DEVICE mailboxes(const Team& /*team*/, const Memory& memory)
      : inbox_(reinterpret_cast<uint64_t*>(layout::in(Team{}, memory))) {
    COHORT_CHECK(arch::is_shared(inbox_), "a cluster's scratch must be in shared memory");
#ifndef COHORT_SIMULATOR
    // Racecheck can overlook a cluster's sync that the arrival below follows at once.
    if constexpr (checked) arch::sync_block();
#endif
    // Clear the inbox. `send` waits for every block's arrival, so no value is written before its inbox is clear.
    if (is_first_warp()) {
      for_each_word([&](unsigned block, unsigned w) { write_cell(inbox_ + block * words + w, uint64_t{0}); });
    }
    arch::arrive_cluster_shared();
  }

  COHORT_DEVICE void send(const T& value) const {
    arch::wait_cluster();
    if (is_first_warp()) {
      const auto fragments =
          detail::read_lane(warp_team<block_team<Team>>{}, detail::from_bytes<words_of<T>>(value), 0);
      for_each_word([&](unsigned block, unsigned w) {
        arch::send_word(inbox_ + arch::block_rank_in_cluster() * words + w, block,
                        arch::join_words(stamp, fragments[w]));
      });
      arch::sync_lanes(all_lanes);  // a lane polls words that another has cleared
    }
    // The stamps make this barrier needless, but racecheck does not know them.
    arch::arrive_cluster_relaxed();
    arch::wait_cluster();
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::await_values<T, Batch>(
        count, stamp, [&](unsigned i, unsigned w) { return arch::poll_word(inbox_ + block_of(i) * words + w); });
  }

  COHORT_DEVICE void finish(mail_read read) const {
    if (read == mail_read::some) detail::await_all<Team>(*this, Team::shape::cluster_size());
    arch::sync_block_aligned();
  }

 private:
  COHORT_DEVICE static bool is_first_warp() { return Team::shape::thread_rank() < warp_size; }

  // Calls `visit(block, w)` for each word of each block's value. The blocks are divided among the first warp's lanes.
  template <class Visit>
  COHORT_DEVICE static void for_each_word(Visit visit) {
    const warp_team<block_team<Team>> warp{};
    COHORT_NO_UNROLL
    for (unsigned block = warp.thread_rank(); block < Team::shape::cluster_size(); block += warp.size()) {
      COHORT_UNROLL
      for (unsigned w = 0; w < words; ++w) visit(block, w);
    }
  }

  uint64_t* inbox_;
};

// For large values, and for parts of a cluster. Each block's value stays in its own shared memory, where the others
// read it. The team does a full sync at the end, so that no block reuses its slot or exits while another still reads
// it.
template <class T, class Team>
class mailboxes<T, Team, reach::cluster> {
 public:
  using layout = per_block<sizeof(T)>;

  template <class Memory>
  COHORT_DEVICE mailboxes(const Team& team, const Memory& memory) : team_(team), slot_(layout::in(team, memory)) {
    COHORT_CHECK(arch::is_shared(slot_), "a cluster's scratch must be in shared memory");
  }

  COHORT_DEVICE void send(const T& value) const {
    if (block_team<Team>{}.is_root()) detail::write_cell(slot_, value);
    detail::publish_shared(team_);
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::generate<Batch>([&](unsigned i) {
      return i < count ? detail::read_cell<T>(detail::in_block_of(team_, slot_, block_of(i))) : detail::blank<T>();
    });
  }

  COHORT_DEVICE void finish(mail_read /*read*/) const { team_.sync(); }

 private:
  Team team_;
  unsigned char* slot_;
};

}  // namespace cohort::detail
