// What nth and find_sum should give, by std::stable_sort and a running sum.
#pragma once

#include <array>

#include "support/keys.cuh"

namespace weighted {

constexpr std::uint64_t nowhere = ~std::uint64_t{0};

// Eighths, many of them zero, so that every sum is exact.
inline std::vector<float> draw_weights(std::size_t count) {
  std::vector<float> weights(count);
  for (float& weight : weights) weight = static_cast<float>(std::max(test::random_value<int>(-8, 16), 0)) / 8;
  return weights;
}

// In turn: inside, exactly at a running sum, zero, the total, just short of it, and below zero.
inline double draw_target(unsigned turn, const std::vector<float>& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double inside = total * test::random_value<int>(0, 1000) / 1001;
  return std::array{inside, std::floor(inside), 0.0, total, std::nextafter(total, 0.0), inside / 2, -1.0}[turn % 7];
}

inline std::uint64_t crossing(const std::vector<float>& weights, double target) {
  std::vector<double> running(weights.size());
  std::inclusive_scan(weights.begin(), weights.end(), running.begin(), std::plus{}, 0.0);
  const auto found = std::ranges::upper_bound(running, target);
  return found == running.end() ? nowhere : found - running.begin();
}

inline test::key_bits nth_key(const test::key_type& type, const test::key_list& keys, bool descending,
                              const std::vector<float>& weights, double target) {
  const std::vector<unsigned> order = test::stable_order(type, keys, descending);
  std::vector<float> in_order(order.size());
  std::ranges::transform(order, in_order.begin(), [&](unsigned from) { return weights[from]; });
  return keys[order[std::min(crossing(in_order, target), keys.size() - 1)]];
}

}  // namespace weighted
