// CUB's device algorithms, and its block scan with a carry.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <type_traits>

#include "arrays.cuh"

namespace bench::arrays {
namespace {

// `call(storage, bytes)` is asked for its size first, which is not timed.
template <class Call>
void enter_device_wide(row& r, const char* label, Call call) {
  std::size_t bytes = 0;
  require(call(nullptr, bytes));
  const buffer<unsigned char> storage(bytes);
  r.peer(label, [&] { require(call(storage.data(), bytes)); });
}

struct running_total {
  unsigned total = 0;

  __device__ unsigned operator()(unsigned of_tile) {
    const unsigned before = total;
    total += of_tile;
    return before;
  }
};

template <unsigned Items, cub::BlockLoadAlgorithm Load, cub::BlockStoreAlgorithm Store, cub::BlockScanAlgorithm Scan>
__global__ void __launch_bounds__(row_threads) cub_scan_rows(job<unsigned> work) {
  using loader = cub::BlockLoad<unsigned, row_threads, Items, Load>;
  using storer = cub::BlockStore<unsigned, row_threads, Items, Store>;
  using scanner = cub::BlockScan<unsigned, row_threads, Scan>;
  __shared__ union {
    typename loader::TempStorage load;
    typename storer::TempStorage store;
    typename scanner::TempStorage scan;
  } storage;
  constexpr int tile = row_threads * Items;
  running_total carry;
  const std::size_t end = (blockIdx.x + 1) * work.row_length;
  for (std::size_t at = end - work.row_length; at < end; at += tile) {
    const int held = static_cast<int>(min(end - at, std::size_t{tile}));
    unsigned values[Items];
    held == tile ? loader(storage.load).Load(work.in + at, values)
                 : loader(storage.load).Load(work.in + at, values, held, 0);
    __syncthreads();
    scanner(storage.scan).InclusiveSum(values, values, carry);
    __syncthreads();
    held == tile ? storer(storage.store).Store(work.out + at, values)
                 : storer(storage.store).Store(work.out + at, values, held);
    __syncthreads();
  }
}

template <unsigned Items>
void enter_rows(row& r, const job<unsigned>& work) {
  const auto enter = [&](const char* label, void (*kernel)(job<unsigned>)) {
    r.peer(std::string(label).append(" ").append(shape_label(row_threads, Items)),
           [&] { launch({work.size / work.row_length, row_threads}, kernel, work); });
  };
  enter("BlockScan, vectors",
        cub_scan_rows<Items, cub::BLOCK_LOAD_VECTORIZE, cub::BLOCK_STORE_VECTORIZE, cub::BLOCK_SCAN_WARP_SCANS>);
  enter("BlockScan, transposed", cub_scan_rows<Items, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::BLOCK_STORE_WARP_TRANSPOSE,
                                               cub::BLOCK_SCAN_WARP_SCANS>);
  enter("BlockScan, raking",
        cub_scan_rows<Items, cub::BLOCK_LOAD_WARP_TRANSPOSE, cub::BLOCK_STORE_WARP_TRANSPOSE, cub::BLOCK_SCAN_RAKING>);
}

struct count_kept {
  below keep;

  __device__ std::uint64_t operator()(unsigned x) const { return keep(x) ? 1 : 0; }
};

// The tasks that are timed on one type only.
void enter_unsigned(row& r, const job<unsigned>& work, cudaStream_t queue) {
  const auto size = static_cast<int>(work.size);
  auto* number = static_cast<std::uint64_t*>(work.single);
  if (work.what == task::scan_rows) {
    enter_rows<4>(r, work);
    enter_rows<8>(r, work);
    enter_rows<16>(r, work);
  } else if (work.what == task::differences) {
    enter_device_wide(r, "DeviceAdjacentDifference", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceAdjacentDifference::SubtractLeftCopy(storage, bytes, work.in, work.out, size,
                                                             cuda::std::minus<>{}, queue);
    });
  } else if (work.what == task::count) {
    enter_device_wide(r, "DeviceReduce", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::TransformReduce(storage, bytes, work.in, number, size, cuda::std::plus<>{},
                                                count_kept{work.keep}, std::uint64_t{0}, queue);
    });
  } else if (work.what == task::arg_max) {
    enter_device_wide(r, "DeviceReduce", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::ArgMax(storage, bytes, work.in, static_cast<unsigned*>(work.single), number + 1, size,
                                       queue);
    });
  }
}

template <class T>
void enter(row& r, const job<T>& work) {
  cudaStream_t queue = stream_for(r.method);
  using op = std::conditional_t<std::is_arithmetic_v<T>, cuda::std::plus<>, compose>;
  const auto size = static_cast<int>(work.size);
  if (work.what == task::scan) {
    enter_device_wide(r, "DeviceScan", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveScan(storage, bytes, work.in, work.out, op{}, size, queue);
    });
  } else if (work.what == task::copy) {
    r.peer("cudaMemcpyAsync", [&] {
      require(cudaMemcpyAsync(work.out, work.in, work.size * sizeof(T), cudaMemcpyDeviceToDevice, queue));
    });
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (work.what == task::compact || work.what == task::append) {
      enter_device_wide(r, "DeviceSelect", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceSelect::If(storage, bytes, work.in, work.out, static_cast<std::uint64_t*>(work.single), size,
                                     work.keep, queue);
      });
    } else if (work.what == task::sum) {
      enter_device_wide(r, "DeviceReduce", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceReduce::Sum(storage, bytes, work.in, static_cast<T*>(work.single), size, queue);
      });
    }
  }
  if constexpr (std::is_same_v<T, unsigned>) enter_unsigned(r, work, queue);
}

void enter_search(row& r, const search_job& work) {
  enter_cub(r, "DeviceSelect", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSelect::If(storage, bytes, work.in, work.out, work.count, static_cast<int>(work.size), work.keep);
  });
}

const peers<search_job> of_search{enter_search};
const peers<job<std::uint8_t>> of_bytes{enter};
const peers<job<unsigned>> of_integers{enter};
const peers<job<float>> of_floats{enter};
const peers<job<std::uint64_t>> of_wide_integers{enter};
const peers<job<affine<unsigned>>> of_maps{enter};
const peers<job<affine<std::uint64_t>>> of_wide_maps{enter};

}  // namespace
}  // namespace bench::arrays
