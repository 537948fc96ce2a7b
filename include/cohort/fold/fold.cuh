// The arguments that reductions and scans share: the operator, `init`, and the type to accumulate in.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/fold/equivalents.cuh>
#include <cohort/fold/mistakes.cuh>
#include <cohort/fold/operators.cuh>
#include <cohort/transport/elements.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort {

// The first operand, the answer when there is no data, and the type to accumulate in. The same in every member.
template <class T>
struct init {
  static constexpr unsigned cohort_option = detail::kinds::init;
  T value;
};

template <class T>
init(T) -> init<T>;

// The operator also commutes, so it may be applied in any fixed order. Ranges and striped items are then faster.
COHORT_CONSTANT detail::flag_option<detail::kinds::commutative> commutative{};

// Only the first thread needs the result, which becomes an optional.
COHORT_CONSTANT detail::flag_option<detail::kinds::to_root> to_root{};

namespace detail {

template <class Element, class Init>
struct accumulated {
  using type = Element;
};

template <class Element, class T>
struct accumulated<Element, init<T>> {
  using type = T;
};

// The accumulator that the caller asks for.
template <class Data, class... Args>
using stated_t = typename accumulated<element_t<seen_t<Data, Args...>>, picked_t<kinds::init, Args..., absent>>::type;

template <class Data, class... Args>
concept pads_data = pads_element<stated_t<Data, Args...>, element_t<seen_t<Data, Args...>>>;

#define COHORT_PADDING_WARNING                                                                     \
  [[deprecated("cohort: each element x becomes the accumulator {x, 0, ...}; say what is meant by " \
               "giving the accumulator a constructor from an element")]]

// Warns of an accumulator that pads its elements. The warning is on the call itself, since compilers drop those from
// inside a system header.
template <class Verb>
struct warns_of_padding : Verb {
  template <class... Args>
    requires(!(host_group<Args> || ...))
  COHORT_NODISCARD COHORT_DEVICE auto operator()(Args&&... args) const {
    return Verb::operator()(static_cast<Args&&>(args)...);
  }

  template <class Group, class Data, class... Args>
    requires(!host_group<Group> && pads_data<Data, Args...>)
  COHORT_NODISCARD COHORT_PADDING_WARNING COHORT_DEVICE auto operator()(Group&& g, Data&& data, Args&&... args) const {
    return Verb::operator()(g, static_cast<Data&&>(data), static_cast<Args&&>(args)...);
  }

#ifndef __CUDACC_RTC__
  template <host_group Gpu, class... Args>
  COHORT_NODISCARD auto operator()(Gpu&& gpu, Args&&... args) const {
    return Verb::operator()(gpu, args...);
  }

  template <host_group Gpu, class Data, class... Args>
    requires pads_data<Data, Args...>
  COHORT_NODISCARD COHORT_PADDING_WARNING auto operator()(Gpu&& gpu, Data&& data, Args&&... args) const {
    return Verb::operator()(gpu, data, args...);
  }
#endif
};

#undef COHORT_PADDING_WARNING

// The operator that a call asks for, and the type of its result. Unlike `fold_traits` they ask nothing of a user's
// operator, so the host may name them.
template <class Data, class... Args>
using given_op_t =
    equivalent_t<cuda::std::decay_t<picked_t<kinds::operand, Args..., plus_op>>, stated_t<Data, Args...>>;

template <class Data, class... Args>
using fold_result_t = conditional_t<is_same_v<given_op_t<Data, Args...>, plus_op> && !given<kinds::init, Args...> &&
                                        narrow_float<stated_t<Data, Args...>>,
                                    float, stated_t<Data, Args...>>;

// What is folded, given the types of the data and of the other arguments. With our operators narrow floats, alone
// or in pairs, are folded as float.
template <class Data, class... Args>
struct fold_traits {
  static_assert(times_given<kinds::operand, Args...> <= 1,
                "cohort: pass one operator at most; a first value is spelled init{v}");

  using element = element_t<seen_t<Data, Args...>>;
  using stated = stated_t<Data, Args...>;
  using given_op = given_op_t<Data, Args...>;
  using users_op = conditional_t<is_builtin<given_op>, absent, given_op>;
  static constexpr bool has_init = given<kinds::init, Args...>;
  static constexpr bool is_sum = is_same_v<given_op, plus_op>;

  static_assert(detail::holds_all<stated, element>(),
                "cohort: init sets the accumulator's type, and this one would narrow the data; give init a type that "
                "holds every value, such as init{0.0} for doubles or init{0U} for unsigned");
  static_assert(cuda::std::is_copy_assignable_v<stated>,
                "cohort: a fold assigns to its accumulator; use a type without const or reference members");
  static_assert(!(is_sum ? is_same_v<native_t<stated>, bool> : sums_bools<users_op, stated>),
                "cohort: a sum of bools would overflow; use count_if, or init{0}");
  static_assert(
      !comparison<users_op, stated>,
      "cohort: a comparison is not an operator, as it returns a bool; pass cohort::maximum or cohort::minimum");
  static_assert(!skips_overload<users_op, stated, element>,
                "cohort: an operator only joins two accumulators, so its overload for an element would not be called; "
                "say what is meant by giving the accumulator a constructor from an element");
  static_assert(!is_bitwise<given_op> || !cuda::std::is_floating_point_v<native_t<stated>>,
                "cohort: the bitwise operators do not take float or double; fold their bits as an unsigned integer");

  static constexpr bool keeps_bits = narrow_float<stated>
                                         ? is_bitwise<given_op> || (float8<stated> && is_extreme<given_op>)
                                         : float16_pair<stated> && is_bitwise<given_op>;
  using value = conditional_t<is_builtin<given_op> && !keeps_bits, widened_t<stated>, stated>;
  using result = fold_result_t<Data, Args...>;

  static_assert(is_builtin<given_op> || cuda::std::is_invocable_v<given_op&, const value&, const value&>,
                "cohort: the operator must be callable on two accumulated values; a first value is spelled init{v}");
  using op = conditional_t<is_builtin<given_op>, given_op, user_op<given_op, value>>;
  static constexpr bool commutes = (is_builtin<op> && number<value>) || given<kinds::commutative, Args...>;

  COHORT_DEVICE static op operator_in([[maybe_unused]] const Args&... args) {
    detail::require_plain_bytes<value>();
    if constexpr (is_builtin<given_op>) {
      return {};
    } else {
      return {detail::pick<kinds::operand>(args...)};
    }
  }

  COHORT_DEVICE static value lift(const element& element_value) { return detail::convert<value>(element_value); }
};

// The widest value that any operator folds `Data` in; `Extra` may hold an `init`.
template <class Data, class... Extra>
using widest_folded_t = widened_t<stated_t<Data, Extra...>>;

// The fold of some values, of which there may be none.
template <class T>
struct partial {
  T value;
  bool any;
};

// Whether an operator is short, and safe on any bits. It is then quicker to run it for nothing than to branch.
template <class Op, class T>
inline constexpr bool is_harmless = false;

template <class Op, class T>
inline constexpr bool is_harmless<flipped<Op>, T> = is_harmless<Op, T>;

template <class T, class Op>
COHORT_DEVICE void fold_if(bool is_wanted, T& result, const T& a, const T& b, const Op& op) {
  if constexpr (is_harmless<Op, T>) {
    detail::overwrite(result, detail::choose<T>(is_wanted, op(a, b), result));
  } else if (is_wanted) {
    detail::overwrite(result, op(a, b));
  }
}

template <class T, class Op>
COHORT_DEVICE partial<T> join(const partial<T>& first, const partial<T>& second, const Op& op) {
  if (first.any && second.any) return {op(first.value, second.value), true};
  return {detail::choose(first.any, first.value, second.value), first.any || second.any};
}

// What stands in for a thread without data, where the operator has an identity.
template <class Op, class T, class Index, class Active>
COHORT_DEVICE T or_identity(const T& value, Index rank, Active active) {
  return detail::is_among(rank, active) ? value : detail::identity<T>(Op{});
}

// The fold of no values. Where the operator has an identity it is that, which spares every later test of `any`.
template <class T, class Op>
COHORT_DEVICE partial<T> empty_fold([[maybe_unused]] const Op& op) {
  if constexpr (plain_fold<Op, T>) {
    return {detail::identity<T>(op), true};
  } else {
    return {detail::blank<T>(), false};
  }
}

template <class Traits, class... Args>
COHORT_DEVICE partial<typename Traits::value> initial([[maybe_unused]] const Args&... args) {
  using value = typename Traits::value;
  if constexpr (Traits::has_init) {
    return {detail::convert<value>(detail::pick<kinds::init>(args...).value), true};
  } else {
    return {detail::blank<value>(), false};
  }
}

// The fold of `count` of this thread's items from `first` on, either way round. It is meaningless if they hold no data.
template <class Traits, direction Order = direction::forward, class Data, class Arrangement>
COHORT_DEVICE auto fold_own(const Data& data, const Arrangement& where, unsigned first, unsigned count,
                            const typename Traits::op& op) {
  using value = typename Traits::value;
  value folded = where.holds(first) ? Traits::lift(detail::copy_of(detail::item(data, first))) : detail::blank<value>();
  COHORT_UNROLL
  for (unsigned k = first + 1; k < first + count; ++k) {
    if (!where.holds(k)) continue;
    const value next = Traits::lift(detail::copy_of(detail::item(data, k)));
    detail::overwrite(folded, Order == direction::backward ? op(next, folded) : op(folded, next));
  }
  return folded;
}

}  // namespace detail
}  // namespace cohort
