#include <cohort/scan.cuh>

__global__ void kernel(int* out) {
  const cohort::this_block block;
  *out = cohort::exclusive_scan(block, 1);
  *out = *cohort::inclusive_scan(block, out, [](int* a, int* b) { return *a < *b ? a : b; });
#if EXCLUSIVE_MAXIMUM  // error: an exclusive scan that is not a sum needs a first value; pass init{v}
  *out = cohort::exclusive_scan(block, 1, cohort::maximum);
#elif NARROW_TOTAL       // error: total would narrow the result
  *out = static_cast<int>(cohort::inclusive_scan(block, 1LL, cohort::total{*out}));
#elif FOREIGN_OPTION     // error: the options of a scan are
  *out = cohort::inclusive_scan(block, 1, cohort::to_root);
#elif CONST_ITEMS        // error: changes its items in place, so they cannot be const
  const int items[2] = {1, 2};
  cohort::inclusive_scan(block, items);
#elif UNEVEN_STRIPES     // error: needs a number of items that V divides
  int items[3] = {1, 2, 3};
  cohort::inclusive_scan(block, items, cohort::striped_by<2>);
#elif RANGE              // error: not on a range; load the range into items first
  cohort::inclusive_scan(block, cohort::range{out, 4});
#elif LEVEL              // error: is not a group; pass this_block{}
  *out = cohort::inclusive_scan(cohort::block, 1);
#elif NO_GROUP           // error: the call is inclusive_scan(group, data
  *out = cohort::inclusive_scan(1);
#elif POINTER_AND_COUNT  // error: not on memory; load it into items first
  cohort::inclusive_scan(block, out, 100);
#endif
}
