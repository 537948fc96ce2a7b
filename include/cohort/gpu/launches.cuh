// The shapes that a call from the host can take. Each has these members:
//
//   kind, group                 how it is launched, and what the verb is called on
//   threads, resident           the kernel's launch bounds
//   config(device, data, ...)   the launch for a call's arguments
//   suits(device, data, ...)    where a plan has two shapes, whether this one, the first, is to be taken
//   memory(workspace, data, ...)the option that gives the verb the memory it needs
#pragma once

#include <cohort/gpu/device.cuh>
#include <cohort/group/this_group.cuh>
#include <cohort/histogram/atomics.cuh>

namespace cohort::detail {

// Spreads `count` elements, `each` to a thread, over `sms` SMs before it makes the blocks larger.
inline launch_config spread(uint64_t count, size_t each, unsigned sms, unsigned most_threads, unsigned most_blocks) {
  constexpr unsigned small_block = 8 * warp_size;
  const uint64_t wanted = max_of(ceil_div(count, each), 1);
  const uint64_t even = max_of(round_up(ceil_div(wanted, sms), warp_size), small_block);
  const auto threads = static_cast<unsigned>(min_of(even, min_of(most_threads, device::most_threads)));
  return {static_cast<unsigned>(min_of(ceil_div(wanted, threads), most_blocks)), threads};
}

template <template <class> class Group, unsigned Threads, launch_kind Kind>
struct launch_base {
  static constexpr launch_kind kind = Kind;
  static constexpr unsigned threads = Threads;
  static constexpr unsigned resident = 1;
  using group = Group<hierarchy<max_block_size<Threads>>>;

  template <class... Args>
  COHORT_DEVICE static workspace memory(const workspace& global, const Args&... /*args*/) {
    return global;
  }
};

// In these three, a thread takes `Work::each<Team>` elements at a time.

// One block for each SM, since an exchange between more would take longer.
template <class Work, unsigned Threads>
struct resident_grid : launch_base<this_grid, Threads, launch_kind::cooperative> {
  template <class Data, class... Args>
  static launch_config config(const device& target, const Data& data, const Args&... /*args*/) {
    constexpr size_t each = Work::template each<team_t<typename resident_grid::group>>;
    return detail::spread(data.count, each, target.sms, Threads, target.sms);
  }
};

// For a range that a cluster, or without those one block, takes in one go. It needs no workspace, and is quicker.
template <class Work, unsigned Threads>
struct one_cluster : launch_base<this_cluster, Threads, launch_kind::cluster> {
  static constexpr size_t each = Work::template each<team_t<typename one_cluster::group>>;

  template <class Data, class... Args>
  static bool suits(const device& target, const Data& data, const Args&... /*args*/) {
    return data.count <= each * min_of(Threads, device::most_threads) * target.cluster_blocks;
  }

  template <class Data, class... Args>
  static launch_config config(const device& target, const Data& data, const Args&... /*args*/) {
    return detail::spread(data.count, each, target.cluster_blocks, Threads, target.cluster_blocks);
  }
};

// For blocks that never wait for each other. Each takes one tile, unless the range is vast.
template <class Work>
struct many_blocks : launch_base<this_grid, 256, launch_kind::plain> {
  static constexpr unsigned resident = 3;

  template <class Data, class... Args>
  static launch_config config(const device& target, const Data& data, const Args&... /*args*/) {
    constexpr size_t each = Work::template each<team_t<typename many_blocks::group>>;
    return detail::spread(data.count, each, target.sms, many_blocks::threads, target.sms * device::most_threads);
  }
};

// Two blocks share an SM while each can hold a copy of every counter. With more bins, one block takes it all.
enum class sm_use : unsigned char { shared, alone };

template <class Counts, adding What, sm_use Use>
struct counting_blocks : launch_base<this_grid, 1024, launch_kind::plain> {
  static constexpr unsigned resident = Use == sm_use::shared ? arch::threads_an_sm / counting_blocks::threads : 1;

  template <class Data, class... Args>
  static bool suits(const device& target, const Data& /*data*/, const Counts& counts, const Args&... /*args*/) {
    return copies::fits(counts.size(), most_scratch(target));
  }

  // Few samples get less scratch, since it has to be cleared and drained.
  template <class Data, class... Args>
  static launch_config config(const device& target, const Data& data, const Counts& counts, const Args&... /*args*/) {
    launch_config launch = detail::spread(data.count, 4 * item_count<chunk_t<decltype(data.first)>>, target.sms,
                                          counting_blocks::threads, target.sms * (Use == sm_use::shared ? 2 : 1));
    const size_t most = most_scratch(target);
    const uint64_t samples = data.count / launch.blocks;
    const size_t one_copy = padded(copies::bytes_a_copy(counts.size()));
    launch.shared_bytes = one_copy <= most
                              ? copies::bytes_used(counts.size(), max_of(min_of(4 * samples, most), one_copy))
                              : min_of(16 * samples, most);
    return launch;
  }

  template <class Data, class... Args>
  COHORT_DEVICE static auto memory(const workspace& /*global*/, const Data& /*data*/,
                                   [[maybe_unused]] const Counts& counts, const Args&... /*args*/) {
    const size_t bytes = arch::dynamic_shared_bytes();
    if constexpr (Use == sm_use::shared)
      arch::assume(copies::fits(static_cast<unsigned>(counts.size()), bytes));  // so nothing else takes registers
    return scratch{cuda::std::span{cohort::dynamic_shared(), bytes}};
  }

 private:
  using copies = replicated_counts<counter_traits<Counts>, What>;

  // An eighth of the SM's memory is left as cache.
  static size_t most_scratch(const device& target) {
    return min_of(target.shared_bytes_an_sm / 16 * (Use == sm_use::shared ? 7 : 14), target.shared_bytes_a_block);
  }
};

}  // namespace cohort::detail
