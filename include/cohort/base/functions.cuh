// How cohort calls a user's function object, and finds the type that it returns.
#pragma once

#include <cohort/base/math.cuh>

namespace cohort::detail {

// Whether a function can be called with these arguments, which it may take by value, by const reference or by plain
// reference.
template <class Function, class... Args>
concept takes = requires(Function& function, const Args&... args) { function(args...); } ||
                requires(Function& function, Args&... args) { function(args...); };

template <class Function, class... Args>
COHORT_DEVICE auto call_on_copies(Function& function, Args... args) -> remove_cvref_t<decltype(function(args...))> {
  return function(args...);
}

// Calls a user's function. One that could change its arguments gets copies of them.
template <class Function, class... Args>
COHORT_DEVICE decltype(auto) call(Function& function, const Args&... args) {
  if constexpr (requires { function(args...); }) {
    return function(args...);
  } else {
    return detail::call_on_copies(function, args...);
  }
}

// The type in which a deduction guide stores a user's function. Given a const `__device__` lambda, nvcc keeps the const
// only in the host's deduction, and the host would then launch a kernel that does not exist.
template <class Function>
using function_t = cuda::std::remove_cv_t<Function>;

// The type that `call` returns, spelled so that host code may name it too.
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
