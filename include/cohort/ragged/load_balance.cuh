// Load balancing of segments by the merge path. The elements and the ends of the segments are merged into one sequence,
// in which each end follows its segment's last element. The lanes of each warp take an equal interval of that sequence,
// whatever the segments' lengths, and walk it independently of the other warps.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/ragged/merge_path.cuh>

namespace cohort::detail {

// An end counts as this many steps of the path, because it takes about as long as this many elements.
inline constexpr unsigned weight_of_an_end = 2;

// A place in the sequence: `segment` segments have ended, and the next element is at `position`.
template <class Position>
struct ragged_place {
  uint64_t segment;
  Position position;
};

template <class Position>
struct path_interval {
  ragged_place<Position> begin;
  ragged_place<Position> end;
};

// How many segments have ended at each of two distances along the sequence.
template <class Lanes, class Offsets>
COHORT_DEVICE cuda::std::array<uint64_t, 2> segments_ended(const Lanes& lanes, const Offsets& offsets, uint64_t origin,
                                                           const cuda::std::array<uint64_t, 2>& distances) {
  return detail::search_path(
      lanes, cuda::std::array<uint64_t, 2>{}, {offsets.count, offsets.count},
      [&](unsigned i, uint64_t ended) { return offsets[ended] + ended * weight_of_an_end <= origin + distances[i]; });
}

template <class Lanes>
COHORT_DEVICE cuda::std::array<uint64_t, 2> segments_ended(const Lanes& /*lanes*/, const even_offsets& offsets,
                                                           uint64_t /*origin*/,
                                                           const cuda::std::array<uint64_t, 2>& distances) {
  return detail::generate<2>([&](unsigned i) { return distances[i] / (offsets.length + weight_of_an_end); });
}

// The interval of the sequence that belongs to the caller's lanes. It lies within the segments and the data, even if
// the offsets are wrong.
template <class Team, class Offsets>
COHORT_DEVICE path_interval<typename Offsets::position> own_interval(const Team& team, const Offsets& offsets) {
  using position = typename Offsets::position;
  if (offsets.count == 0) return {};
  const auto lanes = detail::lanes_of(team);
  const position origin = offsets[0];
  const position end = max_of(offsets[offsets.count], origin);
  const uint64_t length = (end - origin) + offsets.count * weight_of_an_end;
  const auto distances = detail::interval_of_path(team, length);
  const auto ended = detail::segments_ended(lanes, offsets, origin, distances);
  const auto places = detail::generate<2>([&](unsigned i) {
    const uint64_t s = distances[i] == length ? offsets.count : distances[i] == 0 ? 0 : ended[i];
    const uint64_t at = origin + distances[i] - min_of(s * weight_of_an_end, distances[i]);
    return ragged_place<position>{
        s, static_cast<position>(min_of(at, min_of(offsets[min_of(s + 1, offsets.count)], end)))};
  });
  return {places[0], {max_of(places[1].segment, places[0].segment), max_of(places[1].position, places[0].position)}};
}

// The positions of the elements that the lanes hold at once, in a blocked arrangement.
template <class Position>
struct ragged_warp_tile {
  Position begin;
  unsigned count;
  bool is_last;  // the last warp tile of the interval, which may be empty
};

// A cursor over the ends of the segments in an interval. Each lane holds one of the next ends, in rank order.
template <class Lanes, class Offsets>
class end_cursor {
  using position = typename Offsets::position;
  static constexpr unsigned prefetched = 256;  // how many ends ahead of the cursor

 public:
  // The ends that one `take` consumes: `ended` segments, from number `first` on, end in the warp tile. In the lane of
  // rank r < `ended`, `end` is the position in the warp tile at which segment `first + r` ends. In the other lanes it
  // is the warp tile's count.
  struct batch {
    uint64_t first;
    unsigned ended;
    unsigned end;
  };

  COHORT_DEVICE end_cursor(const Lanes& lanes, const Offsets& offsets, const path_interval<position>& interval)
      : lanes_(lanes), offsets_(offsets), next_(interval.begin.segment), last_(interval.end.segment) {
    load();
  }

  COHORT_DEVICE uint64_t next() const { return next_; }
  COHORT_DEVICE bool is_in_gap() const { return detail::is_gap(offsets_, next_); }

  // Whether a segment ends in or at the end of `warp_tile`.
  COHORT_DEVICE bool has_end_in(const ragged_warp_tile<position>& warp_tile) const {
    if constexpr (Lanes::whole_warps) {
      return arch::warp_agrees(ends_in(warp_tile));
    } else {
      return detail::count_lanes(lanes_, ends_in(warp_tile)) > 0;
    }
  }

  // Consumes the next of those ends, at most one for each lane. If every lane got one, the warp tile may have more.
  COHORT_DEVICE batch take(const ragged_warp_tile<position>& warp_tile) {
    const unsigned ended = detail::count_lanes(lanes_, ends_in(warp_tile));
    const auto inside =
        static_cast<unsigned>(min_of<position>(max_of(end_, warp_tile.begin) - warp_tile.begin, warp_tile.count));
    const batch found{next_, ended, lanes_.thread_rank() < ended ? inside : warp_tile.count};
    next_ += ended;
    load();
    return found;
  }

  // The head flags of this lane's N items: bit k says whether a segment of the batch ends just before item k. With
  // `bit_xor` it says whether an odd number of them do. The lanes build a mask with a bit for each position of the warp
  // tile, a word at a time, and each keeps its own bits.
  template <unsigned N, operation Join = operation::bit_or>
  COHORT_DEVICE unsigned heads_after(const batch& ends) const {
    const unsigned first = lanes_.thread_rank() * N;
    unsigned heads = 0;
    COHORT_UNROLL
    for (unsigned w = 0; w < ceil_div(Lanes::max_size * N, 32); ++w) {
      const unsigned word =
          detail::reduce_lanes(lanes_, ends.end / 32 == w ? 1U << ends.end % 32 : 0, builtin<Join>{}, everyone{});
      heads = first / 32 == w ? word : heads;
    }
    return heads >> first % 32 & low_bits(N);
  }

 private:
  COHORT_DEVICE bool ends_in(const ragged_warp_tile<position>& warp_tile) const {
    return (lanes_.thread_rank() < left_) & (warp_tile.is_last | (end_ <= warp_tile.begin + warp_tile.count));
  }

  COHORT_DEVICE void load() {
    const uint64_t s = next_ + lanes_.thread_rank();
    left_ = static_cast<unsigned>(min_of(last_ - next_, prefetched + warp_size));
    if (checked && lanes_.thread_rank() < left_) offsets_.check(s);
    if (lanes_.thread_rank() < left_) end_ = offsets_.unbounded(s + 1);
    if (left_ == prefetched + warp_size) offsets_.prefetch(s + prefetched);
  }

  Lanes lanes_;
  Offsets offsets_;
  uint64_t next_;
  uint64_t last_;
  unsigned left_ = 0;  // how many of the interval's ends remain, capped at `prefetched + warp_size`
  position end_ = 0;
};

}  // namespace cohort::detail
