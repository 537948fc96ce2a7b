// The scan of one value a thread within a warp, by shuffles. Only the first `active` members have data.
#pragma once

#include <cohort/fold/warp.cuh>

namespace cohort::detail {

// What a scan computes: its kind, its direction, and which results the caller will read. The compiler never removes a
// shuffle, so those for unused results must not be issued.
struct scan_mode {
  bool inclusive = false;
  direction order = direction::forward;
  bool prefix = true;
  bool total = false;
  bool last_sync = true;  // a team of whole warps may leave it out, if the caller syncs before the scratch is reused

  COHORT_CONSTEXPR bool is_backward() const { return order == direction::backward; }
};

// The results of a scan in one thread.
template <class T>
struct scanned {
  partial<T> prefix;  // of the threads before it, and of itself too in an inclusive scan
  T total;
};

// The prefix that `Mode` asks for, given the lane's own `value` and its inclusive prefix. An exclusive sum of integers
// needs only a subtraction; other exclusive scans read the neighbouring lane.
template <scan_mode Mode, class Team, class T, class Op, class Active>
COHORT_DEVICE partial<T> lane_prefix(const Team& team, const T& value, const T& inclusive, const Op& /*op*/,
                                     Active active) {
  const unsigned rank = team.thread_rank();
  if constexpr (Mode.inclusive) {
    return {inclusive, detail::is_among(rank, active)};
  } else if constexpr (is_same_v<Op, plus_op> && plain_fold<Op, T> && !floating<T>) {
    return {static_cast<T>(static_cast<ordered_t<T>>(inclusive) - static_cast<ordered_t<T>>(value)), true};
  } else {
    const bool has_earlier =
        Mode.is_backward() ? rank + 1 < detail::count_active(team, active) : rank > 0 && detail::is_among(rank, active);
    return {Team::kind == reach::self ? value : lane_ladder<Mode.order, Team>(team).read(inclusive, 1), has_earlier};
  }
}

// The rank at which a scan ends.
template <scan_mode Mode, class Team, class Active>
COHORT_DEVICE unsigned last_step(const Team& team, Active active) {
  return Mode.is_backward() ? 0 : max_of(detail::count_active(team, active), 1) - 1;
}

template <scan_mode Mode, class Team, class T, class Op, class Active>
COHORT_DEVICE scanned<T> scan_in_warp(const Team& team, const T& value, const Op& op, Active active) {
  const T inclusive = detail::scan_lanes<Mode.order>(team, value, op, active);
  scanned<T> result{detail::lane_prefix<Mode>(team, value, inclusive, op, active), value};
  if constexpr (Mode.total)
    detail::overwrite(result.total, detail::read_lane(team, inclusive, detail::last_step<Mode>(team, active)));
  return result;
}

}  // namespace cohort::detail
