// The kernel that most calls launch, and how their arguments reach it.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/gpu/device.cuh>
#include <cohort/transport/transfer.cuh>

namespace cohort::detail {

template <unsigned Threads>
using block_of = this_block<hierarchy<block_dims<Threads>>>;

// The simulator's blocks are small, so that short ranges take every path.
COHORT_CONSTEXPR unsigned block_threads(unsigned on_a_gpu) { return device::is_simulated ? 2 * warp_size : on_a_gpu; }

// A range whose count is on the device becomes a plain one.
template <class Arg>
COHORT_DEVICE decltype(auto) with_true_count(const Arg& arg) {
  if constexpr (counted_on_device<Arg>) {
    const auto count = *arg.true_count;
    COHORT_REQUIRE(is_below(count, arg.count + 1), "the count of count_at is below 0 or above its most");
    return range{arg.first, static_cast<uint64_t>(count)};
  } else {
    return arg;
  }
}

// A `Body` has the launch bounds `threads` and `blocks_an_sm`, and the function `run`.
template <class Body, class... Args>
__global__ void COHORT_LAUNCH_BOUNDS(Body::threads, Body::blocks_an_sm) kernel(Args... args) {
  Body::run(detail::with_true_count(args)...);
}

// The body for a verb whose blocks never wait for each other.
template <class Verb, unsigned BlocksAnSm = 3>
struct on_grid {
  static constexpr unsigned threads = 256;
  static constexpr unsigned blocks_an_sm = BlocksAnSm;

  template <class... Args>
  COHORT_DEVICE static void run(const Args&... args) {
    Verb{}(this_grid<hierarchy<max_block_size<threads>>>{}, args...);
  }

  // Each thread takes `each` elements, unless the range is vast.
  static launch_config config(const device& target, uint64_t count, size_t each) {
    return detail::spread(target, count, each, threads, target.sms * device::most_threads);
  }
};

// A position goes into an integer as -1 if there is none.
template <class Output>
COHORT_DEVICE void write_position_found(const Output& out, bool is_found, uint64_t position) {
  using found = cuda::std::optional<uint64_t>;
  if constexpr (is_same_v<iterated_t<Output>, found>) {
    detail::write_result(out, is_found ? found{position} : found{});
  } else {
    detail::write_result(out, is_found ? static_cast<cuda::std::int64_t>(position) : -1);
  }
}

}  // namespace cohort::detail
