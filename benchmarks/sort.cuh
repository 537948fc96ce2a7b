// The jobs, data and checks of the sort benchmarks. Every tile of keys is sorted on its own.
#pragma once

#include <type_traits>

#include "harness.cuh"

namespace bench::sorts {

constexpr std::size_t usual_size = std::size_t{1} << 26;
constexpr unsigned usual_tile = 2048;
constexpr unsigned warp_tile = 256;
constexpr unsigned threads_with_warps = 256;  // of a block whose groups are no larger than a warp

template <class Key>
struct job {
  const Key* keys;
  Key* sorted;
  unsigned* positions;  // within the tile; null when only the keys are wanted
  std::size_t size;
  unsigned tile;

  // For groups of `threads`.
  action launcher(void (*kernel)(job), unsigned threads, std::size_t shared_bytes = 0) const {
    const unsigned block = threads <= 32 ? threads_with_warps : threads;
    return [=, *this] { launch({size / tile * threads / block, block, shared_bytes}, kernel, *this); };
  }
};

// The same for a point of the sweep, which has other peers.
template <class Key>
struct sweep_job : job<Key> {};

constexpr unsigned columns = 3;

struct table_job {
  const unsigned* keys;
  unsigned* sorted;
  const unsigned* from[columns];
  unsigned* to[columns];
  std::size_t size;
  bool peer_may_stage;  // the columns in shared memory

  action launcher(void (*kernel)(table_job), unsigned threads) const {
    return [=, *this] { launch({size / usual_tile, threads}, kernel, *this); };
  }
};

enum class distribution : unsigned char { uniform, normal, few_distinct, all_equal, sorted, clustered, heavy_tailed };

template <class Key>
__device__ Key draw_key(distribution shape, std::size_t i) {
  const std::uint32_t bits = random_bits(i);
  switch (shape) {
    case distribution::uniform: return static_cast<Key>(std::uint64_t{random_bits(i, 1)} << 32 | bits);
    case distribution::normal: return static_cast<Key>(random_normal(i));
    case distribution::few_distinct: return static_cast<Key>(random_bits(bits % 16));
    case distribution::all_equal: return 77;
    case distribution::sorted: return static_cast<Key>(i * 64 + bits % 64);
    case distribution::clustered: return static_cast<Key>((random_bits(bits % 8) >> 1) + random_bits(i, 1) % 4096);
    default: return static_cast<Key>(bits >> random_bits(i, 1) % 32);
  }
}

template <class Key>
void fill(Key* keys, std::size_t size, distribution shape) {
  for_each_index(size, [=] __device__(std::size_t i) { keys[i] = draw_key<Key>(shape, i); });
}

// Each key is the one that its position names, and follows its neighbour strictly: so the sort is stable and whole.
template <class Key>
__device__ bool is_in_place(const job<Key>& work, std::size_t i, unsigned position) {
  if (position >= work.tile || work.sorted[i] != work.keys[i - i % work.tile + position]) return false;
  if (i % work.tile == 0 || work.sorted[i - 1] < work.sorted[i]) return true;
  return work.sorted[i - 1] == work.sorted[i] && work.positions[i - 1] < work.positions[i];
}

template <class Key>
bool is_sorted(const job<Key>& work) {
  return holds_for_all(work.size, [=] __device__(std::size_t i) {
    if (work.positions != nullptr) return is_in_place(work, i, work.positions[i]);
    const std::size_t first = i - i % work.tile;
    const Key key = work.keys[i];
    std::size_t place = first;
    for (std::size_t j = first; j < first + work.tile; ++j) {
      place += work.keys[j] < key || (work.keys[j] == key && j < i) ? 1 : 0;
    }
    return work.sorted[place] == key;
  });
}

// Makes the keys and the row; `enter(row, job)` times the contenders.
template <class Key, class Enter>
void compare(const std::string& name, std::size_t size, unsigned tile, distribution shape, bool with_positions,
             double floor, Enter enter) {
  if (!wanted(name)) return;
  const buffer<Key> keys(size);
  const buffer<Key> sorted(size);
  const buffer<unsigned> positions(size);
  fill(keys.data(), size, shape);
  const job<Key> work{keys.data(), sorted.data(), with_positions ? positions.data() : nullptr, size, tile};
  row r(name, billions_a_second(size), {.of_peer = floor});
  r.reset = [&] {
    sorted.spoil();
    positions.spoil();
  };
  r.check = [&](side /*who*/) { return is_sorted(work); };
  enter(r, work);
  r.report();
}

// Where the tile of the calling thread's group starts.
template <unsigned Threads, unsigned Items>
__device__ std::size_t tile_start() {
  return (Threads <= 32 ? grid_rank() / Threads : std::size_t{blockIdx.x}) * Threads * Items;
}

}  // namespace bench::sorts
