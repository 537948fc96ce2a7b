// CUB's sorts of a whole array, and for a table then Thrust's gather or one of packed rows.
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>

#include "tables.cuh"

namespace bench::tables {
namespace {

// The positions to carry along are made beforehand, and not timed.
template <class Key>
class cub_sort {
 public:
  explicit cub_sort(const job<Key>& work) : work_(work), ranks_(work.size), storage_(bytes_for(work)) {
    for_each_index(work.size, number{ranks_.data()});
  }

  void operator()() const {
    std::size_t bytes = storage_.size();
    call(work_, ranks_.data(), storage_.data(), bytes);
  }

  struct number {
    unsigned* ranks;

    __device__ void operator()(std::size_t i) const { ranks[i] = static_cast<unsigned>(i); }
  };

 private:
  static void call(const job<Key>& work, const unsigned* ranks, void* storage, std::size_t& bytes) {
    const auto size = static_cast<int>(work.size);
    if (work.by_comparison) {
      require(cub::DeviceMergeSort::SortPairsCopy(storage, bytes, work.keys, ranks, work.sorted, work.positions, size,
                                                  less{}));
    } else if (work.positions == nullptr) {
      require(cub::DeviceRadixSort::SortKeys(storage, bytes, work.keys, work.sorted, size));
    } else {
      require(cub::DeviceRadixSort::SortPairs(storage, bytes, work.keys, work.sorted, ranks, work.positions, size, 0,
                                              work.bits));
    }
  }

  static std::size_t bytes_for(const job<Key>& work) {
    std::size_t bytes = 0;
    call(work, nullptr, nullptr, bytes);
    return bytes;
  }

  job<Key> work_;
  buffer<unsigned> ranks_;
  buffer<unsigned char> storage_;
};

template <class Key>
void enter(row& r, const job<Key>& work) {
  const cub_sort<Key> sort(work);
  r.peer(work.by_comparison ? "DeviceMergeSort" : "DeviceRadixSort", std::cref(sort));
}

void enter_table(row& r, const table_job& work) {
  const cub_sort<unsigned> find_order(work.keys);
  const unsigned* map = work.keys.positions;
  const std::size_t size = work.keys.size;
  const auto gather = [&](auto from, auto to) { thrust::gather(thrust::cuda::par_nosync, map, map + size, from, to); };
  r.peer("DeviceRadixSort, zipped gather", [&] {
    find_order();
    gather(thrust::make_zip_iterator(work.from.ids, work.from.prices, work.from.times),
           thrust::make_zip_iterator(work.to.ids, work.to.prices, work.to.times));
  });
  r.peer("DeviceRadixSort, 3 gathers", [&] {
    find_order();
    gather(work.from.ids, work.to.ids);
    gather(work.from.prices, work.to.prices);
    gather(work.from.times, work.to.times);
  });
  const buffer<ulonglong2> rows(size);
  r.peer("DeviceRadixSort, packed rows", [&] {
    find_order();
    for_each_index(size, [from = work.from, packed = rows.data()] __device__(std::size_t i) {
      packed[i] = {std::uint64_t{from.prices[i]} << 32 | from.ids[i], from.times[i]};
    });
    for_each_index(size, [to = work.to, packed = rows.data(), map] __device__(std::size_t i) {
      const ulonglong2 found = packed[map[i]];
      to.ids[i] = static_cast<unsigned>(found.x);
      to.prices[i] = static_cast<unsigned>(found.x >> 32);
      to.times[i] = found.y;
    });
  });
}

const peers<job<std::uint16_t>> of_16_bits{enter};
const peers<job<unsigned>> of_32_bits{enter};
const peers<job<std::uint64_t>> of_64_bits{enter};
const peers<job<float>> of_floats{enter};
const peers<table_job> of_tables{enter_table};

}  // namespace
}  // namespace bench::tables
