#include <cohort/sort.cuh>

struct point {
  int x;
  int y;
};

__global__ void kernel(int* out) {
  const cohort::this_block block;
  int keys[4] = {out[0]};
  [[maybe_unused]] int values[4] = {};
  cohort::sort(cohort::this_warp{}, keys);
  int* held = out;
  cohort::sort(cohort::this_warp{}, held, cohort::by{[](const int* a, const int* b) { return *a < *b; }});
#if VALUES_GIVEN_TO_SORT  // error: value arrays go to sort_by_key
  cohort::sort(block, keys, values);
#elif TWO_DIRECTIONS               // error: an option is given twice, or with another that it excludes
  cohort::sort(block, keys, cohort::descending, cohort::descending_if{true});
#elif CLUSTER                      // error: a sort works inside a block
  cohort::sort(cohort::this_cluster{}, keys);
#elif GRID                         // error: or a whole array from the host with whole_gpu
  cohort::sort(cohort::this_grid{}, keys);
#elif VIRTUAL_GROUP                // error: use a generic_group with a barrier of its own
  cohort::sort(cohort::virtual_group{cohort::warp, block, cohort::group_by{2}}, keys);
#elif KEYS_WITHOUT_ORDER           // error: these keys have no order of their own; pass by{less}
  point points[2] = {};
  cohort::sort(block, points);
#elif CONST_KEYS                   // error: this verb changes its items in place
  const int fixed[1] = {};
  cohort::sort(block, fixed);
#elif FEWER_VALUES                 // error: each value array needs as many items as the keys
  cohort::sort_by_key(block, keys, values, *out);
#elif BARE_COMPARISON              // error: a comparison is spelled by{less}
  cohort::sort_by_key(block, keys, values, [](int a, int b) { return a > b; });
#elif FLOAT_INDICES                // error: argsort needs one integer index for each key
  float indices[4];
  cohort::argsort(block, keys, indices);
#elif TOO_LARGE_FOR_SHARED_MEMORY  // one error: hold fewer items a thread, or pass scratch && 65536
  int many[16] = {};
  cohort::sort(block, many);
#elif TOO_MANY_KEYS                // error: a group sorts at most 65,536 keys
  char many[65] = {};
  cohort::sort(block, many);
#elif SMALL_SCRATCH                // error: too little scratch
  __shared__ int4 scratch[64];
  cohort::sort(cohort::this_block{cohort::block_dims<256>()}, keys, cohort::scratch{scratch});
#elif STRIPED_RANGE                // error: the options of a sort are
  cohort::sort(block, cohort::range{out, 4}, cohort::striped);
#elif BITS_OF_FLOATS               // error: bits takes integer keys
  float number = 0;
  cohort::sort(block, number, cohort::bits{0, 8});
#elif KEPT_AND_WRITTEN             // error: into receives the sorted keys, and keep_keys writes none
  cohort::argsort(block, cohort::range{out, 4}, out + 4, cohort::keep_keys, cohort::into{out + 8});
#elif NO_GROUP                     // error: the call is sort(group, keys
  cohort::sort(keys);
#elif PAIRS_WITHOUT_GROUP          // error: the call is sort_by_key(group, keys, values
  cohort::sort_by_key(keys, values);
#elif NO_INDICES                   // error: the call is argsort(group, keys, indices
  cohort::argsort(block, keys);
#elif POINTER_AND_COUNT            // error: a pointer has no length; pass range{pointer, count}
  cohort::sort(block, out, 100);
#endif
  *out = keys[0];
}
