// `top_k_accumulator`: the best k of candidates that are computed on the fly. Those that beat a threshold go into a
// buffer (candidate_buffer.cuh), which a quickselect cuts back when it is full.
#pragma once

#include <cohort/select/candidate_buffer.cuh>
#include <cohort/select/top_k.cuh>

namespace cohort::inline COHORT_ABI {

// Every member of a group inside a block constructs it together, with the same k of at most `MaxK`. The options are
// smallest, by{less} and scratch. It holds its scratch until it is destroyed and the group has synced, as `finish`
// does.
//
// Its type names neither the group nor the order. It stores them as bytes, with pointers to functions that know their
// types. An optimised build removes that indirection.
template <class T, detail::size_t MaxK>
  requires(MaxK > 0 && MaxK <= max_top_k)
class top_k_accumulator {
  using size_t = detail::size_t;
  using entry = indexed<T>;
  using state = detail::buffer_state<T>;
  static constexpr int erased_words = 16;
  using erased = cuda::std::array<detail::uint64_t, erased_words>;
  enum class request : unsigned char { make_room, sort, sync };

  // The buffer has room for so many entries, in scratch that is lent or automatic.
  static constexpr size_t lent_entries_a_thread = 4;
  static constexpr int automatic_entries_a_thread = 8;
  static constexpr int entries_a_result = 2;

  static constexpr bool is_number = detail::number<T> && detail::radix_key<T>;
  static constexpr bool has_tracker =
      cuda::std::is_arithmetic_v<T> && sizeof(T) == sizeof(unsigned) && MaxK <= detail::warp_size;

 public:
  // The bytes that a group of so many threads needs in `scratch{...}`. The accumulator uses more if it is given more.
  [[nodiscard]] COHORT_CONSTEXPR static size_t scratch_bytes(unsigned threads) {
    return bytes_for(entries_a_result * MaxK + lent_entries_a_thread * threads) + fold_bytes(threads);
  }

  template <group Group, detail::integer K, detail::option... Options>
  COHORT_DEVICE top_k_accumulator(const Group& g, K k, const Options&... options)
      : k_(static_cast<unsigned>(k)), rank_(g.thread_rank()), size_(g.size()) {
    using team_type = detail::team_t<Group>;
    detail::check_top_k_direction<Options...>();
    static_assert(detail::only_options<detail::kinds::of<detail::kinds::smallest, detail::kinds::comparison,
                                                         detail::kinds::direction, detail::kinds::memory>,
                                       Options...>(),
                  "cohort: the options of top_k_accumulator are smallest, by{less}, descending_in and scratch");
    static_assert(team_type::within_block,
                  "cohort: top_k_accumulator works inside a block; use one in each, and then top_k of their results");
    detail::require_plain_bytes<T>();
    const auto team = detail::team_with_own_barrier(g);
    COHORT_REQUIRE(detail::is_below(k, MaxK + 1), "the k of top_k_accumulator is from 0 to its MaxK");
    detail::check_all_call(team);
    detail::check_same(team, k_);

    const auto memory = detail::memory_in(options...);
    const detail::scratch_span area = take_area<Options...>(team, memory);
    header_ = reinterpret_cast<detail::buffer_header*>(area.data);
    const auto order = detail::best_first<T>(options...);
    const auto capacity = static_cast<unsigned>((area.bytes - sizeof(*header_)) / sizeof(entry));
    const detail::candidate_buffer<team_type, T, detail::ranking_t<T, Options...>, decltype(memory.beyond(0))> buffer{
        team, order, memory.beyond(area.bytes), header_, capacity, k_};
    using buffer_type = detail::remove_cvref_t<decltype(buffer)>;
    static_assert(
        sizeof(buffer) <= sizeof(erased),
        "cohort: top_k_accumulator keeps a copy of by{less}, and this one is too large; let it hold a pointer");
    buffer_ = detail::from_bytes<erased>(buffer);
    serve_ = serve<buffer_type>;
    greatest_first_ = order.greatest_first;
    if constexpr (!detail::ranks_by_bits<T, Options...>) precedes_ = precedes_in<buffer_type>;
    if constexpr (team_type::kind == detail::reach::lanes) {
      mask_ = team.mask();
      lanes_ = team.lanes();
      lane_ = team.lane();
      most_held_ = capacity - size_;
    }
    if constexpr (is_number) bound_ = state_.threshold.value = worst();
    state_.adds_left = capacity / size_;

    team.sync_aligned();
    if (rank_ == 0) {
      has_claim_ = !memory.is_explicit;
      COHORT_REQUIRE(!has_claim_ || header_->claim != claimed,
                     "another top_k_accumulator of this type and group is alive, and has the automatic scratch; give "
                     "one of them scratch{...}");
      *header_ = {claimed, 0};
    }
    team.sync_aligned();
  }

  top_k_accumulator(const top_k_accumulator&) = delete;
  top_k_accumulator& operator=(const top_k_accumulator&) = delete;

  COHORT_DEVICE ~top_k_accumulator() {
    if (has_claim_) header_->claim = 0;
  }

  // Every member calls, with a candidate and its index, which is from 0 to 2^32 - 1. With `valid{n}` only the first n
  // members have one.
  template <detail::integer Index, detail::option... Options>
  COHORT_DEVICE void add(const T& value, Index index, const Options&... options) {
    static_assert(detail::only_options<detail::kinds::valid, Options...>(), "cohort: the option of add is valid");
    const bool has_one = k_ > 0 && rank_ < cohort::option_or(valid{~0U}, options...).count;
    // A narrow float type may saturate short of infinity, so its first bound may be better than the worst value. Such a
    // bound is used only once the buffer has set a threshold.
    const bool has_bound = cuda::std::is_arithmetic_v<T> || state_.has_threshold;
    bool enters = has_one & !(has_bound & surely_beats(bound_, value));
    if (mask_ != 0 && lanes_with(enters) == 0) [[likely]]
      return;

    COHORT_REQUIRE(!enters || detail::is_below(index, detail::uint64_t{1} << 32),
                   "the index of a candidate is from 0 to 2^32 - 1; count from the group's first");
    if constexpr (has_tracker) {
      if (lanes_ == detail::all_lanes && precedes_ == nullptr) track(value, enters);
    }
    const entry candidate{value, static_cast<unsigned>(index)};
    if (enters & !surely_beats(value, state_.threshold.value))
      enters = !state_.has_threshold || precedes(candidate, state_.threshold);
    if (mask_ != 0) {
      header_->append(lanes_with(enters), lane_, enters, candidate, state_.count);
    } else if (enters) {
      header_->set(detail::arch::atomic_add(&header_->count, 1U), candidate);
    }
    if (mask_ != 0 ? state_.count > most_held_ : --state_.adds_left == 0) ask(request::make_room);
  }

  // No value that is worse than this can be among the results. It starts as the worst number, lags behind the k-th best
  // so far, and is the same in every member.
  [[nodiscard]] COHORT_DEVICE T threshold() const {
    static_assert(is_number, "cohort: threshold starts as the worst number, so it needs numbers of up to 64 bits");
    COHORT_REQUIRE(precedes_ == nullptr, "threshold starts as the worst number, which by{less} does not tell");
    return bound_;
  }

  // Every member calls. Writes the results that top_k would give for all the candidates added so far, and returns how
  // many there are. They are visible after the group's next sync. More candidates may be added afterwards.
  template <detail::any_data Values, detail::any_data Indices>
  COHORT_DEVICE unsigned finish(Values&& values_out, Indices&& indices_out) {
    const detail::reader_set members{rank_, size_};
    const auto values = detail::as_output(values_out);
    const auto indices = detail::as_output(indices_out);
    detail::check_output(detail::kernel_checks(members), values, 0);
    detail::check_output(detail::kernel_checks(members), indices, 0);
    ask(request::sort);
    const unsigned count = state_.count;
    COHORT_REQUIRE(detail::has_room(values, count) && detail::has_room(indices, count), COHORT_TOP_K_ROOM_RULE);
    for (unsigned i = rank_; i < count; i += size_) {
      const auto result = header_->get<entry>(i);
      COHORT_REQUIRE(detail::counts_to<detail::destination_t<decltype(indices)>>(result.index),
                     COHORT_TOP_K_INDEX_RULE);
      detail::write_element(detail::start_of(values), i, result.value);
      detail::write_element(detail::start_of(indices), i, result.index);
    }
    serve_(buffer_, state_, request::sync);
    return count;
  }

 private:
  static constexpr detail::uint64_t claimed = 0x70b5c1a13ed5e7ecU;

  COHORT_CONSTEXPR static size_t bytes_for(size_t entries) {
    return detail::padded(sizeof(detail::buffer_header) + entries * sizeof(entry));
  }

  // The scratch for the quickselect's reductions, on any group of this size.
  COHORT_CONSTEXPR static size_t fold_bytes(unsigned threads) {
    return detail::fold_layout<detail::team_t<this_block<>>, unsigned>::bytes(threads);
  }

  template <class Team, class... Options>
  struct pool;

  // The memory for the buffer. Automatic scratch has an area for each team that the block can have, and the areas take
  // at most 16 KB in all if `MaxK` allows.
  template <class... Options, class Team, class Memory>
  COHORT_DEVICE static detail::scratch_span take_area(const Team& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (Memory::is_explicit) {
      COHORT_REQUIRE(memory.scratch.bytes >= scratch_bytes(team.size()),
                     "too little scratch; size it with top_k_accumulator<T, MaxK>::scratch_bytes(threads)");
      detail::check_scratch(team, memory.scratch.data, memory.scratch.bytes);
      return {memory.scratch.data, (memory.scratch.bytes - fold_bytes(team.size())) & (0 - detail::arch::vector_bytes)};
    } else {
      constexpr size_t threads = Team::whole_block ? Team::max_size : detail::granule<Team>;
      static_assert(Team::contiguous && (detail::is_static(Team::static_size) || Team::whole_warps),
                    "cohort: top_k_accumulator has automatic scratch only for consecutive warps, or a static number of "
                    "consecutive threads; pass scratch{...}");
      constexpr size_t areas = detail::ceil_div<size_t>(Team::shape::max_block, threads);
      constexpr size_t bytes =
          detail::max_of(detail::min_of(bytes_for(entries_a_result * MaxK + automatic_entries_a_thread * threads),
                                        detail::large_pool / 2 / areas & (0 - detail::arch::vector_bytes)),
                         bytes_for(MaxK + threads + threads / 2));
      return {detail::automatic_pool<pool<Team, Options...>, areas * bytes>() + team.thread_at(0) / threads * bytes,
              bytes * detail::ceil_div<size_t>(team.size(), threads)};
    }
  }

  template <class Buffer>
  COHORT_DEVICE static state serve(erased bytes, state now, request what) {
    const auto buffer = detail::from_bytes<Buffer>(bytes);
    if (what == request::make_room) return buffer.make_room(now);
    if (what == request::sort) return buffer.sort(now);
    buffer.team.sync_aligned();
    return now;
  }

  template <class Buffer>
  COHORT_DEVICE static bool precedes_in(erased bytes, entry a, entry b) {
    return detail::precedes(detail::from_bytes<Buffer>(bytes).order, a, b);
  }

  COHORT_DEVICE bool precedes(const entry& a, const entry& b) const {
    if constexpr (detail::radix_key<T>) {
      if (precedes_ == nullptr) return detail::precedes(detail::ranking<detail::absent>{{}, greatest_first_}, a, b);
    }
    return precedes_(buffer_, a, b);
  }

  // A quick test that `a` is better than `b`. It is false for ties, NaNs and a user's order, which need `precedes`.
  COHORT_DEVICE bool surely_beats([[maybe_unused]] const T& a, [[maybe_unused]] const T& b) const {
    if constexpr (is_number) {
      const auto x = detail::convert<detail::widened_t<T>>(a);
      const auto y = detail::convert<detail::widened_t<T>>(b);
      return (precedes_ == nullptr) & (greatest_first_ ? y < x : x < y);
    } else {
      return false;
    }
  }

  COHORT_DEVICE void ask(request what) {
    detail::overwrite(state_, serve_(buffer_, state_, what));
    if (!has_tracker || !surely_beats(bound_, state_.threshold.value))
      detail::overwrite(bound_, state_.threshold.value);
  }

  // Tightens the bound on a full warp. Each call of `add` contributes its best value, and the lanes keep the best 32 of
  // those in order. The k-th is a bound that can improve with every call, while the buffer's threshold improves only
  // when the buffer is full.
  COHORT_DEVICE void track(const T& value, bool enters) {
    const detail::full_warp_team<detail::team_t<this_block<>>> lanes{};
    const detail::ranking<detail::absent> order{{}, greatest_first_};
    const unsigned best =
        detail::reduce_lanes(lanes, enters ? order.bits(value) : ~0U, detail::minimum_op{}, detail::everyone{});
    const unsigned above = detail::move_lanes<detail::lane_move::up>(detail::all_lanes, tracked_, 1);
    tracked_ = detail::min_of(tracked_, lane_ == 0 ? best : detail::max_of(above, best));
    const unsigned last = detail::read_lane(lanes, tracked_, k_ - 1);
    const T found = detail::from_ordered<T>(detail::invert_if<T>(last, greatest_first_));
    if (last != ~0U && surely_beats(found, bound_)) bound_ = found;
  }

  COHORT_DEVICE unsigned lanes_with(bool flag) const { return detail::arch::ballot(mask_, flag) & lanes_; }

  COHORT_DEVICE T worst() const {
    using wide = detail::widened_t<T>;
    return detail::convert<T>(greatest_first_ ? detail::identity<wide>(detail::maximum_op{})
                                              : detail::identity<wide>(detail::minimum_op{}));
  }

  unsigned k_;
  unsigned rank_;
  unsigned size_;
  unsigned mask_ = 0;  // not 0 for a group inside a warp, whose lanes can leave `add` early together
  unsigned lanes_ = 0;
  unsigned lane_ = 0;
  unsigned most_held_ = 0;  // with more entries than this, such a group makes room
  bool greatest_first_ = true;
  bool has_claim_ = false;
  unsigned tracked_ = ~0U;
  T bound_ = detail::blank<T>();  // no worse value can be among the results
  state state_ = detail::blank<state>();
  detail::buffer_header* header_ = nullptr;
  erased buffer_{};
  state (*serve_)(erased, state, request) = nullptr;
  bool (*precedes_)(erased, entry, entry) = nullptr;  // null for the keys' own order
};

}  // namespace cohort::inline COHORT_ABI
