// What the tests of whole_gpu share.
#pragma once

#include <cohort/gpu.cuh>
#include <vector>

#include "ranges/slices.cuh"

namespace host {

using folds::affine;
using ranges::is_below;

const std::size_t several_rounds = test::size_for(25'000, 300'000, 5'000'000);

// From nothing, through one cluster and one round of a grid, to several.
inline std::vector<std::size_t> lengths() {
  std::vector<std::size_t> all{0, 1, 33};
  for (const std::size_t most : {several_rounds / 100, several_rounds / 6, several_rounds})
    all.push_back(test::random_value<std::size_t>(most * 3 / 4, most));
  return all;
}

template <class T>
cohort::range<T*> all_of(const test::buffer<T>& memory, std::size_t skipped = 0) {
  return {memory.data() + skipped, memory.size() - skipped};
}

}  // namespace host
