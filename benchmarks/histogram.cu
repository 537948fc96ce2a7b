// Histograms of 1 GiB with a static number of bins, and the same at ten times the size.
#include <iterator>
#include <string_view>

#include "histogram_ours.cuh"

namespace bench::histograms {
namespace {

floors byte_floors(distribution shape) {
  const double of_peer = shape == distribution::uniform ? 1.3 : shape == distribution::skewed ? 1.6 : 0;
  const bool has_faster_memory = std::string_view(card().name).find("H200") != std::string_view::npos;
  return {of_peer, has_faster_memory ? 0.85 : 0.93};
}

floors floors_of_4096(distribution shape) { return {.of_peer = shape == distribution::skewed ? 1.4 : 0.98}; }

floors floors_of_65536(distribution shape) {
  constexpr double of_peer[std::size(distributions)] = {12, 6, 2, 0, 1, 1, 1, 1};
  const bool is_crowded = shape == distribution::skewed || shape == distribution::smooth;
  return {of_peer[static_cast<int>(shape)], is_crowded ? 0.65 : 0};
}

// Whole numbers lie exactly on the edges of their bins; other floats lie anywhere in them.
void compare_floats(distribution shape, bool whole) {
  const std::string name = std::string("histogram/") + (whole ? "whole" : "any") + " floats 1000 " + name_of(shape);
  if (!wanted(name)) return;
  constexpr unsigned bins = 1000;
  const float low = whole ? 0 : -3.7F;
  const float high = whole ? 1000 : 12.9F;
  const buffer<float> samples(usual_bytes / sizeof(float));
  const buffer<unsigned> counts(bins);
  for_each_index(samples.size(), [=, values = samples.data()] __device__(std::size_t i) {
    const auto bin = static_cast<float>(draw_bin(shape, i, usual_bytes / sizeof(float), bins));
    values[i] = whole ? bin : low + (bin + random_fraction(i, 3)) * ((high - low) / bins);
  });
  compare<bins>(name, job<float>{samples.data(), samples.size(), counts.data(), bins, 1, low, high},
                {.of_limit = 0.85});
}

// The speed on ten times the input, over the speed on the usual input.
template <class Sample, unsigned Bins>
void compare_growth(distribution shape) {
  const std::string name = "growth/10 GiB " + std::to_string(Bins) + " bins " + name_of(shape);
  if (!wanted(name) || card().totalGlobalMem < 14 * usual_bytes) return;
  const buffer<Sample> samples(10 * usual_bytes / sizeof(Sample));
  const buffer<unsigned> counts(Bins);
  fill(samples.data(), samples.size(), shape, Bins);
  const job<Sample> large{samples.data(), samples.size(), counts.data(), Bins};
  const job<Sample> usual{samples.data(), samples.size() / 10, counts.data(), Bins};

  checked_row baseline(name, usual, {});
  for_each_configuration<Bins>(usual, [&](const char* label, const action& go) { baseline.ours(label, go); });
  const trial* fastest = baseline.best(side::ours);
  checked_row r(name, large, {.of_peer = 0.95});
  for_each_configuration<Bins>(large, [&](const char* label, const action& go) {
    if (fastest == nullptr || fastest->label == label) r.ours(label, go);
  });
  if (fastest != nullptr) r.record({side::peer, "ours on 1 GiB", fastest->value, fastest->right});
  r.report();
}

__global__ void __launch_bounds__(threads) accumulate(job<std::uint16_t> work) {
  cohort::histogram_accumulator counts{cohort::this_block{}, cuda::std::span{work.counts, work.bins}};
  visit_vectors<uint2>(work.samples, work.size / 4, [&](uint2 four) {
    for (const unsigned sample : {four.x & 0xffff, four.x >> 16, four.y & 0xffff, four.y >> 16}) counts.add(sample);
  });
  counts.flush();
}

// Far more bins than automatic scratch holds, with none lent.
void compare_automatic(distribution shape) {
  constexpr unsigned bins = 65536;
  for (const bool by_samples : {false, true}) {
    const std::string name = std::string("automatic/") + (by_samples ? "accumulator " : "range ") + name_of(shape);
    if (!wanted(name)) continue;
    const buffer<std::uint16_t> samples(std::size_t{1} << 25);
    const buffer<unsigned> counts(bins);
    fill(samples.data(), samples.size(), shape, bins);
    const job<std::uint16_t> work{samples.data(), samples.size(), counts.data(), bins};
    checked_row r(name, work, {.of_peer = 1});
    r.ours("auto", work.launcher({sm_count() * 2, threads},
                                 by_samples ? accumulate : count_samples<std::uint16_t, unsigned, bins, 1, 0>));
    run_peers(r, work);
    r.report();
  }
}

void run() {
  compare_integers<std::uint8_t, 256>("histogram/bytes", 256, byte_floors);
  compare_integers<std::uint16_t, 4096>("histogram/16-bit 4096", 4096, floors_of_4096);
  for (const bool whole : {true, false}) {
    for (const distribution shape : distributions) compare_floats(shape, whole);
  }
  compare_integers<std::uint16_t, 65536>("histogram/16-bit 65536", 65536, floors_of_65536);
  for (const distribution shape : distributions) compare_automatic(shape);
  for (const distribution shape : {distribution::uniform, distribution::skewed}) {
    compare_growth<std::uint8_t, 256>(shape);
    compare_growth<std::uint16_t, 65536>(shape);
  }
}

const topic registered{"2 histogram", run};

}  // namespace
}  // namespace bench::histograms
