// The concepts that name levels and groups, for constraints and for dispatch.
#pragma once

#include <cohort/base/math.cuh>

namespace cohort::inline COHORT_ABI {

struct thread_level;
struct warp_level;
struct block_level;
struct cluster_level;
struct grid_level;

namespace detail {

// Maps a type that names a level to our level and its height. group/cccl.cuh adds NVIDIA's levels.
template <class T>
struct level_of {};

template <class Level, int Height>
struct known_level {
  using type = Level;
  static constexpr int height = Height;
};

template <>
struct level_of<thread_level> : known_level<thread_level, 0> {};
template <>
struct level_of<warp_level> : known_level<warp_level, 1> {};
template <>
struct level_of<block_level> : known_level<block_level, 2> {};
template <>
struct level_of<cluster_level> : known_level<cluster_level, 3> {};
template <>
struct level_of<grid_level> : known_level<grid_level, 4> {};

template <class T>
using level_t = typename level_of<remove_cvref_t<T>>::type;

template <class T>
inline constexpr int height_v = level_of<remove_cvref_t<T>>::height;

struct group_tag {};

// Gives the library access to the team inside a group, which is private. group/team.cuh describes teams.
struct access {
  template <class Group>
  using team_type = typename Group::team_type;

  template <class Group>
  COHORT_DEVICE static const auto& team(const Group& g) {
    return g.team_;
  }
};

template <class Group>
struct team_type_of {
  using type = access::team_type<Group>;
};

template <class Group>
using team_t = typename team_type_of<remove_cvref_t<Group>>::type;

template <class Group>
using unit_t = typename remove_cvref_t<Group>::unit_type;

}  // namespace detail

template <class L>
concept hierarchy_level = requires { typename detail::level_t<L>; };

template <class A, class B>
concept unit_same_as_or_below =
    hierarchy_level<A> && hierarchy_level<B> && (detail::height_v<A> <= detail::height_v<B>);

template <class G>
concept group = cuda::std::is_base_of_v<detail::group_tag, detail::remove_cvref_t<G>>;

// A group of `Unit`s inside one `Level`.
template <class G, class Unit, class Level>
concept group_of = group<G> && detail::is_same_v<detail::unit_t<G>, detail::level_t<Unit>> &&
                   detail::is_same_v<typename detail::remove_cvref_t<G>::level_type, detail::level_t<Level>>;

// A `this_*` group, or a view of one with the same unit.
template <class G>
concept single_unit_group = group<G> && group_of<G, detail::unit_t<G>, detail::unit_t<G>>;

// Known at compile time to lie in one warp.
template <class G>
concept within_warp = group<G> && detail::team_t<G>::within_warp;

// Known at compile time to be whole warps of one block; the block's last warp counts as whole even if it is short.
// One whole warp is both this and `within_warp`.
template <class G>
concept whole_warps = group<G> && detail::team_t<G>::whole_warps;

}  // namespace cohort::inline COHORT_ABI
