// cohort's load and store, blocked and striped.
#include "load_store.cuh"

#include <cohort/load_store.cuh>

namespace bench::copies {
namespace {

template <unsigned Items, class... Layout>
__global__ void __launch_bounds__(threads) copy_tiles(const float* from, float* to) {
  const cohort::this_block block{cohort::block_dims<threads>()};
  const std::size_t first = std::size_t{blockIdx.x} * threads * Items;
  float values[Items];
  cohort::load(block, cohort::range{from + first, threads * Items}, values, Layout{}...);
  add_item_numbers(values);
  cohort::store(block, cohort::range{to + first, threads * Items}, values, Layout{}...);
}

void compare(unsigned items, bool striped, void (*kernel)(const float*, float*)) {
  const std::string name = "load-store/" + std::to_string(items) + " floats " + (striped ? "striped" : "blocked");
  if (!wanted(name)) return;
  const buffer<float> from(std::size_t{1} << 26);
  const buffer<float> to(from.size());
  for_each_index(from.size(), [values = from.data()] __device__(std::size_t i) { values[i] = random_fraction(i); });
  const job work{from.data(), to.data(), from.size(), items, striped};
  const auto is_copied = [=] __device__(std::size_t i) {
    return work.to[i] == work.from[i] + static_cast<float>((striped ? i / threads : i) % items);
  };
  row r(name, gigabytes_a_second(2 * from.bytes()), {.of_peer = 0.98});
  r.reset = [&] { to.spoil(); };
  r.check = [&](side /*who*/) { return holds_for_all(work.size, is_copied); };
  r.ours(shape_label(threads, items), work.launcher(kernel));
  run_peers(r, work);
  r.limit("copy", [&] { require(cudaMemcpyAsync(work.to, work.from, to.bytes(), cudaMemcpyDeviceToDevice)); });
  r.report();
}

template <unsigned Items>
void compare_layouts() {
  compare(Items, false, copy_tiles<Items>);
  compare(Items, true, copy_tiles<Items, decltype(cohort::striped)>);
}

void run() {
  compare_layouts<4>();
  compare_layouts<8>();
  compare_layouts<16>();
}

const topic registered{"5 load and store", run};

}  // namespace
}  // namespace bench::copies
