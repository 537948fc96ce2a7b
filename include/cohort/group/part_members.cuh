// The members of a part of a group, and `divide`, which finds them by applying a mapping. level_members.cuh lists the
// interface.
#pragma once

#include <cohort/group/levels.cuh>
#include <cohort/group/partitions.cuh>

namespace cohort::detail {

// What a user promises by naming a synchronizer, where the types cannot tell. Checked builds verify it.
enum class promise : unsigned char { nothing, one_warp, whole_warps };

// The members of `Part` of `Parent`, counted in `Unit`s. The constants work out at compile time where the threads lie,
// from the `Facts` of the mapping and the parent's own constants. A flag may be false where the property does hold,
// which only costs a slower path.
template <class Unit, class Parent, class Part, class Facts, promise Promise>
struct part_members {
  using hierarchy_type = typename Parent::hierarchy_type;
  using shape = typename Parent::shape;
  using index_type = typename Parent::index_type;
  using unit_type = Unit;
  using unit_members = level_members<Unit, hierarchy_type>;

  // 1. What it is counted in.
  static constexpr bool of_threads = is_same_v<Unit, thread_level>;
  static constexpr bool of_warps = is_same_v<Unit, warp_level>;
  static constexpr bool of_lanes = is_same_v<Part, lane_part>;
  // Whether every unit has `unit_threads` threads, which a short last warp does not. A cluster or grid may be counted
  // in warps only if none is short.
  static constexpr bool full_units = !of_warps || Parent::full_warps || !Parent::within_block;
  static constexpr size_t unit_threads = of_warps ? warp_size : unit_members::template static_count<thread_level>;

  // 2. How large it is. `span` is its number of threads if no warp is short.
  static constexpr size_t span = extent_product(Facts::size, unit_threads);

  template <class Lower>
  static constexpr size_t static_count =
      is_same_v<Lower, Unit> ? Facts::size
      : Facts::whole         ? Parent::template static_count<Lower>
      : of_warps             ? (full_units ? span : dynamic_extent)
                             : extent_product(Facts::size, unit_members::template static_count<Lower>);

  static constexpr bool whole_block = Parent::whole_block && Facts::whole;
  static constexpr bool whole_cluster = false;
  static constexpr bool whole_grid = false;
  static constexpr bool of_adjacent_blocks = is_same_v<Unit, block_level> && Facts::contiguous;
  static constexpr bool cluster_blocks = Parent::cluster_blocks && of_adjacent_blocks;
  static constexpr bool grid_blocks = Parent::grid_blocks && of_adjacent_blocks;
  static constexpr bool within_block = Parent::within_block;
  static constexpr auto max_size = static_cast<unsigned>(
      min_of(min_of(span, Parent::max_size), Promise == promise::one_warp ? warp_size : largest_block));

  // 3. Where it starts. `in_runs` says that consecutive ranks are consecutive threads, at least to the end of a warp.
  // The first thread's rank in the block is then a multiple of whatever divides both the parent's start and the part's
  // offset in the parent.
  static constexpr bool in_runs = Facts::contiguous && (Parent::contiguous || Parent::whole_warps);
  static constexpr size_t alignment =
      in_runs && within_block && (of_threads || of_warps)
          ? gcd(Parent::contiguous ? Parent::alignment : warp_size, unit_threads* Facts::alignment)
      : of_warps ? warp_size
                 : 1;

  // 4. Whether it lies in one warp. It does if it has at most 32 threads and starts either at a multiple of its size,
  // rounded up to a power of two, or at a known lane that leaves room for it.
  static constexpr bool fits_a_warp =
      max_size == 1 || (max_size <= warp_size && (of_warps || in_runs) &&
                        (alignment % next_power_of_two(max_size) == 0 ||
                         (is_static(Facts::first) && Parent::alignment % warp_size == 0 &&
                          Facts::first % warp_size + max_size <= warp_size)));
  static constexpr bool within_warp =
      within_block && (Parent::within_warp || fits_a_warp || Promise == promise::one_warp);
  static constexpr bool contiguous =
      (Facts::contiguous && Parent::contiguous) || (within_warp && (in_runs || of_warps || max_size == 1));

  // 5. Whether it is whole warps: it is counted in them, or it starts and ends where they do.
  static constexpr bool on_warp_bounds = in_runs && alignment % warp_size == 0 && extent_divides(warp_size, span);
  static constexpr bool whole_warps =
      within_block && (of_warps || Promise == promise::whole_warps || (Parent::whole_warps && Facts::whole) ||
                       (of_threads && on_warp_bounds));
  static constexpr bool full_warps = whole_warps && (Parent::full_warps || (of_threads && on_warp_bounds));

  Parent parent;
  Part part;

  template <class Lower>
  COHORT_DEVICE index_type count() const {
    if constexpr (is_static(static_count<Lower>)) {
      return static_cast<index_type>(static_count<Lower>);
    } else if constexpr (is_same_v<Lower, Unit>) {
      return part.size;
    } else if constexpr (full_units) {
      return part.size * per_unit<Lower>();
    } else {
      // Only the parent's last warp can be short, and it is the last of any part that has it.
      const unsigned last = part.size - 1;
      const unsigned from_last = parent.template count<thread_level>() - part.parent_rank(last) * warp_size;
      return last * warp_size + min_of(from_last, warp_size);
    }
  }

  template <class Lower>
  COHORT_DEVICE index_type rank() const {
    return part.rank * per_unit<Lower>() + unit_members::template rank<Lower>();
  }

  COHORT_DEVICE bool member() const { return part.member; }

  COHORT_DEVICE block_span blocks() const {
    return {parent.blocks().first + static_cast<unsigned>(part.parent_rank(0)),
            static_cast<unsigned>(count<block_level>())};
  }

  COHORT_DEVICE unsigned thread_at(unsigned member_rank) const {
    if constexpr (of_lanes) {
      return shape::thread_rank() / warp_size * warp_size + nth_set_bit(part.lanes, member_rank);
    } else {
      const auto threads = static_cast<unsigned>(per_unit<thread_level>());
      return parent.thread_at(part.parent_rank(member_rank / threads) * threads + member_rank % threads);
    }
  }

  COHORT_DEVICE unsigned lanes() const {
    const unsigned size = count<thread_level>();
    if constexpr (of_lanes) {
      return part.lanes;
    } else if constexpr (contiguous) {
      return low_bits(size) << (thread_at(0) % warp_size);
    } else {
      // Relative to the first member, so that a static stride folds to a constant pattern.
      const unsigned first = thread_at(0);
      unsigned pattern = 1;
      for (unsigned r = 1; r < size; ++r) pattern |= 1U << ((thread_at(r) - first) % warp_size);
      return pattern << (first % warp_size);
    }
  }

  template <class Lower>
  COHORT_DEVICE static index_type per_unit() {
    if constexpr (of_warps && is_same_v<Lower, thread_level>) {
      return warp_size;
    } else {
      return unit_members::template count<Lower>();
    }
  }
};

// The number of groups that a mapping makes of `units` units.
template <class Mapping, class Index>
COHORT_DEVICE Index count_groups(const Mapping& mapping, Index units) {
  return mapping(Index{0}, units).count;
}

// The same for a composed mapping, counting only the groups within the first `limit` outer ones.
template <class Outer, class Inner, class Index>
COHORT_DEVICE Index count_groups(const composed<Outer, Inner>& mapping, Index units, Index limit = ~Index{0}) {
  Index groups = 0;
  for (Index rank = 0; rank < units; ++rank) {
    const auto outer = mapping.outer(rank, units);
    if (!outer.member || outer.rank != 0) continue;
    if (outer.index < limit) groups += detail::count_groups(mapping.inner, static_cast<Index>(outer.size));
    if constexpr (mapping_facts<Outer, dynamic_extent>::contiguous) rank += outer.size - 1;
  }
  return groups;
}

// The type that `divide` returns. Types are spelled out here and in the synchronizers, because the host names groups to
// size their scratch, and nvcc's host pass cannot deduce a type from the body of a device function.
template <class Unit, promise Promise, class Parent, class Mapping>
struct divided {
  using facts = mapping_facts<Mapping, Parent::template static_count<Unit>>;
  using index_type = typename Parent::index_type;
  using part_type = decltype(cuda::std::declval<const Mapping&>()(index_type{}, index_type{}));
  using type = part_members<Unit, Parent, part_type, facts, Promise>;
};

template <class Unit, promise Promise, class Parent, partition Mapping>
struct divided<Unit, Promise, Parent, Mapping> {
  static_assert(Parent::within_warp && is_same_v<Unit, thread_level>,
                "cohort: a partition splits the threads of one warp; pass gpu_thread and a parent such as this_warp "
                "or tile<32>");
  using type = part_members<Unit, Parent, lane_part, mapping_facts<Mapping, dynamic_extent>, Promise>;
};

template <class Unit, promise Promise, class Parent, class Mapping>
using divided_t = typename divided<Unit, Promise, Parent, Mapping>::type;

template <class Unit, promise Promise, class Parent, class Outer, class Inner>
struct divided<Unit, Promise, Parent, composed<Outer, Inner>>
    : divided<Unit, Promise, divided_t<Unit, promise::nothing, Parent, Outer>, Inner> {};

// The calling thread's part of `parent`. A thread outside the parent gets a part that it is not a member of.
template <class Unit, promise Promise, class Parent, class Mapping>
COHORT_DEVICE divided_t<Unit, Promise, Parent, Mapping> divide(const Parent& parent, const Mapping& mapping) {
  if constexpr (partition<Mapping>) {
    const unsigned lane = Parent::shape::thread_rank() % warp_size;
    lane_part found{{.member = false}, 1U << lane};
    if (parent.member()) found = detail::split_lanes(mapping, parent.lanes(), lane);
    return {parent, found};
  } else {
    COHORT_CHECK((Parent::within_block || !is_same_v<Unit, warp_level> || Parent::shape::block_size() % warp_size == 0),
                 "to count a cluster or grid in warps, launch blocks whose size is a multiple of 32");
    typename divided<Unit, Promise, Parent, Mapping>::part_type found{};
    found.member = false;
    if (parent.member()) {
      const auto rank = parent.template rank<Unit>();
      const auto units = parent.template count<Unit>();
      found = mapping(rank, units);
      COHORT_CHECK(
          !found.member || (found.index < found.count && found.rank < found.size &&
                            found.parent_rank(found.rank) == rank && found.parent_rank(found.size - 1) < units &&
                            (found.rank == 0 || found.parent_rank(found.rank - 1) < rank)),
          "a mapping returned a part that does not hold the caller; it needs index < count, rank < size, and "
          "a parent_rank that ascends, stays inside the parent and gives the caller's rank");
    }
    return {parent, found};
  }
}

// The same for a composed mapping.
template <class Unit, promise Promise, class Parent, class Outer, class Inner>
COHORT_DEVICE divided_t<Unit, Promise, Parent, composed<Outer, Inner>> divide(const Parent& parent,
                                                                              const composed<Outer, Inner>& mapping) {
  using facts = mapping_facts<composed<Outer, Inner>, Parent::template static_count<Unit>>;
  using index_type = typename Parent::index_type;
  const auto outer = detail::divide<Unit, promise::nothing>(parent, mapping.outer);
  auto inner = detail::divide<Unit, Promise>(outer, mapping.inner);
  if (!parent.member()) return inner;

  // So far each inner group is numbered within its outer group. Renumber them across all the outer groups.
  index_type before = 0;
  index_type total = 0;
  if constexpr (is_static(facts::inner::count)) {
    before = outer.part.index * static_cast<index_type>(facts::inner::count);
    total = outer.part.count * static_cast<index_type>(facts::inner::count);
  } else if constexpr (facts::votes) {
    static_assert(Parent::within_warp,
                  "cohort: these groups cannot be numbered across warps, as their number depends on the data; make the "
                  "partition from a parent such as this_warp or tile<32>");
    // The first lane of each outer group tells the others that group's index and how many inner groups it has.
    const unsigned lanes = parent.lanes();
    for (unsigned roots = arch::ballot(lanes, outer.member() && outer.part.rank == 0); roots != 0; roots &= roots - 1) {
      const unsigned told = arch::shuffle<arch::lane_move::index>(lanes, outer.part.index << 16 | inner.part.count,
                                                                  arch::lowest_bit(roots), warp_size);
      total += told & 0xffff;
      if (told >> 16 < outer.part.index) before += told & 0xffff;
    }
  } else if constexpr (facts::outer::equal_sizes) {
    const index_type each = detail::count_groups(mapping.inner, static_cast<index_type>(outer.part.size));
    before = outer.part.index * each;
    total = outer.part.count * each;
  } else {
    before = detail::count_groups(mapping, parent.template count<Unit>(), static_cast<index_type>(outer.part.index));
    total = detail::count_groups(mapping, parent.template count<Unit>());
  }
  inner.part.index += before;
  inner.part.count = total;
  return inner;
}

}  // namespace cohort::detail
