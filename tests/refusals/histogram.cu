#if AUTOMATIC_SCRATCH  // error: COHORT_EXPLICIT_SCRATCH forbids automatic shared memory
#define COHORT_EXPLICIT_SCRATCH
#endif
#include <cohort/histogram.cuh>

struct point {
  int x;
  int y;
};

__global__ void kernel(unsigned* out, [[maybe_unused]] float* sums) {
  const cohort::this_block block;
  const cuda::std::span<unsigned, 8> counts{out, 8};
  [[maybe_unused]] int items[2] = {1, 2};
  cohort::histogram_accumulator{block, counts}.flush();
#if BARE_COUNTS  // error: counts are memory with a length; pass an array, a span or range{pointer, bins}
  cohort::histogram(block, 1, out);
#elif NARROW_COUNTERS                // error: a counter is a 32- or 64-bit integer, a float or a double
  __shared__ unsigned short narrow[8];
  cohort::histogram(block, 1, narrow);
#elif CONST_COUNTS                   // error: the counts are const
  cohort::histogram(block, 1, cuda::std::span<const unsigned>{out, 8});
#elif UNWEIGHTED_FLOAT_COUNTERS      // error: floating-point and array counters are for weights
  cohort::histogram(block, 1, cuda::std::span{sums, 8});
#elif TRUNCATED_WEIGHTS              // error: integer counters would truncate floating-point weights
  cohort::histogram(block, 1, counts, cohort::weights{0.5F});
#elif ARRAY_WEIGHT_FOR_SCALAR        // error: a weight has the shape of a counter
  cohort::histogram(block, 1, counts, cohort::weights{cohort::as_value{items}});
#elif TOO_FEW_WEIGHTS                // error: weights have the shape of the data
  cohort::histogram(block, items, counts, cohort::weights{1});
#elif RANKS_OF_RANGE                 // error: ranks needs items, integer counters, and one integer for each item
  cohort::histogram(block, cohort::range{out, 2}, counts, cohort::ranks{items});
#elif SORTED_RANGE                   // error: by_sorting needs items in a group inside a block
  cohort::histogram(block, cohort::range{out, 2}, counts, cohort::by_sorting);
#elif SORTED_IN_CLUSTER              // error: by_sorting needs items in a group inside a block
  cohort::histogram(cohort::this_cluster{}, items, counts, cohort::by_sorting);
#elif STRUCT_SAMPLES                 // error: these samples are not numbers; pass bin_by{f}
  cohort::histogram(block, point{}, counts);
#elif STRUCT_SAMPLES_IN_EVEN_BINS    // error: these samples are not numbers; pass bin_by{f}
  cohort::histogram(block, point{}, counts, cohort::even_bins{0, 8});
#elif TWO_METHODS                    // error: an option is given twice, or with another that it excludes
  cohort::histogram(block, items, counts, cohort::by_sorting, cohort::by_atomics);
#elif FOREIGN_OPTION                 // error: the options of a histogram are
  cohort::histogram_add(block, items, counts, cohort::to_striped);
#elif FOREIGN_OPTION_OF_CLEAR        // error: histogram_clear takes only the counts
  cohort::histogram_clear(block, counts, cohort::by_atomics);
#elif FOREIGN_OPTION_OF_ACCUMULATOR  // error: the options of histogram_accumulator are
  cohort::histogram_accumulator{block, counts, cohort::by_sorting}.flush();
#elif VIRTUAL_GROUP                  // error: use a generic_group with a barrier of its own
  cohort::histogram(cohort::virtual_group{cohort::warp, block, cohort::group_by{2}}, 1, counts);
#elif FUNCTION_AS_WEIGHTS            // error: weights
  cohort::histogram(block, cohort::range{out, 8}, counts, cohort::weights{[](unsigned x) { return x; }});
#elif SIZING_WITHOUT_COUNTS          // error: list the type of each of the verb's data arguments
  __shared__ cohort::scratch_for<cohort::histogram, cohort::this_block<>, int[2]> memory;
#elif NO_COUNTS                      // error: the call is histogram(group, data, counts
  cohort::histogram(block, items);
#elif CLEAR_WITHOUT_GROUP            // error: the call is histogram_clear(group, counts)
  cohort::histogram_clear(counts);
#elif POINTER_AND_COUNT              // error: a pointer has no length; pass range{pointer, count}
  cohort::histogram(block, sums, 100, counts);
#elif RANGE_WITHOUT_COUNT            // error: a pointer has no length; pass range{pointer, count}
  cohort::histogram(block, cohort::range{sums}, counts);
#elif POINTER_AS_EDGES               // error: edge_bins takes one argument that knows its length
  cohort::histogram(block, items, counts, cohort::edge_bins{sums});
#elif POINTER_AND_COUNT_AS_EDGES     // error: edge_bins takes one argument that knows its length
  cohort::histogram(block, items, counts, cohort::edge_bins{sums, 9});
#elif LIST_AS_EDGES                  // error: edge_bins takes one argument that knows its length
  cohort::histogram(block, items, counts, cohort::edge_bins{0, 1, 2});
#elif BINS_AMONG_BOUNDS              // error: pass even_bins{low, high}
  cohort::histogram(block, items, counts, cohort::even_bins{0, 100, 8});
#elif BINS_FOR_BOUNDS                // error: pass even_bins{low, high}
  cohort::histogram(block, items, counts, cohort::even_bins{8});
#endif
}
