// CUB's segmented and keyed algorithms, and the kernels that people write by hand.
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_copy.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "ragged.cuh"

namespace bench::ragged {
namespace {

struct unchanged {
  __device__ float operator()(float x, std::uint64_t /*at*/) const { return x; }
};

template <unsigned Lanes, class Term>
__global__ void sum_by_hand(sum_job work, Term term) {
  const std::size_t s = grid_rank() / Lanes;
  const bool has_segment = s < work.shape.segments;
  const unsigned end = has_segment ? work.shape.offsets[s + 1] : 0;
  float sum = 0;
  for (unsigned at = has_segment ? work.shape.offsets[s] + threadIdx.x % Lanes : 0; at < end; at += Lanes)
    sum += term(work.values[at], at);
  for (int distance = Lanes / 2; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (has_segment && threadIdx.x % Lanes == 0) work.sums[s] = sum;
}

// Too few lanes for the longest segment would take seconds.
template <unsigned... Lanes, class Term>
void enter_by_hand(row& r, const sum_job& work, Term term) {
  const auto enter = [&](unsigned lanes, void (*kernel)(sum_job, Term)) {
    if (lanes < 32 && work.shape.longest / lanes > 50'000) return;
    r.peer("by hand, " + std::to_string(lanes) + " lanes each",
           [&] { launch({std::size_t{work.shape.segments} * lanes / 256 + 1, 256}, kernel, work, term); });
  };
  (enter(Lanes, sum_by_hand<Lanes, Term>), ...);
}

void enter_sums(row& r, const sum_job& work) {
  enter_cub(r, "DeviceSegmentedReduce", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, work.values, work.sums,
                                           static_cast<int>(work.shape.segments), work.shape.offsets,
                                           work.shape.offsets + 1);
  });
  enter_by_hand<1, 4, 8, 32>(r, work, unchanged{});
}

void enter_product(row& r, const product_job& work) { enter_by_hand<32>(r, work.rows, work.times); }

void enter_runs(row& r, const runs_job& work) {
  const auto size = static_cast<int>(work.size);
  if (work.what == runs_job::task::scan) {
    enter_cub(r, "InclusiveSumByKey", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceScan::InclusiveSumByKey(storage, bytes, work.keys, work.values, work.out, size);
    });
  } else if (work.what == runs_job::task::reduce) {
    enter_cub(r, "ReduceByKey", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceReduce::ReduceByKey(storage, bytes, work.keys, work.keys_out, work.values, work.out, work.runs,
                                            cuda::std::plus<>{}, size);
    });
  } else {
    enter_cub(r, "DeviceRunLengthEncode", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceRunLengthEncode::Encode(storage, bytes, work.keys, work.keys_out, work.lengths, work.runs,
                                                size);
    });
  }
}

void enter_wide_sums(row& r, const wide_sums_job& work) {
  enter_cub(r, "ReduceByKey", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceReduce::ReduceByKey(storage, bytes, work.keys, work.keys_out, work.values, work.sums, work.runs,
                                          cuda::std::plus<>{}, static_cast<int>(work.size));
  });
}

struct row_bound {
  unsigned pitch;
  unsigned skipped;

  __host__ __device__ unsigned operator()(unsigned s) const { return s * pitch + skipped; }
};

void enter_rows(row& r, const rows_job& work) {
  const auto bounds = [&](unsigned skipped) {
    return thrust::make_transform_iterator(thrust::counting_iterator<unsigned>(0), row_bound{work.pitch, skipped});
  };
  enter_cub(r, "DeviceSegmentedReduce", [&](void* storage, std::size_t& bytes) {
    if (work.finds_best) {
      return cub::DeviceSegmentedReduce::ArgMax(storage, bytes, work.values,
                                                reinterpret_cast<cub::KeyValuePair<int, float>*>(work.results),
                                                work.rows, bounds(0), bounds(work.length));
    }
    return cub::DeviceSegmentedReduce::Sum(storage, bytes, work.values, reinterpret_cast<float*>(work.results),
                                           work.rows, bounds(0), bounds(work.length));
  });
}

template <class Key>
void enter_sorts(row& r, const sort_job<Key>& work) {
  const auto size = static_cast<int>(work.shape.size);
  const auto segments = static_cast<int>(work.shape.segments);
  const unsigned* offsets = work.shape.offsets;
  enter_cub(r, "DeviceSegmentedSort", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceSegmentedSort::StableSortPairs(storage, bytes, work.keys, work.sorted, work.values, work.moved,
                                                     size, segments, offsets, offsets + 1);
  });
  if (size / segments > 500) {
    enter_cub(r, "DeviceSegmentedRadixSort", [&](void* storage, std::size_t& bytes) {
      return cub::DeviceSegmentedRadixSort::SortPairs(storage, bytes, work.keys, work.sorted, work.values, work.moved,
                                                      size, segments, offsets, offsets + 1);
    });
  }
  if (segments > 16) return;
  std::vector<unsigned> bounds(segments + 1);
  require(cudaMemcpy(bounds.data(), offsets, bounds.size() * sizeof(unsigned), cudaMemcpyDeviceToHost));
  enter_cub(r, "DeviceRadixSort for each", [&](void* storage, std::size_t& bytes) {
    const auto sort = [&](unsigned first, unsigned count) {
      return cub::DeviceRadixSort::SortPairs(storage, bytes, work.keys + first, work.sorted + first,
                                             work.values + first, work.moved + first, static_cast<int>(count));
    };
    if (storage == nullptr) return sort(0, work.shape.longest);
    for (int s = 0; s < segments; ++s) require(sort(bounds[s], bounds[s + 1] - bounds[s]));
    return cudaSuccess;
  });
}

struct first_edge {
  frontier_job work;

  __host__ __device__ const unsigned* operator()(unsigned i) const {
    return work.edges + work.edge_offsets[work.frontier[i]];
  }
};

struct first_out {
  frontier_job work;

  __host__ __device__ unsigned* operator()(unsigned i) const { return work.out + work.starts[i]; }
};

void enter_frontier(row& r, const frontier_job& work) {
  const auto each = [](auto function) {
    return thrust::make_transform_iterator(thrust::counting_iterator<unsigned>(0), function);
  };
  enter_cub(r, "DeviceScan and DeviceCopy::Batched", [&](void* storage, std::size_t& bytes) {
    std::size_t to_scan = bytes;
    require(cub::DeviceScan::ExclusiveSum(storage, to_scan, each(work), work.starts, static_cast<int>(work.size + 1)));
    const cudaError_t status =
        cub::DeviceCopy::Batched(storage, bytes, each(first_edge{work}), each(first_out{work}), each(work), work.size);
    bytes = std::max(bytes, to_scan);
    return status;
  });
}

const peers<sum_job> of_sums{enter_sums};
const peers<product_job> of_product{enter_product};
const peers<wide_sums_job> of_wide_sums{enter_wide_sums};
const peers<rows_job> of_rows{enter_rows};
const peers<runs_job> of_runs{enter_runs};
const peers<sort_job<unsigned>> of_pairs{enter_sorts<unsigned>};
const peers<sort_job<float>> of_floats{enter_sorts<float>};
const peers<frontier_job> of_frontier{enter_frontier};

}  // namespace
}  // namespace bench::ragged
