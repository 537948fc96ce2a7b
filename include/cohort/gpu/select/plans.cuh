// The plans of the selections that take one launch.
#pragma once

#include <cohort/gpu/plans.cuh>
#include <cohort/select/find_sum.cuh>
#include <cohort/select/nth.cuh>

namespace cohort::detail {

template <class Data, number Target, class... Options>
struct plan<find_sum_verb, Data, Target, Options...> : plan_base<find_sum_verb, Data, Target, Options...> {
  using result = cuda::std::optional<uint64_t>;
};

template <class Data, number Target, class... Options>
struct plan<nth_verb, Data, Target, Options...> : plan_base<nth_verb, Data, Target, Options...> {
  using result = element_t<seen_t<Data, Options...>>;

  static void check(const device& /*target*/, const Data& data, [[maybe_unused]] const Target& n,
                    [[maybe_unused]] const Options&... options) {
    if constexpr (given<kinds::weights, Options...>) {
      detail::refuse_unless(data.count > 0, COHORT_NTH_RULE);
      detail::refuse_unless(detail::pick<kinds::weights>(options...).data.count == data.count, COHORT_NTH_WEIGHTS_RULE);
    } else if constexpr (integer<Target>) {
      detail::refuse_unless(is_below(n, data.count), COHORT_NTH_RULE);
    }
  }
};

}  // namespace cohort::detail
