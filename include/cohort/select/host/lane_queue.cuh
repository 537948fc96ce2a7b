// Top-k of a short segment by one thread: an insertion sort into a short queue in its registers.
#pragma once

#include <cohort/select/candidates.cuh>
#include <cohort/transport/elements.cuh>

namespace cohort::detail {

inline constexpr unsigned lane_queue_length = 8;

template <class Key, class Ranking>
class lane_queue {
  static constexpr unsigned n = lane_queue_length;
  static constexpr bool by_bits = !may_be_inconsistent<Ranking>;
  using stored = conditional_t<by_bits, ordered_t<Key>, Key>;

 public:
  COHORT_DEVICE explicit lane_queue(const Ranking& order) : order_(order) {}

  // The positions of the best elements, best first. A place that is not filled has all ones.
  cuda::std::array<unsigned, n> positions = none();

  template <class Iterator>
  COHORT_DEVICE void read(const Iterator& first, unsigned count) {
    // The first few fill the queue.
    const auto firsts = detail::generate<n>(
        [&](unsigned j) { return j < count ? detail::read_element(first, j) : detail::blank<Key>(); });
    COHORT_UNROLL
    for (unsigned j = 0; j < n; ++j) {
      if (j < count) insert(firsts[j], j, j);
    }

    // The rest come in aligned chunks. The first chunk may overlap the elements above, and the last may be short.
    constexpr int widest_chunk = 4;
    constexpr unsigned width = min_of(detail::elements_per_vector<Iterator>(), widest_chunk);
    const auto source = detail::source_in(first);
    unsigned at = n - (n - detail::elements_before_run<width>(source)) % width;
    COHORT_NO_UNROLL
    for (; count > n && at < count; at += width) {
      const auto elements =
          count - at >= width ? detail::read_elements<width>(source, at) : detail::generate<width>([&](unsigned j) {
            return detail::read_element(source, min_of(at + j, count - 1));
          });
      COHORT_UNROLL
      for (unsigned j = 0; j < width; ++j) {
        if (at + j - n >= count - n) continue;
        if constexpr (is_transformed<Iterator>) {
          insert(first.apply(elements[j], at + j), at + j, n);
        } else {
          insert(elements[j], at + j, n);
        }
      }
    }
  }

 private:
  COHORT_DEVICE static cuda::std::array<unsigned, n> none() {
    return detail::generate<n>([](unsigned /*j*/) { return ~0U; });
  }

  COHORT_DEVICE stored store(const Key& key) const {
    if constexpr (by_bits) {
      return order_.bits(key);
    } else {
      return key;
    }
  }

  COHORT_DEVICE bool beats(const stored& a, const stored& b) const {
    if constexpr (by_bits) {
      return a < b;
    } else {
      return order_.beats(a, b);
    }
  }

  // Inserts a key into the queue, whose first `filled` places are in use. The key moves forward until it meets one that
  // it does not beat, so it loses ties.
  COHORT_DEVICE void insert(const Key& key, unsigned position, unsigned filled) {
    const stored own = store(key);
    bool reaches = filled < n || beats(own, keys_[n - 1]);
    COHORT_UNROLL
    for (unsigned j = n; j-- > 0;) {
      if (j > filled) continue;
      const bool passes = j > 0 && (by_bits || reaches) && beats(own, keys_[max_of(j, 1) - 1]);
      if (reaches) {
        detail::overwrite(keys_[j], detail::choose(passes, keys_[max_of(j, 1) - 1], own));
        positions[j] = passes ? positions[max_of(j, 1) - 1] : position;
      }
      reaches = passes;
    }
  }

  const Ranking& order_;
  cuda::std::array<stored, n> keys_ = detail::blank<cuda::std::array<stored, n>>();
};

}  // namespace cohort::detail
