// A sample sort of a whole table: stable partitions by sampled splitters until a block can sort each part. Its passes
// and its memory depend only on the number of rows, so the host never waits.
#pragma once

#include <chrono>
#include <cmath>
#include <cohort/gpu/device.cuh>
#include <cohort/gpu/sort/finish.cuh>
#include <cohort/gpu/sort/labels.cuh>
#include <vector>

namespace cohort::detail {

// Hands out consecutive arrays of a workspace. With none, it only adds up their sizes.
struct carver {
  unsigned char* memory = nullptr;
  size_t used = 0;

  template <class T>
  T* take(size_t count) {
    const size_t offset =
        round_up(reinterpret_cast<size_t>(memory) + used, alignment) - reinterpret_cast<size_t>(memory);
    used = offset + count * sizeof(T);
    return memory == nullptr ? nullptr : reinterpret_cast<T*>(memory + offset);
  }

  // For a workspace that starts anywhere.
  [[nodiscard]] size_t bytes_needed() const { return used + alignment; }

  static constexpr size_t alignment = 256;
};

template <class Order, size_t Columns>
class whole_sort {
  using key = typename Order::key;

 public:
  // A column whose `to` is null gets one in the workspace.
  whole_sort(const device& target, const raw_table<Columns>& table, uint64_t rows, carver& memory)
      : device_(target), table_(table), parts_{rows, nullptr} {
    scan_memory_ = {memory.take<unsigned char>(scan_bytes()), scan_bytes()};
    for (raw_column& c : table_) {
      c.spare = memory.take<unsigned char>(rows * c.size);
      if (c.to == nullptr) c.to = memory.take<unsigned char>(rows * c.size);
    }
    plan_passes(rows);

    // The passes take turns with the large arrays.
    size_t packs = 0;
    size_t offsets = 0;
    for (const auto& [pass, plan] : passes_) {
      packs = max_of(packs, (size_t{pass.chunks()} << pass.chunk_shift) / partition_items);
      offsets = max_of(offsets, size_t{pass.chunks()} * pass.ways);
    }
    auto* labels = memory.take<label_pack>(packs);
    auto* counts = memory.take<uint64_t>(offsets);
    for (auto& [pass, plan] : passes_) {
      pass.segments = parts_;
      pass.segment_of_chunk = memory.take<unsigned>(pass.chunks());
      pass.labels = labels;
      pass.offsets = counts;
      part_count_ = pass.segment_count * pass.ways;
      pass.new_starts = parts_.starts = memory.take<uint64_t>(part_count_ + 1);
      plan.splitters = memory.take<splitter<key>>(part_count_);
    }
  }

  template <class Gpu>
  void run(Gpu& gpu, const Order& order) const {
    const auto launch = [&, stream = gpu.stream()](auto kernel, unsigned blocks, size_t shared_bytes,
                                                   const auto&... args) {
      device_.launch(kernel, launch_kind::plain, {blocks, sort_threads, shared_bytes}, stream, args...);
    };
    // The rows go to the spare arrays and back in turn.
    raw_table<Columns> table = table_;
    bool to_spare = true;
    for (const auto& [pass, plan] : passes_) {
      const auto* keys = reinterpret_cast<const key*>(table[0].from);
      launch(draw_splitters<Order>, pass.segment_count, tile_bytes(), keys, order, pass, plan);
      launch(label_rows<Order>, pass.chunks(), 0, keys, order, pass, plan);
      cohort::exclusive_scan(gpu, range{pass.offsets, size_t{pass.chunks()} * pass.ways}, pass.offsets,
                             workspace{scan_memory_});
      for (size_t c = 0; c < Columns; ++c) table[c].to = to_spare ? table_[c].spare : table_[c].to;
      launch(move_to_parts<Columns>, pass.chunks(), 0, table, pass);
      for (size_t c = 0; c < Columns; ++c)
        table[c] = {table[c].to, table_[c].to, table_[c].spare, table[c].size, table[c].word};
      to_spare = !to_spare;
    }
    launch(sort_parts<Order, Columns>, part_count_, tile_bytes(), table, order, parts_);
  }

 private:
  struct step {
    partition_pass pass;
    splitter_plan<key> plan;
  };

  [[nodiscard]] size_t scan_bytes() const { return cohort::workspace_bytes<exclusive_scan, uint64_t>(device_.sms + 1); }

  // The sort of a tile is quicker with room for two. It has enough for a stage of 8-byte words in any case.
  [[nodiscard]] size_t tile_bytes() const {
    constexpr size_t least = cohort::scratch_bytes<argsort, sort_block, typename Order::held_keys>();
    return min_of(least + (Order::by_user ? 0 : Order::capacity * sizeof(tagged<key>)), device_.shared_bytes_a_block);
  }

  // Parts aim for two thirds of a block's capacity. After the first pass, segments vary in size, so each may use up to
  // half as many ways again as the average one.
  void plan_passes(uint64_t rows) {
    if (rows <= Order::capacity) return;
    constexpr double ways = min_of(most_ways, Order::capacity / 16);
    constexpr double headroom = 1.5;
    const double parts = static_cast<double>(rows) / (Order::capacity * 2.0 / 3);
    const auto later = static_cast<int>(std::ceil(std::log(std::fmax(parts / ways, 1)) / std::log(ways / headroom)));
    const double first = std::fmin(
        std::ceil(std::fmax(std::pow(parts, 1.0 / (later + 1)), parts / std::pow(ways / headroom, later))), ways);
    const double each_later = later == 0 ? 1 : std::pow(parts / first, 1.0 / later);

    // Long chunks make for few counts, but there must be enough of them to fill the device and cut the segments evenly.
    const auto seed = static_cast<uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
    unsigned segments = 1;
    double segment_rows = static_cast<double>(rows);
    for (int number = 0; number <= later; ++number) {
      step next{};
      next.pass.segments.rows = rows;
      next.pass.segment_count = segments;
      next.pass.ways = static_cast<unsigned>(number == 0 ? first : std::fmin(std::ceil(each_later * headroom), ways));
      const double longest = std::fmin(segment_rows / 16, static_cast<double>(rows) / (device_.sms * 16));
      next.pass.chunk_shift =
          static_cast<unsigned>(std::log2(std::fmin(std::fmax(longest, partition_tile), 4 * partition_tile)));
      segment_rows /= number == 0 ? first : each_later;
      next.plan.part_rows = static_cast<uint64_t>(std::ceil(segment_rows));
      next.plan.seed = seed;
      segments *= next.pass.ways;
      passes_.push_back(next);
    }
  }

  const device& device_;
  raw_table<Columns> table_;
  cuda::std::span<unsigned char> scan_memory_;
  std::vector<step> passes_;
  segment_list parts_;
  unsigned part_count_ = 1;
};

}  // namespace cohort::detail
