// reduce_by_key and unique from the host.
#pragma once

#include <cohort/ragged/reduce_by_key.cuh>
#include <cohort/ragged/unique.cuh>
#include <cohort/scan/host/sweep.cuh>

namespace cohort::detail {

template <>
struct on_host<reduce_by_key_verb> : packing_on_host<reduce_by_key_verb> {
  static constexpr const char* name = "cohort::reduce_by_key";
};

template <>
struct on_host<unique_verb> : packing_on_host<unique_verb> {
  static constexpr const char* name = "cohort::unique";
};

}  // namespace cohort::detail
