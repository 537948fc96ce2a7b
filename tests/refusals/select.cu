#include <cohort/select.cuh>

struct point {
  int x;
  int y;
};

__global__ void kernel(float* values, int* indices, float** pointers) {
  const cohort::this_warp warp;
  const float items[2] = {values[0], values[1]};
  *indices = cohort::top_k(warp, items, 8, values, indices);
  *indices = cohort::compact(warp, values, true, pointers);
#if DESCENDING  // error: the options of top_k are smallest
  *indices = cohort::top_k(warp, items, 8, values, indices, cohort::descending);
#elif GRID                       // error: top_k does not work on a grid; use a block or a cluster
  *indices = cohort::top_k(cohort::this_grid{}, items, 8, values, indices);
#elif KEYS_WITHOUT_ORDER         // error: these keys have no order of their own; pass by{less}
  *indices = cohort::top_k(warp, point{1, 2}, 1)->index;
#elif FOREIGN_OPTION_OF_COMPACT  // error: the options of compact are
  *indices = cohort::compact(warp, items, items, values, cohort::unordered);
#elif FEWER_FLAGS                // error: compact needs one flag for each item
  *indices = cohort::compact(warp, items, true, values);
#elif COMPACT_WITHOUT_WORKSPACE  // error: pass workspace{span}, sized by workspace_bytes
  *indices = cohort::compact(cohort::this_grid{}, items, items, values);
#elif NO_INDICES                 // error: an output is memory; pass a pointer
  *indices = cohort::top_k(warp, items, 8, values, nullptr);
#elif ONE_OUTPUT                 // error: with both outputs, or top_k(group, data, k, options...)
  *indices = cohort::top_k(warp, items, 8, values);
#elif POINTER_AND_COUNT          // error: a pointer has no length; pass range{pointer, count}
  *indices = cohort::top_k(warp, values, 100, 8, values, indices);
#elif COMPACT_TO_NOWHERE         // error: the call is compact(group, items, flags, out
  *indices = cohort::compact(warp, items, items);
#elif COMPACT_OF_MEMORY          // error: a pointer has no length; pass range{pointer, count}
  *indices = cohort::compact(warp, values, indices, values);
#elif VALID_RANGE                // error: with a range, the options of compact are
  *indices = cohort::compact(warp, cohort::range{values, 9}, indices, values, cohort::valid{3});
#elif ONE_FLAG                   // error: a predicate on one element, or a range of flags
  *indices = cohort::compact(warp, cohort::range{values, 9}, true, values);
#elif ORDERED_APPEND             // error: append_at keeps no order
  cohort::compact(warp, cohort::range{values, 9}, indices, values, cohort::append_at{indices});
#elif FLOAT_COUNTER              // error: append_at takes a 32- or 64-bit integer
  cohort::compact(warp, cohort::range{values, 9}, indices, values, cohort::unordered, cohort::append_at{values});
#endif
}
