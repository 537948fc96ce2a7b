// any_of, all_of, none_of, count_if and find_first of a range, from the host.
#pragma once

#include <cohort/reduce/host/tiles.cuh>
#include <cohort/vote/votes.cuh>

namespace cohort::detail {

struct count_body : fold_kernel {
  template <class Output, class Iterator, class... Args>
  COHORT_DEVICE static void run(const tile_states& states, const Output& result, const range<Iterator>& data,
                                const Args&... args) {
    const auto seen = detail::as_seen(data, args...);
    const auto count_tile = [&](const range<decltype(seen.first)>& tile, uint64_t /*position*/) {
      return detail::count_in_range(block{}, tile, vote_verb<question::count>::test_in(args...), detail::memory_in());
    };
    fold_range<uint64_t>(states, seen, plus_op{}, count_tile,
                         [&](const partial<uint64_t>& all) { detail::write_result(result, all.value); });
  }
};

// The kernel of every vote but count_if: a search for the first match, with an early exit. The blocks go through the
// range in rounds, and each takes one short tile in a round. A warp that finds a match posts the round's number in an
// extra slot, after those of the blocks. Warps that see it there skip the later rounds.
template <question Question>
struct search_body : fold_kernel {
  template <class Output, class Iterator, class... Args>
  COHORT_DEVICE static void run(const tile_states& states, const Output& result, const range<Iterator>& data,
                                const Args&... args) {
    constexpr unsigned length = shortest_tile<range<Iterator>>;
    const auto seen = detail::as_seen(data, args...);
    const unsigned blocks = arch::grid_shape().x;
    const ticket drawn = detail::draw_ticket(states, blocks);

    uint64_t first = data.count;

    COHORT_NO_UNROLL
    for (uint64_t round = 0;; ++round) {
      const uint64_t begin = (round * blocks + arch::block_index().x) * length;
      if (begin >= first) break;
      const auto hint = states.peek<uint64_t>(drawn.stamp, blocks, blocks > 1);
      const uint64_t own = detail::first_in_own_elements(
          block{}, range{detail::advanced(seen.first, begin), min_of(data.count - begin, length)},
          vote_verb<Question>::test_in(args...));
      const bool is_last =
          blocks > 1 && tile_states::has_arrived(drawn.stamp, hint) && tile_states::value_in<uint64_t>(hint) <= round;
      if (own < length) first = begin + own;
      if (arch::ballot(all_lanes, own < length) != 0 && blocks > 1 && block::lane() == 0)
        states.post(drawn.stamp, blocks, round);
      if (arch::ballot(all_lanes, own < length || is_last) != 0) break;
    }

    first = detail::reduce_values<result_in::root>(block{}, first, minimum_op{}, everyone{}, detail::memory_in());
    if (blocks > 1) {
      if (block{}.is_root()) states.post(drawn.stamp, drawn.number, first);
      if (drawn.number + 1 < blocks) return;
      first = fold_posted<uint64_t>(states, drawn.stamp, 0, blocks, minimum_op{});
    }
    if (!block{}.is_root()) return;
    if constexpr (Question == question::first) {
      detail::write_position_found(result, first < data.count, first);
    } else {
      detail::write_result(result, (first < data.count) == (Question == question::any));
    }
  }
};

template <question Question>
struct on_host<vote_verb<Question>> : returning_host_verb {
  static constexpr const char* names[] = {"cohort::any_of", "cohort::all_of", "cohort::none_of", "cohort::count_if",
                                          "cohort::find_first"};
  static constexpr const char* name = names[static_cast<int>(Question)];
  using result = conditional_t<Question == question::count, uint64_t,
                               conditional_t<Question == question::first, cuda::std::optional<uint64_t>, bool>>;

  template <class Iterator, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Args&... args) {
    vote_verb<Question>::template check_options<kinds::into, Args...>();
    check_count_into<result>(checks, is_same_v<result, bool> ? 1 : data.count, args...);
  }

  template <class Iterator, class... Args>
  static auto run(call_context& context, const range<Iterator>& data, const Args&... args) {
    const unsigned tiles = fold_kernel::blocks_for(data);
    if constexpr (Question == question::count) {
      return detail::launch_fold<count_body, result, uint64_t>(context, tiles, data, args...);
    } else {
      const unsigned blocks = min_of(tiles, context.target.sms * fold_kernel::blocks_an_sm);
      context.states_for<uint64_t>(blocks > 1 ? blocks + 1 : 1);
      return detail::launch_fold<search_body<Question>, result, uint64_t>(context, blocks, data, args...);
    }
  }
};

}  // namespace cohort::detail
