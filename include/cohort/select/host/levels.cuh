// Top-k of each segment, in levels. A level cuts its input into equal tiles. A long segment owns the tiles that lie
// inside it, and the first and last of them stretch to its ends. The best k of each such tile are a unit of the next
// level, where the segment is shorter. A segment that is not long is finished by one group.
#pragma once

#include <cohort/ragged/forms.cuh>
#include <cohort/select/top_k.cuh>
#include <cohort/sort/host/lists.cuh>

namespace cohort::detail {

// Both kinds of bounds give each segment's elements, and the last segment that starts at or before a position.

struct row_bounds {
  uint64_t count;
  uint64_t length;
  uint64_t stride;

  COHORT_DEVICE row_span operator[](uint64_t s) const { return {s * stride, s * stride + length}; }
  COHORT_DEVICE uint64_t segment_at(uint64_t position) const { return position / stride; }
};

template <class Iterator>
struct offset_bounds : stored_offsets<Iterator> {
  COHORT_DEVICE row_span operator[](uint64_t s) const {
    const stored_offsets<Iterator>& offsets = *this;
    if constexpr (checked) offsets.check(s);
    return {offsets[s], max_of(offsets[s + 1], offsets[s])};
  }

  COHORT_DEVICE uint64_t segment_at(uint64_t position) const {
    const stored_offsets<Iterator>& offsets = *this;
    uint64_t s = 0;
    COHORT_NO_UNROLL
    for (uint64_t step = uint64_t{1} << bit_width(offsets.count) >> 1; step > 0; step /= 2) {
      if (s + step < offsets.count && offsets[s + step] <= position) s += step;
    }
    return s;
  }
};

// k for each unit, with their indices in their segments.
template <class T>
struct best_of_tiles {
  T* values;
  uint64_t* indices;
};

// What one group selects from, and where that goes.
struct selection {
  enum class goal : unsigned char { nothing, tile, segment };

  goal what;
  unsigned count;
  uint64_t begin;
  uint64_t skipped;  // of its segment
  uint64_t target;
};

template <class T>
struct top_k_level {
  static constexpr unsigned most_levels = 16;

  unsigned number = 0;
  cuda::std::array<unsigned char, most_levels> shifts{};  // at each level a tile has 2^this units
  unsigned k;
  uint64_t places;  // in the outputs, for each segment

  // The work is first the segments that end here, and then the tiles. Past level 0 those are few, so unless the
  // segments are fewer still, they are found from their first units.
  uint64_t finishers;
  bool by_units = false;
  uint64_t tiles;
  unsigned at_once = 1;  // how many a warp looks at

  best_of_tiles<T> from{};
  best_of_tiles<T> to{};

  template <class Bounds>
  COHORT_DEVICE selection locate(const Bounds& bounds, uint64_t work) const {
    const bool is_tile = work >= finishers;
    const uint64_t own = is_tile ? work - finishers : work;
    uint64_t s = own;
    if (is_tile || by_units) {
      for (unsigned level = 0; level < number + (is_tile ? 1 : 0); ++level) s <<= shifts[level];
      s = bounds.segment_at(s);
    }
    if (s >= bounds.count || work >= finishers + tiles) return {};

    const row_span elements = bounds[s];
    row_span units = elements;
    for (unsigned level = 0; level < number; ++level) {
      if (!is_long(units, level)) return {};
      units = tiles_in(units, level);
    }
    if (is_long(units, number) != is_tile || (by_units && !is_tile && own != units.begin)) return {};
    if (is_tile) {
      const row_span owned = tiles_in(units, number);
      if (own < owned.begin || own >= owned.end) return {};
      units = {own == owned.begin ? units.begin : own << shifts[number],
               own + 1 == owned.end ? units.end : (own + 1) << shifts[number]};
    }
    const unsigned each = number == 0 ? 1 : k;
    return {is_tile ? selection::goal::tile : selection::goal::segment,
            static_cast<unsigned>(units.end - units.begin) * each, units.begin * each, units.begin - elements.begin,
            is_tile ? own : s};
  }

 private:
  COHORT_DEVICE bool is_long(const row_span& units, unsigned level) const {
    return (units.end - units.begin) >> shifts[level] >= 2;
  }

  COHORT_DEVICE row_span tiles_in(const row_span& units, unsigned level) const {
    return {(units.begin + (uint64_t{1} << shifts[level]) - 1) >> shifts[level], units.end >> shifts[level]};
  }
};

template <class Values, class Indices>
struct top_k_outputs {
  Values values;
  Indices indices;

  template <class T>
  COHORT_DEVICE void write(uint64_t at, const T& value, uint64_t index) const {
    detail::write_element(values, at, value);
    detail::write_element(indices, at, index);
  }

  COHORT_DEVICE void leave_empty(uint64_t at) const { detail::write_element(indices, at, ~uint64_t{0}); }
};

template <class T, class Iterator, class Outputs>
struct level_worker {
  const top_k_level<T>& level;
  Iterator source;
  const Outputs& out;

  COHORT_DEVICE void deliver(const selection& job, unsigned i, const T& value, uint64_t position) const {
    const uint64_t index = level.number == 0 ? job.skipped + position : level.from.indices[job.begin + position];
    if (job.what == selection::goal::segment) return out.write(job.target * level.places + i, value, index);
    detail::overwrite(level.to.values[job.target * level.k + i], value);
    level.to.indices[job.target * level.k + i] = index;
  }

  COHORT_DEVICE void mark_rest(const selection& job, const share_in& members) const {
    if (job.what != selection::goal::segment) return;
    for (uint64_t i = min_of(job.count, level.k) + members.rank; i < level.places; i += members.sharers)
      out.leave_empty(job.target * level.places + i);
  }

  template <class Group, class... Options>
  COHORT_DEVICE void select(const Group& g, const selection& job, const Options&... options) const {
    static_cast<void>(top_k_verb::select<31, results_go::anywhere>(
        g, range{detail::advanced(source, job.begin), job.count}, level.k,
        [&](unsigned i, const T& value, uint64_t position) { deliver(job, i, value, position); }, options...));
    mark_rest(job, {g.thread_rank(), g.size()});
  }

  // For a segment of a few elements: one thread takes the best that is left, k times.
  template <class Ranking>
  COHORT_DEVICE void select_alone(const selection& job, const Ranking& order) const {
    const auto candidate = [&](unsigned at) { return indexed<T>{detail::read_element(source, job.begin + at), at}; };
    unsigned left = low_bits(job.count);
    for (unsigned i = 0; i < level.k && left != 0; ++i) {
      indexed<T> best = candidate(arch::lowest_bit(left));
      for (unsigned others = left & (left - 1); others != 0; others &= others - 1) {
        const indexed<T> other = candidate(arch::lowest_bit(others));
        detail::overwrite(best, detail::choose(order.beats(other.value, best.value), other, best));
      }
      deliver(job, i, best.value, best.index);
      left ^= 1U << best.index;
    }
    mark_rest(job, {0, 1});
  }
};

inline constexpr unsigned warp_level_threads = min_of(128U, device::most_threads);
using level_warp = this_warp<hierarchy<block_dims<warp_level_threads>>>;
using level_block = block_of<device::most_threads>;

template <class Group, class T, class Bounds, class Data, class Transform, class Outputs, class... Options>
__global__ void COHORT_LAUNCH_BOUNDS(team_t<Group>::shape::max_block, within_warp<Group> ? 8 : 1)
    select_level(const __grid_constant__ top_k_level<T> level, Bounds bounds, Data data, Transform function,
                 Outputs out, Options... options) {
  const Group g;
  const auto first = detail::as_seen(data, function).first;
  const level_worker<T, remove_cvref_t<decltype(first)>, Outputs> worker{level, first, out};
  const uint64_t step = uint64_t{g.count(grid)} * level.at_once;
  COHORT_NO_UNROLL
  for (uint64_t work = uint64_t{g.rank(grid)} * level.at_once; work < level.finishers + level.tiles; work += step) {
    if constexpr (within_warp<Group>) {
      constexpr unsigned tiny = 12;
      const selection own =
          g.thread_rank() < level.at_once ? level.locate(bounds, work + g.thread_rank()) : selection{};
      const bool is_alone = level.at_once > 1 && own.count <= tiny;
      if (is_alone) worker.select_alone(own, detail::best_first<T>(options...));
      COHORT_NO_UNROLL
      for (unsigned left = arch::ballot(all_lanes, !is_alone && own.what != selection::goal::nothing); left != 0;
           left &= left - 1)
        worker.select(g, detail::read_lane(detail::team_of(g), own, arch::lowest_bit(left)), options...);
    } else {
      const selection job = level.locate(bounds, work);
      if (job.what != selection::goal::nothing) worker.select(g, job, options...);
    }
  }
}

}  // namespace cohort::detail
