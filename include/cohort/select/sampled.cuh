// The selection of whole blocks: sample, bracket, filter. It follows the plan of bracket.cuh, and only ever compares.
//
// Each block fills its shortlist, from a sample or in a pass over the data. Splitters then cut what is held into
// buckets, and only the entries in the wanted buckets are ranked. A team's blocks add up their buckets, and send those
// entries to the blocks that will rank them.
#pragma once

#include <cohort/group/groups.cuh>
#include <cohort/select/blocks.cuh>
#include <cohort/select/buckets.cuh>
#include <cohort/select/filter.cuh>
#include <cohort/sort/splitters.cuh>

namespace cohort::detail {

// Results are handed over as `deliver(i, key, position)`. With `results_go::by_rank` the first block has them all, and
// there are no more than `room().in_block`.
template <selecting What, results_go Where, class Block, class Blocks, class Key, class Index, class Ranking,
          class Weights = unweighted>
class sampled_selection {
  using order_type = entry_order<Key, Index, Ranking>;
  using item = typename order_type::item;
  using list_type = shortlist<Block, order_type>;
  using plan_type = bracket_plan<item, What>;
  using step = selection_step;
  static constexpr bool is_weighted = plan_type::is_weighted;
  static constexpr bool wants_many = plan_type::wants_many;
  static constexpr bool is_alone = Blocks::meets == meeting::never;
  static constexpr bool in_first_block = Blocks::meets == meeting::in_first_block;
  static constexpr bool has_one_finisher = Where == results_go::by_rank;
  using scan_type = bucket_scan<Block, is_weighted>;
  using common_type = common_tables<item, is_weighted ? weighing::weights : weighing::counts>;

  // What all threads know alike lies here too, which leaves the registers to the pass over the data.
  struct shared_state {
    common_type common;
    plan_type plan;
    pass_tally tally;
    found_buckets found;
    unsigned tickets;
    unsigned held_before;  // by the blocks of lower rank
    unsigned donor;        // the last block that holds any
    unsigned most_held;    // by any block
    unsigned pivots[2];    // slots
    unsigned own_begin;    // of the inbox, what this block finishes
    unsigned own_end;
    unsigned disorder;
    typename scan_type::storage scanning;
  };

 public:
  // Enough for a few entries, however wide.
  static constexpr size_t least_scratch = 3 * (sizeof(shared_state) + 32 * (sizeof(item) + 16));

  COHORT_DEVICE sampled_selection(const Blocks& blocks, const selection_scratch& scratch, const Ranking& ranking,
                                  const Weights& weights = {})
      : blocks_(blocks),
        order_(ranking),
        weights_(weights),
        most_buckets_(buckets_that_fit(scratch)),
        tables_{scratch.tables.data},
        state_(*tables_.template take<shared_state>(1)),
        list_(order_, scratch.area, tables_, most_buckets_),
        masses_(tables_.template take<wide_counter>(is_weighted ? most_buckets_ : 0)) {}

  // Whether the results must come best first.
  bool needs_order = true;

  COHORT_DEVICE selection_room room() const {
    const unsigned capacity = list_.capacity;
    if (blocks_.count == 1) return {1, Block{}.size(), capacity, capacity, capacity, capacity / 4 * 3};
    const unsigned in_block = min_of(capacity, inbox_entries());
    const unsigned in_team = capacity / 8 * 7 * blocks_.count;
    return {blocks_.count,
            Block{}.size(),
            in_block,
            capacity / 8 * 7,
            in_team,
            has_one_finisher || in_first_block ? in_block / 4 * 3 : min_of(in_team / 2, inbox_entries() / 4 * 3)};
  }

  // Before `run`, each block may name up to k candidates, if those of all the blocks include the results.
  COHORT_DEVICE void nominate(unsigned slot, const Key& key, Index position) const {
    list_.entries.set(slot, item::of(order_.encode(key), position));
  }

  // `wanted` is the rank, the units needed, or k. The block syncs last.
  template <class Data, class Arrangement, class Deliver>
  COHORT_DEVICE void run(const Data& data, const Arrangement& where, uint64_t wanted, const sampling& chance,
                         const Deliver& deliver, cuda::std::optional<unsigned> nominated = {}) {
    plan_type& plan = state_.plan;
    if (blocks_.count > 1 && Blocks::syncs_first) blocks_.sync();
    if (Block{}.is_root()) {
      plan.start({where.count, wanted, memory_range<Data>, nominated.has_value(), room(), chance});
      state_.common = common_type(common_memory(), blocks_.count, in_first_block ? most_buckets_ : most_buckets);
      clear_tally();
    }
    COHORT_NO_UNROLL
    for (bool is_first = true;; is_first = false) {
      if (is_first || plan.next <= step::replan) by_root([&] { plan.prepare(); });
      if (plan.next >= step::over) break;
      // 1. Fill the shortlists, and add up what the blocks have seen.
      const bool is_shared = blocks_.count > 1 && plan.next != step::sample_alike;
      if (nominated && is_first) {
        if (Block{}.is_root()) state_.tickets = static_cast<unsigned>(state_.tally.inside.low = *nominated);
      } else {
        fill(data, where);
      }
      Block{}.sync_aligned();
      held_ = min_of(state_.tickets, list_.capacity);
      if (Block{}.is_root()) {
        state_.tally.held = held_;
        state_.tally.lost = state_.tickets > held_ ? 1 : 0;
      }
      if constexpr (!is_alone) {
        if (is_shared) share_tallies();
      }
      by_root([&] {
        const item any = is_shared ? state_.common.picks.get(state_.donor) : pick(plan.seed % warp_size, warp_size);
        plan.after_filling(state_.tally, any);
        clear_tally();
      });

      // 2. Choose the next bracket, or deliver the results.
      if (plan.next == step::estimate || plan.next == step::finish) {
        examine(is_shared, deliver);
      } else if (is_shared) {
        blocks_.sync();
      }
    }
    if constexpr (may_be_inconsistent<Ranking>) {
      if (plan.next == step::give_up) deliver_first_elements(data, wants_many ? wanted : 1, deliver);
    }
    Block{}.sync_aligned();
  }

 private:
  using known_cut = typename plan_type::known_cut;

  static constexpr unsigned buckets_of_a_block = 256;

  // Between two syncs.
  template <class Action>
  COHORT_DEVICE static void by_root(Action action) {
    Block{}.sync_aligned();
    if (Block{}.is_root()) action();
    Block{}.sync_aligned();
  }

  COHORT_DEVICE void clear_tally() const {
    state_.tally = {};
    state_.tickets = state_.disorder = state_.pivots[0] = state_.pivots[1] = state_.own_end = 0;
    state_.own_begin = ~0U;
  }

  COHORT_DEVICE unsigned buckets_that_fit(const selection_scratch& scratch) const {
    constexpr unsigned each = list_type::bytes_a_bucket + (is_weighted ? sizeof(wide_counter) : 0) +
                              (in_first_block ? common_type::bytes_a_bucket : 0);
    const size_t others = padded(sizeof(shared_state)) + 3 * arch::vector_bytes +
                          (in_first_block ? common_type::bytes(blocks_.count, 0) : 0);
    const auto fit = static_cast<unsigned>(scratch.tables.bytes - others) / each;
    return 1U << arch::highest_bit(min_of(min_of(fit, list_type::most_buckets_in(scratch.area.bytes)), most_buckets));
  }

  COHORT_DEVICE carved common_memory() const {
    if constexpr (Blocks::meets == meeting::in_global_memory) {
      return {blocks_.memory};
    } else {
      return {in_first_block ? arch::in_block(tables_.next, 0) : tables_.next};
    }
  }

  COHORT_DEVICE unsigned inbox_entries() const {
    if constexpr (Blocks::meets == meeting::in_global_memory) {
      return blocks_.inbox_entries;
    } else {
      return list_.capacity;
    }
  }

  // A cluster sends entries straight to the first block's shortlist.
  COHORT_DEVICE entry_array<item> inbox() const {
    return in_first_block ? entry_array<item>{arch::in_block(list_.entries.cells, 0)} : state_.common.inbox;
  }

  template <class Data, class Arrangement>
  COHORT_DEVICE void fill(const Data& data, const Arrangement& where) {
    const plan_type& plan = state_.plan;
    if (plan.next == step::pass) {
      const bool prints = may_be_inconsistent<Ranking> && wants_many && plan.is_final && plan.delivered.count > 0;
      filter<Block, order_type, Weights, plan_type> pass(order_, weights_, plan, list_, &state_.tickets, prints);
      if constexpr (memory_range<Data>) {
        pass.read(data, blocks_.rank, blocks_.count, plan.work.count <= plan.work.room.in_team);
      } else {
        detail::for_each_element(Block{}, data, where,
                                 [&](const Key& key, Index position) { pass.take(key, position); });
      }
      pass.add_to(state_.tally, delivered_prints_);
    } else if (!is_alone && plan.next == step::trim) {
      list_.keep(held_, state_.found.first.number, state_.found.last.number, &state_.tickets);
    } else if constexpr (memory_range<Data> && !is_weighted) {
      draw_sample(data, plan.next == step::sample);
    }
  }

  // One element from each of as many equal stretches.
  template <class Iterator>
  COHORT_DEVICE void draw_sample(const range<Iterator>& data, bool is_shared) const {
    constexpr unsigned in_flight = sizeof(Key) <= sizeof(uint64_t) ? 2 : 1;
    const unsigned samples = state_.plan.samples;
    const unsigned drawers = is_shared ? blocks_.count : 1;
    const uint64_t stretch = state_.plan.stretch;
    const auto draw = [&](unsigned slot) {
      if (slot >= samples) return item{};
      const uint64_t number = slot * drawers + (is_shared ? blocks_.rank : 0);
      const uint64_t begin = arch::multiply_high(number * stretch, data.count);
      const uint64_t length = arch::multiply_high((number + 1) * stretch, data.count) - begin;
      const uint64_t luck = uint64_t{detail::random_word(number, state_.plan.seed)} << 32;
      const auto position = static_cast<Index>(begin + arch::multiply_high(luck, length));
      return item::of(order_.encode(detail::read_element(data.first, position)), position);
    };
    COHORT_NO_UNROLL
    for (unsigned first = Block{}.thread_rank(); first < samples; first += in_flight * Block{}.size()) {
      const auto drawn = detail::generate<in_flight>([&](unsigned j) { return draw(first + j * Block{}.size()); });
      COHORT_UNROLL
      for (unsigned j = 0; j < in_flight; ++j) {
        if (first + j * Block{}.size() < samples) list_.entries.set(first + j * Block{}.size(), drawn[j]);
      }
    }
    if (Block{}.is_root()) state_.tickets = samples;
  }

  // Number i of a power of two of entries from all over the shortlist. If that is empty, its index is all ones.
  COHORT_DEVICE item pick(unsigned i, unsigned picks) const {
    if (held_ > 0) return list_.entries.get(detail::sample_position(i, picks, held_));
    return {{}, detail::from_bytes<words_of<Index>>(~Index{0})};
  }

  // The team syncs. Each block's tally becomes the sum of all, and the picks for the team's splitters are posted.
  COHORT_DEVICE void share_tallies() {
    const Block block{};
    const unsigned blocks = blocks_.count;
    parity_ ^= 1;
    COHORT_NO_UNROLL
    for (unsigned i = block.thread_rank() * blocks + blocks_.rank; i < max_of(most_buckets_, blocks);
         i += block.size() * blocks)
      state_.common.picks.set(i, pick(i & (most_buckets_ - 1), most_buckets_));
    if (blocks_.rank + 1 == blocks) {
      list_type::each(most_buckets_, [&](unsigned b) {
        team_sizes()[b] = 0;
        if constexpr (is_weighted) team_masses()[b] = {};
      });
    }
    if (block.is_root()) {
      state_.common.tallies[blocks_.rank] = state_.tally;
      state_.tally = {};
      state_.held_before = state_.donor = state_.most_held = 0;
    }
    blocks_.sync();

    pass_tally& sum = state_.tally;
    COHORT_NO_UNROLL
    for (unsigned first = block.thread_rank() / warp_size * warp_size; first < blocks; first += block.size()) {
      const unsigned other = first + block.lane();
      const pass_tally theirs = other < blocks ? state_.common.tallies[other] : pass_tally{};
      sum.ahead.add_from_warp(block, theirs.ahead.value());
      sum.inside.add_from_warp(block, theirs.inside.value());
      if constexpr (is_weighted) {
        sum.ahead_mass.add_from_warp(block, theirs.ahead_mass.value());
        sum.inside_mass.add_from_warp(block, theirs.inside_mass.value());
        sum.expected.add_from_warp(block, theirs.expected.value());
      }
      if (theirs.prints.low != 0) arch::atomic_add(&sum.prints.low, theirs.prints.low);
      if (theirs.lost != 0) arch::atomic_add(&sum.lost, 1U);
      arch::atomic_add(&sum.held, theirs.held);
      arch::atomic_add(&state_.held_before, other < blocks_.rank ? theirs.held : 0);
      if constexpr (in_first_block) arch::atomic_max(&state_.most_held, theirs.held);
      arch::atomic_max(&state_.donor, theirs.held > 0 ? other : 0);
    }
  }

  COHORT_DEVICE unsigned* team_sizes() const { return state_.common.sizes + parity_ * most_buckets_; }
  COHORT_DEVICE wide_counter* team_masses() const { return state_.common.masses + parity_ * most_buckets_; }

  // What an entry stands for.
  COHORT_DEVICE auto mass_of() const {
    if constexpr (is_weighted) {
      const plan_type& plan = state_.plan;
      return [this, counts_keys = plan.counts_keys, is_exact = plan.is_complete, scale = plan.weight_scale(),
              rate = plan.rate](const item& own) -> uint64_t {
        const auto weight = detail::read_element(weights_.first, own.index());
        if (is_exact) return counts_keys ? 1 : weights_.weigh(weight);
        const float chance = fminf((counts_keys ? 1 : weights_.weigh.roughly(weight)) * scale, 1) * rate;
        return static_cast<uint64_t>(fminf(fmaxf(chance, 1), 0x1p32F) * sample_unit);
      };
    } else {
      return [](const item& /*own*/) { return 1U; };
    }
  }

  // Ranking an entry costs its bucket's size, and sorting the splitters the square of their number.
  COHORT_DEVICE unsigned buckets_for(bool is_shared, bool ranks_all) const {
    constexpr unsigned large_team = 16;
    const unsigned count = is_shared ? state_.plan.held : held_;
    const unsigned wanted = is_shared   ? (state_.plan.is_complete ? count / 32 : count)
                            : ranks_all ? count / 8
                                        : min_of(2U << arch::highest_bit(count) / 2, count / 8);
    const bool has_many = is_shared && !in_first_block && blocks_.count >= large_team;
    return min_of(1U << arch::highest_bit(wanted | 1),
                  has_many ? most_buckets_ : min_of(most_buckets_, buckets_of_a_block));
  }

  // The block syncs last. If the shortlists are shared, the team syncs too.
  template <class Deliver>
  COHORT_DEVICE void examine(bool is_shared, const Deliver& deliver) {
    plan_type& plan = state_.plan;
    const bool finishes = plan.next == step::finish;
    unsigned skipped = 0;  // of the team's entries, those that come before this block's
    const bool fits_a_block = finishes && plan.held <= plan.work.room.in_block;
    bool gathers = is_shared && fits_a_block && (has_one_finisher || plan.held <= Block{}.size());
    COHORT_NO_UNROLL
    while (true) {
      if constexpr (!is_alone) {
        if (gathers) gather();
        is_shared &= !gathers;
      }
      if (!is_shared && held_ == 0) break;
      const scan_type scan = count_buckets(is_shared, buckets_for(is_shared, finishes && wants_many));
      if (scan.takes_part()) {
        const mass_span sought = wants_many && finishes && !is_shared
                                     ? mass_span{0, plan.work.wanted - plan.from.count - skipped - 1}
                                     : plan.masses_sought(scan.total());
        scan.each([&](const found_bucket& own) {
          scan.note(own, sought, state_.found);
          if (!is_shared) list_.counters[own.number] = own.begin;
        });
      }
      Block{}.sync_aligned();
      if (!is_shared) break;
      if constexpr (!is_alone) {
        is_shared = !finishes || !send(scan, skipped);
        gathers = is_shared && fits_a_block;
        if (is_shared && !gathers) return by_root([&] { replan_from_buckets(finishes); });
      }
    }

    if (held_ > 0) {
      const found_buckets& found = state_.found;
      list_.deal(held_, found.first.number, found.last.number,
                 [&](unsigned at, unsigned slot) { list_.slots[at] = static_cast<unsigned short>(slot); });
      Block{}.sync_aligned();
      if (wants_many && finishes) {
        deliver_ranks(plan.from.count + skipped, plan.work.wanted, deliver);
      } else {
        find_pivots();
      }
    }
    if constexpr (in_first_block && Where == results_go::by_rank) {
      if (finishes && plan.work.wanted > Block{}.size()) deliver_to_other_blocks(plan.work.wanted, deliver);
    }
    by_root([&] {
      if (!finishes) return replan_from_pivots();
      if (!wants_many && held_ > 0) hand_over(0, list_.entries.get(state_.pivots[1]), deliver);
      plan.after_finish();
      clear_tally();
    });
  }

  // The block syncs. If the buckets are shared, the team does too, and each counter becomes the number of entries that
  // other blocks have put in the bucket first.
  COHORT_DEVICE scan_type count_buckets(bool is_shared, unsigned buckets) {
    if constexpr (is_weighted)
      list_type::each(held_, [&](unsigned slot) {
        detail::prefetch_elements(0, weights_.first, list_.entries.get(slot).index(), 1);
      });
    list_.take_picks(buckets, [&](unsigned b) {
      if constexpr (is_weighted) masses_[b] = {};
      if (!is_shared) return pick(b, buckets);
      const unsigned spread = arch::highest_bit(most_buckets_) - arch::highest_bit(buckets);
      item posted = state_.common.picks.get(b << spread | (b & low_bits(spread)));
      if (posted.index() == ~Index{0}) posted = state_.common.picks.get(state_.donor);
      return posted;
    });
    sort_picks(buckets);
    list_.label(held_, mass_of(), [&]([[maybe_unused]] unsigned bucket, [[maybe_unused]] uint64_t mass) {
      if constexpr (is_weighted) masses_[bucket].add(mass);
    });
    if (is_shared) {
      list_type::each(buckets, [&](unsigned b) {
        if (list_.counters[b] == 0) return;
        list_.counters[b] = arch::atomic_add(team_sizes() + b, list_.counters[b]);
        if constexpr (is_weighted) team_masses()[b].add(masses_[b].value());
      });
      blocks_.sync();
    }
    return {is_shared ? team_sizes() : list_.counters, is_shared ? team_masses() : masses_, buckets, state_.scanning};
  }

  // The blocks of a large team each rank a few, and then sync.
  COHORT_DEVICE void sort_picks(unsigned buckets) const {
    const bool is_shared = Blocks::meets == meeting::in_global_memory && buckets > buckets_of_a_block;
    const unsigned count = is_shared ? max_of(buckets >> arch::highest_bit(blocks_.count), 1) : buckets;
    const unsigned first = is_shared ? blocks_.rank * count : 0;
    if (first < buckets) list_.rank_picks(first, count);
    if (is_shared) {
      list_type::each(first < buckets ? count : 0, [&](unsigned i) {
        state_.common.ranks[first + i] = static_cast<unsigned short>(list_.counters[first + i]);
      });
      blocks_.sync();
    }
    list_.build_tree(
        [&](unsigned b) { return is_shared ? state_.common.ranks[b] : arch::peek_shared(list_.counters + b); });
  }

  // Gives the first block all the entries, and syncs the team.
  COHORT_DEVICE void gather() {
    if (!in_first_block || blocks_.rank > 0)
      list_type::each(held_, [&](unsigned slot) { inbox().set(state_.held_before + slot, list_.entries.get(slot)); });
    blocks_.sync();
    held_ = blocks_.rank == 0 ? state_.plan.held : 0;
    if constexpr (!in_first_block) receive(state_.common.inbox, 0);
  }

  COHORT_DEVICE void receive(const entry_array<item>& from, unsigned begin) const {
    COHORT_UNROLL_BY(2)
    for (unsigned slot = Block{}.thread_rank(); slot < held_; slot += Block{}.size())
      list_.entries.set(slot, from.get(begin + slot));
    Block{}.sync_aligned();
  }

  // Puts the wanted buckets side by side, if they fit, and each block takes those that begin in its equal share. They
  // pass through the inbox, or in a cluster through the upper half of that block's shortlist.
  COHORT_DEVICE bool send([[maybe_unused]] const scan_type& scan, [[maybe_unused]] unsigned& skipped) {
    if constexpr (has_one_finisher) {
      return false;
    } else {
      constexpr unsigned least_share = 64;
      const found_bucket first = state_.found.first;
      const found_bucket last = state_.found.last;
      const unsigned total = last.end - first.begin;
      const unsigned half = list_.capacity / 2;
      const unsigned share = wants_many ? max_of(ceil_div(total, blocks_.count), least_share) : 1;
      bool fits = in_first_block ? state_.most_held <= half : total <= inbox_entries();
      scan.each([&](const found_bucket& own) {
        if (own.number - first.number > last.number - first.number || own.end == own.begin) return;
        const unsigned begin = own.begin - first.begin;
        const unsigned taker = begin / share;
        list_.counters[own.number] += in_first_block ? (taker << 16) + half + begin % share : begin;
        fits &= begin % share + own.end - own.begin <= (in_first_block ? half : list_.capacity);
        if (taker != blocks_.rank) return;
        arch::atomic_min(&state_.own_begin, begin);
        arch::atomic_max(&state_.own_end, own.end - first.begin);
      });
      if (arch::sync_block_any(!fits)) return false;
      list_.deal(held_, first.number, last.number, [&](unsigned at, unsigned slot) {
        if constexpr (in_first_block) {
          entry_array<item>{arch::in_block(list_.entries.cells, at >> 16)}.set(at & 0xffffU, list_.entries.get(slot));
        } else {
          state_.common.inbox.set(at, list_.entries.get(slot));
        }
      });
      if (Block{}.is_root()) shrink_bracket();
      blocks_.sync();
      skipped = state_.own_begin;
      held_ = max_of(state_.own_end, skipped) - skipped;
      receive(in_first_block ? entry_array<item>{list_.entries.cells} : entry_array<item>{state_.common.inbox.cells},
              in_first_block ? half + skipped - blocks_.rank * share : skipped);
      return true;
    }
  }

  // Where a bucket of complete shortlists begins, and where it ends.
  COHORT_DEVICE known_cut cut_before(const found_bucket& own) const {
    const known_cut& from = state_.plan.from;
    return own.number == 0
               ? from
               : known_cut{list_.cut_before(own.number), from.count + own.begin, from.mass + own.mass_before};
  }

  COHORT_DEVICE known_cut cut_after(const found_bucket& own) const {
    const known_cut& from = state_.plan.from;
    const cut<item> where = list_.cut_before(own.number + 1);
    return where.is_open ? state_.plan.to
                         : known_cut{where, from.count + own.end, saturating_plus{}(from.mass, own.mass_through)};
  }

  COHORT_DEVICE void shrink_bracket() const {
    state_.plan.to = cut_after(state_.found.last);
    state_.plan.from = cut_before(state_.found.first);
  }

  COHORT_DEVICE float share_of(uint64_t mass) const {
    return fminf(arch::divide_roughly(static_cast<float>(mass), static_cast<float>(state_.found.total)), 1);
  }

  COHORT_DEVICE void replan_from_buckets(bool finishes) const {
    plan_type& plan = state_.plan;
    const found_buckets& found = state_.found;
    const unsigned kept = found.last.end - found.first.begin;
    if (finishes && (kept <= plan.work.room.in_block || kept <= plan.held / 2) && kept < plan.held) {
      shrink_bracket();
      plan.next = step::trim;
    } else if (plan.is_complete) {
      plan.narrow(cut_before(found.last), cut_after(found.last));
    } else {
      plan.aim(list_.cut_before(found.first.number), list_.cut_before(found.last.number + 1),
               share_of(found.first.mass_before), share_of(found.last.mass_through));
    }
    clear_tally();
  }

  // Notes the slots of the two entries in which the masses that were sought lie.
  COHORT_DEVICE void find_pivots() const {
    const found_buckets& found = state_.found;
    const auto mass = mass_of();
    const unsigned in_first = found.first.number == found.last.number ? 0 : found.first.end - found.first.begin;
    const unsigned count = in_first + found.last.end - found.last.begin;

    // A weight comes from global memory, so the lanes of a warp share the work for each entry.
    const conditional_t<is_weighted, warp_team<Block>, team_t<this_thread<>>> sharers{};
    const unsigned each = is_weighted ? warp_size : 1;
    COHORT_NO_UNROLL
    for (unsigned i = Block{}.thread_rank() / each; i < count; i += ceil_div(Block{}.size(), each)) {
      const found_bucket& own = i < in_first ? found.first : found.last;
      const unsigned slot = list_.slots[own.begin + (i < in_first ? i : i - in_first)];
      const uint64_t own_mass = mass(list_.entries.get(slot));
      uint64_t before = list_.mass_before(slot, own.begin + sharers.thread_rank(), own.end, mass, sharers.size());
      if constexpr (is_weighted) before = detail::reduce_lanes(sharers, before, saturating_plus{}, everyone{});
      before = saturating_plus{}(own.mass_before, before);
      const auto has = [&](uint64_t sought) {
        return sharers.is_root() && sought >= before && sought - before < own_mass;
      };
      if (has(found.sought.first)) arch::atomic_exchange(&state_.pivots[0], slot);
      if (has(found.sought.last)) arch::atomic_exchange(&state_.pivots[1], slot);
    }
  }

  COHORT_DEVICE void replan_from_pivots() const {
    plan_type& plan = state_.plan;
    const auto [first, last] = state_.found.sought;
    const uint64_t total = state_.found.total;
    const auto before = first == 0 ? cut<item>::open() : cut<item>::before(list_.entries.get(state_.pivots[0]));
    const auto after = last >= total ? cut<item>::open() : cut<item>::after(list_.entries.get(state_.pivots[1]));
    if (plan.is_complete) {
      plan.narrow({before, plan.target, plan.target}, {after, plan.target + 1, plan.target + 1});
    } else {
      constexpr unsigned unit = is_weighted ? sample_unit : 1;
      plan.aim(before, after, share_of(first), share_of(last + unit));
    }
    clear_tally();
  }

  template <class Deliver>
  COHORT_DEVICE void hand_over(uint64_t rank, const item& result, const Deliver& deliver) {
    if constexpr (may_be_inconsistent<Ranking>) delivered_prints_ += detail::fingerprint(result.index()) >> 32;
    deliver(rank, order_.decode(result.key()), result.index());
  }

  // The shortlist has the results from number `first` on. If an order that contradicts itself gives two entries one
  // rank, they all keep the places that they were dealt.
  template <class Deliver>
  COHORT_DEVICE void deliver_ranks(uint64_t first, uint64_t k, const Deliver& deliver) {
    const unsigned dealt = state_.found.last.end;
    unsigned disorder = 0;
    list_type::each(dealt, [&](unsigned at) {
      const unsigned slot = list_.slots[at];
      const unsigned bucket = list_.labels[slot];
      const unsigned begin = bucket == 0 ? 0 : list_.counters[bucket - 1];
      const bool is_ranked = needs_order || bucket == state_.found.last.number;
      const unsigned rank = is_ranked ? begin + list_.mass_before(slot, begin, list_.counters[bucket], mass_of()) : at;
      list_.labels[slot] = static_cast<unsigned short>(list_type::ranked | rank);
      if constexpr (may_be_inconsistent<Ranking>)
        disorder += (detail::fingerprint(rank) >> 32) - (detail::fingerprint(at) >> 32);
    });
    if constexpr (may_be_inconsistent<Ranking>) arch::atomic_add(&state_.disorder, disorder);
    Block{}.sync_aligned();
    list_type::each(state_.disorder == 0 ? held_ : 0, [&](unsigned slot) {
      const unsigned rank = list_.labels[slot] ^ list_type::ranked;
      if (rank < dealt) list_.slots[rank] = static_cast<unsigned short>(slot);
    });
    Block{}.sync_aligned();
    const uint64_t end = Where == results_go::by_rank ? min_of(k, Block{}.size()) : k;
    list_type::each(static_cast<unsigned>(min_of(end - first, held_)),
                    [&](unsigned rank) { hand_over(first + rank, list_.entries.get(list_.slots[rank]), deliver); });
  }

  template <class Deliver>
  COHORT_DEVICE void deliver_to_other_blocks(uint64_t k, const Deliver& deliver) {
    blocks_.sync();
    const unsigned rank = blocks_.rank * Block{}.size() + Block{}.thread_rank();
    if (blocks_.rank > 0 && rank < k) hand_over(rank, inbox().get(arch::in_block(list_.slots, 0)[rank]), deliver);
    blocks_.sync();
  }

  // Any distinct elements will do. Each thread reads its first before any is written.
  template <class Data, class Deliver>
  COHORT_DEVICE void deliver_first_elements(const Data& data, uint64_t k, const Deliver& deliver) const {
    const uint64_t threads = uint64_t{blocks_.count} * Block{}.size();
    uint64_t rank = uint64_t{blocks_.rank} * Block{}.size() + Block{}.thread_rank();
    Key own = detail::read_element(data.first, min_of(rank, k - 1));
    Block{}.sync_aligned();
    if (blocks_.count > 1) blocks_.sync();
    COHORT_NO_UNROLL
    while (rank < k) {
      deliver(rank, own, static_cast<Index>(rank));
      rank += threads;
      if (rank < k) detail::overwrite(own, detail::read_element(data.first, rank));
    }
  }

  Blocks blocks_;
  order_type order_;
  Weights weights_;
  unsigned most_buckets_;
  carved tables_;
  shared_state& state_;
  list_type list_;
  wide_counter* masses_;  // of this block's buckets
  unsigned held_ = 0;     // by this block
  unsigned parity_ = 0;
  unsigned delivered_prints_ = 0;
};

}  // namespace cohort::detail
