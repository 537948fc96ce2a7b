// Mistakes with ragged data that stop a kernel.
#include <catch2/matchers/catch_matchers_string.hpp>

#include "shapes.cuh"

namespace ragged {
namespace {

using Catch::Matchers::ContainsSubstring;

enum class mistake : unsigned char {
  none,
  short_results,
  partial_row,
  narrow_index,
  few_keys,
  short_runs,
  results_in_data,
  scan_over_offsets,
  runs_inside_keys,
  no_identity
};

// The 300 elements of the data are their own positions, and three offsets follow them.
__global__ void commit(mistake which, int* memory, int* out) {
  const cohort::this_warp warp;
  const cohort::range data{memory, 300};
  const cohort::segments form{data, cohort::range{memory + 300, 3}};
  if (which == mistake::partial_row) cohort::reduce(warp, cohort::rows{data, 7}, out);
  if (which == mistake::narrow_index) cohort::arg_max(warp, form, reinterpret_cast<signed char*>(out));
  if (which == mistake::few_keys) cohort::inclusive_scan(warp, data, out, cohort::by_key{form.offsets});
  if (which == mistake::scan_over_offsets) cohort::inclusive_scan(warp, form, memory + 300);
  if (which == mistake::no_identity) cohort::reduce(warp, form, out, [](int a, int b) { return a ^ b; });
  if (which == mistake::short_runs || which == mistake::runs_inside_keys) {
    const cohort::range firsts{which == mistake::short_runs ? out : memory + 1, 299};
    static_cast<void>(cohort::unique(warp, data, firsts));
  }
  cohort::reduce(
      warp, form,
      cohort::range{which == mistake::results_in_data ? memory : out, which == mistake::short_results ? 1 : 2});
}

std::string failure_of(mistake which, std::initializer_list<int> offsets = {0, 0, 300}) {
  std::vector<int> memory(600);
  std::iota(memory.begin(), memory.end(), 0);
  std::ranges::copy(offsets, memory.begin() + 300);
  const test::buffer on_device{memory};
  const test::buffer<int> out(300);
  return test::failure_of({.block = 32}, commit, which, on_device.data(), out.data());
}

TEST_CASE("memory for segments and runs must be long and wide enough", "[always-traps]") {
  CHECK_THAT(failure_of(mistake::short_results), ContainsSubstring("a result for each segment"));
  CHECK_THAT(failure_of(mistake::partial_row), ContainsSubstring("does not end inside a row"));
  CHECK_THAT(failure_of(mistake::narrow_index), ContainsSubstring("too narrow for a segment"));
  CHECK_THAT(failure_of(mistake::few_keys), ContainsSubstring("a flag or a key for each element"));
  CHECK_THAT(failure_of(mistake::short_runs), ContainsSubstring("too short for the runs"));
}

TEST_CASE("offsets, overlaps and empty segments are checked", "[trap]") {
  CHECK(failure_of(mistake::none).empty());
  CHECK_THAT(failure_of(mistake::none, {0, 200, 100}), ContainsSubstring("offsets must not descend"));
  CHECK_THAT(failure_of(mistake::none, {-1, 5, 9}), ContainsSubstring("must lie from 0 to the count"));
  CHECK_THAT(failure_of(mistake::none, {0, 5, 301}), ContainsSubstring("must lie from 0 to the count"));
  CHECK_THAT(failure_of(mistake::results_in_data), ContainsSubstring("apart from their data and offsets"));
  CHECK_THAT(failure_of(mistake::scan_over_offsets), ContainsSubstring("apart from its offsets"));
  CHECK_THAT(failure_of(mistake::runs_inside_keys), ContainsSubstring("may be exactly its own input"));
  CHECK_THAT(failure_of(mistake::no_identity), ContainsSubstring("an empty segment has no answer"));
}

}  // namespace
}  // namespace ragged
