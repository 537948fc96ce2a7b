#include <cohort/gpu.cuh>

struct is_set {
  __device__ bool operator()(int x) const { return x != 0; }
};

__global__ void kernel(int* a, float* b) {
  const cohort::this_block block;
  const cohort::range ints{a, 9};
  const cohort::range table{cohort::zip{a, b}, 9};
  cohort::inclusive_scan(block, table, cohort::zip{a, b}, cohort::per_field{cohort::plus, cohort::maximum});
  *a = cohort::lower_bound(block, ints, 1);
#if FEWER_FIELDS  // error: a zip or tuple needs as many fields as its destination
  cohort::copy(block, table, cohort::zip{a});
#elif MORE_FIELDS                 // error: a zip or tuple needs as many fields as its destination
  cohort::inclusive_scan(block, table, cohort::zip{a, b, b});
#elif NO_FIELDS                   // error: a zip or tuple needs as many fields as its destination
  *a = cohort::compact(block, ints, is_set{}, a, cohort::column{table, b});
#elif ONLY_THE_OUTPUT_HAS_FIELDS  // error: a zip or tuple needs as many fields as its destination
  cohort::copy(block, ints, cohort::zip{a, b});
#elif FEWER_OPERATORS             // error: per_field takes one operator for each field of a tuple
  cohort::inclusive_scan(block, table, cohort::zip{a, b}, cohort::per_field{cohort::plus});
#elif OPERATORS_FOR_A_NUMBER      // error: per_field takes one operator for each field of a tuple
  *a = cohort::reduce(block, ints, cohort::per_field{cohort::plus, cohort::plus});
#elif CONSTANT_AS_FIELD  // error: the fields of a zip are memory; pass pointers, iterators or spans, and a constant as
                         // repeat{v}
  cohort::copy(block, cohort::range{cohort::zip{a, 1}, 9}, cohort::zip{a, b});
#elif NO_SUCH_FIELD      // error: descending_in names fields of keys that are tuples
  cohort::merge(block, table, table, cohort::zip{a, b}, cohort::descending_in<2>);
#elif FIELD_OF_A_NUMBER  // error: descending_in names fields of keys that are tuples
  cohort::sort(block, *a, cohort::descending_in<0>);
#elif BARE_COLUMN        // error: compact takes each further array as column{from, to}
  *a = cohort::compact(block, ints, is_set{}, a, b);
#elif EQUAL_FLAGS        // error: equal_by compares the keys of by_key
  cohort::inclusive_scan(block, ints, a, cohort::heads{a}, cohort::equal_by{is_set{}});
#elif EQUAL_BY_OF_ONE    // error: the function of equal_by must take two keys
  *a = cohort::unique(block, ints, a, cohort::equal_by{is_set{}});
#elif CHANGING_A_TUPLE   // error: only that of an array can be changed through a reference
  cohort::for_each(block, table, [](cuda::std::tuple<int, float>& row) { row = {}; });
#elif MERGING_TWO_TYPES  // error: merge takes two ranges of one type
  cohort::merge(block, ints, cohort::range{b, 9}, b);
#elif OPTION_OF_MERGE    // error: the options of merge are
  cohort::merge(block, ints, ints, a, cohort::sorted_needles);
#elif ONE_SORTED_NEEDLE  // error: the options of lower_bound and upper_bound are
  *a = cohort::lower_bound(block, ints, 1, cohort::sorted_needles);
#elif POSITIONS_AS_FLOATS  // error: a search writes positions; pass memory for integers
  cohort::upper_bound(block, ints, ints, b);
#elif COUNT_IN_A_KERNEL    // error: count_at is for whole_gpu
  *a = cohort::reduce(block, cohort::range{a, cohort::count_at{a, 9}});
#endif
}

void from_the_host([[maybe_unused]] const cohort::whole_gpu& gpu, [[maybe_unused]] int* a) {
#if COUNT_OF_PARTS  // error: the number of parts cannot be count_at
  cohort::partition_by(gpu, cohort::range{a, 9}, cohort::range{a, cohort::count_at{a, 9}});
#elif COUNT_OF_FLOATS  // error: count_at takes a pointer to an integer
  cohort::fill(gpu, cohort::range{a, cohort::count_at{static_cast<float*>(nullptr), 9}}, 1);
#endif
}
