#include <cohort/gpu.cuh>
#include <vector>

__device__ inline bool is_set(int x) { return x != 0; }

void calls(cohort::whole_gpu& gpu, [[maybe_unused]] int* memory) {
  [[maybe_unused]] const cohort::range data{memory, 9};
  (void)gpu.stream();
#if OTHER_VERB  // error: whole_gpu does not take this verb; call it in a kernel
  cohort::load(gpu, data, memory);
#elif POINTER           // error: the data of whole_gpu is a range
  *memory = cohort::reduce(gpu, memory, 9);
#elif SCRATCH           // error: whole_gpu takes no scratch
  cohort::fill(gpu, data, 1, cohort::scratch{cuda::std::span{memory, 9}});
#elif CONTAINER         // error: a container is not memory that a call can take
  std::vector<int> out(9);
  cohort::copy(gpu, data, out);
#elif NTH_OF_ROWS       // error: segments or rows do not fit this call; the call is nth(
  *memory = cohort::nth(gpu, cohort::rows{data, 3}, 1);
#elif COUNT_IN_ROWS     // error: segments or rows do not fit this call; the call is any_of(
  *memory = cohort::count_if(gpu, cohort::rows{data, 3});
#elif SUMS_INTO         // error: into takes the value that a call returns
  cohort::reduce(gpu, cohort::rows{data, 3}, cohort::into{memory});
#elif TO_ROOT           // error: whole_gpu takes no to_root
  *memory = cohort::reduce(gpu, data, cohort::to_root);
#elif TOTAL_ON_HOST     // error: total takes a pointer to device memory
  cohort::inclusive_scan(gpu, data, memory, cohort::total{*memory});
#elif INTO_OF_NOTHING   // error: into takes the value that a call returns
  cohort::fill(gpu, data, 1, cohort::into{memory});
#elif NARROW_INTO       // error: into needs a pointer to a type that can be written, and holds the result
  cohort::reduce(gpu, data, cohort::init{0.0}, cohort::into{memory});
#elif COUNTS_ON_HOST    // error: on whole_gpu the counts are device memory
  unsigned counts[4];
  cohort::histogram(gpu, data, counts);
#elif FUNCTION          // error: the host has no address for a device function
  *memory = cohort::any_of(gpu, data, is_set);
#elif CONST_KEYS        // error: for const data, pass into{keys_out} or column{from, to}
  cohort::sort(gpu, cohort::range<const int*>{memory, 9});
#elif VAST_KEYS         // error: sorts keys of up to 64 bytes
  cohort::sort(gpu, cohort::range<cuda::std::array<int, 17>*>{nullptr, 0}, cohort::by{cuda::std::less{}});
#elif NO_INDICES        // error: the call is argsort(group, keys, indices
  cohort::argsort(gpu, data);
#elif NTH_AT_A_POINTER  // error: the n of nth is a number, or a function of the length
  cohort::nth(gpu, cohort::rows{data, 3}, memory, memory, cohort::weights{memory});
#elif WIDE_SELECTION    // error: whole_gpu selects among keys of up to 256 bytes
  using wide = cuda::std::array<int, 65>;
  cohort::nth(gpu, cohort::range{reinterpret_cast<wide*>(memory), 1}, 0, cohort::by{cuda::std::less<>{}},
              cohort::into{cohort::discard});
#elif ROWS_INTO         // error: on whole_gpu, the options of top_k are
  cohort::top_k(gpu, cohort::rows{data, 3}, 1, memory, memory, cohort::max_k<1>, cohort::into{memory});
#endif
}
