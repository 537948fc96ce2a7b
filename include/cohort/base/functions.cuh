// Calling a user's function.
#pragma once

#include <cohort/base/math.cuh>

namespace cohort::detail {

// It may take its arguments by value, or by a reference that is const or not.
template <class Function, class... Args>
concept takes = requires(Function& function, const Args&... args) { function(args...); } ||
                requires(Function& function, Args&... args) { function(args...); };

template <class Function, class... Args>
COHORT_DEVICE auto call_on_copies(Function& function, Args... args) -> remove_cvref_t<decltype(function(args...))> {
  return function(args...);
}

// A function that could change its arguments gets copies of them.
template <class Function, class... Args>
COHORT_DEVICE decltype(auto) call(Function& function, const Args&... args) {
  if constexpr (requires { function(args...); }) {
    return function(args...);
  } else {
    return detail::call_on_copies(function, args...);
  }
}

// For deduction guides. Given a const `__device__` lambda, nvcc leaves the const in the host's deduction alone, and the
// host would then launch a kernel that does not exist.
template <class Function>
using function_t = cuda::std::remove_cv_t<Function>;

// The type that it returns, which the host may name too.
template <class Function, class... Args>
struct call_result {
  using type = decltype(cuda::std::declval<Function&>()(cuda::std::declval<Args&>()...));
};

template <class Function, class... Args>
  requires requires(Function& function, const Args&... args) { function(args...); }
struct call_result<Function, Args...> {
  using type = decltype(cuda::std::declval<Function&>()(cuda::std::declval<const Args&>()...));
};

template <class Function, class... Args>
using call_result_t = remove_cvref_t<typename call_result<Function, Args...>::type>;

}  // namespace cohort::detail
