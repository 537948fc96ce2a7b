// What reductions and scans share: the checks of their operator and `init`, and helpers for folds in which some threads
// have no data.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/fold/accumulator.cuh>
#include <cohort/fold/mistakes.cuh>
#include <cohort/transport/lanes.cuh>

namespace cohort::detail::kinds {

struct to_root;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// The operator also commutes, so it may be applied in any fixed order. Ranges and striped items are then faster.
COHORT_CONSTANT detail::flag_option<detail::kinds::commutative> commutative{};

// Only the first thread needs the result, which becomes an optional.
COHORT_CONSTANT detail::flag_option<detail::kinds::to_root> to_root{};

namespace detail {

// Adds to fold_types the checks of a call's arguments, and the operator object. `lift` converts an element to the type
// that is folded.
template <class Data, class... Args>
struct fold_traits : fold_types<Data, Args...> {
  static_assert(times_given<kinds::operand, Args...> <= 1,
                "cohort: pass one operator at most; a first value is spelled init{v}");

  static_assert(operator_count<picked_t<kinds::operand, Args..., plus_op>> == 0 ||
                    operator_count<picked_t<kinds::operand, Args..., plus_op>> ==
                        field_count<element_t<seen_t<Data, Args...>>>,
                COHORT_PER_FIELD_RULE);

  using types = fold_types<Data, Args...>;
  using typename types::accumulator;
  using typename types::element;
  using typename types::given_op;
  using typename types::value;
  using users_op = conditional_t<is_builtin<given_op>, absent, given_op>;
  static constexpr bool is_sum = is_same_v<given_op, plus_op>;

  static_assert(types::init_holds_data,
                "cohort: init sets the accumulator's type, and this one would narrow the data; give init a type that "
                "holds every value, such as init{0.0} for doubles or init{0U} for unsigned");
  static_assert(cuda::std::is_copy_assignable_v<accumulator>,
                "cohort: a fold assigns to its accumulator; use a type without const or reference members");
  static_assert(!(is_sum ? is_same_v<native_t<accumulator>, bool> : sums_bools<users_op, accumulator>),
                "cohort: a sum of bools would overflow; use count_if, or init{0}");
  static_assert(
      !comparison<users_op, accumulator>,
      "cohort: a comparison is not an operator, as it returns a bool; pass cohort::maximum or cohort::minimum");
  static_assert(!pads_element<accumulator, element>,
                "cohort: each element x would become the accumulator {x, 0, ...}; say what is meant by giving the "
                "accumulator a constructor from an element");
  static_assert(!is_bitwise<given_op> || !cuda::std::is_floating_point_v<native_t<accumulator>>,
                "cohort: the bitwise operators do not take float or double; fold their bits as an unsigned integer");
  static_assert(is_builtin<given_op> || takes<given_op, value, value>,
                "cohort: the operator must be callable on two accumulated values; a first value is spelled init{v}");

  using op = conditional_t<is_builtin<given_op>, given_op, user_op<given_op, value>>;

  template <class... Given>
  COHORT_DEVICE static op operator_in([[maybe_unused]] const Given&... args) {
    detail::require_plain_bytes<value>();
    if constexpr (is_builtin<given_op>) {
      return {};
    } else {
      return {detail::pick<kinds::operand>(args...)};
    }
  }

  COHORT_DEVICE static value lift(const element& element_value) { return detail::convert<value>(element_value); }
};

// The traits of a fold of tuples, made from those of each field.
template <class... Fields>
struct joined_fold_traits : joined_fold_types<Fields...> {
  using typename joined_fold_types<Fields...>::element;
  using typename joined_fold_types<Fields...>::value;
  using op = per_field<typename Fields::op...>;
  static constexpr bool is_sum = (Fields::is_sum && ...);

  template <class... Given>
  COHORT_DEVICE static op operator_in(const Given&... args) {
    return operators(detail::pick<kinds::operand>(args..., plus_op{}), cuda::std::index_sequence_for<Fields...>{});
  }

  COHORT_DEVICE static value lift(const element& element_value) { return detail::convert<value>(element_value); }

 private:
  template <class Op, size_t... I>
  COHORT_DEVICE static op operators(const Op& given, index_sequence<I...> /*fields*/) {
    if constexpr (is_builtin<Op>) {
      return op(Fields::operator_in(given)...);
    } else {
      return op(Fields::operator_in(cuda::std::get<I>(given.ops))...);
    }
  }
};

template <class Data, class... Args>
  requires folds_by_field<Data, Args...>
struct fold_traits<Data, Args...>
    : join_fields<fold_traits, joined_fold_traits, field_indices<element_t<seen_t<Data, Args...>>>, Data, Args...> {};

// The fold of zero or more values. `value` is meaningful only if `any` is set.
template <class T>
struct partial {
  T value;
  bool any;
};

// Whether an operator is cheap, and safe to run on any bits. It is then quicker to run it and discard the result than
// to branch around it.
template <class Op, class T>
inline constexpr bool is_harmless = has_fields<T> && has_identity<Op, T>;

template <class Op, class T>
inline constexpr bool is_harmless<flipped<Op>, T> = is_harmless<Op, T>;

// Sets `result` to `op(a, b)` if `is_wanted`.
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

// `value` in an active thread, and the operator's identity in the others.
template <class Op, class T, class Index, class Active>
COHORT_DEVICE T or_identity(const T& value, Index rank, Active active) {
  return detail::is_among(rank, active) ? value : detail::identity<T>(Op{});
}

// The fold of no values. If the operator has an identity, this is the identity with `any` set, so later tests of `any`
// compile away.
template <class T, class Op>
COHORT_DEVICE partial<T> empty_fold([[maybe_unused]] const Op& op) {
  if constexpr (has_identity<Op, T>) {
    return {detail::identity<T>(op), true};
  } else {
    return {detail::blank<T>(), false};
  }
}

// The call's `init`, if it has one.
template <class Traits, class... Args>
COHORT_DEVICE partial<typename Traits::value> initial([[maybe_unused]] const Args&... args) {
  using value = typename Traits::value;
  if constexpr (Traits::has_init) {
    return {detail::convert<value>(detail::pick<kinds::init>(args...).value), true};
  } else {
    return {detail::blank<value>(), false};
  }
}

// The fold of `count` of this thread's items from `first` on, forward or backward. It is meaningless if they hold no
// data.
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
}  // namespace cohort::inline COHORT_ABI
