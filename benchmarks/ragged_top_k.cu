// The top 8 of each segment, for every mix of lengths, beside the same call on rows of one length.
#include <cohort/gpu.cuh>

#include "ragged_layouts.cuh"

namespace bench::ragged {
namespace {

constexpr unsigned k = 8;

// An element is among its segment's results unless the last of them precedes it.
struct is_placed {
  layout shape;
  const float* scores;
  const unsigned* indices;

  __device__ bool operator()(std::size_t at) const {
    const unsigned s = segment_of(shape, at);
    const float* own = scores + shape.offsets[s];
    const unsigned length = shape.offsets[s + 1] - shape.offsets[s];
    const auto index = static_cast<unsigned>(at) - shape.offsets[s];
    for (unsigned place = 0; place < k; ++place) {
      const unsigned other = indices[std::size_t{s} * k + place];
      if (other == index) return true;
      if (other >= length || own[other] < own[index] || (own[other] == own[index] && other > index)) return false;
    }
    return true;
  }
};

template <class Form>
void enter(row& r, side who, const char* label, const Form& form, const is_placed& is_right, unsigned* indices) {
  cohort::whole_gpu gpu;
  const auto call = [&] { cohort::top_k(gpu, form, k, cohort::discard, indices, cohort::max_k<k>); };
  call();  // the first call allocates
  r.check = [is_right](side /*who*/) { return holds_for_all(is_right.shape.size, is_right); };
  who == side::ours ? r.ours(label, call) : r.peer(label, call);
}

double floor_for(const std::string& mean) { return mean == "4" ? 0.8 : mean == "32" ? 0.35 : 0; }

void run() {
  if (!wanted("uneven/top 8")) return;
  constexpr unsigned length = 4096;
  const buffer<float> scores(elements);
  for_each_index(elements, [out = scores.data()] __device__(std::size_t at) { out[at] = random_normal(at); });
  const cohort::range<const float*> all{scores.data(), elements};
  const offset_array even(elements, [](std::size_t /*s*/) { return length; });
  for (const mix& lengths : mixes) {
    const offset_array offsets(lengths);
    const layout shape = offsets.shape();
    const buffer<unsigned> indices(std::size_t{std::max(shape.segments, elements / length)} * k);
    row r(std::string("uneven/top 8 of segments of ") + lengths.name, microseconds,
          {.of_limit = floor_for(lengths.name)});
    r.reset = [&] { indices.spoil(); };
    enter(r, side::ours, "segments", cohort::segments{all, cohort::range{shape.offsets, shape.segments + 1}},
          {shape, scores.data(), indices.data()}, indices.data());
    enter(r, side::peer, "rows of 4096", cohort::rows{all, length}, {even.shape(), scores.data(), indices.data()},
          indices.data());
    const buffer<float> sum(1);
    r.limit("reading, and writing the slots", [&] {
      const cohort::whole_gpu gpu;
      cohort::reduce(gpu, all, cohort::into{sum.data()});
      cohort::reduce(gpu, cohort::range{shape.offsets, shape.segments + 1}, cohort::into{indices.data()});
      cohort::fill(gpu, cohort::range{indices.data(), std::size_t{shape.segments} * k}, 0U);
    });
    r.report();
  }
}

const topic registered{"9 with ragged data, selected", run};

}  // namespace
}  // namespace bench::ragged
