// The pass over the data in a Floyd-Rivest selection. It counts the elements ahead of a bracket and inside it, and
// copies those inside to the block's candidate list.
#pragma once

#include <cohort/select/bracket.cuh>
#include <cohort/select/candidate_list.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::detail {

// For a selection without weights.
struct unweighted {};

template <class Iterator>
struct range_weights {
  Iterator first;
  weigher<iterated_t<Iterator>> weigh;
};

// A pseudo-random word: a hash of a number and a seed.
COHORT_DEVICE unsigned random_word(uint64_t number, unsigned seed) {
  const unsigned mixed =
      (static_cast<unsigned>(number) + static_cast<unsigned>(number >> 32) * 77 + seed) * golden_ratio;
  const unsigned again = (mixed ^ mixed >> 15) * golden_ratio;
  return again ^ again >> 13;
}

// `items[j]` for a j that is known only at run time. Registers cannot be indexed, so this is a tree of selects.
template <class T, size_t N>
COHORT_DEVICE T item_at(const cuda::std::array<T, N>& items, [[maybe_unused]] unsigned j) {
  if constexpr (N == 1) {
    return items[0];
  } else {
    return detail::item_at(detail::generate<N / 2>([&](unsigned k) {
                             return detail::choose((j & N / 2) != 0, items[N / 2 + k], items[k]);
                           }),
                           j);
  }
}

// One thread's state during a pass.
template <class Block, class Order, class Weights, class Plan>
class filter {
  using item = typename Order::item;
  using key_type = typename Order::key;
  using index = typename Order::index;
  static constexpr bool is_weighted = !is_same_v<Weights, unweighted>;

 public:
  // `tickets` counts the slots that the block has asked for. If `prints` is set, the pass also sums the fingerprints of
  // the elements ahead of the bracket.
  COHORT_DEVICE filter(const Order& order, const Weights& weights, const Plan& plan,
                       const candidate_list<Block, Order>& list, unsigned* tickets, bool prints)
      : order_(order),
        weights_(weights),
        list_(list),
        tickets_(tickets),
        from_(order.prepare(plan.from.where.at)),
        to_(order.prepare(plan.to.where.at)),
        has_from_(!plan.from.where.is_open),
        has_to_(!plan.to.where.is_open),
        is_thinned_(plan.is_thinned),
        counts_keys_(plan.counts_keys),
        prints_ahead_(prints),
        rate_(plan.rate),
        weight_scale_(plan.weight_scale()),
        seed_(plan.seed) {}

  // Filters a range. A warp reads one warp tile at a time, with several chunks for each lane. Each turn's warp tiles go
  // to the blocks in a random rotation, so that no order of the data fills one block's candidate list. Elements outside
  // whole warp tiles are read one by one, and so are all the elements if `are_few`.
  template <class Iterator>
  COHORT_DEVICE void read(const range<Iterator>& data, unsigned block, unsigned blocks, bool are_few) {
    using shape = warp_tile_shape<Iterator>;
    const unsigned warps = Block{}.size() / warp_size;
    const unsigned warp = Block{}.thread_rank() / warp_size;
    const auto count = static_cast<index>(data.count);
    const index head = min_of(count, detail::elements_before_run<shape::width>(detail::source_in(data.first)));
    const index warp_tiles = are_few || warps == 0 ? 0 : (count - head) / shape::elements;
    const auto warp_tile_in = [&](index turn) -> index {
      const unsigned turned = block + (blocks == 1 ? 0 : arch::multiply_high(detail::random_word(turn, seed_), blocks));
      return turn * blocks + min_of(turned, turned - blocks);
    };
    index turn = warp;
    COHORT_NO_UNROLL
    for (index warp_tile = warp < warps ? warp_tile_in(turn) : warp_tiles; warp_tile < warp_tiles;) {
      const index next = warp_tile_in(turn += warps);
      if constexpr (is_weighted) {
        if (next < warp_tiles) {
          const index begin = head + next * shape::elements;
          detail::prefetch_elements(Block::lane(), detail::source_in(data.first), begin, shape::elements);
          detail::prefetch_elements(Block::lane(), weights_.first, begin, shape::elements);
        }
      }
      read_warp_tile(data.first, head + warp_tile * shape::elements);
      warp_tile = next;
    }

    constexpr unsigned in_flight = sizeof(key_type) <= sizeof(uint64_t) ? 4 : 1;
    const uint64_t loose = count - warp_tiles * shape::elements;
    const uint64_t threads = uint64_t{blocks} * Block{}.size();
    const auto position = [&](uint64_t i) {
      return static_cast<index>(i < head ? i : i + warp_tiles * shape::elements);
    };
    COHORT_NO_UNROLL
    for (uint64_t first = block * Block{}.size() + Block{}.thread_rank(); first < loose; first += in_flight * threads) {
      const auto keys = detail::generate<in_flight>([&](unsigned j) {
        return detail::read_element(data.first, position(j * threads < loose - first ? first + j * threads : first));
      });
      COHORT_NO_UNROLL
      for (unsigned j = 0; j < in_flight && j * threads < loose - first; ++j)
        take(detail::item_at(keys, j), position(first + j * threads));
    }
  }

  // Filters one element.
  COHORT_DEVICE void take(const key_type& key, index position) {
    const auto before = [&](const typename Order::probe& own) -> unsigned {
      return detail::comes_before(order_, order_.encode(key), position, own) ? 1 : 0;
    };
    if (account<1, 1>(position, has_from_ ? before(from_) : 0, has_to_ ? before(to_) : 1) == 0 || is_full_) return;
    const unsigned slot = arch::atomic_add(tickets_, 1U);
    is_full_ = slot >= list_.capacity;
    if (!is_full_) list_.entries.set(slot, item::of(order_.encode(key), position));
  }

  // Adds this thread's sums to `tally`. The whole block calls. `delivered` is the sum of the fingerprints of the
  // results that this thread has delivered.
  COHORT_DEVICE void add_to(pass_tally& tally, unsigned delivered) const {
    const Block block{};
    tally.ahead.add_from_warp(block, ahead_);
    tally.inside.add_from_warp(block, inside_);
    if constexpr (is_weighted) {
      constexpr float most = 0x1p40F;
      tally.ahead_mass.add_from_warp(block, counts_keys_ ? uint64_t{ahead_} : ahead_mass_.value());
      tally.inside_mass.add_from_warp(block, counts_keys_ ? uint64_t{inside_} : inside_mass_.value());
      tally.expected.add_from_warp(block, static_cast<uint64_t>(::fminf(weight_ * rate_ * sample_mass + 0.5F, most)));
    }
    if (prints_ahead_) arch::atomic_add(&tally.prints.low, prints_ - delivered);
  }

 private:
  // The shape of a warp tile: each lane loads `items` elements, in chunks of `width`.
  template <class Iterator>
  struct warp_tile_shape {
    static constexpr int bytes_in_flight = 64;  // for each lane
    static constexpr int most_items = 16;
    static constexpr size_t bytes = max_of(sizeof(iterated_t<source_t<Iterator>>), sizeof(key_type));
    static constexpr unsigned items = min_of(next_power_of_two(max_of(bytes_in_flight / bytes, 1) + 1) / 2, most_items);
    static constexpr unsigned width = min_of(detail::elements_per_vector<Iterator>(), items);
    static constexpr unsigned elements = items * warp_size;
  };

  // The distance in the range from a lane's first element of a warp tile to its j-th.
  template <unsigned Width>
  COHORT_CONSTEXPR static unsigned offset_of(unsigned j) {
    return j / Width * Width * warp_size + j % Width;
  }

  // A sum of masses, in 96 bits so that adding needs no test for overflow.
  struct mass_sum {
    uint64_t low = 0;
    unsigned high = 0;

    COHORT_DEVICE uint64_t value() const { return high != 0 ? ~uint64_t{0} : low; }
  };

  template <class Iterator>
  COHORT_DEVICE void read_warp_tile(const Iterator& first, index begin) {
    using shape = warp_tile_shape<Iterator>;
    constexpr unsigned width = shape::width;
    const index at = begin + Block::lane() * width;
    const auto source = detail::source_in(first);
    using chunk = cuda::std::array<iterated_t<source_t<Iterator>>, width>;
    const auto chunks = detail::generate<shape::items / width>([&](unsigned c) {
      if constexpr (cuda::std::is_pointer_v<source_t<Iterator>> && width > 1) {
        return detail::read_cell<chunk>(source + at + offset_of<width>(c * width));
      } else {
        return detail::read_elements<width>(source, uint64_t{at} + offset_of<width>(c * width));
      }
    });
    const auto keys = detail::generate<shape::items>([&](unsigned j) {
      if constexpr (is_transformed<Iterator>) {
        return first.apply(chunks[j / width][j % width], at + offset_of<width>(j));
      } else {
        return chunks[j / width][j % width];
      }
    });

    // Unless the cut's position is inside this warp tile, all keys that tie with the cut fall on the same side of it.
    // Each key then costs one comparison.
    const auto before = [&](const typename Order::probe& own) {
      if (own.index - begin >= shape::elements && order_.is_plain(own)) [[likely]]
        return detail::keys_before(order_, keys, own, own.index > begin);
      const unsigned position = own.index < at ? 0 : static_cast<unsigned>(min_of(own.index - at, shape::elements));
      return detail::bits_where<shape::items>([&](unsigned j) {
        const auto key = order_.encode(keys[j]);
        const bool is_earlier = order_.is_earlier(key, own);
        const bool is_no_later = order_.is_no_later(key, own);
        return static_cast<bool>(is_earlier | (is_no_later & (offset_of<width>(j) < position)));
      });
    };
    hold<width>(keys, at,
                account<width, shape::items>(at, has_from_ ? before(from_) : 0,
                                             has_to_ ? before(to_) : low_bits(shape::items)));
  }

  // Stores the keys in the mask `wanted` in the candidate list. The warp reserves all its slots with one atomic, and
  // then each lane stores one key in each round.
  template <unsigned Width, size_t N>
  COHORT_DEVICE void hold(const cuda::std::array<key_type, N>& keys, index at, unsigned wanted) {
    using warp = full_warp_team<Block>;
    const unsigned total = detail::reduce_lanes(warp{}, arch::popcount(wanted), plus_op{}, everyone{});
    if (arch::warp_agrees(total == 0 || is_full_)) return;
    unsigned next = detail::read_lane(warp{}, warp::lane() == 0 ? arch::atomic_add(tickets_, total) : 0, 0);
    is_full_ = next + total > list_.capacity;
    if (arch::warp_agrees(next >= list_.capacity)) return;
    COHORT_NO_UNROLL
    for (unsigned lanes = arch::ballot(all_lanes, wanted != 0); lanes != 0;
         lanes = arch::ballot(all_lanes, wanted != 0)) {
      const unsigned j = arch::highest_bit(wanted | 1);
      const unsigned slot = next + arch::popcount(lanes & low_bits(warp::lane()));
      const item own = item::of(order_.encode(detail::item_at(keys, j)), at + offset_of<Width>(j));
      if (wanted != 0 && slot < list_.capacity) list_.entries.set(slot, own);
      next += arch::popcount(lanes);
      wanted &= ~(1U << j);
    }
  }

  // Counts the keys ahead of the bracket and inside it, given masks of the keys before each of its two cuts. Returns a
  // mask of the keys to hold.
  template <unsigned Width, size_t N>
  COHORT_DEVICE unsigned account(index at, unsigned ahead, unsigned before_to) {
    const unsigned inside = before_to & ~ahead;
    ahead_ += arch::popcount(ahead);
    inside_ += arch::popcount(inside);
    COHORT_NO_UNROLL
    for (unsigned left = prints_ahead_ ? ahead : 0; left != 0; left &= left - 1)
      prints_ += detail::fingerprint(at + offset_of<Width>(arch::lowest_bit(left))) >> 32;

    return inside & sampled<Width, N>(at, ahead, inside);
  }

  // A mask of the keys that a thinned pass draws for its sample, or all ones if the pass is not thinned. It also sums
  // the masses, except in a thinned pass whose bracket is all the data.
  template <unsigned Width, size_t N>
  COHORT_DEVICE unsigned sampled(index at, [[maybe_unused]] unsigned ahead, [[maybe_unused]] unsigned inside) {
    unsigned luck = 0;
    const auto next_luck = [&](unsigned j) {
      return luck = j == 0 ? detail::random_word(at, seed_) : luck * golden_ratio + 1;
    };
    if constexpr (is_weighted) {
      const auto chunks = detail::generate<N / Width>(
          [&](unsigned c) { return detail::read_elements<Width>(weights_.first, at + offset_of<Width>(c * Width)); });
      if (has_from_ || has_to_ || !is_thinned_) {
        COHORT_UNROLL
        for (unsigned j = 0; j < N; ++j) {
          const uint64_t mass = weights_.weigh(chunks[j / Width][j % Width]);
          arch::add_with_carry(ahead_mass_.high, ahead_mass_.low, mass, ahead & 1U << j);
          arch::add_with_carry(inside_mass_.high, inside_mass_.low, mass, inside & 1U << j);
        }
      }
      if (!is_thinned_) return ~0U;
      if (!counts_keys_) [[likely]] {
        return detail::bits_where<N>([&](unsigned j) {
          const float weight = weights_.weigh.clamped(chunks[j / Width][j % Width], weight_scale_);
          if ((inside >> j & 1U) != 0) weight_ += weight;
          constexpr unsigned exponent_of_one = 127;
          return weight * rate_ + 1 > detail::from_bytes<float>(arch::funnel_shift(next_luck(j), exponent_of_one, 9));
        });
      }
      weight_ += weight_scale_ * static_cast<float>(arch::popcount(inside));
    }
    if (!is_thinned_) return ~0U;
    const float chance = is_weighted ? weight_scale_ * rate_ : rate_;
    const unsigned most = arch::truncate(::fminf(chance, 1 - 0x1p-24F) * 0x1p32F);
    return detail::bits_where<N>([&](unsigned j) { return next_luck(j) <= most; });
  }

  const Order& order_;
  const Weights& weights_;
  const candidate_list<Block, Order>& list_;
  unsigned* tickets_;
  typename Order::probe from_;
  typename Order::probe to_;
  bool has_from_;
  bool has_to_;
  bool is_thinned_;
  bool counts_keys_;
  bool prints_ahead_;
  bool is_full_ = false;
  float rate_;
  float weight_scale_;
  unsigned seed_;

  index ahead_ = 0;
  index inside_ = 0;
  mass_sum ahead_mass_;
  mass_sum inside_mass_;
  float weight_ = 0;
  unsigned prints_ = 0;
};

}  // namespace cohort::detail
