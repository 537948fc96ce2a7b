// libcu++'s operators, which on plain numbers are ours under other names.
#pragma once

#include <cohort/base/libcu_operators.cuh>
#include <cohort/fold/operators.cuh>

namespace cohort::detail {

template <class Op, class T, template <class> class Theirs>
concept stands_for = cuda::std::is_arithmetic_v<T> && !is_same_v<T, bool> && one_of<Op, Theirs<void>, Theirs<T>>;

template <class Op, class T>
COHORT_CONSTEXPR auto find_equivalent() {
  using cuda::std::type_identity;
  if constexpr (stands_for<Op, T, cuda::std::plus>) {
    return type_identity<plus_op>{};
  } else if constexpr (stands_for<Op, T, cuda::std::multiplies>) {
    return type_identity<builtin<operation::multiplies>>{};
  } else if constexpr (stands_for<Op, T, cuda::minimum>) {
    return type_identity<minimum_op>{};
  } else if constexpr (stands_for<Op, T, cuda::maximum>) {
    return type_identity<maximum_op>{};
  } else if constexpr (stands_for<Op, T, cuda::std::bit_and>) {
    return type_identity<builtin<operation::bit_and>>{};
  } else if constexpr (stands_for<Op, T, cuda::std::bit_or>) {
    return type_identity<builtin<operation::bit_or>>{};
  } else if constexpr (stands_for<Op, T, cuda::std::bit_xor>) {
    return type_identity<builtin<operation::bit_xor>>{};
  } else {
    return type_identity<Op>{};
  }
}

// The operator that folds `T`s in the place of `Op`.
template <class Op, class T>
using equivalent_t = typename decltype(detail::find_equivalent<Op, T>())::type;

}  // namespace cohort::detail
