// The base class of every group, with the member functions that they all have.
#pragma once

#include <cohort/group/team.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

template <class Unit, class Level, class Team>
class group_base : public group_tag {
 public:
  using unit_type = Unit;
  using level_type = Level;
  using hierarchy_type = typename Team::hierarchy_type;

  [[nodiscard]] COHORT_CONSTEXPR static hierarchy_type hierarchy() { return {}; }

  // The group's size and the caller's rank in it, in threads whatever the unit.
  COHORT_NODISCARD COHORT_DEVICE auto size() const { return team_.size(); }
  COHORT_NODISCARD COHORT_DEVICE auto thread_rank() const { return team_of_member().thread_rank(); }

  // How many groups like this one `parent` holds, and which of them this is.
  template <class Parent>
  COHORT_NODISCARD COHORT_DEVICE auto count(const Parent& parent) const {
    check_parent<Parent>();
    return team_.template count_siblings<Level>(parent, hierarchy());
  }

  template <class Parent>
  COHORT_NODISCARD COHORT_DEVICE auto rank(const Parent& parent) const {
    check_parent<Parent>();
    return team_of_member().template sibling_rank<Level>(parent, hierarchy());
  }

  template <class Parent>
  [[nodiscard]] COHORT_CONSTEXPR static size_t static_count(const Parent& /*parent*/) {
    check_parent<Parent>();
    return Team::template static_siblings<Level, Parent, hierarchy_type>;
  }

  // Waits for every member, and orders their memory accesses. Members may call from different places in the code.
  COHORT_DEVICE void sync() const { team_of_member().sync(); }

  // The same, for members that are all at one instruction.
  COHORT_DEVICE void sync_aligned() const {
    [[maybe_unused]] const Team& team = team_of_member();
    if constexpr (is_same_v<typename Team::barrier_type, level_barrier<block_level>>) {
      arch::sync_block_aligned();  // unlike a collective, it lets threads have exited
    } else {
      team.sync_aligned();
    }
  }

  // A sync in two halves. What a member wrote before `arrive` is visible to all after `wait`. Only clusters of
  // several blocks and barrier_synchronizer let a member pass `wait` before the others have reached theirs.
  COHORT_NODISCARD COHORT_DEVICE auto arrive() const { return team_of_member().arrive(); }

  template <class Token>
  COHORT_DEVICE void wait(Token&& token) const {
    team_of_member().wait(static_cast<remove_cvref_t<Token>&&>(token));
  }

 protected:
  COHORT_CONSTEXPR explicit group_base(const Team& team) : team_(team) {}

 private:
  friend access;
  using team_type = Team;

  COHORT_DEVICE const Team& team_of_member() const {
    COHORT_CHECK(team_.member(),
                 "only a member has a rank in a group or may sync it; test gpu_thread.is_part_of(group) first");
    return team_;
  }

  // The return type is deduced so that the compiler reports this assertion before any other error.
  template <class Parent>
  COHORT_CONSTEXPR static auto check_parent() {
    static_assert(Team::template accepts_parent<Level, Parent>,
                  "cohort: a group has a rank and a count only among its siblings; pass the group that it was made "
                  "from or, for a this_* group, a higher level");
  }

  Team team_;
};

// For the deduction guides that catch a group in the place of a unit.
template <class Mistaken>
struct not_a_unit {
  static_assert(!group<Mistaken>, "cohort: the first argument is a unit, not a group; a variable named block or warp "
                                  "hides it, so write cohort::block or cohort::warp");
  using type = block_level;
};

}  // namespace detail

// The named barriers that a group and its siblings take: bit i stands for id i.
template <group Group>
inline constexpr unsigned barrier_ids_v = detail::team_t<Group>::barrier_ids;

}  // namespace cohort::inline COHORT_ABI
