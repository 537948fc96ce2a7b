#include <cohort/ragged.cuh>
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
#if DESCENDING  // error: takes no descending; for the least, pass smallest
  *indices = cohort::top_k(warp, items, 8, values, indices, cohort::descending);
#elif GRID                       // error: pass workspace{span}, sized by workspace_bytes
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
#elif SEGMENTS_IN_A_KERNEL       // error: segments and rows are for whole_gpu
  cohort::top_k(warp, cohort::rows{cohort::range{values, 9}, 3}, 1, values, indices);
#elif SMALLEST_NTH               // error: takes no smallest; to count from the greatest, pass descending
  *values = cohort::nth(warp, items, 1, cohort::smallest);
#elif FRACTION_AS_N              // error: the n of nth is a position; pass an integer
  *values = cohort::nth(warp, items, 0.5);
#elif FEWER_WEIGHTS              // error: weights have the shape of the data
  *values = cohort::nth(warp, items, 0.5, cohort::weights{items[0]});
#elif SUM_OF_POINTS              // error: weights and their target are integers or floats
  *indices = *cohort::find_sum(warp, point{1, 2}, 1);
#elif SUM_FROM_INIT              // error: the options of find_sum are
  *indices = *cohort::find_sum(warp, items, 1, cohort::init{0});
#elif LABELS_AS_ITEMS            // error: the labels of partition_by are memory
  cohort::partition_by(warp, 1, cohort::range{indices, 3});
#elif FLOAT_LABELS               // error: labels are integers or enums
  cohort::partition_by(warp, cohort::range{values, 9}, cohort::range{indices, 3});
#elif BARE_OFFSETS               // error: offsets need a length, one more than the parts
  cohort::partition_by(warp, cohort::range{indices, 9}, indices);
#elif FLOAT_OFFSETS              // error: the offsets of partition_by are 32- or 64-bit integers
  cohort::partition_by(warp, cohort::range{indices, 9}, cohort::range{values, 3});
#elif BARE_COLUMN                // error: partition_by takes each array as column{from, to}
  cohort::partition_by(warp, cohort::range{indices, 9}, cohort::range{indices, 3}, values);
#elif UNORDERED_PARTS            // error: the options of partition_by are
  cohort::partition_by(warp, cohort::range{indices, 9}, cohort::range{indices, 3}, cohort::unordered);
#elif ACCUMULATING_CLUSTER       // error: top_k_accumulator works inside a block
  cohort::top_k_accumulator<float, 4> best{cohort::this_cluster{}, 4};
#elif ACCUMULATING_DESCENDING    // error: for the least, pass smallest
  cohort::top_k_accumulator<float, 4> best{warp, 4, cohort::descending};
#elif ACCUMULATING_STRIPED       // error: the options of top_k_accumulator are
  cohort::top_k_accumulator<float, 4> best{warp, 4, cohort::striped};
#elif ACCUMULATING_ANY_LANES     // error: has automatic scratch only for consecutive warps
  cohort::top_k_accumulator<float, 4> best{cohort::coalesced_group{}, 4};
#elif LARGE_COMPARISON           // error: this one is too large; let it hold a pointer
  const auto less = [table = cuda::std::array<int, 64>{}](int a, int b) { return table[a] < table[b]; };
  cohort::top_k_accumulator<int, 4> best{warp, 4, cohort::by{less}};
#elif STRIPED_ADD                // error: the option of add is valid
  cohort::top_k_accumulator<float, 4>{warp, 4}.add(1, 1, cohort::striped);
#elif THRESHOLD_OF_POINTS        // error: so it needs numbers of up to 64 bits
  const auto less = [](const point& a, const point& b) { return a.x < b.x; };
  *indices = cohort::top_k_accumulator<point, 4>{warp, 4, cohort::by{less}}.threshold().x;
#endif
}
