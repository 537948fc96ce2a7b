// reduce, arg_max and arg_min of a range, from the host.
#pragma once

#include <cohort/reduce/arg_extreme.cuh>
#include <cohort/reduce/host/tiles.cuh>
#include <cohort/reduce/reduce.cuh>

namespace cohort::detail {

#define COHORT_TO_ROOT_RULE "cohort: whole_gpu takes no to_root; the host gets the result"

// With no data and no `init`, the result is the operator's identity, if it has one. The same call in a kernel traps.
template <>
struct on_host<reduce_verb> : returning_host_verb {
  static constexpr const char* name = "cohort::reduce";

  template <class... Args>
  using written = written_to<output_in_t<kinds::into, Args...>>;

  struct body : fold_kernel {
    template <class Output, class Iterator, class... Args>
    COHORT_DEVICE static void run(const tile_states& states, const Output& result, const range<Iterator>& data,
                                  const Args&... args) {
      using traits = fold_traits<range<Iterator>, written<Args...>, Args...>;
      using T = typename traits::value;
      using op_type = typename traits::op;
      const op_type op = traits::operator_in(args...);
      const auto seen = detail::as_seen(data, args...);
      const auto fold_tile = [&](const range<decltype(seen.first)>& tile, uint64_t /*position*/) {
        return detail::reduce_data<traits, result_in::root>(block{}, tile, absent{}, op, detail::memory_in());
      };
      fold_range<T>(states, seen, op, fold_tile, [&](const partial<T>& folded) {
        const partial<T> all = detail::join(detail::initial<traits>(args...), folded, op);
        COHORT_REQUIRE(all.any || (folds_nothing<op_type, T>), COHORT_NO_ANSWER_RULE);
        detail::write_result(result, detail::convert<typename traits::result>(
                                         detail::choose(all.any, all.value, detail::fold_of_nothing<op_type, T>())));
      });
    }
  };

  template <class Iterator, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Args&... args) {
    static_assert(!given<kinds::to_root, Args...>, COHORT_TO_ROOT_RULE);
    reduce_verb::check_options<kinds::into, Args...>();
    using types = fold_types<range<Iterator>, written<Args...>, Args...>;
    using target = typename written<Args...>::destination;
    check_into<conditional_t<can_receive<target, typename types::stated>, target, typename types::stated>>(checks,
                                                                                                           args...);
    COHORT_RULE(checks,
                (data.count > 0 || types::has_init || folds_nothing<typename types::given_op, typename types::value>),
                COHORT_NO_ANSWER_RULE);
  }

  template <class Iterator, class... Args>
  static auto run(call_context& context, const range<Iterator>& data, const Args&... args) {
    using types = fold_types<range<Iterator>, written<Args...>, Args...>;
    return detail::launch_fold<body, typename types::result, typename types::value>(context, body::blocks_for(data),
                                                                                    data, args...);
  }
};

// With no data, the result's index has all its bits set.
template <extreme End>
struct on_host<arg_extreme_verb<End>> : returning_host_verb {
  static constexpr const char* name = End == extreme::greatest ? "cohort::arg_max" : "cohort::arg_min";

  template <class Data, class... Options>
  using best = indexed<element_t<seen_t<Data, Options...>>, uint64_t>;

  struct body : fold_kernel {
    template <class Output, class Iterator, class... Options>
    COHORT_DEVICE static void run(const tile_states& states, const Output& result, const range<Iterator>& data,
                                  const Options&... options) {
      using T = best<range<Iterator>, Options...>;
      const auto seen = detail::as_seen(data, options...);
      const auto keeper = detail::keeper_for<End, decltype(T::value), uint64_t>(options...);
      const auto fold_tile = [&](const range<decltype(seen.first)>& tile, uint64_t position) {
        const T found = detail::find_extreme<result_in::root>(block{}, tile, absent{}, keeper, detail::memory_in());
        return T{found.value, position + found.index};
      };
      fold_range<T>(states, seen, keeper, fold_tile, [&](const partial<T>& all) {
        detail::write_result(result, T{all.value.value, all.any ? all.value.index : ~uint64_t{0}});
      });
    }
  };

  template <class Iterator, class... Options>
  static auto check(const host_checks& checks, const range<Iterator>& /*data*/, const Options&... options) {
    static_assert(!given<kinds::to_root, Options...>, COHORT_TO_ROOT_RULE);
    arg_extreme_verb<End>::template check_options<kinds::into, Options...>();
    check_into<best<range<Iterator>, Options...>>(checks, options...);
  }

  template <class Iterator, class... Options>
  static auto run(call_context& context, const range<Iterator>& data, const Options&... options) {
    using T = best<range<Iterator>, Options...>;
    return detail::launch_fold<body, T, T>(context, body::blocks_for(data), data, options...);
  }
};

}  // namespace cohort::detail
