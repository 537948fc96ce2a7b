// The slots in the workspace where the blocks of a grid, or of a part of one, put the values that they exchange, and
// how the blocks agree on the number of each exchange.
//
// The first half of a workspace is divided into triples of cache lines. Each block has one triple for every 16 words of
// a value. In exchanges of the whole grid, values go alternately to the second and the third line of a triple. The
// first line of triple b is block b's "own line", which keeps its state between calls; its address does not depend on
// the type of the value. The second half of the workspace is for parts of the grid, and is divided equally among the
// blocks.
#pragma once

#include <cohort/transport/mailboxes.cuh>

namespace cohort::detail {

template <class Memory>
COHORT_DEVICE workspace workspace_in([[maybe_unused]] const Memory& memory) {
  constexpr bool has_workspace = is_same_v<decltype(Memory::workspace), workspace>;
  static_assert(has_workspace, "cohort: a grid exchanges values through global memory; pass workspace{span}, sized by "
                               "workspace_bytes, and use a cooperative launch");
  if constexpr (has_workspace) return memory.workspace;
}

// Checks the launch and the workspace. `bytes` is what the whole grid needs; a part needs a second half of that size
// too.
template <class Team>
COHORT_DEVICE void check_workspace(const workspace& memory, size_t bytes) {
  require_cooperative(arch::is_cooperative());
  COHORT_REQUIRE((Team::whole_grid ? bytes : 2 * bytes) <= memory.bytes,
                 "the workspace is too small for this grid; size it with workspace_bytes<verb, Data...>(blocks)");
  COHORT_CHECK(detail::is_aligned(memory.data, arch::vector_bytes), "a workspace must be aligned to 16 bytes");
  COHORT_CHECK(arch::is_global(memory.data), "a workspace must be in global memory");
}

// The bytes of the second half that belong to a part's blocks.
template <class Team>
COHORT_DEVICE scratch_span workspace_of_part(const Team& team, const workspace& memory) {
  const block_span blocks = team.blocks();
  const auto half = static_cast<unsigned>(min_of(memory.bytes / (2 * arch::cache_line), ~0U));
  const size_t each = size_t{half / static_cast<unsigned>(Team::shape::grid_size())} * arch::cache_line;
  return {memory.data + size_t{half} * arch::cache_line + blocks.first * each, blocks.count * each};
}

inline constexpr auto line_words = static_cast<unsigned>(workspace_slot_words(1));

COHORT_DEVICE uint64_t* own_line_of(uint64_t* workspace, unsigned block) { return workspace + block * 3 * line_words; }

// The first word of a block's own line holds the number of its last exchange with the whole grid. It is "sealed":
// stored with a hash of the number, so that a checked build can detect a workspace that was never zeroed.
COHORT_DEVICE uint64_t sealed(unsigned number) { return uint64_t{number} << 32 | number * golden_ratio; }

COHORT_DEVICE unsigned unsealed(const uint64_t* word) {
  const uint64_t stored = arch::load_relaxed(word);
  const auto number = static_cast<unsigned>(stored >> 32);
  COHORT_CHECK(stored == sealed(number), "a workspace must be zeroed before its first use, and hold nothing else");
  return number;
}

// The slots of a whole grid, for values of `Words` words. Only a block's first warp knows the `number` of the exchange,
// from `open` on. Other warps must be given it with `set_number` before they call `word_of`.
//
// A block's own count is stale if it was not in an earlier, smaller launch. Block 0 is in every launch, so the number
// comes from its count. The exception is a block whose count is ahead by at most `largest_lead`: it has finished an
// exchange that block 0 is still finishing, and uses its own count.
template <unsigned Words, class Team>
class grid_slots {
  static constexpr unsigned largest_lead = 16;
  static constexpr unsigned stride = 3 * round_up(Words, line_words);

 public:
  COHORT_DEVICE grid_slots(const Team& /*team*/, const workspace& memory) {
    detail::check_workspace<Team>(memory, Team::shape::grid_size() * stride * sizeof(uint64_t));
    auto* lines = reinterpret_cast<uint64_t*>(memory.data);
    own_line_ = own_line_of(lines, own_block());
    if (Team::shape::thread_rank() < warp_size) {
      const unsigned first = unsealed(lines);
      const unsigned own = unsealed(own_line_);
      number_ = (own - first <= largest_lead ? own : first) + 1;
    }
    slots_ = lines + (1 + number_ % 2) * line_words;
  }

  COHORT_DEVICE static unsigned own_block() { return static_cast<unsigned>(Team::shape::block_rank()); }
  COHORT_DEVICE static unsigned blocks() { return static_cast<unsigned>(Team::shape::grid_size()); }
  COHORT_DEVICE unsigned number() const { return number_; }
  COHORT_DEVICE static void open() {}

  COHORT_DEVICE void set_number(unsigned number) {
    slots_ += (static_cast<int>(number % 2) - static_cast<int>(number_ % 2)) * static_cast<int>(line_words);
    number_ = number;
  }

  COHORT_DEVICE uint64_t* word_of(unsigned block, unsigned w) const {
    return slots_ + (block * stride + w / line_words * 3 * line_words + w % line_words);
  }

  // Records the exchange as finished. A block that starts late reads block 0's count to learn which exchange is next,
  // so call this only after all blocks have been heard from.
  COHORT_DEVICE void close() const {
    if (block_team<Team>{}.is_root()) arch::store_relaxed(own_line_, sealed(number_));
  }

  // Replaces `close` if another exchange may follow. After the last one, call `close_series`.
  COHORT_DEVICE void next() {
    close();
    slots_ = number_++ % 2 == 0 ? slots_ + line_words : slots_ - line_words;
  }

  COHORT_DEVICE static void close_series() {}

 private:
  uint64_t* own_line_;
  uint64_t* slots_;
  unsigned number_ = 0;
};

// The slots of a part of a grid. Its blocks may have been in different parts before, so their counts may differ, and
// they must first agree on a number. Each block posts a header, which holds the part and the block's next number. It
// polls the others' headers, and raises its own to any greater number that it sees for the same part, until all are
// equal. Stale headers and values have smaller numbers, and so are never taken for those of this call.
template <unsigned Words, class Team>
  requires(!Team::whole_grid)
class grid_slots<Words, Team> {
  // Positions of words in a block's own line. Values that are too wide for it go in the part's bytes of the second
  // half.
  static constexpr unsigned header_at = 1;
  static constexpr unsigned last_header_at = 2;
  static constexpr unsigned values_at = 4;
  static constexpr bool is_wide = values_at + 2 * Words > line_words;
  static constexpr uint64_t step = uint64_t{1} << block_span_bits;  // a header is number * step + pack(part)
  using warp = warp_team<block_team<Team>>;

 public:
  COHORT_DEVICE grid_slots(const Team& team, const workspace& memory)
      : blocks_(team.blocks()), lines_(reinterpret_cast<uint64_t*>(memory.data)) {
    detail::check_workspace<Team>(memory,
                                  Team::shape::grid_size() * 3 * round_up(Words, line_words) * sizeof(uint64_t));
    if constexpr (is_wide) {
      const scratch_span of_part = detail::workspace_of_part(team, memory);
      slots_ = reinterpret_cast<uint64_t*>(of_part.data);
      stride_ = of_part.bytes / sizeof(uint64_t) / blocks_.count;
    } else {
      slots_ = own_line_of(lines_, blocks_.first) + values_at;
    }
    if (Team::shape::thread_rank() >= warp_size) return;
    if constexpr (checked) detail::unsealed(own_line());
    header_ = arch::load_relaxed(own_line() + header_at) + step + pack(blocks_);
    last_header_ = arch::load_relaxed(own_line() + last_header_at);
  }

  COHORT_DEVICE unsigned own_block() const { return static_cast<unsigned>(Team::shape::block_rank()) - blocks_.first; }
  COHORT_DEVICE unsigned blocks() const { return blocks_.count; }
  COHORT_DEVICE unsigned number() const { return number_; }
  COHORT_DEVICE void set_number(unsigned number) { number_ = number; }

  // Agrees on the number. An exchange must follow, as that is how a block learns that all the others have seen its
  // header.
  COHORT_DEVICE void open() {
    if (is_open_) return;
    if (last_header_ % step != header_ % step) await_readers(last_header_);
    if constexpr (is_wide) clear_own_words();
    agree();
    if constexpr (is_wide) arch::fence_device();
    number_ = static_cast<unsigned>(header_ / step);
    is_open_ = true;
  }

  COHORT_DEVICE uint64_t* word_of(unsigned block, unsigned w) const {
    return slots_ + block * (is_wide ? stride_ : 3 * line_words) + (number_ % 2 * Words + w);
  }

  COHORT_DEVICE void close() const {
    if constexpr (is_wide) arch::fence_device();
    if (warp{}.is_root()) {
      const unsigned more = number_ - static_cast<unsigned>(header_ / step);
      arch::store_relaxed(own_line() + header_at, (header_ / step + more) * step);
      arch::store_relaxed(own_line() + last_header_at, header_);
    }
    if constexpr (is_wide) {
      await_readers(header_);
      arch::fence_device();
      clear_own_words();
    }
  }

  COHORT_DEVICE void next() { ++number_; }

  COHORT_DEVICE void close_series() {
    --number_;
    if (is_open_) close();
  }

 private:
  COHORT_DEVICE uint64_t* own_line() const { return detail::own_line_of(lines_, blocks_.first + own_block()); }
  COHORT_DEVICE uint64_t header_of(unsigned block) const {
    return arch::load_relaxed(own_line_of(lines_, block) + header_at);
  }

  // Waits until no block of an earlier call's part still shows that call's `header`, and so none still reads its
  // values. That call may have been in a launch with more blocks.
  COHORT_DEVICE void await_readers(uint64_t header) const {
    const block_span part = unpack(header);
    const auto end = static_cast<unsigned>(min_of(part.first + part.count, Team::shape::grid_size()));
    COHORT_NO_UNROLL
    for (unsigned first = part.first; first < end;) {
      arch::pause();
      const unsigned block = first + warp::lane();
      if (arch::ballot(all_lanes, block < end && header_of(block) == header) == 0) first += warp{}.size();
    }
  }

  // Zeroes this block's slots in the second half. Calls lay that half out differently, so it is cleared before and
  // after each use.
  COHORT_DEVICE void clear_own_words() const {
    for (unsigned w = warp::lane(); w < 2 * Words; w += warp{}.size())
      arch::store_relaxed(slots_ + own_block() * stride_ + w, 0);
    arch::fence_device();
    arch::sync_lanes(all_lanes);
  }

  // Posts this block's header, and polls until every block of the part shows the same one.
  COHORT_DEVICE void agree() {
    constexpr unsigned headers_in_flight = 4;
    const unsigned lanes = warp{}.size();
    if (warp{}.is_root()) arch::store_relaxed(own_line() + header_at, header_);
    COHORT_NO_UNROLL
    for (unsigned first = 0; first < blocks_.count;) {
      arch::pause();
      uint64_t greater = header_;
      bool all_agree = true;
      COHORT_UNROLL
      for (unsigned i = 0; i < headers_in_flight; ++i) {
        const unsigned block = first + i * lanes + warp::lane();
        const uint64_t theirs = block < blocks_.count ? header_of(blocks_.first + block) : header_;
        all_agree &= theirs == header_;
        if ((theirs - greater) % step == 0 && (theirs - greater) >> 63 == 0) greater = theirs;
      }
      if (const unsigned ahead = arch::ballot(all_lanes, greater != header_); ahead != 0) {
        header_ = detail::read_lane(warp{}, greater, arch::lowest_bit(ahead));
        if (warp{}.is_root()) arch::store_relaxed(own_line() + header_at, header_);
        first = 0;
      } else if (arch::ballot(all_lanes, !all_agree) == 0) {
        first += headers_in_flight * lanes;
      }
    }
  }

  block_span blocks_;
  uint64_t* lines_;
  uint64_t* slots_;
  size_t stride_ = 0;
  uint64_t header_ = 0;
  uint64_t last_header_ = 0;
  unsigned number_ = 0;
  bool is_open_ = false;
};

}  // namespace cohort::detail
