#include <cohort/gather.cuh>
#include <cohort/load_store.cuh>
#include <cohort/sort/options.cuh>
#include <cuda/barrier>

__global__ void kernel(const int* in, int* out) {
  const cohort::this_block block;
  int items[4] = {};
  cohort::load(block, cohort::range{in, 9}, items);
  cohort::gather(block, items, cohort::column{in, out});
#if VALID_LOAD  // error: for fewer elements, shorten the range
  cohort::load(block, cohort::range{in, 9}, items, cohort::valid{3});
#elif ALIGNED_ITERATOR            // error: only an array has an alignment to promise; give this iterator a plain count
  cohort::load(block, cohort::range{cohort::positions, cuda::aligned_size_t<16>{16}}, items);
#elif UNEVEN_RUNS                 // error: striped_by<V> needs a number of items that V divides
  cohort::load(block, cohort::range{in, 9}, items, cohort::striped_by<3>);
#elif STORE_TO_CONST              // error: the destination is const
  cohort::store(block, cohort::range{in, 9}, items);
#elif EXCHANGE_TO_NOWHERE         // error: exchange needs to know where the items go
  cohort::exchange(block, items, cohort::striped);
#elif FOREIGN_OPTION_OF_EXCHANGE  // error: the options of exchange are
  cohort::exchange(block, items, cohort::to_striped, cohort::descending);
#elif EXCHANGE_IN_CLUSTER         // error: exchange works inside a block; in a cluster or grid use scatter
  cohort::exchange(cohort::this_cluster{}, items, cohort::to_striped);
#elif FEWER_POSITIONS             // error: exchange needs one integer position for each item
  cohort::exchange(block, items, 0);
#elif FOREIGN_OPTION_OF_GATHER    // error: the options of gather and scatter are
  cohort::gather(block, items, cohort::column{in, out}, cohort::to_striped);
#elif BARE_POINTERS               // error: take one or more column{from, to} after the map
  cohort::gather(block, items, in, out);
#elif NO_COLUMN                   // error: take one or more column{from, to} after the map
  cohort::scatter(block, items);
#elif MAP_OF_FLOATS               // error: the map of a gather or scatter holds integers
  cohort::scatter(block, 1.0F, cohort::column{in, out});
#elif SCATTER_TO_CONST            // error: the destination is const
  cohort::scatter(block, items, cohort::column{out, in});
#elif LOAD_FROM_POINTER           // error: pass range{pointer, count}, then the items
  cohort::load(block, in, items);
#elif ROWS_OF_TWO_LENGTHS         // error: arrays convert element by element
  cohort::gather(block, items,
                 cohort::column{reinterpret_cast<const int (*)[3]>(in), reinterpret_cast<int (*)[2]>(out)});
#elif LOAD_WITHOUT_GROUP          // error: the call is load(group, range, items
  cohort::load(cohort::range{in, 9}, items);
#elif STORE_WITHOUT_GROUP         // error: the call is store(group, range, items
  cohort::store(cohort::range{out, 9}, items);
#elif EXCHANGE_WITHOUT_GROUP      // error: the call is exchange(group, items
  cohort::exchange(items, cohort::to_striped);
#elif GATHER_WITHOUT_GROUP        // error: the call is gather(group, map
  cohort::gather(items, cohort::column{in, out});
#elif POINTER_AND_COUNT_AS_MAP    // error: a pointer has no length; pass range{pointer, count}
  cohort::gather(block, in, 9, cohort::column{in, out});
#elif COPY_OF_ITEMS               // error: copy reads a range
  cohort::copy(block, items, out);
#elif STRIPED_COPY                // error: the only option of copy is transform
  cohort::copy(block, cohort::range{in, 9}, out, cohort::striped);
#elif FILL_OF_POINTER             // error: fill writes a range
  cohort::fill(block, out, 9);
#elif FILL_WITH_TWO               // error: fill takes a range and a value
  cohort::fill(block, cohort::range{out, 9}, 1, 2);
#elif FILL_OF_CONST               // error: the destination is const
  cohort::fill(block, cohort::range{in, 9}, 1);
#elif TRANSFORMED_STORE           // error: transform is for a range that is read
  cohort::store(block, cohort::range{out, 9}, items, cohort::transform{[](int x) { return x; }});
#endif
}
