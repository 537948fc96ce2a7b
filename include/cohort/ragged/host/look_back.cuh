// The team on which calls from the host walk segments: all the blocks of an ordinary launch, ranked by their tickets.
// The carries pass between blocks by a look-back. Each block posts the fold of the segment that it leaves open, and
// reads the posts of earlier blocks as far back as the start of its own first segment.
#pragma once

#include <cohort/ragged/walks.cuh>
#include <cohort/reduce/host/tiles.cuh>

namespace cohort::detail {

// When a block needs the carry from earlier blocks. A scan always does, and a reduction only if a segment ends in the
// block.
enum class needs_carry : unsigned char { always, at_an_end };

template <needs_carry When, unsigned Threads>
class look_back_team : public team_t<block_of<Threads>> {
  using block = team_t<block_of<Threads>>;
  static constexpr unsigned threads = Threads;

  // Each warp must search for its interval before it can start, so one wave of blocks is best. The wave is sized for
  // the SMs that an H100 still has when two are taken.
  static constexpr unsigned sms = 130;
  static constexpr unsigned threads_an_sm = 1024;
  static constexpr unsigned most_blocks =
      device::is_simulated ? fold_kernel::most_tiles : sms * threads_an_sm / Threads;
  static constexpr unsigned fewest_warp_tiles = 2;  // for each warp

 public:
  // How many blocks take part. That depends on the form's size alone, so floating-point results are the same on any
  // number of SMs.
  template <class Form>
  COHORT_HOST_DEVICE static unsigned blocks_for(const Form& form, size_t value_bytes) {
    const uint64_t length = form.data.count + detail::segments_in(form) * weight_of_an_end;
    return static_cast<unsigned>(
        min_of(max_of(ceil_div(length, threads * fewest_warp_tiles * warp_tile_items(value_bytes)), 1), most_blocks));
  }

  COHORT_DEVICE look_back_team(const tile_states& states, unsigned blocks)
      : states_(states), blocks_(blocks), own_(detail::draw_ticket(states, blocks)) {}

  COHORT_DEVICE unsigned size() const { return blocks_ * threads; }
  COHORT_DEVICE unsigned thread_rank() const { return own_.number * threads + block::thread_rank(); }

  // The exclusive scan of one `open_fold` a thread.
  template <class T, class Op>
  COHORT_DEVICE partial<T> look_back(const T& own, const Op& op) const {
    const auto memory = detail::memory_in();
    const auto in_block = detail::scan_values<scan_mode{.total = true}>(block{}, own, op, everyone{}, memory);
    if (own_.number + 1 < blocks_ && block::is_root()) states_.post(own_.stamp, own_.number, in_block.total);
    if (own_.number == 0 || (When == needs_carry::at_an_end && !in_block.total.is_cut)) return in_block.prefix;

    // The previous block's post is nearly always enough. If it has no head, each thread reads the post of one more
    // block, until a head is found.
    T earlier = states_.await<T>(own_.stamp, own_.number - 1, true);
    COHORT_NO_UNROLL
    for (unsigned end = own_.number - 1; end > 0 && !earlier.is_cut;) {
      const unsigned count = min_of(end, threads);
      end -= count;
      const T posted = states_.await<T>(own_.stamp, end + block::thread_rank(), block::thread_rank() < count);
      detail::overwrite(earlier, op(detail::reduce_values(block{}, posted, op, count, memory), earlier));
    }
    return detail::join({earlier, true}, in_block.prefix, op);
  }

 private:
  tile_states states_;
  unsigned blocks_;
  ticket own_;
};

template <needs_carry When, unsigned Threads>
inline constexpr bool fills_gpu<look_back_team<When, Threads>> = true;

}  // namespace cohort::detail
