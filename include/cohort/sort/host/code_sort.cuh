// A block's stable sort of a tile by codes, which are unsigned integers that compare as the keys do.
//
// A bucket sort brings each row near its final slot, by interpolating between the least code and the greatest, and a
// few rounds of odd-even transposition finish. Short segments skip the buckets. If the keys crowd a bucket, the tile
// takes a least-significant-digit radix sort instead, over only the bits that vary.
#pragma once

#include <cohort/partition/host/multisplit.cuh>
#include <cohort/sort/host/tile_segments.cuh>
#include <cohort/sort/host/transposition.cuh>

namespace cohort::detail {

// The shared memory of `code_sort`.
template <class Shape, class Code>
struct code_sort_storage {
  static constexpr unsigned buckets = Shape::rows / 2;
  static constexpr unsigned digit_bits = log2_of(2 * Shape::threads);
  using split = multisplit<Shape, 1U << digit_bits>;

  struct for_radix {
    alignas(16) origin origins[Shape::rows];
    unsigned short begins[Shape::rows];  // the first slot of each row's segment
    typename split::storage splitting;
  };

  union {
    typename transposition_sort<Shape>::storage transposing;
    for_radix radix;
  };

  union {
    alignas(16) unsigned counters[buckets + warp_size];  // the last 32 count the items past the end
    origin origins[Shape::rows];
  };

  Code least[Shape::warps];
  Code greatest[Shape::warps];
  cuda::std::array<Code, 2> extremes;  // of the whole tile, kept here for the radix sort to spare registers
  unsigned rounds[Shape::warps];
  unsigned sums[Shape::warps];
  unsigned largest[Shape::warps];
};

// `code_at(slot)` gives a row's code, and `Segments` is `tile_segments` or `only_segment`.
template <class Shape, class Code, class CodeAt, class Segments>
class code_sort {
  using storage = code_sort_storage<Shape, Code>;
  using transposition = transposition_sort<Shape>;
  using words = typename Shape::words;
  using codes = cuda::std::array<Code, Shape::items>;
  static constexpr unsigned buckets = storage::buckets;
  static constexpr unsigned digit_bits = storage::digit_bits;

  // Four rounds of transposition cost as much as the bucket sort, and twenty as much as the radix sort. Six rounds sort
  // segments of up to 41 rows.
  static constexpr unsigned rounds_without_buckets = 6;
  static constexpr unsigned most_rounds = 20;

  // Above its origin, a record of the transposition has `record_key_bits` to sort by. They hold the first slot of the
  // row's segment, if there may be several, above `code_bits` bits of its code.
  static constexpr int record_key_bits = 46;
  static constexpr unsigned segment_bits = 12;
  static constexpr unsigned code_bits = record_key_bits - (Segments::may_be_several ? segment_bits : 0);
  static constexpr bool always_fits = 8 * sizeof(Code) <= code_bits;
  static_assert(Shape::rows <= 1U << segment_bits);

 public:
  COHORT_DEVICE code_sort(storage& shared, unsigned count, CodeAt code_at, const Segments& segments)
      : shared_(shared),
        count_(count),
        code_at_(code_at),
        segments_(segments),
        has_rows_(Shape::warp_has_some(count)) {}

  // Returns the origins that sort the tile. At the start, each warp needs only the codes of its own warp tile. The
  // block syncs last.
  COHORT_DEVICE const origin* run() const {
    // 1. Find the least and the greatest code, and the rounds of transposition that would be needed without buckets.
    codes own{};
    Code least = ~Code{0};
    Code greatest = 0;
    unsigned rounds = segments_.are_several ? 0 : transposition::rounds_for(count_);
    if (has_rows_) {
      own = detail::generate<Shape::items>([&](unsigned k) { return code_at_(Shape::slot(k)); });
      find_extremes(own, least, greatest);
      if (segments_.are_several) rounds = rounds_for_segments();
    }
    Shape::post_fold(shared_.least, least, minimum_op{});
    Shape::post_fold(shared_.greatest, greatest, maximum_op{});
    if constexpr (Segments::may_be_several) Shape::post_fold(shared_.rounds, rounds, maximum_op{});
    detail::write_cell(own_counters(), thread_counters{});
    Shape::sync();
    least = Shape::finish_fold(shared_.least, minimum_op{});
    greatest = Shape::finish_fold(shared_.greatest, maximum_op{});
    if constexpr (Segments::may_be_several) rounds = Shape::finish_fold(shared_.rounds, maximum_op{});
    if (arch::warp_agrees(least >= greatest) || is_sorted()) return Shape::keep_order(shared_.origins);
    if (Shape::thread() == 0) shared_.extremes = {least, greatest};

    // 2. Give each row a place in its bucket, unless few rounds are needed anyway. Items past the end keep their own,
    // and take the greatest code.
    words places{};
    words begins{};
    if (segments_.are_several && has_rows_)
      begins = detail::generate<Shape::items>([&](unsigned k) { return segments_.begin_of_item(k); });
    if (arch::warp_agrees(rounds > rounds_without_buckets)) {
      rounds = distribute(own, least, greatest - least, begins, places);
    } else {
      places = detail::generate<Shape::items>(
          [first = arch::pinned(Shape::slot(0))](unsigned k) { return first + k * warp_size; });
    }
    if (has_rows_ && !Shape::warp_is_full(count_)) {
      const unsigned first = arch::pinned(Shape::slot(0));
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) {
        own[k] = Shape::is_below(k, count_) ? own[k] : greatest;
        places[k] = Shape::is_below(k, count_) ? places[k] : first + k * warp_size;
      }
    }

    // 3. Finish by transposition. If the records have no room for the codes' lowest bits, the result is checked, and
    // the radix sort takes over if it is out of order.
    if (arch::warp_agrees(rounds <= most_rounds)) {
      const unsigned dropped = always_fits ? 0 : max_of(bit_width(greatest - least), code_bits) - code_bits;
      put_records(own, always_fits ? 0 : least, dropped, begins, places);
      Shape::sync();
      transposition(shared_.transposing).run(count_, rounds, shared_.origins);
      Shape::sync();
      if (always_fits || arch::warp_agrees(dropped == 0) || is_in_order(shared_.origins)) return shared_.origins;
    }
    return radix_sort(shared_.extremes[0], shared_.extremes[1]);
  }

 private:
  using thread_counters = cuda::std::array<unsigned, buckets / Shape::threads>;

  COHORT_DEVICE unsigned* own_counters() const {
    return shared_.counters + Shape::thread() * (buckets / Shape::threads);
  }

  // A bit for each of this thread's items that has a key: one that is neither in a gap nor past the end.
  COHORT_DEVICE unsigned items_with_keys() const {
    unsigned items = 0;
    COHORT_NO_UNROLL
    for (unsigned k = 0; segments_.has_gaps() && k < Shape::items; ++k)
      items |= segments_.is_gap(Shape::slot(k)) ? 1U << k : 0;
    return ~items & low_bits(ceil_div(max_of(count_, Shape::slot(0)) - Shape::slot(0), warp_size));
  }
  COHORT_DEVICE unsigned begin_of(unsigned slot) const { return segments_.are_several ? segments_.begin_of(slot) : 0; }

  COHORT_DEVICE void find_extremes(const codes& own, Code& least, Code& greatest) const {
    if (Shape::warp_is_full(count_) && !segments_.has_gaps()) {
      COHORT_UNROLL
      for (const Code code : own) {
        least = min_of(least, code);
        greatest = max_of(greatest, code);
      }
    } else {
      const unsigned items = items_with_keys();
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) {
        const bool counts = (items >> k & 1U) != 0;
        least = counts ? min_of(least, own[k]) : least;
        greatest = counts ? max_of(greatest, own[k]) : greatest;
      }
    }
  }

  // Whether a tile of one segment is sorted already. The extremes that the warps have posted rule out most tiles that
  // are not, and the block syncs only for the others.
  COHORT_DEVICE bool is_sorted() const {
    const unsigned warp = min_of(arch::pinned(Shape::lane()), Shape::warps - 2);
    if (arch::warp_agrees(segments_.are_several || shared_.least[warp + 1] < shared_.greatest[warp])) return false;
    bool falls = false;
    COHORT_NO_UNROLL
    for (unsigned slot = arch::pinned(Shape::thread()) + 1; slot < count_; slot += Shape::threads)
      falls |= code_at_(slot) < code_at_(slot - 1);
    return !arch::sync_block_any(falls);
  }

  // The rounds that the segments need, as far as this thread sees. For the first slot of each of its two runs, it
  // counts the runs that the slot's segment touches up to there.
  COHORT_DEVICE unsigned rounds_for_segments() const {
    const auto runs_up_to = [&](unsigned slot) {
      return slot < count_ ? slot / transposition::run_length - segments_.begin_of(slot) / transposition::run_length + 1
                           : 0;
    };
    const unsigned first = Shape::thread() * Shape::items;
    return max_of(runs_up_to(first), runs_up_to(first + transposition::run_length));
  }

  // Gives each row a place in its bucket, and returns the rounds that the largest bucket needs. A row's position in the
  // tile is added to its code as a fraction below 1, so equal keys spread too. Every step of the arithmetic is
  // monotonic, so a greater row never gets an earlier bucket.
  COHORT_DEVICE unsigned distribute(const codes& own, Code least, Code range, const words& begins,
                                    words& places) const {
    constexpr float almost_one = 0.99999F;  // leaves room for the error of a rough division
    words chosen{};
    if (has_rows_) {
      const float step = arch::divide_roughly(almost_one, static_cast<float>(count_));
      const float scale = arch::divide_roughly(almost_one, static_cast<float>(range) + 1);
      const auto first = static_cast<float>(arch::pinned(Shape::slot(0)));
      const auto value = [&](unsigned k) {
        return arch::fused_multiply_add(first + static_cast<float>(k * warp_size), step,
                                        static_cast<float>(own[k] - least));
      };
      if (segments_.are_several) {
        chosen = detail::generate<Shape::items>([&](unsigned k) {
          const auto size = static_cast<float>(segments_.end_of_item(k) - begins[k]);
          return (begins[k] + arch::truncate(value(k) * (scale * size))) / (Shape::rows / buckets);
        });
        if (segments_.has_gaps()) {
          const unsigned items = items_with_keys();
          COHORT_UNROLL
          for (unsigned k = 0; k < Shape::items; ++k)
            chosen[k] = (items >> k & 1U) != 0 ? chosen[k] : begins[k] / (Shape::rows / buckets);
        }
      } else {
        chosen =
            detail::generate<Shape::items>([&](unsigned k) { return arch::truncate(value(k) * (scale * buckets)); });
      }
      if (!Shape::warp_is_full(count_)) {
        COHORT_UNROLL
        for (unsigned k = 0; k < Shape::items; ++k)
          chosen[k] = Shape::is_below(k, count_) ? chosen[k] : buckets + Shape::lane();
      }
      places = detail::generate<Shape::items>(
          [&](unsigned k) { return arch::atomic_add(shared_.counters + chosen[k], 1U); });
    }
    Shape::sync();

    auto counters = detail::read_cell<thread_counters>(own_counters());
    unsigned sum = 0;
    unsigned largest = 0;
    COHORT_UNROLL
    for (unsigned& counter : counters) {
      const unsigned size = counter;
      counter = sum;
      sum += size;
      largest = max_of(largest, size);
    }
    Shape::post_fold(shared_.largest, largest, maximum_op{});
    const unsigned first = Shape::exclusive_sum(shared_.sums, sum);
    COHORT_UNROLL
    for (unsigned& counter : counters) counter += first;
    detail::write_cell(own_counters(), counters);
    largest = Shape::finish_fold(shared_.largest, maximum_op{});
    Shape::sync();

    if (has_rows_) {
      COHORT_UNROLL
      for (unsigned k = 0; k < Shape::items; ++k) places[k] += shared_.counters[chosen[k]];
    }
    return transposition::rounds_for(largest);
  }

  // Writes the record of each row to its place, without the lowest `dropped` bits of its code.
  COHORT_DEVICE void put_records(const codes& own, Code least, unsigned dropped, const words& begins,
                                 const words& places) const {
    const transposition sorter(shared_.transposing);
    if (Shape::thread() < transposition::run_length)
      sorter.put(round_up(count_, Shape::warp_rows) + Shape::thread(), transposition::last_record);
    if (!has_rows_) return;
    const unsigned first = arch::pinned(origin::bits_for(Shape::slot(0)));
    COHORT_UNROLL
    for (unsigned k = 0; k < Shape::items; ++k) {
      const uint64_t field = uint64_t{(own[k] - least) >> dropped} & ~(~uint64_t{0} << code_bits);
      const auto high = static_cast<unsigned>(field >> 16) + (begins[k] << (code_bits - 16));
      const unsigned low = (static_cast<unsigned>(field) << 16) + (first + origin::bits_for(k * warp_size));
      sorter.put(places[k], uint64_t{high} << 32 | low);
    }
  }

  // Whether the whole codes ascend within each segment, when they are taken in the order of `origins`. The block syncs.
  COHORT_DEVICE bool is_in_order(const origin* origins) const {
    const unsigned first = Shape::thread() * Shape::items;
    constexpr int in_flight = 4;
    bool falls = false;
    if (first < count_) {
      Code last = code_at_(origins[max_of(first, 1) - 1].slot());
      COHORT_NO_UNROLL
      for (unsigned slot = first; slot < first + Shape::items; slot += in_flight) {
        const auto batch = detail::read_cell<cuda::std::array<origin, in_flight>>(origins + slot);
        COHORT_UNROLL
        for (unsigned k = 0; k < in_flight; ++k) {
          const bool is_row = slot + k < count_;
          const Code code = code_at_(is_row ? batch[k].slot() : 0);
          falls |= is_row && code < last && begin_of(slot + k) != slot + k;
          last = code;
        }
      }
    }
    return !arch::sync_block_any(falls);
  }

  // Clears the digit that starts at the lowest set bit of `bits`, and returns that bit's index.
  COHORT_DEVICE static unsigned take_digit(Code& bits) {
    const unsigned shift = bit_width(bits & (0 - bits)) - 1;
    bits &= ~(Code{low_bits(digit_bits)} << shift);
    return shift;
  }

  COHORT_DEVICE static unsigned digits_in(Code bits) {
    unsigned digits = 0;
    COHORT_NO_UNROLL
    for (; bits != 0; ++digits) take_digit(bits);
    return digits;
  }

  // The radix sort, with a multisplit for each digit. It sorts by the bits that vary among the codes, and then by the
  // first slot of each row's segment.
  COHORT_DEVICE const origin* radix_sort(Code least, Code greatest) const {
    // If no segment is shorter than this, one digit is enough to tell the segments apart.
    constexpr unsigned long_segment = Shape::rows >> digit_bits;
    typename storage::for_radix& radix = shared_.radix;
    Code bits = 0;
    Code inner_bits = 0;  // of the distances from the least code, leaving out the greatest
    bool has_short = false;
    COHORT_UNROLL_BY(2)
    for (unsigned slot = Shape::thread(); slot < round_up(count_, Shape::warp_rows); slot += Shape::threads) {
      const Code code = slot < count_ && !segments_.is_gap(slot) ? code_at_(slot) : least;
      bits |= code ^ least;
      inner_bits |= code == greatest ? 0 : code - least;
      radix.origins[slot] = origin::of(slot);
      if (!segments_.are_several) continue;
      radix.begins[slot] = static_cast<unsigned short>(segments_.begin_of(slot));
      has_short |= radix.begins[slot] == slot && slot % long_segment != 0 &&
                   segments_.begin_of(slot - 1) >= slot - slot % long_segment;
    }
    constexpr builtin<operation::bit_or> either;
    Shape::post_fold(shared_.least, bits, either);
    Shape::post_fold(shared_.greatest, inner_bits, either);
    has_short = arch::sync_block_any(has_short);
    bits = Shape::finish_fold(shared_.least, either);
    inner_bits = Shape::finish_fold(shared_.greatest, either);

    // Where two frequent keys meet, a tile often has no others, and then one bit tells them apart.
    const Code range = greatest - least;
    const Code bits_above_least = inner_bits == 0 ? range & (0 - range) : inner_bits | range;

    // Subtracting the least code saves digits if the codes straddle a power of two, but can cost digits by filling the
    // zeros between packed fields. So it is done only if it saves some.
    const bool subtracts = digits_in(bits_above_least) < digits_in(bits);
    const Code base = subtracts ? least : 0;
    if (subtracts) bits = bits_above_least;

    bool is_by_segments = false;
    COHORT_NO_UNROLL
    for (;;) {
      if (arch::warp_agrees(bits == 0)) {
        if (is_by_segments || !segments_.are_several) return radix.origins;
        is_by_segments = true;
        bits = Shape::rows - (has_short ? 1 : long_segment);
      }
      const unsigned shift = take_digit(bits);
      words moved{};
      words digits{};
      const auto label = [&](auto value_of) {
        moved =
            detail::generate<Shape::items>([&](unsigned k) -> unsigned { return radix.origins[Shape::slot(k)].bits; });
        digits = detail::generate<Shape::items>([&](unsigned k) {
          return static_cast<unsigned>(value_of(moved[k] / origin::bits_for(1)) >> shift) & low_bits(digit_bits);
        });
      };
      if (has_rows_ && is_by_segments) {
        label([&](unsigned slot) -> unsigned { return radix.begins[slot]; });
      } else if (has_rows_) {
        label([&](unsigned slot) { return code_at_(slot) - base; });
      }
      storage::split::template run<rank_by::ballots>(radix.splitting, digits, count_, radix.origins,
                                                     [&](unsigned k) { return moved[k]; });
    }
  }

  storage& shared_;
  unsigned count_;
  CodeAt code_at_;
  const Segments& segments_;
  bool has_rows_;
};

}  // namespace cohort::detail
