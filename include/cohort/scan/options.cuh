// The options of scans.
#pragma once

#include <cohort/fold/fold.cuh>

namespace cohort {

// Receives, in every member, the fold of `init` and all the data. It may be the variable that `init` came from. On the
// host it takes a pointer to device memory instead.
template <class T>
struct total {
  static constexpr unsigned cohort_option = detail::kinds::total;
  T& target;
};

template <class T>
total(T&) -> total<T>;

template <class T>
total(T* const&&) -> total<T* const>;

// Go through the valid positions from last to first.
COHORT_CONSTANT detail::flag_option<detail::kinds::reverse> reverse{};

namespace detail {

template <class... Options>
inline constexpr direction order_for = has_option<reverse, Options...> ? direction::backward : direction::forward;

// A total that goes to memory, where one member writes it.
template <class T>
struct total_in_memory {
  static constexpr unsigned cohort_option = kinds::total;
  T* address;
};

// Gives `total{}` its value, if the call has that option.
template <class Traits, class Team, class T>
COHORT_DEVICE void report_total(const Team& /*team*/, const total<T>& option,
                                const partial<typename Traits::value>& folded) {
  static_assert(detail::holds_all<remove_cvref_t<T>, typename Traits::stated>(),
                "cohort: total would narrow the result; give it the accumulator's type");
  const auto nothing = detail::fold_of_nothing<typename Traits::op, typename Traits::value>();
  const auto converted = detail::convert<remove_cvref_t<T>>(detail::choose(folded.any, folded.value, nothing));
  if (folded.any) {
    option.target = converted;
  } else {
    detail::overwrite(option.target, converted);
  }
}

template <class Traits, class Team, class T>
COHORT_DEVICE void report_total(const Team& team, const total_in_memory<T>& option,
                                const partial<typename Traits::value>& folded) {
  if (team.is_root()) detail::report_total<Traits>(team, total<T>{*option.address}, folded);
}

template <class Traits, class Team>
COHORT_DEVICE void report_total(const Team& /*team*/, absent /*option*/,
                                const partial<typename Traits::value>& /*folded*/) {}

}  // namespace detail
}  // namespace cohort
