// CUB's sort of a whole array, which both sides use, then Thrust's gather or one of packed rows.
#include <thrust/execution_policy.h>
#include <thrust/gather.h>
#include <thrust/iterator/zip_iterator.h>

#include <cub/device/device_radix_sort.cuh>

#include "sort.cuh"

namespace bench::sorts {
namespace {

void enter_whole_table(row& r, const whole_table_job& work) {
  const table_job& table = work.table;
  const buffer<unsigned> ranks(table.size);
  for_each_index(table.size,
                 [values = ranks.data()] __device__(std::size_t i) { values[i] = static_cast<unsigned>(i); });
  std::size_t bytes = 0;
  const auto sort_pairs = [&](void* storage) {
    require(cub::DeviceRadixSort::SortPairs(storage, bytes, table.keys, table.sorted, ranks.data(), work.map,
                                            static_cast<int>(table.size)));
  };
  sort_pairs(nullptr);
  const buffer<unsigned char> storage(bytes);
  const action find_order = [&] { sort_pairs(storage.data()); };

  work.enter_ours(find_order);
  const auto gather = [&](auto from, auto to) {
    thrust::gather(thrust::cuda::par_nosync, work.map, work.map + table.size, from, to);
  };
  r.peer("thrust, zipped", [&] {
    find_order();
    gather(thrust::make_zip_iterator(table.from[0], table.from[1], table.from[2]),
           thrust::make_zip_iterator(table.to[0], table.to[1], table.to[2]));
  });
  const buffer<uint4> rows(table.size);
  r.peer("packed rows, by hand", [&] {
    find_order();
    for_each_index(table.size, [table, packed = rows.data()] __device__(std::size_t i) {
      packed[i] = {table.from[0][i], table.from[1][i], table.from[2][i], 0};
    });
    for_each_index(table.size, [table, packed = rows.data(), map = work.map] __device__(std::size_t i) {
      const uint4 found = packed[map[i]];
      table.to[0][i] = found.x;
      table.to[1][i] = found.y;
      table.to[2][i] = found.z;
    });
  });
  r.peer("thrust, 3 calls", [&] {
    find_order();
    for (unsigned c = 0; c < columns; ++c) gather(table.from[c], table.to[c]);
  });
}

const peers<whole_table_job> registered{enter_whole_table};

}  // namespace
}  // namespace bench::sorts
