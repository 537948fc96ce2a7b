#include "current_case.hpp"
#include "launch.hpp"

namespace test {

bool has_clusters() { return COHORT_SIM_ARCH >= 900; }

void detail::run(const config& shape, const kernel_call& call) {
  // Seed 0 is the forward schedule and seed 1 the reverse one.
  const unsigned turn = current_case.seed + current_case.launches++;
  cohort::sim::launch({.grid = shape.grid,
                       .block = shape.block,
                       .cluster = shape.cluster,
                       .shared_bytes = shape.shared_bytes,
                       .cooperative = shape.cooperative,
                       .seed = turn % 3 < 2 ? turn % 3 : turn},
                      call.invoke, call.kernel, call.arguments);
}

std::string failure_of(const std::function<void()>& calls) {
  try {
    calls();
  } catch (const cohort::sim::error& error) {
    return error.what();
  }
  return {};
}

}  // namespace test
