// What the peers of the whole jobs share.
#pragma once

#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "harness.cuh"

namespace bench {

// Temporary storage that is large enough for any of CUB's algorithms in a job, so that none is asked for its size.
class cub_storage {
 public:
  [[nodiscard]] void* data() const { return memory_.data(); }
  [[nodiscard]] std::size_t& bytes() const { return bytes_ = memory_.bytes(); }

 private:
  buffer<char> memory_{std::size_t{1} << 30};
  mutable std::size_t bytes_ = 0;
};

template <class Function>
auto at_each_index(Function function) {
  return thrust::make_transform_iterator(thrust::counting_iterator<unsigned>{0}, function);
}

template <class T>
void clear_on_stream(T* first, std::size_t count, int byte = 0) {
  require(cudaMemsetAsync(first, byte, count * sizeof(T), stream()));
}

// The number of leading positions below `count` for which `is_before` holds.
template <class IsBefore>
__device__ unsigned partition_point(unsigned count, IsBefore is_before) {
  unsigned low = 0;
  for (; count > 1; count -= count / 2) low += is_before(low + count / 2) ? count / 2 : 0;
  return low + (count == 1 && is_before(low) ? 1 : 0);
}

}  // namespace bench
