// A block's stable sort of a tile, by any order: `code_sort` for keys that have a code, and a merge sort for the
// others.
#pragma once

#include <cohort/sort/host/code_sort.cuh>
#include <cohort/sort/host/key_order.cuh>
#include <cohort/sort/merge.cuh>

namespace cohort::detail {

// `run` returns the origins that sort the first `count` keys, and syncs last. `key_at(slot)` gives a key. Until the
// block's first sync, a warp asks only for the keys of its own warp tile.
template <class Order, bool MayHaveSegments>
struct tile_sort {
  static constexpr int threads_on_gpu = 256;
  static constexpr int items_a_thread = 16;
  using shape = tile_shape<block_threads(threads_on_gpu), items_a_thread>;
  using storage = code_sort_storage<shape, typename Order::code>;
  static constexpr unsigned blocks_an_sm = 3;

  template <class KeyAt, class Segments>
  COHORT_DEVICE static const origin* run(const Order& order, storage& shared, unsigned count, KeyAt key_at,
                                         const Segments& segments) {
    const auto code_at = [&](unsigned slot) { return order(key_at(slot)); };
    return code_sort<shape, typename Order::code, decltype(code_at), Segments>(shared, count, code_at, segments).run();
  }
};

// A key, and the first slot of its segment.
template <class Key>
struct segment_key {
  words_of<Key> key;
  unsigned begin;
};

template <class Order>
struct key_less_by {
  const Order& order;
  using key = typename Order::key;

  COHORT_DEVICE bool operator()(const key& a, const key& b) const { return order.before(a, b); }

  COHORT_DEVICE bool operator()(const segment_key<key>& a, const segment_key<key>& b) const {
    if (a.begin != b.begin) return a.begin < b.begin;
    return order.before(detail::from_bytes<key>(a.key), detail::from_bytes<key>(b.key));
  }
};

// Keys that can only be compared take the block's merge sort.
template <class Order, bool MayHaveSegments>
  requires(!Order::has_code)
struct tile_sort<Order, MayHaveSegments> {
  using key = conditional_t<MayHaveSegments, segment_key<typename Order::key>, typename Order::key>;
  using record = tagged<key>;

  // With these limits the records take up to 48 KB, which leaves room for the stage on any GPU.
  static constexpr int narrow_record_bytes = 64;
  static constexpr int threads_on_gpu = sizeof(record) <= narrow_record_bytes ? 512 : 256;
  static constexpr int most_bytes_a_thread = 96;
  static constexpr int most_items = 8;
  using shape =
      tile_shape<block_threads(threads_on_gpu),
                 min_of(next_power_of_two(max_of(most_bytes_a_thread / sizeof(record), 1) + 1) / 2, most_items)>;
  static constexpr unsigned blocks_an_sm = 2;

  union storage {
    alignas(16) unsigned char merging[merge_layout<record, shape::items>::bytes(shape::threads)];
    origin origins[shape::rows];
  };

  template <class KeyAt, class Segments>
  COHORT_DEVICE static const origin* run(const Order& order, storage& shared, unsigned count, KeyAt key_at,
                                         [[maybe_unused]] const Segments& segments) {
    // A record knows its position, so it does not matter which thread starts with it.
    auto own = detail::generate<shape::items>([&](unsigned k) {
      const unsigned slot = shape::slot(k);
      if (slot >= count) return record{{}, slot};
      if constexpr (MayHaveSegments) {
        const key joined{detail::from_bytes<words_of<typename Order::key>>(key_at(slot)),
                         segments.are_several ? segments.begin_of(slot) : 0};
        return record{detail::from_bytes<words_of<key>>(joined), slot};
      } else {
        return record{detail::from_bytes<words_of<key>>(key_at(slot)), slot};
      }
    });
    const team_t<typename shape::block> team{};
    const call_memory<scratch_span> memory{{shared.merging, sizeof(shared.merging)}, {}};
    const auto target = cohort::arrangement_of<shape::items>(team, valid{count});
    detail::merge_sort<first_runs::threads>(team, memory,
                                            user_order<key, key_less_by<Order>, false>{{order}, false, count}, own,
                                            target, ceil_div(count, shape::warp_rows) * warp_size);

    // A comparison that contradicts itself may have lost rows. No order is right then, so the rows stay where they are.
    if (!detail::has_each_record_once(team, memory, own, target)) return shape::keep_order(shared.origins);
    COHORT_UNROLL
    for (unsigned k = 0; k < shape::items; ++k) shared.origins[target.position(k)] = origin::of(own[k].tag);
    shape::sync();
    return shared.origins;
  }
};

// Sorts the samples of a bucket, as `tile_sort` sorts a tile.
template <class Order>
struct sample_sorter : tile_sort<Order, false> {};

// Samples seldom fill a tile, and the merge sort would leave most threads idle. So those that can only be compared take
// a bitonic sort of their origins.
template <class Order>
  requires(!Order::has_code)
struct sample_sorter<Order> {
  using shape = typename tile_sort<Order, false>::shape;

  struct storage {
    alignas(16) origin origins[shape::rows];
  };

  template <class KeyAt>
  COHORT_DEVICE static const origin* run(const Order& order, storage& shared, unsigned count, KeyAt key_at,
                                         const only_segment& /*segments*/) {
    origin* const origins = shared.origins;
    shape::keep_order(origins);
    COHORT_NO_UNROLL
    for (unsigned length = 1; length < count; length *= 2) {
      COHORT_NO_UNROLL
      for (unsigned distance = length; distance > 0; distance /= 2) {
        const unsigned flip = distance == length ? 2 * length - 1 : distance;
        COHORT_NO_UNROLL
        for (unsigned pair = shape::thread(); 2 * pair < count + distance; pair += shape::threads) {
          const unsigned low = 2 * pair - (pair & (distance - 1));
          if ((low ^ flip) >= count) continue;
          const origin earlier{min_of(origins[low].bits, origins[low ^ flip].bits)};
          const origin later{max_of(origins[low].bits, origins[low ^ flip].bits)};
          const bool overtakes = order.before(key_at(later.slot()), key_at(earlier.slot()));
          origins[low] = detail::choose(overtakes, later, earlier);
          origins[low ^ flip] = detail::choose(overtakes, earlier, later);
        }
        shape::sync();
      }
    }
    return origins;
  }
};

}  // namespace cohort::detail
