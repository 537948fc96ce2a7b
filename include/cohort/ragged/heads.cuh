// The options `heads`, `by_key` and `equal_by`, with which the data marks its own segments by head flags or as runs of
// equal keys, and the code that finds the heads. A head is the first position of a segment.
#pragma once

#include <cohort/ragged/forms.cuh>
#include <cohort/ragged/segmented_scan.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::detail::kinds {
struct equality;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {
namespace detail {

enum class marked_by : unsigned char { flags, keys };

// The base of `heads` and `by_key`, whose `marks` are the flags or keys. An array is held by reference, because it may
// stand for a thread's items or for memory.
template <marked_by How, class Marks>
struct head_option {
  using cohort_option = kinds::heads;
  static constexpr marked_by how = How;

  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE explicit head_option(const Marks& given) : marks(given) {}

  conditional_t<cuda::std::is_array_v<Marks> || is_std_array<Marks>, const Marks&, Marks> marks;

  COHORT_HOST_DEVICE auto from_host() const {
    return head_option<How, memory_t<const Marks>>{detail::as_memory(marks)};
  }
};

}  // namespace detail

// A scan starts again at each position whose flag is set. The flags have the form of the data: a value, items, or
// memory.
template <class Flags>
struct heads : detail::head_option<detail::marked_by::flags, Flags> {
  using detail::head_option<detail::marked_by::flags, Flags>::head_option;
};

template <class Flags>
heads(const Flags&) -> heads<Flags>;

// A scan starts again wherever a key differs from the one before.
template <class Keys>
struct by_key : detail::head_option<detail::marked_by::keys, Keys> {
  using detail::head_option<detail::marked_by::keys, Keys>::head_option;
};

template <class Keys>
by_key(const Keys&) -> by_key<Keys>;

// A run of keys goes on wherever `function(previous, current)` holds. It need be neither symmetric nor transitive.
template <class Function>
struct equal_by {
  using cohort_option = detail::kinds::equality;
  Function function;
};

template <class Function>
equal_by(Function) -> equal_by<detail::function_t<Function>>;

namespace detail {

// The default test for equal keys. Numbers are equal if the sorts take them to be, so consecutive NaNs form one run.
struct same_key {
  template <class Key>
  COHORT_DEVICE bool operator()(const Key& a, const Key& b) const {
    if constexpr (radix_key<Key>) {
      return detail::to_ordered(a) == detail::to_ordered(b);
    } else if constexpr (has_fields<Key>) {
      return fields(a, b, field_indices<Key>{});
    } else if constexpr (requires { detail::as_native(a) == detail::as_native(b); }) {
      return detail::as_native(a) == detail::as_native(b);
    } else {
      static_assert(radix_key<Key>, "cohort: these keys have no operator==; give them one, or pass equal_by{f}");
      return false;
    }
  }

 private:
  template <class Key, size_t... I>
  COHORT_DEVICE bool fields(const Key& a, const Key& b, index_sequence<I...> /*fields*/) const {
    return (static_cast<unsigned>((*this)(cuda::std::get<I>(a), cuda::std::get<I>(b))) & ...) != 0;
  }
};

// Whether a key continues the run of the one that comes before it in the `Order` of a scan.
template <class Function, direction Order>
struct run_test {
  mutable Function function;

  template <class Key>
  COHORT_DEVICE bool operator()(const Key& earlier, const Key& later) const {
    static_assert(takes<Function, Key, Key>, "cohort: the function of equal_by must take two keys");
    return static_cast<bool>(Order == direction::forward ? detail::call(function, earlier, later)
                                                         : detail::call(function, later, earlier));
  }
};

template <direction Order = direction::forward, class... Options>
COHORT_DEVICE auto run_test_in(const Options&... options) {
  auto option = detail::pick<kinds::equality>(options..., equal_by<same_key>{});
  return run_test<decltype(option.function), Order>{option.function};
}

// A mask of a thread's N keys of a warp tile, with a bit set for each that does not continue the run of the key before
// it. The warp tile's first key is compared with `before`. If `starts` is true it is not compared, and its bit is 0.
template <class WarpTile, class Key, size_t N, class Test>
COHORT_DEVICE unsigned key_changes(const WarpTile& warp_tile, const cuda::std::array<Key, N>& keys, const Key& before,
                                   bool starts, const Test& goes_on) {
  const auto earlier = detail::predecessors(warp_tile.lanes, keys, warp_tile.where, before);
  const bool skips_first = starts && warp_tile.lanes.is_root();
  unsigned changes = 0;
  COHORT_UNROLL
  for (unsigned k = 0; k < N; ++k) {
    if (warp_tile.where.holds(k) && (k > 0 || !skips_first) && !goes_on(earlier[k], keys[k])) changes |= 1U << k;
  }
  return changes;
}

// Finds the heads of the runs of keys in a warp tile of a range. The range's first position is a head.
template <class Iterator, class Test>
struct head_finder {
  using key = iterated_t<Iterator>;

  template <unsigned N>
  struct loaded {
    cuda::std::array<key, N> keys;
    key before;
  };

  Iterator first;
  Test goes_on;

  template <unsigned N, class WarpTile>
  COHORT_DEVICE loaded<N> fetch(const WarpTile& warp_tile) const {
    return {detail::read_items<N>(detail::advanced(first, warp_tile.begin), warp_tile.where),
            warp_tile.begin > 0 ? detail::read_element(first, warp_tile.begin - 1) : detail::blank<key>()};
  }

  template <unsigned N, class WarpTile>
  COHORT_DEVICE unsigned heads_in(const WarpTile& warp_tile, const loaded<N>& found) const {
    return detail::key_changes(warp_tile, found.keys, found.before, warp_tile.begin == 0, goes_on) |
           (warp_tile.begin == 0 && warp_tile.lanes.is_root() ? 1 : 0);
  }
};

// Where a scan starts again in a warp tile.
struct restarts {
  unsigned heads;       // a bit for each of the thread's items
  bool ends_warp_tile;  // whether it starts again just after the warp tile
};

// Finds the `restarts` of a warp tile from flags or keys, which are given in the order of the scan. A warp tile never
// reads the marks of an earlier one, because results may have overwritten them. So if it takes the marks on both sides
// of a border to tell whether a segment ends there, the earlier warp tile reads both.
template <marked_by How, direction Order, class Iterator, class Test>
struct restart_finder {
  using mark = iterated_t<Iterator>;

  template <unsigned N>
  struct loaded {
    cuda::std::array<mark, N> marks;
    mark after;
  };

  Iterator first;
  uint64_t count;
  Test goes_on;

  template <unsigned N, class WarpTile>
  COHORT_DEVICE loaded<N> fetch(const WarpTile& warp_tile) const {
    const uint64_t next = min_of(warp_tile.begin + warp_tile.where.count, count - 1);
    return {detail::read_items<N>(detail::advanced(first, warp_tile.begin), warp_tile.where),
            How == marked_by::keys ? detail::read_element(first, next) : detail::blank<mark>()};
  }

  template <unsigned N, class WarpTile>
  COHORT_DEVICE restarts find(const WarpTile& warp_tile, const loaded<N>& found) const {
    if constexpr (How == marked_by::keys) {
      const mark last = detail::item_of_warp_tile(warp_tile, found.marks, warp_tile.where.count - 1);
      return {detail::key_changes(warp_tile, found.marks, found.marks[0], true, goes_on),
              warp_tile.begin + warp_tile.where.count < count && !goes_on(last, found.after)};
    } else {
      auto flags =
          detail::generate<N>([&](unsigned k) { return warp_tile.where.holds(k) && detail::is_set(found.marks[k]); });
      restarts result{0, false};
      if constexpr (Order == direction::backward) {
        // In a backward scan, a flagged position is the last of its segment to be visited, so the next one is the head.
        result.ends_warp_tile = detail::item_of_warp_tile(warp_tile, flags, warp_tile.where.count - 1);
        flags = detail::predecessors(warp_tile.lanes, flags, warp_tile.where, false);
      }
      COHORT_UNROLL
      for (unsigned k = 0; k < N; ++k) result.heads |= flags[k] && warp_tile.where.holds(k) ? 1U << k : 0;
      return result;
    }
  }
};

// Whether each of a thread's items is a head, for a scan of items on any team.
template <direction Order, class Team, class Option, class Test, class Arrangement, class Memory>
COHORT_DEVICE auto heads_of_items(const Team& team, const Option& option, [[maybe_unused]] const Test& goes_on,
                                  const Arrangement& where, const Memory& memory) {
  constexpr unsigned n = Arrangement::stripes * Arrangement::run;
  using marks_type = decltype(option.marks);
  static_assert(item_count<marks_type> == n && !(Option::how == marked_by::flags && bare_pointer<marks_type>),
                "cohort: heads and by_key need a flag or a key for each item");
  if constexpr (Option::how == marked_by::keys) {
    const auto keys = detail::copy_items<n>(option.marks);
    const auto earlier = detail::predecessors<Order>(team, keys, where, keys[0], memory);
    return detail::generate<n>([&](unsigned k) {
      return where.holds(k) && (detail::starts_scan<Order>(where, k) || !goes_on(earlier[k], keys[k]));
    });
  } else {
    auto flags = detail::generate<n>(
        [&](unsigned k) { return where.holds(k) && detail::is_set(detail::item(option.marks, k)); });
    if constexpr (Order == direction::backward) flags = detail::predecessors<Order>(team, flags, where, true, memory);
    return detail::generate<n>([&](unsigned k) { return flags[k] || detail::starts_scan<Order>(where, k); });
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
