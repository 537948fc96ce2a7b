// Finds the position at which a running sum of masses (see masses.cuh) first reaches a target.
#pragma once

#include <cohort/reduce/values.cuh>
#include <cohort/scan/values.cuh>
#include <cohort/select/masses.cuh>
#include <cohort/transport/warp_tiles.cuh>

namespace cohort::detail {

// A position, and the mass that is still needed from there on. `needed` is 0 if the target is never reached.
struct crossing {
  uint64_t position;
  uint64_t needed;
};

template <class Team>
using crossing_layout = either<fold_layout<Team, uint64_t>, fold_layout<Team, crossing>>;

// Gives every member the crossing that one of them has found. The others pass zeros.
template <class Team, class Memory>
COHORT_DEVICE crossing announce(const Team& team, const crossing& own, const Memory& memory) {
  const auto either_one = [](const crossing& a, const crossing& b) {
    return crossing{a.position | b.position, a.needed | b.needed};
  };
  return detail::reduce_values(team, own, either_one, everyone{}, memory);
}

// Searches a range. The team sums equal intervals of it, and then repeats the search within the interval in which the
// sum reaches `needed`, which must not be 0. `weigh(element, position)` gives a mass.
template <class Team, class Iterator, class Weigh, class Memory>
COHORT_DEVICE crossing find_crossing(const Team& team, const range<Iterator>& data, Weigh weigh, uint64_t needed,
                                     const Memory& memory) {
  constexpr unsigned short_interval = 8;  // elements that one thread searches one by one
  const saturating_plus plus;
  const auto lanes = detail::lanes_of(team);
  crossing found{0, needed};
  uint64_t count = data.count;
  COHORT_NO_UNROLL
  while (true) {
    // The lanes of a warp share a long interval, so that their loads coalesce.
    const uint64_t each = ceil_div(count, team.size());
    const bool is_shared = Team::kind != reach::threads && each > short_interval && team.size() >= 2 * warp_size;
    const unsigned sharers = is_shared ? lanes.size() : 1;
    const unsigned rank = is_shared ? lanes.thread_rank() : 0;
    const uint64_t skipped = min_of((team.thread_rank() - rank) * each, count);
    const uint64_t begin = found.position + skipped;
    uint64_t own = 0;
    bool has_wrapped = false;  // quicker than saturating at each step
    const auto add = [&](const iterated_t<Iterator>& element, uint64_t at) {
      const uint64_t mass = weigh(element, begin + at);
      own += mass;
      has_wrapped |= own < mass;
    };
    const range interval{detail::advanced(data.first, begin), min_of(count - skipped, each * sharers)};
    detail::for_each_element(reader_set{rank, sharers}, interval, absent{}, add);
    if (has_wrapped) own = ~uint64_t{0};

    const auto prefix = detail::scan_values<scan_mode{}>(team, own, plus, everyone{}, memory).prefix;
    const uint64_t before = prefix.any ? prefix.value : 0;
    const uint64_t before_interval = detail::read_lane(lanes, before, lanes.thread_rank() - rank);
    const bool is_last = each <= short_interval || team.size() == 1;
    crossing next{};
    if (before < found.needed && plus(before, own) >= found.needed) {
      next = {begin, found.needed - before_interval};
      COHORT_NO_UNROLL
      for (; is_last; ++next.position) {
        const uint64_t mass = weigh(detail::read_element(data.first, next.position), next.position);
        if (mass >= next.needed) break;
        next.needed -= mass;
      }
    }
    found = detail::announce(team, next, memory);
    if (is_last || found.needed == 0) return found;
    count = min_of(is_shared ? each * warp_size : each, data.count - found.position);
  }
}

// Searches items in registers, one stripe of their arrangement at a time.
template <class Team, class Items, class Arrangement, class Weigh, class Memory>
COHORT_DEVICE crossing find_crossing_in_items(const Team& team, const Items& data, const Arrangement& where,
                                              Weigh weigh, uint64_t needed, const Memory& memory) {
  const saturating_plus plus;
  crossing found{};
  uint64_t earlier_stripes = 0;
  COHORT_UNROLL
  for (unsigned begin = 0; begin < item_count<Items>; begin += Arrangement::run) {
    const auto masses = detail::generate<Arrangement::run>(
        [&](unsigned k) { return where.holds(begin + k) ? weigh(detail::copy_of(detail::item(data, begin + k))) : 0; });
    uint64_t own = 0;
    for (const uint64_t each : masses) own = plus(own, each);
    const auto stripe =
        detail::scan_values<scan_mode{.total = Arrangement::stripes != 1}>(team, own, plus, everyone{}, memory);
    uint64_t running = plus(earlier_stripes, stripe.prefix.any ? stripe.prefix.value : 0);
    COHORT_UNROLL
    for (unsigned k = 0; k < Arrangement::run; ++k) {
      if (running < needed && masses[k] >= needed - running) found = {where.position(begin + k), needed - running};
      running = plus(running, masses[k]);
    }
    earlier_stripes = plus(earlier_stripes, stripe.total);
  }
  return detail::announce(team, found, memory);
}

}  // namespace cohort::detail
