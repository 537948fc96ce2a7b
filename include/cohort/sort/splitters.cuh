// The heart of a sample sort, which the tile sort and top_k share: where to draw the samples, and a search among them.
#pragma once

#include <cohort/call/scratch_layout.cuh>
#include <cohort/sort/records.cuh>

namespace cohort::detail {

// Sample number `sample` of a power of two of them, among `count` positions: one from each interval, at an irregular
// offset so that periodic data is sampled fairly. They are distinct if `count` is at least `samples`.
COHORT_DEVICE unsigned sample_position(unsigned sample, unsigned samples, unsigned count) {
  const unsigned shift = arch::lowest_bit(samples);
  return (sample * count >> shift) + arch::multiply_high(sample * sample * golden_ratio, count >> shift);
}

// Sorted samples as a search tree that is stored level by level, which spreads a search over the banks. They cut the
// records into as many buckets; the least is the bottom of bucket 0, and is never compared with.
template <class Order, unsigned MostSamples>
struct splitter_tree {
  using record = typename Order::record;

  unsigned char* nodes;
  unsigned samples;  // a power of two

  COHORT_DEVICE void set(unsigned rank, const record& sample) const {
    const unsigned leaf = samples + rank;
    detail::write_cell(nodes + (leaf >> (arch::lowest_bit(leaf) + 1)) * static_cast<unsigned>(sizeof(record)), sample);
  }

  // The rank of the last sample that is before `own`, or 0.
  COHORT_DEVICE unsigned bucket_of(const record& own) const {
    unsigned node = 1;
    COHORT_UNROLL
    for (unsigned level = 1; level < MostSamples; level *= 2) {
      if (level >= samples) continue;
      node = Order::count_if_before(
          2 * node, detail::read_cell<record>(nodes + node * static_cast<unsigned>(sizeof(record))), own);
    }
    return node - samples;
  }
};

}  // namespace cohort::detail
