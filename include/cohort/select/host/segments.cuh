// The kernels of a selection from the host. A lane or a warp takes each short segment, a block each long one, and a
// team of blocks each of the few longest. A range counts as one segment.
//
// A `Job` says what to do with a segment, through these members. Each gets all the data after any `transform`, a
// `segment` of it, and the call's options.
//
//   by_lanes(all, segment, is_own, options...)            a full warp calls, with consecutive segments in its lanes
//   by_warp(warp, all, segment, options...)
//   by_blocks<Block, Index>(blocks, scratch, all, segment, options...)
#pragma once

#include <cohort/gpu/call.cuh>
#include <cohort/gpu/roll_call.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/select/sampled.cuh>

namespace cohort::detail {

struct segment {
  uint64_t number;
  uint64_t begin;
  uint64_t length;

  template <class Iterator>
  COHORT_DEVICE auto of(const range<Iterator>& all) const {
    return range{detail::advanced(all.first, begin), length};
  }
};

template <class Data>
COHORT_HOST_DEVICE uint64_t count_segments([[maybe_unused]] const Data& data) {
  if constexpr (ragged_data<Data>) {
    return detail::segments_in(data);
  } else {
    return 1;
  }
}

template <class Data>
COHORT_DEVICE segment segment_of(const Data& data, uint64_t number) {
  if constexpr (ragged_data<Data>) {
    const auto bounds = detail::bounds_with_gaps(data);
    const uint64_t s = has_gaps<remove_cvref_t<decltype(bounds)>> ? 2 * number : number;
    if constexpr (checked) {
      bounds.check(s);
      if (detail::is_gap(bounds, s + 1) && s + 1 < bounds.count) bounds.check(s + 1);
    }
    const uint64_t begin = bounds[s];
    return {number, begin, max_of(uint64_t{bounds[s + 1]}, begin) - begin};
  } else {
    return {0, 0, data.count};
  }
}

// Lists of the segments that one kernel leaves to a later one. They are built on the device, because only the device
// knows the lengths.
struct deferred_segments {
  // All zero at the start.
  struct counters {
    uint64_t roll;        // the word of the teams' roll call
    uint64_t for_blocks;  // the number of segments listed for blocks
    uint64_t taken;       // how many times a block has drawn its next segment
    uint64_t for_teams;   // the number of segments for teams, above `place_bits` bits with the sum of their lengths
  };

  // A segment for a team. Its `place` is the total length of those that were listed before it.
  struct placed {
    uint64_t number;
    uint64_t place;
  };

  static constexpr unsigned place_bits = 48;

  counters* counts;
  uint64_t* for_blocks;
  placed* for_teams;
  uint64_t most_for_blocks;  // the capacity of that list, which only invalid offsets can exceed
  unsigned most_teams;
  uint64_t block_limit;  // a longer segment takes a team

  COHORT_DEVICE void add(const segment& own) const {
    if (own.length > block_limit) {
      const uint64_t before = arch::atomic_add(&counts->for_teams, uint64_t{1} << place_bits | own.length);
      if (before >> place_bits < most_teams) for_teams[before >> place_bits] = {own.number, place_in(before)};
    } else if (const uint64_t slot = arch::atomic_add(&counts->for_blocks, uint64_t{1}); slot < most_for_blocks) {
      for_blocks[slot] = own.number;
    }
  }

  COHORT_DEVICE static uint64_t place_in(uint64_t word) { return word & ~(~uint64_t{0} << place_bits); }
};

// Which segments the lanes and warps of `select_by_warps` take.
struct warp_limits {
  unsigned at_once;     // segments that a warp looks at together
  unsigned lane_bound;  // a shorter segment takes a lane
  uint64_t warp_limit;  // a longer segment is left to a later kernel
};

// The kernel in which a lane or a warp takes each short segment.
struct select_by_warps {
  static constexpr unsigned threads = block_threads(128);
  static constexpr unsigned blocks_an_sm = 8;
  using warp = this_warp<hierarchy<block_dims<threads>>>;

  template <class Data, class Job, class... Options>
  COHORT_DEVICE static void run(const Data& data, const Job& job, const warp_limits& limits,
                                const deferred_segments& later, const Options&... options) {
    const warp g;
    detail::check_form(kernel_checks(block_of<threads>{}), data);
    const auto all = detail::as_seen(data.data, options...);
    const uint64_t count = detail::segments_in(data);
    COHORT_NO_UNROLL
    for (uint64_t first = uint64_t{g.rank(grid)} * limits.at_once; first < count;
         first += uint64_t{g.count(grid)} * limits.at_once) {
      const uint64_t number = first + g.thread_rank();
      const bool has_one = g.thread_rank() < limits.at_once && number < count;
      const segment own = has_one ? detail::segment_of(data, number) : segment{number, 0, 0};
      const bool is_short = has_one && own.length < limits.lane_bound;
      const bool is_long = has_offsets<Data> && own.length > limits.warp_limit;
      if (is_long) later.add(own);
      if (arch::warp_agrees(is_short)) job.by_lanes(all, own, is_short, options...);
      COHORT_NO_UNROLL
      for (unsigned left = arch::ballot(all_lanes, has_one && !is_short && !is_long); left != 0; left &= left - 1)
        job.by_warp(g, all, detail::read_lane(detail::team_of(g), own, arch::lowest_bit(left)), options...);
    }
  }
};

// The base of the kernels that select by whole blocks. The launch sets their size, which is a whole number of warps.
struct selecting_blocks : overlapping_kernel {
  static constexpr unsigned threads = device::most_threads;
  static constexpr unsigned blocks_an_sm = 1;
  using block = team_t<this_block<hierarchy<max_block_size<threads>>>>;

  COHORT_DEVICE static selection_scratch scratch() {
    return detail::split_scratch({cohort::dynamic_shared<unsigned char>(), arch::dynamic_shared_bytes()});
  }

  // The block's first thread calls `make`, and all its threads get the result. The block syncs.
  template <class Make>
  COHORT_DEVICE static uint64_t from_root(Make make) {
    auto& word = *reinterpret_cast<uint64_t*>(arch::static_shared<selecting_blocks, sizeof(uint64_t)>());
    if (block{}.is_root()) word = make();
    arch::sync_block_aligned();
    const uint64_t made = word;
    arch::sync_block_aligned();
    return made;
  }
};

// The kernel in which a block takes each segment. It takes those that the warps have listed, or all if there is no
// list, and leaves the longest to the teams.
struct select_by_blocks : selecting_blocks {
  template <class Data, class Job, class... Options>
  COHORT_DEVICE static void run(const Data& data, const Job& job, const deferred_segments& later,
                                const Options&... options) {
    detail::check_form(kernel_checks(block{}), data);
    const auto all = detail::as_seen(data.data, options...);
    const bool has_list = has_offsets<Data> && later.for_blocks != nullptr;
    const uint64_t count =
        has_list ? min_of(later.counts->for_blocks, later.most_for_blocks) : detail::segments_in(data);
    const unsigned blocks = arch::grid_shape().x;
    COHORT_NO_UNROLL
    for (uint64_t next = arch::block_index().x; next < count;) {
      const segment own = detail::segment_of(data, has_list ? later.for_blocks[next] : next);
      if (!has_offsets<Data> || own.length <= later.block_limit) {
        job.template by_blocks<block, unsigned>(lone_block{}, scratch(), all, own, options...);
      } else if (block{}.is_root()) {
        later.add(own);
      }
      next =
          blocks +
          (has_offsets<Data> ? from_root([&] { return arch::atomic_add(&later.counts->taken, uint64_t{1}); }) : next);
    }
  }
};

// The global memory of the teams. Each has a barrier, and `bytes` for its common tables and inbox.
struct team_memory {
  uint64_t* barriers;  // zero at the start, and a cache line apart
  unsigned char* first;
  size_t bytes;
  unsigned inbox_entries;

  static constexpr unsigned barrier_stride = arch::cache_line / sizeof(uint64_t);
};

// The kernel in which a team of blocks takes each segment. Of the blocks that answer the roll call, each segment gets
// one, and a fraction of the others in proportion to its length.
struct select_by_teams : selecting_blocks {
  // With fewer elements than this for each block, the team would mostly wait.
  static constexpr unsigned least_quota = device::is_simulated ? 256 : 8 * 1024;

  COHORT_CONSTEXPR static uint64_t blocks_for(uint64_t elements, uint64_t alone_limit) {
    return elements <= alone_limit ? 1 : ceil_div(elements, least_quota);
  }

  template <class Data, class Job, class... Options>
  COHORT_DEVICE static void run(const Data& data, const Job& job, const deferred_segments& later,
                                const team_memory& memory, const Options&... options) {
    if constexpr (ragged_data<Data>) detail::check_form(kernel_checks(block{}), data);
    const auto all = detail::as_seen(detail::flat(data), options...);
    uint64_t teams = detail::count_segments(data);
    uint64_t total = teams == 0 ? 0 : teams * detail::segment_of(data, 0).length;
    if constexpr (has_offsets<Data>) {
      teams = min_of(later.counts->for_teams >> deferred_segments::place_bits, later.most_teams);
      total = deferred_segments::place_in(later.counts->for_teams);
    }
    const auto expected = static_cast<unsigned>(min_of(blocks_for(total, later.block_limit), arch::grid_shape().x));
    if (teams == 0 || arch::block_index().x >= expected) return;

    // A block reads about so many elements in the time of one poll.
    constexpr unsigned elements_a_poll = 8 * 1024;
    const roll_call roll(&later.counts->roll, expected, total / elements_a_poll);
    if (roll.rank >= roll.present) return;

    const auto first_block = [&](uint64_t team) {
      if (team == teams) return roll.present;
      const uint64_t place = has_offsets<Data> ? later.for_teams[team].place : team * (total / teams);
      return static_cast<unsigned>(team + (place == 0 ? 0 : (roll.present - teams) * min_of(place, total) / total));
    };
    uint64_t team = roll.rank;
    unsigned first = roll.rank;
    unsigned size = 1;
    if (teams < roll.present) {
      team = 0;
      COHORT_NO_UNROLL
      for (uint64_t step = uint64_t{1} << bit_width(teams - 1) >> 1; step > 0; step /= 2) {
        if (team + step < teams && first_block(team + step) <= roll.rank) team += step;
      }
      first = first_block(team);
      size = first_block(team + 1) - first;
    }
    COHORT_NO_UNROLL
    for (; team < teams; team += roll.present) {
      const global_blocks<counting_barrier> blocks{roll.rank - first,
                                                   size,
                                                   memory.first + team * memory.bytes,
                                                   memory.inbox_entries,
                                                   {memory.barriers + team * team_memory::barrier_stride, size}};
      const segment own = detail::segment_of(data, has_offsets<Data> ? later.for_teams[team].number : team);
      job.template by_blocks<block, uint64_t>(blocks, scratch(), all, own, options...);
    }
  }
};

}  // namespace cohort::detail
