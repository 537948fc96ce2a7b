// The groups of one unit: the thread, warp, block, cluster or grid that the caller is in.
#pragma once

#include <cohort/group/group_base.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

template <class Level, class Hierarchy>
class this_group : public group_base<Level, Level, level_team<Level, Hierarchy>> {
 public:
  COHORT_DEVICE this_group() : group_base<Level, Level, level_team<Level, Hierarchy>>({}) {
    if constexpr (is_same_v<Level, cluster_level>) {
      static_assert(arch::builds_clusters() || launch_shape<Hierarchy>::cluster::volume == 1,
                    "cohort: no target of this build has clusters, so each block would be taken for one; compile with "
                    "-arch=sm_90 or -arch=native, or say cluster_dims<1>");
      launch_shape<Hierarchy>::require_clusters();
    }
    launch_shape<Hierarchy>::check();
  }

  template <describes<Level> Source>
    requires is_same_v<hierarchy_t<Level, Source>, Hierarchy>
  COHORT_DEVICE explicit this_group(const Source& /*source*/) : this_group() {}
};

}  // namespace detail

// Each is constructed with no argument, from a hierarchy, or from one description such as block_dims<256>().
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define COHORT_DEFINE_THIS_GROUP(name, Level)                \
  template <class Hierarchy = hierarchy<>>                   \
  class name : public detail::this_group<Level, Hierarchy> { \
   public:                                                   \
    using detail::this_group<Level, Hierarchy>::this_group;  \
  };                                                         \
  template <detail::describes<Level> Source>                 \
  name(const Source&)->name<detail::hierarchy_t<Level, Source>>
// NOLINTEND(bugprone-macro-parentheses)

COHORT_DEFINE_THIS_GROUP(this_thread, thread_level);
COHORT_DEFINE_THIS_GROUP(this_warp, warp_level);
COHORT_DEFINE_THIS_GROUP(this_block, block_level);
COHORT_DEFINE_THIS_GROUP(this_cluster, cluster_level);
COHORT_DEFINE_THIS_GROUP(this_grid, grid_level);

#undef COHORT_DEFINE_THIS_GROUP

// The `this_*` group of a level, for code that is generic over levels.
template <hierarchy_level Level, detail::describes<detail::level_t<Level>> Source = hierarchy<>>
COHORT_NODISCARD COHORT_DEVICE auto make_this_group(Level /*level*/, const Source& source = {}) {
  constexpr int height = detail::height_v<Level>;
  if constexpr (height == detail::height_v<thread_level>) {
    return this_thread{source};
  } else if constexpr (height == detail::height_v<warp_level>) {
    return this_warp{source};
  } else if constexpr (height == detail::height_v<block_level>) {
    return this_block{source};
  } else if constexpr (height == detail::height_v<cluster_level>) {
    return this_cluster{source};
  } else {
    return this_grid{source};
  }
}

}  // namespace cohort::inline COHORT_ABI
