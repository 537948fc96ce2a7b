// Sorting within each segment or row, in one call from the host.
#include <cohort/gpu.cuh>

#include "ragged_layouts.cuh"

namespace bench::ragged {
namespace {

// The values are each key's rank in its segment, so they show that the sort is stable and whole.
template <class Key>
struct follows_its_neighbour {
  sort_job<Key> work;

  __device__ bool operator()(std::size_t at) const {
    const unsigned* bounds = work.shape.offsets + segment_of(work.shape, at);
    if (work.moved[at] >= bounds[1] - bounds[0] || work.sorted[at] != work.keys[bounds[0] + work.moved[at]])
      return false;
    return at == bounds[0] || work.sorted[at - 1] < work.sorted[at] ||
           (work.sorted[at - 1] == work.sorted[at] && work.moved[at - 1] < work.moved[at]);
  }
};

template <class Key>
struct draw_rows {
  layout shape;
  Key* keys;
  unsigned* ranks;

  __device__ void operator()(std::size_t at) const {
    keys[at] = std::is_integral_v<Key> ? static_cast<Key>(random_bits(at)) : static_cast<Key>(random_normal(at));
    ranks[at] = static_cast<unsigned>(at) - shape.offsets[segment_of(shape, at)];
  }
};

template <class Key, class Call>
void compare(const std::string& name, const layout& shape, double floor, Call call) {
  const buffer<Key> keys(shape.size);
  const buffer<Key> sorted(shape.size);
  const buffer<unsigned> ranks(shape.size);
  const buffer<unsigned> moved(shape.size);
  for_each_index(shape.size, draw_rows<Key>{shape, keys.data(), ranks.data()});
  const sort_job<Key> work{shape, keys.data(), ranks.data(), sorted.data(), moved.data()};
  row r(name, microseconds, {.of_peer = floor});
  r.reset = [&] { moved.spoil(); };
  r.check = [&](side /*who*/) { return holds_for_all(shape.size, follows_its_neighbour<Key>{work}); };
  cohort::whole_gpu gpu;
  call(gpu, work);  // the first call allocates
  r.ours("whole_gpu", [&] { call(gpu, work); });
  run_peers(r, work);
  r.report();
}

void run() {
  constexpr double of_mixes[] = {1.7, 3, 7, 2, 2, 3};
  for (std::size_t i = 0; i < std::size(mixes); ++i) {
    const std::string name = std::string("segmented sort/2^26 pairs, segments of ") + mixes[i].name;
    if (!wanted(name)) continue;
    const offset_array offsets(mixes[i]);
    compare<unsigned>(name, offsets.shape(), of_mixes[i], [](cohort::whole_gpu& gpu, const sort_job<unsigned>& work) {
      const cohort::segments form{cohort::range{work.keys, work.shape.size},
                                  cohort::range{work.shape.offsets, work.shape.segments + 1}};
      cohort::sort_by_key(gpu, form, cohort::column{work.values, work.moved}, cohort::into{work.sorted});
    });
  }
  constexpr unsigned length = 128'256;
  for (const auto& [count, floor] : {std::pair{1U, 1.4}, {16U, 4.0}, {256U, 1.6}}) {
    const std::string name = "segmented sort/argsort of " + std::to_string(count) + " x 128256 floats";
    if (!wanted(name)) continue;
    const offset_array offsets(count * length, [](std::size_t /*s*/) { return length; });
    compare<float>(name, offsets.shape(), floor, [](cohort::whole_gpu& gpu, const sort_job<float>& work) {
      cohort::argsort(gpu, cohort::rows{cohort::range{work.keys, work.shape.size}, work.shape.longest}, work.moved,
                      cohort::into{work.sorted});
    });
  }
}

const topic registered{"9 with ragged data, sorted", run};

}  // namespace
}  // namespace bench::ragged
