// Mappings say how a parent's units are divided into groups. Those here use arithmetic alone; partitions.cuh has those
// that vote.
//
// A mapping is a function object: given a unit's rank and the number of units in the parent, it returns that unit's
// `part`. Every unit of one part must describe it alike, and members keep the parent's order.
#pragma once

#include <cohort/base/checks.cuh>
#include <cohort/group/concepts.cuh>
#include <cuda/std/array>

namespace cohort::inline COHORT_ABI {

// What a mapping returns: the group that one unit is in, and its place there. For members that are not evenly spaced,
// derive from it and define your own `parent_rank`.
template <class Index>
struct basic_part {
  Index index = 0;     // which of the groups this is
  Index count = 1;     // how many groups there are
  Index rank = 0;      // this unit's rank in the group
  Index size = 1;      // units in the group
  Index first = 0;     // the rank in the parent of member 0
  Index stride = 1;    // the distance in the parent between members
  bool member = true;  // false for a unit that is in no group

  [[nodiscard]] COHORT_CONSTEXPR Index parent_rank(Index member_rank) const { return first + member_rank * stride; }
};

using part = basic_part<unsigned>;

// What becomes of the units that are left when the size does not divide. By default there must be none.
struct non_exhaustive_t {};  // they are in no group
struct ragged_t {};          // they are one smaller group
COHORT_CONSTANT non_exhaustive_t non_exhaustive{};
COHORT_CONSTANT ragged_t ragged{};

namespace detail {

struct exhaustive_t {};

template <class T>
concept remainder_rule = is_same_v<T, exhaustive_t> || is_same_v<T, non_exhaustive_t> || is_same_v<T, ragged_t>;

template <class M>
concept part_function = requires(const M& mapping) {
  mapping(0U, 1U).parent_rank(0U);
  mapping(0U, 1U).member;
};

// True of a mapping that is not a function object: a partition or a composition. group/part_members.cuh applies those.
template <class M>
inline constexpr bool special_mapping = false;

// The part that consists of `size` consecutive units from rank `first` on.
template <class Index>
COHORT_DEVICE basic_part<Index> run_of_units(Index rank, Index first, Index size) {
  return {.rank = rank - first, .size = size, .first = first, .member = rank - first < size};
}

// A number of units that is either in the type or given at run time.
template <size_t N>
class unit_count {
  static_assert(N > 0, "cohort: a group holds at least one unit");

 public:
  unit_count() = default;

 protected:
  template <class Index>
  COHORT_CONSTEXPR static Index units() {
    return N;
  }
};

template <>
class unit_count<dynamic_extent> {
 public:
  template <integer N>
  COHORT_CONSTEXPR explicit unit_count(N n) : n_(is_negative(n) ? 0 : as_count(n)) {}

 protected:
  template <class Index>
  COHORT_DEVICE Index units() const {
    COHORT_CHECK(n_ > 0 && n_ == static_cast<Index>(n_), "a group holds at least one unit; pass a positive size");
    return static_cast<Index>(n_);
  }

 private:
  uint64_t n_;
};

}  // namespace detail

template <class M>
concept group_mapping = detail::special_mapping<M> || detail::part_function<M>;

// One group: the whole parent.
struct identity_mapping {
  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    return {.rank = rank, .size = units};
  }
};

// Consecutive units, N to a group.
template <detail::size_t N = dynamic_extent, detail::remainder_rule Rest = detail::exhaustive_t>
struct group_by : detail::unit_count<N> {
  group_by() = default;

  template <detail::integer Size>
    requires(N == dynamic_extent)
  COHORT_CONSTEXPR explicit group_by(Size size, Rest /*rest*/ = {}) : detail::unit_count<N>(size) {}

  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    const auto n = this->template units<Index>();
    basic_part<Index> result{.index = rank / n, .count = units / n, .rank = rank % n, .size = n, .first = rank / n * n};
    if constexpr (detail::is_same_v<Rest, detail::exhaustive_t>) {
      COHORT_CHECK(units % n == 0,
                   "the group size does not divide the parent's; choose one that does, or pass non_exhaustive or "
                   "ragged to group_by");
    } else if constexpr (detail::is_same_v<Rest, ragged_t>) {
      result.count = (units - 1) / n + 1;  // rounds up without overflow, however large n is
      result.size = detail::min_of(n, units - result.first);
    } else {
      result.member = result.index < result.count;
    }
    return result;
  }
};

template <detail::integer Size, detail::remainder_rule Rest = detail::exhaustive_t>
group_by(Size, Rest = {}) -> group_by<dynamic_extent, Rest>;

// Consecutive units in groups of the given sizes: group_as{1, 3}, or an array or span of sizes. They must add up to
// the parent's size unless `non_exhaustive` follows the array.
template <class Sizes, detail::remainder_rule Rest = detail::exhaustive_t>
  requires(!detail::integer<Sizes> && !detail::is_same_v<Rest, ragged_t>)
class group_as {
 public:
  template <detail::integer... Size>
  COHORT_CONSTEXPR explicit group_as(Size... sizes) : sizes_{static_cast<unsigned>(sizes)...} {}

  COHORT_CONSTEXPR explicit group_as(const Sizes& sizes, Rest /*rest*/ = {}) : sizes_(sizes) {}

  template <detail::integer Size, detail::size_t Count>
  COHORT_CONSTEXPR explicit group_as(const Size (&sizes)[Count], Rest /*rest*/ = {}) : sizes_{} {
    for (detail::size_t i = 0; i < Count; ++i) sizes_[i] = static_cast<unsigned>(sizes[i]);
  }

  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    basic_part<Index> result{.member = false};
    Index index = 0;
    Index first = 0;
    for (const auto listed : sizes_) {
      const auto size = static_cast<Index>(listed);
      COHORT_CHECK(size > 0 && size <= units - first,
                   "each size in group_as must be positive, and together they must fit in the parent");
      if (rank - first < size) result = {.index = index, .rank = rank - first, .size = size, .first = first};
      ++index;
      first += size;
    }
    COHORT_CHECK((first == units || detail::is_same_v<Rest, non_exhaustive_t>),
                 "the sizes in group_as must add up to the parent's size; correct them, or pass non_exhaustive");
    result.count = index;
    return result;
  }

 private:
  Sizes sizes_;
};

template <detail::integer... Size>
group_as(Size...) -> group_as<cuda::std::array<unsigned, sizeof...(Size)>>;

template <detail::integer Size, detail::size_t Count, detail::remainder_rule Rest = detail::exhaustive_t>
group_as(const Size (&)[Count], Rest = {}) -> group_as<cuda::std::array<unsigned, Count>, Rest>;

// One group: the first N units.
template <detail::size_t N = dynamic_extent>
struct take : detail::unit_count<N> {
  using detail::unit_count<N>::unit_count;

  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    const auto n = this->template units<Index>();
    COHORT_CHECK(n <= units, "take and slice must stay inside the parent; ask for fewer units");
    return detail::run_of_units<Index>(rank, 0, n);
  }
};

template <detail::integer Size>
take(Size) -> take<>;

// One group: `Count` units from rank `First` on.
template <detail::size_t First, detail::size_t Count>
  requires(Count > 0 && Count != dynamic_extent)
struct slice {
  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    COHORT_CHECK(First + Count <= units, "take and slice must stay inside the parent; ask for fewer units");
    return detail::run_of_units<Index>(rank, First, Count);
  }
};

// Units whose ranks are equal modulo N. If N does not divide the parent, the later groups have one unit fewer.
template <detail::size_t N = dynamic_extent>
struct stride_by : detail::unit_count<N> {
  using detail::unit_count<N>::unit_count;

  template <class Index>
  COHORT_DEVICE basic_part<Index> operator()(Index rank, Index units) const {
    const auto n = this->template units<Index>();
    const Index index = rank % n;
    return {.index = index,
            .count = detail::min_of(n, units),
            .rank = rank / n,
            .size = (units - index - 1) / n + 1,
            .first = index,
            .stride = n};
  }
};

template <detail::integer Size>
stride_by(Size) -> stride_by<>;

namespace detail {

// The mapping that applies `outer`, and then `inner` within each of its groups. A longer chain nests in `Inner`, so
// `Outer` is never itself composed.
template <class Outer, class Inner>
struct composed {
  Outer outer;
  Inner inner;
};

template <class Outer, class Inner>
inline constexpr bool special_mapping<composed<Outer, Inner>> = true;

template <class First, class Second>
COHORT_CONSTEXPR auto compose(const First& first, const Second& second) {
  return composed<First, Second>{first, second};
}

template <class Outer, class Inner, class Last>
COHORT_CONSTEXPR auto compose(const composed<Outer, Inner>& chain, const Last& last) {
  return composed<Outer, decltype(compose(chain.inner, last))>{chain.outer, detail::compose(chain.inner, last)};
}

// `a
// b` divides the parent by `a`, and then each of those groups by `b`. The resulting groups are numbered by their index
// under `a` first, and then under `b`.
template <group_mapping First, group_mapping Second>
COHORT_CONSTEXPR auto operator|(const First& first, const Second& second) {
  return detail::compose(first, second);
}

}  // namespace detail

using detail::operator|;

}  // namespace cohort::inline COHORT_ABI
