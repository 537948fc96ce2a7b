// Chooses among the sorts, and moves the values once the order is known.
#pragma once

#include <cohort/sort/buckets.cuh>
#include <cohort/sort/merge.cuh>
#include <cohort/sort/options.cuh>
#include <cohort/vote.cuh>

namespace cohort::detail {

// The sort of N `Key`s a thread. `Comparison` is `by` or `absent`. `Origins` says whether the caller wants to know
// where each key came from, `Moves` whether it will move values, and `Lent` whether it gave scratch.
template <class Team, class Key, size_t N, class Comparison, bool Origins, bool Moves, bool Lent>
struct sorter {
  static constexpr bool by_user = !is_same_v<Comparison, absent>;
  using plain_key = conditional_t<by_user, unsigned, Key>;
  using buckets = bucket_sort<Team, plain_key, N>;
  using origins = cuda::std::array<unsigned, N>;

  // The ordered bits of -0 and NaN do not give back the key, so where there is one the keys are moved like values.
  static constexpr bool may_move_keys = signed_float<plain_key>;
  using full_order = radix_order<plain_key, Origins || may_move_keys>;

  struct merge_need : each_thread<N * sizeof(conditional_t<by_user, tagged<Key>, typename full_order::record>)> {};

  static constexpr bool tries_buckets = !by_user && Team::kind == reach::warps && Team::contiguous && N > 1 &&
                                        N* Team::max_size <= buckets::most_keys &&
                                        (Lent || detail::bulk_pool_size<buckets, Team>() <= static_shared_limit);

  COHORT_CONSTEXPR static size_t bytes(unsigned threads) {
    if (Team::within_warp) return permute_need<unsigned, N>::bytes(threads);
    return greater(merge_need::bytes(threads), tries_buckets ? buckets::bytes(threads) : 0);
  }

  // Sorts `keys` from the layout of `source` into that of `target`, then calls `carry(origins, move)`, where
  // `move(values)` makes an array follow the keys.
  template <class Keys, class Source, class Target, class Memory, class Carry>
  COHORT_DEVICE static void run(const Team& team, Keys& keys, const Source& source, const Target& target,
                                [[maybe_unused]] const Comparison& comparison, bool descending, const Memory& memory,
                                Carry carry) {
    [[maybe_unused]] bool exact = true;
    cuda::std::array<ordered_t<plain_key>, N> ordered{};
    if constexpr (!by_user) {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        const Key key = detail::copy_of(detail::item(keys, k));
        const ordered_t<Key> bits = detail::to_ordered(key);
        ordered[k] = source.holds(k) ? detail::turn<Key>(bits, descending) : highest_ordered<Key>;
        if constexpr (may_move_keys) {
          const bool is_negative_zero = detail::from_bytes<unsigned_of<sizeof(Key)>>(key) == float_format<Key>::sign;
          exact &= !(source.holds(k) & (is_negative_zero | (bits == highest_ordered<Key>)));
        }
      }
      if constexpr (may_move_keys) exact = !detail::any_thread(team, !exact, memory);
    }

    const auto area = scratch_area<Target>(team, memory);
    origins from{};
    const auto move = [&](auto& values) {
      detail::pull(team, area, values, source, target, [&](unsigned k) { return from[k]; });
    };
    if constexpr (by_user) {
      sort_by_user(team, area, keys, source, target, comparison.less, descending, from);
    } else {
      if constexpr (Team::within_warp && may_move_keys && !Origins) {
        if (exact) {
          sort_bits<radix_order<Key, false>>(team, area, source, target, ordered, from);
        } else {
          sort_bits<full_order>(team, area, source, target, ordered, from);
        }
      } else if (!sorted_in_buckets(area, descending, source, target, ordered, from)) {
        sort_bits<full_order>(team, area, source, target, ordered, from);
      }
      if (exact) {
        COHORT_UNROLL
        for (unsigned k = 0; k < N; ++k) {
          if (target.holds(k))
            detail::set_item(keys, k, detail::from_ordered<Key>(detail::turn<Key>(ordered[k], descending)));
        }
      } else if constexpr (may_move_keys) {
        move(keys);
      }
    }
    carry(from, move);
  }

 private:
  // In a warp only values and a change of layout need scratch.
  template <class Target, class Memory>
  COHORT_DEVICE static auto scratch_area([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (!Team::within_warp) {
      return detail::bulk<sorter>(team, memory);
    } else if constexpr (Moves || Target::rows > 1) {
      return detail::bulk_for_pull<sorter, N>(team, memory);
    } else {
      return absent{};
    }
  }

  template <class Area, class... Args>
  COHORT_DEVICE static bool sorted_in_buckets([[maybe_unused]] const Area& area, [[maybe_unused]] Args&&... args) {
    if constexpr (tries_buckets) {
      return area.team.size() % warp_size == 0 && buckets::run(area, args...);
    } else {
      return false;
    }
  }

  template <class Area, class Order, class Record, class Target>
  COHORT_DEVICE static void sort_records([[maybe_unused]] const Team& team, [[maybe_unused]] const Area& area,
                                         const Order& order, cuda::std::array<Record, N>& records,
                                         const Target& target) {
    if constexpr (!Team::within_warp) {
      detail::merge_sort<Team::whole_warps && is_power_of_two(N) && !by_user>(area, order, records, target);
    } else {
      detail::sort_lanes(team, order, records);
      if constexpr (Target::rows > 1) {
        detail::pull(team, area, records, target.template as<0>(), target,
                     [&](unsigned k) { return target.position(k); });
      }
    }
  }

  template <class Order, class Area, class Source, class Target, class Ordered>
  COHORT_DEVICE static void sort_bits(const Team& team, const Area& area, const Source& source, const Target& target,
                                      Ordered& ordered, origins& from) {
    cuda::std::array<typename Order::record, N> records;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) records[k] = Order::make(ordered[k], source.position(k));
    sort_records(team, area, Order{}, records, target);
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      ordered[k] = Order::key(records[k]);
      from[k] = Order::tag(records[k]);
    }
  }

  template <class Area, class Keys, class Source, class Target, class Less>
  COHORT_DEVICE static void sort_by_user(const Team& team, const Area& area, Keys& keys, const Source& source,
                                         const Target& target, const Less& less, bool descending, origins& from) {
    cuda::std::array<tagged<Key>, N> records;
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k)
      records[k] = {detail::from_bytes<words_of<Key>>(detail::copy_of(detail::item(keys, k))), source.position(k)};
    sort_records(team, area, user_order<Key, Less, Source::full>{less, descending, source.count}, records, target);
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (target.holds(k)) detail::set_item(keys, k, records[k].key());
      from[k] = records[k].tag;
    }
  }
};

}  // namespace cohort::detail
