// Operators and accumulators that would compile, and give an answer that was not meant.
#pragma once

#include <cohort/base/numbers.cuh>
#include <cohort/base/standard_operators.cuh>

namespace cohort::detail {

template <class Op, template <class> class... Choices>
inline constexpr bool is_instance = false;

template <template <class> class Op, class T, template <class> class... Choices>
inline constexpr bool is_instance<Op<T>, Choices...> = one_of<Op<void>, Choices<void>...>;

// What an operator that holds nothing makes of two constants shows what it is, whichever library it comes from.
template <class Op, class T>
concept tells_order = cuda::std::is_arithmetic_v<T> && cuda::std::is_empty_v<Op> && requires {
  requires is_same_v<decltype(Op{}(T(1), T(2))), bool>;
  requires cuda::std::bool_constant<Op{}(T(1), T(2)) != Op{}(T(2), T(1))>::value;
};

template <class Op>
concept counts_bools = cuda::std::is_empty_v<Op> &&
                       requires { requires cuda::std::bool_constant<static_cast<int>(Op{}(true, true)) == 2>::value; };

// Among bools, equality and inequality are associative.
template <class Op, class T>
concept comparison =
    is_instance<Op, cuda::std::less, cuda::std::greater, cuda::std::less_equal, cuda::std::greater_equal> ||
    (is_instance<Op, cuda::std::equal_to, cuda::std::not_equal_to> && !is_same_v<T, bool>) || tells_order<Op, T>;

template <class Op, class T>
concept sums_bools = is_same_v<T, bool> && (is_instance<Op, cuda::std::plus> || counts_bools<Op>);

struct any_member {
  template <class T>
  COHORT_DEVICE operator T() const;  // NOLINT(*-explicit-*)
};

// An aggregate that is made from an element takes it for its first member, and leaves the others zero.
template <class Accumulator, class Element>
concept pads_element =
    cuda::std::is_aggregate_v<Accumulator> && !cuda::std::is_convertible_v<const Element&, Accumulator> &&
    cuda::std::is_constructible_v<Accumulator, const Element&> && requires { Accumulator{any_member{}, any_member{}}; };

}  // namespace cohort::detail
