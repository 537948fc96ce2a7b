#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>

#include "binning.cuh"
#include "jobs_peers.cuh"

namespace bench::binning {
namespace {

// Splat i, in the order of depth if there is one.
struct splat_at {
  const unsigned* order;

  __device__ unsigned operator()(unsigned i) const { return order != nullptr ? order[i] : i; }
};

struct area_at {
  const rectangle* covered;
  splat_at splat;

  __device__ unsigned operator()(unsigned i) const { return i < splats::count ? covered[splat(i)].area() : 0; }
};

// A thread writes the pairs of a small splat, and its whole warp those of a large one.
template <class Key>
__global__ void write_pairs(splats job, splat_at splat_of, Key* keys) {
  constexpr unsigned small = 8;
  const auto write = [&](unsigned i, unsigned first, unsigned step) {
    const unsigned splat = splat_of(i);
    const rectangle covered = job.covered[splat];
    const unsigned begin = job.offsets[i];
    for (unsigned k = first; k < covered.area(); k += step) {
      keys[begin + k] = sizeof(Key) == 8 ? std::uint64_t{covered.tile(k)} << 32 | job.depths[splat] : covered.tile(k);
      job.owners[begin + k] = splat;
    }
  };
  const auto own = static_cast<unsigned>(grid_rank());
  const unsigned area = own < job.count ? job.offsets[own + 1] - job.offsets[own] : 0;
  if (area > 0 && area <= small) write(own, 0, 1);
  for (unsigned lanes = __ballot_sync(~0U, area > small); lanes != 0; lanes &= lanes - 1)
    write(own / 32 * 32 + __ffs(static_cast<int>(lanes)) - 1, own % 32, 32);
}

// CUB needs the number of pairs on the host. Either that waits, or it sorts as many as there might be.
template <class Key>
void sort_pairs(const splats& job, const cub_storage& room, splat_at splat_of, bool waits) {
  constexpr int shift = sizeof(Key) == 8 ? 32 : 0;
  auto* keys = reinterpret_cast<Key*>(job.keys);
  Key* sorted = keys + job.most_pairs;
  require(cub::DeviceScan::ExclusiveSum(room.data(), room.bytes(), at_each_index(area_at{job.covered, splat_of}),
                                        job.offsets, job.count + 1, stream()));
  const unsigned pairs = waits ? fetch(job.offsets + job.count) : job.most_pairs;
  if (!waits) clear_on_stream(keys, pairs, 0xff);
  launch(on_stream((job.count + 255) / 256, 256), write_pairs<Key>, job, splat_of, keys);
  require(cub::DeviceRadixSort::SortPairs(room.data(), room.bytes(), keys, sorted, job.owners, job.lists, pairs, 0,
                                          shift + 13, stream()));
  thread_for_each(job.tiles + 1, [starts = job.starts, sorted, pairs] __device__(unsigned tile) {
    starts[tile] = partition_point(pairs, [&](unsigned at) { return sorted[at] >> shift < tile; });
  });
}

void enter_splats(row& r, const splats& job) {
  const cub_storage room;
  const buffer<unsigned> numbers(splats::count);
  const buffer<unsigned> sorted_depths(splats::count);
  for_each_index(splats::count, [out = numbers.data()] __device__(std::size_t i) { out[i] = i; });
  const auto bin = [&](bool waits) {
    if (!job.depth_first) return sort_pairs<std::uint64_t>(job, room, {nullptr}, waits);
    require(cub::DeviceRadixSort::SortPairs(room.data(), room.bytes(), job.depths, sorted_depths.data(), numbers.data(),
                                            job.order, job.count, 0, 32, stream()));
    sort_pairs<unsigned short>(job, room, {job.order}, waits);
  };
  enter_waiting(r, "Scan, SortPairs; waits", [&] { bin(true); });
  r.peer("Scan, SortPairs; padded", [&] { bin(false); });
}

void sort_particles(const particles& job, const cub_storage& room) {
  unsigned* numbers = job.keys + job.count;
  unsigned* cells = numbers + job.count;
  unsigned* order = cells + job.count;
  thread_for_each(job.count, [job, numbers] __device__(unsigned i) {
    job.keys[i] = cell_of{}(job.places[i]);
    numbers[i] = i;
  });
  require(cub::DeviceRadixSort::SortPairs(room.data(), room.bytes(), job.keys, cells, numbers, order, job.count, 0,
                                          job.cell_bits, stream()));
  thread_for_each(job.count + 1, [job, cells, order] __device__(unsigned i) {
    const unsigned last = i < job.count ? cells[i] : job.cells;
    for (unsigned cell = i == 0 ? 0 : cells[i - 1] + 1; cell <= last; ++cell) job.starts[cell] = i;
    if (i == job.count) return;
    job.new_places[i] = job.places[order[i]];
    job.new_speeds[i] = job.speeds[order[i]];
  });
}

void enter_particles(row& r, const particles& job) {
  const cub_storage room;
  r.peer("SortPairs, and a gather by hand", [&] { sort_particles(job, room); });
}

const peers<splats> for_splats{enter_splats};
const peers<particles> for_particles{enter_particles};

}  // namespace
}  // namespace bench::binning
