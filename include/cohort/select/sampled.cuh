// Floyd-Rivest selection by whole blocks, for `nth` and `top_k`. A random sample gives two pivots that probably bracket
// the wanted rank. One pass over the data counts the elements before the bracket and keeps those inside it, and the
// search goes on among these. It only ever compares keys. bracket.cuh decides each step, and this file carries it out.
//
// Each block fills its candidate list, from a sample or in a pass over the data. As in a sample sort, splitters then
// divide the entries into buckets, but only the entries in the wanted buckets are ranked. The blocks of a team add up
// the sizes of their buckets, and send those entries to the blocks that will rank them.
#pragma once

#include <cohort/select/exchange.cuh>
#include <cohort/select/results.cuh>

namespace cohort::detail {

// Fills the candidate list with a stratified sample: one random element from each of a number of equal intervals. With
// `is_shared` the blocks take the intervals in turn, and otherwise they all draw the same sample.
template <any_selection S, class Iterator>
COHORT_DEVICE void draw_sample(S& s, const range<Iterator>& data, bool is_shared) {
  constexpr unsigned in_flight = sizeof(typename S::key_type) <= sizeof(uint64_t) ? 2 : 1;
  const unsigned samples = s.shared.plan.samples;
  const unsigned drawers = is_shared ? s.blocks.count : 1;
  const uint64_t interval = s.shared.plan.interval;
  const auto draw = [&](unsigned slot) {
    if (slot >= samples) return typename S::item{};
    const uint64_t number = slot * drawers + (is_shared ? s.blocks.rank : 0);
    const uint64_t begin = arch::multiply_high(number * interval, data.count);
    const uint64_t length = arch::multiply_high((number + 1) * interval, data.count) - begin;
    const uint64_t luck = uint64_t{detail::random_word(number, s.shared.plan.seed)} << 32;
    const auto position = static_cast<typename S::index_type>(begin + arch::multiply_high(luck, length));
    return S::item::of(s.order.encode(detail::read_element(data.first, position)), position);
  };
  COHORT_NO_UNROLL
  for (unsigned first = S::block().thread_rank(); first < samples; first += in_flight * S::block().size()) {
    const auto drawn = detail::generate<in_flight>([&](unsigned j) { return draw(first + j * S::block().size()); });
    COHORT_UNROLL
    for (unsigned j = 0; j < in_flight; ++j) {
      if (first + j * S::block().size() < samples) s.list.entries.set(first + j * S::block().size(), drawn[j]);
    }
  }
  if (S::block().is_root()) s.shared.tickets = samples;
}

template <any_selection S, class Data, class Arrangement>
COHORT_DEVICE void fill_candidate_list(S& s, const Data& data, const Arrangement& where) {
  const auto& plan = s.shared.plan;
  if (plan.next == selection_step::pass) {
    const bool prints = !S::order_type::is_consistent && S::wants_many && plan.is_final && plan.delivered.count > 0;
    filter<typename S::block_type, typename S::order_type, typename S::weights_type, typename S::plan_type> pass(
        s.order, s.weights, plan, s.list, &s.shared.tickets, prints);
    if constexpr (memory_range<Data>) {
      pass.read(data, s.blocks.rank, s.blocks.count, plan.work.count <= plan.work.room.in_team);
    } else {
      detail::for_each_element(
          S::block(), data, where,
          [&](const typename S::key_type& key, typename S::index_type position) { pass.take(key, position); });
    }
    pass.add_to(s.shared.tally, s.delivered_prints);
  } else if (!S::is_alone && plan.next == selection_step::trim) {
    s.list.keep(s.held, s.shared.found.first.number, s.shared.found.last.number, &s.shared.tickets);
  } else if constexpr (memory_range<Data> && !S::is_weighted) {
    detail::draw_sample(s, data, plan.next == selection_step::sample);
  }
}

template <any_selection S>
COHORT_DEVICE float fraction_of_mass(S& s, uint64_t mass) {
  return ::fminf(arch::divide_roughly(static_cast<float>(mass), static_cast<float>(s.shared.found.total)), 1);
}

// Plans the next step from the bounds of the wanted buckets, when the entries are spread over several blocks.
template <any_selection S>
COHORT_DEVICE void replan_from_buckets(S& s, bool finishes) {
  auto& plan = s.shared.plan;
  const found_buckets& found = s.shared.found;
  const unsigned kept = found.last.end - found.first.begin;
  if (finishes && (kept <= plan.work.room.in_block || kept <= plan.held / 2) && kept < plan.held) {
    s.shrink_bracket();
    plan.next = selection_step::trim;
  } else if (plan.is_complete) {
    plan.narrow(s.cut_before(found.last), s.cut_after(found.last));
  } else {
    plan.aim(s.list.cut_before(found.first.number), s.list.cut_before(found.last.number + 1),
             detail::fraction_of_mass(s, found.first.mass_before),
             detail::fraction_of_mass(s, found.last.mass_through));
  }
  s.clear_tally();
}

// Plans the next step from the two entries that `find_pivots` found.
template <any_selection S>
COHORT_DEVICE void replan_from_pivots(S& s) {
  auto& plan = s.shared.plan;
  const auto [first, last] = s.shared.found.sought;
  const uint64_t total = s.shared.found.total;
  const auto before = first == 0 ? cut<typename S::item>::open()
                                 : cut<typename S::item>::before(s.list.entries.get(s.shared.pivots[0]));
  const auto after = last >= total ? cut<typename S::item>::open()
                                   : cut<typename S::item>::after(s.list.entries.get(s.shared.pivots[1]));
  if (plan.is_complete) {
    plan.narrow({before, plan.target, plan.target}, {after, plan.target + 1, plan.target + 1});
  } else {
    constexpr unsigned entry_mass = S::is_weighted ? sample_mass : 1;
    plan.aim(before, after, detail::fraction_of_mass(s, first), detail::fraction_of_mass(s, last + entry_mass));
  }
  s.clear_tally();
}

// How many buckets to use. Ranking an entry takes a comparison with each entry of its bucket, and sorting the splitters
// takes the square of their number.
template <any_selection S>
COHORT_DEVICE unsigned buckets_for(S& s, bool is_shared, bool ranks_all) {
  constexpr int entries_a_team_bucket = 32;
  constexpr int entries_a_block_bucket = 8;
  constexpr unsigned large_team = 16;  // blocks
  const unsigned count = is_shared ? s.shared.plan.held : s.held;
  const unsigned wanted = is_shared   ? (s.shared.plan.is_complete ? count / entries_a_team_bucket : count)
                          : ranks_all ? count / entries_a_block_bucket
                                      : min_of(2U << arch::highest_bit(count) / 2, count / entries_a_block_bucket);
  const bool has_many = is_shared && !S::in_first_block && s.blocks.count >= large_team;
  return min_of(1U << arch::highest_bit(wanted | 1),
                has_many ? s.bucket_limit : min_of(s.bucket_limit, S::buckets_of_a_block));
}

// Finds the wanted entries among those held, and then delivers them or plans the next step. `is_shared` says that the
// entries are spread over the team's blocks, in which case the team syncs. It ends with a sync of the block.
template <any_selection S, class Deliver>
COHORT_DEVICE void examine_candidate_list(S& s, bool is_shared, const Deliver& deliver) {
  auto& plan = s.shared.plan;
  const bool finishes = plan.next == selection_step::finish;
  unsigned skipped = 0;  // of the team's entries, those that come before this block's
  const bool fits_a_block = finishes && plan.held <= plan.work.room.in_block;
  bool gathers = is_shared && fits_a_block && (S::has_one_finisher || plan.held <= S::block().size());
  COHORT_NO_UNROLL
  while (true) {
    if constexpr (!S::is_alone) {
      if (gathers) detail::gather_entries(s);
      is_shared &= !gathers;
    }
    if (!is_shared && s.held == 0) break;
    const typename S::scan_type scan =
        detail::count_buckets(s, is_shared, detail::buckets_for(s, is_shared, finishes && S::wants_many));
    if (scan.takes_part()) {
      const mass_span sought = S::wants_many && finishes && !is_shared
                                   ? mass_span{0, plan.work.wanted - plan.from.count - skipped - 1}
                                   : plan.masses_sought(scan.total());
      scan.each([&](const found_bucket& own) {
        scan.note(own, sought, s.shared.found);
        if (!is_shared) s.list.counters[own.number] = own.begin;
      });
    }
    S::block().sync_aligned();
    if (!is_shared) break;
    if constexpr (!S::is_alone) {
      is_shared = !finishes || !detail::send_buckets(s, scan, skipped);
      gathers = is_shared && fits_a_block;
      if (is_shared && !gathers) return s.by_root([&] { detail::replan_from_buckets(s, finishes); });
    }
  }

  if (s.held > 0) {
    const found_buckets& found = s.shared.found;
    s.list.distribute(s.held, found.first.number, found.last.number,
                      [&](unsigned at, unsigned slot) { s.list.slot_at[at] = static_cast<unsigned short>(slot); });
    S::block().sync_aligned();
    if (S::wants_many && finishes) {
      detail::deliver_ranks(s, plan.from.count + skipped, plan.work.wanted, deliver);
    } else {
      detail::find_pivots(s);
    }
  }
  if constexpr (S::in_first_block && S::has_one_finisher) {
    if (finishes && plan.work.wanted > S::block().size()) detail::deliver_to_other_blocks(s, plan.work.wanted, deliver);
  }
  s.by_root([&] {
    if (!finishes) return detail::replan_from_pivots(s);
    if (!S::wants_many && s.held > 0) detail::hand_over(s, 0, s.list.entries.get(s.shared.pivots[1]), deliver);
    plan.after_finish();
    s.clear_tally();
  });
}

// Runs a whole selection. `wanted` is the rank, the mass needed, or k. `nominated` is the number of candidates that
// this block has put in its list with `nominate`, if the blocks did so. It ends with a sync of the block.
template <any_selection S, class Data, class Arrangement, class Deliver>
COHORT_DEVICE void select_by_samples(S& s, const Data& data, const Arrangement& where, uint64_t wanted,
                                     const sampling& chance, const Deliver& deliver,
                                     cuda::std::optional<unsigned> nominated = {}) {
  auto& plan = s.shared.plan;
  if (s.blocks.count > 1 && S::syncs_first) s.blocks.sync();
  if (S::block().is_root()) {
    plan.start({where.count, wanted, memory_range<Data>, nominated.has_value(), s.room(), chance});
    s.shared.common = typename S::common_type(s.common_memory(), s.blocks.count,
                                              S::in_first_block ? s.bucket_limit : s.common_buckets());
    s.clear_tally();
  }
  S::block().sync_aligned();
  COHORT_NO_UNROLL
  for (bool is_first = true;; is_first = false) {
    if (plan.next <= selection_step::replan) s.by_root([&] { plan.prepare(); });
    if (plan.next >= selection_step::over) break;
    // 1. Fill the candidate lists, and add up what the blocks have seen.
    const bool is_shared = s.blocks.count > 1 && plan.next != selection_step::sample_alike;
    if (nominated && is_first) {
      if (S::block().is_root()) s.shared.tickets = static_cast<unsigned>(s.shared.tally.inside.low = *nominated);
    } else {
      detail::fill_candidate_list(s, data, where);
    }
    S::block().sync_aligned();
    s.held = min_of(s.shared.tickets, s.list.capacity);
    if (S::block().is_root()) {
      s.shared.tally.held = s.held;
      s.shared.tally.lost = s.shared.tickets > s.held ? 1 : 0;
    }
    if constexpr (!S::is_alone) {
      if (is_shared) detail::share_tallies(s);
    }
    s.by_root([&] {
      const typename S::item any =
          is_shared ? s.shared.common.picks.get(s.shared.donor) : s.pick(plan.seed % warp_size, warp_size);
      plan.after_filling(s.shared.tally, any);
      s.clear_tally();
    });

    // 2. Choose the next bracket, or deliver the results.
    if (plan.next == selection_step::estimate || plan.next == selection_step::finish) {
      detail::examine_candidate_list(s, is_shared, deliver);
    } else if (is_shared) {
      s.blocks.sync();
    }
  }
  if constexpr (!S::order_type::is_consistent) {
    if (plan.next == selection_step::give_up)
      detail::deliver_first_elements(s, data, S::wants_many ? wanted : 1, deliver);
  }
  S::block().sync_aligned();
}

}  // namespace cohort::detail
