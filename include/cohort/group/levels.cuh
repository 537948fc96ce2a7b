// The five levels, from thread to grid, and their queries, such as `warp.count(g)` and `gpu_thread.rank(block)`.
#pragma once

#include <cohort/group/level_members.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// `Where` can be counted in `Unit`s: it is a level at or above `Unit`, or a group whose unit is.
template <class Where, class Unit>
concept counted_in = unit_same_as_or_below<Unit, Where> || (group<Where> && unit_same_as_or_below<Unit, unit_t<Where>>);

template <class Where, class Source>
struct members_type_of {
  using type = level_members<level_t<Where>, hierarchy_t<level_t<Where>, Source>>;
};

template <group Where, class Source>
struct members_type_of<Where, Source> {
  using type = team_t<Where>;
};

template <class Where, class Source = hierarchy<>>
using members_t = typename members_type_of<Where, Source>::type;

template <class Source = hierarchy<>, class Where>
COHORT_DEVICE members_t<Where, Source> members_of([[maybe_unused]] const Where& where) {
  if constexpr (group<Where>) {
    return access::team(where);
  } else {
    return {};
  }
}

// The queries that every level has. `where` is a group, or a level with an optional hierarchy. Counts and ranks are
// 64-bit in a grid, and otherwise `unsigned`.
template <class Unit>
struct level_queries {  // NOLINT(bugprone-crtp-constructor-accessibility): levels are aggregates
  // How many of this unit there are in `where`.
  template <counted_in<Unit> Where, describes<Unit> Source = hierarchy<>>
  COHORT_NODISCARD COHORT_DEVICE static auto count(const Where& where, const Source& /*hierarchy*/ = {}) {
    return detail::members_of<Source>(where).template count<Unit>();
  }

  // Which of them the calling thread is in.
  template <counted_in<Unit> Where, describes<Unit> Source = hierarchy<>>
  COHORT_NODISCARD COHORT_DEVICE static auto rank(const Where& where, const Source& /*hierarchy*/ = {}) {
    COHORT_CHECK(is_part_of(where), "only a member has a rank in a group; test gpu_thread.is_part_of(group) first");
    return detail::members_of<Source>(where).template rank<Unit>();
  }

  template <class T, counted_in<Unit> Where, describes<Unit> Source = hierarchy<>>
  [[nodiscard]] COHORT_DEVICE static T count_as(const Where& where, const Source& source = {}) {
    return static_cast<T>(count(where, source));
  }

  template <class T, counted_in<Unit> Where, describes<Unit> Source = hierarchy<>>
  [[nodiscard]] COHORT_DEVICE static T rank_as(const Where& where, const Source& source = {}) {
    return static_cast<T>(rank(where, source));
  }

  // The count as a constant expression; `dynamic_extent` if the types do not tell.
  template <counted_in<Unit> Where, describes<Unit> Source = hierarchy<>>
  [[nodiscard]] COHORT_CONSTEXPR static size_t static_count(const Where& /*where*/, const Source& /*hierarchy*/ = {}) {
    return members_t<Where, Source>::template static_count<Unit>;
  }

  template <counted_in<Unit> Where>
  [[nodiscard]] COHORT_DEVICE static bool is_part_of(const Where& where) {
    return detail::members_of(where).member();
  }

  template <counted_in<Unit> Where>
  [[nodiscard]] COHORT_DEVICE static bool is_root_rank(const Where& where) {
    return is_part_of(where) && rank(where) == 0;
  }
};

}  // namespace detail

struct thread_level : detail::level_queries<thread_level> {};
struct warp_level : detail::level_queries<warp_level> {};
struct block_level : detail::level_queries<block_level> {};
struct cluster_level : detail::level_queries<cluster_level> {};
struct grid_level : detail::level_queries<grid_level> {};

COHORT_CONSTANT thread_level gpu_thread{};
COHORT_CONSTANT warp_level warp{};
COHORT_CONSTANT block_level block{};
COHORT_CONSTANT cluster_level cluster{};
COHORT_CONSTANT grid_level grid{};

}  // namespace cohort::inline COHORT_ABI
