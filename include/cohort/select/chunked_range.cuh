// Reads a range in chunks of a few vectors each, and finds the best key of each chunk.
#pragma once

#include <cohort/select/candidates.cuh>

namespace cohort::detail {

// A range cut into chunks of `width` elements, which are aligned for vector loads. The first and the last chunk may be
// short.
template <class Iterator, extreme Best>
class chunked_range {
  using key = iterated_t<Iterator>;
  using source = source_t<Iterator>;
  static constexpr size_t source_bytes = sizeof(iterated_t<source>);
  static constexpr size_t vector = is_zip<source> ? 1 : detail::elements_per_vector<Iterator>();
  static constexpr int loads_a_chunk = 4;
  static constexpr int widest_chunk = 16;

 public:
  static constexpr unsigned width = vector > 1                           ? min_of(vector* loads_a_chunk, widest_chunk)
                                    : source_bytes <= arch::vector_bytes ? loads_a_chunk
                                                                         : 1;

  COHORT_DEVICE explicit chunked_range(const range<Iterator>& data)
      : first_(data.first),
        count_(static_cast<unsigned>(data.count)),
        lead_((0 - detail::elements_before_run<vector>(detail::source_in(data.first))) % vector) {}

  COHORT_DEVICE unsigned count() const { return count_; }
  COHORT_DEVICE unsigned chunks() const { return ceil_div(count_ + lead_, width); }
  COHORT_DEVICE key element(unsigned position) const { return detail::read_element(first_, position); }

  // The position at which a chunk starts. If the first chunk is short, its start wraps round below 0.
  COHORT_DEVICE unsigned begin_of(unsigned chunk) const { return chunk * width - lead_; }

  // The keys of a chunk. A short chunk is padded with copies of its nearest element.
  COHORT_DEVICE cuda::std::array<key, width> keys_of(unsigned chunk) const {
    using elements = cuda::std::array<iterated_t<source>, width>;
    const source from = detail::source_in(first_);
    const unsigned begin = begin_of(chunk);
    const auto nearest = [&](unsigned k) { return min_of(max_of(chunk * width + k, lead_) - lead_, count_ - 1); };
    auto loaded = detail::blank<elements>();
    if (vector > 1 && begin < count_ && count_ - begin >= width) [[likely]] {
      if constexpr (vector > 1) detail::overwrite(loaded, detail::read_cell<elements>(from + begin));
    } else {
      detail::overwrite(loaded,
                        detail::generate<width>([&](unsigned k) { return detail::read_element(from, nearest(k)); }));
    }
    return keys_from(loaded, nearest);
  }

  // The `ranked_bits` of a chunk's best key.
  COHORT_DEVICE ordered_t<key> best_of(unsigned chunk) const { return bits_of(best_among(keys_of(chunk))); }

  // Whether the 32 chunks from `first` on are all there, and none is short.
  COHORT_DEVICE bool are_whole(unsigned first) const {
    return begin_of(first) < count_ && count_ - begin_of(first) >= warp_size * width;
  }

  // A warp reads 32 whole chunks together, in coalesced loads, each of which gives neighbouring lanes the pieces of one
  // chunk. They then trade the best of their pieces, so that each lane gets the `best_of` chunk `first +
  // turn_of(lane)`.
  COHORT_DEVICE ordered_t<key> best_of_together(unsigned first, unsigned lane) const {
    const unsigned begin = begin_of(first) + lane * vector;
    const auto loaded = detail::generate<pieces>([&](unsigned j) { return read_piece(begin, j * warp_size * vector); });
    auto bests = detail::generate<pieces>([&](unsigned j) {
      return best_among(keys_from(loaded[j], [&](unsigned k) { return begin + j * warp_size * vector + k; }));
    });
    COHORT_UNROLL
    for (unsigned half = pieces / 2; half > 0; half /= 2) {
      const bool is_upper = (lane & half) != 0;
      COHORT_UNROLL
      for (unsigned j = 0; j < half; ++j) {
        const merit sent = is_upper ? bests[j] : bests[j + half];
        bests[j] = better(is_upper ? bests[j + half] : bests[j],
                          detail::move_lanes<lane_move::butterfly>(all_lanes, sent, half));
      }
    }
    return bits_of(bests[0]);
  }

  COHORT_DEVICE static unsigned turn_of(unsigned lane) { return lane % pieces * (warp_size / pieces) + lane / pieces; }

 private:
  static constexpr unsigned pieces = width / vector;

  // What keys are compared as. Floats stay floats, which takes one instruction each, where converting each to bits
  // would take five.
  static constexpr bool is_float = is_same_v<key, float>;
  using merit = conditional_t<is_float, float, ordered_t<key>>;

  COHORT_DEVICE static merit better(merit a, merit b) {
    if constexpr (is_float) {
      return Best == extreme::greatest ? arch::pick_extreme<Best>(a, b) : arch::lesser_number(a, b);
    } else {
      return min_of(a, b);
    }
  }

  COHORT_DEVICE static merit merit_of(const key& own) {
    if constexpr (is_float) {
      return own;
    } else {
      return detail::ranked_bits<Best>(own);
    }
  }

  COHORT_DEVICE static ordered_t<key> bits_of(merit best) {
    if constexpr (is_float) {
      return detail::ranked_bits<Best>(best);
    } else {
      return best;
    }
  }

  template <size_t N>
  COHORT_DEVICE static merit best_among(const cuda::std::array<key, N>& keys) {
    merit best = merit_of(keys[0]);
    COHORT_UNROLL
    for (unsigned k = 1; k < N; ++k) best = better(best, merit_of(keys[k]));
    return best;
  }

  COHORT_DEVICE cuda::std::array<iterated_t<source>, vector> read_piece(unsigned begin, unsigned offset) const {
    const source from = detail::source_in(first_);
    if constexpr (vector > 1) {
      return detail::read_cell<cuda::std::array<iterated_t<source>, vector>>(from + begin + offset);
    } else {
      return {detail::read_element(from, uint64_t{begin} + offset)};
    }
  }

  // Applies the `transform`, if there is one, to elements of which the k-th is at `position(k)`.
  template <size_t N, class Position>
  COHORT_DEVICE cuda::std::array<key, N> keys_from(const cuda::std::array<iterated_t<source>, N>& loaded,
                                                   [[maybe_unused]] Position position) const {
    if constexpr (is_transformed<Iterator>) {
      return detail::generate<N>([&](unsigned k) { return first_.apply(loaded[k], position(k)); });
    } else {
      return loaded;
    }
  }

  Iterator first_;
  unsigned count_;
  unsigned lead_;  // positions that the first chunk lacks
};

}  // namespace cohort::detail
