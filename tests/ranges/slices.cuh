// A slice of one buffer for each group, of awkward length and alignment, with gaps that must stay untouched.
#pragma once

#include <cohort/cohort.cuh>
#include <span>
#include <vector>

#include "reduce/folds.cuh"
#include "support/items.cuh"

namespace ranges {

using folds::affine;
namespace makers = test::makers;

// One of each way in which a range is shared out.
using some_groups =
    std::tuple<makers::lane_runs, makers::block, makers::straddling_threads, makers::cluster, makers::grid>;

struct slice {
  unsigned first;
  unsigned count;

  template <class T>
  [[nodiscard]] __device__ cohort::range<T*> of(T* all) const {
    return {all + first, count};
  }

  template <class T>
  [[nodiscard]] std::span<T> in(std::vector<T>& all) const {
    return {all.data() + first, count};
  }
};

struct slices {
  // Up to `each` elements a thread, which is several tiles.
  slices(const test::seating& groups, unsigned turn, unsigned each = 40) {
    for (const auto [first, size] : groups) {
      total += test::random_value<unsigned>(1, 5);
      list.push_back({total, test::awkward_count(turn++, std::min(size * each, 20'000U))});
      total += list.back().count;
    }
  }

  unsigned total = 0;
  std::vector<slice> list;
};

inline std::vector<affine> random_maps(std::size_t count) {
  std::vector<affine> maps;
  maps.reserve(count);
  while (maps.size() < count) maps.push_back(folds::composing::random());
  return maps;
}

struct is_below {
  int bound;

  __host__ __device__ bool operator()(int x) const { return x < bound; }
};

}  // namespace ranges
