// What a call from the host throws.
#pragma once

#include <cohort/arch/config.cuh>
#include <stdexcept>
#include <string>

namespace cohort::inline COHORT_ABI {

// A CUDA call that failed, or a mistake in the arguments, whose status is cudaErrorInvalidValue.
class gpu_error : public std::runtime_error {
 public:
  gpu_error(cudaError_t status, const std::string& cause) : std::runtime_error("cohort: " + cause), status_(status) {}

  [[nodiscard]] cudaError_t status() const noexcept { return status_; }

 private:
  cudaError_t status_;
};

namespace detail {

// The exception takes the place of the runtime's last error.
inline void require_success(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  throw gpu_error(status, std::string(doing) + ": " + cudaGetErrorString(status));
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
