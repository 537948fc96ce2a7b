// Top-k of a range for a small k, by full warps. The range is cut into chunks, and each chunk is ranked by its best
// element. The best k elements must lie in the best k chunks. So the warps first list those chunks, and then one warp
// reads only those again. Even ascending input causes at most one insertion into a list for each chunk.
#pragma once

#include <cohort/call/tile_scratch.cuh>
#include <cohort/select/chunked_range.cuh>
#include <cohort/select/warp_list.cuh>

namespace cohort::detail {

// The most results that a warp lists. At this length, the lists of all the warps of the largest block fit in the large
// pool.
template <class Key>
inline constexpr size_t longest_list = (sizeof(Key) <= sizeof(unsigned) ? 4 : 2) * warp_size;

template <class Team, class Key, size_t MostResults>
using lists_layout =
    conditional_t<Team::within_warp, no_scratch, per_warp<typename bits_order<Key, 32>::record, MostResults>>;

template <class Team, class Iterator, extreme Best, size_t MostResults>
class chunk_select {
  using key = iterated_t<Iterator>;
  using bits = ordered_t<key>;
  using order = bits_order<key, 32>;
  using chunked = chunked_range<Iterator, Best>;
  static constexpr size_t n = next_power_of_two(ceil_div(MostResults, warp_size));
  using list = warp_list<full_warp_team<Team>, order, n>;
  using layout = lists_layout<Team, key, MostResults>;

  // For a range up to this length, it is quicker for one warp to offer every element to its list.
  static constexpr unsigned short_range = 8 * warp_size;

 public:
  static constexpr uint64_t most_elements = ~0U - 2 * chunked::width;

  // The team must have a full warp in each block, and k must be from 1 to the number of elements. Calls `deliver(i,
  // value, index)` for result i in lane i % 32 of the first warp. A whole block takes the automatic scratch of `Pool`.
  template <class Pool, class Memory, class Deliver>
  COHORT_DEVICE static void run(const Team& team, const range<Iterator>& elements, unsigned k,
                                [[maybe_unused]] const Memory& memory, Deliver deliver) {
    const chunked data(elements);
    list best(k);
    if constexpr (Team::within_warp) {
      if (arch::warp_agrees(data.count() > short_range)) list_chunks(best, data, 0, 1);
      finish(best, data, k, deliver);
    } else {
      const auto local = detail::local_part(team);
      const auto posted = layout::in(local, pool_of<Pool>(memory));
      const unsigned blocks = detail::blocks_in(team);
      unsigned block = 0;
      if constexpr (!Team::within_block) block = team.template rank<block_level>();
      const unsigned warp = local.thread_rank() / warp_size;
      const unsigned warps = min_of(local.size() / warp_size, ceil_div(data.chunks(), blocks * warp_size));
      if (arch::warp_agrees(warp < warps && data.count() > short_range))
        list_chunks(best, data, warp * blocks + block, warps * blocks);
      merge_warps(best, local, posted, warps, k);
      if constexpr (!Team::within_block) merge_blocks(best, team, posted, k);
      if (arch::warp_agrees(warp == 0 && block == 0)) finish(best, data, k, deliver);
      team.sync_aligned();
    }
  }

 private:
  template <class Pool, class Memory>
  COHORT_DEVICE static auto pool_of(const Memory& memory) {
    if constexpr (local_team<Team>::whole_block) {
      return detail::tile_scratch<Pool>(block_team<Team>{}, memory);
    } else {
      return memory;
    }
  }

  COHORT_DEVICE static void list_chunks(list& best, const chunked& data, unsigned warp, unsigned warps) {
    const unsigned chunks = data.chunks();
    COHORT_NO_UNROLL
    for (uint64_t first = warp * warp_size; arch::warp_agrees(first < chunks); first += warps * warp_size) {
      auto own = list::none();
      const auto chunk = static_cast<unsigned>(first);
      if (arch::warp_agrees(data.are_whole(chunk))) {
        own = order::make(data.best_of_together(chunk, Team::lane()), chunk + chunked::turn_of(Team::lane()));
      } else if (first + Team::lane() < chunks) {
        own = order::make(data.best_of(chunk + Team::lane()), chunk + Team::lane());
      }
      best.offer(own);
    }
  }

  template <class Posted>
  COHORT_DEVICE static void post(const list& best, const Posted& posted, unsigned warp, unsigned k) {
    COHORT_UNROLL
    for (unsigned j = 0; j < n; ++j) {
      if (Team::lane() * n + j < k) posted.set(warp * MostResults + Team::lane() * n + j, best.held[j]);
    }
  }

  // Merges the warps' lists in pairs, until the first warp has the best of all. Each of the other warps posts its list
  // to shared memory once.
  template <class Local, class Posted>
  COHORT_DEVICE static void merge_warps(list& best, const Local& local, const Posted& posted, unsigned warps,
                                        unsigned k) {
    const unsigned warp = local.thread_rank() / warp_size;
    COHORT_NO_UNROLL
    for (unsigned distance = 1; distance < warps; distance *= 2) {
      const unsigned place = warp & (2 * distance - 1);
      if (place == distance && warp < warps) post(best, posted, warp, k);
      local.sync_aligned();
      if (arch::warp_agrees(place == 0 && warp + distance < warps))
        best.merge(k, [&](unsigned rank) { return posted.get((warp + distance) * MostResults + rank); });
    }
  }

  // The warps of the first block fetch the other blocks' lists. The cluster syncs again before any block leaves.
  template <class Posted>
  COHORT_DEVICE static void merge_blocks(list& best, const Team& team, const Posted& posted, unsigned k) {
    const block_team<Team> block{};
    const unsigned blocks = detail::blocks_in(team);
    if (blocks == 1) return;
    const unsigned warp = block.thread_rank() / warp_size;
    const unsigned warps = min_of(block.size() / warp_size, blocks);
    if (warp == 0) post(best, posted, 0, k);
    detail::publish_shared(team);
    if (team.template rank<block_level>() != 0) return;
    best = list(k);
    COHORT_NO_UNROLL
    for (unsigned other = warp; arch::warp_agrees(warp < warps && other < blocks); other += warps) {
      const Posted theirs{block, detail::in_block_of(team, posted.base, other)};
      best.merge(k, [&](unsigned rank) { return theirs.get(rank); });
    }
    merge_warps(best, block, posted, warps, k);
  }

  // Elements that have yet to be offered to the list. Bit e of `marks` stands for position `begin + e`. None of them
  // comes before `bound`.
  struct pending {
    unsigned begin;
    unsigned marks;
    typename list::record bound;
  };

  // Replaces a chunk's record in the list with that of its best element, which keeps the list in order. Returns the
  // chunk's other elements that may come before `last`, which is the record of the last chunk in the list.
  COHORT_DEVICE static pending open_chunk(typename list::record& listed, const chunked& data,
                                          const typename list::record& last) {
    const bool wins_ties = order::tag(listed) < order::tag(last);
    const unsigned begin = data.begin_of(order::tag(listed));
    const auto keys = data.keys_of(order::tag(listed));
    unsigned bests = 0;
    unsigned marks = 0;
    COHORT_UNROLL
    for (unsigned e = 0; e < chunked::width; ++e) {
      const bits own = detail::ranked_bits<Best>(keys[e]);
      if (own == order::key(listed)) bests |= 1U << e;
      if (own < order::key(last) || (wins_ties && own == order::key(last))) marks |= 1U << e;
    }
    const unsigned held = low_bits(data.count() - begin) & ~low_bits(begin < data.count() ? 0 : 0 - begin);
    const unsigned first = arch::lowest_bit(bests & held);
    listed = order::make(order::key(listed), begin + first);
    return {begin, marks & held & ~(1U << first), listed};
  }

  // One warp turns its list of the best chunks into a list of the best elements, and delivers them.
  template <class Deliver>
  COHORT_DEVICE static void finish(list& best, const chunked& data, unsigned k, Deliver deliver) {
    const unsigned lane = Team::lane();
    cuda::std::array<pending, n> left{};
    if (arch::warp_agrees(data.count() <= short_range)) {
      const unsigned each = ceil_div(data.count(), warp_size);
      left[0] = {lane * each, low_bits(min_of(max_of(data.count(), lane * each) - lane * each, each)),
                 order::make(0, 0)};
    } else {
      best.update_threshold();
      COHORT_UNROLL
      for (unsigned j = 0; j < n; ++j) {
        if (lane * n + j >= k) best.held[j] = list::none();
        if (order::tag(best.held[j]) != ~0U) left[j] = open_chunk(best.held[j], data, best.threshold());
      }
      best.update_threshold();
    }
    offer_elements(best, data, left);

    // All the results are read before any is delivered, because the outputs may overlap the data.
    const auto results = detail::generate<n>([&](unsigned j) {
      const auto found = best[j * warp_size + lane];
      const bits ordered = detail::invert_if<key>(order::key(found), Best == extreme::greatest);
      indexed<key> result{detail::from_ordered<key>(ordered), order::tag(found)};
      if (j * warp_size + lane < k && detail::is_ambiguous<key>(ordered))
        detail::overwrite(result.value, data.element(result.index));
      return result;
    });
    arch::sync_lanes(all_lanes);
    COHORT_UNROLL
    for (unsigned j = 0; j < n; ++j) {
      if (j * warp_size + lane < k) deliver(j * warp_size + lane, results[j].value, results[j].index);
    }
  }

  // In each round, each lane offers one of its elements. But where ties or sorted data leave a lane with most of a
  // chunk, the whole warp offers that chunk in one round, which usually rules the other chunks out.
  COHORT_DEVICE static void offer_elements(list& best, const chunked& data, cuda::std::array<pending, n> left) {
    constexpr unsigned most_for_a_lane = short_range / warp_size;
    COHORT_NO_UNROLL
    while (true) {
      COHORT_UNROLL
      for (size_t j = n; j > 0; --j) {
        if (!order::before(left[j - 1].bound, best.threshold())) left[j - 1].marks = 0;
        if (j == n || left[j - 1].marks != 0) continue;
        left[j - 1] = left[j];
        left[j].marks = 0;
      }
      if (!arch::warp_agrees(left[0].marks != 0)) return;
      bool offers = left[0].marks != 0;
      unsigned position = left[0].begin + arch::lowest_bit(left[0].marks);
      if (const unsigned crowded = arch::ballot(all_lanes, arch::popcount(left[0].marks) > most_for_a_lane)) {
        const unsigned owner = arch::lowest_bit(crowded);
        offers = (detail::read_lane(full_warp_team<Team>{}, left[0].marks, owner) >> Team::lane() & 1U) != 0;
        position = detail::read_lane(full_warp_team<Team>{}, left[0].begin, owner) + Team::lane();
        if (Team::lane() == owner) left[0].marks = 0;
      } else {
        left[0].marks &= left[0].marks - 1;
      }
      best.offer(offers ? order::make(detail::ranked_bits<Best>(data.element(position)), position) : list::none());
    }
  }
};

}  // namespace cohort::detail
