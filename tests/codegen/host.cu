// ptxas 12.9 to 13.2 can give a predicated REDUX the wrong predicate.
// forbid: ^@.*REDUX
#include <cohort/gpu.cuh>

void sort_segments(const cohort::whole_gpu& gpu, cohort::range<double*> keys, cohort::range<const int*> offsets,
                   int* indices) {
  cohort::argsort(gpu, cohort::segments{keys, offsets}, indices);
}
