// CUB's device algorithms with Thrust's zip iterators.
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include <cub/device/device_for.cuh>
#include <cub/device/device_merge.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#if CCCL_VERSION >= 3'006'000
#include <cub/device/device_find.cuh>
#endif

#include "chains.cuh"

namespace bench::chains {
namespace {

using cuda::std::get;
using thrust::make_zip_iterator;
using pair = cuda::std::tuple<unsigned, unsigned>;
using triple = cuda::std::tuple<unsigned, unsigned, unsigned>;

struct with_a_count {
  __device__ cuda::std::tuple<unsigned, unsigned> operator()(unsigned value) const { return {value, 1}; }
};

struct add_pairs {
  __device__ pair operator()(const pair& a, const pair& b) const {
    return {get<0>(a) + get<0>(b), get<1>(a) + get<1>(b)};
  }
};

struct revenue_of_row {
  __device__ unsigned operator()(const cuda::std::tuple<unsigned, unsigned, unsigned, unsigned>& row) const {
    return cuda::std::apply(revenue, row);
  }
};

struct is_kept {
  unsigned below;

  __device__ bool operator()(const triple& row) const { return get<0>(row) < below; }
};

struct as_triple {
  __device__ triple operator()(unsigned a, unsigned b, unsigned c) const { return {a, b, c}; }
};

struct at_index {
  job work;

  __device__ void operator()(int at) const { store_hash{work.x, work.b}(work.a[at], at); }
};

void enter_searches([[maybe_unused]] row& r, [[maybe_unused]] const job& w) {
#if CCCL_VERSION >= 3'006'000
  const unsigned* needles = w.what == task::search ? w.a : w.needles;
  enter_cub(r, "DeviceFind::LowerBound", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceFind::LowerBound(storage, bytes, w.keys, w.size, needles, w.size, w.x, cuda::std::less<>{});
  });
  if (w.what == task::search) return;
  enter_cub(r, "LowerBoundSortedValues", [&](void* storage, std::size_t& bytes) {
    return cub::DeviceFind::LowerBoundSortedValues(storage, bytes, w.keys, w.size, needles, w.size, w.x,
                                                   cuda::std::less<>{});
  });
#endif
}

void enter(row& r, const job& w) {
  const auto two = make_zip_iterator(w.a, w.b);
  const auto two_out = make_zip_iterator(w.x, w.y);
  const auto three_out = make_zip_iterator(w.x, w.y, w.z);
  switch (w.what) {
    case task::filtered_sum:
      return enter_cub(r, "TransformReduce", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceReduce::TransformReduce(storage, bytes, make_zip_iterator(w.a, w.b, w.c, w.needles), w.x,
                                                  w.size, cuda::std::plus<>{}, revenue_of_row{}, 0U);
      });
    case task::sums:
      return enter_cub(r, "DeviceReduce", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceReduce::Reduce(storage, bytes, two, two_out, w.size, add_pairs{}, pair{});
      });
    case task::scan:
      return enter_cub(r, "DeviceScan", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceScan::InclusiveScan(storage, bytes, two, two_out, add_pairs{}, w.size);
      });
    case task::copy:
      return r.peer("DeviceTransform", [&] {
        require(cub::DeviceTransform::Transform(cuda::std::tuple{w.a, w.b, w.c}, three_out, w.size, as_triple{}));
      });
    case task::compact:
      return enter_cub(r, "DeviceSelect", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceSelect::If(storage, bytes, make_zip_iterator(w.a, w.b, w.c), three_out, w.count, w.size,
                                     is_kept{w.kept_below});
      });
    case task::sum_and_count:
      return enter_cub(r, "ReduceByKey", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceReduce::ReduceByKey(storage, bytes, w.keys, w.x,
                                              thrust::make_transform_iterator(w.a, with_a_count{}),
                                              make_zip_iterator(w.y, w.z), w.count, add_pairs{}, w.size);
      });
    case task::for_each: return r.peer("DeviceFor", [&] { require(cub::DeviceFor::Bulk(w.size, at_index{w})); });
    case task::merge:
      return enter_cub(r, "DeviceMerge", [&](void* storage, std::size_t& bytes) {
        return cub::DeviceMerge::MergeKeys(storage, bytes, w.keys, w.size, w.needles, w.size, w.x);
      });
    default: return enter_searches(r, w);
  }
}

const peers<job> registered{enter};

}  // namespace
}  // namespace bench::chains
