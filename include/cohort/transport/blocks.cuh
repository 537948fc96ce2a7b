// The step of a cluster or grid collective in which the blocks exchange one value each, and every thread gets an answer
// that is computed from those values.
#pragma once

#include <cohort/transport/cluster_mailboxes.cuh>
#include <cohort/transport/grid_mailboxes.cuh>

namespace cohort::detail {

// Where the first warp leaves the answer for the rest of its block.
template <class Answer>
using answer_layout = per_block<sizeof(Answer), absent>;

// The scratch of such a collective: the mailboxes, and then an area that `memory_in` gives. That area serves first the
// step inside each block, whose layout is `InBlock`, and then the answer.
template <class Team, class T, class Answer, class InBlock>
using across_blocks_layout = after<typename mailboxes<T, Team>::layout, either<InBlock, answer_layout<Answer>>>;

// Sends the value of each block's first thread. The first warp of each block calls `consult()`, which reads the
// mailboxes, and every thread gets what that returns in lane 0.
template <class Answer, class T, class Team, class Memory, class Consult>
COHORT_DEVICE Answer exchange_across_blocks(mailboxes<T, Team>& boxes, const T& value, const Memory& memory,
                                            mail_read read, Consult consult) {
  const block_team<Team> block{};
  unsigned char* answer = answer_layout<Answer>::in(block, memory);
  boxes.send(value);
  if (block.thread_rank() < warp_size) {
    const Answer found = consult();
    if (block.is_root()) detail::write_cell(answer, found);
  }
  boxes.finish(read);
  const auto found = detail::read_cell<Answer>(answer);
  detail::finish_reading(block, memory);
  return found;
}

}  // namespace cohort::detail
