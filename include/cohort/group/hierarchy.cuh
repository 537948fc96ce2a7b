// Hierarchies, which state what is known at compile time about the shape of the launch.
#pragma once

#include <cohort/arch/launch.cuh>
#include <cohort/base/checks.cuh>
#include <cohort/group/concepts.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

enum class described : unsigned char { block, cluster, grid, block_bound };

// The base of block_dims, cluster_dims, grid_dims and max_block_size.
template <described What, size_t X, size_t Y, size_t Z>
struct description {
  static_assert(X > 0 && Y > 0 && Z > 0, "cohort: every dimension must be at least 1");
  static constexpr described what = What;
  static constexpr size_t x = X;
  static constexpr size_t y = Y;
  static constexpr size_t z = Z;
  static constexpr size_t volume = extent_product(X, extent_product(Y, Z));
};

template <class T>
concept dimensions = is_same_v<decltype(T::what), const described>;

// The one of `Dims` that describes `What`. If there is none, every extent is dynamic.
template <described What, class... Dims>
struct find_description : description<What, dynamic_extent, dynamic_extent, dynamic_extent> {};

template <described What, class First, class... Rest>
struct find_description<What, First, Rest...>
    : conditional_t<First::what == What, First, find_description<What, Rest...>> {};

template <described What, class... Dims>
inline constexpr int times_described = (0 + ... + (Dims::what == What ? 1 : 0));

}  // namespace detail

// Threads in a block, blocks in a cluster and blocks in the grid. A dimension may be `dynamic_extent`.
template <detail::size_t X, detail::size_t Y = 1, detail::size_t Z = 1>
struct block_dims : detail::description<detail::described::block, X, Y, Z> {};

template <detail::size_t X, detail::size_t Y = 1, detail::size_t Z = 1>
struct cluster_dims : detail::description<detail::described::cluster, X, Y, Z> {};

template <detail::size_t X, detail::size_t Y = 1, detail::size_t Z = 1>
struct grid_dims : detail::description<detail::described::grid, X, Y, Z> {};

// A bound on a block size that is chosen at run time. It sizes automatic scratch.
template <detail::size_t Threads>
struct max_block_size : detail::description<detail::described::block_bound, Threads, 1, 1> {};

// A set of the descriptions above, in any order. Whatever it leaves out is read at run time.
template <detail::dimensions... Dims>
struct hierarchy {
  static_assert(((detail::times_described<Dims::what, Dims...> == 1) && ...),
                "cohort: a hierarchy describes each level once; remove the repeated one");

  hierarchy() = default;

  // A template, or hierarchy<> would declare two default constructors, on which nvcc 13.0 can crash.
  template <class = void>
    requires(sizeof...(Dims) > 0)
  COHORT_CONSTEXPR explicit hierarchy(Dims... /*dims*/) {}
};

template <detail::dimensions... Dims>
hierarchy(Dims...) -> hierarchy<Dims...>;

namespace detail {

// Maps any type that may describe a `Level` to our hierarchy. group/cccl.cuh and cooperative_groups.cuh add NVIDIA's
// types.
template <class Level, class Source>
struct hierarchy_of {};

template <class Level, class... Dims>
struct hierarchy_of<Level, hierarchy<Dims...>> {
  using type = hierarchy<Dims...>;
};

template <class Level, dimensions Dims>
struct hierarchy_of<Level, Dims> {
  using type = hierarchy<Dims>;
};

template <class Level, class Source>
using hierarchy_t = typename hierarchy_of<Level, remove_cvref_t<Source>>::type;

template <class Source, class Level>
concept describes = requires { typename hierarchy_t<Level, Source>; };

// The sizes and ranks of the launch. They are constants where the hierarchy states them, and otherwise come from the
// hardware's registers.
template <class Hierarchy>
struct launch_shape;

template <class... Dims>
struct launch_shape<hierarchy<Dims...>> {
  using block = find_description<described::block, Dims...>;
  using cluster = find_description<described::cluster, Dims...>;
  using grid = find_description<described::grid, Dims...>;
  static constexpr size_t bound = find_description<described::block_bound, Dims...>::volume;

  static_assert(!is_static(block::volume) || block::volume <= min_of(bound, largest_block),
                "cohort: a block has at most 1,024 threads, and no more than its max_block_size");
  static_assert(!is_static(bound) || bound <= largest_block, "cohort: max_block_size is at most 1,024");

  static constexpr auto max_block = static_cast<unsigned>(min_of(min_of(block::volume, bound), largest_block));
  static constexpr unsigned max_warps = ceil_div(max_block, warp_size);

  // The declared extents, with the actual ones in place of those that are dynamic.
  template <class Declared>
  COHORT_DEVICE static arch::xyz merge(arch::xyz actual) {
    return {is_static(Declared::x) ? static_cast<unsigned>(Declared::x) : actual.x,
            is_static(Declared::y) ? static_cast<unsigned>(Declared::y) : actual.y,
            is_static(Declared::z) ? static_cast<unsigned>(Declared::z) : actual.z};
  }

  template <class Index>
  COHORT_DEVICE static Index volume(arch::xyz shape) {
    return Index{shape.x} * shape.y * shape.z;
  }

  template <class Index>
  COHORT_DEVICE static Index linear(arch::xyz index, arch::xyz shape) {
    return index.x + Index{shape.x} * (index.y + shape.y * index.z);
  }

  COHORT_DEVICE static unsigned block_size() {
    const auto size = volume<unsigned>(merge<block>(arch::block_shape()));
    arch::assume(size >= 1 && size <= max_block);
    return size;
  }

  COHORT_DEVICE static unsigned thread_rank() {
    const arch::xyz index = arch::thread_index();
    const auto rank = linear<unsigned>({index.x, block::y == 1 ? 0 : index.y, block::z == 1 ? 0 : index.z},
                                       merge<block>(arch::block_shape()));
    arch::assume(rank < max_block);
    return rank;
  }

  // Traps if a cluster of several blocks is declared but this code was compiled for a GPU without clusters. Such code
  // also runs on later GPUs, and would take each block for a cluster. `this_cluster` refuses at compile time a build in
  // which no target has clusters; this test is for a build with several targets.
  COHORT_DEVICE static void require_clusters() {
    COHORT_REQUIRE(
        arch::has_clusters || !is_static(cluster::volume) || cluster::volume == 1,
        "a cluster of several blocks needs code for sm_90 or later; compile with -arch=sm_90 or -arch=native");
  }

  COHORT_DEVICE static unsigned cluster_size() {
    return is_static(cluster::volume) ? static_cast<unsigned>(cluster::volume) : arch::blocks_in_cluster();
  }

  COHORT_DEVICE static uint64_t grid_size() { return volume<uint64_t>(merge<grid>(arch::grid_shape())); }

  COHORT_DEVICE static uint64_t block_rank() {
    return linear<uint64_t>(arch::block_index(), merge<grid>(arch::grid_shape()));
  }

  template <class Declared>
  COHORT_DEVICE static bool matches(arch::xyz actual) {
    const arch::xyz declared = merge<Declared>(actual);
    return declared.x == actual.x && declared.y == actual.y && declared.z == actual.z;
  }

  COHORT_DEVICE static void check() {
    COHORT_CHECK(matches<block>(arch::block_shape()),
                 "the declared block_dims are not the launch's; launch that shape, or declare max_block_size instead");
    COHORT_CHECK(volume<unsigned>(arch::block_shape()) <= max_block,
                 "the block is larger than the declared max_block_size; raise the bound or launch fewer threads");
    if constexpr (checked) require_clusters();
    COHORT_CHECK(matches<cluster>(arch::cluster_shape()),
                 "the declared cluster_dims are not the launch's; launch that shape, or leave them out");
    COHORT_CHECK(matches<grid>(arch::grid_shape()),
                 "the declared grid_dims are not the launch's; launch that shape, or leave them out");
  }
};

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
