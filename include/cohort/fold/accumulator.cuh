// Chooses the operator and the types of a fold from the types of a call's arguments. No other file chooses them. It
// never inspects a user's operator, so host code may name these types too.
#pragma once

#include <cohort/base/standard_operators.cuh>
#include <cohort/fold/operators.cuh>
#include <cohort/transport/elements.cuh>

namespace cohort::detail::kinds {
struct commutative;
struct init;
struct output;
}  // namespace cohort::detail::kinds

namespace cohort::inline COHORT_ABI {

// The first operand of a fold, and its result when there is no data. The fold's type is at least as wide as `T`. Every
// member passes the same value.
template <class T>
struct init {
  using cohort_option = detail::kinds::init;
  T value;
};

template <class T>
init(T) -> init<T>;

namespace detail {

// A verb that writes its results as `T`s, rather than returning them, adds this option to its arguments, which widens
// the fold to suit `T`. Any option with a member type `destination` widens the fold in the same way.
template <class T>
struct written_as : flag_option<kinds::output> {
  using destination = T;
};

template <class Memory>
using written_to = written_as<destination_t<Memory>>;

// Items are overwritten with their results, so their type is the destination. A single value's result is returned.
template <class Data>
using written_in_place = written_as<conditional_t<items<Data>, element_t<Data>, void>>;

template <class Arg>
struct destination_of {
  using type = void;
};

template <option Arg>
  requires requires { typename Arg::destination; }
struct destination_of<Arg> {
  using type = typename Arg::destination;
};

// Maps a standard operator, such as `std::plus<T>`, to the built-in one that does the same. `own_type` is its `T`.
template <class Op>
struct operator_match {
  using ours = Op;
  using own_type = void;
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a template
#define COHORT_SAME_OPERATOR(theirs, what) \
  template <class T>                       \
  struct operator_match<theirs<T>> {       \
    using ours = builtin<operation::what>; \
    using own_type = T;                    \
  }

COHORT_IN_STANDARD_LIBRARIES(COHORT_SAME_OPERATOR, plus);
COHORT_IN_STANDARD_LIBRARIES(COHORT_SAME_OPERATOR, multiplies);
COHORT_SAME_OPERATOR(cuda::minimum, minimum);
COHORT_SAME_OPERATOR(cuda::maximum, maximum);
COHORT_IN_STANDARD_LIBRARIES(COHORT_SAME_OPERATOR, bit_and);
COHORT_IN_STANDARD_LIBRARIES(COHORT_SAME_OPERATOR, bit_or);
COHORT_IN_STANDARD_LIBRARIES(COHORT_SAME_OPERATOR, bit_xor);

#undef COHORT_SAME_OPERATOR
// NOLINTEND(bugprone-macro-parentheses)

// Whether the built-in operator may replace `Op` on `T`s. It may not for a minimum or maximum in a type that does not
// hold every `T`: minimum<unsigned> puts ints in another order.
template <class Op, class T>
COHORT_CONSTEXPR bool acts_as_ours() {
  using own_type = typename operator_match<Op>::own_type;
  if constexpr (number<T> && number<own_type>) {
    return !is_extreme<typename operator_match<Op>::ours> || detail::holds_all<own_type, T>();
  } else {
    return number<T> && cuda::std::is_void_v<own_type>;
  }
}

template <class Op, class A, class B>
COHORT_CONSTEXPR auto find_wider();

// The type in which `Op` folds `A`s, so that the result is right whenever a `B` holds it. `B` may be void.
template <class Op, class A, class B>
using wider_t = typename decltype(detail::find_wider<Op, A, B>())::type;

template <class Op, class A, class B>
COHORT_CONSTEXPR auto find_wider() {
  using cuda::std::type_identity;
  if constexpr (is_builtin<Op> && is_std_array<A> && is_std_array<B>) {
    return type_identity<
        cuda::std::array<wider_t<Op, typename A::value_type, typename B::value_type>, item_count<A>>>{};
  } else if constexpr (!is_builtin<Op> || !number<A> || !number<B>) {
    return type_identity<A>{};
  } else if constexpr (detail::holds_all<A, B>() || (is_bitwise<Op> && (floating<A> || floating<B>))) {
    return type_identity<A>{};
  } else if constexpr (detail::holds_all<B, A>()) {
    return type_identity<B>{};
  } else if constexpr (is_extreme<Op>) {
    return type_identity<A>{};  // the result is one of the elements
  } else if constexpr (!floating<A> && !floating<B>) {
    return type_identity<conditional_t<(sizeof(B) > sizeof(A)), B, A>>{};  // integers wrap, so only the width counts
  } else {
    return type_identity<
        conditional_t<detail::holds_all<float, A>() && detail::holds_all<float, B>(), float, double>>{};
  }
}

// `T`, widened to suit the destination of each argument that has one.
template <class Op, class T, class... Args>
struct widened_for {
  using type = T;
};

template <class Op, class T, class First, class... Rest>
struct widened_for<Op, T, First, Rest...>
    : widened_for<Op, wider_t<Op, T, typename destination_of<remove_cvref_t<First>>::type>, Rest...> {};

// The type that a call with no `init` returns for `T`s. Sums of narrow floats are floats. Sums and products of narrow
// integers are ints, or 64-bit for a range, which may be long enough to overflow an int.
template <class Op, class T, form Form>
COHORT_CONSTEXPR auto find_returned() {
  using cuda::std::type_identity;
  if constexpr (is_same_v<Op, plus_op> && narrow_float<T>) {
    return type_identity<float>{};
  } else if constexpr (one_of<Op, plus_op, multiplies_op> && integer<native_t<T>> && sizeof(T) < sizeof(int)) {
    using widest = conditional_t<detail::has_sign_bit<T>(), cuda::std::int64_t, uint64_t>;
    return type_identity<conditional_t<Form == form::range, widest, int>>{};
  } else {
    return type_identity<T>{};
  }
}

// Whether a destination's type tells how wide a result it holds. A proxy or `discard` does not.
template <class T>
concept typed_destination = number<T> || is_std_array<T>;

// The types of a fold. `element` is that of the data, after any transform, and `stated` is that of `init`, or else
// `element`. `accumulator` is wide enough for both and for any destination. `value` is the type that the operator works
// in, and `result` the type that the verb delivers.
template <class Data, class... Args>
struct fold_types {
  static constexpr bool has_init = given<kinds::init, Args...>;
  using element = element_t<seen_t<Data, Args...>>;
  using stated = decltype(picked_t<kinds::init, Args..., init<element>>::value);

 private:
  using named_op = cuda::std::decay_t<picked_t<kinds::operand, Args..., plus_op>>;
  static constexpr bool is_ours = detail::acts_as_ours<named_op, stated>();

 public:
  using given_op = conditional_t<is_ours, typename operator_match<named_op>::ours, named_op>;

 private:
  using of_data = conditional_t<detail::holds_all<stated, element>() || !number<stated> || !number<element>, stated,
                                wider_t<given_op, element, stated>>;
  using asked = wider_t<given_op, of_data, conditional_t<is_ours, typename operator_match<named_op>::own_type, void>>;
  using returned =
      conditional_t<has_init, asked, typename decltype(detail::find_returned<given_op, asked, form_of<Data>>())::type>;
  using output = typename picked_t<kinds::output, Args..., written_as<void>>::destination;

 public:
  static constexpr bool is_written = is_builtin<given_op> && typed_destination<output>;
  using accumulator = typename widened_for<given_op, conditional_t<is_written, asked, returned>, Args...>::type;

  // The built-in operators fold narrow floats, alone or in pairs, as float, unless the result must keep their bits.
  static constexpr bool keeps_bits = narrow_float<accumulator>
                                         ? is_bitwise<given_op> || (float8<accumulator> && is_extreme<given_op>)
                                         : float16_pair<accumulator> && is_bitwise<given_op>;
  using value = conditional_t<is_builtin<given_op> && !keeps_bits, widened_t<accumulator>, accumulator>;
  using result = conditional_t<is_written, value, returned>;
  static constexpr bool commutes = (is_builtin<given_op> && number<value>) || given<kinds::commutative, Args...>;

  // Whether the type of `init` is allowed. It must hold every element, unless the results of a range are written to
  // memory, whose type then widens the fold.
  static constexpr bool init_holds_data =
      detail::holds_all<stated, element>() ||
      (is_written && form_of<Data> == form::range && number<stated> && number<element> &&
       (!is_extreme<given_op> || detail::holds_all<accumulator, stated>()));
};

// An argument of a fold of tuples, as the fold of field I sees it.
template <size_t I, class Arg>
struct field_argument {
  using type = conditional_t<is_same_v<kind_of<Arg>, kinds::transform>, no_option, Arg>;
};

template <size_t I, class... Ops>
struct field_argument<I, per_field<Ops...>> {
  using type = field_t<I, cuda::std::tuple<Ops...>>;
};

template <size_t I, class... T>
struct field_argument<I, init<cuda::std::tuple<T...>>> {
  using type = init<field_t<I, cuda::std::tuple<T...>>>;
};

template <size_t I, option Arg>
  requires has_fields<typename Arg::destination>
struct field_argument<I, Arg> {
  struct type : flag_option<kind_of<Arg>> {
    using destination = field_t<I, typename Arg::destination>;
  };
};

template <class Op>
inline constexpr size_t operator_count = 0;

template <class... Ops>
inline constexpr size_t operator_count<per_field<Ops...>> = sizeof...(Ops);

// Whether an argument suits tuples of `Fields` fields: it has that many operators or destinations, or is not per field.
template <class Arg, size_t Fields>
concept fits_fields =
    (operator_count<Arg> == 0 || operator_count<Arg> == Fields) &&
    (field_count<typename destination_of<Arg>::type> == 0 || field_count<typename destination_of<Arg>::type> == Fields);

// Whether each field of a tuple is folded as if it were the only data. That holds for the built-in operators and for
// `per_field`.
template <class Data, class... Args>
concept folds_by_field = requires {
  requires has_fields<element_t<seen_t<Data, Args...>>>;
  requires is_builtin<picked_t<kinds::operand, Args..., plus_op>> ||
               operator_count<picked_t<kinds::operand, Args..., plus_op>> != 0;
  requires field_count<decltype(picked_t<kinds::init, Args..., init<element_t<seen_t<Data, Args...>>>>::value)> ==
               field_count<element_t<seen_t<Data, Args...>>>;
  requires(fits_fields<remove_cvref_t<Args>, field_count<element_t<seen_t<Data, Args...>>>> && ...);
};

// The fold of field I alone. `Fold` is `fold_types` or a template like it.
template <template <class, class...> class Fold, size_t I, class Data, class... Args>
struct fold_of_field {
  using field = field_t<I, element_t<seen_t<Data, Args...>>>;
  using type = Fold<conditional_t<memory_range<Data>, range<field*>, as_value<field>>,
                    typename field_argument<I, remove_cvref_t<Args>>::type...>;
};

template <class... Fields>
struct joined_fold_types {
  static constexpr bool has_init = (Fields::has_init && ...);
  using element = cuda::std::tuple<typename Fields::element...>;
  using stated = cuda::std::tuple<typename Fields::stated...>;
  using given_op = per_field<typename Fields::given_op...>;
  using accumulator = cuda::std::tuple<widened_t<typename Fields::accumulator>...>;
  using value = cuda::std::tuple<typename Fields::value...>;
  using result = cuda::std::tuple<typename Fields::result...>;
  static constexpr bool commutes = (Fields::commutes && ...);
};

template <template <class, class...> class Fold, template <class...> class Join, class Indices, class Data,
          class... Args>
struct join_fields;

template <template <class, class...> class Fold, template <class...> class Join, size_t... I, class Data, class... Args>
struct join_fields<Fold, Join, index_sequence<I...>, Data, Args...>
    : Join<typename fold_of_field<Fold, I, Data, Args...>::type...> {};

template <class Data, class... Args>
  requires folds_by_field<Data, Args...>
struct fold_types<Data, Args...>
    : join_fields<fold_types, joined_fold_types, field_indices<element_t<seen_t<Data, Args...>>>, Data, Args...> {};

// The widest value that a fold with these arguments may have, where `Extra` need not name the operator.
template <class Data, class... Extra>
using widest_folded_t = widened_t<typename fold_types<Data, Extra...>::accumulator>;

template <class T>
struct widest_destination {
  using type = conditional_t<number<T> && sizeof(T) < sizeof(uint64_t), uint64_t, T>;
};

template <class... T>
struct widest_destination<cuda::std::tuple<T...>> {
  using type = cuda::std::tuple<typename widest_destination<T>::type...>;
};

// The widest value that such a fold may have if its destination is not known either.
template <class Data, class... Extra>
using widest_written_t = typename widest_destination<widest_folded_t<Data, Extra...>>::type;

// Whether `into` or `total` may receive the result of a fold of `Stated`s in a `To`. It may not if `To` is narrower.
template <class To, class Stated>
inline constexpr bool can_receive = number<To> && number<Stated> && !floating<Stated>
                                        ? sizeof(To) >= sizeof(Stated)
                                        : is_same_v<To, discard_iterator::sink> || detail::holds_all<To, Stated>();

template <class... To, class... Stated>
  requires(sizeof...(To) == sizeof...(Stated))
inline constexpr bool can_receive<cuda::std::tuple<To...>, cuda::std::tuple<Stated...>> =
    (can_receive<To, Stated> && ...);

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
