// The exception that a call from the host throws.
#pragma once

#include <cohort/arch/config.cuh>
#include <stdexcept>
#include <string>

namespace cohort::inline COHORT_ABI {

// Reports a CUDA call that failed, or a mistake in the arguments. The status of a mistake is cudaErrorInvalidValue.
class gpu_error : public std::runtime_error {
 public:
  gpu_error(cudaError_t status, const std::string& cause) : std::runtime_error("cohort: " + cause), status_(status) {}

  [[nodiscard]] cudaError_t status() const noexcept { return status_; }

 private:
  cudaError_t status_;
};

namespace detail {

// Throws if a CUDA call failed. It also clears the runtime's last error, since the exception reports it.
inline void require_success(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  static_cast<void>(cudaGetLastError());
  throw gpu_error(status, std::string(doing) + ": " + cudaGetErrorString(status));
}

}  // namespace detail
}  // namespace cohort::inline COHORT_ABI
