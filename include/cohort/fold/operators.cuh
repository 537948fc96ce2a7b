// The built-in operators (plus, minimum and so on), and what the collectives know about them: their identities, and
// which have a `redux` instruction.
#pragma once

#include <cohort/arch/warp.cuh>
#include <cohort/base/convert.cuh>
#include <cohort/base/functions.cuh>
#include <cohort/base/ordered_bits.cuh>
#include <cohort/call/data.cuh>

namespace cohort::inline COHORT_ABI {

#define COHORT_PER_FIELD_RULE \
  "cohort: per_field takes one operator for each field of a tuple; add or remove some, or zip the data"

// An operator on tuples, which applies its first operator to the first field, its second to the second, and so on.
template <class... Ops>
class per_field {
 public:
  COHORT_EITHER_SIDE
  COHORT_HOST_DEVICE explicit per_field(Ops... each) : ops(each...) {}

  template <class T>
  [[nodiscard]] COHORT_DEVICE T operator()(const T& a, const T& b) const {
    static_assert(detail::field_count<T> == sizeof...(Ops), COHORT_PER_FIELD_RULE);
    return apply(a, b, cuda::std::index_sequence_for<Ops...>{});
  }

  mutable cuda::std::tuple<Ops...> ops;

 private:
  template <class T, detail::size_t... I>
  COHORT_DEVICE T apply(const T& a, const T& b, detail::index_sequence<I...> /*fields*/) const {
    return T(detail::convert<detail::field_t<I, T>>(
        detail::call(cuda::std::get<I>(ops), cuda::std::get<I>(a), cuda::std::get<I>(b)))...);
  }
};

template <class... Ops>
per_field(Ops...) -> per_field<detail::function_t<Ops>...>;

namespace detail {

enum class operation : unsigned char { plus, multiplies, minimum, maximum, bit_and, bit_or, bit_xor };

template <class T>
concept addable = requires(const T& a, const T& b) { a + b; };

template <class T>
concept less_comparable = requires(const T& a, const T& b) { a < b; };

// Applies an operator to each pair of elements of two arrays.
template <class Op>
struct elementwise {
  Op op;

  template <class T, size_t N>
  COHORT_DEVICE cuda::std::array<T, N> operator()(cuda::std::array<T, N> a, const cuda::std::array<T, N>& b) const {
    COHORT_UNROLL
    for (size_t k = 0; k < N; ++k) detail::overwrite(a[k], op(a[k], b[k]));
    return a;
  }
};

template <class Op, class T, size_t... I>
COHORT_DEVICE T on_each_field(const Op& op, const T& a, const T& b, index_sequence<I...> /*fields*/) {
  return T(op(cuda::std::get<I>(a), cuda::std::get<I>(b))...);
}

// A built-in operator. The result has the operands' type, and integers wrap. Arrays, tuples and pairs of 16-bit floats
// are combined element by element.
template <operation What>
struct builtin {
  static constexpr operation what = What;
  static constexpr bool is_extreme = What == operation::minimum || What == operation::maximum;
  static constexpr bool is_bitwise = What >= operation::bit_and;

  template <class T>
  [[nodiscard]] COHORT_DEVICE T operator()(const T& a, const T& b) const {
    if constexpr (is_std_array<T>) {
      return elementwise<builtin>{}(a, b);
    } else if constexpr (has_fields<T>) {
      return detail::on_each_field(*this, a, b, field_indices<T>{});
    } else if constexpr (float16_pair<T>) {
      T result = a;
      result.x = (*this)(a.x, b.x);
      result.y = (*this)(a.y, b.y);
      return result;
    } else if constexpr (narrow_float<T> && is_bitwise) {
      return detail::from_bytes<T>(
          (*this)(detail::from_bytes<unsigned_of<sizeof(T)>>(a), detail::from_bytes<unsigned_of<sizeof(T)>>(b)));
    } else if constexpr (float8<T> && is_extreme) {
      // Returns one of the operands, because converting the float back would make an infinity finite.
      const auto wide = detail::convert<float>(a);
      const float best = (*this)(wide, detail::convert<float>(b));
      return detail::choose(detail::is_nan(a) || to_total_order(best) == detail::to_total_order(wide), a, b);
    } else if constexpr (!is_same_v<T, widened_t<T>>) {
      return detail::convert<T>((*this)(detail::convert<widened_t<T>>(a), detail::convert<widened_t<T>>(b)));
    } else if constexpr (is_extreme && floating<T>) {
      return arch::pick_extreme<What == operation::maximum ? extreme::greatest : extreme::least>(a, b);
    } else if constexpr (What == operation::plus && (is_same_v<T, float> || is_same_v<T, double>)) {
      // A plain add could fuse with a product in the caller, and the two lanes of a butterfly would then disagree.
      return arch::add_rounded(a, b);
    } else if constexpr (!is_extreme && integer<T>) {
      using word = typename conditional_t<(sizeof(T) > sizeof(uint64_t)), cuda::std::make_unsigned<T>,
                                          cuda::std::type_identity<ordered_t<T>>>::type;
      return static_cast<T>(apply(static_cast<word>(a), static_cast<word>(b)));
    } else if constexpr (What == operation::plus && !addable<T>) {
      static_assert(addable<T>,
                    "cohort: this type has no operator+; pass an operator of your own, or hold its parts in a "
                    "cuda::std::array and pass as_value{parts}");
      return a;
    } else if constexpr (is_extreme && !less_comparable<T>) {
      static_assert(less_comparable<T>,
                    "cohort: this type has no operator<; give it one, or pass an operator of your own");
      return a;
    } else {
      return apply(a, b);
    }
  }

  template <number A, number B>
    requires(!is_same_v<A, B>)
  COHORT_NODISCARD COHORT_DEVICE auto operator()(const A& a, const B& b) const {
    using common = cuda::std::common_type_t<widened_t<A>, widened_t<B>>;
    return (*this)(detail::convert<common>(a), detail::convert<common>(b));
  }

 private:
  template <class T>
  COHORT_DEVICE static T apply(const T& a, const T& b) {
    if constexpr (What == operation::plus) {
      return a + b;
    } else if constexpr (What == operation::multiplies) {
      return a * b;
    } else if constexpr (What == operation::minimum) {
      return detail::choose(b < a, b, a);
    } else if constexpr (What == operation::maximum) {
      return detail::choose(a < b, b, a);
    } else if constexpr (What == operation::bit_and) {
      return a & b;
    } else if constexpr (What == operation::bit_or) {
      return a | b;
    } else {
      return a ^ b;
    }
  }
};

using plus_op = builtin<operation::plus>;
using multiplies_op = builtin<operation::multiplies>;
using minimum_op = builtin<operation::minimum>;
using maximum_op = builtin<operation::maximum>;

template <class Op>
inline constexpr bool is_builtin = false;

template <operation What>
inline constexpr bool is_builtin<builtin<What>> = true;

template <class Op>
inline constexpr bool is_extreme = one_of<Op, minimum_op, maximum_op>;

template <class Op>
inline constexpr bool is_bitwise = false;

template <operation What>
inline constexpr bool is_bitwise<builtin<What>> = builtin<What>::is_bitwise;

// A built-in operator on a plain number. It commutes exactly, so a butterfly gives every thread the same bits. It also
// has an identity, so threads without data can take part.
template <class Op, class T>
concept plain_fold = is_builtin<Op> && cuda::std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t);

template <class T, operation What>
COHORT_DEVICE T identity(builtin<What> /*op*/) {
  if constexpr (What == operation::multiplies) {
    return T{1};
  } else if constexpr (floating<T>) {
    return What == operation::plus      ? -T{0}
           : What == operation::minimum ? detail::infinity<T>()
                                        : -detail::infinity<T>();
  } else if constexpr (is_same_v<T, bool>) {
    return What == operation::minimum || What == operation::bit_and;
  } else if constexpr (builtin<What>::is_extreme) {
    return detail::from_ordered<T>(What == operation::minimum ? highest_ordered<T> : 0);
  } else {
    return static_cast<T>(What == operation::bit_and ? -1 : 0);
  }
}

// Whether `identity` exists: for built-in operators on plain numbers, and for `per_field` of those on tuples.
template <class Op, class T>
inline constexpr bool has_identity = plain_fold<Op, T>;

template <class... Ops, class... T>
  requires(sizeof...(Ops) == sizeof...(T))
inline constexpr bool has_identity<per_field<Ops...>, cuda::std::tuple<T...>> = (plain_fold<Ops, T> && ...);

template <class Tuple, class... Ops, size_t... I>
COHORT_DEVICE Tuple identities(index_sequence<I...> /*fields*/) {
  return Tuple(detail::identity<field_t<I, Tuple>>(Ops{})...);
}

template <class Tuple, class... Ops>
COHORT_DEVICE Tuple identity(const per_field<Ops...>& /*op*/) {
  return detail::identities<Tuple, Ops...>(field_indices<Tuple>{});
}

// The result of a fold of no data, if one `exists`. It is zero for a sum, and otherwise the operator's identity.
template <class Op, class T>
struct empty_result {
  static constexpr bool exists =
      is_same_v<Op, plus_op> || (plain_fold<Op, widened_t<T>> && !(is_bitwise<Op> && floating<T>));

  COHORT_DEVICE static T value() {
    if constexpr (exists && !is_same_v<Op, plus_op>) {
      return detail::convert<T>(detail::identity<widened_t<T>>(Op{}));
    } else {
      return detail::blank<T>();
    }
  }
};

template <class... Ops, class... T>
  requires(sizeof...(Ops) == sizeof...(T))
struct empty_result<per_field<Ops...>, cuda::std::tuple<T...>> {
  static constexpr bool exists = (empty_result<Ops, T>::exists && ...);

  COHORT_DEVICE static cuda::std::tuple<T...> value() {
    return cuda::std::tuple<T...>(empty_result<Ops, T>::value()...);
  }
};

template <class Op, class T>
concept folds_nothing = empty_result<Op, T>::exists;

template <class Op, class T>
COHORT_DEVICE T fold_of_nothing() {
  return empty_result<Op, T>::value();
}

// Keeps the later of two values. An exclusive scan with it gives each position the value before it.
struct latest {
  template <class T>
  COHORT_DEVICE T operator()(const T& /*earlier*/, const T& later) const {
    return later;
  }
};

// The instruction that folds a warp of `T`s at once, if there is one.
template <class Op, class T>
COHORT_CONSTEXPR arch::redux_op redux_for() {
  using arch::redux_op;
  if constexpr (plain_fold<Op, T> && sizeof(T) <= sizeof(unsigned) && arch::has_redux) {
    switch (Op::what) {
      case operation::plus: return floating<T> ? redux_op::none : redux_op::add;
      case operation::minimum: return redux_op::min;
      case operation::maximum: return redux_op::max;
      case operation::bit_and: return redux_op::bit_and;
      case operation::bit_or: return redux_op::bit_or;
      case operation::bit_xor: return redux_op::bit_xor;
      default: break;
    }
  }
  return redux_op::none;
}

template <class Op, class T>
inline constexpr bool has_redux = detail::redux_for<Op, T>() != arch::redux_op::none;

// Folds all the lanes of a warp, which may be a short one, with `redux`. It needs `has_redux<Op, T>`.
template <class Op, class T>
COHORT_DEVICE T redux_warp(T value) {
  constexpr arch::redux_op instruction = detail::redux_for<Op, T>();
  if constexpr (floating<T>) {
    // Floats are compared as ordered integers, among which the canonical NaN is the highest. A minimum is the maximum
    // of the negated values, so that a NaN wins there too.
    constexpr bool negates = instruction == arch::redux_op::min;
    const int key = detail::signed_order(detail::from_bytes<int>(arch::canonical(negates ? -value : value)));
    const auto greatest = detail::from_bytes<T>(signed_order(arch::redux<arch::redux_op::max>(all_lanes, key)));
    return negates ? -greatest : greatest;
  } else {
    using word = conditional_t<cuda::std::is_signed_v<T>, int, unsigned>;
    return static_cast<T>(arch::redux<instruction>(all_lanes, static_cast<word>(value)));
  }
}

// The operator with its operands exchanged.
template <class Op>
struct flipped {
  Op op;

  template <class T>
  COHORT_DEVICE T operator()(const T& a, const T& b) const {
    return op(b, a);
  }
};

// Wraps a user's operator, which need not be const and may return another type than it takes.
template <class Op, class T>
struct user_op {
  mutable Op op;

  COHORT_DEVICE T operator()(const T& a, const T& b) const { return static_cast<T>(detail::call(op, a, b)); }
};

}  // namespace detail

COHORT_CONSTANT detail::plus_op plus{};
COHORT_CONSTANT detail::multiplies_op multiplies{};
// For floats the result is NaN if either operand is, and -0 is below +0.
COHORT_CONSTANT detail::minimum_op minimum{};
COHORT_CONSTANT detail::maximum_op maximum{};
COHORT_CONSTANT detail::builtin<detail::operation::bit_and> bit_and{};
COHORT_CONSTANT detail::builtin<detail::operation::bit_or> bit_or{};
COHORT_CONSTANT detail::builtin<detail::operation::bit_xor> bit_xor{};

}  // namespace cohort::inline COHORT_ABI
