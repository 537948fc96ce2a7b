// Named options: how a verb finds them among its arguments, and the options that many verbs share.
#pragma once

#include <cohort/base/checks.cuh>
#include <cohort/base/math.cuh>

namespace cohort {
namespace detail {

// Two options of one kind exclude each other.
namespace kinds {
enum : unsigned {     // NOLINT(performance-enum-size)
  none = 0,           // stands where an option was, and every verb takes it
  operand = 1U << 0,  // not an option: an operator, or more data
  scratch = 1U << 1,
  workspace = 1U << 2,
  valid = 1U << 3,
  arrangement = 1U << 4,
  new_arrangement = 1U << 5,
  init = 1U << 6,
  total = 1U << 7,
  commutative = 1U << 8,
  to_root = 1U << 9,
  reverse = 1U << 10,
  bins = 1U << 11,
  channels = 1U << 12,
  weights = 1U << 13,
  ranks = 1U << 14,
  method = 1U << 15,
  direction = 1U << 16,
  comparison = 1U << 17,
  smallest = 1U << 18,
  unordered = 1U << 19,
  transform = 1U << 20,
  rejected = 1U << 21,
  append_at = 1U << 22,
  into = 1U << 23,
  bit_range = 1U << 24,
  keep_keys = 1U << 25,
  heads = 1U << 26,
  run_lengths = 1U << 27,
  max_k = 1U << 28,
  pad_to = 1U << 29,
  memory = scratch | workspace,
};
}  // namespace kinds

template <class T>
inline constexpr unsigned option_kind = kinds::operand;

template <class T>
  requires requires { T::cohort_option; }
inline constexpr unsigned option_kind<T> = T::cohort_option;

template <class T>
inline constexpr unsigned kind_of = option_kind<remove_cvref_t<T>>;

template <class T>
concept option = kind_of<T> != kinds::operand;

// An option that carries no value.
template <unsigned Kind, class Name = void>
struct flag_option {
  static constexpr unsigned cohort_option = Kind;
};

using no_option = flag_option<kinds::none>;

template <unsigned Kinds, class... Args>
inline constexpr size_t times_given = (0 + ... + ((kind_of<Args> & Kinds) != 0 ? 1 : 0));

template <unsigned Kinds, class... Args>
inline constexpr bool given = times_given<Kinds, Args...> != 0;

// Each verb asserts this, with a message that lists what it takes.
template <unsigned Allowed, class... Args>
COHORT_CONSTEXPR bool only_options() {
  static_assert(((!option<Args> || times_given<kind_of<Args>, Args...> <= 1) && ...),
                "cohort: an option is given twice, or with another that it excludes; keep one");
  return !given<~Allowed, Args...>;
}

// The first argument of a kind. Callers end the list with a default.
COHORT_EITHER_SIDE
template <unsigned Kind, class First, class... Rest>
COHORT_HOST_DEVICE auto pick([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (kind_of<First> == Kind || sizeof...(Rest) == 0) {
    return first;
  } else {
    return detail::pick<Kind>(rest...);
  }
}

// The first argument that is not an option, by reference.
template <class First, class... Rest>
COHORT_HOST_DEVICE auto& operand_in([[maybe_unused]] First& first, [[maybe_unused]] Rest&... rest) {
  if constexpr (option<First>) {
    return detail::operand_in(rest...);
  } else {
    return first;
  }
}

template <unsigned Kind, class... Args>
struct picked;

template <unsigned Kind, class Last>
struct picked<Kind, Last> {
  using type = remove_cvref_t<Last>;
};

template <unsigned Kind, class First, class Second, class... Rest>
struct picked<Kind, First, Second, Rest...>
    : conditional_t<kind_of<First> == Kind, picked<Kind, First>, picked<Kind, Second, Rest...>> {};

template <unsigned Kind, class... Args>
using picked_t = typename picked<Kind, Args...>::type;

// Taken only to explain that it has no length.
template <class T>
concept bare_pointer = cuda::std::is_pointer_v<remove_cvref_t<T>>;

// `segments` or `rows`.
template <class Data>
concept ragged_data = remove_cvref_t<Data>::cohort_ragged;

// Whether a call with these arguments works within segments. Another verb then takes it over, which ragged/ defines.
template <class... Args>
concept has_segments = (ragged_data<Args> || ...) || given<kinds::heads, Args...>;

template <class Verb>
struct in_segments;

template <class Verb, class... Args>
struct serving_verb {
  using type = Verb;
};

template <class Verb, class... Args>
  requires has_segments<Args...> && requires { typename Verb::segmented; }
struct serving_verb<Verb, Args...> {
  using type = typename Verb::segmented;
};

template <class Verb, class... Args>
using verb_for = typename serving_verb<remove_cvref_t<Verb>, Args...>::type;

// The default of an option that has none.
struct absent {};

}  // namespace detail

// Whether an option that carries no value, such as `reverse`, is among a call's.
template <auto Flag, class... Options>
  requires detail::option<decltype(Flag)>
inline constexpr bool has_option =
    (detail::is_same_v<detail::remove_cvref_t<Options>, detail::remove_cvref_t<decltype(Flag)>> || ...);

// The option of the same kind as `otherwise` that is among a call's, or else that: option_or(init{0}, options...).
template <detail::option Default, class... Options>
COHORT_NODISCARD COHORT_DEVICE auto option_or(const Default& otherwise, const Options&... options) {
  return detail::pick<detail::kind_of<Default>>(options..., otherwise);
}

// Only the first `count` positions hold data. It must be the same in every member.
struct valid {
  static constexpr unsigned cohort_option = detail::kinds::valid;

  template <class Count>
    requires cuda::std::is_integral_v<Count>
  COHORT_CONSTEXPR explicit valid(Count n) : count(detail::as_count(n)) {}

  detail::uint64_t count;
};

// Device memory for the value that a call from the host would return, so that it does not wait; or for the keys of a
// range that is sorted, which is then left alone.
template <class T>
struct into {
  static constexpr unsigned cohort_option = detail::kinds::into;
  T* address;
};

template <class T>
into(T*) -> into<T>;

// The results may come in any order. Which they are does not change.
COHORT_CONSTANT detail::flag_option<detail::kinds::unordered> unordered{};

// The verb sees `function(x)`, or else `function(x, position)`, for each element x of its range. The function must be
// pure, as it may be called more than once for an element.
template <class Function>
struct transform {
  static constexpr unsigned cohort_option = detail::kinds::transform;
  Function function;
};

template <class Function>
transform(Function) -> transform<Function>;

namespace detail {

template <size_t Run>
struct striped_arrangement : flag_option<kinds::arrangement> {
  static constexpr size_t run = Run;
};

// A run of 0 stands for all of a thread's items.
template <size_t Run>
struct new_arrangement : flag_option<kinds::new_arrangement> {
  static constexpr size_t run = Run;
};

using blocked = new_arrangement<0>;

}  // namespace detail

// Items are dealt to the threads in runs of `Run`: item k of thread r is at (k / Run * size + r) * Run + k % Run.
template <detail::size_t Run>
  requires(Run > 0)
COHORT_CONSTANT detail::striped_arrangement<Run> striped_by{};
COHORT_CONSTANT detail::striped_arrangement<1> striped{};

// The arrangement to leave the items in.
template <detail::size_t Run>
  requires(Run > 0)
COHORT_CONSTANT detail::new_arrangement<Run> to_striped_by{};
COHORT_CONSTANT detail::new_arrangement<1> to_striped{};
COHORT_CONSTANT detail::new_arrangement<0> to_blocked{};

}  // namespace cohort
