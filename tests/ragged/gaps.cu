// Segments with gaps between them, which are neither read nor written.
#include <cohort/gpu.cuh>

#include "host/lengths.cuh"
#include "shapes.cuh"

namespace ragged::gaps {
namespace {

using Catch::Matchers::ContainsSubstring;
using cohort::range;
using host::all_of;

// Every other segment of a mix is a gap, whose elements an operator would report.
struct layout {
  layout(unsigned mix, std::size_t count) : maps(count, {0, 0}) {
    const auto offsets = draw_offsets<int>(mix, count);
    for (std::size_t s = 0; s + 1 < offsets.size(); s += test::random_value<std::size_t>(1, 2)) {
      begins.push_back(offsets[s]);
      ends.push_back(offsets[s + 1]);
      std::generate(maps.begin() + offsets[s], maps.begin() + offsets[s + 1], folds::composing::random);
    }
  }

  [[nodiscard]] std::vector<affine> folded() const {
    std::vector<affine> all;
    for (std::size_t s = 0; s < begins.size(); ++s)
      all.push_back(
          std::accumulate(maps.begin() + begins[s], maps.begin() + ends[s], first_map, folds::composing::reference));
    return all;
  }

  [[nodiscard]] std::vector<affine> scanned(bool inclusive, bool backward) const {
    auto all = maps;
    for (std::size_t s = 0; s < begins.size(); ++s)
      scan_each(all, std::vector<long long>{begins[s], ends[s]}, inclusive, backward);
    return all;
  }

  std::vector<affine> maps;
  std::vector<int> begins;
  std::vector<long long> ends;
};

using form = cohort::segments<affine*, range<int*>, long long*>;

__global__ void in_a_block(form each, affine* folded, unsigned* saw_gap) {
  const cohort::this_block block;
  cohort::reduce(block, each, folded, folds::compose{saw_gap}, cohort::init{affine{3, 5}});
  block.sync();
  cohort::exclusive_scan(block, each, each.data, folds::compose{saw_gap}, cohort::init{affine{3, 5}});
}

TEST_CASE("segments with gaps are reduced and scanned") {
  const cohort::whole_gpu gpu;
  for (unsigned turn = 0; turn < 2 * mixes; ++turn) {
    INFO(turn);
    const bool from_host = turn < mixes;
    const layout shape(turn, from_host ? host::several_rounds / 5 : 2000);
    const test::buffer data{shape.maps};
    const test::buffer begins{shape.begins};
    const test::buffer ends{shape.ends};
    const test::buffer<affine> out(begins.size());
    const test::buffer<unsigned> saw_gap(1, 0);
    const form each{all_of(data), all_of(begins), ends.data()};
    const folds::compose op{saw_gap.data()};
    if (from_host) {
      cohort::reduce(gpu, each, out.data(), op, cohort::init{first_map});
      cohort::inclusive_scan(gpu, each, data.data(), op, cohort::init{first_map}, cohort::reverse);
    } else {
      test::launch({.block = turn % 2 == 0 ? 75U : 5U}, in_a_block, each, out.data(), saw_gap.data());
    }
    CHECK(test::first_mismatch(out.to_host(), shape.folded()) == test::same);
    CHECK(test::first_mismatch(data.to_host(), shape.scanned(from_host, from_host)) == test::same);
    CHECK(saw_gap.to_host()[0] == 0);
  }
}

struct refuse_negative {
  __device__ float operator()(float x) const {
    if (x < 0) __trap();
    return x;
  }
};

TEST_CASE("no transform sees a gap, and an index counts from its segment's beginning") {
  std::vector<float> values(5000, -1);
  std::fill_n(values.begin() + 3, 2, 1);
  std::iota(values.begin() + 1001, values.begin() + 2001, 0);
  const test::buffer data{values};
  const test::buffer begins{std::vector<unsigned>{3, 900, 1001}};
  const test::buffer ends{std::vector<unsigned>{5, 900, 2001}};
  const test::buffer<int> out(3);
  cohort::arg_max(cohort::whole_gpu{}, cohort::segments{all_of(data), all_of(begins), all_of(ends)}, out.data(),
                  cohort::transform{refuse_negative{}});
  CHECK(out.to_host() == std::vector{0, -1, 999});
  CHECK_THROWS_WITH(
      cohort::arg_max(cohort::whole_gpu{}, cohort::segments{all_of(data), all_of(begins), all_of(ends, 1)}, out.data(),
                      cohort::transform{refuse_negative{}}),
      ContainsSubstring("an end for each beginning"));
}

TEST_CASE("checked builds trap on segments that overlap", "[trap]") {
  const test::buffer data{ranges::random_maps(9)};
  const test::buffer begins{std::vector{0, 4}};
  const test::buffer ends{std::vector<long long>{5, 9}};
  CHECK_THAT(test::failure_of({.block = 32}, in_a_block, form{all_of(data), all_of(begins), ends.data()},
                              test::buffer<affine>(2).data(), test::buffer<unsigned>(1).data()),
             ContainsSubstring("segments must ascend without overlapping"));
}

}  // namespace
}  // namespace ragged::gaps
