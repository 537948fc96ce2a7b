// Concepts that detect mistakes in a fold: operators and accumulators that would compile, but give an answer that was
// not meant. fold.cuh turns them into errors.
#pragma once

#include <cohort/base/numbers.cuh>
#include <cohort/base/standard_operators.cuh>

namespace cohort::detail {

template <class Op, template <class> class... Choices>
inline constexpr bool is_instance = false;

template <template <class> class Op, class T, template <class> class... Choices>
inline constexpr bool is_instance<Op<T>, Choices...> = one_of<Op<void>, Choices<void>...>;

// Whether `Op` is an ordering such as `less`. A stateless operator is tried on two constants at compile time, which
// recognises it whichever library it comes from.
template <class Op, class T>
concept tells_order = cuda::std::is_arithmetic_v<T> && cuda::std::is_empty_v<Op> && requires {
  requires is_same_v<decltype(Op{}(T(1), T(2))), bool>;
  requires cuda::std::bool_constant<Op{}(T(1), T(2)) != Op{}(T(2), T(1))>::value;
};

// Whether `Op` adds bools as integers, found in the same way.
template <class Op>
concept counts_bools = cuda::std::is_empty_v<Op> &&
                       requires { requires cuda::std::bool_constant<static_cast<int>(Op{}(true, true)) == 2>::value; };

// Whether `Op` is a comparison. Equality and inequality of bools are allowed, as they are associative.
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

// Whether the accumulator is an aggregate that, made from an element, would put it in its first member and leave the
// other members zero.
template <class Accumulator, class Element>
concept pads_element =
    cuda::std::is_aggregate_v<Accumulator> && !cuda::std::is_convertible_v<const Element&, Accumulator> &&
    cuda::std::is_constructible_v<Accumulator, const Element&> && requires { Accumulator{any_member{}, any_member{}}; };

}  // namespace cohort::detail
