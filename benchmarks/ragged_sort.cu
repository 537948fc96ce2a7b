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

enum class scores : unsigned char { plain, probabilities, masked };

template <class Key>
struct draw_rows {
  scores kind;
  layout shape;
  Key* keys;
  unsigned* ranks;

  __device__ void operator()(std::size_t at) const {
    keys[at] = std::is_integral_v<Key> ? static_cast<Key>(random_bits(at)) : static_cast<Key>(random_normal(at));
    if (kind == scores::probabilities) keys[at] = static_cast<Key>(expf(4 * random_normal(at)));
    if (kind == scores::masked && random_bits(at, 7) % 4 == 0)
      keys[at] = static_cast<Key>(std::is_integral_v<Key> ? 0 : -1e9F);
    ranks[at] = static_cast<unsigned>(at) - shape.offsets[segment_of(shape, at)];
  }
};

template <class Key, class Call>
void compare(const std::string& name, const layout& shape, double floor, Call call, scores kind = scores::plain) {
  const buffer<Key> keys(shape.size);
  const buffer<Key> sorted(shape.size);
  const buffer<unsigned> ranks(shape.size);
  const buffer<unsigned> moved(shape.size);
  for_each_index(shape.size, draw_rows<Key>{kind, shape, keys.data(), ranks.data()});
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
  for (std::size_t i = 0; i < std::size(mixes); ++i) {
    const std::string name = std::string("segmented sort/2^26 pairs, segments of ") + mixes[i].name;
    if (!wanted(name)) continue;
    const offset_array offsets(mixes[i]);
    compare<unsigned>(
        name, offsets.shape(), level_with_peer, [](cohort::whole_gpu& gpu, const sort_job<unsigned>& work) {
          const cohort::segments form{cohort::range{work.keys, work.shape.size},
                                      cohort::range{work.shape.offsets, work.shape.segments + 1}};
          cohort::sort_by_key(gpu, form, cohort::column{work.values, work.moved}, cohort::into{work.sorted});
        });
  }
  const auto by_rows = [](cohort::whole_gpu& gpu, const sort_job<float>& work) {
    cohort::argsort(gpu, cohort::rows{cohort::range{work.keys, work.shape.size}, work.shape.longest}, work.moved,
                    cohort::into{work.sorted});
  };
  const auto compare_rows = [&](const std::string& title, unsigned count, unsigned length, scores kind) {
    const std::string name = "segmented sort/" + title;
    if (!wanted(name)) return;
    const offset_array offsets(count * length, [length](std::size_t /*s*/) { return length; });
    compare<float>(name, offsets.shape(), level_with_peer, by_rows, kind);
  };
  for (const unsigned count : {1U, 16U, 256U})
    compare_rows("argsort of " + std::to_string(count) + " x 128256 floats", count, 128'256, scores::plain);
  for (const unsigned length : {16U, 40U})
    compare_rows("2^24 probabilities in rows of " + std::to_string(length), (1U << 24) / length, length,
                 scores::probabilities);
  for (const unsigned length : {32U, 1000U})
    compare_rows("2^24 scores, a quarter masked, in rows of " + std::to_string(length), (1U << 24) / length, length,
                 scores::masked);
}

const topic registered{"9 with ragged data, sorted", run};

}  // namespace
}  // namespace bench::ragged
