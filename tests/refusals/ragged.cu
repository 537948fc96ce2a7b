#include <cohort/ragged.cuh>

struct point {
  int x;
};

__global__ void kernel(int* out, [[maybe_unused]] float* floats, [[maybe_unused]] point* points) {
  const cohort::this_block block;
  const cohort::range data{out, 8};
  const cohort::rows form{data, 2};
  cohort::reduce(block, form, out + 8);
#if BARE_OFFSETS  // error: offsets need a length, one more than the segments
  cohort::reduce(block, cohort::segments{data, out}, out);
#elif FLOAT_OFFSETS         // error: offsets are integers
  cohort::reduce(block, cohort::segments{data, cohort::range{floats, 2}}, out);
#elif NO_OUTPUT             // error: the call is reduce(group, segments or rows, out
  cohort::reduce(block, form);
#elif TO_ROOT               // error: with segments, the options of reduce are
  cohort::reduce(block, form, out, cohort::to_root);
#elif INIT_OF_ARG_MAX       // error: with segments, the options of arg_max and arg_min are
  cohort::arg_max(block, form, out, cohort::init{1});
#elif INDICES_TO_FLOATS     // error: arg_max and arg_min write integers, or indexed<T, Index>
  cohort::arg_max(block, form, floats);
#elif TOTAL                 // error: a scan within segments has no total
  cohort::inclusive_scan(block, form, out, cohort::total{*out});
#elif ROWS_AND_HEADS        // error: its segments come from one of segments, rows, heads and by_key
  cohort::inclusive_scan(block, form, out, cohort::heads{out});
#elif ONE_FLAG_FOR_A_RANGE  // error: for a range, heads and by_key take memory
  cohort::inclusive_scan(block, data, out, cohort::heads{true});
#elif TOO_FEW_FLAGS         // error: need a flag or a key for each item
  int items[2] = {};
  cohort::inclusive_scan(block, items, cohort::heads{true});
#elif NO_EQUALITY           // error: these keys have no operator==
  *out = static_cast<int>(cohort::unique(block, cohort::range{points, 8}, points));
#elif FLOAT_LENGTHS         // error: run_lengths takes memory for integers
  *out = static_cast<int>(cohort::unique(block, data, out, cohort::run_lengths{floats}));
#elif INIT_OF_UNIQUE        // error: the options of unique are
  *out = static_cast<int>(cohort::unique(block, data, out, cohort::init{1}));
#elif REVERSED_RUNS         // error: the options of reduce_by_key are
  *out = static_cast<int>(cohort::reduce_by_key(block, data, floats, out, floats, cohort::reverse));
#elif OPTION_OF_EXPAND      // error: expand takes no options
  cohort::expand(block, data, [](int, int, int) {}, cohort::reverse);
#elif ONE_PARAMETER         // error: the function of expand takes a segment, a rank in it and a position
  cohort::expand(block, data, [](int) {});
#endif
}
