// What the hosts of the whole sorts share: their memory, and how they launch.
#pragma once

#include <chrono>
#include <cohort/gpu/composed.cuh>
#include <cohort/gpu/sort/key_order.cuh>
#include <cohort/gpu/sort/partition.cuh>
#include <cohort/scan/scan.cuh>

namespace cohort::detail {

template <class Order, size_t Columns>
class sort_launcher {
 protected:
  using key = typename Order::key;

  // The most parts that one sample is large enough for.
  static constexpr unsigned most_drawn = min_of(most_ways, sort_threads* Order::items / 16);

  // Gives each column its spare array.
  sort_launcher(const device& target, const raw_table<Columns>& table, const Order& order, uint64_t rows,
                carver& memory)
      : device_(target), table_(table), order_(order) {
    for (raw_column& c : table_) c.spare = memory.take<unsigned char>(rows * c.size);
  }

  // It differs from call to call, so that no input is slow every time.
  static uint64_t fresh_seed() {
    return static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  }

  template <class Kernel, class... Args>
  void launch(cudaStream_t stream, Kernel kernel, launch_config config, const Args&... args) const {
    device_.launch(kernel, launch_kind::plain, config, stream, args...);
  }

  // The shared memory of a block that keeps `own` bytes before its stage. Two small blocks are to fit an SM.
  size_t with_stage(raw_table<Columns>& table, unsigned rows, size_t own) const {
    constexpr size_t reserved = 1024;
    const size_t most =
        rows > partition_tile ? device_.shared_bytes_a_block : device_.shared_bytes_an_sm / 2 - reserved;
    return own + detail::plan_stage(table, rows, max_of(most, own) - own);
  }

  [[nodiscard]] size_t scan_bytes() const { return cohort::workspace_bytes<exclusive_scan, uint64_t>(device_.sms + 1); }

  // The sort of a tile is quicker with room for two.
  [[nodiscard]] size_t tile_bytes(unsigned threads) const {
    const size_t least = cohort::scratch_bytes<argsort, sort_block, typename Order::held_keys>(threads);
    return min_of(least + (Order::by_user ? 0 : size_t{threads} * Order::items * sizeof(tagged<key>)),
                  device_.shared_bytes_a_block);
  }

  const device& device_;
  raw_table<Columns> table_;
  Order order_;
};

}  // namespace cohort::detail
