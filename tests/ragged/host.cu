// Segments, rows and runs from the host, against plain loops.
#include <catch2/matchers/catch_matchers.hpp>

#include "host/lengths.cuh"
#include "shapes.cuh"

namespace ragged {
namespace {

using Catch::Matchers::ContainsSubstring;
using host::all_of;

std::size_t length_for(unsigned turn) { return host::lengths()[3 + turn % 3] / (turn % 3 == 2 ? 3 : 1); }

TEST_CASE("the whole GPU reduces, scans and expands every mix of lengths") {
  cohort::whole_gpu gpu;
  const test::buffer<unsigned> saw_padding(1, 0);
  const folds::compose op{saw_padding.data()};
  for (unsigned turn = 0; turn < 2 * mixes; ++turn) {
    auto maps = ranges::random_maps(length_for(turn));
    const auto offsets = draw_offsets<std::int64_t>(turn, maps.size());
    CAPTURE(turn, maps.size(), offsets.size());
    const test::buffer data{maps};
    const test::buffer bounds{offsets};
    const test::buffer<affine> out(offsets.size() - 1);
    const test::buffer<unsigned> noted(3 * maps.size(), 0);
    const cohort::segments form{all_of(data), all_of(bounds)};
    cohort::reduce(gpu, form, all_of(out), op, cohort::init{first_map});
    CHECK(test::first_mismatch(out.to_host(), reduced(maps, offsets, folds::composing::reference)) == test::same);
    cohort::inclusive_scan(gpu, form, data.data(), op, cohort::init{first_map}, cohort::reverse);
    scan_each(maps, offsets, true, true);
    CHECK(test::first_mismatch(data.to_host(), maps) == test::same);
    cohort::expand(gpu, all_of(bounds), note_places{noted.data()});
    std::vector<unsigned> places(noted.size());
    expect_places(places, offsets);
    CHECK(test::first_mismatch(noted.to_host(), places) == test::same);
  }
  CHECK(saw_padding.to_host()[0] == 0);
}

struct times_position {
  __host__ __device__ float operator()(float x, std::uint64_t position) const {
    return x * static_cast<float>(position % 3);
  }
};

TEST_CASE("an empty segment gets the identity or the index -1, and indices count from a segment's start") {
  cohort::whole_gpu gpu;
  for (unsigned turn = 0; turn < mixes; ++turn) {
    const auto small = test::random_vector<int>(length_for(turn) + 1, -3, 3);
    const std::vector<float> values(small.begin() + 1, small.end());
    const auto offsets = draw_offsets<unsigned>(turn, values.size());
    CAPTURE(turn, values.size());
    const test::buffer data{std::vector<float>(small.begin(), small.end())};
    const test::buffer bounds{offsets};
    const test::buffer<float> sums(offsets.size() - 1);
    const test::buffer<cohort::indexed<float, int>> best(sums.size());
    const cohort::segments form{all_of(data, 1), cuda::std::span{bounds.data(), bounds.size()}};
    cohort::reduce(gpu, form, sums.data(), cohort::transform{times_position{}});
    cohort::arg_max(gpu, form, best.data());

    std::vector<float> expected(sums.size());
    const auto found = best.to_host();
    unsigned wrong = 0;
    for (std::size_t s = 0; s < sums.size(); ++s) {
      for (unsigned at = offsets[s]; at < offsets[s + 1]; ++at) expected[s] += times_position{}(values[at], at);
      const auto part = std::span{values}.subspan(offsets[s], offsets[s + 1] - offsets[s]);
      const auto greatest = std::ranges::max_element(part);
      wrong += part.empty() ? found[s].index != -1
                            : found[s].index != greatest - part.begin() || found[s].value != *greatest;
    }
    CHECK(test::first_mismatch(sums.to_host(), expected) == test::same);
    CHECK(wrong == 0);
  }
}

TEST_CASE("rows skip their padding, and bytes are summed in the type of the output") {
  cohort::whole_gpu gpu;
  for (const unsigned length : {1, 4, 33, 256, 257, 2881}) {
    const unsigned stride = length + 3;
    const std::size_t count = length_for(length) / stride + 1;
    const auto bytes = test::random_vector<unsigned char>(count * stride - 2);
    CAPTURE(length, count);
    const test::buffer data{bytes};
    const test::buffer<int> sums(count);
    const test::buffer<int> scanned(bytes.size(), -1);
    cohort::reduce(gpu, cohort::rows{cohort::range{data.data(), count * length}, length}, all_of(sums));
    cohort::exclusive_scan(gpu, cohort::rows{all_of(data), length, stride}, all_of(scanned));
    std::vector<int> expected_sums;
    std::vector<int> expected(bytes.size(), -1);
    for (std::size_t row = 0; row < count; ++row) {
      expected_sums.push_back(std::reduce(&bytes[row * length], &bytes[row * length] + length, 0, std::plus<int>{}));
      std::exclusive_scan(&bytes[row * stride], &bytes[row * stride] + length, &expected[row * stride], 0);
    }
    CHECK(test::first_mismatch(sums.to_host(), expected_sums) == test::same);
    CHECK(test::first_mismatch(scanned.to_host(), expected) == test::same);
  }
}

TEST_CASE("rows that a warp holds at once are reduced in order") {
  cohort::whole_gpu gpu;
  const test::buffer<unsigned> saw_padding(1, 0);
  for (const unsigned length : {1, 3, 5, 12, 33, 127, 128, 129}) {
    const unsigned stride = length + 1;
    const auto maps = ranges::random_maps((length_for(length) / 4 / stride + 1) * stride);
    std::vector<affine> expected;
    for (std::size_t at = 0; at < maps.size(); at += stride)
      expected.push_back(std::accumulate(&maps[at], &maps[at + length], first_map, folds::composing::reference));
    CAPTURE(length, expected.size());
    const test::buffer data{maps};
    const test::buffer<affine> out(expected.size());
    cohort::reduce(gpu, cohort::rows{all_of(data), length, stride}, all_of(out), folds::compose{saw_padding.data()},
                   cohort::init{first_map});
    CHECK(test::first_mismatch(out.to_host(), expected) == test::same);
  }
  CHECK(saw_padding.to_host()[0] == 0);
}

TEST_CASE("the whole GPU sums the runs of every mix of lengths") {
  cohort::whole_gpu gpu;
  for (unsigned turn = 0; turn < mixes; ++turn) {
    const auto values = test::random_vector<unsigned>(length_for(turn));
    const runs given(turn, values.size());
    std::vector<unsigned> expected(values.size());
    for (std::size_t s = 0; s < given.firsts.size(); ++s)
      expected[s] = std::reduce(values.data() + given.offsets[s], values.data() + given.offsets[s + 1]);
    CAPTURE(turn, values.size());
    const test::buffer keys{given.keys};
    const test::buffer data{values};
    const test::buffer<unsigned> sums(values.size(), 0);
    REQUIRE(cohort::reduce_by_key(gpu, all_of(keys), data.data(), keys.data(), sums.data()) == given.firsts.size());
    CHECK(std::ranges::equal(std::span<const short>{keys.to_host()}.first(given.firsts.size()), given.firsts));
    CHECK(test::first_mismatch(sums.to_host(), expected) == test::same);
  }
}

TEST_CASE("the whole GPU scans and encodes runs of every mix of lengths") {
  cohort::whole_gpu gpu;
  const test::buffer<unsigned> saw_padding(1, 0);
  const folds::compose op{saw_padding.data()};
  for (unsigned turn = 0; turn < mixes + 1; ++turn) {
    auto maps = ranges::random_maps(turn == mixes ? 0 : length_for(turn));
    const runs given(turn, maps.size());
    CAPTURE(turn, maps.size());
    const test::buffer data{maps};
    const test::buffer keys{given.keys};
    const test::buffer flags{given.flags};
    cohort::exclusive_scan(gpu, all_of(data), data.data(), op, cohort::init{first_map}, cohort::by_key{keys.data()});
    scan_each(maps, given.offsets, false, false);
    cohort::inclusive_scan(gpu, all_of(data), data.data(), op, cohort::init{first_map}, cohort::heads{all_of(flags)},
                           cohort::reverse);
    scan_each(maps, given.offsets, true, true);
    CHECK(test::first_mismatch(data.to_host(), maps) == test::same);

    const test::buffer<short> firsts(maps.size());
    const test::buffer<int> lengths(maps.size());
    const std::size_t count = given.firsts.size();
    REQUIRE(cohort::unique(gpu, all_of(keys), firsts.data(), cohort::run_lengths{lengths.data()}) == count);
    CHECK(std::ranges::equal(std::span<const short>{firsts.to_host()}.first(count), given.firsts));
    std::vector<std::size_t> ends(count + 1);
    const auto found = lengths.to_host();
    std::partial_sum(found.begin(), found.begin() + static_cast<std::ptrdiff_t>(count), ends.begin() + 1);
    CHECK(test::first_mismatch(ends, given.offsets) == test::same);
  }
  CHECK(saw_padding.to_host()[0] == 0);
}

TEST_CASE("NaNs are one run, and so are the two zeros") {
  cohort::whole_gpu gpu;
  const test::buffer keys{std::vector<float>{-0.0F, 0.0F, 1, NAN, -NAN}};
  REQUIRE(cohort::unique(gpu, all_of(keys), keys.data()) == 3);
  const auto found = keys.to_host();
  CHECK((std::signbit(found[0]) && found[1] == 1 && std::isnan(found[2])));
}

TEST_CASE("no segments of a long range leave it alone") {
  const cohort::whole_gpu gpu;
  const auto before = test::random_vector<int>(100'000);
  const test::buffer data{before};
  const test::buffer<int> offsets(1, 0);
  const cohort::segments none{all_of(data), all_of(offsets)};
  cohort::sort(gpu, none);
  cohort::inclusive_scan(gpu, none, data.data());
  cohort::top_k(gpu, none, 3, cohort::discard, cohort::discard);
  CHECK(data.to_host() == before);
}

TEST_CASE("a wrong call on ragged data throws its cause, and no segments are no error") {
  cohort::whole_gpu gpu;
  const test::buffer<int> data(300, 1);
  const test::buffer offsets{std::vector<int>{0, 100, 300}};
  const test::buffer<int> out(300, 7);
  const cohort::segments form{all_of(data), all_of(offsets)};
  const auto sum_rows = [&](int length) { cohort::reduce(gpu, cohort::rows{all_of(data), length}, out.data()); };
  for (const int length : {0, -1, 7})
    CHECK_THROWS_WITH(sum_rows(length), ContainsSubstring("does not end inside a row"));
  CHECK_THROWS_WITH(cohort::reduce(gpu, form, all_of(out, 299)), ContainsSubstring("a result for each segment"));
  CHECK_THROWS_WITH(cohort::reduce(gpu, form, all_of(offsets)), ContainsSubstring("apart from their data and offsets"));
  CHECK_THROWS_WITH(cohort::reduce(gpu, cohort::segments{all_of(data), cohort::range<int*>{nullptr, 2}}, all_of(out)),
                    ContainsSubstring("cannot reach the offsets"));
  const auto scan = [&](cohort::range<int*> keys) {
    cohort::inclusive_scan(gpu, all_of(data), out.data(), cohort::by_key{keys});
  };
  CHECK_THROWS_WITH(scan(all_of(offsets)), ContainsSubstring("a flag or a key for each element"));
  CHECK_THROWS_WITH(cohort::inclusive_scan(gpu, all_of(data, 1), out.data() + 1, cohort::by_key{out.data()}),
                    ContainsSubstring("overlaps"));
  const auto total = [&](cohort::range<int*> values, cohort::range<int*> sums) {
    return cohort::reduce_by_key(gpu, all_of(data), values, out.data(), sums);
  };
  CHECK_THROWS_WITH(total(all_of(offsets), all_of(out)), ContainsSubstring("a value for each key"));
  CHECK_THROWS_WITH(total(all_of(data), all_of(offsets, 3)), ContainsSubstring("an output is too short"));
  CHECK_THROWS_WITH(total(all_of(out), all_of(out)), ContainsSubstring("may be exactly its own input"));
  CHECK_THROWS_WITH(
      cohort::unique(gpu, all_of(data), data.data(), cohort::run_lengths{reinterpret_cast<char*>(out.data())}),
      ContainsSubstring("too narrow for the range's count"));
  for (const unsigned skipped : {2, 3})
    cohort::reduce(gpu, cohort::segments{all_of(data), all_of(offsets, skipped)}, all_of(out));
  CHECK(out.to_host() == std::vector<int>(300, 7));
}

}  // namespace
}  // namespace ragged
