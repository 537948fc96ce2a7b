// One way to run a kernel, on a GPU or in the simulator.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <type_traits>
#include <utility>

#ifndef COHORT_SIMULATOR
#include <vector_types.h>
#endif

namespace test {

struct config {
  dim3 grid = 1;
  dim3 block = 1;
  dim3 cluster = 1;
  std::size_t shared_bytes = 0;
  bool cooperative = false;
};

// Whether the GPU, or the simulated architecture, has thread block clusters.
bool has_clusters();

// Makes calls whose kernel should fail a run-time check, and returns the message: empty if nothing failed. They wait
// for it. Its writes are unspecified. Tag the test case [trap], or [always-traps] if it needs no run-time checks.
[[nodiscard]] std::string failure_of(const std::function<void()>& calls);

namespace detail {

// A kernel and its arguments with their types erased, so that launching is compiled once and not in every test.
struct kernel_call {
  void (*kernel)();
  void** arguments;
  void (*invoke)(void (*kernel)(), void** arguments);  // for the simulator
};

void run(const config& shape, const kernel_call& call);

template <class... Parameters, std::size_t... Index>
void invoke(void (*kernel)(Parameters...), [[maybe_unused]] void** arguments, std::index_sequence<Index...>) {
  kernel(*static_cast<Parameters*>(arguments[Index])...);
}

template <class... Parameters>
void erase_and_run(const config& shape, void (*kernel)(Parameters...), Parameters&... arguments) {
  void* addresses[] = {&arguments..., nullptr};
  const auto invoke_erased = [](void (*erased)(), void** pointers) {
    detail::invoke(reinterpret_cast<void (*)(Parameters...)>(erased), pointers,
                   std::index_sequence_for<Parameters...>{});
  };
  run(shape, {reinterpret_cast<void (*)()>(kernel), addresses, invoke_erased});
}

}  // namespace detail

// Runs the kernel once, waits for it, and throws if it failed. The simulator takes the forward, the reverse and a
// seeded schedule in turn from one launch to the next.
template <class... Parameters>
void launch(const config& shape, void (*kernel)(Parameters...), std::type_identity_t<Parameters>... arguments) {
  detail::erase_and_run(shape, kernel, arguments...);
}

// `failure_of` one launch.
template <class... Parameters>
[[nodiscard]] std::string failure_of(const config& shape, void (*kernel)(Parameters...),
                                     std::type_identity_t<Parameters>... arguments) {
  return failure_of([&] { detail::erase_and_run(shape, kernel, arguments...); });
}

}  // namespace test
