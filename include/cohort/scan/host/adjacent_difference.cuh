// Differences from the host. In place they need a sweep, which hands each warp tile the element before it. Otherwise a
// warp tile can read that itself, and no block waits for another.
#pragma once

#include <cohort/scan/adjacent_difference.cuh>
#include <cohort/scan/host/sweep.cuh>

namespace cohort::detail {

// Stands in for the sweep. Each warp takes one warp tile.
struct separate_warp_tiles {
  static constexpr unsigned threads = block_threads(256);
  static constexpr sweep_budget budget{64, 64};
  using grid = team_t<this_grid<hierarchy<block_dims<threads>>>>;

  template <class Job>
  COHORT_DEVICE static void run(uint64_t count, unsigned head, writes /*landing*/, Job& job) {
    constexpr bool is_forward = Job::order == direction::forward;
    const warp_tiler<grid, Job::items, Job::run> warp_tiles(grid{});
    const unsigned skew = head == 0 ? 0 : static_cast<unsigned>(Job::run) - head;
    const uint64_t skewed = warp_tiles.offset(grid{}.thread_rank());
    const uint64_t done = min_of(max_of(skewed, skew) - skew, count);
    const auto length = static_cast<unsigned>(min_of(skewed + warp_tiles.capacity() - skew, count) - done);
    const interval part{is_forward ? done : count - done - length, length};
    if (!warp_tiles.has_data(part)) return;
    partial<typename Job::value> before{detail::blank<typename Job::value>(), done > 0};
    if (before.any) detail::overwrite(before.value, detail::read_element(job.in, is_forward ? done - 1 : count - done));
    if (warp_tiles.is_whole(part)) [[likely]] {
      job.deliver(warp_tiles.whole(part), {job.fetch(warp_tiles.whole(part)), before.value}, before);
    } else {
      job.deliver(warp_tiles.partial(part), {job.fetch(warp_tiles.partial(part)), before.value}, before);
    }
  }
};

template <>
struct on_host<adjacent_difference_verb> : mapping_on_host<adjacent_difference_verb> {
  static constexpr const char* name = "cohort::adjacent_difference";

  template <class Iterator, any_data Output, class... Args>
  static void run(call_context& context, const range<Iterator>& data, const Output& out, const Args&... args) {
    // The size of a workspace depends on no pointer, and the time follows a count on the device.
    if (counted_on_device<range<Iterator>> || context.is_dry() ||
        detail::overlaps<overlap::possible>(out, data, data.count))
      return mapping_on_host::run(context, data, out, args...);
    constexpr unsigned items =
        adjacent_difference_verb::shape<range<Iterator>, Output, Args...>::template items<separate_warp_tiles>;
    const uint64_t blocks = ceil_div(data.count + arch::vector_bytes, separate_warp_tiles::threads * items);
    context.launch<body>({static_cast<unsigned>(blocks), separate_warp_tiles::threads}, data, out, args...);
  }

  struct body {
    static constexpr unsigned threads = separate_warp_tiles::threads;
    static constexpr unsigned blocks_an_sm = 4;

    template <class... Args>
    COHORT_DEVICE static void run(const Args&... args) {
      separate_warp_tiles sweep;
      adjacent_difference_verb::run(sweep, args...);
    }
  };
};

}  // namespace cohort::detail
