// adjacent_difference from the host. In place it needs a sweep, which hands each warp tile the element before it. If
// the output lies apart from the input, each warp reads that element itself, and no block waits for another.
#pragma once

#include <cohort/scan/adjacent_difference.cuh>
#include <cohort/scan/host/sweep.cuh>

namespace cohort::detail {

// Stands in for the sweep when the output lies apart from the input. Each warp takes one warp tile.
struct separate_warp_tiles {
  static constexpr unsigned threads = block_threads(256);
  static constexpr sweep_budget budget{64, 64};
  using grid = team_t<this_grid<hierarchy<block_dims<threads>>>>;

  template <class Job>
  COHORT_DEVICE static void run(uint64_t count, unsigned lead, writes /*landing*/, Job& job) {
    constexpr bool is_forward = Job::order == direction::forward;
    const warp_tiler<grid, Job::items, Job::run> warp_tiles(grid{});
    const unsigned skew = lead == 0 ? 0 : static_cast<unsigned>(Job::run) - lead;
    const uint64_t skewed = warp_tiles.offset(grid{}.thread_rank());
    const uint64_t done = min_of(max_of(skewed, skew) - skew, count);
    const auto length = static_cast<unsigned>(min_of(skewed + warp_tiles.capacity() - skew, count) - done);
    const interval own{is_forward ? done : count - done - length, length};
    if (!warp_tiles.has_data(own)) return;
    partial<typename Job::value> before{detail::blank<typename Job::value>(), done > 0};
    if (before.any) detail::overwrite(before.value, detail::read_element(job.in, is_forward ? done - 1 : count - done));
    if (warp_tiles.is_whole(own)) [[likely]] {
      job.deliver(warp_tiles.whole(own), {job.fetch(warp_tiles.whole(own)), before.value}, before);
    } else {
      job.deliver(warp_tiles.partial(own), {job.fetch(warp_tiles.partial(own)), before.value}, before);
    }
  }
};

template <>
struct on_host<adjacent_difference_verb> : mapping_on_host<adjacent_difference_verb> {
  static constexpr const char* name = "cohort::adjacent_difference";

  template <class Iterator, any_data Output, class... Args>
  static void run(call_context& context, const range<Iterator>& data, const Output& out, const Args&... args) {
    // Two more cases take the sweep. A dry run does, so that the size of a workspace depends on no pointer. So does a
    // range with `count_at`, so that the time follows its true length.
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
