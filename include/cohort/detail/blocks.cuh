// How the blocks of a cluster or grid show each other one value apiece.
#pragma once

#include <cohort/detail/lanes.cuh>
#include <cohort/detail/slots.cuh>

namespace cohort::detail {

template <class Tag>
struct block_slot_pool;

// One slot for the whole block. Only whole blocks use these, so `Tag` need only tell their purposes apart.
template <class T, class Tag, class Memory>
COHORT_DEVICE unsigned char* block_slot([[maybe_unused]] Memory& memory) {
  if constexpr (Memory::is_lent) {
    return memory.scratch.take(sizeof(T));
  } else {
    return detail::automatic_pool<block_slot_pool<Tag>, padded(sizeof(T))>();
  }
}

// Reads `count` values, of up to `Batch`, whose words carry `stamp` in their upper halves once they have arrived.
// `load(i, w)` reads word w of value i. All the reads are in flight together, and the whole warp calls.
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
template <class Team, class Board>
COHORT_DEVICE void await_all(const Board& posted, unsigned blocks) {
  const warp_team<block_team<Team>> warp{};
  if (Team::shape::thread_rank() >= warp_size) return;
  for (unsigned first = 0; first < blocks; first += warp.size()) {
    const unsigned block = first + warp.thread_rank();
    posted.template read<1>(block < blocks ? 1 : 0, [&](unsigned /*i*/) { return block; });
  }
}

// A board has a slot for each block; `exchange_across_blocks` shows how it is used. `read<Batch>(count, block_of)`
// returns the slots of blocks `block_of(0)` to `block_of(count - 1)`; the whole first warp calls it.
template <class T, class Team, reach Kind = Team::kind>
class board;

// The largest value that a cluster's blocks send each other; larger ones are fetched.
inline constexpr size_t largest_sent = 16;

// The shared memory of a cluster's board, in each block.
COHORT_CONSTEXPR size_t cluster_board_size(size_t bytes) {
  return padded(bytes <= largest_sent ? arch::largest_cluster * ceil_div(bytes, sizeof(unsigned)) * sizeof(uint64_t)
                                      : bytes);
}

// Each block sends its value to every block's shared memory. A block that has heard from all may reuse that memory or
// exit, which spares the full sync that must follow a remote read.
template <class T, class Team>
  requires(sizeof(T) <= largest_sent)
class board<T, Team, reach::cluster> {
  static constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));
  static constexpr unsigned stamp = 1;

 public:
  template <class Memory>
  COHORT_DEVICE explicit board(Memory& memory)
      : inbox_(reinterpret_cast<uint64_t*>(detail::block_slot<cell<cluster_board_size(sizeof(T))>, void>(memory))) {
    COHORT_CHECK(arch::is_shared(inbox_), "a cluster's scratch must be in shared memory");
    if (is_first_warp()) {
      for_each_word([&](unsigned block, unsigned w) { write_cell(inbox_ + block * words + w, uint64_t{0}); });
    }
    arch::arrive_cluster_shared();
  }

  COHORT_DEVICE void open(const T& value) const {
    arch::wait_cluster();
    if (is_first_warp()) {
      const auto pieces = detail::read_lane(warp_team<block_team<Team>>{}, detail::from_bytes<words_of<T>>(value), 0);
      for_each_word([&](unsigned block, unsigned w) {
        arch::send_word(inbox_ + arch::block_rank_in_cluster() * words + w, block, uint64_t{stamp} << 32 | pieces[w]);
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

  COHORT_DEVICE void close(bool read_all) const {
    if (!read_all) detail::await_all<Team>(*this, Team::shape::cluster_size());
    arch::sync_block_aligned();
  }

 private:
  COHORT_DEVICE static bool is_first_warp() { return Team::shape::thread_rank() < warp_size; }

  // Shares out the blocks among the first warp's lanes.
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

// Each block's value stays in its own shared memory. The cluster syncs in full at the end, so that no block reuses its
// slot or exits while another still reads it.
template <class T, class Team>
class board<T, Team, reach::cluster> {
 public:
  template <class Memory>
  COHORT_DEVICE explicit board(Memory& memory) : slot_(detail::block_slot<T, void>(memory)) {
    COHORT_CHECK(arch::is_shared(slot_), "a cluster's scratch must be in shared memory");
  }

  COHORT_DEVICE void open(const T& value) const {
    if (block_team<Team>{}.is_root()) detail::write_cell(slot_, value);
    arch::sync_cluster_shared();
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::generate<Batch>([&](unsigned i) {
      return i < count ? detail::read_cell<T>(arch::in_block(slot_, block_of(i))) : detail::blank<T>();
    });
  }

  COHORT_DEVICE static void close(bool /*read_all*/) { Team{}.sync(); }

 private:
  unsigned char* slot_;
};

// The slots are in the workspace. Each word of a value is stored together with the number of the exchange, so a reader
// needs no barrier and no fence: it reads until the numbers match. Exchanges alternate between two sets of slots, and
// every block hears from every other in each, so none can be overwritten before it is read.
//
// The workspace is cache lines in threes: one for the number of a block's last exchange, and one for each set. So its
// layout does not depend on its length. Block 0 is in every launch, so its number is the true one, unless another block
// has just finished an exchange that block 0 is still finishing.
template <class T, class Team>
class board<T, Team, reach::grid> {
  static constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));
  static constexpr unsigned largest_lead = 16;
  static constexpr auto line = static_cast<unsigned>(workspace_slot_words(1));
  static constexpr auto stride = static_cast<unsigned>(3 * workspace_slot_words(sizeof(T)));

 public:
  template <class Memory>
  COHORT_DEVICE explicit board(const Memory& memory) {
    constexpr bool has_workspace = is_same_v<decltype(memory.workspace), workspace>;
    static_assert(has_workspace,
                  "cohort: a grid exchanges values through global memory; pass workspace{span}, sized by "
                  "workspace_bytes, and use a cooperative launch");
    if constexpr (has_workspace) {
      require_cooperative();
      COHORT_REQUIRE(Team::shape::grid_size() * stride * sizeof(uint64_t) <= memory.workspace.bytes,
                     "the workspace is too small for this grid; size it with workspace_bytes<verb, Data...>(blocks)");
      COHORT_CHECK(detail::is_aligned(memory.workspace.data, arch::vector_bytes),
                   "a workspace must be aligned to 16 bytes");
      COHORT_CHECK(arch::is_global(memory.workspace.data), "a workspace must be in global memory");
      auto* numbers = reinterpret_cast<uint64_t*>(memory.workspace.data);
      own_number_ = numbers + own_block() * 3 * line;
      if (Team::shape::thread_rank() < warp_size) {
        const unsigned first = number_at(numbers);
        const unsigned own = number_at(own_number_);
        number_ = (own - first <= largest_lead ? own : first) + 1;
      }
      slots_ = numbers + (1 + number_ % 2) * line;
    }
  }

  COHORT_DEVICE void open(const T& value) const {
    if (Team::shape::thread_rank() >= warp_size) return;
    arch::sync_lanes(all_lanes);  // every lane has its number before any block can finish
    if (!block_team<Team>{}.is_root()) return;
    const auto pieces = detail::from_bytes<words_of<T>>(value);
    COHORT_UNROLL
    for (unsigned w = 0; w < words; ++w)
      arch::store_relaxed(word_of(own_block(), w), uint64_t{number_} << 32 | pieces[w]);
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::await_values<T, Batch>(
        count, number_, [&](unsigned i, unsigned w) { return arch::load_relaxed(word_of(block_of(i), w)); });
  }

  COHORT_DEVICE void close(bool read_all) const {
    if (!read_all) detail::await_all<Team>(*this, static_cast<unsigned>(Team::shape::grid_size()));
    if (block_team<Team>{}.is_root()) arch::store_relaxed(own_number_, sealed(number_));
    arch::sync_block_aligned();
  }

 private:
  COHORT_DEVICE static unsigned own_block() { return static_cast<unsigned>(Team::shape::block_rank()); }

  // A number is kept with a hash of it, which memory that was never zeroed is unlikely to have.
  COHORT_DEVICE static uint64_t sealed(unsigned number) { return uint64_t{number} << 32 | number * golden_ratio; }

  COHORT_DEVICE static unsigned number_at(const uint64_t* word) {
    const uint64_t stored = arch::load_relaxed(word);
    const auto number = static_cast<unsigned>(stored >> 32);
    COHORT_CHECK(stored == sealed(number), "a workspace must be zeroed before its first use, and hold nothing else");
    return number;
  }

  COHORT_DEVICE uint64_t* word_of(unsigned block, unsigned w) const {
    return slots_ + (block * stride + w / line * 3 * line + w % line);
  }

  uint64_t* own_number_ = nullptr;
  uint64_t* slots_ = nullptr;
  unsigned number_ = 0;
};

// The scratch for blocks to exchange values of `bytes` for an answer of `answer_bytes`, after a step inside each block.
template <class Team>
COHORT_CONSTEXPR size_t exchange_size(size_t bytes, size_t answer_bytes, size_t of_block_step) {
  return (Team::kind == reach::cluster ? cluster_board_size(bytes) : 0) + greater(of_block_step, padded(answer_bytes));
}

// Posts the value of each block's first thread. The first warp of each block calls `consult()`, which reads the board,
// and every thread gets what that returns in lane 0. `reads_all` says whether it reads every block's slot.
template <class Answer, class T, class Team, class Memory, class Consult>
COHORT_DEVICE Answer exchange_across_blocks(const board<T, Team>& posted, const T& value, Memory memory, bool reads_all,
                                            Consult consult) {
  const block_team<Team> block{};
  unsigned char* answer = detail::block_slot<Answer, absent>(memory);
  posted.open(value);
  if (block.thread_rank() < warp_size) {
    const Answer found = consult();
    if (block.is_root()) detail::write_cell(answer, found);
  }
  posted.close(reads_all);
  const auto found = detail::read_cell<Answer>(answer);
  detail::finish_reading(block, memory);
  return found;
}

}  // namespace cohort::detail
