// A grid's mailboxes, in its workspace.
#pragma once

#include <cohort/transport/mailboxes.cuh>

namespace cohort::detail {

template <class Memory>
COHORT_CONSTEXPR bool require_workspace() {
  constexpr bool has_workspace = is_same_v<decltype(Memory::workspace), workspace>;
  static_assert(has_workspace, "cohort: a grid exchanges values through global memory; pass workspace{span}, sized by "
                               "workspace_bytes, and use a cooperative launch");
  return has_workspace;
}

COHORT_DEVICE void check_workspace(const workspace& memory, size_t bytes) {
  require_cooperative(arch::is_cooperative());
  COHORT_REQUIRE(bytes <= memory.bytes,
                 "the workspace is too small for this grid; size it with workspace_bytes<verb, Data...>(blocks)");
  COHORT_CHECK(detail::is_aligned(memory.data, arch::vector_bytes), "a workspace must be aligned to 16 bytes");
  COHORT_CHECK(arch::is_global(memory.data), "a workspace must be in global memory");
}

// Each word of a value is stored together with the number of the exchange, so a reader
// needs no barrier and no fence: it reads until the numbers match. Exchanges alternate between two sets of slots, and
// every block hears from every other in each, so none can be overwritten before it is read.
//
// The workspace is cache lines in threes: one for the number of a block's last exchange, and one for each set. So its
// layout does not depend on its length. Block 0 is in every launch, so its number is the true one, unless another block
// has just finished an exchange that block 0 is still finishing.
template <class T, class Team>
class mailboxes<T, Team, reach::grid> {
  static constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));
  static constexpr unsigned largest_lead = 16;
  static constexpr auto line = static_cast<unsigned>(workspace_slot_words(1));
  static constexpr auto stride = static_cast<unsigned>(3 * workspace_slot_words(sizeof(T)));

 public:
  using layout = no_scratch;

  template <class Memory>
  COHORT_DEVICE explicit mailboxes(const Memory& memory) {
    if constexpr (detail::require_workspace<Memory>()) {
      detail::check_workspace(memory.workspace, Team::shape::grid_size() * stride * sizeof(uint64_t));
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

  COHORT_DEVICE void send(const T& value) const {
    if (arch::warp_agrees(Team::shape::thread_rank() >= warp_size)) return;
    arch::sync_lanes(all_lanes);  // every lane has its number before any block can finish
    if (block_team<Team>{}.is_root()) {
      const auto pieces = detail::from_bytes<words_of<T>>(value);
      COHORT_UNROLL
      for (unsigned w = 0; w < words; ++w)
        arch::store_relaxed(word_of(own_block(), w), arch::join_words(number_, pieces[w]));
    }
    if (is_first_) require_cooperative(arch::grid_may_be_resident());  // slow, so done while the values travel
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::await_values<T, Batch>(
        count, number_, [&](unsigned i, unsigned w) { return arch::load_relaxed(word_of(block_of(i), w)); });
  }

  // Lets the whole block send and read, a word a thread. It syncs, and takes a word of shared memory until the next
  // sync.
  COHORT_DEVICE void open_to_block(unsigned* shared) {
    if (block_team<Team>{}.is_root()) *shared = number_;
    arch::sync_block_aligned();
    slots_ += (static_cast<int>(*shared % 2) - static_cast<int>(number_ % 2)) * static_cast<int>(line);
    number_ = *shared;
  }

  COHORT_DEVICE void send_word(unsigned w, unsigned word) const {
    arch::store_relaxed(word_of(own_block(), w), arch::join_words(number_, word));
  }

  // Word `at(i) % words` of block `at(i) / words`, for each i below `count`. Words from `sent` on read as 0.
  template <unsigned Batch, class At>
  COHORT_DEVICE cuda::std::array<unsigned, Batch> read_words(unsigned count, unsigned sent, At at) const {
    return detail::await_values<unsigned, Batch>(count, number_, [&](unsigned i, unsigned /*w*/) {
      return at(i) % words < sent ? arch::load_relaxed(word_of(at(i) / words, at(i) % words)) : uint64_t{number_} << 32;
    });
  }

  // The block's number tells a late block which exchange is next, so it changes only when all have been heard from.
  COHORT_DEVICE void finish(mail_read read) const {
    if (read == mail_read::some) detail::await_all<Team>(*this, static_cast<unsigned>(Team::shape::grid_size()));
    if (block_team<Team>{}.is_root()) arch::store_relaxed(own_number_, sealed(number_));
    arch::sync_block_aligned();
  }

  // In the place of `finish`, for a first warp that has read all the values and may go on to another exchange.
  COHORT_DEVICE void next() {
    if (block_team<Team>{}.is_root()) arch::store_relaxed(own_number_, sealed(number_));
    slots_ = number_++ % 2 == 0 ? slots_ + line : slots_ - line;
    is_first_ = false;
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
  bool is_first_ = true;
};

}  // namespace cohort::detail
