#include <cohort/vote.cuh>

__global__ void kernel(unsigned* out) {
  const cohort::this_warp warp;
  *out = cohort::ballot(warp, true);
  *out = cohort::count_if(warp, out);
#if BALLOT_OF_BLOCK  // error: one flag a thread in a group within a warp; use count_if
  *out = cohort::ballot(cohort::this_block{}, true);
#elif BALLOT_OF_ITEMS           // error: one flag a thread in a group within a warp; use count_if
  const bool flags[2] = {true, false};
  *out = cohort::ballot(warp, flags);
#elif FOREIGN_OPTION            // error: the options of a vote are
  *out = cohort::count_if(warp, true, cohort::to_root);
#elif FOREIGN_OPTION_OF_BALLOT  // error: the only option of ballot is valid
  *out = cohort::ballot(warp, true, cohort::striped);
#elif NO_GROUP                  // error: the call is any_of(group, flags
  *out = cohort::any_of(true);
#elif MASK_AS_GROUP             // error: the call is ballot(group, flag)
  *out = cohort::ballot(~0U, true);
#elif POINTER_AND_COUNT         // error: a pointer has no length; pass range{pointer, count}
  *out = cohort::count_if(warp, out, 100);
#elif VALUE_AS_PREDICATE        // error: the predicate of a vote must take one element
  *out = cohort::count_if(warp, cohort::range{out, 9}, 100);
#elif STRIPED_RANGE             // error: a vote on a range takes one predicate at most
  *out = cohort::count_if(warp, cohort::range{out, 9}, cohort::striped);
#endif
}
