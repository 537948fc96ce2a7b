// Moving values of any type between the members of a team that lies in one warp.
#pragma once

#include <cohort/arch/warp.cuh>
#include <cohort/base/bytes.cuh>
#include <cohort/group/team.cuh>

namespace cohort::detail {

using arch::lane_move;

// The order in which to go through the ranks: from the first, or from the last.
enum class direction : unsigned char { forward, backward };

// The shuffle instruction, once for each word of the value.
template <lane_move Move, class T>
COHORT_DEVICE T move_lanes(unsigned mask, const T& value, unsigned operand, unsigned width = warp_size) {
  auto words = detail::from_bytes<words_of<T>>(value);
  COHORT_UNROLL
  for (size_t w = 0; w < ceil_div(sizeof(T), sizeof(unsigned)); ++w) {
    words[w] = arch::shuffle<Move>(mask, words[w], operand, static_cast<int>(width));
  }
  return detail::from_bytes<T>(words);
}

// The value of the member with thread rank `source`.
template <class Team, class T>
COHORT_DEVICE T read_lane(const Team& team, const T& value, [[maybe_unused]] unsigned source) {
  if constexpr (Team::kind == reach::self) {
    return value;
  } else if constexpr (Team::lane_tile) {
    return detail::move_lanes<lane_move::index>(team.mask(), value, source, Team::static_size);
  } else if constexpr (Team::whole_warps) {
    return detail::move_lanes<lane_move::index>(team.mask(), value, source);
  } else {
    return detail::move_lanes<lane_move::index>(team.mask(), value,
                                                team.thread_at(source));  // the hardware takes it modulo 32
  }
}

// The thread rank of the member in a lane.
template <class Team>
COHORT_DEVICE unsigned rank_of_lane([[maybe_unused]] const Team& team, unsigned lane) {
  if constexpr (Team::whole_warps) {
    return lane;
  } else {
    return arch::popcount(team.lanes() & low_bits(lane));
  }
}

// Transposes `Width` x `Width` matrices by butterfly shuffles. Within each `Width` lanes of a full warp and each
// `Width` values, value j of lane i becomes value i of lane j.
template <unsigned Width, class T, size_t N>
COHORT_DEVICE void transpose_lanes(unsigned lane, cuda::std::array<T, N>& values) {
  COHORT_UNROLL
  for (unsigned distance = 1; distance < Width; distance *= 2) {
    const bool upper = (lane & distance) != 0;
    COHORT_UNROLL
    for (unsigned low = 0; low < N; ++low) {
      if ((low & distance) != 0) continue;
      const unsigned high = low | distance;
      const T traded = detail::move_lanes<lane_move::butterfly>(
          all_lanes, detail::choose(upper, values[low], values[high]), distance);
      values[low] = detail::choose(upper, traded, values[low]);
      values[high] = detail::choose(upper, values[high], traded);
    }
  }
}

// The shuffles of a Kogge-Stone scan: it reads from the members 1, 2, 4, ... ranks before this one, or after it going
// backward. Where there is no such member the value is meaningless. Lanes that are not consecutive find their partners
// by pointer jumping, which is cheaper than searching the mask at each step.
template <direction Order, class Team>
class lane_ladder {
  static constexpr bool later = Order == direction::backward;

 public:
  COHORT_DEVICE explicit lane_ladder(const Team& team) : mask_(team.mask()) {
    if constexpr (!Team::contiguous) {
      const unsigned lane = team.lane();
      partner_ =
          later ? arch::lowest_bit(team.lanes() & ~1U << lane) : arch::highest_bit(team.lanes() & low_bits(lane));
    }
  }

  // Call with distances 1, 2, 4, ... in turn.
  template <class T>
  COHORT_DEVICE T read(const T& value, unsigned distance) {
    if constexpr (Team::contiguous) {
      return detail::move_lanes<(later ? lane_move::down : lane_move::up)>(mask_, value, distance);
    } else {
      if (distance > 1) partner_ = move_lanes<lane_move::index>(mask_, partner_, partner_);
      return detail::move_lanes<lane_move::index>(mask_, value, partner_);
    }
  }

 private:
  unsigned mask_;
  unsigned partner_ = 0;
};

}  // namespace cohort::detail
