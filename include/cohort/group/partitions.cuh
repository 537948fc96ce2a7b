// Mappings that split the lanes of a warp by their data. They vote, so all members of the parent must construct the
// group together.
#pragma once

#include <cohort/arch/warp.cuh>
#include <cohort/group/mapping_facts.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// A part that is any set of lanes.
struct lane_part : part {
  unsigned lanes;
};

COHORT_DEVICE lane_part part_of_lanes(unsigned lanes, unsigned lane, unsigned index, unsigned count) {
  return {
      {.index = index, .count = count, .rank = arch::popcount(lanes & low_bits(lane)), .size = arch::popcount(lanes)},
      lanes};
}

template <class T>
concept lane_flag = cuda::std::is_invocable_r_v<bool, const T&, unsigned> ||
                    cuda::std::is_invocable_r_v<bool, const T&> || cuda::std::is_convertible_v<T, bool>;

template <class T>
concept lane_label = integer<T> || cuda::std::is_enum_v<T> || cuda::std::is_pointer_v<T>;

}  // namespace detail

// Two groups: 0 for lanes whose flag is false, 1 for the others. The flag may be a callable, which takes either the
// lane's rank in the parent or no argument.
template <detail::lane_flag Flag>
struct binary_partition {
  Flag flag;
};

template <class Flag>
binary_partition(Flag) -> binary_partition<Flag>;

// One group for each distinct label, numbered in the order of their first lanes.
template <detail::lane_label Label>
struct labeled_partition {
  Label label;
};

template <class Label>
labeled_partition(Label) -> labeled_partition<Label>;

namespace detail {

template <class Flag>
inline constexpr bool special_mapping<binary_partition<Flag>> = true;

template <class Label>
inline constexpr bool special_mapping<labeled_partition<Label>> = true;

struct partition_facts : no_facts {
  static constexpr bool votes = true;
};

template <class Flag, size_t Units>
struct mapping_facts<binary_partition<Flag>, Units> : partition_facts {
  static constexpr size_t count = 2;
};

template <class Label, size_t Units>
struct mapping_facts<labeled_partition<Label>, Units> : partition_facts {};

template <class Mapping>
concept partition = cuda::std::is_base_of_v<partition_facts, mapping_facts<Mapping, dynamic_extent>>;

template <class Flag>
COHORT_DEVICE lane_part split_lanes(const binary_partition<Flag>& mapping, unsigned lanes, unsigned lane) {
  bool flag = false;
  if constexpr (cuda::std::is_invocable_r_v<bool, const Flag&, unsigned>) {
    flag = mapping.flag(arch::popcount(lanes & low_bits(lane)));
  } else if constexpr (cuda::std::is_invocable_r_v<bool, const Flag&>) {
    flag = mapping.flag();
  } else {
    flag = static_cast<bool>(mapping.flag);
  }
  const unsigned flagged = arch::ballot(lanes, flag);
  return part_of_lanes(flag ? flagged : lanes & ~flagged, lane, flag ? 1 : 0, 2);
}

template <class Label>
COHORT_DEVICE lane_part split_lanes(const labeled_partition<Label>& mapping, unsigned lanes, unsigned lane) {
  unsigned alike = 0;
  if constexpr (cuda::std::is_pointer_v<Label>) {
    alike = arch::lanes_matching(lanes, reinterpret_cast<uint64_t>(mapping.label));
  } else {
    alike = arch::lanes_matching(lanes, mapping.label);
  }
  const unsigned first = arch::lowest_bit(alike);
  const unsigned firsts = arch::ballot(lanes, lane == first);
  return part_of_lanes(alike, lane, arch::popcount(firsts & low_bits(first)), arch::popcount(firsts));
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
