#include <cohort/scan.cuh>

struct point {
  int x;
};

__global__ void kernel(int* out) {
  const cohort::this_block block;
  *out = cohort::exclusive_scan(block, 1);
  *out = *cohort::inclusive_scan(block, out, [](int* a, int* b) { return *a < *b ? a : b; });
#if EXCLUSIVE_MAXIMUM  // error: an exclusive scan that is not a sum needs a first value; pass init{v}
  *out = cohort::exclusive_scan(block, 1, cohort::maximum);
#elif TOTAL_AT_A_POINTER     // error: total takes a variable of each member; only whole_gpu takes a pointer
  *out = cohort::inclusive_scan(block, 1, cohort::total{out});
#elif NARROW_TOTAL           // error: total would narrow the result
  *out = static_cast<int>(cohort::inclusive_scan(block, 1LL, cohort::total{*out}));
#elif FOREIGN_OPTION         // error: the options of a scan are
  *out = cohort::inclusive_scan(block, 1, cohort::to_root);
#elif CONST_ITEMS            // error: changes its items in place, so they cannot be const
  const int items[2] = {1, 2};
  cohort::inclusive_scan(block, items);
#elif UNEVEN_STRIPES         // error: needs a number of items that V divides
  int items[3] = {1, 2, 3};
  cohort::inclusive_scan(block, items, cohort::striped_by<2>);
#elif RANGE_TO_NOWHERE       // error: or inclusive_scan(group, range, out
  cohort::inclusive_scan(block, cohort::range{out, 4});
#elif LEVEL                  // error: is not a group; pass this_block{}
  *out = cohort::inclusive_scan(cohort::block, 1);
#elif NO_GROUP               // error: the call is inclusive_scan(group, data
  *out = cohort::inclusive_scan(1);
#elif POINTER_AND_COUNT      // error: a pointer has no length; pass range{pointer, count}
  cohort::inclusive_scan(block, out, 100);
#elif POINTER_TO_POINTER     // error: a pointer has no length; pass range{pointer, count}
  cohort::inclusive_scan(block, out, out);
#elif OPERATOR_AS_OUTPUT     // error: an output is memory; pass a pointer
  cohort::inclusive_scan(block, cohort::range{out, 4}, cohort::maximum);
#elif TRANSFORM_OF_ITEMS     // error: transform is for a range
  *out = cohort::inclusive_scan(block, 1, cohort::transform{[](int x) { return x; }});
#elif TRANSFORM_OF_NOTHING   // error: must take an element, or an element and its position
  cohort::inclusive_scan(block, cohort::range{out, 4}, out, cohort::transform{[] { return 1; }});
#elif DIFFERENCES_TO_MEMORY  // error: the differences of items go to as many items
  cohort::adjacent_difference(block, 1, out);
#elif TOTAL_OF_DIFFERENCES   // error: adjacent_difference takes one operator, and the options
  cohort::adjacent_difference(block, 1, *out, cohort::total{*out});
#elif NO_MINUS               // error: this type has no operator-
  point p{};
  cohort::adjacent_difference(block, p, p);
#elif FIRST_DOES_NOT_FIT     // error: the first element is copied to the output
  cohort::adjacent_difference(block, point{}, *out, [](point a, point b) { return a.x - b.x; });
#endif
}
