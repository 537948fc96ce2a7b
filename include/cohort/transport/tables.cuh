// An all-gather of tables: each block of a cluster or grid has a table of words in shared memory, and reads the tables
// of all the blocks.
#pragma once

#include <cohort/transport/blocks.cuh>

namespace cohort::detail {

// The words of its table that a block of a grid sends in one exchange.
template <unsigned Words>
using table_page = cuda::std::array<unsigned, Words>;

using tables_layout = answer_layout<unsigned>;

// Calls `visit(block, w, word)`, in some thread of this block, for each nonzero word among the first `count` of every
// block's table. It syncs before it reads the tables and afterwards, so they may be reused on return. In a cluster
// those are syncs of the team, and in a grid syncs of the block.
template <unsigned PageWords, class Team, class Memory, class Visit>
COHORT_DEVICE void share_tables(const Team& team, const unsigned* table, unsigned count,
                                [[maybe_unused]] const Memory& memory, Visit visit) {
  constexpr unsigned words_in_flight = 8;
  const block_team<Team> block{};
  const auto blocks = static_cast<unsigned>(detail::blocks_in(team));
  if constexpr (Team::cluster_blocks) {
    detail::publish_shared(team);
    COHORT_NO_UNROLL
    for (unsigned w = block.thread_rank(); w < count; w += block.size()) {
      const auto words = detail::generate<arch::largest_cluster>(
          [&](unsigned other) { return other < blocks ? *detail::in_block_of(team, table + w, other) : 0; });
      COHORT_UNROLL
      for (unsigned other = 0; other < arch::largest_cluster; ++other) {
        if (words[other] != 0) visit(other, w, words[other]);
      }
    }
    team.sync();
  } else {
    COHORT_NO_UNROLL
    for (unsigned page = 0; page < count; page += PageWords) {
      const unsigned sent = min_of(count - page, PageWords);
      mailboxes<table_page<PageWords>, Team> boxes(team, memory);
      boxes.open_to_block(reinterpret_cast<unsigned*>(tables_layout::in(block, memory)));
      for (unsigned w = block.thread_rank(); w < sent; w += block.size()) boxes.send_word(w, table[page + w]);
      require_cooperative(arch::grid_may_be_resident());
      COHORT_NO_UNROLL
      for (unsigned first = 0; first < blocks * PageWords; first += words_in_flight * block.size()) {
        const auto at = [&](unsigned i) { return first + i * block.size() + block.thread_rank(); };
        unsigned wanted = 0;
        COHORT_UNROLL
        for (unsigned i = 0; i < words_in_flight; ++i) wanted += at(i) < blocks * PageWords ? 1 : 0;
        const auto words = boxes.template read_words<words_in_flight>(wanted, sent, at);
        COHORT_UNROLL
        for (unsigned i = 0; i < words_in_flight; ++i) {
          if (words[i] != 0) visit(at(i) / PageWords, page + at(i) % PageWords, words[i]);
        }
      }
      block.sync_aligned();  // each warp has heard from only some blocks
      boxes.finish(mail_read::all);
    }
  }
}

}  // namespace cohort::detail
