// Sorting three columns by one key in tiles of 2,048.
#include <cohort/gather.cuh>
#include <cohort/load_store.cuh>
#include <cohort/sort.cuh>

#include "sort.cuh"

namespace bench::sorts {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned items = usual_tile / threads;

template <class T>
__device__ auto own_tile(T* all) {
  return cohort::range{all + tile_start<threads, items>(), usual_tile};
}

__global__ void __launch_bounds__(threads) argsort_and_gather(table_job work) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const auto column = [&](unsigned c) { return cohort::column{own_tile(work.from[c]), own_tile(work.to[c])}; };
  unsigned keys[items];
  unsigned map[items];
  cohort::load(block, own_tile(work.keys), keys);
  cohort::argsort(block, keys, map, cohort::to_striped);
  cohort::store(block, own_tile(work.sorted), keys, cohort::striped);
  cohort::gather(block, map, column(0), column(1), column(2), cohort::striped);
}

__global__ void __launch_bounds__(threads) sort_with_values(table_job work) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  unsigned keys[items];
  unsigned values[columns][items];
  cohort::load(block, own_tile(work.keys), keys);
#pragma unroll
  for (unsigned c = 0; c < columns; ++c) cohort::load(block, own_tile(work.from[c]), values[c]);
  cohort::sort_by_key(block, keys, values[0], values[1], values[2], cohort::to_striped);
  cohort::store(block, own_tile(work.sorted), keys, cohort::striped);
#pragma unroll
  for (unsigned c = 0; c < columns; ++c) cohort::store(block, own_tile(work.to[c]), values[c], cohort::striped);
}

// The first column is the row's number, so the output shows where each row came from.
__device__ unsigned cell(unsigned column, std::size_t i) {
  return column == 0 ? static_cast<unsigned>(i) : random_bits(i, column + 1);
}

void fill_column(unsigned* cells, std::size_t size, unsigned column) {
  for_each_index(size, [=] __device__(std::size_t i) { cells[i] = cell(column, i); });
}

bool is_sorted_table(const table_job& table, unsigned tile) {
  const job<unsigned> keys{table.keys, table.sorted, table.to[0], table.size, tile};
  return holds_for_all(table.size, [=] __device__(std::size_t i) {
    const unsigned source = table.to[0][i];
    return is_in_place(keys, i, source - static_cast<unsigned>(i - i % tile)) && table.to[1][i] == cell(1, source) &&
           table.to[2][i] == cell(2, source);
  });
}

template <class Enter>
void compare_tables(const std::string& name, unsigned tile, double floor, Enter enter) {
  if (!wanted(name)) return;
  const buffer<unsigned> inputs((columns + 1) * usual_size);
  const buffer<unsigned> outputs(inputs.size());
  table_job table{inputs.data(), outputs.data(), {}, {}, usual_size, false};
  fill(inputs.data(), usual_size, distribution::uniform);
  for (unsigned c = 0; c < columns; ++c) {
    const std::size_t start = (c + 1) * usual_size;
    fill_column(inputs.data() + start, usual_size, c);
    table.from[c] = inputs.data() + start;
    table.to[c] = outputs.data() + start;
  }
  row r(name, billions_a_second(usual_size), {.of_peer = floor});
  r.reset = [&] { outputs.spoil(); };
  r.check = [&](side /*who*/) { return is_sorted_table(table, tile); };
  enter(r, table);
  r.report();
}

void enter_tiles(row& r, const table_job& table) {
  r.ours("argsort, gather", table.launcher(argsort_and_gather, threads));
  r.ours("sort_by_key", table.launcher(sort_with_values, threads));
  run_peers(r, table);
}

void run() {
  compare_tables("gather/2048, 3 columns", usual_tile, 2, enter_tiles);
  compare_tables("gather/2048, 3 columns, peer staged", usual_tile, 0, [](row& r, table_job table) {
    table.peer_may_stage = true;
    enter_tiles(r, table);
  });
}

const topic registered{"4 gather", run};

}  // namespace
}  // namespace bench::sorts
