// Two steps of a sample sort, for the block's bucket sort and the selections: choosing where to draw the samples, and
// searching among the sorted samples.
#pragma once

#include <cohort/call/scratch_layout.cuh>
#include <cohort/sort/records.cuh>

namespace cohort::detail {

// Where to draw sample number `sample` among `count` positions. `samples` is a power of two. One comes from each of
// that many equal intervals, at an irregular offset so that periodic data is sampled fairly. The positions are distinct
// if `count` is at least `samples`.
COHORT_DEVICE unsigned sample_position(unsigned sample, unsigned samples, unsigned count) {
  const unsigned shift = arch::lowest_bit(samples);
  return (sample * count >> shift) + arch::multiply_high(sample * sample * golden_ratio, count >> shift);
}

// Sorted samples as a binary search tree. It is stored breadth first (the Eytzinger layout), which spreads a search
// over the banks. The samples cut the records into `samples` buckets. The least sample only starts bucket 0, and is
// never compared with.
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
    for (unsigned width = 1; width < MostSamples; width *= 2) {
      if (width >= samples) continue;
      node = Order::count_if_before(
          2 * node, detail::read_cell<record>(nodes + node * static_cast<unsigned>(sizeof(record))), own);
    }
    return node - samples;
  }
};

}  // namespace cohort::detail
