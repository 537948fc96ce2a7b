#include <cohort/reduce.cuh>

struct owner {
  int* memory;
  __device__ ~owner() { *memory = 0; }
};

__global__ void kernel(double* out) {
  const cohort::this_block block;
  [[maybe_unused]] int items[3] = {1, 2, 3};
  *out = cohort::reduce(block, items, cohort::init{0.0});
#if INTEGER_INIT_FOR_DOUBLES  // error: would narrow the data; give init a type that holds every value
  *out = cohort::reduce(block, *out, cohort::init{0});
#elif SIGNED_INIT_FOR_UNSIGNED   // error: would narrow the data
  *out = cohort::reduce(block, threadIdx.x, cohort::init{0});
#elif SUM_OF_BOOLS               // error: a sum of bools would overflow; use count_if
  bool flags[2] = {};
  cohort::reduce_each(block, flags);
#elif BITS_OF_FLOATS             // error: the bitwise operators do not take float or double
  *out = cohort::reduce(block, *out, cohort::bit_or);
#elif BARE_INIT                  // error: must be callable on two accumulated values; a first value is spelled init{v}
  *out = cohort::reduce(block, 1, 0);
#elif OPERATOR_AND_BARE_INIT     // error: pass one operator at most
  *out = cohort::reduce(block, 1, cohort::plus, 0);
#elif FOREIGN_OPTION             // error: the options of reduce are
  *out = cohort::reduce(block, items, cohort::to_striped);
#elif FOREIGN_OPTION_OF_EACH     // error: the options of reduce_each and reduce_scatter are
  cohort::reduce_each(block, items, cohort::to_root);
#elif FOREIGN_OPTION_OF_ARG_MAX  // error: the options of arg_max and arg_min are
  *out = cohort::arg_max(block, 1, cohort::init{0}).value;
#elif VALID_RANGE                // error: a range has its own count and order
  *out = cohort::reduce(block, cohort::range{out, 9}, cohort::valid{1});
#elif OWNER                      // error: the type must own nothing
  *out = *cohort::reduce(block, owner{items}).memory;
#elif GRID_WITHOUT_WORKSPACE     // error: pass workspace{span}, sized by workspace_bytes
  *out = cohort::reduce(cohort::this_grid{}, 1);
#elif RANGE_IN_VIRTUAL_GROUP     // error: use a generic_group with a barrier of its own
  *out = cohort::reduce(cohort::virtual_group{cohort::warp, block, cohort::group_by{2}}, cohort::range{out, 9});
#elif SMALL_SCRATCH              // error: too little scratch
  __shared__ float scratch[4];
  *out = cohort::reduce(cohort::this_block{cohort::block_dims<256>()}, 1, cohort::scratch{scratch});
#elif BARE_POINTER               // error: a pointer has no length; pass range{pointer, count}
  *out = cohort::reduce(block, out);
#elif NO_PLUS                    // error: this type has no operator+; pass an operator of your own
  *out = cohort::reduce(block, float2{1, 2}).x;
#elif CONST_MEMBER               // error: a fold assigns to its accumulator
  struct fixed {
    const int value;
  };
  *out = cohort::reduce(block, fixed{1}, [](fixed a, fixed) { return a; }).value;
#elif NO_GROUP                   // error: the call is reduce(group, data
  *out = cohort::reduce(items);
#elif EACH_OF_A_VALUE            // error: the call is reduce_each(group, items
  cohort::reduce_each(block, *out);
#elif NO_RECEIVER                // error: the call is reduce_scatter(group, items, f
  cohort::reduce_scatter(block, items);
#elif GROUP_LAST                 // error: the call is arg_max(group, data
  *out = cohort::arg_max(items, block).value;
#elif POINTER_AND_COUNT          // error: a pointer has no length; pass range{pointer, count}
  *out = cohort::arg_max(block, out, 100).value;
#endif
}
