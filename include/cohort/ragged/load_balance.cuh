// Load balancing by the merge path. Elements and the ends of segments form one sequence, in which an end follows its
// segment's last element. The lanes of each warp take an equal interval of it, whatever the segments' lengths, and walk
// it on their own.
#pragma once

#include <cohort/fold/warp.cuh>
#include <cohort/ragged/forms.cuh>
#include <cohort/ragged/merge_path.cuh>

namespace cohort::detail {

// How many elements take as long as one end.
inline constexpr unsigned weight_of_an_end = 2;

// A place in the sequence: so many segments have ended, and the next element is at `position`.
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

// The share of this thread's lanes. Whatever the offsets hold, it lies within the segments and the data.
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

// The elements that the lanes hold at once: N each, side by side.
template <class Position>
struct ragged_tile {
  Position begin;
  unsigned count;
  bool is_last;  // of the share; it may be empty
};

// Goes through the ends of a share's segments, one to a lane.
template <class Lanes, class Offsets>
class end_cursor {
  using position = typename Offsets::position;
  static constexpr unsigned prefetched = 256;

 public:
  // So many segments from `first` on end in a row. For that of a lane's rank, `end` is where in the row; in the other
  // lanes it is the row's count.
  struct batch {
    uint64_t first;
    unsigned ended;
    unsigned end;
  };

  COHORT_DEVICE end_cursor(const Lanes& lanes, const Offsets& offsets, const path_interval<position>& share)
      : lanes_(lanes), offsets_(offsets), next_(share.begin.segment), last_(share.end.segment) {
    load();
  }

  COHORT_DEVICE uint64_t next() const { return next_; }
  COHORT_DEVICE bool is_in_gap() const { return detail::is_gap(offsets_, next_); }

  // Whether a segment ends in or at the end of `row`.
  COHORT_DEVICE bool has_end_in(const ragged_tile<position>& row) const {
    if constexpr (Lanes::whole_warps) {
      return arch::warp_agrees(ends_in(row));
    } else {
      return detail::count_lanes(lanes_, ends_in(row)) > 0;
    }
  }

  // The next of those ends. There may be more if every lane has one.
  COHORT_DEVICE batch take(const ragged_tile<position>& row) {
    const unsigned ended = detail::count_lanes(lanes_, ends_in(row));
    const auto inside = static_cast<unsigned>(min_of<position>(max_of(end_, row.begin) - row.begin, row.count));
    const batch found{next_, ended, lanes_.thread_rank() < ended ? inside : row.count};
    next_ += ended;
    load();
    return found;
  }

  // Bit k says whether a segment of the batch ends just before item k of this lane. The lanes make a bit for each
  // position of the row, a word at a time. With `bit_xor` it says whether an odd number do.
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
  COHORT_DEVICE bool ends_in(const ragged_tile<position>& row) const {
    return (lanes_.thread_rank() < left_) & (row.is_last | (end_ <= row.begin + row.count));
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
  unsigned left_ = 0;  // of the share's ends, as far as it matters
  position end_ = 0;
};

}  // namespace cohort::detail
