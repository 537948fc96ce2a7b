// The options of scans.
#pragma once

#include <cohort/fold/fold.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::detail::kinds {
struct total;
struct reverse;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

namespace detail {

// What `total` becomes in a call from the host: device memory, to which one thread writes the result.
template <class Memory>
struct total_in_memory : output_option<kinds::total, Memory> {
  using destination = destination_t<Memory>;
  using output_option<kinds::total, Memory>::output_option;
};

}  // namespace detail

// Receives, in every member, the fold of `init` and all the data. It may be the variable that `init` came from. On the
// host it takes device memory instead.
template <class T>
struct total {
  using cohort_option = detail::kinds::total;
  using destination = detail::copyable_t<T>;
  T& target;

  COHORT_HOST_DEVICE auto from_host() const {
    static_assert(detail::indexable<T>, "cohort: on whole_gpu, total takes a pointer to device memory");
    return detail::total_in_memory<detail::memory_t<T>>{target};
  }
};

template <class T>
total(T&) -> total<T>;

template <class T>
total(const T&&) -> total<const T>;

// Go through the valid positions from last to first.
COHORT_CONSTANT detail::flag_option<detail::kinds::reverse> reverse{};

namespace detail {

template <class... Options>
inline constexpr direction order_for = has_option<reverse, Options...> ? direction::backward : direction::forward;

// Stores `folded` in the call's `total` option, if it has one. Every member sets its own variable, but a total in
// memory is written only by the thread for which `reports` is true.
template <class Traits, class... Args>
COHORT_DEVICE void report_total([[maybe_unused]] bool reports,
                                [[maybe_unused]] const partial<typename Traits::value>& folded,
                                [[maybe_unused]] const Args&... args) {
  if constexpr (given<kinds::total, Args...>) {
    const auto option = detail::pick<kinds::total>(args...);
    using T = typename decltype(option)::destination;
    if constexpr (!discarded<T>) {
      constexpr bool is_address =
          !requires { option.out; } && cuda::std::is_pointer_v<T> && number<typename Traits::stated>;
      static_assert(!is_address,
                    "cohort: in a kernel, total takes a variable of each member; only whole_gpu takes a pointer");
      static_assert(is_address || can_receive<T, typename Traits::stated>,
                    "cohort: total would narrow the result; give it the accumulator's type");
      const auto nothing = detail::fold_of_nothing<typename Traits::op, typename Traits::value>();
      const auto found = detail::choose(folded.any, folded.value, nothing);
      if constexpr (requires { option.out; }) {
        if (reports) detail::write_result(detail::start_of(option.out), found);
      } else if (folded.any) {
        option.target = detail::convert<T>(found);
      } else {
        detail::overwrite(option.target, detail::convert<T>(found));
      }
    }
  }
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
