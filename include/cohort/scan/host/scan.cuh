// inclusive_scan and exclusive_scan of a range from the host. Both run on the sweep of scan/host/sweep.cuh.
#pragma once

#include <cohort/scan/host/sweep.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

template <scan_kind Kind>
inline constexpr const char* scan_name =
    Kind == scan_kind::inclusive ? "cohort::inclusive_scan" : "cohort::exclusive_scan";

template <scan_kind Kind>
struct on_host<scan_verb<Kind>> : mapping_on_host<scan_verb<Kind>> {
  static constexpr const char* name = scan_name<Kind>;

  template <class Iterator, any_data Output, class... Args>
  static auto check(const host_checks& checks, const range<Iterator>& data, const Output& out, const Args&... args) {
    scan_verb<Kind>::check(checks, data, out, args...);
    const auto sum = detail::output_in<kinds::total>(args...);
    COHORT_RULE(checks, detail::has_room(sum, 1), "the memory of total has no room for the result");
    checks.writes(detail::first_of(sum, 1), "the pointer of total");
  }
};

}  // namespace cohort::detail
