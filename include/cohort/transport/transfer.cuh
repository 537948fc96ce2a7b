// Loading and storing a thread's items. A run is the items that an arrangement puts at consecutive positions, and it
// moves in vector accesses where the alignment allows.
#pragma once

#include <cohort/base/convert.cuh>
#include <cohort/transport/lanes.cuh>
#include <cohort/transport/walk.cuh>

namespace cohort::detail {

template <class Iterator>
inline constexpr bool is_writable_pointer =
    cuda::std::is_pointer_v<Iterator> && !cuda::std::is_const_v<cuda::std::remove_pointer_t<Iterator>>;

// Whether runs of `Run` elements can move in accesses wider than one element, given an aligned start.
template <class Iterator, size_t Run>
inline constexpr bool runs_vectorise = cuda::std::is_pointer_v<Iterator> &&
                                       !cuda::std::is_volatile_v<cuda::std::remove_pointer_t<Iterator>> &&
                                       alignof(cell<Run * sizeof(iterated_t<Iterator>)>) >
                                           alignof(iterated_t<Iterator>);

template <size_t N, size_t... I, class... Fields, class Arrangement>
COHORT_DEVICE cuda::std::array<cuda::std::tuple<iterated_t<Fields>...>, N> read_items(
    const zipped<index_sequence<I...>, Fields...>& first, const Arrangement& where);

// Loads the elements at this thread's positions. Items past the count are blank (all zero bytes). Here and below, the
// length of an incomplete run is made opaque, so that the compiler keeps the tests of it in the slow path.
template <size_t N, class Iterator, class Arrangement>
COHORT_DEVICE auto read_items(const Iterator& first, const Arrangement& where) {
  constexpr unsigned run = Arrangement::run;
  using T = iterated_t<Iterator>;
  if constexpr (is_transformed<Iterator>) {
    return detail::seen_where(first, detail::read_items<N>(first.source, where), where);
  } else if constexpr (runs_vectorise<Iterator, run>) {
    // Runs stay packed until the branches below have joined. Otherwise narrow elements would each take a register.
    using packed = cell<run * sizeof(T)>;
    const bool aligned = detail::is_aligned(first, alignof(packed));
    const auto read_run = [&](unsigned begin) { return detail::read_cell<packed>(first + where.position(begin)); };
    cuda::std::array<packed, N / run> runs{};
    if (aligned && where.count % run == 0) [[likely]] {
      COHORT_UNROLL
      for (unsigned begin = 0; begin < N; begin += run) {
        if (where.holds(begin)) runs[begin / run] = read_run(begin);
      }
    } else {
      COHORT_UNROLL
      for (unsigned begin = 0; begin < N; begin += run) {
        if (aligned && where.holds(begin + run - 1)) {
          runs[begin / run] = read_run(begin);
        } else {
          const T* from = first + where.position(begin);
          const unsigned held = arch::opaque(where.held_from(begin));
          runs[begin / run] = detail::from_bytes<packed>(detail::generate<run>(
              [&](unsigned k) { return k < held ? detail::copy_of(from[k]) : detail::blank<T>(); }));
        }
      }
    }
    return detail::from_bytes<cuda::std::array<T, N>>(runs);
  } else {
    auto found = detail::blank<cuda::std::array<T, N>>();
    COHORT_UNROLL
    for (unsigned k = 0; k < N; ++k) {
      if (where.holds(k)) detail::overwrite(found[k], detail::read_element(first, where.position(k)));
    }
    return found;
  }
}

template <size_t N, size_t... I, class... Fields, class Arrangement>
COHORT_DEVICE cuda::std::array<cuda::std::tuple<iterated_t<Fields>...>, N> read_items(
    const zipped<index_sequence<I...>, Fields...>& first, const Arrangement& where) {
  return detail::zip_items(detail::read_items<N>(detail::field_of<I>(first), where)...);
}

// Field I of each item, for a zip of `Tuple`s.
template <size_t I, class Tuple, class Items>
COHORT_DEVICE auto field_of_items(const Items& data) {
  detail::require_same_fields<Tuple, element_t<Items>>();
  if constexpr (field_count<Tuple> == field_count<element_t<Items>>) {
    return detail::generate<item_count<Items>>([&](unsigned k) { return cuda::std::get<I>(detail::item(data, k)); });
  } else {
    return detail::blank<cuda::std::array<field_t<I, Tuple>, item_count<Items>>>();
  }
}

template <class Iterator, class T>
COHORT_DEVICE void write_element(const Iterator& first, uint64_t at, const T& value) {
  using target = decltype(first[0]);
  static_assert(!cuda::std::is_const_v<cuda::std::remove_reference_t<target>>,
                "cohort: the destination is const; pass memory that can be written");
  if constexpr (cuda::std::is_array_v<cuda::std::remove_reference_t<target>>) {
    const auto converted = detail::convert<copyable_t<target>>(value);
    detail::copy_bytes(first + at, __builtin_addressof(converted), sizeof(converted));
  } else if constexpr (cuda::std::is_reference_v<target>) {
    first[static_cast<cuda::std::ptrdiff_t>(at)] = detail::convert<remove_cvref_t<target>>(value);
  } else if constexpr (number<T> && number<iterated_t<Iterator>>) {
    first[static_cast<cuda::std::ptrdiff_t>(at)] = detail::convert<iterated_t<Iterator>>(value);
  } else {
    first[static_cast<cuda::std::ptrdiff_t>(at)] = value;
  }
}

template <size_t... I, class... Fields, class T>
COHORT_DEVICE void write_element(const zipped<index_sequence<I...>, Fields...>& first, uint64_t at, const T& value) {
  using tuple = cuda::std::tuple<iterated_t<Fields>...>;
  (detail::write_element(detail::field_of<I>(first), at, detail::field_of_items<I, tuple>(value)[0]), ...);
}

// A reverse iterator: its element i is `base[last - i]`.
template <class Iterator>
struct reversed {
  using value_type = iterated_t<Iterator>;

  Iterator base;
  uint64_t last;

  COHORT_DEVICE value_type operator[](cuda::std::ptrdiff_t at) const { return detail::read_element(base, last - at); }
  COHORT_DEVICE reversed operator+(cuda::std::ptrdiff_t count) const { return {base, last - count}; }
};

template <class Iterator, class T>
COHORT_DEVICE void write_element(const reversed<Iterator>& first, uint64_t at, const T& value) {
  detail::write_element(first.base, first.last - at, value);
}

// Writes the single result of a call. The result may be blank, so a class's own operator= is bypassed.
template <class Iterator, class T>
COHORT_DEVICE void write_result(const Iterator& first, const T& value) {
  if constexpr (is_writable_pointer<Iterator> && cuda::std::is_class_v<cuda::std::remove_pointer_t<Iterator>>) {
    detail::overwrite(*first, detail::convert<iterated_t<Iterator>>(value));
  } else {
    detail::write_element(first, 0, value);
  }
}

// Writes the items for which `wanted(k)` holds to their positions.
template <class Iterator, class Items, class Arrangement, class Wanted>
COHORT_DEVICE void write_items(const Iterator& first, const Items& data, const Arrangement& where, Wanted wanted) {
  constexpr unsigned run = Arrangement::run;
  COHORT_UNROLL
  for (unsigned begin = 0; begin < item_count<Items>; begin += run) {
    if constexpr (is_writable_pointer<Iterator>) {
      if constexpr (runs_vectorise<Iterator, run>) {
        using T = iterated_t<Iterator>;
        bool whole = detail::is_aligned(first, alignof(cell<run * sizeof(T)>));
        COHORT_UNROLL
        for (unsigned k = 0; k < run; ++k) whole = whole && wanted(begin + k);
        if (whole) [[likely]] {
          detail::write_cell(first + where.position(begin),
                             detail::convert_each<T>(detail::copy_items<run>(data, begin)));
          continue;
        }
      }
    }
    COHORT_UNROLL
    for (unsigned k = begin; k < begin + run; ++k) {
      if (wanted(k)) detail::write_element(first, where.position(k), detail::copy_of(detail::item(data, k)));
    }
  }
}

template <size_t... I, class... Fields, class Items, class Arrangement, class Wanted>
COHORT_DEVICE void write_items(const zipped<index_sequence<I...>, Fields...>& first, const Items& data,
                               const Arrangement& where, Wanted wanted) {
  using tuple = cuda::std::tuple<iterated_t<Fields>...>;
  (detail::write_items(detail::field_of<I>(first), detail::field_of_items<I, tuple>(data), where, wanted), ...);
}

// Writes the items that hold data. That takes one test for each run, where `write_items` takes one for each item.
template <class Iterator, class Items, class Arrangement>
COHORT_DEVICE void write_held_items(const Iterator& first, const Items& data, const Arrangement& where) {
  if constexpr (is_writable_pointer<Iterator> && runs_vectorise<Iterator, Arrangement::run>) {
    using T = iterated_t<Iterator>;
    constexpr unsigned run = Arrangement::run;
    const bool aligned = detail::is_aligned(first, alignof(cell<run * sizeof(T)>));
    COHORT_UNROLL
    for (unsigned begin = 0; begin < item_count<Items>; begin += run) {
      if (aligned && where.holds(begin + run - 1)) [[likely]] {
        // Index in whole runs: given the address of an element, the compiler may forget the alignment.
        detail::write_cell(reinterpret_cast<cell<run * sizeof(T)>*>(first) + (begin / run * where.size + where.rank),
                           detail::convert_each<T>(detail::copy_items<run>(data, begin)));
      } else if (where.holds(begin) && !(aligned && where.count % run == 0)) {
        const unsigned held = arch::opaque(where.held_from(begin));
        COHORT_UNROLL
        for (unsigned k = 0; k < run; ++k) {
          if (k < held)
            detail::write_element(first + where.position(begin), k, detail::copy_of(detail::item(data, begin + k)));
        }
      }
    }
  } else {
    detail::write_items(first, data, where, [&](unsigned k) { return where.holds(k); });
  }
}

template <size_t... I, class... Fields, class Items, class Arrangement>
COHORT_DEVICE void write_held_items(const zipped<index_sequence<I...>, Fields...>& first, const Items& data,
                                    const Arrangement& where) {
  using tuple = cuda::std::tuple<iterated_t<Fields>...>;
  (detail::write_held_items(detail::field_of<I>(first), detail::field_of_items<I, tuple>(data), where), ...);
}

// The same, called by the whole team. When blocked items span several vectors, the 16-byte stores of neighbouring lanes
// lie far apart. So if all its items hold data, a warp first transposes the vectors among each two or four lanes, which
// then store consecutive ones.
template <class Team, class Iterator, class Items, class Arrangement>
COHORT_DEVICE void write_all_items([[maybe_unused]] const Team& team, const Iterator& first, const Items& data,
                                   const Arrangement& where) {
  if constexpr (is_writable_pointer<Iterator> && Arrangement::stripes == 1 &&
                (Team::whole_warps || !Team::within_block)) {
    using T = iterated_t<Iterator>;
    using vector = cell<arch::vector_bytes>;
    constexpr unsigned n = item_count<Items>;
    constexpr auto vectors = static_cast<unsigned>(n * sizeof(T) / sizeof(vector));
    constexpr int most_traders = 4;  // lanes in one transposition
    constexpr auto traders = static_cast<unsigned>(gcd(vectors, most_traders));
    if constexpr (runs_vectorise<Iterator, n> && n * sizeof(T) % sizeof(vector) == 0 && traders > 1) {
      const unsigned lane = team.lane();
      if (warp_team<Team>{}.size() == warp_size && detail::is_aligned(first, sizeof(vector)) &&
          (where.rank - lane + warp_size) * n <= where.count) [[likely]] {
        auto held =
            detail::from_bytes<cuda::std::array<vector, vectors>>(detail::convert_each<T>(detail::copy_items<n>(data)));
        detail::transpose_lanes<traders>(lane, held);
        auto* runs_of_traders = reinterpret_cast<vector*>(first + (where.rank - lane % traders) * n);
        COHORT_UNROLL
        for (unsigned v = 0; v < vectors; ++v)
          runs_of_traders[v % traders * vectors + v / traders * traders + lane % traders] = held[v];
        return;
      }
    }
  }
  detail::write_held_items(first, data, where);
}

}  // namespace cohort::detail
