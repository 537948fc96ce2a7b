// Sorting and selecting items keeps them in registers, and a warp needs no shared memory for it.
#include <cohort/load_store.cuh>
#include <cohort/select.cuh>
#include <cohort/sort.cuh>

using block_of_256 = cohort::this_block<cohort::hierarchy<cohort::block_dims<256>>>;

// expect: local == 0
// expect: shared == 0
extern "C" __global__ void warp_top_k(const float* scores, unsigned k, cohort::indexed<float>* best) {
  const auto warp = cohort::tile<32>(block_of_256{});
  float items[8];
  cohort::load(warp, cohort::range{scores + threadIdx.x / 32 * 256, 256}, items, cohort::striped_by<4>);
  if (const auto own = cohort::top_k(warp, items, k, cohort::striped_by<4>)) best[threadIdx.x] = *own;
}

// expect: local == 0
// expect: shared == 0
extern "C" __global__ void warp_sort(unsigned* keys) {
  const auto warp = cohort::tile<32>(block_of_256{});
  const cohort::range own{keys + threadIdx.x / 32 * 256, 256};
  unsigned items[8];
  cohort::load(warp, own, items);
  cohort::sort(warp, items);
  cohort::store(warp, own, items);
}

// A record crosses lanes in whole words, and is compared in one instruction.
// expect: sass 0xff00 == 0
// expect: sass DSETP >= 100
// expect: local == 0
extern "C" __global__ void warp_argsort(unsigned* keys, unsigned* positions) {
  const auto warp = cohort::tile<32>(block_of_256{});
  unsigned items[8];
  unsigned origins[8];
  cohort::load(warp, cohort::range{keys, 256}, items);
  cohort::argsort(warp, items, origins);
  cohort::store(warp, cohort::range{positions, 256}, origins);
}

// expect: local == 0
extern "C" __global__ void __launch_bounds__(1024) row_top_k(const float* scores, unsigned size, float* best, int* at) {
  static_cast<void>(cohort::top_k(cohort::this_block{}, cohort::range{scores, size}, size / 64, best, at));
}

// expect: local == 0
extern "C" __global__ void __launch_bounds__(256) tile_sort(float* keys, int* values) {
  const block_of_256 block;
  float items[8];
  int payload[8];
  cohort::load(block, cohort::range{keys, 2048}, items);
  cohort::load(block, cohort::range{values, 2048}, payload);
  cohort::sort_by_key(block, items, payload, cohort::to_striped);
  cohort::store(block, cohort::range{keys, 2048}, items, cohort::striped);
  cohort::store(block, cohort::range{values, 2048}, payload, cohort::striped);
}

// expect: local == 0
extern "C" __global__ void tile_compact(const int* in, int* out, unsigned* kept) {
  const block_of_256 block;
  int items[8];
  cohort::load(block, cohort::range{in, 2048}, items);
  kept[threadIdx.x] = cohort::compact(block, items, items, out);
}

// Calls share their scratch, whatever the key and the direction.
// expect: shared <= 43008
extern "C" __global__ void four_top_ks(const float* scores, const int* counts, float* best, int* at) {
  const block_of_256 block;
  *at += cohort::top_k(block, cohort::range{scores, 9999}, 9, best, at);
  *at += cohort::top_k(block, cohort::range{scores, 9999}, 9, best, at, cohort::smallest);
  *at += cohort::top_k(block, cohort::range{counts, 9999}, 9, best, at);
  *at += cohort::top_k(block, cohort::range{reinterpret_cast<const double*>(scores), 9999}, 9, best, at);
}

// A warp's list is in registers, and a block's scratch follows max_k.
// expect: local == 0
// expect: shared == 0
// expect: sass LDG.E.128 >= 4
extern "C" __global__ void warp_list(const float* scores, unsigned size, unsigned k, int* at) {
  *at = cohort::top_k(cohort::tile<32>(block_of_256{}), cohort::range{scores, size}, k, cohort::discard, at,
                      cohort::max_k<32>);
}

// expect: shared <= 1536
extern "C" __global__ void block_lists(const float* scores, unsigned size, unsigned k, int* at) {
  *at = cohort::top_k(block_of_256{}, cohort::range{scores, size}, k, cohort::discard, at, cohort::max_k<8>);
}

// The compiler sees through the accumulator's function pointers.
// expect: local == 0
// expect: ptx callprototype == 0
extern "C" __global__ void accumulate(const float* scores, unsigned size, int* at) {
  cohort::top_k_accumulator<float, 8> best{block_of_256{}, 8,
                                           cohort::by{[](float a, float b) { return a * a < b * b; }}};
  for (unsigned first = 0; first < size; first += 256) best.add(scores[first + threadIdx.x], first + threadIdx.x);
  best.finish(cohort::discard, at);
}
