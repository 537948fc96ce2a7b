// The mailboxes of a grid, or of a part of one, which lie in the workspace in global memory. mailboxes.cuh lists the
// interface.
#pragma once

#include <cohort/transport/grid_slots.cuh>

namespace cohort::detail {

// Each word of a value is stored with a stamp, the number of the exchange. A reader polls until the stamps match, and
// so needs no barrier and no fence. Exchanges alternate between two sets of slots, and in each exchange every block
// hears from every other, so no value can be overwritten before it is read.
template <class T, class Team>
class mailboxes<T, Team, reach::grid> {
  static constexpr unsigned words = ceil_div(sizeof(T), sizeof(unsigned));

 public:
  using layout = no_scratch;

  template <class Memory>
  COHORT_DEVICE mailboxes(const Team& team, const Memory& memory) : slots_(team, detail::workspace_in(memory)) {}

  COHORT_DEVICE void send(const T& value) {
    if (!is_first_warp()) return;
    arch::sync_lanes(all_lanes);  // every lane has its number before any block can finish
    open();
    if (block_team<Team>{}.is_root()) {
      const auto fragments = detail::from_bytes<words_of<T>>(value);
      COHORT_UNROLL
      for (unsigned w = 0; w < words; ++w) send_word(w, fragments[w]);
    }
    if (Team::whole_grid && is_first_)
      require_cooperative(arch::grid_may_be_resident());  // slow, so done while the values travel
  }

  template <unsigned Batch, class BlockOf>
  COHORT_DEVICE cuda::std::array<T, Batch> read(unsigned count, BlockOf block_of) const {
    return detail::await_values<T, Batch>(count, slots_.number(), [&](unsigned i, unsigned w) {
      return arch::load_relaxed(slots_.word_of(block_of(i), w));
    });
  }

  // Replaces `send` where all the block's threads take part, with `send_word` and `read_words`. It syncs the block, and
  // uses the word at `shared` until the block's next sync.
  COHORT_DEVICE void open_to_block(unsigned* shared) {
    if (is_first_warp()) {
      arch::sync_lanes(all_lanes);
      open();
    }
    if (block_team<Team>{}.is_root()) *shared = slots_.number();
    arch::sync_block_aligned();
    slots_.set_number(*shared);
  }

  COHORT_DEVICE void send_word(unsigned w, unsigned word) const {
    arch::store_relaxed(slots_.word_of(slots_.own_block(), w), arch::join_words(slots_.number(), word));
  }

  // Waits for word `at(i) % words` of block `at(i) / words`, for each i below `count`, and returns them. Each block
  // sends only its first `sent` words, and the others read as 0.
  template <unsigned Batch, class At>
  COHORT_DEVICE cuda::std::array<unsigned, Batch> read_words(unsigned count, unsigned sent, At at) const {
    return detail::await_values<unsigned, Batch>(count, slots_.number(), [&](unsigned i, unsigned /*w*/) {
      return at(i) % words < sent ? arch::load_relaxed(slots_.word_of(at(i) / words, at(i) % words))
                                  : uint64_t{slots_.number()} << 32;
    });
  }

  COHORT_DEVICE void finish(mail_read read) const {
    if (read == mail_read::some) detail::await_all<Team>(*this, slots_.blocks());
    if (Team::whole_grid || is_first_warp()) slots_.close();
    arch::sync_block_aligned();
  }

  // Replaces `finish` in a series of exchanges. The first warp calls it when it has read all the values, and may then
  // send again. After the last exchange the block calls `finish_series`, and then syncs.
  COHORT_DEVICE void next() {
    slots_.next();
    is_first_ = false;
  }

  COHORT_DEVICE void finish_series() {
    if (!Team::whole_grid && is_first_warp()) slots_.close_series();
  }

 private:
  COHORT_DEVICE static bool is_first_warp() { return !arch::warp_agrees(Team::shape::thread_rank() >= warp_size); }

  COHORT_DEVICE void open() {
    if (!Team::whole_grid && is_first_) require_cooperative(arch::grid_may_be_resident());
    slots_.open();
  }

  grid_slots<words, Team> slots_;
  bool is_first_ = true;
};

}  // namespace cohort::detail
