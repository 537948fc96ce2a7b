// Named options: how a verb finds them among its arguments, and the options that many verbs share.
#pragma once

#include <cohort/base/checks.cuh>
#include <cohort/base/functions.cuh>

namespace cohort::inline COHORT_ABI {
namespace detail {

// Each option names its kind in a member type `cohort_option`, and a call takes at most one option of each kind. A kind
// is an incomplete type that serves as a tag, and any header may declare one in this namespace.
namespace kinds {
struct none;     // a placeholder for an option that was removed; every verb accepts it
struct operand;  // not an option: an operator, or more data
struct scratch;
struct workspace;
struct valid;
struct arrangement;
struct new_arrangement;
struct unordered;
struct transform;
struct into;
struct heads;

// Any of several kinds.
template <class... Kinds>
struct of;

using memory = of<scratch, workspace>;
}  // namespace kinds

template <class Kind, class Kinds>
inline constexpr bool is_kind = is_same_v<Kind, Kinds>;

template <class Kind, class... Kinds>
inline constexpr bool is_kind<Kind, kinds::of<Kinds...>> = (is_kind<Kind, Kinds> || ...);

template <class T>
struct option_kind {
  using type = kinds::operand;
};

template <class T>
  requires requires { typename T::cohort_option; }
struct option_kind<T> {
  using type = typename T::cohort_option;
};

template <class T>
using kind_of = typename option_kind<remove_cvref_t<T>>::type;

template <class T>
concept option = !is_same_v<kind_of<T>, kinds::operand>;

// An option that carries no value.
template <class Kind, class Name = void>
struct flag_option {
  using cohort_option = Kind;
};

using no_option = flag_option<kinds::none>;

template <class Kinds, class... Args>
inline constexpr size_t times_given = (0 + ... + (is_kind<kind_of<Args>, Kinds> ? 1 : 0));

template <class Kinds, class... Args>
inline constexpr bool given = (is_kind<kind_of<Args>, Kinds> || ...);

// Whether every argument is an option of the `Allowed` kinds. Each verb asserts this, with a message that lists the
// options that it takes.
template <class Allowed, class... Args>
COHORT_CONSTEXPR bool only_options() {
  static_assert(
      ((is_kind<kind_of<Args>, kinds::of<kinds::none, kinds::operand>> || times_given<kind_of<Args>, Args...> <= 1) &&
       ...),
      "cohort: an option is given twice, or with another that it excludes; keep one");
  return (is_kind<kind_of<Args>, kinds::of<Allowed, kinds::none>> && ...);
}

// The first argument of a kind, or else the last argument. Callers end the list with a default.
COHORT_EITHER_SIDE
template <class Kind, class First, class... Rest>
COHORT_HOST_DEVICE auto pick([[maybe_unused]] const First& first, [[maybe_unused]] const Rest&... rest) {
  if constexpr (is_same_v<kind_of<First>, Kind> || sizeof...(Rest) == 0) {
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

template <class Kind, class... Args>
struct picked;

template <class Kind, class Last>
struct picked<Kind, Last> {
  using type = remove_cvref_t<Last>;
};

template <class Kind, class First, class Second, class... Rest>
struct picked<Kind, First, Second, Rest...>
    : conditional_t<is_same_v<kind_of<First>, Kind>, picked<Kind, First>, picked<Kind, Second, Rest...>> {};

template <class Kind, class... Args>
using picked_t = typename picked<Kind, Args...>::type;

// A raw pointer. Where memory needs a length, an overload accepts one only to give a clear error.
template <class T>
concept bare_pointer = cuda::std::is_pointer_v<remove_cvref_t<T>>;

// `segments` or `rows`.
template <class Data>
concept ragged_data = remove_cvref_t<Data>::cohort_ragged;

// Whether a call with these arguments works within segments. Such a call goes to `in_segments<Verb>`, which ragged/
// specialises.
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

// The verb that serves a call: `Verb` itself, or its segmented version if the arguments have segments.
template <class Verb, class... Args>
using verb_for = typename serving_verb<remove_cvref_t<Verb>, Args...>::type;

// Stands for an option that was not given and has no default value.
struct absent {};

}  // namespace detail

// Whether a call's options include `Flag`, an option that carries no value, such as `reverse`.
template <auto Flag, class... Options>
  requires detail::option<decltype(Flag)>
inline constexpr bool has_option =
    (detail::is_same_v<detail::remove_cvref_t<Options>, detail::remove_cvref_t<decltype(Flag)>> || ...);

// The call's option of the same kind as `otherwise`, or `otherwise` if it has none: option_or(init{0}, options...).
template <detail::option Default, class... Options>
COHORT_NODISCARD COHORT_DEVICE auto option_or(const Default& otherwise, const Options&... options) {
  return detail::pick<detail::kind_of<Default>>(options..., otherwise);
}

// Only the first `count` positions hold data. The count must be the same in every member.
struct valid {
  using cohort_option = detail::kinds::valid;

  template <class Count>
    requires cuda::std::is_integral_v<Count>
  COHORT_CONSTEXPR explicit valid(Count n) : count(detail::as_count(n)) {}

  detail::uint64_t count;
};

// The results may come in any order. The set of results does not change.
COHORT_CONSTANT detail::flag_option<detail::kinds::unordered> unordered{};

// The verb sees `function(x)`, or else `function(x, position)`, for each element x of its range. The function must be
// pure, as it may be called more than once for an element.
template <class Function>
struct transform {
  using cohort_option = detail::kinds::transform;
  Function function;
};

template <class Function>
transform(Function) -> transform<detail::function_t<Function>>;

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

// The threads hold runs of `Run` consecutive positions in turn: in a group of `size` threads, item k of thread r is at
// position (k / Run * size + r) * Run + k % Run.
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

}  // namespace cohort::inline COHORT_ABI
