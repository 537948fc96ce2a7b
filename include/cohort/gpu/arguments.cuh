// A call's arguments on their way from the host to a kernel: checked, and then copied by value.
#pragma once

#include <cohort/gpu/device.cuh>
#include <cohort/histogram/binning.cuh>
#include <cohort/histogram/options.cuh>
#include <cohort/move/columns.cuh>
#include <cohort/scan/options.cuh>
#include <cohort/select/compact.cuh>

namespace cohort {

namespace detail {

// The first and the last of `count` elements, or of all that `memory` is known to have.
template <class Memory>
void require_reachable(const device& target, const Memory& memory, uint64_t count, const char* role) {
  if constexpr (memory_range<Memory>) {
    detail::refuse_unless(memory.count >> 63 == 0, "a range cannot have a negative count; clamp it to 0");
  }
  const byte_extent bytes = detail::extent_of(memory, count);
  const auto reaches = [&](size_t address) { return target.reaches(reinterpret_cast<const void*>(address)); };
  if (bytes.begin == bytes.end || (reaches(bytes.begin) && reaches(bytes.end - 1))) return;
  throw gpu_error(
      cudaErrorInvalidValue,
      std::string("the device cannot reach ") + role +
          (reaches(bytes.begin) ? " to its end; check the count"
                                : "; pass memory from cudaMalloc on this device, or managed or pinned memory"));
}

// The memory that an option names.
template <class Option>
void check_option([[maybe_unused]] const device& target, [[maybe_unused]] const Option& option) {
  constexpr unsigned kind = kind_of<Option>;
  static_assert(kind != kinds::scratch && kind != kinds::to_root,
                "cohort: whole_gpu takes neither scratch nor to_root; it chooses the shared memory, and the host gets "
                "the result");
  if constexpr (kind == kinds::into) {
    detail::require_reachable(target, option.address, 1, "the pointer of into");
  } else if constexpr (kind == kinds::total) {
    if constexpr (bare_pointer<decltype(option.target)>)
      detail::require_reachable(target, option.target, 1, "the pointer of total");
  } else if constexpr (kind == kinds::append_at) {
    detail::require_reachable(target, option.counter, 1, "the counter of append_at");
  } else if constexpr (kind == kinds::weights) {
    detail::require_reachable(target, option.data, 0, "the weights");
  } else if constexpr (kind == kinds::workspace) {
    detail::require_reachable(target, option.data, option.bytes, "the workspace");
    detail::refuse_unless(detail::is_aligned(option.data, arch::vector_bytes),
                          "a workspace must be aligned to 16 bytes");
  } else if constexpr (kind == kinds::bins && requires { option.edges; }) {
    if constexpr (memory_range<decltype(option.edges)>)
      detail::require_reachable(target, option.edges, 0, "the edges of the bins");
  } else if constexpr (kind == kinds::transform) {
#ifdef __NVCC__
    using function = decltype(option.function);
    static_assert(!__nv_is_extended_device_lambda_closure_type(function) ||
                      __nv_is_extended_device_lambda_with_preserved_return_type(function),
                  "cohort: the host cannot tell what a __device__ lambda returns; write its return type, as in "
                  "[] __device__ (float x) -> float");
#endif
  }
}

template <class Range>
struct held_weights {
  static constexpr unsigned cohort_option = kinds::weights;
  Range data;
};

// An argument as a kernel gets it: with no reference to the host's variables, and without the options that the host
// has dealt with.
template <class Arg>
auto by_value(Arg& arg) {
  constexpr unsigned kind = kind_of<Arg>;
  if constexpr (kind == kinds::into || kind == kinds::workspace) {
    return no_option{};
  } else if constexpr (kind == kinds::total) {
    static_assert(bare_pointer<decltype(arg.target)>, "cohort: on whole_gpu, total takes a pointer to device memory");
    return total_in_memory<cuda::std::remove_pointer_t<remove_cvref_t<decltype(arg.target)>>>{arg.target};
  } else if constexpr (kind == kinds::weights) {
    return held_weights<remove_cvref_t<decltype(arg.data)>>{arg.data};
  } else {
    static_assert(!cuda::std::is_function_v<cuda::std::remove_pointer_t<cuda::std::remove_cv_t<Arg>>>,
                  "cohort: the host has no address for a device function; pass a function object or a lambda");
    return arg;
  }
}

}  // namespace detail
}  // namespace cohort
