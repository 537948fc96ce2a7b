// Chooses the algorithm for a sort in a kernel, and moves the values once the order is known. A team within a warp
// takes a sorting network. A larger team takes the bucket sort where that applies, and otherwise the merge sort.
#pragma once

#include <cohort/sort/buckets.cuh>
#include <cohort/sort/merge.cuh>
#include <cohort/sort/options.cuh>
#include <cohort/vote/any.cuh>

namespace cohort::detail {

// What must follow the keys: nothing, the position that each came from, or arrays of values.
enum class sort_carries : unsigned char { nothing, origins, values };

// What a sort has found: where each key came from.
template <class Team, class Area, class Source, class Target, size_t N>
struct sorted_order {
  Team team;
  Area area;
  Source source;
  Target target;
  cuda::std::array<unsigned, N> origins{};

  // Permutes an array of values as the keys were permuted.
  template <class Values>
  COHORT_DEVICE void move(Values& values) const {
    detail::pull(team, area, values, source, target, [&](unsigned k) { return origins[k]; });
  }
};

// The sort of N `Key`s a thread. `Comparison` is `by` or `absent`, and `Scratch` is `scratch_span` or `absent`.
template <class Team, class Key, size_t N, class Comparison, sort_carries Carries, class Scratch>
struct sorter {
  static constexpr bool needs_origins = Carries != sort_carries::nothing;
  static constexpr bool by_user = !is_same_v<Comparison, absent>;
  using plain_key = conditional_t<by_user, unsigned, Key>;
  using buckets = bucket_sort<Team, plain_key, N>;
  using origins = cuda::std::array<unsigned, N>;

  // A key cannot be rebuilt from its ordered bits if it is -0 or a NaN. If any key is, all the keys are moved like
  // values.
  static constexpr bool may_move_keys = signed_float<plain_key>;
  using full_order = conditional_t<needs_origins || may_move_keys, stable_order<plain_key>, keys_order<plain_key>>;

  using merged = conditional_t<by_user, tagged<Key>, typename full_order::record>;

  static constexpr bool tries_buckets =
      !by_user && Team::kind == reach::warps && Team::contiguous && N > 1 && N* Team::max_size <= buckets::most_keys &&
      (is_same_v<Scratch, scratch_span> ||
       detail::tile_pool_size<typename buckets::layout, Team>() <= static_shared_limit);

  using layout = conditional_t<
      Team::within_warp, permute_layout<unsigned, N>,
      either<merge_layout<merged, N>, conditional_t<tries_buckets, typename buckets::layout, no_scratch>>>;

  // Sorts `keys` from the arrangement of `source` into that of `target`, and returns their `sorted_order`.
  template <class Keys, class Source, class Target, class Memory>
  COHORT_DEVICE static auto run(const Team& team, Keys& keys, const Source& source, const Target& target,
                                [[maybe_unused]] const Comparison& comparison, bool descending, const Memory& memory) {
    [[maybe_unused]] bool exact = true;  // whether every key can be rebuilt from its ordered bits
    cuda::std::array<ordered_t<plain_key>, N> ordered{};
    if constexpr (!by_user) {
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) {
        const Key key = detail::copy_of(detail::item(keys, k));
        const ordered_t<Key> bits = detail::to_ordered(key);
        ordered[k] = source.holds(k) ? detail::invert_if<Key>(bits, descending) : highest_ordered<Key>;
        if constexpr (may_move_keys) {
          const bool is_negative_zero = detail::from_bytes<unsigned_of<sizeof(Key)>>(key) == float_format<Key>::sign;
          exact &= !(source.holds(k) & (is_negative_zero | (bits == highest_ordered<Key>)));
        }
      }
      if constexpr (may_move_keys) exact = !detail::any_thread(team, !exact, memory);
    }

    const auto area = scratch_area<Target>(team, memory);
    sorted_order<Team, remove_cvref_t<decltype(area)>, Source, Target, N> order{team, area, source, target};
    origins& from = order.origins;
    if constexpr (by_user) {
      sort_by_user(team, area, keys, source, target, comparison.less, descending, from);
    } else {
      if constexpr (Team::within_warp && may_move_keys && !needs_origins) {
        if (exact) {
          sort_bits<keys_order<Key>>(team, area, source, target, ordered, from);
        } else {
          sort_bits<full_order>(team, area, source, target, ordered, from);
        }
      } else if (!sorted_in_buckets(team, area, descending, source, target, ordered, from)) {
        sort_bits<full_order>(team, area, source, target, ordered, from);
      }
      if (exact) {
        COHORT_UNROLL
        for (unsigned k = 0; k < N; ++k) {
          if (target.holds(k))
            detail::set_item(keys, k, detail::from_ordered<Key>(detail::invert_if<Key>(ordered[k], descending)));
        }
      } else if constexpr (may_move_keys) {
        order.move(keys);
      }
    }
    return order;
  }

 private:
  // In a warp only values and a change of arrangement need scratch.
  template <class Target, class Memory>
  COHORT_DEVICE static auto scratch_area([[maybe_unused]] const Team& team, [[maybe_unused]] const Memory& memory) {
    if constexpr (!Team::within_warp) {
      return detail::tile_scratch<layout>(team, memory);
    } else if constexpr (Carries == sort_carries::values || Target::stripes > 1) {
      return detail::scratch_for_pull<layout, N>(team, memory);
    } else {
      return absent{};
    }
  }

  template <class... Args>
  COHORT_DEVICE static bool sorted_in_buckets([[maybe_unused]] const Team& team, [[maybe_unused]] Args&&... args) {
    if constexpr (tries_buckets) {
      return team.size() >= warp_size && buckets::run(team, args...);
    } else {
      return false;
    }
  }

  template <class Area, class Order, class Record, class Target>
  COHORT_DEVICE static void sort_records([[maybe_unused]] const Team& team, [[maybe_unused]] const Area& area,
                                         const Order& order, cuda::std::array<Record, N>& records,
                                         const Target& target) {
    if constexpr (!Team::within_warp) {
      constexpr bool by_warps = Team::whole_warps && is_power_of_two(N) && !by_user;
      detail::merge_sort<by_warps ? first_runs::warps : first_runs::threads>(team, area, order, records, target);
    } else {
      detail::sort_lanes(team, order, records);
      if constexpr (Target::stripes > 1) {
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
    if constexpr (!Team::within_warp) {
      if (!detail::has_each_record_once(team, area, records, target)) [[unlikely]] {
        // The comparison contradicts itself, so no order is right, and the keys stay at their positions.
        from = detail::generate<N>([&](unsigned k) { return static_cast<unsigned>(target.position(k)); });
        return detail::pull(team, area, keys, source, target, [&](unsigned k) { return from[k]; });
      }
    }
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (target.holds(k)) detail::set_item(keys, k, records[k].key());
      from[k] = records[k].tag;
    }
  }
};

}  // namespace cohort::detail
