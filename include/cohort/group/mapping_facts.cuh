// What is known at compile time about the groups that each mapping makes.
#pragma once

#include <cohort/group/mappings.cuh>

namespace cohort::detail {

// The defaults, which claim nothing, and are all that is known of a user's mapping. `size` is the units in each group,
// `count` is the number of groups, and `first` is the rank in the parent of a group's first unit.
struct no_facts {
  static constexpr size_t size = dynamic_extent;
  static constexpr size_t count = dynamic_extent;
  static constexpr size_t first = dynamic_extent;
  static constexpr size_t alignment = 1;     // divides `first`; 0 if that is 0
  static constexpr bool contiguous = false;  // each group is consecutive units of the parent
  static constexpr bool equal_sizes = false;
  static constexpr bool leaves_rest = false;  // some units may be in no group
  static constexpr bool whole = false;        // the one group is the parent
  static constexpr bool votes = false;        // the groups depend on the lanes' data
};

// The facts of a mapping that is applied to a parent of `Units` units.
template <class Mapping, size_t Units>
struct mapping_facts : no_facts {};

// The facts of a mapping that makes one group, of `Count` consecutive units from rank `First` on.
template <size_t First, size_t Count, size_t Units>
struct run_facts : no_facts {
  static_assert(!is_static(Count) || !is_static(Units) || First + Count <= Units,
                "cohort: take and slice must stay inside the parent; ask for fewer units");
  static constexpr size_t size = Count;
  static constexpr size_t count = 1;
  static constexpr size_t first = First;
  static constexpr size_t alignment = First;
  static constexpr bool contiguous = true;
  static constexpr bool equal_sizes = true;
  static constexpr bool whole = is_static(Count) && Count == Units;
  static constexpr bool leaves_rest = !whole;
};

template <size_t Units>
struct mapping_facts<identity_mapping, Units> : run_facts<0, Units, Units> {
  static constexpr bool whole = true;
  static constexpr bool leaves_rest = false;
};

template <size_t N, size_t Units>
struct mapping_facts<take<N>, Units> : run_facts<0, N, Units> {};

template <size_t First, size_t Count, size_t Units>
struct mapping_facts<slice<First, Count>, Units> : run_facts<First, Count, Units> {};

template <size_t N, class Rest, size_t Units>
struct mapping_facts<group_by<N, Rest>, Units> : no_facts {
  static constexpr bool known = is_static(N) && is_static(Units);
  static constexpr bool divides = known && Units % N == 0;
  static_assert(!known || divides || !is_same_v<Rest, exhaustive_t>,
                "cohort: the group size does not divide the parent's; choose one that does, or pass non_exhaustive or "
                "ragged to group_by");
  static constexpr bool equal_sizes = divides || !is_same_v<Rest, ragged_t>;
  static constexpr size_t size = equal_sizes ? N : dynamic_extent;
  static constexpr size_t count = !known ? dynamic_extent : equal_sizes ? Units / N : ceil_div(Units, N);
  static constexpr size_t alignment = is_static(N) ? N : 1;
  static constexpr bool contiguous = true;
  static constexpr bool leaves_rest = !divides && is_same_v<Rest, non_exhaustive_t>;
  static constexpr bool whole = known && N == Units;
};

template <class Sizes>
inline constexpr size_t listed_sizes = dynamic_extent;

template <class Size, size_t Count>
inline constexpr size_t listed_sizes<cuda::std::array<Size, Count>> = Count;

template <class Size, size_t Count>
inline constexpr size_t listed_sizes<cuda::std::span<Size, Count>> = Count;

template <class Sizes, class Rest, size_t Units>
struct mapping_facts<group_as<Sizes, Rest>, Units> : no_facts {
  static constexpr size_t count = listed_sizes<Sizes>;
  static constexpr bool contiguous = true;
  static constexpr bool leaves_rest = is_same_v<Rest, non_exhaustive_t>;
};

template <size_t N, size_t Units>
struct mapping_facts<stride_by<N>, Units> : no_facts {
  static constexpr bool known = is_static(N) && is_static(Units);
  static constexpr bool equal_sizes = known && Units % N == 0;
  static constexpr size_t size = equal_sizes ? Units / N : dynamic_extent;
  static constexpr size_t count = known ? min_of(N, Units) : dynamic_extent;
};

template <class Outer, class Inner, size_t Units>
struct mapping_facts<composed<Outer, Inner>, Units> : no_facts {
  using outer = mapping_facts<Outer, Units>;
  using inner = mapping_facts<Inner, outer::size>;
  static constexpr size_t size = inner::size;
  static constexpr size_t count = extent_product(outer::count, inner::count);
  static constexpr bool leaves_rest = outer::leaves_rest || inner::leaves_rest;
  static constexpr bool whole = outer::whole && inner::whole;
  static constexpr bool votes = outer::votes || inner::votes;
};

}  // namespace cohort::detail
