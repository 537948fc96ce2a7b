// Mixes of segment lengths, and the plain loops that say what each verb should make of them.
#pragma once

#include <cohort/ragged.cuh>

#include "ranges/slices.cuh"

namespace ragged {

using folds::affine;
namespace makers = test::makers;

constexpr affine first_map{3, 5};
constexpr unsigned mixes = 8;

// Offsets into `count` elements. They leave a few out at each end, unless there are hardly any.
template <class Offset>
std::vector<Offset> draw_offsets(unsigned mix, std::size_t count) {
  const auto up_to = [](std::size_t most) { return test::random_value<std::size_t>(0, most); };
  const std::size_t end = count - up_to(std::min<std::size_t>(count / 2, 3));
  std::vector<Offset> offsets{static_cast<Offset>(up_to(std::min<std::size_t>(count / 2, 6)))};
  const auto add_empty = [&](std::size_t many) { offsets.insert(offsets.end(), many, Offset{offsets.back()}); };
  if (mix % mixes == 0) add_empty(count);
  for (auto at = static_cast<std::size_t>(offsets.back()); at < end;) {
    const std::size_t lengths[mixes] = {up_to(3),
                                        up_to(8),
                                        1,
                                        up_to(300),
                                        count,
                                        4,
                                        up_to(count >> up_to(14)),
                                        at > count / 4 && at < count / 2 ? count / 2 : up_to(5)};
    at = std::min(at + lengths[mix % mixes], end);
    offsets.push_back(static_cast<Offset>(at));
    if (mix % mixes == 3 && up_to(3) == 0) add_empty(up_to(100));
  }
  if (mix % mixes == 1) add_empty(count);
  return offsets;
}

template <class Offset, class Op>
std::vector<affine> reduced(std::span<const affine> data, const std::vector<Offset>& offsets, Op op) {
  std::vector<affine> results;
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s)
    results.push_back(std::accumulate(data.begin() + offsets[s], data.begin() + offsets[s + 1], first_map, op));
  return results;
}

// Scans each segment in place, from `first_map`.
template <class Offset>
void scan_each(std::span<affine> data, const std::vector<Offset>& offsets, bool inclusive, bool backward) {
  for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
    const auto part = data.subspan(offsets[s], offsets[s + 1] - offsets[s]);
    if (backward) std::ranges::reverse(part);
    if (inclusive) {
      std::inclusive_scan(part.begin(), part.end(), part.begin(), folds::composing::reference, first_map);
    } else {
      std::exclusive_scan(part.begin(), part.end(), part.begin(), first_map, folds::composing::reference);
    }
    if (backward) std::ranges::reverse(part);
  }
}

// Keys whose runs follow a mix, and the offsets of those runs. A key comes back in later runs.
struct runs {
  runs(unsigned mix, std::size_t count) : offsets(draw_offsets<std::size_t>(mix, count)), keys(count), flags(count) {
    offsets.insert(offsets.begin(), 0);
    offsets.push_back(count);
    offsets.erase(std::ranges::unique(offsets).begin(), offsets.end());
    for (std::size_t s = 0; s + 1 < offsets.size(); ++s) {
      firsts.push_back(static_cast<short>(s % 3));
      std::ranges::fill(std::span{keys}.subspan(offsets[s], offsets[s + 1] - offsets[s]), firsts.back());
      flags[offsets[s]] = s > 0 ? 2 : 0;
    }
  }

  std::vector<std::size_t> offsets;
  std::vector<short> keys;
  std::vector<unsigned char> flags;
  std::vector<short> firsts;
};

// Keeps for each position its segment and its rank there, and counts the calls.
struct note_places {
  unsigned* places;

  __device__ void operator()(std::uint64_t segment, std::uint64_t rank, std::uint64_t position) const {
    places[3 * position] = static_cast<unsigned>(segment);
    places[3 * position + 1] = static_cast<unsigned>(rank);
    atomicAdd(places + 3 * position + 2, 1U);
  }
};

template <class Offset>
void expect_places(std::span<unsigned> places, const std::vector<Offset>& offsets) {
  for (unsigned s = 0; s + 1 < offsets.size(); ++s) {
    for (auto at = offsets[s]; at < offsets[s + 1]; ++at)
      std::ranges::copy(std::array{s, static_cast<unsigned>(at - offsets[s]), 1U},
                        &places[3 * static_cast<std::size_t>(at)]);
  }
}

}  // namespace ragged
