// Adapters that let NVIDIA's levels, hierarchies and launch configurations stand wherever ours do, from CCCL 3.2 on.
#pragma once

#include <cohort/group/hierarchy.cuh>

// <cuda/hierarchy> has host functions, which NVRTC refuses.
#if CCCL_VERSION >= 3002000 && !defined(COHORT_SIMULATOR) && !defined(__CUDACC_RTC__)
#include <cuda/hierarchy>

namespace cohort::detail {

template <>
struct level_of<cuda::thread_level> : level_of<thread_level> {};
template <>
struct level_of<cuda::warp_level> : level_of<warp_level> {};
template <>
struct level_of<cuda::block_level> : level_of<block_level> {};
template <>
struct level_of<cuda::cluster_level> : level_of<cluster_level> {};
template <>
struct level_of<cuda::grid_level> : level_of<grid_level> {};

// The extents of `Unit`s in a `Level` of NVIDIA's hierarchy, as our `Dims`.
template <template <size_t, size_t, size_t> class Dims, class Unit, class Level, class Hierarchy>
struct cccl_dims {
  using type = Dims<dynamic_extent, dynamic_extent, dynamic_extent>;
};

template <template <size_t, size_t, size_t> class Dims, class Unit, class Level, class Hierarchy>
  requires(Hierarchy::template has_level<Level>())
struct cccl_dims<Dims, Unit, Level, Hierarchy> {
  using extents = decltype(Unit{}.extents(Level{}, cuda::std::declval<const Hierarchy&>()));
  using type = Dims<extents::static_extent(0), extents::static_extent(1), extents::static_extent(2)>;
};

template <class Level, class Unit, class... Levels>
struct hierarchy_of<Level, cuda::hierarchy<Unit, Levels...>> {
  using source = cuda::hierarchy<Unit, Levels...>;
  using type = hierarchy<typename cccl_dims<grid_dims, cuda::block_level, cuda::grid_level, source>::type,
                         typename cccl_dims<cluster_dims, cuda::block_level, cuda::cluster_level, source>::type,
                         typename cccl_dims<block_dims, cuda::thread_level, cuda::block_level, source>::type>;
};

// A launch configuration, recognised by its members so that <cuda/launch> need not be included.
template <class Level, class Config>
  requires(!group<Config>) && requires(const Config& config) { config.hierarchy(); }
struct hierarchy_of<Level, Config>
    : hierarchy_of<Level, remove_cvref_t<decltype(cuda::std::declval<const Config&>().hierarchy())>> {};

}  // namespace cohort::detail
#endif
