// The shape of a launch, its limits, and the exception that the simulator throws.
#pragma once

#include <cohort/sim/keywords.hpp>
#include <cohort/sim/sanitizers.hpp>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <string>

namespace cohort::sim {

struct config {
  dim3 grid{};                   // In blocks.
  dim3 block{};                  // In threads.
  dim3 cluster{};                // In blocks.
  std::size_t shared_bytes = 0;  // Dynamic shared memory for each block.
  bool cooperative = false;      // All blocks are resident at once, so the grid may sync.
  std::uint64_t seed = 0;        // The schedule: 0 is forward, 1 is reverse, and any other a fixed shuffled order.
  unsigned resident = 1;         // How many clusters, or else blocks, run at once, unless all do.
};

// A refused launch, a deadlock, a misused intrinsic or a failed check.
class error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The most that one cluster, or one cooperative grid, may hold.
inline constexpr unsigned max_resident_threads = detail::checks_races ? 7168 : 16384;
inline constexpr unsigned max_resident_blocks = 256;

namespace detail {

inline constexpr unsigned max_block_threads = 1024;
inline constexpr unsigned max_cluster_blocks = 16;
inline constexpr std::size_t max_shared_bytes = (COHORT_SIM_ARCH == 750   ? 64
                                                 : COHORT_SIM_ARCH == 800 ? 163
                                                                          : 227)
                                                << 10;

[[gnu::format(printf, 1, 2)]] inline std::string text(const char* format, ...) {
  char buffer[512];
  std::va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(buffer, sizeof buffer, format, arguments);
  va_end(arguments);
  return buffer;
}

inline std::string text(uint3 index) { return text("(%u, %u, %u)", index.x, index.y, index.z); }

inline std::uint64_t volume(dim3 extent) { return std::uint64_t{extent.x} * extent.y * extent.z; }

// The index with this linear rank, x fastest.
inline uint3 index_of(std::uint64_t rank, dim3 extent) {
  return {static_cast<unsigned>(rank % extent.x), static_cast<unsigned>(rank / extent.x % extent.y),
          static_cast<unsigned>(rank / extent.x / extent.y)};
}

inline std::uint64_t resident_blocks(const config& shape) {
  const std::uint64_t wanted = volume(shape.cluster) * shape.resident;
  return shape.cooperative || wanted > volume(shape.grid) ? volume(shape.grid) : wanted;
}

[[noreturn]] inline void refuse(const std::string& reason) { throw error("cohort::sim: launch refused: " + reason); }

inline void require_extent(const char* name, dim3 extent, dim3 most) {
  if (extent.x - 1 < most.x && extent.y - 1 < most.y && extent.z - 1 < most.z) return;
  refuse(text("%s %s is outside (1, 1, 1) to %s", name, text(extent).c_str(), text(most).c_str()));
}

inline void validate(const config& shape) {
  require_extent("grid", shape.grid, {0x7fffffff, 65535, 65535});
  require_extent("block", shape.block, {max_block_threads, max_block_threads, 64});
  require_extent("cluster", shape.cluster, {max_cluster_blocks, max_cluster_blocks, max_cluster_blocks});

  const auto threads = static_cast<unsigned>(volume(shape.block));
  const auto cluster = static_cast<unsigned>(volume(shape.cluster));
  if (threads > max_block_threads) refuse(text("a block has at most %u threads, not %u", max_block_threads, threads));
  if (cluster > 1 && COHORT_SIM_ARCH < 900) refuse("clusters need COHORT_SIM_ARCH 900");
  if (cluster > max_cluster_blocks) {
    refuse(text("a cluster has at most %u blocks, not %u", max_cluster_blocks, cluster));
  }
  if (shape.grid.x % shape.cluster.x || shape.grid.y % shape.cluster.y || shape.grid.z % shape.cluster.z) {
    refuse("cluster " + text(shape.cluster) + " does not divide grid " + text(shape.grid));
  }
  if (shape.shared_bytes > max_shared_bytes) {
    refuse(text("a block has at most %zu bytes of shared memory, not %zu", max_shared_bytes, shape.shared_bytes));
  }

  if (shape.resident == 0) refuse("at least one block must be resident");
  const unsigned long long blocks = resident_blocks(shape);
  if (blocks > max_resident_blocks) {
    refuse(text("the simulator holds at most %u blocks at once, not %llu", max_resident_blocks, blocks));
  }
  if (blocks * threads > max_resident_threads) {
    refuse(text("the simulator holds at most %u threads at once, not %llu", max_resident_threads, blocks * threads));
  }
}

}  // namespace detail
}  // namespace cohort::sim
