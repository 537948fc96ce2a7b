// Labels for partition_by, and what it should make of them.
#pragma once

#include <array>
#include <cohort/select.cuh>

#include "support/items.cuh"

namespace parts {

constexpr int gap = -7;

// In turn: even, with labels that name no part, skewed, all the last, and rising.
inline std::vector<int> draw_labels(unsigned turn, std::size_t count, int parts) {
  std::vector<int> labels(count);
  for (std::size_t i = 0; i < count; ++i) {
    const int even = test::random_value<int>(0, parts - 1);
    labels[i] = std::array{even, 2 * even - parts / 2 + static_cast<int>(i % 2), even >> i % 11, parts - 1,
                           static_cast<int>(i * parts / count)}[turn % 5];
  }
  return labels;
}

struct split {
  split(const std::vector<int>& labels, int parts, unsigned multiple) {
    std::vector<std::vector<int>> rows(parts);
    for (std::size_t i = 0; i < labels.size(); ++i) {
      if (labels[i] >= 0 && labels[i] < parts) rows[labels[i]].push_back(static_cast<int>(i));
    }
    for (const std::vector<int>& part : rows) {
      origins.insert(origins.end(), part.begin(), part.end());
      origins.resize((origins.size() + multiple - 1) / multiple * multiple, gap);
      offsets.push_back(static_cast<std::int64_t>(origins.size()));
    }
    origins.resize(labels.size() + static_cast<std::size_t>(parts) * (multiple - 1) + 1, gap);
  }

  template <class T>
  [[nodiscard]] std::vector<T> of(const std::vector<T>& column, const T& untouched) const {
    std::vector<T> moved(origins.size(), untouched);
    for (std::size_t i = 0; i < moved.size(); ++i) moved[i] = origins[i] == gap ? untouched : column[origins[i]];
    return moved;
  }

  std::vector<std::int64_t> offsets{0};
  std::vector<int> origins;  // with room for the most padding, and one more
};

}  // namespace parts
