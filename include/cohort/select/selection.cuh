// The state of a Floyd-Rivest selection by whole blocks: what each thread holds, and what its block keeps in shared
// memory. The steps in sampled.cuh, exchange.cuh and results.cuh take it as `s`.
#pragma once

#include <cohort/select/blocks.cuh>
#include <cohort/select/buckets.cuh>
#include <cohort/select/filter.cuh>
#include <cohort/sort/splitters.cuh>

namespace cohort::detail {

// With `results_go::by_rank`, the first block ranks all the results, so there must be no more than `room().in_block`.
template <selecting What, results_go Where, class Block, class Blocks, class Key, class Index, class Ranking,
          class Weights = unweighted>
struct selection {
  using block_type = Block;
  using key_type = Key;
  using index_type = Index;
  using weights_type = Weights;
  using order_type = entry_order<Key, Index, Ranking>;
  using item = typename order_type::item;
  using list_type = candidate_list<Block, order_type>;
  using plan_type = bracket_plan<item, What>;
  static constexpr bool is_weighted = plan_type::is_weighted;
  static constexpr bool wants_many = plan_type::wants_many;
  static constexpr bool is_alone = Blocks::meets == meeting::never;
  static constexpr bool in_first_block = Blocks::meets == meeting::in_first_block;
  static constexpr bool in_global_memory = Blocks::meets == meeting::in_global_memory;
  static constexpr bool syncs_first = Blocks::syncs_first;
  static constexpr bool has_one_finisher = Where == results_go::by_rank;
  using scan_type = bucket_scan<Block, is_weighted>;
  using common_type = common_tables<item, is_weighted ? weighing::weights : weighing::counts>;

  // Values that are the same in all threads are kept here too, which leaves the registers free for the pass over the
  // data.
  struct shared_state {
    common_type common;
    plan_type plan;
    pass_tally tally;
    found_buckets found;
    unsigned tickets;      // slots of the candidate list that have been asked for, which may be more than it has
    unsigned held_before;  // entries in the blocks of lower rank
    unsigned donor;        // the last block that holds any entry
    unsigned most_held;    // by any block
    unsigned pivots[2];    // the slots of the two entries that `find_pivots` found
    unsigned own_begin;    // the interval of the sent entries that this block ranks
    unsigned own_end;
    unsigned disorder;  // a checksum, which is not 0 if two entries got the same rank
    typename scan_type::storage scanning;
  };

  // The least scratch that holds a few entries, however wide they are.
  static constexpr int least_entries = 32;
  static constexpr int extra_bytes_an_entry = 16;
  static constexpr size_t least_scratch =
      selection_tables_divisor * (sizeof(shared_state) + least_entries * (sizeof(item) + extra_bytes_an_entry));

  COHORT_DEVICE selection(const Blocks& team, const selection_scratch& scratch, const Ranking& ranking,
                          const Weights& given = {})
      : blocks(team),
        order(ranking),
        weights(given),
        bucket_limit(buckets_that_fit(scratch)),
        tables{scratch.tables.data},
        shared(*tables.template take<shared_state>(1)),
        list(order, scratch.area, tables, bucket_limit),
        masses(tables.template take<wide_counter>(is_weighted ? bucket_limit : 0)) {}

  // Whether the results must come best first.
  bool needs_order = true;

  COHORT_DEVICE selection_room room() const {
    constexpr int fill_eighths = 7;   // of each list, if there are several
    constexpr int batch_divisor = 2;  // a team's batch is at most its room divided by this
    const unsigned capacity = list.capacity;
    if (blocks.count == 1) return {1, Block{}.size(), capacity, capacity, capacity, capacity / 4 * batch_fill_quarters};
    const unsigned in_block = min_of(capacity, inbox_entries());
    const unsigned in_team = capacity / 8 * fill_eighths * blocks.count;
    return {blocks.count,
            Block{}.size(),
            in_block,
            capacity / 8 * fill_eighths,
            in_team,
            has_one_finisher || in_first_block
                ? in_block / 4 * batch_fill_quarters
                : min_of(in_team / batch_divisor, inbox_entries() / 4 * batch_fill_quarters)};
  }

  // Puts a candidate in the list before the selection starts. Each block may nominate up to k, and the nominees of all
  // the blocks must include all the results.
  COHORT_DEVICE void nominate(unsigned slot, const Key& key, Index position) const {
    list.entries.set(slot, item::of(order.encode(key), position));
  }

  using known_cut = typename plan_type::known_cut;

  // The most buckets whose splitters one block sorts alone.
  static constexpr unsigned buckets_of_a_block = 256;

  COHORT_DEVICE static Block block() { return {}; }

  // The block's first thread calls `action`, between two syncs of the block.
  template <class Action>
  COHORT_DEVICE static void by_root(Action action) {
    Block{}.sync_aligned();
    if (Block{}.is_root()) action();
    Block{}.sync_aligned();
  }

  COHORT_DEVICE void clear_tally() const {
    shared.tally = {};
    shared.tickets = shared.disorder = shared.pivots[0] = shared.pivots[1] = shared.own_end = 0;
    shared.own_begin = ~0U;
  }

  COHORT_DEVICE unsigned buckets_that_fit(const selection_scratch& scratch) const {
    constexpr unsigned each = list_type::bytes_a_bucket + (is_weighted ? sizeof(wide_counter) : 0) +
                              (in_first_block ? common_type::bytes_a_bucket : 0);
    const size_t others = padded(sizeof(shared_state)) + 3 * arch::vector_bytes +
                          (in_first_block ? common_type::bytes(blocks.count, 0) : 0);
    const auto fit = static_cast<unsigned>(scratch.tables.bytes - others) / each;
    return 1U << arch::highest_bit(
               min_of(min_of(fit, list_type::most_buckets_in(scratch.area.bytes)), common_buckets()));
  }

  COHORT_DEVICE unsigned common_buckets() const {
    if constexpr (in_global_memory) {
      return blocks.buckets;
    } else {
      return most_buckets;
    }
  }

  // In a cluster, the same address in the shared memory of the team's block `rank`.
  template <class T>
  COHORT_DEVICE T* in_block(T* address, [[maybe_unused]] unsigned rank) const {
    if constexpr (in_first_block) {
      return detail::in_block_of(blocks.team, address, rank);
    } else {
      return address;
    }
  }

  COHORT_DEVICE bump_allocator common_memory() const {
    if constexpr (Blocks::meets == meeting::in_global_memory) {
      return {blocks.memory};
    } else {
      return {in_block(tables.next, 0)};
    }
  }

  COHORT_DEVICE unsigned inbox_entries() const {
    if constexpr (Blocks::meets == meeting::in_global_memory) {
      return blocks.inbox_entries;
    } else {
      return list.capacity;
    }
  }

  // A cluster sends entries straight to the first block's candidate list.
  COHORT_DEVICE entry_array<item> inbox() const {
    return in_first_block ? entry_array<item>{in_block(list.entries.cells, 0)} : shared.common.inbox;
  }

  // Entry i of an even sample of `picks` entries from the candidate list. `picks` is a power of two. If the list is
  // empty, the entry's index is all ones.
  COHORT_DEVICE item pick(unsigned i, unsigned picks) const {
    if (held > 0) return list.entries.get(detail::sample_position(i, picks, held));
    return {{}, detail::from_bytes<words_of<Index>>(~Index{0})};
  }

  COHORT_DEVICE unsigned* team_sizes() const { return shared.common.sizes + parity * bucket_limit; }
  COHORT_DEVICE wide_counter* team_masses() const { return shared.common.masses + parity * bucket_limit; }

  // A function that gives an entry's mass. In a weighted sample, that is `sample_mass` times the number of times that
  // the entry was expected to be drawn, and at least `sample_mass`.
  COHORT_DEVICE auto mass_of() const {
    if constexpr (is_weighted) {
      const plan_type& plan = shared.plan;
      return [this, counts_keys = plan.counts_keys, is_exact = plan.is_complete, scale = plan.weight_scale(),
              rate = plan.rate](const item& own) -> uint64_t {
        const auto weight = detail::read_element(weights.first, own.index());
        if (is_exact) return counts_keys ? 1 : weights.weigh(weight);
        const float chance = (counts_keys ? scale : weights.weigh.clamped(weight, scale)) * rate;
        return static_cast<uint64_t>(::fminf(::fmaxf(chance, 1), 0x1p32F) * sample_mass);
      };
    } else {
      return [](const item& /*own*/) { return 1U; };
    }
  }

  // The cuts at which a bucket begins and ends. Their counts are right only if the candidate lists are complete.
  COHORT_DEVICE known_cut cut_before(const found_bucket& own) const {
    const known_cut& from = shared.plan.from;
    return own.number == 0
               ? from
               : known_cut{list.cut_before(own.number), from.count + own.begin, from.mass + own.mass_before};
  }

  COHORT_DEVICE known_cut cut_after(const found_bucket& own) const {
    const known_cut& from = shared.plan.from;
    const cut<item> where = list.cut_before(own.number + 1);
    return where.is_open ? shared.plan.to
                         : known_cut{where, from.count + own.end, saturating_plus{}(from.mass, own.mass_through)};
  }

  COHORT_DEVICE void shrink_bracket() const {
    shared.plan.to = cut_after(shared.found.last);
    shared.plan.from = cut_before(shared.found.first);
  }

  Blocks blocks;
  order_type order;
  Weights weights;
  unsigned bucket_limit;
  bump_allocator tables;
  shared_state& shared;
  list_type list;
  wide_counter* masses;           // of this block's buckets
  unsigned held = 0;              // by this block
  unsigned parity = 0;            // which copy of the common sizes and masses is in use
  unsigned delivered_prints = 0;  // the sum of the fingerprints of the results that this thread has delivered
};

template <class S>
concept any_selection = requires(S& s) { s.shared.plan; };

}  // namespace cohort::detail
