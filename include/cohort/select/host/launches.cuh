// The host's side of a selection: which kernels a call launches, in what shapes, and with how much memory.
#pragma once

#include <algorithm>
#include <bit>
#include <cohort/select/host/segments.cuh>

namespace cohort::detail {

// What `selection_launches` must know about a job.
struct selection_needs {
  unsigned lane_limit;  // the longest segment for a lane, and below for a warp; 0 if the job has no such path
  uint64_t warp_limit;
  uint64_t results;  // of each segment
  bool holds_few;    // whether half of an SM's scratch is enough for a long segment
  size_t scratch;    // the bytes wanted for a block of 1,024 threads, if the device has so many
};

// `nth` and `top_k` may sort a copy of the data instead of selecting, if its keys are no larger than this.
inline constexpr int most_presorted_key_bytes = 64;

inline constexpr size_t ample_scratch = size_t{160} * 1024;

template <class Key>
constexpr auto check_selected_key() {
  static_assert(sizeof(Key) <= 256,
                "cohort: whole_gpu selects among keys of up to 256 bytes; select among their positions with by{less}");
}

inline sampling next_sampling(const call_context& context) {
  return {static_cast<unsigned>(context.seed()), fixed_margin.value_or(sampling{}.margin)};
}

// Decides which of the three kernels a call needs, takes their memory, and launches them.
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
    // One block reads about `short_for_a_team` elements in the time that a team takes to meet. Many teams are worth
    // their memory only for longer segments.
    constexpr uint64_t few_teams = 8;
    constexpr int short_if_simulated = 1024;
    constexpr int short_for_few_teams = 1 << 16;
    constexpr int short_for_many_teams = 1 << 18;
    const uint64_t short_for_a_team = device::is_simulated                           ? short_if_simulated
                                      : !has_offsets<Data> && segments_ <= few_teams ? short_for_few_teams
                                                                                     : short_for_many_teams;

    // The teams start only when the single blocks have finished. So a block takes a longer segment than that only if
    // there are enough segments to keep the SMs busy meanwhile.
    constexpr int most_sms_a_segment = 3;
    constexpr int most_sm_quotas = 2;  // a block takes up to so many times an SM's even fraction of all the elements
    later_.block_limit = ragged_data<Data> && segments_ >= sms_ / most_sms_a_segment
                             ? std::clamp<uint64_t>(most_sm_quotas * elements_ / sms_, short_for_a_team, 1U << 31)
                             : short_for_a_team;
    if constexpr (ragged_data<Data> && !has_offsets<Data>) mean_ = data.length;
    const uint64_t longest = has_offsets<Data> ? elements_ : mean_;
    later_.most_teams =
        static_cast<unsigned>(longest <= later_.block_limit ? 0 : min_of(segments_, elements_ / later_.block_limit));
    takes_warps_ = ragged_data<Data> && needs.warp_limit > 0 && (has_offsets<Data> || mean_ <= needs.warp_limit);
    takes_blocks_ =
        has_offsets<Data> ? !takes_warps_ || longest > needs.warp_limit : !takes_warps_ && later_.most_teams == 0;
    if (takes_warps_ && !has_offsets<Data>) later_.most_teams = 0;
  }

  // `warp_job` is the job for lanes and warps. It may be an instance of `job`'s template that holds more results, or
  // `absent` if warps take no segments.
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
    constexpr int pass_divisor = 3;  // a pass's results are at most the entries in all the scratch divided by this
    constexpr int bucket_divisor = 16'384;  // the room for a bucket is the elements divided by this
    constexpr unsigned most_for_a_bucket = 3 * max_top_k;
    const uint64_t most_a_pass = uint64_t{sms_} * (ample_scratch / sizeof(item)) / pass_divisor;
    const uint64_t for_a_bucket = min_of(elements_ / bucket_divisor, most_for_a_bucket);
    teams_.inbox_entries = static_cast<unsigned>(inbox_entries_for(min_of(needs_.results, most_a_pass)) + for_a_bucket);
    teams_.bytes = round_up(common_tables<item, What>::bytes(sms_, most_buckets) + teams_.inbox_entries * sizeof(item),
                            arch::cache_line);
    teams_.first = context_.take<unsigned char>(later_.most_teams * teams_.bytes);
  }

  // The dynamic shared memory for a block of `threads`. The simulator gets the least that works, so that short ranges
  // take every path.
  [[nodiscard]] size_t scratch_for(unsigned threads, size_t wanted) const {
    using widest =
        selection<What == weighing::weights ? selecting::one_weight : selecting::first_ranks, results_go::anywhere,
                  selecting_blocks::block, lone_block, Key, uint64_t, ranking<by<own_less<>>>>;
    constexpr size_t for_static = 4096;
    const size_t bytes = min_of(wanted, context_.target.shared_bytes_a_block - for_static) * threads / largest_block;
    return padded(max_of(device::is_simulated ? 0 : bytes, widest::least_scratch));
  }

  template <class Job, class... Options>
  void launch_warps(const Job& job, const Options&... options) const {
    // A warp takes so many elements at once, unless that would leave the device idle.
    constexpr unsigned elements_a_warp = 4096;
    constexpr unsigned warps_an_sm = 16;
    const auto at_once = static_cast<unsigned>(std::clamp<uint64_t>(
        min_of(elements_a_warp / max_of(mean_, 1), segments_ / (sms_ * warps_an_sm)), 1, warp_size));
    // The lane with the longest segment holds up the others, so a lane's limit stays near the mean length.
    constexpr int most_times_the_mean = 3;
    constexpr int short_for_a_lane = 16;
    constexpr int length_per_busy_lane = 16;
    const uint64_t lane_limit = min_of(max_of(most_times_the_mean * mean_, short_for_a_lane),
                                       min_of(needs_.lane_limit, length_per_busy_lane * at_once));
    const warp_limits limits{at_once, static_cast<unsigned>(lane_limit == 0 ? 0 : lane_limit + 1), needs_.warp_limit};
    constexpr int most_blocks_an_sm = 1024;
    const uint64_t blocks = ceil_div(segments_, at_once * (select_by_warps::threads / warp_size));
    context_.launch<select_by_warps>(
        {static_cast<unsigned>(min_of(blocks, sms_ * most_blocks_an_sm)), select_by_warps::threads}, data_, job, limits,
        later_, options...);
  }

  // Blocks are smaller where there are enough segments, so that the phases of several blocks overlap on an SM.
  template <class Job, class... Options>
  void launch_blocks(const Job& job, const Options&... options) const {
    constexpr unsigned elements_a_thread = 64;
    constexpr unsigned smallest_block = 2 * warp_size;
    constexpr int typical_over_warp_limit = 2;  // a guess at the length of the segments that the warps leave
    constexpr unsigned most_blocks = 1U << 30;
    const uint64_t typical = max_of(mean_, takes_warps_ ? typical_over_warp_limit * needs_.warp_limit : 0);
    const uint64_t count = takes_warps_ ? later_.most_for_blocks : segments_;
    const uint64_t by_length =
        std::min<uint64_t>(typical / elements_a_thread, needs_.holds_few ? largest_block / 2 : largest_block);
    const uint64_t by_count = uint64_t{sms_} * largest_block / max_of(count, 1);
    const auto wanted = static_cast<unsigned>(
        std::bit_floor(std::clamp<uint64_t>(max_of(by_length, by_count), smallest_block, largest_block)));
    const unsigned threads = min_of(wanted, select_by_blocks::threads);
    const uint64_t blocks = min_of(count, has_offsets<Data> ? sms_ * (largest_block / wanted) : most_blocks);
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
