// The kernel template that most calls from the host launch, how their arguments reach it, and some common kernel
// bodies.
#pragma once

#include <cohort/call/verb.cuh>
#include <cohort/gpu/device.cuh>
#include <cohort/transport/transfer.cuh>
#include <cuda/std/optional>

namespace cohort::detail {

template <unsigned Threads>
using block_of = this_block<hierarchy<block_dims<Threads>>>;

// The block size to use: `on_a_gpu`, or two warps in the simulator, so that short ranges take every path there.
COHORT_CONSTEXPR unsigned block_threads(unsigned on_a_gpu) { return device::is_simulated ? 2 * warp_size : on_a_gpu; }

// A function object that gives an argument with `map(r)` in place of each range r that has a `count_at`.
template <class Map>
struct where_counted {
  Map map;

  COHORT_EITHER_SIDE
  template <class Arg>
  COHORT_HOST_DEVICE decltype(auto) operator()(const Arg& arg) const {
    if constexpr (counted_on_device<Arg>) {
      return map(arg);
    } else if constexpr (has_count_at<Arg>) {
      return ranges_of<Arg>::mapped(arg, *this);
    } else {
      return arg;
    }
  }
};

// Reads the count of a `count_at`, and gives the plain range of that length.
struct with_true_count {
  template <class Iterator, class Count>
  COHORT_HOST_DEVICE auto operator()(const range<counted<Iterator, Count>>& data) const {
    const Count count = *data.true_count;
    if (!is_below(count, data.count + 1))
      arch::trap_if_in_kernel("cohort: the count of count_at is below 0 or above its most\n");
    return range{data.first, static_cast<uint64_t>(count)};
  }
};

// The base of a `Body` whose launch overlaps the end of the kernel before it (programmatic dependent launch).
struct overlapping_kernel {};

template <class Body>
inline constexpr bool overlaps_launch = cuda::std::is_base_of_v<overlapping_kernel, Body>;

// Runs `Body::run` on the arguments, with each `count_at` replaced by its count. `Body::threads` and
// `Body::blocks_an_sm` are the launch bounds.
template <class Body, class... Args>
__global__ void COHORT_LAUNCH_BOUNDS(Body::threads, Body::blocks_an_sm) kernel(Args... args) {
  if constexpr (overlaps_launch<Body>) arch::follow_earlier_kernel();
  Body::run(where_counted<with_true_count>{}(args)...);
}

// The base of a body whose threads each take a few elements.
struct element_wise : overlapping_kernel {
  static constexpr unsigned threads = block_threads(256);
  static constexpr unsigned blocks_an_sm = 4;

  static launch_config over(const device& target, uint64_t count) {
    constexpr int most_blocks_an_sm = 32;
    return detail::spread(target, count, 1, threads, target.sms * most_blocks_an_sm);
  }
};

// A body that calls `Verb` on the whole grid. The verb's blocks must never wait for each other.
template <class Verb, unsigned BlocksAnSm = 3>
struct on_grid {
  static constexpr unsigned threads = min_of(256U, device::most_threads);
  static constexpr unsigned blocks_an_sm = BlocksAnSm;

  template <class... Args>
  COHORT_DEVICE static void run(const Args&... args) {
    Verb{}(this_grid<hierarchy<block_dims<threads>>>{}, args...);
  }

  // The launch in which each thread takes `each` elements, or more if the range would need too many blocks. If the
  // count is on the device, many of those blocks might have nothing to do, so there are only as many as can run at
  // once.
  template <class Data>
  static launch_config config(const device& target, const Data& data, size_t each) {
    constexpr unsigned resident_blocks = 8;
    constexpr unsigned most_blocks_an_sm = device::most_threads;
    return config(target, data.count, each, counted_on_device<Data> ? resident_blocks : most_blocks_an_sm);
  }

  static launch_config config(const device& target, uint64_t count, size_t each, unsigned most_blocks_an_sm) {
    return {static_cast<unsigned>(min_of(max_of(ceil_div(count, each * threads), 1), target.sms * most_blocks_an_sm)),
            threads};
  }
};

// Writes a position that may not have been found. If it was not, an optional is left empty and an integer gets -1.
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
