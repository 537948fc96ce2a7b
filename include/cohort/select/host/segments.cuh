// How a selection from the host shares out its segments: a lane or a warp for each short one, a block for each long
// one, and a team of blocks for each of the few longest. A range is one segment.
//
// A `Job` has these members. Each gets all the data as the call sees it, a `segment` of it, and the call's options.
//
//   by_lanes(all, segment, is_own, options...)            a full warp calls, each lane for the next segment
//   by_warp(warp, all, segment, options...)
//   by_blocks<Block, Index>(blocks, scratch, all, segment, options...)
#pragma once

#include <algorithm>
#include <bit>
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

// The segments that one kernel leaves to a later one, where only the device knows their lengths.
struct deferred_segments {
  // All zero at the start.
  struct counters {
    uint64_t roll;
    uint64_t for_blocks;
    uint64_t taken;      // of those
    uint64_t for_teams;  // their number, above the sum of their lengths
  };

  // The segments for teams lie end to end on a line.
  struct placed {
    uint64_t number;
    uint64_t place;
  };

  static constexpr unsigned place_bits = 48;

  counters* counts;
  uint64_t* for_blocks;
  placed* for_teams;
  uint64_t most_for_blocks;  // only offsets that are wrong can give more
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

struct warp_shares {
  unsigned at_once;     // segments for a warp to look at
  unsigned lane_bound;  // a shorter one takes a lane
  uint64_t warp_limit;
};

struct select_by_warps {
  static constexpr unsigned threads = block_threads(128);
  static constexpr unsigned blocks_an_sm = 8;
  using warp = this_warp<hierarchy<block_dims<threads>>>;

  template <class Data, class Job, class... Options>
  COHORT_DEVICE static void run(const Data& data, const Job& job, const warp_shares& shares,
                                const deferred_segments& later, const Options&... options) {
    const warp g;
    detail::check_form(kernel_checks(block_of<threads>{}), data);
    const auto all = detail::as_seen(data.data, options...);
    const uint64_t count = detail::segments_in(data);
    COHORT_NO_UNROLL
    for (uint64_t first = uint64_t{g.rank(grid)} * shares.at_once; first < count;
         first += uint64_t{g.count(grid)} * shares.at_once) {
      const uint64_t number = first + g.thread_rank();
      const bool has_one = g.thread_rank() < shares.at_once && number < count;
      const segment own = has_one ? detail::segment_of(data, number) : segment{number, 0, 0};
      const bool is_short = has_one && own.length < shares.lane_bound;
      const bool is_long = has_offsets<Data> && own.length > shares.warp_limit;
      if (is_long) later.add(own);
      if (arch::warp_agrees(is_short)) job.by_lanes(all, own, is_short, options...);
      COHORT_NO_UNROLL
      for (unsigned left = arch::ballot(all_lanes, has_one && !is_short && !is_long); left != 0; left &= left - 1)
        job.by_warp(g, all, detail::read_lane(detail::team_of(g), own, arch::lowest_bit(left)), options...);
    }
  }
};

// Blocks of whole warps, as many as the launch says.
struct selecting_blocks : overlapping_kernel {
  static constexpr unsigned threads = device::most_threads;
  static constexpr unsigned blocks_an_sm = 1;
  using block = team_t<this_block<hierarchy<max_block_size<threads>>>>;

  COHORT_DEVICE static selection_scratch scratch() {
    return detail::split_scratch({cohort::dynamic_shared<unsigned char>(), arch::dynamic_shared_bytes()});
  }

  // The block syncs.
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

// The segments that the warps have left if there is a list of those, and else all.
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

// The memory of each team.
struct team_memory {
  uint64_t* barriers;  // zero at the start, and a cache line apart
  unsigned char* first;
  size_t bytes;
  unsigned inbox_entries;

  static constexpr unsigned barrier_stride = arch::cache_line / sizeof(uint64_t);
};

// Each segment gets one of the blocks that are present, and a share of the others by its length.
struct select_by_teams : selecting_blocks {
  // With fewer elements than this for each block, the team would mostly wait.
  static constexpr unsigned least_share = device::is_simulated ? 256 : 8 * 1024;

  COHORT_CONSTEXPR static uint64_t blocks_for(uint64_t elements, uint64_t alone_limit) {
    return elements <= alone_limit ? 1 : ceil_div(elements, least_share);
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

// What a job tells the launches.
struct selection_needs {
  unsigned lane_limit;  // the longest segment for a lane, and for a warp; 0 if it has no such path
  uint64_t warp_limit;
  uint64_t results;  // of each segment
  bool holds_few;    // so that half of an SM has the scratch for a long segment
  size_t scratch;    // for a block of 1,024 threads, if the device has it
};

inline constexpr size_t ample_scratch = size_t{160} * 1024;

template <class Key>
constexpr auto check_selected_key() {
  static_assert(sizeof(Key) <= 256,
                "cohort: whole_gpu selects among keys of up to 256 bytes; select among their positions with by{less}");
}

inline sampling next_sampling(const call_context& context) {
  return {static_cast<unsigned>(context.seed()), fixed_margin.value_or(sampling{}.margin)};
}

template <class Key, weighing What, class Data>
class selection_launches {
 public:
  selection_launches(call_context& context, const Data& data, const selection_needs& needs)
      : context_(context),
        data_(data),
        needs_(needs),
        sms_(context.target.sms),
        elements_(detail::flat(data).count),
        segments_(detail::count_segments(data)),
        mean_(elements_ / max_of(segments_, 1)) {
    // One block reads so many in the time that a team takes to meet.
    // Many teams are worth their memory only for longer segments.
    constexpr uint64_t few_teams = 8;
    const uint64_t short_for_a_team = device::is_simulated                           ? 1024
                                      : !has_offsets<Data> && segments_ <= few_teams ? 1 << 16
                                                                                     : 1 << 18;
    later_.block_limit =
        ragged_data<Data> ? std::clamp<uint64_t>(2 * elements_ / sms_, short_for_a_team, 1U << 31) : short_for_a_team;
    if constexpr (ragged_data<Data> && !has_offsets<Data>) mean_ = data.length;
    const uint64_t longest = has_offsets<Data> ? elements_ : mean_;
    later_.most_teams =
        static_cast<unsigned>(longest <= later_.block_limit ? 0 : min_of(segments_, elements_ / later_.block_limit));
    takes_warps_ = ragged_data<Data> && needs.warp_limit > 0 && (has_offsets<Data> || mean_ <= needs.warp_limit);
    takes_blocks_ =
        has_offsets<Data> ? !takes_warps_ || longest > needs.warp_limit : !takes_warps_ && later_.most_teams == 0;
    if (takes_warps_ && !has_offsets<Data>) later_.most_teams = 0;
  }

  // `WarpJob` may be another instance of the job, which holds more results, or `absent` if warps take nothing.
  template <class WarpJob, class Job, class... Options>
  void run([[maybe_unused]] const WarpJob& warp_job, const Job& job, const Options&... options) {
    if (segments_ == 0) return;
    take_memory();
    if constexpr (ragged_data<Data>) {
      if constexpr (!is_same_v<WarpJob, absent>) {
        if (takes_warps_) launch_warps(warp_job, options...);
      }
      if (takes_blocks_) launch_blocks(job, options...);
      if (later_.most_teams == 0) return;
    }
    context_.launch<select_by_teams>(
        {team_blocks(), select_by_teams::threads, scratch_for(select_by_teams::threads, ample_scratch)}, data_, job,
        later_, teams_, options...);
  }

 private:
  using item = entry<Key, uint64_t>;

  [[nodiscard]] unsigned team_blocks() const {
    return static_cast<unsigned>(min_of(select_by_teams::blocks_for(elements_, later_.block_limit), sms_));
  }

  void take_memory() {
    if (later_.most_teams == 0 && !(has_offsets<Data> && takes_blocks_)) return;
    const size_t zeroed_from = context_.needs().arrays;
    later_.counts = context_.take<deferred_segments::counters>(1);
    teams_.barriers = context_.take<uint64_t>(size_t{later_.most_teams} * team_memory::barrier_stride);
    context_.zero(later_.counts, context_.needs().arrays - zeroed_from);
    if (has_offsets<Data> && takes_warps_) {
      later_.most_for_blocks = min_of(segments_, elements_ / needs_.warp_limit);
      later_.for_blocks = context_.take<uint64_t>(later_.most_for_blocks);
    }
    later_.for_teams = context_.take<deferred_segments::placed>(has_offsets<Data> ? later_.most_teams : 0);
    const uint64_t most_a_pass = uint64_t{sms_} * (ample_scratch / sizeof(item)) / 3;
    const uint64_t for_a_bucket = min_of(elements_ / 16'384, 3 * max_top_k);
    teams_.inbox_entries = static_cast<unsigned>(inbox_entries_for(min_of(needs_.results, most_a_pass)) + for_a_bucket);
    teams_.bytes = round_up(common_tables<item, What>::bytes(sms_, most_buckets) + teams_.inbox_entries * sizeof(item),
                            arch::cache_line);
    teams_.first = context_.take<unsigned char>(later_.most_teams * teams_.bytes);
  }

  // The simulator's is small, so that short ranges take every path.
  [[nodiscard]] size_t scratch_for(unsigned threads, size_t wanted) const {
    using widest =
        selection<What == weighing::weights ? selecting::one_weight : selecting::first_ranks, results_go::anywhere,
                  selecting_blocks::block, lone_block, Key, uint64_t, ranking<by<own_less<>>>>;
    constexpr size_t for_static = 4096;
    const size_t share = min_of(wanted, context_.target.shared_bytes_a_block - for_static) * threads / largest_block;
    return padded(max_of(device::is_simulated ? 0 : share, widest::least_scratch));
  }

  template <class Job, class... Options>
  void launch_warps(const Job& job, const Options&... options) const {
    // A warp takes so many elements at once, unless that would leave the device idle.
    constexpr unsigned interval = 4096;
    constexpr unsigned warps_an_sm = 16;
    const auto at_once = static_cast<unsigned>(
        std::clamp<uint64_t>(min_of(interval / max_of(mean_, 1), segments_ / (sms_ * warps_an_sm)), 1, warp_size));
    // The longest that a lane takes holds up the others, so it stays near the mean.
    const uint64_t lane_limit = min_of(max_of(3 * mean_, 16), min_of(needs_.lane_limit, 16 * at_once));
    const warp_shares shares{at_once, static_cast<unsigned>(lane_limit == 0 ? 0 : lane_limit + 1), needs_.warp_limit};
    const uint64_t blocks = ceil_div(segments_, at_once * (select_by_warps::threads / warp_size));
    context_.launch<select_by_warps>({static_cast<unsigned>(min_of(blocks, sms_ * 1024)), select_by_warps::threads},
                                     data_, job, shares, later_, options...);
  }

  // Smaller blocks overlap their phases, where there are enough segments for them.
  template <class Job, class... Options>
  void launch_blocks(const Job& job, const Options&... options) const {
    constexpr unsigned elements_a_thread = 64;
    constexpr unsigned smallest_block = 2 * warp_size;
    const uint64_t typical = max_of(mean_, takes_warps_ ? 2 * needs_.warp_limit : 0);
    const uint64_t count = takes_warps_ ? later_.most_for_blocks : segments_;
    const uint64_t by_length =
        std::min<uint64_t>(typical / elements_a_thread, needs_.holds_few ? largest_block / 2 : largest_block);
    const uint64_t by_count = uint64_t{sms_} * largest_block / max_of(count, 1);
    const auto wanted = static_cast<unsigned>(
        std::bit_floor(std::clamp<uint64_t>(max_of(by_length, by_count), smallest_block, largest_block)));
    const unsigned threads = min_of(wanted, select_by_blocks::threads);
    const uint64_t blocks = min_of(count, has_offsets<Data> ? sms_ * (largest_block / wanted) : 1U << 30);
    context_.launch<select_by_blocks>({static_cast<unsigned>(blocks), threads, scratch_for(threads, needs_.scratch)},
                                      data_, job, later_, options...);
  }

  call_context& context_;
  Data data_;
  selection_needs needs_;
  unsigned sms_;
  uint64_t elements_;
  uint64_t segments_;
  uint64_t mean_;
  bool takes_warps_;
  bool takes_blocks_;
  deferred_segments later_{};
  team_memory teams_{};
};

}  // namespace cohort::detail
